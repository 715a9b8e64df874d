#include "ops/reduce/run_tiles.h"

typedef struct {
    mm_region_task *task;
    const mm_reduce_kernels *table;
    mm_kernel_set kernels;
    mm_kernel_set prefetching_kernel; /* one of them, or none */
    intptr_t next_tile_distance;
    mm_value true_value;
    mm_reduce_args args;
} tile_loop;

/* Where a tile starts in each operand, and in the state. */
typedef struct {
    mm_cursor operands;
    intptr_t slice;
} tile_position;

INLINE void advance_position(tile_position *position, const mm_dim *dim, const mm_dim_range *range,
                             intptr_t step_count) {
    mm_advance_cursor(&position->operands, dim, step_count);
    position->slice += step_count * range->slice_stride;
}

INLINE void run_kernels(const tile_loop *loop, mm_reduce_args *args) {
    const mm_reduce_plan *plan = loop->task->plan;
    const mm_tile *tile = &args->tile;
    const int size = plan->iter.element_size;
    args->transposes_rows = plan->tiling.kind == TILING_REGISTER_TRANSPOSED &&
                            mm_can_transpose_rows(tile->rows, tile->cols, loop->table->lanes, size);
    intptr_t max_lanes = args->transposes_rows ? tile->rows : tile->cols;
    if (plan->tiling.kind == TILING_RECORD_MASK) max_lanes = MAX(tile->rows / size, 1);
    const mm_reduce_kernels *table = mm_select_kernels_for_width(loop->table, max_lanes);
    FOR_EACH_BIT (id, loop->kernels) {
        MM_ASSERT(table->kernels[id][tile->filter.kind]);
        args->prefetch_distance =
            BIT(id) == loop->prefetching_kernel ? loop->next_tile_distance : 0;
        table->kernels[id][tile->filter.kind](args);
    }
}

/* Reads each `row_fusion` adjacent rows as one. The remaining rows form one shorter row, which
   also ends before the last gap, since that may lie outside the array. */
static void run_kernels_on_fused_rows(const tile_loop *loop) {
    const mm_tiling *tiling = &loop->task->plan->tiling;
    const intptr_t fusion = tiling->row_fusion;
    mm_reduce_args args = loop->args;
    mm_tile *tile = &args.tile;
    const intptr_t width = tile->cols + tiling->row_gap;
    const intptr_t fused_rows = (tile->rows - (tiling->row_gap > 0)) >> __builtin_ctzl(fusion);
    const intptr_t remaining_rows = tile->rows - fused_rows * fusion;
    tile->row_stride *= fusion;
    tile->mask_stride *= fusion;
    tile->out_stride *= fusion;
    args.index_step *= fusion;
    tile->rows = fused_rows;
    tile->cols = fusion * width;
    if (fused_rows) run_kernels(loop, &args);
    if (!remaining_rows) return;

    tile->data += fused_rows * tile->row_stride;
    if (tile->mask) tile->mask += fused_rows * tile->mask_stride;
    if (tile->out) tile->out += fused_rows * tile->out_stride;
    args.first_index += fused_rows * args.index_step;
    tile->rows = 1;
    tile->cols = remaining_rows * width - tiling->row_gap;
    run_kernels(loop, &args);
}

/* Converts the bools that the kernels wrote to the type of `out`, in its pack buffer. */
static void widen_bools(const tile_loop *loop, mm_tile *tile) {
    const mm_region_task *task = loop->task;
    const mm_iter *iter = &task->plan->iter;
    const mm_packing *packing = &task->reduction->packing;
    const mm_matrix_view buffer =
        mm_get_pack_buffer(packing, task->pack_buffers, OPERAND_OUT, iter->out_size);
    memset(buffer.data, 0, tile->rows * buffer.row_stride);
    mm_get_sized_copy_kernels(iter->copy_kernels, iter->out_size)
        ->fill_masked(buffer.data, (uint8_t *)tile->out, tile->rows * packing->buffer_cols,
                      loop->true_value);
    tile->out = buffer.data;
    tile->out_stride = buffer.row_stride;
}

/* `next_offset` is that of the next tile's data. */
INLINE void process_tile(tile_loop *loop, const tile_position *position, intptr_t rows,
                         intptr_t cols, int64_t next_offset) {
    const mm_region_task *task = loop->task;
    const mm_iter *iter = &task->plan->iter;
    const mm_packing *packing = &task->reduction->packing;
    mm_tile *tile = &loop->args.tile;
    mm_load_tile(tile, iter, packing, task->pack_buffers, &position->operands, rows, cols);
    loop->next_tile_distance =
        (intptr_t)((uintptr_t)iter->input->array.data + next_offset - (uintptr_t)tile->data);
    loop->args.first_slice = position->slice * task->plan->tiling.deferred_extent;
    loop->args.first_index = position->operands.offsets[OPERAND_INDEX];

    const bool widens_bools =
        loop->kernels & mm_get_kernels_with(WRITES_BOOLS) && iter->out_size > 1;
    if (widens_bools) {
        tile->out = task->bool_buffer;
        tile->out_stride = packing->buffer_cols;
    }
    if (task->plan->tiling.row_fusion > 1) run_kernels_on_fused_rows(loop);
    else run_kernels(loop, &loop->args);
    if (widens_bools) widen_bools(loop, tile);
    if (loop->kernels & mm_get_kernels_with(WRITES_OUT))
        mm_unpack_out(tile, iter, packing, &position->operands);
}

/* The extent along dimension `d` of the tile at `multi_index`. */
INLINE intptr_t get_tile_extent(const mm_region_task *task, const intptr_t *multi_index, int d) {
    if (d < 0) return 1;
    return MIN(task->plan->schedule.extents[d].tile,
               task->region.ranges[d].extent - multi_index[d]);
}

static void iterate_tiles(tile_loop *loop) {
    const mm_region_task *task = loop->task;
    const mm_tiling *tiling = &task->plan->tiling;
    const mm_schedule *schedule = &task->plan->schedule;
    const mm_dim *dims = task->plan->iter.dims;
    const mm_dim_range *ranges = task->region.ranges;
    tile_position next = {task->plan->iter.origin, 0};
    intptr_t multi_index[MM_MAX_DIMS];
    int8_t loop_dims[MM_MAX_DIMS]; /* those that have more than one tile */
    int loop_ndim = 0;
    for (int d = 0; d < task->plan->iter.ndim; d++) {
        if (ranges[d].start) mm_advance_cursor(&next.operands, &dims[d], ranges[d].start);
        if (ranges[d].extent > schedule->extents[d].tile) loop_dims[loop_ndim++] = (int8_t)d;
        multi_index[d] = 0;
    }
    for (bool has_next = true; has_next;) {
        const tile_position position = next;
        const intptr_t rows = get_tile_extent(task, multi_index, tiling->row_dim);
        const intptr_t cols = get_tile_extent(task, multi_index, tiling->col_dim) *
                              get_tile_extent(task, multi_index, tiling->outer_col_dim);
        has_next = false;
        for (int i = 0; i < loop_ndim && !has_next; i++) {
            const int d = loop_dims[i];
            has_next = schedule->extents[d].tile < ranges[d].extent - multi_index[d];
            const intptr_t step_count = has_next ? schedule->extents[d].tile : -multi_index[d];
            advance_position(&next, &dims[d], &ranges[d], step_count);
            multi_index[d] += step_count;
        }
        /* The next region most often starts where this one ends. */
        const int64_t end_offset = position.operands.offsets[OPERAND_DATA] +
                                   MAX(rows * dims[tiling->row_dim].strides[OPERAND_DATA],
                                       cols * dims[tiling->col_dim].strides[OPERAND_DATA]);
        process_tile(loop, &position, rows, cols,
                     has_next ? next.operands.offsets[OPERAND_DATA] : end_offset);
        has_next &= mm_should_continue(&task->reduction->runner, task->thread, rows * cols);
    }
}

/* A kernel that reads a tile which packing or another kernel has brought into L1 leaves memory
   idle, so the last such kernel prefetches the next tile. An unpacked tile of an outer reduction is
   too large for that. */
static mm_kernel_set choose_prefetching_kernel(const mm_reduce_plan *plan, mm_kernel_set kernels) {
    if (mm_get_filter_kind(plan->iter.input) == FILTER_NONE)
        kernels &= ~mm_get_kernels_with(READS_ONLY_IF_FILTERED);
    const bool is_packed = plan->tiling.packing.packed_operands & BIT(OPERAND_DATA);
    const bool is_reread = plan->tiling.is_inner && kernels & (kernels - 1);
    return kernels && (is_packed || is_reread) ? BIT(63 - __builtin_clzll(kernels)) : 0;
}

void mm_run_tiles(mm_region_task *task, mm_kernel_extras extras) {
    const mm_reduce_plan *plan = task->plan;
    const mm_tiling *tiling = &plan->tiling;
    if (plan->iter.reduction_length == 0) return;
    const mm_dim *row = &plan->iter.dims[tiling->row_dim];
    const mm_dim *col = &plan->iter.dims[tiling->col_dim];
    const mm_dim *slice_dim = tiling->is_inner ? row : col;
    tile_loop loop;
    loop.task = task;
    loop.table = task->stage->requirements.table;
    loop.kernels = task->stage->requirements.kernels;
    loop.prefetching_kernel = choose_prefetching_kernel(plan, loop.kernels);
    loop.true_value = extras.true_value;
    loop.args.is_inner = tiling->is_inner;
    loop.args.state = task->state;
    loop.args.direct = extras.direct;
    loop.args.backward = extras.backward;
    loop.args.scratch = task->scratch;
    loop.args.index_step = (tiling->is_inner ? col : row)->strides[OPERAND_INDEX];
    /* Along a reduced dimension, merge_replicas adds the step. */
    loop.args.slice_index_step =
        mm_is_reduced_dim(slice_dim) ? 0 : slice_dim->strides[OPERAND_INDEX];
    iterate_tiles(&loop);
}

/* Merges replicas of `entry_count` entries into the first. Replica i holds step i of dimension `d`,
   which its indices do not include yet. */
static void merge_replicas(const mm_region_task *task, intptr_t replica_count, intptr_t entry_count,
                           int d) {
    const mm_iter *iter = &task->plan->iter;
    while (replica_count > 1) {
        const intptr_t merged_count = replica_count / 2;
        replica_count -= merged_count;
        mm_get_state_kernels(task->plan->isa, iter->input->type)
            ->merge(task->state, mm_advance_state(task->state, replica_count * entry_count),
                    task->stage->requirements.fields, merged_count * entry_count,
                    replica_count * iter->dims[d].strides[OPERAND_INDEX]);
    }
}

/* Turns the adjacent entries of each slice into replicas of the state. */
static void transpose_deferred_entries(const mm_region_task *task) {
    const mm_iter *iter = &task->plan->iter;
    const intptr_t slice_count = task->region.slice_count;
    const intptr_t extent = task->plan->tiling.deferred_extent;
    FOR_EACH_BIT (field, task->stage->requirements.fields) {
        const int size = mm_get_field_size(iter->input->type, field);
        char *entries = mm_get_field_bytes(task->state, field, size);
        memcpy(task->scratch, entries, slice_count * extent * size);
        const mm_matrix_view dst = {entries, slice_count * size, size};
        const mm_matrix_view src = {task->scratch, size, extent * size};
        mm_get_sized_copy_kernels(iter->copy_kernels, size)
            ->copy_matrix(&dst, &src, extent, slice_count, NULL);
    }
}

void mm_reduce_region(mm_region_task *task, mm_kernel_extras extras) {
    const mm_tiling *tiling = &task->plan->tiling;
    const intptr_t entry_count = mm_get_replica_entries(tiling, task->region.slice_count);
    mm_get_state_kernels(task->plan->isa, task->plan->iter.input->type)
        ->init(task->state, task->stage->requirements.fields, entry_count * tiling->replica_count);
    mm_run_tiles(task, extras);
    merge_replicas(task, tiling->replica_count, entry_count, tiling->replica_dim);
    if (tiling->deferred_extent == 1) return;
    transpose_deferred_entries(task);
    merge_replicas(task, tiling->deferred_extent, task->region.slice_count, tiling->col_dim);
}
