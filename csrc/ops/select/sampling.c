/* The first intervals of a search, from a stratified sample of the slice. */
#include <math.h>

#include "ops/select/search.h"

/* In a sample of n keys, the rank of a quantile p has the standard deviation sqrt(n p (1 - p)). An
   interval extends this many of those to each side, and some ranks more for a p near 0 or 1. */
#define MARGIN_DEVIATIONS 3.0
#define MARGIN_RANKS 2.0

/* The cost of collecting and selecting a key, relative to that of sampling one. */
#define RELATIVE_KEY_COST 0.1

/* The share of the slice that an interval spans, for a sample of `sample_count`. */
static double estimate_interval_fraction(double deviation, double sample_count) {
    return 2 * (MARGIN_DEVIATIONS * deviation / sqrt(sample_count) + MARGIN_RANKS / sample_count);
}

intptr_t mm_choose_sample_count(const mm_selection *selection, double *max_interval_count) {
    const double length = (double)selection->iter.reduction_length;
    double deviation_sum = 0;
    double max_deviation = 0;
    for (int i = 0; i < selection->quantile_count; i++) {
        const double probability = mm_get_probability(selection, i);
        const double deviation = sqrt(probability * (1 - probability));
        deviation_sum += deviation;
        max_deviation = MAX(max_deviation, deviation);
    }
    /* Each term balances the cost of the sample with that of the keys within one kind of margin. */
    const double key_cost = RELATIVE_KEY_COST * length;
    const double root = cbrt(MARGIN_DEVIATIONS * MIN(deviation_sum, 2) * key_cost);
    double count =
        root * root + sqrt(2 * MARGIN_RANKS * MIN(selection->quantile_count, 4) * key_cost);

    /* A larger sample is worth its cost if the intervals then fit the arena, which saves a pass. */
    const double capacity = MM_MAX_KEY_BUFFER_BYTES / selection->iter.element_size;
    const double fitting_root =
        2.5 * MARGIN_DEVIATIONS * max_deviation * selection->quantile_count * length / capacity;
    if (fitting_root * fitting_root < MIN(capacity, length / 64))
        count = MAX(count, fitting_root * fitting_root);

    count = CLAMP(count, 1, MIN(capacity, length));
    *max_interval_count = length * estimate_interval_fraction(max_deviation, count);
    return (intptr_t)count;
}

/* ---- Loading the sample ---- */

/* The offsets of `count` samples within a slice of `operand`, from sample `first` on. There is one
   in each of the equal strata, at a pseudorandom position. */
static void locate_samples(intptr_t *offsets, const mm_search *search, int operand, intptr_t first,
                           intptr_t count) {
    const mm_selection *selection = search->selection;
    const intptr_t length = selection->iter.reduction_length;
    const double stratum_length = (double)length / (double)search->sample_count;
    const int outer_dim = selection->reduced_dim_count - 1;
    const intptr_t outer_stride =
        (intptr_t)mm_get_reduced_dim(selection, outer_dim)->strides[operand];
    for (intptr_t i = 0; i < count; i++) {
        const uint32_t hash = (uint32_t)(first + i) * (uint32_t)(first + i) * 0x9e3779b9u;
        const double position = ((double)(first + i) + hash * 0x1p-32) * stratum_length;
        intptr_t index = position < (double)length ? (intptr_t)position : length - 1;
        intptr_t offset = 0;
        for (int d = 0; d < outer_dim; d++) {
            const mm_dim *dim = mm_get_reduced_dim(selection, d);
            offset += index % dim->length * (intptr_t)dim->strides[operand];
            index /= dim->length;
        }
        offsets[i] = offset + index * outer_stride;
    }
}

/* A loop of its own, so that the CPU overlaps many cache misses. */
static void gather_elements(char *dst, const char *src, const intptr_t *offsets, intptr_t count,
                            int size) {
    for (intptr_t i = 0; i < count; i++) mm_copy_element(dst + i * size, src + offsets[i], size);
}

INLINE intptr_t *get_mask_offsets(const mm_search_buffers *buffers, int mask) {
    return buffers->sample_offsets + (1 + mask) * MM_SAMPLE_TILE_LENGTH;
}

/* Describes the `count` located samples of the slice at `cursor` as a tile. */
static void gather_tile(mm_tile *tile, const mm_iter *iter, const mm_search_buffers *buffers,
                        const mm_cursor *cursor, intptr_t count) {
    const mm_input *input = iter->input;
    char *elements = buffers->tile_keys[0];
    gather_elements(elements, input->array.data + cursor->offsets[OPERAND_DATA],
                    buffers->sample_offsets, count, iter->element_size);
    if (mm_needs_conversion(input))
        mm_convert_elements(iter->copy_kernels, input, elements, elements, count);
    mm_init_tile(tile, elements, 0, 1, count, mm_get_filter(input));

    for (int m = 0; m < input->mask_count; m++) {
        const mm_mask *source = &input->masks[m];
        uint8_t *mask = (uint8_t *)buffers->tile_keys[1 + m % 2];
        gather_elements((char *)mask, source->array.data + cursor->offsets[OPERAND_MASK + m],
                        get_mask_offsets(buffers, m), count, 1);
        if (m > 0)
            iter->copy_kernels->intersect_masks(mask, tile->mask, tile->is_mask_inverted, mask,
                                                source->is_inverted, count);
        tile->mask = mask;
        tile->is_mask_inverted = m == 0 && source->is_inverted;
    }
}

/* The samples are padded, because threads select from adjacent ones at the same time. */
INLINE char *get_sample_keys(const mm_search *search, intptr_t slice, intptr_t first) {
    const int size = search->selection->iter.element_size;
    const intptr_t stride = search->sample_count * size + MM_KEY_PADDING_BYTES;
    return mm_get_worker_buffers(search, 0)->arena + slice * stride + first * size;
}

void mm_load_sample_part(void *context, intptr_t task, int thread) {
    const mm_search *search = context;
    const mm_selection *selection = search->selection;
    const mm_search_buffers *buffers = mm_get_thread_buffers(search, thread);
    const intptr_t end =
        mm_get_range_begin(search->sample_count, task + 1, search->sample_task_count);
    intptr_t first = mm_get_range_begin(search->sample_count, task, search->sample_task_count);
    while (first < end) {
        const intptr_t count = MIN(end - first, MM_SAMPLE_TILE_LENGTH);
        locate_samples(buffers->sample_offsets, search, OPERAND_DATA, first, count);
        for (int m = 0; m < selection->iter.input->mask_count; m++)
            locate_samples(get_mask_offsets(buffers, m), search, OPERAND_MASK + m, first, count);
        for (intptr_t s = 0; s < search->block->slice_count; s++) {
            mm_cursor cursor = search->block->cursor;
            mm_advance_cursor(&cursor, mm_get_block_dim(selection), s);
            mm_tile tile;
            gather_tile(&tile, &selection->iter, buffers, &cursor, count);
            selection->kernels->load_row_keys(&tile, get_sample_keys(search, s, first), 0,
                                              &buffers->summaries[s]);
        }
        /* Behind a memory map, a sample may take as long as the stratum that it stands for. */
        if (!mm_should_continue(selection->runner, thread, count * search->stratum_length)) return;
        first += count;
    }
}

/* ---- From the sample to intervals ---- */

/* Lists the first and the last rank in the sample of each interval, and returns how many ranks that
   is. Intervals that overlap are merged. A rank may be -1 or `valid_count`, beyond the sample. */
static int list_interval_ranks(const mm_search *search, intptr_t valid_count,
                               mm_rank_request *ends) {
    const mm_selection *selection = search->selection;
    int end_count = 0;
    for (int i = 0; i < selection->quantile_count; i++) {
        const double probability = mm_get_probability(selection, selection->quantile_order[i]);
        const double center = probability * (double)valid_count;
        const double margin = MARGIN_DEVIATIONS * sqrt(center * (1 - probability)) + MARGIN_RANKS;
        const intptr_t first = MAX((intptr_t)(center - margin), -1);
        const intptr_t last = MIN((intptr_t)(center + margin), valid_count);
        if (end_count > 0 && first <= ends[end_count - 1].rank) {
            ends[end_count - 1].rank = MAX(ends[end_count - 1].rank, last);
        } else {
            ends[end_count++].rank = first;
            ends[end_count++].rank = last;
        }
    }
    return end_count;
}

/* Appends [low, high], which spans `span` ranks of the sample, or merges it with the last one. */
static void append_interval(const mm_search *search, mm_slice_search *slice, int64_t low,
                            int64_t high, intptr_t span) {
    if (slice->interval_count == 0 || slice->intervals[slice->interval_count - 1].high < low)
        slice->intervals[slice->interval_count++] = (mm_interval){.low = low};
    mm_interval *interval = &slice->intervals[slice->interval_count - 1];
    interval->high = high;
    interval->expected_count += span * search->stratum_length;
}

void mm_choose_intervals(void *context, intptr_t slice_index, int thread) {
    const mm_search *search = context;
    const mm_selection *selection = search->selection;
    const mm_search_buffers *buffers = mm_get_thread_buffers(search, thread);
    mm_slice_search *slice = &search->slices[slice_index];
    const int size = selection->iter.element_size;
    const intptr_t valid_count = mm_merge_summaries(search, slice_index).valid_count;
    slice->interval_count = 0;
    if (valid_count == 0) {
        slice->sampled_key = 0;
        append_interval(search, slice, mm_get_min_key(size), mm_get_max_key(size), 1);
        return;
    }

    mm_rank_request *ends = buffers->sample_requests;
    const int end_count = list_interval_ranks(search, valid_count, ends);
    for (int i = 0; i < end_count; i++) {
        const intptr_t rank = CLAMP(ends[i].rank, 0, valid_count - 1);
        ends[i].index = rank != ends[i].rank;
        ends[i].rank = rank;
    }
    selection->key_kernels->select_ranks(get_sample_keys(search, slice_index, 0),
                                         buffers->key_scratch, search->sample_count, ends,
                                         end_count);
    slice->sampled_key = ends[0].key;
    if (search->forces_radix_selection) {
        append_interval(search, slice, ends[0].key, ends[0].key, 0);
        return;
    }
    for (int i = 0; i < end_count; i += 2) {
        const intptr_t span = ends[i + 1].rank - ends[i].rank;
        /* An end beyond the sample extends to the limit of the keys, unless that would waste the
           buckets of a histogram: a rank out there then takes a pass that is needed anyway. */
        const bool may_extend = size <= 2 || span <= MAX(search->sample_count / 8, 16);
        const int64_t low = ends[i].index && may_extend ? mm_get_min_key(size) : ends[i].key;
        const int64_t high =
            ends[i + 1].index && may_extend ? mm_get_max_key(size) : ends[i + 1].key;
        append_interval(search, slice, low, high, span);
    }
}
