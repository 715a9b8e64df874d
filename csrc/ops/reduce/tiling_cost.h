/* The cost model: the cycles for each element under a tiling. */
#ifndef MM_OPS_REDUCE_TILING_COST_H
#define MM_OPS_REDUCE_TILING_COST_H

#include "ops/reduce/plan.h"

/* Reads the members of `tiling` up to `row_gap`. */
float mm_estimate_tiling_cost(const mm_iter *iter, const mm_workload *workload,
                              const mm_tiling *tiling);

/* The arrays that are copied if the tile must be packed. */
INLINE int mm_count_array_operands(const mm_iter *iter) {
    return 1 + iter->input->mask_count + (iter->out.data != NULL);
}

#endif
