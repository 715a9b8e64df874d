/* Medians of windows along one axis. Each lane keeps a sorted window, and slides it. */
#ifndef MM_KERNELS_WINDOW_MEDIAN_INSERTION_H
#define MM_KERNELS_WINDOW_MEDIAN_INSERTION_H

#include "kernels/window_median/network.h"

/* In each lane, replaces one `removed` key among the first `count` of `sorted` by `inserted`, and
   keeps them sorted. sorted[count] is KEY_MAX. No iteration waits for the one before. */
INLINE void replace_sorted(key_vec *sorted, intptr_t count, key_vec removed, key_vec inserted) {
    key_vec previous = splat_key(KEY_MIN);
    key_vec current = sorted[0];
    lane_mask is_previous_lower = ALL_LANES;
    _Pragma("GCC unroll 4") for (intptr_t i = 0; i < count; i++) {
        const key_vec next = sorted[i + 1];
        const key_vec kept = simd_select(simd_lt(current, removed), current, next);
        if (ELEM_BITS == 64) { /* one comparison serves both extrema, which most ISAs emulate */
            const lane_mask is_lower = simd_lt(kept, inserted);
            const key_vec minimum = simd_select(is_lower, kept, inserted);
            sorted[i] = simd_select(is_previous_lower, minimum, previous);
            is_previous_lower = is_lower;
        } else {
            const key_vec minimum = simd_min(kept, inserted);
            sorted[i] = simd_max(previous, minimum);
        }
        previous = kept;
        current = next;
    }
}

NOINLINE void select_by_insertion(const mm_median_planes *planes_ptr, const char *segments,
                                  intptr_t segment_length, char *scratch) {
    const mm_median_planes planes = *planes_ptr;
    const key_vec *keys = (const key_vec *)segments;
    key_vec *sorted = (key_vec *)scratch;
    for (intptr_t i = 0; i <= planes.length; i++) sorted[i] = splat_key(KEY_MAX);
    for (intptr_t end = 1; end < planes.length + segment_length; end++) {
        const intptr_t start = end - planes.length;
        replace_sorted(sorted, MIN(end, planes.length),
                       start > 0 ? keys[start - 1] : splat_key(KEY_MAX), keys[end - 1]);
        if (start < 0) continue;
        const select_key *lane = (const select_key *)sorted;
        for (intptr_t position = start; position < planes.count; position += segment_length)
            store_middle_keys(&planes, position, lane++, LANES);
    }
}

#endif
