/* The element type of this unit, as constants, and its vectors.

   A float is held as its bits in a signed integer. Comparisons on those bits are exact, the same on
   every ISA, and serve float16 and bfloat16 too. */
#ifndef MM_KERNELS_COMMON_ELEMENT_H
#define MM_KERNELS_COMMON_ELEMENT_H

#include "simd/simd.h"

#define KIND_BOOL 0
#define KIND_UNSIGNED 1
#define KIND_SIGNED 2
#define KIND_FLOAT 3
#define KIND_TIME 4

/* bits, kind, bits of fraction */
#define TRAITS_boolean 8, KIND_BOOL, 0
#define TRAITS_int8 8, KIND_SIGNED, 0
#define TRAITS_uint8 8, KIND_UNSIGNED, 0
#define TRAITS_int16 16, KIND_SIGNED, 0
#define TRAITS_uint16 16, KIND_UNSIGNED, 0
#define TRAITS_int32 32, KIND_SIGNED, 0
#define TRAITS_uint32 32, KIND_UNSIGNED, 0
#define TRAITS_int64 64, KIND_SIGNED, 0
#define TRAITS_uint64 64, KIND_UNSIGNED, 0
#define TRAITS_float16 16, KIND_FLOAT, 10
#define TRAITS_bfloat16 16, KIND_FLOAT, 7
#define TRAITS_float32 32, KIND_FLOAT, 23
#define TRAITS_float64 64, KIND_FLOAT, 52
#define TRAITS_time 64, KIND_TIME, 0

#define APPLY(macro, arguments) macro(arguments)
#define SELECT_BITS(bits, kind, fraction_bits) bits
#define SELECT_KIND(bits, kind, fraction_bits) kind
#define SELECT_FRACTION_BITS(bits, kind, fraction_bits) fraction_bits
#define ELEM_BITS APPLY(SELECT_BITS, PASTE(TRAITS_, ELEMENT))
#define ELEM_KIND APPLY(SELECT_KIND, PASTE(TRAITS_, ELEMENT))
#define FRACTION_BITS APPLY(SELECT_FRACTION_BITS, PASTE(TRAITS_, ELEMENT))

#define ELEM_SIZE (ELEM_BITS / 8)
#define LANES SIMD_LANES(ELEM_SIZE)
#define RUN_LENGTH (SIMD_RUN_WIDTH * LANES)
#define IS_BOOL (ELEM_KIND == KIND_BOOL)
#define IS_FLOAT (ELEM_KIND == KIND_FLOAT)
#define IS_TIME (ELEM_KIND == KIND_TIME)
#define HAS_NAN (IS_FLOAT || IS_TIME)
#define IS_INTEGER (!HAS_NAN) /* bool too */
#define IS_SIGNED (!IS_BOOL && ELEM_KIND != KIND_UNSIGNED)
#define IS_C_FLOAT (IS_FLOAT && ELEM_BITS >= 32)               /* float or double */
#define HAS_NATIVE_FLOAT (IS_C_FLOAT && !SIMD_IS_INTEGER_ONLY) /* whether vectors compute in it */
#define IS_SPLIT_LANE (SIMD_SPLITS_INT64 && ELEM_BITS == 64)   /* whether it takes two registers */
#define HAS_NATIVE_COMPARISON (HAS_NATIVE_FLOAT || (IS_INTEGER && !IS_BOOL)) /* of vectors */

/* Integers of `bits` bits: unsigned, and with the signedness of the element. */
#define UNSIGNED(bits) PASTE(PASTE(uint, bits), _t)
#if IS_SIGNED
#define INTEGER(bits) PASTE(PASTE(int, bits), _t)
#else
#define INTEGER(bits) UNSIGNED(bits)
#endif

typedef INTEGER(ELEM_BITS) elem;
typedef UNSIGNED(ELEM_BITS) uelem;
typedef SIMD_VECTOR(elem) vec;
typedef SIMD_VECTOR(uelem) uvec;
typedef SIMD_MASK(vec) lane_mask;

/* An element in the user's memory. */
typedef elem unaligned_elem __attribute__((aligned(1), may_alias));

#if IS_C_FLOAT
typedef __typeof__(__builtin_choose_expr(ELEM_BITS == 32, 0.0f, 0.0)) native_float;
#endif
#if HAS_NATIVE_FLOAT
typedef SIMD_VECTOR(native_float) native_float_vec;
#endif

/* The limits of `elem`. For a float they are also the masks of its magnitude and of its sign. */
#define ELEM_MAX ((elem)(UINT64_MAX >> (64 - ELEM_BITS + IS_SIGNED)))
#define ELEM_MIN ((elem)~ELEM_MAX)

#define FRACTION_MASK ((elem)(((uint64_t)1 << FRACTION_BITS) - 1))
#define ELEM_INF ((elem)(ELEM_MAX - FRACTION_MASK))
#define ELEM_ONE ((elem)(IS_FLOAT ? (ELEM_INF >> 1 & ELEM_INF) : 1))
#define ELEM_NAN ((elem)(IS_FLOAT ? ELEM_INF | (ELEM_INF >> 1) : ELEM_MIN))

#define ALL_LANES ((lane_mask) ~(lane_mask){0})

INLINE lane_mask splat_mask(bool is_set) { return is_set ? ALL_LANES : (lane_mask){0}; }
INLINE vec splat(elem x) { return simd_splat(vec, x); }

INLINE uvec increment_lanes(uvec counters, lane_mask mask) {
    return counters - simd_select_or_zero(mask, ~(uvec){0});
}

/* {0, 1, 2, ...} */
INLINE vec make_lane_indices(void) {
    vec indices = {0};
    FOR_UNROLLED (i, LANES) indices[i] = (elem)i;
    return indices;
}

/* Any nonzero byte of a bool array is True. */
INLINE vec normalize_bools(vec x) { return IS_BOOL ? simd_min(x, splat(1)) : x; }

INLINE elem normalize_bool(elem x) { return IS_BOOL ? MIN(x, 1) : x; }

INLINE elem load_element(const char *data, intptr_t index) {
    return normalize_bool(((const unaligned_elem *)data)[index]);
}

INLINE vec load_elements(const void *address) { return normalize_bools(simd_load(vec, address)); }

INLINE void load_element_vectors(vec *x, const void *address, int count) {
    simd_load_vectors(x, address, count);
    FOR_UNROLLED (v, count) x[v] = normalize_bools(x[v]);
}

INLINE bool is_nan(elem x) {
    return IS_FLOAT ? (int64_t)(x & ELEM_MAX) > ELEM_INF : IS_TIME && x == ELEM_MIN;
}

/* Whether an array of floats has a NaN. */
INLINE bool has_any_nan(const unaligned_elem *x, intptr_t count) {
    uelem above_infinity = 0;
    FOR_VECTORIZED (i, count) above_infinity |= (uelem)ELEM_INF - (uelem)(x[i] & ELEM_MAX);
    return above_infinity >> (ELEM_BITS - 1);
}

/* Results have one bit pattern for NaN, and one for True. */
INLINE elem canonicalize(elem x) {
    return IS_BOOL ? MIN(x, 1) : IS_FLOAT && is_nan(x) ? ELEM_NAN : x;
}

INLINE uelem get_magnitude(elem x) {
    if (IS_FLOAT) return (uelem)(x & ELEM_MAX);
    return IS_SIGNED && x >> (ELEM_BITS - 1) ? (uelem) - (uelem)x : (uelem)x;
}

/* These two are for types that have a NaN. */
INLINE lane_mask find_non_nan_lanes(vec x) {
#if HAS_NATIVE_FLOAT
    return simd_eq((native_float_vec)x, (native_float_vec)x);
#else
    return IS_TIME ? simd_ne(x, splat(ELEM_MIN)) : simd_le(x & ELEM_MAX, splat(ELEM_INF));
#endif
}

INLINE lane_mask find_nan_lanes(vec x) {
#if HAS_NATIVE_FLOAT
    return simd_ne((native_float_vec)x, (native_float_vec)x);
#else
    return IS_TIME ? simd_eq(x, splat(ELEM_MIN)) : simd_lt(splat(ELEM_INF), x & ELEM_MAX);
#endif
}

/* The lanes in which any of `count` vectors has a NaN. */
INLINE lane_mask find_nan_lanes_in_any(const vec *x, int count) {
#if HAS_NATIVE_FLOAT && SIMD_HAS_IEEE_MINMAX
    vec maximum = x[0];
    FOR_UNROLLED (v, count - 1) maximum = simd_fmax(maximum, x[v + 1], NAN_PROPAGATE);
    return find_nan_lanes(maximum);
#else
    lane_mask is_nan_lane = find_nan_lanes(x[0]);
    FOR_UNROLLED (v, count - 1) is_nan_lane |= find_nan_lanes(x[v + 1]);
    return is_nan_lane;
#endif
}

INLINE vec canonicalize_vec(vec x) {
    return IS_FLOAT ? simd_select(find_nan_lanes(x), splat(ELEM_NAN), x) : normalize_bools(x);
}

/* The lanes where `x` ties with `target`. The two zeros tie, and so do all NaNs, unless the caller
   knows that `target` has none. */
INLINE lane_mask find_matching_lanes(vec x, vec target, bool target_may_be_nan) {
#if HAS_NATIVE_FLOAT
    const lane_mask is_equal = simd_eq((native_float_vec)x, (native_float_vec)target);
#else
    const lane_mask is_zero = simd_eq(target & ELEM_MAX, splat(0));
    const vec ignored_sign = IS_FLOAT ? simd_select_or_zero(is_zero, splat(ELEM_MIN)) : splat(0);
    const lane_mask is_equal = simd_eq(x | ignored_sign, target | ignored_sign);
#endif
    if (!IS_FLOAT || !target_may_be_nan) return is_equal;
    return is_equal | (find_nan_lanes(x) & find_nan_lanes(target));
}

#endif
