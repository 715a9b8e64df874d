#include "ops/grouped/plan.h"

#include "ops/grouped/bin_edges.h"
#include "runtime/tuning.h"

enum {
    /* Advancing to a line or a block costs as much as about this many elements. */
    MIN_LINE_LENGTH = 16,
    MIN_BLOCK_ELEMENTS = 256,
    /* The elements, labels and entries of a tile stay close to the size of L1. */
    MAX_TILE_LENGTH = 2048,
    /* A single unfiltered line is usually read in place and once, so it need not fit. */
    MAX_STREAMED_TILE_LENGTH = 4 * MAX_TILE_LENGTH,

    /* It bounds the time between two polls for signals. */
    MAX_BIN_TILE_BYTES = MIB,
};

/* The innermost or the longest of the output dimensions, or of the others. */
static int find_dim(mm_iter *iter, bool is_output, bool prefers_longest) {
    int best = -1;
    for (int d = 0; d < iter->ndim; d++) {
        if ((iter->dims[d].role == ROLE_OUTPUT) != is_output) continue;
        if (best < 0 || (prefers_longest && iter->dims[d].length > iter->dims[best].length))
            best = d;
    }
    return best >= 0 ? best : mm_append_unit_dim(iter, is_output ? ROLE_OUTPUT : ROLE_REDUCED);
}

static intptr_t get_bin_count(const mm_grouped_plan *plan, int axis) {
    return mm_get_axis_bins(plan->iter.input, plan->grouping.bins, axis)->count;
}

/* Rough cycles for each element of a single slice, if `dim` is the line dimension of its bins. */
static double estimate_bin_line_cycles(const mm_grouped_plan *plan, const mm_dim *dim) {
    enum { LINE_CYCLES = 150, BIN_CYCLES = 15, GATHERED_BYTES_PER_CYCLE = 8 };
    const int64_t stride = abs64(dim->strides[OPERAND_DATA]);
    const double gather_cycles =
        stride == plan->iter.element_size
            ? 0
            : 1 + (double)MIN(stride, CACHE_LINE) / GATHERED_BYTES_PER_CYCLE;
    const double line_cycles = LINE_CYCLES + BIN_CYCLES * (double)get_bin_count(plan, dim->axis);
    return line_cycles / (double)MAX(dim->length, 1) + gather_cycles;
}

static int find_cheapest_bin_line_dim(const mm_grouped_plan *plan) {
    const mm_dim *dims = plan->iter.dims;
    int best = plan->line_dim;
    for (int d = 0; d < plan->iter.ndim; d++) {
        if (dims[d].role != ROLE_OUTPUT &&
            estimate_bin_line_cycles(plan, &dims[d]) < estimate_bin_line_cycles(plan, &dims[best]))
            best = d;
    }
    return best;
}

static void choose_dims(mm_grouped_plan *plan) {
    mm_iter *iter = &plan->iter;
    plan->line_dim = find_dim(iter, false, false);
    if (mm_get_line_dim(plan)->length < MIN_LINE_LENGTH)
        plan->line_dim = find_dim(iter, false, true);
    else if (plan->grouping.bins && iter->slice_count == 1)
        plan->line_dim = find_cheapest_bin_line_dim(plan);
    plan->slice_dim = find_dim(iter, true, false);
    if ((double)mm_get_slice_dim(plan)->length * iter->reduction_length < MIN_BLOCK_ELEMENTS)
        plan->slice_dim = find_dim(iter, true, true);
}

static void init_iter(mm_grouped_plan *plan, const mm_input *input, const mm_outputs *outputs) {
    mm_iter_params params;
    mm_init_iter_params(&params, input, plan->isa->copy_kernels);
    if (plan->grouping.labels) params.out = plan->grouping.labels->array;
    else params.ordered_axes = input->axes;
    for (int i = 0; i < outputs->count; i++) {
        params.tracks_indices |= mm_op_table[outputs->items[i].op].needs_indices;
        mm_add_slice_array(&params, outputs->items[i].array);
    }
    mm_init_iter(&plan->iter, &params);
    /* All slices of a tile share one row of labels, so it is not packed with the tile. */
    plan->iter.out.data = NULL;
}

bool mm_init_grouped_plan(mm_grouped_plan *plan, const mm_input *input, mm_grouping grouping,
                          const mm_outputs *outputs) {
    MM_ASSERT(input->axes);
    plan->isa = mm_get_active_isa();
    plan->kernels = mm_get_grouped_kernels(plan->isa, input->type);
    plan->grouping = grouping;
    plan->is_outer = false;
    init_iter(plan, input, outputs);
    choose_dims(plan);
    plan->result_count = (double)plan->iter.slice_count;
    if (grouping.labels) {
        plan->group_count = grouping.labels->group_count;
        plan->result_count *= (double)plan->group_count;
    } else {
        plan->group_count = get_bin_count(plan, mm_get_line_dim(plan)->axis);
        FOR_EACH_BIT (axis, input->axes) plan->result_count *= (double)get_bin_count(plan, axis);
    }
    return plan->result_count > 0;
}

static intptr_t count_blocks_in_dim(const mm_grouped_plan *plan, int d, intptr_t slice_count,
                                    intptr_t group_count) {
    const mm_dim *dim = &plan->iter.dims[d];
    if (d == plan->line_dim) return ceil_div(plan->group_count, group_count);
    if (d == plan->slice_dim) return ceil_div(dim->length, slice_count);
    if (dim->role == ROLE_OUTPUT) return dim->length;
    return plan->grouping.bins ? get_bin_count(plan, dim->axis) : 1;
}

intptr_t mm_count_group_blocks(const mm_grouped_plan *plan, intptr_t slice_count,
                               intptr_t group_count) {
    intptr_t block_count = 1;
    for (int d = 0; d < plan->iter.ndim; d++)
        block_count *= count_blocks_in_dim(plan, d, slice_count, group_count);
    return block_count;
}

void mm_set_block_shape(mm_grouped_plan *plan, intptr_t slice_count, intptr_t group_count) {
    plan->block_slices = slice_count;
    plan->block_groups = group_count;
    plan->block_count = mm_count_group_blocks(plan, slice_count, group_count);

    const intptr_t line_length = MAX(mm_get_line_dim(plan)->length, 1);
    const intptr_t bytes_per_position = slice_count * plan->iter.element_size;
    plan->packing = mm_choose_tile_packing(plan);
    if (mm_uses_buffers(&plan->iter, &plan->packing)) {
        /* Outer tiles are read in batches of rows, which gain more from long rows than from L1. */
        const intptr_t max_bytes = plan->is_outer ? L2_BUDGET_BYTES : PACK_BUFFER_BYTES;
        const intptr_t max_length = MIN(line_length, max_bytes / bytes_per_position);
        plan->tile_length = CLAMP(max_length, 1, MAX_TILE_LENGTH);
        plan->bin_tile_length = MAX(max_length, 1);
    } else {
        const bool is_streamed = plan->grouping.labels && slice_count == 1 &&
                                 mm_get_filter_kind(plan->iter.input) == FILTER_NONE;
        plan->tile_length =
            MIN(line_length, is_streamed ? MAX_STREAMED_TILE_LENGTH : MAX_TILE_LENGTH);
        plan->bin_tile_length = MAX(MAX_BIN_TILE_BYTES / bytes_per_position, plan->tile_length);
    }
    const intptr_t length = plan->grouping.bins ? plan->bin_tile_length : plan->tile_length;
    mm_size_pack_buffers(&plan->packing, &plan->iter, plan->is_outer ? length : slice_count,
                         plan->is_outer ? slice_count : length, false);
}

void mm_locate_group_block(mm_group_block *block, const mm_grouped_plan *plan,
                           intptr_t block_index) {
    for (int d = 0; d < plan->iter.ndim; d++) {
        block->coordinates[d] = 0;
        if (block_index == 0) continue;
        const intptr_t count = count_blocks_in_dim(plan, d, plan->block_slices, plan->block_groups);
        block->coordinates[d] = block_index % count;
        block_index /= count;
    }
    const intptr_t first_slice = block->coordinates[plan->slice_dim] *= plan->block_slices;
    const intptr_t first_group = block->coordinates[plan->line_dim] *= plan->block_groups;
    block->slice_count = MIN(plan->block_slices, mm_get_slice_dim(plan)->length - first_slice);
    block->group_count = MIN(plan->block_groups, plan->group_count - first_group);
}

static intptr_t get_result_stride(const mm_grouped_plan *plan, const intptr_t *strides, int d) {
    const mm_dim *dim = &plan->iter.dims[d];
    if (dim->role == ROLE_OUTPUT) return mm_get_slice_stride(&plan->iter, strides, dim);
    return strides[plan->grouping.bins ? dim->axis : __builtin_ctzll(plan->iter.input->axes)];
}

mm_matrix_view mm_get_block_results(const mm_grouped_plan *plan, const mm_group_block *block,
                                    mm_array array) {
    intptr_t offset = mm_get_slice_origin(&plan->iter, array.strides);
    for (int d = 0; d < plan->iter.ndim; d++)
        offset += block->coordinates[d] * get_result_stride(plan, array.strides, d);
    return (mm_matrix_view){array.data + offset,
                            get_result_stride(plan, array.strides, plan->line_dim),
                            get_result_stride(plan, array.strides, plan->slice_dim)};
}
