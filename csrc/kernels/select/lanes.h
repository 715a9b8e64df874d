/* Counters in the lanes of a vector, and partial vectors of keys. */
#ifndef MM_KERNELS_SELECT_LANES_H
#define MM_KERNELS_SELECT_LANES_H

#include "kernels/select/key.h"

/* A lane counter has the width of a key, so it is summed after at most this many elements. */
enum { MAX_COUNTED_ELEMENTS = ELEM_BITS == 8 ? 192 * LANES : 1 << 15 };

/* For a total below 2^16. Narrow lanes are added as the fields of 64-bit words. */
INLINE intptr_t sum_lanes(uvec counters) {
#if SIMD_IS_SCALAR
    return (intptr_t)counters[0];
#else
    const uint64_t even_bytes = 0x00ff00ff00ff00ff;
    __auto_type words = (SIMD_VECTOR(uint64_t))counters;
    if (ELEM_BITS == 8) words = (words & even_bytes) + (words >> 8 & even_bytes);
    uint64_t fields = 0;
    FOR_UNROLLED (i, SIMD_LANES(8)) fields += words[i];
    return (intptr_t)(fields * 0x0001000100010001 >> 48);
#endif
}

/* The mask of the first `count` lanes, for any `count` that a key can hold. */
INLINE lane_mask make_prefix_mask(intptr_t count) {
    return simd_lt((key_vec)make_lane_indices(), splat_key((select_key)count));
}

/* Reads a whole vector, and replaces all but its first `count` keys with KEY_MAX. */
INLINE key_vec load_padded_keys(const select_key *keys, intptr_t count) {
    return simd_select(make_prefix_mask(count), simd_load(key_vec, keys), splat_key(KEY_MAX));
}

#endif
