/* The forward kernels of one ISA tier and element type: see kernels/reduce/kernels.h. Every tier
   of a type has the same entries, because a short row goes to a narrower tier. */
#include "kernels/common/table.h"
#include "kernels/reduce/argminmax.h"
#include "kernels/reduce/bool_early_exit.h"
#include "kernels/reduce/count.h"
#include "kernels/reduce/first_last.h"
#include "kernels/reduce/minmax.h"
#include "kernels/reduce/moments_batched.h"
#include "kernels/reduce/sum_fallback.h"
#include "kernels/reduce/sum_float.h"
#include "kernels/reduce/sum_int8.h"
#include "kernels/reduce/sum_squares_int.h"

/* The entries for FILTER_NONE, FILTER_NAN and FILTER_GENERAL. */
#define WITH_SKIPNAN(name) {name##_unfiltered, name##_skipnan, name##_filtered}
#define WITHOUT_SKIPNAN(name) {name##_unfiltered, name##_filtered, name##_filtered}
#if IS_BOOL
#define UNFILTERED(name) name##_early_exit
#else
#define UNFILTERED(name) name##_unfiltered
#endif

#define MINMAX_KERNELS (BIT(KERNEL_MIN) | BIT(KERNEL_MAX) | BIT(KERNEL_MINMAX))
#define INDEX_KERNELS \
    (BIT(KERNEL_ARGMIN) | BIT(KERNEL_ARGMAX) | BIT(KERNEL_ARGMINMAX) | \
     BIT(KERNEL_MIN_WITH_INDEX) | BIT(KERNEL_MAX_WITH_INDEX))

/* With a filter, direct output must represent an empty slice as 0.0 or NaN, so integer types have
 * no direct ops. */
#define DIRECT_FLOAT_SUMS \
    (IS_FLOAT ? BIT(MM_SUM) | BIT(MM_SUM_SQUARE) | BIT(MM_VAR) | BIT(MM_STD) : 0)
#define DIRECT_EXTREMA (BIT(MM_MIN) | BIT(MM_MAX))

DECLARE_NARROWER_TABLE(reduce);

/* clang-format off */
const mm_reduce_kernels KERNEL_TABLE(reduce) = {
    .lanes = LANES,
    .narrower = NARROWER_TABLE(reduce),
    .kernels = {
        [KERNEL_MIN] = {UNFILTERED(min), min_skipnan, minmax_filtered},
        [KERNEL_MAX] = {UNFILTERED(max), max_skipnan, minmax_filtered},
        [KERNEL_MINMAX] = {UNFILTERED(minmax), minmax_skipnan, minmax_filtered},
        [KERNEL_ARGMIN] = {UNFILTERED(argmin), argmin_skipnan, argmin_filtered},
        [KERNEL_ARGMAX] = {UNFILTERED(argmax), argmax_skipnan, argmax_filtered},
        [KERNEL_ARGMINMAX] = {UNFILTERED(argminmax), argminmax_skipnan, argminmax_filtered},
        [KERNEL_COUNT] = WITH_SKIPNAN(count),
        [KERNEL_COUNT_NONZERO] = WITHOUT_SKIPNAN(count_nonzero),
        [KERNEL_FIRST] = WITHOUT_SKIPNAN(first),
        [KERNEL_LAST] = WITHOUT_SKIPNAN(last),
#if HAS_EXTREMUM_WITH_INDEX
        [KERNEL_MIN_WITH_INDEX] = {min_with_index},
        [KERNEL_MAX_WITH_INDEX] = {max_with_index},
#endif
#if IS_FLOAT
        [KERNEL_FLOAT_SUM] = WITH_SKIPNAN(float_sum),
        [KERNEL_FLOAT_SUM_AND_COUNT] = {NULL, float_sum_and_count_skipnan, float_sum_and_count_filtered},
#else
        [KERNEL_INT_SUM] = WITHOUT_SKIPNAN(int_sum),
#endif
#if IS_INTEGER
        [KERNEL_INT_SQUARES] = WITHOUT_SKIPNAN(int_squares),
#endif
#if ELEM_BITS == 8
        [KERNEL_INT_SUM_AND_SQUARES] = {int_sum_and_squares, NULL, int_sum_and_squares},
#endif
#if HAS_FLOAT_SUMS
        [KERNEL_FLOAT_SQUARES] = WITHOUT_SKIPNAN(float_squares),
        [KERNEL_MOMENTS] = WITH_SKIPNAN(moments),
#endif
#if HAS_BATCHED_MOMENTS
        [KERNEL_FLOAT_SUM_AND_SQUARES] = {float_sum_and_squares},
        [KERNEL_BATCHED_MOMENTS] = {batched_moments},
#endif
    },
    .max_lengths = {
        [KERNEL_ARGMIN] = ARG_LENGTH_LIMIT,
        [KERNEL_ARGMAX] = ARG_LENGTH_LIMIT,
        [KERNEL_ARGMINMAX] = ARG_LENGTH_LIMIT,
        [KERNEL_MIN_WITH_INDEX] = ARG_LENGTH_LIMIT,
        [KERNEL_MAX_WITH_INDEX] = ARG_LENGTH_LIMIT,
        [KERNEL_COUNT] = COUNT_LENGTH_LIMIT,
        [KERNEL_COUNT_NONZERO] = COUNT_LENGTH_LIMIT,
        [KERNEL_FIRST] = END_SEARCH_LENGTH_LIMIT,
        [KERNEL_LAST] = END_SEARCH_LENGTH_LIMIT,
#if !IS_FLOAT
        [KERNEL_INT_SUM] = INT_SUM_LENGTH_LIMIT,
#endif
#if IS_INTEGER
        [KERNEL_INT_SQUARES] = INT_SQUARES_LENGTH_LIMIT,
        [KERNEL_INT_SUM_AND_SQUARES] = INT_SQUARES_LENGTH_LIMIT,
#endif
#if HAS_FLOAT_SUMS
        [KERNEL_FLOAT_SUM] = FLOAT_SUM_LENGTH_LIMIT,
        [KERNEL_FLOAT_SUM_AND_COUNT] = FLOAT_SUM_LENGTH_LIMIT,
        [KERNEL_FLOAT_SQUARES] = FLOAT_SUM_LENGTH_LIMIT,
        [KERNEL_FLOAT_SUM_AND_SQUARES] = F64_SUM_LENGTH_LIMIT,
        [KERNEL_MOMENTS] = F64_SUM_LENGTH_LIMIT,
        [KERNEL_BATCHED_MOMENTS] = F64_SUM_LENGTH_LIMIT,
#endif
    },
    .integer_kernels =
        (HAS_NATIVE_FLOAT && SIMD_PREFERS_FLOAT_MINMAX(ELEM_SIZE, false) ? 0 : MINMAX_KERNELS) |
        (HAS_NATIVE_FLOAT ? 0 : INDEX_KERNELS),
    .direct_ops = {
        [FILTER_NONE] = DIRECT_EXTREMA | BIT(MM_ARGMIN) | BIT(MM_ARGMAX) | DIRECT_FLOAT_SUMS |
                        (IS_BOOL || IS_TIME ? 0 : BIT(MM_ABSMAX)) |
                        (IS_INTEGER ? BIT(MM_SUM) : 0) |
                        (IS_FLOAT || ELEM_BITS < 64 ? BIT(MM_MEAN) : 0),
        [FILTER_NAN] = DIRECT_FLOAT_SUMS | (IS_FLOAT ? DIRECT_EXTREMA : 0),
        [FILTER_GENERAL] = DIRECT_FLOAT_SUMS,
    },
};
/* clang-format on */
