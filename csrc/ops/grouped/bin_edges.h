/* The edges of bins, whichever way mm_bins specifies them. */
#ifndef MM_OPS_GROUPED_BIN_EDGES_H
#define MM_OPS_GROUPED_BIN_EDGES_H

#include "base/macros.h"
#include "minmax/bins.h"

/* The entry of `bins` for the reduced axis `axis`. */
INLINE const mm_bins *mm_get_axis_bins(const mm_input *input, const mm_bins *bins, int axis) {
    return &bins[__builtin_popcountll(input->axes & (BIT(axis) - 1))];
}

/* Writes the bin_count + 1 edges of the bins from `first_bin` on, along an axis of `length`
   elements. They ascend within [0, length], whatever values bins->edges has. */
void mm_load_bin_edges(intptr_t *edges, const mm_bins *bins, intptr_t length, intptr_t first_bin,
                       intptr_t bin_count);

#endif
