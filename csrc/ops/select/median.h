/* The median of one contiguous buffer, for a task of another operation. */
#ifndef MM_OPS_SELECT_MEDIAN_H
#define MM_OPS_SELECT_MEDIAN_H

#include "dispatch/isa.h"
#include "runtime/runner.h"

/* The scratch for any count up to `max_count`: a multiple of CACHE_LINE, and at most 3 MiB. */
size_t mm_get_median_scratch_bytes(mm_type type, intptr_t max_count);

/* Returns the median of `count` > 0 elements in native byte order, as a value of the type
   mm_get_result_type(MM_MEDIAN, type). NaN propagates. `scratch` starts on a cache line. It runs on
   the calling thread alone, and calls mm_should_continue(runner, thread, ...); the result is
   unspecified once the runner has failed. */
mm_value mm_compute_median(const mm_isa *isa, mm_type type, const char *elements, intptr_t count,
                           char *scratch, mm_runner *runner, int thread);

#endif
