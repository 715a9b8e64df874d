#include "ops/accumulator/block_loop.h"

static void run_task(void *context, intptr_t task, int thread) {
    mm_block_loop *loop = context;
    char *workspace = loop->workspaces + thread * loop->workspace_bytes;
    const intptr_t begin = (intptr_t)((int64_t)loop->block_count * task / loop->task_count);
    const intptr_t end = (intptr_t)((int64_t)loop->block_count * (task + 1) / loop->task_count);
    for (intptr_t block = begin; block < end; block++) loop->process_block(loop, block, workspace);
}

mm_status mm_run_block_loop(mm_block_loop *loop) {
    mm_runner *runner = &loop->runner;
    mm_start_runner(runner, NULL, loop->block_count > 1 ? loop->cycles : 0);
    loop->task_count = mm_choose_task_count(loop->cycles, runner->thread_count);
    loop->workspace_bytes = round_up_to_cache_line(loop->workspace_bytes);
    loop->workspaces = mm_reserve_workspace(runner, runner->thread_count * loop->workspace_bytes);
    if (loop->workspaces) mm_parallel_for(runner, loop->task_count, run_task, loop);

    mm_outputs report;
    report.fp_exceptions = 0;
    const mm_status status = mm_finish_runner(runner, &report);
    loop->failed_index = report.failed_index;
    loop->fp_exceptions = report.fp_exceptions;
    return status;
}
