/* Fuzzes the gradients of the min and max of windows. */
#include "minmax/window_backward.h"
#include "support/verify.h"
#include "support/windows.h"

/* The expected gradient of one element. */
typedef struct {
    number sum, magnitude;
    intptr_t term_count;
} gradient_sum;

static mm_array generate_window_array(const mm_input *results) {
    const int size = mm_get_type_size(results->type);
    const mm_array array =
        generate_array(results->ndim, results->shape, 0, size, STRIDES_ANY).array;
    generate_elements(array, results->ndim, results->shape, results->type, false);
    return array;
}

static number read_window_array(mm_array array, const mm_input *results, intptr_t slice,
                                intptr_t position) {
    const char *address = get_element_address(array, results, slice, position);
    return decode_value(load_bits(address, results->type, false), results->type);
}

/* Adds the gradient of the window at `position` to the `sums` of its slice. */
static void add_window_gradient(gradient_sum *sums, const mm_input *input, const mm_input *results,
                                const mm_window_backward_params *params, window_set *windows,
                                intptr_t slice, intptr_t position) {
    const mm_backward_operand *operand = &params->operand;
    const intptr_t length = list_window_elements(windows, input, position);
    intptr_t *indices = windows->indices;
    const slice_summary summary = summarize_slice(input, slice, indices, length);
    if (summary.count < params->min_count) return;
    number target = operand->op == MM_MIN ? summary.min : summary.max;
    if (operand->result.data) target = read_window_array(operand->result, results, slice, position);

    intptr_t match_count = 0;
    number x;
    for (intptr_t i = 0; i < length; i++) {
        if (read_element(input, slice, indices[i], &x) && are_tied(x, target))
            indices[match_count++] = indices[i];
    }
    if (params->ties == MM_TIES_FIRST) match_count = MIN(match_count, 1);
    const number grad = read_window_array(operand->grad, results, slice, position);
    for (intptr_t i = 0; i < match_count; i++) {
        const number term = params->ties == MM_TIES_SPLIT ? grad / match_count : grad;
        sums[indices[i]].sum += term;
        sums[indices[i]].magnitude += isfinite(term) ? fabsl(term) : 0;
        sums[indices[i]].term_count++;
    }
}

static void verify_sum(gradient_sum expected, char *address, mm_type type) {
    const mm_value result = consume_result(address, type);
    const number error = expected.term_count * (expected.magnitude * 0x1p-52 + 0x1p-1074);
    if (expected.magnitude >= 0x1p1023) return; /* a partial sum may overflow */
    REQUIRE(expected.term_count > 0 || result == 0);
    REQUIRE(is_rounded_from(decode_value(result, type), expected.sum - error, expected.sum + error,
                            type));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    start_run(bytes, size);
    const mm_input input = generate_input();
    if (!mm_is_float(input.type)) return 0;
    window_set windows;
    generate_windows(&windows, &input);
    mm_input results = input;
    results.shape = windows.result_shape;
    mm_window_backward_params params = {.geometry = windows.geometry};
    params.operand.op = generate_integer(2) ? MM_MAX : MM_MIN;
    params.ties = generate_integer(3);
    params.min_count = generate_rare_event(4) ? generate_integer(6) : 0;
    params.operand.grad = generate_window_array(&results);
    if (generate_rare_event(3)) params.operand.result = generate_window_array(&results);

    owned_array outs[MAX_ISAS];
    FOR_EACH_ISA (isa) {
        outs[isa] = generate_array(input.ndim, input.shape, 0, mm_get_type_size(input.type),
                                   STRIDES_WITH_GAPS);
        params.out = outs[isa].array;
        REQUIRE(mm_reduce_windows_backward(&input, &params) == MM_OK);
    }
    const intptr_t length = count_elements(input.ndim, input.shape, input.axes);
    const intptr_t slice_count = count_elements(input.ndim, input.shape, ~input.axes);
    gradient_sum *sums = allocate(length * sizeof *sums);
    for (intptr_t slice = 0; slice < slice_count; slice++) {
        memset(sums, 0, length * sizeof *sums);
        for (intptr_t position = 0; position < windows.count; position++)
            add_window_gradient(sums, &input, &results, &params, &windows, slice, position);
        for (intptr_t i = 0; i < length; i++) {
            for (int isa = 0; isa < isa_count; isa++)
                verify_sum(sums[i], get_element_address(outs[isa].array, &input, slice, i),
                           input.type);
        }
    }
    for (int isa = 0; isa < isa_count; isa++) require_unwritten(outs[isa]);
    return 0;
}
