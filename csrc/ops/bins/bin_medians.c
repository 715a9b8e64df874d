/* The median of each bin. Of ragged bins, the small ones are copied, and each large one is a
   selection of its own, which reads it in place. */
#include <stdlib.h>

#include "minmax/quantile.h"
#include "ops/bins/uniform_bins.h"
#include "ops/grouped/bin_edges.h"
#include "ops/grouped/grouped.h"
#include "runtime/runner.h"

/* The input and the outputs of the current bin. */
typedef struct {
    mm_input input;
    mm_outputs outputs;
    intptr_t shape[MM_MAX_AXES];
    intptr_t output_strides[MM_MAX_OUTPUTS][MM_MAX_AXES];
    intptr_t bin_indices[MM_MAX_AXES], starts[MM_MAX_AXES];
} bin_view;

static void init_view(bin_view *view, const mm_input *input, const mm_outputs *outputs) {
    view->input = *input;
    view->input.shape = view->shape;
    view->outputs = *outputs;
    for (int axis = 0; axis < input->ndim; axis++) {
        view->shape[axis] = input->shape[axis];
        view->bin_indices[axis] = 0;
        view->starts[axis] = 0;
    }
    for (int i = 0; i < outputs->count; i++) {
        const mm_array *array = &outputs->items[i].array;
        view->outputs.items[i].array.strides = view->output_strides[i];
        for (int axis = 0; axis < input->ndim; axis++) {
            const bool is_removed = mm_is_reduced(input, axis) || !array->data;
            view->output_strides[i][axis] = is_removed ? 0 : array->strides[axis];
        }
    }
}

static void move_to_bin(bin_view *view, const mm_input *input, const mm_bins *bins,
                        const mm_outputs *outputs, int axis, intptr_t bin) {
    intptr_t edges[2];
    mm_load_bin_edges(edges, mm_get_axis_bins(input, bins, axis), input->shape[axis], bin, 1);
    const intptr_t element_step = edges[0] - view->starts[axis];
    view->input.array.data += element_step * input->array.strides[axis];
    for (int m = 0; m < input->mask_count; m++)
        view->input.masks[m].array.data += element_step * input->masks[m].array.strides[axis];
    for (int i = 0; i < outputs->count; i++) {
        mm_array *array = &view->outputs.items[i].array;
        if (array->data)
            array->data += (bin - view->bin_indices[axis]) * outputs->items[i].array.strides[axis];
    }
    view->shape[axis] = edges[1] - edges[0];
    view->starts[axis] = edges[0];
    view->bin_indices[axis] = bin;
}

/* Returns false after the last bin. */
static bool move_to_next_bin(bin_view *view, const mm_input *input, const mm_bins *bins,
                             const mm_outputs *outputs) {
    FOR_EACH_BIT (axis, input->axes) {
        const intptr_t next_bin = view->bin_indices[axis] + 1;
        const bool wraps = next_bin == mm_get_axis_bins(input, bins, axis)->count;
        move_to_bin(view, input, bins, outputs, axis, wraps ? 0 : next_bin);
        if (!wraps) return true;
    }
    return false;
}

static mm_status reduce_large_bins(const mm_input *input, const mm_bins *bins,
                                   mm_outputs *outputs) {
    bin_view *view = malloc(sizeof *view); /* too large for the smallest thread stack */
    if (!view) return MM_ERROR_NO_MEMORY;
    init_view(view, input, outputs);
    FOR_EACH_BIT (axis, input->axes) move_to_bin(view, input, bins, outputs, axis, 0);

    /* Each selection may be too short to poll for signals, so this runner does. */
    mm_runner runner;
    mm_start_runner(&runner, input->poll_signals, 0);
    intptr_t element_count;
    do {
        element_count = 1;
        for (int axis = 0; axis < input->ndim; axis++) element_count *= view->shape[axis];
        if (element_count <= MM_MAX_COPIED_BIN_ELEMENTS) continue;
        const mm_status status = mm_reduce_median(&view->input, &view->outputs);
        if (status != MM_OK) mm_record_failure(&runner, status, 0);
    } while (mm_should_continue(&runner, 0, element_count) &&
             move_to_next_bin(view, input, bins, outputs));
    outputs->failed_index = view->outputs.failed_index;
    free(view);
    return mm_finish_runner(&runner, NULL);
}

mm_status mm_reduce_bin_medians(const mm_input *input, const mm_bins *bins, mm_outputs *outputs) {
    intptr_t widths[MM_MAX_AXES];
    if (mm_get_uniform_widths(widths, input, bins))
        return mm_reduce_uniform_bins(input, widths, outputs, mm_reduce_median);
    bool has_large_bins = false;
    const mm_status status =
        mm_reduce_medians_by_grouping(input, (mm_grouping){.bins = bins}, outputs, &has_large_bins);
    return status == MM_OK && has_large_bins ? reduce_large_bins(input, bins, outputs) : status;
}
