/* The kernels for argmin and argmax. For a long row it is cheaper to compute only the extremum of
   each *interval*, and then to search the first interval with the best one. All other tiles go to
   argminmax_tracked.h. */
#ifndef MM_KERNELS_REDUCE_ARGMINMAX_H
#define MM_KERNELS_REDUCE_ARGMINMAX_H

#include "kernels/reduce/argminmax_tracked.h"
#include "kernels/reduce/find.h"
#include "kernels/reduce/minmax.h"

#define ARG_LENGTH_LIMIT {IS_SPLIT_LANE ? MAX_INDEXED_LENGTH : 0, MAX_INDEXED_LENGTH}

/* Longer rows are searched. The cheaper an update is, the longer it pays to track the index. */
INLINE intptr_t get_max_tracked_cols(minmax_config config, intptr_t rows) {
    const bool is_update_slow = config.filter != FILTER_NONE || (IS_FLOAT && !HAS_NATIVE_FLOAT);
    /* With mask registers, selects are free. In wide vectors without them, the extremum of floats
       costs nearly as much as tracking. */
    const intptr_t single_extremum_vectors = SIMD_HAS_MASK_REGISTERS       ? 96
                                             : IS_FLOAT && SIMD_BYTES > 16 ? 64
                                                                           : 32;
    const intptr_t vectors = rows < 4                       ? 4
                             : is_update_slow               ? 12
                             : config.kind == EXTREMUM_BOTH ? 32
                                                            : single_extremum_vectors;
    return MIN(vectors * LANES, MAX_INDEXED_LENGTH);
}

/* A longer interval needs fewer horizontal reductions, and takes longer to search. The two costs
   meet at about 2 times the square root of the vectors in a row; for floats, 4 times. */
INLINE intptr_t choose_interval_length(intptr_t cols) {
    const int vector_count_bits = 64 - __builtin_clzll(cols / LANES);
    const int min_shift = SIMD_HAS_SLOW_CROSS_BLOCK_SHUFFLES && ELEM_BITS == 64 ? 7 : 5;
    return LANES << CLAMP(1 + IS_FLOAT + vector_count_bits / 2, min_shift, 9);
}

typedef struct {
    elem value, arg_key;
    intptr_t start; /* negative while there is none */
} best_interval;

/* Whether it has the lowest key of the type: that of NaN, or of the extreme integer. */
INLINE bool is_unbeatable(best_interval interval) { return interval.arg_key == ELEM_MIN; }

INLINE void output_row_index(const mm_reduce_args *args, intptr_t row, bool is_argmax, elem arg_key,
                             intptr_t col) {
    MM_ASSERT(col >= 0 && col < args->tile.cols);
    if (args->direct) get_arg_results(args, is_argmax)[row] = col;
    else
        update_arg_state(get_arg_keys(args, is_argmax) + row,
                         get_arg_indices(args, is_argmax) + row, arg_key,
                         compute_global_index(get_index_map(args), row, col));
}

/* Without a filter, it leaves the best element in the scratch, as tracking does. */
INLINE void search_row(minmax_config config, const tile_reader *reader, const mm_reduce_args *args,
                       intptr_t row) {
    const bool supports_single_extremum =
        config.filter == FILTER_NONE ||
        (config.filter == FILTER_NAN && HAS_SINGLE_EXTREMUM_SKIPNAN);
    const minmax_config interval_config = {config.filter,
                                           supports_single_extremum ? config.kind : EXTREMUM_BOTH};
    const intptr_t interval_length = choose_interval_length(reader->cols);
    const intptr_t distance = choose_prefetch_distance(reader);
    best_interval best[2] = {{.start = -1}, {.start = -1}};
    for (intptr_t start = 0; start < reader->cols; start += interval_length) {
        tile_reader interval = *reader;
        skip_rows(&interval, row);
        interval.cols = MIN(start + interval_length, reader->cols);
        const minmax_acc acc = minmax_reduce_row(interval_config, &interval,
                                                 MIN(start, reader->cols - LANES), distance);
        const key_range keys = decode_components(interval_config, acc.component[0][0],
                                                 acc.component[1][0], acc.component[2][0]);
        const bool is_empty = keys.min_key == ELEM_MAX && keys.max_key == ELEM_MIN;
        if (config.filter != FILTER_NONE && is_empty) continue;
        FOR_UNROLLED (is_argmax, 2) {
            const elem value = is_argmax ? from_max_key(keys.max_key) : from_min_key(keys.min_key);
            const elem arg_key = to_arg_key(value, is_argmax);
            if (best[is_argmax].start < 0 || arg_key < best[is_argmax].arg_key)
                best[is_argmax] = (best_interval){value, arg_key, start};
        }
        if ((!includes_min(config.kind) || is_unbeatable(best[false])) &&
            (!includes_max(config.kind) || is_unbeatable(best[true])))
            break;
    }
    FOR_UNROLLED (is_argmax, 2) {
        const best_interval interval = best[is_argmax];
        const bool is_included = is_argmax ? includes_max(config.kind) : includes_min(config.kind);
        if (!is_included || interval.start < 0) continue;
        if (config.filter == FILTER_NONE)
            SCRATCH_ARRAY(elem, reader->scratch, BEST_VALUE)[row] = interval.value;
        if (!args->direct && interval.arg_key > get_arg_keys(args, is_argmax)[row]) continue;
        const intptr_t col =
            find_valid_element(config.filter, reader, row, interval.start, &interval.value);
        /* The search fails only if another thread has overwritten the element. */
        output_row_index(args, row, is_argmax, interval.arg_key,
                         col < reader->cols ? col : interval.start);
    }
}

INLINE void run_argminmax(minmax_config config, const tile_reader *reader,
                          const mm_reduce_args *args) {
    if (args->is_inner && reader->cols > get_max_tracked_cols(config, reader->rows)) {
        /* On a split lane, tracking one extremum is always cheaper, unless it meets a NaN. */
        if (IS_SPLIT_LANE && config.filter == FILTER_NONE && config.kind != EXTREMUM_BOTH &&
            (config.kind == EXTREMUM_MIN ? try_track_argmin(args) : try_track_argmax(args)))
            return;
        for (intptr_t row = 0; row < reader->rows; row++) search_row(config, reader, args, row);
    } else if (config.filter == FILTER_NONE) {
        if (includes_min(config.kind) && !try_track_argmin(args)) track_argmin_filtered(args);
        if (includes_max(config.kind) && !try_track_argmax(args)) track_argmax_filtered(args);
    } else {
        if (includes_min(config.kind)) track_argmin_filtered(args);
        if (includes_max(config.kind)) track_argmax_filtered(args);
    }
}

#define DEFINE_ARG_KERNELS(suffix, filter) \
    DEFINE_KERNEL(argmin_##suffix, run_argminmax, (minmax_config){filter, EXTREMUM_MIN}) \
    DEFINE_KERNEL(argmax_##suffix, run_argminmax, (minmax_config){filter, EXTREMUM_MAX}) \
    DEFINE_KERNEL(argminmax_##suffix, run_argminmax, (minmax_config){filter, EXTREMUM_BOTH})

DEFINE_ARG_KERNELS(unfiltered, FILTER_NONE)

/* With the general filter, the loop over an interval is the same for every `kind`. */
NOINLINE void run_filtered_argminmax(const mm_reduce_args *args, extremum_kind kind) {
    const tile_reader reader = make_tile_reader(args);
    run_argminmax((minmax_config){FILTER_GENERAL, kind}, &reader, args);
}

NOINLINE void argmin_filtered(const mm_reduce_args *args) {
    run_filtered_argminmax(args, EXTREMUM_MIN);
}
NOINLINE void argmax_filtered(const mm_reduce_args *args) {
    run_filtered_argminmax(args, EXTREMUM_MAX);
}
NOINLINE void argminmax_filtered(const mm_reduce_args *args) {
    run_filtered_argminmax(args, EXTREMUM_BOTH);
}

#if IS_FLOAT
DEFINE_ARG_KERNELS(skipnan, FILTER_NAN)
#else
#define argmin_skipnan argmin_filtered
#define argmax_skipnan argmax_filtered
#define argminmax_skipnan argminmax_filtered
#endif

/* ---- An extremum and its index from one pass. Bools exit early instead. ---- */

#define HAS_EXTREMUM_WITH_INDEX (TRACKS_ELEMENTS && !IS_BOOL)

#if HAS_EXTREMUM_WITH_INDEX
INLINE bool has_any_zero(const elem *floats, intptr_t count) {
    uelem borrows = 0;
    FOR_VECTORIZED (i, count) borrows |= (uelem)(floats[i] & ELEM_MAX) - 1;
    return borrows >> (ELEM_BITS - 1);
}

/* The element at each index is the one candidate of its slice, unless it is a float zero: the first
   zero need not have the sign of the extremum. */
INLINE void run_extremum_with_index(const mm_reduce_args *args, extremum_kind kind,
                                    mm_reduce_kernel *index_kernel,
                                    mm_reduce_kernel *extremum_kernel) {
    index_kernel(args);
    const elem *best_values = SCRATCH_ARRAY(elem, get_scratch_arrays(args), BEST_VALUE);
    if (IS_FLOAT && has_any_zero(best_values, mm_get_slice_count(args))) extremum_kernel(args);
    else output_candidates(args, kind, CANDIDATES_UNORDERED, (const char *)best_values, 0, 1);
}

NOINLINE void min_with_index(const mm_reduce_args *args) {
    run_extremum_with_index(args, EXTREMUM_MIN, argmin_unfiltered, min_unfiltered);
}

NOINLINE void max_with_index(const mm_reduce_args *args) {
    run_extremum_with_index(args, EXTREMUM_MAX, argmax_unfiltered, max_unfiltered);
}
#endif

#endif
