/* From a state to results: finalize_<name> for each op in minmax/ops.def. See mm_finalize_fn. */
#ifndef MM_KERNELS_STATE_FINALIZE_H
#define MM_KERNELS_STATE_FINALIZE_H

#include "kernels/common/convert.h"
#include "kernels/common/order_key.h"
#include "kernels/state/untyped.h"

#define DEFINE_FINALIZER(name) NOINLINE bool finalize_##name(const mm_finalize_args *args)

INLINE const elem *get_min_keys(mm_state state) {
    return MM_GET_FIELD(elem, state, MM_FIELD_MIN_KEY);
}

INLINE const elem *get_max_keys(mm_state state) {
    return MM_GET_FIELD(elem, state, MM_FIELD_MAX_KEY);
}

/* No element leaves both keys at their identities. */
INLINE bool are_identities(elem min_key, elem max_key) {
    return (min_key == ELEM_MAX) & (max_key == ELEM_MIN);
}

NOINLINE bool find_empty_slices(uint8_t *is_empty, mm_state state, intptr_t count,
                                int64_t min_count) {
    const bool has_keys =
        mm_has_field(state, MM_FIELD_MIN_KEY) && mm_has_field(state, MM_FIELD_MAX_KEY);
    if (mm_has_field(state, MM_FIELD_VALID_COUNT) || !has_keys)
        return find_empty_by_count_or_index(is_empty, state, count, min_count);
    MM_ASSERT(min_count <= 1);
    const elem *min_keys = get_min_keys(state);
    const elem *max_keys = get_max_keys(state);
    uint8_t has_any = 0;
    FOR_VECTORIZED (i, count) has_any |= is_empty[i] = are_identities(min_keys[i], max_keys[i]);
    return has_any;
}

DEFINE_FINALIZER(is_empty) {
    find_empty_slices((uint8_t *)args->dst, args->state, args->count, args->outputs->min_count);
    return false;
}

/* ---- Extrema ---- */

DEFINE_FINALIZER(min) {
    const elem *keys = get_min_keys(args->state);
    const mm_output *output = args->output;
    const elem initial_key = output->has_initial ? to_min_key((elem)output->initial) : ELEM_MAX;
    unaligned_elem *dst = (unaligned_elem *)args->dst;
    const intptr_t count = args->count;
    FOR_VECTORIZED (i, count) dst[i] = canonicalize(from_min_key(MIN(keys[i], initial_key)));
    return false;
}

DEFINE_FINALIZER(max) {
    const elem *keys = get_max_keys(args->state);
    const mm_output *output = args->output;
    const elem initial_key = output->has_initial ? to_max_key((elem)output->initial) : ELEM_MIN;
    unaligned_elem *dst = (unaligned_elem *)args->dst;
    const intptr_t count = args->count;
    FOR_VECTORIZED (i, count) dst[i] = canonicalize(from_max_key(MAX(keys[i], initial_key)));
    return false;
}

DEFINE_FINALIZER(absmax) {
    const elem *min_keys = get_min_keys(args->state);
    const elem *max_keys = get_max_keys(args->state);
    unaligned_elem *dst = (unaligned_elem *)args->dst;
    const intptr_t count = args->count;
    FOR_VECTORIZED (i, count) {
        const uelem min_magnitude = get_magnitude(from_min_key(min_keys[i]));
        const uelem max_magnitude = get_magnitude(from_max_key(max_keys[i]));
        dst[i] = canonicalize((elem)MAX(min_magnitude, max_magnitude));
    }
    return false;
}

/* The difference of two integers always fits the unsigned type. That of two times may not fit a
   timedelta64. */
DEFINE_FINALIZER(ptp) {
    const elem *min_keys = get_min_keys(args->state);
    const elem *max_keys = get_max_keys(args->state);
    unaligned_elem *dst = (unaligned_elem *)args->dst;
    const intptr_t count = args->count;
    uelem has_overflowed = false;
    FOR_VECTORIZED (i, count) {
        const elem low = from_min_key(min_keys[i]);
        const elem high = from_max_key(max_keys[i]);
#if IS_FLOAT
        dst[i] = canonicalize(from_double(to_double(high) - to_double(low)));
#else
        const uelem difference = (uelem)high - (uelem)low;
        const bool is_too_large = IS_TIME & (low < high) & (difference > (uelem)ELEM_MAX);
        dst[i] = is_nan(low) ? ELEM_NAN : is_too_large ? ELEM_MAX : (elem)difference;
        has_overflowed |= !is_nan(low) & is_too_large;
#endif
    }
    return has_overflowed && !args->outputs->saturate;
}

DEFINE_FINALIZER(argmin) { return write_indices(args, MM_FIELD_ARGMIN_INDEX); }
DEFINE_FINALIZER(argmax) { return write_indices(args, MM_FIELD_ARGMAX_INDEX); }

/* ---- Sums ---- */

/* The sum or mean of times is that of their integers. If the minimum shows that a NaT was among
   them, the result is NaT, and its sum cannot overflow. */
NOINLINE bool write_time_results(const mm_finalize_args *args, mm_finalize_fn *write_results) {
    mm_finalize_args slice = *args;
    slice.count = 1;
    const elem *min_keys = get_min_keys(args->state);
    unaligned_elem *dst = (unaligned_elem *)args->dst;
    const bool may_have_overflowed = write_results(args);
    for (intptr_t i = 0; i < args->count; i++) {
        slice.state = mm_advance_state(args->state, i);
        slice.dst = (char *)&dst[i];
        if (is_nan(from_min_key(min_keys[i]))) dst[i] = ELEM_NAN;
        else if (may_have_overflowed && write_results(&slice)) return true;
    }
    return false;
}

NOINLINE bool write_element_sums(const mm_finalize_args *args) {
    return write_sums(args, MM_FIELD_INT_SUM, MM_FIELD_FLOAT_SUM);
}

DEFINE_FINALIZER(sum) {
    return IS_TIME ? write_time_results(args, write_element_sums) : write_element_sums(args);
}

DEFINE_FINALIZER(mean) {
    return IS_TIME ? write_time_results(args, write_means) : write_means(args);
}

DEFINE_FINALIZER(sum_square) {
    return write_sums(args, MM_FIELD_INT_SQUARES, MM_FIELD_FLOAT_SQUARES);
}

DEFINE_FINALIZER(var) { return write_variances(args, false); }
DEFINE_FINALIZER(std) { return write_variances(args, true); }

/* ---- Counts and truth values ---- */

DEFINE_FINALIZER(count) { return write_counts(args, MM_FIELD_VALID_COUNT); }
DEFINE_FINALIZER(count_nonzero) { return write_counts(args, MM_FIELD_NONZERO_COUNT); }

/* Some element is nonzero if an extremum is. For unsigned elements the maximum decides. */
DEFINE_FINALIZER(any) {
    const elem *max_keys = get_max_keys(args->state);
    const elem *min_keys = IS_SIGNED ? get_min_keys(args->state) : max_keys;
    char *dst = args->dst;
    const intptr_t count = args->count;
    FOR_VECTORIZED (i, count) {
        const uelem magnitudes =
            get_magnitude(from_min_key(min_keys[i])) | get_magnitude(from_max_key(max_keys[i]));
        dst[i] = (magnitudes != 0) & !are_identities(min_keys[i], max_keys[i]);
    }
    return false;
}

/* For unsigned elements the minimum decides. For signed ones a zero may lie between the extrema. */
DEFINE_FINALIZER(all) {
    char *dst = args->dst;
    const intptr_t count = args->count;
    if (IS_SIGNED) {
        const double *valid_counts = MM_GET_FIELD(double, args->state, MM_FIELD_VALID_COUNT);
        const double *nonzero_counts = MM_GET_FIELD(double, args->state, MM_FIELD_NONZERO_COUNT);
        FOR_VECTORIZED (i, count) dst[i] = nonzero_counts[i] == valid_counts[i];
    } else {
        const elem *min_keys = get_min_keys(args->state);
        FOR_VECTORIZED (i, count) dst[i] = min_keys[i] != 0;
    }
    return false;
}

/* ---- Elements by position ---- */

NOINLINE bool write_elements(const mm_finalize_args *args, mm_field field) {
    const elem *values = MM_GET_FIELD(elem, args->state, field);
    unaligned_elem *dst = (unaligned_elem *)args->dst;
    const intptr_t count = args->count;
    FOR_VECTORIZED (i, count) dst[i] = canonicalize(values[i]);
    return false;
}

DEFINE_FINALIZER(first) { return write_elements(args, MM_FIELD_FIRST_VALUE); }
DEFINE_FINALIZER(last) { return write_elements(args, MM_FIELD_LAST_VALUE); }

#define finalize_median NULL /* a selection has no state */

#endif
