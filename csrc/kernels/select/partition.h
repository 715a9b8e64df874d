/* The loops of quickselect. They copy keys to another buffer, which unlike a partition in place
   needs no data-dependent branch, and write nothing outside its `count` keys. */
#ifndef MM_KERNELS_SELECT_PARTITION_H
#define MM_KERNELS_SELECT_PARTITION_H

#include "kernels/select/lanes.h"
#include "simd/compress.h"

INLINE intptr_t partition_vectors(select_key *dst, const select_key *src, intptr_t count,
                                  select_key pivot) {
    MM_ASSERT(count >= 2 * LANES);
    const key_vec pivots = splat_key(pivot);
    select_key *front = dst;
    select_key *back = dst + count;

    /* The partial vector comes first, so that the gap between `front` and `back` is then a whole
       number of vectors. Its extra lanes go after the keys below the pivot, and are overwritten. */
    const intptr_t head_count = count % LANES;
    if (!SIMD_IS_SCALAR) {
        const key_vec keys = simd_load(key_vec, src);
        const uint64_t bits = simd_get_mask_bits(key_vec, simd_lt(keys, pivots));
        const intptr_t front_count = simd_partition(
            front, back, keys, bits | (UINT64_MAX >> (64 - LANES) & UINT64_MAX << head_count));
        front += front_count - (LANES - head_count);
        back -= LANES - front_count;
    }
    intptr_t i = head_count;
    FOR_EACH_RUN(i, count, LANES, width, {
        key_vec keys[SIMD_RUN_WIDTH];
        simd_load_vectors(keys, src + i, width);
        FOR_UNROLLED (v, width) {
            const uint64_t bits = simd_get_mask_bits(key_vec, simd_lt(keys[v], pivots));
            const intptr_t front_count = simd_partition(front, back, keys[v], bits);
            front += front_count;
            back += front_count - LANES;
        }
    });
    return front - dst;
}

static intptr_t partition_keys(char *dst_bytes, const char *src_bytes, intptr_t count,
                               int64_t pivot) {
    select_key *dst = (select_key *)dst_bytes;
    const select_key *src = (const select_key *)src_bytes;
    if (count >= 2 * LANES) return partition_vectors(dst, src, count, (select_key)pivot);
    intptr_t front_count = 0;
    for (intptr_t i = 0; i < count; i++) {
        dst[front_count] = src[i];
        dst[count - 1 - (i - front_count)] = src[i];
        front_count += src[i] < pivot;
    }
    return front_count;
}

INLINE intptr_t count_lower_keys(const select_key *keys, intptr_t count, select_key pivot) {
    enum { STEP = MAX(4 * LANES, 2 * RUN_LENGTH) };
    const key_vec pivots = splat_key(pivot);
    intptr_t lower_count = 0;
    for (intptr_t i = 0; i < count;) {
        const intptr_t end = MIN(count, i + MAX_COUNTED_ELEMENTS);
        uvec counters[2] = {{0}, {0}};
        for (; i <= end - STEP; i += STEP) {
            FOR_UNROLLED (run, STEP / RUN_LENGTH) {
                key_vec x[SIMD_RUN_WIDTH];
                simd_load_vectors(x, keys + i + run * RUN_LENGTH, SIMD_RUN_WIDTH);
                FOR_UNROLLED (v, SIMD_RUN_WIDTH)
                    counters[run % 2] = increment_lanes(counters[run % 2], simd_lt(x[v], pivots));
            }
        }
        for (; i < end; i += LANES) {
            const key_vec vector = load_padded_keys(keys + i, MIN(end - i, LANES));
            counters[0] = increment_lanes(counters[0], simd_lt(vector, pivots));
        }
        lower_count += sum_lanes(counters[0] + counters[1]);
    }
    return lower_count;
}

/* Copies the keys in [low, high], which must not be the whole range of keys. */
INLINE void compress_keys(select_key *dst, const select_key *src, intptr_t count, select_key low,
                          select_key high) {
    MM_ASSERT(count >= LANES);
    /* A wrapping addition moves `low` to KEY_MIN, so that one comparison tests both ends. */
    const uelem bias = (uelem)((uelem)KEY_MIN - (uelem)low);
    const key_vec limits = splat_key((select_key)((uelem)high + bias + 1));
    const intptr_t head_count = (count - 1) % LANES + 1;
    uint64_t included_bits = UINT64_MAX >> (64 - head_count);
    const key_vec head = simd_load(key_vec, src);
    included_bits &= simd_get_mask_bits(key_vec, simd_lt((key_vec)((uvec)head + bias), limits));
    dst += simd_compress(dst, head, included_bits);
    intptr_t i = head_count;
    FOR_EACH_RUN(i, count, LANES, width, {
        key_vec keys[SIMD_RUN_WIDTH];
        simd_load_vectors(keys, src + i, width);
        FOR_UNROLLED (v, width) {
            simd_force_register(keys[v]);
            const lane_mask is_included = simd_lt((key_vec)((uvec)keys[v] + bias), limits);
            dst += simd_compress(dst, keys[v], simd_get_mask_bits(key_vec, is_included));
        }
    });
}

#endif
