#include "ops/window_median/panels.h"

void mm_select_by_panels(const mm_median_planes *planes, const mm_window_grid *grid,
                         const intptr_t *extents, const mm_panel_plan *plan,
                         const mm_panel_network *network, const mm_window_median_kernels *kernels,
                         const mm_panel_buffers *buffers) {
    const intptr_t section_stride = mm_get_dense_stride(extents, plan->dim);
    mm_list_window_offsets(buffers->offsets, grid, extents,
                           grid->iter.input->axes & ~BIT(grid->iter.dims[plan->dim].axis));
    const int segment_count = plan->has_segments ? kernels->wire_length : 1;
    for (int i = 0; i < plan->shape.section_length; i++) buffers->offsets[i] *= segment_count;
    const mm_panel_args args = {network, buffers->offsets, section_stride * segment_count,
                                buffers->wires};

    /* The positions are rounded up to whole rows, and to at least one panel. */
    const intptr_t row_count = mm_count_panel_rows(planes->count, segment_count, section_stride);
    const intptr_t segment_length = MAX(row_count, plan->shape.window_count) * section_stride;
    mm_median_planes rounded = *planes;
    rounded.count = segment_length * segment_count;
    if (!plan->has_segments) {
        kernels->select_by_panels(&rounded, &args);
        return;
    }

    /* Row j of a transposed plane has position j of each segment. */
    const int size = grid->iter.element_size;
    const mm_sized_copy_kernels *copy = mm_get_sized_copy_kernels(grid->iter.copy_kernels, size);
    const intptr_t halo = mm_get_box_volume(grid, extents) - planes->count;
    mm_matrix_view flat = {(char *)planes->keys, size, segment_length * size};
    mm_matrix_view transposed = {buffers->segments[0], segment_count * size, size};
    copy->copy_matrix(&transposed, &flat, segment_length + halo, segment_count, NULL);
    rounded.keys = transposed.data;
    rounded.lower = flat.data;
    rounded.upper = buffers->segments[1];
    kernels->select_by_panels(&rounded, &args);
    for (int i = 0; i < 1 + mm_has_upper_keys(planes); i++) {
        flat.data = i ? planes->upper : planes->lower;
        transposed.data = i ? rounded.upper : rounded.lower;
        copy->copy_matrix(&flat, &transposed, segment_length, segment_count, NULL);
    }
}
