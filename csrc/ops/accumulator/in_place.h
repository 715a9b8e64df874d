/* Adds a chunk with short slices to the stored state itself, block by block. Such a state is about
   as large as the chunk, so a second one would double both the memory and the traffic. */
#ifndef MM_OPS_ACCUMULATOR_IN_PLACE_H
#define MM_OPS_ACCUMULATOR_IN_PLACE_H

#include "ops/accumulator/format.h"

/* This bounds the time for which the mutex is held and signals wait, in passes over the state. It
   is also within the length limit of every reduction kernel. */
enum { MM_MAX_IN_PLACE_LENGTH = 16 };

/* The caller holds the mutex. `chunk` is not empty, and its slices have `reduction_length`. */
mm_status mm_update_in_place(mm_accumulator *accumulator, const mm_input *chunk,
                             int64_t reduction_length);

#endif
