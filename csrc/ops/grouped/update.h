/* Adds a tile to the state of its block, with the kernels that suit the order of its groups. */
#ifndef MM_OPS_GROUPED_UPDATE_H
#define MM_OPS_GROUPED_UPDATE_H

#include "ops/grouped/task.h"

/* Adds the current tile of task->reader. */
void mm_update_groups(mm_grouped_task *task);

#endif
