/* The kernels for float sums and sums of squares. */
#ifndef MM_KERNELS_REDUCE_SUM_FLOAT_H
#define MM_KERNELS_REDUCE_SUM_FLOAT_H

#include "kernels/reduce/sum_batched.h"

#if HAS_BATCHED_SUMS && ELEM_BITS == 64
#define FLOAT_SUM_LENGTH_LIMIT {8 * MAX_ADDS_PER_LANE * LANES, MAX_ADDS_PER_LANE}
#else
#define FLOAT_SUM_LENGTH_LIMIT F64_SUM_LENGTH_LIMIT
#endif

#if COMPUTES_FLOAT_SUMS
INLINE mm_field get_sum_field(sum_term term) {
    return term == TERM_SQUARE ? MM_FIELD_FLOAT_SQUARES : MM_FIELD_FLOAT_SUM;
}

#if IS_FLOAT
INLINE void write_if_requested(const mm_reduce_args *args, mm_op op, const double *values,
                               intptr_t count) {
    if (is_requested(args, op))
        convert_from_doubles(get_result_bytes(args, op, ELEM_SIZE), values, count);
}

INLINE void write_float_means(const mm_reduce_args *args, const double *sums, intptr_t count) {
    MM_ASSERT(args->tile.filter.kind == FILTER_NONE);
    unaligned_elem *means = GET_TILE_RESULTS(unaligned_elem, args, MM_MEAN);
    const double length = (double)mm_get_slice_length(args);
    FOR_VECTORIZED (i, count) means[i] = from_double(divide_by_count(sums[i], length, 0));
}
#endif

/* For the first `count` slices of the tile. `term` is not TERM_DEVIATION. */
NOINLINE void output_float_sums(const mm_reduce_args *args, sum_term term, const double *tile_sums,
                                intptr_t count) {
#if IS_FLOAT
    if (args->direct) {
        if (term == TERM_VALUE && is_requested(args, MM_MEAN))
            write_float_means(args, tile_sums, count);
        write_if_requested(args, term == TERM_VALUE ? MM_SUM : MM_SUM_SQUARE, tile_sums, count);
        return;
    }
#endif
    const mm_state state = get_tile_state(args);
    const mm_field field = get_sum_field(term);
    double *sums = MM_GET_FIELD(double, state, field);
    if (has_companion(state, field)) {
        double *errors = GET_COMPANION(double, state, field);
        FOR_VECTORIZED (i, count) add_compensated(&sums[i], &errors[i], tile_sums[i]);
    } else {
        FOR_VECTORIZED (i, count) sums[i] += tile_sums[i];
    }
}

INLINE void output_scratch_sums(float_sum_config config, const tile_reader *reader,
                                const mm_reduce_args *args) {
    const double *sums = SCRATCH_ARRAY(double, reader->scratch, 0);
    const intptr_t slice_count = mm_get_slice_count(args);
    output_float_sums(args, config.term, sums, slice_count);
    if (config.term != TERM_VALUE_AND_ONE) return;
    const double *tile_counts = SCRATCH_ARRAY(double, reader->scratch, VALUE_COUNTS);
    double *counts = GET_TILE_FIELD(double, args, MM_FIELD_VALID_COUNT);
    FOR_VECTORIZED (i, slice_count) counts[i] += tile_counts[i];
}

INLINE void run_f64_sum(float_sum_config config, const tile_reader *reader,
                        const mm_reduce_args *args) {
    ASSERT_WITHIN_LIMIT(args, F64_SUM_LENGTH_LIMIT);
    f64_sum_reduce_tile(config, reader, args->is_inner);
    output_scratch_sums(config, reader, args);
}

#if !HAS_BATCHED_SUMS
#define run_float_sum run_f64_sum
#elif ELEM_BITS == 64
INLINE void run_float_sum(float_sum_config config, const tile_reader *reader,
                          const mm_reduce_args *args) {
    if (!args->is_inner || reader->cols <= MAX_F64_SUM_COLS) {
        run_f64_sum(config, reader, args);
        return;
    }
    ASSERT_WITHIN_LIMIT(args, FLOAT_SUM_LENGTH_LIMIT);
    batched_reduce_inner(config, reader);
    output_scratch_sums(config, reader, args);
}
#else
DEFINE_KERNEL(f64_sum_unfiltered, run_f64_sum, (float_sum_config){FILTER_NONE, TERM_VALUE})
DEFINE_KERNEL(f64_sum_filtered, run_f64_sum, (float_sum_config){FILTER_GENERAL, TERM_VALUE})
DEFINE_KERNEL(f64_squares_unfiltered, run_f64_sum, (float_sum_config){FILTER_NONE, TERM_SQUARE})
DEFINE_KERNEL(f64_squares_filtered, run_f64_sum, (float_sum_config){FILTER_GENERAL, TERM_SQUARE})
DEFINE_KERNEL(f64_sum_and_count, run_f64_sum,
              (float_sum_config){FILTER_GENERAL, TERM_VALUE_AND_ONE})

INLINE mm_reduce_kernel *get_f64_sum_kernel(float_sum_config config) {
    if (config.term == TERM_VALUE_AND_ONE) return f64_sum_and_count;
    if (config.filter == FILTER_NONE)
        return config.term == TERM_SQUARE ? f64_squares_unfiltered : f64_sum_unfiltered;
    return config.term == TERM_SQUARE ? f64_squares_filtered : f64_sum_filtered;
}

/* Whether no float32 batch can have overflowed, or lost accuracy by underflow. */
INLINE bool are_sums_in_range(sum_term term, const double *sums, intptr_t count) {
    if (FRACTION_BITS == 10) return true; /* the range of float16 is too small */
    /* The bits of a magnitude sort as it does. */
    const int64_t min_bits = term == TERM_SQUARE ? (int64_t)double_to_bits(MIN_BATCHED_SQUARES) : 0;
    const int64_t max_bits = (int64_t)double_to_bits(INFINITY) - 1;
    int64_t margins = 0;
    FOR_VECTORIZED (i, count) {
        const int64_t bits = simd_load(int64_t, &sums[i]) & INT64_MAX;
        margins |= (bits - min_bits) | (max_bits - bits);
    }
    return margins >= 0;
}

/* A tile whose batches leave the range of float32 is repeated in float64. A compensated field
   means a float64 result, which is never batched. */
INLINE void run_float_sum(float_sum_config config, const tile_reader *reader,
                          const mm_reduce_args *args) {
    ASSERT_WITHIN_LIMIT(args, FLOAT_SUM_LENGTH_LIMIT);
    if (args->direct || !has_companion(args->state, get_sum_field(config.term))) {
        batched_reduce_tile(config, reader, args->is_inner);
        const double *sums = SCRATCH_ARRAY(double, reader->scratch, 0);
        if (are_sums_in_range(config.term, sums, mm_get_slice_count(args))) {
            output_scratch_sums(config, reader, args);
            return;
        }
    }
    get_f64_sum_kernel(config)(args);
}
#endif

DEFINE_KERNEL(float_squares_unfiltered, run_float_sum, (float_sum_config){FILTER_NONE, TERM_SQUARE})
DEFINE_KERNEL(float_squares_filtered, run_float_sum,
              (float_sum_config){FILTER_GENERAL, TERM_SQUARE})

#if IS_FLOAT
DEFINE_KERNEL(float_sum_unfiltered, run_float_sum, (float_sum_config){FILTER_NONE, TERM_VALUE})
DEFINE_KERNEL(float_sum_skipnan, run_float_sum, (float_sum_config){FILTER_NAN, TERM_VALUE})
DEFINE_KERNEL(float_sum_filtered, run_float_sum, (float_sum_config){FILTER_GENERAL, TERM_VALUE})
DEFINE_KERNEL(float_sum_and_count_skipnan, run_float_sum,
              (float_sum_config){FILTER_NAN, TERM_VALUE_AND_ONE})
DEFINE_KERNEL(float_sum_and_count_filtered, run_float_sum,
              (float_sum_config){FILTER_GENERAL, TERM_VALUE_AND_ONE})
#endif
#endif

#endif
