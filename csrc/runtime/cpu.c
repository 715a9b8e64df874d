#include "runtime/cpu.h"

#if defined(__x86_64__)
#include <cpuid.h>

static bool has_all(uint32_t bits, uint32_t required) { return (bits & required) == required; }

/* XCR0: the registers that the operating system saves. */
static uint32_t read_saved_registers(void) {
    uint32_t low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

unsigned mm_detect_cpu_flags(void) {
    enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xe6 };
    uint32_t eax, ebx, edx, leaf1_ecx, leaf7_ebx = 0, leaf7_ecx = 0;
    __cpuid(1, eax, ebx, leaf1_ecx, edx);
    __get_cpuid_count(7, 0, &eax, &leaf7_ebx, &leaf7_ecx, &edx);
    const uint32_t saved = leaf1_ecx & bit_OSXSAVE ? read_saved_registers() : 0;

    unsigned flags = 0;
    if (has_all(leaf1_ecx, bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT))
        flags |= MM_CPU_SSE4;
    if (has_all(saved, SAVES_YMM) && has_all(leaf1_ecx, bit_AVX | bit_FMA | bit_F16C) &&
        has_all(leaf7_ebx, bit_AVX2))
        flags |= MM_CPU_AVX2;
    if (has_all(saved, SAVES_ZMM) && has_all(leaf7_ecx, bit_AVX512VBMI) &&
        has_all(leaf7_ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL))
        flags |= MM_CPU_AVX512;
#ifdef MM_EMULATES_AVX512 /* by scripts/avx512/immintrin.h */
    flags |= MM_CPU_AVX512;
#endif
    return flags;
}

int mm_detect_x86_family(void) {
    uint32_t version, ebx, ecx, edx;
    __cpuid(1, version, ebx, ecx, edx);
    return (int)((version >> 8 & 0xf) + (version >> 20 & 0xff));
}
#else
#if defined(__arm__)
#include <sys/auxv.h>
#endif

unsigned mm_detect_cpu_flags(void) {
#if defined(__aarch64__)
    return MM_CPU_NEON; /* the architecture requires it */
#elif defined(__arm__)
    enum { NEON_HWCAP = 1 << 12 }; /* glibc and musl name it differently */
    return getauxval(AT_HWCAP) & NEON_HWCAP ? MM_CPU_NEON : 0;
#else
    return 0;
#endif
}

int mm_detect_x86_family(void) { return 0; }
#endif
