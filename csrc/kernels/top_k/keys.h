/* The order key of top_k, and selection within an array of keys. Such an array starts on a cache
   line, and is padded to whole vectors with ELEM_MAX. */
#ifndef MM_KERNELS_TOP_K_KEYS_H
#define MM_KERNELS_TOP_K_KEYS_H

#include "kernels/common/order_key.h"
#include "kernels/top_k/kernels.h"

enum {
    /* Up to here, quadratic ranking with no branch is faster than bisection. */
    MAX_RANKED_KEYS = MIN(48, 12 * LANES),
};

/* The best element has the lowest key. The two zeros tie, and every NaN wraps around
   to ELEM_MAX. */
INLINE vec to_top_key(vec x, bool is_largest) {
    return (vec)((uvec)to_arg_key_vec(x, is_largest) - (uelem)HAS_NAN);
}

INLINE intptr_t count_vectors(intptr_t element_count) {
    return (intptr_t)(((size_t)element_count + LANES - 1) / LANES);
}

INLINE vec load_keys(const elem *keys, intptr_t vector_index) {
    return simd_load(vec, keys + vector_index * LANES);
}

/* `values` is readable up to a whole vector. */
static void compute_keys(elem *keys, const char *values, intptr_t count, bool is_largest) {
    for (intptr_t i = 0; i < count; i += LANES) {
        const vec key = to_top_key(load_elements(values + i * ELEM_SIZE), is_largest);
        const lane_mask is_inside =
            simd_lt(make_lane_indices(), splat((elem)MIN(count - i, LANES)));
        simd_store(keys + i, simd_select(is_inside, key, splat(ELEM_MAX)));
    }
}

INLINE elem reduce_lanes(vec x, bool is_max) {
#if !SIMD_IS_SCALAR
    FOR_UNROLLED (level, __builtin_ctz(LANES)) {
        const vec upper = simd_shift_down_bytes(x, SIMD_BYTES / 2 >> level);
        x = is_max ? simd_max(x, upper) : simd_min(x, upper);
    }
#endif
    (void)is_max;
    return x[0];
}

/* Sets each of `ranks` to the index of its key after a stable sort. */
static void rank_keys(elem *ranks, const elem *keys, intptr_t count) {
    MM_ASSERT(count <= MM_TOP_K_MAX_LANE_RANK);
    const intptr_t padded_count = count_vectors(count) * LANES;
    for (intptr_t first = 0; first < count; first += LANES) {
        const vec key = simd_load(vec, keys + first);
        uvec earlier_worse_count = {0};
        uvec better_count = {0};
        for (intptr_t i = 0; i < first; i += LANES) {
            FOR_UNROLLED (j, MIN(LANES, 8)) {
                for (int lane = j; lane < LANES; lane += 8) {
                    const lane_mask is_worse = simd_lt(key, splat(keys[i + lane]));
                    earlier_worse_count = increment_lanes(earlier_worse_count, is_worse);
                }
            }
        }
        vec lane_index = splat(0);
        for (intptr_t i = first; i < MIN(first + LANES, count); i++) {
            const lane_mask is_earlier = simd_lt(lane_index, make_lane_indices());
            const lane_mask is_earlier_tie = simd_eq(splat(keys[i]), key) & is_earlier;
            better_count =
                increment_lanes(better_count, simd_lt(splat(keys[i]), key) | is_earlier_tie);
            lane_index += 1;
        }
        for (intptr_t i = first + LANES; i < padded_count; i += LANES) {
            FOR_UNROLLED (j, MIN(LANES, 8)) {
                for (int lane = j; lane < LANES; lane += 8)
                    better_count =
                        increment_lanes(better_count, simd_lt(splat(keys[i + lane]), key));
            }
        }
        simd_store(ranks + first, better_count + (uelem)first - earlier_worse_count);
    }
}

typedef struct {
    intptr_t low_count; /* of the keys that are at most the pivot */
    elem max_low, min_high;
} key_split;

static key_split split_keys(const elem *keys, intptr_t vector_count, elem pivot) {
    enum { MAX_ADDS_PER_LANE = ELEM_BITS == 8 ? UINT8_MAX : UINT16_MAX };
    intptr_t low_count = vector_count * LANES;
    vec max_low = splat(ELEM_MIN);
    vec min_high = splat(ELEM_MAX);
    for (intptr_t i = 0; i < vector_count;) {
        uvec high_counts = {0};
        for (const intptr_t end = MIN(vector_count, i + MAX_ADDS_PER_LANE); i < end; i++) {
            const vec key = load_keys(keys, i);
            const lane_mask is_high = simd_lt(splat(pivot), key);
            high_counts = increment_lanes(high_counts, is_high);
            max_low = simd_max(max_low, simd_select(is_high, splat(ELEM_MIN), key));
            min_high = simd_min(min_high, simd_select(is_high, key, splat(ELEM_MAX)));
        }
        for (int lane = 0; lane < LANES; lane++) low_count -= (intptr_t)high_counts[lane];
    }
    return (key_split){low_count, reduce_lanes(max_low, true), reduce_lanes(min_high, false)};
}

/* Returns the lower of `limit` and a key that is from the k-th to the (k + slack)-th lowest.

   It bisects the range of the keys, so it makes at most ELEM_BITS passes for any distribution. Both
   ends move to actual keys, so few distinct values take few passes. */
static elem bisect_keys(const elem *keys, intptr_t vector_count, intptr_t k, intptr_t slack,
                        elem limit) {
    elem low = ELEM_MIN;
    elem high = limit;
    elem pivot = limit;
    while (low < high) {
        const key_split split = split_keys(keys, vector_count, pivot);
        if (split.low_count < k) {
            low = split.min_high;
        } else {
            high = split.max_low;
            if (split.low_count <= k + slack) break;
        }
        pivot = (elem)((uelem)low + (uelem)((uelem)high - (uelem)low) / 2);
    }
    return high;
}

/* The same result as bisect_keys, for at least k keys. */
static elem find_key_bound(const elem *keys, intptr_t vector_count, intptr_t k, intptr_t slack,
                           elem limit) {
    if (vector_count * LANES > MAX_RANKED_KEYS)
        return bisect_keys(keys, vector_count, k, slack, limit);
    _Alignas(CACHE_LINE) elem ranks[MAX_RANKED_KEYS + LANES];
    rank_keys(ranks, keys, vector_count * LANES);
    vec bound = splat(limit);
    for (intptr_t i = 0; i < vector_count; i++) {
        const lane_mask is_kth = simd_eq(load_keys(ranks, i), splat((elem)(k - 1)));
        bound = simd_min(bound, simd_select(is_kth, load_keys(keys, i), bound));
    }
    return reduce_lanes(bound, false);
}

#endif
