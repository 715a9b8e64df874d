/* The search for the ranks of long slices, which reads them in passes and never copies them.

   A sample gives an interval of keys that probably contains each rank (Floyd and Rivest, 1975). A
   pass counts the keys below each interval and at its two ends, and collects those inside it, among
   which quickselect finds the rank. If they are too many, the pass makes a histogram of them
   instead, and the bucket with the rank is the next pass's interval (radix selection). If the
   sample was misleading, the next interval is the gap that has the rank. So the sample affects only
   the time, and the number of passes is bounded by the width of a key. */
#ifndef MM_OPS_SELECT_SEARCH_H
#define MM_OPS_SELECT_SEARCH_H

#include "ops/select/results.h"

enum {
    MM_MAX_BLOCK_INTERVALS = 2 * MM_MAX_BATCH_QUANTILES, /* a slice has at most one for each rank */
    MM_SAMPLE_TILE_LENGTH = 256,
};

typedef struct {
    int64_t low, high;       /* both included */
    intptr_t expected_count; /* of the keys strictly inside */

    /* Those keys go to the interval's part of each thread's arena, as a list or as a histogram. */
    size_t arena_offset;
    intptr_t capacity; /* in keys or buckets */
    bool has_histogram;
    int bucket_shift;
} mm_interval;

typedef struct {
    mm_interval *intervals; /* disjoint and ascending; none once the slice is finished */
    int interval_count;
    mm_rank_request *requests; /* those that are still open, by ascending rank */
    int request_count;
    int64_t sampled_key; /* the result if concurrent writes keep the passes from converging */
} mm_slice_search;

/* The memory of one thread during a pass. */
typedef struct {
    mm_interval_counts *counts; /* indexed as mm_search.intervals */
    mm_slice_summary *summaries;
    char *arena;        /* of MM_MAX_KEY_BUFFER_BYTES */
    char *key_scratch;  /* as large as the arena */
    char *tile_keys[3]; /* each for one row of a tile */
    char *pack_buffers;
    mm_interval *next_intervals; /* for one slice */
    mm_rank_request *sample_requests;
    intptr_t *sample_offsets; /* MM_SAMPLE_TILE_LENGTH for the data and for each mask */
} mm_search_buffers;

/* The search in one block, which one thread or all of them perform. */
typedef struct {
    const mm_selection *selection;
    const mm_slice_block *block;
    bool forces_radix_selection;
    intptr_t sample_count, stratum_length; /* the latter is rounded down */

    /* With one worker, everything runs on `thread`. Otherwise worker i is thread i. */
    int worker_count, thread;
    char *worker_memory;
    size_t worker_bytes;

    int pass_index;
    intptr_t sample_task_count, task_count;
    mm_slice_search *slices;
    mm_interval *intervals; /* those of all slices */
    mm_block_results results;
} mm_search;

/* The memory of a worker starts with the addresses of its buffers. */
INLINE const mm_search_buffers *mm_get_worker_buffers(const mm_search *search, int worker) {
    return (const mm_search_buffers *)(search->worker_memory + worker * search->worker_bytes);
}

INLINE const mm_search_buffers *mm_get_thread_buffers(const mm_search *search, int thread) {
    return mm_get_worker_buffers(search, search->worker_count == 1 ? 0 : thread);
}

INLINE void mm_clear_summaries(const mm_search *search) {
    const size_t bytes = search->block->slice_count * sizeof(mm_slice_summary);
    for (int worker = 0; worker < search->worker_count; worker++)
        memset(mm_get_worker_buffers(search, worker)->summaries, 0, bytes);
}

INLINE mm_slice_summary mm_merge_summaries(const mm_search *search, intptr_t slice) {
    mm_slice_summary total = {0, false};
    for (int worker = 0; worker < search->worker_count; worker++) {
        const mm_slice_summary *summary = &mm_get_worker_buffers(search, worker)->summaries[slice];
        total.valid_count += summary->valid_count;
        total.has_nan |= summary->has_nan;
    }
    return total;
}

/* ---- sampling.c ---- */

/* The sample size for the current batch, and about how many keys its widest interval will have. */
intptr_t mm_choose_sample_count(const mm_selection *selection, double *max_interval_count);

/* A task, whose context is an mm_search, as for those below. It loads one of
   search->sample_task_count parts of each slice's sample into the arena of worker 0. */
void mm_load_sample_part(void *context, intptr_t task, int thread);

/* Sets the first intervals of a slice from its sample. */
void mm_choose_intervals(void *context, intptr_t slice, int thread);

/* ---- passes.c ---- */

/* Divides the arenas between the intervals, and clears the counts. Returns false if none
   is left. */
bool mm_prepare_pass(mm_search *search);

/* Reads one of search->task_count parts of the block's slices. */
void mm_scan_block_part(void *context, intptr_t task, int thread);

/* Stores the keys that the pass found, and sets the intervals for the other requests. */
void mm_narrow_intervals(void *context, intptr_t slice, int thread);

/* ---- long_slices.c ---- */

/* Computes the current batch of the selection's only slice on the calling thread. */
void mm_select_long_slice(mm_selection *selection, char *scratch, int thread);

/* A bound on the `scratch` of that function, for one quantile of a contiguous slice. */
enum { MM_LONG_SLICE_SCRATCH_BYTES = 2 * MM_MAX_KEY_BUFFER_BYTES + 128 * KIB };

#endif
