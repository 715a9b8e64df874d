/* The stages of a reduction: each region is reduced to a state, and each block's state is finalized
   or stored. Where tiles hold entire slices, the kernels write the results in one stage. */
#include "ops/reduce/reduce.h"

#include "ops/finalize.h"
#include "ops/reduce/run_tiles.h"
#include "ops/reduce/small.h"

typedef struct {
    const mm_outputs *outputs;
    bool may_be_empty;
} reduce_params;

static void reduce_region(mm_region_task *task) { mm_reduce_region(task, (mm_kernel_extras){0}); }

/* Where to compute the block's results for `output`: in its array if they are contiguous there, and
   otherwise in `buffer`, for store_results. */
static char *choose_result_memory(const mm_region_task *task, const mm_output *output,
                                  char *buffer) {
    if (!output->array.data) return buffer;
    mm_strided_view view;
    mm_view_region_slices(&view, task->plan, &task->region, output->array, 1);
    return mm_is_contiguous(&view, mm_get_type_size(output->type)) ? view.data : buffer;
}

static void store_results(const mm_region_task *task, mm_array array, int stride_unit,
                          const char *results, int size) {
    mm_strided_view view;
    mm_view_region_slices(&view, task->plan, &task->region, array, stride_unit);
    mm_scatter_to_view(task->plan->iter.copy_kernels, &view, results, size);
}

static void finalize_block(mm_region_task *task) {
    const reduce_params *params = task->reduction->params;
    const intptr_t slice_count = task->region.slice_count;
    char *buffer = mm_get_spare_scratch(task->scratch, slice_count);
    for (int i = 0; i < params->outputs->count; i++) {
        const mm_output *output = &params->outputs->items[i];
        char *results = choose_result_memory(task, output, buffer);
        const mm_status status =
            mm_finalize_output(task->plan->isa, task->block_state, slice_count,
                               params->may_be_empty, params->outputs, i, results, task->scratch);
        if (status) {
            mm_record_failure(&task->reduction->runner, status, i);
            return;
        }
        if (results == buffer && output->array.data)
            store_results(task, output->array, 1, results, mm_get_type_size(output->type));
    }
}

static void reduce_block_directly(mm_region_task *task) {
    const mm_outputs *outputs = ((const reduce_params *)task->reduction->params)->outputs;
    const size_t buffer_stride = MM_SCRATCH_STRIDE(task->region.slice_count);
    mm_direct_output direct;
    mm_init_direct_output(&direct, outputs);
    for (int i = 0; i < outputs->count; i++) {
        const mm_output *output = &outputs->items[i];
        char *buffer = task->result_buffers + i * buffer_stride;
        mm_add_direct_result(&direct, output->op, choose_result_memory(task, output, buffer));
    }
    mm_run_tiles(task, (mm_kernel_extras){.direct = &direct});
    if (direct.has_overflowed) {
        mm_record_failure(&task->reduction->runner, MM_ERROR_OVERFLOW,
                          mm_find_overflowed_output(outputs));
        return;
    }
    for (int i = 0; i < outputs->count; i++) {
        const mm_output *output = &outputs->items[i];
        const char *buffer = task->result_buffers + i * buffer_stride;
        if (direct.results[output->op] == buffer && output->array.data)
            store_results(task, output->array, 1, buffer, mm_get_type_size(output->type));
    }
}

NOINLINE mm_status reduce_with_plan(const mm_isa *isa, const mm_input *input, mm_outputs *outputs,
                                    mm_requirements requirements, bool may_be_empty) {
    mm_iter_params iter_params;
    mm_init_iter_params(&iter_params, input, isa->copy_kernels);
    iter_params.tracks_indices = requirements.fields & MM_INDEX_FIELDS;
    for (int i = 0; i < outputs->count; i++)
        mm_add_slice_array(&iter_params, outputs->items[i].array);

    const reduce_params params = {outputs, may_be_empty};
    mm_reduction reduction;
    if (!mm_start_reduction(&reduction, isa, &iter_params, &requirements, 1, &params)) return MM_OK;
    if (mm_tile_covers_reduction(&reduction.plan) &&
        mm_can_write_directly(requirements.table, input, outputs,
                              reduction.plan.iter.reduction_length)) {
        requirements.kernels = mm_get_direct_kernels(requirements.kernels);
        requirements.fields = 0;
        reduction.result_buffer_count = outputs->count;
        mm_add_stage(&reduction, (mm_stage){reduce_block_directly, false, requirements});
    } else {
        mm_add_stage(&reduction, (mm_stage){reduce_region, true, requirements});
        mm_add_stage(&reduction, (mm_stage){.run = finalize_block});
    }
    return mm_run_stages(&reduction, outputs);
}

/* Without a filter, `first` or `last` is the min of one element, which needs no state. */
NOINLINE mm_status copy_first_or_last(const mm_input *input, mm_outputs *outputs) {
    const mm_op op = outputs->items[0].op;
    intptr_t shape[MM_MAX_AXES];
    mm_input elements = *input;
    elements.shape = memcpy(shape, input->shape, input->ndim * sizeof *shape);
    FOR_EACH_BIT (axis, input->axes) {
        if (op == MM_LAST) elements.array.data += (shape[axis] - 1) * input->array.strides[axis];
        shape[axis] = 1;
    }
    outputs->items[0].op = MM_MIN;
    const mm_status status = mm_reduce(&elements, outputs);
    outputs->items[0].op = op;
    return status;
}

mm_status mm_reduce(const mm_input *input, mm_outputs *outputs) {
    const mm_isa *isa = mm_get_active_isa();
    int64_t reduction_length = 1;
    FOR_EACH_BIT (axis, input->axes) reduction_length *= input->shape[axis];
    const bool may_be_empty =
        mm_get_filter_kind(input) != FILTER_NONE || reduction_length < MAX(outputs->min_count, 1);
    const mm_op first_op = outputs->items[0].op;
    if (outputs->count == 1 && (first_op == MM_FIRST || first_op == MM_LAST) && !may_be_empty &&
        outputs->min_count <= 1)
        return copy_first_or_last(input, outputs);
    const mm_requirements requirements =
        mm_get_requirements(isa, input, outputs, may_be_empty, reduction_length);
    mm_status status;
    if (mm_try_reduce_single_tile(isa, input, outputs, &requirements, may_be_empty, &status))
        return status;
    if (mm_try_find_leading_nan(isa, input, outputs)) return MM_OK;
    return reduce_with_plan(isa, input, outputs, requirements, may_be_empty);
}

typedef struct {
    mm_state state;
    intptr_t strides[MM_MAX_AXES]; /* in entries */
} state_destination;

static void store_block_state(mm_region_task *task) {
    const state_destination *dst = task->reduction->params;
    FOR_EACH_BIT (field, dst->state.layout->fields) {
        const int size = mm_get_field_size(dst->state.layout->type, field);
        const mm_array array = {mm_get_field_bytes(dst->state, field, size), dst->strides};
        store_results(task, array, size, mm_get_field_bytes(task->block_state, field, size), size);
    }
}

mm_status mm_reduce_to_state(const mm_input *input, mm_state state, unsigned *fp_exceptions) {
    const mm_isa *isa = mm_get_active_isa();
    state_destination dst;
    dst.state = state;
    intptr_t slice_count = 1;
    for (int axis = input->ndim - 1; axis >= 0; axis--) {
        dst.strides[axis] = mm_is_reduced(input, axis) ? 0 : slice_count;
        if (!mm_is_reduced(input, axis)) slice_count *= input->shape[axis];
    }
    mm_requirements requirements = {.table = mm_get_reduce_kernels(isa, input->type),
                                    .fields = state.layout->fields};
    requirements.kernels =
        mm_select_kernels(requirements.table, requirements.fields, mm_get_filter_kind(input), true);
    mm_iter_params iter_params;
    mm_init_iter_params(&iter_params, input, isa->copy_kernels);
    iter_params.tracks_indices = requirements.fields & MM_INDEX_FIELDS;
    mm_add_slice_array(&iter_params, (mm_array){state.memory, dst.strides});

    mm_reduction reduction;
    if (!mm_start_reduction(&reduction, isa, &iter_params, &requirements, 1, &dst)) return MM_OK;
    mm_add_stage(&reduction, (mm_stage){reduce_region, true, requirements});
    mm_add_stage(&reduction, (mm_stage){.run = store_block_state});
    mm_outputs report;
    report.fp_exceptions = *fp_exceptions;
    const mm_status status = mm_run_stages(&reduction, &report);
    *fp_exceptions = report.fp_exceptions;
    return status;
}
