/* The floating-point environment. Another library may have set flush-to-zero, a rounding direction
   or traps, so a call runs in the default environment and then restores the caller's. Writing the
   control register is slow, so it is skipped where nothing would change, which fenv.h cannot do.

     mm_enter_fp_env()        sets the default mode, clears the overflow and underflow flags, and
                              returns the previous environment
     mm_leave_fp_env(saved)   restores that
     mm_get_fp_exceptions()   the MM_FP_ flags that were raised since mm_enter_fp_env() */
#ifndef MM_RUNTIME_FP_ENV_H
#define MM_RUNTIME_FP_ENV_H

#include "base/macros.h"
#include "minmax/ops.h"

INLINE unsigned mm_make_fp_exceptions(bool has_overflowed, bool has_underflowed) {
    return (has_overflowed ? MM_FP_OVERFLOW : 0) | (has_underflowed ? MM_FP_UNDERFLOW : 0);
}

#if defined(__x86_64__)
typedef uint32_t mm_fp_env;

enum {
    MXCSR_DEFAULT = 0x1f80,
    MXCSR_OVERFLOW = 0x08,
    MXCSR_UNDERFLOW = 0x10,
    MXCSR_OTHER_FLAGS = 0x27,
};

INLINE mm_fp_env mm_enter_fp_env(void) {
    const mm_fp_env saved = __builtin_ia32_stmxcsr();
    if ((saved & ~MXCSR_OTHER_FLAGS) != MXCSR_DEFAULT) __builtin_ia32_ldmxcsr(MXCSR_DEFAULT);
    return saved;
}

INLINE void mm_leave_fp_env(mm_fp_env saved) { __builtin_ia32_ldmxcsr(saved); }

INLINE unsigned mm_get_fp_exceptions(void) {
    const uint32_t mxcsr = __builtin_ia32_stmxcsr();
    return mm_make_fp_exceptions(mxcsr & MXCSR_OVERFLOW, mxcsr & MXCSR_UNDERFLOW);
}
#elif defined(__aarch64__)
typedef struct {
    uint64_t fpcr, fpsr;
} mm_fp_env;

enum { FPSR_OVERFLOW = 0x04, FPSR_UNDERFLOW = 0x08 };

INLINE uint64_t mm_read_fpsr(void) {
    uint64_t fpsr;
    __asm__ volatile("mrs %0, fpsr" : "=r"(fpsr) : : "memory");
    return fpsr;
}

INLINE mm_fp_env mm_enter_fp_env(void) {
    mm_fp_env saved = {.fpsr = mm_read_fpsr()};
    __asm__ volatile("mrs %0, fpcr" : "=r"(saved.fpcr));
    if (saved.fpcr) __asm__ volatile("msr fpcr, xzr" : : : "memory");
    if (saved.fpsr & (FPSR_OVERFLOW | FPSR_UNDERFLOW))
        __asm__ volatile("msr fpsr, xzr" : : : "memory");
    return saved;
}

INLINE void mm_leave_fp_env(mm_fp_env saved) {
    if (mm_read_fpsr() != saved.fpsr) __asm__ volatile("msr fpsr, %0" : : "r"(saved.fpsr));
    if (saved.fpcr) __asm__ volatile("msr fpcr, %0" : : "r"(saved.fpcr));
}

INLINE unsigned mm_get_fp_exceptions(void) {
    const uint64_t fpsr = mm_read_fpsr();
    return mm_make_fp_exceptions(fpsr & FPSR_OVERFLOW, fpsr & FPSR_UNDERFLOW);
}
#else
#include <fenv.h>

typedef fenv_t mm_fp_env;

INLINE mm_fp_env mm_enter_fp_env(void) {
    mm_fp_env saved;
    fegetenv(&saved);
    fesetenv(FE_DFL_ENV);
    return saved;
}

INLINE void mm_leave_fp_env(mm_fp_env saved) { fesetenv(&saved); }

INLINE unsigned mm_get_fp_exceptions(void) {
    const int flags = fetestexcept(FE_OVERFLOW | FE_UNDERFLOW);
    return mm_make_fp_exceptions(flags & FE_OVERFLOW, flags & FE_UNDERFLOW);
}
#endif

#endif
