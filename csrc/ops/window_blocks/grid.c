#include "ops/window_blocks/grid.h"

enum {
    PREFERRED_BOX_BYTES = 32 * KIB, /* for each plane, so that a few of them fit in L2 */
    MAX_GROWN_VOLUME = 24 * KIB,    /* all the planes of this many elements fit in 3 MiB */
    MAX_BYTES_PER_ELEMENT = 128,    /* in all planes together */
    ROW_OVERHEAD_BYTES = 2 * KIB,   /* starting the stream of a row takes as long as these */
};

#define MIN_GROWTH_GAIN 1.1 /* the speedup that justifies a box above PREFERRED_BOX_BYTES */

bool mm_check_box_volume(mm_runner *runner, double volume) {
    const double bytes = volume * MAX_BYTES_PER_ELEMENT * runner->thread_count;
    if (volume <= MM_MAX_BOX_VOLUME && bytes < (double)INTPTR_MAX) return true;
    mm_record_failure(runner, MM_ERROR_NO_MEMORY, 0);
    return false;
}

void mm_init_window_grid(mm_window_grid *grid, mm_iter_params *params,
                         const mm_window_axis *geometry) {
    params->ordered_axes = params->input->axes;
    mm_init_iter(&grid->iter, params);
    if (grid->iter.ndim == 0) mm_append_unit_dim(&grid->iter, ROLE_OUTPUT);
    for (int d = 0; d < grid->iter.ndim; d++) {
        const mm_dim *dim = &grid->iter.dims[d];
        const mm_window_axis no_windows = {.size = 1, .step = 1, .count = dim->length};
        grid->windows[d] = dim->role == ROLE_ORDERED ? geometry[dim->axis] : no_windows;
        grid->block_extents[d] = 1;
        if (dim->role == ROLE_ORDERED) grid->dims_by_axis[dim->axis] = (uint8_t)d;
    }
}

void mm_grow_blocks(mm_window_grid *grid, const intptr_t *limits, int halo_factor) {
    intptr_t *extents = grid->block_extents;
    for (;;) {
        int best_dim = -1;
        double best_gain = 0;
        double best_growth = 1;
        double volume = 1;
        double row_overhead = ROW_OVERHEAD_BYTES / grid->iter.element_size;
        for (int d = 0; d < grid->iter.ndim; d++) {
            const double halo = halo_factor * (grid->windows[d].size - 1.0);
            const double extent = extents[d] = MIN(extents[d], limits[d]);
            volume *= extent + halo;
            if (extents[d] == limits[d]) {
                row_overhead /= extent;
                continue;
            }
            /* The time for each element is proportional to 1 + overhead / extent. */
            const double overhead = halo + row_overhead;
            const double gain = (1 + overhead / extent) / (1 + overhead / (2 * extent));
            row_overhead = 0;
            if (gain <= best_gain) continue;
            best_dim = d;
            best_gain = gain;
            best_growth = (MIN(2 * extent, limits[d]) + halo) / (extent + halo);
        }
        volume *= best_growth;
        const bool fits_cache = volume * grid->iter.element_size <= PREFERRED_BOX_BYTES;
        if (best_dim < 0 || volume > MAX_GROWN_VOLUME) return;
        if (!fits_cache && best_gain < MIN_GROWTH_GAIN) return;
        extents[best_dim] *= 2;
    }
}

intptr_t mm_get_window_position(const mm_window_grid *grid, const intptr_t *box_extents,
                                const intptr_t *counts, intptr_t index) {
    intptr_t position = 0;
    for (int d = 0; index > 0; d++) {
        position += index % counts[d] * grid->windows[d].step * mm_get_dense_stride(box_extents, d);
        index /= counts[d];
    }
    return position;
}

intptr_t mm_list_window_offsets(uint32_t *offsets, const mm_window_grid *grid,
                                const intptr_t *box_extents, uint64_t axes) {
    intptr_t count = 1;
    offsets[0] = 0;
    for (int axis = grid->iter.input->ndim - 1; axis >= 0; axis--) {
        if (!(axes & BIT(axis))) continue;
        const int d = grid->dims_by_axis[axis];
        const uint32_t stride = (uint32_t)mm_get_dense_stride(box_extents, d);
        const intptr_t inner_count = count;
        count *= grid->windows[d].size;
        for (intptr_t i = inner_count; i < count; i++)
            offsets[i] = offsets[i - inner_count] + stride;
    }
    return count;
}
