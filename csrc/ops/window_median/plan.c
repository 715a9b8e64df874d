#include "ops/window_median/plan.h"

#include <math.h>

enum {
    MAX_INSERTION_LENGTH = 1024, /* the sorted vectors stay in L1, or nearly */
    MAX_PANEL_WINDOWS = 128,     /* more add wires, and save few comparators */
    MIN_TRANSPOSED_EXTENT = 8,   /* of the contiguous dimension, once it is not the innermost */
};

/* Rough cycles, fitted on AMD Zen with AVX2. */
#define BLOCK_CYCLES 1500.0
#define COPY_CYCLES 1.0        /* for each element of a box: loading, keys and results */
#define COMPARATOR_CYCLES 2.0  /* for each vector of a network */
#define COMPILED_CYCLES 0.15   /* for each vector, times the square of the length */
#define INSERTION_CYCLES 1.5   /* for each sorted vector */
#define WIDE_KEY_FACTOR 1.6    /* on the last three, where most ISAs emulate min and max */
#define BUILD_CYCLES 120.0     /* for each comparator of a panel */
#define LANE_CYCLES 3.0        /* to move one element into a lane and out again */
#define RADIX_PASS_CYCLES 4.5  /* for each element and byte */
#define RANK_UPDATE_CYCLES 8.0 /* to insert and remove one rank */
#define RANK_SEEK_CYCLES 25.0  /* for each window */
#define SLICE_CYCLES 3.0       /* for each element of each window of a plain reduction */

/* Sets the block extents, and the members of `plan` that depend on them. */
static void plan_blocks(mm_median_plan *plan, mm_window_grid *grid) {
    intptr_t limits[MM_MAX_DIMS];
    for (int d = 0; d < grid->iter.ndim; d++) {
        const mm_window_axis *windows = &grid->windows[d];
        limits[d] = (windows->count - 1) * windows->step + 1;
        grid->block_extents[d] = MAX(grid->block_extents[d], windows->size);
    }
    mm_grow_blocks(grid, limits, 1);
    plan->window_count = plan->position_count = plan->volume = 1;
    plan->block_count = 1;
    for (int d = 0; d < grid->iter.ndim; d++) {
        const intptr_t window_count = mm_get_windows_per_block(grid, d);
        plan->window_count *= window_count;
        plan->position_count += (window_count - 1.0) * grid->windows[d].step * plan->volume;
        plan->volume *= mm_get_window_span(&grid->windows[d], window_count);
        plan->block_count *= ceil_div(grid->windows[d].count, window_count);
    }
}

/* The windowed dimension along which adjacent windows share the most elements, or -1. */
static int choose_sliding_dim(const mm_window_grid *grid) {
    int best_dim = -1;
    double best_overlap = 0;
    for (int d = 0; d < grid->iter.ndim; d++) {
        const mm_window_axis *windows = &grid->windows[d];
        const double overlap = MIN((double)windows->size / windows->step, windows->count);
        if (windows->size == 1 || overlap <= best_overlap) continue;
        best_dim = d;
        best_overlap = overlap;
    }
    return best_dim;
}

static bool can_view_as_slices(const mm_window_grid *grid) {
    for (int d = 0; d < grid->iter.ndim; d++) {
        const mm_window_axis *windows = &grid->windows[d];
        const intptr_t end = mm_get_window_span(windows, windows->count) - windows->before;
        if (windows->before > 0 || end > grid->iter.dims[d].length) return false;
    }
    const mm_input *input = grid->iter.input;
    return input->ndim + __builtin_popcountll(input->axes) <= MM_MAX_AXES;
}

static double get_vector_factor(const mm_window_grid *grid) {
    return grid->iter.element_size == 8 ? WIDE_KEY_FACTOR : 1;
}

/* The cycles of one block. */
static double estimate_cycles(const mm_median_plan *plan, mm_median_method method,
                              const mm_window_grid *grid, int sliding_dim, int lane_count) {
    const double length = plan->window_length;
    const double vector_factor = get_vector_factor(grid);
    const double box_cycles = BLOCK_CYCLES + COPY_CYCLES * plan->volume;
    const double network_cycles = length > MM_MAX_NETWORK_INPUTS
                                      ? INFINITY
                                      : COMPARATOR_CYCLES * vector_factor *
                                            mm_get_max_comparator_count((int)length) / lane_count;

    if (method == MEDIAN_BY_NETWORK) {
#define MATCHES_LENGTH(compiled_length) || length == compiled_length
        const bool is_compiled = false MM_FOR_EACH_COMPILED_LENGTH(MATCHES_LENGTH);
        /* In registers, no load or store hides an emulation, so its factor counts twice. */
        const double compiled_cycles =
            COMPILED_CYCLES * length * length * vector_factor * vector_factor / lane_count;
        return box_cycles + plan->position_count * (is_compiled ? compiled_cycles : network_cycles);
    }
    if (method == MEDIAN_BY_SLICES) {
        const double selection_cycles = MIN(network_cycles, length * SLICE_CYCLES);
        const double cycles = plan->window_count * (length * SLICE_CYCLES / 2 + selection_cycles);
        return can_view_as_slices(grid) ? cycles : INFINITY;
    }
    if (sliding_dim < 0) return INFINITY;
    const mm_window_axis *windows = &grid->windows[sliding_dim];
    if (method == MEDIAN_BY_INSERTION) {
        if (length > MAX_INSERTION_LENGTH || length > windows->size) return INFINITY;
        const double step_count = plan->volume / lane_count + length / 2;
        return box_cycles + LANE_CYCLES * plan->volume +
               INSERTION_CYCLES * vector_factor * length * step_count;
    }
    const double changed_fraction = MIN((double)windows->step / windows->size, 1) +
                                    1.0 / mm_get_windows_per_block(grid, sliding_dim);
    return box_cycles + RADIX_PASS_CYCLES * (grid->iter.element_size + 1) * plan->volume +
           plan->window_count * (RANK_SEEK_CYCLES + RANK_UPDATE_CYCLES * length * changed_fraction);
}

/* Fitted to the networks of up to MM_MAX_PANEL_WINDOW_LENGTH keys. */
static double estimate_panel_comparators(mm_panel_shape panel) {
    const double length = panel.size * panel.section_length, depth = log2(length);
    const double merged_keys = panel.window_count * panel.section_length * log2(panel.window_count);
    return 0.22 * length * depth * depth + 0.55 * merged_keys * depth;
}

/* Sets panels->shape from its other members, and returns the cycles of the whole call. */
static double plan_panels(mm_panel_plan *panels, const mm_median_plan *plan,
                          const mm_window_grid *grid, const mm_window_median_kernels *kernels) {
    intptr_t section_stride = 1;
    for (int d = 0; d < panels->dim; d++)
        section_stride *= mm_get_window_span(&grid->windows[d], mm_get_windows_per_block(grid, d));
    const int segment_count = panels->has_segments ? kernels->wire_length : 1;
    const intptr_t row_count =
        mm_count_panel_rows((intptr_t)plan->position_count, segment_count, section_stride);
    const int size = (int)grid->windows[panels->dim].size;
    const int window_count = (int)mm_compute_split_length(row_count, MIN(size, MAX_PANEL_WINDOWS));
    panels->shape = (mm_panel_shape){window_count, size, (int)plan->window_length / size};
    const double segment_volume =
        (double)segment_count * (row_count * section_stride + plan->volume - plan->position_count);
    if (segment_volume > MM_PANEL_PLANE_FACTOR * plan->volume) return INFINITY;

    const double comparator_count = estimate_panel_comparators(panels->shape);
    const double vector_count = (double)ceil_div(row_count, window_count) *
                                ceil_div(section_stride * segment_count, kernels->wire_length) *
                                kernels->wire_length / kernels->lane_count;
    const double block_cycles =
        BLOCK_CYCLES + COPY_CYCLES * (plan->volume + (panels->has_segments ? segment_volume : 0)) +
        COMPARATOR_CYCLES * get_vector_factor(grid) * vector_count *
            (comparator_count + plan->window_length);
    return plan->block_count * block_cycles + BUILD_CYCLES * comparator_count;
}

/* Whether any block has no padding. */
static bool has_unpadded_block(const mm_window_grid *grid) {
    for (int d = 0; d < grid->iter.ndim; d++) {
        const mm_window_axis *windows = &grid->windows[d];
        const intptr_t extent = mm_get_windows_per_block(grid, d);
        const intptr_t first = ceil_div(ceil_div(windows->before, windows->step), extent) * extent;
        if (first >= windows->count) return false;
        const intptr_t span = mm_get_window_span(windows, MIN(first + extent, windows->count));
        if (span - windows->before > grid->iter.dims[d].length) return false;
    }
    return true;
}

static void choose_panels(mm_median_plan *plan, const mm_window_grid *grid,
                          const mm_window_median_kernels *kernels) {
    double best_cycles = plan->cycles;
    for (int i = 0; i < 2 * grid->iter.ndim; i++) {
        mm_panel_plan panels = {.dim = i / 2, .has_segments = i % 2};
        if (grid->windows[panels.dim].size == 1) continue;
        const double cycles = plan_panels(&panels, plan, grid, kernels);
        if (cycles >= best_cycles) continue;
        best_cycles = cycles;
        plan->panels = panels;
    }
}

/* Moves dimension `dim` to index 0, and restarts the blocks. */
static void make_innermost(mm_window_grid *grid, int dim) {
    const mm_dim moved_dim = grid->iter.dims[dim];
    const mm_window_axis moved_windows = grid->windows[dim];
    memmove(&grid->iter.dims[1], &grid->iter.dims[0], dim * sizeof moved_dim);
    memmove(&grid->windows[1], &grid->windows[0], dim * sizeof moved_windows);
    grid->iter.dims[0] = moved_dim;
    grid->windows[0] = moved_windows;
    for (int d = 0; d < grid->iter.ndim; d++) {
        const mm_dim *current = &grid->iter.dims[d];
        if (current->role == ROLE_ORDERED) grid->dims_by_axis[current->axis] = (uint8_t)d;
        grid->block_extents[d] = d == 1 ? MIN_TRANSPOSED_EXTENT : 1;
    }
}

mm_median_plan mm_plan_window_median(mm_window_grid *grid,
                                     const mm_window_median_kernels *key_kernels) {
    const int lane_count = key_kernels->lane_count;
    mm_median_plan plan = {.cycles = INFINITY, .window_length = 1};
    for (int d = 0; d < grid->iter.ndim; d++) plan.window_length *= grid->windows[d].size;
    plan_blocks(&plan, grid);
    const int sliding_dim = choose_sliding_dim(grid);
    for (int method = 0; method < MEDIAN_METHOD_COUNT; method++) {
        const double cycles =
            plan.block_count * estimate_cycles(&plan, method, grid, sliding_dim, lane_count);
        if (cycles >= plan.cycles) continue;
        plan.method = method;
        plan.cycles = cycles;
    }
    const bool slides = plan.method == MEDIAN_BY_INSERTION || plan.method == MEDIAN_BY_RANKS;
    if (slides && sliding_dim > 0) {
        make_innermost(grid, sliding_dim);
        plan_blocks(&plan, grid);
    }
    if (plan.method != MEDIAN_BY_SLICES && plan.window_length <= MM_MAX_PANEL_WINDOW_LENGTH &&
        plan.volume <= MM_MAX_BOX_VOLUME && has_unpadded_block(grid))
        choose_panels(&plan, grid, key_kernels);
    return plan;
}
