# Converting a status of the core to an exception.

cdef int raise_output_error(
    mm_status status, const mm_outputs *outputs, const char *function_name
) except -1:
    cdef const mm_output *output = &outputs.items[outputs.failed_index]
    name = function_name.decode() if function_name else get_op_name(output.op)
    dtype = DTYPES[<int>output.type]
    if status == MM_ERROR_EMPTY_SLICE:
        if outputs.min_count > 0:
            cause = f"has fewer than min_count={outputs.min_count} included elements"
        else:
            cause = "is empty (an unused label, a bin of width 0, or every element excluded)"
        raise ValueError(
            f"{name}: a slice {cause}, and result dtype {dtype} has no NaN; pass empty= to set "
            "the result for such slices"
        )
    if get_op_info(output.op).result_rule == MM_RESULT_INDEX:
        raise OverflowError(
            f"{name} does not fit in intp, which has {8 * sizeof(intptr_t)} bits on this platform"
        )
    if output.type == MM_TIME:
        raise OverflowError(
            f"{name} does not fit in timedelta64: convert the input to a coarser unit, or call "
            "reduce with saturate=True"
        )
    raise OverflowError(
        f"{name} does not fit in {dtype}: pass a wider or float dtype=, or saturate=True"
    )


cdef int raise_for_status(
    mm_status status, const mm_outputs *outputs, const char *function_name=NULL
) except -1:
    """`outputs` is NULL for a function that has none. `function_name` replaces the op's name."""
    if status == MM_OK:
        return 0
    if status == MM_ERROR_INTERRUPTED:
        return propagate_exception()
    if status == MM_ERROR_NO_MEMORY:
        raise MemoryError("cannot allocate the workspace of the reduction")
    if status == MM_ERROR_FORKED:
        raise RuntimeError("the process forked during a reduction, whose threads the child lacks")
    if outputs and status in (MM_ERROR_OVERFLOW, MM_ERROR_EMPTY_SLICE):
        return raise_output_error(status, outputs, function_name)
    raise SystemError(f"the C core returned the unexpected status {<int>status}")
