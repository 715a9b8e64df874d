/* Collects the candidates in one row of a tile.

   A *chunk* is MM_TOP_K_GROUP_SIZE adjacent vectors, and a *group* is one lane of a chunk. One pass
   writes the *summary*: the lowest key of each group. The k-th lowest key of the summary bounds
   that of the row, so only about k chunks are read again. A running threshold alone would instead
   collect every element of ascending input. */
#ifndef MM_KERNELS_TOP_K_ROWS_H
#define MM_KERNELS_TOP_K_ROWS_H

#include "kernels/common/filter.h"
#include "kernels/top_k/candidates.h"
#include "simd/compress.h"

enum {
    CHUNK_LENGTH = MM_TOP_K_GROUP_SIZE * LANES,
    WORD_BITS = 64,
    MAX_PREFETCH_DISTANCE = 2 * KIB,
};
_Static_assert((int)WORD_BITS <= MM_TOP_K_PADDING, "the candidates of one word must fit");

typedef struct {
    const char *data;
    const uint8_t *mask;
    intptr_t length, first_index;
    intptr_t prefetch_distance;
    bool is_largest, has_filter;
    vector_filter filter;
} row_reader;

INLINE vec load_row(const row_reader *reader, intptr_t col) {
    return load_elements(reader->data + col * ELEM_SIZE);
}

/* `x` is the vector at `col`. */
INLINE lane_mask find_valid_lanes(const row_reader *reader, vec x, intptr_t col) {
    if (!reader->has_filter) return ALL_LANES;
    return compute_valid_mask(FILTER_GENERAL, &reader->filter, x, reader->mask, col);
}

/* Floats whose best is the lowest. Comparing these is much cheaper than computing keys. */
INLINE vec to_ascending(const row_reader *reader, vec x) {
    return x ^ splat(reader->is_largest ? ELEM_MIN : 0);
}

/* A group's key in the summary is exact only below this. Excluded elements and NaNs count as it. */
INLINE elem get_max_summary_key(void) { return HAS_NATIVE_FLOAT ? ELEM_INF - 1 : ELEM_MAX; }

/* Loads vector `i` of the chunk at `offset`, and sets its `valid` lanes. `run` keeps the vectors
   that were loaded together. */
INLINE vec load_chunk_vector(const row_reader *reader, vec *run, intptr_t offset, int i,
                             mm_filter_kind kind, lane_mask *valid) {
    const intptr_t col = offset + i * LANES;
    if (i % SIMD_RUN_WIDTH == 0)
        load_element_vectors(run, reader->data + col * ELEM_SIZE, SIMD_RUN_WIDTH);
    vec x = run[i % SIMD_RUN_WIDTH];
    if (HAS_NATIVE_FLOAT) simd_force_register(x);
    if (i * sizeof(vec) % CACHE_LINE == 0 && !SIMD_IS_SCALAR)
        simd_prefetch(reader->data + col * ELEM_SIZE, reader->prefetch_distance);
    *valid = compute_valid_mask(kind, &reader->filter, x, reader->mask, col);
    return x;
}

#if HAS_NATIVE_FLOAT
INLINE lane_mask find_better_lanes(vec a, vec b, bool is_largest) {
    return is_largest ? simd_lt((native_float_vec)b, (native_float_vec)a)
                      : simd_lt((native_float_vec)a, (native_float_vec)b);
}

/* An IEEE extremum is one instruction, but it propagates a NaN. */
INLINE bool assumes_no_nan(mm_filter_kind kind) {
    return SIMD_HAS_IEEE_MINMAX && kind == FILTER_NONE;
}

/* `kind` and `is_largest` are constants. It adds to `nan_lanes` where it wrongly assumes no NaN. */
INLINE vec summarize_chunk(const row_reader *reader, intptr_t offset, mm_filter_kind kind,
                           bool is_largest, lane_mask *nan_lanes) {
    /* These hide the latency of a comparison and a selection. A run goes to one of them. */
    enum { CHAIN_COUNT = MIN(4, MM_TOP_K_GROUP_SIZE / SIMD_RUN_WIDTH) };
    vec best[CHAIN_COUNT];
    FOR_UNROLLED (i, CHAIN_COUNT) best[i] = splat(is_largest ? ELEM_MIN + ELEM_INF : ELEM_INF);
    vec run[SIMD_RUN_WIDTH];
    FOR_UNROLLED (i, MM_TOP_K_GROUP_SIZE) {
        lane_mask valid;
        const vec x = load_chunk_vector(reader, run, offset, i, kind, &valid);
        vec *chain = &best[i / SIMD_RUN_WIDTH % CHAIN_COUNT];
        const lane_mask is_better = find_better_lanes(x, *chain, is_largest) & valid;
        if (!assumes_no_nan(kind)) *chain = simd_select(is_better, x, *chain);
        else if (i % SIMD_RUN_WIDTH == 0 && i / SIMD_RUN_WIDTH < CHAIN_COUNT) *chain = x;
        else *chain = simd_fminmax_relaxed(is_better, x, *chain, is_largest);
    }
    FOR_UNROLLED (i, CHAIN_COUNT - 1) {
        best[0] = simd_fminmax_relaxed(find_better_lanes(best[i + 1], best[0], is_largest),
                                       best[i + 1], best[0], is_largest);
    }
    if (assumes_no_nan(kind)) *nan_lanes |= find_nan_lanes(best[0]);
    /* to_top_key, for lanes that are not NaN. */
    const vec negate_mask = (is_largest ? ~best[0] : best[0]) >> (ELEM_BITS - 1);
    return ((best[0] & ELEM_MAX) ^ negate_mask) - negate_mask - 1;
}
#else
INLINE vec summarize_chunk(const row_reader *reader, intptr_t offset, mm_filter_kind kind,
                           bool is_largest, lane_mask *nan_lanes) {
    (void)nan_lanes;
    vec best = splat(ELEM_MAX);
    vec run[SIMD_RUN_WIDTH];
    FOR_UNROLLED (i, MM_TOP_K_GROUP_SIZE) {
        lane_mask valid;
        const vec key =
            to_top_key(load_chunk_vector(reader, run, offset, i, kind, &valid), is_largest);
        best = simd_min(best, kind == FILTER_NONE ? key : simd_select(valid, key, best));
    }
    return best;
}
#endif

/* Returns false if it must be repeated with FILTER_NAN. */
INLINE bool try_summarize_chunks(elem *summary, const row_reader *reader, intptr_t chunk_count,
                                 mm_filter_kind kind) {
    lane_mask nan_lanes = {0};
    if (reader->is_largest) {
        for (intptr_t i = 0; i < chunk_count; i++)
            simd_store(summary + i * LANES,
                       summarize_chunk(reader, i * CHUNK_LENGTH, kind, true, &nan_lanes));
    } else {
        for (intptr_t i = 0; i < chunk_count; i++)
            simd_store(summary + i * LANES,
                       summarize_chunk(reader, i * CHUNK_LENGTH, kind, false, &nan_lanes));
    }
    return !HAS_NATIVE_FLOAT || !SIMD_HAS_IEEE_MINMAX || !simd_is_any_set(vec, nan_lanes);
}

/* After `chunk_count` chunks, each element is a group. Returns the number of vectors written. */
static intptr_t summarize_row(elem *summary, const row_reader *reader_ptr, intptr_t chunk_count) {
    const row_reader reader = *reader_ptr;
    if (reader.has_filter) try_summarize_chunks(summary, &reader, chunk_count, FILTER_GENERAL);
    else if (!try_summarize_chunks(summary, &reader, chunk_count, FILTER_NONE))
        try_summarize_chunks(summary, &reader, chunk_count, FILTER_NAN);

    intptr_t vector_count = chunk_count;
    for (intptr_t col = chunk_count * CHUNK_LENGTH; col < reader.length; col += LANES) {
        const intptr_t overlap = MAX(col + LANES - reader.length, 0);
        const vec x = load_row(&reader, col - overlap);
        const vec key = to_top_key(x, reader.is_largest);
        const lane_mask valid = find_valid_lanes(&reader, x, col - overlap) &
                                simd_le(splat((elem)overlap), make_lane_indices());
        simd_store(summary + vector_count++ * LANES, simd_select(valid, key, splat(ELEM_MAX)));
    }
    return vector_count;
}

/* Returns `limit`, or a lower key that at least k elements of the summarized row do not exceed. */
static elem find_row_bound(const mm_top_k_scratch *selector, intptr_t vector_count, elem limit) {
    const intptr_t k = selector->params->k;
    const elem *keys = (const elem *)selector->summary;
    if (vector_count * LANES <= k) return limit;
    const intptr_t folded_count = count_vectors(MM_TOP_K_FOLDED_KEYS * k);
    if (vector_count > folded_count) {
        /* Merging groups loosens the bound a little, and makes it much cheaper to find. */
        elem *folded = (elem *)selector->keys;
        for (intptr_t i = 0; i < folded_count; i++) {
            vec best = load_keys(keys, i);
            /* Pairs halve the chain of dependent minima. */
            intptr_t j = i + folded_count;
            for (; j + folded_count < vector_count; j += 2 * folded_count)
                best =
                    simd_min(best, simd_min(load_keys(keys, j), load_keys(keys, j + folded_count)));
            if (j < vector_count) best = simd_min(best, load_keys(keys, j));
            simd_store(folded + i * LANES, best);
        }
        keys = folded;
        vector_count = folded_count;
    }
    const elem bound = find_key_bound(keys, vector_count, k, k / 8, limit);
    return bound < get_max_summary_key() ? bound : limit;
}

/* The lanes of `x` whose key is at most `limit`. */
INLINE lane_mask find_lanes_within(const row_reader *reader, vec x, elem limit) {
#if HAS_NATIVE_FLOAT
    /* The float whose key is `limit`. For a key below that of every number, it is a NaN. */
    const elem signed_magnitude = MIN(limit, ELEM_INF - 1) + 1;
    const vec max_value =
        splat(signed_magnitude < 0 ? -signed_magnitude | ELEM_MIN : signed_magnitude);
    return simd_le((native_float_vec)to_ascending(reader, x), (native_float_vec)max_value) |
           splat_mask(limit == ELEM_MAX);
#else
    return simd_le(to_top_key(x, reader->is_largest), splat(limit));
#endif
}

/* A bit for each element of [begin, end), at most WORD_BITS, that is valid and within `limit`. */
INLINE uint64_t find_candidate_bits(const row_reader *reader, intptr_t begin, intptr_t end,
                                    elem limit) {
    enum { UNROLLED_LENGTH = MIN(CHUNK_LENGTH, (int)WORD_BITS) };
    uint64_t bits = 0;
    if (end - begin == UNROLLED_LENGTH && !reader->has_filter && limit != ELEM_MAX) {
        FOR_UNROLLED (i, UNROLLED_LENGTH / LANES) {
            const vec x = load_row(reader, begin + i * LANES);
            bits |= simd_get_mask_bits(vec, find_lanes_within(reader, x, limit)) << i * LANES;
        }
        return bits;
    }
    for (intptr_t col = begin; col < end; col += LANES) {
        const intptr_t overlap = MAX(col + LANES - end, 0);
        const vec x = load_row(reader, col - overlap);
        const lane_mask is_candidate =
            find_lanes_within(reader, x, limit) & find_valid_lanes(reader, x, col - overlap);
        bits |= simd_get_mask_bits(vec, is_candidate) >> overlap << (col - begin);
    }
    return bits;
}

/* Lowers `limit` to the highest key that a later element may have. Returns false if there
   is none. */
INLINE bool apply_threshold(const mm_candidates *candidates, elem *limit) {
    if (!candidates->has_threshold) return true;
    const elem threshold = (elem)candidates->threshold;
    if (threshold == ELEM_MIN) return false;
    *limit = MIN(*limit, (elem)(threshold - 1));
    return true;
}

/* Appends the elements of [begin, end) that are within `limit`. Returns as apply_threshold does. */
INLINE bool collect_range(mm_top_k_scratch *selector, mm_candidates *candidates,
                          const row_reader *reader, intptr_t begin, intptr_t end, elem *limit) {
    const unaligned_elem *elements = (const unaligned_elem *)reader->data;
    unaligned_elem *values = (unaligned_elem *)candidates->values;
    intptr_t *indices = candidates->indices;
    for (intptr_t col = begin; col < end; col += WORD_BITS) {
        intptr_t count = candidates->count;
        FOR_EACH_BIT (bit, find_candidate_bits(reader, col, MIN(col + WORD_BITS, end), *limit)) {
            values[count] = elements[col + (intptr_t)bit];
            indices[count++] = reader->first_index + col + (intptr_t)bit;
        }
        candidates->count = count;
        if (count < mm_get_prune_count(selector->params->k)) continue;
        prune_candidates(selector, candidates);
        if (!apply_threshold(candidates, limit)) return false;
    }
    return true;
}

/* A bit for each of `count` vectors of the summary that has a key within `limit`. */
INLINE uint64_t find_chunk_bits(const elem *summary, intptr_t count, elem limit) {
    uint64_t bits = 0;
    _Pragma("GCC unroll 4") for (intptr_t i = count - 1; i >= 0; i--) bits =
        2 * bits + simd_is_any_set(vec, simd_le(load_keys(summary, i), splat(limit)));
    return bits;
}

static void collect_within_limit(mm_top_k_scratch *selector, mm_candidates *candidates,
                                 const row_reader *reader_ptr, intptr_t chunk_count, elem limit) {
    const row_reader reader = *reader_ptr;
    const elem *summary = (const elem *)selector->summary;
    for (intptr_t first = 0; first < chunk_count; first += WORD_BITS) {
        const uint64_t chunk_bits =
            find_chunk_bits(summary + first * LANES, MIN(WORD_BITS, chunk_count - first), limit);
        const elem initial_limit = limit;
        FOR_EACH_BIT (bit, chunk_bits) {
            const intptr_t chunk = first + (intptr_t)bit;
            if (limit != initial_limit &&
                !simd_is_any_set(vec, simd_le(load_keys(summary, chunk), splat(limit))))
                continue;
            const intptr_t begin = chunk * CHUNK_LENGTH;
            if (!collect_range(selector, candidates, &reader, begin, begin + CHUNK_LENGTH, &limit))
                return;
        }
    }
    collect_range(selector, candidates, &reader, chunk_count * CHUNK_LENGTH, reader.length, &limit);
}

static void collect_row(mm_top_k_scratch *selector, mm_candidates *candidates, const mm_tile *tile,
                        intptr_t row, intptr_t first_index) {
    MM_ASSERT(tile->cols >= LANES);
    elem limit = ELEM_MAX;
    if (!apply_threshold(candidates, &limit)) return;
    const intptr_t k = selector->params->k;
    const row_reader reader = {
        .data = tile->data + row * tile->row_stride,
        .mask = tile->mask ? tile->mask + row * tile->mask_stride : NULL,
        .length = tile->cols,
        .first_index = first_index,
        .prefetch_distance = mm_clamp_prefetch_distance(MAX_PREFETCH_DISTANCE),
        .is_largest = selector->params->is_largest,
        .has_filter = tile->filter.kind != FILTER_NONE,
        .filter = make_vector_filter(tile),
    };
    const intptr_t chunk_count =
        tile->cols >= mm_get_min_grouped_length(k) ? tile->cols / CHUNK_LENGTH : 0;
    const intptr_t vector_count = summarize_row((elem *)selector->summary, &reader, chunk_count);
    const elem bound = find_row_bound(selector, vector_count, limit);
    const intptr_t initial_count = candidates->count;
    collect_within_limit(selector, candidates, &reader, chunk_count, bound);
    if (candidates->count >= k || bound == limit) return;
    /* Another thread has changed the row since it was summarized. */
    candidates->count = initial_count;
    collect_within_limit(selector, candidates, &reader, 0, limit);
}

#endif
