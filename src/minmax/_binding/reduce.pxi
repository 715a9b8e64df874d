# Reductions along axes: the fast path for calls without options, and dispatch to Dask.

cdef object dask_handler = None


def register_dask_handler(handler):
    """Sets the function that receives calls on chunked arrays: _dask_dispatch.call_dask."""
    global dask_handler
    dask_handler = handler


cdef mm_status reduce_axes(
    const mm_input *input, const void *_params, mm_outputs *outputs
) noexcept nogil:
    return mm_reduce(input, outputs)


cdef inline void init_plain_operation(Operation *operation, bint keepdims) noexcept:
    init_operation(operation, reduce_axes, NULL)
    operation.select_function = get_plain_select_function()
    operation.keepdims = keepdims


cdef object reduce_chunked(
    const mm_outputs *outputs, a, axis, bint keepdims, where, skip, const ResultOptions *options
):
    if <object>options.out is not None and options.returns_tuple:
        if not isinstance(<object>options.out, tuple) and not is_dask_array(a):
            raise TypeError(f"out must be a tuple of {outputs.count} arrays, one for each result")
    a, where = convert_input(a, where)
    results = dask_handler(
        "reduce",
        a,
        get_op_names(outputs),
        axis,
        keepdims=keepdims,
        out=broadcast_option(<object>options.out, outputs.count, "out"),
        where=where,
        skip=skip,
        nodata=<object>options.nodata,
        empty=broadcast_option(<object>options.empty, outputs.count, "empty"),
        initial=<object>options.initial,
        dtype=<object>options.dtype,
        saturate=bool(outputs.saturate),
        ddof=outputs.ddof,
    )
    return results if options.returns_tuple else results[0]


cdef object reduce_with_options(
    mm_outputs *outputs, a, axis, bint keepdims, where, skip, const ResultOptions *options
):
    cdef Operation operation
    if not cnp.PyArray_CheckExact(a) and is_chunked(a):
        return reduce_chunked(outputs, a, axis, keepdims, where, skip, options)
    init_plain_operation(&operation, keepdims)
    return run_parsed_operation(&operation, outputs, a, axis, where, skip, options, None)


cdef inline object reduce_contiguous(mm_outputs *outputs, cnp.ndarray a, object axis):
    """Reduces the trailing axes of a small C-contiguous array. Returns None for any other call."""
    cdef mm_value scalars[2]
    cdef int i, ndim = cnp.PyArray_NDIM(a), result_ndim = 0
    cdef intptr_t rows = 1, cols = 1
    cdef uint64_t axes
    cdef mm_output *output
    if not cnp.PyArray_IS_C_CONTIGUOUS(a) or not cnp.PyArray_ISNOTSWAPPED(a):
        return None
    if get_op_info(outputs.items[0].op).is_selection:
        return None
    cdef mm_type type = get_type(a.descr)
    if axis is not None:
        axes = parse_axes(axis, ndim)
        while result_ndim < ndim and not axes >> result_ndim & 1:
            rows *= cnp.PyArray_DIM(a, result_ndim)
            result_ndim += 1
        if axes != parse_axes(None, ndim) & ~parse_axes(None, result_ndim):
            return None
    for i in range(result_ndim, ndim):
        cols *= cnp.PyArray_DIM(a, i)
    if rows > MM_MAX_CONTIGUOUS_ROWS or not 0 < rows * cols < MIN_ELEMENTS_TO_RELEASE_GIL:
        return None

    # The two ops of a pair have the same result dtype.
    dtype = choose_default_dtype(&outputs.items[0], a.descr, type)
    first_result = last_result = None
    for i in range(outputs.count):
        output = &outputs.items[i]
        output.type = outputs.items[0].type
        output.array.data = <char *>&scalars[i]
        if result_ndim:
            first_result = last_result
            last_result = create_ndarray(
                dtype, result_ndim, <intptr_t *>cnp.PyArray_DIMS(a), NULL, NULL
            )
            output.array.data = cnp.PyArray_BYTES(<cnp.ndarray>last_result)
    # After a floating-point exception this fails too, so the general path does the range recovery.
    if not mm_try_reduce_contiguous(type, cnp.PyArray_BYTES(a), rows, cols, outputs):
        return None
    return collect_results(outputs, dtype, scalars, first_result, last_result)


cdef inline object collect_results(
    const mm_outputs *outputs, cnp.dtype dtype, const mm_value *scalars, first_array, last_array
):
    """The result of one op or of a pair. If `last_array` is None, the results are `scalars`."""
    if last_array is not None:
        return last_array if outputs.count == 1 else (first_array, last_array)
    first_scalar = create_scalar(dtype, outputs.items[0].type, scalars[0])
    if outputs.count == 1:
        return first_scalar
    return first_scalar, create_scalar(dtype, outputs.items[1].type, scalars[1])


cdef object reduce_strided(mm_outputs *outputs, cnp.ndarray a, object axis):
    """Reduces any axes of any layout. Returns None if a reduced axis has length 0."""
    cdef Operation operation
    cdef int i
    init_plain_operation(&operation, False)
    cdef Call *call = acquire_call(&operation)
    cdef mm_input *input = &call.descriptor.input
    try:
        init_input(&call.descriptor, a)
        input.axes = parse_axes(axis, input.ndim)
        if get_reduction_length(input) == 0:
            return None
        compute_output_shape(&call.output_shape, input, input.axes, NULL, False)
        first_result = last_result = None
        for i in range(outputs.count):
            dtype = choose_default_dtype(&outputs.items[i], a.descr, input.type)
            first_result = last_result
            last_result = bind_output(call, outputs, i, dtype, None)
        execute(call, outputs)
        return collect_results(outputs, dtype, call.scalars, first_result, last_result)
    finally:
        release_call(call)


cdef object reduce_without_options(mm_outputs *outputs, cnp.ndarray a, object axis):
    """Computes one op or a pair. Returns None if the call needs an empty-slice policy."""
    result = reduce_contiguous(outputs, a, axis)
    if result is None:
        return reduce_strided(outputs, a, axis)
    return result


cdef inline object reduce_outputs(
    mm_outputs *outputs, a, axis, keepdims, out, where, skip, nodata, empty, initial, dtype
):
    cdef ResultOptions options
    if (
        keepdims is False and out is None and where is None and skip is None and nodata is None
        and empty is None and initial is None and dtype is None and cnp.PyArray_CheckExact(a)
    ):
        result = reduce_without_options(outputs, <cnp.ndarray>a, axis)
        if result is not None:
            return result
    options = make_result_options(out, nodata, empty, initial, dtype, outputs.count > 1)
    return reduce_with_options(outputs, a, axis, keepdims, where, skip, &options)


cdef inline object reduce_single_op(
    mm_op op, a, axis, keepdims, out, where, skip, nodata, empty, initial=None
):
    cdef mm_outputs outputs
    init_outputs(&outputs)
    append_output(&outputs, op)
    return reduce_outputs(
        &outputs, a, axis, keepdims, out, where, skip, nodata, empty, initial, None
    )


cdef inline object reduce_pair(
    mm_op min_op, mm_op max_op, a, axis, keepdims, out, where, skip, nodata, empty, initial=None
):
    cdef mm_outputs outputs
    init_outputs(&outputs)
    append_output(&outputs, min_op)
    append_output(&outputs, max_op)
    return reduce_outputs(
        &outputs, a, axis, keepdims, out, where, skip, nodata, empty, initial, None
    )


cdef inline object reduce_arithmetic_op(
    mm_op op, a, axis, keepdims, out, where, skip, nodata, empty, dtype, saturate, ddof
):
    """Computes an op that takes some of `dtype`, `saturate` and `ddof`."""
    cdef mm_outputs outputs
    init_outputs(&outputs)
    append_output(&outputs, op)
    parse_numeric_options(&outputs, saturate, ddof)
    return reduce_outputs(&outputs, a, axis, keepdims, out, where, skip, nodata, empty, None, dtype)


cdef object reduce_by_op_names(
    a, ops, axis, out, keepdims, where, skip, nodata, empty, initial, dtype, saturate, ddof
):
    """`reduce` with positional arguments, which a plan passes faster than keywords."""
    cdef mm_outputs outputs
    cdef ResultOptions options = make_result_options(
        out, nodata, empty, initial, dtype, not isinstance(ops, str)
    )
    parse_op_options(&outputs, ops, initial, dtype, saturate, ddof)
    if not options.returns_tuple:
        return reduce_outputs(
            &outputs, a, axis, keepdims, out, where, skip, nodata, empty, initial, dtype
        )
    return reduce_with_options(&outputs, a, axis, keepdims, where, skip, &options)
