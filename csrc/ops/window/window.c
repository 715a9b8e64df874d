/* mm_reduce_windows: runs the jobs of a plan. A job is one tile, or with a chunked dimension the
   tiles that share chunk totals. */
#include "minmax/window.h"

#include "minmax/reduce.h"
#include "ops/bins/uniform_bins.h"
#include "ops/window/series.h"
#include "ops/window/tile.h"
#include "runtime/runner.h"

typedef struct {
    mm_runner runner;
    mm_window_plan plan;
    char *workspaces;
    int task_count;
} window_call;

/* ---- One tile ---- */

static void select_windows(mm_window_tile *tile, int d, intptr_t first_window) {
    const mm_window_dim *dim = &tile->plan->dims[d];
    const intptr_t window_count = MIN(dim->windows_per_tile, dim->window.count - first_window);
    tile->dims[d].first_window = first_window;
    tile->dims[d].window_count = window_count;
    tile->dims[d].start = first_window * dim->window.step - dim->window.before;
    tile->dims[d].extent = mm_get_window_span(&dim->window, window_count);
    if (dim->clips_windows) mm_clip_window_box(tile, d);
}

static void load_box(const mm_window_tile *tile, intptr_t first_entry) {
    const mm_window_plan *plan = tile->plan;
    mm_load_window_box(tile, plan->components, plan->component_count, first_entry);
}

/* These three return whether the call continues. */
static bool poll_after_tile(window_call *call, const mm_window_tile *tile, int thread) {
    const intptr_t entry_count = mm_count_inner_entries(tile, call->plan.iter.ndim);
    return mm_should_continue(&call->runner, thread, entry_count);
}

static bool store_tile(window_call *call, mm_window_tile *tile, int thread) {
    int failed_index;
    const mm_status status = mm_store_window_tile(tile, &failed_index);
    if (status != MM_OK) mm_record_failure(&call->runner, status, failed_index);
    return poll_after_tile(call, tile, thread);
}

/* Slides along each dimension, and stores the results. The outermost goes first, so that its step
   shrinks the tile before the passes over narrow rows. */
static bool finish_tile(window_call *call, mm_window_tile *tile, int thread) {
    const mm_window_plan *plan = &call->plan;
    for (int d = plan->iter.ndim - 1; d >= 0; d--) {
        if (!mm_has_windows(&plan->dims[d].window)) continue;
        for (int c = 0; c < plan->component_count; c++) {
            const mm_window_component *component = &plan->components[c];
            const mm_window_pass pass =
                mm_get_window_pass(tile, d, component->monoid->entry_size, &tile->buffers[c]);
            mm_slide_windows(plan, component, &tile->buffers[c], &pass);
        }
    }
    return store_tile(call, tile, thread);
}

/* ---- Windows that are too long for a tile ----

   The windows of a job start within `size` coordinates. That range is cut into left chunks, and the
   next `size` coordinates into right chunks. The windows that start in left chunk k end in right
   chunk k, and all contain the chunks between those two:

       | left 0 | left 1 | left 2 | right 0 | right 1 | right 2 |
                    [------ shared by tile 1 ----)

   So tile k loads these two chunks alone, merges the total of the shared ones into the last row of
   the left chunk, and slides a window of one chunk. Row 0 of the totals is that of the right chunks
   before k, and row k + 1 is that of the left chunks after k. */

static void load_chunk(mm_window_tile *tile, intptr_t start, intptr_t length,
                       intptr_t first_entry) {
    const int d = tile->plan->chunked_dim;
    tile->dims[d].start = start;
    tile->dims[d].extent = length;
    load_box(tile, first_entry);
}

/* Computes the totals for a job whose first window is at `start`. */
static bool compute_left_totals(window_call *call, mm_window_tile *tile, int thread, intptr_t start,
                                intptr_t tile_count) {
    const mm_window_plan *plan = &call->plan;
    const mm_window_dim *dim = &plan->dims[plan->chunked_dim];
    const intptr_t chunk_length = mm_get_chunk_length(tile->plan);
    const intptr_t cols = mm_count_inner_entries(tile, plan->chunked_dim);
    for (int c = 0; c < plan->component_count; c++) {
        mm_fill_window_identity(plan, &plan->components[c], tile->buffers[c].totals, 0, 1,
                                (tile_count + 1) * cols);
    }
    for (intptr_t chunk = ceil_div(dim->window.size, chunk_length) - 1; chunk > 0; chunk--) {
        const intptr_t length = MIN(chunk_length, dim->window.size - chunk * chunk_length);
        load_chunk(tile, start + chunk * chunk_length, length, 0);
        for (int c = 0; c < plan->component_count; c++) {
            const mm_window_buffers *buffers = &tile->buffers[c];
            const intptr_t row_bytes = cols * plan->components[c].monoid->entry_size;
            mm_fold_window_rows(plan, &plan->components[c], buffers,
                                buffers->totals + MIN(chunk, tile_count) * row_bytes,
                                buffers->totals + MIN(chunk + 1, tile_count) * row_bytes,
                                buffers->entries, length, cols);
        }
        if (!mm_should_continue(&call->runner, thread, length * cols)) return false;
    }
    return true;
}

/* Adds the shared chunks to tile `index`, and its right chunk to the totals. */
static void merge_totals(const mm_window_tile *tile, intptr_t index, intptr_t chunk_length,
                         intptr_t cols) {
    const mm_window_plan *plan = tile->plan;
    for (int c = 0; c < plan->component_count; c++) {
        const mm_window_component *component = &plan->components[c];
        const mm_window_buffers *buffers = &tile->buffers[c];
        const intptr_t row_bytes = cols * component->monoid->entry_size;
        char *right_total = buffers->totals;
        const char *left_total = buffers->totals + (index + 1) * row_bytes;
        char *right_chunk = buffers->entries + chunk_length * row_bytes;
        char *last_row = right_chunk - row_bytes;
        mm_fold_window_rows(plan, component, buffers, last_row, last_row, left_total, 1, cols);
        mm_fold_window_rows(plan, component, buffers, last_row, last_row, right_total, 1, cols);
        mm_fold_window_rows(plan, component, buffers, right_total, right_total, right_chunk,
                            chunk_length, cols);
    }
}

static bool run_chunked_job(window_call *call, mm_window_tile *tile, int thread) {
    const int d = call->plan.chunked_dim;
    const mm_window_dim *dim = &call->plan.dims[d];
    const intptr_t chunk_length = mm_get_chunk_length(tile->plan);
    const intptr_t cols = mm_count_inner_entries(tile, d);
    const intptr_t first_window = tile->dims[d].first_window;
    const intptr_t window_count = MIN(dim->windows_per_job, dim->window.count - first_window);
    const intptr_t tile_count = ceil_div(window_count, dim->windows_per_tile);
    if (!compute_left_totals(call, tile, thread, tile->dims[d].start, tile_count)) return false;
    for (intptr_t i = 0; i < tile_count; i++) {
        select_windows(tile, d, first_window + i * dim->windows_per_tile);
        const intptr_t start = tile->dims[d].start;
        load_chunk(tile, start, chunk_length, 0);
        load_chunk(tile, start + dim->window.size, chunk_length, chunk_length * cols);
        merge_totals(tile, i, chunk_length, cols);
        tile->dims[d].extent = 2 * chunk_length;
        if (!finish_tile(call, tile, thread)) return false;
    }
    return true;
}

/* ---- Jobs and tasks ---- */

static bool run_job(window_call *call, mm_window_tile *tile, int thread, intptr_t job) {
    const mm_window_plan *plan = &call->plan;
    for (int i = 0; i < plan->iter.ndim; i++) {
        const int d = plan->is_transposed && i < 2 ? 1 - i : i; /* in memory order */
        const mm_window_dim *dim = &plan->dims[d];
        const intptr_t outer_job = job < dim->job_count ? 0 : job / dim->job_count;
        select_windows(tile, d, (job - outer_job * dim->job_count) * dim->windows_per_job);
        job = outer_job;
    }
    if (plan->chunked_dim >= 0) return run_chunked_job(call, tile, thread);
    if (plan->has_raw_extrema && mm_try_raw_window_extrema(tile))
        return poll_after_tile(call, tile, thread);
    if (plan->has_plain_float_sum) {
        const bool is_stored = mm_compute_window_float_sums(tile);
        return is_stored ? poll_after_tile(call, tile, thread) : store_tile(call, tile, thread);
    }
    load_box(tile, 0);
    return finish_tile(call, tile, thread);
}

static void run_task(void *context, intptr_t task, int thread) {
    window_call *call = context;
    const mm_window_plan *plan = &call->plan;
    mm_window_tile tile;
    tile.plan = plan;
    tile.workspace = call->workspaces + thread * plan->workspace_bytes;
    tile.full_count_length = 0;
    tile.has_needed_keys = false;
    for (int c = 0; c < plan->component_count; c++) {
        char *buffer = tile.workspace + plan->components[c].offset;
        const size_t bytes = plan->components[c].buffer_bytes;
        tile.buffers[c] = (mm_window_buffers){buffer, buffer + bytes, buffer + 2 * bytes,
                                              buffer + 3 * bytes, buffer + 4 * bytes};
    }
    const mm_index_range jobs = mm_get_window_task_range(plan->job_count, call->task_count, task);
    for (intptr_t job = jobs.begin; job < jobs.end; job++) {
        if (!run_job(call, &tile, thread, job)) return;
    }
}

NOINLINE mm_status reduce_tiles(const mm_input *input, const mm_window_axis *geometry,
                                mm_outputs *outputs) {
    window_call call;
    mm_runner *runner = &call.runner;
    const mm_window_plan *plan = &call.plan;
    if (!mm_plan_windows(&call.plan, input, geometry, outputs)) return MM_ERROR_NO_MEMORY;
    mm_start_runner(runner, input->poll_signals, plan->cycles);
    call.task_count =
        (int)MIN(mm_choose_task_count(plan->cycles, runner->thread_count), plan->job_count);
    size_t bytes;
    if (__builtin_mul_overflow(plan->workspace_bytes, MIN(runner->thread_count, call.task_count),
                               &bytes))
        bytes = SIZE_MAX;
    call.workspaces = mm_reserve_workspace(runner, bytes);
    if (call.workspaces) mm_parallel_for(runner, call.task_count, run_task, &call);
    return mm_finish_runner(runner, outputs);
}

/* ---- Windows that are bins ---- */

static bool are_bins(const mm_input *input, const mm_window_axis *geometry) {
    FOR_EACH_BIT (axis, input->axes) {
        const mm_window_axis *window = &geometry[axis];
        if (window->before || (window->count > 1 && window->step != window->size)) return false;
    }
    return true;
}

/* A reduction visits one small box after the other, whereas separable passes keep long rows. */
static bool prefers_passes(const mm_input *input, const mm_window_axis *geometry,
                           const mm_outputs *outputs) {
    enum { MAX_SIZE = 8 };
    int box_ndim = 0;
    FOR_EACH_BIT (axis, input->axes) {
        if (geometry[axis].size > MAX_SIZE) return false;
        box_ndim += geometry[axis].size > 1;
    }
    return box_ndim > 1 && (mm_has_raw_window_extrema(input, outputs) ||
                            mm_has_plain_window_float_sum(input, outputs));
}

/* Crops the elements after the last window. Indices still count over the whole axes. */
NOINLINE mm_status reduce_as_bins(const mm_input *input, const mm_window_axis *geometry,
                                  mm_outputs *outputs) {
    intptr_t shape[MM_MAX_AXES], widths[MM_MAX_AXES];
    int64_t index_strides[MM_MAX_AXES];
    int64_t index_stride = 1;
    for (int axis = input->ndim - 1; axis >= 0; axis--) {
        shape[axis] = input->shape[axis];
        index_strides[axis] = 0;
        if (!mm_is_reduced(input, axis)) continue;
        index_strides[axis] = index_stride;
        index_stride *= shape[axis];
        widths[axis] = geometry[axis].size;
        shape[axis] = MIN(shape[axis], geometry[axis].count * widths[axis]);
    }
    mm_input cropped = *input;
    cropped.shape = shape;
    if (!cropped.index_strides) cropped.index_strides = index_strides;
    return mm_reduce_uniform_bins(&cropped, widths, outputs, mm_reduce);
}

mm_status mm_reduce_windows(const mm_input *input, const mm_window_axis *geometry,
                            mm_outputs *outputs) {
    for (int axis = 0; axis < input->ndim; axis++) {
        if ((mm_is_reduced(input, axis) ? geometry[axis].count : input->shape[axis]) == 0)
            return MM_OK;
    }
    if (are_bins(input, geometry) && !prefers_passes(input, geometry, outputs))
        return reduce_as_bins(input, geometry, outputs);
    if (mm_are_window_series(input, geometry, outputs))
        return mm_reduce_window_series(input, geometry, outputs);
    return reduce_tiles(input, geometry, outputs);
}
