#include "ops/accumulator/in_place.h"

#include "iter/pack.h"
#include "ops/accumulator/add_tile.h"
#include "ops/accumulator/block_loop.h"

/* Each column of a tile is a slice, and the columns are adjacent entries of the state. */
typedef struct {
    const mm_isa *isa;
    const mm_storage *storage;
    bool adds_frames;
    mm_kernel_set kernels; /* unless adds_frames */
    mm_state_layout block_layout;

    mm_iter iter;
    mm_packing packing;
    intptr_t slice_strides[MM_MAX_DIMS]; /* in entries; 0 for a reduced dimension */
    intptr_t extents[MM_MAX_DIMS];       /* of a tile */
    intptr_t block_count, tile_count;    /* the latter for each block */
} update_plan;

/* ---- Planning ---- */

/* Sets plan->iter so that every output dimension ascends in the state. */
static void init_dims(update_plan *plan, const mm_input *chunk) {
    intptr_t axis_strides[MM_MAX_AXES];
    intptr_t slice_count = 1;
    for (int axis = chunk->ndim - 1; axis >= 0; axis--) {
        const bool is_output = !mm_is_reduced(chunk, axis);
        axis_strides[axis] = is_output ? slice_count : 0;
        slice_count *= is_output ? chunk->shape[axis] : 1;
    }
    mm_iter *iter = &plan->iter;
    mm_iter_params params;
    mm_init_iter_params(&params, chunk, plan->isa->copy_kernels);
    params.tracks_indices = plan->storage->layout.fields & MM_INDEX_FIELDS;
    mm_add_slice_array(&params, (mm_array){plan->storage->memory, axis_strides});
    mm_init_iter(iter, &params);

    memset(plan->slice_strides, 0, sizeof plan->slice_strides);
    for (int d = 0; d < iter->ndim; d++) {
        mm_dim *dim = &iter->dims[d];
        plan->slice_strides[d] = axis_strides[dim->axis];
        if (mm_get_slice_stride(iter, axis_strides, dim) >= 0) continue;
        mm_advance_cursor(&iter->origin, dim, dim->length - 1);
        for (int operand = 0; operand < OPERAND_COUNT; operand++) dim->strides[operand] *= -1;
    }
}

/* The innermost dimension that has `slice_stride`, or -1. */
static int find_dim(const update_plan *plan, intptr_t slice_stride) {
    for (int d = 0; d < plan->iter.ndim; d++) {
        if (plan->slice_strides[d] == slice_stride) return d;
    }
    return -1;
}

static void choose_tiles(update_plan *plan, intptr_t max_cols) {
    enum { MIN_UNPACKED_COLS = MM_BLOCK_SLICES / 4 };
    mm_iter *iter = &plan->iter;
    int row_dim = find_dim(plan, 0);
    int col_dim = find_dim(plan, 1);
    if (row_dim < 0) row_dim = mm_append_unit_dim(iter, ROLE_REDUCED);
    if (col_dim < 0) col_dim = mm_append_unit_dim(iter, ROLE_OUTPUT);
    /* Short runs, such as three channels out of four, are concatenated. */
    const intptr_t run_length = iter->dims[col_dim].length;
    const int outer_col_dim = run_length < MIN_UNPACKED_COLS ? find_dim(plan, run_length) : -1;

    plan->block_count = 1;
    plan->tile_count = 1;
    intptr_t cols = 1;
    for (int d = 0; d < iter->ndim; d++) {
        const intptr_t length = iter->dims[d].length;
        const intptr_t max_extent = d == row_dim         ? length
                                    : d == col_dim       ? max_cols
                                    : d == outer_col_dim ? max_cols / run_length
                                                         : 1;
        plan->extents[d] = MIN(length, max_extent);
        if (iter->dims[d].role == ROLE_OUTPUT) {
            plan->block_count *= ceil_div(length, max_extent);
            cols *= plan->extents[d];
        } else {
            plan->tile_count *= ceil_div(length, max_extent);
        }
    }
    plan->packing = mm_choose_packing(iter, row_dim, col_dim, outer_col_dim);
    mm_size_pack_buffers(&plan->packing, iter, plan->extents[row_dim], cols, false);
}

/* ---- Running ---- */

typedef struct {
    mm_cursor cursor;
    intptr_t first_slice;
    intptr_t length; /* the product of the extents along the dimensions of one role */
} tile_position;

/* `number` is a mixed-radix number, with a digit for each dimension of `role`. */
static tile_position locate_tile(const update_plan *plan, mm_cursor origin, mm_dim_role role,
                                 intptr_t number) {
    tile_position position = {origin, 0, 1};
    for (int d = 0; d < plan->iter.ndim; d++) {
        const mm_dim *dim = &plan->iter.dims[d];
        if (dim->role != role) continue;
        const intptr_t radix = ceil_div(dim->length, plan->extents[d]);
        const intptr_t start = number % radix * plan->extents[d];
        number /= radix;
        mm_advance_cursor(&position.cursor, dim, start);
        position.first_slice += start * plan->slice_strides[d];
        position.length *= MIN(plan->extents[d], dim->length - start);
    }
    return position;
}

/* Returns the index of the tile's first row. */
static int64_t load_tile(mm_tile *tile, const update_plan *plan, const tile_position *block,
                         intptr_t tile_index, char *buffers) {
    const tile_position rows = locate_tile(plan, block->cursor, ROLE_REDUCED, tile_index);
    mm_load_tile(tile, &plan->iter, &plan->packing, buffers, &rows.cursor, rows.length,
                 block->length);
    return rows.cursor.offsets[OPERAND_INDEX];
}

static void add_frames(const update_plan *plan, const tile_position *block, char *buffers) {
    int64_t length = plan->storage->reduction_length;
    for (intptr_t i = 0; i < plan->tile_count; i++) {
        mm_tile tile;
        load_tile(&tile, plan, block, i, buffers);
        for (intptr_t row = 0; row < tile.rows; row++) {
            mm_add_frame(plan->isa, plan->storage, block->first_slice, block->length, length++,
                         tile.data + row * tile.row_stride);
        }
    }
}

static void reduce_tiles(const update_plan *plan, const tile_position *block, char *workspace) {
    const mm_isa *isa = plan->isa;
    const mm_reduce_kernels *table = mm_select_kernels_for_width(
        mm_get_reduce_kernels(isa, plan->block_layout.type), block->length);
    const mm_state buffer = {workspace + mm_get_pack_bytes(&plan->packing), &plan->block_layout, 0};
    const mm_state state =
        mm_read_block(isa, plan->storage, block->first_slice, block->length, buffer);
    mm_reduce_args args;
    mm_init_reduce_args(&args, state, false, buffer.memory + plan->block_layout.bytes);
    args.index_step = plan->iter.dims[plan->packing.row_dim].strides[OPERAND_INDEX];
    for (intptr_t i = 0; i < plan->tile_count; i++) {
        args.first_index = load_tile(&args.tile, plan, block, i, workspace);
        FOR_EACH_BIT (id, plan->kernels) table->kernels[id][args.tile.filter.kind](&args);
    }
    mm_write_block(isa, plan->storage, block->first_slice, block->length, state);
}

static void update_block(mm_block_loop *loop, intptr_t block_index, char *workspace) {
    const update_plan *plan = loop->params;
    const tile_position block = locate_tile(plan, plan->iter.origin, ROLE_OUTPUT, block_index);
    if (!plan->storage->reduction_length)
        mm_clear_block(plan->isa, plan->storage, block.first_slice, block.length);
    if (plan->adds_frames) add_frames(plan, &block, workspace);
    else reduce_tiles(plan, &block, workspace);
}

mm_status mm_update_in_place(mm_accumulator *accumulator, const mm_input *chunk,
                             int64_t reduction_length) {
    MM_ASSERT(reduction_length > 0 && reduction_length <= MM_MAX_IN_PLACE_LENGTH);
    const mm_filter_kind filter = mm_get_filter_kind(chunk);
    mm_status status = mm_reserve_capacity(accumulator, reduction_length, filter != FILTER_NONE);
    if (status) return status;

    const mm_storage *storage = &accumulator->storage;
    const mm_type type = accumulator->type;
    const intptr_t slice_bytes = (intptr_t)reduction_length * mm_get_type_size(type);
    update_plan plan;
    plan.isa = mm_get_active_isa();
    plan.storage = storage;
    plan.adds_frames = mm_can_add_frames(plan.isa, storage, filter);
    plan.kernels =
        mm_get_update_kernels(accumulator, mm_get_reduce_kernels(plan.isa, type), filter);
    mm_init_state_layout(&plan.block_layout, type, storage->layout.fields, MM_BLOCK_SLICES, 0);
    init_dims(&plan, chunk);
    /* Frame kernels need no buffer for the state, so only the tile has to stay in L1. */
    choose_tiles(&plan, MAX(plan.adds_frames ? L1_BUDGET_BYTES / slice_bytes : 0, MM_BLOCK_SLICES));

    const int state_bytes = mm_get_bytes_per_slice(type, storage->layout.fields);
    mm_block_loop loop = {
        .process_block = update_block,
        .params = &plan,
        .block_count = storage->layout.fields ? plan.block_count : 0,
        .workspace_bytes = mm_get_pack_bytes(&plan.packing) + plan.block_layout.bytes +
                           MM_SCRATCH_BYTES(MM_BLOCK_SLICES),
        .cycles = mm_estimate_stream_cycles(accumulator->slice_count, slice_bytes + state_bytes),
    };
    status = mm_run_block_loop(&loop);
    if (!status) mm_commit_update(accumulator, reduction_length, loop.fp_exceptions);
    return status;
}
