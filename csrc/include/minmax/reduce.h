/* Reductions along axes. */
#ifndef MINMAX_REDUCE_H
#define MINMAX_REDUCE_H

#include "minmax/ops.h"

/* Computes every output in one pass over the input, which none of them may overlap. No output is a
   selection op. */
mm_status mm_reduce(const mm_input *input, mm_outputs *outputs);

enum { MM_MAX_CONTIGUOUS_ROWS = 16 };

/* The entry for small calls without options. It reduces each of `rows` adjacent, contiguous rows of
   `cols` > 0 elements in native byte order. Only the `op`, the `type` and the contiguous
   `array.data` of each output are read. Returns false, with unspecified outputs, where the call
   needs mm_reduce: no one kernel writes the results of the ops, an integer sum overflowed, or a
   float64 sum raised an MM_FP_ flag. */
bool mm_try_reduce_contiguous(mm_type type, const char *data, intptr_t rows, intptr_t cols,
                              const mm_outputs *outputs);

/* For tests. A reduction sees its dimensions as 2-D tiles in one of these ways. */
const char *mm_get_tiling_name(int tiling); /* NULL past the last */

/* Makes later calls use `tiling` wherever it is legal; -1 restores the cost model. */
void mm_force_tiling(int tiling);

/* The tiling of the latest call that was planned since mm_force_tiling, or -1. */
int mm_get_last_tiling(void);

#endif
