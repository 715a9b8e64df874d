/* Short slices: a comparator network, pruned to the ranks that can be needed, sorts one slice in
   each vector lane. Excluded elements sort last, so a lane's valid count gives its ranks. */
#include "ops/select/results.h"

enum { MAX_WIRE_BYTES = 4 * MM_WIRE_GRANULE_BYTES };

typedef struct {
    const mm_selection *selection;
    bool is_filtered, may_have_nan;
    intptr_t wire_stride;
    mm_comparator *comparators;
    int comparator_count;
    /* For each quantile, a row that is indexed by the valid count. */
    mm_rank_position *positions;
    char *thread_memory;
    size_t thread_bytes;
} network_plan;

typedef struct {
    mm_wires wires;
    mm_quantile_operands operands;
    uint8_t *is_empty;
    char *result_scratch, *pack_buffers;
    uintptr_t end;
} thread_buffers;

INLINE thread_buffers carve_thread_buffers(const network_plan *plan, uintptr_t next) {
    const mm_selection *selection = plan->selection;
    const size_t slice_count = selection->max_block_slices;
    thread_buffers buffers;
    buffers.wires.stride = plan->wire_stride;
    buffers.wires.keys =
        mm_allocate_buffer(&next, selection->iter.reduction_length * plan->wire_stride);
    buffers.wires.valid_counts = mm_allocate_buffer(&next, plan->wire_stride);
    buffers.operands.lower_keys = mm_allocate_buffer(&next, plan->wire_stride);
    buffers.operands.upper_keys = mm_allocate_buffer(&next, plan->wire_stride);
    buffers.operands.weights = mm_allocate_buffer(&next, slice_count * sizeof(double));
    buffers.is_empty = mm_allocate_buffer(&next, slice_count);
    buffers.result_scratch = mm_allocate_buffer(&next, slice_count * sizeof(double));
    buffers.pack_buffers = mm_allocate_buffer(&next, mm_get_pack_bytes(&selection->packing));
    buffers.end = next;
    return buffers;
}

INLINE mm_rank_position *get_positions(const network_plan *plan, int quantile) {
    return plan->positions + quantile * (plan->selection->iter.reduction_length + 1);
}

/* Each run of the innermost reduced dimension is one tile. */
static void load_wires(const network_plan *plan, const mm_slice_block *block,
                       const thread_buffers *buffers) {
    const mm_selection *selection = plan->selection;
    const mm_iter *iter = &selection->iter;
    const intptr_t run_length = mm_get_reduced_dim(selection, 0)->length;
    if (plan->is_filtered)
        memset(buffers->wires.valid_counts, 0, block->slice_count * iter->element_size);
    for (intptr_t wire = 0; wire < iter->reduction_length; wire += run_length) {
        intptr_t coordinates[2];
        const mm_cursor cursor = mm_locate_element(selection, block, wire, coordinates);
        mm_tile tile;
        mm_load_tile(&tile, iter, &selection->packing, buffers->pack_buffers, &cursor, run_length,
                     block->slice_count);
        selection->kernels->load_column_keys(&tile, &buffers->wires, wire);
    }
}

/* Without a filter, every slice has the same ranks, so the operands are the wires themselves. */
static mm_quantile_operands get_uniform_operands(const network_plan *plan, int quantile,
                                                 const thread_buffers *buffers) {
    const mm_wires *wires = &buffers->wires;
    const intptr_t length = plan->selection->iter.reduction_length;
    const intptr_t slice_count = wires->slice_count;
    const mm_rank_position position = get_positions(plan, quantile)[length];
    const mm_quantile_operands operands = {
        wires->keys + position.rank * wires->stride,
        wires->keys + mm_get_upper_rank(position) * wires->stride,
        position.weight > 0 ? buffers->operands.weights : NULL,
    };
    if (operands.weights)
        for (intptr_t i = 0; i < slice_count; i++) operands.weights[i] = position.weight;
    if (plan->may_have_nan) {
        const char *maxima = wires->keys + (length - 1) * wires->stride;
        plan->selection->kernels->propagate_nans(operands.lower_keys, maxima, slice_count);
    }
    return operands;
}

static void process_block(const void *context, const mm_slice_block *block, int thread) {
    const network_plan *plan = context;
    const mm_selection *selection = plan->selection;
    const mm_select_kernels *kernels = selection->kernels;
    thread_buffers buffers =
        carve_thread_buffers(plan, (uintptr_t)plan->thread_memory + thread * plan->thread_bytes);
    buffers.wires.slice_count = block->slice_count;
    load_wires(plan, block, &buffers);
    selection->key_kernels->sort_wires(&buffers.wires, plan->comparators, plan->comparator_count);

    const bool has_empty_slice =
        plan->is_filtered &&
        kernels->find_empty_columns(buffers.is_empty, &buffers.wires, selection->min_count);
    for (int i = 0; i < selection->quantile_count; i++) {
        mm_quantile_operands operands = buffers.operands;
        if (plan->is_filtered)
            kernels->gather_operands(&operands, &buffers.wires, get_positions(plan, i),
                                     plan->may_have_nan);
        else operands = get_uniform_operands(plan, i, &buffers);
        mm_write_quantile(selection, block, i, &operands, has_empty_slice ? buffers.is_empty : NULL,
                          buffers.result_scratch);
    }
}

/* Fills plan->positions, and builds the network that sorts the wires that they name. */
static void build_network(network_plan *plan) {
    const mm_selection *selection = plan->selection;
    const int length = (int)selection->iter.reduction_length;
    bool is_needed[MM_MAX_NETWORK_INPUTS] = {false};
    for (int i = 0; i < selection->quantile_count; i++) {
        mm_rank_position *positions = get_positions(plan, i);
        positions[0] = (mm_rank_position){0, 0};
        for (int count = plan->is_filtered ? 1 : length; count <= length; count++) {
            positions[count] = mm_get_rank_position(selection, i, count);
            is_needed[positions[count].rank] = true;
            is_needed[mm_get_upper_rank(positions[count])] = true;
            is_needed[count - 1] |= plan->may_have_nan;
        }
    }
    const int comparator_count = mm_build_sorting_network(plan->comparators, length);
    plan->comparator_count = mm_prune_network(plan->comparators, comparator_count, is_needed);
}

/* The lanes lie along the innermost output dimension that fills a wire, or else the longest. */
static int find_lane_dim(const mm_selection *selection) {
    const mm_dim *dims = selection->iter.dims;
    int best = 0;
    for (int d = 1; d < selection->output_dim_count; d++) {
        const intptr_t best_length = dims[selection->output_dims[best]].length;
        if (best_length < CACHE_LINE / selection->iter.element_size &&
            dims[selection->output_dims[d]].length > best_length)
            best = d;
    }
    return best;
}

double mm_estimate_network_cycles(const mm_selection *selection) {
    const mm_iter *iter = &selection->iter;
    const int length = (int)iter->reduction_length;
    const int lane_count = selection->key_kernels->lane_count;
    const double row_length =
        (double)iter->dims[selection->output_dims[find_lane_dim(selection)]].length;
    const double log2_length = 32 - __builtin_clz(length);
    const double comparator_count = 0.22 * length * log2_length * log2_length;
    const double vector_cycles =
        comparator_count * (iter->element_size == 8 ? 1.5 : 1.2) + 2 * length;
    /* A network sorts at least 8 vectors at a time, and is built once for each call. */
    const double sorting_cycles = vector_cycles / MIN(lane_count, row_length / 8);
    return sorting_cycles + 2 * selection->quantile_count + 200 / row_length +
           12 * comparator_count / (double)iter->slice_count;
}

void mm_select_short_slices(mm_selection *selection, double cycles) {
    const mm_iter *iter = &selection->iter;
    const intptr_t length = iter->reduction_length;
    MM_ASSERT(selection->min_count <= length && length <= MM_MAX_NETWORK_INPUTS);
    uint8_t *lane_dim = &selection->output_dims[find_lane_dim(selection)];
    const uint8_t block_dim = *lane_dim;
    *lane_dim = selection->output_dims[0];
    selection->output_dims[0] = block_dim;

    const intptr_t granule_count = L1_BUDGET_BYTES / MM_WIRE_GRANULE_BYTES / length;
    network_plan plan = {
        .selection = selection,
        .is_filtered = mm_get_filter_kind(iter->input) != FILTER_NONE,
        .may_have_nan = mm_has_nan(iter->input->type) && iter->input->skip == MM_SKIP_NOTHING,
        .wire_stride = MIN(MAX(granule_count, 1) * MM_WIRE_GRANULE_BYTES, MAX_WIRE_BYTES),
    };
    mm_divide_into_blocks(selection, plan.wire_stride / iter->element_size);
    selection->packing = mm_choose_packing(iter, selection->reduced_dims[0], block_dim, -1);
    mm_size_pack_buffers(&selection->packing, iter, mm_get_reduced_dim(selection, 0)->length,
                         selection->max_block_slices, false);

    plan.thread_bytes = carve_thread_buffers(&plan, 0).end;
    const size_t all_thread_bytes = selection->runner->thread_count * plan.thread_bytes;
    const size_t position_count = selection->quantile_count * (length + 1);
    const size_t shared_bytes = position_count * sizeof *plan.positions +
                                mm_get_max_comparator_count((int)length) * sizeof *plan.comparators;
    plan.thread_memory = mm_reserve_workspace(selection->runner, all_thread_bytes + shared_bytes);
    if (!plan.thread_memory) return;
    plan.positions = (mm_rank_position *)(plan.thread_memory + all_thread_bytes);
    plan.comparators = (mm_comparator *)(plan.positions + position_count);
    build_network(&plan);
    mm_process_blocks(selection, selection->block_count, cycles, process_block, &plan);
}
