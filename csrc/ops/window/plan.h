/* The plan of a window reduction.

   The windows are computed in tiles that fit a cache. A tile lifts the box of elements that its
   windows cover, with the identity for padding and for excluded elements (load.c), slides along one
   dimension after the other (slide.c), and finalizes the resulting state (store.c). Minima,
   maxima and float sums alone can often skip the first and the last step (direct.c).

   The plan depends on the shape and the layout, but never on the threads, so neither do results. */
#ifndef MM_OPS_WINDOW_PLAN_H
#define MM_OPS_WINDOW_PLAN_H

#include "dispatch/isa.h"
#include "iter/pack.h"
#include "kernels/window_fused/kernels.h"
#include "minmax/window.h"

MM_DEFINE_KERNEL_LOOKUP(window)

/* The fields of a state that one monoid computes: where each plane comes from and goes to. */
typedef struct {
    mm_monoid_id monoid_id;
    struct {
        mm_lift_id lift;
        mm_field field; /* MM_FIELD_NONE if no result depends on it */
    } planes[MM_MAX_PLANES];
} mm_window_recipe;

typedef struct {
    const mm_window_recipe *recipe;
    mm_monoid_id monoid_id; /* that of the recipe, or a variant with the same planes */
    const mm_monoid *monoid;
    /* In a thread's workspace, each plane has MM_WINDOW_BUFFER_COUNT buffers and then the chunk
       totals. */
    size_t offset, buffer_bytes;
    intptr_t plane_stride;
} mm_window_component;

enum { MM_MAX_WINDOW_COMPONENTS = 12, MM_WINDOW_BUFFER_COUNT = 4 };

/* A dimension without windows has windows of one element. */
typedef struct {
    mm_window_axis window;
    intptr_t windows_per_tile;
    intptr_t windows_per_job; /* more than that only along the chunked dimension */
    intptr_t job_count;
    bool clips_windows; /* so that a tile has no padding along it */
} mm_window_dim;

typedef struct {
    const mm_isa *isa;
    const mm_window_kernels *kernels;
    const mm_outputs *outputs;
    mm_iter iter;
    mm_packing packing;
    mm_window_dim dims[MM_MAX_DIMS]; /* one for each of iter.dims */

    /* -1, or the outermost dimension with windows if they are too long for a tile: see window.c. */
    int chunked_dim;
    intptr_t fixed_chunk_length; /* nonzero if those windows overlap too little to share chunks */
    bool is_transposed; /* whether dimensions 0 and 1 are swapped, so that rows fill a vector */
    intptr_t job_count;
    double cycles;

    bool can_read_input; /* whether a pass may take the elements as they are in memory */
    bool has_filter;
    bool has_raw_extrema, has_plain_float_sum;
    bool counts_by_shape; /* whether the state has a VALID_COUNT that no component computes */
    mm_field_set fields;
    int component_count;
    mm_window_component components[MM_MAX_WINDOW_COMPONENTS];
    int entry_bytes; /* over all planes of all components */

    intptr_t finalize_length; /* the most results for one call of a finalizer */
    /* The offsets of the other arrays in a thread's workspace, and its size. */
    size_t pack_offset, excluded_offset, counts_offset, results_offset, scratch_offset;
    size_t workspace_bytes;
} mm_window_plan;

/* Every reduced axis must have a window. Returns false if the workspace is too large to
   address. */
bool mm_plan_windows(mm_window_plan *plan, const mm_input *input, const mm_window_axis *geometry,
                     const mm_outputs *outputs);

/* Whether the call asks only for minima and maxima that may not need order keys. */
bool mm_has_raw_window_extrema(const mm_input *input, const mm_outputs *outputs);

/* Whether the call asks only for sums and means of unfiltered floats that have fused kernels. */
bool mm_has_plain_window_float_sum(const mm_input *input, const mm_outputs *outputs);

/* Sets the members from `has_filter` to `entry_bytes`, except the layout of each component. */
void mm_select_window_components(mm_window_plan *plan, int64_t max_window_length);

/* Makes each component that has `monoid_id` use `variant_id` instead. */
void mm_replace_window_monoid(mm_window_plan *plan, mm_monoid_id monoid_id,
                              mm_monoid_id variant_id);

enum {
    MM_MIN_WIDE_ROW_BYTES = 32, /* narrower rows are slow unless they are adjacent */
    MM_MAX_DIRECT_OVERLAP = 6,  /* size / step: the cost of a scan, in terms */
};

INLINE bool mm_has_windows(const mm_window_axis *window) {
    return window->size > 1 || window->step > 1;
}

typedef struct {
    intptr_t begin, end;
} mm_index_range;

/* The consecutive jobs that `task` runs. */
INLINE mm_index_range mm_get_window_task_range(intptr_t job_count, int task_count, intptr_t task) {
    const intptr_t min_job_count = job_count / task_count;
    const intptr_t longer_task_count = job_count % task_count;
    const intptr_t begin = task * min_job_count + MIN(task, longer_task_count);
    return (mm_index_range){begin, begin + min_job_count + (task < longer_task_count)};
}

/* A chunk spans the starts of a tile's windows, unless each job has only one. */
INLINE intptr_t mm_get_chunk_length(const mm_window_plan *plan) {
    const mm_window_dim *dim = &plan->dims[plan->chunked_dim];
    return plan->fixed_chunk_length ? plan->fixed_chunk_length
                                    : dim->windows_per_tile * dim->window.step;
}

#endif
