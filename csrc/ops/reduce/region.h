/* One shard of one block of a plan, and how its slices map to arrays. */
#ifndef MM_OPS_REDUCE_REGION_H
#define MM_OPS_REDUCE_REGION_H

#include "iter/strided_view.h"
#include "ops/reduce/plan.h"

typedef struct {
    intptr_t start, extent;
    intptr_t slice_stride; /* in the state, which is contiguous over the region's own slices */
} mm_dim_range;

typedef struct {
    intptr_t slice_count;
    mm_dim_range ranges[MM_MAX_DIMS];
} mm_region;

void mm_init_region(mm_region *region, const mm_reduce_plan *plan, intptr_t block, intptr_t shard);

/* The entries of `array` for the region's slices, in the order of a state's. The strides of `array`
   count in units of `stride_unit` bytes. */
void mm_view_region_slices(mm_strided_view *view, const mm_reduce_plan *plan,
                           const mm_region *region, mm_array array, int stride_unit);

#endif
