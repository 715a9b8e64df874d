# Reductions whose axes follow from a shape.

cdef tuple find_broadcast_axes(tuple shape, tuple input_shape):
    cdef Py_ssize_t axis, missing_ndim = len(input_shape) - len(shape)
    cdef bint is_broadcastable = missing_ndim >= 0
    cdef list axes = []
    for axis in range(len(input_shape) if is_broadcastable else 0):
        if axis < missing_ndim or shape[axis - missing_ndim] == 1:
            axes.append(axis)
        elif shape[axis - missing_ndim] != input_shape[axis]:
            is_broadcastable = False
    if not is_broadcastable:
        raise ValueError(f"shape {shape} does not broadcast to the input's shape {input_shape}")
    return tuple(axes)


cdef object pad_out(object out, tuple shape, int missing_ndim):
    """Prepends `missing_ndim` axes of length 1 to an array that must have `shape`."""
    if not cnp.PyArray_Check(out):
        return out
    if out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}")
    return out[(None,) * missing_ndim + (...,)]


def reduce_to(a, shape, op, *, out=None, **options):
    """Reduce the axes along which `shape` broadcasts to `a.shape`.

    Parameters
    ----------
    $a
    shape : int or tuple of int
        The shape of the result.
    op : str or sequence of str
        As `ops` of `reduce`.
    $out
    **options
        `where`, `skip`, `nodata`, `empty` and the other options of `reduce`, except `keepdims`.

    Returns
    -------
    ndarray, scalar or tuple

    Examples
    --------
    >>> mm.reduce_to([[3, 1], [2, 4]], (2, 1), "min")
    array([[1],
           [2]])
    """
    if not cnp.PyArray_CheckExact(a):
        a, options["where"] = convert_input(a, options.get("where"))
    cdef tuple input_shape = a.shape, result_shape = parse_shape(shape)
    cdef tuple axes = find_broadcast_axes(result_shape, input_shape)
    cdef int missing_ndim = len(input_shape) - len(result_shape)
    if not result_shape or not missing_ndim:
        return reduce(a, op, axes, keepdims=bool(result_shape), out=out, **options)

    outs = None if out is None else broadcast_option(out, len(parse_op_names(op)), "out")
    if isinstance(out, tuple):
        out = tuple([pad_out(item, result_shape, missing_ndim) for item in out])
    else:
        out = pad_out(out, result_shape, missing_ndim)
    padded_results = reduce(a, op, axes, keepdims=True, out=out, **options)
    cdef list results = []
    for index, result in enumerate([padded_results] if isinstance(op, str) else padded_results):
        result_out = outs and outs[index]
        results.append(result[(0,) * missing_ndim] if result_out is None else result_out)
    return results[0] if isinstance(op, str) else tuple(results)


def batch_minmax(a, *, out=None, **options):
    """The (min, max) of each item over the last three axes, packed along a new last axis.

    Parameters
    ----------
    $a $out
    **options
        `where`, `skip`, `nodata`, `empty` and the other options of `minmax`, except `keepdims`.

    Returns
    -------
    ndarray
        Of shape ``a.shape[:-3] + (2,)``.

    Examples
    --------
    >>> mm.batch_minmax(np.arange(16).reshape(2, 2, 2, 2))
    array([[ 0,  7],
           [ 8, 15]])
    """
    if not cnp.PyArray_CheckExact(a):
        a, options["where"] = convert_input(a, options.get("where"))
    axes = (-3, -2, -1)
    if a.ndim < 3:
        raise ValueError(f"batch_minmax needs 3 or more dimensions, not shape {a.shape}")
    shape = (*a.shape[:a.ndim - 3], 2)
    if out is None and is_dask_array(a):
        import dask.array

        return dask.array.stack(minmax(a, axes, keepdims=False, **options), -1)
    if out is None and (is_masked(a) or is_chunked(a)):
        pair = minmax(a, axes, keepdims=True, **options)
        stack = np.ma.stack if is_masked(pair[0]) or is_masked(pair[1]) else np.stack
        return stack(pair, -1).reshape(shape)
    if out is None:
        out = np.empty(shape, a.dtype.newbyteorder("="))
    elif type(out) is not np.ndarray:
        _conversion.check_out_type(out)
    if out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}")
    minmax(a, axes, keepdims=False, out=(out[..., 0], out[..., 1]), **options)
    return out
