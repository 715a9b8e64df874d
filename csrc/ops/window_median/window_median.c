/* Medians of windows. Those that padding shortens are slower to compute, so the call is first split
   into *regions*: the borders along each axis, and the interior. */
#include <stdlib.h>

#include "base/dtype.h"
#include "minmax/quantile.h"
#include "ops/window_median/blocks.h"

enum { MIN_INTERIOR_WINDOWS = 2048 }; /* fewer do not repay the setup of the borders */

/* A box of windows, with outputs that start at its first one. */
typedef struct {
    mm_window_axis geometry[MM_MAX_AXES];
    mm_outputs outputs;
} window_box;

/* The input with a new axis for the elements of a window along each windowed axis. */
typedef struct {
    mm_input input;
    mm_outputs outputs;
    intptr_t shape[MM_MAX_AXES];
    intptr_t input_strides[1 + MM_MAX_MASKS][MM_MAX_AXES];
    intptr_t output_strides[MM_MAX_OUTPUTS][MM_MAX_AXES];
} window_view;

static void view_windows(mm_array *array, intptr_t *strides, const mm_input *input,
                         const mm_window_axis *geometry) {
    memcpy(strides, array->strides, input->ndim * sizeof *strides);
    int ndim = input->ndim;
    FOR_EACH_BIT (axis, input->axes) {
        array->data -= geometry[axis].before * strides[axis];
        strides[ndim++] = strides[axis];
        strides[axis] *= geometry[axis].count > 1 ? geometry[axis].step : 0;
    }
    array->strides = strides;
}

static void init_window_view(window_view *view, const mm_input *input, const window_box *region) {
    view->input = *input;
    view->input.shape = view->shape;
    view->input.axes = 0;
    memcpy(view->shape, input->shape, input->ndim * sizeof *view->shape);
    FOR_EACH_BIT (axis, input->axes) {
        view->shape[axis] = region->geometry[axis].count;
        view->input.axes |= BIT(view->input.ndim);
        view->shape[view->input.ndim++] = region->geometry[axis].size;
    }
    view_windows(&view->input.array, view->input_strides[0], input, region->geometry);
    for (int m = 0; m < input->mask_count; m++)
        view_windows(&view->input.masks[m].array, view->input_strides[1 + m], input,
                     region->geometry);

    view->outputs = region->outputs;
    for (int i = 0; i < view->outputs.count; i++) {
        mm_array *array = &view->outputs.items[i].array;
        memset(view->output_strides[i], 0, sizeof view->output_strides[i]);
        if (array->data)
            memcpy(view->output_strides[i], array->strides, input->ndim * sizeof(intptr_t));
        array->strides = view->output_strides[i];
    }
}

static mm_status reduce_box(const mm_input *input, window_box *region) {
    mm_status status;
    if (mm_try_median_blocks(input, region->geometry, &region->outputs, &status)) return status;
    window_view *view = malloc(sizeof *view); /* too large for a small stack */
    if (!view) return MM_ERROR_NO_MEMORY;
    init_window_view(view, input, region);
    status = mm_reduce_median(&view->input, &view->outputs);
    region->outputs.failed_index = view->outputs.failed_index;
    free(view);
    return status;
}

/* Moves the start of `region` by `shift` windows along `axis`, and gives it `count` of them. */
static void move_box(window_box *region, int axis, intptr_t shift, intptr_t count) {
    region->geometry[axis].before -= shift * region->geometry[axis].step;
    region->geometry[axis].count = count;
    for (int i = 0; i < region->outputs.count; i++) {
        mm_array *array = &region->outputs.items[i].array;
        if (array->data) array->data += shift * array->strides[axis];
    }
}

typedef struct {
    intptr_t begin, end;
} window_range;

/* The windows that lie wholly within an axis of `length`. */
static window_range find_interior(const mm_window_axis *windows, intptr_t length) {
    const intptr_t begin = ceil_div(windows->before, windows->step);
    const intptr_t end =
        ceil_div(MAX(length + (windows->before - windows->size + 1), 0), windows->step);
    return (window_range){begin, MAX(begin, MIN(end, windows->count))};
}

/* Reduces the borders of `region` along `axis`, and removes them from it. */
static mm_status reduce_borders(const mm_input *input, window_box *region, int axis) {
    const intptr_t count = region->geometry[axis].count;
    const window_range interior = find_interior(&region->geometry[axis], input->shape[axis]);
    const intptr_t interior_count = interior.end - interior.begin;
    mm_status status = MM_OK;
    if (interior.begin > 0) {
        move_box(region, axis, 0, interior.begin);
        status = reduce_box(input, region);
    }
    move_box(region, axis, interior.begin, interior_count);
    if (interior.end < count && status == MM_OK) {
        move_box(region, axis, interior_count, count - interior.end);
        status = reduce_box(input, region);
        move_box(region, axis, -interior_count, interior_count);
    }
    return status;
}

mm_status mm_reduce_window_medians(const mm_input *input, const mm_window_axis *geometry,
                                   mm_outputs *outputs) {
    window_box region;
    region.outputs = *outputs;
    double window_count = 1;
    double interior_count = 1;
    for (int axis = 0; axis < input->ndim; axis++) {
        if (!mm_is_reduced(input, axis)) {
            window_count *= input->shape[axis];
            interior_count *= input->shape[axis];
            continue;
        }
        if (geometry[axis].count == 0) return MM_OK;
        const window_range interior = find_interior(&geometry[axis], input->shape[axis]);
        region.geometry[axis] = geometry[axis];
        window_count *= geometry[axis].count;
        interior_count *= interior.end - interior.begin;
    }
    if (window_count == 0) return MM_OK;

    mm_status status = MM_OK;
    if (interior_count >= MAX(MIN_INTERIOR_WINDOWS, window_count / 2)) {
        FOR_EACH_BIT (axis, input->axes) {
            if (status == MM_OK) status = reduce_borders(input, &region, (int)axis);
        }
    }
    if (status == MM_OK) status = reduce_box(input, &region);
    outputs->failed_index = region.outputs.failed_index;
    return status;
}
