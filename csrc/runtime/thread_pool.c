/* A work-stealing pool. Each thread starts on its own range of the tasks, so that repeated calls
   find their data in the same core's cache, and then steals from the far end of the other ranges.
   The caller works too, and waits only for workers that have claimed a task.

   A cache line takes 100 ns to move between cores that share no cache, so few do: one assigns a
   worker its tasks, and one counts the finished tasks. The pool is not OpenMP's because the GNU
   runtime hangs in a forked child. */
#include "runtime/thread_pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "minmax/library.h"
#include "runtime/os.h"
#include "runtime/tuning.h"

/* The unclaimed tasks of one thread, in one word for compare-and-swap. */
typedef union {
    struct {
        uint32_t next : 11;
        uint32_t end : 11;
        uint32_t has_owner_started : 1;
        uint32_t last_thread : 9; /* excludes a thread that is left over from a wider call */
    };
    uint32_t bits;
} task_range;

_Static_assert(MM_MAX_POOL_TASKS < 1 << 11 && MM_MAX_THREADS < 1 << 9, "task_range is too narrow");

/* Pairs of lines, because x86 prefetches them together. */
#define ON_OWN_CACHE_LINES _Alignas(2 * CACHE_LINE)

typedef struct {
    ON_OWN_CACHE_LINES _Atomic uint32_t tasks; /* a task_range */
    mm_pool_work work;                         /* only a thread that holds a task may read it */

    ON_OWN_CACHE_LINES atomic_bool is_active; /* whether it may be reading the caller's memory */

    ON_OWN_CACHE_LINES atomic_bool is_asleep;
    pthread_mutex_t mutex;
    pthread_cond_t wake_condition;
} worker_slot;

static struct {
    ON_OWN_CACHE_LINES atomic_uint finished_count; /* of tasks that workers have run */
    ON_OWN_CACHE_LINES atomic_bool is_paused;

    ON_OWN_CACHE_LINES atomic_bool is_owned;
    atomic_int thread_limit;
    _Atomic uint32_t last_call_us;
    /* Only the owner uses the rest. */
    int worker_count, fork_count;
    double serial_cycles; /* of the calls in this burst that did not wake the workers */
} pool;

static worker_slot slots[MM_MAX_THREADS];

int mm_get_thread_limit(void) {
    return atomic_load_explicit(&pool.thread_limit, memory_order_relaxed);
}

void mm_set_thread_limit(int thread_count) {
    atomic_store(&pool.thread_limit, CLAMP(thread_count, 1, MM_MAX_THREADS));
}

/* One iteration of a spin loop that began at *start_ns, or begins now if that is 0. Returns the
   nanoseconds since then. */
static int64_t spin_once(int64_t *start_ns) {
    mm_cpu_relax();
    const int64_t now = mm_get_monotonic_ns();
    if (!*start_ns) *start_ns = now;
    if (now - *start_ns > SPIN_YIELD_NS) sched_yield();
    return now - *start_ns;
}

/* ---- Pausing. A worker sets is_active and then reads is_paused, and the owner does the reverse,
   so at least one of them sees the other (Dekker's algorithm). ---- */

static void wait_until_false(atomic_bool *flag) {
    for (int64_t start_ns = 0; atomic_load(flag);) {
        if (spin_once(&start_ns) > WORKER_SPIN_NS) mm_sleep_ns(WORKER_SPIN_NS);
    }
}

static void activate_worker(worker_slot *slot) {
    atomic_store(&slot->is_active, true);
    while (atomic_load(&pool.is_paused)) {
        atomic_store(&slot->is_active, false);
        wait_until_false(&pool.is_paused);
        atomic_store(&slot->is_active, true);
    }
}

void mm_wait_if_paused(int thread) {
    if (atomic_load_explicit(&pool.is_paused, memory_order_relaxed))
        activate_worker(&slots[thread]);
}

void mm_pause_workers(void) {
    atomic_store(&pool.is_paused, true);
    for (int thread = 1; thread <= pool.worker_count; thread++)
        wait_until_false(&slots[thread].is_active);
}

void mm_resume_workers(void) { atomic_store(&pool.is_paused, false); }

/* ---- Tasks ---- */

static task_range load_tasks(int thread) {
    return (task_range){.bits = atomic_load_explicit(&slots[thread].tasks, memory_order_relaxed)};
}

/* Returns a task of `owner` for `thread` to run, or -1. The last task of an owner that has started
   is not stolen: the owner will reach it soon, and may have its data in cache. */
static int claim_task(int owner, int thread) {
    const bool is_stealing = owner != thread;
    for (task_range range = load_tasks(owner);;) {
        const int reserved_count = is_stealing && range.has_owner_started;
        if (range.end - range.next <= reserved_count || thread > range.last_thread) return -1;
        task_range rest = range;
        rest.has_owner_started |= !is_stealing;
        const int task = is_stealing ? --rest.end : rest.next++;
        if (atomic_compare_exchange_weak(&slots[owner].tasks, &range.bits, rest.bits)) return task;
    }
}

/* Returns the number of tasks that `thread` has run. */
static unsigned run_available_tasks(int thread, int thread_count) {
    const bool is_worker = thread > 0;
    unsigned total_count = 0;
    for (int i = 0; i < thread_count; i++) {
        const int owner = thread + i < thread_count ? thread + i : thread + i - thread_count;
        const mm_pool_work *work = &slots[owner].work;
        unsigned count = 0;
        for (int task; (task = claim_task(owner, thread)) >= 0; count++) {
            if (is_worker && total_count + count == 0) {
                for (int r = 0; r < MM_SHARED_RANGE_COUNT; r++)
                    mm_prefetch_range(work->shared_ranges[r]);
            }
            work->run_task(work->context, task, thread);
        }
        if (is_worker && count) atomic_fetch_add(&pool.finished_count, count);
        total_count += count;
    }
    return total_count;
}

/* ---- Workers ---- */

/* Threads wake each other in a binary tree, so that the caller pays for one. A missed wake-up only
   leaves more tasks to steal. */
static void wake_children(int thread, int thread_count) {
    const int end = MIN(2 * thread + 2, thread_count);
    for (int child = MAX(2 * thread, 1); child < end; child++) {
        worker_slot *slot = &slots[child];
        if (!atomic_load(&slot->is_asleep)) continue;
        pthread_mutex_lock(&slot->mutex);
        atomic_store(&slot->is_asleep, false);
        pthread_mutex_unlock(&slot->mutex);
        pthread_cond_signal(&slot->wake_condition);
    }
}

static void sleep_until_woken(worker_slot *slot) {
    pthread_mutex_lock(&slot->mutex);
    atomic_store(&slot->is_asleep, true);
    while (atomic_load(&slot->is_asleep)) pthread_cond_wait(&slot->wake_condition, &slot->mutex);
    pthread_mutex_unlock(&slot->mutex);
}

static void run_worker(intptr_t argument) {
    const int thread = (int)argument;
    worker_slot *slot = &slots[thread];
    int64_t idle_start_ns = 0;
    for (bool has_just_woken = true;;) {
        mm_prefetch_for_write(slot); /* so that claiming a task does not move the line again */
        const task_range range = load_tasks(thread);
        /* A worker that finds its own tasks stolen must still wake its children. */
        if (range.next < range.end || has_just_woken) {
            wake_children(thread, range.last_thread + 1);
            activate_worker(slot);
            run_available_tasks(thread, range.last_thread + 1);
            atomic_store_explicit(&slot->is_active, false, memory_order_release);
            idle_start_ns = 0;
            has_just_woken = false;
        } else if (spin_once(&idle_start_ns) > WORKER_SPIN_NS) {
            sleep_until_woken(slot);
            has_just_woken = true;
        }
    }
}

/* Returns how many of `thread_count` threads exist, the caller included. */
static int start_workers(int thread_count) {
    for (int thread = pool.worker_count + 1; thread < thread_count; thread++) {
        worker_slot *slot = &slots[thread];
        atomic_store(&slot->is_asleep, false);
        pthread_mutex_init(&slot->mutex, NULL);
        pthread_cond_init(&slot->wake_condition, NULL);
        if (!mm_start_thread(run_worker, thread)) {
            pool.serial_cycles = 0; /* which delays the next attempt */
            return thread;
        }
        pool.worker_count = thread;
    }
    return thread_count;
}

/* ---- The caller ---- */

/* Roughly, and modulo 2^32. */
static uint32_t to_microseconds(int64_t nanoseconds) { return (uint32_t)(nanoseconds >> 10); }

/* Small calls in quick succession count as one large call. */
static bool should_wake_workers(double cycles) {
    const uint32_t idle_us =
        to_microseconds(mm_get_monotonic_ns()) - atomic_load(&pool.last_call_us);
    const bool is_in_burst = idle_us < to_microseconds(WORKER_SPIN_NS);
    pool.serial_cycles = cycles + (is_in_burst ? pool.serial_cycles : 0);
    return pool.serial_cycles >= MIN_WAKE_CYCLES;
}

int mm_acquire_pool(int max_threads, double cycles) {
    int thread_count = MIN(max_threads, mm_get_thread_limit());
    if (thread_count <= 1 || atomic_exchange(&pool.is_owned, true)) return 1;
    const bool is_awake = pool.worker_count > 0 && !atomic_load(&slots[1].is_asleep);
    thread_count = is_awake || should_wake_workers(cycles) ? start_workers(thread_count) : 1;
    if (thread_count == 1) atomic_store(&pool.is_owned, false);
    return thread_count;
}

void mm_release_pool(int thread_count) {
    atomic_store_explicit(&pool.last_call_us, to_microseconds(mm_get_monotonic_ns()),
                          memory_order_relaxed);
    if (thread_count > 1) atomic_store_explicit(&pool.is_owned, false, memory_order_release);
}

static void assign_tasks(const mm_pool_work *work, int task_count, int thread_count) {
    for (int thread = thread_count - 1; thread >= 0; thread--) {
        const task_range range = {
            .next = task_count * thread / thread_count,
            .end = task_count * (thread + 1) / thread_count,
            .last_thread = thread_count - 1,
        };
        slots[thread].work = *work;
        atomic_store_explicit(&slots[thread].tasks, range.bits, memory_order_release);
    }
}

bool mm_run_pool_tasks(const mm_pool_work *work, int task_count, int thread_count,
                       void (*while_waiting)(void *context)) {
    enum { MAX_SPIN_NS = 20 * WORKER_SPIN_NS };
    MM_ASSERT(thread_count <= task_count && task_count <= MM_MAX_POOL_TASKS);
    const int fork_count = pool.fork_count;
    unsigned expected_count = atomic_load(&pool.finished_count) + task_count;
    assign_tasks(work, task_count, thread_count);
    wake_children(0, thread_count);
    expected_count -= run_available_tasks(0, thread_count);

    int64_t start_ns = 0;
    while (atomic_load(&pool.finished_count) != expected_count && fork_count == pool.fork_count) {
        if (spin_once(&start_ns) < MAX_SPIN_NS) continue;
        mm_sleep_ns(WORKER_SPIN_NS);
        while_waiting(work->context);
    }
    for (int r = 0; r < MM_SHARED_RANGE_COUNT; r++)
        mm_prefetch_range_for_write(work->shared_ranges[r]);
    return fork_count == pool.fork_count;
}

/* Only the forking thread exists in the child. */
static void reset_pool_after_fork(void) {
    for (int thread = 0; thread < MM_MAX_THREADS; thread++) {
        /* The test keeps the pages of unused slots unwritten. */
        if (atomic_load(&slots[thread].tasks)) atomic_store(&slots[thread].tasks, 0);
        if (atomic_load(&slots[thread].is_active)) atomic_store(&slots[thread].is_active, false);
    }
    pool.worker_count = 0;
    pool.fork_count++;
    atomic_store(&pool.is_paused, false);
    atomic_store(&pool.is_owned, false);
}

void mm_init_pool(void) {
    mm_set_thread_limit(1);
    mm_register_fork_handlers(NULL, NULL, reset_pool_after_fork);
}
