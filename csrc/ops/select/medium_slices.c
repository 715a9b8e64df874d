/* Slices that fit a buffer: each is copied there as keys, for a vectorized quickselect. */
#include "ops/select/results.h"

enum {
    MAX_BLOCK_SLICES = 64,
    /* Interleaved slices are read this wide, so that each cache line is loaded about once. */
    INTERLEAVED_BLOCK_BYTES = 4 * CACHE_LINE,
};

typedef struct {
    const mm_selection *selection;
    intptr_t key_stride;
    char *thread_memory;
    size_t thread_bytes;
} quickselect_plan;

typedef struct {
    char *keys, *key_scratch;
    mm_rank_request *requests;
    mm_block_results results;
    char *pack_buffers;
    uintptr_t end;
} thread_buffers;

INLINE thread_buffers carve_thread_buffers(const quickselect_plan *plan, uintptr_t next) {
    const mm_selection *selection = plan->selection;
    thread_buffers buffers;
    buffers.keys = mm_allocate_buffer(&next, selection->max_block_slices * plan->key_stride +
                                                 MM_KEY_PADDING_BYTES);
    buffers.key_scratch = mm_allocate_buffer(&next, plan->key_stride + MM_KEY_PADDING_BYTES);
    buffers.requests =
        mm_allocate_buffer(&next, 2 * selection->quantile_count * sizeof *buffers.requests);
    buffers.results = mm_carve_block_results(selection, &next);
    buffers.pack_buffers = mm_allocate_buffer(&next, mm_get_pack_bytes(&selection->packing));
    buffers.end = next;
    return buffers;
}

static void process_block(const void *context, const mm_slice_block *block, int thread) {
    const quickselect_plan *plan = context;
    const mm_selection *selection = plan->selection;
    const intptr_t length = selection->iter.reduction_length;
    const thread_buffers buffers =
        carve_thread_buffers(plan, (uintptr_t)plan->thread_memory + thread * plan->thread_bytes);
    const mm_block_results *results = &buffers.results;

    memset(results->summaries, 0, block->slice_count * sizeof *results->summaries);
    mm_tile tile;
    for (intptr_t begin = 0; begin < length; begin += tile.cols) {
        mm_load_row_tile(&tile, selection, block, buffers.pack_buffers, begin, length);
        selection->kernels->load_row_keys(&tile,
                                          buffers.keys + begin * selection->iter.element_size,
                                          plan->key_stride, results->summaries);
    }
    for (intptr_t slice = 0; slice < block->slice_count; slice++) {
        const int request_count = mm_request_ranks(selection, results, slice, buffers.requests);
        if (request_count == 0) continue;
        selection->key_kernels->select_ranks(buffers.keys + slice * plan->key_stride,
                                             buffers.key_scratch, length, buffers.requests,
                                             request_count);
        mm_store_requested_keys(selection, results, slice, buffers.requests, request_count);
    }
    mm_write_block_results(selection, block, results);
}

double mm_estimate_quickselect_cycles(const mm_selection *selection) {
    const intptr_t length = selection->iter.reduction_length;
    const int log2_length = 64 - __builtin_clzll((uint64_t)length | 1);
    const int log2_quantiles = 32 - __builtin_clz(selection->quantile_count);
    const double vector_count = (double)length / MIN(selection->key_kernels->lane_count, 8);
    return vector_count * (3 + 2 * log2_quantiles) + 50 * selection->quantile_count +
           40 * log2_quantiles * MAX(log2_length - 2, 1);
}

static intptr_t choose_block_slices(const mm_selection *selection, intptr_t key_stride) {
    const mm_iter *iter = &selection->iter;
    if (iter->slice_count == 1) return 1;
    intptr_t slice_count = MIN(L1_BUDGET_BYTES / 2 / key_stride, MAX_BLOCK_SLICES);
    if (mm_has_interleaved_slices(selection)) {
        const intptr_t cached_count =
            MIN(INTERLEAVED_BLOCK_BYTES / iter->element_size, L2_BUDGET_BYTES / key_stride);
        const intptr_t line_count =
            MIN(CACHE_LINE / iter->element_size, MM_MAX_KEY_BUFFER_BYTES / key_stride);
        slice_count = MIN(MAX(cached_count, line_count), MAX_BLOCK_SLICES);
        if (slice_count > 16) slice_count &= -16; /* whole vectors for the transposition */
    }
    return MIN(slice_count, ceil_div(iter->slice_count, selection->runner->thread_count));
}

void mm_select_medium_slices(mm_selection *selection, double cycles) {
    const mm_iter *iter = &selection->iter;
    MM_ASSERT(iter->reduction_length <= MM_MAX_KEY_BUFFER_BYTES / iter->element_size);
    quickselect_plan plan = {
        .selection = selection,
        .key_stride =
            (intptr_t)round_up_to_cache_line(MAX(iter->reduction_length, 1) * iter->element_size),
    };
    mm_divide_into_blocks(selection, choose_block_slices(selection, plan.key_stride));
    mm_plan_row_tiles(selection,
                      L1_BUDGET_BYTES / (selection->max_block_slices * iter->element_size));
    plan.thread_bytes = carve_thread_buffers(&plan, 0).end;
    plan.thread_memory = mm_reserve_workspace(selection->runner,
                                              selection->runner->thread_count * plan.thread_bytes);
    if (plan.thread_memory)
        mm_process_blocks(selection, selection->block_count, cycles, process_block, &plan);
}
