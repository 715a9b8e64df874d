/* One tile of a window reduction, and the steps that compute it. */
#ifndef MM_OPS_WINDOW_TILE_H
#define MM_OPS_WINDOW_TILE_H

#include "iter/strided_view.h"
#include "ops/window/plan.h"

/* The buffers of one component. Each pass reads `entries`, may use `scratch` and `suffixes`, and
   writes `spare`, which then becomes `entries`. */
typedef struct {
    char *entries, *spare, *scratch, *suffixes;
    char *totals;
} mm_window_buffers;

typedef struct {
    const mm_window_plan *plan;
    char *workspace;
    mm_window_buffers buffers[MM_MAX_WINDOW_COMPONENTS];

    struct {
        intptr_t first_window, window_count;
        intptr_t start, extent; /* the box to load, which may include padding */
    } dims[MM_MAX_DIMS];

    /* The array of counts starts with this many counts of a window that has no padding. */
    intptr_t full_count_length;
    bool has_needed_keys; /* whether raw extrema failed for an earlier tile of the task */
} mm_window_tile;

/* Entries of the shape (outer_count, rows, cols), with contiguous rows. Strides are in bytes. */
typedef struct {
    char *data;
    intptr_t outer_stride, row_stride;
} mm_window_operand;

/* A pass reduces the `extent` rows of `src` to the `window_count` rows of `dst`. */
typedef struct {
    mm_window_operand dst, src;
    intptr_t outer_count, extent, cols;
    intptr_t size, step, window_count;
    intptr_t before;  /* the rows that the first window lacks; the last may also be clipped */
    bool reads_input; /* and not a buffer */

    /* For the fused kernels of a float sum. */
    bool reads_elements;                   /* which needs wide rows */
    const mm_window_result_params *result; /* optional: see mm_can_write_window_results */
} mm_window_pass;

/* Lifts the box of `tile` into the entries of each of `components`, from `first_entry` on. */
void mm_load_window_box(const mm_window_tile *tile, const mm_window_component *components,
                        int component_count, intptr_t first_entry);

/* The pass along dimension `d`, from buffers->entries to buffers->spare. */
mm_window_pass mm_get_window_pass(const mm_window_tile *tile, int d, int entry_size,
                                  const mm_window_buffers *buffers);

/* Runs `pass`, and swaps buffers->entries with buffers->spare. */
void mm_slide_windows(const mm_window_plan *plan, const mm_window_component *component,
                      mm_window_buffers *buffers, const mm_window_pass *pass);

/* Whether the last kernel of `pass`, which has its `result` set, can be the one that uses that. */
bool mm_can_write_window_results(const mm_window_plan *plan, const mm_window_pass *pass);

/* Computes and stores a tile without order keys. Returns false if its results need them. */
bool mm_try_raw_window_extrema(mm_window_tile *tile);

/* Computes a tile of a plain float sum. Returns whether it has also stored the results. */
bool mm_compute_window_float_sums(mm_window_tile *tile);

/* The part of an output that `tile` computes. */
void mm_init_window_output_view(mm_strided_view *view, const mm_window_tile *tile, mm_array array);

/* Merges `rows` contiguous rows of `cols` entries at `src` into the row `dst`, which may be `seed`.
   The row `seed` takes part too. */
void mm_fold_window_rows(const mm_window_plan *plan, const mm_window_component *component,
                         const mm_window_buffers *buffers, char *dst, const char *seed,
                         const char *src, intptr_t rows, intptr_t cols);

/* Sets `rows` by `cols` entries to the identity. The rows are `dst_cols` entries apart. */
void mm_fill_window_identity(const mm_window_plan *plan, const mm_window_component *component,
                             char *dst, intptr_t dst_cols, intptr_t rows, intptr_t cols);

/* The elements in the shortest window of a tile, and in one that has no padding. */
typedef struct {
    double min, full;
} mm_window_count_range;

mm_window_count_range mm_get_window_count_range(const mm_window_tile *tile);

/* Writes the results of a tile whose passes are complete. Sets *failed_index if it fails. */
mm_status mm_store_window_tile(mm_window_tile *tile, int *failed_index);

INLINE mm_axis_range mm_get_clipped_box_range(const mm_window_tile *tile, int d) {
    return mm_clip_to_axis(tile->dims[d].start, tile->dims[d].extent,
                           tile->plan->iter.dims[d].length);
}

/* Removes the padding from the box of `tile` along dimension `d`. */
INLINE void mm_clip_window_box(mm_window_tile *tile, int d) {
    const mm_axis_range range = mm_get_clipped_box_range(tile, d);
    tile->dims[d].start = range.start;
    tile->dims[d].extent = range.length;
}

/* The entries in one coordinate of dimension `d`. */
INLINE intptr_t mm_count_inner_entries(const mm_window_tile *tile, int d) {
    intptr_t entry_count = 1;
    for (int inner = 0; inner < d; inner++) entry_count *= tile->dims[inner].extent;
    return entry_count;
}

/* Sets `rows` by `cols` values of `size` bytes. The rows are `dst_cols` values apart. */
INLINE void mm_fill_window_plane(const mm_window_plan *plan, char *dst, intptr_t dst_cols,
                                 intptr_t rows, intptr_t cols, int size, const void *value) {
    const mm_matrix_view dst_view = {dst, dst_cols * size, size};
    const mm_matrix_view value_view = {(char *)value, 0, 0};
    mm_get_sized_copy_kernels(plan->isa->copy_kernels, size)
        ->copy_matrix(&dst_view, &value_view, rows, cols, NULL);
}

#endif
