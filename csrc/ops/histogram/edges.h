/* From the edges of a histogram to the rule that maps its elements to slots. */
#ifndef MM_OPS_HISTOGRAM_EDGES_H
#define MM_OPS_HISTOGRAM_EDGES_H

#include "kernels/histogram/kernels.h"
#include "minmax/histogram.h"

/* Chooses the fastest exact rule. SLOT_RULE_INTEGER may have at most `max_integer_slots`. */
mm_slot_map mm_choose_slot_map(const mm_histogram_params *params, mm_type type,
                               intptr_t max_integer_slots);

#endif
