/* The entries of the grouped reductions, which serve labels and ragged bins alike. */
#ifndef MM_OPS_GROUPED_GROUPED_H
#define MM_OPS_GROUPED_GROUPED_H

#include "ops/grouped/plan.h"

/* For the ops that have a state. */
mm_status mm_reduce_by_grouping(const mm_input *input, mm_grouping grouping, mm_outputs *outputs);

/* The elements of a bin, over all slices, that mm_reduce_medians_by_grouping copies at most. */
enum { MM_MAX_COPIED_BIN_ELEMENTS = 1 << 15 };

/* For MM_MEDIAN. It does not write the results of a larger bin, and then sets the optional
 *has_large_bins. */
mm_status mm_reduce_medians_by_grouping(const mm_input *input, mm_grouping grouping,
                                        mm_outputs *outputs, bool *has_large_bins);

#endif
