#include "kernels/reduce/row_panels.h"

#include "runtime/tuning.h"

enum {
    /* Fewer streams store the accumulators too often, and more overwhelm the prefetcher. */
    STREAM_COUNT = 12,
    /* The rows of a mask are streams too, and slower ones. */
    MASKED_STREAM_COUNT = 4,
    /* A shorter row ends before a prefetch within it has paid off. */
    MIN_STREAM_ROW_BYTES = 1536,
    /* Up to this stride, a panel with twice the rows still fills only half of L1. */
    MAX_CLOSE_STRIDE = 768,
    /* Streams that lie within CONFLICT_BYTES of a multiple of this compete for the sets of L1. */
    CACHE_SET_PERIOD = 4 * KIB,
    CONFLICT_BYTES = 128,
};

/* Whether a stream maps to the same cache sets as one of the next `stream_count` streams. */
INLINE bool has_cache_set_conflict(uintptr_t stream_stride, int stream_count) {
    bool has_conflict = false;
    for (int i = 1; i <= stream_count; i++)
        has_conflict |=
            (i * stream_stride + CONFLICT_BYTES) % CACHE_SET_PERIOD < 2 * CONFLICT_BYTES;
    return has_conflict;
}

/* The rows of a panel set the distance between streams, so another count often avoids
   a conflict. */
INLINE intptr_t choose_interleaved_panel_rows(intptr_t rows, uintptr_t row_stride) {
    static const int candidates[] = {STREAM_COUNT, STREAM_COUNT + 2, STREAM_COUNT - 2};
    for (int i = 0; i < 3; i++) {
        if (!has_cache_set_conflict(row_stride * (rows / candidates[i]), 4)) return candidates[i];
    }
    return has_cache_set_conflict(row_stride, 2) ? STREAM_COUNT / 2 : STREAM_COUNT;
}

mm_row_panels mm_choose_row_panels(intptr_t rows, intptr_t row_bytes, intptr_t row_stride,
                                   int element_size, bool is_ordered, bool has_mask) {
    /* In a panel of adjacent narrow rows there is one stream, which is prefetched a panel ahead.
       With a mask, that is faster than the few rows of an interleaved panel. */
    const bool has_small_gaps =
        row_stride > 4 * CACHE_LINE && row_stride <= row_bytes + row_bytes / 4;
    const bool are_rows_streams =
        row_bytes > MIN_STREAM_ROW_BYTES || (has_small_gaps && !is_ordered && !has_mask);
    const bool are_rows_close = !are_rows_streams && abs64(row_stride) <= MAX_CLOSE_STRIDE;
    intptr_t panel_rows = are_rows_close ? 2 * STREAM_COUNT : STREAM_COUNT;
    const intptr_t distance =
        are_rows_streams ? mm_prefetch_tuning.panel_distance : panel_rows * row_stride;
    if (rows * row_bytes <= L1_BUDGET_BYTES) return (mm_row_panels){rows, distance, 0};

    if (are_rows_streams && !is_ordered && rows >= 2 * STREAM_COUNT) {
        if (has_mask)
            return (mm_row_panels){MASKED_STREAM_COUNT, distance * element_size,
                                   rows / MASKED_STREAM_COUNT};
        panel_rows = choose_interleaved_panel_rows(rows, row_stride);
        return (mm_row_panels){panel_rows, distance, rows / panel_rows};
    }
    if (!are_rows_close && has_cache_set_conflict(row_stride, 2)) panel_rows /= 2;
    return (mm_row_panels){panel_rows, distance, 0};
}
