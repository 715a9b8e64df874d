/* The task runner: the threads, workspace, floating-point environment and cancellation of one call.
   It knows nothing of what the tasks compute.

       mm_runner runner;
       mm_start_runner(&runner, input->poll_signals, estimated_cycles);
       char *memory = mm_reserve_workspace(&runner, runner.thread_count * bytes_per_thread);
       if (memory) mm_parallel_for(&runner, task_count, run_task, &context);
       return mm_finish_runner(&runner, outputs); */
#ifndef MM_RUNTIME_RUNNER_H
#define MM_RUNTIME_RUNNER_H

#include <stdatomic.h>

#include "runtime/fp_env.h"
#include "runtime/thread_pool.h"
#include "runtime/tuning.h"
#include "runtime/workspace.h"

/* `thread` is below both mm_runner.thread_count and the task count. No two running tasks
   share it. */
typedef void mm_task_fn(void *context, intptr_t task, int thread);

typedef struct {
    int thread_count;                                     /* the caller included */
    mm_memory_range shared_ranges[MM_SHARED_RANGE_COUNT]; /* optional: see mm_pool_work */

    /* The rest is private. */
    mm_task_fn *run_task;
    void *context;
    intptr_t task_count;
    _Atomic mm_status status;
    atomic_uint fp_exceptions;
    int failed_index;
    bool has_requested_pool;
    mm_workspace *workspace;
    mm_fp_env caller_fp_env;
    mm_poll_fn *poll_signals;

    /* The calling thread writes these often, so they are not in a line that workers read. */
    _Alignas(CACHE_LINE) intptr_t elements_since_poll;
    int64_t next_poll_ns;
} mm_runner;

/* How many tasks of a useful length a call of `cycles` on one core has. */
INLINE int mm_estimate_max_tasks(double cycles) {
    if (cycles < MIN_PARALLEL_CYCLES) return 1;
    return (int)MIN(cycles / MIN_TASK_CYCLES, MAX_SCHEDULED_TASKS);
}

/* Into how many tasks to split a call of `cycles` for `thread_count` threads. */
INLINE int mm_choose_task_count(double cycles, int thread_count) {
    const int max_tasks = mm_estimate_max_tasks(cycles);
    if (thread_count == 1 || max_tasks == 1) return 1;
    const double preferred =
        MAX(MIN_TASKS_PER_THREAD * thread_count, cycles / PREFERRED_TASK_CYCLES);
    return ((int)MIN(max_tasks, preferred) + 1) & -2;
}

/* The same where the split shows in the rounding of a result, so that it must not depend on the
   threads. It suits 4 threads, or as many as get tasks of 3 times the minimum length. */
INLINE int mm_choose_fixed_task_count(double cycles) {
    const double thread_count = cycles / (3 * MIN_TASK_CYCLES * MIN_TASKS_PER_THREAD);
    return mm_choose_task_count(cycles, (int)CLAMP(thread_count, 4, MM_MAX_THREADS));
}

/* Enters the default floating-point environment, and acquires the threads that a call of `cycles`
   can use. With 0 cycles, that is the caller alone. `poll_signals` is optional. */
void mm_start_runner(mm_runner *runner, mm_poll_fn *poll_signals, double cycles);

/* Returns uninitialized memory that starts on a cache line, and that lasts until the next of these
   calls or mm_finish_runner. If there is none, the call fails and this returns NULL. */
char *mm_reserve_workspace(mm_runner *runner, size_t bytes);

/* Runs tasks 0 to task_count - 1, unless the call fails first. Each thread takes adjacent ones. */
void mm_parallel_for(mm_runner *runner, intptr_t task_count, mm_task_fn *run_task, void *context);

/* A task calls this after each piece of work, of at most about a millisecond, and returns if it is
   false. It may run signal handlers, or wait while they run, so the task must hold no mutex. */
bool mm_should_continue(mm_runner *runner, int thread, intptr_t element_count);

/* Stops the call. The first failure is the one reported. */
void mm_record_failure(mm_runner *runner, mm_status status, int failed_index);

INLINE bool mm_has_failed(const mm_runner *runner) {
    return atomic_load_explicit(&runner->status, memory_order_relaxed) != MM_OK;
}

/* Releases everything. `outputs` is optional, and gets failed_index and fp_exceptions. */
mm_status mm_finish_runner(mm_runner *runner, mm_outputs *outputs);

#endif
