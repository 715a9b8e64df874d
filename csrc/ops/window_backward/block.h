/* The gradient of one block of the input. */
#ifndef MM_OPS_WINDOW_BACKWARD_BLOCK_H
#define MM_OPS_WINDOW_BACKWARD_BLOCK_H

#include "kernels/window_backward/kernels.h"
#include "minmax/window_backward.h"
#include "ops/window_blocks/box.h"
#include "ops/window_blocks/slide.h"

/* What one thread knows of its current block. It lies in the thread's workspace. */
typedef struct {
    const mm_window_grid *grid;
    const mm_window_backward_params *params;
    const mm_window_backward_kernels *kernels;

    mm_box windows; /* those that overlap the block, by their index */
    mm_box span;    /* the elements of those windows, padding included */
    mm_box covered; /* the part of the block that lies in the span */

    mm_slider slider;
    mm_box_buffers input;
    char *keys;           /* for each element of the span */
    char *result_keys;    /* for each window */
    double *gradients;    /* for each window */
    double *direct_sums;  /* for each element of the span: gradients that were added one by one */
    bool has_direct_sums; /* otherwise they are uninitialized */
    const double *sums;   /* for each covered element, in one of the other planes */
} mm_gradient_block;

/* Views the covered part of a `plane` of the span. */
INLINE void mm_init_covered_view(mm_box_view *view, const mm_gradient_block *block, void *plane,
                                 int size) {
    mm_init_dense_view(view, block->grid, plane, size, block->span.extents);
    for (int d = 0; d < block->grid->iter.ndim; d++)
        view->data += (block->covered.starts[d] - block->span.starts[d]) * view->strides[d];
}

/* Whether disjoint.c supports the windows. It needs the keys, gradients and result keys loaded. */
bool mm_has_disjoint_windows(const mm_gradient_block *block);
void mm_route_disjoint_gradients(mm_gradient_block *block);

/* Writes the gradient of block->covered to the output. */
void mm_compute_block_gradient(mm_gradient_block *block);

#endif
