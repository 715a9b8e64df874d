# Masks and gradients of min and max: builds an mm_backward_params from their arguments.

cdef extern from "minmax/backward.h" nogil:
    ctypedef enum mm_ties:
        MM_TIES_SPLIT, MM_TIES_ALL, MM_TIES_FIRST

    ctypedef struct mm_backward_operand:
        mm_op op
        mm_array result
        mm_array grad

    ctypedef struct mm_backward_params:
        int operand_count
        mm_backward_operand operands[2]
        mm_ties ties
        mm_array out
        int out_size
        mm_value true_value

    mm_status mm_compute_backward(const mm_input *input, const mm_backward_params *params)


# The working memory of one call, which is on the heap to keep the stack small.
cdef struct BackwardCall:
    InputDescriptor descriptor
    OutputShape shape
    intptr_t result_strides[2][MM_MAX_AXES]
    intptr_t grad_strides[2][MM_MAX_AXES]
    intptr_t out_strides[MM_MAX_AXES]


cdef dict TIE_RULES = {"split": MM_TIES_SPLIT, "all": MM_TIES_ALL, "first": MM_TIES_FIRST}


cdef mm_status call_backward(
    const mm_input *input, const void *params, mm_outputs *_outputs
) noexcept nogil:
    return mm_compute_backward(input, <const mm_backward_params *>params)


cdef mm_ties parse_ties(object ties) except *:
    rule = TIE_RULES.get(ties) if isinstance(ties, str) else None
    if rule is None:
        raise ValueError(f'ties must be "split", "all" or "first", not {ties!r}')
    return <mm_ties><int>rule


cdef uint64_t infer_axes_from_result(cnp.ndarray result) noexcept:
    """The bit set of the axes along which `result` has length 1."""
    cdef uint64_t axes = 0
    cdef int axis
    for axis in range(cnp.PyArray_NDIM(result)):
        if cnp.PyArray_DIM(result, axis) == 1:
            axes |= 1ULL << axis
    return axes


cdef cnp.ndarray convert_python_result(object numbers, cnp.dtype dtype):
    cdef mm_type type = get_type(dtype)
    objects = np.array(numbers, object)
    values = [parse_value(dtype, type, number, "result") for number in objects.flat]
    return np.array(values, f"u{TYPE_SIZES[<int>type]}").view(dtype).reshape(objects.shape)


cdef cnp.ndarray convert_saved_result(object result, cnp.dtype dtype):
    """`result` must have the input's `dtype`: after a conversion it might match no element."""
    if not cnp.PyArray_CheckExact(result):
        if result is getattr(sys.modules.get("numpy.ma"), "masked", None):
            return np.zeros((), dtype)  # its slice is empty, so no element can match
        if isinstance(result, (int, float, list, tuple)) and not isinstance(result, np.generic):
            return convert_python_result(result, dtype)
    cdef cnp.ndarray array = as_array(result, "result")
    if array.descr is dtype:
        return array
    if get_native_dtype(array.descr) != dtype:
        raise TypeError(
            f"result has dtype {array.dtype}, but the input has dtype {dtype}: pass what the "
            "forward call returned"
        )
    return array.astype(dtype, copy=False)


cdef cnp.ndarray convert_gradient(object grad, cnp.dtype dtype, mm_type type):
    """Rounds `grad` to the input's `dtype`, whose mm_type is `type`. A masked entry becomes 0."""
    if isinstance(grad, (int, float)):
        return create_scalar_array(dtype, type, mm_round_to_type(type, to_double(grad)))
    cdef cnp.ndarray array = as_array(grad, "grad")
    if is_masked(array):
        array = np.asarray(array.filled(0))
    if array.descr is dtype:
        return array
    if get_type(array.descr) == MM_TIME or (dtype == BFLOAT16) != (array.descr == BFLOAT16):
        raise TypeError(
            f"grad has dtype {array.dtype}, which cannot be converted to the input's dtype {dtype}"
        )
    with DefaultFpEnv():
        return array.astype(dtype, copy=False)


cdef mm_array bind_slice_array(
    BackwardCall *call, cnp.ndarray array, intptr_t *strides, str name, bint allows_scalar
) except *:
    """Describes the argument `name`, which has a result's shape, with or without keepdims."""
    cdef const mm_input *input = &call.descriptor.input
    cdef OutputShape *shape = &call.shape
    compute_output_shape(shape, input, input.axes, NULL, cnp.PyArray_NDIM(array) == input.ndim)
    if allows_scalar and cnp.PyArray_NDIM(array) == 0:
        shape.ndim = 0
    if has_shape(array, shape.ndim, shape.lengths):
        return broadcast_to_input_axes(shape, input, array, strides)
    compute_output_shape(shape, input, input.axes, NULL, False)
    result_shape = to_shape_tuple(shape.ndim, shape.lengths)
    compute_output_shape(shape, input, input.axes, NULL, True)
    raise ValueError(
        f"{name} has shape {(<object>array).shape}, but the reduction has shape {result_shape}, or "
        f"{to_shape_tuple(shape.ndim, shape.lengths)} with keepdims"
    )


cdef int bind_backward_operands(
    BackwardCall *call, mm_backward_params *params, cnp.dtype dtype, bint should_infer_axes,
    tuple results, tuple grads, list arrays,
) except -1:
    """Sets the result and the gradient of each operand, and appends their arrays to `arrays`."""
    cdef mm_input *input = &call.descriptor.input
    cdef cnp.ndarray array
    cdef int i
    for i in range(params.operand_count):
        params.operands[i].result = make_array(NULL, NULL)
        params.operands[i].grad = make_array(NULL, NULL)
        if results[i] is not None:
            array = convert_saved_result(results[i], dtype)
            if should_infer_axes and cnp.PyArray_NDIM(array) == input.ndim:
                input.axes = infer_axes_from_result(array)
            should_infer_axes = False
            params.operands[i].result = bind_slice_array(
                call, array, call.result_strides[i], "result", False
            )
            arrays.append(array)
    if grads is not None:
        for i in range(params.operand_count):
            array = convert_gradient(grads[i], dtype, input.type)
            params.operands[i].grad = bind_slice_array(
                call, array, call.grad_strides[i], "grad", True
            )
            arrays.append(array)


cdef cnp.dtype parse_mask_dtype(mm_backward_params *params, object requested_dtype):
    cdef cnp.dtype dtype = get_native_dtype(np.dtype(requested_dtype))
    cdef mm_type type = get_type(dtype)
    if type == MM_TIME:
        raise TypeError(f"the dtype of a mask must be bool, an integer or a float, not {dtype}")
    params.true_value = mm_round_to_type(type, 1) if is_float(type) else 1
    return dtype


cdef object run_backward_call(
    BackwardCall *call, mm_backward_params *params, cnp.ndarray a, axis, tuple results, tuple grads,
    mask_dtype, out, where, skip, nodata,
):
    cdef mm_input *input = &call.descriptor.input
    cdef list arrays = parse_input(&call.descriptor, a, axis, where, skip, nodata) or []
    cdef cnp.dtype input_dtype = get_native_dtype(a.descr), out_dtype = input_dtype
    cdef cnp.ndarray output
    params.true_value = 0
    if grads is None:
        out_dtype = parse_mask_dtype(params, mask_dtype)
    elif not is_float(input.type):
        raise TypeError(
            f"gradients need a float input, not {a.dtype}: min_mask and max_mask take any dtype"
        )
    bind_backward_operands(call, params, input_dtype, axis is None, results, grads, arrays)

    compute_output_shape(&call.shape, input, 0, NULL, True)
    if out is not None:
        check_out(out, &call.shape, out_dtype)
    if out is None or may_overlap(out, a) or may_overlap_any(out, arrays):
        output = allocate_output(&call.shape, input, out_dtype)
    else:
        output = out
    params.out = broadcast_to_input_axes(&call.shape, input, output, call.out_strides)
    params.out_size = out_dtype.itemsize

    raise_for_status(call_core(call_backward, input, params, NULL, False), NULL)
    if out is None or out is output:
        return output
    cnp.PyArray_CopyInto(out, output)
    return out


cdef object run_backward(
    mm_backward_params *params, a, axis, tuple results, tuple grads, mask_dtype, out, where, skip,
    nodata,
):
    """`params` has its ops and its tie rule. If `grads` is None, the result is a mask."""
    cdef cnp.ndarray array = as_array(a, "a")
    where = convert_where(where, a)
    if not cnp.PyArray_CheckExact(a):
        for result in results:
            _conversion.check_same_unit(
                _conversion.get_unit(result), _conversion.get_unit(a), "result"
            )
    cdef BackwardCall *call = <BackwardCall *>PyMem_Malloc(sizeof(BackwardCall))
    if not call:
        raise MemoryError()
    try:
        return run_backward_call(
            call, params, array, axis, results, grads, mask_dtype, out, where, skip, nodata
        )
    finally:
        PyMem_Free(call)


cdef object compute_mask(mm_op op, a, axis, result, dtype, out, where, skip, nodata):
    cdef mm_backward_params params
    params.operand_count = 1
    params.operands[0].op = op
    params.ties = MM_TIES_ALL
    return run_backward(&params, a, axis, (result,), None, dtype, out, where, skip, nodata)


cdef object compute_gradient(mm_op op, grad, a, axis, result, ties, out, where, skip, nodata):
    cdef mm_backward_params params
    params.operand_count = 1
    params.operands[0].op = op
    params.ties = parse_ties(ties)
    grads = (1 if grad is None else grad,)
    return run_backward(&params, a, axis, (result,), grads, None, out, where, skip, nodata)


cdef tuple parse_pair(object value, str name):
    if not isinstance(value, (tuple, list)):
        raise TypeError(
            f"{name} must be a pair, for the min and the max, not {type(value).__name__}"
        )
    if len(value) != 2:
        raise ValueError(
            f"{name} must be a pair, for the min and the max, but has {len(value)} entries"
        )
    return tuple(value)


cdef object compute_pair_gradient(
    mm_op min_op, mm_op max_op, grad, a, axis, result, ties, out, where, skip, nodata
):
    cdef mm_backward_params params
    grads = (1, 1) if grad is None else parse_pair(grad, "grad")
    results = (None, None) if result is None else parse_pair(result, "result")
    if grads[1] is None:
        min_grad = 0 if grads[0] is None else grads[0]
        return compute_gradient(
            min_op, min_grad, a, axis, results[0], ties, out, where, skip, nodata
        )
    if grads[0] is None:
        return compute_gradient(
            max_op, grads[1], a, axis, results[1], ties, out, where, skip, nodata
        )
    params.operand_count = 2
    params.operands[0].op = min_op
    params.operands[1].op = max_op
    params.ties = parse_ties(ties)
    return run_backward(&params, a, axis, results, grads, None, out, where, skip, nodata)
