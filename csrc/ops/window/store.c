/* Turns the entries of a finished tile into a state, and finalizes it into the outputs. */
#include "ops/finalize.h"
#include "ops/window/tile.h"

/* Shorter runs of an output are finalized together, and then copied. */
enum { MIN_DIRECT_RUN_BYTES = 256 };

typedef struct {
    const mm_window_tile *tile;
    mm_state state; /* from the next result on */
    bool may_be_empty;
    int output_index, result_size;
} output_writer;

/* The number of elements along dimension `d` in window `i` of the tile. */
static intptr_t get_window_length(const mm_window_tile *tile, int d, intptr_t i) {
    const mm_window_axis *window = &tile->plan->dims[d].window;
    const intptr_t start = (tile->dims[d].first_window + i) * window->step - window->before;
    return mm_clip_to_axis(start, window->size, tile->plan->iter.dims[d].length).length;
}

/* The lengths along dimension 0. Only windows at its two ends are shorter than `size`. */
static void write_window_lengths(const mm_window_tile *tile, double *lengths) {
    const intptr_t size = tile->plan->dims[0].window.size;
    const double full_length = (double)size;
    intptr_t begin = 0, end = tile->dims[0].window_count;
    mm_fill_window_plane(tile->plan, (char *)lengths, 0, 1, end, sizeof *lengths, &full_length);
    for (; begin < end && get_window_length(tile, 0, begin) < size; begin++)
        lengths[begin] = (double)get_window_length(tile, 0, begin);
    for (; end > begin && get_window_length(tile, 0, end - 1) < size; end--)
        lengths[end - 1] = (double)get_window_length(tile, 0, end - 1);
}

mm_window_count_range mm_get_window_count_range(const mm_window_tile *tile) {
    mm_window_count_range range = {1, 1};
    for (int d = 0; d < tile->plan->iter.ndim; d++) {
        const intptr_t first_length = get_window_length(tile, d, 0);
        const intptr_t last_length = get_window_length(tile, d, tile->dims[d].window_count - 1);
        range.min *= (double)MIN(first_length, last_length);
        range.full *= (double)tile->plan->dims[d].window.size;
    }
    return range;
}

/* Without a filter, the count of a window is the product of its lengths. Returns the lowest. */
static double compute_counts(mm_window_tile *tile, double *counts, intptr_t result_count) {
    const mm_window_plan *plan = tile->plan;
    const mm_window_count_range range = mm_get_window_count_range(tile);
    if (range.min == range.full) {
        if (tile->full_count_length < result_count)
            mm_fill_window_plane(plan, (char *)counts, 0, 1, result_count, sizeof *counts,
                                 &range.full);
        tile->full_count_length = MAX(tile->full_count_length, result_count);
        return range.min;
    }

    tile->full_count_length = 0;
    write_window_lengths(tile, counts);
    intptr_t cols = tile->dims[0].window_count;
    for (int d = 1; d < plan->iter.ndim; d++) {
        for (intptr_t i = tile->dims[d].window_count - 1; i >= 0; i--) {
            const double length = (double)get_window_length(tile, d, i);
            if (i == 0 && length == 1) break;
            for (intptr_t col = 0; col < cols; col++) counts[i * cols + col] = counts[col] * length;
        }
        cols *= tile->dims[d].window_count;
    }
    return range.min;
}

/* Points each field of `layout` at its plane. */
static void bind_fields(mm_state_layout *layout, const mm_window_tile *tile,
                        intptr_t result_count) {
    const mm_window_plan *plan = tile->plan;
    layout->type = plan->iter.input->type;
    layout->fields = plan->fields;
    layout->offsets[MM_FIELD_VALID_COUNT] = plan->counts_offset;
    for (int c = 0; c < plan->component_count; c++) {
        const mm_window_component *component = &plan->components[c];
        const int entry_size = component->monoid->entry_size;
        for (int p = 0; p < component->monoid->plane_count; p++) {
            const mm_field field = component->recipe->planes[p].field;
            if (field == MM_FIELD_NONE) continue;
            char *plane = tile->buffers[c].entries + p * component->plane_stride;
            const int field_size = mm_get_field_size(layout->type, field);
            if (field_size < entry_size) { /* an element that was widened to pair with an index */
                const mm_matrix_view wide = {plane, 0, entry_size};
                const mm_matrix_view narrow = {tile->buffers[c].spare, 0, field_size};
                mm_get_sized_copy_kernels(plan->isa->copy_kernels, field_size)
                    ->copy_matrix(&narrow, &wide, 1, result_count, NULL);
                plane = narrow.data;
            }
            layout->offsets[field] = plane - tile->workspace;
        }
    }
}

static mm_status write_run(output_writer *writer, char *dst, intptr_t length) {
    const mm_window_plan *plan = writer->tile->plan;
    while (length > 0) {
        const intptr_t count = MIN(length, plan->finalize_length);
        const mm_status status = mm_finalize_output(
            plan->isa, writer->state, count, writer->may_be_empty, plan->outputs,
            writer->output_index, dst, writer->tile->workspace + plan->scratch_offset);
        if (status != MM_OK) return status;
        writer->state = mm_advance_state(writer->state, count);
        dst += count * writer->result_size;
        length -= count;
    }
    return MM_OK;
}

/* A hardware prefetcher takes about this long to detect a new stream. */
static void prefetch_run(const char *run, intptr_t bytes) {
    for (intptr_t offset = 0; offset < MIN(bytes, 2 * KIB); offset += CACHE_LINE)
        __builtin_prefetch(run + offset, 1);
}

/* Writes the dimensions up to `d` of a view whose first dimension is contiguous. */
static mm_status write_runs(output_writer *writer, const mm_strided_view *view, int d, char *dst) {
    if (d == 0) return write_run(writer, dst, view->dims[0].length);
    mm_status status = MM_OK;
    for (intptr_t i = 0; i < view->dims[d].length && status == MM_OK; i++) {
        if (d == 1 && i + 1 < view->dims[d].length)
            prefetch_run(dst + (i + 1) * view->dims[d].stride,
                         view->dims[0].length * writer->result_size);
        status = write_runs(writer, view, d - 1, dst + i * view->dims[d].stride);
    }
    return status;
}

void mm_init_window_output_view(mm_strided_view *view, const mm_window_tile *tile, mm_array array) {
    const mm_iter *iter = &tile->plan->iter;
    mm_init_strided_view(view, array.data + mm_get_slice_origin(iter, array.strides));
    for (int d = 0; d < iter->ndim; d++) {
        if (tile->plan->dims[d].window.count == 1) continue;
        const intptr_t stride = mm_get_slice_stride(iter, array.strides, &iter->dims[d]);
        view->data += tile->dims[d].first_window * stride;
        mm_append_view_dim(view, tile->dims[d].window_count, stride);
    }
}

static mm_status write_output(output_writer *writer, mm_array array, intptr_t result_count) {
    const mm_window_plan *plan = writer->tile->plan;
    const int size = writer->result_size;
    char *results = writer->tile->workspace + plan->results_offset;
    if (!array.data) return write_run(writer, results, result_count);

    mm_strided_view view;
    mm_init_window_output_view(&view, writer->tile, array);
    if (mm_is_contiguous(&view, size)) return write_run(writer, view.data, result_count);
    if (view.dims[0].stride == size && view.dims[0].length * size >= MIN_DIRECT_RUN_BYTES)
        return write_runs(writer, &view, view.ndim - 1, view.data);
    const mm_status status = write_run(writer, results, result_count);
    if (status == MM_OK) mm_scatter_to_view(plan->isa->copy_kernels, &view, results, size);
    return status;
}

mm_status mm_store_window_tile(mm_window_tile *tile, int *failed_index) {
    const mm_window_plan *plan = tile->plan;
    const mm_outputs *outputs = plan->outputs;
    intptr_t result_count = 1;
    for (int d = 0; d < plan->iter.ndim; d++) result_count *= tile->dims[d].window_count;
    bool may_be_empty = plan->has_filter || outputs->min_count > 1;
    if (plan->counts_by_shape) {
        double *counts = (double *)(tile->workspace + plan->counts_offset);
        may_be_empty = compute_counts(tile, counts, result_count) < (double)outputs->min_count;
    }
    mm_state_layout layout;
    bind_fields(&layout, tile, result_count);

    for (int i = 0; i < outputs->count; i++) {
        const mm_output *output = &outputs->items[i];
        output_writer writer = {
            tile, {tile->workspace, &layout, 0}, may_be_empty, i, mm_get_type_size(output->type),
        };
        const mm_status status = write_output(&writer, output->array, result_count);
        if (status != MM_OK) {
            *failed_index = i;
            return status;
        }
    }
    return MM_OK;
}
