/* Accumulators share a fixed set of mutexes, so that fork can take them all: a child never inherits
   half a merge, or a mutex whose owner is gone. No thread waits for the GIL or runs a signal
   handler while it holds one. */
#ifndef MM_OPS_ACCUMULATOR_MUTEX_H
#define MM_OPS_ACCUMULATOR_MUTEX_H

#include <stdbool.h>

void mm_init_accumulator_mutexes(void);

/* These lock the mutexes of one or two objects, which may be the same. */
void mm_lock_accumulators(const void *a, const void *b);
void mm_unlock_accumulators(const void *a, const void *b);

/* Locks the mutex of `object` unless that would wait. Returns whether it did. */
bool mm_try_lock_accumulator(const void *object);

#endif
