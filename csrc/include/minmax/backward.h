/* The backward pass of min and max: masks and gradients. */
#ifndef MINMAX_BACKWARD_H
#define MINMAX_BACKWARD_H

#include "minmax/ops.h"

typedef enum { MM_TIES_SPLIT, MM_TIES_ALL, MM_TIES_FIRST } mm_ties;

typedef struct {
    mm_op op;        /* MM_MIN or MM_MAX */
    mm_array result; /* the saved forward result; with NULL data it is computed */
    mm_array grad;   /* of the input's type; with NULL data, `out` is a mask */
} mm_backward_operand;

typedef struct {
    int operand_count;
    mm_backward_operand operands[2]; /* if there are two, the min and then the max */
    mm_ties ties;
    mm_array out;
    int out_size;        /* of one element, in bytes */
    mm_value true_value; /* what a mask holds for an extremal element */
} mm_backward_params;

mm_status mm_compute_backward(const mm_input *input, const mm_backward_params *params);

#endif
