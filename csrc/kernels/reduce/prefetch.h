/* How far ahead the loops prefetch, and which rows they read together. */
#ifndef MM_KERNELS_REDUCE_PREFETCH_H
#define MM_KERNELS_REDUCE_PREFETCH_H

#include "kernels/reduce/row_panels.h"
#include "kernels/reduce/tile_reader.h"
#include "runtime/tuning.h"

/* Distances in bytes. */
enum {
    PREFETCH_ADJACENT_ROWS = 6 * KIB, /* the lines in flight cover the pause at the end of a row */
    PREFETCH_ONE_STREAM = 1536,
    PREFETCH_TRANSPOSED_ROWS = 2 * KIB,
};

/* For a loop that reads one row after the other. */
INLINE intptr_t choose_prefetch_distance(const tile_reader *reader) {
    const intptr_t row_bytes = reader->cols * ELEM_SIZE;
    const intptr_t gap = reader->row_stride - row_bytes;
    if (reader->prefetch_distance) return reader->prefetch_distance;
    if (reader->rows == 1 || row_bytes > 32 * KIB)
        return mm_clamp_prefetch_distance(PREFETCH_ONE_STREAM);
    if (gap >= 0 && gap <= row_bytes / 4) return mm_clamp_prefetch_distance(PREFETCH_ADJACENT_ROWS);
    /* A whole number of rows, so as not to prefetch the gaps. */
    return reader->row_stride * MIN(ceil_div(PREFETCH_ADJACENT_ROWS, row_bytes), 32);
}

INLINE uintptr_t get_mask_address(const tile_reader *reader, intptr_t row, intptr_t col) {
    return (uintptr_t)reader->mask + row * reader->mask_stride + col;
}

/* Prefetches `distance` bytes ahead of vector `v` after `cursor`, once for each cache line. */
INLINE void prefetch_vector(mm_filter_kind filter, const tile_reader *reader, intptr_t row,
                            row_cursor cursor, int v, intptr_t distance) {
    if (v * SIMD_BYTES % CACHE_LINE) return;
    simd_prefetch((uintptr_t)cursor.data + distance, v * SIMD_BYTES);
    if (reads_mask(filter, &reader->filter) && v * LANES % CACHE_LINE == 0)
        simd_prefetch(get_mask_address(reader, row, cursor.col + distance / ELEM_SIZE), v * LANES);
}

/* Prefetches `distance` bytes ahead of `cursor` in each of the first `row_count` rows. */
INLINE void prefetch_rows(mm_filter_kind filter, const tile_reader *reader, int row_count,
                          row_cursor cursor, intptr_t distance) {
    uintptr_t address = (uintptr_t)cursor.data + distance;
    FOR_UNROLLED (row, row_count) {
        simd_prefetch(address, 0);
        address += reader->row_stride;
        if (reads_mask(filter, &reader->filter))
            simd_prefetch(get_mask_address(reader, row, cursor.col + distance / ELEM_SIZE), 0);
    }
}

/* For a loop over strips of `strip_vectors` vectors. If a row is one strip or one vector, the
   accumulators never leave the registers, and one panel has all rows. */
INLINE mm_row_panels choose_row_panels(const tile_reader *reader, int strip_vectors,
                                       bool is_ordered) {
    const intptr_t row_bytes = reader->cols * ELEM_SIZE;
    mm_row_panels panels = {reader->rows, 16 * reader->row_stride, 0};
    if (reader->cols != strip_vectors * LANES && reader->cols != LANES)
        panels = mm_choose_row_panels(reader->rows, row_bytes, reader->row_stride, ELEM_SIZE,
                                      is_ordered, reader->mask);
    else if (reader->row_stride == row_bytes)
        panels.prefetch_distance = mm_clamp_prefetch_distance(panels.prefetch_distance);
    if (reader->prefetch_distance) panels.prefetch_distance = reader->prefetch_distance;
    return panels;
}

/* A reader of `rows` rows from `row_begin` on, which lie `row_step` rows apart. */
INLINE tile_reader make_panel_reader(const tile_reader *reader, intptr_t row_begin, intptr_t rows,
                                     intptr_t row_step) {
    tile_reader panel = *reader;
    panel.row_begin = row_begin;
    panel.rows = rows;
    panel.data += row_begin * reader->row_stride;
    panel.row_stride *= row_step;
    if (reader->mask) panel.mask += row_begin * reader->mask_stride;
    panel.mask_stride *= row_step;
    return panel;
}

#endif
