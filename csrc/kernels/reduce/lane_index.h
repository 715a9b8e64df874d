/* The index of an element in its slice of a tile, kept in a lane as wide as the element. */
#ifndef MM_KERNELS_REDUCE_LANE_INDEX_H
#define MM_KERNELS_REDUCE_LANE_INDEX_H

#include "kernels/common/element.h"
#include "kernels/reduce/args.h"

/* As unsigned, it is above every index. */
#define NO_LANE_INDEX ((elem) - 1)
#define MAX_INDEXED_LENGTH (ELEM_BITS == 8 ? 255 : 65535)

/* Indices fit the low half of a 64-bit lane, so the minimum of each half gives the result. */
INLINE vec min_lane_index(vec a, vec b) {
#if ELEM_BITS == 64 && !SIMD_IS_SCALAR
    typedef SIMD_VECTOR(uint32_t) index_vec;
#else
    typedef uvec index_vec;
#endif
    return (vec)simd_min((index_vec)a, (index_vec)b);
}

/* A copy of the members of mm_reduce_args that no store to a state can alias. */
typedef struct {
    int64_t first, step, slice_step;
} index_map;

INLINE index_map get_index_map(const mm_reduce_args *args) {
    return (index_map){args->first_index, args->index_step, args->slice_index_step};
}

/* The index in the whole input. It wraps, because a vector loop computes it for
   NO_LANE_INDEX too. */
INLINE int64_t compute_global_index(index_map map, intptr_t slice, uint64_t index_in_tile) {
    return (int64_t)((uint64_t)(map.first + slice * map.slice_step) + index_in_tile * map.step);
}

#endif
