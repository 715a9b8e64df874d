/* The backward pass of the min and max of sliding windows. */
#ifndef MINMAX_WINDOW_BACKWARD_H
#define MINMAX_WINDOW_BACKWARD_H

#include "minmax/backward.h"
#include "minmax/window.h"

typedef struct {
    const mm_window_axis *geometry;
    mm_backward_operand operand; /* its arrays have an entry for each window; `grad` is required */
    mm_ties ties;
    int64_t min_count; /* a window with fewer valid elements has no gradient */
    mm_array out;      /* of the input's type and shape */
} mm_window_backward_params;

/* For a float input. The gradients of overlapping windows are added in float64. */
mm_status mm_reduce_windows_backward(const mm_input *input,
                                     const mm_window_backward_params *params);

#endif
