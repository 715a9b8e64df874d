# Executes an Operation whose input and outputs are ready, and recovers float64 results whose
# intermediate sums overflowed or underflowed.

cdef enum:
    WHOLE_AXES = -1


# What distinguishes one family of op-based functions, such as bins or windows, from another.
cdef struct Operation:
    CoreFunction reduce_function  # for the ops that have a mergeable state, and MM_IS_EMPTY
    CoreFunction select_function  # optional: for the selection ops, such as median
    const void *params  # passed to both functions
    const intptr_t *result_lengths  # optional: see compute_output_shape
    bint keepdims
    int64_t min_count  # 0 if the user passed none
    bint has_empty_slices  # whether a slice can be empty without a filter
    int64_t max_slice_length  # an upper bound, or WHOLE_AXES if a slice spans the reduced axes
    int (*raise_out_of_range)(const void *params) except -1  # optional: for MM_ERROR_OUT_OF_RANGE
    const char *name  # optional: replaces the op's name in error messages


# The working memory of one call. It is too large for a 32 KiB thread stack.
cdef struct Call:
    const Operation *operation
    InputDescriptor descriptor
    OutputShape output_shape
    mm_value scalars[MM_MAX_OUTPUTS]  # the results, if output_shape has no axis
    intptr_t output_strides[MM_MAX_OUTPUTS][MM_MAX_AXES]
    # For execute_with_selection.
    mm_outputs partial_outputs
    # For a dry run, or for a recomputation of scaled input.
    mm_outputs repeated_outputs
    intptr_t repeated_strides[MM_MAX_OUTPUTS][MM_MAX_AXES]


cdef inline void init_operation(
    Operation *operation, CoreFunction reduce_function, const void *params
) noexcept:
    operation.reduce_function = reduce_function
    operation.select_function = NULL
    operation.params = params
    operation.result_lengths = NULL
    operation.keepdims = False
    operation.min_count = 0
    operation.has_empty_slices = False
    operation.max_slice_length = WHOLE_AXES
    operation.raise_out_of_range = NULL
    operation.name = NULL


cdef extern from *:
    """
    /* One Call is kept for reuse, because malloc and free would be 10% of a small call. */
    static inline void *exchange_cached_call(void *call) {
        static void *cached_call;
        return __atomic_exchange_n(&cached_call, call, __ATOMIC_ACQ_REL);
    }
    """
    void *exchange_cached_call(void *call)


cdef inline Call *acquire_call(const Operation *operation) except NULL:
    cdef Call *call = <Call *>exchange_cached_call(NULL)
    if not call:
        call = <Call *>PyMem_Malloc(sizeof(Call))
    if not call:
        raise MemoryError()
    call.operation = operation
    return call


cdef inline void release_call(Call *call) noexcept:
    cdef void *displaced_call = exchange_cached_call(call)
    if displaced_call:
        PyMem_Free(displaced_call)


cdef inline int execute_function(Call *call, CoreFunction function, mm_outputs *outputs) except -1:
    cdef const Operation *operation = call.operation
    # With its own result lengths, an operation can take long on a small input.
    cdef bint always_releases_gil = operation.result_lengths != NULL
    cdef mm_status status = call_core(
        function, &call.descriptor.input, operation.params, outputs, always_releases_gil
    )
    if status == MM_OK:
        return 0
    if status == MM_ERROR_OUT_OF_RANGE and operation.raise_out_of_range:
        operation.raise_out_of_range(operation.params)
    return raise_for_status(status, outputs, operation.name)


cdef void copy_outputs_by_kind(mm_outputs *dst, const mm_outputs *src, bint is_selection) noexcept:
    cdef int i
    dst[0] = src[0]
    dst.count = 0
    for i in range(src.count):
        if get_op_info(src.items[i].op).is_selection == is_selection:
            dst.items[dst.count] = src.items[i]
            dst.count += 1


cdef int execute_with_selection(Call *call, mm_outputs *outputs) except -1:
    """Divides `outputs` between the operation's two functions."""
    cdef mm_outputs *partial_outputs = &call.partial_outputs
    cdef mm_output *count_output
    copy_outputs_by_kind(partial_outputs, outputs, False)
    if partial_outputs.count == 1 and partial_outputs.items[0].op == MM_IS_EMPTY:
        # MM_IS_EMPTY is derived from the state of another op, so add one whose result is discarded.
        partial_outputs.count = 0
        count_output = append_output(partial_outputs, MM_COUNT)
        count_output.type = RESULT_TYPES[<int>MM_COUNT][<int>call.descriptor.input.type]
        count_output.array = make_array(NULL, outputs.items[outputs.count - 1].array.strides)
        append_empty_mask(partial_outputs, outputs.items[outputs.count - 1].array)
    if partial_outputs.count:
        execute_function(call, call.operation.reduce_function, partial_outputs)
        outputs.fp_exceptions |= partial_outputs.fp_exceptions
    copy_outputs_by_kind(partial_outputs, outputs, True)
    return execute_function(call, call.operation.select_function, partial_outputs)


cdef inline int execute_outputs(Call *call, mm_outputs *outputs) except -1:
    cdef int i
    for i in range(outputs.count):
        if get_op_info(outputs.items[i].op).is_selection:
            if not call.operation.select_function:
                name = get_op_name(outputs.items[i].op)
                raise ValueError(f"this function does not support the op {name}")
            return execute_with_selection(call, outputs)
    return execute_function(call, call.operation.reduce_function, outputs)


cdef inline bint is_range_sensitive(const mm_output *output, unsigned fp_exception) noexcept:
    """Whether `fp_exception`, raised while summing float64 input, can have affected `output`."""
    if fp_exception == MM_FP_OVERFLOW:
        return get_op_info(output.op).degree > 0
    # Additions do not underflow, and a result that squares could affect is 0 in a narrower type.
    return SUMS_SQUARES[<int>output.op] and output.type == MM_FLOAT64


cdef cnp.ndarray view_output(const OutputShape *shape, const mm_output *output):
    """An ndarray over the memory of `output`. bfloat16 is viewed as its bits."""
    cdef intptr_t strides[MM_MAX_AXES]
    cdef int i
    for i in range(shape.ndim):
        strides[i] = output.array.strides[shape.input_axes[i]]
    dtype = DTYPES[<int>(MM_UINT16 if output.type == MM_BFLOAT16 else output.type)]
    return create_ndarray(dtype, shape.ndim, shape.lengths, strides, output.array.data)


cdef int recover_results(Call *call, const mm_outputs *outputs, unsigned fp_exception) except -1:
    """Repeats the call on scaled input, and replaces the results that `fp_exception` affected."""
    cdef mm_input *input = &call.descriptor.input
    cdef mm_outputs *scaled_outputs = &call.repeated_outputs
    cdef mm_output *scaled_output
    cdef list repairs = []
    cdef int i
    if fp_exception == MM_FP_OVERFLOW:
        exponent = _range_recovery.OVERFLOW_EXPONENT
    else:
        exponent = _range_recovery.UNDERFLOW_EXPONENT

    scaled_outputs[0] = outputs[0]
    scaled_outputs.count = 0
    for i in range(outputs.count):
        if not is_range_sensitive(&outputs.items[i], fp_exception):
            continue
        result = view_output(&call.output_shape, &outputs.items[i])
        degree = get_op_info(outputs.items[i].op).degree
        with DefaultFpEnv():
            is_affected = _range_recovery.find_affected(result, degree, exponent)
        if not is_affected.any():
            continue
        scaled_result = allocate_output(&call.output_shape, input, DTYPES[<int>MM_FLOAT64])
        scaled_output = append_output(scaled_outputs, outputs.items[i].op)
        scaled_output.type = MM_FLOAT64
        scaled_output.empty_policy = MM_EMPTY_FILL
        scaled_output.fill = get_nan(MM_FLOAT64)  # NaN replaces no result
        scaled_output.array = broadcast_to_input_axes(
            &call.output_shape, input, scaled_result, call.repeated_strides[i]
        )
        repairs.append((result, is_affected, scaled_result, degree))
    if not repairs:
        return 0

    input.scale_exponent = exponent
    execute_outputs(call, scaled_outputs)
    input.scale_exponent = 0
    with DefaultFpEnv():
        for repair in repairs:
            _range_recovery.replace_affected(*repair, exponent)


cdef inline int execute(Call *call, mm_outputs *outputs) except -1:
    execute_outputs(call, outputs)
    if outputs.fp_exceptions and call.descriptor.input.type == MM_FLOAT64:
        if outputs.fp_exceptions & MM_FP_OVERFLOW:
            recover_results(call, outputs, MM_FP_OVERFLOW)
        if outputs.fp_exceptions & MM_FP_UNDERFLOW:
            recover_results(call, outputs, MM_FP_UNDERFLOW)
    return 0
