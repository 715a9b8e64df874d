/* What the calls that run one tile with no plan share: contiguous.c and small.c. */
#ifndef MM_OPS_REDUCE_SINGLE_TILE_H
#define MM_OPS_REDUCE_SINGLE_TILE_H

#include "ops/reduce/requirements.h"
#include "runtime/fp_env.h"

/* Starts the arguments of one unmasked tile, with no state and no direct output. */
INLINE void mm_init_tile_args(mm_reduce_args *args, const char *data, intptr_t row_stride,
                              intptr_t rows, intptr_t cols, mm_filter filter, bool is_inner) {
    static const mm_state_layout no_fields;
    mm_init_tile(&args->tile, data, row_stride, rows, cols, filter);
    mm_init_reduce_args(args, (mm_state){NULL, &no_fields, 0}, is_inner, NULL);
}

INLINE bool mm_is_within_limit(const mm_reduce_kernels *table, mm_kernel_id id,
                               const mm_reduce_args *args) {
    const int32_t limit =
        args->is_inner ? table->max_lengths[id].inner : table->max_lengths[id].outer;
    return !limit || mm_get_slice_length(args) <= limit;
}

/* Even reading the floating-point environment is 10% of the smallest call. */
INLINE bool mm_needs_fp_env(const mm_reduce_kernels *table, mm_kernel_set kernels,
                            const mm_reduce_args *args) {
    return !args->direct || args->tile.filter.kind != FILTER_NONE ||
           kernels & ~table->integer_kernels;
}

/* Only float64 sums can leave the range of their own arithmetic. */
INLINE unsigned mm_get_tile_fp_exceptions(mm_type type, mm_kernel_set kernels) {
    return type == MM_FLOAT64 && kernels & mm_get_kernels_with(ROUNDS) ? mm_get_fp_exceptions() : 0;
}

#endif
