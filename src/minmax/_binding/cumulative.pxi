# Cumulative minima and maxima.

cdef extern from "minmax/cumulative.h" nogil:
    mm_status mm_scan_extrema(const mm_input *input, mm_outputs *outputs)


cdef mm_status call_scan_extrema(
    const mm_input *input, const void *_params, mm_outputs *outputs
) noexcept nogil:
    return mm_scan_extrema(input, outputs)


cdef int parse_scan_axis(str op, a, axis) except -1:
    cdef int ndim = cnp.PyArray_NDIM(a) if cnp.PyArray_Check(a) else a.ndim
    if (axis is None and ndim != 1) or (isinstance(axis, tuple) and len(axis) != 1):
        raise ValueError(
            f"cum{op} runs along one axis, but axis is {axis} for an input of shape {a.shape}"
        )
    if axis is None:
        return 0
    return normalize_axis_index(axis[0] if isinstance(axis, tuple) else axis, ndim)


cdef object scan_extrema(str op, a, axis, min_count, out, where, skip, nodata, empty):
    """`op` is "min" or "max"."""
    cdef intptr_t result_lengths[MM_MAX_AXES]
    cdef Operation operation
    init_operation(&operation, call_scan_extrema, NULL)
    if min_count is not None:
        operation.min_count = parse_min_count(min_count)
    if not cnp.PyArray_CheckExact(a):
        a, where = convert_input(a, where)
        if is_chunked(a):
            return dask_handler(
                "scan_extrema", a, op, parse_scan_axis(op, a, axis), min_count=min_count, out=out,
                where=where, skip=skip, nodata=nodata, empty=empty,
            )
    # The result must fit the shape, which another thread could change in place.
    cdef cnp.ndarray array = a.view()
    cdef int scan_axis = parse_scan_axis(op, array, axis)
    result_lengths[scan_axis] = cnp.PyArray_DIM(array, scan_axis)
    operation.result_lengths = result_lengths
    operation.max_slice_length = result_lengths[scan_axis]
    operation.name = b"cummax" if op == "max" else b"cummin"
    return run_operation(
        &operation, array, op, scan_axis, out, where, skip, nodata, empty, None, None, False,
        DEFAULT_DDOF,
    )


def cummin(
    a, axis=None, *, min_count=None, out=None, where=None, skip=None, nodata=None, empty=None
):
    """The minimum of each element and all those before it along one axis.

    Parameters
    ----------
    $a
    axis : int, optional
        The axis to run along, which must be named unless `a` is 1-D.
    $min_count $out $filters $empty

    Returns
    -------
    ndarray
        Of the shape and dtype of `a`.

    Examples
    --------
    >>> mm.cummin([3, 1, 4, 1])
    array([3, 1, 1, 1])
    """
    return scan_extrema("min", a, axis, min_count, out, where, skip, nodata, empty)


def cummax(
    a, axis=None, *, min_count=None, out=None, where=None, skip=None, nodata=None, empty=None
):
    """The maximum of each element and all those before it along one axis.

    Parameters
    ----------
    $a
    axis : int, optional
        The axis to run along, which must be named unless `a` is 1-D.
    $min_count $out $filters $empty

    Returns
    -------
    ndarray
        Of the shape and dtype of `a`.

    Examples
    --------
    >>> mm.cummax([3, 1, 4, 1])
    array([3, 3, 4, 4])
    """
    return scan_extrema("max", a, axis, min_count, out, where, skip, nodata, empty)
