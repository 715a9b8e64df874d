/* Reductions over consecutive bins. */
#ifndef MINMAX_BINS_H
#define MINMAX_BINS_H

#include "minmax/ops.h"

/* The bins along one axis. With neither edges nor a width, edge i is i * length / count. */
typedef struct {
    intptr_t count;
    intptr_t width; /* optional: of every bin but the last, which may be shorter */

    /* Optional: count + 1 ascending integers in native byte order. Each is clamped as it is read,
       so that another thread that changes them causes no access out of bounds. */
    const char *edges;
    intptr_t edge_stride;
    int edge_size;
} mm_bins;

/* `bins` has an entry for each reduced axis, in ascending axis order, and there is at least one.
   Along each of those axes the outputs have an entry for each bin. No output is a selection op. */
mm_status mm_reduce_bins(const mm_input *input, const mm_bins *bins, mm_outputs *outputs);

/* The same for outputs that are all MM_MEDIAN. */
mm_status mm_reduce_bin_medians(const mm_input *input, const mm_bins *bins, mm_outputs *outputs);

#endif
