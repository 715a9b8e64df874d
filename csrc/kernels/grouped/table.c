/* The grouped kernels of one ISA tier and element type. */
#include "kernels/common/table.h"
#include "kernels/grouped/partials.h"
#include "kernels/grouped/segments.h"
#if IS_INTEGER
#include "kernels/grouped/labels.h"
#endif

#if ELEM_BITS == 64
#define SUM_KERNELS(X) X(mean, EXTENDED_SUM | F(VALID_COUNT)) X(extended_sum, EXTENDED_SUM)
#else
#define SUM_KERNELS(X) X(extended_sum, EXTENDED_SUM) X(mean, SUM | F(VALID_COUNT)) X(sum, SUM)
#endif

#define EXTENDED_INT_SQUARES(X) X(extended_int_squares, F(INT_SQUARES) | F(INT_SQUARES_HI))
#define EXTENDED_FLOAT_SQUARES(X) X(extended_squares, F(FLOAT_SQUARES) | F(FLOAT_SQUARES_ERROR))
#define MOMENTS(X) X(moments, MOMENT_FIELDS)

#if IS_TIME
#define SQUARE_KERNELS(X)
#elif IS_INTEGER && ELEM_BITS <= 16
#define SQUARE_KERNELS(X) EXTENDED_INT_SQUARES(X) X(int_squares, F(INT_SQUARES))
#elif IS_INTEGER
#define SQUARE_KERNELS(X) MOMENTS(X) EXTENDED_INT_SQUARES(X) EXTENDED_FLOAT_SQUARES(X)
#elif ELEM_BITS == 64
#define SQUARE_KERNELS(X) MOMENTS(X) EXTENDED_FLOAT_SQUARES(X)
#else
#define SQUARE_KERNELS(X) MOMENTS(X) EXTENDED_FLOAT_SQUARES(X) X(squares, F(FLOAT_SQUARES))
#endif

/* X(name, fields). The moments precede the other kernels that have VALID_COUNT. */
#define FOR_EACH_KERNEL(X) \
    SQUARE_KERNELS(X) \
    SUM_KERNELS(X) \
    X(minmax, KEY_FIELDS) \
    X(min, F(MIN_KEY)) \
    X(max, F(MAX_KEY)) \
    X(argmin, F(ARGMIN_KEY) | F(ARGMIN_INDEX)) \
    X(argmax, F(ARGMAX_KEY) | F(ARGMAX_INDEX)) \
    X(first, F(FIRST_INDEX) | F(FIRST_VALUE)) \
    X(last, F(LAST_INDEX) | F(LAST_VALUE)) \
    X(count, F(VALID_COUNT)) \
    X(count_nonzero, F(NONZERO_COUNT))

#define DEFINE_LOOP(loop, name, fields) \
    static void loop##_##name(const mm_grouped_args *args) { loop(fields, args); }
#define DEFINE_KERNEL(name, fields) \
    DEFINE_LOOP(scatter_elements, name, fields) \
    DEFINE_LOOP(reduce_segments, name, fields) \
    DEFINE_LOOP(scatter_rows, name, fields)
#define LIST_KERNEL(name, fields) \
    {fields, \
     HAS_VECTOR_SEGMENTS(fields), \
     CAN_SKIP_NANS(fields), \
     scatter_elements_##name, \
     reduce_segments_##name, \
     scatter_rows_##name},

/* X(name, kind, required_fields, optional_fields). The moments take VALID_COUNT before the sum. */
#if IS_FLOAT || (IS_INTEGER && ELEM_BITS >= 32)
#define MOMENTS_PARTIAL_KERNEL(X) X(moments, MOMENTS_PARTIAL, MOMENT_FIELDS, 0)
#else
#define MOMENTS_PARTIAL_KERNEL(X)
#endif
#if IS_FLOAT || ELEM_BITS <= 32
#define SUM_PARTIAL_KERNEL(X) X(sum, SUM_PARTIAL, SUM, EXTENDED_SUM | F(VALID_COUNT))
#else
#define SUM_PARTIAL_KERNEL(X)
#endif
#define FOR_EACH_PARTIAL_KERNEL(X) \
    MOMENTS_PARTIAL_KERNEL(X) SUM_PARTIAL_KERNEL(X) X(extrema, EXTREMA_PARTIAL, KEY_FIELDS, 0)

#define DEFINE_PARTIAL_KERNEL(name, kind, ...) \
    static intptr_t scatter_to_##name##_partials(const mm_partial_args *args) { \
        return args->entry_size == sizeof(uint32_t) \
                   ? scatter_to_partials(kind, sizeof(uint32_t), args) \
                   : scatter_to_partials(kind, sizeof(uint64_t), args); \
    }
#define LIST_PARTIAL_KERNEL(name, kind, required_fields, optional_fields) \
    {required_fields, \
     optional_fields, \
     sizeof(name##_partial), \
     init_##name##_partials, \
     scatter_to_##name##_partials, \
     flush_##name##_partials},

FOR_EACH_KERNEL(DEFINE_KERNEL)
FOR_EACH_PARTIAL_KERNEL(DEFINE_PARTIAL_KERNEL)
DECLARE_NARROWER_TABLE(grouped);

const mm_grouped_kernels KERNEL_TABLE(grouped) = {
    .lanes = LANES,
    .narrower = NARROWER_TABLE(grouped),
    .kernels = (const mm_grouped_kernel[]){FOR_EACH_KERNEL(LIST_KERNEL){0}},
    .partial_kernels = (const mm_partial_kernel[]){FOR_EACH_PARTIAL_KERNEL(LIST_PARTIAL_KERNEL){0}},
    .compute_valid_masks = compute_valid_masks,
    .discard_invalid = discard_invalid,
    .append_to_buckets = append_to_buckets,
#if IS_INTEGER
    .convert_labels = convert_labels,
    .find_runs = find_runs,
#endif
};
