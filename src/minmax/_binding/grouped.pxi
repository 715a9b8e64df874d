# Reductions by label. _grouped.py validates the arguments.

cdef extern from "minmax/groups.h" nogil:
    enum:
        MM_MAX_GROUPS

    ctypedef struct mm_labels:
        mm_array array
        mm_type type
        cbool is_byte_swapped
        intptr_t group_count

    mm_status mm_reduce_groups(const mm_input *input, const mm_labels *labels, mm_outputs *outputs)
    mm_status mm_reduce_group_medians(
        const mm_input *input, const mm_labels *labels, mm_outputs *outputs
    )


MAX_GROUP_COUNT = MM_MAX_GROUPS


class LabelRangeError(Exception):
    """The core read a label that is too large. _grouped.py finds it, and raises a ValueError."""


cdef mm_status call_reduce_groups(
    const mm_input *input, const void *params, mm_outputs *outputs
) noexcept nogil:
    return mm_reduce_groups(input, <const mm_labels *>params, outputs)


cdef mm_status call_reduce_group_medians(
    const mm_input *input, const void *params, mm_outputs *outputs
) noexcept nogil:
    return mm_reduce_group_medians(input, <const mm_labels *>params, outputs)


cdef int raise_label_range_error(const void *params) except -1:
    raise LabelRangeError


cdef bint has_reduced_shape(cnp.ndarray labels, cnp.ndarray a, uint64_t axes) noexcept:
    cdef intptr_t shape[MM_MAX_AXES]
    cdef int i, ndim = 0
    for i in range(cnp.PyArray_NDIM(a)):
        shape[ndim] = cnp.PyArray_DIM(a, i)
        ndim += axes >> i & 1
    return ndim > 0 and has_shape(labels, ndim, shape)


def can_skip_group_conversion(a, labels, axis, num_groups):
    """Whether these arguments of reduce_groups need no conversion, and cause no error."""
    return (
        cnp.PyArray_CheckExact(a)
        and cnp.PyArray_CheckExact(labels)
        and has_reduced_shape(labels, a, parse_axes(axis, cnp.PyArray_NDIM(a)))
        and cnp.PyArray_ISINTEGER(labels)
        and cnp.PyArray_SIZE(a) > 0
        and (
            num_groups is None
            or PyLong_CheckExact(num_groups) and 0 < num_groups <= MAX_GROUP_COUNT
        )
    )


def reduce_groups(
    cnp.ndarray a not None, ops, cnp.ndarray labels not None, axis, intptr_t group_count,
    int64_t min_count, out, where, skip, nodata, empty, dtype, saturate, ddof,
):
    """`axis` names at least one axis, and `labels` has the shape of those axes of `a`."""
    a = create_private_view(a)
    labels = create_private_view(labels)
    cdef uint64_t axes = parse_axes(axis, cnp.PyArray_NDIM(a))
    if not has_reduced_shape(labels, a, axes) or labels.descr.kind not in b"biu":
        raise ValueError("the shape or the dtype of a or labels changed during the call")
    cdef intptr_t label_strides[MM_MAX_AXES]
    cdef intptr_t result_lengths[MM_MAX_AXES]
    cdef mm_labels params = mm_labels(
        make_array(cnp.PyArray_BYTES(labels), label_strides), get_type(labels.descr),
        not cnp.PyArray_ISNOTSWAPPED(labels), group_count,
    )
    cdef Operation operation
    cdef int i, label_axis = 0
    for i in range(cnp.PyArray_NDIM(a)):
        label_strides[i] = 0
        if axes >> i & 1:
            label_strides[i] = cnp.PyArray_STRIDE(labels, label_axis)
            result_lengths[i] = REMOVED_AXIS if label_axis else group_count
            label_axis += 1
    init_operation(&operation, call_reduce_groups, &params)
    operation.select_function = call_reduce_group_medians
    operation.result_lengths = result_lengths
    operation.min_count = min_count
    operation.has_empty_slices = True
    operation.max_slice_length = cnp.PyArray_SIZE(labels)
    operation.raise_out_of_range = raise_label_range_error
    return run_operation(
        &operation, a, ops, axis, out, where, skip, nodata, empty, None, dtype, saturate, ddof,
        [labels],
    )
