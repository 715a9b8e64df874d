#include "ops/reduce/requirements.h"

#include "ops/finalize.h"

#define F MM_FIELD_BIT

static const mm_field_set kernel_fields[KERNEL_ID_COUNT] = {
#define MM_KERNEL(id, fields, cost, flags) [KERNEL_##id] = fields,
#include "minmax/ops.def"
};

/* SELECTED_FIRST, then the number of fields, and then the lower cost. */
static const float kernel_priorities[KERNEL_ID_COUNT] = {
#define MM_KERNEL(id, fields, cost, flags) \
    [KERNEL_##id] = \
        ((flags) & SELECTED_FIRST ? 10000 : 0) + 100 * __builtin_popcountll(fields) - cost,
#include "minmax/ops.def"
};

/* The kernels that compute only fields out of `fields`. */
INLINE mm_kernel_set find_kernels_within(mm_field_set fields) {
    return 0
#define MM_KERNEL(id, computed, cost, flags) \
    | ((computed) != 0 && !((computed) & ~fields) ? BIT(KERNEL_##id) : 0)
#include "minmax/ops.def"
        ;
}

/* A greedy set cover. */
mm_kernel_set mm_select_kernels(const mm_reduce_kernels *table, mm_field_set fields,
                                mm_filter_kind filter, bool needs_float64_accuracy) {
    fields &= ~MM_DEPENDENT_FIELDS;
    mm_kernel_set candidates = find_kernels_within(fields);
    if (needs_float64_accuracy) candidates &= ~mm_get_kernels_with(FLOAT32_ACCURACY);
    mm_kernel_set selected = 0;
    while (fields) {
        int best = -1;
        FOR_EACH_BIT (id, candidates) {
            if (!table->kernels[id][filter] || kernel_fields[id] & ~fields) continue;
            if (best < 0 || kernel_priorities[id] > kernel_priorities[best]) best = (int)id;
        }
        MM_ASSERT(best >= 0);
        selected |= BIT(best);
        fields &= ~kernel_fields[best];
    }
    return selected;
}

mm_requirements mm_get_requirements(const mm_isa *isa, const mm_input *input,
                                    const mm_outputs *outputs, bool may_be_empty,
                                    int64_t max_length) {
    const mm_reduce_kernels *table = mm_get_reduce_kernels(isa, input->type);
    const mm_filter_kind filter = mm_get_filter_kind(input);
    const mm_field_set fields =
        mm_get_required_fields(input->type, outputs, may_be_empty, max_length);

    /* A key that only identifies empty slices comes with the filtered kernel for the other key. */
    mm_field_set computed_fields = fields;
    if (filter != FILTER_NONE && fields & MM_KEY_FIELDS) {
        computed_fields &=
            ~MM_KEY_FIELDS | mm_get_required_fields(input->type, outputs, false, max_length);
    }
    return (mm_requirements){
        table, mm_select_kernels(table, computed_fields, filter, mm_has_float64_output(outputs)),
        fields};
}

bool mm_can_write_directly(const mm_reduce_kernels *table, const mm_input *input,
                           const mm_outputs *outputs, int64_t reduction_length) {
    const mm_filter_kind filter = mm_get_filter_kind(input);
    const bool has_index_offset = input->first_index || input->index_strides;
    uint64_t available_ops = outputs->min_count > 1 ? 0 : table->direct_ops[filter];
    for (int i = 0; i < outputs->count; i++) {
        const mm_output *output = &outputs->items[i];
        if (!(available_ops & BIT(output->op)) || output->has_initial ||
            output->type != mm_get_result_type(output->op, input->type))
            return false;
        if (filter != FILTER_NONE && output->empty_policy != MM_EMPTY_DEFAULT) return false;
        if (has_index_offset && mm_op_table[output->op].needs_indices) return false;
        if (outputs->saturate && mm_can_overflow(output, input->type, reduction_length))
            return false;
        available_ops &= ~BIT(output->op); /* each op has one array of results */
    }
    return true;
}
