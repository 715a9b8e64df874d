/* Tiles whose first pass may read the input, and whose last may write the output, where the layout
   allows. Raw extrema need neither a lift nor a finalizer: they are those of integers, and of
   floats unless the tile has a NaN or a -0.0. A plain float sum has fused kernels that replace
   both. */
#include "ops/window/tile.h"

static const mm_window_recipe RAW_MIN_RECIPE = {MONOID_RAW_MIN, {{LIFT_RAW_MIN, MM_FIELD_NONE}}};
static const mm_window_recipe RAW_MAX_RECIPE = {MONOID_RAW_MAX, {{LIFT_RAW_MAX, MM_FIELD_NONE}}};

/* ---- Arrays as operands ---- */

/* Extends the dimension (*length, *stride) by an outer one. Returns false if it cannot. */
static bool coalesce(intptr_t *length, intptr_t *stride, intptr_t outer_length,
                     intptr_t outer_stride) {
    if (*length == 1) *stride = outer_stride;
    else if (outer_length > 1 && outer_stride != (int64_t)*length * *stride) return false;
    *length *= outer_length;
    return true;
}

/* An array that is seen as the operand of a pass along dimension `d`. */
typedef struct {
    mm_window_operand operand;
    intptr_t cols, col_stride, outer_count;
    int d;
    bool is_valid;
} operand_builder;

static void add_dim(operand_builder *builder, int d, intptr_t start, intptr_t length,
                    intptr_t stride) {
    mm_window_operand *operand = &builder->operand;
    operand->data += start * stride;
    if (d == builder->d) operand->row_stride = stride;
    else if (d < builder->d)
        builder->is_valid &= coalesce(&builder->cols, &builder->col_stride, length, stride);
    else
        builder->is_valid &=
            coalesce(&builder->outer_count, &operand->outer_stride, length, stride);
}

static bool is_usable(const operand_builder *builder, int size, int entry_size) {
    return builder->is_valid && (builder->cols == 1 || builder->col_stride == size) &&
           (builder->cols * entry_size >= MM_MIN_WIDE_ROW_BYTES ||
            builder->operand.row_stride == builder->cols * size);
}

static bool has_padding(const mm_window_tile *tile, int d) {
    return mm_get_clipped_box_range(tile, d).length < tile->dims[d].extent;
}

/* Makes `pass`, the first, read the input. Returns false for padding or for another layout. */
static bool bind_input(mm_window_pass *pass, const mm_window_tile *tile, int pass_dim,
                       int entry_size) {
    const mm_iter *iter = &tile->plan->iter;
    if (!tile->plan->can_read_input) return false;
    char *data = iter->input->array.data + iter->origin.offsets[OPERAND_DATA];
    operand_builder builder = {{data, 0, 0}, 1, 0, 1, pass_dim, true};
    for (int d = 0; d < iter->ndim; d++) {
        if (has_padding(tile, d)) return false;
        add_dim(&builder, d, tile->dims[d].start, tile->dims[d].extent,
                (intptr_t)iter->dims[d].strides[OPERAND_DATA]);
    }
    if (!is_usable(&builder, iter->element_size, entry_size)) return false;
    pass->src = builder.operand;
    pass->reads_input = true;
    return true;
}

/* Makes `pass`, the last, write `array`. Returns false if it has another layout. */
static bool bind_output(mm_window_pass *pass, const mm_window_tile *tile, int pass_dim,
                        int entry_size, mm_array array) {
    const mm_iter *iter = &tile->plan->iter;
    if (!mm_is_aligned(iter->input, array)) return false;
    char *data = array.data + mm_get_slice_origin(iter, array.strides);
    operand_builder builder = {{data, 0, 0}, 1, 0, 1, pass_dim, true};
    for (int d = 0; d < iter->ndim; d++) {
        add_dim(&builder, d, tile->dims[d].first_window, tile->dims[d].window_count,
                mm_get_slice_stride(iter, array.strides, &iter->dims[d]));
    }
    if (!is_usable(&builder, iter->element_size, entry_size)) return false;
    pass->dst = builder.operand;
    return true;
}

/* ---- The sequence of passes ---- */

/* The passes go from first_dim down to last_dim. Where they can, those before the last work on a
   box without the padding of last_dim, and the one next to it inserts that. */
typedef struct {
    mm_window_tile *tile;
    const mm_window_component *component;
    int first_dim, last_dim;
    bool defers_padding;
    intptr_t padded_start, padded_extent;
} pass_sequence;

static void restore_padding(pass_sequence *sequence) {
    sequence->tile->dims[sequence->last_dim].start = sequence->padded_start;
    sequence->tile->dims[sequence->last_dim].extent = sequence->padded_extent;
    sequence->defers_padding = false;
}

/* Without any windows there is one pass, which copies. */
static pass_sequence start_passes(mm_window_tile *tile, const mm_window_component *component) {
    const mm_window_dim *dims = tile->plan->dims;
    int first_dim = tile->plan->iter.ndim - 1, last_dim = 0;
    while (first_dim > 0 && !mm_has_windows(&dims[first_dim].window)) first_dim--;
    while (last_dim < first_dim && !mm_has_windows(&dims[last_dim].window)) last_dim++;
    pass_sequence sequence = {
        tile,
        component,
        first_dim,
        last_dim,
        false,
        tile->dims[last_dim].start,
        tile->dims[last_dim].extent,
    };
    if (last_dim == first_dim || !mm_has_windows(&dims[last_dim + 1].window) ||
        !has_padding(tile, last_dim))
        return sequence;
    mm_clip_window_box(tile, last_dim);
    const intptr_t cols = mm_count_inner_entries(tile, last_dim + 1);
    sequence.defers_padding = cols * component->monoid->entry_size >= MM_MIN_WIDE_ROW_BYTES;
    if (!sequence.defers_padding) restore_padding(&sequence);
    return sequence;
}

static mm_window_pass get_pass(const pass_sequence *sequence, int d) {
    const mm_window_tile *tile = sequence->tile;
    return mm_get_window_pass(tile, d, sequence->component->monoid->entry_size, &tile->buffers[0]);
}

/* Writes the padding to the destination of `pass`, and points that at the part between. */
static void insert_padding(pass_sequence *sequence, mm_window_pass *pass) {
    const mm_window_tile *tile = sequence->tile;
    const mm_window_component *component = sequence->component;
    const int size = component->monoid->entry_size;
    const intptr_t inner_count = mm_count_inner_entries(tile, sequence->last_dim);
    const intptr_t cols = sequence->padded_extent * inner_count;
    const intptr_t begin = MAX(-sequence->padded_start, 0) * inner_count;
    const intptr_t end = begin + pass->cols;
    const intptr_t rows = pass->outer_count * pass->window_count;
    char *data = pass->dst.data;
    mm_fill_window_identity(tile->plan, component, data, cols, rows, begin);
    mm_fill_window_identity(tile->plan, component, data + end * size, cols, rows, cols - end);
    pass->dst =
        (mm_window_operand){data + begin * size, pass->window_count * cols * size, cols * size};
    restore_padding(sequence);
}

/* Runs every pass but the last, from `pass` on, and sets `pass` to the last. */
static void run_to_last_pass(pass_sequence *sequence, mm_window_pass *pass) {
    mm_window_tile *tile = sequence->tile;
    for (int d = sequence->first_dim; d > sequence->last_dim;) {
        if (d == sequence->last_dim + 1 && sequence->defers_padding) insert_padding(sequence, pass);
        mm_slide_windows(tile->plan, sequence->component, &tile->buffers[0], pass);
        do d--;
        while (!mm_has_windows(&tile->plan->dims[d].window));
        *pass = get_pass(sequence, d);
    }
}

/* ---- Raw extrema ---- */

static bool may_matrix_need_keys(const mm_window_plan *plan, const mm_tile *matrix) {
    const mm_window_kernels *kernels = plan->kernels;
    while (matrix->cols < kernels->lanes) kernels = kernels->narrower;
    return kernels->may_need_keys(matrix);
}

/* Whether the source of `pass` may have an element that the CPU's own comparison would misorder. */
static bool needs_keys(const mm_window_plan *plan, const mm_window_pass *pass) {
    if (!plan->kernels->may_need_keys) return false;
    mm_tile matrix;
    mm_init_tile(&matrix, pass->src.data, pass->src.row_stride, pass->extent, pass->cols,
                 (mm_filter){0});
    intptr_t matrix_count = pass->outer_count;
    if (matrix.row_stride == matrix.cols * plan->iter.element_size) {
        matrix.cols *= matrix.rows;
        matrix.rows = matrix_count;
        matrix.row_stride = pass->src.outer_stride;
        matrix_count = 1;
    }
    for (intptr_t i = 0; i < matrix_count; i++) {
        matrix.data = pass->src.data + i * pass->src.outer_stride;
        if (may_matrix_need_keys(plan, &matrix)) return true;
    }
    return false;
}

/* With a filter, a result that equals the identity may be that of an empty window. */
static bool may_have_empty_window(const mm_window_tile *tile, const mm_monoid *monoid) {
    intptr_t result_count = 1;
    for (int d = 0; d < tile->plan->iter.ndim; d++) result_count *= tile->dims[d].window_count;
    return tile->plan->kernels->contains_value(tile->buffers[0].entries, result_count,
                                               monoid->identity[0]);
}

static bool try_raw_output(mm_window_tile *tile, int index) {
    const mm_window_plan *plan = tile->plan;
    const int size = plan->iter.element_size;
    const mm_output *output = &plan->outputs->items[index];
    mm_window_component component = plan->components[0];
    component.recipe = output->op == MM_MIN ? &RAW_MIN_RECIPE : &RAW_MAX_RECIPE;
    component.monoid_id = component.recipe->monoid_id;
    component.monoid = plan->kernels->monoids[component.monoid_id];

    pass_sequence sequence = start_passes(tile, &component);
    mm_window_pass pass = get_pass(&sequence, sequence.first_dim);
    if (!bind_input(&pass, tile, sequence.first_dim, size))
        mm_load_window_box(tile, &component, 1, 0);
    /* The input is checked last, once it is in a cache, unless that is likely to waste
       the passes. */
    const mm_window_pass first_pass = pass;
    const bool checks_last = pass.reads_input && !tile->has_needed_keys;
    if (index == 0 && !checks_last && needs_keys(plan, &first_pass)) {
        restore_padding(&sequence);
        return false;
    }
    run_to_last_pass(&sequence, &pass);
    const bool writes_output =
        !plan->has_filter && bind_output(&pass, tile, sequence.last_dim, size, output->array);
    mm_slide_windows(plan, &component, &tile->buffers[0], &pass);
    if (index == 0 && checks_last && needs_keys(plan, &first_pass)) return false;
    if (writes_output) return true;
    if (plan->has_filter && may_have_empty_window(tile, component.monoid)) return false;
    mm_strided_view view;
    mm_init_window_output_view(&view, tile, output->array);
    mm_scatter_to_view(plan->isa->copy_kernels, &view, tile->buffers[0].entries, size);
    return true;
}

bool mm_try_raw_window_extrema(mm_window_tile *tile) {
    for (int i = 0; i < tile->plan->outputs->count; i++) {
        if (try_raw_output(tile, i)) continue;
        tile->has_needed_keys = true;
        return false;
    }
    return true;
}

/* ---- Float sums ---- */

/* Sets the divisor of the results. Returns false unless all have the same, and none is empty. */
static bool find_divisor(const mm_window_tile *tile, double *divisor) {
    const mm_window_plan *plan = tile->plan;
    const mm_window_count_range counts = mm_get_window_count_range(tile);
    const bool is_mean = plan->outputs->items[0].op == MM_MEAN;
    *divisor = is_mean ? counts.full : 1;
    return counts.min >= (double)plan->outputs->min_count &&
           (!is_mean || counts.min == counts.full);
}

/* Makes `pass`, the last, write the results with `params`, if the outputs and the method allow. */
static bool bind_results(mm_window_pass *pass, const mm_window_tile *tile, int pass_dim,
                         const mm_window_result_params *params) {
    const mm_window_plan *plan = tile->plan;
    const mm_output *output = &plan->outputs->items[0];
    if (plan->outputs->count > 1 || output->type != plan->iter.input->type || !output->array.data)
        return false;
    mm_window_pass bound_pass = *pass;
    bound_pass.result = params;
    if (!bind_output(&bound_pass, tile, pass_dim, sizeof(double), output->array) ||
        !mm_can_write_window_results(plan, &bound_pass))
        return false;
    *pass = bound_pass;
    return true;
}

bool mm_compute_window_float_sums(mm_window_tile *tile) {
    const mm_window_plan *plan = tile->plan;
    const mm_window_component *component = &plan->components[0];
    mm_window_factors factors;
    const mm_window_result_params params = {plan->outputs->items[0].op, 0, &factors};
    const bool has_divisor = find_divisor(tile, &factors.divisor);
    factors.inverse_divisor = 1 / factors.divisor;

    pass_sequence sequence = start_passes(tile, component);
    mm_window_pass pass = get_pass(&sequence, sequence.first_dim);
    const bool has_one_pass = sequence.first_dim == sequence.last_dim;
    mm_window_pass input_pass = pass;
    const bool is_bound = bind_input(&input_pass, tile, sequence.first_dim, sizeof(double));
    /* Doubles are entries already, but only a fused kernel turns a sum of -0.0 into +0.0. */
    if (is_bound && has_one_pass && has_divisor && plan->iter.element_size == sizeof(double) &&
        bind_results(&input_pass, tile, sequence.last_dim, &params)) {
        mm_slide_windows(plan, component, &tile->buffers[0], &input_pass);
        return true;
    }
    input_pass.reads_elements = true;
    if (is_bound && pass.cols >= MM_MAX_STRIP_WIDTH) pass = input_pass;
    else mm_load_window_box(tile, component, 1, 0);
    run_to_last_pass(&sequence, &pass);
    const bool writes_output = has_divisor && bind_results(&pass, tile, sequence.last_dim, &params);
    mm_slide_windows(plan, component, &tile->buffers[0], &pass);
    return writes_output;
}
