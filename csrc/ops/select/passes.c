/* One pass of a search: before it, the scan itself, and the conclusions from its counts. */
#include "ops/select/search.h"

enum {
    /* Beyond this many intervals, partitioning a tile between them is faster than scanning it for
       each. */
    MAX_DIRECT_INTERVALS = 4,
    MIN_BUCKETS = 256,
    /* Every histogram removes 8 bits or more from an interval, so only an input that changes
       between passes can need this many. */
    MAX_PASSES = 16,
};

/* ---- Preparation ---- */

/* The keys strictly inside `interval` are low + 1 + offset, up to this offset. */
INLINE uint64_t get_max_offset(const mm_interval *interval) {
    return MAX((uint64_t)interval->high - (uint64_t)interval->low, 2) - 2;
}

/* Decides between a list and a histogram in `bytes` of each arena. */
static void choose_storage(const mm_search *search, mm_interval *interval, size_t bytes) {
    const intptr_t expected_count = interval->expected_count;
    const intptr_t max_keys =
        (intptr_t)(bytes - MM_KEY_PADDING_BYTES) / search->selection->iter.element_size;
    interval->capacity = search->forces_radix_selection ? 8 : max_keys;
    /* The count from a sample is an estimate, and the count from a pass is exact. */
    const intptr_t allowance = search->pass_index == 0 ? expected_count / 8 : 0;
    interval->has_histogram = expected_count > interval->capacity - allowance;
    if (!interval->has_histogram) return;

    /* Clearing and merging the buckets should cost less than filling them. */
    const intptr_t useful_buckets = MAX(expected_count / 4 / search->worker_count, MIN_BUCKETS);
    const uint64_t max_buckets = MIN((size_t)useful_buckets, bytes / sizeof(intptr_t));
    interval->bucket_shift = 0;
    while (get_max_offset(interval) >> interval->bucket_shift >= max_buckets)
        interval->bucket_shift++;
    interval->capacity = (intptr_t)(get_max_offset(interval) >> interval->bucket_shift) + 1;
}

INLINE mm_interval_counts *get_counts(const mm_search *search, const mm_search_buffers *buffers,
                                      const mm_interval *interval) {
    return &buffers->counts[interval - search->intervals];
}

INLINE intptr_t *get_buckets(const mm_search_buffers *buffers, const mm_interval *interval) {
    return (intptr_t *)(buffers->arena + interval->arena_offset);
}

bool mm_prepare_pass(mm_search *search) {
    const intptr_t slice_count = search->block->slice_count;
    size_t interval_count = 0;
    for (intptr_t s = 0; s < slice_count; s++) interval_count += search->slices[s].interval_count;
    if (interval_count == 0) return false;

    const size_t bytes = MM_MAX_KEY_BUFFER_BYTES / interval_count & -(size_t)CACHE_LINE;
    MM_ASSERT(bytes >= MIN_BUCKETS * sizeof(intptr_t));
    size_t offset = 0;
    for (intptr_t s = 0; s < slice_count; s++) {
        for (int i = 0; i < search->slices[s].interval_count; i++, offset += bytes) {
            mm_interval *interval = &search->slices[s].intervals[i];
            interval->arena_offset = offset;
            choose_storage(search, interval, bytes);
            for (int worker = 0; worker < search->worker_count; worker++) {
                const mm_search_buffers *buffers = mm_get_worker_buffers(search, worker);
                *get_counts(search, buffers, interval) = (mm_interval_counts){0, 0, 0, 0};
                if (interval->has_histogram)
                    memset(get_buckets(buffers, interval), 0,
                           interval->capacity * sizeof(intptr_t));
            }
        }
    }
    mm_clear_summaries(search);
    return true;
}

/* ---- The scan ---- */

/* Elements or keys of one row of a tile. `lower_count` others of that row are below all of them. */
typedef struct {
    mm_extract_interval_fn *extract_interval;
    char *data, *scratch;
    intptr_t count, lower_count;
    bool *has_nan;
} row_part;

static void add_to_interval(const mm_search *search, const mm_search_buffers *buffers,
                            const mm_interval *interval, const row_part *part) {
    const int size = search->selection->iter.element_size;
    mm_interval_counts *counts = get_counts(search, buffers, interval);
    const intptr_t stored_count = counts->inside;
    char *keys = buffers->tile_keys[2];
    counts->below += part->lower_count;
    const intptr_t count = part->extract_interval(keys, part->data, part->count, interval->low,
                                                  interval->high, counts, part->has_nan);
    if (count == 0) return;
    if (interval->has_histogram) {
        search->selection->key_kernels->update_histogram(
            get_buckets(buffers, interval), keys, count, interval->low + 1, interval->bucket_shift);
    } else if (counts->inside <= interval->capacity) {
        memcpy(buffers->arena + interval->arena_offset + stored_count * size, keys, count * size);
    }
}

static void add_to_intervals(const mm_search *search, const mm_search_buffers *buffers,
                             const mm_interval *intervals, int interval_count,
                             const row_part *part) {
    if (interval_count <= MAX_DIRECT_INTERVALS) {
        for (int i = 0; i < interval_count; i++)
            add_to_interval(search, buffers, &intervals[i], part);
        return;
    }
    const int middle = interval_count / 2;
    row_part half = *part;
    half.data = part->scratch;
    half.scratch = part->data;
    half.count = search->selection->key_kernels->partition(half.data, part->data, part->count,
                                                           intervals[middle].low);
    add_to_intervals(search, buffers, intervals, middle, &half);
    half.data += half.count * search->selection->iter.element_size;
    half.scratch += half.count * search->selection->iter.element_size;
    half.lower_count += half.count;
    half.count = part->count - half.count;
    add_to_intervals(search, buffers, intervals + middle, interval_count - middle, &half);
}

static void scan_row(const mm_search *search, const mm_search_buffers *buffers,
                     const mm_slice_search *slice, const mm_tile *row, mm_slice_summary *summary) {
    const mm_selection *selection = search->selection;
    row_part part = {
        .extract_interval = selection->kernels->extract_interval,
        .data = (char *)row->data,
        .scratch = buffers->tile_keys[1],
        .count = row->cols,
        .has_nan = &summary->has_nan,
    };
    const bool needs_keys = !part.extract_interval || row->filter.kind != FILTER_NONE ||
                            slice->interval_count > MAX_DIRECT_INTERVALS;
    if (needs_keys) {
        part.extract_interval = selection->key_kernels->extract_interval;
        part.data = buffers->tile_keys[0];
        selection->kernels->load_row_keys(row, part.data, 0, summary);
    } else {
        summary->valid_count += row->cols;
    }
    add_to_intervals(search, buffers, slice->intervals, slice->interval_count, &part);
}

static void scan_tile(const mm_search *search, const mm_search_buffers *buffers,
                      const mm_tile *tile) {
    mm_tile row = *tile;
    row.rows = 1;
    for (intptr_t s = 0; s < tile->rows; s++) {
        if (search->slices[s].interval_count == 0) continue;
        row.data = tile->data + s * tile->row_stride;
        if (tile->mask) row.mask = tile->mask + s * tile->mask_stride;
        scan_row(search, buffers, &search->slices[s], &row, &buffers->summaries[s]);
    }
}

void mm_scan_block_part(void *context, intptr_t task, int thread) {
    const mm_search *search = context;
    const mm_selection *selection = search->selection;
    const mm_search_buffers *buffers = mm_get_thread_buffers(search, thread);
    const intptr_t granularity = mm_get_tile_granularity(selection);
    const intptr_t granule_count = selection->iter.reduction_length / granularity;
    const intptr_t end =
        granularity * mm_get_range_begin(granule_count, task + 1, search->task_count);
    intptr_t begin = granularity * mm_get_range_begin(granule_count, task, search->task_count);
    while (begin < end) {
        mm_tile tile;
        mm_load_row_tile(&tile, selection, search->block, buffers->pack_buffers, begin, end);
        scan_tile(search, buffers, &tile);
        if (!mm_should_continue(selection->runner, thread, tile.rows * tile.cols)) return;
        begin += tile.cols;
    }
}

/* ---- Conclusions ---- */

/* Resolves the requests of one slice in ascending order. Those that stay open move to the front. */
typedef struct {
    const mm_search *search;
    const mm_search_buffers *buffers; /* of the calling thread */
    intptr_t slice_index;
    mm_rank_request *next, *end; /* the requests that were not visited yet */
    mm_rank_request *open_end;
    int next_interval_count;
} resolver;

/* Removes the next requests, up to `end_rank`, and returns how many they are. */
static int pop_requests(resolver *resolver, intptr_t end_rank) {
    const mm_rank_request *first = resolver->next;
    while (resolver->next < resolver->end && resolver->next->rank < end_rank) resolver->next++;
    return (int)(resolver->next - first);
}

INLINE bool has_request_before(const resolver *resolver, intptr_t end_rank) {
    return resolver->next < resolver->end && resolver->next->rank < end_rank;
}

/* The next requests, up to `end_rank`, have keys in [low, high], as `key_count` keys do. */
static void resolve_to_interval(resolver *resolver, intptr_t end_rank, int64_t low, int64_t high,
                                intptr_t key_count) {
    const mm_search *search = resolver->search;
    mm_rank_request *requests = resolver->next;
    const int request_count = pop_requests(resolver, end_rank);
    if (request_count == 0) return;
    if (low < high && search->pass_index + 1 < MAX_PASSES) {
        memmove(resolver->open_end, requests, request_count * sizeof *requests);
        resolver->open_end += request_count;
        resolver->buffers->next_intervals[resolver->next_interval_count++] =
            (mm_interval){.low = low, .high = high, .expected_count = key_count};
        return;
    }
    const int64_t key = low == high ? low : search->slices[resolver->slice_index].sampled_key;
    for (int i = 0; i < request_count; i++) requests[i].key = key;
    mm_store_requested_keys(search->selection, &search->results, resolver->slice_index, requests,
                            request_count);
}

/* Concatenates the workers' lists for `interval`, whose `count` keys start at `first_rank`. */
static void resolve_from_lists(resolver *resolver, const mm_interval *interval, intptr_t first_rank,
                               intptr_t count) {
    const mm_search *search = resolver->search;
    const int size = search->selection->iter.element_size;
    char *keys = resolver->buffers->key_scratch;
    size_t offset = 0;
    for (int worker = 0; worker < search->worker_count; worker++) {
        const mm_search_buffers *buffers = mm_get_worker_buffers(search, worker);
        const size_t bytes = get_counts(search, buffers, interval)->inside * size;
        memcpy(keys + offset, buffers->arena + interval->arena_offset, bytes);
        offset += bytes;
    }
    mm_rank_request *requests = resolver->next;
    const int request_count = pop_requests(resolver, first_rank + count);
    for (int i = 0; i < request_count; i++) requests[i].rank -= first_rank;
    char *scratch = resolver->buffers->arena + interval->arena_offset;
    search->selection->key_kernels->select_ranks(keys, scratch, count, requests, request_count);
    mm_store_requested_keys(search->selection, &search->results, resolver->slice_index, requests,
                            request_count);
}

static void resolve_from_histogram(resolver *resolver, const mm_interval *interval,
                                   intptr_t first_rank) {
    const mm_search *search = resolver->search;
    intptr_t *buckets = get_buckets(mm_get_worker_buffers(search, 0), interval);
    const intptr_t bucket_count = interval->capacity;
    for (int worker = 1; worker < search->worker_count; worker++) {
        const intptr_t *other_buckets =
            get_buckets(mm_get_worker_buffers(search, worker), interval);
        for (intptr_t i = 0; i < bucket_count; i++) buckets[i] += other_buckets[i];
    }
    const uint64_t base = (uint64_t)interval->low + 1;
    intptr_t end_rank = first_rank;
    for (intptr_t i = 0; i < bucket_count; i++) {
        end_rank += buckets[i];
        if (!has_request_before(resolver, end_rank)) continue;
        const uint64_t first_offset = (uint64_t)i << interval->bucket_shift;
        const uint64_t last_offset =
            MIN(first_offset + BIT(interval->bucket_shift) - 1, get_max_offset(interval));
        resolve_to_interval(resolver, end_rank, (int64_t)(base + first_offset),
                            (int64_t)(base + last_offset), buckets[i]);
    }
}

static mm_interval_counts sum_counts(const mm_search *search, const mm_interval *interval) {
    mm_interval_counts total = {0, 0, 0, 0};
    for (int worker = 0; worker < search->worker_count; worker++) {
        const mm_interval_counts *counts =
            get_counts(search, mm_get_worker_buffers(search, worker), interval);
        total.below += counts->below;
        total.at_low += counts->at_low;
        total.inside += counts->inside;
        total.at_high += counts->at_high;
    }
    return total;
}

/* Resolves the requests within `interval`, and returns the first rank above it. */
static intptr_t resolve_interval(resolver *resolver, const mm_interval *interval,
                                 mm_interval_counts counts) {
    const intptr_t inside_begin = counts.below + counts.at_low;
    const intptr_t inside_end = inside_begin + counts.inside;
    resolve_to_interval(resolver, inside_begin, interval->low, interval->low, counts.at_low);
    if (has_request_before(resolver, inside_end)) {
        if (interval->has_histogram) resolve_from_histogram(resolver, interval, inside_begin);
        else if (counts.inside <= interval->capacity)
            resolve_from_lists(resolver, interval, inside_begin, counts.inside);
        else
            resolve_to_interval(resolver, inside_end, interval->low + 1, interval->high - 1,
                                counts.inside);
    }
    resolve_to_interval(resolver, inside_end + counts.at_high, interval->high, interval->high,
                        counts.at_high);
    return inside_end + counts.at_high;
}

/* The first pass also counts the valid elements, which determine the ranks. */
static void request_ranks(const mm_search *search, intptr_t slice_index) {
    search->results.summaries[slice_index] = mm_merge_summaries(search, slice_index);
    mm_slice_search *slice = &search->slices[slice_index];
    slice->request_count =
        mm_request_ranks(search->selection, &search->results, slice_index, slice->requests);
}

void mm_narrow_intervals(void *context, intptr_t slice_index, int thread) {
    const mm_search *search = context;
    const mm_iter *iter = &search->selection->iter;
    mm_slice_search *slice = &search->slices[slice_index];
    if (search->pass_index == 0) request_ranks(search, slice_index);
    resolver resolver = {
        .search = search,
        .buffers = mm_get_thread_buffers(search, thread),
        .slice_index = slice_index,
        .next = slice->requests,
        .end = slice->requests + slice->request_count,
        .open_end = slice->requests,
    };

    /* A gap that has a request has a key, so its ends do not overflow. */
    int64_t gap_low = mm_get_min_key(iter->element_size);
    intptr_t gap_rank = 0;
    for (int i = 0; i < slice->interval_count; i++) {
        const mm_interval *interval = &slice->intervals[i];
        const mm_interval_counts counts = sum_counts(search, interval);
        if (has_request_before(&resolver, counts.below))
            resolve_to_interval(&resolver, counts.below, gap_low, interval->low - 1,
                                counts.below - gap_rank);
        gap_rank = resolve_interval(&resolver, interval, counts);
        if (resolver.next == resolver.end) break;
        gap_low = interval->high + 1;
    }
    resolve_to_interval(&resolver, iter->reduction_length, gap_low,
                        mm_get_max_key(iter->element_size), iter->reduction_length - gap_rank);

    slice->request_count = (int)(resolver.open_end - slice->requests);
    slice->interval_count = resolver.next_interval_count;
    memcpy(slice->intervals, resolver.buffers->next_intervals,
           slice->interval_count * sizeof *slice->intervals);
}
