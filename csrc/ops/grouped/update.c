#include "ops/grouped/update.h"

#include "ops/finalize.h"
#include "ops/grouped/long_segment.h"
#include "ops/grouped/scatter.h"

/* Returns whether the tile has short segments too. */
static bool reduce_long_segments(const mm_grouped_task *task) {
    const mm_segment *segments = task->reader.segments;
    const intptr_t segment_count = task->reader.segment_count;
    const uint32_t max_length = (uint32_t)task->schedule->max_segment_length;
    intptr_t long_count = 0;
    for (intptr_t i = 0; i < segment_count; i++) {
        if (segments[i].end - segments[i].begin <= max_length) continue;
        mm_reduce_long_segment(task, segments[i]);
        long_count++;
    }
    return long_count < segment_count;
}

/* ---- Inner tiles ---- */

static void reduce_segments(const mm_grouped_task *task) {
    const mm_grouped_schedule *schedule = task->schedule;
    const mm_group_reader *reader = &task->reader;
    const mm_grouped_kernel *kernels = schedule->plan.kernels->kernels;
    if (!reduce_long_segments(task)) return;
    mm_grouped_args args;
    args.max_segment_length = schedule->max_segment_length;
    args.segments = reader->segments;
    args.count = reader->segment_count;
    for (intptr_t row = 0; row < reader->slice_count; row++) {
        args.state = mm_advance_state(task->state, row);
        mm_select_row(&args, reader, row);
        FOR_EACH_BIT (i, schedule->grouped_kernels) kernels[i].reduce_segments(&args);
    }
}

/* ---- Outer tiles ---- */

/* Lists the rows whose group is below `group_count`. Usually all are, and the first loop, which
   vectorizes, is the only one. */
static intptr_t list_labeled_rows(mm_grouped_row *restrict rows, const uint32_t *groups,
                                  uint32_t length, uint32_t group_count) {
    uint32_t included_count = 0;
    for (uint32_t row = 0; row < length; row++) {
        rows[row].row = row;
        rows[row].group = groups[row];
        included_count += groups[row] < group_count;
    }
    if (included_count == length) return length;
    intptr_t row_count = 0;
    for (uint32_t row = 0; row < length; row++) {
        rows[row_count] = rows[row];
        row_count += groups[row] < group_count;
    }
    return row_count;
}

/* Fills task->rows with the rows that belong to the block and to no long segment. */
static intptr_t list_rows(mm_grouped_task *task) {
    mm_group_reader *reader = &task->reader;
    mm_grouped_row *rows = task->rows;
    double *counts = task->group_counts;
    intptr_t row_count = 0;
    if (!reader->has_segments) {
        row_count = list_labeled_rows(rows, mm_load_entries(reader), (uint32_t)reader->length,
                                      reader->groups.count);
        for (intptr_t i = 0; i < row_count && counts; i++) counts[rows[i].group]++;
        return row_count;
    }
    for (intptr_t i = 0; i < reader->segment_count; i++) {
        const mm_segment segment = reader->segments[i];
        if (counts) counts[segment.group] += segment.end - segment.begin;
        if (segment.end - segment.begin > (uint32_t)task->schedule->max_segment_length) continue;
        for (uint32_t row = segment.begin; row < segment.end; row++)
            rows[row_count++] = (mm_grouped_row){row, segment.group};
    }
    return row_count;
}

static void scatter_cols(const mm_grouped_task *task, const mm_grouped_kernels *table,
                         mm_grouped_args *args, intptr_t first_col, intptr_t col_count) {
    const mm_grouped_schedule *schedule = task->schedule;
    const intptr_t offset = first_col * schedule->plan.iter.element_size;
    args->cols = col_count;
    args->data = task->reader.tile.data + offset;
    args->valid = schedule->rows_need_masks ? task->reader.valid + offset : NULL;
    args->state = mm_advance_state(task->state, first_col);
    FOR_EACH_BIT (i, schedule->grouped_kernels) table->kernels[i].scatter_rows(args);
}

/* Each tier takes the columns that fill its vectors, and leaves the rest to a narrower one. Extrema
   may see a column twice, so one overlapping vector takes their rest. */
static void scatter_rows(const mm_grouped_task *task, mm_grouped_args *args) {
    const mm_grouped_plan *plan = &task->schedule->plan;
    const mm_group_reader *reader = &task->reader;
    intptr_t col = 0;
    for (const mm_grouped_kernels *table = plan->kernels; col < reader->slice_count;
         table = table->narrower) {
        const intptr_t col_count = (reader->slice_count - col) & -table->lanes;
        if (col_count == 0) continue;
        scatter_cols(task, table, args, col, col_count);
        col += col_count;
        if (col < reader->slice_count && !(task->schedule->fields & ~MM_KEY_FIELDS))
            return scatter_cols(task, table, args, reader->slice_count - table->lanes,
                                table->lanes);
    }
}

static void update_from_outer_tile(mm_grouped_task *task) {
    const mm_group_reader *reader = &task->reader;
    const mm_grouped_plan *plan = reader->plan;
    if (reader->has_segments) reduce_long_segments(task);
    const intptr_t row_count = list_rows(task);
    memset(task->rows + row_count, 0, MM_PREFETCH_ROW_COUNT * sizeof *task->rows);

    mm_grouped_args args;
    args.row_stride = reader->tile.row_stride;
    args.valid_stride = reader->slice_count * plan->iter.element_size;
    args.skips_nans = reader->tile.filter.kind == FILTER_NAN && !task->schedule->rows_need_masks;
    args.first_index = reader->first_index;
    args.index_step = mm_get_line_dim(plan)->strides[OPERAND_INDEX];
    args.group_stride = reader->slice_count;

    /* A batch of rows stays in L1 from the filter to the last kernel. */
    const intptr_t batch_length = MAX(MM_VALID_BYTES / 4 / args.valid_stride, 1);
    for (intptr_t first = 0; first < row_count; first += batch_length) {
        args.rows = task->rows + first;
        args.count = MIN(batch_length, row_count - first);
        if (task->schedule->rows_need_masks) mm_compute_valid_masks(reader, args.rows, args.count);
        scatter_rows(task, &args);
    }
}

void mm_update_groups(mm_grouped_task *task) {
    if (task->schedule->plan.is_outer) update_from_outer_tile(task);
    else if (task->reader.has_segments) reduce_segments(task);
    else mm_scatter_elements(task);
}
