/* Pruning, sorting and storing the candidates of one slice. Every step is stable, which resolves
   ties by index without comparing indices. */
#ifndef MM_KERNELS_TOP_K_CANDIDATES_H
#define MM_KERNELS_TOP_K_CANDIDATES_H

#include "kernels/top_k/keys.h"

INLINE void copy_candidate(const mm_candidates *dst, intptr_t dst_index, const mm_candidates *src,
                           intptr_t src_index) {
    ((unaligned_elem *)dst->values)[dst_index] = ((const unaligned_elem *)src->values)[src_index];
    dst->indices[dst_index] = src->indices[src_index];
}

INLINE const elem *compute_candidate_keys(const mm_top_k_scratch *selector,
                                          const mm_candidates *candidates) {
    elem *keys = (elem *)selector->keys;
    compute_keys(keys, candidates->values, candidates->count, selector->params->is_largest);
    return keys;
}

/* Writes at most MM_TOP_K_MAX_LANE_RANK candidates in order to selector->sorted. */
static void sort_by_ranking(const mm_top_k_scratch *selector, const mm_candidates *candidates) {
    const mm_candidates src = *candidates;
    const mm_candidates dst = selector->sorted;
    _Alignas(CACHE_LINE) elem ranks[MM_TOP_K_MAX_LANE_RANK + 1];
    rank_keys(ranks, compute_candidate_keys(selector, &src), src.count);
    for (intptr_t i = 0; i < src.count; i++) copy_candidate(&dst, (intptr_t)ranks[i], &src, i);
}

/* Keys are sorted by their offset from `lowest`, in which only `varying_bits` can be set. */
typedef struct {
    uelem lowest;
    uint64_t varying_bits;
} key_range;

static key_range find_key_range(const elem *keys, intptr_t count) {
    elem lowest = ELEM_MAX;
    uelem varying_bits = 0;
    for (intptr_t i = 0; i < count; i++) lowest = MIN(lowest, keys[i]);
    for (intptr_t i = 0; i < count; i++) varying_bits |= (uelem)keys[i] - (uelem)lowest;
    return (key_range){(uelem)lowest, varying_bits};
}

INLINE uint8_t get_radix_digit(elem key, key_range range, int shift) {
    return (uint8_t)((uelem)((uelem)key - range.lowest) >> shift);
}

/* An LSD radix sort of `list` by the bits from `shift` on. Each pass swaps `list` and `spare`. */
static void sort_by_digits(const mm_top_k_scratch *selector, mm_candidates *list,
                           mm_candidates *spare, key_range range, int shift) {
    const intptr_t count = list->count;
    for (; shift < ELEM_BITS; shift += 8) {
        if (!(uint8_t)(range.varying_bits >> shift)) continue;
        const mm_candidates src = *list;
        const mm_candidates dst = *spare;
        const elem *keys = compute_candidate_keys(selector, &src);
        intptr_t offsets[UINT8_MAX + 1] = {0};
        for (intptr_t i = 0; i < count; i++) offsets[get_radix_digit(keys[i], range, shift)]++;
        if (!mm_should_continue(selector->runner, selector->thread, count)) return;

        intptr_t total = 0;
        for (int digit = 0; digit <= UINT8_MAX; digit++) {
            const intptr_t digit_count = offsets[digit];
            offsets[digit] = total;
            total += digit_count;
        }
        for (intptr_t i = 0; i < count; i++)
            copy_candidate(&dst, offsets[get_radix_digit(keys[i], range, shift)]++, &src, i);
        *list = dst;
        *spare = src;
    }
}

/* An insertion sort, which returns false once it has made more moves than `list` has candidates. */
static bool try_sort_by_insertion(const mm_top_k_scratch *selector, mm_candidates list,
                                  mm_candidates spare) {
    compute_candidate_keys(selector, &list);
    elem *keys = (elem *)selector->keys;
    intptr_t move_count = 0;
    for (intptr_t i = 1; i < list.count && move_count <= list.count; i++) {
        const elem key = keys[i];
        if (key >= keys[i - 1]) continue;
        copy_candidate(&spare, 0, &list, i);
        intptr_t j = i;
        for (; j > 0 && keys[j - 1] > key; j--, move_count++) {
            keys[j] = keys[j - 1];
            copy_candidate(&list, j, &list, j - 1);
        }
        keys[j] = key;
        copy_candidate(&list, j, &spare, 0);
    }
    return move_count <= list.count;
}

/* The result is in `candidates` or in selector->sorted, whichever it returns. The highest varying
   bits of 64-bit keys usually leave so few out of order that insertion is cheaper than
   more passes. */
static mm_candidates sort_by_radix(const mm_top_k_scratch *selector,
                                   const mm_candidates *candidates) {
    enum { FIRST_SORT_BITS = 32 };
    mm_candidates list = *candidates;
    mm_candidates spare = selector->sorted;
    spare.count = list.count;
    const key_range range = find_key_range(compute_candidate_keys(selector, &list), list.count);
    if (!range.varying_bits) return list;
    const int lowest_bit = __builtin_ctzll(range.varying_bits);
    const int shift = 64 - __builtin_clzll(range.varying_bits) - FIRST_SORT_BITS;
    if (ELEM_BITS > FIRST_SORT_BITS && shift > lowest_bit) {
        sort_by_digits(selector, &list, &spare, range, shift);
        if (try_sort_by_insertion(selector, list, spare)) return list;
    }
    sort_by_digits(selector, &list, &spare, range, lowest_bit);
    return list;
}

static void prune_candidates(mm_top_k_scratch *selector, mm_candidates *candidates) {
    const mm_candidates list = *candidates;
    const intptr_t k = selector->params->k;
    if (list.count <= k) return;
    const elem *keys = compute_candidate_keys(selector, &list);
    const intptr_t vector_count = count_vectors(list.count);
    const elem threshold = bisect_keys(keys, vector_count, k, 0, ELEM_MAX);
    intptr_t tie_count = k; /* how many of the keys that equal `threshold` are in the top k */
    if (threshold > ELEM_MIN) tie_count -= split_keys(keys, vector_count, threshold - 1).low_count;

    for (intptr_t i = 0, count = 0; count < k; i++) {
        const bool is_tie = keys[i] == threshold;
        copy_candidate(&list, count, &list, i);
        count += (keys[i] < threshold) | (is_tie & (tie_count > 0));
        tie_count -= is_tie;
    }
    candidates->count = k;
    candidates->has_threshold = true;
    candidates->threshold = (uelem)threshold;
}

INLINE void store_element(const mm_top_k_params *params, const mm_top_k_output *output,
                          intptr_t slice, intptr_t rank, elem value, intptr_t index) {
    char *values = output->values + slice * output->value_slice_stride;
    char *indices = output->indices + slice * output->index_slice_stride;
    simd_store(values + rank * params->value_stride, canonicalize(value));
    simd_store(indices + rank * params->index_stride, index);
}

static void store_result(mm_top_k_scratch *selector, mm_candidates *candidates,
                         const mm_top_k_output *shared_output, intptr_t slice) {
    const mm_top_k_params params = *selector->params;
    const mm_top_k_output output = *shared_output;
    MM_ASSERT(candidates->count >= params.k);
    const intptr_t max_ranked_count = MIN(params.k + MAX_RANKED_KEYS / 2, MM_TOP_K_MAX_LANE_RANK);
    if (candidates->count > max_ranked_count) prune_candidates(selector, candidates);
    mm_candidates result = *candidates;
    if (params.k <= MM_TOP_K_MAX_LANE_RANK) {
        sort_by_ranking(selector, candidates);
        result = selector->sorted;
    } else if (params.is_sorted) {
        result = sort_by_radix(selector, candidates);
    }
    const unaligned_elem *values = (const unaligned_elem *)result.values;
    for (intptr_t rank = 0; rank < params.k; rank++)
        store_element(&params, &output, slice, rank, values[rank], result.indices[rank]);
}

#endif
