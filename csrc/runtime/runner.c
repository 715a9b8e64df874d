#include "runtime/runner.h"

#include "runtime/os.h"

enum {
    POLL_ELEMENTS = 1 << 18,      /* few enough for a slow disk behind a memory map */
    POLL_INTERVAL_NS = 100000000, /* taking the GIL to look for signals may cost 5 ms */
    MIN_ELEMENTS_PER_PIECE = 64,  /* a piece of work takes time even if it reads nothing */
};

void mm_start_runner(mm_runner *runner, mm_poll_fn *poll_signals, double cycles) {
    runner->caller_fp_env = mm_enter_fp_env(); /* new workers inherit it */
    const int max_threads = mm_estimate_max_tasks(cycles);
    runner->has_requested_pool = max_threads > 1;
    runner->thread_count = max_threads > 1 ? mm_acquire_pool(max_threads, cycles) : 1;
    memset(runner->shared_ranges, 0, sizeof runner->shared_ranges);
    atomic_init(&runner->status, MM_OK);
    atomic_init(&runner->fp_exceptions, 0);
    runner->failed_index = 0;
    runner->workspace = NULL;
    runner->poll_signals = poll_signals;
    runner->elements_since_poll = 0;
    runner->next_poll_ns = 0;
}

char *mm_reserve_workspace(mm_runner *runner, size_t bytes) {
    char *memory = NULL;
    if (runner->workspace) mm_release_workspace(runner->workspace);
    runner->workspace = mm_acquire_workspace(bytes, &memory);
    if (!runner->workspace) mm_record_failure(runner, MM_ERROR_NO_MEMORY, 0);
    return memory;
}

void mm_record_failure(mm_runner *runner, mm_status status, int failed_index) {
    mm_status expected = MM_OK;
    if (atomic_compare_exchange_strong(&runner->status, &expected, status))
        runner->failed_index = failed_index;
}

/* Moves the floating-point flags of this thread to the runner. */
static void collect_fp_exceptions(mm_runner *runner) {
    const unsigned fp_exceptions = mm_get_fp_exceptions();
    if (!fp_exceptions) return;
    atomic_fetch_or(&runner->fp_exceptions, fp_exceptions);
    mm_enter_fp_env(); /* clears the flags */
}

/* On the calling thread only. A signal handler may switch greenlets, which reuses the stack that
   holds the call's arguments, so the workers are paused while it runs. */
static void poll_signals(void *context) {
    mm_runner *runner = context;
    if (!runner->poll_signals || mm_has_failed(runner)) return;
    const int64_t now = mm_get_monotonic_ns();
    if (!runner->next_poll_ns) runner->next_poll_ns = now + POLL_INTERVAL_NS;
    if (now < runner->next_poll_ns) return;

    collect_fp_exceptions(runner);
    if (runner->thread_count > 1) mm_pause_workers();
    mm_leave_fp_env(runner->caller_fp_env);
    /* This replaces any other failure, because its exception is already pending. */
    if (runner->poll_signals()) atomic_store(&runner->status, MM_ERROR_INTERRUPTED);
    runner->caller_fp_env = mm_enter_fp_env();
    if (runner->thread_count > 1) mm_resume_workers();
    runner->next_poll_ns = mm_get_monotonic_ns() + POLL_INTERVAL_NS;
}

bool mm_should_continue(mm_runner *runner, int thread, intptr_t element_count) {
    if (thread > 0) {
        mm_wait_if_paused(thread);
    } else {
        runner->elements_since_poll += MIN(element_count, POLL_ELEMENTS) + MIN_ELEMENTS_PER_PIECE;
        if (runner->elements_since_poll >= POLL_ELEMENTS) {
            runner->elements_since_poll = 0;
            poll_signals(runner);
        }
    }
    return !mm_has_failed(runner);
}

static void run_task_range(mm_runner *runner, intptr_t begin, intptr_t end, int thread) {
    for (intptr_t task = begin; task < end && mm_should_continue(runner, thread, 0); task++)
        runner->run_task(runner->context, task, thread);
}

/* The pool has a limited number of tasks, so each may stand for several of the caller's. */
static void run_pool_task(void *context, int pool_task, int thread) {
    mm_runner *runner = context;
    const int64_t scale = MAX(runner->task_count, MM_MAX_POOL_TASKS);
    run_task_range(runner, (intptr_t)(scale * pool_task / MM_MAX_POOL_TASKS),
                   (intptr_t)(scale * (pool_task + 1) / MM_MAX_POOL_TASKS), thread);
    if (thread > 0) collect_fp_exceptions(runner);
}

void mm_parallel_for(mm_runner *runner, intptr_t task_count, mm_task_fn *run_task, void *context) {
    runner->run_task = run_task;
    runner->context = context;
    runner->task_count = task_count;
    if (runner->thread_count == 1 || task_count <= 1 || mm_has_failed(runner)) {
        run_task_range(runner, 0, task_count, 0);
        return;
    }
    mm_pool_work work = {.run_task = run_pool_task, .context = runner};
    memcpy(work.shared_ranges, runner->shared_ranges, sizeof work.shared_ranges);
    const int pool_task_count = (int)MIN(task_count, MM_MAX_POOL_TASKS);
    const int thread_count = MIN(runner->thread_count, pool_task_count);
    if (!mm_run_pool_tasks(&work, pool_task_count, thread_count, poll_signals))
        mm_record_failure(runner, MM_ERROR_FORKED, 0);
}

mm_status mm_finish_runner(mm_runner *runner, mm_outputs *outputs) {
    if (outputs) {
        outputs->failed_index = runner->failed_index;
        outputs->fp_exceptions |= atomic_load(&runner->fp_exceptions) | mm_get_fp_exceptions();
    }
    if (runner->workspace) mm_release_workspace(runner->workspace);
    if (runner->has_requested_pool) mm_release_pool(runner->thread_count);
    mm_leave_fp_env(runner->caller_fp_env);
    return atomic_load(&runner->status);
}
