/* Histograms with bins of equal width. */
#ifndef MINMAX_HISTOGRAM_H
#define MINMAX_HISTOGRAM_H

#include "minmax/types.h"

enum { MM_MAX_HISTOGRAM_BINS = INT32_MAX };

/* Writes the bin_count + 1 edges from `low` to `high`, which are finite and in order, as
   numpy.histogram computes them. Returns whether they are strictly ascending. */
bool mm_compute_histogram_edges(double *edges, intptr_t bin_count, double low, double high);

typedef struct {
    intptr_t bin_count;
    const double *edges; /* from a successful mm_compute_histogram_edges */
    mm_array counts;     /* for each slice, bin_count contiguous intptr_t */
} mm_histogram_params;

/* Adds to count i of each slice its valid elements that lie, as doubles, in
   [edges[i], edges[i + 1]). The last bin also includes its upper edge. */
mm_status mm_compute_histogram(const mm_input *input, const mm_histogram_params *params);

#endif
