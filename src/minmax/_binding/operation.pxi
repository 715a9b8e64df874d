# The path that every op-based function shares: convert and parse the arguments, prepare the
# outputs, execute the Operation, and wrap the results.

cdef enum:
    # A call that raises must leave `out` unchanged. Up to this size, results go to temporary
    # outputs first. Larger ones would break the memory bound, so a dry run finds the errors.
    MAX_TEMPORARY_OUTPUT_BYTES = 1 << 20


cdef inline EmptySlices classify_empty_slices(
    const Operation *operation, const mm_input *input
) noexcept:
    if operation.max_slice_length == WHOLE_AXES and get_reduction_length(input) == 0:
        return ZERO_LENGTH_AXIS
    if operation.has_empty_slices or operation.min_count > 0 or has_filter(input):
        return POSSIBLE_EMPTY_SLICES
    return NO_EMPTY_SLICES


cdef bint can_raise(const Call *call, const mm_outputs *outputs) noexcept:
    """Whether the values of the input can make the call raise."""
    cdef const mm_input *input = &call.descriptor.input
    cdef const mm_output *output
    cdef int64_t max_slice_length = call.operation.max_slice_length
    cdef int i
    if call.operation.raise_out_of_range:
        return True
    if max_slice_length == WHOLE_AXES:
        max_slice_length = get_reduction_length(input)
    for i in range(outputs.count):
        output = &outputs.items[i]
        if output.empty_policy == MM_EMPTY_RAISE:
            return True
        if not outputs.saturate and mm_can_overflow(output, input.type, max_slice_length):
            return True
    return False


cdef int check_outs_disjoint(tuple outs) except -1:
    for index, out in enumerate(outs):
        if out is None:
            continue
        for other in outs[:index]:
            if other is not None and may_overlap(out, other) and np.shares_memory(out, other):
                raise ValueError("two arrays of out overlap: give each result its own memory")


cdef int execute_dry_run(Call *call, const mm_outputs *outputs) except -1:
    """Raises what the call would raise, and writes no output."""
    cdef int i
    call.repeated_outputs = outputs[0]
    for i in range(outputs.count):
        call.repeated_outputs.items[i].array.data = NULL
    return execute_outputs(call, &call.repeated_outputs)


cdef int execute_with_out(Call *call, mm_outputs *outputs, tuple outs, list operands) except -1:
    """Executes a call that has `out`, whose entries `outs` may overlap the arrays in `operands`."""
    cdef const mm_input *input = &call.descriptor.input
    cdef cnp.ndarray out, temporary_output
    cdef list pending_copies = []
    cdef bint needs_temporaries = can_raise(call, outputs)
    cdef int i
    check_outs_disjoint(outs)
    for out in outs:
        if needs_temporaries and out is not None:
            if cnp.PyArray_NBYTES(out) > MAX_TEMPORARY_OUTPUT_BYTES // outputs.count:
                execute_dry_run(call, outputs)
                needs_temporaries = False
    for i, out in enumerate(outs):
        if out is not None and (needs_temporaries or may_overlap_any(out, operands)):
            temporary_output = allocate_output(&call.output_shape, input, out.descr)
            outputs.items[i].array = broadcast_to_input_axes(
                &call.output_shape, input, temporary_output, call.output_strides[i]
            )
            pending_copies.append((out, temporary_output))
    execute(call, outputs)
    for out, temporary_output in pending_copies:
        cnp.PyArray_CopyInto(out, temporary_output)


cdef inline void set_tuple_item(tuple items, Py_ssize_t index, object item) noexcept:
    """`items` must be a new tuple, which no other code has seen."""
    cdef PyObject *old_item = PyTuple_GET_ITEM(items, index)
    Py_INCREF(item)
    PyTuple_SET_ITEM(items, index, item)
    Py_XDECREF(old_item)


cdef intptr_t ZERO_STRIDES[MM_MAX_AXES]


cdef inline object bind_output(
    Call *call, mm_outputs *outputs, int index, cnp.dtype dtype, object out
):
    """Points output `index` at `out`, a new array or call.scalars. Returns the array, or None."""
    cdef const mm_input *input = &call.descriptor.input
    if out is not None:
        check_out(out, &call.output_shape, dtype)
    elif call.output_shape.ndim:
        out = allocate_output(&call.output_shape, input, dtype)
    else:
        outputs.items[index].array = make_array(<char *>&call.scalars[index], ZERO_STRIDES)
        return None
    outputs.items[index].array = broadcast_to_input_axes(
        &call.output_shape, input, <cnp.ndarray>out, call.output_strides[index]
    )
    return out


cdef object bind_and_execute(
    Call *call, mm_outputs *outputs, cnp.ndarray a, axis, where, skip, const ResultOptions *options,
    list operands,
):
    cdef const Operation *operation = call.operation
    cdef mm_input *input = &call.descriptor.input
    cdef int i, count = outputs.count
    cdef bint has_out = <object>options.out is not None
    cdef bint is_masked_input = is_masked(a), is_masked_result
    cdef unsigned masked_results = 0, scalar_results = 0  # bit sets of output indices
    cdef cnp.dtype dtype

    masks = parse_input(&call.descriptor, a, axis, where, skip, <object>options.nodata)
    compute_output_shape(
        &call.output_shape, input, input.axes, operation.result_lengths, operation.keepdims
    )
    if has_out and options.returns_tuple and not isinstance(<object>options.out, tuple):
        raise TypeError(f"out must be a tuple of {count} arrays, one for each result")

    cdef EmptySlices empty_slices = classify_empty_slices(operation, input)
    cdef tuple results = PyTuple_New(count)
    outputs.min_count = operation.min_count
    for i in range(count):
        out = get_op_option(options.out, i, count, "out")
        is_masked_result = is_masked_input and out is None
        dtype = configure_output(
            outputs, i, a.descr, input, options, empty_slices, operation.name, &is_masked_result
        )
        masked_results |= is_masked_result << i
        result = bind_output(call, outputs, i, dtype, out)
        # A scalar is created after the call. Until then, its entry of `results` keeps its dtype.
        scalar_results |= (result is None) << i
        set_tuple_item(results, i, dtype if result is None else result)
    if masked_results:
        empty_mask = allocate_output(&call.output_shape, input, DTYPES[<int>MM_BOOL])
        append_empty_mask(
            outputs,
            broadcast_to_input_axes(
                &call.output_shape, input, empty_mask, call.output_strides[count]
            ),
        )

    if has_out:
        outs = broadcast_option(<object>options.out, count, "out")
        execute_with_out(call, outputs, outs, [a, *(masks or ()), *(operands or ())])
    else:
        execute(call, outputs)

    for i in range(count):
        if scalar_results >> i & 1:
            scalar = create_scalar(<cnp.dtype>results[i], outputs.items[i].type, call.scalars[i])
            set_tuple_item(results, i, scalar)
        if masked_results >> i & 1:
            # The last masked result takes empty_mask itself.
            result = mask_empty_slices(results[i], empty_mask, masked_results >> i > 1)
            set_tuple_item(results, i, result)
    return results if options.returns_tuple else results[0]


cdef object run_parsed_operation(
    const Operation *operation, mm_outputs *outputs, a, axis, where, skip,
    const ResultOptions *options, list operands,
):
    """Like run_operation, for `outputs` whose ops and numeric options are set."""
    cdef cnp.ndarray array = as_array(a, "a")
    where = convert_where(where, a)
    cdef Call *call = acquire_call(operation)
    try:
        return bind_and_execute(call, outputs, array, axis, where, skip, options, operands)
    finally:
        release_call(call)


cdef int parse_op_options(mm_outputs *outputs, ops, initial, dtype, saturate, ddof) except -1:
    parse_ops(outputs, ops)
    parse_numeric_options(outputs, saturate, ddof)
    return check_options_apply(outputs, initial, dtype)


cdef object run_operation(
    const Operation *operation, a, ops, axis, out, where, skip, nodata, empty, initial, dtype,
    saturate, ddof, list operands=None,
):
    """Runs `operation` with the arguments of `reduce`, on an input that is not chunked.

    `operands` lists the other arrays that the operation reads, which `out` may overlap.
    """
    cdef mm_outputs outputs
    cdef ResultOptions options = make_result_options(
        out, nodata, empty, initial, dtype, not isinstance(ops, str)
    )
    parse_op_options(&outputs, ops, initial, dtype, saturate, ddof)
    return run_parsed_operation(operation, &outputs, a, axis, where, skip, &options, operands)


def infer_outputs(
    cnp.ndarray a not None, ops, axis, bint keepdims, where, skip, nodata, empty, initial, dtype,
    saturate, ddof, int64_t min_count=0,
):
    """Validates a reduction without reading the data of `a`. Returns its shape and its dtypes."""
    cdef mm_outputs outputs
    cdef InputDescriptor descriptor
    cdef const mm_input *input = &descriptor.input
    cdef OutputShape shape
    cdef Operation operation
    cdef bint is_masked_result = False
    cdef ResultOptions options = make_result_options(None, nodata, empty, initial, dtype, True)
    parse_op_options(&outputs, ops, initial, dtype, saturate, ddof)
    init_operation(&operation, NULL, NULL)
    operation.min_count = min_count
    outputs.min_count = min_count
    parse_input(&descriptor, a, axis, where, skip, nodata)
    compute_output_shape(&shape, input, input.axes, NULL, keepdims)
    cdef EmptySlices empty_slices = classify_empty_slices(&operation, input)
    dtypes = [
        configure_output(
            &outputs, i, a.descr, input, &options, empty_slices, NULL, &is_masked_result
        )
        for i in range(outputs.count)
    ]
    return to_shape_tuple(shape.ndim, shape.lengths), tuple(dtypes)
