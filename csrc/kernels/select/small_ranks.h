/* The ranks of a few vectors of keys, from a comparison of all pairs. It has no data-dependent
   branch, and less latency than a sort. */
#ifndef MM_KERNELS_SELECT_SMALL_RANKS_H
#define MM_KERNELS_SELECT_SMALL_RANKS_H

#include "kernels/select/lanes.h"

enum {
    SMALL_VECTORS = SIMD_IS_SCALAR ? 6 : CLAMP(32 / LANES, 2, 4),
    SMALL_COUNT = SMALL_VECTORS * LANES, /* a small count is below this, so that a lane holds it */
};

typedef struct {
    key_vec keys[SMALL_VECTORS];
    uvec lower_counts[SMALL_VECTORS]; /* for each key, the number of keys below it */
} ranked_keys;

INLINE void rank_keys(ranked_keys *ranked, int vector_count, const select_key *keys, int count) {
    FOR_UNROLLED (v, vector_count) {
        ranked->keys[v] = load_padded_keys(keys + v * LANES, count - v * LANES);
        ranked->lower_counts[v] = (uvec){0};
    }
    for (int i = 0; i < count; i++) {
        FOR_UNROLLED (v, vector_count) {
            const lane_mask is_above = simd_lt(splat_key(keys[i]), ranked->keys[v]);
            ranked->lower_counts[v] = increment_lanes(ranked->lower_counts[v], is_above);
        }
    }
}

/* The key of `rank` is the highest one that has at most `rank` keys below it. */
INLINE select_key get_ranked_key(const ranked_keys *ranked, int vector_count, intptr_t rank) {
    key_vec maximum = splat_key(KEY_MIN);
    FOR_UNROLLED (v, vector_count) {
        const lane_mask is_too_high =
            simd_lt(splat_key((select_key)rank), (key_vec)ranked->lower_counts[v]);
        maximum = simd_select(is_too_high, maximum, simd_max(maximum, ranked->keys[v]));
    }
#if !SIMD_IS_SCALAR
    FOR_UNROLLED (level, __builtin_ctz(LANES))
        maximum = simd_max(maximum, simd_shift_down_bytes(maximum, SIMD_BYTES / 2 >> level));
#endif
    return maximum[0];
}

#endif
