/* The last step of planning: the sizes of the blocks, the shards and the tiles. */
#include "ops/reduce/plan.h"
#include "runtime/runner.h"

_Static_assert(2 * MAX_SCHEDULED_TASKS <= MM_MAX_POOL_TASKS, "sharding may double the task count");

enum {
    /* Fewer slices for each task would round to uneven tasks. */
    MIN_EVEN_TASK_SLICES = 8,
    /* From this many blocks on, an odd one leaves a core idle for under a sixth of the call. */
    MIN_BALANCED_BLOCKS = 6,
    /* Blocks need no shards if there is one for this many tasks. */
    MAX_TASKS_PER_BLOCK = 4,
    /* The fixed cost of a shard, as bytes of state. */
    SHARD_OVERHEAD_BYTES = 8 * CACHE_LINE,
    /* A transposed tile has enough rows to use each cache line of bytes that it loads. */
    MIN_TRANSPOSED_ROWS = CACHE_LINE,
};

typedef struct {
    const mm_iter *iter;
    const mm_workload *workload;
    const mm_tiling *tiling;
    int task_count;  /* the number to aim for */
    int slice_bytes; /* of state or scratch */
} schedule_inputs;

/* The length of equal pieces of about `max_length`, rounded up to `unit`, a power of 2. */
static intptr_t compute_aligned_split(intptr_t length, intptr_t max_length, intptr_t unit) {
    if (length <= max_length) return length;
    const intptr_t split = mm_compute_split_length(length, max_length);
    return split < unit ? split : MIN(length, (split + unit - 1) & -unit);
}

/* ---- Blocks ---- */

/* The most slices whose state is cheap to keep. The slices lie `stride` bytes apart. */
static intptr_t get_max_state_slices(const schedule_inputs *inputs, intptr_t stride) {
    const bool is_inner = inputs->tiling->is_inner;
    const bool has_long_slices = is_inner || inputs->iter->reduction_length >= MANY_ROWS;
    /* The forward results of a mask are read only once, unless there are many rows under them. */
    const bool is_read_once = inputs->workload->fields == MM_FIELD_BIT(FORWARD_RESULT_0) &&
                              (is_inner || !has_long_slices);
    const intptr_t cached_slices = (is_read_once ? 4 : 1) * L1_BUDGET_BYTES / inputs->slice_bytes;
    /* Under long slices the state is seldom touched, so it may leave L1 for a longer stream. */
    const intptr_t stream_bytes = inputs->iter->out.data ? MIN_STREAM_BYTES : MIN_STREAM_BYTES / 2;
    return MAX(cached_slices, has_long_slices ? stream_bytes / stride : 0);
}

/* Shrinks a block so that each task gets as many as the next. An odd few would idle a core. */
static intptr_t balance_block_size(const schedule_inputs *inputs, intptr_t block_size) {
    const intptr_t slice_count = inputs->iter->slice_count;
    const intptr_t block_count = ceil_div(slice_count, MAX(block_size, 1));
    const intptr_t blocks_per_task = ceil_div(block_count, inputs->task_count);
    if (blocks_per_task > 1) return ceil_div(slice_count, blocks_per_task * inputs->task_count);
    return block_count > 1 && block_count % 2 ? ceil_div(slice_count, block_count + 1) : block_size;
}

/* How many slices a block should have. Those of a tile lie along `inner`, and then `outer`. */
static intptr_t choose_block_size(const schedule_inputs *inputs, const mm_dim *inner,
                                  const mm_dim *outer) {
    const mm_tiling *tiling = inputs->tiling;
    const intptr_t slice_count = inputs->iter->slice_count;
    if (tiling->replica_count > 1) return tiling->is_inner ? 1 : inner->length;
    if (inputs->task_count == 1 && slice_count <= L1_BUDGET_BYTES / inputs->slice_bytes)
        return slice_count;

    const intptr_t stride = MAX(abs64(inner->strides[OPERAND_DATA]), inputs->iter->element_size);
    const intptr_t stream_slices =
        MIN(ceil_div(MIN_STREAM_BYTES, stride), inner->length * (outer ? outer->length : 1));
    intptr_t task_slices = ceil_div(slice_count, inputs->task_count);
    /* With so few slices, take no more than a long stream needs. */
    if (task_slices < MIN_EVEN_TASK_SLICES)
        task_slices = MIN(slice_count / inputs->task_count, ceil_div(8 * MIN_STREAM_BYTES, stride));
    const intptr_t preferred_size = MAX(
        stream_slices, MIN(task_slices, mm_get_max_cached_slices(inputs->iter, inputs->workload)));
    const intptr_t size =
        balance_block_size(inputs, MIN(preferred_size, get_max_state_slices(inputs, stride)));
    if (tiling->is_inner) return size;
    const intptr_t slices_per_vector =
        ceil_div(inputs->workload->table->lanes, tiling->deferred_extent);
    return MAX(size, MAX(slices_per_vector, outer ? 4 * inner->length : 0));
}

static void split_into_blocks(mm_schedule *schedule, const schedule_inputs *inputs) {
    enum { RESERVED_TILE_SLICES = 256 };
    const mm_tiling *tiling = inputs->tiling;
    const mm_dim *dims = inputs->iter->dims;
    const int inner = tiling->is_inner                  ? tiling->row_dim
                      : tiling->kind == TILING_DEFERRED ? tiling->outer_col_dim
                                                        : tiling->col_dim;
    const bool concatenates_slices =
        tiling->kind == TILING_CONCATENATED_RUNS || tiling->kind == TILING_TRANSPOSED_RUNS;
    const int outer = concatenates_slices ? tiling->outer_col_dim : -1;
    const intptr_t block_size =
        choose_block_size(inputs, &dims[inner], outer < 0 ? NULL : &dims[outer]);
    int output_ndim = 0;
    if (!mm_is_reduced_dim(&dims[inner])) schedule->output_dims[output_ndim++] = (int8_t)inner;
    if (outer >= 0) schedule->output_dims[output_ndim++] = (int8_t)outer;

    /* Inner dimensions share cache lines, so they take their extents first. Some of the block is
       reserved for the outermost dimension of the tile. */
    const int last = MAX(inner, outer);
    const intptr_t tile_slices =
        MIN(block_size, RESERVED_TILE_SLICES) / (outer < 0 ? 1 : dims[inner].length);
    const intptr_t reserved_extent = output_ndim ? CLAMP(tile_slices, 1, dims[last].length) : 1;
    schedule->block_count = 1;
    schedule->slices_per_block = 1;
    for (int d = 0; d < inputs->iter->ndim; d++) {
        const intptr_t length = dims[d].length;
        schedule->extents[d].region = length;
        schedule->extents[d].tile = 1;
        if (mm_is_reduced_dim(&dims[d]) || length == 1) continue;
        if (d != inner && d != outer) schedule->output_dims[output_ndim++] = (int8_t)d;
        const intptr_t used_size = schedule->slices_per_block * (d < last ? reserved_extent : 1);
        if (length * used_size > block_size) {
            const intptr_t unit = tiling->is_inner ? 4 : inputs->workload->table->lanes;
            schedule->extents[d].region =
                compute_aligned_split(length, block_size / used_size, d == inner ? unit : 1);
            schedule->block_count *= ceil_div(length, schedule->extents[d].region);
        }
        schedule->slices_per_block *= schedule->extents[d].region;
    }
    schedule->output_ndim = output_ndim;
}

/* ---- Shards ---- */

/* A power of 2, which divides evenly among most numbers of cores. */
static intptr_t choose_shard_count(const mm_schedule *schedule, const schedule_inputs *inputs,
                                   double cycles) {
    const intptr_t blocks = schedule->block_count;
    const bool is_unbalanced = blocks % 2 && blocks < MIN(inputs->task_count, MIN_BALANCED_BLOCKS);
    if (blocks * MAX_TASKS_PER_BLOCK > inputs->task_count && !is_unbalanced) return 1;
    const double state_bytes =
        (double)schedule->slices_per_block * inputs->tiling->replica_count * inputs->slice_bytes +
        SHARD_OVERHEAD_BYTES;
    const double max_count_by_state_cost =
        cycles / blocks * MEMORY_BYTES_PER_CYCLE / state_bytes / MIN_BYTES_PER_STATE_BYTE;
    /* A thread's second task only balances speeds, so it must be cheaper than its first. */
    const double preferred_count =
        MAX(MIN(max_count_by_state_cost, inputs->task_count / MIN_TASKS_PER_THREAD / blocks),
            max_count_by_state_cost / 4);
    const double max_count = MIN(MAX(preferred_count, blocks == 1 ? 2 : 1),
                                 MAX_SHARD_STATE_BYTES / state_bytes / blocks);
    const intptr_t max_regions = MAX(inputs->task_count, 2 * blocks);
    intptr_t count = 1;
    while (2 * count <= max_count && 2 * count * blocks <= max_regions) count *= 2;
    return count;
}

static void split_into_shards(mm_schedule *schedule, const schedule_inputs *inputs, double cycles) {
    const mm_tiling *tiling = inputs->tiling;
    intptr_t remaining_count = choose_shard_count(schedule, inputs, cycles);
    schedule->shard_count = 1;
    for (int d = inputs->iter->ndim - 1; d >= 0 && remaining_count > 1; d--) {
        const mm_dim *dim = &inputs->iter->dims[d];
        if (!mm_is_reduced_dim(dim) || (d == tiling->col_dim && !tiling->is_inner)) continue;
        intptr_t unit = 1;
        if (d == tiling->col_dim) unit = 8 * inputs->workload->table->lanes;
        else if (d == tiling->row_dim && d == tiling->replica_dim) unit = tiling->replica_count;
        schedule->extents[d].region =
            compute_aligned_split(dim->length, ceil_div(dim->length, remaining_count), unit);
        const intptr_t count = ceil_div(dim->length, schedule->extents[d].region);
        schedule->shard_count *= count;
        remaining_count /= count;
    }
}

/* ---- Tiles ---- */

static intptr_t get_max_tile_bytes(const schedule_inputs *inputs) {
    if (mm_uses_buffers(inputs->iter, &inputs->tiling->packing)) return PACK_BUFFER_BYTES;
    /* An outer reduction needs more rows than L1 holds to pay for updating the state. */
    if (inputs->workload->read_count > 1 && !inputs->iter->out.data)
        return inputs->tiling->is_inner ? L1_BUDGET_BYTES : L2_BUDGET_BYTES;
    return MAX_TILE_BYTES;
}

static void split_into_tiles(mm_schedule *schedule, const schedule_inputs *inputs) {
    const mm_tiling *tiling = inputs->tiling;
    const mm_dim *dims = inputs->iter->dims;
    const mm_length_limit max_length = inputs->workload->max_length;
    const intptr_t lanes = inputs->workload->table->lanes;
    const intptr_t max_elements =
        get_max_tile_bytes(inputs) >> __builtin_ctz(inputs->iter->element_size);
    __auto_type col = &schedule->extents[tiling->col_dim];
    __auto_type row = &schedule->extents[tiling->row_dim];

    /* Rows that share cache lines, or an update of the state, are taken together. */
    const bool is_transposed = abs64(dims[tiling->row_dim].strides[OPERAND_DATA]) <
                               abs64(dims[tiling->col_dim].strides[OPERAND_DATA]);
    const intptr_t min_rows = MIN(row->region, is_transposed      ? MIN_TRANSPOSED_ROWS
                                               : tiling->is_inner ? 1
                                                                  : MANY_ROWS);
    col->tile = col->region;
    if (tiling->outer_col_dim >= 0) {
        __auto_type runs = &schedule->extents[tiling->outer_col_dim];
        const intptr_t max_runs = max_elements / (MIN(row->region, 32) * col->tile);
        if (tiling->kind == TILING_SUBROWS) runs->tile = MIN(runs->region, tiling->replica_count);
        else if (tiling->row_fusion > 1) runs->tile = runs->region;
        else runs->tile = compute_aligned_split(runs->region, max_runs, 1);
    } else if (col->tile * (double)min_rows > max_elements && tiling->row_fusion == 1) {
        col->tile = compute_aligned_split(col->region, max_elements / min_rows, lanes);
    }
    if (tiling->is_inner) col->tile = MIN(col->tile, max_length.inner & -lanes);

    const intptr_t cols = mm_get_tile_cols(tiling, schedule);
    const intptr_t fusion = tiling->row_fusion;
    row->tile = row->region;
    if (cols * (double)row->tile > max_elements) row->tile = MAX(max_elements / cols, min_rows);
    if (tiling->is_inner && mm_is_reduced_dim(&dims[tiling->row_dim]))
        row->tile = MIN(row->tile, tiling->replica_count);
    if (!tiling->is_inner && row->tile / fusion >= max_length.outer)
        row->tile = max_length.outer * fusion;
    if (row->tile < row->region && row->tile > fusion) row->tile &= -fusion;
}

/* The scratch shares L1 with the state, and may be larger: a float min keeps three candidates. */
static int get_slice_bytes(const mm_iter *iter, const mm_workload *workload) {
    const bool keeps_candidates = mm_is_float(iter->input->type) &&
                                  iter->reduction_length > MM_MAX_CANDIDATES &&
                                  iter->reduction_length < MANY_ROWS;
    const int scratch_bytes = keeps_candidates ? MM_MAX_CANDIDATES * iter->element_size : 2;
    const int state_bytes = mm_get_bytes_per_slice(iter->input->type, workload->fields);
    return MAX(state_bytes, scratch_bytes);
}

void mm_init_schedule(mm_schedule *schedule, const mm_iter *iter, const mm_workload *workload,
                      const mm_tiling *tiling, double cycles, int thread_count) {
    const bool rounds = workload->kernels & mm_get_kernels_with(ROUNDS);
    const schedule_inputs inputs = {
        .iter = iter,
        .workload = workload,
        .tiling = tiling,
        .task_count = rounds ? mm_choose_fixed_task_count(cycles)
                             : mm_choose_task_count(cycles, thread_count),
        .slice_bytes = (int)tiling->deferred_extent * get_slice_bytes(iter, workload),
    };
    split_into_blocks(schedule, &inputs);
    split_into_shards(schedule, &inputs, cycles);
    split_into_tiles(schedule, &inputs);
    schedule->task_count =
        (int)(schedule->shard_count > 1 ? schedule->block_count * schedule->shard_count
                                        : MIN(inputs.task_count, schedule->block_count));
}
