/* The reducer that adds floats in batches of 4 to 16 terms before it adds them in float64.

   A float of up to 32 bits is batched in float32, which saves most of the cost of widening. No term
   goes through more than four roundings of 2^-24, which is the documented bound. float64 is batched
   only in long rows, so that a tile can be longer at the same error. */
#ifndef MM_KERNELS_REDUCE_SUM_BATCHED_H
#define MM_KERNELS_REDUCE_SUM_BATCHED_H

#include "kernels/reduce/sum_f64.h"

#define HAS_BATCHED_SUMS (IS_FLOAT && !SIMD_IS_SCALAR && !SIMD_IS_INTEGER_ONLY)

#if HAS_BATCHED_SUMS
/* Underflow removes less than 2^-126 from each square, which is negligible in a sum this large. */
#define MIN_BATCHED_SQUARES 0x1p-96

#if ELEM_BITS == 64
typedef double batch_scalar;
#else
typedef float batch_scalar;
#endif
typedef SIMD_VECTOR(batch_scalar) batch_vec;
enum { BATCH_SUBVECTORS = WIDEN_FACTOR(batch_scalar) };

typedef float_sum_config batched_config;
typedef double batched_scalar;
typedef struct {
    double_vec component[2];
} batched_acc;
typedef struct {
    batch_vec sums[2][BATCH_SUBVECTORS];
} batched_batch;

/* TERM_DEVIATION is for an unfiltered inner reduction only. */
INLINE int batched_get_component_count(float_sum_config config) {
    return config.term == TERM_DEVIATION || config.term == TERM_VALUE_AND_ONE ? 2 : 1;
}

INLINE bool adds_squares(float_sum_config config, int component) {
    return config.term == TERM_SQUARE ||
           (config.term == TERM_DEVIATION && component == DEVIATION_SQUARES);
}

/* The compiler removes an addition of -0, but not one of +0. */
INLINE void batched_reset_batch(batched_batch *batch) {
    FOR_UNROLLED (c, 2)
        FOR_UNROLLED (half, BATCH_SUBVECTORS) batch->sums[c][half] = -(batch_vec){0};
}

INLINE void batched_add_to_batch(float_sum_config config, batched_batch *batch,
                                 input_vector input) {
    const bool is_deviation = config.term == TERM_DEVIATION;
    const vec elements = is_deviation && input.has_lane_mask
                             ? simd_select(input.valid, input.x, input.slice_operand)
                             : zero_excluded(input);
    FOR_UNROLLED (half, BATCH_SUBVECTORS) {
        batch_vec x = (batch_vec)widen_to_floats(elements, half);
        if (is_deviation) x -= (batch_vec)widen_to_floats(input.slice_operand, 0);
        FOR_UNROLLED (c, batched_get_component_count(config)) {
            batch_vec *sum = &batch->sums[c][half];
            if (config.term == TERM_VALUE_AND_ONE && c == VALUE_COUNTS)
                *sum += (batch_vec)widen_to_floats(make_valid_ones(input), half);
            else if (!adds_squares(config, c)) *sum += x;
            else *sum = input.is_first ? x * x : simd_fma(x, x, *sum);
            if (ELEM_BITS == 16) simd_force_register(*sum); /* or GCC widens all, and spills */
        }
    }
}

INLINE void batched_merge_batches(float_sum_config config, batched_batch *dst, batched_batch *src) {
    FOR_UNROLLED (c, batched_get_component_count(config))
        FOR_UNROLLED (half, BATCH_SUBVECTORS) dst->sums[c][half] += src->sums[c][half];
    batched_reset_batch(src);
}

/* In an inner reduction, one more addition in float32 halves the widening. The squares of float32
   have spent that rounding on the product, and half of 16 bytes is as cheap to widen as to add. */
INLINE batched_acc batched_widen_batch(float_sum_config config, const batched_batch *batch,
                                       batched_acc acc, int subvector, bool is_inner) {
    FOR_UNROLLED (c, batched_get_component_count(config)) {
        batch_vec sums = batch->sums[c][subvector / 2];
        if (ELEM_BITS == 64) {
            acc.component[c] += simd_cast(double_vec, sums);
            continue;
        }
        if (is_inner && (ELEM_BITS == 16 || (!adds_squares(config, c) && SIMD_BYTES > 16))) {
            if (subvector >= WIDEN_FACTOR(double) / 2) continue;
            sums += ELEM_BITS == 16 ? batch->sums[c][BATCH_SUBVECTORS - 1]
                                    : simd_shift_down_bytes(sums, SIMD_BYTES / 2);
        }
        const double_vec widened = simd_widen_float32(double_vec, sums, subvector % 2);
        acc.component[c] = simd_add_widened(acc.component[c], widened);
    }
    return acc;
}

#define OP(name) batched_##name
#define OP_ADDS true
#define OP_BATCH_LENGTH 4
#define OP_TRANSPOSES_ROWS (ELEM_BITS < 64 && config.filter == FILTER_NONE)
#define OP_FUSES_LOAD (config.term != TERM_SQUARE)
#include "kernels/reduce/loops.inc"
#endif

#endif
