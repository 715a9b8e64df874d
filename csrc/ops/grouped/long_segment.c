#include "ops/grouped/long_segment.h"

/* A position is a column of an inner tile, and a row of an outer one. */
INLINE intptr_t *get_length(mm_reduce_args *args) {
    return args->is_inner ? &args->tile.cols : &args->tile.rows;
}

INLINE void skip_positions(mm_reduce_args *args, intptr_t count, int size) {
    mm_tile *tile = &args->tile;
    tile->data += count * (args->is_inner ? size : tile->row_stride);
    if (tile->mask) tile->mask += count * (args->is_inner ? 1 : tile->mask_stride);
    args->first_index += count * args->index_step;
}

INLINE bool should_transpose_rows(const mm_reduce_args *args, int lanes, int size,
                                  mm_kernel_id kernel) {
    const mm_tile *tile = &args->tile;
    return tile->cols < 2 * lanes && args->is_inner && tile->filter.kind == FILTER_NONE &&
           mm_all_have_flag(BIT(kernel), TRANSPOSES_ROWS) &&
           mm_can_transpose_rows(tile->rows, tile->cols, lanes, size);
}

/* Runs `kernel` on the next `length` positions, within its length limit, and skips them. */
INLINE void run_kernel(const mm_grouped_schedule *schedule, mm_reduce_args *args,
                       mm_kernel_id kernel, intptr_t length) {
    const int size = schedule->plan.iter.element_size;
    while (length > 0) {
        const mm_reduce_kernels *table = schedule->reduce_table;
        *get_length(args) = length;
        args->transposes_rows = should_transpose_rows(args, table->lanes, size, kernel);
        if (!args->transposes_rows) table = mm_select_kernels_for_width(table, args->tile.cols);
        const mm_length_limit limits = table->max_lengths[kernel];
        const intptr_t limit = args->is_inner ? limits.inner : limits.outer;
        if (limit) *get_length(args) = MIN(length, limit);
        table->kernels[kernel][args->tile.filter.kind](args);
        skip_positions(args, *get_length(args), size);
        length -= *get_length(args);
    }
}

/* Runs every kernel on the next `length` positions, one piece at a time. */
static void run_kernels(const mm_grouped_schedule *schedule, mm_reduce_args *args, intptr_t length,
                        intptr_t max_piece_length) {
    while (length > 0) {
        const intptr_t piece_length = MIN(length, max_piece_length);
        FOR_EACH_BIT (kernel, schedule->reduce_kernels) {
            run_kernel(schedule, args, kernel, piece_length);
            skip_positions(args, -piece_length, schedule->plan.iter.element_size);
        }
        skip_positions(args, piece_length, schedule->plan.iter.element_size);
        length -= piece_length;
    }
}

/* Reads each `row_fusion` narrow rows as one, into as many replicas of the group's state, and then
   merges those. The indices of replica i lack i steps. */
static void reduce_fused_rows(const mm_grouped_task *task, mm_reduce_args args,
                              intptr_t fused_row_count) {
    const mm_grouped_schedule *schedule = task->schedule;
    const mm_state_kernels *kernels =
        mm_get_state_kernels(schedule->plan.isa, args.state.layout->type);
    const mm_state group_state = mm_advance_state(args.state, args.first_slice);
    const intptr_t row_fusion = schedule->row_fusion;
    const intptr_t slice_count = args.tile.cols;
    const int64_t index_step = args.index_step;
    args.tile.cols *= row_fusion;
    args.tile.row_stride *= row_fusion;
    args.index_step *= row_fusion;
    args.state = task->replicas;
    args.first_slice = 0;
    kernels->init(task->replicas, schedule->fields, args.tile.cols);
    run_kernels(schedule, &args, fused_row_count, MAX(schedule->max_piece_length / row_fusion, 1));
    for (intptr_t half = row_fusion / 2; half > 0; half /= 2) {
        kernels->merge(task->replicas, mm_advance_state(task->replicas, half * slice_count),
                       schedule->fields, half * slice_count, half * index_step);
    }
    kernels->merge(group_state, task->replicas, schedule->fields, slice_count, 0);
}

void mm_reduce_long_segment(const mm_grouped_task *task, mm_segment segment) {
    const mm_grouped_schedule *schedule = task->schedule;
    const mm_grouped_plan *plan = &schedule->plan;
    mm_reduce_args args;
    args.tile = task->reader.tile;
    mm_init_reduce_args(&args, task->state, !plan->is_outer, task->scratch);
    args.first_slice = segment.group * task->reader.slice_count;
    args.first_index = task->reader.first_index;
    args.index_step = mm_get_line_dim(plan)->strides[OPERAND_INDEX];
    args.slice_index_step = mm_get_slice_dim(plan)->strides[OPERAND_INDEX];
    skip_positions(&args, segment.begin, plan->iter.element_size);

    intptr_t length = segment.end - segment.begin;
    if (schedule->row_fusion > 1 && length >= MIN_FUSED_ROW_COUNT * schedule->row_fusion) {
        reduce_fused_rows(task, args, length / schedule->row_fusion);
        skip_positions(&args, length & -schedule->row_fusion, plan->iter.element_size);
        length %= schedule->row_fusion;
    }
    run_kernels(schedule, &args, length, schedule->max_piece_length);
}
