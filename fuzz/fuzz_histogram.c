/* Fuzzes histograms against a binary search of the edges. */
#include "minmax/histogram.h"
#include "support/elements.h"
#include "support/generate.h"

enum { MAX_BINS = 1000, MAX_COUNTS = 1 << 18 };

/* A value of the input's type, so that elements lie on the edges, or an arbitrary double. */
static double generate_limit(mm_type input_type) {
    const mm_type type = generate_rare_event(4) ? MM_FLOAT64 : input_type;
    const double limit = (double)decode_value(generate_value(type), type);
    return isfinite(limit) ? limit : 0;
}

static void count_slice(intptr_t *counts, const mm_input *input, intptr_t slice,
                        const mm_histogram_params *params) {
    const intptr_t length = count_elements(input->ndim, input->shape, input->axes);
    for (intptr_t index = 0; index < length; index++) {
        number value;
        if (!read_element(input, slice, index, &value)) continue;
        const double x = (double)value;
        if (!(x >= params->edges[0] && x <= params->edges[params->bin_count])) continue;
        intptr_t low = 0;
        intptr_t high = params->bin_count;
        while (high - low > 1) {
            const intptr_t middle = (low + high) / 2;
            if (x < params->edges[middle]) high = middle;
            else low = middle;
        }
        counts[low]++;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    start_run(bytes, size);
    const mm_input input = generate_input();
    const intptr_t slice_count = count_elements(input.ndim, input.shape, ~input.axes);
    const intptr_t max_bins = CLAMP(MAX_COUNTS / (slice_count + 1), 1, MAX_BINS);
    const intptr_t bin_count = 1 + generate_integer(generate_integer(2) ? (uint32_t)max_bins : 8);
    const double first_limit = generate_limit(input.type);
    const double second_limit =
        generate_integer(2) ? generate_limit(input.type) : first_limit + generate_integer(300);
    double *edges = allocate((bin_count + 1) * sizeof *edges);
    if (!mm_compute_histogram_edges(edges, bin_count, MIN(first_limit, second_limit),
                                    MAX(first_limit, second_limit)))
        return 0;

    intptr_t strides[MM_MAX_AXES];
    intptr_t total_bytes = bin_count * sizeof(intptr_t);
    for (int axis = input.ndim - 1; axis >= 0; axis--) {
        strides[axis] = mm_is_reduced(&input, axis) ? 0 : total_bytes;
        if (!mm_is_reduced(&input, axis)) total_bytes *= input.shape[axis];
    }
    mm_histogram_params params = {.bin_count = bin_count, .edges = edges};
    intptr_t *expected_counts = allocate(total_bytes);
    for (intptr_t slice = 0; slice < slice_count; slice++)
        count_slice(expected_counts + slice * bin_count, &input, slice, &params);
    FOR_EACH_ISA (isa) {
        params.counts = (mm_array){allocate(total_bytes), strides};
        REQUIRE(mm_compute_histogram(&input, &params) == MM_OK);
        REQUIRE(memcmp(params.counts.data, expected_counts, total_bytes) == 0);
    }
    return 0;
}
