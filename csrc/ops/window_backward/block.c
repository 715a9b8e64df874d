/* The gradient of one block, in O(log size) passes for each windowed axis.

   A forward slide gives each window its extremum, with the first position or the number of its
   ties. With ties="first", each gradient is then added at that position. Otherwise a second slide,
   over the windows, finds for each element the least extreme of its windows' extrema, and the sum
   of the gradients that have it. No extremum is less extreme than the element itself, so the
   element receives either that sum or nothing. */
#include "ops/window_backward/block.h"

#include "iter/strided_view.h"

/* Dense planes with these extents. */
typedef struct {
    mm_planes planes;
    intptr_t extents[MM_MAX_DIMS];
} dense_box;

/* The coordinates start, start + step, ... along one dimension. */
typedef struct {
    int dim;
    intptr_t start, step, count;
} dim_slice;

static int get_key_size(const mm_gradient_block *block) { return block->grid->iter.element_size; }

static int64_t load_key(const char *keys, intptr_t index, int size) {
    if (size == 2) return ((const int16_t *)keys)[index];
    return size == 4 ? ((const int32_t *)keys)[index] : ((const int64_t *)keys)[index];
}

static void start_slides(mm_gradient_block *block, dense_box *box, const intptr_t *extents,
                         mm_combine_planes_fn *combine, int key_size, int value_size) {
    block->slider.combine = combine;
    block->slider.sizes[PLANE_KEYS] = key_size;
    block->slider.sizes[PLANE_VALUES] = value_size;
    memcpy(box->extents, extents, block->grid->iter.ndim * sizeof *extents);
}

/* ---- Slides ---- */

/* Copies between `slice` of `box` and the dense planes `packed`. */
static void copy_slice(const mm_gradient_block *block, const dense_box *box, dim_slice slice,
                       mm_planes packed, bool is_scatter) {
    const mm_copy_kernels *kernels = block->grid->iter.copy_kernels;
    const intptr_t inner_volume = mm_get_dense_stride(box->extents, slice.dim);
    const intptr_t outer_stride = inner_volume * box->extents[slice.dim];
    const intptr_t outer_count = mm_get_box_volume(block->grid, box->extents) / outer_stride;
    for (int plane = 0; plane < PLANE_COUNT; plane++) {
        const int size = block->slider.sizes[plane];
        if (size == 0) continue;
        mm_strided_view view;
        mm_init_strided_view(&view, box->planes.data[plane] + slice.start * inner_volume * size);
        mm_append_view_dim(&view, inner_volume, size);
        if (slice.count > 1)
            mm_append_view_dim(&view, slice.count, slice.step * inner_volume * size);
        mm_append_view_dim(&view, outer_count, outer_stride * size);
        if (is_scatter) mm_scatter_to_view(kernels, &view, packed.data[plane], size);
        else mm_gather_from_view(kernels, packed.data[plane], &view, size);
    }
}

/* Combines the window that starts at each coordinate of `slice`, and drops the other entries. */
static void slide_dim(const mm_gradient_block *block, dense_box *box, dim_slice slice) {
    const intptr_t volume = mm_get_box_volume(block->grid, box->extents);
    const intptr_t stride = mm_get_dense_stride(box->extents, slice.dim);
    box->planes = mm_slide_by_doubling(&block->slider, box->planes, volume,
                                       block->grid->windows[slice.dim].size, stride);
    const bool is_outermost = stride * box->extents[slice.dim] == volume;
    if (!is_outermost || slice.step > 1) {
        const mm_planes packed = mm_get_free_buffer(&block->slider, box->planes, box->planes);
        copy_slice(block, box, slice, packed, false);
        box->planes = packed;
    }
    box->extents[slice.dim] = slice.count;
}

/* From the span to its windows. The last axis comes first, so that the first of several ties is
   the first in C order. */
static void slide_forward(const mm_gradient_block *block, dense_box *box) {
    const mm_iter *iter = &block->grid->iter;
    for (int axis = iter->input->ndim - 1; axis >= 0; axis--) {
        if (!mm_is_reduced(iter->input, axis)) continue;
        const int d = block->grid->dims_by_axis[axis];
        slide_dim(block, box,
                  (dim_slice){d, 0, block->grid->windows[d].step, block->windows.extents[d]});
    }
}

static void fill_with_identity(const mm_gradient_block *block, const dense_box *box) {
    const int size = get_key_size(block);
    mm_box_view keys;
    mm_init_dense_view(&keys, block->grid, box->planes.data[PLANE_KEYS], size, box->extents);
    mm_fill_box(block->grid, &keys, BIT(8 * size - 1), size, box->extents);
    memset(box->planes.data[PLANE_VALUES], 0,
           mm_get_box_volume(block->grid, box->extents) * sizeof(double));
}

/* From the windows to the covered elements. Each window is stored at the coordinate of its last
   element, so the windows of an element are the `size` entries from its own coordinate on. */
static void slide_backward(const mm_gradient_block *block, dense_box *box) {
    FOR_EACH_BIT (axis, block->grid->iter.input->axes) {
        const int d = block->grid->dims_by_axis[axis];
        const mm_window_axis *windows = &block->grid->windows[d];
        const intptr_t start = block->span.starts[d] + windows->size - 1 - block->covered.starts[d];
        const dim_slice slice = {d, start, windows->step, block->windows.extents[d]};
        box->extents[d] = block->covered.extents[d] + windows->size - 1;
        if (slice.count < box->extents[d]) {
            const mm_planes packed = box->planes;
            box->planes = mm_get_free_buffer(&block->slider, packed, packed);
            fill_with_identity(block, box);
            copy_slice(block, box, slice, packed, true);
        }
        slide_dim(block, box, (dim_slice){d, 0, 1, block->covered.extents[d]});
    }
}

/* ---- The gradient of each window ---- */

static void encode_elements(void *context, const mm_tile *tile, intptr_t position) {
    const mm_gradient_block *block = context;
    block->kernels->encode_keys(block->keys + position * get_key_size(block), tile,
                                block->params->operand.op == MM_MAX);
}

static void convert_gradients(void *context, char *row, intptr_t position, intptr_t count) {
    const mm_gradient_block *block = context;
    block->kernels->to_doubles(block->gradients + position, row, count);
}

static void encode_results(void *context, char *row, intptr_t position, intptr_t count) {
    const mm_gradient_block *block = context;
    mm_tile tile;
    mm_init_tile(&tile, row, 0, 1, count, (mm_filter){0});
    block->kernels->encode_keys(block->result_keys + position * get_key_size(block), &tile,
                                block->params->operand.op == MM_MAX);
}

/* Passes the entries of `array` for the block's windows to `consume_row`. */
static void load_window_entries(mm_gradient_block *block, mm_array array, mm_row_fn *consume_row) {
    const mm_window_grid *grid = block->grid;
    const intptr_t *extents = block->windows.extents;
    const int size = get_key_size(block);
    mm_box_view dst, src;
    mm_init_window_view(&src, grid, array, block->windows.starts);
    if (mm_try_visit_rows(grid, &src, size, extents, extents, consume_row, block)) return;
    mm_init_dense_view(&dst, grid, block->input.elements, size, extents);
    mm_copy_box(grid, &dst, &src, size, extents);
    consume_row(block, dst.data, 0, mm_get_box_volume(grid, extents));
}

static void apply_min_count(mm_gradient_block *block, dense_box *box) {
    start_slides(block, box, block->span.extents, mm_add_counts, 0, sizeof(uint32_t));
    box->planes = block->slider.buffers[0];
    block->kernels->count_valid((uint32_t *)box->planes.data[PLANE_VALUES], block->keys,
                                mm_get_box_volume(block->grid, box->extents));
    slide_forward(block, box);
    const uint32_t *counts = (const uint32_t *)box->planes.data[PLANE_VALUES];
    for (intptr_t i = mm_get_box_volume(block->grid, box->extents) - 1; i >= 0; i--) {
        if (counts[i] < block->params->min_count) block->gradients[i] = 0;
    }
}

/* Sets `box` to the key of each window's extremum, with its position or its number of ties. */
static void find_extrema(mm_gradient_block *block, dense_box *box) {
    const bool is_first = block->params->ties == MM_TIES_FIRST;
    start_slides(block, box, block->span.extents,
                 is_first ? block->kernels->keep_first : block->kernels->count_ties,
                 get_key_size(block), sizeof(uint32_t));
    box->planes = (mm_planes){{block->keys, block->slider.buffers[0].data[PLANE_VALUES]}};
    block->kernels->write_sequence((uint32_t *)box->planes.data[PLANE_VALUES], !is_first, is_first,
                                   mm_get_box_volume(block->grid, box->extents));
    slide_forward(block, box);
}

/* ---- Saved results that are not the extremum ---- */

static void init_direct_sums(mm_gradient_block *block) {
    if (block->has_direct_sums) return;
    memset(block->direct_sums, 0,
           mm_get_box_volume(block->grid, block->span.extents) * sizeof(double));
    block->has_direct_sums = true;
}

/* Gives the gradient of `window` to the elements that have `key`, by comparing each of them. With
   ties="first", it returns the position of the first instead, or -1. `offsets` is scratch. */
static intptr_t match_elements(mm_gradient_block *block, intptr_t window, int64_t key,
                               uint32_t *offsets) {
    const mm_window_grid *grid = block->grid;
    const intptr_t *extents = block->span.extents;
    const intptr_t origin = mm_get_window_position(grid, extents, block->windows.extents, window);
    const intptr_t length = mm_list_window_offsets(offsets, grid, extents, grid->iter.input->axes);
    intptr_t tie_count = 0;
    for (intptr_t i = 0; i < length; i++) {
        if (load_key(block->keys, origin + offsets[i], get_key_size(block)) == key)
            offsets[tie_count++] = offsets[i];
    }
    mm_should_continue(block->slider.runner, block->slider.thread, length);
    if (tie_count == 0) return -1;
    if (block->params->ties == MM_TIES_FIRST) return origin + offsets[0];

    const double divisor = block->params->ties == MM_TIES_SPLIT ? tie_count : 1;
    init_direct_sums(block);
    for (intptr_t i = 0; i < tie_count; i++)
        block->direct_sums[origin + offsets[i]] += block->gradients[window] / divisor;
    return -1;
}

/* The elements that equal a window's saved result receive its gradient. That result is not the
   extremum if, for example, only the forward call skipped NaN. */
static void apply_saved_results(mm_gradient_block *block, mm_planes extrema, intptr_t count) {
    const int size = get_key_size(block);
    const char *result_keys = block->result_keys;
    if (memcmp(result_keys, extrema.data[PLANE_KEYS], count * size) == 0) return;

    uint32_t *scratch =
        (uint32_t *)mm_get_free_buffer(&block->slider, extrema, extrema).data[PLANE_VALUES];
    for (intptr_t i = 0; i < count && !mm_has_failed(block->slider.runner); i++) {
        const int64_t key = load_key(result_keys, i, size);
        const int64_t extremum_key = load_key(extrema.data[PLANE_KEYS], i, size);
        if (key == extremum_key) continue;
        const intptr_t position = key > extremum_key ? match_elements(block, i, key, scratch) : -1;
        if (position < 0) block->gradients[i] = 0;
        else ((uint32_t *)extrema.data[PLANE_VALUES])[i] = (uint32_t)position;
    }
}

/* ---- The gradient of each element ---- */

/* Returns the covered part of a `plane` of the span. If that needs a copy, it is in `buffer`. */
static void *crop_span(const mm_gradient_block *block, void *plane, int size, void *buffer) {
    const mm_window_grid *grid = block->grid;
    const mm_box *covered = &block->covered;
    if (mm_get_box_volume(grid, covered->extents) == mm_get_box_volume(grid, block->span.extents))
        return plane;
    mm_box_view dst, src;
    mm_init_dense_view(&dst, grid, buffer, size, covered->extents);
    mm_init_covered_view(&src, block, plane, size);
    mm_copy_box(grid, &dst, &src, size, covered->extents);
    return buffer;
}

/* These two return the sums of the covered elements. */
static double *scatter_gradients(mm_gradient_block *block, mm_planes extrema, intptr_t count) {
    const uint32_t *positions = (const uint32_t *)extrema.data[PLANE_VALUES];
    init_direct_sums(block);
    for (intptr_t i = 0; i < count; i++) block->direct_sums[positions[i]] += block->gradients[i];
    return crop_span(block, block->direct_sums, sizeof(double), block->gradients);
}

static double *gather_gradients(mm_gradient_block *block, dense_box *box, intptr_t count) {
    const int size = get_key_size(block);
    start_slides(block, box, block->windows.extents, block->kernels->add_gradients, size,
                 sizeof(double));
    /* The slider tells its buffers apart by their values, so these must be in the keys' buffer. */
    memcpy(box->planes.data[PLANE_VALUES], block->gradients, count * sizeof(double));
    slide_backward(block, box);

    double *sums = (double *)box->planes.data[PLANE_VALUES];
    const intptr_t volume = mm_get_box_volume(block->grid, box->extents);
    block->kernels->keep_matching(sums, box->planes.data[PLANE_KEYS],
                                  crop_span(block, block->keys, size, block->input.elements),
                                  volume);
    if (!block->has_direct_sums) return sums;
    const double *direct = crop_span(block, block->direct_sums, sizeof(double), block->gradients);
    for (intptr_t i = 0; i < volume; i++) sums[i] += direct[i];
    return sums;
}

static void round_sums(void *context, char *row, intptr_t position, intptr_t count) {
    const mm_gradient_block *block = context;
    block->kernels->from_doubles(row, block->sums + position, count);
}

static void store_sums(mm_gradient_block *block) {
    const mm_window_grid *grid = block->grid;
    const intptr_t *extents = block->covered.extents;
    const int size = get_key_size(block);
    mm_box_view dst, src;
    mm_init_operand_view(&dst, grid, OPERAND_OUT, grid->iter.out.data, block->covered.starts);
    if (mm_try_visit_rows(grid, &dst, size, extents, extents, round_sums, block)) return;
    mm_init_dense_view(&src, grid, block->input.elements, size, extents);
    round_sums(block, src.data, 0, mm_get_box_volume(grid, extents));
    mm_copy_box(grid, &dst, &src, size, extents);
}

void mm_compute_block_gradient(mm_gradient_block *block) {
    const mm_window_backward_params *params = block->params;
    const mm_window_backward_kernels *kernels = block->kernels;
    const intptr_t window_count = mm_get_box_volume(block->grid, block->windows.extents);
    const intptr_t volume = mm_get_box_volume(block->grid, block->span.extents);
    mm_load_box(block->grid, &block->span, &block->input, encode_elements, block);
    load_window_entries(block, params->operand.grad, convert_gradients);
    if (params->operand.result.data)
        load_window_entries(block, params->operand.result, encode_results);
    block->has_direct_sums = false;

    dense_box box;
    if (params->min_count > 1) apply_min_count(block, &box);
    if (mm_has_disjoint_windows(block)) {
        if (mm_should_continue(block->slider.runner, block->slider.thread, volume))
            mm_route_disjoint_gradients(block);
        return;
    }
    find_extrema(block, &box);
    if (params->operand.result.data) apply_saved_results(block, box.planes, window_count);
    if (!mm_should_continue(block->slider.runner, block->slider.thread, volume)) return;

    const uint32_t *tie_counts = (const uint32_t *)box.planes.data[PLANE_VALUES];
    kernels->scale_gradients(block->gradients, box.planes.data[PLANE_KEYS],
                             params->ties == MM_TIES_SPLIT ? tie_counts : NULL, window_count);
    block->sums = params->ties == MM_TIES_FIRST ? scatter_gradients(block, box.planes, window_count)
                                                : gather_gradients(block, &box, window_count);
    store_sums(block);
}
