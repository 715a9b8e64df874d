/* What the selection algorithms share. Each processes one *block* at a time: slices that are
   adjacent along one output dimension. By the length of a slice, the algorithm is

     short_slices.c    a comparator network, with one slice in each vector lane
     medium_slices.c   quickselect on a copy of the slice
     long_slices.c     passes over the input that narrow an interval of keys around each rank */
#ifndef MM_OPS_SELECT_SELECTION_H
#define MM_OPS_SELECT_SELECTION_H

#include "dispatch/isa.h"
#include "iter/pack.h"
#include "ops/select/ranks.h"
#include "runtime/runner.h"

enum {
    /* More quantiles are computed in batches, which bounds the memory. */
    MM_MAX_BATCH_QUANTILES = 256,
    /* The largest buffer of keys. A thread has two, within the bound of 4 MiB. */
    MM_MAX_KEY_BUFFER_BYTES = 1280 * KIB,
    /* Up to this size of a slice, quickselect finds a median faster than sampling does. */
    MM_MAX_MEDIAN_COPY_BYTES = L2_BUDGET_BYTES,
};

typedef struct {
    const mm_isa *isa;
    const mm_select_kernels *kernels;
    const mm_key_kernels *key_kernels;
    mm_runner *runner;
    const mm_outputs *outputs;
    int64_t min_count; /* at least 1 */

    /* The current batch. `quantile_order` lists its indices by ascending probability. */
    const mm_quantile_params *params;
    intptr_t first_quantile;
    int quantile_count;
    uint8_t quantile_order[MM_MAX_BATCH_QUANTILES];

    /* Indices into iter.dims, innermost first. Neither list is empty. */
    int output_dim_count, reduced_dim_count;
    uint8_t output_dims[MM_MAX_DIMS], reduced_dims[MM_MAX_DIMS];

    /* Set by the algorithm. Blocks lie along output_dims[0]. */
    intptr_t max_block_slices, blocks_per_row, block_count;
    mm_packing packing;
    intptr_t max_tile_length; /* in elements of one slice */

    mm_iter iter;
} mm_selection;

typedef struct {
    mm_cursor cursor; /* of the first element of its first slice */
    intptr_t slice_count;
    intptr_t output_offsets[MM_MAX_OUTPUTS];
} mm_slice_block;

/* ---- selection.c ---- */

MM_DEFINE_KERNEL_LOOKUP(select)

INLINE const mm_key_kernels *mm_get_key_kernels(const mm_isa *isa, int size) {
    return mm_get_select_kernels(isa, mm_get_key_type(size))->key_kernels;
}

extern const mm_quantile_params mm_median_params;

/* Sets every member except `runner`, the batch and those that the algorithm sets. */
void mm_init_selection(mm_selection *selection, const mm_isa *isa, const mm_input *input,
                       const mm_quantile_params *params, const mm_outputs *outputs);
void mm_start_batch(mm_selection *selection, intptr_t first_quantile);

/* Of quantile `index` of the batch. */
INLINE double mm_get_probability(const mm_selection *selection, int index) {
    return selection->params->probabilities[selection->first_quantile + index];
}

INLINE mm_rank_position mm_get_rank_position(const mm_selection *selection, int index,
                                             intptr_t valid_count) {
    return mm_compute_rank_position(selection->params->method, mm_get_probability(selection, index),
                                    valid_count);
}

INLINE const mm_dim *mm_get_block_dim(const mm_selection *selection) {
    return &selection->iter.dims[selection->output_dims[0]];
}

INLINE const mm_dim *mm_get_reduced_dim(const mm_selection *selection, int index) {
    return &selection->iter.dims[selection->reduced_dims[index]];
}

/* Whether adjacent slices are closer in memory than adjacent elements of a slice. */
INLINE bool mm_has_interleaved_slices(const mm_selection *selection) {
    return selection->output_dims[0] < selection->reduced_dims[0];
}

/* A bump allocator: takes `bytes` from the memory at *next. Starting from 0 measures a layout. */
INLINE void *mm_allocate_buffer(uintptr_t *next, size_t bytes) {
    void *buffer = (void *)*next;
    *next += round_up_to_cache_line(bytes);
    return buffer;
}

/* ---- blocks.c ---- */

void mm_divide_into_blocks(mm_selection *selection, intptr_t max_block_slices);
void mm_locate_block(mm_slice_block *block, const mm_selection *selection, intptr_t index);

typedef void mm_block_fn(const void *context, const mm_slice_block *block, int thread);

/* Calls `process_block` for blocks 0 to block_count - 1, in parallel. They take `cycles` in all. */
void mm_process_blocks(const mm_selection *selection, intptr_t block_count, double cycles,
                       mm_block_fn *process_block, const void *context);

/* The cursor of element `index` of the block's first slice. It also returns that element's
   coordinates along the two innermost reduced dimensions. */
mm_cursor mm_locate_element(const mm_selection *selection, const mm_slice_block *block,
                            intptr_t index, intptr_t coordinates[2]);

/* Prepares tiles that have a row for each slice of a block, and about `max_length` columns. A tile
   must begin and end at a multiple of mm_get_tile_granularity(). */
void mm_plan_row_tiles(mm_selection *selection, intptr_t max_length);

INLINE intptr_t mm_get_tile_granularity(const mm_selection *selection) {
    return selection->packing.outer_col_dim < 0 ? 1 : mm_get_reduced_dim(selection, 0)->length;
}

/* Loads the longest such tile that starts at element `begin` and ends by element `end`. */
void mm_load_row_tile(mm_tile *tile, const mm_selection *selection, const mm_slice_block *block,
                      char *pack_buffers, intptr_t begin, intptr_t end);

/* ---- The algorithms. Each computes the current batch for every slice. ---- */

/* These estimate the cycles for one slice. */
double mm_estimate_network_cycles(const mm_selection *selection);
double mm_estimate_quickselect_cycles(const mm_selection *selection);
double mm_estimate_sampling_cycles(const mm_selection *selection);

/* `cycles` is the estimate for all slices. */
void mm_select_short_slices(mm_selection *selection, double cycles);
void mm_select_medium_slices(mm_selection *selection, double cycles);
void mm_select_long_slices(mm_selection *selection, double cycles, bool forces_radix_selection);

#endif
