/* Sliding windows over a generated input. */
#ifndef FUZZ_SUPPORT_WINDOWS_H
#define FUZZ_SUPPORT_WINDOWS_H

#include "minmax/window.h"

typedef struct {
    mm_window_axis geometry[MM_MAX_AXES];
    intptr_t result_shape[MM_MAX_AXES];
    intptr_t count;    /* of windows in one slice */
    intptr_t *indices; /* set by list_window_elements */
} window_set;

/* Windows along the reduced axes, few and short enough for a brute-force reference. */
void generate_windows(window_set *windows, const mm_input *input);

/* Sets windows->indices to those of the elements of window `position`, and returns their number.
   Both count in C order over the reduced axes. */
intptr_t list_window_elements(window_set *windows, const mm_input *input, intptr_t position);

#endif
