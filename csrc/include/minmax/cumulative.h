/* Cumulative minima and maxima. */
#ifndef MINMAX_CUMULATIVE_H
#define MINMAX_CUMULATIVE_H

#include "minmax/ops.h"

/* The inclusive prefix scan along the one reduced axis. The outputs have the input's shape. The
   first is MM_MIN or MM_MAX, and an optional second one is MM_IS_EMPTY. */
mm_status mm_scan_extrema(const mm_input *input, mm_outputs *outputs);

#endif
