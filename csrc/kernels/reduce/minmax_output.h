/* From *candidates* to the state or to direct output. Candidates are a few elements of each slice
   that include its extrema: the components of the reducer, or all the rows of a tile with few. */
#ifndef MM_KERNELS_REDUCE_MINMAX_OUTPUT_H
#define MM_KERNELS_REDUCE_MINMAX_OUTPUT_H

#include "kernels/reduce/minmax_reducer.h"

typedef struct {
    const unaligned_elem *items[MM_MAX_CANDIDATES]; /* with fewer, the last array is repeated */
} candidate_arrays;

/* What is known of the candidates, beside that they include the extrema. */
typedef enum {
    CANDIDATES_UNORDERED,
    CANDIDATES_WITH_SKIPPED_NANS, /* some may be NaNs that the filter excludes */
    CANDIDATES_MIN_AND_MAX,       /* the first is the min, and the second the max */
    CANDIDATES_THREE_INTEGERS,    /* the components of ENCODING_THREE_INTEGERS */
} candidate_format;

INLINE candidate_arrays make_candidate_arrays(const char *data, intptr_t stride, intptr_t count) {
    MM_ASSERT(count >= 1 && count <= MM_MAX_CANDIDATES);
    candidate_arrays candidates;
    FOR_UNROLLED (k, MM_MAX_CANDIDATES)
        candidates.items[k] = (const unaligned_elem *)(data + MIN(k, count - 1) * stride);
    return candidates;
}

/* For unfiltered candidates. */
INLINE void update_keys_from_candidates(extremum_kind kind, const mm_reduce_args *args,
                                        candidate_arrays candidates) {
    elem *min_keys = includes_min(kind) ? GET_TILE_FIELD(elem, args, MM_FIELD_MIN_KEY) : NULL;
    elem *max_keys = includes_max(kind) ? GET_TILE_FIELD(elem, args, MM_FIELD_MAX_KEY) : NULL;
    const intptr_t slice_count = mm_get_slice_count(args);
    FOR_VECTORIZED (i, slice_count) {
        elem min_key = ELEM_MAX;
        elem max_key = ELEM_MIN;
        FOR_UNROLLED (k, MM_MAX_CANDIDATES) {
            const elem x = IS_BOOL ? canonicalize(candidates.items[k][i]) : candidates.items[k][i];
            min_key = MIN(min_key, to_min_key(x));
            max_key = MAX(max_key, to_max_key(x));
        }
        if (includes_min(kind)) min_keys[i] = MIN(min_keys[i], min_key);
        if (includes_max(kind)) max_keys[i] = MAX(max_keys[i], max_key);
    }
}

typedef struct {
    elem min, max;
} extrema;

/* From the signed min, signed max and unsigned max of the bits of some floats. Negative floats sort
   in reverse, and as unsigned they lie above the rest. `signed_min` matters only if all have the
   same sign. */
INLINE extrema decode_three_integers(elem signed_min, elem signed_max, uelem unsigned_max) {
    const bool has_nan = (signed_max > ELEM_INF) | (unsigned_max > (uelem)(ELEM_INF | ELEM_MIN));
    const elem min = (elem)unsigned_max < 0 ? (elem)unsigned_max : signed_min;
    const elem max = signed_max < 0 ? signed_min : signed_max;
    return (extrema){has_nan ? ELEM_NAN : min, has_nan ? ELEM_NAN : max};
}

INLINE extrema compute_extrema(candidate_format format, elem a, elem b, elem c) {
    /* For an empty slice, `a` is still its identity, which is a NaN. */
    if (format == CANDIDATES_THREE_INTEGERS) return decode_three_integers(a, MAX(a, b), (uelem)c);
    if (format ==
        CANDIDATES_WITH_SKIPPED_NANS) { /* replace each NaN by a number, if there is one */
        c = is_nan(c) ? b : c;
        a = is_nan(a) ? c : a;
        b = is_nan(b) ? a : b;
        c = is_nan(c) ? a : c;
    }
    const elem min = MIN(MIN(a, b), c);
    const elem max = MAX(MAX(a, b), c);
    if (IS_TIME) return (extrema){min, is_nan(min) ? min : max};
    if (!IS_FLOAT) return (extrema){canonicalize(min), canonicalize(max)};
    return decode_three_integers(min, max, MAX(MAX((uelem)a, (uelem)b), (uelem)c));
}

/* `format` and `kind` are constants. */
INLINE void store_extrema(candidate_format format, extremum_kind kind, unaligned_elem *mins,
                          unaligned_elem *maxes, candidate_arrays candidates, intptr_t count) {
    FOR_VECTORIZED (i, count) {
        const extrema result = compute_extrema(format, candidates.items[0][i],
                                               candidates.items[1][i], candidates.items[2][i]);
        if (includes_min(kind)) mins[i] = result.min;
        if (includes_max(kind)) maxes[i] = result.max;
    }
}

/* One loop for each of `mins` and `maxes` that is not NULL. */
INLINE void store_each_extremum(candidate_format format, unaligned_elem *mins,
                                unaligned_elem *maxes, candidate_arrays candidates,
                                intptr_t count) {
    if (mins) store_extrema(format, EXTREMUM_MIN, mins, NULL, candidates, count);
    if (maxes) store_extrema(format, EXTREMUM_MAX, NULL, maxes, candidates, count);
}

INLINE void store_absmax(unaligned_elem *dst, candidate_arrays candidates, intptr_t count) {
    FOR_VECTORIZED (i, count) {
        uelem max = 0;
        FOR_UNROLLED (k, MM_MAX_CANDIDATES) max = MAX(max, get_magnitude(candidates.items[k][i]));
        dst[i] = canonicalize((elem)max);
    }
}

/* A long array is copied in two runs, so that the stores of the second are aligned. */
NOINLINE void store_canonical(unaligned_elem *dst, const unaligned_elem *src, intptr_t count) {
    const intptr_t peel_count = (CACHE_LINE - (uintptr_t)dst % CACHE_LINE) / ELEM_SIZE;
    intptr_t run = count * ELEM_SIZE < 4 * KIB ? count : peel_count;
    while (count > 0) {
        FOR_VECTORIZED (i, run) dst[i] = canonicalize(src[i]);
        dst += run;
        src += run;
        count -= run;
        run = count;
    }
}

INLINE unaligned_elem *get_results_if_requested(const mm_reduce_args *args, mm_op op) {
    return is_requested(args, op) ? GET_TILE_RESULTS(unaligned_elem, args, op) : NULL;
}

/* Writes the requested ops that `kind` covers, from `candidate_count` arrays `stride`
   bytes apart. */
NOINLINE void write_extrema(const mm_reduce_args *args, extremum_kind kind, candidate_format format,
                            const char *data, intptr_t stride, intptr_t candidate_count) {
    const candidate_arrays candidates = make_candidate_arrays(data, stride, candidate_count);
    const intptr_t count = mm_get_slice_count(args);
    unaligned_elem *mins = includes_min(kind) ? get_results_if_requested(args, MM_MIN) : NULL;
    unaligned_elem *maxes = includes_max(kind) ? get_results_if_requested(args, MM_MAX) : NULL;
    if (candidate_count == 1 || format == CANDIDATES_MIN_AND_MAX) {
        if (mins) store_canonical(mins, candidates.items[0], count);
        if (maxes) store_canonical(maxes, candidates.items[1], count);
    } else if (IS_FLOAT && format == CANDIDATES_THREE_INTEGERS) {
        store_each_extremum(CANDIDATES_THREE_INTEGERS, mins, maxes, candidates, count);
    } else if (IS_FLOAT && format == CANDIDATES_WITH_SKIPPED_NANS) {
        store_each_extremum(CANDIDATES_WITH_SKIPPED_NANS, mins, maxes, candidates, count);
    } else if (mins && maxes) {
        store_extrema(CANDIDATES_UNORDERED, EXTREMUM_BOTH, mins, maxes, candidates, count);
    } else if (HAS_NATIVE_FLOAT && candidate_count == 2) { /* compiles to half the comparisons */
        const candidate_arrays pair = make_candidate_arrays(data, stride, 2);
        store_each_extremum(CANDIDATES_UNORDERED, mins, maxes, pair, count);
    } else {
        store_each_extremum(CANDIDATES_UNORDERED, mins, maxes, candidates, count);
    }
    MM_ASSERT(kind == EXTREMUM_BOTH || !is_requested(args, MM_ABSMAX));
    if (!IS_TIME && is_requested(args, MM_ABSMAX))
        store_absmax(GET_TILE_RESULTS(unaligned_elem, args, MM_ABSMAX), candidates, count);
}

/* Adds the candidates to the state, or writes their extrema. Only the latter supports a filter. */
INLINE void output_candidates(const mm_reduce_args *args, extremum_kind kind,
                              candidate_format format, const char *data, intptr_t stride,
                              intptr_t candidate_count) {
    if (args->direct) write_extrema(args, kind, format, data, stride, candidate_count);
    else
        update_keys_from_candidates(kind, args,
                                    make_candidate_arrays(data, stride, candidate_count));
}

#endif
