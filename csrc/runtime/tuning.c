#include "runtime/tuning.h"

#include "runtime/cpu.h"

mm_prefetch_config mm_prefetch_tuning;

/* Zen 4 does best when its hardware prefetcher leads: 90 GB/s from L3, against 68 with a software
   prefetch 1 KiB ahead. Zen 3 gains 5% from that KiB. Arm kernels issue no prefetch. */
void mm_init_tuning(void) {
    enum { FAMILY_ZEN_3_AND_4 = 0x19 };
    if (mm_detect_x86_family() != FAMILY_ZEN_3_AND_4) {
        mm_prefetch_tuning = (mm_prefetch_config){8 * KIB, 512};
        return;
    }
    const bool is_zen_4 = mm_detect_cpu_flags() & MM_CPU_AVX512;
    mm_prefetch_tuning = (mm_prefetch_config){is_zen_4 ? 128 : KIB, 384};
}
