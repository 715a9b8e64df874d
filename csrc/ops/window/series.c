/* A tile has a row for each coordinate of the windowed axis, and a column for each series. Its
   shape does not depend on the threads, so neither do results. */
#include "ops/window/series.h"

#include <math.h>

#include "ops/window/plan.h"
#include "runtime/runner.h"

enum {
    MAX_SIZE = 1024, /* so that the pack buffers and the suffixes stay small */
    /* Without packing or a filter. For a variance, see MAX_MOMENTS_ERROR_GROWTH in plan.c. */
    MAX_CHUNKED_SIZE = 1024 * MM_SCAN_CHUNK_ROWS,
    MAX_SUFFIX_COUNT = MM_SCAN_CHUNK_ROWS + MAX_CHUNKED_SIZE / MM_SCAN_CHUNK_ROWS + 1,
    CHUNKED_TILE_COLS = 32,
    MIN_SERIES_COUNT = 8,
    MIN_PACKED_BLOCKS = 4, /* a packed tile copies one more block of rows than it has */
    MIN_PACKED_ROWS = 64,
    TILE_BYTES = L2_BUDGET_BYTES,
    MIN_ROW_BYTES = 2 * KIB,
    CYCLES_PER_ELEMENT = 2,
};

/* The computation of one output. */
typedef struct {
    mm_runner runner;
    const mm_isa *isa;
    mm_iter iter;
    mm_packing packing; /* its row_dim is the windowed one */
    mm_window_axis window;
    mm_window_result_params result;

    intptr_t tile_rows, tile_cols; /* the last tile of a row has up to half as many more columns */
    intptr_t row_tile_count, col_tile_count, tile_count;
    int task_count;
    size_t suffix_bytes, thread_bytes;
    char *thread_memory;
} series_context;

/* ---- Supported calls ---- */

static bool skips_nan(const mm_input *input) { return mm_get_filter_kind(input) == FILTER_NAN; }

static bool is_variance(mm_op op) { return op == MM_VAR || op == MM_STD; }

static bool has_kernel(const mm_input *input, mm_op op, int64_t min_count) {
    if (op == MM_MIN || op == MM_MAX) return skips_nan(input) && min_count <= 1;
    return op == MM_SUM || op == MM_MEAN || (is_variance(op) && !skips_nan(input));
}

static bool is_supported(const mm_input *input, const mm_output *output, int64_t min_count) {
    const mm_value nan = mm_get_state_kernels(mm_get_active_isa(), input->type)->nan;
    const bool fills_nan = output->empty_policy == MM_EMPTY_FILL && output->fill == nan;
    return has_kernel(input, output->op, min_count) && output->type == input->type &&
           output->array.data && !output->has_initial &&
           (output->empty_policy == MM_EMPTY_DEFAULT || fills_nan);
}

/* The axis without windows that has the shortest stride, or -1. */
static int find_series_axis(const mm_input *input) {
    const intptr_t *strides = input->array.strides;
    int best_axis = -1;
    for (int axis = 0; axis < input->ndim; axis++) {
        if (mm_is_reduced(input, axis) || input->shape[axis] == 1) continue;
        if (best_axis < 0 || abs64(strides[axis]) < abs64(strides[best_axis])) best_axis = axis;
    }
    return best_axis;
}

bool mm_are_window_series(const mm_input *input, const mm_window_axis *geometry,
                          const mm_outputs *outputs) {
    if (input->type != MM_FLOAT32 && input->type != MM_FLOAT64) return false;
    const int series_axis = find_series_axis(input);
    if (series_axis < 0 || input->shape[series_axis] < MIN_SERIES_COUNT ||
        __builtin_popcountll(input->axes) != 1 || mm_get_filter_kind(input) == FILTER_GENERAL)
        return false;
    const mm_window_axis *window = &geometry[__builtin_ctzll(input->axes)];
    if (window->step > 1 || window->size > MAX_CHUNKED_SIZE) return false;
    const intptr_t stride = input->array.strides[series_axis];
    const bool is_contiguous = abs64(stride) == mm_get_type_size(input->type);
    for (int i = 0; i < outputs->count; i++) {
        const mm_output *output = &outputs->items[i];
        if (!is_supported(input, output, outputs->min_count)) return false;
        /* Only a costly merge pays for transposing each tile twice. */
        const bool is_costly =
            is_variance(output->op) || (output->op == MM_MEAN && skips_nan(input));
        if (!is_contiguous && !is_costly) return false;
        const bool is_packed = !is_contiguous || output->array.strides[series_axis] != stride ||
                               mm_needs_conversion(input) || !mm_is_aligned(input, input->array) ||
                               !mm_is_aligned(input, output->array);
        if (window->size > MAX_SIZE && (is_packed || skips_nan(input))) return false;
    }
    return true;
}

/* ---- Tiles ---- */

static mm_block_scan_kernel *select_kernel(const series_context *context, intptr_t cols) {
    const mm_input *input = context->iter.input;
    const mm_op op = context->result.op;
    const mm_window_kernels *kernels = mm_get_window_kernels(context->isa, input->type);
    if (op == MM_MIN || op == MM_MAX) {
        while (cols < MM_MAX_STRIP_WIDTH * kernels->lanes) kernels = kernels->narrower;
        return op == MM_MIN ? kernels->scan_nan_min : kernels->scan_nan_max;
    }
    const mm_window_fused_kernels *fused = mm_select_fused_kernels(kernels, cols);
    if (context->window.size > MAX_SIZE)
        return is_variance(op) ? fused->scan_variances_in_chunks : fused->scan_sums_in_chunks;
    if (is_variance(op)) return fused->scan_variances;
    return skips_nan(input) ? fused->scan_nan_sums : fused->scan_sums;
}

/* Computes the windows from `first_window` on, of the `cols` series at `cursor`. */
static bool scan_tile(series_context *context, mm_cursor cursor, intptr_t first_window,
                      intptr_t cols, int thread) {
    const mm_iter *iter = &context->iter;
    const mm_dim *dim = &iter->dims[context->packing.row_dim];
    const intptr_t rows = MIN(context->tile_rows, context->window.count - first_window);
    const intptr_t start = first_window - context->window.before;
    const mm_axis_range input_rows =
        mm_clip_to_axis(start, mm_get_window_span(&context->window, rows), dim->length);
    cursor.offsets[OPERAND_DATA] += input_rows.start * dim->strides[OPERAND_DATA];
    cursor.offsets[OPERAND_OUT] += first_window * dim->strides[OPERAND_OUT];
    char *suffixes = context->thread_memory + thread * context->thread_bytes;
    mm_tile tile;
    mm_load_tile(&tile, iter, &context->packing, suffixes + 2 * context->suffix_bytes, &cursor,
                 input_rows.length, cols);
    const mm_block_scan_args args = {
        .dst = tile.out,
        .src = tile.data,
        .suffixes = suffixes,
        .dst_stride = tile.out_stride,
        .src_stride = tile.row_stride,
        .rows = rows,
        .cols = cols,
        .plane_stride = (intptr_t)context->suffix_bytes,
        .size = context->window.size,
        .before = input_rows.start - start,
        .src_rows = tile.rows,
        .prefetches = !context->packing.packed_operands,
        .result = context->result,
    };
    select_kernel(context, cols)(&args);
    tile.rows = rows;
    mm_unpack_out(&tile, iter, &context->packing, &cursor);
    return mm_should_continue(&context->runner, thread, rows * cols);
}

/* Consecutive tiles follow the windowed dimension, so each finds its first rows in a cache. */
static bool run_tile(series_context *context, intptr_t index, int thread) {
    const mm_iter *iter = &context->iter;
    const intptr_t first_window = index % context->row_tile_count * context->tile_rows;
    index /= context->row_tile_count;
    mm_cursor cursor = iter->origin;
    intptr_t cols = context->tile_cols;
    for (int d = 0; d < iter->ndim; d++) {
        if (d == context->packing.row_dim) continue;
        const bool is_col_dim = d == context->packing.col_dim;
        const intptr_t count = is_col_dim ? context->col_tile_count : iter->dims[d].length;
        const intptr_t start = index % count * (is_col_dim ? context->tile_cols : 1);
        if (is_col_dim && index % count == count - 1) cols = iter->dims[d].length - start;
        mm_advance_cursor(&cursor, &iter->dims[d], start);
        index /= count;
    }
    return scan_tile(context, cursor, first_window, cols, thread);
}

static void run_task(void *opaque_context, intptr_t task, int thread) {
    series_context *context = opaque_context;
    const mm_index_range tiles =
        mm_get_window_task_range(context->tile_count, context->task_count, task);
    for (intptr_t i = tiles.begin; i < tiles.end && run_tile(context, i, thread); i++) {
    }
}

/* ---- Planning ---- */

static void init_iter(series_context *context, const mm_input *input, const mm_output *output) {
    mm_iter *iter = &context->iter;
    mm_iter_params params;
    mm_init_iter_params(&params, input, context->isa->copy_kernels);
    params.ordered_axes = input->axes;
    params.out = output->array;
    params.out_size = mm_get_type_size(input->type);
    mm_init_iter(iter, &params);
    int row_dim = 0, col_dim = 0;
    while (iter->dims[row_dim].role != ROLE_ORDERED) row_dim++;
    while (col_dim == row_dim || iter->dims[col_dim].length < MIN_SERIES_COUNT) col_dim++;
    context->packing = mm_choose_packing(iter, row_dim, col_dim, -1);
    if (!mm_is_aligned(input, input->array)) context->packing.packed_operands |= BIT(OPERAND_DATA);
    if (!mm_is_aligned(input, output->array)) context->packing.packed_operands |= BIT(OPERAND_OUT);
}

/* A packed tile is one strip of the kernel wide, and any other as wide as a cache allows. */
static void choose_tiles(series_context *context) {
    const mm_iter *iter = &context->iter;
    const intptr_t size = context->window.size;
    const intptr_t series_count = iter->dims[context->packing.col_dim].length;
    const int strip_cols = mm_get_window_kernels(context->isa, iter->input->type)->fused->min_cols;
    intptr_t block_count = MAX(MIN_PACKED_BLOCKS, MIN_PACKED_ROWS / size);
    context->tile_cols = MAX(strip_cols, MIN_SERIES_COUNT);
    if (size > MAX_SIZE) {
        context->tile_cols = CHUNKED_TILE_COLS;
        block_count = 1;
    } else if (!context->packing.packed_operands) {
        const intptr_t row_bytes = MAX(TILE_BYTES / size & -MIN_ROW_BYTES, MIN_ROW_BYTES);
        context->tile_cols = row_bytes / iter->element_size;
        block_count =
            ceil_div(TILE_BYTES, size * MIN(context->tile_cols, series_count) * iter->element_size);
    }
    context->tile_rows = MIN(block_count * size, context->window.count);
    context->row_tile_count = ceil_div(context->window.count, context->tile_rows);
    context->col_tile_count =
        MAX((series_count - context->tile_cols / 2) / context->tile_cols + 1, 1);
    context->tile_count =
        iter->slice_count / series_count * context->col_tile_count * context->row_tile_count;
    mm_size_pack_buffers(&context->packing, iter, context->tile_rows + size - 1,
                         MIN(context->tile_cols / 2 * 3, series_count), false);
}

static void write_factors(mm_window_factors *factors, const series_context *context, double ddof) {
    for (intptr_t length = 1; length <= context->window.size; length++) {
        const double count = (double)length < context->result.min_count ? NAN : (double)length;
        const bool is_sum = context->result.op == MM_SUM;
        factors[length].divisor = is_sum && !isnan(count) ? 1 : count;
        factors[length].inverse_divisor = 1 / factors[length].divisor;
        factors[length].inverse_degrees_of_freedom = count > ddof ? 1 / (count - ddof) : NAN;
    }
}

static mm_status compute_output(series_context *context, const mm_input *input, mm_outputs *outputs,
                                const mm_output *output) {
    const bool is_empty_zero = output->op == MM_SUM && output->empty_policy == MM_EMPTY_DEFAULT;
    context->result.op = output->op;
    context->result.min_count = is_empty_zero ? 0 : (double)MAX(outputs->min_count, 1);
    init_iter(context, input, output);
    choose_tiles(context);

    mm_runner *runner = &context->runner;
    const double cycles =
        (double)context->iter.slice_count * context->window.count * CYCLES_PER_ELEMENT;
    mm_start_runner(runner, input->poll_signals, context->tile_count > 1 ? cycles : 0);
    context->task_count =
        (int)MIN(mm_choose_task_count(cycles, runner->thread_count), context->tile_count);
    const intptr_t size = context->window.size;
    const size_t factor_bytes = round_up_to_cache_line((size + 1) * sizeof(mm_window_factors));
    context->suffix_bytes =
        (size > MAX_SIZE ? MAX_SUFFIX_COUNT : size) * MM_MAX_STRIP_BYTES | CACHE_LINE;
    context->thread_bytes = 2 * context->suffix_bytes + mm_get_pack_bytes(&context->packing);
    char *memory =
        mm_reserve_workspace(runner, factor_bytes + MIN(runner->thread_count, context->task_count) *
                                                        context->thread_bytes);
    if (memory) {
        write_factors((mm_window_factors *)memory, context, outputs->ddof);
        context->result.factors = (mm_window_factors *)memory;
        context->thread_memory = memory + factor_bytes;
        mm_parallel_for(runner, context->task_count, run_task, context);
    }
    return mm_finish_runner(runner, outputs);
}

mm_status mm_reduce_window_series(const mm_input *input, const mm_window_axis *geometry,
                                  mm_outputs *outputs) {
    series_context context;
    context.isa = mm_get_active_isa();
    context.window = geometry[__builtin_ctzll(input->axes)];
    mm_status status = MM_OK;
    for (int i = 0; i < outputs->count && status == MM_OK; i++)
        status = compute_output(&context, input, outputs, &outputs->items[i]);
    return status;
}
