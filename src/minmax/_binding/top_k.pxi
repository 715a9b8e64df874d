# The k largest or smallest elements.

cdef extern from "minmax/top_k.h" nogil:
    ctypedef struct mm_top_k_params:
        intptr_t k
        cbool is_largest
        cbool is_sorted
        cbool pads_short_slices
        mm_array values
        mm_array indices
        intptr_t value_stride
        intptr_t index_stride

    mm_status mm_select_top_k(const mm_input *input, const mm_top_k_params *params)


cdef mm_status call_top_k(const mm_input *input, const void *params, mm_outputs *_) noexcept nogil:
    return mm_select_top_k(input, <const mm_top_k_params *>params)


cdef tuple parse_top_k_arguments(tuple shape, k, axis, mode):
    """Validates the arguments for an input of `shape`. Returns `k` and the normalized `axis`."""
    k = parse_integer(k, "k", 0)
    if not isinstance(mode, str) or mode not in ("largest", "smallest"):
        raise ValueError(f'mode must be "largest" or "smallest", not {mode!r}')
    if isinstance(axis, tuple):
        raise TypeError(f"axis of top_k must be None or one integer, not {axis!r}")
    if axis is not None:
        axis = normalize_axis_index(axis, len(shape))
    length = math.prod(shape) if axis is None else shape[axis]
    if k > length:
        raise ValueError(f"k={k} exceeds the {length} elements along axis={axis}")
    return k, axis


cdef tuple select_top_k(
    cnp.ndarray a, intptr_t k, axis, bint is_largest, bint is_sorted, where, skip, nodata,
    bint pads_short_slices,
):
    """`axis` is None or an integer, and `k` is from 0 to its length."""
    cdef InputDescriptor descriptor
    cdef mm_input *input = &descriptor.input
    cdef OutputShape shape
    cdef intptr_t value_strides[MM_MAX_AXES]
    cdef intptr_t index_strides[MM_MAX_AXES]
    cdef mm_top_k_params params
    cdef int rank_axis = 0
    _masks = parse_input(&descriptor, a, axis, where, skip, nodata)  # keeps them alive

    if axis is None:
        shape.ndim = 1
        shape.input_axes[0] = 0
    else:
        rank_axis = normalize_axis_index(axis, input.ndim)
        compute_output_shape(&shape, input, 0, NULL, False)
    shape.lengths[rank_axis] = k
    cdef cnp.ndarray values = allocate_output(&shape, input, get_native_dtype(a.descr))
    cdef cnp.ndarray indices = allocate_output(&shape, input, INDEX_DTYPE)

    params.k = k
    params.is_largest = is_largest
    params.is_sorted = is_sorted
    params.pads_short_slices = pads_short_slices
    params.values = broadcast_to_input_axes(&shape, input, values, value_strides)
    params.indices = broadcast_to_input_axes(&shape, input, indices, index_strides)
    params.value_stride = cnp.PyArray_STRIDE(values, rank_axis)
    params.index_stride = cnp.PyArray_STRIDE(indices, rank_axis)
    cdef mm_status status = call_core(call_top_k, input, &params, NULL, False)
    if status == MM_ERROR_EMPTY_SLICE:
        raise ValueError(
            f"top_k: a slice has fewer than k={k} elements after applying where, skip, nodata "
            "and masks"
        )
    raise_for_status(status, NULL)
    return values, indices


def select_top_k_candidates(chunk, k, axis, mode, where, skip, nodata):
    """The sorted top_k of one chunk. A slice with too few elements ends with indices of -1."""
    chunk, where = convert_eager_input(chunk, where)
    k, axis = parse_top_k_arguments(chunk.shape, k, axis, mode)
    return select_top_k(chunk, k, axis, mode == "largest", True, where, skip, nodata, True)


def top_k(a, k, *, axis=-1, mode="largest", sorted=True, where=None, skip=None, nodata=None):
    """Return the `k` largest or smallest elements along an axis, and their indices.

    NaN comes last in both modes. Ties go to the lower index, and the two zeros tie.

    Parameters
    ----------
    $a
    k : int
        The number of elements to select from each slice. It may be 0.
    axis : int or None, optional
        The axis to select along, by default the last. None flattens `a` in C order.
    mode : {"largest", "smallest"}, optional
        Which end of the order to select.
    sorted : bool, optional
        Return the most extreme element first. If False, the order is unspecified.
    $filters

    Returns
    -------
    values, indices : ndarray
        With the shape of `a`, except for a length of `k` along `axis`.

    Raises
    ------
    ValueError
        If a slice has fewer than `k` included elements.

    Examples
    --------
    >>> mm.top_k([4, 9, 1, 4, 7], 3)
    (array([9, 7, 4]), array([1, 4, 0]))
    """
    a, where = convert_input(a, where)
    k, axis = parse_top_k_arguments(a.shape, k, axis, mode)
    if not is_chunked(a):
        return select_top_k(a, k, axis, mode == "largest", sorted, where, skip, nodata, False)
    return dask_handler(
        "top_k", a, k, axis=axis, mode=mode, sorted=sorted, where=where, skip=skip, nodata=nodata
    )
