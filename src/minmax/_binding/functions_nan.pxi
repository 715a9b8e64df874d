# The public reductions with skip="nan" as the default, under NumPy's names.


def nanmin(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None,
    initial=None
):
    """`min`, with ``skip="nan"`` as the default.

    Parameters
    ----------
    $reduction $initial

    Examples
    --------
    >>> mm.nanmin([3.0, np.nan, 1.0])
    np.float64(1.0)
    """
    skip = default_skip_to_nan(skip)
    return reduce_single_op(OP_MIN, a, axis, keepdims, out, where, skip, nodata, empty, initial)


def nanmax(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None,
    initial=None
):
    """`max`, with ``skip="nan"`` as the default.

    Parameters
    ----------
    $reduction $initial

    Examples
    --------
    >>> mm.nanmax([3.0, np.nan, 1.0])
    np.float64(3.0)
    """
    skip = default_skip_to_nan(skip)
    return reduce_single_op(OP_MAX, a, axis, keepdims, out, where, skip, nodata, empty, initial)


def nanminmax(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None,
    initial=None
):
    """`minmax`, with ``skip="nan"`` as the default.

    Parameters
    ----------
    $reduction $initial

    Examples
    --------
    >>> mm.nanminmax([3.0, np.nan, 1.0])
    (np.float64(1.0), np.float64(3.0))
    """
    skip = default_skip_to_nan(skip)
    return reduce_pair(OP_MIN, OP_MAX, a, axis, keepdims, out, where, skip, nodata, empty, initial)


def nanargmin(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None
):
    """`argmin`, with ``skip="nan"`` as the default.

    Parameters
    ----------
    $reduction

    Examples
    --------
    >>> mm.nanargmin([3.0, np.nan, 1.0])
    np.int64(2)
    """
    skip = default_skip_to_nan(skip)
    return reduce_single_op(OP_ARGMIN, a, axis, keepdims, out, where, skip, nodata, empty)


def nanargmax(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None
):
    """`argmax`, with ``skip="nan"`` as the default.

    Parameters
    ----------
    $reduction

    Examples
    --------
    >>> mm.nanargmax([3.0, np.nan, 1.0])
    np.int64(0)
    """
    skip = default_skip_to_nan(skip)
    return reduce_single_op(OP_ARGMAX, a, axis, keepdims, out, where, skip, nodata, empty)


def nansum(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None,
    dtype=None, saturate=False
):
    """`sum`, with ``skip="nan"`` as the default.

    Parameters
    ----------
    $reduction $dtype $saturate

    Examples
    --------
    >>> mm.nansum([3.0, np.nan, 1.0])
    np.float64(4.0)
    """
    skip = default_skip_to_nan(skip)
    return reduce_arithmetic_op(
        OP_SUM, a, axis, keepdims, out, where, skip, nodata, empty, dtype, saturate, 0
    )


def nanmean(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None,
    dtype=None, saturate=False
):
    """`mean`, with ``skip="nan"`` as the default.

    Parameters
    ----------
    $reduction $dtype $saturate

    Examples
    --------
    >>> mm.nanmean([3.0, np.nan, 1.0])
    np.float64(2.0)
    """
    skip = default_skip_to_nan(skip)
    return reduce_arithmetic_op(
        OP_MEAN, a, axis, keepdims, out, where, skip, nodata, empty, dtype, saturate, 0
    )


def nanvar(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None,
    ddof=0, dtype=None
):
    """`var`, with ``skip="nan"`` as the default.

    Parameters
    ----------
    $reduction $ddof $dtype

    Examples
    --------
    >>> mm.nanvar([3.0, np.nan, 1.0])
    np.float64(1.0)
    """
    skip = default_skip_to_nan(skip)
    return reduce_arithmetic_op(
        OP_VAR, a, axis, keepdims, out, where, skip, nodata, empty, dtype, False, ddof
    )


def nanstd(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None,
    ddof=0, dtype=None
):
    """`std`, with ``skip="nan"`` as the default.

    Parameters
    ----------
    $reduction $ddof $dtype

    Examples
    --------
    >>> mm.nanstd([3.0, np.nan, 1.0])
    np.float64(1.0)
    """
    skip = default_skip_to_nan(skip)
    return reduce_arithmetic_op(
        OP_STD, a, axis, keepdims, out, where, skip, nodata, empty, dtype, False, ddof
    )
