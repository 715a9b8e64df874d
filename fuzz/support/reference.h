/* The expected result of every op, by a loop over one element at a time in long double. */
#ifndef FUZZ_SUPPORT_REFERENCE_H
#define FUZZ_SUPPORT_REFERENCE_H

#include "minmax/ops.h"
#include "support/elements.h"

/* All that the ops need to know about the valid elements of one slice. */
typedef struct {
    mm_type type;
    intptr_t count, nonzero_count, argmin, argmax;
    number min, max, absmax, first, last;
    number middle[2]; /* the two order statistics around the median */
    number sum, finite_magnitude, squares, m2;
    __int128 int_sum, int_squares;
    int float64_roundings; /* in the error bound of a float64 sum: 256, unless the caller adds some
                            */
} slice_summary;

/* Of the elements of `slice` with these `count` ascending indices, or with NULL `indices`, of
   elements 0 to count - 1. */
slice_summary summarize_slice(const mm_input *input, intptr_t slice, const intptr_t *indices,
                              intptr_t count);

/* The status that this slice alone requires of the call. */
mm_status get_expected_status(const slice_summary *slice, const mm_outputs *outputs, int index);

bool is_correct(mm_value result, const slice_summary *slice, const mm_outputs *outputs, int index);

#endif
