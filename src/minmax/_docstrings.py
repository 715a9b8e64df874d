"""The descriptions of parameters that many public functions share.

A docstring line such as ``$reduction $initial`` stands for those entries.
"""

import textwrap

from minmax._minmax import OP_NAMES

_OPS_DESCRIPTION = (
    f"Any of {', '.join(OP_NAMES)}. A sequence gives a tuple of results; `out`, `empty` and "
    "`initial` may then have an entry for each."
)

_ENTRIES = {
    "a": """\
a : array_like
    Read in place, whatever its layout. The mask of a `numpy.ma` array is respected.""",
    "ops": "ops : str or sequence of str\n"
    + textwrap.indent(textwrap.fill(_OPS_DESCRIPTION, 90), "    "),
    "axis": """\
axis : int or tuple of int, optional
    The axes to reduce: all of them by default, and none for ``()``.""",
    "keepdims": """\
keepdims : bool, optional
    Keep the reduced axes, with length 1.""",
    "out": """\
out : ndarray, optional
    Receives the result, whose shape and dtype it must have exactly; for several results, a tuple.
    It may overlap the input.""",
    "where": """\
where : array_like of bool, optional
    Exclude the elements where this mask, which broadcasts, is False.""",
    "skip": """\
skip : {"nan", "nonfinite"}, optional
    Exclude NaN and NaT, or the infinities too.""",
    "nodata": """\
nodata : scalar, optional
    Exclude the elements that equal this value in the input's dtype.""",
    "empty": """\
empty : scalar, optional
    The result for a slice with no included element. By default, sums give 0 and other float results
    NaN. Integer extrema give `nodata` if they can; else they raise ValueError, as indices do, and
    as all extrema do over an axis of length 0.""",
    "min_count": """\
min_count : int, optional
    A slice with fewer included elements gives `empty`, or else a masked entry, NaN or NaT, or
    raises ValueError. Counts ignore it.""",
    "initial": """\
initial : scalar, optional
    A value that takes part in every min or max; for `minmax`, it may be a pair.""",
    "dtype": """\
dtype : dtype, optional
    The type of a sum, mean, var or std. It does not affect the arithmetic.""",
    "saturate": """\
saturate : bool, optional
    Clamp an integer result that does not fit, instead of raising OverflowError.""",
    "ddof": """\
ddof : float, optional
    The divisor of var and std is the number of elements minus this.""",
    "grad": """\
grad : array_like or None
    The gradient of the result, with the reduced axes kept or dropped, or a scalar. None is 1.""",
    "result": """\
result : array_like, optional
    The saved forward value; without it the forward pass is run. With no `axis`, if it has as many
    dimensions as `a`, its axes of length 1 are the reduced axes.""",
    "ties": """\
ties : {"split", "all", "first"}, optional
    Whether tied extrema share the gradient, each get all of it, or only the first gets it.""",
    "mask_dtype": """\
dtype : dtype, optional
    The type of the mask.""",
}
_GROUPS = {
    "filters": "where skip nodata",
    "options": "keepdims out filters empty",
    "reduction": "a axis options",
    "arithmetic": "dtype saturate ddof",
}
for _group, _names in _GROUPS.items():
    _ENTRIES[_group] = "\n".join(_ENTRIES[name] for name in _names.split())


def _expand_line(line: str) -> str:
    indent, dollar, names = line.partition("$")
    if not dollar:
        return line
    entries = "\n".join([_ENTRIES[name] for name in names.split(" $")])
    return indent + entries.replace("\n", "\n" + indent)


def expand_docstrings(*documented: object) -> None:
    """Expands the docstring of each function or class, in place."""
    for item in documented:
        if item.__doc__:  # python -OO has none
            item.__doc__ = "\n".join(map(_expand_line, item.__doc__.split("\n")))
