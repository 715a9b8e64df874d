#include "ops/bins/uniform_bins.h"

#include <stdlib.h>

#include "base/dtype.h"

/* A view in which each reduced axis is split in two: from bin to bin, and within a bin. Axes of
   length 1 are dropped, which keeps their number within MM_MAX_AXES. */
typedef struct {
    mm_input input;
    mm_outputs outputs;
    int64_t index_strides[MM_MAX_AXES];
    intptr_t shape[MM_MAX_AXES];
    intptr_t data_strides[MM_MAX_AXES];
    intptr_t mask_strides[MM_MAX_MASKS][MM_MAX_AXES];
    intptr_t output_strides[MM_MAX_OUTPUTS][MM_MAX_AXES];
} binned_view;

typedef struct {
    const mm_input *input;
    const mm_outputs *outputs;
    int64_t index_strides[MM_MAX_AXES];
} binned_source;

static void init_view(binned_view *view, const binned_source *source) {
    view->input = *source->input;
    view->input.ndim = 0;
    view->input.axes = 0;
    view->input.shape = view->shape;
    view->input.index_strides = view->index_strides;
    view->input.array.strides = view->data_strides;
    for (int m = 0; m < view->input.mask_count; m++)
        view->input.masks[m].array.strides = view->mask_strides[m];
    view->outputs = *source->outputs;
    for (int i = 0; i < view->outputs.count; i++)
        view->outputs.items[i].array.strides = view->output_strides[i];
}

/* Adds `length` steps of `step` elements along `axis` of the source. */
static void append_axis(binned_view *view, const binned_source *source, int axis, intptr_t length,
                        intptr_t step, bool is_reduced) {
    if (length == 1) return;
    const mm_input *input = source->input;
    const int new_axis = view->input.ndim++;
    MM_ASSERT(new_axis < MM_MAX_AXES);
    view->shape[new_axis] = length;
    view->input.axes |= is_reduced ? BIT(new_axis) : 0;
    view->index_strides[new_axis] = step * source->index_strides[axis];
    view->data_strides[new_axis] = step * input->array.strides[axis];
    for (int m = 0; m < input->mask_count; m++)
        view->mask_strides[m][new_axis] = step * input->masks[m].array.strides[axis];
    for (int i = 0; i < source->outputs->count; i++) {
        const mm_array *array = &source->outputs->items[i].array;
        view->output_strides[i][new_axis] = is_reduced || !array->data ? 0 : array->strides[axis];
    }
}

/* Moves the start of the view past `bin_count` bins of `width` elements along `axis`. */
static void skip_bins(binned_view *view, const binned_source *source, int axis, intptr_t bin_count,
                      intptr_t width) {
    const mm_input *input = source->input;
    const intptr_t element_count = bin_count * width;
    view->input.first_index += element_count * source->index_strides[axis];
    view->input.array.data += element_count * input->array.strides[axis];
    for (int m = 0; m < input->mask_count; m++)
        view->input.masks[m].array.data += element_count * input->masks[m].array.strides[axis];
    for (int i = 0; i < source->outputs->count; i++) {
        const mm_array *array = &source->outputs->items[i].array;
        if (array->data) view->outputs.items[i].array.data += bin_count * array->strides[axis];
    }
}

/* The shorter last bin along each of `remainder_axes`, and the full bins along the other axes. */
static void build_view(binned_view *view, const binned_source *source, const intptr_t *widths,
                       uint64_t remainder_axes) {
    init_view(view, source);
    for (int axis = 0; axis < source->input->ndim; axis++) {
        const intptr_t length = source->input->shape[axis];
        const intptr_t width = mm_is_reduced(source->input, axis) ? MIN(widths[axis], length) : 1;
        if (remainder_axes & BIT(axis)) {
            skip_bins(view, source, axis, length / width, width);
            append_axis(view, source, axis, length % width, 1, true);
        } else {
            append_axis(view, source, axis, length / width, width, false);
            append_axis(view, source, axis, width, 1, true);
        }
    }
}

mm_status mm_reduce_uniform_bins(const mm_input *input, const intptr_t *widths, mm_outputs *outputs,
                                 mm_reduce_fn *reduce) {
    binned_source source;
    source.input = input;
    source.outputs = outputs;
    uint64_t uneven_axes = 0;
    int64_t c_order_stride = 1;
    for (int axis = input->ndim - 1; axis >= 0; axis--) {
        const intptr_t length = input->shape[axis];
        if (length == 0) return MM_OK;
        source.index_strides[axis] = input->index_strides ? input->index_strides[axis] : 0;
        if (!mm_is_reduced(input, axis)) continue;
        if (!input->index_strides) source.index_strides[axis] = c_order_stride;
        c_order_stride *= length;
        if (length > widths[axis] && length % widths[axis]) uneven_axes |= BIT(axis);
    }

    binned_view *view = malloc(sizeof *view); /* too large for the smallest thread stack */
    if (!view) return MM_ERROR_NO_MEMORY;
    mm_status status;
    uint64_t remainder_axes = 0; /* it visits every subset of uneven_axes */
    do {
        build_view(view, &source, widths, remainder_axes);
        status = reduce(&view->input, &view->outputs);
        outputs->failed_index = view->outputs.failed_index;
        outputs->fp_exceptions = view->outputs.fp_exceptions;
        remainder_axes = (remainder_axes - uneven_axes) & uneven_axes;
    } while (remainder_axes && !status);
    free(view);
    return status;
}

bool mm_get_uniform_widths(intptr_t *widths, const mm_input *input, const mm_bins *bins) {
    FOR_EACH_BIT (axis, input->axes) {
        const mm_bins *axis_bins = bins++;
        const intptr_t length = input->shape[axis];
        if (axis_bins->edges || length == 0) return false;
        if (!axis_bins->width && length % axis_bins->count) return false;
        widths[axis] = axis_bins->width ? axis_bins->width : length / axis_bins->count;
    }
    return true;
}
