/* Fuzzes cumulative minima and maxima. */
#include "minmax/cumulative.h"
#include "support/verify.h"

static number select_max(number a, number b) {
    return isnan(a) || a > b || (a == b && signbit(b)) ? a : b;
}

/* Keeps only the count and the extrema of `prefix` up to date. */
static void extend_prefix(slice_summary *prefix, const mm_input *input, intptr_t slice,
                          intptr_t index) {
    number x;
    if (!read_element(input, slice, index, &x)) return;
    prefix->max = prefix->count ? select_max(prefix->max, x) : x;
    prefix->min = prefix->count ? -select_max(-prefix->min, -x) : x;
    prefix->count++;
}

static mm_outputs generate_scan_outputs(mm_type type) {
    const mm_empty_policy default_policy = mm_has_nan(type) ? MM_EMPTY_DEFAULT : MM_EMPTY_RAISE;
    mm_outputs outputs = {.count = 1 + generate_rare_event(4)};
    outputs.items[0].op = generate_integer(2) ? MM_MAX : MM_MIN;
    outputs.items[0].type = type;
    outputs.items[0].empty_policy = generate_integer(2) ? default_policy : MM_EMPTY_FILL;
    outputs.items[0].fill = generate_value(type);
    outputs.items[1] = (mm_output){.op = MM_IS_EMPTY, .type = MM_BOOL};
    generate_min_count(&outputs);
    return outputs;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    start_run(bytes, size);
    mm_input input = generate_input();
    if (input.ndim == 0) return 0;
    const int axis = generate_integer(input.ndim);
    input.axes = BIT(axis);
    const mm_outputs outputs = generate_scan_outputs(input.type);

    output_check check;
    start_check(&check, &input, input.shape, &outputs, STRIDES_WITH_GAPS);
    FOR_EACH_ISA (isa) check.runs[isa].status = mm_scan_extrema(&input, &check.runs[isa].outputs);
    const intptr_t slice_count = count_elements(input.ndim, input.shape, ~input.axes);
    for (intptr_t slice = 0; slice < slice_count; slice++) {
        slice_summary prefix = summarize_slice(&input, slice, NULL, 0);
        for (intptr_t i = 0; i < input.shape[axis]; i++) {
            extend_prefix(&prefix, &input, slice, i);
            verify_results(&check, slice, i, &prefix);
        }
    }
    finish_check(&check);
    return 0;
}
