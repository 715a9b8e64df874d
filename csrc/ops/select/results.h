/* From the ranks of a block's slices to their keys, and from those to the outputs. */
#ifndef MM_OPS_SELECT_RESULTS_H
#define MM_OPS_SELECT_RESULTS_H

#include "ops/select/selection.h"

/* Writes quantile `index` of the batch to every output. `is_empty` is NULL if no slice is empty.
   `scratch` has 8 bytes for each slice. */
void mm_write_quantile(const mm_selection *selection, const mm_slice_block *block, int index,
                       const mm_quantile_operands *operands, const uint8_t *is_empty,
                       char *scratch);

/* The results of a block whose slices are selected one by one. */
typedef struct {
    mm_slice_summary *summaries;
    char *keys;      /* a row of lower keys and a row of upper keys for each quantile */
    double *weights; /* a row for each quantile */
    uint8_t *is_empty;
    char *scratch;
} mm_block_results;

INLINE mm_block_results mm_carve_block_results(const mm_selection *selection, uintptr_t *next) {
    const size_t slice_count = selection->max_block_slices;
    const size_t result_count = slice_count * selection->quantile_count;
    mm_block_results results;
    results.summaries = mm_allocate_buffer(next, slice_count * sizeof *results.summaries);
    results.keys = mm_allocate_buffer(next, 2 * result_count * selection->iter.element_size);
    results.weights = mm_allocate_buffer(next, result_count * sizeof *results.weights);
    results.is_empty = mm_allocate_buffer(next, slice_count);
    results.scratch = mm_allocate_buffer(next, slice_count * sizeof(double));
    return results;
}

/* From the summary of `slice`, lists the ranks that it needs in ascending order, and returns their
   number: two for each quantile, or none if the slice is empty or has a NaN. */
int mm_request_ranks(const mm_selection *selection, const mm_block_results *results, intptr_t slice,
                     mm_rank_request *requests);

void mm_store_requested_keys(const mm_selection *selection, const mm_block_results *results,
                             intptr_t slice, const mm_rank_request *requests, int request_count);

void mm_write_block_results(const mm_selection *selection, const mm_slice_block *block,
                            const mm_block_results *results);

INLINE int64_t mm_get_max_key(int size) { return INT64_MAX >> (64 - 8 * size); }
INLINE int64_t mm_get_min_key(int size) { return ~mm_get_max_key(size); }

#endif
