#include "ops/select/median.h"

#include "ops/select/search.h"

INLINE size_t get_key_buffer_bytes(intptr_t count, int size) {
    return round_up_to_cache_line(count * size) + MM_KEY_PADDING_BYTES;
}

INLINE bool is_long(intptr_t count, int size) {
    return count > MM_MAX_MEDIAN_COPY_BYTES >> __builtin_ctz(size);
}

size_t mm_get_median_scratch_bytes(mm_type type, intptr_t max_count) {
    const int size = mm_get_type_size(type);
    if (is_long(max_count, size)) return MM_LONG_SLICE_SCRATCH_BYTES;
    return 2 * get_key_buffer_bytes(max_count, size);
}

NOINLINE mm_value compute_long_median(const mm_isa *isa, mm_type type, const char *elements,
                                      intptr_t count, char *scratch, mm_runner *runner,
                                      int thread) {
    const intptr_t stride = mm_get_type_size(type);
    const intptr_t result_stride = 0;
    mm_value result = 0;
    const mm_input input = {
        .array = {(char *)elements, &stride},
        .type = type,
        .ndim = 1,
        .shape = &count,
        .axes = BIT(0),
    };
    const mm_outputs outputs = {
        .count = 1,
        .items = {{MM_MEDIAN, mm_get_result_type(MM_MEDIAN, type),
                   .array = {(char *)&result, &result_stride}}},
    };
    mm_selection selection;
    mm_init_selection(&selection, isa, &input, &mm_median_params, &outputs);
    mm_start_batch(&selection, 0);
    selection.runner = runner;
    mm_select_long_slice(&selection, scratch, thread);
    return result;
}

mm_value mm_compute_median(const mm_isa *isa, mm_type type, const char *elements, intptr_t count,
                           char *scratch, mm_runner *runner, int thread) {
    MM_ASSERT(count > 0);
    const int size = mm_get_type_size(type);
    if (is_long(count, size))
        return compute_long_median(isa, type, elements, count, scratch, runner, thread);

    const mm_select_kernels *kernels = mm_get_select_kernels(isa, type);
    mm_tile tile;
    mm_init_tile(&tile, elements, 0, 1, count, (mm_filter){.kind = FILTER_NONE});
    mm_slice_summary summary = {0, false};
    kernels->load_row_keys(&tile, scratch, 0, &summary);

    const int64_t nan_key = mm_get_max_key(size);
    mm_rank_request requests[] = {{(count - 1) / 2, nan_key, 0}, {count / 2, nan_key, 0}};
    if (!summary.has_nan)
        mm_get_key_kernels(isa, size)->select_ranks(
            scratch, scratch + get_key_buffer_bytes(count, size), count, requests, 2);

    double weight = 0.5;
    const mm_quantile_operands operands = {scratch, scratch + sizeof(int64_t),
                                           count % 2 ? NULL : &weight};
    mm_copy_element(operands.lower_keys, &requests[0].key, size);
    mm_copy_element(operands.upper_keys, &requests[1].key, size);
    mm_value result = 0;
    kernels->store_interpolated((char *)&result, &operands, 1);
    mm_should_continue(runner, thread, count);
    return result;
}
