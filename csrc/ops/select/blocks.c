/* The traversal of the input: blocks of slices, and tiles within a block. */
#include "ops/select/selection.h"

/* Shorter runs of the innermost reduced dimension are concatenated into the rows of a tile. */
enum { MIN_RUN_BYTES = 256 };

/* Removes the innermost coordinate from the flat `index` and returns it. The last needs no
 * division. */
INLINE intptr_t pop_coordinate(intptr_t *index, intptr_t length) {
    const intptr_t quotient = *index < length ? 0 : *index / length;
    const intptr_t coordinate = *index - quotient * length;
    *index = quotient;
    return coordinate;
}

void mm_divide_into_blocks(mm_selection *selection, intptr_t max_block_slices) {
    const intptr_t row_length = mm_get_block_dim(selection)->length;
    selection->max_block_slices = CLAMP(max_block_slices, 1, row_length);
    selection->blocks_per_row = ceil_div(row_length, selection->max_block_slices);
    selection->block_count = selection->blocks_per_row;
    for (int d = 1; d < selection->output_dim_count; d++)
        selection->block_count *= selection->iter.dims[selection->output_dims[d]].length;
}

void mm_locate_block(mm_slice_block *block, const mm_selection *selection, intptr_t index) {
    const mm_iter *iter = &selection->iter;
    const mm_outputs *outputs = selection->outputs;
    block->cursor = iter->origin;
    for (int i = 0; i < outputs->count; i++) {
        const mm_array *array = &outputs->items[i].array;
        block->output_offsets[i] = array->data ? mm_get_slice_origin(iter, array->strides) : 0;
    }
    for (int d = 0; d < selection->output_dim_count; d++) {
        const mm_dim *dim = &iter->dims[selection->output_dims[d]];
        intptr_t coordinate = pop_coordinate(&index, d ? dim->length : selection->blocks_per_row);
        if (d == 0) {
            coordinate *= selection->max_block_slices;
            block->slice_count = MIN(selection->max_block_slices, dim->length - coordinate);
        }
        if (coordinate == 0) continue;
        mm_advance_cursor(&block->cursor, dim, coordinate);
        for (int i = 0; i < outputs->count; i++) {
            const mm_array *array = &outputs->items[i].array;
            if (array->data)
                block->output_offsets[i] +=
                    coordinate * mm_get_slice_stride(iter, array->strides, dim);
        }
    }
}

typedef struct {
    const mm_selection *selection;
    intptr_t block_count, task_count;
    mm_block_fn *process_block;
    const void *context;
} block_loop;

static void run_block_task(void *context, intptr_t task, int thread) {
    const block_loop *loop = context;
    const mm_selection *selection = loop->selection;
    const intptr_t begin = mm_get_range_begin(loop->block_count, task, loop->task_count);
    const intptr_t end = mm_get_range_begin(loop->block_count, task + 1, loop->task_count);
    for (intptr_t index = begin; index < end; index++) {
        mm_slice_block block;
        mm_locate_block(&block, selection, index);
        loop->process_block(loop->context, &block, thread);
        const intptr_t work = block.slice_count * MAX(selection->iter.reduction_length, 1);
        if (!mm_should_continue(selection->runner, thread, work)) return;
    }
}

void mm_process_blocks(const mm_selection *selection, intptr_t block_count, double cycles,
                       mm_block_fn *process_block, const void *context) {
    const int max_task_count = mm_choose_task_count(cycles, selection->runner->thread_count);
    block_loop loop = {selection, block_count, MIN(block_count, max_task_count), process_block,
                       context};
    mm_parallel_for(selection->runner, loop.task_count, run_block_task, &loop);
}

mm_cursor mm_locate_element(const mm_selection *selection, const mm_slice_block *block,
                            intptr_t index, intptr_t coordinates[2]) {
    mm_cursor cursor = block->cursor;
    coordinates[0] = 0;
    coordinates[1] = 0;
    for (int d = 0; index > 0; d++) {
        const mm_dim *dim = mm_get_reduced_dim(selection, d);
        const intptr_t coordinate = pop_coordinate(&index, dim->length);
        mm_advance_cursor(&cursor, dim, coordinate);
        if (d < 2) coordinates[d] = coordinate;
    }
    return cursor;
}

void mm_plan_row_tiles(mm_selection *selection, intptr_t max_length) {
    const mm_iter *iter = &selection->iter;
    const intptr_t run_length = mm_get_reduced_dim(selection, 0)->length;
    const bool concatenates_runs =
        selection->reduced_dim_count > 1 && run_length < MIN_RUN_BYTES / iter->element_size;
    selection->packing =
        mm_choose_packing(iter, selection->output_dims[0], selection->reduced_dims[0],
                          concatenates_runs ? selection->reduced_dims[1] : -1);
    selection->max_tile_length = concatenates_runs ? MAX(max_length / run_length, 1) * run_length
                                                   : CLAMP(max_length, 1, run_length);
    mm_size_pack_buffers(&selection->packing, iter, selection->max_block_slices,
                         selection->max_tile_length, false);
}

void mm_load_row_tile(mm_tile *tile, const mm_selection *selection, const mm_slice_block *block,
                      char *pack_buffers, intptr_t begin, intptr_t end) {
    intptr_t coordinates[2];
    const mm_cursor cursor = mm_locate_element(selection, block, begin, coordinates);
    const intptr_t run_length = mm_get_reduced_dim(selection, 0)->length;
    const intptr_t available =
        selection->packing.outer_col_dim < 0
            ? run_length - coordinates[0]
            : (mm_get_reduced_dim(selection, 1)->length - coordinates[1]) * run_length;
    const intptr_t cols = MIN(MIN(available, end - begin), selection->max_tile_length);
    mm_load_tile(tile, &selection->iter, &selection->packing, pack_buffers, &cursor,
                 block->slice_count, cols);
}
