/* From sorted keys to results. */
#ifndef MM_KERNELS_SELECT_RESULTS_H
#define MM_KERNELS_SELECT_RESULTS_H

#include "kernels/select/interpolation.h"
#include "kernels/select/kernels.h"

static bool find_empty_columns(uint8_t *is_empty, const mm_wires *wires, intptr_t min_count) {
    const uelem *valid_counts = (const uelem *)wires->valid_counts;
    const intptr_t slice_count = wires->slice_count;
    uint8_t is_any_empty = 0;
    FOR_VECTORIZED (i, slice_count) {
        is_empty[i] = (uint8_t)valid_counts[i] < (uint8_t)min_count;
        is_any_empty |= is_empty[i];
    }
    return is_any_empty;
}

static void gather_operands(const mm_quantile_operands *operands, const mm_wires *wires,
                            const mm_rank_position *positions, bool may_have_nan) {
    const uelem *valid_counts = (const uelem *)wires->valid_counts;
    const intptr_t stride = wires->stride / ELEM_SIZE;
    const intptr_t slice_count = wires->slice_count;
    const select_key *column = (const select_key *)wires->keys;
    select_key *lower_keys = (select_key *)operands->lower_keys;
    select_key *upper_keys = (select_key *)operands->upper_keys;
    double *weights = operands->weights;
    for (intptr_t i = 0; i < slice_count; i++, column++) {
        const intptr_t valid_count = (intptr_t)valid_counts[i];
        const mm_rank_position position = positions[valid_count];
        lower_keys[i] = column[position.rank * stride];
        upper_keys[i] = column[(position.rank + (position.weight > 0)) * stride];
        weights[i] = position.weight;
        if (HAS_NAN && may_have_nan && column[MAX(valid_count - 1, 0) * stride] > MAX_NUMBER_KEY)
            lower_keys[i] = KEY_MAX;
    }
}

static void propagate_nans(char *key_bytes, const char *maximum_bytes, intptr_t count) {
    select_key *keys = (select_key *)key_bytes;
    const select_key *maxima = (const select_key *)maximum_bytes;
    FOR_VECTORIZED_LONG (i, count) keys[i] = maxima[i] > MAX_NUMBER_KEY ? KEY_MAX : keys[i];
}

static void store_elements(char *dst, const char *key_bytes, intptr_t count) {
    const select_key *keys = (const select_key *)key_bytes;
    FOR_VECTORIZED (i, count) ((unaligned_elem *)dst)[i] = canonicalize(from_select_key(keys[i]));
}

#if !IS_TIME
static void store_interpolated(char *dst, const mm_quantile_operands *operands, intptr_t count) {
    unaligned_interpolated *results = (unaligned_interpolated *)dst;
    const select_key *lower = (const select_key *)operands->lower_keys;
    const select_key *upper = (const select_key *)operands->upper_keys;
    const double *weights = operands->weights;
    if (weights)
        FOR_VECTORIZED (i, count) results[i] = interpolate_keys(lower[i], upper[i], weights[i]);
    else
        FOR_VECTORIZED (i, count) results[i] = convert_key_to_result(lower[i]);
}
#endif

#endif
