#include "minmax/library.h"

#include "dispatch/isa.h"
#include "ops/accumulator/mutex.h"
#include "runtime/fp_env.h"
#include "runtime/thread_pool.h"
#include "runtime/tuning.h"

void mm_init(void) {
    mm_init_tuning();
    mm_init_isas();
    mm_init_pool();
    mm_init_accumulator_mutexes();
}

_Static_assert(sizeof(mm_fp_env) <= sizeof(mm_saved_fp_env), "mm_saved_fp_env is too small");

void mm_enter_default_fp_env(mm_saved_fp_env *saved) {
    const mm_fp_env fp_env = mm_enter_fp_env();
    memcpy(saved, &fp_env, sizeof fp_env);
}

void mm_leave_default_fp_env(const mm_saved_fp_env *saved) {
    mm_fp_env fp_env;
    memcpy(&fp_env, saved, sizeof fp_env);
    mm_leave_fp_env(fp_env);
}

mm_value mm_round_to_type(mm_type type, double value) {
    mm_value rounded = 0;
    const mm_fp_env fp_env = mm_enter_fp_env();
    mm_get_state_kernels(mm_get_active_isa(), type)->from_doubles((char *)&rounded, &value, 1);
    mm_leave_fp_env(fp_env);
    return rounded;
}
