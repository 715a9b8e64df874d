/* Adds an inner tile whose labels are in any order to the partials and the state of a task. */
#ifndef MM_OPS_GROUPED_SCATTER_H
#define MM_OPS_GROUPED_SCATTER_H

#include "ops/grouped/task.h"

void mm_allocate_partials(mm_grouped_task *task, mm_arena *arena);

void mm_scatter_elements(mm_grouped_task *task);

/* Completes the state, after the last tile. */
void mm_flush_partials(const mm_grouped_task *task);

#endif
