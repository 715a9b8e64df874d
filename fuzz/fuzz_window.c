/* Fuzzes reductions over sliding windows. */
#include "support/verify.h"
#include "support/windows.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    start_run(bytes, size);
    const mm_input input = generate_input();
    window_set windows;
    generate_windows(&windows, &input);
    mm_outputs outputs = generate_outputs(input.type);
    generate_min_count(&outputs);
    int size_sum = 0;
    FOR_EACH_BIT (axis, input.axes) size_sum += (int)windows.geometry[axis].size;

    output_check check;
    start_check(&check, &input, windows.result_shape, &outputs, STRIDES_WITH_GAPS);
    FOR_EACH_ISA (isa) {
        mm_outputs *run_outputs = &check.runs[isa].outputs;
        check.runs[isa].status = mm_reduce_windows(&input, windows.geometry, run_outputs);
    }
    const intptr_t slice_count = count_elements(input.ndim, input.shape, ~input.axes);
    for (intptr_t position = 0; position < windows.count; position++) {
        const intptr_t length = list_window_elements(&windows, &input, position);
        for (intptr_t slice = 0; slice < slice_count; slice++) {
            slice_summary summary = summarize_slice(&input, slice, windows.indices, length);
            summary.float64_roundings += size_sum;
            verify_results(&check, slice, position, &summary);
        }
    }
    finish_check(&check);
    return 0;
}
