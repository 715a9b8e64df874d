/* The medians of windows, one block at a time. */
#ifndef MM_OPS_WINDOW_MEDIAN_BLOCKS_H
#define MM_OPS_WINDOW_MEDIAN_BLOCKS_H

#include "minmax/window.h"

/* Returns false, and does nothing, if a plain reduction of a view of the windows is faster. In
   `geometry` every count is positive, and `before` may be negative. */
bool mm_try_median_blocks(const mm_input *input, const mm_window_axis *geometry,
                          mm_outputs *outputs, mm_status *status);

#endif
