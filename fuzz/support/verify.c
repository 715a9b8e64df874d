#include "support/verify.h"

mm_value consume_result(char *address, mm_type type) {
    const mm_value bits = load_bits(address, type, false);
    memset(address, UNWRITTEN_BYTE, mm_get_type_size(type));
    return bits;
}

void require_unwritten(owned_array array) {
    for (size_t i = 0; i < array.bytes; i++) REQUIRE((uint8_t)array.memory[i] == UNWRITTEN_BYTE);
}

void start_check(output_check *check, const mm_input *input, const intptr_t *result_shape,
                 const mm_outputs *outputs, stride_style max_style) {
    intptr_t *shape = allocate(input->ndim * sizeof *shape);
    uint64_t unit_axes = 0;
    for (int axis = 0; axis < input->ndim; axis++) {
        const intptr_t reduced_length = mm_is_reduced(input, axis) ? 1 : input->shape[axis];
        shape[axis] = result_shape ? result_shape[axis] : reduced_length;
        if (shape[axis] == 1) unit_axes |= BIT(axis);
    }
    *check = (output_check){
        .result_geometry = {.ndim = input->ndim, .shape = shape, .axes = input->axes}};
    for (int isa = 0; isa < isa_count; isa++) {
        check->runs[isa].outputs = *outputs;
        for (int i = 0; i < outputs->count; i++) {
            const int size = mm_get_type_size(outputs->items[i].type);
            const owned_array array =
                generate_array(input->ndim, shape, unit_axes, size, max_style);
            check->runs[isa].arrays[i] = array;
            check->runs[isa].outputs.items[i].array = array.array;
        }
    }
}

void verify_results(output_check *check, intptr_t slice, intptr_t position,
                    const slice_summary *summary) {
    const mm_outputs *outputs = &check->runs[0].outputs;
    for (int i = 0; i < outputs->count; i++) {
        const mm_status status = get_expected_status(summary, outputs, i);
        if (status != MM_OK) {
            check->expected_errors[i] |= BIT(status);
            check->expects_error = true;
        }
        for (int isa = 0; isa < isa_count && !check->expects_error; isa++) {
            if (check->runs[isa].status != MM_OK) continue;
            char *address = get_element_address(check->runs[isa].arrays[i].array,
                                                &check->result_geometry, slice, position);
            const mm_value result = consume_result(address, outputs->items[i].type);
            if (is_correct(result, summary, outputs, i)) continue;
            fprintf(stderr, "%s of type %d on %s: %Lg for slice %td, position %td\n",
                    mm_op_table[outputs->items[i].op].name, summary->type, mm_get_isa_name(isa),
                    decode_value(result, outputs->items[i].type), slice, position);
            abort();
        }
    }
}

void finish_check(const output_check *check) {
    for (int isa = 0; isa < isa_count; isa++) {
        const __auto_type run = &check->runs[isa];
        REQUIRE((run->status != MM_OK) == check->expects_error);
        if (check->expects_error) {
            REQUIRE(check->expected_errors[run->outputs.failed_index] & BIT(run->status));
            continue;
        }
        for (int i = 0; i < run->outputs.count; i++) require_unwritten(run->arrays[i]);
    }
}
