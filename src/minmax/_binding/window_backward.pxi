# The gradient of the min or max of sliding windows. _window_backward.py converts the input.

cdef extern from "minmax/window_backward.h" nogil:
    ctypedef struct mm_window_backward_params:
        const mm_window_axis *geometry
        mm_backward_operand operand
        mm_ties ties
        int64_t min_count
        mm_array out

    mm_status mm_reduce_windows_backward(
        const mm_input *input, const mm_window_backward_params *params
    )


# The working memory of one call, which is on the heap to keep the stack small.
cdef struct WindowBackwardCall:
    BackwardCall arrays
    WindowGeometry geometry
    mm_window_backward_params params


cdef mm_status call_window_backward(
    const mm_input *input, const void *params, mm_outputs *_outputs
) noexcept nogil:
    return mm_reduce_windows_backward(input, <const mm_window_backward_params *>params)


cdef mm_array bind_window_array(
    WindowBackwardCall *call, cnp.ndarray array, intptr_t *strides, str name, bint allows_scalar
) except *:
    """Describes the argument `name`, which has an entry for each window."""
    cdef const mm_input *input = &call.arrays.descriptor.input
    cdef OutputShape *shape = &call.arrays.shape
    compute_output_shape(shape, input, input.axes, call.geometry.counts, True)
    if allows_scalar and cnp.PyArray_NDIM(array) == 0:
        shape.ndim = 0
    if not has_shape(array, shape.ndim, shape.lengths):
        raise ValueError(
            f"{name} has shape {(<object>array).shape}, but the windows have shape "
            f"{to_shape_tuple(shape.ndim, shape.lengths)}"
        )
    return broadcast_to_input_axes(shape, input, array, strides)


cdef object run_window_backward(
    WindowBackwardCall *call, grad, cnp.ndarray a, result, out, where, skip, nodata
):
    cdef mm_input *input = &call.arrays.descriptor.input
    cdef mm_backward_operand *operand = &call.params.operand
    cdef list operands = parse_input(&call.arrays.descriptor, a, None, where, skip, nodata) or []
    cdef cnp.dtype dtype = get_native_dtype(a.descr)
    input.axes = call.geometry.axes
    if not is_float(input.type):
        raise TypeError(f"gradients need a float input, not {a.dtype}")

    grad = convert_gradient(1 if grad is None else grad, dtype, input.type)
    operand.grad = bind_window_array(call, grad, call.arrays.grad_strides[0], "grad", True)
    operand.result = make_array(NULL, NULL)
    operands += [a, grad]
    if result is not None:
        result = convert_saved_result(result, dtype)
        operand.result = bind_window_array(
            call, result, call.arrays.result_strides[0], "result", False
        )
        operands.append(result)

    cdef OutputShape *shape = &call.arrays.shape
    compute_output_shape(shape, input, 0, NULL, True)
    if out is not None:
        check_out(out, shape, dtype)
    cdef bint writes_out = out is not None and not may_overlap_any(out, operands)
    cdef cnp.ndarray output = out if writes_out else allocate_output(shape, input, dtype)
    call.params.out = broadcast_to_input_axes(shape, input, output, call.arrays.out_strides)

    raise_for_status(call_core(call_window_backward, input, &call.params, NULL, True), NULL)
    if out is not None and not writes_out:
        cnp.PyArray_CopyInto(out, output)
    return output if out is None else out


def reduce_windows_backward(
    grad, cnp.ndarray a not None, op, size, axis, step, padding, int64_t min_count, result, ties,
    out, where, skip, nodata,
):
    """`op` is "min" or "max"."""
    cdef WindowBackwardCall *call = <WindowBackwardCall *>PyMem_Malloc(sizeof(WindowBackwardCall))
    if not call:
        raise MemoryError()
    try:
        a = a.view()  # the geometry must fit the shape, which another thread could change in place
        parse_window_geometry(
            &call.geometry, cnp.PyArray_NDIM(a), <intptr_t *>cnp.PyArray_DIMS(a), size, axis, step,
            padding,
        )
        call.params.geometry = call.geometry.items
        call.params.operand.op = find_op(op)
        call.params.ties = parse_ties(ties)
        call.params.min_count = min_count
        return run_window_backward(call, grad, a, result, out, where, skip, nodata)
    finally:
        PyMem_Free(call)
