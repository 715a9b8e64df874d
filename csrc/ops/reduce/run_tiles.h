/* From a region to its tiles, and from those to its state. */
#ifndef MM_OPS_REDUCE_RUN_TILES_H
#define MM_OPS_REDUCE_RUN_TILES_H

#include "ops/reduce/stages.h"

/* What the kernels get beside the tile and the task's state. Every member is optional. */
typedef struct {
    mm_direct_output *direct;
    const mm_backward_args *backward;
    mm_value true_value; /* of a mask that is wider than bool */
} mm_kernel_extras;

/* Runs the kernels of the task's stage on each tile of its region. */
void mm_run_tiles(mm_region_task *task, mm_kernel_extras extras);

/* Overwrites the stage's fields of the task's state with the reduction of its region. */
void mm_reduce_region(mm_region_task *task, mm_kernel_extras extras);

#endif
