/* The thirteen definitions of a sample quantile. */
#ifndef MM_OPS_SELECT_RANKS_H
#define MM_OPS_SELECT_RANKS_H

#include "kernels/select/kernels.h"
#include "minmax/quantile.h"

INLINE bool mm_returns_element(mm_quantile_method method) {
    return method <= MM_QUANTILE_CLOSEST_OBSERVATION;
}

/* The position of a quantile among `count` > 0 sorted elements. */
mm_rank_position mm_compute_rank_position(mm_quantile_method method, double probability,
                                          intptr_t count);

INLINE intptr_t mm_get_upper_rank(mm_rank_position position) {
    return position.rank + (position.weight > 0);
}

#endif
