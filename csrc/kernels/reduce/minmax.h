/* The kernels for min, max and minmax. */
#ifndef MM_KERNELS_REDUCE_MINMAX_H
#define MM_KERNELS_REDUCE_MINMAX_H

#include "kernels/reduce/minmax_output.h"

/* With a filter both keys are updated, because together they identify an empty slice. */
INLINE void update_keys_from_components(minmax_config config, const mm_reduce_args *args,
                                        scratch_arrays scratch) {
    const candidate_arrays components = make_candidate_arrays(
        scratch.memory, (intptr_t)scratch.stride, minmax_get_component_count(config));
    elem *min_keys = GET_TILE_FIELD(elem, args, MM_FIELD_MIN_KEY);
    elem *max_keys = GET_TILE_FIELD(elem, args, MM_FIELD_MAX_KEY);
    const intptr_t slice_count = mm_get_slice_count(args);
    FOR_VECTORIZED (i, slice_count) {
        const key_range keys = decode_components(config, components.items[0][i],
                                                 components.items[1][i], components.items[2][i]);
        min_keys[i] = MIN(min_keys[i], keys.min_key);
        max_keys[i] = MAX(max_keys[i], keys.max_key);
    }
}

/* Turns the components in the scratch into candidates. */
INLINE candidate_format convert_to_candidates(minmax_config config, scratch_arrays scratch,
                                              intptr_t slice_count) {
    if (get_nan_bias(config)) {
        elem *components0 = SCRATCH_ARRAY(elem, scratch, 0);
        elem *components1 = SCRATCH_ARRAY(elem, scratch, 1);
        FOR_VECTORIZED (i, slice_count) remove_nan_bias(config, &components0[i], &components1[i]);
        return CANDIDATES_UNORDERED;
    }
    if (get_encoding(config) == ENCODING_THREE_INTEGERS) return CANDIDATES_THREE_INTEGERS;
    /* Without a filter, a NaN may be in component 0 alone. */
    return IS_INTEGER || config.filter == FILTER_NAN ? CANDIDATES_MIN_AND_MAX
                                                     : CANDIDATES_UNORDERED;
}

INLINE void run_minmax(minmax_config config, const tile_reader *reader,
                       const mm_reduce_args *args) {
    const bool outputs_candidates =
        config.filter == FILTER_NONE || (config.filter == FILTER_NAN && args->direct);
    const char *data = reader->data;
    intptr_t stride = reader->row_stride;
    intptr_t candidate_count = reader->rows;
    candidate_format format =
        config.filter == FILTER_NONE ? CANDIDATES_UNORDERED : CANDIDATES_WITH_SKIPPED_NANS;
    if (args->is_inner || reader->rows > MM_MAX_CANDIDATES || !outputs_candidates) {
        minmax_reduce_tile(config, reader, args->is_inner);
        if (!outputs_candidates) {
            update_keys_from_components(config, args, reader->scratch);
            return;
        }
        format = convert_to_candidates(config, reader->scratch, mm_get_slice_count(args));
        data = reader->scratch.memory;
        stride = (intptr_t)reader->scratch.stride;
        candidate_count = minmax_get_component_count(config);
    }
    if (config.filter == FILTER_NONE)
        output_candidates(args, config.kind, format, data, stride, candidate_count);
    else write_extrema(args, config.kind, format, data, stride, candidate_count);
}

DEFINE_KERNEL(min_unfiltered, run_minmax, (minmax_config){FILTER_NONE, EXTREMUM_MIN})
DEFINE_KERNEL(max_unfiltered, run_minmax, (minmax_config){FILTER_NONE, EXTREMUM_MAX})
DEFINE_KERNEL(minmax_unfiltered, run_minmax, (minmax_config){FILTER_NONE, EXTREMUM_BOTH})
DEFINE_KERNEL(minmax_general, run_minmax, (minmax_config){FILTER_GENERAL, EXTREMUM_BOTH})

/* An update is so cheap that a test that excludes nothing, or a branch around it, takes a third of
   the time. So each half of the general filter has a kernel, on the ISAs where that pays. */
#if !SIMD_HAS_MASK_REGISTERS && SIMD_UNROLL > 2 && !IS_BOOL && !IS_TIME
DEFINE_KERNEL(minmax_mask_only, run_minmax, (minmax_config){FILTER_MASK_ONLY, EXTREMUM_BOTH})
DEFINE_KERNEL(minmax_values_only, run_minmax, (minmax_config){FILTER_VALUES_ONLY, EXTREMUM_BOTH})

NOINLINE void minmax_filtered(const mm_reduce_args *args) {
    if (!args->tile.mask) minmax_values_only(args);
    else if (make_vector_filter(&args->tile).has_mask_only) minmax_mask_only(args);
    else minmax_general(args);
}
#else
#define minmax_filtered minmax_general
#endif

#if IS_FLOAT
DEFINE_KERNEL(minmax_skipnan, run_minmax, (minmax_config){FILTER_NAN, EXTREMUM_BOTH})
#else
#define minmax_skipnan minmax_filtered
#endif

#if HAS_SINGLE_EXTREMUM_SKIPNAN
DEFINE_KERNEL(min_skipnan, run_minmax, (minmax_config){FILTER_NAN, EXTREMUM_MIN})
DEFINE_KERNEL(max_skipnan, run_minmax, (minmax_config){FILTER_NAN, EXTREMUM_MAX})
#else
#define min_skipnan minmax_skipnan
#define max_skipnan minmax_skipnan
#endif

#endif
