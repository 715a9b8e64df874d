/* From the integer accumulators in the scratch to the state or to direct output.

   An accumulator is as narrow as a tile allows. Where one term can fill it, it is a *hi-lo sum* of
   two components: the first adds the terms and wraps, and the second adds their high halves. The
   sum of the low halves is then the difference. */
#ifndef MM_KERNELS_REDUCE_SUM_INT_OUTPUT_H
#define MM_KERNELS_REDUCE_SUM_INT_OUTPUT_H

#include "kernels/common/element.h"
#include "kernels/common/state_math.h"
#include "kernels/reduce/args.h"

/* Every member is a constant. */
typedef struct {
    int bits;
    bool is_signed, is_hi_lo;
    int first_component;
} int_acc_format;

typedef struct {
    uint64_t low;
    int64_t high;
} int128;

INLINE int64_t load_int_component(int_acc_format format, scratch_arrays scratch, int component,
                                  intptr_t i) {
    const int index = format.first_component + component;
    if (format.bits == 64) return SCRATCH_ARRAY(int64_t, scratch, index)[i];
    if (format.bits == 32 && format.is_signed) return SCRATCH_ARRAY(int32_t, scratch, index)[i];
    if (format.bits == 32) return SCRATCH_ARRAY(uint32_t, scratch, index)[i];
    if (format.is_signed) return SCRATCH_ARRAY(int16_t, scratch, index)[i];
    return SCRATCH_ARRAY(uint16_t, scratch, index)[i];
}

INLINE int128 load_int_sum(int_acc_format format, scratch_arrays scratch, intptr_t i) {
    uint64_t sum = (uint64_t)load_int_component(format, scratch, 0, i);
    if (format.is_hi_lo) {
        const int64_t high_halves = load_int_component(format, scratch, 1, i);
        const uint64_t shifted = (uint64_t)high_halves << format.bits / 2;
        /* The sum of the low halves has carried if adding it has wrapped `sum`. */
        if (format.bits == 64) return (int128){sum, (high_halves >> 32) + (sum < shifted)};
        sum = shifted + ((sum - shifted) & UINT32_MAX);
    }
    return (int128){sum, (int64_t)sum >> 63};
}

/* `field` is MM_FIELD_INT_SUM or MM_FIELD_INT_SQUARES. */
INLINE void update_int_field(int_acc_format format, const mm_reduce_args *args, mm_field field) {
    const scratch_arrays scratch = get_scratch_arrays(args);
    const intptr_t slice_count = mm_get_slice_count(args);
    const mm_state state = get_tile_state(args);
    uint64_t *lows = MM_GET_FIELD(uint64_t, state, field);
    if (ELEM_BITS == 64 || has_companion(state, field)) {
        int64_t *highs = GET_COMPANION(int64_t, state, field);
        FOR_VECTORIZED (i, slice_count) {
            const int128 sum = load_int_sum(format, scratch, i);
            add_int128(&lows[i], &highs[i], sum.low, sum.high);
        }
    } else {
        FOR_VECTORIZED (i, slice_count) lows[i] += load_int_sum(format, scratch, i).low;
    }
}

/* `sums` may be the array of the means themselves. */
NOINLINE void write_int_means(const mm_reduce_args *args, const unaligned_uint64 *sums) {
    unaligned_uint64 *means = GET_TILE_RESULTS(unaligned_uint64, args, MM_MEAN);
    const double length = (double)mm_get_slice_length(args);
    const intptr_t slice_count = mm_get_slice_count(args);
    FOR_VECTORIZED (i, slice_count)
        means[i] = double_to_bits(divide_by_count(integer_to_double(sums[i], true), length, 0));
}

INLINE void write_int_sums(int_acc_format format, const mm_reduce_args *args) {
    const scratch_arrays scratch = get_scratch_arrays(args);
    const intptr_t slice_count = mm_get_slice_count(args);
    unaligned_uint64 *sums =
        GET_TILE_RESULTS(unaligned_uint64, args, is_requested(args, MM_SUM) ? MM_SUM : MM_MEAN);
    int64_t overflow_bits = 0;
    FOR_VECTORIZED (i, slice_count) {
        const int128 sum = load_int_sum(format, scratch, i);
        sums[i] = sum.low;
        if (ELEM_BITS == 64) overflow_bits |= sum.high ^ (IS_SIGNED ? (int64_t)sum.low >> 63 : 0);
    }
    if (overflow_bits) args->direct->has_overflowed = true;
    if (ELEM_BITS < 64 && is_requested(args, MM_MEAN)) write_int_means(args, sums);
}

INLINE void output_int_sums(mm_filter_kind filter, int_acc_format format,
                            const mm_reduce_args *args) {
    if (IS_INTEGER && filter == FILTER_NONE && args->direct) write_int_sums(format, args);
    else update_int_field(format, args, MM_FIELD_INT_SUM);
}

#endif
