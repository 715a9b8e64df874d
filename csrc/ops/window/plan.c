/* Chooses the shape of a tile, and lays out the workspace. */
#include "ops/window/plan.h"

#include "runtime/tuning.h"

/* The cost of a tile is counted in bytes of entries. */
enum {
    TILE_COST = 4 * KIB,    /* to enter its kernels */
    RUN_COST = 256,         /* to start reading or writing one contiguous run */
    DIRECT_COST_FACTOR = 8, /* for both, relative to the cheap entries of direct.c */
    BYTES_PER_CYCLE = 4,
};

enum {
    /* The workspace of a thread is at most the larger of this and a multiple of one window's. */
    MAX_WORKSPACE_BYTES = 3 * MIB,
    MAX_WINDOW_MULTIPLE = 8,

    MIN_CHUNK_LENGTH = 64,
    MIN_CHUNKS_PER_WINDOW = 4,
    PREFERRED_ROW_BYTES = 512,
    FINALIZE_BYTES = 8 * KIB,

    MAX_PADDED_AXES = 4, /* each multiplies the volume of a tile */

    MIN_TRANSPOSED_ENTRY_BYTES = 16,
    MIN_TRANSPOSED_OVERLAP = 8, /* size / step */
    TRANSPOSED_COLS = 8,
};

#define SCATTER_COST_FACTOR 1.2

/* A tile leaves a cache only if that divides its cost for each window by this much. */
#define MIN_GAIN_BEYOND_L1 1.02
#define MIN_GAIN_BEYOND_L2 1.08

/* The relative error of MONOID_MOMENTS is a few times 2^-53, times the elements in a window, times
   the merges that one of them passes through. Up to this product it stays below 10^-6. */
#define MAX_MOMENTS_ERROR_GROWTH 0x1p29

static void init_dims(mm_window_plan *plan, const mm_input *input, const mm_window_axis *geometry) {
    mm_iter_params params;
    mm_init_iter_params(&params, input, plan->isa->copy_kernels);
    FOR_EACH_BIT (axis, input->axes) {
        if (input->shape[axis] > 1 || geometry[axis].count > 1) params.ordered_axes |= BIT(axis);
    }
    for (int i = 0; i < plan->outputs->count; i++) {
        params.tracks_indices |= mm_op_table[plan->outputs->items[i].op].needs_indices;
        mm_add_slice_array(&params, plan->outputs->items[i].array);
    }
    mm_iter *iter = &plan->iter;
    mm_init_iter(iter, &params);
    while (iter->ndim < 2) mm_append_unit_dim(iter, ROLE_OUTPUT);
    for (int d = 0; d < iter->ndim; d++) {
        const mm_dim *dim = &iter->dims[d];
        plan->dims[d].window = dim->role == ROLE_ORDERED ? geometry[dim->axis]
                                                         : (mm_window_axis){1, 1, 0, dim->length};
    }
}

/* A scan needs three merges for each window, but also wide rows. Where a merge is expensive, it
   pays to transpose several contiguous series so that they lie side by side. */
static void choose_transposition(mm_window_plan *plan) {
    mm_iter *iter = &plan->iter;
    const mm_window_axis *window = &plan->dims[0].window;
    plan->is_transposed = plan->entry_bytes >= MIN_TRANSPOSED_ENTRY_BYTES &&
                          window->size / MIN_TRANSPOSED_OVERLAP >= window->step &&
                          iter->dims[1].length >= TRANSPOSED_COLS;
    for (int d = 1; d < iter->ndim; d++) plan->is_transposed &= iter->dims[d].role != ROLE_ORDERED;
    if (!plan->is_transposed) return;
    const mm_dim series_dim = iter->dims[0];
    iter->dims[0] = iter->dims[1];
    iter->dims[1] = series_dim;
    const mm_window_axis series_window = *window;
    plan->dims[0].window = plan->dims[1].window;
    plan->dims[1].window = series_window;
}

/* ---- The shape of a tile ---- */

static intptr_t get_tile_extent(const mm_window_plan *plan, int d) {
    const mm_window_dim *dim = &plan->dims[d];
    if (d == plan->chunked_dim) return 2 * mm_get_chunk_length(plan);
    const intptr_t span = mm_get_window_span(&dim->window, dim->windows_per_tile);
    if (!dim->clips_windows) return span;
    const intptr_t start_count = span - dim->window.size + 1;
    return MAX(MIN(span, plan->iter.dims[d].length), start_count);
}

static double count_tile_entries(const mm_window_plan *plan) {
    double entry_count = 1;
    for (int d = 0; d < plan->iter.ndim; d++) entry_count *= (double)get_tile_extent(plan, d);
    return entry_count;
}

static int get_entry_cost(const mm_window_plan *plan) {
    if (plan->has_raw_extrema) return plan->iter.element_size;
    return plan->entry_bytes + (plan->counts_by_shape && !plan->component_count ? 8 : 0);
}

static bool is_direct(const mm_window_plan *plan) {
    return (plan->has_raw_extrema || plan->has_plain_float_sum) && plan->chunked_dim < 0;
}

static int find_outer_window_dim(const mm_window_plan *plan) {
    int d = plan->iter.ndim - 1;
    while (d > 0 && plan->dims[d].window.size == 1) d--;
    return d;
}

/* Whether the first pass is likely to read the input in place: see bind_input in direct.c. */
static bool reads_in_place(const mm_window_plan *plan, int outer_dim) {
    const mm_iter *iter = &plan->iter;
    if (!is_direct(plan) || !plan->can_read_input) return false;
    int64_t stride = iter->element_size;
    for (int d = 0; d < outer_dim; d++) {
        if (iter->dims[d].strides[OPERAND_DATA] != stride) return false;
        stride *= iter->dims[d].length;
    }
    return stride >= MM_MIN_WIDE_ROW_BYTES;
}

typedef struct {
    double bytes, cost_per_window;
} tile_estimate;

static tile_estimate estimate_tile(const mm_window_plan *plan) {
    const int outer_dim = find_outer_window_dim(plan);
    const bool is_in_place = reads_in_place(plan, outer_dim);
    double bytes = get_entry_cost(plan), window_count = 1, run_count = 1;
    int split_dim = MM_MAX_DIMS; /* the innermost that a tile covers only in part */
    for (int d = 0; d < plan->iter.ndim; d++) {
        const mm_window_dim *dim = &plan->dims[d];
        double extent = (double)get_tile_extent(plan, d);
        if (d == outer_dim && is_in_place && split_dim >= d - 1) {
            /* The rows that tiles share are then never copied, but floats are checked for NaN. */
            const double own_rows =
                MIN(extent, (double)dim->windows_per_tile * (double)dim->window.step);
            extent = own_rows + (mm_is_float(plan->iter.input->type) ? (extent - own_rows) / 4 : 0);
        }
        bytes *= extent;
        window_count *= (double)dim->windows_per_tile;
        if (split_dim < d && !plan->is_transposed) run_count *= extent;
        if (dim->windows_per_tile < dim->window.count) split_dim = MIN(split_dim, d);
    }
    /* The last pass cannot write the output in place if two of its outer dimensions are partial. */
    const bool is_scattered = is_in_place && mm_has_windows(&plan->dims[0].window) &&
                              split_dim > 0 && split_dim < outer_dim &&
                              plan->dims[outer_dim].windows_per_tile > 1;
    const double overhead =
        (run_count * RUN_COST + TILE_COST) * (is_direct(plan) ? DIRECT_COST_FACTOR : 1);
    return (tile_estimate){bytes, (bytes * (is_scattered ? SCATTER_COST_FACTOR : 1) + overhead) /
                                      window_count};
}

static intptr_t get_max_windows_per_tile(const mm_window_plan *plan, int d) {
    const mm_window_axis *window = &plan->dims[d].window;
    if (plan->is_transposed && d == 0) return TRANSPOSED_COLS;
    if (plan->chunked_dim < 0 || d < plan->chunked_dim) return window->count;
    if (d > plan->chunked_dim || plan->fixed_chunk_length) return 1;
    return window->size / MIN_CHUNKS_PER_WINDOW / window->step;
}

/* Chunks dimension `d`, the outermost with windows, if two of them with rows of a useful width
   exceed the cache. */
static void choose_chunked_dim(mm_window_plan *plan, int d) {
    double min_row_bytes = get_entry_cost(plan), max_row_bytes = min_row_bytes;
    for (int inner = 0; inner < d; inner++) {
        min_row_bytes *= (double)plan->dims[inner].window.size;
        max_row_bytes *= (double)plan->iter.dims[inner].length;
    }
    const double row_bytes = MAX(min_row_bytes, MIN(max_row_bytes, PREFERRED_ROW_BYTES));
    mm_window_dim *dim = &plan->dims[d];
    const intptr_t max_chunk_length = dim->window.size / MIN_CHUNKS_PER_WINDOW;
    if (2 * row_bytes * (double)dim->window.size <= L2_BUDGET_BYTES ||
        max_chunk_length < MIN_CHUNK_LENGTH)
        return;
    plan->chunked_dim = d;
    dim->clips_windows = false;
    if (dim->window.count > 1 && dim->window.step <= max_chunk_length)
        dim->windows_per_tile = MAX(MIN_CHUNK_LENGTH / dim->window.step, 1);
    else plan->fixed_chunk_length = (intptr_t)MAX(L1_BUDGET_BYTES / row_bytes, MIN_CHUNK_LENGTH);
}

/* Doubles the tile along the dimension where that saves the most. Returns false if none pays. */
static bool grow_tile(mm_window_plan *plan, double max_entry_count) {
    const double cost = estimate_tile(plan).cost_per_window;
    double best_gain = 1;
    int best_dim = -1;
    intptr_t best_count = 0;
    for (int d = 0; d < plan->iter.ndim; d++) {
        intptr_t *count = &plan->dims[d].windows_per_tile;
        const intptr_t old_count = *count;
        const intptr_t max_count = get_max_windows_per_tile(plan, d);
        if (old_count >= max_count) continue;
        *count = max_count / 5 * 2 <= old_count ? max_count : 2 * old_count;
        const double entry_count = count_tile_entries(plan);
        const tile_estimate estimate = estimate_tile(plan);
        const double gain = cost / estimate.cost_per_window;
        const double min_gain = estimate.bytes > L2_BUDGET_BYTES   ? MIN_GAIN_BEYOND_L2
                                : estimate.bytes > L1_BUDGET_BYTES ? MIN_GAIN_BEYOND_L1
                                                                   : 1;
        if (entry_count <= max_entry_count && gain > min_gain && gain > best_gain) {
            best_gain = gain;
            best_dim = d;
            best_count = *count;
        }
        *count = old_count;
    }
    if (best_dim >= 0) plan->dims[best_dim].windows_per_tile = best_count;
    return best_dim >= 0;
}

static int get_max_result_size(const mm_window_plan *plan) {
    int size = 1;
    for (int i = 0; i < plan->outputs->count; i++)
        size = MAX(size, mm_get_type_size(plan->outputs->items[i].type));
    return size;
}

static void choose_tile_shape(mm_window_plan *plan) {
    plan->chunked_dim = -1;
    plan->fixed_chunk_length = 0;
    const bool has_many_axes = __builtin_popcountll(plan->iter.input->axes) > MAX_PADDED_AXES;
    for (int d = 0; d < plan->iter.ndim; d++) {
        mm_window_dim *dim = &plan->dims[d];
        dim->windows_per_tile = dim->window.count;
        dim->clips_windows = has_many_axes && (d > 0 || dim->window.count < MM_MIN_WIDE_ROW_BYTES);
    }
    if (count_tile_entries(plan) * get_entry_cost(plan) <= L1_BUDGET_BYTES) return;

    for (int d = 0; d < plan->iter.ndim; d++) plan->dims[d].windows_per_tile = 1;
    if (plan->is_transposed) plan->dims[0].windows_per_tile = TRANSPOSED_COLS;
    const int outer_dim = find_outer_window_dim(plan);
    choose_chunked_dim(plan, outer_dim);
    /* Beside its buffers, an entry has packed operands, an exclusion flag, a count and a result. */
    const int workspace_bytes_per_entry =
        MM_WINDOW_BUFFER_COUNT * plan->entry_bytes + OPERAND_COUNT * plan->iter.element_size + 1 +
        (plan->counts_by_shape ? 8 : 0) + get_max_result_size(plan);
    const double max_entry_count = MAX(MAX_WORKSPACE_BYTES / workspace_bytes_per_entry,
                                       MAX_WINDOW_MULTIPLE * count_tile_entries(plan));
    /* A scan wastes nothing on whole blocks. */
    mm_window_dim *dim = &plan->dims[outer_dim];
    const bool scans = dim->window.size > MM_MAX_DIRECT_OVERLAP || !reads_in_place(plan, outer_dim);
    if (plan->chunked_dim < 0 && dim->window.step == 1 && scans)
        dim->windows_per_tile = MIN(dim->window.size, dim->window.count);
    while (grow_tile(plan, max_entry_count)) {
    }
}

/* A pass over wide rows clips its windows at no cost, and can then read the input in place. */
static void choose_clipped_dims(mm_window_plan *plan) {
    double row_bytes = plan->iter.element_size;
    for (int d = 0; d < plan->iter.ndim; d++) {
        mm_window_dim *dim = &plan->dims[d];
        dim->clips_windows |= row_bytes >= MM_MIN_WIDE_ROW_BYTES && d != plan->chunked_dim;
        row_bytes *= (double)dim->windows_per_tile;
    }
}

static void divide_into_jobs(mm_window_plan *plan) {
    double cycles = (double)get_entry_cost(plan) / BYTES_PER_CYCLE;
    plan->job_count = 1;
    for (int d = 0; d < plan->iter.ndim; d++) {
        mm_window_dim *dim = &plan->dims[d];
        const intptr_t chunk_count =
            d == plan->chunked_dim ? dim->window.size / mm_get_chunk_length(plan) : 1;
        dim->windows_per_job = dim->windows_per_tile * (plan->fixed_chunk_length ? 1 : chunk_count);
        dim->job_count = ceil_div(dim->window.count, dim->windows_per_job);
        plan->job_count *= dim->job_count;
        cycles *= (double)get_tile_extent(plan, d) * (double)chunk_count * (double)dim->job_count;
    }
    plan->cycles = plan->job_count > 1 ? cycles : 0;
}

static bool needs_centered_moments(const mm_window_plan *plan, double window_length) {
    double merge_depth = 0;
    for (int d = 0; d < plan->iter.ndim; d++) {
        const double size = (double)plan->dims[d].window.size;
        const double chunk_length = d == plan->chunked_dim ? (double)mm_get_chunk_length(plan) : 0;
        merge_depth += chunk_length ? 2 * chunk_length + size / chunk_length : size;
    }
    return window_length * merge_depth > MAX_MOMENTS_ERROR_GROWTH;
}

/* Whether the index of an element ascends with its row in every pass, and no key equals the
   identity. The keys of 64-bit integers and times have no value to spare. */
static bool has_ordered_pairs(const mm_window_plan *plan) {
    const mm_input *input = plan->iter.input;
    return __builtin_popcountll(input->axes) == 1 && plan->chunked_dim < 0 &&
           (plan->iter.element_size < 8 || mm_is_float(input->type));
}

/* ---- The workspace ---- */

/* Short runs without windows, such as the channels of a pixel, are concatenated into rows. */
static void choose_packing(mm_window_plan *plan) {
    mm_iter *iter = &plan->iter;
    const bool concatenates_runs = iter->dims[0].role != ROLE_ORDERED && !plan->is_transposed &&
                                   plan->dims[0].job_count == 1 &&
                                   iter->dims[0].length < 2 * CACHE_LINE / iter->element_size;
    if (concatenates_runs && iter->ndim == 2) {
        plan->dims[mm_append_unit_dim(iter, ROLE_OUTPUT)] =
            (mm_window_dim){{1, 1, 0, 1}, 1, 1, 1, false};
    }
    const int row_dim = concatenates_runs ? 2 : 1;
    plan->packing = mm_choose_packing(iter, row_dim, 0, concatenates_runs ? 1 : -1);
    const intptr_t cols =
        get_tile_extent(plan, 0) * (concatenates_runs ? get_tile_extent(plan, 1) : 1);
    mm_size_pack_buffers(&plan->packing, iter, get_tile_extent(plan, row_dim), cols, true);
}

/* An odd number of cache lines, so that adjacent arrays are never a multiple of 4 KiB apart. */
static size_t pad_array_bytes(size_t bytes) { return round_up_to_cache_line(bytes) | CACHE_LINE; }

static size_t append_array(mm_window_plan *plan, size_t bytes) {
    const size_t offset = plan->workspace_bytes;
    plan->workspace_bytes += pad_array_bytes(bytes);
    return offset;
}

/* The entries of the chunk totals: a row for each tile of a job, and two more. */
static double count_total_entries(const mm_window_plan *plan) {
    if (plan->chunked_dim < 0) return 0;
    const mm_window_dim *dim = &plan->dims[plan->chunked_dim];
    const intptr_t tile_count =
        ceil_div(MIN(dim->windows_per_job, dim->window.count), dim->windows_per_tile);
    return count_tile_entries(plan) / (double)get_tile_extent(plan, plan->chunked_dim) *
           ((double)tile_count + 2);
}

/* The entries of a buffer. The suffixes of a scan have a strip for each row of a window, even for
   one that is clipped. */
static double count_buffer_entries(const mm_window_plan *plan) {
    double entry_count = 1, suffix_count = 0;
    for (int d = 0; d < plan->iter.ndim; d++) {
        const double size = (double)plan->dims[d].window.size;
        if (plan->dims[d].clips_windows)
            suffix_count = MAX(suffix_count, size * MIN(entry_count, MM_MAX_STRIP_BYTES));
        entry_count *= (double)get_tile_extent(plan, d);
    }
    return MAX(entry_count, suffix_count);
}

static void lay_out_workspace(mm_window_plan *plan, size_t entry_count, size_t total_count) {
    size_t window_count = 1;
    for (int d = 0; d < plan->iter.ndim; d++) window_count *= plan->dims[d].windows_per_tile;
    int max_entry_size = 1;
    plan->workspace_bytes = 0;
    for (int c = 0; c < plan->component_count; c++) {
        mm_window_component *component = &plan->components[c];
        const int entry_size = component->monoid->entry_size;
        component->buffer_bytes = pad_array_bytes(entry_count * entry_size);
        component->plane_stride = (intptr_t)pad_array_bytes(
            MM_WINDOW_BUFFER_COUNT * component->buffer_bytes + total_count * entry_size);
        component->offset =
            append_array(plan, component->monoid->plane_count * component->plane_stride);
        max_entry_size = MAX(max_entry_size, entry_size);
    }
    const size_t max_finalize_length = FINALIZE_BYTES >> __builtin_ctz(max_entry_size);
    plan->finalize_length = (intptr_t)MIN(window_count, max_finalize_length);
    plan->pack_offset = append_array(plan, mm_get_pack_bytes(&plan->packing));
    plan->excluded_offset = append_array(plan, plan->has_filter ? entry_count : 0);
    plan->counts_offset = append_array(plan, plan->counts_by_shape ? window_count * 8 : 0);
    plan->results_offset = append_array(plan, window_count * get_max_result_size(plan));
    plan->scratch_offset = append_array(plan, MM_SCRATCH_BYTES(plan->finalize_length));
}

bool mm_plan_windows(mm_window_plan *plan, const mm_input *input, const mm_window_axis *geometry,
                     const mm_outputs *outputs) {
    plan->isa = mm_get_active_isa();
    plan->kernels = mm_get_window_kernels(plan->isa, input->type);
    plan->outputs = outputs;
    init_dims(plan, input, geometry);
    int64_t max_window_length = 1;
    FOR_EACH_BIT (axis, input->axes)
        max_window_length *= MIN(geometry[axis].size, input->shape[axis]);
    mm_select_window_components(plan, max_window_length);
    plan->can_read_input =
        !plan->has_filter && !mm_needs_conversion(input) && mm_is_aligned(input, input->array);

    choose_transposition(plan);
    choose_tile_shape(plan);
    choose_clipped_dims(plan);
    divide_into_jobs(plan);
    if (plan->fields & MM_FIELD_BIT(MOMENT_SHIFT) &&
        needs_centered_moments(plan, (double)max_window_length))
        mm_replace_window_monoid(plan, MONOID_MOMENTS, MONOID_CENTERED_MOMENTS);
    if (has_ordered_pairs(plan))
        mm_replace_window_monoid(plan, MONOID_PAIR_MIN, MONOID_ORDERED_PAIR_MIN);

    const double entry_count = count_buffer_entries(plan);
    const double total_count = count_total_entries(plan);
    const int max_bytes_per_entry = MM_WINDOW_BUFFER_COUNT * plan->entry_bytes + 2 * CACHE_LINE;
    if ((entry_count + total_count) * max_bytes_per_entry > (double)(PTRDIFF_MAX / 2)) return false;
    choose_packing(plan);
    lay_out_workspace(plan, (size_t)entry_count, (size_t)total_count);
    return true;
}
