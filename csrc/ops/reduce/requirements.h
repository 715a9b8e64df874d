/* What a set of outputs requires of the engine: state fields, and the kernels that compute them. */
#ifndef MM_OPS_REDUCE_REQUIREMENTS_H
#define MM_OPS_REDUCE_REQUIREMENTS_H

#include "ops/reduce/reduce.h"

typedef struct {
    const mm_reduce_kernels *table;
    mm_kernel_set kernels;
    mm_field_set fields;
} mm_requirements;

/* For slices of at most `max_length` elements. See mm_get_required_fields for `may_be_empty`. */
mm_requirements mm_get_requirements(const mm_isa *isa, const mm_input *input,
                                    const mm_outputs *outputs, bool may_be_empty,
                                    int64_t max_length);

/* Whether the kernels can write every output themselves, given tiles that hold entire slices. */
bool mm_can_write_directly(const mm_reduce_kernels *table, const mm_input *input,
                           const mm_outputs *outputs, int64_t reduction_length);

/* With direct output, a mean is divided by the length of the tile. */
INLINE mm_kernel_set mm_get_direct_kernels(mm_kernel_set kernels) {
    return kernels & ~BIT(KERNEL_COUNT);
}

/* Starts with no results. */
INLINE void mm_init_direct_output(mm_direct_output *direct, const mm_outputs *outputs) {
    direct->ops = 0;
    direct->ddof = outputs->ddof;
    direct->has_overflowed = false;
}

INLINE void mm_add_direct_result(mm_direct_output *direct, mm_op op, char *results) {
    direct->ops |= BIT(op);
    direct->results[op] = results;
}

/* The output that mm_direct_output.has_overflowed refers to. */
INLINE int mm_find_overflowed_output(const mm_outputs *outputs) {
    int index = 0;
    while (outputs->items[index].op != MM_SUM) index++;
    return index;
}

#endif
