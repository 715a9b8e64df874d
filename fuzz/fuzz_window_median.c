/* Fuzzes the medians of windows. */
#include "support/verify.h"
#include "support/windows.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    start_run(bytes, size);
    const mm_input input = generate_input();
    if (input.type == MM_TIME) return 0;
    window_set windows;
    generate_windows(&windows, &input);
    mm_outputs outputs = generate_median_outputs(input.type);
    generate_min_count(&outputs);

    output_check check;
    start_check(&check, &input, windows.result_shape, &outputs, STRIDES_WITH_GAPS);
    FOR_EACH_ISA (isa)
        check.runs[isa].status =
            mm_reduce_window_medians(&input, windows.geometry, &check.runs[isa].outputs);
    const intptr_t slice_count = count_elements(input.ndim, input.shape, ~input.axes);
    for (intptr_t position = 0; position < windows.count; position++) {
        const intptr_t length = list_window_elements(&windows, &input, position);
        for (intptr_t slice = 0; slice < slice_count; slice++) {
            const slice_summary summary = summarize_slice(&input, slice, windows.indices, length);
            verify_results(&check, slice, position, &summary);
        }
    }
    finish_check(&check);
    return 0;
}
