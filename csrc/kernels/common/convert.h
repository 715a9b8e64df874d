/* Conversions between the element type and float64, in which float sums are kept. */
#ifndef MM_KERNELS_COMMON_CONVERT_H
#define MM_KERNELS_COMMON_CONVERT_H

#include "kernels/common/element.h"
#include "kernels/common/state_math.h"

#define EXPONENT_BIAS ((int64_t)(ELEM_ONE >> FRACTION_BITS))
#define EXTRA_DOUBLE_BITS (52 - FRACTION_BITS)

INLINE double make_power_of_two(int64_t exponent) {
    return bits_to_double((uint64_t)(1023 + exponent) << 52);
}

INLINE double to_double(elem x) {
#if IS_C_FLOAT
    return simd_load(native_float, &x);
#elif IS_FLOAT
    /* Scaling corrects the exponent's bias, and normalizes a subnormal. */
    const uint64_t magnitude = (uint64_t)(x & ELEM_MAX) << EXTRA_DOUBLE_BITS;
    const double scaled = bits_to_double(magnitude) * make_power_of_two(1023 - EXPONENT_BIAS);
    const uint64_t nonfinite_exponent = (x & ELEM_MAX) >= ELEM_INF ? double_to_bits(INFINITY) : 0;
    const uint64_t sign = (uint64_t)x & double_to_bits(-0.0);
    return bits_to_double(double_to_bits(scaled) | nonfinite_exponent | sign);
#else
    return ELEM_BITS == 64 ? integer_to_double((uint64_t)x, IS_SIGNED) : (double)x;
#endif
}

/* x - shift. A 64-bit integer is subtracted in two exact halves, because rounding it to a double
   first would lose small deviations from a large shift. */
INLINE double compute_deviation(elem x, double shift) {
    if (IS_FLOAT || ELEM_BITS < 64) return to_double(x) - shift;
    const elem low_half = (elem)((uint64_t)x & UINT32_MAX);
    return (to_double(x - low_half) - shift) + to_double(low_half);
}

#if IS_FLOAT
/* Rounds once, to nearest even. */
INLINE elem from_double(double x) {
#if IS_C_FLOAT
    const native_float rounded = (native_float)x;
    return simd_load(elem, &rounded);
#else
    const int64_t magnitude = (int64_t)double_to_bits(fabs(x));
    const int64_t rounding_bias =
        ((int64_t)1 << (EXTRA_DOUBLE_BITS - 1)) - 1 + (magnitude >> EXTRA_DOUBLE_BITS & 1);
    const int64_t normal = (int64_t)(((uint64_t)magnitude + rounding_bias) >> EXTRA_DOUBLE_BITS) -
                           ((1023 - EXPONENT_BIAS) << FRACTION_BITS);
    /* Added to this constant, a subnormal is rounded by the CPU into the low bits of the sum. */
    const double subnormal_magic = make_power_of_two(EXTRA_DOUBLE_BITS + 1 - EXPONENT_BIAS);
    const int64_t subnormal =
        (int64_t)(double_to_bits(fabs(x) + subnormal_magic) - double_to_bits(subnormal_magic));
    const int64_t bits = normal <= FRACTION_MASK ? subnormal : MIN(normal, ELEM_INF);
    return (elem)(x != x ? ELEM_NAN : bits | (int64_t)(double_to_bits(x) >> 63 << 15));
#endif
}

/* `dst` is an unaligned array of elements. */
NOINLINE void convert_from_doubles(char *dst, const double *values, intptr_t count) {
    unaligned_elem *elements = (unaligned_elem *)dst;
    FOR_VECTORIZED (i, count) elements[i] = from_double(values[i]);
}
#endif

/* How many subvectors with lanes of `type` hold one vector of elements. */
#define WIDEN_FACTOR(type) (LANES / SIMD_LANES(sizeof(type)))

#if IS_FLOAT && ELEM_BITS == 16
typedef SIMD_VECTOR(uint32_t) float_bits_vec;

/* Half 0 or 1 of the lanes of `x`, as the bits of float32 values. */
INLINE float_bits_vec widen_to_floats(vec x, int half) {
#if FRACTION_BITS == 7
    return simd_widen(float_bits_vec, (uvec)x, half) << 16;
#elif defined(SIMD_FLOAT16)
    return simd_widen_float16(float_bits_vec, x, half);
#else /* as in to_double */
    const float_bits_vec bits = simd_widen(float_bits_vec, (uvec)x, half);
    const float_bits_vec magnitude = bits & 0x7fff;
    const float_bits_vec scaled =
        (float_bits_vec)((SIMD_VECTOR(float))(magnitude << 13) * 0x1p112f);
    const float_bits_vec is_nonfinite = (float_bits_vec)(magnitude >= (uint32_t)ELEM_INF);
    return scaled | (is_nonfinite & 0x7f800000) | (bits >> 15 << 31);
#endif
}
#elif IS_FLOAT
#define widen_to_floats(x, half) (x)
#endif

#if IS_FLOAT || ELEM_BITS >= 32
/* One of the WIDEN_FACTOR(double) subvectors of `x`. */
INLINE double_vec widen_to_doubles(vec x, int subvector) {
#if IS_FLOAT && ELEM_BITS == 16
    return simd_widen_float32(double_vec, widen_to_floats(x, subvector / 2), subvector % 2);
#elif IS_FLOAT && ELEM_BITS == 32
    return simd_widen_float32(double_vec, x, subvector);
#elif ELEM_BITS == 32 /* an integer in the fraction of 2^52 needs no conversion instruction */
    __auto_type biased = simd_widen(SIMD_VECTOR(uint64_t), (uvec)(x ^ ELEM_MIN), subvector);
    return simd_cast(double_vec, biased | double_to_bits(0x1p52)) - (0x1p52 - ELEM_MIN);
#else
    (void)subvector;
    SIMD_VECTOR(double) converted = (SIMD_VECTOR(double))x;
    if (!IS_FLOAT)
        FOR_UNROLLED (i, LANES) converted[i] = to_double(x[i]);
    return simd_cast(double_vec, converted);
#endif
}

/* The vector form of compute_deviation. */
INLINE double_vec compute_deviation_vec(vec x, int subvector, double_vec shift) {
#if IS_FLOAT || ELEM_BITS < 64
    return widen_to_doubles(x, subvector) - shift;
#else /* each half goes into the fraction of a power of two, as in integer_to_double */
    (void)subvector;
    const uvec high = ((uvec)x >> 32) ^ (double_to_bits(0x1p84) | (uint64_t)IS_SIGNED << 31);
    const uvec low = ((uvec)x & UINT32_MAX) | double_to_bits(0x1p52);
    const double high_offset = 0x1p84 + (IS_SIGNED ? 0x1p63 : 0);
    return ((simd_cast(double_vec, high) - high_offset) - shift) +
           (simd_cast(double_vec, low) - 0x1p52);
#endif
}
#endif

#endif
