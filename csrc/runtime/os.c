#define _GNU_SOURCE
#include "runtime/os.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

int64_t mm_get_monotonic_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

void mm_sleep_ns(long nanoseconds) { nanosleep(&(struct timespec){.tv_nsec = nanoseconds}, NULL); }

#ifdef __linux__
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* On Linux these settings belong to a thread, and a new thread inherits its creator's. The main
   thread's id is the process id. Raising the priority again needs a privilege, so it can fail. */
static bool adopt_main_thread_settings(void) {
    const pid_t main_id = getpid();
    cpu_set_t main_cpus[8], own_cpus[8]; /* 8192 CPUs, the most that Linux supports */
    if (!sched_getaffinity(main_id, sizeof main_cpus, main_cpus) &&
        !sched_getaffinity(0, sizeof own_cpus, own_cpus) &&
        !CPU_EQUAL_S(sizeof own_cpus, own_cpus, main_cpus) &&
        sched_setaffinity(0, sizeof main_cpus, main_cpus))
        return false;

    /* musl does not wrap the scheduler's system calls. */
    const long main_policy = syscall(SYS_sched_getscheduler, main_id);
    struct sched_param parameters = {0};
    if (main_policy != syscall(SYS_sched_getscheduler, 0) &&
        (syscall(SYS_sched_getparam, main_id, &parameters) ||
         syscall(SYS_sched_setscheduler, 0, main_policy, &parameters)))
        return false;

    const int main_nice = getpriority(PRIO_PROCESS, main_id);
    return getpriority(PRIO_PROCESS, 0) == main_nice || !setpriority(PRIO_PROCESS, 0, main_nice);
}
#else
static bool adopt_main_thread_settings(void) { return true; }
#endif

typedef enum { THREAD_STARTING, THREAD_RUNNING, THREAD_FAILED } thread_status;

/* It is on the creator's stack, so the thread must not touch it after setting `status`. */
typedef struct {
    void (*run)(intptr_t argument);
    intptr_t argument;
    _Atomic thread_status status;
} thread_startup;

static void *run_thread(void *context) {
    thread_startup *startup = context;
    void (*run)(intptr_t) = startup->run;
    const intptr_t argument = startup->argument;
    const bool is_ready = adopt_main_thread_settings();
    atomic_store(&startup->status, is_ready ? THREAD_RUNNING : THREAD_FAILED);
    if (is_ready) run(argument);
    return NULL;
}

static bool start_detached_thread(void (*run)(intptr_t), intptr_t argument) {
    /* Ample for the kernels. The default, 8 MiB, would exhaust a 32-bit address space. */
    enum { STACK_BYTES = 512 * KIB, POLL_NS = 10000 };
    thread_startup startup = {run, argument, THREAD_STARTING};
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    const int error = pthread_create(&thread, &attributes, run_thread, &startup);
    pthread_attr_destroy(&attributes);
    if (error) return false;
    while (atomic_load(&startup.status) == THREAD_STARTING) mm_sleep_ns(POLL_NS);
    return atomic_load(&startup.status) == THREAD_RUNNING;
}

#ifdef _WIN32
bool mm_start_thread(void (*run)(intptr_t), intptr_t argument) {
    return start_detached_thread(run, argument);
}

void mm_register_fork_handlers(void (*prepare)(void), void (*parent)(void), void (*child)(void)) {
    (void)prepare;
    (void)parent;
    (void)child;
}
#else
bool mm_start_thread(void (*run)(intptr_t), intptr_t argument) {
    sigset_t blocked, previous;
    sigfillset(&blocked);
    /* A fault while its signal is blocked is undefined. A truncated memory map causes one. */
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGILL);
    sigdelset(&blocked, SIGFPE);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    const bool is_started = start_detached_thread(run, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return is_started;
}

void mm_register_fork_handlers(void (*prepare)(void), void (*parent)(void), void (*child)(void)) {
    pthread_atfork(prepare, parent, child);
}
#endif
