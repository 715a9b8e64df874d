/* The interface of the window kernels.

   Each part of a state is a commutative monoid. An *entry* is one value of it, and is stored across
   up to four *planes*: arrays that lie plane_stride bytes apart. A *lift* turns elements into one
   plane, and three kernels, written once for all monoids, merge rows of entries. Their
   operands, and the tile of may_need_keys, must be aligned to the size of an entry or element. */
#ifndef MM_KERNELS_WINDOW_KERNELS_H
#define MM_KERNELS_WINDOW_KERNELS_H

#include "kernels/tile.h"
#include "minmax/ops.h"

enum {
    MM_MAX_PLANES = 4,
    MM_MAX_STRIP_WIDTH = 4, /* the vectors of one plane that a kernel computes together */
    MM_MAX_STRIP_BYTES = MM_MAX_STRIP_WIDTH * 64,
};

/* The planes of the first four have the element's size, and all others have 8 bytes. */
typedef enum {
    MONOID_MIN, /* of order keys */
    MONOID_MAX,
    MONOID_RAW_MIN, /* of elements, but no NaN or -0.0; NULL for some types */
    MONOID_RAW_MAX,
    MONOID_PAIR_MIN,         /* the lexicographic minimum of two int64s */
    MONOID_ORDERED_PAIR_MIN, /* the same, if the second ascends with the row */
    MONOID_INT64_ADD,
    MONOID_INT128_ADD, /* low half, high half */
    MONOID_FLOAT_ADD,
    MONOID_MOMENTS,          /* count, shift, sum, squares; the shift is one of the elements */
    MONOID_CENTERED_MOMENTS, /* the same, with the shift at the mean */
    MONOID_COUNT
} mm_monoid_id;

typedef enum {
    MERGE_ADDITIVE,
    MERGE_IDEMPOTENT,
    MERGE_ORDERED, /* idempotent, but its first operand must start at the lower row */
} mm_merge_kind;

/* For windows of one length. A factor that is NaN gives the result of an empty window. */
typedef struct {
    double divisor, inverse_divisor; /* 1 for a sum, and otherwise the length */
    double inverse_degrees_of_freedom;
} mm_window_factors;

/* What a kernel needs to write results instead of entries. */
typedef struct {
    mm_op op;
    double min_count;                 /* for a kernel that counts the elements of each window */
    const mm_window_factors *factors; /* for any other; indexed by the window's rows in a scan */
} mm_window_result_params;

/* `count` operands that lie `stride` bytes apart, for each row of the result. */
typedef struct {
    const char *data;
    intptr_t count, stride, row_stride;
} mm_terms;

/* Each of `rows` by `cols` entries of `dst` becomes the merge of its terms. There is at
   least one in `terms`. A single row may be computed in place, if `terms` starts at `dst`. */
typedef struct {
    char *dst;
    intptr_t dst_stride, rows, cols, plane_stride;
    mm_terms terms, extra_terms;
    mm_window_result_params result;
} mm_combine_args;

/* Row i of `dst`, for i < rows, becomes the merge of the `size` rows of `src` from i - before on,
   clipped to its `src_rows`. Both have rows of `cols` entries, and they do not overlap. */
typedef struct {
    char *dst;
    const char *src;
    char *suffixes; /* scratch: in each plane, `size` times a row or MM_MAX_STRIP_BYTES if less */
    intptr_t dst_stride, src_stride, rows, cols, plane_stride, size, before, src_rows;
    bool prefetches; /* for rows that are not in a cache */
    mm_window_result_params result;
} mm_block_scan_args;

typedef void mm_combine_kernel(const mm_combine_args *args);
typedef void mm_block_scan_kernel(const mm_block_scan_args *args);

typedef struct mm_monoid {
    int plane_count;
    int entry_size; /* in each plane */
    mm_merge_kind kind;
    mm_value identity[MM_MAX_PLANES];

    int lanes; /* the kernels need at least this many `cols` */
    mm_combine_kernel *combine;
    mm_combine_kernel *combine_alternate; /* entry i of a row merges entries 2 * i of its terms */
    mm_block_scan_kernel *scan_blocks;
} mm_monoid;

typedef enum {
    LIFT_RAW_MIN, /* these two differ only in their identity */
    LIFT_RAW_MAX,
    LIFT_MIN_KEY,
    LIFT_MAX_KEY,
    LIFT_ARGMIN_KEY,
    LIFT_ARGMAX_KEY,
    LIFT_INT,
    LIFT_INT_HI,
    LIFT_INT_SQUARE,
    LIFT_INT_SQUARE_HI,
    LIFT_FLOAT,
    LIFT_FLOAT_SQUARE,
    LIFT_RESIDUAL, /* the element minus its LIFT_FLOAT */
    LIFT_RESIDUAL_SQUARE,
    LIFT_NONZERO,
    /* These read no element, and have no kernel in `lifts`. */
    LIFT_ONE,
    LIFT_INDEX,
    LIFT_NEGATED_INDEX,
    LIFT_COUNT
} mm_lift_id;

/* Writes a value for each element of `tile`. The rows of `dst` are `dst_cols` values apart. */
typedef void mm_lift_fn(const mm_tile *tile, char *dst, intptr_t dst_cols);

typedef struct mm_window_kernels {
    int lanes;
    const struct mm_window_kernels *narrower; /* for rows that are shorter than a vector */
    const mm_monoid *monoids[MONOID_COUNT];

    /* They ignore the filter. NULL where no op needs the lift for this type. */
    mm_lift_fn *lifts[LIFT_COUNT];
    /* These need `lanes` columns. A filtered lift is optional, and writes the identity for an
       excluded element. find_excluded writes a byte of 1 for one, and else 0. */
    mm_lift_fn *filtered_lifts[LIFT_COUNT];
    mm_lift_fn *find_excluded;
    /* These two are for the floats that have raw monoids. The first needs `lanes` columns. It is
       true for a NaN or a -0.0, and may be for opposite infinities, huge values and subnormals. */
    bool (*may_need_keys)(const mm_tile *tile);
    bool (*contains_value)(const void *elements, intptr_t count, mm_value value);
    /* For float32 and float64: from elements to results that skip NaN, which are NaN for an empty
       window. They need MM_MAX_STRIP_WIDTH * lanes columns. */
    mm_block_scan_kernel *scan_nan_min, *scan_nan_max;
    const struct mm_window_fused_kernels *fused; /* for those two, and otherwise NULL */
    /* Sets dst[i] to src[i] + offset. */
    void (*add_offset)(int64_t *dst, const int64_t *src, intptr_t count, int64_t offset);
} mm_window_kernels;

#endif
