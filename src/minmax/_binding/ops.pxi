# Op names and result dtypes, all derived from the core's mm_op_table.

OpInfo = namedtuple("OpInfo", "needs_indices returns_index is_selection degree")

# These have the ops that users can name.
OP_TABLE = {}
cdef dict OPS_BY_NAME = {}

# Indexed by op and input type.
cdef mm_type RESULT_TYPES[<int>MM_OP_COUNT][<int>MM_TYPE_COUNT]

# Indexed by op: whether its state has sums of squares, as that of an op of degree 2 has.
cdef bint SUMS_SQUARES[<int>MM_OP_COUNT]


cdef inline const mm_op_info *get_op_info(mm_op op) noexcept:
    return &mm_op_table[<int>op]


cdef str get_op_name(mm_op op):
    return get_op_info(op).name.decode()


cdef int init_op_tables() except -1:
    cdef const mm_op_info *info
    cdef int op, other_op, type
    for op in range(<int>MM_OP_COUNT):
        info = &mm_op_table[op]
        for type in range(<int>MM_TYPE_COUNT):
            RESULT_TYPES[op][type] = mm_get_result_type(<mm_op>op, <mm_type>type)
        for other_op in range(<int>MM_OP_COUNT):
            if mm_op_table[other_op].degree == 2 and info.degree > 0:
                SUMS_SQUARES[op] |= mm_op_table[other_op].get_fields == info.get_fields
        if not info.is_private:
            name = get_op_name(<mm_op>op)
            returns_index = info.needs_indices and info.result_rule == MM_RESULT_INDEX
            OPS_BY_NAME[name] = op
            OP_TABLE[name] = OpInfo(
                info.needs_indices, returns_index, info.is_selection, info.degree
            )


init_op_tables()
OP_NAMES = tuple(OP_TABLE)


cdef mm_op find_op(object name) except MM_OP_COUNT:
    op = OPS_BY_NAME.get(name) if isinstance(name, str) else None
    if op is None:
        raise ValueError(
            f"unknown op {name!r}: choose from {', '.join(OP_NAMES)}; a tuple of names gives "
            'several results, and skip="nan" excludes NaN'
        )
    return <mm_op><int>op


cdef inline void init_outputs(mm_outputs *outputs) noexcept:
    """Sets `outputs` to no op and the default options."""
    outputs.count = 0
    outputs.saturate = False
    outputs.ddof = 0
    outputs.min_count = 0
    outputs.failed_index = 0
    outputs.fp_exceptions = 0


cdef inline mm_output *append_output(mm_outputs *outputs, mm_op op) noexcept:
    """The caller sets the type and the array of the new output."""
    cdef mm_output *output = &outputs.items[outputs.count]
    outputs.count += 1
    output.op = op
    output.empty_policy = MM_EMPTY_DEFAULT
    output.has_initial = False
    output.fill = 0
    output.initial = 0
    return output


cdef int parse_ops(mm_outputs *outputs, object ops) except -1:
    """Initializes `outputs` from `ops`, a name or a sequence of names."""
    cdef mm_op op
    if isinstance(ops, str):
        ops = (ops,)
    elif not isinstance(ops, (tuple, list, Sequence, np.ndarray)):
        raise TypeError(f"ops must be a name or a sequence of names, not {ops!r}")
    init_outputs(outputs)
    for name in ops:
        op = find_op(name)
        if outputs.count == MM_MAX_OUTPUTS - 1:  # the last output is reserved for MM_IS_EMPTY
            raise ValueError(f"a call takes at most {MM_MAX_OUTPUTS - 1} ops: name each one once")
        append_output(outputs, op)
    if outputs.count == 0:
        raise ValueError(f"ops is empty: choose from {', '.join(OP_NAMES)}")


cdef tuple get_op_names(const mm_outputs *outputs):
    return tuple([get_op_name(outputs.items[i].op) for i in range(outputs.count)])


def parse_op_names(ops):
    """Validates `ops`, and returns a tuple of names."""
    cdef mm_outputs outputs
    parse_ops(&outputs, ops)
    return get_op_names(&outputs)


cdef int raise_unsupported_dtype(mm_op op, cnp.dtype dtype, unsigned kind) except -1:
    names = [name for name in OP_NAMES if get_op_info(find_op(name)).input_kinds & kind]
    raise TypeError(
        f"{get_op_name(op)} does not support dtype {dtype}; the ops that do are {', '.join(names)}"
    )


cdef cnp.dtype get_timedelta_dtype(cnp.dtype time_dtype):
    return np.dtype("m" + (<object>time_dtype).str[2:])


cdef inline cnp.dtype choose_default_dtype(mm_output *output, cnp.dtype dtype, mm_type type):
    """Sets output.type for an input of `dtype` and `type`, and returns the result's dtype."""
    cdef const mm_op_info *info = get_op_info(output.op)
    if not info.input_kinds & get_kind(dtype, type):
        raise_unsupported_dtype(output.op, dtype, get_kind(dtype, type))
    output.type = RESULT_TYPES[<int>output.op][<int>type]
    if info.result_rule == MM_RESULT_INDEX:
        return INDEX_DTYPE
    if output.type == MM_TIME and info.result_rule == MM_RESULT_UNSIGNED:
        return get_timedelta_dtype(dtype)
    if output.type == type:
        return get_native_dtype(dtype)
    return <cnp.dtype>DTYPES[<int>output.type]


cdef cnp.dtype parse_result_dtype(
    mm_output *output, mm_type input_type, cnp.dtype default_dtype, object requested_dtype
):
    """Applies the option `dtype` to `output`, if its op takes it. Returns the result's dtype."""
    cdef unsigned options = get_op_info(output.op).options
    if not options & (MM_OPTION_FLOAT_DTYPE | MM_OPTION_INTEGER_DTYPE):
        return default_dtype
    cdef cnp.dtype dtype = get_native_dtype(np.dtype(requested_dtype))
    name = get_op_name(output.op)
    if input_type == MM_TIME:
        raise TypeError(f"{name} of {default_dtype} keeps that dtype, so it does not take dtype=")
    if dtype.kind not in b"iufV":
        raise TypeError(f"the dtype of {name} must be an integer or float type, not {dtype}")
    output.type = get_type(dtype)
    if is_float(output.type):
        return dtype
    if not options & MM_OPTION_INTEGER_DTYPE:
        raise TypeError(f"{name} needs a float dtype, not {dtype}")
    if is_float(input_type):
        raise TypeError(f"{name} of floats needs a float dtype, not {dtype}")
    return dtype
