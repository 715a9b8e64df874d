/* What the core needs from the operating system. */
#ifndef MM_RUNTIME_OS_H
#define MM_RUNTIME_OS_H

#include "base/macros.h"

int64_t mm_get_monotonic_ns(void);
void mm_sleep_ns(long nanoseconds);

/* Starts a detached thread that receives no signals. On Linux it has the CPU affinity and the
   priority of the main thread, not the caller's; if it cannot have them, it is not started. */
bool mm_start_thread(void (*run)(intptr_t argument), intptr_t argument);

/* As pthread_atfork, on systems that have fork. */
void mm_register_fork_handlers(void (*prepare)(void), void (*parent)(void), void (*child)(void));

#endif
