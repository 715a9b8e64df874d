/* Long slices: the memory and the scheduling of their searches. ops/select/search.h has the
   algorithm. */
#include "ops/select/search.h"

enum {
    /* A row stays in L1 while it is read for each interval. At a multiple of 4 KiB, every row of
       some arrays would alias the buffer that it is copied to, which halves the speed. */
    MAX_ROW_BYTES = PACK_BUFFER_BYTES - 10 * CACHE_LINE,
    MIN_ROW_BYTES = 2 * KIB,
    PREFERRED_TILE_BYTES = 32 * KIB,
    SAMPLE_CYCLES = 20,
};

INLINE int get_max_slice_intervals(const mm_selection *selection) {
    return 2 * selection->quantile_count;
}

/* Returns the buffers of a worker whose memory starts at *next. */
static mm_search_buffers carve_worker_buffers(const mm_search *search, uintptr_t *next) {
    const mm_selection *selection = search->selection;
    const size_t slice_count = selection->max_block_slices;
    const size_t slice_intervals = get_max_slice_intervals(selection);
    const size_t row_bytes =
        MAX(selection->max_tile_length, MM_SAMPLE_TILE_LENGTH) * selection->iter.element_size;
    mm_search_buffers buffers;
    mm_allocate_buffer(next, sizeof buffers);
    buffers.counts =
        mm_allocate_buffer(next, slice_count * slice_intervals * sizeof *buffers.counts);
    buffers.summaries = mm_allocate_buffer(next, slice_count * sizeof *buffers.summaries);
    buffers.next_intervals =
        mm_allocate_buffer(next, slice_intervals * sizeof *buffers.next_intervals);
    buffers.sample_requests =
        mm_allocate_buffer(next, slice_intervals * sizeof *buffers.sample_requests);
    buffers.sample_offsets =
        mm_allocate_buffer(next, (1 + MM_MAX_MASKS) * MM_SAMPLE_TILE_LENGTH * sizeof(intptr_t));
    for (int i = 0; i < 3; i++)
        buffers.tile_keys[i] = mm_allocate_buffer(next, row_bytes + MM_KEY_PADDING_BYTES);
    buffers.pack_buffers = mm_allocate_buffer(next, mm_get_pack_bytes(&selection->packing));
    buffers.arena = mm_allocate_buffer(next, MM_MAX_KEY_BUFFER_BYTES + MM_KEY_PADDING_BYTES);
    buffers.key_scratch = mm_allocate_buffer(next, MM_MAX_KEY_BUFFER_BYTES + MM_KEY_PADDING_BYTES);
    return buffers;
}

/* The state of a search follows the buffers of its first worker. Returns the array of requests. */
static mm_rank_request *carve_search_state(mm_search *search, uintptr_t *next) {
    const mm_selection *selection = search->selection;
    const size_t interval_count = selection->max_block_slices * get_max_slice_intervals(selection);
    carve_worker_buffers(search, next);
    search->results = mm_carve_block_results(selection, next);
    search->slices = mm_allocate_buffer(next, selection->max_block_slices * sizeof *search->slices);
    search->intervals = mm_allocate_buffer(next, interval_count * sizeof *search->intervals);
    return mm_allocate_buffer(next, interval_count * sizeof(mm_rank_request));
}

static void init_search_memory(mm_search *search) {
    for (int worker = 0; worker < search->worker_count; worker++) {
        char *memory = search->worker_memory + worker * search->worker_bytes;
        uintptr_t next = (uintptr_t)memory;
        *(mm_search_buffers *)memory = carve_worker_buffers(search, &next);
    }
    uintptr_t next = (uintptr_t)search->worker_memory;
    mm_rank_request *requests = carve_search_state(search, &next);
    const int slice_intervals = get_max_slice_intervals(search->selection);
    for (intptr_t s = 0; s < search->block->slice_count; s++) {
        search->slices[s].intervals = search->intervals + s * slice_intervals;
        search->slices[s].requests = requests + s * slice_intervals;
    }
}

/* Returns false if the call has failed, which may leave tasks unfinished. */
static bool run_tasks(mm_search *search, intptr_t task_count, mm_task_fn *run_task) {
    mm_runner *runner = search->selection->runner;
    if (search->worker_count > 1) mm_parallel_for(runner, task_count, run_task, search);
    else
        for (intptr_t task = 0; task < task_count; task++) run_task(search, task, search->thread);
    return !mm_has_failed(runner);
}

static void search_block(mm_search *search) {
    const intptr_t slice_count = search->block->slice_count;
    init_search_memory(search);
    mm_clear_summaries(search);
    if (!run_tasks(search, search->sample_task_count, mm_load_sample_part)) return;
    if (!run_tasks(search, slice_count, mm_choose_intervals)) return;
    for (search->pass_index = 0; mm_prepare_pass(search); search->pass_index++) {
        if (!run_tasks(search, search->task_count, mm_scan_block_part)) return;
        if (!run_tasks(search, slice_count, mm_narrow_intervals)) return;
    }
    mm_write_block_results(search->selection, search->block, &search->results);
}

/* `context` is an mm_search from plan_searches(), with memory for each thread. */
static void search_block_alone(const void *context, const mm_slice_block *block, int thread) {
    mm_search search = *(const mm_search *)context;
    search.block = block;
    search.thread = thread;
    search.worker_memory += thread * search.worker_bytes;
    search_block(&search);
}

/* Interleaved slices share cache lines, so a block has those of about one line. It has fewer if
   their intervals then fit the arena. */
static intptr_t choose_block_slices(const mm_selection *selection, double max_interval_count) {
    if (!mm_has_interleaved_slices(selection)) return 1;
    const int size = selection->iter.element_size;
    const double slice_bytes = 1.25 * max_interval_count * selection->quantile_count * size;
    const intptr_t line_slices = CACHE_LINE / size;
    const intptr_t fitting_slices =
        (intptr_t)MIN(MM_MAX_KEY_BUFFER_BYTES / slice_bytes, line_slices);
    const intptr_t max_slices = MIN(fitting_slices >= 4 ? fitting_slices : line_slices,
                                    MM_MAX_BLOCK_INTERVALS / get_max_slice_intervals(selection));
    return max_slices > 4 ? max_slices & -4 : max_slices; /* whole vectors for the transposition */
}

/* Returns a search for one worker, which lacks its memory and its block. */
static mm_search plan_searches(mm_selection *selection, bool forces_radix_selection) {
    double max_interval_count;
    intptr_t sample_count = mm_choose_sample_count(selection, &max_interval_count);
    mm_divide_into_blocks(selection, choose_block_slices(selection, max_interval_count));
    const intptr_t max_sample_bytes =
        MM_MAX_KEY_BUFFER_BYTES / selection->max_block_slices - MM_KEY_PADDING_BYTES;
    sample_count = MIN(sample_count, max_sample_bytes / selection->iter.element_size);
    const intptr_t row_bytes =
        CLAMP(PREFERRED_TILE_BYTES / selection->max_block_slices, MIN_ROW_BYTES, MAX_ROW_BYTES);
    const bool has_many_intervals = selection->quantile_count > 16;
    mm_plan_row_tiles(selection, (has_many_intervals ? 4 * row_bytes : row_bytes) /
                                     selection->iter.element_size);

    mm_search search = {
        .selection = selection,
        .forces_radix_selection = forces_radix_selection,
        .sample_count = sample_count,
        .stratum_length = selection->iter.reduction_length / sample_count,
        .worker_count = 1,
        .sample_task_count = 1,
        .task_count = 1,
    };
    uintptr_t next = 0;
    carve_search_state(&search, &next);
    search.worker_bytes = next;
    return search;
}

double mm_estimate_sampling_cycles(const mm_selection *selection) {
    const double vector_count =
        (double)selection->iter.reduction_length / selection->key_kernels->lane_count;
    return vector_count * (2 + 2 * MIN(selection->quantile_count, 8));
}

void mm_select_long_slices(mm_selection *selection, double cycles, bool forces_radix_selection) {
    mm_runner *runner = selection->runner;
    mm_search search = plan_searches(selection, forces_radix_selection);
    search.worker_memory = mm_reserve_workspace(runner, runner->thread_count * search.worker_bytes);
    if (!search.worker_memory) return;

    /* Each thread searches whole blocks. All work together on a last few that are long enough. */
    const double block_cycles = cycles / (double)selection->block_count;
    const intptr_t remainder = selection->block_count % runner->thread_count;
    const bool shares_remainder =
        mm_estimate_max_tasks(block_cycles) > remainder && 2 * remainder <= runner->thread_count;
    const intptr_t unshared_count = selection->block_count - (shares_remainder ? remainder : 0);
    mm_process_blocks(selection, unshared_count, cycles, search_block_alone, &search);

    search.worker_count = runner->thread_count;
    search.sample_task_count =
        mm_choose_task_count(SAMPLE_CYCLES * (double)search.sample_count, runner->thread_count);
    search.task_count = mm_choose_task_count(block_cycles, runner->thread_count);
    for (intptr_t index = unshared_count; index < selection->block_count && !mm_has_failed(runner);
         index++) {
        mm_slice_block block;
        mm_locate_block(&block, selection, index);
        search.block = &block;
        search_block(&search);
    }
}

void mm_select_long_slice(mm_selection *selection, char *scratch, int thread) {
    mm_search search = plan_searches(selection, false);
    MM_ASSERT(selection->block_count == 1 && search.worker_bytes <= MM_LONG_SLICE_SCRATCH_BYTES);
    mm_slice_block block;
    mm_locate_block(&block, selection, 0);
    search.block = &block;
    search.thread = thread;
    search.worker_memory = scratch;
    search_block(&search);
}
