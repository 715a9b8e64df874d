/* Tiles in which each row belongs to one slice, for functions whose state for a slice is too large
   for a lane of a vector.

   A *block* is some adjacent slices, and a sequence of tiles covers its elements. A *shard* is a
   range of that sequence: a block has several if there are too few blocks for the threads. */
#ifndef MM_ITER_SLICE_TILING_H
#define MM_ITER_SLICE_TILING_H

#include "iter/pack.h"
#include "runtime/runner.h"

enum { MM_MAX_SLICE_ARRAYS = 2 };

typedef struct {
    intptr_t max_elements, max_packed_elements; /* of a tile that is read in place, or packed */
    intptr_t max_slices;                        /* of a block */
    intptr_t min_run_length;                    /* shorter runs of a slice are concatenated */
    /* Whether each column is a whole slice instead. There must be one reduced dimension. */
    bool is_transposed;
} mm_tile_limits;

typedef struct {
    mm_iter iter;
    const mm_iter_params *params;
    int slice_dim, run_dim; /* the innermost output dimension and reduced dimension */
    int outer_run_dim;      /* the next reduced dimension, or -1 */
    /* For each slice array, the bytes between adjacent slices of a block. */
    intptr_t slice_strides[MM_MAX_SLICE_ARRAYS];

    /* Set by mm_size_slice_tiles. */
    mm_packing packing;
    intptr_t extents[MM_MAX_DIMS];      /* of a tile */
    intptr_t block_slices, tile_length; /* at most; the length is in elements of one slice */
    intptr_t block_count, tile_count;   /* the latter for each block */

    /* Set by mm_schedule_shards. */
    intptr_t shard_count; /* for each block */
    int task_count;
    int thread_count; /* those that can get a task, and so need workspace */
} mm_slice_tiling;

typedef struct {
    intptr_t index; /* shard_count * the index of the block + the index within the block */
    mm_cursor origin;
    intptr_t slice_count;
    intptr_t slice_offsets[MM_MAX_SLICE_ARRAYS]; /* of the first slice, in each slice array */
    intptr_t tile_begin, tile_end;
} mm_shard;

/* The input must not be empty, and `params` must outlive `tiling`. If params->tracks_indices, the
   tiles cover each slice in C order; otherwise in memory order. */
void mm_init_slice_tiling(mm_slice_tiling *tiling, const mm_iter_params *params);

void mm_size_slice_tiles(mm_slice_tiling *tiling, const mm_tile_limits *limits);

/* Divides a call of `cycles` among the threads. A block is split only into shards of about
   `min_shard_length` or more elements of each slice. */
void mm_schedule_shards(mm_slice_tiling *tiling, int thread_count, double cycles,
                        intptr_t min_shard_length);

void mm_locate_shard(mm_shard *shard, const mm_slice_tiling *tiling, intptr_t index);

typedef void mm_shard_fn(void *context, const mm_shard *shard, int thread);

void mm_for_each_shard(mm_runner *runner, const mm_slice_tiling *tiling, mm_shard_fn *process_shard,
                       void *context);

/* Loads tile `tile_index` of the block of `shard`. `buffers` is as for mm_load_tile. If indices are
   tracked, returns that of the tile's first element within its slice. */
intptr_t mm_load_shard_tile(mm_tile *tile, const mm_slice_tiling *tiling, const mm_shard *shard,
                            intptr_t tile_index, char *buffers);

#endif
