#include "support/groups.h"

mm_input generate_grouped_input(void) {
    mm_input input = generate_input();
    if (!input.axes && input.ndim) input.axes = BIT(generate_integer(input.ndim));
    return input;
}

mm_outputs generate_grouped_outputs(mm_type type) {
    const bool has_medians = generate_rare_event(4) && type != MM_TIME;
    return has_medians ? generate_median_outputs(type) : generate_outputs(type);
}

void verify_groups(output_check *check, const mm_input *input, const intptr_t *groups,
                   intptr_t group_count) {
    const intptr_t slice_count = count_elements(input->ndim, input->shape, ~input->axes);
    const intptr_t length = count_elements(input->ndim, input->shape, input->axes);
    intptr_t *indices = allocate((length + 1) * sizeof *indices);
    for (intptr_t group = 0; group < group_count; group++) {
        intptr_t count = 0;
        for (intptr_t i = 0; i < length; i++) {
            if (groups[i] == group) indices[count++] = i;
        }
        for (intptr_t slice = 0; slice < slice_count; slice++) {
            const slice_summary summary = summarize_slice(input, slice, indices, count);
            verify_results(check, slice, group, &summary);
        }
    }
    finish_check(check);
}
