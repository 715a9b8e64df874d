/* The interface of the selection kernels. They read an element once, and then work on its
   selection key (kernels/select/key.h), so a concurrent write to the input cannot break their
   invariants. Outside a buffer, a key is sign-extended to an int64_t. */
#ifndef MM_KERNELS_SELECT_KERNELS_H
#define MM_KERNELS_SELECT_KERNELS_H

#include "kernels/select/network.h"
#include "kernels/tile.h"

enum {
    MM_KEY_PADDING_BYTES = 256,  /* a kernel may access this much after the keys of a buffer */
    MM_WIRE_GRANULE_BYTES = 256, /* a network sorts whole multiples of this width */
};

typedef struct {
    intptr_t valid_count;
    bool has_nan; /* among the valid elements */
} mm_slice_summary;

/* A quantile lies `weight` of the way from the element of `rank` to the next. 0 <= weight < 1. */
typedef struct {
    intptr_t rank;
    double weight;
} mm_rank_position;

typedef struct {
    intptr_t rank;
    int64_t key; /* the result */
    int index;   /* for the caller */
} mm_rank_request;

/* The numbers of keys below, at the ends of, and strictly inside an interval. */
typedef struct {
    intptr_t below, at_low, inside, at_high;
} mm_interval_counts;

/* Short slices as columns: row i, a *wire*, has key i of each slice. */
typedef struct {
    char *keys;
    intptr_t stride;    /* a multiple of MM_WIRE_GRANULE_BYTES */
    char *valid_counts; /* for filtered input: unsigned integers of the keys' width */
    intptr_t slice_count;
} mm_wires;

/* The operands of one quantile, with an entry for each slice. */
typedef struct {
    char *lower_keys, *upper_keys;
    double *weights; /* NULL if all are 0 */
} mm_quantile_operands;

/* Adds `count` elements, without a filter, to the `counts` of the interval of keys [low, high]. It
   writes the keys strictly inside to `dst`, which has room for all, and returns their number. It
   may also count some padding, which is not below any number. After a NaN, it sets *has_nan and the
   counts are unspecified. */
typedef intptr_t mm_extract_interval_fn(char *dst, const char *elements, intptr_t count,
                                        int64_t low, int64_t high, mm_interval_counts *counts,
                                        bool *has_nan);

/* The kernels that depend on the width of the keys alone. */
typedef struct {
    int lane_count;

    void (*sort_wires)(const mm_wires *wires, const mm_comparator *comparators,
                       int comparator_count);

    /* Sets the key of each request. Their ranks must ascend and be below `count`. It overwrites
       `keys` and `scratch`, which has the same size. */
    void (*select_ranks)(char *keys, char *scratch, intptr_t count, mm_rank_request *requests,
                         int request_count);

    /* Copies `src` to `dst` with the keys below `pivot` first, and returns their number. */
    intptr_t (*partition)(char *dst, const char *src, intptr_t count, int64_t pivot);

    mm_extract_interval_fn *extract_interval; /* whose elements are keys */

    /* Increments buckets[(key - base) >> shift] for each key. */
    void (*update_histogram)(intptr_t *buckets, const char *keys, intptr_t count, int64_t base,
                             int shift);
} mm_key_kernels;

typedef struct {
    /* These two convert a tile to keys; an excluded element sorts last. In the first, it gets the
       highest key, and each row is part of a slice, and is added to its entry of `summaries`. */
    void (*load_row_keys)(const mm_tile *tile, char *keys, intptr_t key_stride,
                          mm_slice_summary *summaries);
    /* Each column is part of a slice, and the rows go to the wires from `first_wire` on. */
    void (*load_column_keys)(const mm_tile *tile, const mm_wires *wires, intptr_t first_wire);

    /* Only for the types that the CPU compares as they are; the others need load_row_keys. */
    mm_extract_interval_fn *extract_interval;

    /* Sets is_empty[i] to whether slice i has fewer than `min_count` valid elements, and returns
       whether any has. */
    bool (*find_empty_columns)(uint8_t *is_empty, const mm_wires *wires, intptr_t min_count);
    /* Reads sorted wires at positions[valid count] of each slice. With `may_have_nan`, a NaN that
       is the slice's last valid key replaces its lower key. */
    void (*gather_operands)(const mm_quantile_operands *operands, const mm_wires *wires,
                            const mm_rank_position *positions, bool may_have_nan);
    /* Replaces keys[i] with maxima[i] where that is a NaN. */
    void (*propagate_nans)(char *keys, const char *maxima, intptr_t count);

    /* These two write `count` contiguous, unaligned results. Times have only the first. */
    void (*store_elements)(char *dst, const char *keys, intptr_t count);
    void (*store_interpolated)(char *dst, const mm_quantile_operands *operands, intptr_t count);

    const mm_key_kernels *key_kernels; /* only in the tables of the signed integer types */
} mm_select_kernels;

#endif
