/* Merging one storage into an accumulator, in place. */
#ifndef MM_OPS_ACCUMULATOR_MERGE_H
#define MM_OPS_ACCUMULATOR_MERGE_H

#include "ops/accumulator/format.h"

/* The caller holds the mutex of `dst`. `src` has a format for the same outputs, whose limit on the
   length is at most that of `dst` after the merge. */
mm_status mm_merge_storage(mm_accumulator *dst, const mm_storage *src);

#endif
