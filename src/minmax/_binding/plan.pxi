# The call of a Plan, which is compiled because it must cost less than `reduce`'s keywords.

def run_plan(tuple arguments not None, a, out, /):
    """`arguments` has the planned shape and dtype, and then the arguments of `reduce`."""
    (
        input_shape, input_dtype, ops, axis, keepdims, where, skip, nodata, empty, initial, dtype,
        saturate, ddof,
    ) = arguments
    if not cnp.PyArray_CheckExact(a):
        a, where = convert_input(a, where)
    if a.shape != input_shape:
        raise ValueError(f"the plan is for shape {input_shape}, not {a.shape}")
    if a.dtype is not input_dtype and a.dtype != input_dtype:
        raise TypeError(f"the plan is for dtype {input_dtype}, not {a.dtype}")
    return reduce_by_op_names(
        a, ops, axis, out, keepdims, where, skip, nodata, empty, initial, dtype, saturate, ddof
    )
