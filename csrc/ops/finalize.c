#include "ops/finalize.h"

/* Whether the finalizer's own result for an empty slice must be replaced. */
static bool needs_empty_fill(const mm_output *output) {
    const mm_empty_rule rule = mm_op_table[output->op].empty_rule;
    return output->empty_policy != MM_EMPTY_DEFAULT || rule == MM_EMPTY_RULE_ELEMENT ||
           (rule == MM_EMPTY_RULE_NAN && output->type == MM_TIME);
}

mm_field_set mm_get_required_fields(mm_type type, const mm_outputs *outputs, bool may_be_empty,
                                    int64_t max_length) {
    mm_field_set fields = 0;
    bool finds_empty_slices = false;
    for (int i = 0; i < outputs->count; i++) {
        const mm_output *output = &outputs->items[i];
        const mm_op_info *info = &mm_op_table[output->op];
        fields |= info->fields;
        if (info->get_fields) fields |= info->get_fields(type, output->type, max_length);
        finds_empty_slices |=
            may_be_empty && (needs_empty_fill(output) || output->op == MM_IS_EMPTY);
    }
    if (!may_be_empty) return fields;

    /* An index identifies an empty slice, and so do both keys together. Otherwise a count does. */
    if (fields & MM_KEY_FIELDS) fields |= MM_KEY_FIELDS;
    if (finds_empty_slices &&
        (outputs->min_count > 1 || !(fields & (MM_KEY_FIELDS | MM_INDEX_FIELDS))))
        fields |= MM_FIELD_BIT(VALID_COUNT);
    return fields;
}

mm_status mm_fill_empty_slices(const mm_isa *isa, const mm_output *output, char *dst,
                               const uint8_t *is_empty, intptr_t count) {
    if (output->empty_policy == MM_EMPTY_RAISE) return MM_ERROR_EMPTY_SLICE;
    const mm_value value = output->empty_policy == MM_EMPTY_FILL
                               ? output->fill
                               : mm_get_state_kernels(isa, output->type)->nan;
    mm_get_sized_copy_kernels(isa->copy_kernels, mm_get_type_size(output->type))
        ->fill_masked(dst, is_empty, count, value);
    return MM_OK;
}

/* A slice with fewer than min_count elements has no result, so its sum cannot overflow. After an
   overflow, this finalizes the other slices one by one, and returns whether one of them has it. */
static bool has_overflow_in_nonempty_slice(const mm_state_kernels *kernels,
                                           const mm_finalize_args *args) {
    mm_finalize_args slice = *args;
    slice.count = 1;
    for (intptr_t i = 0; i < args->count; i++) {
        slice.state = mm_advance_state(args->state, i);
        slice.dst = args->dst + i * mm_get_type_size(args->output->type);
        uint8_t is_empty;
        if (!kernels->find_empty_slices(&is_empty, slice.state, 1, args->outputs->min_count) &&
            kernels->finalize[args->output->op](&slice))
            return true;
    }
    return false;
}

mm_status mm_finalize_output(const mm_isa *isa, mm_state state, intptr_t count, bool may_be_empty,
                             const mm_outputs *outputs, int index, char *dst, char *scratch) {
    const mm_output *output = &outputs->items[index];
    if (output->op == MM_IS_EMPTY && !may_be_empty) {
        memset(dst, false, count);
        return MM_OK;
    }
    const mm_state_kernels *kernels = mm_get_state_kernels(isa, state.layout->type);
    const mm_finalize_args args = {
        state, count, outputs, output, mm_get_state_kernels(isa, output->type), dst, scratch,
    };
    MM_ASSERT(kernels->finalize[output->op]);
    const bool fills_empty_slices = may_be_empty && needs_empty_fill(output);
    if (kernels->finalize[output->op](&args) &&
        (!fills_empty_slices || has_overflow_in_nonempty_slice(kernels, &args)))
        return MM_ERROR_OVERFLOW;

    uint8_t *is_empty = (uint8_t *)scratch;
    if (fills_empty_slices &&
        kernels->find_empty_slices(is_empty, state, count, outputs->min_count))
        return mm_fill_empty_slices(isa, output, dst, is_empty, count);
    return MM_OK;
}
