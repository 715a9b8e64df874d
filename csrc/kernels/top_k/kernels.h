/* The interface of the top-k kernels. */
#ifndef MM_KERNELS_TOP_K_KERNELS_H
#define MM_KERNELS_TOP_K_KERNELS_H

#include "kernels/tile.h"
#include "minmax/top_k.h"
#include "runtime/runner.h"

enum {
    MM_TOP_K_PADDING = 64,        /* elements: the lanes of the widest vector */
    MM_TOP_K_GROUP_SIZE = 8,      /* elements that one key of a summary stands for */
    MM_TOP_K_MIN_GROUPS = 2,      /* times k: a row with fewer groups has a key for each element */
    MM_TOP_K_FOLDED_KEYS = 4,     /* times k: the length to which a long summary is folded */
    MM_TOP_K_MAX_LANE_RANK = 127, /* the longest sequence whose ranks fit in a lane of any width */
};

/* The elements of one slice that may still be among its top k. Equal ones are in index order. */
typedef struct {
    char *values;
    intptr_t *indices;
    intptr_t count;
    bool has_threshold;
    mm_value threshold; /* the k-th key so far: a later element needs a lower one */
} mm_candidates;

/* The parameters and the scratch memory of one thread. */
typedef struct {
    const mm_top_k_params *params;
    mm_runner *runner;
    int thread;
    char *summary;        /* mm_get_summary_capacity() elements */
    char *keys;           /* mm_get_key_capacity() elements */
    mm_candidates sorted; /* the second buffer of a sort: MAX(k, MM_TOP_K_MAX_LANE_RANK) */
} mm_top_k_scratch;

/* With this many candidates, all but the best k are dropped. The slack makes that O(1) for each. */
INLINE int64_t mm_get_prune_count(int64_t k) { return 2 * k + 32; }

INLINE int64_t mm_get_candidate_capacity(int64_t k, int64_t slice_length) {
    return MIN(mm_get_prune_count(k) + MM_TOP_K_PADDING, slice_length);
}

INLINE int64_t mm_get_key_capacity(int64_t k, int64_t slice_length) {
    return MIN(MM_TOP_K_FOLDED_KEYS * k, slice_length) + 3 * MM_TOP_K_PADDING;
}

INLINE int64_t mm_get_min_grouped_length(int64_t k) {
    return MM_TOP_K_MIN_GROUPS * MM_TOP_K_GROUP_SIZE * k;
}

INLINE int64_t mm_get_summary_capacity(int64_t k, int64_t row_length) {
    const int64_t length = MAX(row_length / MM_TOP_K_GROUP_SIZE, mm_get_min_grouped_length(k));
    return MIN(length, row_length) + MM_TOP_K_GROUP_SIZE * MM_TOP_K_PADDING;
}

/* Where the results of some slices go. */
typedef struct {
    char *values, *indices;
    intptr_t value_slice_stride, index_slice_stride;
} mm_top_k_output;

typedef struct mm_top_k_kernels {
    int lanes; /* a tile with fewer columns needs the kernels of `narrower` */
    const struct mm_top_k_kernels *narrower;

    /* Adds the candidates in one row, whose indices start at `first_index`, above all so far. */
    void (*collect_row)(mm_top_k_scratch *selector, mm_candidates *candidates, const mm_tile *tile,
                        intptr_t row, intptr_t first_index);
    /* Keeps the best k candidates, if there are more. */
    void (*prune)(mm_top_k_scratch *selector, mm_candidates *candidates);
    /* Writes the best k of at least k candidates as slice `slice` of `output`. */
    void (*store_result)(mm_top_k_scratch *selector, mm_candidates *candidates,
                         const mm_top_k_output *output, intptr_t slice);

    /* The whole selection where each column is a slice, of at most MM_TOP_K_MAX_LANE_RANK rows.
       `scratch` has two cache lines for each row. Returns whether every slice has k elements. */
    bool (*select_columns)(const mm_top_k_params *params, const mm_tile *tile,
                           const mm_top_k_output *output, char *scratch);
} mm_top_k_kernels;

#endif
