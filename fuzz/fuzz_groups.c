/* Fuzzes reductions by label: any label type and layout, runs of any length, and invalid labels. */
#include "minmax/groups.h"
#include "support/groups.h"

enum { MAX_GROUPS = 100, MAX_RESULTS = 1 << 16 };

static void store_label(char *address, const mm_labels *labels, int64_t label) {
    const int size = mm_get_type_size(labels->type);
    const uint64_t bits =
        labels->is_byte_swapped ? __builtin_bswap64(label) >> (64 - 8 * size) : (uint64_t)label;
    memcpy(address, &bits, size);
}

static mm_labels generate_labels(const mm_input *input, intptr_t group_count) {
    mm_labels labels = {.type = generate_integer(MM_UINT64 + 1), .group_count = group_count};
    const int size = mm_get_type_size(labels.type);
    labels.is_byte_swapped = size > 1 && generate_rare_event(8);
    labels.array =
        generate_array(input->ndim, input->shape, ~input->axes, size, STRIDES_WITH_GAPS).array;

    const intptr_t length = count_elements(input->ndim, input->shape, input->axes);
    const uint64_t mean_run_length = BIT(generate_integer(12));
    const int has_negative_labels = generate_rare_event(2) && mm_is_signed_integer(labels.type);
    const intptr_t invalid_index =
        generate_rare_event(16) && length ? (intptr_t)(get_random_bits() % length) : -1;
    int64_t label = 0;
    for (intptr_t i = 0; i < length; i++) {
        if (get_random_bits() % mean_run_length == 0)
            label = (int64_t)(get_random_bits() % (group_count + has_negative_labels)) -
                    has_negative_labels;
        store_label(get_address(labels.array, input->ndim, input->shape, input->axes, i), &labels,
                    i == invalid_index ? group_count : label);
    }
    return labels;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    start_run(bytes, size);
    const mm_input input = generate_grouped_input();
    if (!input.axes) return 0;
    mm_outputs outputs = generate_grouped_outputs(input.type);
    generate_min_count(&outputs);
    const intptr_t slice_count = count_elements(input.ndim, input.shape, ~input.axes);
    const intptr_t max_groups = CLAMP(MAX_RESULTS / (slice_count + 1), 1, MAX_GROUPS);
    const mm_labels labels = generate_labels(&input, 1 + generate_integer(max_groups));

    const intptr_t length = count_elements(input.ndim, input.shape, input.axes);
    intptr_t *groups = allocate((length + 1) * sizeof *groups);
    bool is_out_of_range = false;
    for (intptr_t i = 0; i < length; i++) {
        const char *address = get_address(labels.array, input.ndim, input.shape, input.axes, i);
        groups[i] = (intptr_t)decode_value(load_bits(address, labels.type, labels.is_byte_swapped),
                                           labels.type);
        is_out_of_range |= groups[i] >= labels.group_count && slice_count > 0;
    }

    intptr_t result_shape[MM_MAX_AXES];
    for (int axis = 0; axis < input.ndim; axis++)
        result_shape[axis] = mm_is_reduced(&input, axis) ? 1 : input.shape[axis];
    result_shape[__builtin_ctzll(input.axes)] = labels.group_count;
    output_check check;
    start_check(&check, &input, result_shape, &outputs, STRIDES_WITH_GAPS);
    const __auto_type reduce =
        outputs.items[0].op == MM_MEDIAN ? mm_reduce_group_medians : mm_reduce_groups;
    FOR_EACH_ISA (isa) {
        check.runs[isa].status = reduce(&input, &labels, &check.runs[isa].outputs);
        if (is_out_of_range) REQUIRE(check.runs[isa].status != MM_OK);
    }
    if (!is_out_of_range) verify_groups(&check, &input, groups, labels.group_count);
    return 0;
}
