/* The medians of a block of complete windows, by panels. They are explained in
   kernels/window_median/panel_network.h. */
#ifndef MM_OPS_WINDOW_MEDIAN_PANELS_H
#define MM_OPS_WINDOW_MEDIAN_PANELS_H

#include "ops/window_median/plan.h"

typedef struct {
    uint32_t *offsets; /* for a section */
    void *wires;
    char *segments[2]; /* only for a plan that has segments */
} mm_panel_buffers;

/* Sets the middle keys of `planes`, for a box of `extents`. It may overwrite the keys. */
void mm_select_by_panels(const mm_median_planes *planes, const mm_window_grid *grid,
                         const intptr_t *extents, const mm_panel_plan *plan,
                         const mm_panel_network *network, const mm_window_median_kernels *kernels,
                         const mm_panel_buffers *buffers);

#endif
