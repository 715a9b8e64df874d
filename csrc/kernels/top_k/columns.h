/* The top k of short slices, one in each lane, by k steps of a selection sort. Its time does not
   depend on the values. */
#ifndef MM_KERNELS_TOP_K_COLUMNS_H
#define MM_KERNELS_TOP_K_COLUMNS_H

#include "kernels/common/filter.h"
#include "kernels/top_k/candidates.h"
#include "simd/compress.h"

/* One row of LANES slices. An element that is excluded, or already selected, has ELEM_MAX in both
   members: the key alone could also be that of a valid element. */
typedef struct {
    vec key, row_index;
} keyed_row;

/* `kind` is a constant. */
INLINE void load_keyed_rows(keyed_row *rows, const mm_tile *tile, const vector_filter *filter,
                            intptr_t col, bool is_largest, mm_filter_kind kind) {
    vec row_index = splat(0);
    _Pragma("GCC unroll 2") for (intptr_t row = 0; row < tile->rows; row++) {
        const vec x = load_elements(tile->data + row * tile->row_stride + col * ELEM_SIZE);
        rows[row] = (keyed_row){to_top_key(x, is_largest), row_index};
        row_index += 1;
        if (kind == FILTER_NONE) continue;
        const lane_mask valid =
            compute_valid_mask(kind, filter, x, tile->mask, row * tile->mask_stride + col);
        rows[row].key = simd_select(valid, rows[row].key, splat(ELEM_MAX));
        rows[row].row_index = simd_select(valid, rows[row].row_index, splat(ELEM_MAX));
    }
}

/* In each lane, the first row with the lowest key; or ELEM_MAX if no element remains. */
INLINE vec find_best_rows(const keyed_row *rows, intptr_t row_count) {
    vec best_key = splat(ELEM_MAX);
    _Pragma("GCC unroll 4") for (intptr_t row = 0; row < row_count; row++) best_key =
        simd_min(best_key, rows[row].key);
    vec best_row = splat(ELEM_MAX);
    _Pragma("GCC unroll 4") for (intptr_t row = 0; row < row_count; row++) {
        const lane_mask is_best = simd_eq(rows[row].key, best_key);
        const vec index = rows[row].row_index;
        best_row = SIMD_HAS_BIT_SELECT /* which overwrites an operand */
                       ? simd_select(is_best, simd_min(best_row, index), best_row)
                       : simd_min(best_row, simd_select(is_best, index, splat(ELEM_MAX)));
    }
    return best_row;
}

static bool select_columns(const mm_top_k_params *params_ptr, const mm_tile *tile_ptr,
                           const mm_top_k_output *shared_output, char *scratch) {
    const mm_top_k_params params = *params_ptr;
    const mm_tile tile = *tile_ptr;
    const mm_top_k_output output = *shared_output;
    MM_ASSERT(tile.cols >= LANES && tile.rows <= MM_TOP_K_MAX_LANE_RANK);
    const vector_filter filter = make_vector_filter(&tile);
    keyed_row *rows = (keyed_row *)scratch;
    for (intptr_t end = 0; end < tile.cols;) {
        end = MIN(end + LANES, tile.cols);
        const intptr_t col = end - LANES; /* the last vector may repeat some slices */
        if (tile.filter.kind == FILTER_NONE)
            load_keyed_rows(rows, &tile, &filter, col, params.is_largest, FILTER_NONE);
        else load_keyed_rows(rows, &tile, &filter, col, params.is_largest, FILTER_GENERAL);

        for (intptr_t rank = 0; rank < params.k; rank++) {
            const vec best_rows = find_best_rows(rows, tile.rows);
            if (simd_is_any_set(vec, simd_eq(best_rows, splat(ELEM_MAX)))) return false;
            for (int lane = 0; lane < LANES; lane++) {
                const intptr_t row = (intptr_t)best_rows[lane];
                const elem value =
                    simd_load(elem, tile.data + row * tile.row_stride + (col + lane) * ELEM_SIZE);
                store_element(&params, &output, col + lane, rank, value, row);
                ((unaligned_elem *)&rows[row].key)[lane] = ELEM_MAX;
                ((unaligned_elem *)&rows[row].row_index)[lane] = ELEM_MAX;
            }
        }
    }
    return true;
}

#endif
