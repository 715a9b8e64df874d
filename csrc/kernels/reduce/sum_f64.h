/* The reducer that adds in float64: the elements, their squares, or their deviations from
   a shift. */
#ifndef MM_KERNELS_REDUCE_SUM_F64_H
#define MM_KERNELS_REDUCE_SUM_F64_H

#include "kernels/common/convert.h"
#include "kernels/reduce/tile_reader.h"

/* The squares and the variance of narrow integers come from their exact sums. */
#define HAS_FLOAT_SUMS (IS_FLOAT || (IS_INTEGER && ELEM_BITS >= 32))

/* Whether this unit has their loops. If not, see sum_fallback.h. */
#define COMPUTES_FLOAT_SUMS (HAS_FLOAT_SUMS && !SIMD_IS_INTEGER_ONLY)

enum {
    /* Each addition has an error of at most 2^-53 of the sum of magnitudes. */
    MAX_ADDS_PER_LANE = ELEM_BITS == 64 || IS_INTEGER ? 224 : 4096,
    /* The terms of a row go to at least SIMD_UNROLL / 2 vectors, or to one scalar. */
    MAX_F64_SUM_COLS = MAX_ADDS_PER_LANE * (SIMD_IS_INTEGER_ONLY ? 1 : LANES * (SIMD_UNROLL / 2)),
};

#define F64_SUM_LENGTH_LIMIT {MAX_F64_SUM_COLS, MAX_ADDS_PER_LANE}

#if COMPUTES_FLOAT_SUMS
typedef enum {
    TERM_VALUE,
    TERM_VALUE_AND_ONE, /* for the sum and the count of the valid elements */
    TERM_SQUARE,
    TERM_DEVIATION, /* x minus the slice operand */
} sum_term;

/* The components for TERM_VALUE_AND_ONE. */
enum { VALUE_SUMS, VALUE_COUNTS };

/* The components for TERM_DEVIATION. Only a filter needs DEVIATION_COUNTS. */
enum { DEVIATION_SUMS, DEVIATION_SQUARES, DEVIATION_COUNTS };

typedef struct {
    mm_filter_kind filter;
    sum_term term;
} float_sum_config;

typedef float_sum_config f64_sum_config;
typedef double f64_sum_scalar;

typedef struct {
    double_vec component[3];
} f64_sum_acc;

INLINE int f64_sum_get_component_count(float_sum_config config) {
    if (config.term != TERM_DEVIATION) return config.term == TERM_VALUE_AND_ONE ? 2 : 1;
    return config.filter == FILTER_NONE ? 2 : 3;
}

/* 1 in each valid lane, and 0 in the others. */
INLINE vec make_valid_ones(input_vector input) {
    return simd_select_or_zero(input.valid, splat(ELEM_ONE));
}

/* Each excluded lane is exactly 0. */
INLINE double_vec compute_valid_deviations(input_vector input, int subvector) {
    const double_vec shift = widen_to_doubles(input.slice_operand, subvector);
    if (!input.has_lane_mask) return compute_deviation_vec(input.x, subvector, shift);
#if IS_INTEGER && ELEM_BITS == 64 /* the shift is rounded, so it may equal no integer's value */
    const double_vec deviations = compute_deviation_vec(input.x, subvector, shift);
    return simd_select_doubles_or_zero(input.valid, deviations);
#else
    const vec x = simd_select(input.valid, input.x, input.slice_operand);
    return compute_deviation_vec(x, subvector, shift);
#endif
}

INLINE f64_sum_acc f64_sum_update_acc(float_sum_config config, f64_sum_acc acc, input_vector input,
                                      int subvector) {
    const double_vec ones = widen_to_doubles(make_valid_ones(input), subvector);
    if (config.term == TERM_VALUE_AND_ONE) acc.component[VALUE_COUNTS] += ones;
    if (config.term != TERM_DEVIATION) {
        const double_vec x = widen_to_doubles(zero_excluded(input), subvector);
        const double_vec sums = acc.component[0];
        acc.component[0] = config.term == TERM_SQUARE ? simd_fma(x, x, sums) : sums + x;
        return acc;
    }
    const double_vec deviations = compute_valid_deviations(input, subvector);
    const double_vec sums = acc.component[DEVIATION_SUMS];
    acc.component[DEVIATION_SUMS] =
        ELEM_BITS < 64 ? simd_add_widened(sums, deviations) : sums + deviations;
    acc.component[DEVIATION_SQUARES] =
        simd_fma(deviations, deviations, acc.component[DEVIATION_SQUARES]);
    if (config.filter != FILTER_NONE) acc.component[DEVIATION_COUNTS] += ones;
    return acc;
}

#define OP(name) f64_sum_##name
#define OP_ADDS true
#define OP_FUSES_LOAD (ELEM_BITS < 64)
/* Gathering the shifts of transposed rows would be slow. */
#define OP_TRANSPOSES_ROWS (config.filter == FILTER_NONE && config.term != TERM_DEVIATION)
#include "kernels/reduce/loops.inc"
#endif

#endif
