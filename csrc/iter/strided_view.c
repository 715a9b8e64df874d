#include "iter/strided_view.h"

typedef struct {
    const mm_sized_copy_kernels *kernels;
    const mm_strided_view *view;
    int size;
    bool is_scatter;
} view_copy;

/* Copies the innermost `ndim` dimensions at `strided`. Returns the end of their contiguous copy. */
static char *copy_dims(const view_copy *copy, int ndim, char *strided, char *contiguous) {
    const __auto_type dims = copy->view->dims;
    if (ndim > 2) {
        for (intptr_t i = 0; i < dims[ndim - 1].length; i++)
            contiguous = copy_dims(copy, ndim - 1, strided + i * dims[ndim - 1].stride, contiguous);
        return contiguous;
    }
    const intptr_t cols = ndim > 0 ? dims[0].length : 1;
    const intptr_t rows = ndim > 1 ? dims[1].length : 1;
    const mm_matrix_view matrix = {strided, ndim > 1 ? dims[1].stride : 0,
                                   ndim > 0 ? dims[0].stride : copy->size};
    const mm_matrix_view packed = {contiguous, cols * copy->size, copy->size};
    if (copy->is_scatter) copy->kernels->copy_matrix(&matrix, &packed, rows, cols, NULL);
    else copy->kernels->copy_matrix(&packed, &matrix, rows, cols, NULL);
    return contiguous + rows * packed.row_stride;
}

void mm_gather_from_view(const mm_copy_kernels *kernels, char *dst, const mm_strided_view *src,
                         int size) {
    const view_copy copy = {mm_get_sized_copy_kernels(kernels, size), src, size, false};
    copy_dims(&copy, src->ndim, src->data, dst);
}

void mm_scatter_to_view(const mm_copy_kernels *kernels, const mm_strided_view *dst, const char *src,
                        int size) {
    const view_copy copy = {mm_get_sized_copy_kernels(kernels, size), dst, size, true};
    copy_dims(&copy, dst->ndim, dst->data, (char *)src);
}
