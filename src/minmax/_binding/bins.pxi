# Reductions over consecutive bins, and the validation of `bins`, `size` and `edges`.

cdef extern from "minmax/bins.h" nogil:
    ctypedef struct mm_bins:
        intptr_t count
        intptr_t width
        const char *edges
        intptr_t edge_stride
        int edge_size

    mm_status mm_reduce_bins(const mm_input *input, const mm_bins *bins, mm_outputs *outputs)
    mm_status mm_reduce_bin_medians(const mm_input *input, const mm_bins *bins, mm_outputs *outputs)


cdef mm_status call_reduce_bins(
    const mm_input *input, const void *params, mm_outputs *outputs
) noexcept nogil:
    return mm_reduce_bins(input, <const mm_bins *>params, outputs)


cdef mm_status call_reduce_bin_medians(
    const mm_input *input, const void *params, mm_outputs *outputs
) noexcept nogil:
    return mm_reduce_bin_medians(input, <const mm_bins *>params, outputs)


cdef enum:
    EDGES_PER_SIGNAL_CHECK = 1 << 16


cdef inline bint are_edges_ascending(cnp.ndarray edges, size_t size, uint64_t limit) except -1:
    """Reads each edge as an unsigned integer of `size` bytes, which must not exceed `limit`."""
    cdef const char *data = cnp.PyArray_BYTES(edges)
    cdef intptr_t i, stride = cnp.PyArray_STRIDE(edges, 0)
    cdef uint64_t edge, previous = 0
    for i in range(cnp.PyArray_DIM(edges, 0)):
        edge = 0
        memcpy(&edge, data + i * stride, size)
        if edge < previous:
            return False
        previous = edge
        if (i + 1) % EDGES_PER_SIGNAL_CHECK == 0 and PyErr_CheckSignals():
            propagate_exception()
    return previous <= limit


cdef bint are_edges_valid(cnp.ndarray edges, uint64_t axis_length) except -1:
    cdef size_t size = cnp.PyArray_ITEMSIZE(edges)
    cdef uint64_t dtype_max = UINT64_MAX >> (64 - 8 * size + cnp.PyArray_ISSIGNED(edges))
    cdef uint64_t limit = axis_length if axis_length < dtype_max else dtype_max
    # A constant size turns memcpy into one load.
    if size == 8:
        return are_edges_ascending(edges, 8, limit)
    if size == 4:
        return are_edges_ascending(edges, 4, limit)
    return are_edges_ascending(edges, size, limit)


cdef cnp.ndarray parse_edges(object value, object axis_length):
    """Returns a private view of the edges in `value`, or a copy if they are byte-swapped.

    The core clamps each edge that it reads, so a concurrent write cannot make it leave the input.
    """
    cdef cnp.ndarray edges = create_private_view(as_array(value, "edges"))
    if (
        cnp.PyArray_NDIM(edges) != 1 or cnp.PyArray_DIM(edges, 0) == 0
        or not cnp.PyArray_ISINTEGER(edges) or is_masked(edges) and np.ma.is_masked(edges)
    ):
        raise ValueError(
            f"edges must be a 1-D sequence of integers, not {edges.dtype} of shape "
            f"{(<object>edges).shape}"
        )
    if not cnp.PyArray_CheckExact(edges):
        edges = np.asarray(edges)
    if not cnp.PyArray_ISNOTSWAPPED(edges):
        edges = edges.astype(np.int64)
    if not are_edges_valid(edges, axis_length):
        raise ValueError(
            f"edges must ascend from 0 or more to at most the axis's length, {axis_length}"
        )
    return edges


cdef object parse_bin_option(object value, str name):
    try:
        return parse_integer(value, name, 1)
    except TypeError as error:
        raise TypeError(f"{error}; for uneven bins pass edges=") from None


cdef tuple parse_axis_bins(int axis, object axis_length, str name, object value):
    """Returns (axis, count, width, edges). With a width of 0 and no edges, the bins are even.

    `name` is the option that specifies the bins, and `value` is its entry for `axis`.
    """
    if not PyLong_CheckExact(axis_length) and math.isnan(axis_length):
        raise ValueError("the Dask array's length is unknown: call its compute_chunk_sizes() first")
    if name == "edges":
        edges = parse_edges(value, axis_length)
        return axis, cnp.PyArray_DIM(edges, 0) - 1, 0, edges
    number = parse_bin_option(value, name)
    if name == "bins":
        return axis, number, 0, None
    width = number if number < axis_length else axis_length or 1
    return axis, (axis_length + width - 1) // width, width, None


cdef list split_bin_option(str name, object value, tuple axis):
    """Returns the value of the option `name` for each entry of `axis`."""
    cdef bint has_entries = isinstance(value, (tuple, list))
    if name == "edges" and has_entries and value:
        first_entry = value[0]
        if cnp.PyArray_Check(first_entry):
            has_entries = cnp.PyArray_NDIM(first_entry) > 0
        else:
            has_entries = np.ndim(first_entry) > 0
    elif name == "edges":
        has_entries = np.ndim(value) > 1
    if not has_entries and (name != "edges" or len(axis) == 1):
        return [value] * len(axis)
    if not has_entries or len(value) != len(axis):
        entry = "a sequence of integers" if name == "edges" else "an integer"
        raise ValueError(f"{name} must have {entry} for each entry of axis={axis}")
    return list(value)


cdef list parse_bins(tuple shape, object axis, object bins, object size, object edges):
    """Returns the result of parse_axis_bins for each binned axis, in ascending axis order."""
    cdef int index, ndim = len(shape)
    if (bins is not None) + (size is not None) + (edges is not None) != 1:
        raise ValueError("pass exactly one of bins=, size= and edges=")
    if (axis is None and ndim != 1) or (isinstance(axis, tuple) and not axis):
        raise ValueError(
            f"name the axis or axes of the bins with axis=, for an input of shape {shape}"
        )
    if edges is not None:
        name, value = "edges", edges
    elif size is not None:
        name, value = "size", size
    else:
        name, value = "bins", bins
    if not isinstance(axis, tuple):
        index = 0 if axis is None else normalize_axis_index(axis, ndim)
        return [parse_axis_bins(index, shape[index], name, value)]
    parse_axes(axis, ndim)  # rejects a repeated axis
    cdef list axis_bins = []
    for item, item_value in zip(axis, split_bin_option(name, value, tuple(axis))):
        index = normalize_axis_index(item, ndim)
        axis_bins.append(parse_axis_bins(index, shape[index], name, item_value))
    axis_bins.sort()
    return axis_bins


cdef object compute_bin_edges(tuple shape, tuple bins):
    """Returns new int64 edges: Dask's tasks run later, when the caller may have changed its own."""
    axis, count, width, edges = bins
    if edges is not None:
        return edges.astype(np.int64)
    indices = np.arange(count + 1, dtype=np.int64)
    if width:
        return np.minimum(indices * width, shape[axis])
    quotient, remainder = divmod(shape[axis], count)
    return indices * quotient + indices * remainder // count


cdef object reduce_chunked_bins(a, ops, list axis_bins, out, empty, dict options):
    axes = tuple([bins[0] for bins in axis_bins])
    all_edges = tuple([compute_bin_edges(a.shape, bins) for bins in axis_bins])
    names = parse_op_names(ops)
    results = dask_handler(
        "reduce_bins",
        a,
        names,
        all_edges if len(axes) > 1 else all_edges[0],
        axes if len(axes) > 1 else axes[0],
        out=broadcast_option(out, len(names), "out"),
        empty=broadcast_option(empty, len(names), "empty"),
        **options,
    )
    return results[0] if isinstance(ops, str) else results


def reduce_bins(
    a, ops, *, bins=None, size=None, edges=None, axis=None, keepdims=False, out=None, where=None,
    skip=None, nodata=None, empty=None, initial=None, dtype=None, saturate=False, ddof=0
):
    """Reduce consecutive bins along one or several axes. Pass one of `bins`, `size` and `edges`.

    Parameters
    ----------
    $a $ops
    bins : int or tuple of int, optional
        The number of bins: edge i is ``i * length // bins``.
    size : int or tuple of int, optional
        The length of each bin. A shorter last bin is kept.
    edges : array_like of int, or a tuple of those, optional
        The bins' boundaries, ascending within the axis. A bin of width 0 is empty.
    axis : int or tuple of int, optional
        The axes along which the bins lie, which must be named unless `a` is 1-D. For a tuple,
        `bins`, `size` or `edges` has an entry for each axis; one integer serves all.
    keepdims : bool, optional
        Has no effect: the axes always stay.
    $out $filters $empty $initial $arithmetic

    Returns
    -------
    ndarray or tuple of ndarray
        With an entry for each bin along `axis`. Indices count from the start of the axis; over
        several axes they are flat, in C order over the whole lengths of those axes.

    Examples
    --------
    >>> mm.reduce_bins([3, 1, 4, 1, 5], ("max", "argmax"), size=2)
    (array([3, 4, 5]), array([0, 2, 4]))
    """
    cdef mm_bins params[MM_MAX_AXES]
    cdef intptr_t result_lengths[MM_MAX_AXES]
    cdef Operation operation
    cdef cnp.ndarray axis_edges
    cdef list axes = [], operands = []
    cdef int i, index
    cdef intptr_t count, width
    if not cnp.PyArray_CheckExact(a):
        a, where = convert_input(a, where)
    if cnp.PyArray_Check(a):
        a = create_private_view(a)
    cdef tuple shape = a.shape
    cdef list axis_bins = parse_bins(shape, axis, bins, size, edges)
    if is_chunked(a):
        options = dict(
            keepdims=keepdims, where=where, skip=skip, nodata=nodata, initial=initial, dtype=dtype,
            saturate=saturate, ddof=ddof,
        )
        return reduce_chunked_bins(a, ops, axis_bins, out, empty, options)

    init_operation(&operation, call_reduce_bins, params)
    operation.select_function = call_reduce_bin_medians
    operation.result_lengths = result_lengths
    operation.has_empty_slices = True
    operation.max_slice_length = 1
    for i, (index, count, width, axis_edges) in enumerate(axis_bins):
        params[i] = mm_bins(count, width, NULL, 0, 0)
        if axis_edges is not None:
            params[i].edges = cnp.PyArray_BYTES(axis_edges)
            params[i].edge_stride = cnp.PyArray_STRIDE(axis_edges, 0)
            params[i].edge_size = cnp.PyArray_ITEMSIZE(axis_edges)
            operands.append(axis_edges)
        axes.append(index)
        result_lengths[index] = count
        operation.max_slice_length *= width or <intptr_t>shape[index]
    return run_operation(
        &operation, a, ops, tuple(axes), out, where, skip, nodata, empty, initial, dtype, saturate,
        ddof, operands,
    )
