/* The inner loop of a pass over a long slice.

   Most vectors have no element within the interval. So a first, cheap loop compares the elements as
   they are, and queues the other vectors. Only those become keys, and are tested for ties. */
#ifndef MM_KERNELS_SELECT_INTERVAL_H
#define MM_KERNELS_SELECT_INTERVAL_H

#include "kernels/select/kernels.h"
#include "kernels/select/lanes.h"
#include "runtime/tuning.h"
#include "simd/compress.h"

/* The last, partial vector, padded with the highest number. */
INLINE vec load_tail(const char *elements, const char *end) {
    vec padded = splat(from_select_key(MAX_NUMBER_KEY));
    memcpy(&padded, elements, end - elements);
    return padded;
}

/* ---- The first loop ---- */

/* For floats, the two zeros are equal, and a NaN is neither below nor above any value. */
INLINE lane_mask find_lower_lanes(vec a, vec b) {
#if HAS_NATIVE_FLOAT
    return simd_lt((native_float_vec)a, (native_float_vec)b);
#else
    if (SIMD_COMPARES_UNSIGNED) return simd_lt(a, b);
    return simd_lt(to_select_key_vec(a), to_select_key_vec(b));
#endif
}

typedef vec unaligned_vec __attribute__((aligned(1), may_alias));

typedef struct {
    vec lows, highs;
    uvec below_counters;
    unaligned_vec *vectors;
    intptr_t count;
} vector_queue;

INLINE void enqueue_unless_outside(vector_queue *queue, vec x) {
    simd_force_register(x);
    const lane_mask is_below = find_lower_lanes(x, queue->lows);
    const lane_mask is_above = find_lower_lanes(queue->highs, x);
    queue->below_counters = increment_lanes(queue->below_counters, is_below);
    queue->vectors[queue->count] = x;
    queue->count += simd_is_any_clear_in_both(vec, is_below, is_above);
}

/* Returns the end of the queue, which starts at `dst`. */
INLINE select_key *enqueue_vectors(select_key *dst, const char *elements, intptr_t count,
                                   select_key low, select_key high, mm_interval_counts *counts) {
    enum { STEP_VECTORS = MAX(CLAMP(2 * CACHE_LINE / sizeof(vec), 2, 4), 2 * SIMD_RUN_WIDTH) };
    const intptr_t prefetch_distance = mm_clamp_prefetch_distance(2 * KIB);
    const char *end = elements + count * ELEM_SIZE;
    vector_queue queue = {
        splat(from_select_key(low)), splat(from_select_key(high)), {0}, (unaligned_vec *)dst, 0};
    for (intptr_t step = count / (STEP_VECTORS * LANES); step > 0; step--) {
        FOR_UNROLLED (run, STEP_VECTORS / SIMD_RUN_WIDTH) {
            vec x[SIMD_RUN_WIDTH];
            if (run * sizeof x % CACHE_LINE == 0) simd_prefetch(elements, prefetch_distance);
            simd_load_vectors(x, elements, SIMD_RUN_WIDTH);
            FOR_UNROLLED (v, SIMD_RUN_WIDTH) enqueue_unless_outside(&queue, x[v]);
            elements += sizeof x;
        }
    }
    for (; end - elements >= (intptr_t)sizeof(vec); elements += sizeof(vec))
        enqueue_unless_outside(&queue, simd_load(vec, elements));
    if (!SIMD_IS_SCALAR && elements < end) enqueue_unless_outside(&queue, load_tail(elements, end));
    counts->below += sum_lanes(queue.below_counters);
    return dst + queue.count * LANES;
}

/* ---- The queued vectors ---- */

INLINE intptr_t count_negative_zeros(const select_key *queue, const select_key *end) {
    uvec counters = {0};
    for (; queue < end; queue += LANES)
        counters = increment_lanes(counters, simd_eq(simd_load(vec, queue), splat(ELEM_MIN)));
    return sum_lanes(counters);
}

INLINE lane_mask find_inside_lanes(key_vec keys, select_key low, select_key high) {
    return simd_lt(splat_key(low), keys) & simd_lt(keys, splat_key(high));
}

INLINE select_key *append_lanes(select_key *dst, key_vec keys, lane_mask mask) {
    return dst + simd_compress(dst, keys, simd_get_mask_bits(key_vec, mask));
}

/* Replaces the queue with the keys strictly inside the interval, and returns their number. */
INLINE intptr_t process_queue(select_key *queue, const select_key *end, select_key low,
                              select_key high, mm_interval_counts *counts, bool *has_nan) {
    /* Narrow lanes are slow to compress and often only tie, so their vectors are queued again. */
    const bool requeues = ELEM_BITS <= 16 && !SIMD_IS_SCALAR;
    uvec low_counters = {0};
    uvec high_counters = {0};
    lane_mask nan_lanes = {0};
    select_key *dst = queue;
    const select_key *src = queue;
    FOR_EACH_RUN(src, end, LANES, width, {
        vec x[SIMD_RUN_WIDTH];
        simd_load_vectors(x, src, width);
        if (HAS_NAN) nan_lanes |= find_nan_lanes_in_any(x, width);
        FOR_UNROLLED (v, width) {
            const key_vec keys = to_select_key_vec(x[v]);
            const lane_mask is_inside = find_inside_lanes(keys, low, high);
            low_counters = increment_lanes(low_counters, simd_eq(keys, splat_key(low)));
            high_counters = increment_lanes(high_counters, simd_eq(keys, splat_key(high)));
            if (requeues) simd_store(dst, keys);
            dst = requeues ? dst + LANES * simd_is_any_set(key_vec, is_inside)
                           : append_lanes(dst, keys, is_inside);
        }
    });
    if (requeues) {
        end = dst;
        src = dst = queue;
        FOR_EACH_RUN(src, end, LANES, width, {
            key_vec keys[SIMD_RUN_WIDTH];
            simd_load_vectors(keys, src, width);
            FOR_UNROLLED (v, width)
                dst = append_lanes(dst, keys[v], find_inside_lanes(keys[v], low, high));
        });
    }
    *has_nan |= simd_is_any_set(vec, nan_lanes);
    counts->at_low += sum_lanes(low_counters);
    counts->inside += dst - queue;
    if (low != high) counts->at_high += sum_lanes(high_counters);
    return dst - queue;
}

INLINE intptr_t extract_by_queue(select_key *dst, const char *elements, intptr_t count,
                                 select_key low, select_key high, mm_interval_counts *counts,
                                 bool *has_nan) {
    const select_key *end = enqueue_vectors(dst, elements, count, low, high, counts);
    if (end == dst) return 0;
    if (IS_FLOAT && low == to_select_key(0)) counts->below += count_negative_zeros(dst, end);
    return process_queue(dst, end, low, high, counts, has_nan);
}

/* ---- Intervals of a few values, which are typical of images ---- */

enum { MAX_COUNTED_VALUES = 5 };

typedef struct {
    key_vec values[MAX_COUNTED_VALUES]; /* ascending */
    uvec below_first, above[MAX_COUNTED_VALUES];
} value_counters;

INLINE void count_vector(value_counters *counters, int value_count, vec x) {
    key_vec keys = to_select_key_vec(x);
    simd_force_register(keys);
    counters->below_first =
        increment_lanes(counters->below_first, simd_lt(keys, counters->values[0]));
    FOR_UNROLLED (i, value_count)
        counters->above[i] =
            increment_lanes(counters->above[i], simd_lt(counters->values[i], keys));
}

/* Counts each value of an interval of at most `value_count` integers, and then generates
   its keys. */
INLINE intptr_t extract_by_counting(int value_count, select_key *dst, const char *elements,
                                    intptr_t count, select_key low, select_key high,
                                    mm_interval_counts *counts) {
    const intptr_t prefetch_distance = mm_clamp_prefetch_distance(2 * KIB);
    const char *end = elements + count * ELEM_SIZE;
    value_counters counters = {0};
    FOR_UNROLLED (i, value_count) counters.values[i] = splat_key((select_key)MIN(low + i, high));
    for (intptr_t step = count / LANES; step > 0; step--, elements += sizeof(vec)) {
        simd_prefetch(elements, prefetch_distance);
        count_vector(&counters, value_count, simd_load(vec, elements));
    }
    if (elements < end) count_vector(&counters, value_count, load_tail(elements, end));

    const intptr_t below_count = sum_lanes(counters.below_first);
    intptr_t above_counts[MAX_COUNTED_VALUES];
    FOR_UNROLLED (i, value_count) above_counts[i] = sum_lanes(counters.above[i]);
    counts->below += below_count;
    counts->at_low += (count + LANES - 1) / LANES * LANES - below_count - above_counts[0];
    intptr_t inside_count = 0;
    for (int i = 1; i < value_count; i++) {
        const intptr_t tie_count = above_counts[i - 1] - above_counts[i];
        if (low + i >= high) {
            counts->at_high += tie_count;
            break;
        }
        for (intptr_t j = 0; j < tie_count; j += LANES)
            simd_store(dst + inside_count + j, splat_key((select_key)(low + i)));
        inside_count += tie_count;
    }
    counts->inside += inside_count;
    return inside_count;
}

static intptr_t extract_interval(char *dst, const char *elements, intptr_t count, int64_t wide_low,
                                 int64_t wide_high, mm_interval_counts *counts, bool *has_nan) {
    const select_key low = (select_key)wide_low;
    const select_key high = (select_key)wide_high;
    const bool may_count = ELEM_BITS <= 16 && !SIMD_IS_SCALAR;
    intptr_t inside_count = 0;
    for (intptr_t begin = 0; begin < count; begin += MAX_COUNTED_ELEMENTS) {
        select_key *keys = (select_key *)dst + inside_count;
        const char *chunk = elements + begin * ELEM_SIZE;
        const intptr_t length = MIN(count - begin, MAX_COUNTED_ELEMENTS);
        if (may_count && high - low < 3)
            inside_count += extract_by_counting(3, keys, chunk, length, low, high, counts);
        else if (may_count && high - low < MAX_COUNTED_VALUES)
            inside_count +=
                extract_by_counting(MAX_COUNTED_VALUES, keys, chunk, length, low, high, counts);
        else inside_count += extract_by_queue(keys, chunk, length, low, high, counts, has_nan);
    }
    return inside_count;
}

#endif
