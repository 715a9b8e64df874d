/* The float sums and moments of an ISA with SIMD_IS_INTEGER_ONLY, which the narrower
   tier computes. */
#ifndef MM_KERNELS_REDUCE_SUM_FALLBACK_H
#define MM_KERNELS_REDUCE_SUM_FALLBACK_H

#include "kernels/common/table.h"
#include "kernels/reduce/moments_batched.h"

#if HAS_FLOAT_SUMS && !COMPUTES_FLOAT_SUMS
DECLARE_NARROWER_TABLE(reduce);

#define DEFINE_FALLBACK_KERNEL(name, id, filter) \
    NOINLINE void name(const mm_reduce_args *args) { \
        NARROWER_TABLE(reduce)->kernels[id][filter](args); \
    }

#define DEFINE_FALLBACK_KERNELS(name, id) \
    DEFINE_FALLBACK_KERNEL(name##_unfiltered, id, FILTER_NONE) \
    DEFINE_FALLBACK_KERNEL(name##_skipnan, id, FILTER_NAN) \
    DEFINE_FALLBACK_KERNEL(name##_filtered, id, FILTER_GENERAL)

DEFINE_FALLBACK_KERNELS(float_sum, KERNEL_FLOAT_SUM)
DEFINE_FALLBACK_KERNELS(float_squares, KERNEL_FLOAT_SQUARES)
DEFINE_FALLBACK_KERNELS(moments, KERNEL_MOMENTS)
DEFINE_FALLBACK_KERNEL(float_sum_and_squares, KERNEL_FLOAT_SUM_AND_SQUARES, FILTER_NONE)
DEFINE_FALLBACK_KERNEL(float_sum_and_count_skipnan, KERNEL_FLOAT_SUM_AND_COUNT, FILTER_NAN)
DEFINE_FALLBACK_KERNEL(float_sum_and_count_filtered, KERNEL_FLOAT_SUM_AND_COUNT, FILTER_GENERAL)
DEFINE_FALLBACK_KERNEL(batched_moments, KERNEL_BATCHED_MOMENTS, FILTER_NONE)
#endif

#endif
