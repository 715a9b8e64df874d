/* What one task of a grouped reduction reads, and the state that it updates. */
#ifndef MM_OPS_GROUPED_TASK_H
#define MM_OPS_GROUPED_TASK_H

#include "ops/grouped/reader.h"
#include "ops/grouped/schedule.h"

typedef struct {
    const mm_grouped_schedule *schedule;
    mm_group_reader reader;
    mm_state state;       /* with an entry for each group and slice of the block, in C order */
    double *group_counts; /* only with schedule->has_shared_counts */
    mm_grouped_row *rows; /* plan.tile_length + MM_PREFETCH_ROW_COUNT of them */
    char *scratch;        /* for the columns of any tile, also with fused rows */
    mm_state replicas;    /* for fused rows: schedule->row_fusion entries for each slice */
    char *partials[MM_MAX_PARTIAL_KERNELS]; /* for each of schedule->partial_steps */
    bool has_partials; /* whether they are initialized, which the first scatter does */
} mm_grouped_task;

#endif
