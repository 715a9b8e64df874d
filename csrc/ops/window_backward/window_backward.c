/* Divides the input into blocks. Each block gathers from every window that overlaps it, so no two
   threads write one element, and no sum depends on the division. */
#include "dispatch/isa.h"
#include "ops/window_backward/block.h"

MM_DEFINE_KERNEL_LOOKUP(window_backward)

#define CYCLES_PER_ELEMENT 3.0

typedef struct {
    mm_runner runner;
    mm_window_grid grid;
    const mm_window_backward_params *params;
    const mm_window_backward_kernels *kernels;
    intptr_t plane_capacity;
    size_t thread_bytes;
    char *memory;
} backward_context;

/* Blocks start this far before a multiple of their extent, which aligns them with the windows. */
static intptr_t get_block_shift(const mm_window_grid *grid, int d) {
    const intptr_t extent = grid->block_extents[d];
    return extent < grid->iter.dims[d].length ? grid->windows[d].before % extent : 0;
}

static intptr_t count_blocks(const mm_window_grid *grid, int d) {
    return ceil_div(grid->iter.dims[d].length + get_block_shift(grid, d), grid->block_extents[d]);
}

/* Chooses the block extents, and returns an upper bound on the volume of a plane. */
static double plan_blocks(mm_window_grid *grid) {
    intptr_t lengths[MM_MAX_DIMS];
    bool has_halo = false;
    for (int d = 0; d < grid->iter.ndim; d++) {
        const mm_window_axis *windows = &grid->windows[d];
        const intptr_t unit = windows->step / 2 <= windows->size ? windows->step : 1;
        grid->block_extents[d] = ceil_div(windows->size, unit) * unit;
        lengths[d] = grid->iter.dims[d].length;
        has_halo |= windows->step != windows->size;
    }
    mm_grow_blocks(grid, lengths, has_halo ? 2 : 0);

    double volume = 1;
    for (int d = 0; d < grid->iter.ndim; d++) {
        const mm_window_axis *windows = &grid->windows[d];
        const double one_halo = grid->block_extents[d] + (windows->size - 1.0);
        const double two_halos = one_halo + (windows->size - 1.0);
        volume *= CLAMP(mm_get_window_span(windows, windows->count), one_halo, two_halos);
    }
    return volume;
}

/* Returns the bytes of one thread. `block` starts its memory, or is only a dummy for measuring. */
static size_t allocate_planes(const backward_context *context, mm_gradient_block *block,
                              char *memory) {
    const int size = context->grid.iter.element_size;
    mm_plane_allocator allocator = {memory, context->plane_capacity,
                                    round_up_to_cache_line(sizeof *block)};
    block->input = mm_allocate_box_buffers(&allocator, size);
    block->keys = mm_allocate_plane(&allocator, size);
    block->result_keys = mm_allocate_plane(&allocator, size);
    block->gradients = mm_allocate_plane(&allocator, sizeof(double));
    block->direct_sums = mm_allocate_plane(&allocator, sizeof(double));
    for (int i = 0; i < MM_SLIDE_BUFFER_COUNT; i++) {
        block->slider.buffers[i].data[PLANE_KEYS] = mm_allocate_plane(&allocator, size);
        block->slider.buffers[i].data[PLANE_VALUES] = mm_allocate_plane(&allocator, sizeof(double));
    }
    return allocator.used_bytes;
}

NOINLINE size_t measure_thread_bytes(const backward_context *context) {
    mm_gradient_block block;
    return allocate_planes(context, &block, NULL);
}

static void locate_block(mm_box *box, const mm_window_grid *grid, intptr_t index) {
    for (int d = 0; d < grid->iter.ndim; d++) {
        const intptr_t count = count_blocks(grid, d);
        const intptr_t start = index % count * grid->block_extents[d] - get_block_shift(grid, d);
        index /= count;
        box->starts[d] = MAX(start, 0);
        box->extents[d] =
            MIN(grid->block_extents[d], grid->iter.dims[d].length - start) + MIN(start, 0);
    }
}

/* Sets the boxes of `block`, and returns whether any window overlaps `elements`. */
static bool find_windows(mm_gradient_block *block, const mm_box *elements) {
    for (int d = 0; d < block->grid->iter.ndim; d++) {
        const mm_window_axis *windows = &block->grid->windows[d];
        const intptr_t start = elements->starts[d];
        const intptr_t end = start + elements->extents[d];
        const intptr_t first =
            ceil_div(MAX(start + (windows->before - windows->size + 1), 0), windows->step);
        const intptr_t count =
            MIN(ceil_div(end + windows->before, windows->step), windows->count) - first;
        if (count <= 0) return false;
        block->windows.starts[d] = first;
        block->windows.extents[d] = count;
        const intptr_t span_start = first * windows->step - windows->before;
        const intptr_t span_end = span_start + mm_get_window_span(windows, count);
        block->span.starts[d] = span_start;
        block->span.extents[d] = span_end - span_start;
        block->covered.starts[d] = MAX(start, span_start);
        block->covered.extents[d] = MIN(end, span_end) - MAX(start, span_start);
    }
    return true;
}

static void zero_output(const mm_window_grid *grid, const mm_box *box) {
    mm_box_view out;
    mm_init_operand_view(&out, grid, OPERAND_OUT, grid->iter.out.data, box->starts);
    mm_fill_box(grid, &out, 0, grid->iter.element_size, box->extents);
}

/* Zeroes the part of `box` that lies outside `covered`, as slabs along each dimension. */
static void zero_uncovered_output(const mm_window_grid *grid, mm_box *box, const mm_box *covered) {
    for (int d = grid->iter.ndim - 1; d >= 0; d--) {
        const intptr_t end = box->starts[d] + box->extents[d];
        box->extents[d] = covered->starts[d] - box->starts[d];
        if (box->extents[d] > 0) zero_output(grid, box);
        box->starts[d] = covered->starts[d] + covered->extents[d];
        box->extents[d] = end - box->starts[d];
        if (box->extents[d] > 0) zero_output(grid, box);
        box->starts[d] = covered->starts[d];
        box->extents[d] = covered->extents[d];
    }
}

static void process_block(void *opaque_context, intptr_t index, int thread) {
    backward_context *context = opaque_context;
    const mm_window_grid *grid = &context->grid;
    char *memory = context->memory + thread * context->thread_bytes;
    mm_gradient_block *block = (mm_gradient_block *)memory;
    block->grid = grid;
    block->params = context->params;
    block->kernels = context->kernels;
    block->slider.runner = &context->runner;
    block->slider.thread = thread;
    allocate_planes(context, block, memory);

    mm_box elements;
    locate_block(&elements, grid, index);
    if (find_windows(block, &elements)) {
        zero_uncovered_output(grid, &elements, &block->covered);
        mm_compute_block_gradient(block);
        return;
    }
    zero_output(grid, &elements);
    mm_should_continue(&context->runner, thread, mm_get_box_volume(grid, elements.extents));
}

static void init_grid(mm_window_grid *grid, const mm_input *input,
                      const mm_window_backward_params *params, const mm_isa *isa) {
    mm_iter_params iter_params;
    mm_init_iter_params(&iter_params, input, isa->copy_kernels);
    iter_params.out = params->out;
    iter_params.out_size = mm_get_type_size(input->type);
    mm_add_slice_array(&iter_params, params->operand.grad);
    mm_add_slice_array(&iter_params, params->operand.result);
    mm_init_window_grid(grid, &iter_params, params->geometry);

    /* Without any window the output is only zeroed, and blocks need no halo. */
    bool has_windows = true;
    for (int d = 0; d < grid->iter.ndim; d++) has_windows &= grid->windows[d].count > 0;
    for (int d = 0; d < grid->iter.ndim && !has_windows; d++)
        grid->windows[d] = (mm_window_axis){.size = 1, .step = 1};
}

mm_status mm_reduce_windows_backward(const mm_input *input,
                                     const mm_window_backward_params *params) {
    MM_ASSERT(mm_is_float(input->type));
    const mm_isa *isa = mm_get_active_isa();
    backward_context context;
    mm_window_grid *grid = &context.grid;
    init_grid(grid, input, params, isa);
    const double element_count = (double)grid->iter.slice_count * grid->iter.reduction_length;
    if (element_count == 0) return MM_OK;

    context.params = params;
    context.kernels = mm_get_window_backward_kernels(isa, input->type);
    const double volume = plan_blocks(grid);
    intptr_t block_count = 1;
    for (int d = 0; d < grid->iter.ndim; d++) block_count *= count_blocks(grid, d);

    mm_runner *runner = &context.runner;
    mm_start_runner(runner, input->poll_signals,
                    block_count > 1 ? element_count * CYCLES_PER_ELEMENT : 0);
    if (mm_check_box_volume(runner, volume)) {
        context.plane_capacity = (intptr_t)volume;
        context.thread_bytes = measure_thread_bytes(&context);
        context.memory = mm_reserve_workspace(runner, runner->thread_count * context.thread_bytes);
        if (context.memory) mm_parallel_for(runner, block_count, process_block, &context);
    }
    return mm_finish_runner(runner, NULL);
}
