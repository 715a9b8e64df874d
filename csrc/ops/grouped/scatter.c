#include "ops/grouped/scatter.h"

/* The partials of one replica. */
static intptr_t count_partials(intptr_t group_count, intptr_t slice_count) {
    return (group_count + MM_DISCARD_GROUP_COUNT) * slice_count;
}

static intptr_t get_replica_length(const mm_grouped_task *task) {
    return count_partials(task->reader.groups.count, task->reader.slice_count);
}

/* The table of step `step_index`, from partial `first_partial` and entry `first_entry` on. */
static mm_partial_table get_partial_table(const mm_grouped_task *task, int step_index,
                                          intptr_t first_partial, intptr_t first_entry) {
    const mm_partial_step *step = &task->schedule->partial_steps[step_index];
    return (mm_partial_table){task->partials[step_index] +
                                  first_partial * step->kernel->partial_size,
                              mm_advance_state(task->state, first_entry), step->fields};
}

void mm_allocate_partials(mm_grouped_task *task, mm_arena *arena) {
    const mm_grouped_schedule *schedule = task->schedule;
    for (int i = 0; i < schedule->partial_step_count; i++) {
        const size_t count =
            count_partials(schedule->plan.block_groups, schedule->plan.block_slices) *
            schedule->partial_replica_count;
        task->partials[i] =
            mm_allocate_from_arena(arena, count * schedule->partial_steps[i].kernel->partial_size);
    }
    task->has_partials = false;
}

static void init_partials(mm_grouped_task *task) {
    const mm_grouped_schedule *schedule = task->schedule;
    for (int i = 0; i < schedule->partial_step_count; i++) {
        schedule->partial_steps[i].kernel->init(
            task->partials[i], get_replica_length(task) * schedule->partial_replica_count);
    }
    task->has_partials = true;
}

void mm_flush_partials(const mm_grouped_task *task) {
    const mm_grouped_schedule *schedule = task->schedule;
    if (!task->has_partials) return;
    for (int i = 0; i < schedule->partial_step_count; i++) {
        for (int replica = 0; replica < schedule->partial_replica_count; replica++) {
            const mm_partial_table table =
                get_partial_table(task, i, replica * get_replica_length(task), 0);
            schedule->partial_steps[i].kernel->flush(&table, task->reader.groups.count *
                                                                 task->reader.slice_count);
        }
    }
}

static int get_label_size(const mm_group_reader *reader) {
    return mm_get_type_size(reader->plan->grouping.labels->type);
}

/* Whether a label in range needs no conversion. */
static bool are_labels_entries(const mm_group_reader *reader) {
    return get_label_size(reader) >= (int)sizeof(uint32_t) && reader->group_stride == 1 &&
           reader->groups.count == reader->groups.label_limit &&
           reader->tile.filter.kind == FILTER_NONE;
}

static mm_partial_args make_partial_args(const mm_grouped_task *task, int step_index,
                                         intptr_t row) {
    const mm_group_reader *reader = &task->reader;
    return (mm_partial_args){
        .table = get_partial_table(task, step_index, row, row),
        .replica_stride = task->schedule->partial_replica_count > 1 ? get_replica_length(task) : 0,
        .data = reader->tile.data + row * reader->tile.row_stride,
        .count = reader->length,
    };
}

/* Runs each step on the labels themselves, and sets added_counts[step] to where it has stopped,
   because a label is negative or too large. Returns whether every step has reached the end. */
static bool scatter_by_labels(const mm_grouped_task *task, intptr_t *added_counts) {
    const mm_grouped_schedule *schedule = task->schedule;
    const mm_group_reader *reader = &task->reader;
    bool is_complete = true;
    for (int i = 0; i < schedule->partial_step_count; i++) {
        mm_partial_args args = make_partial_args(task, i, 0);
        args.entries = reader->labels;
        args.entry_size = get_label_size(reader);
        args.entry_limit = reader->groups.count;
        added_counts[i] = schedule->partial_steps[i].kernel->scatter(&args);
        is_complete &= added_counts[i] == args.count;
    }
    return is_complete;
}

/* Runs every kernel on `row`, and each step from element added_counts[step] on. */
static void scatter_by_entries(mm_grouped_task *task, intptr_t row, const intptr_t *added_counts) {
    const mm_grouped_schedule *schedule = task->schedule;
    mm_group_reader *reader = &task->reader;
    const int label_size = get_label_size(reader);
    mm_grouped_args args;
    mm_select_row_entries(&args, reader, row);
    args.state = mm_advance_state(task->state, row);
    args.next_labels = (mm_next_labels){(uintptr_t)reader->labels + reader->length * label_size,
                                        row == 0 ? label_size : 0};
    FOR_EACH_BIT (i, schedule->scatter_kernels) {
        schedule->plan.kernels->kernels[i].scatter_elements(&args);
        args.next_labels.size = 0;
    }
    for (int i = 0; i < schedule->partial_step_count; i++) {
        mm_partial_args partial_args = make_partial_args(task, i, row);
        partial_args.first = added_counts[i];
        partial_args.entries = (const char *)args.entries;
        partial_args.entry_size = sizeof *args.entries;
        partial_args.entry_limit = UINT32_MAX;
        partial_args.next_labels = args.next_labels;
        schedule->partial_steps[i].kernel->scatter(&partial_args);
        args.next_labels.size = 0;
    }
}

void mm_scatter_elements(mm_grouped_task *task) {
    intptr_t added_counts[MM_MAX_PARTIAL_KERNELS] = {0};
    if (!task->has_partials) init_partials(task);
    if (!task->schedule->scatter_kernels && are_labels_entries(&task->reader) &&
        scatter_by_labels(task, added_counts))
        return;
    for (intptr_t row = 0; row < task->reader.slice_count; row++)
        scatter_by_entries(task, row, added_counts);
}
