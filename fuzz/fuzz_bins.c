/* Fuzzes bins along any axes, each given by a count, a width or edges. */
#include "minmax/bins.h"
#include "support/groups.h"

enum { MAX_BINS = 200, MAX_RESULTS = 1 << 16 };

static int compare_edges(const void *a, const void *b) {
    return (*(const intptr_t *)a > *(const intptr_t *)b) -
           (*(const intptr_t *)a < *(const intptr_t *)b);
}

/* Writes the edges of the returned bins, of which there are at most `max_count`. */
static mm_bins generate_bins(intptr_t *edges, intptr_t length, intptr_t max_count) {
    mm_bins bins = {.count = 1 + generate_integer(max_count)};
    const uint32_t kind = generate_integer(3);
    if (kind == 0) {
        for (intptr_t i = 0; i <= bins.count; i++) edges[i] = i * length / bins.count;
    } else if (kind == 1) {
        bins.width = MAX(ceil_div(length, bins.count), 1);
        bins.count = ceil_div(length, bins.width);
        for (intptr_t i = 0; i <= bins.count; i++) edges[i] = MIN(i * bins.width, length);
    } else {
        for (intptr_t i = 0; i <= bins.count; i++)
            edges[i] = (intptr_t)(get_random_bits() % (length + 1));
        qsort(edges, bins.count + 1, sizeof *edges, compare_edges);
        bins.edge_size = 1 << generate_integer(4);
        while (bins.edge_size < 8 && (int64_t)length >> 8 * bins.edge_size) bins.edge_size *= 2;
        const intptr_t edge_count = bins.count + 1;
        const mm_array array =
            generate_array(1, &edge_count, 0, bins.edge_size, STRIDES_WITH_GAPS).array;
        bins.edges = array.data;
        bins.edge_stride = array.strides[0];
        for (intptr_t i = 0; i < edge_count; i++)
            memcpy(array.data + i * bins.edge_stride, &(int64_t){edges[i]}, bins.edge_size);
    }
    return bins;
}

/* Adds an axis to the first `length` entries of `groups`: the bin of each element, or -1. */
static void append_axis(intptr_t *groups, intptr_t length, intptr_t axis_length,
                        const intptr_t *edges, intptr_t bin_count) {
    for (intptr_t i = length - 1; i >= 0; i--) {
        const intptr_t outer_bin = groups[i];
        intptr_t *row = groups + i * axis_length;
        for (intptr_t k = 0; k < axis_length; k++) row[k] = -1;
        for (intptr_t bin = 0; bin < bin_count && outer_bin >= 0; bin++) {
            for (intptr_t k = edges[bin]; k < edges[bin + 1]; k++)
                row[k] = outer_bin * bin_count + bin;
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    start_run(bytes, size);
    const mm_input input = generate_grouped_input();
    if (!input.axes) return 0;
    const mm_outputs outputs = generate_grouped_outputs(input.type);
    const intptr_t slice_count = count_elements(input.ndim, input.shape, ~input.axes);
    const intptr_t length = count_elements(input.ndim, input.shape, input.axes);
    intptr_t *groups = allocate((length + 1) * sizeof *groups);

    mm_bins bins[MM_MAX_AXES];
    intptr_t result_shape[MM_MAX_AXES];
    memcpy(result_shape, input.shape, input.ndim * sizeof *result_shape);
    mm_bins *axis_bins = bins;
    intptr_t bin_count = 1;
    intptr_t outer_length = length > 0;
    FOR_EACH_BIT (axis, input.axes) {
        intptr_t edges[MAX_BINS + 1];
        const intptr_t max_count =
            MIN(MAX_BINS / MAX(bin_count, 1), MAX_RESULTS / (slice_count * bin_count + 1));
        *axis_bins = generate_bins(edges, input.shape[axis], MAX(max_count, 1));
        append_axis(groups, outer_length, input.shape[axis], edges, axis_bins->count);
        outer_length *= input.shape[axis];
        result_shape[axis] = axis_bins++->count;
        bin_count *= result_shape[axis];
    }

    output_check check;
    start_check(&check, &input, result_shape, &outputs, STRIDES_WITH_GAPS);
    const __auto_type reduce =
        outputs.items[0].op == MM_MEDIAN ? mm_reduce_bin_medians : mm_reduce_bins;
    FOR_EACH_ISA (isa) check.runs[isa].status = reduce(&input, bins, &check.runs[isa].outputs);
    verify_groups(&check, &input, groups, bin_count);
    return 0;
}
