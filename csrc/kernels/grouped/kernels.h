/* The interface of the kernels that add each element of a tile to the state of its group.

   The state has an entry for each group and slice: group g of slice s is entry
   g * group_stride + s. */
#ifndef MM_KERNELS_GROUPED_KERNELS_H
#define MM_KERNELS_GROUPED_KERNELS_H

#include "kernels/tile.h"
#include "state/state.h"

enum {
    /* Excluded elements are added to these extra groups, so that a scatter has no branch. Adjacent
       elements use different ones, and do not wait for each other's stores. */
    MM_DISCARD_GROUP_COUNT = 8,
    /* A segment of at most this many vectors overflows no lane, and keeps the error bounds. */
    MM_MAX_SEGMENT_VECTORS = 64,
    /* scatter_rows prefetches this many rows ahead, so its list continues for as many. */
    MM_PREFETCH_ROW_COUNT = 8,
    /* Adjacent elements may use this many replicas of a partial, so as not to wait either. */
    MM_PARTIAL_REPLICA_COUNT = 4,
    MM_MAX_PARTIAL_KERNELS = 3,
};

/* Adjacent elements of one group: a bin, or a run of equal labels. It is never empty. */
typedef struct {
    uint32_t begin, end, group;
} mm_segment;

typedef struct {
    uint32_t row, group;
} mm_grouped_row;

/* The groups that a state holds. Group `first` has the number 0 in segments and entries. */
typedef struct {
    uint32_t first, count;
    uint32_t label_limit; /* above 0; a label from this value on is out of range */
} mm_group_range;

/* The labels of the next tile, which a scatter prefetches unless `size` is 0. */
typedef struct {
    uintptr_t address;
    int size;
} mm_next_labels;

typedef struct {
    const char *data;
    intptr_t cols;
    /* Optional: for each element an integer of its size, with all bits set if it is valid. */
    const char *valid;
    int64_t first_index, index_step;
    mm_state state;
    intptr_t group_stride;

    intptr_t count; /* of entries, segments or rows */
    union {
        const uint32_t *entries;
        const mm_segment *segments;
        const mm_grouped_row *rows;
    };

    mm_next_labels next_labels;        /* for scatter_elements */
    intptr_t max_segment_length;       /* reduce_segments skips longer ones */
    intptr_t row_stride, valid_stride; /* for scatter_rows; `valid` has a row for each of `rows` */
    bool skips_nans; /* for scatter_rows, which then applies FILTER_NAN itself, with no `valid` */
} mm_grouped_args;

typedef void mm_grouped_fn(const mm_grouped_args *args);

/* The three loops that update one set of fields. */
typedef struct {
    mm_field_set fields;
    bool has_vector_segments;
    bool can_skip_nans; /* see mm_grouped_args.skips_nans; then so can the narrower tiers */
    /* Adds element i of one row to entries[i]. It ignores `valid`: see discard_invalid. */
    mm_grouped_fn *scatter_elements;
    /* Adds each segment of one row to its group. */
    mm_grouped_fn *reduce_segments;
    /* Adds rows that have a column for each slice. `cols` is a multiple of the table's `lanes`. */
    mm_grouped_fn *scatter_rows;
} mm_grouped_kernel;

/* A *partial* holds what the latest elements add to several fields of one entry, side by side. It
   is added to the state when it is full, and at the end of a task. */
typedef struct {
    char *partials; /* one for each entry of `state` */
    mm_state state;
    mm_field_set fields;
} mm_partial_table;

typedef struct {
    mm_partial_table table;
    intptr_t replica_stride; /* in partials; 0 without replicas */
    const char *data;
    intptr_t first, count; /* the elements from `first` to count - 1 */
    /* Unsigned integers of 4 or 8 bytes, either converted labels or the labels themselves. */
    const char *entries;
    int entry_size;
    uint32_t entry_limit;
    mm_next_labels next_labels;
} mm_partial_args;

/* Adds the first `count` partials to the state, and leaves them as they are. */
typedef void mm_flush_partials_fn(const mm_partial_table *table, intptr_t count);

/* A faster scatter_elements, for entries that get several elements each. */
typedef struct {
    mm_field_set required_fields, optional_fields;
    int partial_size;
    void (*init)(char *partials, intptr_t count);
    /* Adds element i to the partial of entries[i], until an entry is `entry_limit` or more. Returns
       the index of that element, or `count`. */
    intptr_t (*scatter)(const mm_partial_args *args);
    mm_flush_partials_fn *flush;
} mm_partial_kernel;

/* The unfilled part of a group's range in a buffer, in elements. */
typedef struct {
    intptr_t next, end;
} mm_bucket;

typedef struct mm_grouped_kernels {
    int lanes;
    const struct mm_grouped_kernels *narrower; /* NULL where `lanes` is 1 */

    /* Terminated by an empty set of fields, and in the same order in every tier. A kernel precedes
       those that update a subset of its fields. */
    const mm_grouped_kernel *kernels;
    const mm_partial_kernel *partial_kernels; /* terminated by empty required_fields */

    /* Applies the filter to `rows` of at least `lanes` elements, and writes adjacent rows of masks:
       see mm_grouped_args.valid. */
    void (*compute_valid_masks)(char *valid, const mm_tile *tile, const mm_grouped_row *rows,
                                intptr_t row_count);
    /* Copies args->entries to `dst`, with a discard group for each element that is not valid. */
    void (*discard_invalid)(uint32_t *dst, const mm_grouped_args *args, uint32_t group_count);
    /* Appends element i to the range buckets[entries[i]] of `dst`, unless that is full. */
    void (*append_to_buckets)(char *dst, mm_bucket *buckets, const mm_grouped_args *args);

    /* The integer and bool tables read labels. Another thread may change the labels, which never
       yields a group outside the state. Both set *is_out_of_range if a label is. */

    /* Gives a negative label, or one outside `range`, the entry of a discard group. */
    void (*convert_labels)(uint32_t *entries, const char *labels, intptr_t count,
                           const mm_group_range *range, uint32_t group_stride,
                           bool *is_out_of_range);
    /* Returns the number of runs in `range`, or -1 once the mean length of all runs falls below
       `min_mean_length`. */
    intptr_t (*find_runs)(mm_segment *runs, const char *labels, intptr_t count,
                          const mm_group_range *range, intptr_t min_mean_length,
                          bool *is_out_of_range);
} mm_grouped_kernels;

#endif
