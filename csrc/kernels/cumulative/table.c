/* The cumulative kernels of one ISA tier and element type. Each handles whole vectors, and passes
   the remaining columns to the next narrower tier. */
#include "kernels/common/table.h"
#include "kernels/common/filter.h"
#include "kernels/cumulative/scan.h"

DECLARE_NARROWER_TABLE(cumulative);
static const mm_cumulative_kernels *const narrower = NARROWER_TABLE(cumulative);

/* Removes the columns that fill no vector from `tile`, and returns them. */
INLINE mm_tile split_tail(mm_tile *tile) {
    mm_tile tail = *tile;
    tail.cols %= LANES;
    tile->cols -= tail.cols;
    tail.data += tile->cols * ELEM_SIZE;
    if (tail.mask) tail.mask += tile->cols;
    if (tail.out) tail.out += tile->cols * ELEM_SIZE;
    return tail;
}

INLINE void scan_tile(mm_tile tile, char *carries, mm_scan_direction direction, bool is_max) {
    const mm_tile tail = split_tail(&tile);
    if (tile.cols && direction == SCAN_INNER) {
        if (tile.out) scan_inner(&tile, carries, is_max, true);
        else scan_inner(&tile, carries, is_max, false);
    } else if (tile.cols) {
        if (tile.out) scan_outer(&tile, carries, is_max, true);
        else scan_outer(&tile, carries, is_max, false);
        carries += tile.cols * ELEM_SIZE;
    }
    if (tail.cols) (is_max ? &narrower->max : &narrower->min)->scan[direction](&tail, carries);
}

#define DEFINE_SCAN(name, direction, is_max) \
    static void name(const mm_tile *tile, char *carries) { \
        scan_tile(*tile, carries, direction, is_max); \
    }

DEFINE_SCAN(scan_min_inner, SCAN_INNER, false)
DEFINE_SCAN(scan_min_outer, SCAN_OUTER, false)
DEFINE_SCAN(scan_max_inner, SCAN_INNER, true)
DEFINE_SCAN(scan_max_outer, SCAN_OUTER, true)

static void fill_excluded(const mm_tile *whole_tile, mm_value fill, uint8_t *is_valid,
                          intptr_t valid_stride) {
    mm_tile tile = *whole_tile;
    const mm_tile tail = split_tail(&tile);
    const vector_filter filter = make_vector_filter(&tile);
    for (intptr_t row = 0; row < tile.rows; row++) {
        for (intptr_t col = 0; col < tile.cols; col += LANES) {
            const vec x = load_elements(tile.data + row * tile.row_stride + col * ELEM_SIZE);
            const lane_mask valid[1] = {compute_valid_mask(FILTER_GENERAL, &filter, x, tile.mask,
                                                           row * tile.mask_stride + col)};
            simd_store(tile.out + row * tile.out_stride + col * ELEM_SIZE,
                       simd_select(valid[0], x, splat((elem)fill)));
            simd_store_bool_mask(vec, is_valid + row * valid_stride + col, valid, 1);
        }
    }
    if (tail.cols) narrower->fill_excluded(&tail, fill, is_valid + tile.cols, valid_stride);
}

static void find_empty_inner(uint8_t *flags, intptr_t rows, intptr_t cols,
                             intptr_t *missing_counts) {
    for (intptr_t row = 0; row < rows; row++, flags += cols) {
        intptr_t deficit = missing_counts[row];
        intptr_t empty_count = 0;
        while (empty_count < cols && deficit > flags[empty_count]) deficit -= flags[empty_count++];
        missing_counts[row] = empty_count < cols ? 0 : deficit;
        memset(flags, true, empty_count);
        memset(flags + empty_count, false, cols - empty_count);
    }
}

static void find_empty_outer(uint8_t *flags, intptr_t rows, intptr_t cols,
                             intptr_t *missing_counts) {
    for (intptr_t row = 0; row < rows; row++, flags += cols) {
        FOR_VECTORIZED (col, cols) {
            missing_counts[col] = MAX(missing_counts[col] - flags[col], 0);
            flags[col] = missing_counts[col] > 0;
        }
    }
}

#define HIGHEST_NUMBER (IS_FLOAT ? ELEM_INF : IS_BOOL ? 1 : ELEM_MAX)
#define LOWEST_NUMBER (IS_FLOAT ? ELEM_MIN + ELEM_INF : ELEM_MIN + IS_TIME)

const mm_cumulative_kernels KERNEL_TABLE(cumulative) = {
    .min = {(uelem)HIGHEST_NUMBER, {scan_min_inner, scan_min_outer}},
    .max = {(uelem)LOWEST_NUMBER, {scan_max_inner, scan_max_outer}},
    .fill_excluded = fill_excluded,
    .find_empty = {find_empty_inner, find_empty_outer},
};
