/* Quickselect for several ranks at once, between two buffers. */
#ifndef MM_KERNELS_SELECT_QUICKSELECT_H
#define MM_KERNELS_SELECT_QUICKSELECT_H

#include "kernels/select/kernels.h"
#include "kernels/select/partition.h"
#include "kernels/select/small_ranks.h"

enum {
    SAMPLE_COUNT = MIN(SMALL_COUNT - 1, 15),
    SAMPLE_VECTORS = (SAMPLE_COUNT + LANES - 1) / LANES,
    /* Counting the keys below a pivot costs a fraction of a partition. From this length on, that
       outweighs its latency, so a round counts for several pivots and then copies once. */
    MIN_PROBED_COUNT = 32 * MIN(LANES, 8),
    MAX_PROBES = 5,
    /* After this many consecutive rounds that discard almost nothing, one round bisects the range
       of key values. That bounds the time by the count times the key's width, for any input. */
    MAX_STALLED_ROUNDS = 2,
};

/* The keys of consecutive ranks, in any order, and the requests among those ranks. */
typedef struct {
    select_key *keys, *scratch;
    intptr_t first_rank, count;
    select_key low, high; /* bounds on the keys */
    mm_rank_request *requests;
    int request_count;
} key_range;

static void select_in_range(const key_range *initial_range);

/* The golden-ratio sequence of indices resonates with no period of the input. */
INLINE void sample_keys(ranked_keys *sample, const key_range *range) {
    select_key keys[SAMPLE_VECTORS * LANES] = {0};
    FOR_UNROLLED (i, SAMPLE_COUNT) {
        const uint32_t fraction = (uint32_t)(i + 1) * 0x9e3779b9u;
        keys[i] = range->keys[(uint64_t)fraction * (uint64_t)range->count >> 32];
    }
    rank_keys(sample, SAMPLE_VECTORS, keys, SAMPLE_COUNT);
}

/* The sampled key of `sample_rank`, clamped to (low, high]. Where that key is a bound, the pivot so
   splits off all keys that tie with it. */
INLINE select_key get_pivot(const ranked_keys *sample, int sample_rank, const key_range *range) {
    const select_key key = get_ranked_key(sample, SAMPLE_VECTORS, sample_rank);
    return key > range->low ? MIN(key, range->high) : (select_key)(range->low + 1);
}

/* A pivot that is probably between the key of the middle request and the median, so that the
   request falls in the smaller part. */
INLINE select_key choose_pivot(const ranked_keys *sample, const key_range *range) {
    const intptr_t rank = range->requests[range->request_count / 2].rank - range->first_rank;
    const intptr_t end_distance = MIN(rank, range->count - 1 - rank);
    const float scaled_distance =
        (float)end_distance * (1.25f * SAMPLE_COUNT) / (float)range->count;
    const int distance = MIN((int)scaled_distance + 1, SAMPLE_COUNT / 2);
    return get_pivot(sample, end_distance == rank ? distance : SAMPLE_COUNT - 1 - distance, range);
}

/* Partitions `range` at `pivot`, and leaves in it the part that has more requests. Recursion into
   the other part bounds the depth by the logarithm of their number. */
INLINE void split_range(key_range *range, select_key pivot) {
    const intptr_t split = partition_vectors(range->scratch, range->keys, range->count, pivot);
    int front_requests = 0;
    for (int i = 0; i < range->request_count; i++)
        front_requests += range->requests[i].rank < range->first_rank + split;
    const key_range front = {
        .keys = range->scratch,
        .scratch = range->keys,
        .first_rank = range->first_rank,
        .count = split,
        .low = range->low,
        .high = (select_key)(pivot - 1),
        .requests = range->requests,
        .request_count = front_requests,
    };
    const key_range back = {
        .keys = range->scratch + split,
        .scratch = range->keys + split,
        .first_rank = range->first_rank + split,
        .count = range->count - split,
        .low = pivot,
        .high = range->high,
        .requests = range->requests + front_requests,
        .request_count = range->request_count - front_requests,
    };
    const bool keeps_front = front.request_count > back.request_count;
    if (front.request_count && back.request_count) {
        const key_range other = keeps_front ? back : front;
        select_in_range(&other);
    }
    *range = keeps_front ? front : back;
}

/* Narrows `range` to the keys between two sampled ones, which an interpolation search finds. If a
   pivot separates two requests instead, it sets *pivot to that and returns false. */
INLINE bool try_narrow_range(key_range *range, const ranked_keys *sample, select_key *pivot) {
    const intptr_t first_request = range->requests[0].rank;
    const intptr_t last_request = range->requests[range->request_count - 1].rank;
    key_range narrowed = *range;
    int sample_begin = 0;
    int sample_end = SAMPLE_COUNT;
    for (int probe = 0; probe < MAX_PROBES && sample_begin < sample_end; probe++) {
        const float fraction = (float)(first_request - narrowed.first_rank) / (float)narrowed.count;
        const int sample_rank = sample_begin + (int)(fraction * (float)(sample_end - sample_begin));
        *pivot = get_pivot(sample, sample_rank, &narrowed);
        const intptr_t split =
            range->first_rank + count_lower_keys(range->keys, range->count, *pivot);
        if (split <= first_request) {
            narrowed.count -= split - narrowed.first_rank;
            narrowed.first_rank = split;
            narrowed.low = *pivot;
            sample_begin = sample_rank + 1;
        } else if (split > last_request) {
            narrowed.count = split - narrowed.first_rank;
            narrowed.high = (select_key)(*pivot - 1);
            sample_end = sample_rank;
        } else {
            return false;
        }
        if (narrowed.low == narrowed.high || narrowed.count < range->count / 8) break;
    }
    if (narrowed.low < narrowed.high && narrowed.count < range->count) {
        compress_keys(range->scratch, range->keys, range->count, narrowed.low, narrowed.high);
        narrowed.keys = range->scratch;
        narrowed.scratch = range->keys;
    }
    *range = narrowed;
    return true;
}

INLINE void run_round(key_range *range, bool should_bisect) {
    const uelem width = (uelem)((uelem)range->high - (uelem)range->low);
    select_key pivot = (select_key)(range->high - (select_key)(width / 2));
    if (!should_bisect) {
        ranked_keys sample;
        sample_keys(&sample, range);
        const intptr_t spread =
            range->requests[range->request_count - 1].rank - range->requests[0].rank;
        const bool should_probe = range->count >= MIN_PROBED_COUNT && spread < range->count / 32;
        if (!should_probe) pivot = choose_pivot(&sample, range);
        else if (try_narrow_range(range, &sample, &pivot)) return;
    }
    split_range(range, pivot);
}

static void select_in_range(const key_range *initial_range) {
    key_range range = *initial_range;
    int stalled_rounds = 0;
    while (range.count >= SMALL_COUNT && range.low < range.high) {
        const bool should_bisect = stalled_rounds == MAX_STALLED_ROUNDS;
        const intptr_t count = range.count;
        run_round(&range, should_bisect);
        stalled_rounds = should_bisect || range.count < count - count / 16 ? 0 : stalled_rounds + 1;
    }

    if (range.low == range.high) {
        for (int i = 0; i < range.request_count; i++) range.requests[i].key = range.low;
        return;
    }
    ranked_keys ranked;
    rank_keys(&ranked, SMALL_VECTORS, range.keys, (int)range.count);
    for (int i = 0; i < range.request_count; i++) {
        const intptr_t rank = range.requests[i].rank - range.first_rank;
        range.requests[i].key = get_ranked_key(&ranked, SMALL_VECTORS, rank);
    }
}

static void select_ranks(char *keys, char *scratch, intptr_t count, mm_rank_request *requests,
                         int request_count) {
    MM_ASSERT(request_count > 0 && requests[0].rank >= 0 &&
              requests[request_count - 1].rank < count);
    const key_range range = {
        (select_key *)keys, (select_key *)scratch, 0, count, KEY_MIN, KEY_MAX,
        requests,           request_count,
    };
    select_in_range(&range);
}

#endif
