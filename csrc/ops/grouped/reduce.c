/* The stages of a grouped reduction. A block that has one shard is reduced and finalized by one
   task, in a state of its thread. Otherwise each shard has a state, which a second stage merges. */
#include "ops/finalize.h"
#include "ops/grouped/grouped.h"
#include "ops/grouped/scatter.h"
#include "ops/grouped/update.h"

/* The entries that are merged and finalized together stay in L1. */
enum { FINALIZE_BATCH_ENTRIES = 1024 };

typedef struct {
    mm_runner runner;
    mm_grouped_schedule schedule;
    const mm_outputs *outputs;
    const mm_state_kernels *state_kernels;
    mm_state_layout layout; /* its header holds the shared counts */
    mm_state_layout replica_layout;
    intptr_t extra_groups; /* after those of the block */
    intptr_t batch_groups, batches_per_block;
    char *workspace; /* the buffers of each thread, and then the states */
    size_t thread_bytes;
} grouped_call;

/* The capacity of the buffers of finalization. */
static intptr_t get_batch_entries(const grouped_call *call) {
    return call->batch_groups * call->schedule.plan.block_slices;
}

/* Returns the bytes of the task's buffers. The first one is for write_results. */
static size_t init_task(mm_grouped_task *task, grouped_call *call, int thread) {
    const mm_grouped_plan *plan = &call->schedule.plan;
    mm_arena arena = {call->workspace ? call->workspace + thread * call->thread_bytes : NULL, 0};
    task->schedule = &call->schedule;
    mm_allocate_from_arena(&arena, get_batch_entries(call) * sizeof(double));
    const intptr_t scratch_entries = MAX(get_batch_entries(call), call->replica_layout.capacity);
    task->scratch = mm_allocate_from_arena(&arena, MM_SCRATCH_BYTES(scratch_entries));
    task->replicas = (mm_state){mm_allocate_from_arena(&arena, call->replica_layout.bytes),
                                &call->replica_layout, 0};
    task->rows = mm_allocate_from_arena(&arena, (plan->tile_length + MM_PREFETCH_ROW_COUNT) *
                                                    sizeof *task->rows);
    mm_allocate_partials(task, &arena);
    mm_init_group_reader(&task->reader, plan, &arena, &call->runner, thread);
    return arena.bytes;
}

static mm_state get_state(const grouped_call *call, intptr_t state_index) {
    char *states = call->workspace + call->runner.thread_count * call->thread_bytes;
    return (mm_state){states + state_index * call->layout.bytes, &call->layout, 0};
}

static double *get_group_counts(const grouped_call *call, mm_state state) {
    return call->schedule.has_shared_counts ? (double *)state.memory : NULL;
}

static void reduce_shard(const grouped_call *call, mm_grouped_task *task, mm_state state,
                         const mm_group_block *block, intptr_t shard) {
    task->state = state;
    task->group_counts = get_group_counts(call, state);
    if (task->group_counts) memset(task->group_counts, 0, block->group_count * sizeof(double));
    call->state_kernels->init(state, call->schedule.fields,
                              (block->group_count + call->extra_groups) * block->slice_count);
    mm_start_reading(&task->reader, block, shard, call->schedule.shard_count);
    while (mm_read_next_tile(&task->reader)) mm_update_groups(task);
    mm_flush_partials(task);
}

/* Returns `state` with the field VALID_COUNT, which repeats each shared count for `slice_count`
   slices in the first buffer of `thread`. `layout` is overwritten. */
static mm_state add_count_field(const grouped_call *call, mm_state_layout *layout, mm_state state,
                                const double *group_counts, intptr_t group_count,
                                intptr_t slice_count, int thread) {
    layout->type = call->layout.type;
    layout->fields = call->layout.fields | MM_FIELD_BIT(VALID_COUNT);
    FOR_EACH_BIT (field, call->layout.fields) {
        const char *entries =
            mm_get_field_bytes(state, field, mm_get_field_size(layout->type, field));
        layout->offsets[field] = entries - call->workspace;
    }
    layout->offsets[MM_FIELD_VALID_COUNT] = thread * call->thread_bytes;
    state = (mm_state){call->workspace, layout, 0};
    double *counts = MM_GET_FIELD(double, state, MM_FIELD_VALID_COUNT);
    for (intptr_t group = 0; group < group_count; group++) {
        const double count = group_counts[group];
        for (intptr_t slice = 0; slice < slice_count; slice++) *counts++ = count;
    }
    return state;
}

static bool has_count_below(const double *counts, intptr_t length, int64_t min_count) {
    for (intptr_t i = 0; i < length; i++) {
        if (counts[i] < (double)min_count) return true;
    }
    return false;
}

/* Finalizes the groups of `block` from `first_group` on, at most call->batch_groups of them. */
static void write_results(grouped_call *call, const mm_grouped_task *task, mm_state state,
                          const mm_group_block *block, intptr_t first_group) {
    const mm_grouped_plan *plan = &call->schedule.plan;
    const intptr_t rows = MIN(call->batch_groups, block->group_count - first_group);
    const intptr_t cols = block->slice_count;
    const double *group_counts = get_group_counts(call, state);
    mm_state_layout layout;
    state = mm_advance_state(state, first_group * cols);
    bool may_be_empty = call->schedule.may_be_empty;
    if (group_counts) {
        group_counts += first_group;
        may_be_empty = has_count_below(group_counts, rows, MAX(call->outputs->min_count, 1));
        if (may_be_empty || call->schedule.results_need_counts)
            state = add_count_field(call, &layout, state, group_counts, rows, cols,
                                    task->reader.thread);
    }
    for (int i = 0; i < call->outputs->count; i++) {
        const mm_output *output = &call->outputs->items[i];
        const int size = mm_get_type_size(output->type);
        const mm_matrix_view buffer = {mm_get_spare_scratch(task->scratch, rows * cols),
                                       cols * size, size};
        mm_matrix_view results = buffer;
        if (output->array.data) {
            results = mm_get_block_results(plan, block, output->array);
            results.data += first_group * results.row_stride;
        }
        const bool is_contiguous = (cols == 1 || results.col_stride == size) &&
                                   (rows == 1 || results.row_stride == cols * size);
        const mm_status status =
            mm_finalize_output(plan->isa, state, rows * cols, may_be_empty, call->outputs, i,
                               is_contiguous ? results.data : buffer.data, task->scratch);
        if (status != MM_OK) return mm_record_failure(&call->runner, status, i);
        if (is_contiguous) continue;
        mm_get_sized_copy_kernels(plan->isa->copy_kernels, size)
            ->copy_matrix(&results, &buffer, rows, cols, NULL);
    }
}

static void run_block_task(void *context, intptr_t block_index, int thread) {
    grouped_call *call = context;
    mm_grouped_task task;
    mm_group_block block;
    init_task(&task, call, thread);
    mm_locate_group_block(&block, &call->schedule.plan, block_index);
    reduce_shard(call, &task, get_state(call, thread), &block, 0);
    for (intptr_t group = 0; group < block.group_count; group += call->batch_groups) {
        if (!mm_should_continue(&call->runner, thread, get_batch_entries(call))) return;
        write_results(call, &task, task.state, &block, group);
    }
}

static void run_shard_task(void *context, intptr_t state_index, int thread) {
    grouped_call *call = context;
    mm_grouped_task task;
    mm_group_block block;
    init_task(&task, call, thread);
    mm_locate_group_block(&block, &call->schedule.plan, state_index / call->schedule.shard_count);
    reduce_shard(call, &task, get_state(call, state_index), &block,
                 state_index % call->schedule.shard_count);
}

/* Merges one batch of each shard into the first shard, in order, and finalizes it. */
static void run_merge_task(void *context, intptr_t batch_index, int thread) {
    grouped_call *call = context;
    const intptr_t block_index = batch_index / call->batches_per_block;
    const intptr_t first_group = batch_index % call->batches_per_block * call->batch_groups;
    mm_grouped_task task;
    mm_group_block block;
    init_task(&task, call, thread);
    mm_locate_group_block(&block, &call->schedule.plan, block_index);
    const intptr_t end_group = MIN(first_group + call->batch_groups, block.group_count);
    if (first_group >= end_group) return;

    const intptr_t first_entry = first_group * block.slice_count;
    const intptr_t entry_count = (end_group - first_group) * block.slice_count;
    const intptr_t shard_count = call->schedule.shard_count;
    const mm_state dst = get_state(call, block_index * shard_count);
    double *counts = get_group_counts(call, dst);
    for (intptr_t shard = 1; shard < shard_count; shard++) {
        const mm_state src = get_state(call, block_index * shard_count + shard);
        call->state_kernels->merge(mm_advance_state(dst, first_entry),
                                   mm_advance_state(src, first_entry), call->schedule.fields,
                                   entry_count, 0);
        for (intptr_t group = first_group; group < end_group && counts; group++)
            counts[group] += get_group_counts(call, src)[group];
    }
    if (mm_should_continue(&call->runner, thread, shard_count * entry_count))
        write_results(call, &task, dst, &block, first_group);
}

/* Returns false if the call has failed. */
static bool reserve_workspace(grouped_call *call) {
    const mm_grouped_schedule *schedule = &call->schedule;
    const mm_grouped_plan *plan = &schedule->plan;
    const mm_type type = plan->iter.input->type;
    const int thread_count = call->runner.thread_count;
    const bool is_sharded = schedule->shard_count > 1;
    const intptr_t state_count =
        is_sharded ? plan->block_count * schedule->shard_count : thread_count;
    call->extra_groups = plan->grouping.labels && !plan->is_outer ? MM_DISCARD_GROUP_COUNT : 0;
    const intptr_t groups = plan->block_groups + call->extra_groups;
    const double entry_bytes = mm_get_bytes_per_slice(type, schedule->fields) + sizeof(double);
    if (entry_bytes * (double)groups * (double)plan->block_slices * (double)state_count >
        (double)(PTRDIFF_MAX / 2)) {
        mm_record_failure(&call->runner, MM_ERROR_NO_MEMORY, 0);
        return false;
    }
    const size_t header_bytes = schedule->has_shared_counts ? groups * sizeof(double) : 0;
    mm_init_state_layout(&call->layout, type, schedule->fields, groups * plan->block_slices,
                         round_up_to_cache_line(header_bytes));
    const intptr_t replica_count = schedule->row_fusion > 1 ? schedule->row_fusion : 0;
    mm_init_state_layout(&call->replica_layout, type, schedule->fields,
                         replica_count * plan->block_slices, 0);
    call->batch_groups = CLAMP(FINALIZE_BATCH_ENTRIES / plan->block_slices, 1, plan->block_groups);
    call->batches_per_block = ceil_div(plan->block_groups, call->batch_groups);

    mm_grouped_task task;
    call->workspace = NULL;
    call->thread_bytes = init_task(&task, call, 0);
    call->workspace = mm_reserve_workspace(&call->runner, thread_count * call->thread_bytes +
                                                              state_count * call->layout.bytes);
    return call->workspace;
}

mm_status mm_reduce_by_grouping(const mm_input *input, mm_grouping grouping, mm_outputs *outputs) {
    grouped_call call;
    const mm_grouped_plan *plan = &call.schedule.plan;
    if (!mm_init_grouped_plan(&call.schedule.plan, input, grouping, outputs)) return MM_OK;
    call.outputs = outputs;
    call.state_kernels = mm_get_state_kernels(plan->isa, input->type);
    mm_choose_grouped_kernels(&call.schedule, outputs);
    mm_start_runner(&call.runner, input->poll_signals, call.schedule.cycles);
    mm_choose_grouped_tasks(&call.schedule, call.runner.thread_count);
    if (!reserve_workspace(&call)) return mm_finish_runner(&call.runner, outputs);

    if (call.schedule.shard_count == 1) {
        mm_parallel_for(&call.runner, plan->block_count, run_block_task, &call);
    } else {
        mm_parallel_for(&call.runner, plan->block_count * call.schedule.shard_count, run_shard_task,
                        &call);
        mm_parallel_for(&call.runner, plan->block_count * call.batches_per_block, run_merge_task,
                        &call);
    }
    return mm_finish_runner(&call.runner, outputs);
}

mm_status mm_reduce_groups(const mm_input *input, const mm_labels *labels, mm_outputs *outputs) {
    return mm_reduce_by_grouping(input, (mm_grouping){.labels = labels}, outputs);
}
