/* Long bins and runs, which the kernels of plain reductions read. */
#ifndef MM_OPS_GROUPED_LONG_SEGMENT_H
#define MM_OPS_GROUPED_LONG_SEGMENT_H

#include "ops/grouped/task.h"

/* Adds one segment of the current tile to its group. */
void mm_reduce_long_segment(const mm_grouped_task *task, mm_segment segment);

#endif
