/* Bins of equal width, and non-overlapping windows, are a reduction of a reshaped view. */
#ifndef MM_OPS_BINS_UNIFORM_BINS_H
#define MM_OPS_BINS_UNIFORM_BINS_H

#include "minmax/bins.h"

typedef mm_status mm_reduce_fn(const mm_input *input, mm_outputs *outputs); /* such as mm_reduce */

/* Applies `reduce` to bins of widths[axis] > 0 elements along each reduced axis; the last bin may
   be shorter. The outputs have an entry for each bin. Unless the input has index strides, indices
   count in C order over the whole reduced axes. */
mm_status mm_reduce_uniform_bins(const mm_input *input, const intptr_t *widths, mm_outputs *outputs,
                                 mm_reduce_fn *reduce);

/* Returns whether the bins suit mm_reduce_uniform_bins, and if so sets its `widths`. */
bool mm_get_uniform_widths(intptr_t *widths, const mm_input *input, const mm_bins *bins);

#endif
