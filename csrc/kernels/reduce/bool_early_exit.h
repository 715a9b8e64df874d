/* In a row of bools, the first False determines the min and the argmin, and the first True the max
   and the argmax. These kernels stop reading there. */
#ifndef MM_KERNELS_REDUCE_BOOL_EARLY_EXIT_H
#define MM_KERNELS_REDUCE_BOOL_EARLY_EXIT_H

#include "kernels/reduce/argminmax.h"

#if IS_BOOL
/* Returns the first column of `row` that has `value`, or reader->cols. */
INLINE intptr_t find_bool(const tile_reader *reader, intptr_t row, elem value) {
    const int lane = simd_find_first_true(vec, simd_eq(load_vector(reader, row, 0), splat(value)));
    if (lane < LANES) return lane;
    const char *const data = reader->data + row * reader->row_stride;
    intptr_t col = LANES - (uintptr_t)data % LANES;
    for (; col + 8 * LANES <= reader->cols; col += 8 * LANES) { /* one test for their extremum */
        vec extremum = simd_load(vec, data + col);
        FOR_UNROLLED (v, 7) {
            const vec x = simd_load(vec, data + col + (v + 1) * LANES);
            extremum = value ? extremum | x : simd_min(extremum, x);
        }
        if (simd_is_any_set(vec, simd_eq(normalize_bools(extremum), splat(value)))) break;
    }
    return find_valid_element(FILTER_NONE, reader, row, col, &value);
}

INLINE void reduce_bool_extremum(const tile_reader *reader, const mm_reduce_args *args,
                                 intptr_t row, bool is_max) {
    elem *extrema = args->direct
                        ? GET_TILE_RESULTS(elem, args, is_max ? MM_MAX : MM_MIN)
                        : GET_TILE_FIELD(elem, args, is_max ? MM_FIELD_MAX_KEY : MM_FIELD_MIN_KEY);
    if (!args->direct && extrema[row] == is_max) return;
    const bool is_found = find_bool(reader, row, is_max) < reader->cols;
    extrema[row] = is_found ? is_max : !is_max;
}

INLINE void reduce_bool_index(const tile_reader *reader, const mm_reduce_args *args, intptr_t row,
                              bool is_max) {
    const elem best_key = to_arg_key(is_max, is_max);
    if (!args->direct && get_arg_keys(args, is_max)[row] == best_key &&
        get_arg_indices(args, is_max)[row] < compute_global_index(get_index_map(args), row, 0))
        return;
    const intptr_t col = find_bool(reader, row, is_max);
    if (col < reader->cols) output_row_index(args, row, is_max, best_key, col);
    else output_row_index(args, row, is_max, to_arg_key(!is_max, is_max), 0);
}

#define DEFINE_EARLY_EXIT_KERNEL(name, kind, reduce_row) \
    NOINLINE void name##_early_exit(const mm_reduce_args *args) { \
        if (!args->is_inner || args->tile.cols < MM_MIN_EARLY_EXIT_COLS) { \
            name##_unfiltered(args); \
            return; \
        } \
        const tile_reader reader = make_tile_reader(args); \
        for (intptr_t row = 0; row < reader.rows; row++) { \
            if (includes_min(kind)) reduce_row(&reader, args, row, false); \
            if (includes_max(kind)) reduce_row(&reader, args, row, true); \
        } \
    }

DEFINE_EARLY_EXIT_KERNEL(min, EXTREMUM_MIN, reduce_bool_extremum)
DEFINE_EARLY_EXIT_KERNEL(max, EXTREMUM_MAX, reduce_bool_extremum)
DEFINE_EARLY_EXIT_KERNEL(minmax, EXTREMUM_BOTH, reduce_bool_extremum)
DEFINE_EARLY_EXIT_KERNEL(argmin, EXTREMUM_MIN, reduce_bool_index)
DEFINE_EARLY_EXIT_KERNEL(argmax, EXTREMUM_MAX, reduce_bool_index)
DEFINE_EARLY_EXIT_KERNEL(argminmax, EXTREMUM_BOTH, reduce_bool_index)
#endif

#endif
