/* Reductions over sliding windows. */
#ifndef MINMAX_WINDOW_H
#define MINMAX_WINDOW_H

#include "minmax/ops.h"

/* The windows along one axis. Window i covers the coordinates from i * step - before up to, but
   not including, i * step - before + size, clipped to the axis. Each one overlaps the axis.
   For an axis of length n that has a window, step <= n, 0 <= before <= (count - 1) * step and
   size <= before + n. No coordinate in the padding overflows. */
typedef struct {
    intptr_t size, step, before;
    intptr_t count; /* of windows: the length of the outputs along the axis */
} mm_window_axis;

/* The number of coordinates that `count` consecutive windows span. */
static inline intptr_t mm_get_window_span(const mm_window_axis *window, intptr_t count) {
    return (count - 1) * window->step + window->size;
}

typedef struct {
    intptr_t start, length;
} mm_axis_range;

/* The part of a range of coordinates that is not padding. Its length is 0 if there is none. */
static inline mm_axis_range mm_clip_to_axis(intptr_t start, intptr_t length, intptr_t axis_length) {
    const intptr_t begin = start > 0 ? start : 0;
    const intptr_t end = start + length < axis_length ? start + length : axis_length;
    return (mm_axis_range){begin, end > begin ? end - begin : 0};
}

/* `geometry` is indexed by the axis of the input, and is read only for the reduced axes. Along each
   of those the outputs have an entry for each window. No output is a selection op. */
mm_status mm_reduce_windows(const mm_input *input, const mm_window_axis *geometry,
                            mm_outputs *outputs);

/* The same for outputs whose op is MM_MEDIAN. */
mm_status mm_reduce_window_medians(const mm_input *input, const mm_window_axis *geometry,
                                   mm_outputs *outputs);

#endif
