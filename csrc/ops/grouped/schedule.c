#include "ops/grouped/schedule.h"

#include "ops/finalize.h"
#include "runtime/runner.h"

#define F MM_FIELD_BIT
#define ROUNDED_FIELDS (F(FLOAT_SUM) | F(FLOAT_SQUARES) | F(MOMENT_SHIFT))

/* Rough cycles for each kernel. */
#define SCALAR_ELEMENT_CYCLES 2.5
#define VECTOR_CYCLES 1.5
#define SEGMENT_CYCLES 10.0
#define RESULT_CYCLES 4.0

enum {
    /* An outer tile: its fewest columns if they are adjacent, and if they must be transposed. */
    MIN_OUTER_SLICES = 4,
    MIN_OUTER_ROW_BYTES = 16,
    MIN_TRANSPOSED_SLICES = 8,
    MAX_TRANSPOSED_SLICES = 64,
    /* Its rows are as long as the state allows, within these bounds. */
    NARROW_ROW_BYTES = 4 * CACHE_LINE,
    WIDE_ROW_BYTES = MIN_STREAM_BYTES,
    /* Fusing narrow rows is faster than deinterleaving them, for bins of this many fused rows. */
    FUSED_ROW_BYTES = 4 * CACHE_LINE,
    MIN_FUSED_BIN_ROWS = 64,
    /* The shortest run of its rows that repays a call of the reduction kernels. Twice as many rows
       do so at any width, because a scatter makes each wait for the stores of the one before. */
    MIN_OUTER_RUN_ROWS = 6,
    MIN_OUTER_RUN_BYTES = 2 * KIB,

    /* An inner tile: the rows that repay reading its labels, and those that repay a call of the
       reduction kernels for any segment of MIN_MEAN_SEGMENT_LENGTH. */
    MIN_LABELED_SLICES = 4,
    MANY_INNER_SLICES = 16,
    MAX_INNER_SLICES = 128,

    MAX_BIN_BLOCK_ENTRIES = 2048,
    MAX_STATE_BYTES = 2 * L2_BUDGET_BYTES, /* of a block, if it can be divided at little cost */
    MAX_SHARDED_STATE_BYTES = 4 * MIB,     /* of all shards, if more than one for each thread */
    /* Each entry of a shard is initialized and merged, which needs this many elements to cost
       little, and to be worth another thread. */
    CHEAP_SHARD_ELEMENTS = 64,
    MIN_SHARD_ELEMENTS = 4,
    /* Reading a label costs little beside a row of this width. Threads that divide the groups move
       no state between their caches, so a shard needs more elements. */
    MIN_DIVIDED_ROW_BYTES = 3 * CACHE_LINE,
    MIN_WIDE_SHARD_ELEMENTS = 16,
    /* Shards are scheduled for this many threads where the real count must have no effect. */
    NOMINAL_THREAD_COUNT = 4,

    /* The elements of a task that repay initializing and flushing a partial, and its replicas. */
    MIN_PARTIAL_ELEMENTS = 2,
    MIN_REPLICATED_PARTIAL_ELEMENTS = 64,
    MAX_PARTIAL_BYTES = 7 * MIB / 2, /* with its other buffers, a thread stays within 4 MiB */
};

/* A float64 sum without compensation keeps the error bound of float32 up to this length. */
#define MAX_UNCOMPENSATED_LENGTH ((int64_t)1 << 30)

/* ---- Inner or outer tiles ---- */

/* Whether the mean segment is shorter than MIN_MEAN_SEGMENT_LENGTH. For labels, it samples the
 * first line. */
static bool has_short_segments(const mm_grouped_plan *plan) {
    enum { SAMPLE_COUNT = 64 };
    const mm_dim *line = mm_get_line_dim(plan);
    const mm_labels *labels = plan->grouping.labels;
    if (!labels) return line->length / MIN_MEAN_SEGMENT_LENGTH < plan->group_count;
    if (plan->iter.reduction_length == 0) return false;

    const char *data = labels->array.data + plan->iter.origin.offsets[OPERAND_LABELS];
    const intptr_t stride = (intptr_t)line->strides[OPERAND_LABELS];
    intptr_t sample_count = 1;
    intptr_t run_count = 1;
    for (intptr_t i = 1; i < line->length; i += line->length / SAMPLE_COUNT | 1) {
        sample_count++;
        run_count +=
            memcmp(data + i * stride, data + (i - 1) * stride, mm_get_type_size(labels->type)) != 0;
    }
    return run_count * MIN_MEAN_SEGMENT_LENGTH > sample_count;
}

static intptr_t choose_row_fusion(const mm_grouped_plan *plan) {
    const mm_iter *iter = &plan->iter;
    const mm_dim *slice = mm_get_slice_dim(plan);
    const int64_t row_bytes = (int64_t)slice->length * iter->element_size;
    const bool has_adjacent_rows = slice->strides[OPERAND_DATA] == iter->element_size &&
                                   mm_get_line_dim(plan)->strides[OPERAND_DATA] == row_bytes;
    if (!has_adjacent_rows || row_bytes >= CACHE_LINE || iter->input->mask_count ||
        mm_needs_conversion(iter->input))
        return 1;
    return (intptr_t)BIT(63 - __builtin_clzll(FUSED_ROW_BYTES / row_bytes));
}

/* An outer tile has a slice in each lane, and so is fast for any order of labels. */
static bool should_use_outer_tiles(const mm_grouped_plan *plan, intptr_t row_fusion) {
    const intptr_t slice_count = mm_get_slice_dim(plan)->length;
    if (row_fusion > 1 && plan->grouping.bins &&
        mm_get_line_dim(plan)->length / plan->group_count >= MIN_FUSED_BIN_ROWS * row_fusion)
        return true;
    if (mm_has_interleaved_slices(plan))
        return slice_count >= MAX(MIN_OUTER_SLICES, MIN_OUTER_ROW_BYTES / plan->iter.element_size);
    const bool has_large_state =
        plan->grouping.labels &&
        plan->group_count > MAX_STATE_BYTES / (MIN_TRANSPOSED_SLICES * (int)sizeof(double));
    return slice_count >= MIN_TRANSPOSED_SLICES && !has_large_state && has_short_segments(plan);
}

/* ---- Fields and kernels ---- */

static bool has_empty_bins(const mm_grouped_plan *plan) {
    const mm_input *input = plan->iter.input;
    const mm_bins *bins = plan->grouping.bins;
    FOR_EACH_BIT (axis, input->axes) {
        if (bins->edges || bins->count > input->shape[axis]) return true;
        bins++;
    }
    return false;
}

/* Returns the fields for mm_select_kernels. */
static mm_field_set choose_fields(mm_grouped_schedule *schedule, const mm_outputs *outputs,
                                  bool has_filter) {
    const mm_grouped_plan *plan = &schedule->plan;
    const mm_type type = plan->iter.input->type;
    const int64_t length = plan->iter.reduction_length;
    schedule->may_be_empty =
        has_filter || plan->grouping.labels || outputs->min_count > 1 || has_empty_bins(plan);
    const mm_field_set result_fields = mm_get_required_fields(type, outputs, false, length);
    mm_field_set fields = mm_get_required_fields(type, outputs, schedule->may_be_empty, length);
    /* Where it is not updated for each element, a count identifies the empty groups at less cost
       than a second extremum. */
    const bool has_cheap_count = !has_filter && (plan->grouping.bins || plan->is_outer);
    if (has_cheap_count && fields != result_fields) fields = result_fields | F(VALID_COUNT);
    if (length > MAX_UNCOMPENSATED_LENGTH) {
        FOR_EACH_BIT (field, fields & (F(FLOAT_SUM) | F(FLOAT_SQUARES)))
            fields |= BIT(mm_get_field_info(field)->companion);
    }
    schedule->has_shared_counts =
        plan->is_outer && !has_filter && fields & F(VALID_COUNT) && !(fields & F(MOMENT_SHIFT));
    if (schedule->has_shared_counts) fields &= ~F(VALID_COUNT);
    schedule->results_need_counts = result_fields & F(VALID_COUNT);
    schedule->fields = fields;
    schedule->is_order_sensitive = fields & ROUNDED_FIELDS;
    const mm_field_set nonempty_flag_fields = fields & MM_KEY_FIELDS & ~result_fields;
    return has_filter ? fields & ~nonempty_flag_fields : fields;
}

static uint64_t select_grouped_kernels(const mm_grouped_kernel *kernels, mm_field_set fields) {
    uint64_t selected = 0;
    for (int i = 0; fields; i++) {
        MM_ASSERT(kernels[i].fields);
        if (kernels[i].fields & ~fields) continue;
        selected |= BIT(i);
        fields &= ~kernels[i].fields;
    }
    return selected;
}

void mm_choose_grouped_kernels(mm_grouped_schedule *schedule, const mm_outputs *outputs) {
    mm_grouped_plan *plan = &schedule->plan;
    const mm_iter *iter = &plan->iter;
    const mm_filter_kind filter = mm_get_filter_kind(iter->input);
    const intptr_t row_fusion = choose_row_fusion(plan);
    plan->is_outer = should_use_outer_tiles(plan, row_fusion);
    schedule->row_fusion = plan->is_outer ? row_fusion : 1;
    const mm_field_set computed_fields = choose_fields(schedule, outputs, filter != FILTER_NONE);

    const bool needs_float64_accuracy = mm_has_float64_output(outputs);
    schedule->reduce_table = mm_get_reduce_kernels(plan->isa, iter->input->type);
    schedule->reduce_kernels =
        mm_select_kernels(schedule->reduce_table, computed_fields, filter, needs_float64_accuracy);
    schedule->grouped_kernels = select_grouped_kernels(plan->kernels->kernels, schedule->fields);
    schedule->rows_need_masks = filter != FILTER_NONE && filter != FILTER_NAN;
    FOR_EACH_BIT (i, filter == FILTER_NAN ? schedule->grouped_kernels : 0)
        schedule->rows_need_masks |= !plan->kernels->kernels[i].can_skip_nans;

    /* The width of a vector is nominal, so that the split of a sum is the same on every machine. */
    enum { VECTOR_BYTES = 32 };
    const double element_count = (double)iter->slice_count * (double)iter->reduction_length;
    const bool may_scatter_elements = plan->grouping.labels && !plan->is_outer;
    const double element_cycles = may_scatter_elements
                                      ? SCALAR_ELEMENT_CYCLES
                                      : VECTOR_CYCLES * iter->element_size / VECTOR_BYTES;
    double segment_count = plan->grouping.bins ? plan->result_count : 0;
    if (plan->is_outer) segment_count = element_count / (double)mm_get_slice_dim(plan)->length;
    schedule->cycles = MAX(__builtin_popcountll(schedule->grouped_kernels), 1) *
                       (element_count * element_cycles + segment_count * SEGMENT_CYCLES +
                        plan->result_count * RESULT_CYCLES);
}

/* The length at which a segment costs the same in both kinds of kernel. */
static intptr_t choose_max_segment_length(const mm_grouped_schedule *schedule) {
    const mm_grouped_plan *plan = &schedule->plan;
    if (plan->is_outer) {
        const intptr_t row_bytes = plan->block_slices * plan->iter.element_size;
        return CLAMP(MIN_OUTER_RUN_BYTES / row_bytes, MIN_OUTER_RUN_ROWS - 1,
                     2 * MIN_OUTER_RUN_ROWS);
    }
    if (plan->block_slices >= MANY_INNER_SLICES) return MIN_MEAN_SEGMENT_LENGTH - 1;
    const int lanes = plan->kernels->lanes;
    double extra_element_cycles = 0;
    FOR_EACH_BIT (i, schedule->grouped_kernels) {
        const mm_grouped_kernel *kernel = &plan->kernels->kernels[i];
        if (kernel->fields & (F(FIRST_INDEX) | F(LAST_INDEX))) continue;
        extra_element_cycles +=
            kernel->has_vector_segments ? VECTOR_CYCLES / lanes : SCALAR_ELEMENT_CYCLES;
    }
    const double call_cycles = __builtin_popcountll(schedule->reduce_kernels) *
                               (TILE_CYCLES / plan->block_slices + SEGMENT_CYCLES);
    const intptr_t max_length = MM_MAX_SEGMENT_VECTORS * lanes;
    if (call_cycles >= extra_element_cycles * max_length) return max_length;
    return (intptr_t)(call_cycles / extra_element_cycles);
}

static intptr_t choose_max_piece_length(const mm_grouped_schedule *schedule) {
    const mm_grouped_plan *plan = &schedule->plan;
    mm_kernel_set readers = schedule->reduce_kernels;
    if (mm_get_filter_kind(plan->iter.input) == FILTER_NONE)
        readers &= ~mm_get_kernels_with(READS_ONLY_IF_FILTERED);
    if (__builtin_popcountll(readers) <= 1 && !(readers & mm_get_kernels_with(MAY_READ_TWICE)))
        return INTPTR_MAX;
    const intptr_t bytes = plan->is_outer ? L2_BUDGET_BYTES : L1_BUDGET_BYTES;
    const intptr_t length = bytes / (plan->block_slices * plan->iter.element_size);
    return MAX(length, plan->is_outer ? 2 * MIN_OUTER_RUN_ROWS : KIB);
}

/* ---- Blocks and shards ---- */

/* The length of the fewest equal parts of `length` that are at most about `max_length` long. */
static intptr_t compute_aligned_split(intptr_t length, intptr_t max_length, intptr_t multiple) {
    if (length <= max_length) return length;
    const intptr_t split_length = mm_compute_split_length(length, max_length);
    return MIN(ceil_div(split_length, multiple) * multiple, length);
}

static bool has_packed_tiles(const mm_grouped_plan *plan) {
    const mm_packing packing = mm_choose_tile_packing(plan);
    return mm_uses_buffers(&plan->iter, &packing);
}

static intptr_t choose_block_slices(const mm_grouped_plan *plan, int entry_bytes) {
    const intptr_t slice_count = mm_get_slice_dim(plan)->length;
    if (slice_count == 1) return 1;
    const int size = plan->iter.element_size;
    const intptr_t state_groups = plan->grouping.labels ? plan->group_count : 1;

    const bool is_packed = has_packed_tiles(plan);
    if (plan->is_outer) {
        const intptr_t slices_in_budget = MAX_STATE_BYTES / entry_bytes / state_groups;
        const intptr_t min_slices =
            mm_has_interleaved_slices(plan) ? NARROW_ROW_BYTES / size : MIN_TRANSPOSED_SLICES;
        intptr_t max_slices = (is_packed ? NARROW_ROW_BYTES : WIDE_ROW_BYTES) / size;
        if (!mm_has_interleaved_slices(plan)) max_slices = MAX_TRANSPOSED_SLICES;
        return compute_aligned_split(slice_count, CLAMP(slices_in_budget, min_slices, max_slices),
                                     MAX(MIN_TRANSPOSED_SLICES, CACHE_LINE / size));
    }
    if (mm_has_interleaved_slices(plan)) return slice_count;
    const intptr_t line_length = MAX(mm_get_line_dim(plan)->length, 1);
    intptr_t slices = (is_packed ? PACK_BUFFER_BYTES : L2_BUDGET_BYTES) / size / line_length;
    if (plan->grouping.labels) {
        /* The slices share cache lines of the state, so a scatter needs all of it in L1. */
        slices = MIN(MAX(slices, MIN_LABELED_SLICES), L1_BUDGET_BYTES / entry_bytes / state_groups);
    }
    return compute_aligned_split(slice_count, CLAMP(slices, 1, MAX_INNER_SLICES), 1);
}

/* A power of two, unless it is the one for each thread that large states get. */
static intptr_t choose_shard_count(const mm_grouped_schedule *schedule, intptr_t block_count,
                                   intptr_t task_count, int thread_count, int entry_bytes) {
    const mm_grouped_plan *plan = &schedule->plan;
    if (task_count <= block_count) return 1;
    const double element_count =
        (double)plan->iter.slice_count * (double)plan->iter.reduction_length;
    const double elements_per_entry = element_count / plan->result_count;
    const double shards_in_budget = MAX_SHARDED_STATE_BYTES / (plan->result_count * entry_bytes);

    double max_shards = MIN(elements_per_entry / CHEAP_SHARD_ELEMENTS, shards_in_budget);
    max_shards = MIN(max_shards, (double)ceil_div(task_count, block_count));
    const intptr_t shard_count_within_budget =
        max_shards < 2 ? 1 : (intptr_t)BIT(63 - __builtin_clzll((uint64_t)max_shards));

    if (schedule->is_order_sensitive) thread_count = NOMINAL_THREAD_COUNT;
    max_shards = (double)ceil_div(MIN(thread_count, task_count), block_count);
    const bool has_wide_rows =
        plan->grouping.labels && mm_has_interleaved_slices(plan) &&
        mm_get_slice_dim(plan)->length >= MIN_DIVIDED_ROW_BYTES / plan->iter.element_size &&
        !has_packed_tiles(plan);
    max_shards = MIN(max_shards, elements_per_entry / (has_wide_rows ? MIN_WIDE_SHARD_ELEMENTS
                                                                     : MIN_SHARD_ELEMENTS));
    if (schedule->is_order_sensitive) max_shards = MIN(max_shards, shards_in_budget);
    return MAX(shard_count_within_budget, (intptr_t)max_shards);
}

/* Partials change the order of additions. Where that matters, `shard_count` is fixed, and nothing
   else here depends on the threads. */
static void choose_partials(mm_grouped_schedule *schedule, int thread_count, int entry_bytes) {
    const mm_grouped_plan *plan = &schedule->plan;
    schedule->partial_step_count = 0;
    schedule->scatter_kernels = schedule->grouped_kernels;
    if (!plan->grouping.labels || plan->is_outer) return;
    const int64_t shard_length = plan->iter.reduction_length / schedule->shard_count;
    if (shard_length < (int64_t)plan->group_count * MIN_PARTIAL_ELEMENTS) return;

    mm_field_set remaining_fields = schedule->fields;
    int step_count = 0;
    int partial_bytes = 0;
    for (const mm_partial_kernel *kernel = plan->kernels->partial_kernels; kernel->required_fields;
         kernel++) {
        if (kernel->required_fields & ~remaining_fields) continue;
        const mm_field_set fields =
            remaining_fields & (kernel->required_fields | kernel->optional_fields);
        schedule->partial_steps[step_count++] = (mm_partial_step){kernel, fields};
        remaining_fields &= ~fields;
        partial_bytes += kernel->partial_size;
    }
    /* The partials share a budget with the shards beyond one for each thread. */
    const intptr_t extra_shard_count =
        MAX(schedule->shard_count - (schedule->is_order_sensitive ? 1 : thread_count), 0);
    const double extra_bytes = (double)extra_shard_count * plan->result_count * entry_bytes;
    const double table_bytes =
        (double)plan->group_count * (double)plan->block_slices * partial_bytes;
    if (table_bytes > MAX(MAX_PARTIAL_BYTES - extra_bytes, L2_BUDGET_BYTES)) return;

    const bool has_replicas =
        table_bytes * MM_PARTIAL_REPLICA_COUNT <= L1_BUDGET_BYTES / 2 &&
        shard_length >= (int64_t)plan->group_count * MIN_REPLICATED_PARTIAL_ELEMENTS;
    schedule->partial_replica_count = has_replicas ? MM_PARTIAL_REPLICA_COUNT : 1;
    schedule->partial_step_count = step_count;
    schedule->scatter_kernels = select_grouped_kernels(plan->kernels->kernels, remaining_fields);
}

void mm_choose_grouped_tasks(mm_grouped_schedule *schedule, int thread_count) {
    mm_grouped_plan *plan = &schedule->plan;
    const int entry_bytes =
        MAX(mm_get_bytes_per_slice(plan->iter.input->type, schedule->fields), 1);
    const intptr_t task_count = schedule->is_order_sensitive
                                    ? mm_choose_fixed_task_count(schedule->cycles)
                                    : mm_choose_task_count(schedule->cycles, thread_count);
    const intptr_t slices = choose_block_slices(plan, entry_bytes);
    const intptr_t slice_block_count = mm_count_group_blocks(plan, slices, plan->group_count);
    intptr_t groups = plan->group_count;
    if (plan->grouping.bins) {
        groups = ceil_div(groups, ceil_div(task_count, slice_block_count));
        groups = CLAMP(MAX_BIN_BLOCK_ENTRIES / slices, 1, groups);
        schedule->shard_count =
            choose_shard_count(schedule, mm_count_group_blocks(plan, slices, groups), task_count,
                               thread_count, entry_bytes);
    } else {
        schedule->shard_count =
            choose_shard_count(schedule, slice_block_count, task_count, thread_count, entry_bytes);
        /* If blocks and shards are fewer than the threads, the threads divide the groups, and each
         * reads every label. */
        const intptr_t pass_count =
            ceil_div(thread_count, slice_block_count * schedule->shard_count);
        groups = MIN(ceil_div(groups, pass_count), INT32_MAX / slices - MM_DISCARD_GROUP_COUNT);
    }
    mm_set_block_shape(plan, slices, groups);
    schedule->max_segment_length = choose_max_segment_length(schedule);
    schedule->max_segment_length =
        MIN(schedule->max_segment_length, MIN(plan->tile_length, MAX_SHORT_SEGMENT_LENGTH));
    schedule->max_piece_length = choose_max_piece_length(schedule);
    choose_partials(schedule, thread_count, entry_bytes);
}
