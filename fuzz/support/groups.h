/* The verification that the fuzzers of groups and of bins share. */
#ifndef FUZZ_SUPPORT_GROUPS_H
#define FUZZ_SUPPORT_GROUPS_H

#include "support/verify.h"

/* Returns an input that has at least one reduced axis, unless it has no axis. */
mm_input generate_grouped_input(void);

/* Mergeable ops, or sometimes medians. */
mm_outputs generate_grouped_outputs(mm_type type);

/* Verifies every result, and finishes the check. Element i of each slice belongs to the result at
   position groups[i], or to none if that is negative. */
void verify_groups(output_check *check, const mm_input *input, const intptr_t *groups,
                   intptr_t group_count);

#endif
