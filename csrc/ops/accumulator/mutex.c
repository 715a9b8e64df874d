#include "ops/accumulator/mutex.h"

#include <pthread.h>

#include "runtime/os.h"

enum { MUTEX_COUNT = 31 };
static pthread_mutex_t mutexes[MUTEX_COUNT];

static int get_mutex_index(const void *object) {
    return (int)((uintptr_t)object / 16 % MUTEX_COUNT);
}

static void lock_all(void) {
    for (int i = 0; i < MUTEX_COUNT; i++) pthread_mutex_lock(&mutexes[i]);
}

static void unlock_all(void) {
    for (int i = 0; i < MUTEX_COUNT; i++) pthread_mutex_unlock(&mutexes[i]);
}

void mm_init_accumulator_mutexes(void) {
    for (int i = 0; i < MUTEX_COUNT; i++) pthread_mutex_init(&mutexes[i], NULL);
    mm_register_fork_handlers(lock_all, unlock_all, unlock_all);
}

/* In ascending order, so that two accumulators can be merged into each other at once. */
void mm_lock_accumulators(const void *a, const void *b) {
    const int first = MIN(get_mutex_index(a), get_mutex_index(b));
    const int second = MAX(get_mutex_index(a), get_mutex_index(b));
    pthread_mutex_lock(&mutexes[first]);
    if (second != first) pthread_mutex_lock(&mutexes[second]);
}

void mm_unlock_accumulators(const void *a, const void *b) {
    pthread_mutex_unlock(&mutexes[get_mutex_index(a)]);
    if (get_mutex_index(b) != get_mutex_index(a))
        pthread_mutex_unlock(&mutexes[get_mutex_index(b)]);
}

bool mm_try_lock_accumulator(const void *object) {
    return pthread_mutex_trylock(&mutexes[get_mutex_index(object)]) == 0;
}
