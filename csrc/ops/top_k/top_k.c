/* Short slices are selected one in each lane: see kernels/top_k/columns.h. Any other slice collects
   candidates tile by tile: see kernels/top_k/rows.h. If it has several shards, their candidates are
   concatenated in order and pruned again. */
#include "minmax/top_k.h"

#include <math.h>

#include "dispatch/isa.h"
#include "iter/slice_tiling.h"
#include "kernels/top_k/kernels.h"

MM_DEFINE_KERNEL_LOOKUP(top_k)

enum {
    /* Each tile of ascending input adds MM_TOP_K_GROUP_SIZE * k candidates, and one costs as much
       as summarizing about 64 elements. With this ratio of tile length to k, both take equally
       long. */
    MIN_ELEMENTS_PER_RESULT = 64 * MM_TOP_K_GROUP_SIZE,
    MAX_K_FOR_L2_TILE = 32, /* a packed tile is larger above this, for the same reason */
    MIN_TILE_ELEMENTS = 1 << 16,
    MAX_TILE_ELEMENTS = 1 << 23,
    MAX_PACKED_BYTES = 512 * KIB,
    MAX_BLOCK_CANDIDATE_BYTES = 512 * KIB,
};

/* The cost model. */
#define ROW_CYCLES 250.0         /* to bound and finish one slice */
#define ROW_RESULT_CYCLES 50.0   /* to collect and sort one result */
#define ROW_VECTOR_CYCLES 2.0    /* to summarize one vector */
#define COLUMN_VECTOR_CYCLES 6.0 /* to transpose one vector and compute its keys */
#define COLUMN_STEP_CYCLES 2.0   /* for one vector in one step of the selection sort */
#define COLUMN_RESULT_CYCLES 6.0 /* to store one result */

typedef struct {
    mm_runner runner;
    mm_slice_tiling tiling;
    const mm_top_k_params *params;
    const mm_top_k_kernels *kernels;

    /* The workspace has a region for each thread, and then a set of candidate lists for each
       thread, or for each shard if blocks have several. */
    char *thread_memory, *list_sets;
    size_t thread_bytes, list_set_bytes;
    size_t summary_bytes, key_bytes;
    intptr_t list_capacity, sort_capacity;
} top_k_context;

/* The kernels for a tile of `cols` columns. */
INLINE const mm_top_k_kernels *select_kernels(const mm_top_k_kernels *kernels, intptr_t cols) {
    while (cols < kernels->lanes) kernels = kernels->narrower;
    return kernels;
}

static mm_top_k_output get_output(const top_k_context *context, const mm_shard *shard) {
    return (mm_top_k_output){
        .values = context->params->values.data + shard->slice_offsets[0],
        .indices = context->params->indices.data + shard->slice_offsets[1],
        .value_slice_stride = context->tiling.slice_strides[0],
        .index_slice_stride = context->tiling.slice_strides[1],
    };
}

/* It starts with the pack buffers. */
INLINE char *get_thread_memory(const top_k_context *context, int thread) {
    return context->thread_memory + thread * context->thread_bytes;
}

/* ---- A slice in each column ---- */

static void select_shard_columns(void *argument, const mm_shard *shard, int thread) {
    top_k_context *context = argument;
    char *buffers = get_thread_memory(context, thread);
    char *scratch = buffers + mm_get_pack_bytes(&context->tiling.packing);
    const mm_top_k_output output = get_output(context, shard);
    mm_tile tile;
    mm_load_shard_tile(&tile, &context->tiling, shard, 0, buffers);
    const mm_top_k_kernels *kernels = select_kernels(context->kernels, tile.cols);
    if (!kernels->select_columns(context->params, &tile, &output, scratch))
        mm_record_failure(&context->runner, MM_ERROR_EMPTY_SLICE, 0);
    mm_should_continue(&context->runner, thread, tile.rows * tile.cols);
}

static void run_columns(top_k_context *context, double cycles) {
    mm_runner *runner = &context->runner;
    mm_slice_tiling *tiling = &context->tiling;
    const intptr_t max_elements = L1_BUDGET_BYTES / tiling->iter.element_size;
    const mm_tile_limits limits = {
        .max_elements = max_elements,
        .max_packed_elements = max_elements,
        .max_slices = max_elements,
        .is_transposed = true,
    };
    mm_size_slice_tiles(tiling, &limits);
    mm_schedule_shards(tiling, runner->thread_count, cycles, INTPTR_MAX);
    context->thread_bytes =
        mm_get_pack_bytes(&tiling->packing) + 2 * CACHE_LINE * tiling->tile_length;
    context->thread_memory =
        mm_reserve_workspace(runner, tiling->thread_count * context->thread_bytes);
    if (context->thread_memory) mm_for_each_shard(runner, tiling, select_shard_columns, context);
}

/* ---- A slice in each row ---- */

/* The values come last, and are padded for vector loads. */
static uint64_t get_list_bytes(int64_t capacity, int size) {
    return (capacity * (sizeof(intptr_t) + (uint64_t)size) + 2 * CACHE_LINE - 1) & -CACHE_LINE;
}

static mm_candidates make_empty_list(char *memory, intptr_t capacity) {
    return (mm_candidates){.indices = (intptr_t *)memory,
                           .values = memory + capacity * sizeof(intptr_t)};
}

/* Whether each slice is complete before the next one starts, so that they can share one list. */
INLINE bool reuses_list(const top_k_context *context) { return context->tiling.tile_count == 1; }

/* Each list is a cache line with its mm_candidates, and then its arrays. */
static mm_candidates *get_list(const top_k_context *context, intptr_t set_index, intptr_t row) {
    const size_t list_bytes =
        CACHE_LINE + get_list_bytes(context->list_capacity, context->tiling.iter.element_size);
    char *list_set = context->list_sets + set_index * context->list_set_bytes;
    return (mm_candidates *)(list_set + (reuses_list(context) ? 0 : row * list_bytes));
}

static mm_top_k_scratch make_selector(top_k_context *context, int thread) {
    char *summary =
        get_thread_memory(context, thread) + mm_get_pack_bytes(&context->tiling.packing);
    char *keys = summary + context->summary_bytes;
    const mm_candidates sorted = make_empty_list(keys + context->key_bytes, context->sort_capacity);
    return (mm_top_k_scratch){context->params, &context->runner, thread, summary, keys, sorted};
}

static void store_padded_result(const top_k_context *context, mm_top_k_scratch selector,
                                mm_candidates *list, const mm_top_k_output *output, intptr_t row) {
    mm_top_k_params params = *context->params;
    char *values = output->values + row * output->value_slice_stride;
    char *indices = output->indices + row * output->index_slice_stride;
    for (intptr_t rank = list->count; rank < params.k; rank++) {
        memset(values + rank * params.value_stride, 0, context->tiling.iter.element_size);
        memcpy(indices + rank * params.index_stride, &(intptr_t){-1}, sizeof(intptr_t));
    }
    params.k = list->count;
    selector.params = &params;
    context->kernels->store_result(&selector, list, output, row);
}

static void finish_slice(top_k_context *context, mm_top_k_scratch *selector, mm_candidates *list,
                         const mm_top_k_output *output, intptr_t row) {
    if (list->count >= context->params->k)
        context->kernels->store_result(selector, list, output, row);
    else if (context->params->pads_short_slices)
        store_padded_result(context, *selector, list, output, row);
    else mm_record_failure(&context->runner, MM_ERROR_EMPTY_SLICE, 0);
}

static void select_shard_rows(void *argument, const mm_shard *shard, int thread) {
    top_k_context *context = argument;
    const mm_slice_tiling *tiling = &context->tiling;
    const bool is_whole_block = tiling->shard_count == 1;
    const mm_top_k_output output = get_output(context, shard);
    mm_top_k_scratch selector = make_selector(context, thread);
    for (intptr_t tile_index = shard->tile_begin; tile_index < shard->tile_end; tile_index++) {
        mm_tile tile;
        const intptr_t first_index = mm_load_shard_tile(&tile, tiling, shard, tile_index,
                                                        get_thread_memory(context, thread));
        const mm_top_k_kernels *kernels = select_kernels(context->kernels, tile.cols);
        for (intptr_t row = 0; row < tile.rows; row++) {
            mm_candidates *list = get_list(context, is_whole_block ? thread : shard->index, row);
            if (tile_index == shard->tile_begin)
                *list = make_empty_list((char *)list + CACHE_LINE, context->list_capacity);
            kernels->collect_row(&selector, list, &tile, row, first_index);
            if (tile_index + 1 < shard->tile_end) continue;
            if (is_whole_block) finish_slice(context, &selector, list, &output, row);
            else kernels->prune(&selector, list);
        }
        if (!mm_should_continue(&context->runner, thread, tile.rows * tile.cols)) return;
    }
}

static void merge_block_shards(void *argument, intptr_t block_index, int thread) {
    top_k_context *context = argument;
    const mm_slice_tiling *tiling = &context->tiling;
    const int size = tiling->iter.element_size;
    mm_shard shard;
    mm_locate_shard(&shard, tiling, block_index * tiling->shard_count);
    const mm_top_k_output output = get_output(context, &shard);
    mm_top_k_scratch selector = make_selector(context, thread);
    for (intptr_t row = 0; row < shard.slice_count; row++) {
        mm_candidates *dst = get_list(context, shard.index, row);
        for (intptr_t i = 1; i < tiling->shard_count; i++) {
            const mm_candidates *src = get_list(context, shard.index + i, row);
            if (dst->count + src->count > context->list_capacity)
                context->kernels->prune(&selector, dst);
            memcpy(dst->values + dst->count * size, src->values, src->count * size);
            memcpy(dst->indices + dst->count, src->indices, src->count * sizeof *src->indices);
            dst->count += src->count;
            if (!mm_should_continue(&context->runner, thread, src->count)) return;
        }
        finish_slice(context, &selector, dst, &output, row);
    }
}

/* Sizes are computed in 64 bits: with a large k they may exceed a 32-bit address space. */
static bool reserve_row_workspace(top_k_context *context, uint64_t list_bytes) {
    const mm_slice_tiling *tiling = &context->tiling;
    const int thread_count = tiling->thread_count;
    const int size = tiling->iter.element_size;
    const int64_t k = context->params->k;
    const uint64_t summary_bytes =
        (mm_get_summary_capacity(k, tiling->tile_length) * size + CACHE_LINE) & -CACHE_LINE;
    const uint64_t key_bytes =
        (mm_get_key_capacity(k, tiling->iter.reduction_length) * size + CACHE_LINE) & -CACHE_LINE;
    const uint64_t thread_bytes = mm_get_pack_bytes(&tiling->packing) + summary_bytes + key_bytes +
                                  get_list_bytes(context->sort_capacity, size);
    const uint64_t list_set_bytes = (reuses_list(context) ? 1 : tiling->block_slices) * list_bytes;
    const intptr_t set_count =
        tiling->shard_count == 1 ? thread_count : tiling->block_count * tiling->shard_count;
    const double total_bytes =
        (double)thread_bytes * thread_count + (double)list_set_bytes * (double)set_count;
    context->thread_memory = mm_reserve_workspace(
        &context->runner, total_bytes < (double)PTRDIFF_MAX ? (size_t)total_bytes : SIZE_MAX);
    if (!context->thread_memory) return false;
    context->summary_bytes = (size_t)summary_bytes;
    context->key_bytes = (size_t)key_bytes;
    context->thread_bytes = (size_t)thread_bytes;
    context->list_set_bytes = (size_t)list_set_bytes;
    context->list_sets = get_thread_memory(context, thread_count);
    return true;
}

static void run_rows(top_k_context *context, double cycles) {
    mm_runner *runner = &context->runner;
    mm_slice_tiling *tiling = &context->tiling;
    const int size = tiling->iter.element_size;
    const int64_t k = context->params->k;
    const intptr_t length = tiling->iter.reduction_length;
    context->list_capacity = (intptr_t)mm_get_candidate_capacity(k, length);
    context->sort_capacity = (intptr_t)MAX(k, MM_TOP_K_MAX_LANE_RANK);
    const uint64_t list_bytes = CACHE_LINE + get_list_bytes(context->list_capacity, size);

    const intptr_t preferred_length =
        k > length / MIN_ELEMENTS_PER_RESULT ? length : (intptr_t)k * MIN_ELEMENTS_PER_RESULT;
    const mm_tile_limits limits = {
        .max_elements = CLAMP(preferred_length, MIN_TILE_ELEMENTS, MAX_TILE_ELEMENTS),
        .max_packed_elements = (k <= MAX_K_FOR_L2_TILE ? L2_BUDGET_BYTES : MAX_PACKED_BYTES) / size,
        .max_slices = (intptr_t)MAX(MAX_BLOCK_CANDIDATE_BYTES / list_bytes, 1),
        .min_run_length = INTPTR_MAX,
    };
    mm_size_slice_tiles(tiling, &limits);
    mm_schedule_shards(tiling, runner->thread_count, cycles, preferred_length);
    if (!reserve_row_workspace(context, list_bytes)) return;
    mm_for_each_shard(runner, tiling, select_shard_rows, context);
    if (tiling->shard_count > 1)
        mm_parallel_for(runner, tiling->block_count, merge_block_shards, context);
}

/* ---- The choice between them. Both estimates are for one slice. ---- */

static double estimate_row_cycles(const top_k_context *context) {
    const double vector_count =
        (double)context->tiling.iter.reduction_length / context->kernels->lanes;
    return ROW_CYCLES + ROW_RESULT_CYCLES * (double)context->params->k +
           ROW_VECTOR_CYCLES * vector_count;
}

static double estimate_column_cycles(const top_k_context *context) {
    const mm_slice_tiling *tiling = &context->tiling;
    const intptr_t length = tiling->iter.reduction_length;
    const bool may_pad =
        context->params->pads_short_slices && mm_get_filter_kind(tiling->iter.input) != FILTER_NONE;
    if (tiling->outer_run_dim >= 0 || length > MM_TOP_K_MAX_LANE_RANK || may_pad) return INFINITY;
    const int lanes =
        select_kernels(context->kernels, tiling->iter.dims[tiling->slice_dim].length)->lanes;
    const double k = (double)context->params->k;
    return COLUMN_RESULT_CYCLES * k +
           (COLUMN_VECTOR_CYCLES + COLUMN_STEP_CYCLES * k) * (double)length / lanes;
}

mm_status mm_select_top_k(const mm_input *input, const mm_top_k_params *params) {
    MM_ASSERT(params->k >= 0 && !input->index_strides && !input->first_index);
    if (params->k == 0) return MM_OK;
    intptr_t length = 1;
    for (int axis = 0; axis < input->ndim; axis++) {
        if (mm_is_reduced(input, axis)) length *= input->shape[axis];
        else if (input->shape[axis] == 0) return MM_OK;
    }
    if (length < params->k) return MM_ERROR_EMPTY_SLICE;

    const mm_isa *isa = mm_get_active_isa();
    top_k_context context;
    context.params = params;
    context.kernels = mm_get_top_k_kernels(isa, input->type);
    mm_iter_params iter_params;
    mm_init_iter_params(&iter_params, input, isa->copy_kernels);
    iter_params.tracks_indices = true;
    mm_add_slice_array(&iter_params, params->values);
    mm_add_slice_array(&iter_params, params->indices);
    mm_init_slice_tiling(&context.tiling, &iter_params);

    const double row_cycles = estimate_row_cycles(&context);
    const double column_cycles = estimate_column_cycles(&context);
    const double cycles = MIN(row_cycles, column_cycles) * (double)context.tiling.iter.slice_count;
    mm_start_runner(&context.runner, input->poll_signals, cycles);
    if (column_cycles < row_cycles) run_columns(&context, cycles);
    else run_rows(&context, cycles);
    return mm_finish_runner(&context.runner, NULL);
}
