/* A small contiguous chunk is a single tile. Planning it would take longer than adding it. */
#ifndef MM_OPS_ACCUMULATOR_SMALL_CHUNK_H
#define MM_OPS_ACCUMULATOR_SMALL_CHUNK_H

#include "minmax/accumulator.h"

/* Returns whether it has added `chunk`. If not, it has changed nothing. Without `may_wait`, it also
   returns false if another thread holds the mutex. */
bool mm_try_add_small_chunk(mm_accumulator *accumulator, const mm_input *chunk, bool may_wait);

#endif
