"""Binds reductions to their options, and iterates over the ISAs.

A *call* is the name of a reduction function, or a tuple of op names to pass to `mm.reduce`.
"""

from functools import partial

import minmax as mm
from support.reference import SUM_OPS, VARIANCE_OPS, get_supported_ops

ISAS = mm.available_isas()
PAIR_FUNCTIONS = {"minmax": ("min", "max"), "argminmax": ("argmin", "argmax")}

# Each has an alias, such as nanmin, that defaults to skip="nan".
NAN_ALIASES = ("min", "max", "minmax", "argmin", "argmax", "sum", "mean", "var", "std")

# Options that only some ops accept.
OPS_BY_OPTION = {
    "initial": ("min", "max"),
    "dtype": SUM_OPS + VARIANCE_OPS,
    "saturate": SUM_OPS,
    "ddof": VARIANCE_OPS,
}


def iterate_isas():
    """Selects and yields each ISA. Do not pass it to itertools.product, which exhausts it first."""
    for isa in ISAS:
        mm.set_isa(isa)
        yield isa


def repeat_for_each_isa(items):
    """Yields all of `items` once per ISA, with that ISA selected."""
    items = list(items)
    for _ in iterate_isas():
        yield from items


def get_supported_calls(dtype):
    """Returns every reduction that accepts `dtype` and, last, the tuple of all its ops."""
    ops = get_supported_ops(dtype)
    return (*ops, *PAIR_FUNCTIONS, ops)


def get_call_ops(call):
    """Returns the op of each result of `call`."""
    return call if isinstance(call, tuple) else PAIR_FUNCTIONS.get(call, (call,))


def select_options(ops, options):
    """Returns the items of `options` that at least one of `ops` accepts."""
    return {
        name: value
        for name, value in options.items()
        if name not in OPS_BY_OPTION or any(op in OPS_BY_OPTION[name] for op in ops)
    }


def bind_call(call, axis=None, **options):
    """Returns `call` as a function of the array, with those of `options` that it accepts."""
    options = select_options(get_call_ops(call), options)
    if isinstance(call, tuple):
        return partial(mm.reduce, ops=call, axis=axis, **options)
    if call == "minmax" and "initial" in options:
        options["initial"] = (options["initial"],) * 2
    return partial(getattr(mm, call), axis=axis, **options)


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)
