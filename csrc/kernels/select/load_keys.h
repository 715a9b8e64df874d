/* From the elements of a tile to selection keys. */
#ifndef MM_KERNELS_SELECT_LOAD_KEYS_H
#define MM_KERNELS_SELECT_LOAD_KEYS_H

#include "kernels/common/filter.h"
#include "kernels/common/table.h"
#include "kernels/select/kernels.h"
#include "kernels/select/lanes.h"
#include "runtime/tuning.h"

DECLARE_NARROWER_TABLE(select);

/* One row of a tile, and the destination of its keys. */
typedef struct {
    const char *data;
    const uint8_t *mask;
    select_key *keys;
} key_row;

INLINE key_row get_key_row(const mm_tile *tile, intptr_t row, char *keys, intptr_t key_stride) {
    return (key_row){
        tile->data + row * tile->row_stride,
        tile->mask ? tile->mask + row * tile->mask_stride : NULL,
        (select_key *)(keys + row * key_stride),
    };
}

/* Converts `width` vectors from column `col` on, adds their valid NaNs to `nan_lanes`, and sets a
   mask of valid lanes for each. With `keeps_nan_keys`, a skipped NaN need only sort last. */
INLINE void convert_vectors(mm_filter_kind kind, const vector_filter *filter, key_row row,
                            intptr_t col, int width, bool keeps_nan_keys, lane_mask *nan_lanes,
                            lane_mask *is_valid) {
    vec x[SIMD_RUN_WIDTH];
    key_vec keys[SIMD_RUN_WIDTH];
    load_element_vectors(x, row.data + col * ELEM_SIZE, width);
    FOR_UNROLLED (v, width) {
        simd_force_register(x[v]);
        is_valid[v] = compute_valid_mask(kind, filter, x[v], row.mask, col + v * LANES);
        keys[v] = to_select_key_vec(x[v]);
        if (kind != FILTER_NONE && !(kind == FILTER_NAN && keeps_nan_keys))
            keys[v] = simd_select(is_valid[v], keys[v], splat_key(KEY_MAX));
        if (HAS_NAN && kind == FILTER_GENERAL) *nan_lanes |= find_nan_lanes(x[v]) & is_valid[v];
    }
    if (HAS_NAN && kind == FILTER_NONE) *nan_lanes |= find_nan_lanes_in_any(x, width);
    simd_store_vectors(row.keys + col, keys, width);
}

/* A row ends with a vector that overlaps the previous one. These are its lanes that do not. */
INLINE lane_mask find_tail_lanes(intptr_t cols) { return ~make_prefix_mask(LANES - cols % LANES); }

INLINE void convert_rows(mm_filter_kind kind, const mm_tile *tile, char *keys, intptr_t key_stride,
                         mm_slice_summary *summaries) {
    const vector_filter filter = make_vector_filter(tile);
    const intptr_t cols = tile->cols;
    const intptr_t tail_begin = cols - cols % LANES;
    const intptr_t prefetch_distance = mm_clamp_prefetch_distance(2 * KIB);
    for (intptr_t r = 0; r < tile->rows; r++) {
        const key_row row = get_key_row(tile, r, keys, key_stride);
        lane_mask nan_lanes = {0};
        uvec counters = {0};
        intptr_t valid_count = 0;
        lane_mask is_valid[SIMD_RUN_WIDTH];
        if (tail_begin < cols) {
            convert_vectors(kind, &filter, row, cols - LANES, 1, false, &nan_lanes, is_valid);
            counters = increment_lanes(counters, is_valid[0] & find_tail_lanes(cols));
        }
        for (intptr_t col = 0; col < tail_begin;) {
            const intptr_t end =
                kind == FILTER_NONE ? tail_begin : MIN(tail_begin, col + MAX_COUNTED_ELEMENTS);
            FOR_EACH_RUN(col, end, LANES, width, {
                simd_prefetch(row.data + col * ELEM_SIZE, prefetch_distance);
                convert_vectors(kind, &filter, row, col, width, false, &nan_lanes, is_valid);
                FOR_UNROLLED (v, width) counters = increment_lanes(counters, is_valid[v]);
            });
            valid_count += sum_lanes(counters);
            counters = (uvec){0};
        }
        summaries[r].valid_count += kind == FILTER_NONE ? cols : valid_count;
        summaries[r].has_nan |= simd_find_first_true(vec, nan_lanes) < LANES;
    }
}

static void load_row_keys(const mm_tile *tile, char *keys, intptr_t key_stride,
                          mm_slice_summary *summaries) {
    const mm_select_kernels *narrower = NARROWER_TABLE(select);
    const mm_filter_kind kind = tile->filter.kind;
    if (!SIMD_IS_SCALAR && tile->cols < LANES)
        narrower->load_row_keys(tile, keys, key_stride, summaries);
    else if (kind == FILTER_NONE) convert_rows(FILTER_NONE, tile, keys, key_stride, summaries);
    else if (HAS_NAN && kind == FILTER_NAN)
        convert_rows(FILTER_NAN, tile, keys, key_stride, summaries);
    else convert_rows(FILTER_GENERAL, tile, keys, key_stride, summaries);
}

INLINE void count_valid_lanes(uelem *counts, const lane_mask *is_valid, int width) {
    uvec counters[SIMD_RUN_WIDTH];
    simd_load_vectors(counters, counts, width);
    FOR_UNROLLED (v, width) counters[v] = increment_lanes(counters[v], is_valid[v]);
    simd_store_vectors(counts, counters, width);
}

INLINE void convert_columns(mm_filter_kind kind, const mm_tile *tile, const mm_wires *wires,
                            intptr_t first_wire) {
    const vector_filter filter = make_vector_filter(tile);
    const intptr_t cols = tile->cols;
    char *keys = wires->keys + first_wire * wires->stride;
    uelem *valid_counts = (uelem *)wires->valid_counts;
    lane_mask unused_nan_lanes = {0}; /* the network sorts a NaN to the last valid wire */
    for (intptr_t r = 0; r < tile->rows; r++) {
        const key_row row = get_key_row(tile, r, keys, wires->stride);
        intptr_t col = 0;
        lane_mask is_valid[SIMD_RUN_WIDTH];
        FOR_EACH_RUN(col, cols, LANES, width, {
            /* The next tile continues these rows, which are too many for a hardware prefetcher. */
            simd_prefetch(row.data + col * ELEM_SIZE, cols * ELEM_SIZE);
            convert_vectors(kind, &filter, row, col, width, true, &unused_nan_lanes, is_valid);
            if (kind != FILTER_NONE) count_valid_lanes(valid_counts + col, is_valid, width);
        });
        if (col == cols) continue;
        col = cols - LANES;
        convert_vectors(kind, &filter, row, col, 1, true, &unused_nan_lanes, is_valid);
        is_valid[0] &= find_tail_lanes(cols);
        if (kind != FILTER_NONE) count_valid_lanes(valid_counts + col, is_valid, 1);
    }
}

static void load_column_keys(const mm_tile *tile, const mm_wires *wires, intptr_t first_wire) {
    const mm_select_kernels *narrower = NARROWER_TABLE(select);
    const mm_filter_kind kind = tile->filter.kind;
    if (!SIMD_IS_SCALAR && tile->cols < LANES) narrower->load_column_keys(tile, wires, first_wire);
    else if (kind == FILTER_NONE) convert_columns(FILTER_NONE, tile, wires, first_wire);
    else if (HAS_NAN && kind == FILTER_NAN) convert_columns(FILTER_NAN, tile, wires, first_wire);
    else convert_columns(FILTER_GENERAL, tile, wires, first_wire);
}

#endif
