/* From the keys of two adjacent order statistics to a quantile. The functions have no branches, so
   that a loop over them vectorizes. */
#ifndef MM_KERNELS_SELECT_INTERPOLATION_H
#define MM_KERNELS_SELECT_INTERPOLATION_H

#include "kernels/common/convert.h"
#include "kernels/select/key.h"

/* An interpolated result: the bits of a float of the element's type, or else a float64. */
#if IS_FLOAT
typedef elem interpolated;
#else
typedef double interpolated;
#endif
typedef interpolated unaligned_interpolated __attribute__((aligned(1), may_alias));

/* For lower <= upper and 0 < weight < 1. This is NumPy's formula, which is monotonic in `weight`,
   except that a midpoint is rounded correctly, as in numpy.median. */
INLINE double interpolate_doubles(double lower, double upper, double weight) {
    const double difference = upper - lower;
    const double from_lower = lower + difference * weight;
    const double from_upper = upper - difference * (1 - weight);
    const double midpoint = (lower + upper) * 0.5;
    const double value = weight == 0.5 ? midpoint : weight < 0.5 ? from_lower : from_upper;
    /* The weighted sum cannot overflow, and it propagates an infinite operand. */
    const double weighted_sum = lower * (1 - weight) + upper * weight;
    return !IS_FLOAT || fabs(value) < INFINITY ? value : weighted_sum;
}

/* The result for a weight of 0. */
INLINE interpolated convert_key_to_result(select_key key) {
#if IS_FLOAT
    return canonicalize(from_select_key(key));
#else
    return to_double(from_select_key(key));
#endif
}

/* For 0 <= weight < 1; a median of an even count has 0.5. If `lower` is a NaN, so is the result. */
INLINE interpolated interpolate_keys(select_key lower, select_key upper, double weight) {
    const double lower_value = to_double(from_select_key(lower));
    const double upper_value = to_double(from_select_key(upper));
    const double between = interpolate_doubles(lower_value, upper_value, weight);
    const bool is_element = (weight == 0) | (lower == upper);
    const double value = is_element ? lower_value : between;
#if IS_FLOAT
    return canonicalize(from_double(value));
#else
    return value;
#endif
}

#endif
