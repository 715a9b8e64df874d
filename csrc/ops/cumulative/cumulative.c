/* Cumulative extrema. A *block* is a group of slices that one tile spans. If there are too few
   blocks for the threads, the scanned axis is also split into *shards*: a first pass reduces each
   shard, and the second scans it from the merged states of the shards before it. */
#include "minmax/cumulative.h"

#include "iter/pack.h"
#include "kernels/cumulative/kernels.h"
#include "ops/finalize.h"
#include "runtime/runner.h"

MM_DEFINE_KERNEL_LOOKUP(cumulative)

enum {
    MIN_ROW_BYTES = 32,          /* shorter rows leave lanes idle, so a transposition is cheaper */
    MIN_INNER_SCAN_LENGTH = 32,  /* shorter rows spend more time on shuffles than on that */
    MIN_BLOCK_BYTES = 1 * KIB,   /* narrower blocks of an outer scan defeat the prefetcher */
    MAX_BLOCK_BYTES = 16 * KIB,  /* the carries of an outer scan stay in L1 */
    MIN_TILE_ROWS = 4,           /* an outer scan loads its carries once for this many rows */
    MIN_SHARD_LENGTH_RATIO = 16, /* to the number of shards, whose states each shard merges */
};

typedef struct {
    mm_runner runner;
    mm_iter iter;
    mm_packing packing;
    const mm_isa *isa;
    const mm_cumulative_kernels *kernels;
    const mm_extremum_scan *extremum;
    const mm_output *output;
    mm_array empty_mask; /* optional */
    intptr_t min_count;  /* 0 if no result can be empty */

    mm_scan_direction direction;
    int scan_dim, slice_dim;
    intptr_t block_extent, block_count; /* slices in a block; blocks in the input */
    intptr_t tile_length, shard_length; /* along the scanned axis */
    intptr_t shard_count, blocks_per_task;

    size_t state_bytes, tile_bytes, thread_bytes;
    char *thread_memory, *shard_states;
} scan_context;

/* What is known of the slices of a block. */
typedef struct {
    intptr_t *missing_counts; /* see mm_cumulative_kernels.find_empty */
    char *carries;
} scan_state;

/* One shard of one block. */
typedef struct {
    mm_cursor cursor;
    intptr_t empty_mask_offset;
    intptr_t slice_count, length;
} scan_region;

/* ---- Planning ---- */

/* The innermost output dimension that fills a row, or else the longest. */
static int choose_slice_dim(mm_iter *iter) {
    int longest = -1;
    for (int d = 0; d < iter->ndim; d++) {
        if (iter->dims[d].role != ROLE_OUTPUT) continue;
        if (iter->dims[d].length >= MIN_ROW_BYTES / iter->element_size) return d;
        if (longest < 0 || iter->dims[d].length > iter->dims[longest].length) longest = d;
    }
    return longest >= 0 ? longest : mm_append_unit_dim(iter, ROLE_OUTPUT);
}

static void choose_direction(scan_context *context) {
    mm_iter *iter = &context->iter;
    context->scan_dim = 0;
    while (iter->dims[context->scan_dim].role != ROLE_ORDERED) context->scan_dim++;
    context->slice_dim = choose_slice_dim(iter);
    const intptr_t length = iter->dims[context->scan_dim].length;
    const intptr_t slice_count = iter->dims[context->slice_dim].length;
    const bool is_inner = slice_count < MIN_ROW_BYTES / iter->element_size
                              ? length > slice_count
                              : context->scan_dim == 0 && length >= MIN_INNER_SCAN_LENGTH;
    context->direction = is_inner ? SCAN_INNER : SCAN_OUTER;
    context->packing = is_inner
                           ? mm_choose_packing(iter, context->slice_dim, context->scan_dim, -1)
                           : mm_choose_packing(iter, context->scan_dim, context->slice_dim, -1);
}

static void choose_extents(scan_context *context, double cycles) {
    const mm_iter *iter = &context->iter;
    const int thread_count = context->runner.thread_count;
    const intptr_t length = iter->dims[context->scan_dim].length;
    const intptr_t slice_count = iter->dims[context->slice_dim].length;
    const intptr_t outer_count = iter->slice_count / slice_count;
    const bool is_buffered = mm_uses_buffers(iter, &context->packing) || context->min_count;
    const intptr_t capacity =
        (is_buffered ? PACK_BUFFER_BYTES : L2_BUDGET_BYTES) / iter->element_size;

    intptr_t extent;
    if (context->direction == SCAN_INNER) {
        /* Slices that share cache lines belong to one tile. */
        const intptr_t min_extent = context->slice_dim < context->scan_dim ? MIN_ROW_BYTES : 1;
        extent = MAX(capacity / length, min_extent);
    } else {
        const intptr_t max_extent =
            MIN(MAX_BLOCK_BYTES / iter->element_size, capacity / MIN_TILE_ROWS);
        intptr_t split_count = ceil_div(slice_count, max_extent);
        if (outer_count < thread_count)
            split_count = ceil_div(split_count, thread_count) * thread_count;
        extent = MAX(ceil_div(slice_count, split_count), MIN_BLOCK_BYTES / iter->element_size);
        extent = (intptr_t)round_up_to_cache_line(extent * iter->element_size) / iter->element_size;
    }
    context->block_extent = MIN(extent, slice_count);
    context->block_count = outer_count * ceil_div(slice_count, context->block_extent);
    context->tile_length = MIN(length, capacity / context->block_extent);

    const int task_count = mm_choose_task_count(cycles, thread_count);
    intptr_t shard_count = context->block_count < thread_count ? task_count : 1;
    while (shard_count > 1 && length / shard_count < shard_count * MIN_SHARD_LENGTH_RATIO)
        shard_count /= 2;
    context->shard_length = ceil_div(length, shard_count);
    context->shard_count = ceil_div(length, context->shard_length);
    context->blocks_per_task = shard_count > 1 ? 1 : ceil_div(context->block_count, task_count);
}

/* Each thread has a state, the pack buffers, and a tile each of elements and of flags. */
static bool reserve_memory(scan_context *context) {
    const bool is_inner = context->direction == SCAN_INNER;
    const intptr_t rows = is_inner ? context->block_extent : context->tile_length;
    const intptr_t cols = is_inner ? context->tile_length : context->block_extent;
    const int size = context->iter.element_size;
    mm_size_pack_buffers(&context->packing, &context->iter, rows, cols, false);
    context->state_bytes =
        round_up_to_cache_line(context->block_extent * (sizeof(intptr_t) + size));
    context->tile_bytes = context->min_count ? round_up_to_cache_line(rows * cols * size) : 0;
    context->thread_bytes =
        context->state_bytes + 2 * context->tile_bytes + mm_get_pack_bytes(&context->packing);
    const size_t private_bytes = context->runner.thread_count * context->thread_bytes;
    const size_t shard_state_count = context->block_count * (context->shard_count - 1);
    context->thread_memory = mm_reserve_workspace(
        &context->runner, private_bytes + shard_state_count * context->state_bytes);
    if (!context->thread_memory) return false;
    context->shard_states = context->thread_memory + private_bytes;
    return true;
}

/* ---- States ---- */

static scan_state get_state(const scan_context *context, char *memory) {
    return (scan_state){(intptr_t *)memory, memory + context->block_extent * sizeof(intptr_t)};
}

static scan_state get_shard_state(const scan_context *context, intptr_t block, intptr_t shard) {
    const intptr_t index = shard * context->block_count + block;
    return get_state(context, context->shard_states + index * context->state_bytes);
}

static void init_state(const scan_context *context, scan_state state, intptr_t slice_count) {
    const int size = context->iter.element_size;
    const mm_matrix_view identity = {(char *)&context->extremum->identity, 0, 0};
    mm_get_sized_copy_kernels(context->isa->copy_kernels, size)
        ->copy_matrix(&(mm_matrix_view){state.carries, 0, size}, &identity, 1, slice_count, NULL);
    for (intptr_t i = 0; i < slice_count && context->min_count; i++)
        state.missing_counts[i] = context->min_count;
}

static void merge_state(const scan_context *context, scan_state dst, scan_state src,
                        intptr_t slice_count) {
    mm_tile carries;
    mm_init_tile(&carries, src.carries, 0, 1, slice_count, (mm_filter){0});
    context->extremum->scan[SCAN_OUTER](&carries, dst.carries);
    for (intptr_t i = 0; i < slice_count && context->min_count; i++)
        dst.missing_counts[i] =
            MAX(dst.missing_counts[i] - (context->min_count - src.missing_counts[i]), 0);
}

/* ---- Execution ---- */

static intptr_t get_empty_mask_stride(const scan_context *context, int dim_index) {
    const mm_dim *dim = &context->iter.dims[dim_index];
    if (!context->empty_mask.data || dim->length == 1) return 0;
    return mm_get_slice_stride(&context->iter, context->empty_mask.strides, dim);
}

static void advance_region(const scan_context *context, scan_region *region, int dim_index,
                           intptr_t step_count) {
    mm_advance_cursor(&region->cursor, &context->iter.dims[dim_index], step_count);
    region->empty_mask_offset += step_count * get_empty_mask_stride(context, dim_index);
}

static scan_region locate_region(const scan_context *context, intptr_t block, intptr_t shard) {
    const mm_iter *iter = &context->iter;
    scan_region region = {.cursor = iter->origin};
    if (context->empty_mask.data)
        region.empty_mask_offset = mm_get_slice_origin(iter, context->empty_mask.strides);
    for (int d = 0; d < iter->ndim; d++) {
        const intptr_t length = iter->dims[d].length;
        intptr_t start = shard * context->shard_length;
        if (d == context->scan_dim) {
            region.length = MIN(context->shard_length, length - start);
        } else {
            const intptr_t extent = d == context->slice_dim ? context->block_extent : 1;
            const intptr_t count = ceil_div(length, extent);
            start = block % count * extent;
            block /= count;
            if (d == context->slice_dim) region.slice_count = MIN(extent, length - start);
        }
        advance_region(context, &region, d, start);
    }
    return region;
}

/* Replaces the excluded elements of `tile` by the identity, in `elements`. Sets the contiguous
   `flags` of its empty results, and returns whether there is one. */
static bool apply_filter(const scan_context *context, mm_tile *tile, scan_state state,
                         char *elements, uint8_t *flags) {
    const intptr_t slice_count = context->direction == SCAN_INNER ? tile->rows : tile->cols;
    const intptr_t element_count = tile->rows * tile->cols;
    if (tile->filter.kind == FILTER_NONE) {
        memset(flags, true, element_count);
    } else {
        mm_tile copy = *tile;
        copy.out = elements;
        copy.out_stride = tile->cols * context->iter.element_size;
        context->kernels->fill_excluded(&copy, context->extremum->identity, flags, tile->cols);
        tile->data = copy.out;
        tile->row_stride = copy.out_stride;
    }
    intptr_t any_deficit = 0;
    for (intptr_t i = 0; i < slice_count; i++) any_deficit |= state.missing_counts[i];
    if (any_deficit)
        context->kernels->find_empty[context->direction](flags, tile->rows, tile->cols,
                                                         state.missing_counts);
    else memset(flags, false, element_count);
    return any_deficit && memchr(flags, true, element_count);
}

static void fill_empty_results(scan_context *context, const mm_tile *tile, const uint8_t *flags) {
    if (context->output->empty_policy == MM_EMPTY_RAISE)
        mm_record_failure(&context->runner, MM_ERROR_EMPTY_SLICE, 0);
    for (intptr_t row = 0; tile->out && row < tile->rows; row++) {
        mm_fill_empty_slices(context->isa, context->output, tile->out + row * tile->out_stride,
                             flags + row * tile->cols, tile->cols);
    }
}

static void store_empty_mask(const scan_context *context, const scan_region *region,
                             const mm_tile *tile, uint8_t *flags) {
    const mm_matrix_view mask = {context->empty_mask.data + region->empty_mask_offset,
                                 get_empty_mask_stride(context, context->packing.row_dim),
                                 get_empty_mask_stride(context, context->packing.col_dim)};
    const mm_matrix_view packed = {(char *)flags, tile->cols, 1};
    mm_get_sized_copy_kernels(context->isa->copy_kernels, 1)
        ->copy_matrix(&mask, &packed, tile->rows, tile->cols, NULL);
}

/* Adds `region` to `state`, and writes its results if `is_final`. */
static void scan_tiles(scan_context *context, scan_region region, scan_state state, bool is_final,
                       int thread) {
    char *elements = context->thread_memory + thread * context->thread_bytes + context->state_bytes;
    uint8_t *flags = (uint8_t *)elements + context->tile_bytes;
    char *pack_buffers = elements + 2 * context->tile_bytes;
    const bool is_inner = context->direction == SCAN_INNER;
    for (intptr_t remaining = region.length; remaining > 0; remaining -= context->tile_length) {
        const intptr_t length = MIN(remaining, context->tile_length);
        mm_tile tile;
        mm_load_tile(&tile, &context->iter, &context->packing, pack_buffers, &region.cursor,
                     is_inner ? region.slice_count : length,
                     is_inner ? length : region.slice_count);
        if (!is_final) tile.out = NULL;
        const bool has_empty =
            context->min_count && apply_filter(context, &tile, state, elements, flags);
        context->extremum->scan[context->direction](&tile, state.carries);
        if (is_final && has_empty) fill_empty_results(context, &tile, flags);
        if (is_final && context->empty_mask.data) store_empty_mask(context, &region, &tile, flags);
        if (tile.out) mm_unpack_out(&tile, &context->iter, &context->packing, &region.cursor);
        if (!mm_should_continue(&context->runner, thread, tile.rows * tile.cols)) return;
        advance_region(context, &region, context->scan_dim, length);
    }
}

static void reduce_shard(void *opaque_context, intptr_t task, int thread) {
    scan_context *context = opaque_context;
    const intptr_t block = task % context->block_count;
    const intptr_t shard = task / context->block_count;
    const scan_region region = locate_region(context, block, shard);
    const scan_state state = get_shard_state(context, block, shard);
    init_state(context, state, region.slice_count);
    scan_tiles(context, region, state, false, thread);
}

/* A task has several whole blocks, or one shard of one block. */
static void scan_blocks(void *opaque_context, intptr_t task, int thread) {
    scan_context *context = opaque_context;
    const intptr_t tasks_per_shard = ceil_div(context->block_count, context->blocks_per_task);
    const intptr_t shard = task / tasks_per_shard;
    const intptr_t begin = task % tasks_per_shard * context->blocks_per_task;
    const intptr_t end = begin + MIN(context->blocks_per_task, context->block_count - begin);
    const scan_state state =
        get_state(context, context->thread_memory + thread * context->thread_bytes);
    for (intptr_t block = begin; block < end && !mm_has_failed(&context->runner); block++) {
        const scan_region region = locate_region(context, block, shard);
        init_state(context, state, region.slice_count);
        for (intptr_t earlier = 0; earlier < shard; earlier++)
            merge_state(context, state, get_shard_state(context, block, earlier),
                        region.slice_count);
        scan_tiles(context, region, state, true, thread);
    }
}

static void init_context(scan_context *context, const mm_input *input, const mm_outputs *outputs) {
    context->isa = mm_get_active_isa();
    context->kernels = mm_get_cumulative_kernels(context->isa, input->type);
    context->output = &outputs->items[0];
    context->extremum =
        context->output->op == MM_MAX ? &context->kernels->max : &context->kernels->min;
    context->empty_mask = outputs->count > 1 ? outputs->items[1].array : (mm_array){NULL, NULL};

    mm_iter_params params;
    mm_init_iter_params(&params, input, context->isa->copy_kernels);
    params.ordered_axes = input->axes;
    params.out = context->output->array;
    params.out_size = mm_get_type_size(input->type);
    mm_add_slice_array(&params, context->empty_mask);
    mm_init_iter(&context->iter, &params);

    const bool tracks_empty = mm_get_filter_kind(input) != FILTER_NONE || outputs->min_count > 1 ||
                              context->empty_mask.data;
    context->min_count = tracks_empty ? (intptr_t)CLAMP(outputs->min_count, 1, INTPTR_MAX) : 0;
}

mm_status mm_scan_extrema(const mm_input *input, mm_outputs *outputs) {
    MM_ASSERT(__builtin_popcountll(input->axes) == 1);
    scan_context context;
    init_context(&context, input, outputs);
    const mm_iter *iter = &context.iter;
    const double bytes = (double)iter->slice_count * iter->reduction_length * iter->element_size;
    if (bytes == 0) return MM_OK;

    choose_direction(&context);
    const int pass_count = 2 + 2 * (context.min_count > 0) + 2 * !!context.packing.packed_operands;
    const double cycles = pass_count * bytes / MEMORY_BYTES_PER_CYCLE;
    mm_start_runner(&context.runner, input->poll_signals, cycles);
    choose_extents(&context, cycles);
    if (reserve_memory(&context)) {
        const intptr_t tasks_per_shard = ceil_div(context.block_count, context.blocks_per_task);
        mm_parallel_for(&context.runner, context.block_count * (context.shard_count - 1),
                        reduce_shard, &context);
        mm_parallel_for(&context.runner, tasks_per_shard * context.shard_count, scan_blocks,
                        &context);
    }
    return mm_finish_runner(&context.runner, outputs);
}
