/* Hyndman and Fan, "Sample Quantiles in Statistical Packages" (1996). The floating-point operations
   are in NumPy's order, so that both choose the same element where a rank is almost an integer. */
#include "ops/select/ranks.h"

#include <math.h>

/* The continuous methods, whose two plotting-position parameters are `alpha` and `beta`. */
INLINE double compute_continuous_rank(double probability, double count, double alpha, double beta) {
    return count * probability + (alpha + probability * (1 - alpha - beta)) - 1;
}

/* A rank with a fraction, which may lie outside [0, count - 1]. */
static double compute_fractional_rank(mm_quantile_method method, double probability, double count) {
    const double linear_rank = (count - 1) * probability;
    const double cdf_rank = count * probability - 1;
    switch (method) {
    case MM_QUANTILE_LINEAR: return linear_rank;
    case MM_QUANTILE_LOWER: return floor(linear_rank);
    case MM_QUANTILE_HIGHER: return ceil(linear_rank);
    case MM_QUANTILE_NEAREST: return nearbyint(linear_rank);
    case MM_QUANTILE_MIDPOINT: return 0.5 * (floor(linear_rank) + ceil(linear_rank));
    case MM_QUANTILE_INVERTED_CDF: return ceil(cdf_rank);
    case MM_QUANTILE_AVERAGED_INVERTED_CDF:
        return cdf_rank == floor(cdf_rank) ? cdf_rank + 0.5 : ceil(cdf_rank);
    case MM_QUANTILE_CLOSEST_OBSERVATION: {
        /* A tie goes to the odd rank, which is the even one when counting from 1. */
        const double rank = cdf_rank - 0.5;
        return fabs(fmod(rank, 2)) == 1 ? rank : floor(rank) + 1;
    }
    case MM_QUANTILE_INTERPOLATED_INVERTED_CDF:
        return compute_continuous_rank(probability, count, 0, 1);
    case MM_QUANTILE_HAZEN: return compute_continuous_rank(probability, count, 0.5, 0.5);
    case MM_QUANTILE_WEIBULL: return compute_continuous_rank(probability, count, 0, 0);
    case MM_QUANTILE_MEDIAN_UNBIASED:
        return compute_continuous_rank(probability, count, 1 / 3.0, 1 / 3.0);
    case MM_QUANTILE_NORMAL_UNBIASED:
        return compute_continuous_rank(probability, count, 3 / 8.0, 3 / 8.0);
    }
    __builtin_unreachable();
}

mm_rank_position mm_compute_rank_position(mm_quantile_method method, double probability,
                                          intptr_t count) {
    MM_ASSERT(count > 0);
    const double rank = compute_fractional_rank(method, probability, (double)count);
    if (!(rank > 0)) return (mm_rank_position){0, 0};
    if (rank >= (double)(count - 1)) return (mm_rank_position){count - 1, 0};
    const intptr_t lower_rank = (intptr_t)rank;
    return (mm_rank_position){lower_rank, rank - (double)lower_rank};
}
