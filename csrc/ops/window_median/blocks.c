/* Each block loads its box, turns it into keys, finds the two middle keys of each window, and
   writes the medians. Its planes are indexed by the position in the box of a window's first
   element. */
#include "ops/window_median/blocks.h"

#include <stdlib.h>

#include "ops/finalize.h"
#include "ops/window_blocks/box.h"
#include "ops/window_blocks/slide.h"
#include "ops/window_median/panels.h"
#include "ops/window_median/ranks.h"

MM_DEFINE_KERNEL_LOOKUP(window_median)

typedef struct {
    mm_runner runner;
    mm_window_grid grid;
    mm_median_plan plan;
    const mm_isa *isa;
    const mm_window_median_kernels *kernels;
    const mm_window_median_kernels *key_kernels; /* those of the keys' type */
    const mm_outputs *outputs;
    int result_size;
    /* The first sorts the middle of a complete window, and the second the lower half of any. */
    mm_median_network networks[2];
    mm_panel_network *panel_network; /* NULL unless the plan has panels */
    size_t thread_bytes;
    char *thread_memory;
} median_context;

typedef struct {
    median_context *context;
    mm_box windows; /* by their index */
    mm_box span;    /* their elements, padding included */
    mm_median_planes planes;
    mm_slider slider;
    mm_box_buffers input;
    mm_rank_buffers rank_buffers;
    mm_panel_buffers panel_buffers;
    uint8_t *is_valid; /* NULL without a filter */
    bool is_incomplete;
    char *keys, *segments, *vectors, *results, *dense_results;
} median_block;

static void allocate_key_planes(const median_context *context, median_block *block,
                                mm_plane_allocator *allocator) {
    const int size = context->grid.iter.element_size;
    const intptr_t volume = allocator->capacity;
    if (context->panel_network) {
        allocator->capacity =
            context->panel_network->wire_count * context->key_kernels->wire_length;
        block->panel_buffers.wires = mm_allocate_plane(allocator, size);
        allocator->capacity = MM_PANEL_PLANE_FACTOR * volume;
        for (int i = 0; i < 2 && context->plan.panels.has_segments; i++)
            block->panel_buffers.segments[i] = mm_allocate_plane(allocator, size);
    }
    block->keys = mm_allocate_plane(allocator, size);
    block->planes.lower = mm_allocate_plane(allocator, size);
    block->planes.upper = mm_allocate_plane(allocator, size);
    allocator->capacity = volume;
}

/* Returns the bytes of one thread. A method leaves the planes of the others untouched. */
static size_t allocate_planes(const median_context *context, median_block *block, char *memory) {
    const int size = context->grid.iter.element_size;
    mm_plane_allocator allocator = {memory, (intptr_t)context->plan.volume, 0};
    block->input = mm_allocate_box_buffers(&allocator, size);
    allocate_key_planes(context, block, &allocator);
    block->results = mm_allocate_plane(&allocator, context->result_size);
    block->dense_results = mm_allocate_plane(&allocator, context->result_size);
    for (int i = 0; i < MM_SLIDE_BUFFER_COUNT; i++)
        block->slider.buffers[i] = (mm_planes){{NULL, mm_allocate_plane(&allocator, 4)}};
    block->rank_buffers.offsets = mm_allocate_plane(&allocator, 4);
    if (context->plan.method == MEDIAN_BY_RANKS) {
        for (int i = 0; i < 2; i++)
            block->rank_buffers.permutations[i] = mm_allocate_plane(&allocator, 4);
        block->rank_buffers.bits = mm_allocate_plane(&allocator, 1);
        return allocator.used_bytes;
    }
    const intptr_t lane_elements =
        ((intptr_t)context->plan.window_length + 1) * context->key_kernels->lane_count;
    allocator.capacity += lane_elements;
    block->segments = mm_allocate_plane(&allocator, size);
    allocator.capacity =
        ((intptr_t)context->plan.window_length + 1) * context->key_kernels->wire_length;
    block->vectors = mm_allocate_plane(&allocator, size);
    return allocator.used_bytes;
}

static void locate_block(median_block *block, const mm_window_grid *grid, intptr_t index) {
    intptr_t stride = 1;
    block->planes.count = 1;
    for (int d = 0; d < grid->iter.ndim; d++) {
        const mm_window_axis *windows = &grid->windows[d];
        const intptr_t extent = mm_get_windows_per_block(grid, d);
        const intptr_t block_count = ceil_div(windows->count, extent);
        const intptr_t first = index % block_count * extent;
        const intptr_t count = MIN(extent, windows->count - first);
        index /= block_count;
        block->windows.starts[d] = first;
        block->windows.extents[d] = count;
        block->span.starts[d] = first * windows->step - windows->before;
        block->span.extents[d] = mm_get_window_span(windows, count);
        block->planes.count += (count - 1) * windows->step * stride;
        stride *= block->span.extents[d];
    }
}

/* ---- From elements to middle keys ---- */

static const uint32_t *count_valid_elements(const median_context *context, median_block *block) {
    const mm_window_grid *grid = &context->grid;
    intptr_t volume = mm_get_box_volume(grid, block->span.extents);
    mm_planes counts = block->slider.buffers[0];
    context->kernels->count_valid((uint32_t *)counts.data[PLANE_VALUES], block->keys,
                                  block->is_valid, volume);
    for (int d = 0; d < grid->iter.ndim; d++) {
        const intptr_t stride = mm_get_dense_stride(block->span.extents, d);
        counts =
            mm_slide_by_doubling(&block->slider, counts, volume, grid->windows[d].size, stride);
        volume -= (grid->windows[d].size - 1) * stride;
    }
    return (const uint32_t *)counts.data[PLANE_VALUES];
}

static void encode_tile(void *opaque_block, const mm_tile *tile, intptr_t position) {
    median_block *block = opaque_block;
    const median_context *context = block->context;
    uint8_t *is_valid = block->input.masks[1]; /* the tile's own mask is the other one */
    block->is_valid = tile->filter.kind == FILTER_NONE ? NULL : is_valid;
    block->is_incomplete |= context->kernels->encode_keys(
        block->keys + position * context->grid.iter.element_size, is_valid + position, tile);
}

static void load_keys(const median_context *context, median_block *block) {
    block->planes.keys = block->keys;
    block->planes.length = (intptr_t)context->plan.window_length;
    block->is_incomplete = context->outputs->min_count > block->planes.length;
    mm_load_box(&context->grid, &block->span, &block->input, encode_tile, block);
    block->planes.valid_counts = block->is_incomplete ? count_valid_elements(context, block) : NULL;
}

static void select_by_insertion(const median_context *context, median_block *block) {
    const int size = context->grid.iter.element_size;
    const int lane_count = context->key_kernels->lane_count;
    const intptr_t segment_length = ceil_div(block->planes.count, lane_count);
    const mm_matrix_view segments = {block->segments, lane_count * size, size};
    const mm_matrix_view keys = {block->keys, size, segment_length * size};
    mm_get_sized_copy_kernels(context->isa->copy_kernels, size)
        ->copy_matrix(&segments, &keys, segment_length + block->planes.length - 1, lane_count,
                      NULL);
    context->key_kernels->select_by_insertion(&block->planes, block->segments, segment_length,
                                              block->vectors);
}

static void select_middle_keys(median_context *context, median_block *block, int thread) {
    const mm_window_grid *grid = &context->grid;
    if (context->panel_network && !block->planes.valid_counts) {
        block->panel_buffers.offsets = block->rank_buffers.offsets;
        mm_select_by_panels(&block->planes, grid, block->span.extents, &context->plan.panels,
                            context->panel_network, context->key_kernels, &block->panel_buffers);
    } else if (context->plan.method == MEDIAN_BY_NETWORK) {
        uint32_t *offsets = block->rank_buffers.offsets;
        mm_list_window_offsets(offsets, grid, block->span.extents, grid->iter.input->axes);
        context->key_kernels->select_by_network(
            &block->planes, offsets, &context->networks[block->planes.valid_counts != NULL],
            block->vectors);
    } else if (context->plan.method == MEDIAN_BY_INSERTION) {
        select_by_insertion(context, block);
    } else {
        mm_select_by_ranks(&block->planes, grid, block->span.extents, block->windows.extents,
                           &block->rank_buffers, &context->runner, thread);
    }
}

/* ---- From medians to outputs ---- */

/* Views the entries of `plane` at which a window starts. */
static void init_plane_view(mm_box_view *view, const mm_window_grid *grid,
                            const median_block *block, const void *plane, int size) {
    mm_init_dense_view(view, grid, (void *)plane, size, block->span.extents);
    for (int d = 0; d < grid->iter.ndim; d++) {
        if (block->windows.extents[d] > 1) view->strides[d] *= grid->windows[d].step;
    }
}

/* Copies those entries to `dense`, and leaves a view of it in `view`. */
static void compact_plane(mm_box_view *view, const mm_window_grid *grid, const median_block *block,
                          void *dense, const void *plane, int size) {
    mm_box_view src;
    init_plane_view(&src, grid, block, plane, size);
    mm_init_dense_view(view, grid, dense, size, block->windows.extents);
    mm_copy_box(grid, view, &src, size, block->windows.extents);
}

/* Sets a flag for each window, and returns whether any is empty. */
static bool find_empty_windows(const median_context *context, const median_block *block,
                               uint8_t *restrict is_empty, intptr_t window_count) {
    if (!block->planes.valid_counts) return false;
    uint32_t *counts = block->rank_buffers.offsets;
    mm_box_view view;
    compact_plane(&view, &context->grid, block, counts, block->planes.valid_counts, sizeof *counts);
    const int32_t min_count = (int32_t)CLAMP(context->outputs->min_count, 1, INT32_MAX);
    for (intptr_t i = 0; i < window_count; i++)
        is_empty[i] = (int32_t)(counts[i] & ~MM_COUNT_FLAG) < min_count;
    return memchr(is_empty, true, window_count);
}

static void write_row(void *opaque_block, char *row, intptr_t position, intptr_t count) {
    const median_block *block = opaque_block;
    block->context->kernels->write_medians(row, &block->planes, position, count);
}

/* Writes the medians straight to the output, if there is just one and its layout allows that. */
static bool try_write_rows(const median_context *context, median_block *block) {
    const mm_window_grid *grid = &context->grid;
    const mm_array array = context->outputs->items[0].array;
    if (context->outputs->count > 1 || !array.data) return false;
    for (int d = 0; d < grid->iter.ndim; d++) {
        if (grid->windows[d].step > 1) return false;
    }
    mm_box_view view;
    mm_init_window_view(&view, grid, array, block->windows.starts);
    return mm_try_visit_rows(grid, &view, context->result_size, block->windows.extents,
                             block->span.extents, write_row, block);
}

static void store_results(median_context *context, median_block *block) {
    const mm_window_grid *grid = &context->grid;
    const int size = context->result_size;
    const intptr_t window_count = mm_get_box_volume(grid, block->windows.extents);
    uint8_t *is_empty = block->input.masks[0];
    const bool has_empty = find_empty_windows(context, block, is_empty, window_count);
    if (!has_empty && try_write_rows(context, block)) return;

    write_row(block, block->results, 0, block->planes.count);
    mm_box_view dst, src;
    if (has_empty) compact_plane(&src, grid, block, block->dense_results, block->results, size);
    else init_plane_view(&src, grid, block, block->results, size);

    for (int i = 0; i < context->outputs->count; i++) {
        const mm_output *output = &context->outputs->items[i];
        const mm_status status =
            has_empty ? mm_fill_empty_slices(context->isa, output, src.data, is_empty, window_count)
                      : MM_OK;
        if (status != MM_OK) mm_record_failure(&context->runner, status, i);
        if (status != MM_OK || !output->array.data) continue;
        mm_init_window_view(&dst, grid, output->array, block->windows.starts);
        mm_copy_box(grid, &dst, &src, size, block->windows.extents);
    }
}

static void process_block(void *opaque_context, intptr_t index, int thread) {
    median_context *context = opaque_context;
    mm_runner *runner = &context->runner;
    char *memory = context->thread_memory + thread * context->thread_bytes;
    median_block *block = (median_block *)memory;
    block->context = context;
    block->slider = (mm_slider){.runner = runner,
                                .thread = thread,
                                .combine = mm_add_counts,
                                .sizes[PLANE_VALUES] = sizeof(uint32_t)};
    allocate_planes(context, block, memory + round_up_to_cache_line(sizeof *block));
    locate_block(block, &context->grid, index);
    load_keys(context, block);
    if (mm_has_failed(runner)) return;
    select_middle_keys(context, block, thread);
    const double cycles = context->plan.cycles / context->plan.block_count;
    if (!mm_should_continue(runner, thread, (intptr_t)MIN(cycles, INT32_MAX))) return;
    store_results(context, block);
}

/* ---- Setup ---- */

/* `comparators` has room for two networks of `capacity`. */
static void build_networks(median_context *context, mm_comparator *comparators, int capacity) {
    const int length = (int)context->plan.window_length;
    const int count = mm_build_sorting_network(comparators, length);
    memcpy(comparators + capacity, comparators, count * sizeof *comparators);
    for (int i = 0; i < 2; i++, comparators += capacity) {
        bool is_needed[MM_MAX_NETWORK_INPUTS] = {false};
        for (int rank = i == 0 ? (length - 1) / 2 : 0; rank <= length / 2; rank++)
            is_needed[rank] = true;
        context->networks[i] =
            (mm_median_network){comparators, mm_prune_network(comparators, count, is_needed)};
    }
}

NOINLINE bool reserve_memory(median_context *context) {
    if (!mm_check_box_volume(&context->runner, context->plan.volume)) return false;
    if (context->plan.panels.shape.window_count) {
        context->panel_network =
            mm_build_panel_network(context->plan.panels.shape, context->key_kernels->wire_length *
                                                                   context->grid.iter.element_size);
        if (!context->panel_network) {
            mm_record_failure(&context->runner, MM_ERROR_NO_MEMORY, 0);
            return false;
        }
    }
    median_block block;
    context->thread_bytes =
        round_up_to_cache_line(sizeof block) + allocate_planes(context, &block, NULL);
    const size_t private_bytes = context->runner.thread_count * context->thread_bytes;
    const bool has_networks = context->plan.method == MEDIAN_BY_NETWORK;
    const int capacity =
        has_networks ? mm_get_max_comparator_count((int)context->plan.window_length) : 0;
    char *memory = mm_reserve_workspace(&context->runner,
                                        private_bytes + 2 * capacity * sizeof(mm_comparator));
    context->thread_memory = memory;
    if (memory && has_networks)
        build_networks(context, (mm_comparator *)(memory + private_bytes), capacity);
    return memory;
}

bool mm_try_median_blocks(const mm_input *input, const mm_window_axis *geometry,
                          mm_outputs *outputs, mm_status *status) {
    median_context context;
    context.isa = mm_get_active_isa();
    context.kernels = mm_get_window_median_kernels(context.isa, input->type);
    context.key_kernels =
        mm_get_window_median_kernels(context.isa, mm_get_key_type(mm_get_type_size(input->type)));
    context.outputs = outputs;
    context.panel_network = NULL;
    context.result_size = mm_get_type_size(mm_get_result_type(MM_MEDIAN, input->type));
    mm_iter_params params;
    mm_init_iter_params(&params, input, context.isa->copy_kernels);
    for (int i = 0; i < outputs->count; i++) mm_add_slice_array(&params, outputs->items[i].array);
    mm_init_window_grid(&context.grid, &params, geometry);
    context.plan = mm_plan_window_median(&context.grid, context.key_kernels);
    if (context.plan.method == MEDIAN_BY_SLICES) return false;

    mm_start_runner(&context.runner, input->poll_signals,
                    context.plan.block_count > 1 ? context.plan.cycles : 0);
    if (reserve_memory(&context))
        mm_parallel_for(&context.runner, context.plan.block_count, process_block, &context);
    free(context.panel_network);
    const unsigned fp_exceptions = outputs->fp_exceptions; /* a midpoint never overflows */
    *status = mm_finish_runner(&context.runner, outputs);
    outputs->fp_exceptions = fp_exceptions;
    return true;
}
