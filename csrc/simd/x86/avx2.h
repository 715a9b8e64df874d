/* AVX2 with FMA and F16C. */
#ifndef MM_SIMD_X86_AVX2_H
#define MM_SIMD_X86_AVX2_H

#include <immintrin.h>

#include "simd/vector.h"

#define SIMD_BYTES 32
#define SIMD_REGISTERS 12
#define SIMD_UNROLL 4
#define SIMD_CONVERTS_INT64 0
#define SIMD_FALLBACK_ISA sse4
#define SIMD_PREFERS_FLOAT_MINMAX(size, skips_nans) \
    ((size) == 8) /* there is no 64-bit integer min */
#define SIMD_HAS_SLOW_CROSS_BLOCK_SHUFFLES 1
#define SIMD_HAS_FAST_FLOAT32_WIDENING 1
#define X86(name) _mm256_##name

typedef SIMD_VECTOR(long long) isa_raw;
typedef __m128 x86_half_floats;
typedef __m128i x86_half_raw;

INLINE isa_raw x86_compare_unordered(__m256d a, __m256d b) {
    return (isa_raw)_mm256_cmp_pd(a, b, _CMP_UNORD_Q);
}

INLINE isa_raw x86_zip_blocks128(isa_raw a, isa_raw b, int half) {
    return half ? _mm256_permute2x128_si256(a, b, 0x31) : _mm256_permute2x128_si256(a, b, 0x20);
}

#define x86_shift_down_blocks128(v, count) x86_zip_blocks128(v, v, 1)

/* In assembly, because GCC compares the mask once more before it uses the intrinsic. */
INLINE isa_raw x86_blend(isa_raw if_clear, isa_raw if_set, isa_raw mask) {
    __asm__("vpblendvb %3, %2, %1, %0" : "=x"(if_clear) : "x"(if_clear), "x"(if_set), "x"(mask));
    return if_clear;
}

#include "simd/x86/common.inc"

INLINE isa_raw isa_narrow_masks(isa_raw a, isa_raw b) {
    return _mm256_permute4x64_epi64(_mm256_packs_epi16(a, b), 0xd8);
}

INLINE isa_raw isa_load_blocks128(const char *address, intptr_t stride) {
    isa_raw v = _mm256_castsi128_si256(simd_load(__m128i, address));
    return _mm256_inserti128_si256(v, simd_load(__m128i, address + stride), 1);
}

#define simd_store_blocks128(address, stride, v) \
    FOR_UNROLLED (block_, 2) \
    simd_store((address) + block_ * (stride), x86_get_half((isa_raw)(v), block_))

#include "simd/vector_masks.h"

#endif
