/* The process-wide thread pool. Operations use it through runner.h. */
#ifndef MM_RUNTIME_THREAD_POOL_H
#define MM_RUNTIME_THREAD_POOL_H

#include "runtime/cpu.h"

enum { MM_MAX_POOL_TASKS = 1024, MM_SHARED_RANGE_COUNT = 3 };

typedef struct {
    void (*run_task)(void *context, int task, int thread); /* the caller is thread 0 */
    void *context;
    /* Memory that the caller has just written and that every task reads. */
    mm_memory_range shared_ranges[MM_SHARED_RANGE_COUNT];
} mm_pool_work;

void mm_init_pool(void);

/* Returns how many threads, the caller included, a call of `cycles` may use. If that is above 1,
   the caller owns the pool. It is 1 if the pool is busy, cannot start, or is not worth waking.
   Either way, pass the result to mm_release_pool. */
int mm_acquire_pool(int max_threads, double cycles);
void mm_release_pool(int thread_count);

/* Runs each task once, and calls `while_waiting` during a long wait for the workers. Returns false
   if the caller forked meanwhile and this is the child. */
bool mm_run_pool_tasks(const mm_pool_work *work, int task_count, int thread_count,
                       void (*while_waiting)(void *context));

/* For the owner. Once mm_pause_workers has returned, every worker is between tasks or inside
   mm_wait_if_paused, and reads none of the caller's memory until mm_resume_workers. */
void mm_pause_workers(void);
void mm_resume_workers(void);
void mm_wait_if_paused(int thread);

#endif
