/* The decisions of a grouped reduction with a state: its fields, its kernels and its tasks.

   A task adds one *shard* of the input of a block to a state of its own. Where sums round, the
   tiles and shards depend on the shape and the labels alone, and never on the thread count. That
   only divides the groups among blocks, which does not change the order of any addition. */
#ifndef MM_OPS_GROUPED_SCHEDULE_H
#define MM_OPS_GROUPED_SCHEDULE_H

#include "ops/grouped/plan.h"
#include "ops/reduce/reduce.h"

typedef struct {
    const mm_partial_kernel *kernel;
    mm_field_set fields;
} mm_partial_step;

typedef struct {
    mm_grouped_plan plan;
    mm_field_set fields;
    bool may_be_empty;
    /* Whether the slices of a group share one count, which replaces the field VALID_COUNT. */
    bool has_shared_counts;
    bool results_need_counts; /* even if no group is empty */
    bool is_order_sensitive;
    double cycles;

    /* A segment of at most max_segment_length positions goes to the grouped kernels. A longer one
       goes to the reduction kernels, in pieces that stay in cache from one kernel to the next. */
    uint64_t grouped_kernels; /* indices in mm_grouped_kernels.kernels */
    bool rows_need_masks;     /* whether a pass before scatter_rows must apply the filter */
    const mm_reduce_kernels *reduce_table;
    mm_kernel_set reduce_kernels;
    intptr_t max_segment_length, max_piece_length;
    /* A power of two: how many narrow, adjacent rows of an outer tile can be read as one. */
    intptr_t row_fusion;

    /* Elements in any order go to these partials, and for the other fields to scatter_kernels. */
    mm_partial_step partial_steps[MM_MAX_PARTIAL_KERNELS];
    int partial_step_count, partial_replica_count;
    uint64_t scatter_kernels; /* indices in mm_grouped_kernels.kernels */

    intptr_t shard_count;
} mm_grouped_schedule;

/* Fewer fused rows do not repay the merge of their replicas. */
enum { MIN_FUSED_ROW_COUNT = 4 };

/* Sets the fields, the kernels and `cycles`, once the plan is initialized. */
void mm_choose_grouped_kernels(mm_grouped_schedule *schedule, const mm_outputs *outputs);

/* Sets the rest. */
void mm_choose_grouped_tasks(mm_grouped_schedule *schedule, int thread_count);

#endif
