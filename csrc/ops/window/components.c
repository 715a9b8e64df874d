/* From the fields that the outputs require to the monoids that compute them. */
#include "ops/finalize.h"
#include "ops/window/plan.h"

#define PLANE(lift, field) {LIFT_##lift, MM_FIELD_##field}

/* A recipe is used if the state requires the field of its last plane and no earlier recipe has
   computed it. Float sums need no error term: the error bound of a window grows with its size. */
static const mm_window_recipe RECIPES[] = {
    {MONOID_MIN, {PLANE(MIN_KEY, MIN_KEY)}},
    {MONOID_MAX, {PLANE(MAX_KEY, MAX_KEY)}},
    {MONOID_PAIR_MIN, {PLANE(ARGMIN_KEY, NONE), PLANE(INDEX, ARGMIN_INDEX)}},
    {MONOID_PAIR_MIN, {PLANE(ARGMAX_KEY, NONE), PLANE(INDEX, ARGMAX_INDEX)}},
    {MONOID_INT128_ADD, {PLANE(INT, INT_SUM), PLANE(INT_HI, INT_SUM_HI)}},
    {MONOID_INT64_ADD, {PLANE(INT, INT_SUM)}},
    {MONOID_INT128_ADD, {PLANE(INT_SQUARE, INT_SQUARES), PLANE(INT_SQUARE_HI, INT_SQUARES_HI)}},
    {MONOID_INT64_ADD, {PLANE(INT_SQUARE, INT_SQUARES)}},
    {MONOID_FLOAT_ADD, {PLANE(FLOAT, FLOAT_SUM)}},
    {MONOID_FLOAT_ADD, {PLANE(FLOAT_SQUARE, FLOAT_SQUARES)}},
    {MONOID_MOMENTS,
     {PLANE(ONE, VALID_COUNT), PLANE(FLOAT, MOMENT_SHIFT), PLANE(RESIDUAL, SHIFTED_SUM),
      PLANE(RESIDUAL_SQUARE, SHIFTED_SQUARES)}},
    {MONOID_FLOAT_ADD, {PLANE(ONE, VALID_COUNT)}},
    {MONOID_FLOAT_ADD, {PLANE(NONZERO, NONZERO_COUNT)}},
    {MONOID_PAIR_MIN, {PLANE(INDEX, FIRST_INDEX), PLANE(INT, FIRST_VALUE)}},
    /* Finalization reads LAST_INDEX only to find empty windows, so it may stay negated. */
    {MONOID_PAIR_MIN, {PLANE(NEGATED_INDEX, LAST_INDEX), PLANE(INT, LAST_VALUE)}},
};

static mm_field_set get_window_fields(const mm_window_plan *plan, int64_t max_window_length) {
    const mm_type type = plan->iter.input->type;
    const mm_outputs *outputs = plan->outputs;
    const mm_field_set fields = mm_get_required_fields(type, outputs, false, max_window_length);
    if (!plan->has_filter && outputs->min_count <= 1) return fields;
    /* With a count, one extremum does not need the key of the other. */
    const mm_field_set all_fields = mm_get_required_fields(type, outputs, true, max_window_length);
    return all_fields & MM_FIELD_BIT(VALID_COUNT) ? fields | MM_FIELD_BIT(VALID_COUNT) : all_fields;
}

bool mm_has_raw_window_extrema(const mm_input *input, const mm_outputs *outputs) {
    for (int i = 0; i < outputs->count; i++) {
        const mm_output *output = &outputs->items[i];
        if ((output->op != MM_MIN && output->op != MM_MAX) || output->has_initial ||
            !output->array.data)
            return false;
    }
    const mm_window_kernels *kernels = mm_get_window_kernels(mm_get_active_isa(), input->type);
    return kernels->monoids[MONOID_RAW_MIN] && outputs->min_count <= 1 &&
           (mm_get_filter_kind(input) == FILTER_NONE || kernels->filtered_lifts[LIFT_RAW_MIN]);
}

bool mm_has_plain_window_float_sum(const mm_input *input, const mm_outputs *outputs) {
    for (int i = 0; i < outputs->count; i++) {
        if (outputs->items[i].op != MM_SUM && outputs->items[i].op != MM_MEAN) return false;
    }
    return mm_get_filter_kind(input) == FILTER_NONE &&
           mm_get_window_kernels(mm_get_active_isa(), input->type)->fused;
}

void mm_select_window_components(mm_window_plan *plan, int64_t max_window_length) {
    plan->has_filter = mm_get_filter_kind(plan->iter.input) != FILTER_NONE;
    plan->has_raw_extrema = mm_has_raw_window_extrema(plan->iter.input, plan->outputs);
    plan->has_plain_float_sum = mm_has_plain_window_float_sum(plan->iter.input, plan->outputs);
    mm_field_set missing_fields =
        get_window_fields(plan, max_window_length) &
        ~(MM_FIELD_BIT(FLOAT_SUM_ERROR) | MM_FIELD_BIT(FLOAT_SQUARES_ERROR) |
          MM_FIELD_BIT(ARGMIN_KEY) | MM_FIELD_BIT(ARGMAX_KEY));
    plan->fields = missing_fields;
    plan->counts_by_shape = !plan->has_filter && missing_fields & MM_FIELD_BIT(VALID_COUNT) &&
                            !(missing_fields & MM_FIELD_BIT(MOMENT_SHIFT));
    if (plan->counts_by_shape) missing_fields &= ~MM_FIELD_BIT(VALID_COUNT);

    plan->component_count = 0;
    plan->entry_bytes = 0;
    for (const mm_window_recipe *recipe = RECIPES; missing_fields; recipe++) {
        MM_ASSERT(recipe < RECIPES + sizeof RECIPES / sizeof *RECIPES);
        const mm_monoid *monoid = plan->kernels->monoids[recipe->monoid_id];
        if (!(missing_fields & BIT(recipe->planes[monoid->plane_count - 1].field))) continue;
        for (int p = 0; p < monoid->plane_count; p++)
            missing_fields &= ~BIT(recipe->planes[p].field);
        MM_ASSERT(plan->component_count < MM_MAX_WINDOW_COMPONENTS);
        mm_window_component *component = &plan->components[plan->component_count++];
        component->recipe = recipe;
        component->monoid_id = recipe->monoid_id;
        component->monoid = monoid;
        plan->entry_bytes += monoid->plane_count * monoid->entry_size;
    }
}

void mm_replace_window_monoid(mm_window_plan *plan, mm_monoid_id monoid_id,
                              mm_monoid_id variant_id) {
    for (int c = 0; c < plan->component_count; c++) {
        mm_window_component *component = &plan->components[c];
        if (component->monoid_id != monoid_id) continue;
        component->monoid_id = variant_id;
        component->monoid = plan->kernels->monoids[variant_id];
    }
}
