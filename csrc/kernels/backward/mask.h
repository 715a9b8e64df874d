/* The kernels that write a byte of 1 for each element that matches the forward result, else 0. */
#ifndef MM_KERNELS_BACKWARD_MASK_H
#define MM_KERNELS_BACKWARD_MASK_H

#include "kernels/backward/matches.h"
#include "kernels/reduce/find.h"

/* The vectors, and the elements, whose bools fill one vector of bytes. */
enum {
    VECTORS_PER_STORE = SIMD_IS_SCALAR ? 1 : ELEM_SIZE,
    COLS_PER_STORE = VECTORS_PER_STORE * LANES
};

INLINE void store_mask(mm_filter_kind filter, const tile_reader *row_reader, bool is_inner,
                       intptr_t col, char *out, int vector_count) {
    lane_mask matches[VECTORS_PER_STORE];
    FOR_UNROLLED (v, vector_count) prefetch_input(filter, row_reader, col, v);
    FOR_UNROLLED (v, vector_count)
        matches[v] = read_matches(filter, row_reader, is_inner, col + v * LANES);
    simd_prefetch(out + col, PREFETCH_OUTPUT);
    simd_store_bool_mask(vec, out + col, matches, vector_count);
}

INLINE void write_mask_rows(mm_filter_kind filter, const tile_reader *reader, const mm_tile *tile,
                            bool is_inner, int vector_count) {
    const intptr_t step = vector_count * LANES;
    const intptr_t last_col = reader->cols - step;
    const intptr_t out_stride = tile->out_stride;
    char *out = tile->out;
    for (intptr_t row = 0; row < reader->rows; row++) {
        elem forward_result;
        const tile_reader row_reader = make_row_reader(reader, is_inner, row, &forward_result);
        simd_optimizer_barrier(out);
        for (intptr_t col = 0; col < last_col; col += step)
            store_mask(filter, &row_reader, is_inner, col, out, vector_count);
        store_mask(filter, &row_reader, is_inner, last_col, out, vector_count);
        out += out_stride;
    }
}

INLINE void run_mask(mm_filter_kind filter, tile_reader *reader, const mm_reduce_args *args,
                     bool is_inner) {
    reader->prefetch_distance = choose_prefetch_distance(reader);
    if (filter != FILTER_NONE || reader->cols < COLS_PER_STORE)
        write_mask_rows(filter, reader, &args->tile, is_inner, 1);
    else write_mask_rows(filter, reader, &args->tile, is_inner, VECTORS_PER_STORE);
}

DEFINE_BACKWARD_KERNEL(write_mask, run_mask)

/* ---- Adjacent rows of a few elements, which are read as one long row. ---- */

/* For COLS_PER_STORE records of `width` elements. A shuffle repeats each of `forward_results` for
   the lanes of its record. */
INLINE void store_record_masks(const tile_reader *reader, const vec *forward_results, char *out,
                               int width, bool may_be_nan) {
    FOR_UNROLLED (store, width) {
        lane_mask matches[VECTORS_PER_STORE];
        FOR_UNROLLED (i, VECTORS_PER_STORE) {
            const int v = store * VECTORS_PER_STORE + i;
            const uvec shuffle_indices =
                ((uvec)make_lane_indices() + (uelem)(v % width * LANES)) / (uelem)width;
            const vec targets = simd_permute(forward_results[v / width], shuffle_indices);
            prefetch_input(FILTER_NONE, reader, 0, v);
            matches[i] =
                find_matching_lanes(load_vector(reader, 0, v * LANES), targets, may_be_nan);
        }
        simd_prefetch(out, PREFETCH_OUTPUT + store * COLS_PER_STORE);
        simd_store_bool_mask(vec, out + store * COLS_PER_STORE, matches, VECTORS_PER_STORE);
    }
}

INLINE void run_record_mask(const mm_reduce_args *args, int width) {
    MM_ASSERT(args->is_inner && args->tile.filter.kind == FILTER_NONE);
    MM_ASSERT(args->tile.cols == width && args->tile.rows >= COLS_PER_STORE);
    tile_reader reader = make_tile_reader(args);
    /* The input is one of three streams. */
    reader.prefetch_distance =
        MIN(PREFETCH_ADJACENT_ROWS, 2 * mm_prefetch_tuning.max_stream_distance);
    const unaligned_elem *all_results = get_forward_results(args, 0);
    char *out = args->tile.out;
    for (intptr_t next_row = 0; next_row < reader.rows; next_row += COLS_PER_STORE) {
        const intptr_t row = MIN(next_row, reader.rows - COLS_PER_STORE);
        tile_reader records = reader;
        records.data += row * width * ELEM_SIZE;
        simd_optimizer_barrier(records.data);
        vec results[VECTORS_PER_STORE];
        vec max_magnitude = splat(0); /* a NaN if any result is */
        FOR_UNROLLED (v, VECTORS_PER_STORE) {
            if (v * SIMD_BYTES % CACHE_LINE == 0)
                simd_prefetch((uintptr_t)(all_results + row) + reader.prefetch_distance,
                              v * SIMD_BYTES);
            results[v] = load_elements(all_results + row + v * LANES);
            max_magnitude = simd_max(max_magnitude, results[v] & ELEM_MAX);
        }
        if (IS_FLOAT && simd_is_any_set(vec, find_nan_lanes(max_magnitude)))
            store_record_masks(&records, results, out + row * width, width, true);
        else store_record_masks(&records, results, out + row * width, width, false);
    }
}

NOINLINE void write_record_mask(const mm_reduce_args *args) {
    _Static_assert(MM_MAX_RECORD_MASK_COLS == 4, "each width has a case");
    if (args->tile.cols == 2) run_record_mask(args, 2);
    else if (args->tile.cols == 3) run_record_mask(args, 3);
    else run_record_mask(args, 4);
}

#endif
