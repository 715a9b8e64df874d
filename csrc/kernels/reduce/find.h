/* Searches that stop at their result. A search in a row returns a column, or reader->cols if there
   is none. That can happen even for a value that the caller has just read there, because another
   thread may write to the input. */
#ifndef MM_KERNELS_REDUCE_FIND_H
#define MM_KERNELS_REDUCE_FIND_H

#include "kernels/reduce/lane_index.h"
#include "kernels/reduce/tile_reader.h"
#include "simd/compress.h"

/* The first valid element that ties with `*target`; with a NULL `target`, the first valid one. The
   columns before `col` must have none. */
INLINE intptr_t find_valid_element(mm_filter_kind filter, const tile_reader *reader, intptr_t row,
                                   intptr_t col, const elem *target) {
    MM_ASSERT(reader->cols >= LANES);
    /* A filter cannot add a match, so this loop ignores it. */
    const bool is_target_number = target && !is_nan(*target);
    for (; is_target_number && col + 4 * LANES <= reader->cols; col += 4 * LANES) {
        lane_mask matches = {0};
        FOR_UNROLLED (v, 4) {
            const vec x = load_vector(reader, row, col + v * LANES);
            matches |= find_matching_lanes(x, splat(*target), false);
        }
        if (simd_is_any_set(vec, matches)) break;
    }
    for (; col < reader->cols; col += LANES) {
        const intptr_t start = MIN(col, reader->cols - LANES);
        input_vector input = read_vector(filter, reader, true, row, start);
        if (target)
            input.valid &= is_nan(*target) ? find_nan_lanes(input.x)
                                           : find_matching_lanes(input.x, splat(*target), false);
        const int lane = simd_find_first_true(vec, input.valid);
        if (lane < LANES) return start + lane;
    }
    return reader->cols;
}

INLINE intptr_t find_last_valid_element(mm_filter_kind filter, const tile_reader *reader,
                                        intptr_t row) {
    MM_ASSERT(reader->cols >= LANES);
    vec reversed_indices = {0};
    FOR_UNROLLED (i, LANES) reversed_indices[i] = (elem)(LANES - 1 - i);
    for (intptr_t end = reader->cols; end > 0; end -= LANES) {
        const intptr_t start = MAX(end - LANES, 0);
        const lane_mask valid = read_vector(filter, reader, true, row, start).valid;
        if (!simd_is_any_set(vec, valid)) continue;
        const vec reversed = simd_permute(simd_select_or_zero(valid, splat(1)), reversed_indices);
        return start + LANES - 1 - simd_find_first_true(vec, simd_eq(reversed, splat(1)));
    }
    return reader->cols;
}

/* For each column, stores its first or last valid element in `values`, or 0 if it has none. Unless
   `rows` is NULL, it gets the row of that element, or NO_LANE_INDEX. */
INLINE void find_valid_rows(mm_filter_kind filter, const tile_reader *reader, bool is_last,
                            elem *values, uelem *rows) {
    MM_ASSERT(reader->cols >= LANES && (!rows || reader->rows <= MAX_INDEXED_LENGTH));
    for (intptr_t next_col = 0; next_col < reader->cols; next_col += LANES) {
        const intptr_t col = MIN(next_col, reader->cols - LANES);
        vec value = splat(0);
        vec index = splat(NO_LANE_INDEX);
        lane_mask is_missing = ALL_LANES;
        for (intptr_t i = 0; i < reader->rows && simd_is_any_set(vec, is_missing); i++) {
            const intptr_t row = is_last ? reader->rows - 1 - i : i;
            const input_vector input = read_vector(filter, reader, false, row, col);
            value |= simd_select_or_zero(is_missing, zero_excluded(input));
            index = simd_select(is_missing & input.valid, input.index, index);
            is_missing &= ~input.valid;
        }
        simd_store(values + col, value);
        if (rows) simd_store(rows + col, index);
    }
}

#endif
