/* The entries of the reduction engine for other operations. */
#ifndef MM_OPS_REDUCE_REDUCE_H
#define MM_OPS_REDUCE_REDUCE_H

#include "dispatch/isa.h"
#include "kernels/reduce/kernels.h"
#include "minmax/reduce.h"

MM_DEFINE_KERNEL_LOOKUP(reduce)

/* The kernels that together compute `fields`. Without `needs_float64_accuracy`, they may round as
   a float32 result allows. With a filter and one of MIN_KEY and MAX_KEY, pass that one alone, and
   give the state both. */
mm_kernel_set mm_select_kernels(const mm_reduce_kernels *kernels, mm_field_set fields,
                                mm_filter_kind filter, bool needs_float64_accuracy);

/* Overwrites `state`, which has an entry for each slice in C order, with the reduction of `input`.
   Adds the MM_FP_ flags of the call to *fp_exceptions. */
mm_status mm_reduce_to_state(const mm_input *input, mm_state state, unsigned *fp_exceptions);

#endif
