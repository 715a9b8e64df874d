/* The kernels for a variance in float64. A tile uses the shifted-data algorithm, with an element of
   each slice as its shift, and is added to the state by Chan's merge. */
#ifndef MM_KERNELS_REDUCE_MOMENTS_H
#define MM_KERNELS_REDUCE_MOMENTS_H

#include "kernels/reduce/find.h"
#include "kernels/reduce/sum_float.h"

#if COMPUTES_FLOAT_SUMS
enum { MOMENT_SHIFTS = DEVIATION_COUNTS + 1 }; /* the scratch array after the components */
_Static_assert((int)MOMENT_SHIFTS < (int)MM_SCRATCH_ARRAY_COUNT, "the scratch holds the shifts");

/* For the first `count` slices of the tile. It overwrites the scratch. */
NOINLINE void output_moments(const mm_reduce_args *args, intptr_t count) {
    const scratch_arrays scratch = get_scratch_arrays(args);
    double *sums = SCRATCH_ARRAY(double, scratch, DEVIATION_SUMS);
    const double *squares = SCRATCH_ARRAY(double, scratch, DEVIATION_SQUARES);
    double *counts = SCRATCH_ARRAY(double, scratch, DEVIATION_COUNTS);
    if (args->tile.filter.kind == FILTER_NONE) {
        const double length = (double)mm_get_slice_length(args);
        FOR_VECTORIZED (i, count) counts[i] = length;
    }
#if IS_FLOAT
    if (args->direct) {
        const double ddof = args->direct->ddof;
        double *results = sums;
        FOR_VECTORIZED (i, count) {
            const double m2 = compute_m2((moments){counts[i], 0, sums[i], squares[i]});
            results[i] = divide_by_count(m2, counts[i], ddof);
        }
        write_if_requested(args, MM_VAR, results, count);
        if (!is_requested(args, MM_STD)) return;
        FOR_VECTORIZED (i, count) results[i] = sqrt(results[i]);
        write_if_requested(args, MM_STD, results, count);
        return;
    }
#endif
    const elem *shifts = SCRATCH_ARRAY(elem, scratch, MOMENT_SHIFTS);
    const moment_arrays state = get_moment_arrays(get_tile_state(args));
    FOR_VECTORIZED (i, count) {
        const moments tile_moments = {counts[i], to_double(shifts[i]), sums[i], squares[i]};
        store_moments(state, i, merge_moments(load_moments(state, i), tile_moments));
    }
}

/* The first valid element of each slice, or 0 for an empty slice. */
INLINE void choose_shifts(mm_filter_kind filter, const tile_reader *reader, bool is_inner,
                          elem *shifts) {
    if (!is_inner) {
        find_valid_rows(filter, reader, false, shifts, NULL);
        return;
    }
    for (intptr_t row = 0; row < reader->rows; row++) {
        const intptr_t col =
            filter == FILTER_NONE ? 0 : find_valid_element(filter, reader, row, 0, NULL);
        shifts[row] = col < reader->cols ? get_row(reader, row)[col] : 0;
    }
}

INLINE void run_moments(mm_filter_kind filter, tile_reader *reader, const mm_reduce_args *args) {
    ASSERT_WITHIN_LIMIT(args, F64_SUM_LENGTH_LIMIT);
    MM_ASSERT(reader->cols >= LANES && filter == args->tile.filter.kind);
    elem *shifts = SCRATCH_ARRAY(elem, reader->scratch, MOMENT_SHIFTS);
    choose_shifts(filter, reader, args->is_inner, shifts);
    bind_slice_operands(reader, shifts);
    f64_sum_reduce_tile((float_sum_config){filter, TERM_DEVIATION}, reader, args->is_inner);
    output_moments(args, mm_get_slice_count(args));
}

DEFINE_KERNEL(moments_unfiltered, run_moments, FILTER_NONE)
DEFINE_KERNEL(moments_filtered, run_moments, FILTER_GENERAL)

#if IS_FLOAT
DEFINE_KERNEL(moments_skipnan, run_moments, FILTER_NAN)
#else
#define moments_skipnan NULL
#endif
#endif

#endif
