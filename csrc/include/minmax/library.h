/* Initialization, process-wide settings, and services for the caller's own arithmetic. */
#ifndef MINMAX_LIBRARY_H
#define MINMAX_LIBRARY_H

#include "minmax/types.h"

/* Call once before anything else. It selects the best ISA and starts no thread. */
void mm_init(void);

/* The ISAs that this CPU runs are numbered from 0, best first. NULL past the last. */
const char *mm_get_isa_name(int isa_index);
int mm_get_isa_index(void);
void mm_set_isa_index(int isa_index);

int mm_get_thread_limit(void);
void mm_set_thread_limit(int thread_count);

/* Kernels ignore the caller's floating-point environment, and leave it as it was. These two do the
 * same for other arithmetic. They must enclose each call that is planned, because the cost models
 * compute in floating point. */
typedef struct {
    uint64_t opaque[8];
} mm_saved_fp_env;

void mm_enter_default_fp_env(mm_saved_fp_env *saved);
void mm_leave_default_fp_env(const mm_saved_fp_env *saved);

/* Rounds `value` to a float type. */
mm_value mm_round_to_type(mm_type type, double value);

#endif
