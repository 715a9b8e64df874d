/* The arithmetic of sums and moments. Updating, merging and finalizing a state all go through here,
   and so does a kernel that writes its results directly. */
#ifndef MM_KERNELS_COMMON_STATE_MATH_H
#define MM_KERNELS_COMMON_STATE_MATH_H

#include <math.h>

#include "simd/simd.h"
#include "state/state.h"

typedef intptr_t unaligned_intptr __attribute__((aligned(1), may_alias));
typedef uint64_t unaligned_uint64 __attribute__((aligned(1), may_alias));

INLINE double bits_to_double(uint64_t bits) { return simd_load(double, &bits); }
INLINE uint64_t double_to_bits(double x) { return simd_load(uint64_t, &x); }

/* Where the ISA has no vector conversion of 64-bit integers, each half goes into the fraction of a
   power of two, and their sum rounds once. */
INLINE double integer_to_double(uint64_t bits, bool is_signed) {
#if SIMD_CONVERTS_INT64
    return is_signed ? (double)(int64_t)bits : (double)bits;
#else
    const uint64_t high = (bits >> 32) ^ (uint64_t)is_signed << 31;
    const double offsets = 0x1p84 + 0x1p52 + (is_signed ? 0x1p63 : 0);
    return (bits_to_double(high | double_to_bits(0x1p84)) - offsets) +
           bits_to_double((bits & UINT32_MAX) | double_to_bits(0x1p52));
#endif
}

/* Whether the state extends a sum with a high half or an error term. It does not where the sum has
   bits to spare: see ops/op_info.c. */
INLINE bool has_companion(mm_state state, mm_field field) {
    return mm_has_field(state, mm_get_field_info(field)->companion);
}

#define GET_COMPANION(type, state, field) \
    MM_GET_FIELD(type, state, mm_get_field_info(field)->companion)

INLINE void add_int128(uint64_t *low, int64_t *high, uint64_t addend_low, int64_t addend_high) {
    *low += addend_low;
    *high = (int64_t)((uint64_t)*high + (uint64_t)addend_high + (*low < addend_low));
}

/* Knuth's TwoSum. `error` collects the rounding errors, so the bound holds at any length. */
INLINE void add_compensated(double *sum, double *error, double addend) {
    const double rounded = *sum + addend;
    const double rounded_addend = rounded - *sum;
    *error += (*sum - (rounded - rounded_addend)) + (addend - rounded_addend);
    *sum = rounded;
}

/* The shifted-data algorithm: `sum` and `squares` are those of x - shift. */
typedef struct {
    double count, shift, sum, squares;
} moments;

typedef struct {
    double *count, *shift, *sum, *squares;
} moment_arrays;

INLINE moment_arrays get_moment_arrays(mm_state state) {
    return (moment_arrays){
        MM_GET_FIELD(double, state, MM_FIELD_VALID_COUNT),
        MM_GET_FIELD(double, state, MM_FIELD_MOMENT_SHIFT),
        MM_GET_FIELD(double, state, MM_FIELD_SHIFTED_SUM),
        MM_GET_FIELD(double, state, MM_FIELD_SHIFTED_SQUARES),
    };
}

INLINE moments load_moments(moment_arrays arrays, intptr_t i) {
    return (moments){arrays.count[i], arrays.shift[i], arrays.sum[i], arrays.squares[i]};
}

INLINE void store_moments(moment_arrays arrays, intptr_t i, moments m) {
    arrays.count[i] = m.count;
    arrays.shift[i] = m.shift;
    arrays.sum[i] = m.sum;
    arrays.squares[i] = m.squares;
}

/* The sum of squared deviations from the mean. */
INLINE double compute_m2(moments m) {
    const double shift_correction = m.sum * (m.sum / m.count);
    const bool has_overflowed = m.squares == INFINITY && fabs(m.sum) < INFINITY;
    const double m2 = has_overflowed ? INFINITY : m.squares - shift_correction;
    return m2 < 0 ? 0 : m2;
}

/* A mean from a sum, with ddof 0; or a variance from an m2. */
INLINE double divide_by_count(double total, double count, double ddof) {
    const double quotient = total / (count - ddof);
    return count > MAX(ddof, 0.0) ? quotient : NAN;
}

/* The same data about another shift. Squares that have overflowed stay infinite. */
INLINE moments recenter_moments(moments m, double shift) {
    const double delta = m.count > 0 ? m.shift - shift : 0;
    const double sum = m.sum + m.count * delta;
    const double growth = m.squares == INFINITY ? 0 : delta * (m.sum + sum);
    return (moments){m.count, shift, sum, m.squares + growth};
}

/* Chan's merge. The shift moves to the joint mean, so that cancellation never builds up. The part
   of the mean that rounding removes from the shift stays in `sum`, which keeps the accuracy of two
   passes under a large offset. */
INLINE moments merge_moments(moments a, moments b) {
    const double count = a.count + b.count;
    const double origin = a.count > 0 ? a.shift : b.shift;
    const double offset = (a.sum + recenter_moments(b, origin).sum) / MAX(count, 1.0);
    const double shift = fabs(offset) < INFINITY ? origin + offset : origin;
    a = recenter_moments(a, shift);
    b = recenter_moments(b, shift);
    return (moments){count, shift, a.sum + b.sum, a.squares + b.squares};
}

#endif
