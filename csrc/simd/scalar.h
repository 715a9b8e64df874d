/* Vectors of one lane: for any CPU, and for rows that are shorter than a real vector. */
#ifndef MM_SIMD_SCALAR_H
#define MM_SIMD_SCALAR_H

#include "simd/vector.h"

#define SIMD_BYTES 0
#define SIMD_REGISTERS 8
#define SIMD_UNROLL 2
#define SIMD_SPLITS_INT64 (UINTPTR_MAX == UINT32_MAX)
#define SIMD_CONVERTS_INT64 (!SIMD_SPLITS_INT64) /* a cast would call the compiler's runtime */
#define SIMD_PREFERS_FLOAT_MINMAX(size, skips_nans) 0

/* The sum of the squares of the one or two 16-bit halves in a lane of `size` bytes. */
INLINE uint32_t scalar_square_halves(uint32_t halves, int size) {
    const int32_t low = (int16_t)halves;
    const int32_t high = size == 4 ? halves >> 16 : 0;
    return (uint32_t)(low * low + high * high);
}

/* The float whose bits the integer vector `v` holds. */
#define SCALAR_TO_FLOAT(v) simd_cast(SIMD_BY_SIZE(__typeof__(v), float, float, float, double), v)

/* An aligned `address` as an array of `type`. */
#define SCALAR_ARRAY(type, address) \
    __extension__({ \
        typedef type __attribute__((may_alias)) aliased_; \
        (aliased_ *)(address); \
    })

#define simd_load_aligned_vectors(v, address, count) \
    FOR_UNROLLED (each_, count) (v)[each_] = SCALAR_ARRAY(__typeof__((v)[0]), address)[each_]
#define simd_store_aligned_vectors(address, v, count) \
    FOR_UNROLLED (each_, count) SCALAR_ARRAY(__typeof__(+(v)[0]), address)[each_] = (v)[each_]
#define simd_store_as_floats(address, v) (*SCALAR_ARRAY(float, address) = (float)(v))
#define simd_select_doubles(mask, a, b) ((mask)[0] ? (a) : (b))
#define simd_select_doubles_or_zero(mask, a) simd_select_doubles(mask, a, 0.0)

#define simd_min(a, b) ((__typeof__(a)){MIN((a)[0], (b)[0])})
#define simd_max(a, b) ((__typeof__(a)){MAX((a)[0], (b)[0])})
#define simd_fminmax_relaxed(is_a_better, a, b, is_max) \
    simd_cast(__typeof__(a), (is_a_better)[0] ? SCALAR_TO_FLOAT(a) : SCALAR_TO_FLOAT(b))
#if SIMD_SPLITS_INT64
#define simd_select(mask, a, b) ((__typeof__(b)){(mask)[0] ? (a)[0] : (b)[0]})
#endif
#define simd_widen(type, v, half) ((void)(half), (type){(v)[0]})
#define simd_widen_float32(type, v, half) ((void)(half), (type){((SIMD_VECTOR(float))(v))[0]})
#define simd_fma(a, b, c) ((a) * (b) + (c))
#define simd_pair_bytes(type, a, b, quarter) ((void)(quarter), (type){(a)[0] | (b)[0] << 16})
#define simd_accumulate_bytes(sums, v) ((sums) + simd_widen(__typeof__(sums), v, 0))
#define simd_accumulate_squares(sums, v) \
    ((sums) + scalar_square_halves((uint32_t)(v)[0], SIMD_SIZE(v)))

/* This compares the lane itself: GCC 12 for AArch64 miscompiles the comparison of vectors that hold
   one 64-bit integer. */
#define SIMD_COMPARE(a, relation, b) \
    ((SIMD_MASK(__typeof__(a))){-(simd_get_lane(a, 0) relation simd_get_lane(b, 0))})
#define simd_load_bool_mask(type, bytes, is_inverted) \
    ((SIMD_MASK(type)){-((*(bytes) != 0) != (is_inverted))})
#define simd_find_first_true(type, mask) ((mask)[0] == 0)
#define simd_store_bool_mask(type, bytes, masks, count) \
    ((void)(count), *(bytes) = (masks)[0][0] & 1)

#include "simd/vector_masks.h"

#endif
