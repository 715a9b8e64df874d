#include "iter/iter.h"

/* A broadcast dimension wraps around to the largest key, so it goes outermost, where it repeats
   whole rows. */
INLINE uint64_t get_stride_order(const mm_dim *dim) {
    return (uint64_t)abs64(dim->strides[OPERAND_DATA]) - 1;
}

/* Makes `dim` run toward higher addresses, unless its indices would then descend. */
static void reverse_negative_stride(mm_iter *iter, mm_dim *dim) {
    if (dim->strides[OPERAND_DATA] >= 0 || dim->strides[OPERAND_INDEX] || dim->role == ROLE_ORDERED)
        return;
    mm_advance_cursor(&iter->origin, dim, dim->length - 1);
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
        dim->strides[operand] = -dim->strides[operand];
    iter->reversed_axes |= BIT(dim->axis);
}

/* Inserts `dim` into iter->dims, which is sorted by ascending absolute input stride. */
INLINE void insert_dim_sorted(mm_iter *iter, const mm_dim *dim) {
    int index = iter->ndim++;
    while (index > 0 && get_stride_order(&iter->dims[index - 1]) > get_stride_order(dim)) {
        iter->dims[index] = iter->dims[index - 1];
        index--;
    }
    iter->dims[index] = *dim;
}

static bool can_coalesce(const mm_iter *iter, const mm_iter_params *params, const mm_dim *inner,
                         const mm_dim *outer) {
    if (inner->role != outer->role || inner->role == ROLE_ORDERED) return false;
    for (int operand = 0; operand < OPERAND_COUNT; operand++) {
        if (outer->strides[operand] != inner->strides[operand] * inner->length) return false;
    }
    for (int i = 0; i < params->slice_array_count && inner->role == ROLE_OUTPUT; i++) {
        const int64_t inner_stride = mm_get_slice_stride(iter, params->slice_strides[i], inner);
        if (mm_get_slice_stride(iter, params->slice_strides[i], outer) !=
            inner_stride * inner->length)
            return false;
    }
    return true;
}

static void coalesce_dims(mm_iter *iter, const mm_iter_params *params) {
    mm_dim *dims = iter->dims;
    int last = 0;
    for (int d = 1; d < iter->ndim; d++) {
        if (can_coalesce(iter, params, &dims[last], &dims[d])) dims[last].length *= dims[d].length;
        else if (++last != d) dims[last] = dims[d];
    }
    iter->ndim = MIN(iter->ndim, last + 1);
}

static mm_dim_role get_role(const mm_iter_params *params, int axis) {
    if (params->ordered_axes & BIT(axis)) return ROLE_ORDERED;
    return mm_is_reduced(params->input, axis) ? ROLE_REDUCED : ROLE_OUTPUT;
}

void mm_init_iter(mm_iter *iter, const mm_iter_params *params) {
    const mm_input *input = params->input;
    iter->input = input;
    iter->copy_kernels = params->copy_kernels;
    iter->out = params->out;
    iter->element_size = mm_get_type_size(input->type);
    iter->out_size = params->out_size;
    iter->slice_count = 1;
    iter->reduction_length = 1;
    iter->origin = (mm_cursor){.offsets[OPERAND_INDEX] = input->first_index};
    iter->reversed_axes = 0;
    iter->ndim = 0;

    int64_t end_offset = iter->element_size;
    for (int axis = input->ndim - 1; axis >= 0; axis--) {
        mm_dim dim = {.length = input->shape[axis], .axis = axis, .role = get_role(params, axis)};
        dim.strides[OPERAND_DATA] = input->array.strides[axis];
        if (params->out.data) dim.strides[OPERAND_OUT] = params->out.strides[axis];
        for (int m = 0; m < input->mask_count; m++)
            dim.strides[OPERAND_MASK + m] = input->masks[m].array.strides[axis];
        if (params->tracks_indices) {
            const int64_t c_order_stride = dim.role == ROLE_OUTPUT ? 0 : iter->reduction_length;
            dim.strides[OPERAND_INDEX] =
                input->index_strides ? input->index_strides[axis] : c_order_stride;
        }

        if (dim.role == ROLE_OUTPUT) iter->slice_count *= dim.length;
        else iter->reduction_length *= dim.length;
        if (dim.length < 2 && dim.role != ROLE_ORDERED) continue;
        end_offset += MAX(dim.length - 1, 0) * MAX(dim.strides[OPERAND_DATA], 0);
        reverse_negative_stride(iter, &dim);
        insert_dim_sorted(iter, &dim);
    }
    iter->data_end = (const char *)((uintptr_t)input->array.data + (uintptr_t)end_offset);
    coalesce_dims(iter, params);
}
