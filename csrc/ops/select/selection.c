/* The entry points, and the choice of an algorithm. */
#include "ops/select/selection.h"

static _Atomic mm_selection_algorithm forced_algorithm = MM_SELECT_AUTOMATIC;

void mm_force_selection_algorithm(mm_selection_algorithm algorithm) {
    atomic_store(&forced_algorithm, algorithm);
}

/* Lists the dimensions that have `role`, after adding one of length 1 if there is none. */
static int list_dims(uint8_t *indices, mm_iter *iter, mm_dim_role role) {
    int count = 0;
    for (int d = 0; d < iter->ndim; d++)
        if (iter->dims[d].role == role) indices[count++] = (uint8_t)d;
    if (count == 0) indices[count++] = (uint8_t)mm_append_unit_dim(iter, role);
    return count;
}

void mm_init_selection(mm_selection *selection, const mm_isa *isa, const mm_input *input,
                       const mm_quantile_params *params, const mm_outputs *outputs) {
    MM_ASSERT(input->scale_exponent == 0);
    mm_iter *iter = &selection->iter;
    mm_iter_params iter_params;
    mm_init_iter_params(&iter_params, input, isa->copy_kernels);
    for (int i = 0; i < outputs->count; i++)
        mm_add_slice_array(&iter_params, outputs->items[i].array);
    mm_init_iter(iter, &iter_params);
    selection->output_dim_count = list_dims(selection->output_dims, iter, ROLE_OUTPUT);
    selection->reduced_dim_count = list_dims(selection->reduced_dims, iter, ROLE_REDUCED);
    selection->isa = isa;
    selection->kernels = mm_get_select_kernels(isa, input->type);
    selection->key_kernels = mm_get_key_kernels(isa, iter->element_size);
    selection->params = params;
    selection->outputs = outputs;
    selection->min_count = MAX(outputs->min_count, 1);
}

void mm_start_batch(mm_selection *selection, intptr_t first_quantile) {
    uint8_t *order = selection->quantile_order;
    selection->first_quantile = first_quantile;
    selection->quantile_count =
        (int)MIN(selection->params->count - first_quantile, MM_MAX_BATCH_QUANTILES);
    for (int i = 0; i < selection->quantile_count; i++) {
        const double probability = mm_get_probability(selection, i);
        int sorted_index = i;
        for (; sorted_index > 0 &&
               mm_get_probability(selection, order[sorted_index - 1]) > probability;
             sorted_index--)
            order[sorted_index] = order[sorted_index - 1];
        order[sorted_index] = (uint8_t)i;
    }
}

/* Sampling gains most for few quantiles that are far from the median, and for interleaved slices,
   of which quickselect buffers many at once. */
static bool prefers_sampling(const mm_selection *selection) {
    double max_bytes = 0;
    for (int i = 0; i < selection->quantile_count; i++) {
        const double probability = mm_get_probability(selection, i);
        max_bytes += MM_MAX_MEDIAN_COPY_BYTES * (0.25 + 3 * probability * (1 - probability));
    }
    if (mm_has_interleaved_slices(selection)) max_bytes /= 2;
    return (double)selection->iter.reduction_length * selection->iter.element_size >
           MIN(max_bytes, MM_MAX_KEY_BUFFER_BYTES);
}

static mm_selection_algorithm choose_algorithm(const mm_selection *selection) {
    const mm_iter *iter = &selection->iter;
    const intptr_t length = iter->reduction_length;
    const bool allows_network = selection->min_count <= length && length <= MM_MAX_NETWORK_INPUTS;
    const mm_selection_algorithm forced =
        atomic_load_explicit(&forced_algorithm, memory_order_relaxed);
    if (length == 0) return MM_SELECT_QUICKSELECT;
    if (forced >= MM_SELECT_SAMPLING || (forced == MM_SELECT_NETWORK && allows_network))
        return forced;
    if (forced == MM_SELECT_QUICKSELECT && length <= MM_MAX_KEY_BUFFER_BYTES / iter->element_size)
        return forced;

    if (prefers_sampling(selection)) return MM_SELECT_SAMPLING;
    if (allows_network &&
        mm_estimate_network_cycles(selection) < mm_estimate_quickselect_cycles(selection))
        return MM_SELECT_NETWORK;
    return MM_SELECT_QUICKSELECT;
}

static double estimate_cycles(const mm_selection *selection, mm_selection_algorithm algorithm) {
    const double slice_count = (double)selection->iter.slice_count;
    switch (algorithm) {
    case MM_SELECT_NETWORK: return slice_count * mm_estimate_network_cycles(selection);
    case MM_SELECT_QUICKSELECT: return slice_count * mm_estimate_quickselect_cycles(selection);
    default: return slice_count * mm_estimate_sampling_cycles(selection);
    }
}

mm_status mm_reduce_quantiles(const mm_input *input, const mm_quantile_params *params,
                              mm_outputs *outputs) {
    mm_selection selection;
    mm_init_selection(&selection, mm_get_active_isa(), input, params, outputs);
    if (selection.iter.slice_count == 0 || params->count == 0) return MM_OK;

    mm_start_batch(&selection, 0);
    const mm_selection_algorithm algorithm = choose_algorithm(&selection);
    const double cycles = estimate_cycles(&selection, algorithm);

    mm_runner runner;
    const bool is_serial = algorithm == MM_SELECT_QUICKSELECT && selection.iter.slice_count == 1;
    mm_start_runner(&runner, input->poll_signals, is_serial ? 0 : cycles);
    selection.runner = &runner;
    for (intptr_t end = MM_MAX_BATCH_QUANTILES;; end += MM_MAX_BATCH_QUANTILES) {
        if (algorithm == MM_SELECT_NETWORK) mm_select_short_slices(&selection, cycles);
        else if (algorithm == MM_SELECT_QUICKSELECT) mm_select_medium_slices(&selection, cycles);
        else mm_select_long_slices(&selection, cycles, algorithm == MM_SELECT_FAILED_SAMPLING);
        /* A batch takes long even on a small input, so each one checks for signals. */
        if (end >= params->count || !mm_should_continue(&runner, 0, INTPTR_MAX)) break;
        mm_start_batch(&selection, end);
    }

    /* Interpolation corrects its own overflows, so the caller must not see their flags. */
    const unsigned fp_exceptions = outputs->fp_exceptions;
    const mm_status status = mm_finish_runner(&runner, outputs);
    outputs->fp_exceptions = fp_exceptions;
    return status;
}

const mm_quantile_params mm_median_params = {MM_QUANTILE_LINEAR, (const double[]){0.5}, 1, 0};

mm_status mm_reduce_median(const mm_input *input, mm_outputs *outputs) {
    return mm_reduce_quantiles(input, &mm_median_params, outputs);
}
