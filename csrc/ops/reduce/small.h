/* A small call is a single tile. Planning it would take longer than running it. */
#ifndef MM_OPS_REDUCE_SMALL_H
#define MM_OPS_REDUCE_SMALL_H

#include "ops/reduce/requirements.h"

/* Returns whether it has run the call and set *status. If not, it has changed nothing. */
bool mm_try_reduce_single_tile(const mm_isa *isa, const mm_input *input, mm_outputs *outputs,
                               const mm_requirements *requirements, bool may_be_empty,
                               mm_status *status);

/* For argmin and argmax of one long slice. The first NaN is the result of both, and data that has
   NaN usually has one near its start. Returns whether it found one there and wrote the outputs. */
bool mm_try_find_leading_nan(const mm_isa *isa, const mm_input *input, const mm_outputs *outputs);

#endif
