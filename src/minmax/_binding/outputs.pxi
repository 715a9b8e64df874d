# Fills an mm_outputs from the options that describe results, including the empty-slice policy.

cdef object DEFAULT_DDOF = 0  # compared by identity, to skip its conversion


# The objects are borrowed from the caller. `out`, `empty` and `initial` are each None, one value
# for all ops, or a tuple with an entry for each op.
cdef struct ResultOptions:
    PyObject *out
    PyObject *nodata
    PyObject *empty
    PyObject *initial
    PyObject *dtype
    bint returns_tuple


# Whether a call has empty slices, and why.
cdef enum EmptySlices:
    NO_EMPTY_SLICES
    POSSIBLE_EMPTY_SLICES
    ZERO_LENGTH_AXIS


cdef inline ResultOptions make_result_options(
    out, nodata, empty, initial, dtype, bint returns_tuple
) noexcept:
    return ResultOptions(
        <PyObject *>out, <PyObject *>nodata, <PyObject *>empty, <PyObject *>initial,
        <PyObject *>dtype, returns_tuple,
    )


cdef inline int parse_numeric_options(mm_outputs *outputs, object saturate, object ddof) except -1:
    outputs.saturate = bool(saturate)
    if ddof is not DEFAULT_DDOF:
        outputs.ddof = to_double(to_python_scalar(ddof, "ddof"))
        if not isfinite(outputs.ddof):
            raise ValueError(f"ddof must be finite, not {ddof}")


cdef inline bint takes_initial(mm_op op) noexcept:
    return get_op_info(op).options & MM_OPTION_INITIAL != 0


cdef int check_options_apply(const mm_outputs *outputs, object initial, object dtype) except -1:
    """Rejects an invalid `dtype`, and an `initial` that would be ignored."""
    if dtype is not None:
        np.dtype(dtype)
    if initial is None:
        return 0
    applies = [takes_initial(outputs.items[i].op) for i in range(outputs.count)]
    if isinstance(initial, tuple):
        is_valid = False not in [value is None or taken for value, taken in zip(initial, applies)]
    else:
        is_valid = True in applies
    if not is_valid:
        names = [name for name in OP_NAMES if takes_initial(find_op(name))]
        raise TypeError(f"initial= applies only to {' and '.join(names)}")


cdef inline object get_op_option(PyObject *option, int index, int count, str name):
    """The value of the option `name` for output `index` of `count`."""
    if not isinstance(<object>option, tuple):
        return <object>option
    if len(<object>option) != count:
        raise ValueError(
            f"{name} has {len(<object>option)} entries, but must have one for each result: {count}"
        )
    return (<object>option)[index]


cpdef tuple broadcast_option(object option, int count, str name):
    """Returns None if `option` is None, and otherwise its value for each of `count` ops."""
    if option is None:
        return None
    return tuple([get_op_option(<PyObject *>option, i, count, name) for i in range(count)])


cdef int choose_default_empty_policy(
    mm_output *output, int64_t min_count, bint is_masked_result, object nodata
) except -1:
    """Sets the result of an empty slice when there is no `empty` or `initial`: see docs/api.md."""
    cdef mm_empty_rule rule = get_op_info(output.op).empty_rule
    output.empty_policy = MM_EMPTY_FILL
    if min_count > 0 and has_nan(output.type):
        output.fill = get_nan(output.type)
    elif min_count == 0 and (rule == MM_EMPTY_RULE_IDENTITY or has_nan(output.type)):
        output.empty_policy = MM_EMPTY_DEFAULT
    elif is_masked_result:
        output.fill = 0
    elif min_count > 0 or rule != MM_EMPTY_RULE_ELEMENT or nodata is None:
        output.empty_policy = MM_EMPTY_RAISE
    elif not try_convert_integer(output.type, to_python_scalar(nodata, "nodata"), &output.fill):
        output.empty_policy = MM_EMPTY_RAISE


cdef int check_zero_length_axis(mm_op op, const char *function_name) except -1:
    if get_op_info(op).empty_rule in (MM_EMPTY_RULE_ELEMENT, MM_EMPTY_RULE_INDEX):
        name = function_name.decode() if function_name else get_op_name(op)
        hint = "initial= or empty=" if takes_initial(op) and not function_name else "empty="
        raise ValueError(f"{name} over a zero-length axis has no value: pass {hint}")


cdef inline cnp.dtype configure_output(
    mm_outputs *outputs, int index, cnp.dtype input_dtype, const mm_input *input,
    const ResultOptions *options, EmptySlices empty_slices, const char *function_name,
    bint *is_masked_result,
):
    """Sets every member of output `index` except its array, and returns its dtype.

    The caller sets `is_masked_result` if the input is a masked array. It is cleared if this result
    has a value for an empty slice.
    """
    cdef mm_output *output = &outputs.items[index]
    cdef cnp.dtype dtype = choose_default_dtype(output, input_dtype, input.type)
    if <object>options.dtype is not None:
        dtype = parse_result_dtype(output, input.type, dtype, <object>options.dtype)

    empty = get_op_option(options.empty, index, outputs.count, "empty")
    initial = None
    if takes_initial(output.op):
        initial = get_op_option(options.initial, index, outputs.count, "initial")

    if get_op_info(output.op).empty_rule == MM_EMPTY_RULE_COUNT:
        is_masked_result[0] = False
    elif empty is not None or initial is not None:
        is_masked_result[0] = False
        output.empty_policy = MM_EMPTY_FILL
        if initial is not None:
            output.initial = parse_value(dtype, output.type, initial, "initial")
            output.fill = output.initial
            output.has_initial = not (input.skip and is_nan(output.type, output.initial))
        if empty is not None:
            output.fill = parse_value(dtype, output.type, empty, "empty")
    elif empty_slices != NO_EMPTY_SLICES:
        if empty_slices == ZERO_LENGTH_AXIS:
            check_zero_length_axis(output.op, function_name)
        choose_default_empty_policy(
            output, outputs.min_count, is_masked_result[0], <object>options.nodata
        )
    return dtype


cdef void append_empty_mask(mm_outputs *outputs, mm_array empty_mask) noexcept:
    cdef mm_output *output = append_output(outputs, MM_IS_EMPTY)
    output.type = MM_BOOL
    output.array = empty_mask


cdef object mask_empty_slices(object result, object empty_mask, bint should_copy_mask):
    if cnp.PyArray_Check(result):
        mask = empty_mask.copy(order="K") if should_copy_mask else empty_mask
        return np.ma.MaskedArray(result, mask)
    return np.ma.masked if empty_mask else result
