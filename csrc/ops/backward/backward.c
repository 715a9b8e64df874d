/* The stages of the backward pass: find the forward result of each slice, count or find its ties,
   scale its gradient, and write that to the elements that match the result. */
#include "minmax/backward.h"

#include "ops/reduce/run_tiles.h"

MM_DEFINE_KERNEL_LOOKUP(backward)

/* The fields of each operand. */
static const struct {
    mm_field forward_result, scaled_grad, tie_count, first_match;
} operand_fields[2] = {
    {MM_FIELD_FORWARD_RESULT_0, MM_FIELD_SCALED_GRAD_0, MM_FIELD_TIE_COUNT_0,
     MM_FIELD_FIRST_MATCH_0},
    {MM_FIELD_FORWARD_RESULT_1, MM_FIELD_SCALED_GRAD_1, MM_FIELD_TIE_COUNT_1,
     MM_FIELD_FIRST_MATCH_1},
};

typedef enum { STEP_FORWARD, STEP_TIES, STEP_WRITE, STEP_COUNT } backward_step;

typedef struct {
    const mm_backward_params *params;
    mm_requirements steps[STEP_COUNT]; /* a step with no kernels is skipped */
} backward_context;

INLINE const backward_context *get_context(const mm_region_task *task) {
    return task->reduction->params;
}

INLINE char *get_block_field(const mm_region_task *task, mm_field field) {
    return mm_get_field_bytes(task->block_state, field, 0);
}

/* Replicas and deferred columns each have their own entry, so they get a copy of their slice's. */
static void replicate_field(const mm_region_task *task, mm_field field) {
    const mm_iter *iter = &task->plan->iter;
    const mm_tiling *tiling = &task->plan->tiling;
    const intptr_t slice_count = task->region.slice_count;
    const int size = mm_get_field_size(iter->input->type, field);
    char *entries = get_block_field(task, field);
    if (tiling->deferred_extent > 1) {
        memcpy(task->scratch, entries, slice_count * size);
        const mm_matrix_view dst = {entries, tiling->deferred_extent * size, size};
        const mm_matrix_view src = {task->scratch, size, 0};
        mm_get_sized_copy_kernels(iter->copy_kernels, size)
            ->copy_matrix(&dst, &src, slice_count, tiling->deferred_extent, NULL);
    }
    const size_t replica_bytes = slice_count * tiling->deferred_extent * size;
    for (intptr_t count = 1; count < tiling->replica_count; count *= 2) {
        memcpy(entries + count * replica_bytes, entries,
               MIN(count, tiling->replica_count - count) * replica_bytes);
    }
}

static void load_field(const mm_region_task *task, mm_array array, mm_field field) {
    const mm_iter *iter = &task->plan->iter;
    mm_strided_view view;
    mm_view_region_slices(&view, task->plan, &task->region, array, 1);
    mm_gather_from_view(iter->copy_kernels, get_block_field(task, field), &view,
                        iter->element_size);
    replicate_field(task, field);
}

/* ---- Forward results ---- */

/* The saved results of the only operand, if they already lie as a state's entries do; or NULL. */
static const char *find_results_in_place(const mm_region_task *task) {
    const backward_context *context = get_context(task);
    const mm_tiling *tiling = &task->plan->tiling;
    if (context->steps[STEP_FORWARD].kernels || context->params->operand_count > 1 ||
        tiling->replica_count * tiling->deferred_extent > 1)
        return NULL;
    mm_strided_view view;
    mm_view_region_slices(&view, task->plan, &task->region, context->params->operands[0].result, 1);
    return mm_is_contiguous(&view, task->plan->iter.element_size) ? view.data : NULL;
}

static void reduce_forward(mm_region_task *task) { mm_reduce_region(task, (mm_kernel_extras){0}); }

static void set_forward_results(mm_region_task *task) {
    const backward_context *context = get_context(task);
    if (find_results_in_place(task)) return;
    for (int i = 0; i < context->params->operand_count; i++) {
        const mm_backward_operand *operand = &context->params->operands[i];
        const mm_field field = operand_fields[i].forward_result;
        if (operand->result.data) {
            load_field(task, operand->result, field);
            continue;
        }
        const mm_finalize_args args = {
            .state = task->block_state,
            .count = task->region.slice_count,
            .output = &(mm_output){.op = operand->op},
            .dst = get_block_field(task, field),
        };
        mm_get_state_kernels(task->plan->isa, task->plan->iter.input->type)
            ->finalize[operand->op](&args);
        replicate_field(task, field);
    }
}

static mm_backward_args get_backward_args(const mm_region_task *task) {
    const mm_backward_params *params = get_context(task)->params;
    const char *results_in_place = find_results_in_place(task);
    mm_backward_args args = {.operand_count = params->operand_count};
    for (int i = 0; i < params->operand_count; i++) {
        args.forward_results[i] = results_in_place
                                      ? results_in_place
                                      : get_block_field(task, operand_fields[i].forward_result);
        if (params->operands[i].grad.data)
            args.scaled_grads[i] = get_block_field(task, operand_fields[i].scaled_grad);
    }
    if (mm_has_field(task->block_state, MM_FIELD_TIE_COUNT_0))
        args.tie_counts = MM_GET_FIELD(double, task->block_state, MM_FIELD_TIE_COUNT_0);
    return args;
}

/* ---- Ties and gradients ---- */

static void reduce_ties(mm_region_task *task) {
    const mm_backward_args args = get_backward_args(task);
    mm_reduce_region(task, (mm_kernel_extras){.backward = &args});
}

static void scale_gradients(mm_region_task *task) {
    const backward_context *context = get_context(task);
    const mm_backward_params *params = context->params;
    const mm_tiling *tiling = &task->plan->tiling;
    const bool splits_ties = context->steps[STEP_TIES].kernels == BIT(KERNEL_COUNT_TIES);
    for (int i = 0; i < params->operand_count; i++) {
        load_field(task, params->operands[i].grad, operand_fields[i].scaled_grad);
        if (splits_ties) replicate_field(task, operand_fields[i].tie_count);
    }
    const intptr_t entry_count =
        task->region.slice_count * tiling->deferred_extent * tiling->replica_count;
    context->steps[STEP_WRITE].table->scale_gradients(task->block_state, entry_count,
                                                      params->operand_count, splits_ties);
}

static void write_out(mm_region_task *task) {
    const mm_backward_args args = get_backward_args(task);
    mm_run_tiles(task, (mm_kernel_extras){.backward = &args,
                                          .true_value = get_context(task)->params->true_value});
}

/* For KERNEL_FUSED_GRADIENT, which writes before the ties are known. */
static void load_unscaled_gradients(mm_region_task *task) {
    load_field(task, get_context(task)->params->operands[0].grad, MM_FIELD_SCALED_GRAD_0);
}

/* With MM_TIES_FIRST, gradients of zero clear `out`, and write_first_matches then sets one element
   of each slice. */
static void clear_gradients(mm_region_task *task) {
    for (int i = 0; i < get_context(task)->params->operand_count; i++) {
        memset(get_block_field(task, operand_fields[i].scaled_grad), 0,
               task->block_state.layout->capacity * task->plan->iter.element_size);
    }
}

/* The offset in an array of the element with a C-order `index` over the reduced axes. */
static intptr_t get_index_offset(const mm_input *input, const intptr_t *strides, int64_t index) {
    intptr_t offset = 0;
    uint64_t axes = input->axes;
    while (axes & (axes - 1)) {
        const int axis = 63 - __builtin_clzll(axes);
        offset += (intptr_t)(index % input->shape[axis]) * strides[axis];
        index /= input->shape[axis];
        axes &= ~BIT(axis);
    }
    return axes ? offset + (intptr_t)index * strides[__builtin_ctzll(axes)] : 0;
}

static void write_first_matches(mm_region_task *task) {
    const mm_iter *iter = &task->plan->iter;
    const intptr_t grad_stride = task->plan->tiling.deferred_extent * iter->element_size;
    scale_gradients(task);
    mm_strided_view view;
    mm_view_region_slices(&view, task->plan, &task->region, iter->out, 1);
    /* The first operand goes last: where both match one element, it holds the sum. */
    for (int i = get_context(task)->params->operand_count - 1; i >= 0; i--) {
        const int64_t *indices =
            MM_GET_FIELD(int64_t, task->block_state, operand_fields[i].first_match);
        const char *grads = get_block_field(task, operand_fields[i].scaled_grad);
        intptr_t multi_index[MM_MAX_DIMS] = {0};
        intptr_t slice_offset = 0;
        for (intptr_t slice = 0; slice < task->region.slice_count; slice++) {
            if (indices[slice] < MM_NO_INDEX) {
                const intptr_t offset =
                    get_index_offset(iter->input, iter->out.strides, indices[slice]);
                memcpy(view.data + slice_offset + offset, grads + slice * grad_stride,
                       iter->element_size);
            }
            for (int d = 0; d < view.ndim; d++) {
                slice_offset += view.dims[d].stride;
                if (++multi_index[d] < view.dims[d].length) break;
                slice_offset -= multi_index[d] * view.dims[d].stride;
                multi_index[d] = 0;
            }
        }
    }
}

/* ---- The call ---- */

static mm_requirements get_forward_requirements(const mm_isa *isa, const mm_input *input,
                                                const mm_backward_params *params) {
    mm_outputs outputs;
    outputs.count = params->operand_count;
    outputs.min_count = 0;
    for (int i = 0; i < params->operand_count; i++)
        outputs.items[i] = (mm_output){.op = params->operands[i].op, .type = input->type};
    return mm_get_requirements(isa, input, &outputs, mm_get_filter_kind(input) != FILTER_NONE,
                               INT64_MAX);
}

static backward_context make_context(const mm_isa *isa, const mm_input *input,
                                     const mm_backward_params *params, bool may_tie) {
    const mm_backward_kernels *table = mm_get_backward_kernels(isa, input->type);
    backward_context context = {params, {{.table = table}, {.table = table}, {.table = table}}};
    mm_requirements *ties = &context.steps[STEP_TIES];
    mm_requirements *write = &context.steps[STEP_WRITE];
    for (int i = 0; i < params->operand_count; i++) {
        const mm_backward_operand *operand = &params->operands[i];
        if (!operand->result.data)
            context.steps[STEP_FORWARD] = get_forward_requirements(isa, input, params);
        write->kernels = BIT(operand->grad.data ? KERNEL_GRADIENT : KERNEL_MASK);
        write->fields |= BIT(operand_fields[i].forward_result);
        if (!operand->grad.data) continue;
        write->fields |= BIT(operand_fields[i].scaled_grad);
        if (params->ties == MM_TIES_FIRST) {
            ties->kernels = BIT(KERNEL_FIND_FIRST_MATCH);
            ties->fields |= BIT(operand_fields[i].first_match);
        } else if (params->ties == MM_TIES_SPLIT && may_tie) {
            ties->kernels = BIT(KERNEL_COUNT_TIES);
            ties->fields |= BIT(operand_fields[i].tie_count);
        }
    }
    return context;
}

/* See kernels/backward/gradient_fused.h. */
static bool should_fuse_gradient(const mm_reduce_plan *plan, const backward_context *context) {
    enum { MIN_ROW_VECTORS = 8 }; /* in shorter rows, mispredicting a tie costs what is saved */
    const mm_requirements *ties = &context->steps[STEP_TIES];
    return ties->kernels == BIT(KERNEL_COUNT_TIES) && context->params->operand_count == 1 &&
           plan->tiling.is_inner && !plan->tiling.packing.packed_operands &&
           mm_get_filter_kind(plan->iter.input) == FILTER_NONE &&
           mm_get_tile_cols(&plan->tiling, &plan->schedule) >= MIN_ROW_VECTORS * ties->table->lanes;
}

static void add_fused_gradient_stages(mm_reduction *reduction, mm_requirements ties) {
    const mm_requirements fix_up = {.table = ties.table, .kernels = BIT(KERNEL_FIX_UP_TIES)};
    ties.kernels = BIT(KERNEL_FUSED_GRADIENT);
    mm_add_stage(reduction, (mm_stage){.run = load_unscaled_gradients});
    mm_add_stage(reduction, (mm_stage){reduce_ties, true, ties});
    mm_add_stage(reduction, (mm_stage){.run = scale_gradients});
    mm_add_stage(reduction, (mm_stage){write_out, true, fix_up});
}

static void add_stages(mm_reduction *reduction, const backward_context *context) {
    const mm_requirements *steps = context->steps;
    const bool writes_first_match = steps[STEP_TIES].kernels == BIT(KERNEL_FIND_FIRST_MATCH);
    if (steps[STEP_FORWARD].kernels)
        mm_add_stage(reduction, (mm_stage){reduce_forward, true, steps[STEP_FORWARD]});
    mm_add_stage(reduction, (mm_stage){.run = set_forward_results});
    if (should_fuse_gradient(&reduction->plan, context)) {
        add_fused_gradient_stages(reduction, steps[STEP_TIES]);
        return;
    }
    if (steps[STEP_TIES].kernels)
        mm_add_stage(reduction, (mm_stage){reduce_ties, true, steps[STEP_TIES]});
    if (steps[STEP_WRITE].kernels == BIT(KERNEL_GRADIENT))
        mm_add_stage(reduction,
                     (mm_stage){.run = writes_first_match ? clear_gradients : scale_gradients});
    /* The write reads the block's fields, and has none of its own to merge. */
    mm_requirements write = {.table = steps[STEP_WRITE].table,
                             .kernels = steps[STEP_WRITE].kernels};
    if (reduction->plan.tiling.kind == TILING_RECORD_MASK) write.kernels = BIT(KERNEL_RECORD_MASK);
    mm_add_stage(reduction, (mm_stage){write_out, true, write});
    if (writes_first_match) mm_add_stage(reduction, (mm_stage){.run = write_first_matches});
}

mm_status mm_compute_backward(const mm_input *input, const mm_backward_params *params) {
    bool may_tie = false;
    for (int axis = 0; axis < input->ndim; axis++) {
        if (input->shape[axis] == 0) return MM_OK;
        may_tie |= mm_is_reduced(input, axis) && input->shape[axis] > 1;
    }
    const mm_isa *isa = mm_get_active_isa();
    const backward_context context = make_context(isa, input, params, may_tie);
    mm_iter_params iter_params;
    mm_init_iter_params(&iter_params, input, isa->copy_kernels);
    iter_params.tracks_indices = context.steps[STEP_TIES].fields & MM_INDEX_FIELDS;
    iter_params.out = params->out;
    iter_params.out_size = params->out_size;
    for (int i = 0; i < params->operand_count; i++) {
        mm_add_slice_array(&iter_params, params->operands[i].result);
        mm_add_slice_array(&iter_params, params->operands[i].grad);
    }
    mm_reduction reduction;
    if (!mm_start_reduction(&reduction, isa, &iter_params, context.steps, STEP_COUNT, &context))
        return MM_OK;
    add_stages(&reduction, &context);
    return mm_run_stages(&reduction, NULL);
}
