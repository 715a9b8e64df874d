/* The ISA tiers of this build. setup.py defines MM_BUILDS_<tier> for each one that it compiles.

   X(..., tier, name, required CPU flags, base tier, element types)

   A tier has kernels for the element types that its list names, and takes the others from its base
   tier. The best tier comes first. */
#ifndef MM_DISPATCH_TIERS_H
#define MM_DISPATCH_TIERS_H

#include "base/dtype.h"
#include "runtime/cpu.h"

#ifdef MM_BUILDS_avx512
#define MM_AVX512_TIER(X, ...) \
    X(__VA_ARGS__, avx512, "avx512", MM_CPU_SSE4 | MM_CPU_AVX2 | MM_CPU_AVX512, avx2, \
      MM_FOR_EACH_TYPE)
#else
#define MM_AVX512_TIER(X, ...)
#endif

#ifdef MM_BUILDS_avx2
#define MM_AVX2_TIER(X, ...) \
    X(__VA_ARGS__, avx2, "avx2", MM_CPU_SSE4 | MM_CPU_AVX2, sse4, MM_FOR_EACH_TYPE)
#else
#define MM_AVX2_TIER(X, ...)
#endif

#ifdef MM_BUILDS_sse4
#define MM_SSE4_TIER(X, ...) X(__VA_ARGS__, sse4, "sse4", MM_CPU_SSE4, scalar, MM_FOR_EACH_TYPE)
#else
#define MM_SSE4_TIER(X, ...)
#endif

#if defined(MM_BUILDS_neon) && defined(__arm__)
#define MM_NEON_TIER(X, ...) \
    X(__VA_ARGS__, neon, "neon", MM_CPU_NEON, scalar, MM_FOR_EACH_NARROW_TYPE)
#elif defined(MM_BUILDS_neon)
#define MM_NEON_TIER(X, ...) X(__VA_ARGS__, neon, "neon", MM_CPU_NEON, scalar, MM_FOR_EACH_TYPE)
#else
#define MM_NEON_TIER(X, ...)
#endif

#define MM_FOR_EACH_TIER(X, ...) \
    MM_AVX512_TIER(X, __VA_ARGS__) \
    MM_AVX2_TIER(X, __VA_ARGS__) \
    MM_SSE4_TIER(X, __VA_ARGS__) \
    MM_NEON_TIER(X, __VA_ARGS__) \
    X(__VA_ARGS__, scalar, "scalar", 0, scalar, MM_FOR_EACH_TYPE)

#endif
