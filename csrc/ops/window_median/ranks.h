/* Medians of long windows. The keys of a box are sorted once, so that a window is a set of ranks,
   in which an insertion, a removal and a step to the adjacent member are operations on bits. */
#ifndef MM_OPS_WINDOW_MEDIAN_RANKS_H
#define MM_OPS_WINDOW_MEDIAN_RANKS_H

#include "kernels/window_median/kernels.h"
#include "ops/window_blocks/grid.h"

/* Each member has a plane of 4-byte elements, except that `bits` needs only 1 byte for each. */
typedef struct {
    uint32_t *permutations[2];
    uint32_t *offsets;
    uint64_t *bits;
} mm_rank_buffers;

/* Sets the middle keys of `window_counts` windows in a box of `box_extents`, by sliding along
   dimension 0, which must be windowed. It returns early if the runner fails. */
void mm_select_by_ranks(const mm_median_planes *planes, const mm_window_grid *grid,
                        const intptr_t *box_extents, const intptr_t *window_counts,
                        const mm_rank_buffers *buffers, mm_runner *runner, int thread);

#endif
