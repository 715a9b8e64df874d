/* The geometry of a reduction by labels or by ragged bins. A bin is a group too.

   A tile spans two dimensions of the iterator. Along the *line* dimension, which is reduced, the
   group changes; along the *slice* dimension, which is not, it stays. A *block* is the part of the
   results that one state holds: a range of groups by a range of slices. It has one coordinate in
   each other output dimension, and one bin in each other binned dimension. */
#ifndef MM_OPS_GROUPED_PLAN_H
#define MM_OPS_GROUPED_PLAN_H

#include "dispatch/isa.h"
#include "iter/pack.h"
#include "kernels/grouped/kernels.h"
#include "minmax/bins.h"
#include "minmax/groups.h"

MM_DEFINE_KERNEL_LOOKUP(grouped)

/* The iterator has no output array, and traverses the labels as that operand. */
#define OPERAND_LABELS OPERAND_OUT

/* Exactly one member is set. */
typedef struct {
    const mm_labels *labels;
    const mm_bins *bins;
} mm_grouping;

typedef struct {
    const mm_isa *isa;
    const mm_grouped_kernels *kernels;
    mm_grouping grouping;
    mm_iter iter;
    int line_dim, slice_dim;
    intptr_t group_count; /* along the line */
    double result_count;  /* of each output */

    /* Whether a tile has a column for each slice, and so a row for each element of the line. */
    bool is_outer;

    /* Set by mm_set_block_shape. */
    intptr_t block_slices, block_groups, block_count;
    intptr_t tile_length;     /* along the line */
    intptr_t bin_tile_length; /* the same for a tile that has only long bins */
    mm_packing packing;
} mm_grouped_plan;

typedef struct {
    /* The first coordinate of the results: a slice, a bin or, in the line dimension, a group. */
    intptr_t coordinates[MM_MAX_DIMS];
    intptr_t slice_count, group_count;
} mm_group_block;

enum {
    /* For a shorter mean length of runs or bins, a scatter of rows is faster than segments. */
    MIN_MEAN_SEGMENT_LENGTH = 8,
    /* The same for a scatter of elements, which includes the search for the runs. */
    MIN_MEAN_RUN_LENGTH = 20,
    /* A longer segment never goes to the grouped kernels, whose buffers limit a tile. */
    MAX_SHORT_SEGMENT_LENGTH = 1024,
};

/* Chooses the two dimensions, for tiles that are not outer. Returns false if there is no result. */
bool mm_init_grouped_plan(mm_grouped_plan *plan, const mm_input *input, mm_grouping grouping,
                          const mm_outputs *outputs);

INLINE const mm_dim *mm_get_line_dim(const mm_grouped_plan *plan) {
    return &plan->iter.dims[plan->line_dim];
}

INLINE const mm_dim *mm_get_slice_dim(const mm_grouped_plan *plan) {
    return &plan->iter.dims[plan->slice_dim];
}

/* Whether adjacent slices are closer in memory than adjacent elements of a line. */
INLINE bool mm_has_interleaved_slices(const mm_grouped_plan *plan) {
    return plan->slice_dim < plan->line_dim && mm_get_slice_dim(plan)->length > 1;
}

INLINE mm_packing mm_choose_tile_packing(const mm_grouped_plan *plan) {
    return plan->is_outer ? mm_choose_packing(&plan->iter, plan->line_dim, plan->slice_dim, -1)
                          : mm_choose_packing(&plan->iter, plan->slice_dim, plan->line_dim, -1);
}

/* The number of blocks, if each has at most `slice_count` slices and `group_count` groups. */
intptr_t mm_count_group_blocks(const mm_grouped_plan *plan, intptr_t slice_count,
                               intptr_t group_count);

/* Completes the plan. The tile lengths depend on `slice_count`, but not on `group_count`. */
void mm_set_block_shape(mm_grouped_plan *plan, intptr_t slice_count, intptr_t group_count);

void mm_locate_group_block(mm_group_block *block, const mm_grouped_plan *plan,
                           intptr_t block_index);

/* The results of a block in `array`: a row for each group, and a column for each slice. */
mm_matrix_view mm_get_block_results(const mm_grouped_plan *plan, const mm_group_block *block,
                                    mm_array array);

#endif
