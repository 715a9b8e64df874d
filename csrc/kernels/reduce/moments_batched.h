/* Two batched sums from one pass over long, unfiltered rows: of the deviations from a shift, and of
   their squares. With a shift of 0 they are the sum and the sum of squares. With a shift near the
   mean they give a variance, in half the time that float64 takes.

   Rows are batched in order until one fails a check. The float64 kernels take the
   remaining rows. */
#ifndef MM_KERNELS_REDUCE_MOMENTS_BATCHED_H
#define MM_KERNELS_REDUCE_MOMENTS_BATCHED_H

#include "kernels/reduce/moments.h"

#define HAS_BATCHED_MOMENTS (IS_FLOAT && ELEM_BITS <= 32)

#if HAS_BATCHED_MOMENTS && COMPUTES_FLOAT_SUMS
#if HAS_BATCHED_SUMS
/* In shorter rows, the shift and the horizontal reduction cost what batching saves. */
enum { MIN_BATCHED_MOMENT_COLS = SIMD_HAS_FAST_FLOAT32_WIDENING && ELEM_BITS == 32 ? 1024 : 256 };

typedef struct {
    double sum, squares;
} shifted_sums;

INLINE shifted_sums reduce_shifted_row(const mm_reduce_args *args, intptr_t row, elem shift) {
    tile_reader reader = make_tile_reader(args);
    const intptr_t distance = choose_prefetch_distance(&reader);
    skip_rows(&reader, row);
    bind_slice_operands(&reader, &shift);
    const batched_acc acc =
        batched_reduce_row((float_sum_config){FILTER_NONE, TERM_DEVIATION}, &reader, 0, distance);
    return (shifted_sums){acc.component[DEVIATION_SUMS][0], acc.component[DEVIATION_SQUARES][0]};
}

NOINLINE shifted_sums compute_shifted_sums(const mm_reduce_args *args, intptr_t row, elem shift) {
    return reduce_shifted_row(args, row, shift);
}

/* This loop has no subtractions. */
NOINLINE shifted_sums compute_unshifted_sums(const mm_reduce_args *args, intptr_t row) {
    return reduce_shifted_row(args, row, 0);
}

/* If the squares are in range, the sum is finite too. */
INLINE bool is_in_range(shifted_sums sums) {
    return sums.squares >= MIN_BATCHED_SQUARES && sums.squares < INFINITY;
}

/* The mean of a sample of four vectors. It is NaN if they equal the first one: the row may then be
   constant, and its squares would fail the range check. */
INLINE double estimate_mean(const tile_reader *reader, intptr_t row) {
    const vec first = load_vector(reader, row, 0);
    lane_mask differs = {0};
    batch_vec sum = {0};
    FOR_UNROLLED (i, 4) {
        const vec x = load_vector(reader, row, (reader->cols - LANES) * (2 * i + 1) / 8);
        differs |= simd_ne(x, first);
        sum += (batch_vec)widen_to_floats(x, 0);
    }
    const int lanes = SIMD_LANES(sizeof(batch_scalar));
    FOR_UNROLLED (level, __builtin_ctz(lanes))
        sum += simd_shift_down_bytes(sum, SIMD_BYTES / 2 >> level);
    return simd_is_any_set(vec, differs) ? sum[0] / (4 * lanes) : NAN;
}

/* M2 is the squares minus a correction for the distance from the shift to the mean. While that
   correction is at most 25% of the squares, the rounding errors stay below 16.4 * 2^-24 of M2,
   which is within the documented 1e-6. A shift that fails this test gives the mean for a second
   attempt. */
INLINE bool try_compute_centered_sums(const tile_reader *reader, const mm_reduce_args *args,
                                      intptr_t row, double mean, shifted_sums *sums) {
    const double count = (double)reader->cols;
    for (int attempt = 0; attempt < 2 && isfinite(mean); attempt++) {
        const elem shift = from_double(mean);
        SCRATCH_ARRAY(elem, reader->scratch, MOMENT_SHIFTS)[row] = shift;
        *sums = compute_shifted_sums(args, row, shift);
        if (!is_in_range(*sums)) return false;
        if (4 * sums->sum * sums->sum <= sums->squares * count) return true;
        mean = to_double(shift) + sums->sum / count;
    }
    return false;
}

/* Returns the number of leading rows whose sums it has left in the scratch. */
INLINE intptr_t reduce_batched_rows(const mm_reduce_args *args, bool is_centered) {
    ASSERT_WITHIN_LIMIT(args, F64_SUM_LENGTH_LIMIT);
    if (!args->is_inner || args->tile.cols < MIN_BATCHED_MOMENT_COLS) return 0;
    const tile_reader reader = make_tile_reader(args);
    double next_mean = is_centered ? estimate_mean(&reader, 0) : 0;
    for (intptr_t row = 0; row < reader.rows; row++) {
        shifted_sums sums;
        if (is_centered) {
            const double mean = next_mean; /* estimated a row early, so that no load waits for it */
            if (row + 1 < reader.rows) next_mean = estimate_mean(&reader, row + 1);
            if (!try_compute_centered_sums(&reader, args, row, mean, &sums)) return row;
        } else {
            sums = compute_unshifted_sums(args, row);
            if (!is_in_range(sums)) return row;
        }
        SCRATCH_ARRAY(double, reader.scratch, DEVIATION_SUMS)[row] = sums.sum;
        SCRATCH_ARRAY(double, reader.scratch, DEVIATION_SQUARES)[row] = sums.squares;
    }
    return reader.rows;
}
#else
INLINE intptr_t reduce_batched_rows(const mm_reduce_args *args, bool is_centered) {
    (void)args, (void)is_centered;
    return 0;
}
#endif

/* Runs `kernel` on the rows from `first_row` on, which is 0 for an outer reduction. */
NOINLINE void reduce_remaining_rows(mm_reduce_kernel *kernel, const mm_reduce_args *args,
                                    intptr_t first_row) {
    if (first_row == 0) {
        kernel(args);
    } else if (first_row < args->tile.rows) {
        mm_reduce_args remainder = *args;
        remainder.tile.data += first_row * args->tile.row_stride;
        remainder.tile.rows -= first_row;
        remainder.first_slice += first_row;
        kernel(&remainder);
    }
}

NOINLINE void float_sum_and_squares(const mm_reduce_args *args) {
    const intptr_t row_count = reduce_batched_rows(args, false);
    if (row_count > 0) {
        const scratch_arrays scratch = get_scratch_arrays(args);
        output_float_sums(args, TERM_VALUE, SCRATCH_ARRAY(double, scratch, DEVIATION_SUMS),
                          row_count);
        output_float_sums(args, TERM_SQUARE, SCRATCH_ARRAY(double, scratch, DEVIATION_SQUARES),
                          row_count);
    }
    reduce_remaining_rows(float_sum_unfiltered, args, row_count);
    reduce_remaining_rows(float_squares_unfiltered, args, row_count);
}

NOINLINE void batched_moments(const mm_reduce_args *args) {
    const intptr_t row_count = reduce_batched_rows(args, true);
    if (row_count > 0) output_moments(args, row_count);
    reduce_remaining_rows(moments_unfiltered, args, row_count);
}
#endif

#endif
