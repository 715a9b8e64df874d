/* Fuzzes medians and quantiles, under the cost model's algorithm and under each forced one. */
#include "minmax/quantile.h"
#include "support/verify.h"

enum { MAX_QUANTILES = 12 };

static void fuzz_median(const mm_input *input, intptr_t slice_count, intptr_t length) {
    mm_outputs outputs = generate_median_outputs(input->type);
    generate_min_count(&outputs);
    output_check check;
    start_check(&check, input, NULL, &outputs, STRIDES_WITH_GAPS);
    FOR_EACH_ISA (isa) check.runs[isa].status = mm_reduce_median(input, &check.runs[isa].outputs);
    for (intptr_t slice = 0; slice < slice_count; slice++) {
        const slice_summary summary = summarize_slice(input, slice, NULL, length);
        verify_results(&check, slice, 0, &summary);
    }
    finish_check(&check);
}

/* Whether `result` is the quantile of `slice` by the method "lower", or 0 if `slice` is empty. */
static bool is_lower_quantile(number result, double probability, const mm_input *input,
                              intptr_t slice, intptr_t length) {
    intptr_t valid_count = 0;
    intptr_t below_count = 0;
    intptr_t tie_count = 0;
    for (intptr_t i = 0; i < length; i++) {
        number value;
        if (!read_element(input, slice, i, &value)) continue;
        if (isnan(value)) return isnan(result);
        valid_count++;
        below_count += value < result;
        tie_count += value == result;
    }
    if (valid_count == 0) return result == 0;
    const intptr_t rank = (intptr_t)(probability * (double)(valid_count - 1));
    return below_count <= rank && rank < below_count + tie_count;
}

static void fuzz_quantiles(const mm_input *input, intptr_t slice_count, intptr_t length) {
    double probabilities[MAX_QUANTILES];
    const intptr_t count = 1 + generate_integer(MAX_QUANTILES);
    for (intptr_t i = 0; i < count; i++) probabilities[i] = generate_integer(201) / 200.0;
    const mm_quantile_params params = {MM_QUANTILE_LOWER, probabilities, count, input->ndim};

    /* The results are in C order, with the probabilities innermost. */
    const int size = mm_get_type_size(input->type);
    intptr_t strides[MM_MAX_AXES + 1];
    intptr_t bytes = count * size;
    strides[input->ndim] = size;
    for (int axis = input->ndim - 1; axis >= 0; axis--) {
        strides[axis] = mm_is_reduced(input, axis) ? 0 : bytes;
        bytes *= mm_is_reduced(input, axis) ? 1 : input->shape[axis];
    }
    FOR_EACH_ISA (isa) {
        char *results = allocate(bytes);
        mm_outputs outputs = {
            .count = 1,
            .items = {{MM_MIN, input->type, {results, strides}, .empty_policy = MM_EMPTY_FILL}}};
        REQUIRE(mm_reduce_quantiles(input, &params, &outputs) == MM_OK);
        for (intptr_t i = 0; i < slice_count * count; i++) {
            const number result =
                decode_value(load_bits(results + i * size, input->type, false), input->type);
            REQUIRE(is_lower_quantile(result, probabilities[i % count], input, i / count, length));
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    start_run(bytes, size);
    mm_force_selection_algorithm(generate_integer(MM_SELECT_FAILED_SAMPLING + 1));
    const bool prefers_median = generate_integer(2);
    const mm_input input = generate_input();
    const intptr_t slice_count = count_elements(input.ndim, input.shape, ~input.axes);
    const intptr_t length = count_elements(input.ndim, input.shape, input.axes);
    if (prefers_median && input.type != MM_TIME) fuzz_median(&input, slice_count, length);
    else fuzz_quantiles(&input, slice_count, length);
    return 0;
}
