/* AVX-512 F, BW, DQ, VL and VBMI: Ice Lake, Zen 4 and later. Earlier CPUs permute bytes slowly at
   this width and lower their clock for it, so they run AVX2. */
#ifndef MM_SIMD_X86_AVX512_H
#define MM_SIMD_X86_AVX512_H

#include <immintrin.h>

#include "simd/vector.h"

#define SIMD_BYTES 64
#define SIMD_REGISTERS 20
#define SIMD_UNROLL 4
#define SIMD_CONVERTS_INT64 1
#define SIMD_HAS_MASK_REGISTERS 1
#define SIMD_FALLBACK_ISA avx2
#define SIMD_PREFERS_FLOAT_MINMAX(size, skips_nans) ((size) >= 4 && (skips_nans))
#define X86(name) _mm512_##name

typedef SIMD_VECTOR(long long) isa_raw;
typedef __m256 x86_half_floats;
typedef __m256i x86_half_raw;

INLINE isa_raw x86_zip_blocks128(isa_raw a, isa_raw b, int half) {
    return _mm512_permutex2var_epi64(a, (isa_raw){0, 1, 8, 9, 2, 3, 10, 11} + 4 * half, b);
}

INLINE isa_raw x86_shift_down_blocks128(isa_raw v, int count) {
    return count == 16 ? _mm512_shuffle_i64x2(v, v, 0xb1) : _mm512_shuffle_i64x2(v, v, 0x4e);
}

#include "simd/x86/common.inc"

INLINE isa_raw isa_pair_bytes(isa_raw a, isa_raw b, int quarter) {
    const SIMD_VECTOR(uint32_t) lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const isa_raw shuffle_indices = (isa_raw)((lanes + 16 * quarter) * 0x10001 + (64 << 16));
    return _mm512_maskz_permutex2var_epi8(0x5555555555555555, a, shuffle_indices, b);
}

#define simd_pair_bytes(type, a, b, quarter) \
    ((type)isa_pair_bytes((isa_raw)(a), (isa_raw)(b), quarter))

#define simd_pair_int16(a, b, half) simd_zip(simd_zip(a, b, 2, 0), simd_zip(a, b, 2, 1), 16, half)

#define simd_transpose_blocks128(v) \
    FOR_UNROLLED (round_, 2) { \
        const isa_raw a_ = (isa_raw)(v)[0], b_ = (isa_raw)(v)[1]; \
        const isa_raw c_ = (isa_raw)(v)[2], d_ = (isa_raw)(v)[3]; \
        (v)[0] = (__typeof__((v)[0]))_mm512_shuffle_i64x2(a_, b_, 0x88); \
        (v)[1] = (__typeof__((v)[0]))_mm512_shuffle_i64x2(c_, d_, 0x88); \
        (v)[2] = (__typeof__((v)[0]))_mm512_shuffle_i64x2(a_, b_, 0xdd); \
        (v)[3] = (__typeof__((v)[0]))_mm512_shuffle_i64x2(c_, d_, 0xdd); \
    }

/* ---- Masks have one bit for each lane. simd/vector_masks.h specifies these macros. ---- */

#define SIMD_MASK(type) SIMD_BY_SIZE(type, __mmask64, __mmask32, __mmask16, __mmask8)

#define X86_COMPARE_INTEGERS(bits, predicate) \
    (is_signed ? _mm512_cmp_epi##bits##_mask(a, b, predicate) \
               : _mm512_cmp_epu##bits##_mask(a, b, predicate))
#define X86_DEFINE_COMPARISON(name, predicate, float_predicate) \
    INLINE uint64_t name(isa_raw a, isa_raw b, int size, bool is_signed, bool is_float) { \
        if (is_float && size == 4) \
            return _mm512_cmp_ps_mask((x86_f32)a, (x86_f32)b, float_predicate); \
        if (is_float) return _mm512_cmp_pd_mask((x86_f64)a, (x86_f64)b, float_predicate); \
        if (size <= 2) \
            return size == 1 ? X86_COMPARE_INTEGERS(8, predicate) \
                             : X86_COMPARE_INTEGERS(16, predicate); \
        return size == 4 ? X86_COMPARE_INTEGERS(32, predicate) \
                         : X86_COMPARE_INTEGERS(64, predicate); \
    }

X86_DEFINE_COMPARISON(isa_eq, _MM_CMPINT_EQ, _CMP_EQ_OQ)
X86_DEFINE_COMPARISON(isa_ne, _MM_CMPINT_NE, _CMP_NEQ_UQ)
X86_DEFINE_COMPARISON(isa_lt, _MM_CMPINT_LT, _CMP_LT_OQ)
X86_DEFINE_COMPARISON(isa_le, _MM_CMPINT_LE, _CMP_LE_OQ)
X86_DEFINE_COMPARISON(isa_not_le, _MM_CMPINT_NLE, _CMP_NLE_UQ)

#define X86_COMPARE(f, a, b) \
    ((SIMD_MASK(__typeof__(a)))f((isa_raw)(a), (isa_raw)(b), SIMD_SIZE(a), SIMD_SIGNED(a), \
                                 (__typeof__((a)[0]))0.5 != 0))
#define simd_eq(a, b) X86_COMPARE(isa_eq, a, b)
#define simd_ne(a, b) X86_COMPARE(isa_ne, a, b)
#define simd_lt(a, b) X86_COMPARE(isa_lt, a, b)
#define simd_le(a, b) X86_COMPARE(isa_le, a, b)
#define simd_not_le(a, b) X86_COMPARE(isa_not_le, a, b)

#define X86_RANGE(type, suffix, order) \
    (isa_raw) _mm512_mask_range_##suffix((type)a, \
                                         _mm512_cmp_##suffix##_mask((type)b, (type)b, _CMP_ORD_Q), \
                                         (type)a, (type)b, order)

/* This implements NAN_IGNORE only. The instruction ignores quiet NaNs, and the mask
   signaling ones. */
INLINE isa_raw isa_fminmax(isa_raw a, isa_raw b, int size, bool is_max, simd_nan_rule nan_rule) {
    enum { RANGE_MIN = 4, RANGE_MAX = 5 };
    (void)nan_rule;
    if (size == 4)
        return is_max ? X86_RANGE(x86_f32, ps, RANGE_MAX) : X86_RANGE(x86_f32, ps, RANGE_MIN);
    return is_max ? X86_RANGE(x86_f64, pd, RANGE_MAX) : X86_RANGE(x86_f64, pd, RANGE_MIN);
}

INLINE isa_raw isa_select(uint64_t mask, isa_raw a, isa_raw b, int size) {
    if (size <= 2)
        return size == 1 ? _mm512_mask_mov_epi8(b, mask, a) : _mm512_mask_mov_epi16(b, mask, a);
    return size == 4 ? _mm512_mask_mov_epi32(b, mask, a) : _mm512_mask_mov_epi64(b, mask, a);
}

#define simd_select(mask, a, b) \
    ((__typeof__(b))isa_select(mask, (isa_raw)(a), (isa_raw)(b), SIMD_SIZE(b)))
#define simd_select_or_zero(mask, a) simd_select(mask, a, (__typeof__(a)){0})

#define X86_COMPARE_BOOLS(x86, bytes) \
    x86##_cmpneq_epi8_mask(x86##_min_epu8(bytes, x86##_set1_epi8(1)), x86##_set1_epi8(is_inverted))

INLINE uint64_t x86_load_bool_mask(const uint8_t *bools, bool is_inverted, int size) {
    if (size == 1) return X86_COMPARE_BOOLS(_mm512, simd_load(__m512i, bools));
    if (size == 2) return X86_COMPARE_BOOLS(_mm256, simd_load(__m256i, bools));
    return X86_COMPARE_BOOLS(_mm, size == 4 ? simd_load(__m128i, bools)
                                            : (__m128i){simd_load(int64_t, bools)});
}

#define simd_load_bool_mask(type, bools, is_inverted) \
    ((SIMD_MASK(type))x86_load_bool_mask(bools, is_inverted, SIMD_SIZE((type){0})))

INLINE int isa_find_first_true(uint64_t mask, int lanes) {
    return mask ? __builtin_ctzll(mask) : lanes;
}

#define simd_find_first_true(type, mask) \
    isa_find_first_true((SIMD_MASK(type))(mask), 8 * sizeof(SIMD_MASK(type)))

INLINE uint64_t x86_concat_masks(uint64_t low, uint64_t high, int lanes) {
    if (lanes == 8) return _mm512_kunpackb((__mmask16)high, (__mmask16)low);
    return lanes == 16 ? _mm512_kunpackw((__mmask32)high, (__mmask32)low)
                       : _mm512_kunpackd(high, low);
}

#define simd_store_bool_mask(type, bools, masks, count) \
    __extension__({ \
        const int lanes_ = 8 * sizeof(SIMD_MASK(type)); \
        uint64_t bits_[8]; \
        FOR_UNROLLED (i_, count) bits_[i_] = (masks)[i_]; \
        FOR_UNROLLED (level_, 3) \
            FOR_UNROLLED (i_, (count) >> (level_ + 1)) \
                bits_[i_] = x86_concat_masks(bits_[2 * i_], bits_[2 * i_ + 1], lanes_ << level_); \
        __m512i bytes_ = _mm512_maskz_mov_epi8(bits_[0], _mm512_set1_epi8(1)); \
        memcpy(bools, &bytes_, (count) * lanes_); \
    })

INLINE isa_raw isa_load_blocks128(const char *address, intptr_t stride) {
    __m256i halves[2]; /* Zen 4 runs an insertion into 64 bytes as two operations */
    FOR_UNROLLED (i, 2)
        halves[i] = _mm256_inserti128_si256(
            _mm256_castsi128_si256(simd_load(__m128i, address + 2 * i * stride)),
            simd_load(__m128i, address + (2 * i + 1) * stride), 1);
    return _mm512_inserti64x4(_mm512_castsi256_si512(halves[0]), halves[1], 1);
}

#endif
