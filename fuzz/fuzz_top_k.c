/* Fuzzes top_k against a full sort. */
#include "minmax/top_k.h"
#include "support/verify.h"

typedef struct {
    number value, key; /* the best element has the lowest key */
    intptr_t index;
} ranked_element;

typedef struct {
    mm_top_k_params params;
    owned_array values, indices;
    mm_status status;
} top_k_run;

static int compare_elements(const void *first, const void *second) {
    const ranked_element *a = first;
    const ranked_element *b = second;
    if (are_tied(a->key, b->key)) return (a->index > b->index) - (a->index < b->index);
    return isnan(b->key) || a->key < b->key ? -1 : 1;
}

/* Writes the valid elements of `slice` in order, and returns their number. */
static intptr_t sort_slice(ranked_element *elements, const mm_input *input, intptr_t slice,
                           bool is_largest) {
    const intptr_t length = count_elements(input->ndim, input->shape, input->axes);
    intptr_t count = 0;
    for (intptr_t index = 0; index < length; index++) {
        number value;
        if (read_element(input, slice, index, &value))
            elements[count++] = (ranked_element){value, is_largest ? -value : value, index};
    }
    qsort(elements, count, sizeof *elements, compare_elements);
    return count;
}

/* An array whose first reduced axis has length k, and the stride that it stores. With no such axis,
   k is at most 1. */
static owned_array generate_result(const mm_input *input, intptr_t k, int size,
                                   intptr_t *rank_stride) {
    const uint64_t rank_axis_bit = input->axes & -input->axes;
    intptr_t shape[MM_MAX_AXES];
    for (int axis = 0; axis < input->ndim; axis++) {
        const intptr_t reduced_length = BIT(axis) == rank_axis_bit ? k : 1;
        shape[axis] = mm_is_reduced(input, axis) ? reduced_length : input->shape[axis];
    }
    const owned_array result = generate_array(input->ndim, shape, 0, size, STRIDES_WITH_GAPS);
    *rank_stride = rank_axis_bit ? result.array.strides[__builtin_ctzll(rank_axis_bit)] : 0;
    return result;
}

static void verify_slice(const top_k_run *run, const mm_input *input, intptr_t slice,
                         const ranked_element *elements, intptr_t count) {
    const mm_top_k_params *params = &run->params;
    char *values = get_element_address(params->values, input, slice, 0);
    char *indices = get_element_address(params->indices, input, slice, 0);
    for (intptr_t rank = 0; rank < params->k; rank++) {
        const mm_value value = consume_result(values + rank * params->value_stride, input->type);
        const intptr_t index =
            (intptr_t)consume_result(indices + rank * params->index_stride, MM_INTPTR);
        REQUIRE(index == (rank < count ? elements[rank].index : -1));
        REQUIRE(rank >= count || are_tied(decode_value(value, input->type), elements[rank].value));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    start_run(bytes, size);
    const mm_input input = generate_input();
    const intptr_t slice_count = count_elements(input.ndim, input.shape, ~input.axes);
    const intptr_t length = count_elements(input.ndim, input.shape, input.axes);
    mm_top_k_params params = {.is_sorted = true};
    params.k = generate_integer(1 + (uint32_t)(generate_rare_event(4) ? length : MIN(length, 16)));
    params.is_largest = generate_integer(2);
    params.pads_short_slices = generate_integer(2);

    top_k_run runs[MAX_ISAS];
    FOR_EACH_ISA (isa) {
        top_k_run *run = &runs[isa];
        run->values =
            generate_result(&input, params.k, mm_get_type_size(input.type), &params.value_stride);
        run->indices = generate_result(&input, params.k, sizeof(intptr_t), &params.index_stride);
        params.values = run->values.array;
        params.indices = run->indices.array;
        run->params = params;
        run->status = mm_select_top_k(&input, &params);
    }

    ranked_element *elements = allocate((length + 1) * sizeof *elements);
    mm_status expected_status = MM_OK;
    for (intptr_t slice = 0; slice < slice_count; slice++) {
        const intptr_t count = sort_slice(elements, &input, slice, params.is_largest);
        if (count < params.k && !params.pads_short_slices) expected_status = MM_ERROR_EMPTY_SLICE;
        for (int isa = 0; isa < isa_count; isa++) {
            if (runs[isa].status == MM_OK) verify_slice(&runs[isa], &input, slice, elements, count);
        }
    }
    for (int isa = 0; isa < isa_count; isa++) {
        REQUIRE(runs[isa].status == expected_status);
        if (expected_status != MM_OK) continue;
        require_unwritten(runs[isa].values);
        require_unwritten(runs[isa].indices);
    }
    return 0;
}
