/* Fuzzes the masks and gradients of min and max. */
#include "minmax/backward.h"
#include "support/verify.h"

/* An array with one element for each slice. */
static mm_array generate_slice_array(const mm_input *input) {
    intptr_t shape[MM_MAX_AXES];
    for (int axis = 0; axis < input->ndim; axis++)
        shape[axis] = mm_is_reduced(input, axis) ? 1 : input->shape[axis];
    const int size = mm_get_type_size(input->type);
    const mm_array array = generate_array(input->ndim, shape, input->axes, size, STRIDES_ANY).array;
    generate_elements(array, input->ndim, shape, input->type, false);
    return array;
}

static number read_slice_array(mm_array array, const mm_input *input, intptr_t slice) {
    const char *address = get_element_address(array, input, slice, 0);
    return decode_value(load_bits(address, input->type, false), input->type);
}

/* What one operand gives to the elements of one slice that match `forward_result`. */
typedef struct {
    number forward_result, scaled_grad;
    intptr_t first_match;
} expected_gradient;

static expected_gradient compute_expected_gradient(const mm_input *input, mm_ties ties,
                                                   const mm_backward_operand *operand,
                                                   intptr_t slice) {
    const intptr_t length = count_elements(input->ndim, input->shape, input->axes);
    const slice_summary summary = summarize_slice(input, slice, NULL, length);
    expected_gradient expected = {
        .forward_result = operand->op == MM_MIN ? summary.min : summary.max,
        .scaled_grad = operand->grad.data ? read_slice_array(operand->grad, input, slice) : 1,
        .first_match = operand->op == MM_MIN ? summary.argmin : summary.argmax,
    };
    if (operand->result.data)
        expected.forward_result = read_slice_array(operand->result, input, slice);
    intptr_t match_count = 0;
    number x;
    for (intptr_t i = 0; i < length; i++)
        match_count += read_element(input, slice, i, &x) && are_tied(x, expected.forward_result);
    if (operand->grad.data && ties == MM_TIES_SPLIT) expected.scaled_grad /= match_count;
    return expected;
}

static void verify_slice(const mm_input *input, const mm_backward_params *params,
                         const owned_array *outs, intptr_t slice) {
    static const mm_type types_by_size[] = {
        [1] = MM_UINT8, [2] = MM_UINT16, [4] = MM_UINT32, [8] = MM_UINT64};
    expected_gradient expected[2];
    for (int k = 0; k < params->operand_count; k++)
        expected[k] = compute_expected_gradient(input, params->ties, &params->operands[k], slice);

    const intptr_t length = count_elements(input->ndim, input->shape, input->axes);
    for (intptr_t i = 0; i < length; i++) {
        number x;
        number total = 0;
        number error = 0;
        bool is_match = false;
        for (int k = 0; k < params->operand_count && read_element(input, slice, i, &x); k++) {
            if (!are_tied(x, expected[k].forward_result)) continue;
            if (params->ties == MM_TIES_FIRST && i != expected[k].first_match) continue;
            is_match = true;
            total += expected[k].scaled_grad;
            if (isfinite(expected[k].scaled_grad))
                error += fabsl(expected[k].scaled_grad) * 0x1p-52 + 0x1p-1074;
        }
        for (int isa = 0; isa < isa_count; isa++) {
            char *address = get_element_address(outs[isa].array, input, slice, i);
            const mm_value result = consume_result(address, types_by_size[params->out_size]);
            if (is_match && params->operands[0].grad.data) {
                REQUIRE(is_rounded_from(decode_value(result, input->type), total - error,
                                        total + error, input->type));
            } else {
                REQUIRE(result == (is_match ? params->true_value : 0));
            }
        }
    }
}

static mm_backward_params generate_params(const mm_input *input) {
    mm_backward_params params = {.operand_count = 1, .ties = MM_TIES_ALL, .true_value = 1};
    params.out_size = 1 << generate_integer(4);
    params.operands[0].op = generate_integer(2) ? MM_MAX : MM_MIN;
    if (mm_is_float(input->type) && generate_integer(4)) {
        params.operand_count += params.operands[0].op == MM_MIN && generate_integer(2);
        params.operands[1].op = MM_MAX;
        params.ties = generate_integer(3);
        params.out_size = mm_get_type_size(input->type);
        for (int k = 0; k < params.operand_count; k++)
            params.operands[k].grad = generate_slice_array(input);
    }
    if (params.ties != MM_TIES_FIRST && generate_integer(2)) {
        for (int k = 0; k < params.operand_count; k++)
            params.operands[k].result = generate_slice_array(input);
    }
    return params;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    start_run(bytes, size);
    const mm_input input = generate_input();
    mm_backward_params params = generate_params(&input);
    owned_array outs[MAX_ISAS];
    FOR_EACH_ISA (isa) {
        outs[isa] = generate_array(input.ndim, input.shape, 0, params.out_size, STRIDES_WITH_GAPS);
        params.out = outs[isa].array;
        REQUIRE(mm_compute_backward(&input, &params) == MM_OK);
    }
    const intptr_t slice_count = count_elements(input.ndim, input.shape, ~input.axes);
    for (intptr_t slice = 0; slice < slice_count; slice++)
        verify_slice(&input, &params, outs, slice);
    for (int isa = 0; isa < isa_count; isa++) require_unwritten(outs[isa]);
    return 0;
}
