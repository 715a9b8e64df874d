/* The choice of a method and of blocks for the medians of windows. */
#ifndef MM_OPS_WINDOW_MEDIAN_PLAN_H
#define MM_OPS_WINDOW_MEDIAN_PLAN_H

#include "kernels/window_median/kernels.h"
#include "ops/window_blocks/grid.h"

typedef enum {
    MEDIAN_BY_NETWORK,   /* short windows: a comparator network on shifted rows */
    MEDIAN_BY_INSERTION, /* medium windows along one axis: a sorted window slides in each lane */
    MEDIAN_BY_RANKS,     /* long windows: see ranks.h */
    MEDIAN_BY_SLICES,    /* windows that barely overlap, and need no padding: a plain reduction */
    MEDIAN_METHOD_COUNT,
} mm_median_method;

/* If shape.window_count is set, panels replace the method in each block of complete windows. */
typedef struct {
    mm_panel_shape shape;
    int dim;
    bool has_segments; /* whether rows are so short that each lane takes a segment of the box */
} mm_panel_plan;

/* Panels access this many times the volume of a box in a plane. */
enum { MM_PANEL_PLANE_FACTOR = 2 };

typedef struct {
    mm_median_method method;
    double cycles;        /* of the whole call, without panels */
    double window_length; /* in elements */
    /* Of the largest block: its windows, the elements of its box up to the start of the last one,
       and all of them. */
    double window_count, position_count, volume;
    intptr_t block_count;
    mm_panel_plan panels;
} mm_median_plan;

/* The windows of a whole block along dimension `d`. */
INLINE intptr_t mm_get_windows_per_block(const mm_window_grid *grid, int d) {
    return ceil_div(grid->block_extents[d], grid->windows[d].step);
}

/* The rows of `section_stride` positions in each segment of a box. */
INLINE intptr_t mm_count_panel_rows(intptr_t position_count, int segment_count,
                                    intptr_t section_stride) {
    return ceil_div(ceil_div(position_count, segment_count), section_stride);
}

/* Sets the blocks of `grid`. For a method that slides, it makes dimension 0 the one to slide on. */
mm_median_plan mm_plan_window_median(mm_window_grid *grid,
                                     const mm_window_median_kernels *key_kernels);

#endif
