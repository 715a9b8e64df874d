/* From labels of this unit's element type to runs or entries: see mm_grouped_kernels. */
#ifndef MM_KERNELS_GROUPED_LABELS_H
#define MM_KERNELS_GROUPED_LABELS_H

#include "kernels/grouped/segment_vectors.h"
#include "simd/compress.h"

INLINE elem get_max_label(const mm_group_range *range) {
    return (elem)MIN((uint64_t)range->label_limit - 1, (uint64_t)ELEM_MAX);
}

/* At least range->count for a negative label, and for one outside the range. */
INLINE uint32_t get_group(elem label, uint32_t first_group) {
    return (uint32_t)(IS_SIGNED ? MAX(label, (elem)-1) : label) - first_group;
}

static void convert_labels(uint32_t *entries, const char *labels, intptr_t count,
                           const mm_group_range *range, uint32_t group_stride,
                           bool *is_out_of_range) {
    const elem max_label = get_max_label(range);
    const uint32_t first_group = range->first;
    const uint32_t group_count = range->count;
    uint32_t position = 0;
    uelem exceeds_max = 0;
    FOR_VECTORIZED (i, count) {
        const elem label = load_element(labels, i);
        const uint32_t group = get_group(label, first_group);
        const uint32_t discard_group = group_count + position++ % MM_DISCARD_GROUP_COUNT;
        entries[i] = MIN(group, discard_group) * group_stride;
        exceeds_max |= label > max_label ? (uelem)-1 : 0;
    }
    if (exceeds_max) *is_out_of_range = true;
}

enum { LABEL_BLOCK_LENGTH = 64 };

INLINE lane_mask find_changed_lanes(const char *labels, intptr_t first) {
    return simd_ne(load_elements(labels + first * ELEM_SIZE),
                   load_elements(labels + (first - 1) * ELEM_SIZE));
}

/* Bit i is set if label first + i differs from the one before, for LABEL_BLOCK_LENGTH labels. */
INLINE uint64_t find_run_starts(const char *labels, intptr_t first) {
    uint64_t bits = 0;
#if ELEM_BITS >= 32 && !SIMD_IS_SCALAR
    /* Wide lanes collect the bits themselves, because few would repay a move out of the vector. */
    FOR_UNROLLED (word, LABEL_BLOCK_LENGTH / ELEM_BITS) {
        uvec lane_bits = {0};
        FOR_UNROLLED (v, ELEM_BITS / LANES) {
            const uvec weights = simd_splat(uvec, 1) << ((uvec)make_lane_indices() + v * LANES);
            lane_bits |= (uvec)simd_select_or_zero(
                find_changed_lanes(labels, first + word * ELEM_BITS + v * LANES), (vec)weights);
        }
        bits |= (uint64_t)REDUCE_LANES(lane_bits, add_vectors) << word * ELEM_BITS;
    }
#else
    _Pragma("GCC unroll 8") for (int i = LABEL_BLOCK_LENGTH - LANES; i >= 0; i -= LANES) {
        bits = bits << LANES % 64 | simd_get_mask_bits(vec, find_changed_lanes(labels, first + i));
    }
#endif
    return bits;
}

/* Sets the `begin` of each run, and returns their number, or -1 as find_runs does. No branch
   depends on where a run ends, which could not be predicted. */
INLINE intptr_t list_run_starts(mm_segment *runs, const char *labels, intptr_t count,
                                intptr_t min_mean_length) {
    enum { TOLERATED_SHORT_RUNS = 4, UNCONDITIONAL_RUNS = 2, PREFETCH_DISTANCE = KIB };
    intptr_t run_count = 1;
    runs[0].begin = 0;
    if (count <= LABEL_BLOCK_LENGTH) {
        for (intptr_t i = 1; i < count; i++) {
            runs[run_count].begin = (uint32_t)i;
            run_count += load_element(labels, i) != load_element(labels, i - 1);
        }
        return (run_count - TOLERATED_SHORT_RUNS) * min_mean_length > count ? -1 : run_count;
    }
    for (intptr_t next = 1; next < count; next += LABEL_BLOCK_LENGTH) {
        const intptr_t first = MIN(next, count - LABEL_BLOCK_LENGTH);
        FOR_UNROLLED (line, LABEL_BLOCK_LENGTH * ELEM_SIZE / CACHE_LINE)
            simd_prefetch(labels + first * ELEM_SIZE, PREFETCH_DISTANCE + line * CACHE_LINE);
        uint64_t bits = find_run_starts(labels, first) >> (next - first);
        mm_segment *run = runs + run_count;
        run_count += __builtin_popcountll(bits);
        if ((run_count - TOLERATED_SHORT_RUNS) * min_mean_length > first + LABEL_BLOCK_LENGTH)
            return -1;
        do {
            FOR_UNROLLED (i, UNCONDITIONAL_RUNS) {
                run++->begin = (uint32_t)(next + __builtin_ctzll(bits | BIT(63)));
                bits &= bits - 1;
            }
        } while (bits);
    }
    return run_count;
}

static intptr_t find_runs(mm_segment *runs, const char *labels, intptr_t count,
                          const mm_group_range *range, intptr_t min_mean_length,
                          bool *is_out_of_range) {
    const intptr_t total_count = list_run_starts(runs, labels, count, min_mean_length);
    if (total_count < 0) return -1;
    runs[total_count].begin = (uint32_t)count;
    const elem max_label = get_max_label(range);
    const mm_group_range groups = *range; /* no store can alias a copy */
    intptr_t run_count = 0;
    for (intptr_t i = 0; i < total_count; i++) {
        const uint32_t begin = runs[i].begin;
        const elem label = load_element(labels, begin);
        uint32_t group = get_group(label, groups.first);
        simd_optimizer_barrier(group); /* the test and the run use the same load of the label */
        runs[run_count] = (mm_segment){begin, runs[i + 1].begin, group};
        run_count += group < groups.count;
        if (label > max_label) *is_out_of_range = true;
    }
    return run_count;
}

#endif
