/* Sliding an associative operation over flat planes by repeated doubling. A window of `size` takes
   at most 2 log2(size) passes, and its result depends on its own entries alone. */
#ifndef MM_OPS_WINDOW_BLOCKS_SLIDE_H
#define MM_OPS_WINDOW_BLOCKS_SLIDE_H

#include "kernels/planes.h"
#include "runtime/runner.h"

enum { MM_SLIDE_BUFFER_COUNT = 3 }; /* the source, and two that alternate */

typedef struct {
    mm_runner *runner;
    int thread;
    mm_combine_planes_fn *combine;
    int sizes[PLANE_COUNT]; /* of one entry, in bytes; the keys may have 0 */
    mm_planes buffers[MM_SLIDE_BUFFER_COUNT];
} mm_slider;

/* Adds values that are counts, and ignores the keys. */
mm_combine_planes_fn mm_add_counts;

/* A buffer whose values are not those of `a` or `b`. */
mm_planes mm_get_free_buffer(const mm_slider *slider, mm_planes a, mm_planes b);

/* Returns planes whose entry i combines entries i, i + stride, ... of `src`, `size` of them, for
   each i where all of those are below `count`. They are unspecified once the runner has failed. */
mm_planes mm_slide_by_doubling(const mm_slider *slider, mm_planes src, intptr_t count,
                               intptr_t size, intptr_t stride);

#endif
