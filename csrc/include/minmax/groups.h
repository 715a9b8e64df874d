/* Reductions by label. */
#ifndef MINMAX_GROUPS_H
#define MINMAX_GROUPS_H

#include "minmax/ops.h"

#define MM_MAX_GROUPS INT32_MAX

/* The group of each element. A negative label excludes its element, and one from `group_count` on
   is MM_ERROR_OUT_OF_RANGE. A call with no element or no group reads no label. */
typedef struct {
    mm_array array; /* with stride 0 along the axes that are not reduced */
    mm_type type;   /* an integer type, or bool */
    bool is_byte_swapped;
    intptr_t group_count; /* at most MM_MAX_GROUPS */
} mm_labels;

/* At least one axis is reduced. The outputs have an entry for each group along the first reduced
   axis, and lack the other reduced axes. No output is a selection op. */
mm_status mm_reduce_groups(const mm_input *input, const mm_labels *labels, mm_outputs *outputs);

/* The same for outputs that are all MM_MEDIAN. It may copy one slice of the input. */
mm_status mm_reduce_group_medians(const mm_input *input, const mm_labels *labels,
                                  mm_outputs *outputs);

#endif
