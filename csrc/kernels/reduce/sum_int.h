/* Exact sums of integers, and of times as int64. sum_int8.h has the kernels for bytes. */
#ifndef MM_KERNELS_REDUCE_SUM_INT_H
#define MM_KERNELS_REDUCE_SUM_INT_H

#include "kernels/reduce/sum_int_output.h"
#include "kernels/reduce/tile_reader.h"

#if !IS_FLOAT
#if ELEM_BITS == 8
#define INT_SUM_BITS 16 /* enough for 256 rows, after which sum_int8.h widens them */
#define INT_SUM_LENGTH_LIMIT {1 << 23, 1 << 23}
#elif ELEM_BITS <= 32
#define INT_SUM_BITS 32
#define INT_SUM_LENGTH_LIMIT {65536, 65536}
#else
#define INT_SUM_BITS 64
#define INT_SUM_LENGTH_LIMIT {1 << 30, 1 << 30}
#endif

#define INT_SUM_IS_HI_LO (INT_SUM_BITS == ELEM_BITS)
#define INT_SUM_FORMAT ((int_acc_format){INT_SUM_BITS, IS_SIGNED, INT_SUM_IS_HI_LO, 0})

typedef struct {
    mm_filter_kind filter;
} int_sum_config;

typedef INTEGER(INT_SUM_BITS) int_sum_scalar;
typedef SIMD_VECTOR(int_sum_scalar) int_sum_vec;
typedef SIMD_VECTOR(UNSIGNED(INT_SUM_BITS)) wrapping_sum_vec;
typedef struct {
    wrapping_sum_vec component[2];
} int_sum_acc;

INLINE int int_sum_get_component_count(int_sum_config config) {
    (void)config;
    return 1 + INT_SUM_IS_HI_LO;
}

INLINE int_sum_acc int_sum_update_acc(int_sum_config config, int_sum_acc acc, input_vector input,
                                      int subvector) {
    (void)config, (void)subvector;
#if INT_SUM_IS_HI_LO
    const int_sum_vec x = zero_excluded(input);
#else
    const int_sum_vec x = simd_widen(int_sum_vec, zero_excluded(input), subvector);
#endif
    acc.component[0] += (wrapping_sum_vec)x;
    acc.component[1] += (wrapping_sum_vec)(x >> INT_SUM_BITS / 2);
    return acc;
}

#define OP(name) int_sum_##name
#define OP_ADDS true
#define OP_FUSES_LOAD (!INT_SUM_IS_HI_LO)
#include "kernels/reduce/loops.inc"

#if ELEM_BITS > 8
INLINE void run_int_sum(mm_filter_kind filter, const tile_reader *reader,
                        const mm_reduce_args *args) {
    ASSERT_WITHIN_LIMIT(args, INT_SUM_LENGTH_LIMIT);
    int_sum_reduce_tile((int_sum_config){filter}, reader, args->is_inner);
    output_int_sums(filter, INT_SUM_FORMAT, args);
}

DEFINE_KERNEL(int_sum_unfiltered, run_int_sum, FILTER_NONE)
DEFINE_KERNEL(int_sum_filtered, run_int_sum, FILTER_GENERAL)
#endif
#endif

#endif
