/* An outer reduction reads a *panel* of rows side by side, and then stores its accumulators. Where
   the order of rows is free, panels interleave: the next panel has the successor of each row, so
   memory sees a few long streams. From RAM, that is up to twice as fast as adjacent rows. */
#ifndef MM_KERNELS_REDUCE_ROW_PANELS_H
#define MM_KERNELS_REDUCE_ROW_PANELS_H

#include "base/macros.h"

typedef struct {
    intptr_t panel_rows; /* even, unless there is one panel: some reducers take pairs of rows */
    intptr_t prefetch_distance;
    intptr_t interleaved_count; /* the remaining rows follow these panels, in adjacent ones */
} mm_row_panels;

/* The panels set the order of additions, so they depend on these arguments alone. Only
   `prefetch_distance` depends on the CPU. */
mm_row_panels mm_choose_row_panels(intptr_t rows, intptr_t row_bytes, intptr_t row_stride,
                                   int element_size, bool is_ordered, bool has_mask);

#endif
