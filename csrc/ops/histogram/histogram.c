/* A vector kernel maps a batch of elements to slots, and a scalar loop increments their counters.

   A long slice has private 32-bit counters in each thread, which are added to the result after each
   shard. A slice that is short for its number of bins is counted in the result itself. */
#include "minmax/histogram.h"

#include "dispatch/isa.h"
#include "iter/slice_tiling.h"
#include "ops/histogram/edges.h"

MM_DEFINE_KERNEL_LOOKUP(histogram)

enum {
    MAX_REPLICATED_SLOTS = 1 << 14,
    MAX_PRIVATE_SLOTS = 1 << 18,
    MAX_COUNTER_BYTES = 2 * MIB, /* for each thread */
    /* These amortize the clearing and the flushing of private counters. */
    MIN_PRIVATE_LENGTH = 256,
    MIN_ELEMENTS_PER_SLOT = 8,

    MAX_TILE_ELEMENTS = 1 << 14,
    MAX_TILES_PER_FLUSH = UINT32_MAX / MAX_TILE_ELEMENTS,
    MIN_RUN_LENGTH = 128,
    CYCLES_PER_ELEMENT = 2,
};

typedef struct {
    mm_runner runner;
    mm_slice_tiling tiling;
    const mm_histogram_params *params;
    const mm_histogram_kernels *kernels;
    mm_slot_map map;
    intptr_t counters_per_slice; /* 0 without private counters */
    intptr_t replica_stride;     /* in counters; 0 if there is one replica */
    char *workspace;             /* for each thread: pack buffers, then counters */
    size_t bytes_per_thread;
} histogram_context;

static void increment_counts(intptr_t *counts, uint32_t bin_count, const uint32_t *slots,
                             intptr_t count) {
    for (intptr_t i = 0; i < count; i++)
        counts[MIN(slots[i], bin_count - 1)] += slots[i] < bin_count;
}

INLINE intptr_t *get_counts(const histogram_context *context, const mm_shard *shard, intptr_t row) {
    return (intptr_t *)(context->params->counts.data + shard->slice_offsets[0] +
                        row * context->tiling.slice_strides[0]);
}

static void count_row(const histogram_context *context, const mm_tile *tile, intptr_t row,
                      mm_counters counters, intptr_t *counts) {
    const mm_histogram_kernels *kernels = context->kernels;
    const mm_slot_map *map = &context->map;
    const char *data = tile->data + row * tile->row_stride;
    /* NaN and the infinities are outside every range, so `skip` needs no test. */
    const bool has_filter = tile->mask || tile->filter.has_nodata;
    if (map->rule == SLOT_RULE_INTEGER && !has_filter) {
        kernels->count_integers(counters, data, tile->cols, map);
        return;
    }
    _Alignas(CACHE_LINE) uint32_t slots[MM_MAX_SLOT_BATCH];
    for (intptr_t col = 0; col < tile->cols; col += MM_MAX_SLOT_BATCH) {
        const intptr_t count = MIN(MM_MAX_SLOT_BATCH, tile->cols - col);
        kernels->compute_slots[map->rule](slots, data + col * context->tiling.iter.element_size,
                                          count, map);
        if (has_filter) kernels->discard_excluded(slots, tile, row, col, count, map->slot_count);
        if (context->counters_per_slice) kernels->count_slots(counters, slots, count);
        else increment_counts(counts, map->slot_count, slots, count);
    }
}

/* Adds the private counters of one slice to `counts`. */
static void flush_counters(const histogram_context *context, intptr_t *counts, uint32_t *counters) {
    const mm_slot_map *map = &context->map;
    const intptr_t slot_count = map->slot_count;
    const intptr_t last_bin = context->params->bin_count - 1;
    const bool is_shared = context->tiling.shard_count > 1;
    for (int r = 1; r < MM_REPLICA_COUNT && context->replica_stride; r++) {
        const uint32_t *replica = counters + r * context->replica_stride;
        for (intptr_t slot = 0; slot < slot_count; slot++) counters[slot] += replica[slot];
    }
    intptr_t bin = 0;
    for (intptr_t slot = 0; slot < slot_count; slot++) {
        if (!counters[slot]) continue;
        if (map->rule == SLOT_RULE_INTEGER) {
            const double value = (double)(map->first_integer + slot);
            while (bin < last_bin && value >= map->edges[bin + 1]) bin++;
        } else {
            bin = slot;
        }
        if (is_shared) __atomic_fetch_add(&counts[bin], counters[slot], __ATOMIC_RELAXED);
        else counts[bin] += counters[slot];
    }
}

static void count_shard(void *argument, const mm_shard *shard, int thread) {
    histogram_context *context = argument;
    const mm_slice_tiling *tiling = &context->tiling;
    char *buffers = context->workspace + thread * context->bytes_per_thread;
    uint32_t *counters = (uint32_t *)(buffers + mm_get_pack_bytes(&tiling->packing));
    for (intptr_t tile_index = shard->tile_begin; tile_index < shard->tile_end;) {
        const intptr_t flush_index =
            tile_index + MIN(shard->tile_end - tile_index, MAX_TILES_PER_FLUSH);
        memset(counters, 0, shard->slice_count * context->counters_per_slice * sizeof *counters);
        for (; tile_index < flush_index; tile_index++) {
            mm_tile tile;
            mm_load_shard_tile(&tile, tiling, shard, tile_index, buffers);
            for (intptr_t row = 0; row < tile.rows; row++) {
                const mm_counters row_counters = {counters + row * context->counters_per_slice,
                                                  context->replica_stride};
                count_row(context, &tile, row, row_counters, get_counts(context, shard, row));
            }
            if (!mm_should_continue(&context->runner, thread, tile.rows * tile.cols)) return;
        }
        for (intptr_t row = 0; row < shard->slice_count && context->counters_per_slice; row++) {
            flush_counters(context, get_counts(context, shard, row),
                           counters + row * context->counters_per_slice);
        }
    }
}

/* Sets the slot map and the layout of the private counters. */
static void plan_counters(histogram_context *context, mm_type type) {
    const intptr_t length = context->tiling.iter.reduction_length;
    const intptr_t max_slots =
        length < MIN_PRIVATE_LENGTH ? 0 : MIN(length / MIN_ELEMENTS_PER_SLOT, MAX_PRIVATE_SLOTS);
    context->map = mm_choose_slot_map(context->params, type, max_slots);
    context->counters_per_slice = 0;
    context->replica_stride = 0;
    if (context->map.slot_count > (size_t)max_slots) return;

    /* An odd number of cache lines keeps the replicas of a counter in different cache sets. */
    const size_t replica_bytes = (context->map.slot_count + 1) * sizeof(uint32_t);
    context->counters_per_slice =
        (round_up_to_cache_line(replica_bytes) | CACHE_LINE) / sizeof(uint32_t);
    if (context->map.slot_count > MAX_REPLICATED_SLOTS) return;
    context->replica_stride = context->counters_per_slice;
    context->counters_per_slice *= MM_REPLICA_COUNT;
}

mm_status mm_compute_histogram(const mm_input *input, const mm_histogram_params *params) {
    MM_ASSERT(params->bin_count > 0 && params->bin_count <= MM_MAX_HISTOGRAM_BINS);
    double cycles = CYCLES_PER_ELEMENT;
    for (int axis = 0; axis < input->ndim; axis++) {
        if (input->shape[axis] == 0) return MM_OK;
        cycles *= (double)input->shape[axis];
    }

    const mm_isa *isa = mm_get_active_isa();
    histogram_context context;
    mm_runner *runner = &context.runner;
    mm_slice_tiling *tiling = &context.tiling;
    mm_start_runner(runner, input->poll_signals, cycles);
    context.params = params;
    context.kernels = mm_get_histogram_kernels(isa, input->type);
    mm_iter_params iter_params;
    mm_init_iter_params(&iter_params, input, isa->copy_kernels);
    mm_add_slice_array(&iter_params, params->counts);
    mm_init_slice_tiling(tiling, &iter_params);
    plan_counters(&context, input->type);

    const intptr_t counter_bytes = context.counters_per_slice * sizeof(uint32_t);
    const mm_tile_limits limits = {
        .max_elements = MAX_TILE_ELEMENTS,
        .max_packed_elements = PACK_BUFFER_BYTES / tiling->iter.element_size,
        .max_slices = MAX_COUNTER_BYTES / MAX(counter_bytes, 1),
        .min_run_length = MIN_RUN_LENGTH,
    };
    mm_size_slice_tiles(tiling, &limits);
    const intptr_t min_shard_length =
        counter_bytes ? (intptr_t)context.map.slot_count * MIN_ELEMENTS_PER_SLOT : INTPTR_MAX;
    mm_schedule_shards(tiling, runner->thread_count, cycles, min_shard_length);

    context.bytes_per_thread =
        mm_get_pack_bytes(&tiling->packing) + tiling->block_slices * counter_bytes;
    context.workspace =
        mm_reserve_workspace(runner, tiling->thread_count * context.bytes_per_thread);
    if (context.workspace) mm_for_each_shard(runner, tiling, count_shard, &context);
    return mm_finish_runner(runner, NULL);
}
