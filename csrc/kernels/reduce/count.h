/* Counting the valid elements, or those of them that are nonzero or tie with their
   slice operand. */
#ifndef MM_KERNELS_REDUCE_COUNT_H
#define MM_KERNELS_REDUCE_COUNT_H

#include "kernels/reduce/tile_reader.h"

#define COUNT_LENGTH_LIMIT {65535, 65535} /* for lanes of 16 bits */

typedef enum { COUNT_VALID, COUNT_NONZERO, COUNT_MATCHES } count_kind;

typedef struct {
    mm_filter_kind filter;
    count_kind kind;
} counter_config;

#if ELEM_BITS == 8
typedef uint16_t counter_scalar;
#else
typedef uelem counter_scalar;
#endif
typedef SIMD_VECTOR(counter_scalar) counter_vec;
typedef struct {
    counter_vec component[1];
} counter_acc;

INLINE int counter_get_component_count(counter_config config) {
    (void)config;
    return 1;
}

INLINE counter_acc counter_update_acc(counter_config config, counter_acc acc, input_vector input,
                                      int subvector) {
    lane_mask is_counted = input.valid;
    if (config.kind == COUNT_NONZERO)
        is_counted &= simd_ne(IS_FLOAT ? input.x & ELEM_MAX : input.x, splat(0));
    if (config.kind == COUNT_MATCHES) is_counted = find_valid_matches(config.filter, input);
    const vec minus_ones = simd_select_or_zero(is_counted, splat(-1));
#if ELEM_BITS == 8
    acc.component[0] -= simd_widen(counter_vec, (SIMD_VECTOR(int8_t))minus_ones, subvector);
#else
    (void)subvector;
    acc.component[0] -= (counter_vec)minus_ones;
#endif
    return acc;
}

#define OP(name) counter_##name
#define OP_ADDS true
#include "kernels/reduce/loops.inc"

/* Adds the count of each slice to the FLOAT64 field `field`. */
INLINE void count_into_field(counter_config config, const tile_reader *reader,
                             const mm_reduce_args *args, bool is_inner, mm_field field) {
    ASSERT_WITHIN_LIMIT(args, COUNT_LENGTH_LIMIT);
    counter_reduce_tile(config, reader, is_inner);
    const counter_scalar *tile_counts = SCRATCH_ARRAY(counter_scalar, reader->scratch, 0);
    double *counts = GET_TILE_FIELD(double, args, field);
    const intptr_t slice_count = mm_get_slice_count(args);
    FOR_VECTORIZED (i, slice_count) counts[i] += (int32_t)tile_counts[i];
}

INLINE void run_count(counter_config config, const tile_reader *reader,
                      const mm_reduce_args *args) {
    const mm_field field =
        config.kind == COUNT_NONZERO ? MM_FIELD_NONZERO_COUNT : MM_FIELD_VALID_COUNT;
    count_into_field(config, reader, args, args->is_inner, field);
}

NOINLINE void count_unfiltered(const mm_reduce_args *args) {
    double *counts = GET_TILE_FIELD(double, args, MM_FIELD_VALID_COUNT);
    const double length = (double)mm_get_slice_length(args);
    const intptr_t slice_count = mm_get_slice_count(args);
    FOR_VECTORIZED (i, slice_count) counts[i] += length;
}

DEFINE_KERNEL(count_filtered, run_count, (counter_config){FILTER_GENERAL, COUNT_VALID})
DEFINE_KERNEL(count_nonzero_unfiltered, run_count, (counter_config){FILTER_NONE, COUNT_NONZERO})
DEFINE_KERNEL(count_nonzero_filtered, run_count, (counter_config){FILTER_GENERAL, COUNT_NONZERO})

#if IS_FLOAT
DEFINE_KERNEL(count_skipnan, run_count, (counter_config){FILTER_NAN, COUNT_VALID})
#else
#define count_skipnan count_filtered
#endif

#endif
