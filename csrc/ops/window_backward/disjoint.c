/* The gradient of small windows that tile their span, as in max pooling. Each element belongs to
   one window, so nothing is added. The keys are transposed into a plane for each position in a
   window, replaced by their gradients, and transposed back. */
#include "iter/strided_view.h"
#include "ops/window_backward/block.h"

enum { MAX_PLANE_COUNT = 64 }; /* with more, the planes of a block are too short */

/* The span, and the buffer for its next transposition. */
typedef struct {
    char *data, *spare;
    intptr_t volume;
    intptr_t extents[MM_MAX_DIMS]; /* of one plane */
} plane_stack;

bool mm_has_disjoint_windows(const mm_gradient_block *block) {
    double plane_count = 1;
    for (int d = 0; d < block->grid->iter.ndim; d++) {
        const mm_window_axis *windows = &block->grid->windows[d];
        if (windows->step != windows->size && block->windows.extents[d] > 1) return false;
        plane_count *= (double)windows->size;
    }
    return plane_count <= MAX_PLANE_COUNT;
}

/* Moves the position in a window along `axis` to the outermost dimension, or back. */
static void transpose_axis(const mm_gradient_block *block, plane_stack *stack, int axis,
                           bool is_inverse) {
    const mm_iter *iter = &block->grid->iter;
    const int d = block->grid->dims_by_axis[axis];
    const intptr_t size = block->grid->windows[d].size;
    if (size == 1) return;
    const intptr_t run_length = mm_get_dense_stride(stack->extents, d);
    const intptr_t run_bytes = run_length * iter->element_size;
    mm_strided_view view;
    mm_init_strided_view(&view, is_inverse ? stack->spare : stack->data);
    mm_append_view_dim(&view, run_length, iter->element_size);
    mm_append_view_dim(&view, stack->volume / (size * run_length), size * run_bytes);
    mm_append_view_dim(&view, size, run_bytes);
    if (is_inverse) mm_scatter_to_view(iter->copy_kernels, &view, stack->data, iter->element_size);
    else mm_gather_from_view(iter->copy_kernels, stack->spare, &view, iter->element_size);

    stack->extents[d] = is_inverse ? block->span.extents[d] : block->windows.extents[d];
    char *transposed = stack->spare;
    stack->spare = stack->data;
    stack->data = transposed;
}

static void replace_keys_by_gradients(const mm_gradient_block *block, const plane_stack *stack) {
    const mm_window_backward_kernels *kernels = block->kernels;
    const mm_ties ties = block->params->ties;
    const intptr_t count = mm_get_box_volume(block->grid, block->windows.extents);
    const intptr_t plane_count = stack->volume / count;
    char *targets = block->result_keys;
    if (!block->params->operand.result.data)
        kernels->find_lowest_keys(targets, stack->data, plane_count, count);
    uint32_t *tie_counts = NULL;
    if (ties == MM_TIES_SPLIT) {
        tie_counts = (uint32_t *)block->slider.buffers[0].data[PLANE_VALUES];
        kernels->count_matches(tie_counts, targets, stack->data, plane_count, count);
    }
    kernels->scale_gradients(block->gradients, targets, tie_counts, count);
    kernels->from_doubles(stack->spare, block->gradients, count);
    kernels->route_gradients(stack->data, stack->spare, targets, ties == MM_TIES_FIRST, plane_count,
                             count);
}

void mm_route_disjoint_gradients(mm_gradient_block *block) {
    const mm_window_grid *grid = block->grid;
    const mm_input *input = grid->iter.input;
    plane_stack stack;
    stack.data = block->keys;
    stack.spare = block->slider.buffers[0].data[PLANE_KEYS];
    stack.volume = mm_get_box_volume(grid, block->span.extents);
    memcpy(stack.extents, block->span.extents, grid->iter.ndim * sizeof *stack.extents);

    /* The last axis comes first, so that the planes are in C order. */
    for (int axis = input->ndim - 1; axis >= 0; axis--) {
        if (mm_is_reduced(input, axis)) transpose_axis(block, &stack, axis, false);
    }
    replace_keys_by_gradients(block, &stack);
    FOR_EACH_BIT (axis, input->axes) transpose_axis(block, &stack, (int)axis, true);

    mm_box_view dst, src;
    mm_init_operand_view(&dst, grid, OPERAND_OUT, grid->iter.out.data, block->covered.starts);
    mm_init_covered_view(&src, block, stack.data, grid->iter.element_size);
    mm_copy_box(grid, &dst, &src, grid->iter.element_size, block->covered.extents);
}
