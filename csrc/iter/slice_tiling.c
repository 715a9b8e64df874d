#include "iter/slice_tiling.h"

enum {
    /* A transposing copy is fastest for a multiple of this many slices. */
    TRANSPOSE_SLICES = 16,
    /* Short slices share a block up to this size, which amortizes the cost of locating it. */
    PREFERRED_BLOCK_ELEMENTS = 8192,
    /* Each shard adds a state to merge. So a thread gets several, to balance its speed with the
       others, only if they are this many times their minimum length. */
    LONG_SHARD_FACTOR = 32,
    MAX_SHARDS_PER_THREAD = 4,
};

/* The first dimension with `role` from `begin` on, or -1. */
static int find_dim(const mm_iter *iter, mm_dim_role role, int begin) {
    for (int d = begin; d < iter->ndim; d++) {
        if (iter->dims[d].role == role) return d;
    }
    return -1;
}

static int find_or_append_dim(mm_iter *iter, mm_dim_role role) {
    const int d = find_dim(iter, role, 0);
    return d >= 0 ? d : mm_append_unit_dim(iter, role);
}

/* A stable insertion sort, which leaves the output dimensions, of index stride 0, in order. */
static void sort_dims_by_index_stride(mm_iter *iter) {
    mm_dim *dims = iter->dims;
    for (int i = 1; i < iter->ndim; i++) {
        const mm_dim dim = dims[i];
        int d = i;
        for (; d > 0 && dims[d - 1].strides[OPERAND_INDEX] > dim.strides[OPERAND_INDEX]; d--)
            dims[d] = dims[d - 1];
        dims[d] = dim;
    }
}

void mm_init_slice_tiling(mm_slice_tiling *tiling, const mm_iter_params *params) {
    MM_ASSERT(params->slice_array_count <= MM_MAX_SLICE_ARRAYS && !params->ordered_axes);
    mm_iter *iter = &tiling->iter;
    mm_init_iter(iter, params);
    MM_ASSERT(iter->slice_count > 0 && iter->reduction_length > 0);
    if (params->tracks_indices) sort_dims_by_index_stride(iter);
    tiling->params = params;
    tiling->slice_dim = find_or_append_dim(iter, ROLE_OUTPUT);
    tiling->run_dim = find_or_append_dim(iter, ROLE_REDUCED);
    tiling->outer_run_dim = find_dim(iter, ROLE_REDUCED, tiling->run_dim + 1);
    const mm_dim *slice_dim = &iter->dims[tiling->slice_dim];
    for (int i = 0; i < params->slice_array_count; i++) {
        tiling->slice_strides[i] =
            slice_dim->length > 1 ? mm_get_slice_stride(iter, params->slice_strides[i], slice_dim)
                                  : 0;
    }
}

/* Interleaved slices share a block, so that each cache line is read about once. */
static intptr_t choose_min_block_slices(const mm_slice_tiling *tiling, intptr_t max_slices) {
    const mm_dim *slice_dim = &tiling->iter.dims[tiling->slice_dim];
    const mm_dim *run_dim = &tiling->iter.dims[tiling->run_dim];
    if (abs64(slice_dim->strides[OPERAND_DATA]) >= abs64(run_dim->strides[OPERAND_DATA])) return 1;
    const intptr_t preferred = MAX(TRANSPOSE_SLICES, CACHE_LINE / tiling->iter.element_size);
    return MIN(slice_dim->length, MIN(preferred, max_slices));
}

void mm_size_slice_tiles(mm_slice_tiling *tiling, const mm_tile_limits *limits) {
    const mm_iter *iter = &tiling->iter;
    const intptr_t run_length = iter->dims[tiling->run_dim].length;
    const intptr_t slice_dim_length = iter->dims[tiling->slice_dim].length;
    const intptr_t min_slices = choose_min_block_slices(tiling, limits->max_slices);
    const bool concatenates_runs = tiling->outer_run_dim >= 0 &&
                                   run_length < limits->min_run_length &&
                                   run_length <= limits->max_packed_elements / min_slices / 2;
    MM_ASSERT(limits->max_slices > 0 && !(limits->is_transposed && tiling->outer_run_dim >= 0));
    tiling->packing = limits->is_transposed
                          ? mm_choose_packing(iter, tiling->run_dim, tiling->slice_dim, -1)
                          : mm_choose_packing(iter, tiling->slice_dim, tiling->run_dim,
                                              concatenates_runs ? tiling->outer_run_dim : -1);
    const intptr_t max_elements = mm_uses_buffers(iter, &tiling->packing)
                                      ? limits->max_packed_elements
                                      : limits->max_elements;
    const intptr_t max_length = limits->is_transposed ? run_length : max_elements / min_slices;

    intptr_t *extents = tiling->extents;
    for (int d = 0; d < iter->ndim; d++) extents[d] = 1;
    if (concatenates_runs) {
        extents[tiling->run_dim] = run_length;
        extents[tiling->outer_run_dim] = mm_compute_split_length(
            iter->dims[tiling->outer_run_dim].length, max_length / run_length);
        tiling->tile_length = run_length * extents[tiling->outer_run_dim];
    } else {
        extents[tiling->run_dim] = mm_compute_split_length(run_length, max_length);
        tiling->tile_length = extents[tiling->run_dim];
    }
    intptr_t slice_count = MIN(max_elements, PREFERRED_BLOCK_ELEMENTS) / tiling->tile_length;
    if (slice_count > TRANSPOSE_SLICES) slice_count &= -TRANSPOSE_SLICES;
    tiling->block_slices =
        CLAMP(slice_count, min_slices, MIN(limits->max_slices, slice_dim_length));
    extents[tiling->slice_dim] = tiling->block_slices;

    tiling->block_count = 1;
    tiling->tile_count = 1;
    for (int d = 0; d < iter->ndim; d++) {
        const intptr_t count = ceil_div(iter->dims[d].length, extents[d]);
        if (iter->dims[d].role == ROLE_OUTPUT) tiling->block_count *= count;
        else tiling->tile_count *= count;
    }
    const intptr_t rows = limits->is_transposed ? tiling->tile_length : tiling->block_slices;
    const intptr_t cols = limits->is_transposed ? tiling->block_slices : tiling->tile_length;
    mm_size_pack_buffers(&tiling->packing, iter, rows, cols, false);
}

void mm_schedule_shards(mm_slice_tiling *tiling, int thread_count, double cycles,
                        intptr_t min_shard_length) {
    const int task_count = mm_choose_task_count(cycles, thread_count);
    const intptr_t max_shards =
        MIN(tiling->tile_count, tiling->iter.reduction_length / min_shard_length);
    const intptr_t long_shard_count =
        tiling->iter.reduction_length / min_shard_length / LONG_SHARD_FACTOR;
    const intptr_t shards_per_thread =
        CLAMP(long_shard_count / thread_count, 1, MAX_SHARDS_PER_THREAD);
    /* Blocks that do not divide evenly among the threads need more shards. */
    const bool is_balanced = tiling->block_count == 1 || tiling->block_count % thread_count == 0;
    const intptr_t total_count =
        thread_count * (is_balanced ? shards_per_thread : MAX_SHARDS_PER_THREAD);
    const intptr_t requested = ceil_div(MIN(task_count, total_count), tiling->block_count);
    tiling->shard_count = CLAMP(requested, 1, max_shards);
    tiling->task_count = (int)MIN(task_count, tiling->block_count * tiling->shard_count);
    tiling->thread_count = MIN(thread_count, tiling->task_count);
}

/* Removes the digit of dimension `d` from the mixed-radix `index`, and returns its coordinate. */
INLINE intptr_t pop_coordinate(const mm_slice_tiling *tiling, int d, intptr_t *index) {
    if (*index == 0) return 0;
    const intptr_t radix = ceil_div(tiling->iter.dims[d].length, tiling->extents[d]);
    const intptr_t digit = *index % radix;
    *index /= radix;
    return digit * tiling->extents[d];
}

void mm_locate_shard(mm_shard *shard, const mm_slice_tiling *tiling, intptr_t index) {
    const mm_iter *iter = &tiling->iter;
    const mm_iter_params *params = tiling->params;
    const intptr_t index_in_block = index % tiling->shard_count;
    intptr_t block_index = index / tiling->shard_count;
    shard->index = index;
    shard->origin = iter->origin;
    shard->tile_begin = mm_get_range_begin(tiling->tile_count, index_in_block, tiling->shard_count);
    shard->tile_end =
        mm_get_range_begin(tiling->tile_count, index_in_block + 1, tiling->shard_count);
    for (int i = 0; i < params->slice_array_count; i++)
        shard->slice_offsets[i] = mm_get_slice_origin(iter, params->slice_strides[i]);

    for (int d = 0; d < iter->ndim; d++) {
        const mm_dim *dim = &iter->dims[d];
        if (dim->role != ROLE_OUTPUT) continue;
        const intptr_t coordinate = pop_coordinate(tiling, d, &block_index);
        if (d == tiling->slice_dim)
            shard->slice_count = MIN(tiling->block_slices, dim->length - coordinate);
        if (coordinate == 0) continue;
        mm_advance_cursor(&shard->origin, dim, coordinate);
        for (int i = 0; i < params->slice_array_count; i++)
            shard->slice_offsets[i] +=
                coordinate * mm_get_slice_stride(iter, params->slice_strides[i], dim);
    }
}

typedef struct {
    const mm_runner *runner;
    const mm_slice_tiling *tiling;
    mm_shard_fn *process_shard;
    void *context;
} shard_loop;

static void run_shard_task(void *context, intptr_t task, int thread) {
    const shard_loop *loop = context;
    const mm_slice_tiling *tiling = loop->tiling;
    const intptr_t total_count = tiling->block_count * tiling->shard_count;
    const intptr_t begin = mm_get_range_begin(total_count, task, tiling->task_count);
    const intptr_t end = mm_get_range_begin(total_count, task + 1, tiling->task_count);
    for (intptr_t index = begin; index < end && !mm_has_failed(loop->runner); index++) {
        mm_shard shard;
        mm_locate_shard(&shard, tiling, index);
        loop->process_shard(loop->context, &shard, thread);
    }
}

void mm_for_each_shard(mm_runner *runner, const mm_slice_tiling *tiling, mm_shard_fn *process_shard,
                       void *context) {
    shard_loop loop = {runner, tiling, process_shard, context};
    mm_parallel_for(runner, tiling->task_count, run_shard_task, &loop);
}

intptr_t mm_load_shard_tile(mm_tile *tile, const mm_slice_tiling *tiling, const mm_shard *shard,
                            intptr_t tile_index, char *buffers) {
    const mm_iter *iter = &tiling->iter;
    mm_cursor cursor = shard->origin;
    intptr_t length = 1;
    for (int d = 0; d < iter->ndim; d++) {
        const mm_dim *dim = &iter->dims[d];
        if (dim->role != ROLE_REDUCED) continue;
        const intptr_t coordinate = pop_coordinate(tiling, d, &tile_index);
        mm_advance_cursor(&cursor, dim, coordinate);
        length *= MIN(tiling->extents[d], dim->length - coordinate);
    }
    const bool is_transposed = tiling->packing.col_dim == tiling->slice_dim;
    const intptr_t rows = is_transposed ? length : shard->slice_count;
    const intptr_t cols = is_transposed ? shard->slice_count : length;
    mm_load_tile(tile, iter, &tiling->packing, buffers, &cursor, rows, cols);
    return (intptr_t)cursor.offsets[OPERAND_INDEX];
}
