/* The interface of the window kernels that also do the work of a lift, of a finalizer or of both.
   They exist for float32 and float64, and their results have the type of the elements. */
#ifndef MM_KERNELS_WINDOW_FUSED_KERNELS_H
#define MM_KERNELS_WINDOW_FUSED_KERNELS_H

#include "kernels/window/kernels.h"

enum { MM_SCAN_CHUNK_ROWS = 256 };

typedef struct mm_window_fused_kernels {
    int min_cols; /* of every kernel */

    /* MONOID_FLOAT_ADD with a source of elements. */
    mm_combine_kernel *combine_elements;
    mm_block_scan_kernel *scan_elements;
    /* MONOID_FLOAT_ADD with a destination of sums or means. It uses result.factors[0]. */
    mm_combine_kernel *combine_to_results;

    /* From elements to sums or means, to those that skip NaN, and to variances or their roots. */
    mm_block_scan_kernel *scan_sums, *scan_nan_sums, *scan_variances;
    /* For a longer `size`, but at most that many `rows`. Its `suffixes` need a strip for each row
       of a chunk and for each chunk, and one more. */
    mm_block_scan_kernel *scan_sums_in_chunks, *scan_variances_in_chunks;
} mm_window_fused_kernels;

/* Those of the widest tier that suits `cols`, which is at least MM_MAX_STRIP_WIDTH. */
INLINE const mm_window_fused_kernels *mm_select_fused_kernels(const mm_window_kernels *kernels,
                                                              intptr_t cols) {
    while (cols < kernels->fused->min_cols) kernels = kernels->narrower;
    return kernels->fused;
}

#endif
