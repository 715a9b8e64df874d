/* Rolling statistics of many series of floats: windows along one axis with a step of 1. One fused
   scan, with a series in each lane, goes from the elements to the results, so there is no state. */
#ifndef MM_OPS_WINDOW_SERIES_H
#define MM_OPS_WINDOW_SERIES_H

#include "minmax/window.h"

/* Whether mm_reduce_window_series supports the call, and is the fastest method for it. */
bool mm_are_window_series(const mm_input *input, const mm_window_axis *geometry,
                          const mm_outputs *outputs);

mm_status mm_reduce_window_series(const mm_input *input, const mm_window_axis *geometry,
                                  mm_outputs *outputs);

#endif
