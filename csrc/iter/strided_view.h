/* An N-D strided view, and copies between it and a contiguous array. */
#ifndef MM_ITER_STRIDED_VIEW_H
#define MM_ITER_STRIDED_VIEW_H

#include "iter/iter.h"

typedef struct {
    char *data;
    int ndim;
    struct {
        intptr_t length, stride;
    } dims[MM_MAX_DIMS]; /* innermost first */
} mm_strided_view;

/* A view of one element. */
INLINE void mm_init_strided_view(mm_strided_view *view, char *data) {
    view->data = data;
    view->ndim = 0;
}

/* Adds a dimension outside the others, and coalesces it with the previous one where it can. */
INLINE void mm_append_view_dim(mm_strided_view *view, intptr_t length, intptr_t stride) {
    if (length == 1) return;
    const int last = view->ndim - 1;
    if (last >= 0 && stride == (int64_t)view->dims[last].length * view->dims[last].stride) {
        view->dims[last].length *= length;
        return;
    }
    view->dims[view->ndim].length = length;
    view->dims[view->ndim].stride = stride;
    view->ndim++;
}

INLINE bool mm_is_contiguous(const mm_strided_view *view, int size) {
    return view->ndim == 0 || (view->ndim == 1 && view->dims[0].stride == size);
}

/* These copy elements of `size` bytes. */
void mm_gather_from_view(const mm_copy_kernels *kernels, char *dst, const mm_strided_view *src,
                         int size);
void mm_scatter_to_view(const mm_copy_kernels *kernels, const mm_strided_view *dst, const char *src,
                        int size);

#endif
