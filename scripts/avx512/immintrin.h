/* Replaces GCC's header, so that the AVX-512 kernels run on generic vectors of 64 bytes where
   the CPU has only AVX2. QEMU has no AVX-512, and SIMDe lacks a third of these intrinsics. */
#define _IMMINTRIN_H_INCLUDED
#include <smmintrin.h>

#include <avxintrin.h>

#include <avx2intrin.h>
#include <f16cintrin.h>
#include <math.h>

#include "simd/vector.h"

/* No register holds such a vector. */
#define simd_force_register(v) (void)(v)

#define WIDE(lane) lane __attribute__((vector_size(64)))
#define LANES_OF(lane, v) ((lane __attribute__((vector_size(sizeof(v)))))(v))
#define INTRINSIC static __attribute__((noinline, unused))

typedef WIDE(long long) __m512i;
typedef WIDE(float) __m512;
typedef WIDE(double) __m512d;
typedef uint8_t __mmask8;
typedef uint16_t __mmask16;
typedef uint32_t __mmask32;
typedef uint64_t __mmask64;

enum { _MM_CMPINT_EQ, _MM_CMPINT_LT, _MM_CMPINT_LE, _MM_CMPINT_NE = 4, _MM_CMPINT_NLE = 6 };

/* An intrinsic whose result has lanes of type `lane`. `value` computes lane `i`. */
#define BY_LANES(type, name, parameters, lane, value) \
    INTRINSIC type _mm512_##name parameters { \
        WIDE(lane) result; \
        for (int i = 0; i < 64 / (int)sizeof(lane); i++) result[i] = (value); \
        return (type)result; \
    }

/* An intrinsic whose result is a mask of `count` bits. `is_set` computes bit `i`. */
#define BY_BITS(name, parameters, count, is_set) \
    INTRINSIC uint64_t name parameters { \
        uint64_t bits = 0; \
        for (int i = 0; i < (count); i++) bits |= (uint64_t)(is_set) << i; \
        return bits; \
    }

/* ---- What AVX2 does to each half ---- */

typedef union {
    __m512i whole;
    __m256i halves[2];
} two_halves;

#define BY_HALVES(name) \
    INTRINSIC __m512i _mm512_##name(__m512i a, __m512i b) { \
        two_halves x = {a}, y = {b}; \
        for (int i = 0; i < 2; i++) x.halves[i] = _mm256_##name(x.halves[i], y.halves[i]); \
        return x.whole; \
    }

BY_HALVES(add_epi32)
BY_HALVES(sad_epu8)
BY_HALVES(madd_epi16)
BY_HALVES(maddubs_epi16)

/* ---- Integers ---- */

#define HOLDS(a, b, predicate) \
    (predicate == _MM_CMPINT_EQ   ? a == b \
     : predicate == _MM_CMPINT_NE ? a != b \
     : predicate == _MM_CMPINT_LT ? a < b \
     : predicate == _MM_CMPINT_LE ? a <= b \
                                  : a > b)

#define ORDERED(suffix, lane) \
    BY_LANES(__m512i, min_##suffix, (__m512i a, __m512i b), lane, \
             MIN(LANES_OF(lane, a)[i], LANES_OF(lane, b)[i])) \
    BY_LANES(__m512i, max_##suffix, (__m512i a, __m512i b), lane, \
             MAX(LANES_OF(lane, a)[i], LANES_OF(lane, b)[i])) \
    BY_BITS(_mm512_cmp_##suffix##_mask, (__m512i a, __m512i b, int predicate), \
            64 / (int)sizeof(lane), HOLDS(LANES_OF(lane, a)[i], LANES_OF(lane, b)[i], predicate))

#define INTEGERS(bits) \
    ORDERED(epi##bits, int##bits##_t) \
    ORDERED(epu##bits, uint##bits##_t) \
    BY_HALVES(unpacklo_epi##bits) \
    BY_HALVES(unpackhi_epi##bits) \
    BY_LANES(__m512i, set1_epi##bits, (int##bits##_t x), int##bits##_t, x) \
    BY_LANES(__m512i, mask_mov_epi##bits, (__m512i other, uint64_t mask, __m512i a), \
             int##bits##_t, LANES_OF(int##bits##_t, mask >> i & 1 ? a : other)[i])

INTEGERS(8)
INTEGERS(16)
INTEGERS(32)
INTEGERS(64)

#define WIDENING(from, to) \
    BY_LANES(__m512i, cvtepi##from##_epi##to, (__m256i v), int##to##_t, \
             LANES_OF(int##from##_t, v)[i]) \
    BY_LANES(__m512i, cvtepu##from##_epi##to, (__m256i v), int##to##_t, \
             LANES_OF(uint##from##_t, v)[i])

WIDENING(8, 16)
WIDENING(16, 32)
WIDENING(32, 64)

/* ---- Floats ---- */

/* One lane of vrange: `order` 4 is the minimum, and 5 the maximum. It ignores a quiet NaN, and
   propagates a signaling one. */
#define DEFINE_RANGE(lane, bits, quiet) \
    INTRINSIC lane compute_range_##lane(lane a, lane b, int order) { \
        if (isnan(a) && !(simd_load(bits, &a) & quiet)) return a + a; \
        if (isnan(b) && !(simd_load(bits, &b) & quiet)) return b + b; \
        if (isnan(a) || isnan(b)) return isnan(b) ? a : b; \
        return (a == b ? signbit(a) != 0 : a < b) == (order == 4) ? a : b; \
    }

#define FLOATS(suffix, type, lane) \
    BY_LANES(type, min_##suffix, (type a, type b), lane, a[i] < b[i] ? a[i] : b[i]) \
    BY_LANES(type, max_##suffix, (type a, type b), lane, a[i] > b[i] ? a[i] : b[i]) \
    BY_LANES(type, fmadd_##suffix, (type a, type b, type c), lane, \
             _Generic(a[i], float: fmaf, double: fma)(a[i], b[i], c[i])) \
    BY_LANES(type, mask_range_##suffix, (type other, uint64_t mask, type a, type b, int order), \
             lane, mask >> i & 1 ? compute_range_##lane(a[i], b[i], order) : other[i]) \
    BY_BITS(_mm512_cmp_##suffix##_mask, (type a, type b, int predicate), 64 / (int)sizeof(lane), \
            compare_floats(a[i], b[i], predicate))

INTRINSIC bool compare_floats(double a, double b, int predicate) {
    switch (predicate) {
    case _CMP_EQ_OQ: return a == b;
    case _CMP_NEQ_UQ: return a != b;
    case _CMP_LT_OQ: return a < b;
    case _CMP_LE_OQ: return a <= b;
    case _CMP_NLE_UQ: return !(a <= b);
    case _CMP_ORD_Q: return !isunordered(a, b);
    default: __builtin_trap();
    }
}

DEFINE_RANGE(float, uint32_t, 1u << 22)
DEFINE_RANGE(double, uint64_t, 1ull << 51)
FLOATS(ps, __m512, float)
FLOATS(pd, __m512d, double)

BY_LANES(__m512d, cvtps_pd, (__m256 v), double, v[i])
BY_LANES(__m512, cvtph_ps, (__m256i v), float, _cvtsh_ss(LANES_OF(uint16_t, v)[i]))

/* ---- Shuffles and masks ---- */

BY_LANES(__m512i, maskz_mov_epi8, (uint64_t mask, __m512i a), int8_t,
         mask >> i & 1 ? LANES_OF(int8_t, a)[i] : 0)
BY_LANES(__m512i, permutexvar_epi8, (__m512i sources, __m512i a), int8_t,
         LANES_OF(int8_t, a)[LANES_OF(int8_t, sources)[i] & 63])
BY_LANES(__m512i, permutex2var_epi64, (__m512i a, __m512i sources, __m512i b), long long,
         (sources[i] & 8 ? b : a)[sources[i] & 7])
BY_LANES(__m512i, shuffle_i64x2, (__m512i a, __m512i b, int strips), long long,
         (i < 4 ? a : b)[(strips >> (i & 6) & 3) * 2 + i % 2])
BY_LANES(__m512i, castsi256_si512, (__m256i a), long long, a[i % 4])
BY_LANES(__m512i, inserti64x4, (__m512i a, __m256i b, int half), long long,
         i / 4 == half ? b[i % 4] : a[i])

#define _mm512_maskz_permutex2var_epi8(mask, a, sources, b) \
    _mm512_maskz_mov_epi8(mask, \
                          (__m512i)__builtin_shuffle(LANES_OF(int8_t, a), LANES_OF(int8_t, b), \
                                                     LANES_OF(int8_t, sources)))

#define BYTES_DIFFER(x86, type) \
    BY_BITS(x86##_cmpneq_epi8_mask, (type a, type b), (int)sizeof a, \
            LANES_OF(int8_t, a)[i] != LANES_OF(int8_t, b)[i])

BYTES_DIFFER(_mm, __m128i)
BYTES_DIFFER(_mm256, __m256i)
BYTES_DIFFER(_mm512, __m512i)

#define _mm512_kunpackb(high, low) ((uint16_t)((high) << 8 | (uint8_t)(low)))
#define _mm512_kunpackw(high, low) ((uint32_t)(high) << 16 | (uint16_t)(low))
#define _mm512_kunpackd(high, low) ((uint64_t)(high) << 32 | (uint32_t)(low))
