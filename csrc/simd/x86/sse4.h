/* SSE up to 4.2. */
#ifndef MM_SIMD_X86_SSE4_H
#define MM_SIMD_X86_SSE4_H

#include <nmmintrin.h>

#include "simd/vector.h"

#define SIMD_BYTES 16
#define SIMD_REGISTERS 12
#define SIMD_UNROLL 2 /* the CPUs that stop at SSE issue two operations a cycle */
#define SIMD_CONVERTS_INT64 0
#define SIMD_FALLBACK_ISA scalar
#define SIMD_PREFERS_FLOAT_MINMAX(size, skips_nans) \
    ((size) == 8) /* there is no 64-bit integer min */
#define X86(name) _mm_##name

typedef SIMD_VECTOR(long long) isa_raw;
typedef __m128 x86_half_floats;

INLINE __m128i x86_get_half(isa_raw v, int half) {
    return half ? (isa_raw)_mm_unpackhi_epi64(v, v) : v;
}

INLINE isa_raw x86_compare_unordered(__m128d a, __m128d b) {
    return (isa_raw)_mm_cmpunord_pd(a, b);
}

INLINE isa_raw x86_blend(isa_raw if_clear, isa_raw if_set, isa_raw mask) {
    return _mm_blendv_epi8(if_clear, if_set, mask);
}

/* A vector is a single block128. */
#define x86_zip_blocks128(a, b, half) (__builtin_unreachable(), a)
#define x86_shift_down_blocks128(v, count) (__builtin_unreachable(), v)

#include "simd/x86/common.inc"

INLINE isa_raw isa_fma(isa_raw a, isa_raw b, isa_raw c, int size) {
    if (size == 4) return (isa_raw)((x86_f32)a * (x86_f32)b + (x86_f32)c);
    return (isa_raw)((x86_f64)a * (x86_f64)b + (x86_f64)c);
}

INLINE isa_raw isa_narrow_masks(isa_raw a, isa_raw b) { return _mm_packs_epi16(a, b); }

INLINE isa_raw isa_load_blocks128(const char *address, intptr_t stride) {
    (void)stride;
    return simd_load(isa_raw, address);
}

#include "simd/vector_masks.h"

#endif
