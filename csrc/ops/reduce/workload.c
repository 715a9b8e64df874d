/* The cost of a call's kernels, from their rows in minmax/ops.def. */
#include "ops/reduce/plan.h"
#include "runtime/tuning.h"

static const float kernel_costs[KERNEL_ID_COUNT] = {
#define MM_KERNEL(id, fields, cost, flags) [KERNEL_##id] = cost,
#include "minmax/ops.def"
};

mm_workload mm_estimate_workload(const mm_input *input, const mm_requirements *requirements,
                                 int requirement_count) {
    const bool has_filter = mm_get_filter_kind(input) != FILTER_NONE;
    const mm_kernel_set idle_kernels = has_filter ? 0 : mm_get_kernels_with(READS_ONLY_IF_FILTERED);
    mm_workload workload = {
        .table = requirements->table,
        .cycles_per_vector = LOOP_CYCLES_PER_VECTOR,
        .max_length = {INT32_MAX, INT32_MAX},
    };
    for (int i = 0; i < requirement_count; i++) {
        workload.kernels |= requirements[i].kernels;
        workload.fields |= requirements[i].fields;
        FOR_EACH_BIT (id, requirements[i].kernels & ~idle_kernels) {
            const mm_length_limit limit = requirements[i].table->max_lengths[id];
            if (limit.inner)
                workload.max_length.inner = MIN(workload.max_length.inner, limit.inner);
            if (limit.outer)
                workload.max_length.outer = MIN(workload.max_length.outer, limit.outer);
            workload.cycles_per_vector += kernel_costs[id] + has_filter * FILTER_CYCLES_PER_VECTOR;
            workload.read_count += mm_all_have_flag(BIT(id), MAY_READ_TWICE) ? 2 : 1;
        }
    }
    const int vector_bytes = MAX(workload.table->lanes * mm_get_type_size(input->type), 8);
    workload.cycles_per_slice = STATE_CYCLES_PER_VECTOR *
                                mm_get_bytes_per_slice(input->type, workload.fields) / vector_bytes;
    return workload;
}

intptr_t mm_get_max_cached_slices(const mm_iter *iter, const mm_workload *workload) {
    if (!iter->out.data || workload->read_count <= 1) return iter->slice_count;
    return MAX(2 * L2_BUDGET_BYTES / iter->element_size / MAX(iter->reduction_length, 1), 1);
}

double mm_estimate_parallel_cycles(const mm_iter *iter, const mm_workload *workload,
                                   const mm_tiling *tiling) {
    /* One thread often finds the deciding bool of a long row before another could start. */
    const intptr_t cols = tiling->is_inner ? iter->dims[tiling->col_dim].length : 0;
    if (cols >= 4 * KIB && !tiling->packing.packed_operands &&
        mm_exits_early(iter->input->type, mm_get_filter_kind(iter->input), workload->kernels, cols))
        return 0;
    return (double)iter->slice_count * iter->reduction_length *
           MAX(tiling->cycles_per_element, iter->element_size / MEMORY_BYTES_PER_CYCLE);
}
