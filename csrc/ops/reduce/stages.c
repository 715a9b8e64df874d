#include "ops/reduce/stages.h"

#include "ops/reduce/merge_tree.h"

bool mm_start_reduction(mm_reduction *reduction, const mm_isa *isa,
                        const mm_iter_params *iter_params, const mm_requirements *requirements,
                        int requirement_count, const void *params) {
    mm_reduce_plan *plan = &reduction->plan;
    mm_iter *iter = &plan->iter;
    mm_init_iter(iter, iter_params);
    if (iter->slice_count == 0) return false;
    mm_append_unit_dim(iter, ROLE_REDUCED);
    mm_append_unit_dim(iter, ROLE_OUTPUT);

    plan->isa = isa;
    plan->workload = mm_estimate_workload(iter->input, requirements, requirement_count);
    plan->tiling = mm_choose_tiling(iter, &plan->workload);
    const double cycles = mm_estimate_parallel_cycles(iter, &plan->workload, &plan->tiling);

    mm_start_runner(&reduction->runner, iter->input->poll_signals, cycles);
    mm_init_schedule(&plan->schedule, iter, &plan->workload, &plan->tiling, cycles,
                     reduction->runner.thread_count);
    reduction->params = params;
    reduction->result_buffer_count = 0;
    reduction->stage_count = 0;
    return true;
}

/* The memory of a thread is a state, the scratch, the result buffers, the bool buffer and the pack
   buffers. With several shards, their states follow that of the last thread. */
static bool allocate_workspace(mm_reduction *reduction) {
    const mm_reduce_plan *plan = &reduction->plan;
    const mm_tiling *tiling = &plan->tiling;
    const mm_schedule *schedule = &plan->schedule;
    const bool has_shards = schedule->shard_count > 1;
    const intptr_t entry_count =
        mm_get_replica_entries(tiling, schedule->slices_per_block) * tiling->replica_count;
    mm_init_state_layout(&reduction->layout, plan->iter.input->type, plan->workload.fields,
                         entry_count, has_shards ? MM_SHARD_HEADER_BYTES : 0);
    reduction->packing = tiling->packing;
    mm_size_pack_buffers(&reduction->packing, &plan->iter, schedule->extents[tiling->row_dim].tile,
                         mm_get_tile_cols(tiling, schedule), tiling->row_fusion > 1);
    reduction->bytes_per_thread = reduction->layout.bytes + MM_SCRATCH_BYTES(entry_count) +
                                  reduction->result_buffer_count * MM_SCRATCH_STRIDE(entry_count) +
                                  reduction->packing.buffer_bytes +
                                  mm_get_pack_bytes(&reduction->packing);

    const size_t thread_bytes = reduction->runner.thread_count * reduction->bytes_per_thread;
    const size_t shard_bytes = has_shards ? schedule->task_count * reduction->layout.bytes : 0;
    reduction->thread_memory = mm_reserve_workspace(&reduction->runner, thread_bytes + shard_bytes);
    if (!reduction->thread_memory) return false;
    reduction->shard_states = reduction->thread_memory + thread_bytes;
    return true;
}

static void init_region_task(mm_region_task *task, mm_reduction *reduction, int thread) {
    const intptr_t entry_count = reduction->layout.capacity;
    char *memory = reduction->thread_memory + thread * reduction->bytes_per_thread;
    task->reduction = reduction;
    task->plan = &reduction->plan;
    task->thread = thread;
    task->shard = 0;
    task->state = (mm_state){memory, &reduction->layout, 0};
    task->block_state = task->state;
    task->scratch = memory + reduction->layout.bytes;
    task->result_buffers = task->scratch + MM_SCRATCH_BYTES(entry_count);
    task->bool_buffer =
        task->result_buffers + reduction->result_buffer_count * MM_SCRATCH_STRIDE(entry_count);
    task->pack_buffers = task->bool_buffer + reduction->packing.buffer_bytes;
}

/* With one shard: all the stages of some adjacent blocks. */
static void run_blocks(void *context, intptr_t task_index, int thread) {
    mm_reduction *reduction = context;
    const mm_schedule *schedule = &reduction->plan.schedule;
    mm_region_task task;
    init_region_task(&task, reduction, thread);
    const intptr_t begin =
        mm_get_range_begin(schedule->block_count, task_index, schedule->task_count);
    const intptr_t end =
        mm_get_range_begin(schedule->block_count, task_index + 1, schedule->task_count);
    for (intptr_t block = begin; block < end; block++) {
        mm_init_region(&task.region, task.plan, block, 0);
        for (int i = 0; i < reduction->stage_count; i++) {
            task.stage = &reduction->stages[i];
            task.stage->run(&task);
            if (!mm_should_continue(&reduction->runner, thread, task.region.slice_count)) return;
        }
    }
}

/* With several shards: the current stage of one region. */
static void run_region(void *context, intptr_t task_index, int thread) {
    mm_reduction *reduction = context;
    const mm_schedule *schedule = &reduction->plan.schedule;
    mm_region_task task;
    init_region_task(&task, reduction, thread);
    /* Adjacent tasks are adjacent blocks, which are closer in memory than shards. */
    const intptr_t block = task_index % schedule->block_count;
    task.shard = task_index / schedule->block_count;
    task.block_state.memory =
        reduction->shard_states + block * schedule->shard_count * reduction->layout.bytes;
    task.state = mm_get_shard_state(task.block_state, task.shard);
    mm_prefetch_for_write(mm_get_sibling_flag(task.state));
    mm_init_region(&task.region, task.plan, block, task.shard);

    task.stage = &reduction->stages[reduction->current_stage];
    if (reduction->current_stage > 0 && task.stage[-1].requirements.fields)
        mm_merge_root(&task, task.stage[-1].requirements.fields);
    task.stage->run(&task);
    if (task.stage->requirements.fields) mm_merge_subtrees(&task, task.stage->requirements.fields);
}

static void run_sharded_stages(mm_reduction *reduction) {
    enum { MIN_PARALLEL_STATE_BYTES = 64 * KIB };
    const mm_schedule *schedule = &reduction->plan.schedule;
    mm_runner *runner = &reduction->runner;
    const mm_state states = {reduction->shard_states, &reduction->layout, 0};
    for (int i = 0; i < schedule->task_count; i++)
        atomic_init(mm_get_sibling_flag(mm_get_shard_state(states, i)), 0);

    for (int i = 0; i < reduction->stage_count; i++) {
        reduction->current_stage = i;
        if (reduction->stages[i].is_per_shard) {
            mm_parallel_for(runner, schedule->task_count, run_region, reduction);
        } else if (reduction->layout.bytes * schedule->block_count >= MIN_PARALLEL_STATE_BYTES) {
            mm_parallel_for(runner, schedule->block_count, run_region, reduction);
        } else {
            for (intptr_t block = 0; block < schedule->block_count && !mm_has_failed(runner);
                 block++)
                run_region(reduction, block, 0);
        }
    }
}

static mm_memory_range make_range(const void *start, const void *end) {
    return (mm_memory_range){start, (size_t)((const char *)end - (const char *)start)};
}

mm_status mm_run_stages(mm_reduction *reduction, mm_outputs *outputs) {
    const mm_reduce_plan *plan = &reduction->plan;
    const mm_iter *iter = &plan->iter;
    mm_runner *runner = &reduction->runner;
    if (allocate_workspace(reduction)) {
        runner->shared_ranges[0] = make_range(reduction, plan->schedule.extents + iter->ndim);
        runner->shared_ranges[1] = make_range(iter, iter->dims + iter->ndim);
        runner->shared_ranges[2] = make_range(iter->input, iter->input + 1);
        if (plan->schedule.shard_count > 1) run_sharded_stages(reduction);
        else mm_parallel_for(runner, plan->schedule.task_count, run_blocks, reduction);
    }
    return mm_finish_runner(runner, outputs);
}
