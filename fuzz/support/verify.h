/* Runs of one op-based call on every ISA, and their comparison with the reference:

       output_check check;
       start_check(&check, &input, result_shape, &outputs, STRIDES_WITH_GAPS);
       FOR_EACH_ISA (isa) check.runs[isa].status = mm_...(&input, &check.runs[isa].outputs);
       for each result: verify_results(&check, slice, position, &summary);
       finish_check(&check); */
#ifndef FUZZ_SUPPORT_VERIFY_H
#define FUZZ_SUPPORT_VERIFY_H

#include "support/generate.h"
#include "support/reference.h"

typedef struct {
    mm_input result_geometry; /* the input's axes, with the shape of a result */
    struct {
        mm_outputs outputs;
        owned_array arrays[MM_MAX_OUTPUTS];
        mm_status status;
    } runs[MAX_ISAS];
    uint64_t expected_errors[MM_MAX_OUTPUTS]; /* a bit for each mm_status */
    bool expects_error;
} output_check;

/* Gives each run a copy of `outputs`, with arrays of `result_shape`. That has an entry for each
   axis of the input; NULL means 1 along the reduced ones. */
void start_check(output_check *check, const mm_input *input, const intptr_t *result_shape,
                 const mm_outputs *outputs, stride_style max_style);

/* Checks one result of each output and run. `position` counts in C order over the reduced axes of
   the result, and `slice` over the others. */
void verify_results(output_check *check, intptr_t slice, intptr_t position,
                    const slice_summary *summary);

/* Checks the statuses, and that only the verified results were written. */
void finish_check(const output_check *check);

/* Reads a result and marks it as unwritten again, so that only a stray write remains at the end. */
mm_value consume_result(char *address, mm_type type);
void require_unwritten(owned_array array);

#endif
