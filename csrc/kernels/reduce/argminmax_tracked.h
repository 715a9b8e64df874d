/* argmin and argmax for an outer reduction and for short rows. Each lane tracks its best element
   and the index of that element. */
#ifndef MM_KERNELS_REDUCE_ARGMINMAX_TRACKED_H
#define MM_KERNELS_REDUCE_ARGMINMAX_TRACKED_H

#include "kernels/common/order_key.h"
#include "kernels/common/state_math.h"
#include "kernels/reduce/lane_index.h"
#include "kernels/reduce/tile_reader.h"

typedef struct {
    mm_filter_kind filter;
    bool is_argmax;
} tracked_config;

typedef elem tracked_scalar;
typedef struct {
    vec component[3];
} tracked_acc;

enum { BEST_VALUE, BEST_INDEX, NAN_PROBE }; /* the components */

/* Whether BEST_VALUE is the element itself, because the CPU compares those, or its arg key. */
#define TRACKS_ELEMENTS (HAS_NATIVE_FLOAT || IS_INTEGER)

/* Unfiltered floats are compared as if none were NaN, which takes one instruction and does not
   depend on the previous mask. NAN_PROBE, their sum, shows whether that may have been wrong. */
INLINE bool assumes_no_nan(tracked_config config) {
    return HAS_NATIVE_FLOAT && config.filter == FILTER_NONE;
}

INLINE bool prefers_higher(tracked_config config) { return TRACKS_ELEMENTS && config.is_argmax; }

INLINE int tracked_get_component_count(tracked_config config) { return 2 + assumes_no_nan(config); }

/* The lanes where `a` is strictly better than `b`. A NaN is better than any number. */
INLINE lane_mask find_better_lanes(tracked_config config, vec a, vec b) {
    const vec lower = prefers_higher(config) ? b : a;
    const vec higher = prefers_higher(config) ? a : b;
#if HAS_NATIVE_FLOAT
    /* A split lane adds only its updates to NAN_PROBE, so a NaN must be one. */
    if (assumes_no_nan(config) && IS_SPLIT_LANE)
        return simd_not_le((native_float_vec)higher, (native_float_vec)lower);
    if (assumes_no_nan(config)) return simd_lt((native_float_vec)lower, (native_float_vec)higher);
    return simd_not_le((native_float_vec)higher, (native_float_vec)lower) & find_non_nan_lanes(b);
#else
    return simd_lt(lower, higher);
#endif
}

/* Without a filter, the result does not depend on `is_a_better`, which shortens the
   critical path. */
INLINE vec select_better(tracked_config config, lane_mask is_a_better, vec a, vec b) {
    if (config.filter != FILTER_NONE) return simd_select(is_a_better, a, b);
#if HAS_NATIVE_FLOAT
    return simd_fminmax_relaxed(is_a_better, a, b, prefers_higher(config));
#else
    return prefers_higher(config) ? simd_max(a, b) : simd_min(a, b);
#endif
}

INLINE vec add_nan_probes(tracked_acc a, tracked_acc b) {
#if HAS_NATIVE_FLOAT
    return (vec)((native_float_vec)a.component[NAN_PROBE] +
                 (native_float_vec)b.component[NAN_PROBE]);
#else
    (void)a, (void)b;
    return splat(0);
#endif
}

/* Without a filter, a slice in which nothing is better than the identity has the result 0. */
INLINE tracked_acc tracked_make_identity(tracked_config config) {
    const elem highest = HAS_NATIVE_FLOAT ? ELEM_INF : ELEM_MAX;
    const elem lowest = HAS_NATIVE_FLOAT ? ELEM_INF | ELEM_MIN : ELEM_MIN;
    return (tracked_acc){{
        [BEST_VALUE] = splat(prefers_higher(config) ? lowest : highest),
        [BEST_INDEX] = splat(config.filter == FILTER_NONE ? 0 : NO_LANE_INDEX),
    }};
}

INLINE tracked_acc tracked_update_acc(tracked_config config, tracked_acc acc, input_vector input,
                                      int subvector) {
    (void)subvector;
    const vec value = TRACKS_ELEMENTS ? input.x : to_arg_key_vec(input.x, config.is_argmax);
    const tracked_acc encoded = {{value, input.index, input.x}};
    if (input.is_first && !input.has_lane_mask) return encoded;
    const vec old_value = acc.component[BEST_VALUE];
    const vec old_index = acc.component[BEST_INDEX];
    lane_mask is_better = find_better_lanes(config, value, old_value);
    if (input.has_lane_mask)
        is_better = (is_better | simd_eq(old_index, splat(NO_LANE_INDEX))) & input.valid;
#if IS_SPLIT_LANE
    if (!is_rare_update(is_better[0])) return acc;
    return (tracked_acc){{value, input.index, add_nan_probes(encoded, acc)}};
#endif
    const vec best_value = select_better(config, is_better, value, old_value);
    /* Without mask registers, x86 takes three instructions to order unsigned lanes. */
    const bool tests_equality =
        !IS_SIGNED && ELEM_BITS < 64 && config.filter == FILTER_NONE && !SIMD_HAS_MASK_REGISTERS;
    const vec best_index = tests_equality
                               ? simd_select(simd_eq(best_value, old_value), old_index, input.index)
                               : simd_select(is_better, input.index, old_index);
    return (tracked_acc){{best_value, best_index, add_nan_probes(encoded, acc)}};
}

INLINE vec discard_indices(lane_mask is_discarded, vec indices) {
    if (SIMD_HAS_MASK_REGISTERS) return simd_select(is_discarded, splat(NO_LANE_INDEX), indices);
    return indices | simd_select_or_zero(is_discarded, splat(NO_LANE_INDEX));
}

INLINE tracked_acc tracked_merge_accs(tracked_config config, tracked_acc a, tracked_acc b) {
    const vec a_value = a.component[BEST_VALUE];
    const vec b_value = b.component[BEST_VALUE];
    const lane_mask is_a_better = find_better_lanes(config, a_value, b_value);
    const lane_mask is_b_better = find_better_lanes(config, b_value, a_value);
    return (tracked_acc){{
        select_better(config, is_a_better, a_value, b_value),
        min_lane_index(discard_indices(is_b_better, a.component[BEST_INDEX]),
                       discard_indices(is_a_better, b.component[BEST_INDEX])),
        add_nan_probes(a, b),
    }};
}

#define OP(name) tracked_##name
#define OP_UNROLLS_ROWS false
#define OP_HIGH_REGISTER_PRESSURE true
#define OP_IS_ORDERED true
/* An unfiltered tile with a NaN is repeated with FILTER_GENERAL. */
#define OP_TRANSPOSES_ROWS (HAS_NATIVE_FLOAT || config.filter == FILTER_NONE)
#include "kernels/reduce/loops.inc"

INLINE elem *get_arg_keys(const mm_reduce_args *args, bool is_argmax) {
    return GET_TILE_FIELD(elem, args, is_argmax ? MM_FIELD_ARGMAX_KEY : MM_FIELD_ARGMIN_KEY);
}

INLINE int64_t *get_arg_indices(const mm_reduce_args *args, bool is_argmax) {
    return GET_TILE_FIELD(int64_t, args, is_argmax ? MM_FIELD_ARGMAX_INDEX : MM_FIELD_ARGMIN_INDEX);
}

INLINE unaligned_intptr *get_arg_results(const mm_reduce_args *args, bool is_argmax) {
    return GET_TILE_RESULTS(unaligned_intptr, args, is_argmax ? MM_ARGMAX : MM_ARGMIN);
}

INLINE void output_tracked_indices(tracked_config config, const mm_reduce_args *args,
                                   scratch_arrays scratch) {
    const elem *values = SCRATCH_ARRAY(elem, scratch, BEST_VALUE);
    const uelem *lane_indices = SCRATCH_ARRAY(uelem, scratch, BEST_INDEX);
    const intptr_t slice_count = mm_get_slice_count(args);
    if (args->direct) {
        unaligned_intptr *results = get_arg_results(args, config.is_argmax);
        FOR_VECTORIZED (i, slice_count) results[i] = (intptr_t)lane_indices[i];
        return;
    }
    elem *keys = get_arg_keys(args, config.is_argmax);
    int64_t *indices = get_arg_indices(args, config.is_argmax);
    const index_map map = get_index_map(args);
    FOR_VECTORIZED (i, slice_count) {
        const elem key = TRACKS_ELEMENTS ? to_arg_key(values[i], config.is_argmax) : values[i];
        const int64_t index = compute_global_index(map, i, lane_indices[i]);
        const bool is_empty =
            config.filter != FILTER_NONE && lane_indices[i] == (uelem)NO_LANE_INDEX;
        update_arg_state(&keys[i], &indices[i], is_empty ? ELEM_MAX : key,
                         is_empty ? MM_NO_INDEX : index);
    }
}

INLINE bool may_have_nan_probe(const elem *probes, intptr_t count) {
#if IS_SPLIT_LANE && HAS_NATIVE_FLOAT /* one addition is cheaper than a test of two registers */
    typedef double aliased_double __attribute__((may_alias));
    double sum = 0;
    for (intptr_t i = 0; i < count; i++) sum += fabs(((const aliased_double *)probes)[i]);
    return isnan(sum);
#else
    return has_any_nan(probes, count);
#endif
}

/* Returns false, with no output, if `config` assumes no NaN and the tile may have one. */
INLINE bool try_track_indices(tracked_config config, const mm_reduce_args *args) {
    ASSERT_WITHIN_LIMIT(args, {MAX_INDEXED_LENGTH, MAX_INDEXED_LENGTH});
    const tile_reader reader = make_tile_reader(args);
    tracked_reduce_tile(config, &reader, args->is_inner);
    const elem *nan_probes = SCRATCH_ARRAY(elem, reader.scratch, NAN_PROBE);
    if (assumes_no_nan(config) && may_have_nan_probe(nan_probes, mm_get_slice_count(args)))
        return false;
    output_tracked_indices(config, args, reader.scratch);
    return true;
}

/* Each of these leaves the BEST_VALUE of every slice in the scratch. */
#define DEFINE_TRACKING_KERNELS(name, is_argmax) \
    NOINLINE void name##_filtered(const mm_reduce_args *args) { \
        try_track_indices((tracked_config){FILTER_GENERAL, is_argmax}, args); \
    } \
    NOINLINE bool try_##name(const mm_reduce_args *args) { \
        return try_track_indices((tracked_config){FILTER_NONE, is_argmax}, args); \
    }

DEFINE_TRACKING_KERNELS(track_argmin, false)
DEFINE_TRACKING_KERNELS(track_argmax, true)

#endif
