/* The median of each group. A counting sort copies the valid elements of a block into one bucket
   for each group and slice, and each bucket is then searched by itself. */
#include "ops/select/median.h"

#include "ops/finalize.h"
#include "ops/grouped/grouped.h"
#include "ops/grouped/reader.h"

#define ELEMENT_CYCLES 10.0
#define BUCKET_CYCLES 100.0

enum {
    MAX_BLOCK_SLICES = 64,
    MAX_BLOCK_BINS = 1024,
    /* The sorted copy and the buckets of one thread. Larger ones are shared by all threads. */
    MAX_THREAD_BYTES = MIB,
};

typedef struct {
    mm_group_block block;
    mm_bucket *buckets; /* in C order by group and slice, followed by the discard groups */
    char *elements;
} sorted_block;

typedef struct {
    mm_runner runner;
    mm_grouped_plan plan;
    const mm_outputs *outputs;
    intptr_t capacity; /* of a sorted copy, in elements */
    bool has_shared_copy;
    atomic_bool has_large_bins;
    sorted_block shared;
    intptr_t search_task_count;
    char *workspace;
    size_t thread_bytes;
} median_call;

typedef struct {
    mm_group_reader reader;
    char *scratch;
    intptr_t *edges; /* of a whole block, while the reader has those of a part */
} median_task;

static void allocate_sorted_block(sorted_block *sorted, const median_call *call, mm_arena *arena) {
    const mm_grouped_plan *plan = &call->plan;
    const size_t bucket_count =
        (size_t)(plan->block_groups + MM_DISCARD_GROUP_COUNT) * plan->block_slices;
    sorted->buckets = mm_allocate_from_arena(arena, bucket_count * sizeof(mm_bucket));
    sorted->elements =
        mm_allocate_from_arena(arena, (size_t)call->capacity * plan->iter.element_size);
}

/* Returns the arena of `thread`, positioned after the task's buffers. */
static mm_arena init_task(median_task *task, median_call *call, int thread) {
    const mm_iter *iter = &call->plan.iter;
    const intptr_t max_count = MIN(call->capacity, iter->reduction_length);
    mm_arena arena = {call->workspace ? call->workspace + thread * call->thread_bytes : NULL, 0};
    task->scratch = mm_allocate_from_arena(
        &arena, mm_get_median_scratch_bytes(iter->input->type, MAX(max_count, 1)));
    task->edges = mm_allocate_from_arena(&arena, (MAX_BLOCK_BINS + 1) * sizeof(intptr_t));
    mm_init_group_reader(&task->reader, &call->plan, &arena, &call->runner, thread);
    return arena;
}

/* ---- Sorting ---- */

static void convert_segments_to_entries(mm_group_reader *reader) {
    uint32_t *entries = reader->entries;
    const uint32_t discard_entry = reader->groups.count * reader->group_stride;
    for (intptr_t i = 0; i < reader->length; i++) entries[i] = discard_entry;
    for (intptr_t i = 0; i < reader->segment_count; i++) {
        const mm_segment segment = reader->segments[i];
        const uint32_t entry = segment.group * reader->group_stride;
        for (intptr_t col = segment.begin; col < (intptr_t)segment.end; col++) entries[col] = entry;
    }
}

/* Adds each element of the block to the `end` of its bucket, or copies it to the bucket. */
static void distribute_elements(mm_group_reader *reader, const sorted_block *sorted,
                                bool only_counts) {
    mm_start_reading(reader, &sorted->block, 0, 1);
    while (mm_read_next_tile(reader)) {
        if (reader->has_segments) convert_segments_to_entries(reader);
        for (intptr_t row = 0; row < reader->slice_count; row++) {
            mm_grouped_args args;
            mm_bucket *buckets = sorted->buckets + row;
            mm_select_row_entries(&args, reader, row);
            if (only_counts) {
                for (intptr_t i = 0; i < args.count; i++) buckets[args.entries[i]].end++;
            } else {
                reader->plan->kernels->append_to_buckets(sorted->elements, buckets, &args);
            }
        }
    }
}

/* Afterward, bucket i holds the elements from the `end` of bucket i - 1 to its own `next`. That is
   below its `end` only if another thread changed the input between the two passes. */
static void sort_block(const median_call *call, mm_group_reader *reader,
                       const sorted_block *sorted) {
    const intptr_t bucket_count = sorted->block.group_count * sorted->block.slice_count;
    const size_t discard_bytes =
        MM_DISCARD_GROUP_COUNT * sorted->block.slice_count * sizeof(mm_bucket);
    mm_bucket *buckets = sorted->buckets;
    memset(buckets, 0, bucket_count * sizeof(mm_bucket) + discard_bytes);
    distribute_elements(reader, sorted, true);
    memset(buckets + bucket_count, 0, discard_bytes);
    intptr_t offset = 0;
    for (intptr_t i = 0; i < bucket_count; i++) {
        buckets[i].next = offset;
        buckets[i].end = offset += MIN(buckets[i].end, call->capacity - offset);
    }
    distribute_elements(reader, sorted, false);
}

/* ---- Searching ---- */

static void write_median(median_call *call, const median_task *task, const sorted_block *sorted,
                         intptr_t group, intptr_t slice) {
    const mm_grouped_plan *plan = &call->plan;
    const intptr_t bucket = group * sorted->block.slice_count + slice;
    const intptr_t begin = bucket ? sorted->buckets[bucket - 1].end : 0;
    const intptr_t count = sorted->buckets[bucket].next - begin;
    const uint8_t is_empty = count < MAX(call->outputs->min_count, 1);
    mm_value median = 0;
    if (!is_empty) {
        median = mm_compute_median(plan->isa, plan->iter.input->type,
                                   sorted->elements + begin * plan->iter.element_size, count,
                                   task->scratch, &call->runner, task->reader.thread);
    }
    for (int i = 0; i < call->outputs->count; i++) {
        const mm_output *output = &call->outputs->items[i];
        if (is_empty) {
            const mm_status status =
                mm_fill_empty_slices(plan->isa, output, (char *)&median, &is_empty, 1);
            if (status != MM_OK) return mm_record_failure(&call->runner, status, i);
        }
        if (!output->array.data) continue;
        const mm_matrix_view results = mm_get_block_results(plan, &sorted->block, output->array);
        memcpy(results.data + group * results.row_stride + slice * results.col_stride, &median,
               mm_get_type_size(output->type));
    }
}

static void write_medians(median_call *call, const median_task *task, const sorted_block *sorted,
                          intptr_t first_group, intptr_t end_group) {
    const intptr_t slice_count = sorted->block.slice_count;
    for (intptr_t group = first_group; group < end_group; group++) {
        if (!mm_should_continue(&call->runner, task->reader.thread, slice_count)) return;
        for (intptr_t slice = 0; slice < slice_count; slice++)
            write_median(call, task, sorted, group, slice);
    }
}

/* ---- Tasks ---- */

static void reduce_block(median_call *call, median_task *task, const sorted_block *sorted) {
    sort_block(call, &task->reader, sorted);
    write_medians(call, task, sorted, 0, sorted->block.group_count);
}

/* Reduces the bins of the block in ranges that fit the sorted copy, and skips the large ones. */
static void reduce_small_bins(median_call *call, median_task *task, sorted_block *sorted) {
    intptr_t *edges = task->edges;
    const mm_grouped_plan *plan = &call->plan;
    mm_group_block *block = &sorted->block;
    const intptr_t first_bin = block->coordinates[plan->line_dim];
    const intptr_t bin_count = block->group_count;
    mm_start_reading(&task->reader, block, 0, 1);
    memcpy(edges, task->reader.edges, (bin_count + 1) * sizeof *edges);
    intptr_t line_count = 1;
    for (int d = 0; d < plan->iter.ndim; d++)
        line_count *= d == plan->line_dim ? 1 : task->reader.lengths[d];
    const intptr_t max_bin_width =
        line_count ? MM_MAX_COPIED_BIN_ELEMENTS / line_count / plan->iter.slice_count : INTPTR_MAX;
    const intptr_t max_range_width =
        line_count ? call->capacity / line_count / block->slice_count : INTPTR_MAX;

    for (intptr_t begin = 0; begin < bin_count;) {
        intptr_t end = begin;
        while (end < bin_count && edges[end + 1] - edges[end] <= max_bin_width &&
               edges[end + 1] - edges[begin] <= max_range_width)
            end++;
        block->coordinates[plan->line_dim] = first_bin + begin;
        block->group_count = end - begin;
        if (end > begin) reduce_block(call, task, sorted);
        else atomic_store(&call->has_large_bins, true);
        begin = MAX(end, begin + 1);
    }
}

static void run_block_task(void *context, intptr_t block_index, int thread) {
    median_call *call = context;
    median_task task;
    sorted_block sorted;
    mm_arena arena = init_task(&task, call, thread);
    allocate_sorted_block(&sorted, call, &arena);
    mm_locate_group_block(&sorted.block, &call->plan, block_index);
    if (call->plan.grouping.labels) reduce_block(call, &task, &sorted);
    else reduce_small_bins(call, &task, &sorted);
}

static void run_search_task(void *context, intptr_t task_index, int thread) {
    median_call *call = context;
    const int64_t group_count = call->shared.block.group_count;
    median_task task;
    init_task(&task, call, thread);
    write_medians(call, &task, &call->shared,
                  (intptr_t)(group_count * task_index / call->search_task_count),
                  (intptr_t)(group_count * (task_index + 1) / call->search_task_count));
}

/* The calling thread sorts each block, and all threads search it. */
static void reduce_shared_blocks(median_call *call) {
    median_task task;
    init_task(&task, call, 0);
    call->search_task_count = MIN(call->plan.block_groups, MAX_SCHEDULED_TASKS);
    for (intptr_t i = 0; i < call->plan.block_count && !mm_has_failed(&call->runner); i++) {
        mm_locate_group_block(&call->shared.block, &call->plan, i);
        sort_block(call, &task.reader, &call->shared);
        mm_parallel_for(&call->runner, call->search_task_count, run_search_task, call);
    }
}

/* Returns false if the sizes exceed the address space. */
static bool choose_blocks(median_call *call, intptr_t task_count) {
    mm_grouped_plan *plan = &call->plan;
    const intptr_t length = plan->iter.reduction_length;
    intptr_t slices = MIN(mm_get_slice_dim(plan)->length, MAX_BLOCK_SLICES);
    intptr_t groups = plan->group_count;
    double slice_bytes = 0;
    if (plan->grouping.bins) {
        groups =
            ceil_div(groups, ceil_div(task_count, mm_count_group_blocks(plan, slices, groups)));
        groups = MIN(groups, MAX_BLOCK_BINS / slices);
        call->capacity = MM_MAX_COPIED_BIN_ELEMENTS;
    } else {
        slice_bytes = (double)length * plan->iter.element_size + (double)groups * sizeof(mm_bucket);
        slices = (intptr_t)CLAMP(MAX_THREAD_BYTES / slice_bytes, 1, slices);
        groups = MIN(groups, INT32_MAX - MM_DISCARD_GROUP_COUNT);
        call->capacity = length * slices;
    }
    mm_set_block_shape(plan, slices, groups);
    plan->bin_tile_length = plan->tile_length; /* each position has an entry */
    call->has_shared_copy =
        slice_bytes > MAX_THREAD_BYTES || (plan->grouping.labels && plan->block_count == 1);
    return slice_bytes < (double)(PTRDIFF_MAX / 2);
}

static void reserve_workspace(median_call *call) {
    median_task task;
    mm_arena shared_arena = {NULL, 0};
    mm_arena thread_arena = init_task(&task, call, 0);
    allocate_sorted_block(&call->shared, call,
                          call->has_shared_copy ? &shared_arena : &thread_arena);
    call->thread_bytes = thread_arena.bytes;
    const size_t shared_offset = call->runner.thread_count * call->thread_bytes;
    call->workspace = mm_reserve_workspace(&call->runner, shared_offset + shared_arena.bytes);
    if (call->workspace && call->has_shared_copy)
        allocate_sorted_block(&call->shared, call, &(mm_arena){call->workspace, shared_offset});
}

mm_status mm_reduce_medians_by_grouping(const mm_input *input, mm_grouping grouping,
                                        mm_outputs *outputs, bool *has_large_bins) {
    median_call call;
    const mm_grouped_plan *plan = &call.plan;
    if (!mm_init_grouped_plan(&call.plan, input, grouping, outputs)) return MM_OK;
    const double element_count =
        (double)plan->iter.slice_count * (double)plan->iter.reduction_length;
    const double cycles = element_count * ELEMENT_CYCLES + plan->result_count * BUCKET_CYCLES;
    call.outputs = outputs;
    call.workspace = NULL;
    atomic_init(&call.has_large_bins, false);
    mm_start_runner(&call.runner, input->poll_signals, cycles);
    if (choose_blocks(&call, mm_choose_task_count(cycles, call.runner.thread_count)))
        reserve_workspace(&call);
    else mm_record_failure(&call.runner, MM_ERROR_NO_MEMORY, 0);

    if (call.workspace && call.has_shared_copy) reduce_shared_blocks(&call);
    else if (call.workspace)
        mm_parallel_for(&call.runner, plan->block_count, run_block_task, &call);
    if (has_large_bins) *has_large_bins = atomic_load(&call.has_large_bins);

    /* Interpolation may raise floating-point flags, but its results need no recomputation. */
    const unsigned fp_exceptions = outputs->fp_exceptions;
    const mm_status status = mm_finish_runner(&call.runner, outputs);
    outputs->fp_exceptions = fp_exceptions;
    return status;
}

mm_status mm_reduce_group_medians(const mm_input *input, const mm_labels *labels,
                                  mm_outputs *outputs) {
    return mm_reduce_medians_by_grouping(input, (mm_grouping){.labels = labels}, outputs, NULL);
}
