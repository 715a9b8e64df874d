/* Exact sums of the squares of integers of 16 to 64 bits, as hi-lo sums. */
#ifndef MM_KERNELS_REDUCE_SUM_SQUARES_INT_H
#define MM_KERNELS_REDUCE_SUM_SQUARES_INT_H

#include "kernels/reduce/sum_int_output.h"
#include "kernels/reduce/tile_reader.h"

#if IS_INTEGER && ELEM_BITS > 8
#define INT_SQUARES_LENGTH_LIMIT {65536, 65536}

#if ELEM_BITS == 16
#define INT_SQUARES_BITS 32
#else
#define INT_SQUARES_BITS 64
#endif

#if ELEM_BITS == 16 && IS_SIGNED && defined(simd_square_pairwise_add)
#define SQUARES_PAIRWISE true
#else
#define SQUARES_PAIRWISE false
#endif

typedef struct {
    mm_filter_kind filter;
} int_squares_config;

typedef UNSIGNED(INT_SQUARES_BITS) int_squares_scalar;
typedef SIMD_VECTOR(int_squares_scalar) int_squares_vec;
typedef struct {
    int_squares_vec component[2];
} int_squares_acc;

INLINE int int_squares_get_component_count(int_squares_config config) {
    (void)config;
    return 2;
}

INLINE int_squares_acc add_squares(int_squares_acc acc, int_squares_vec squares) {
    acc.component[0] += squares;
    acc.component[1] += squares >> INT_SQUARES_BITS / 2;
    return acc;
}

INLINE int_squares_acc int_squares_update_acc(int_squares_config config, int_squares_acc acc,
                                              input_vector input, int subvector) {
    (void)config, (void)subvector;
    const vec x = zero_excluded(input);
#if SQUARES_PAIRWISE /* for an inner reduction only, where any lane may get an element */
    return add_squares(acc, simd_square_pairwise_add(int_squares_vec, x));
#elif ELEM_BITS < 64
    const int_squares_vec widened = simd_widen(int_squares_vec, x, subvector);
    return add_squares(acc, widened * widened);
#else
    /* A square of more than 64 bits overflows every integer result, so it counts as 2^64. */
    const uvec sign = IS_SIGNED ? (uvec)(x >> 63) : (uvec){0};
    const uvec magnitude = ((uvec)x ^ sign) - sign;
    const uvec overflows = simd_select_or_zero(simd_ne(magnitude >> 32, (uvec){0}), ~(uvec){0});
    acc.component[1] += overflows & (uint64_t)1 << 32;
    return add_squares(acc, magnitude * magnitude & ~overflows);
#endif
}

#define OP(name) int_squares_##name
#define OP_ADDS true
#define OP_FUSES_LOAD (ELEM_BITS < 64 && !SQUARES_PAIRWISE)
#define OP_SUBVECTORS (SQUARES_PAIRWISE ? 1 : WIDEN_FACTOR(int_squares_scalar))
#include "kernels/reduce/loops.inc"

#if SQUARES_PAIRWISE
INLINE int_squares_acc int_squares_add_row_pair(int_squares_acc acc, vec a, vec b, int subvector) {
    const vec pairs = simd_pair_int16(a, b, subvector);
    return add_squares(acc, simd_square_pairwise_add(int_squares_vec, pairs));
}

#define PAIRED(name) int_squares_##name
#define PAIRED_BIAS 0
#include "kernels/reduce/row_pairs.inc"
#endif

INLINE void run_int_squares(mm_filter_kind filter, const tile_reader *reader,
                            const mm_reduce_args *args) {
    ASSERT_WITHIN_LIMIT(args, INT_SQUARES_LENGTH_LIMIT);
    const int_squares_config config = {filter};
#if SQUARES_PAIRWISE
    if (args->is_inner) int_squares_reduce_inner(config, reader);
    else row_pairs_reduce_outer(config, reader);
#else
    int_squares_reduce_tile(config, reader, args->is_inner);
#endif
    update_int_field((int_acc_format){INT_SQUARES_BITS, false, true, 0}, args,
                     MM_FIELD_INT_SQUARES);
}

DEFINE_KERNEL(int_squares_unfiltered, run_int_squares, FILTER_NONE)
DEFINE_KERNEL(int_squares_filtered, run_int_squares, FILTER_GENERAL)
#endif

#endif
