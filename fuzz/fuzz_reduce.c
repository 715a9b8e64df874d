/* Fuzzes reductions along axes, under the cost model's tiling and under each forced one. */
#include "minmax/reduce.h"
#include "support/verify.h"

/* Whether the binding would offer the call to mm_try_reduce_contiguous. */
static bool is_contiguous_without_options(const mm_input *input, const mm_outputs *outputs) {
    const mm_output *output = &outputs->items[0];
    return input->ndim == 1 && input->axes && input->shape[0] > 0 &&
           input->array.strides[0] == mm_get_type_size(input->type) && !input->is_byte_swapped &&
           !input->mask_count && !input->skip && !input->has_nodata && outputs->count == 1 &&
           !outputs->min_count && !output->has_initial &&
           output->type == mm_get_result_type(output->op, input->type);
}

static mm_status reduce(const mm_input *input, mm_outputs *outputs) {
    if (is_contiguous_without_options(input, outputs) &&
        mm_try_reduce_contiguous(input->type, input->array.data, 1, input->shape[0], outputs))
        return MM_OK;
    return mm_reduce(input, outputs);
}

static int generate_tiling(void) {
    int tiling_count = 0;
    while (mm_get_tiling_name(tiling_count)) tiling_count++;
    return generate_integer(2) ? (int)generate_integer(tiling_count) : -1;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    start_run(bytes, size);
    mm_force_tiling(generate_tiling());
    const mm_input input = generate_input();
    mm_outputs outputs = generate_outputs(input.type);
    generate_min_count(&outputs);

    output_check check;
    start_check(&check, &input, NULL, &outputs, STRIDES_WITH_GAPS);
    FOR_EACH_ISA (isa) check.runs[isa].status = reduce(&input, &check.runs[isa].outputs);
    const intptr_t slice_count = count_elements(input.ndim, input.shape, ~input.axes);
    const intptr_t length = count_elements(input.ndim, input.shape, input.axes);
    for (intptr_t slice = 0; slice < slice_count; slice++) {
        const slice_summary summary = summarize_slice(&input, slice, NULL, length);
        verify_results(&check, slice, 0, &summary);
    }
    finish_check(&check);
    return 0;
}
