/* Access to what a kernel writes: the state, the direct output and the scratch arrays. */
#ifndef MM_KERNELS_REDUCE_ARGS_H
#define MM_KERNELS_REDUCE_ARGS_H

#include "kernels/reduce/kernels.h"

/* The state from the first slice of the tile on. */
INLINE mm_state get_tile_state(const mm_reduce_args *args) {
    MM_ASSERT(!args->direct);
    return mm_advance_state(args->state, args->first_slice);
}

#define GET_TILE_FIELD(type, args, field) MM_GET_FIELD(type, get_tile_state(args), field)

INLINE bool is_requested(const mm_reduce_args *args, mm_op op) {
    return args->direct->ops & BIT(op);
}

INLINE char *get_result_bytes(const mm_reduce_args *args, mm_op op, size_t size) {
    MM_ASSERT(is_requested(args, op));
    return args->direct->results[op] + args->first_slice * size;
}

/* The direct output of `op` from the first slice of the tile on. `type` must be unaligned. */
#define GET_TILE_RESULTS(type, args, op) ((type *)get_result_bytes(args, op, sizeof(type)))

typedef struct {
    char *memory;
    size_t stride;
} scratch_arrays;

INLINE scratch_arrays get_scratch_arrays(const mm_reduce_args *args) {
    return (scratch_arrays){args->scratch, MM_SCRATCH_STRIDE(mm_get_slice_count(args))};
}

#define SCRATCH_ARRAY(type, scratch, index) \
    ((type *)((scratch).memory + (index) * (scratch).stride))

INLINE bool is_within_limit(const mm_reduce_args *args, mm_length_limit limit) {
    const int32_t max_length = args->is_inner ? limit.inner : limit.outer;
    return max_length == 0 || mm_get_slice_length(args) <= max_length;
}

/* The argument is the initializer of an mm_length_limit. */
#define ASSERT_WITHIN_LIMIT(args, ...) \
    MM_ASSERT(is_within_limit(args, (mm_length_limit)__VA_ARGS__))

#endif
