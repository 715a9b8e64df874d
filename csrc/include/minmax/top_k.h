/* The k largest or smallest elements of each slice. */
#ifndef MINMAX_TOP_K_H
#define MINMAX_TOP_K_H

#include "minmax/types.h"

typedef struct {
    intptr_t k;
    bool is_largest;
    /* If not, the order is unspecified, but depends on the input's values alone. */
    bool is_sorted;
    /* Whether a slice with fewer than k valid elements is completed with the index -1. */
    bool pads_short_slices;
    /* For each slice, k elements and k intptr_t, whose byte strides follow. */
    mm_array values, indices;
    intptr_t value_stride, index_stride;
} mm_top_k_params;

/* NaN comes last, and ties go to the lower index, in C order over the reduced axes. Returns
   MM_ERROR_EMPTY_SLICE if a slice has fewer than k valid elements and is not padded. */
mm_status mm_select_top_k(const mm_input *input, const mm_top_k_params *params);

#endif
