/* The features of the CPU, and its hints for spin loops and caches. */
#ifndef MM_RUNTIME_CPU_H
#define MM_RUNTIME_CPU_H

#include "base/macros.h"

/* A flag is set only if the operating system also saves the registers that the feature uses. */
enum {
    MM_CPU_SSE4 = 1 << 0,   /* SSE3, SSSE3, SSE4.1, SSE4.2 and POPCNT */
    MM_CPU_AVX2 = 1 << 1,   /* with FMA and F16C */
    MM_CPU_AVX512 = 1 << 2, /* F, BW, DQ, VL and VBMI */
    MM_CPU_NEON = 1 << 3,
};

unsigned mm_detect_cpu_flags(void);

/* The family number of an x86 CPU, and 0 on other architectures. */
int mm_detect_x86_family(void);

INLINE void mm_cpu_relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb"); /* "yield" does nothing on most cores */
#endif
}

/* Compilers emit a prefetch for reading on baseline x86-64, so the instruction is named here. */
INLINE void mm_prefetch_for_write(const void *address) {
#if defined(__x86_64__)
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
#endif
}

typedef struct {
    const void *start;
    size_t bytes;
} mm_memory_range;

/* A line that another core wrote can take 100 ns to arrive, so all are requested together. */
INLINE void mm_prefetch_range(mm_memory_range range) {
    for (size_t offset = 0; offset < range.bytes; offset += CACHE_LINE)
        __builtin_prefetch((const char *)range.start + offset);
}

/* Invalidates other cores' copies, each of which would stall the next write to its line. */
INLINE void mm_prefetch_range_for_write(mm_memory_range range) {
    for (size_t offset = 0; offset < range.bytes; offset += CACHE_LINE)
        mm_prefetch_for_write((const char *)range.start + offset);
}

#endif
