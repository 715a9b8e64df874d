/* Copies that keep the orientation of rows and columns. `size`, the bytes of an element, is a
   constant in each inlined body. Loops with small constant strides are left to the compiler, which
   knows the best shuffles of each ISA. */
#ifndef MM_KERNELS_COPY_ROWS_H
#define MM_KERNELS_COPY_ROWS_H

#include "kernels/copy/kernels.h"
#include "simd/simd.h"

enum {
    MIN_VECTORIZED_COLS = 16,
    MIN_COMPACTED_RUNS = 128, /* fewer do not pay for computing the shuffle */
    COPY_PREFETCH_DISTANCE = 2 * KIB,
};

INLINE void advance_matrix_rows(mm_matrix_view *view, intptr_t rows) {
    view->data += rows * view->row_stride;
}

/* To a contiguous `dst`, for a constant `src_stride`. */
INLINE void copy_constant_stride(int size, char *restrict dst, const char *restrict src,
                                 intptr_t src_stride, intptr_t count) {
    FOR_VECTORIZED (i, count) memcpy(dst + i * size, src + i * src_stride, size);
}

INLINE void copy_strided(int size, char *dst, intptr_t dst_stride, const char *src,
                         intptr_t src_stride, intptr_t count) {
#pragma GCC unroll 4
    for (; count > 0; count--) {
        memcpy(dst, src, size);
        simd_optimizer_barrier(src); /* gathering lane by lane into vectors would be slower */
        dst += dst_stride;
        src += src_stride;
    }
}

/* Removes the gaps between `count` runs of `run_bytes` that start `stride` bytes apart, with one
   shuffle for several runs. Returns how many runs it has copied: for the last few, it would read
   and write out of bounds. */
NOINLINE intptr_t compact_runs(char *dst, const char *src, intptr_t count, intptr_t run_bytes,
                               intptr_t stride) {
    intptr_t copied = 0;
#if !SIMD_IS_SCALAR
    enum { TABLE_BYTES = sizeof(simd_table), MIN_RUNS_PER_SHUFFLE = TABLE_BYTES > 16 ? 4 : 3 };
    if (stride < run_bytes || (MIN_RUNS_PER_SHUFFLE - 1) * stride + run_bytes > TABLE_BYTES)
        return 0;
    const uint16_t reciprocal = (uint16_t)((4096 + run_bytes - 1) / run_bytes);
    const uint16_t gap = (uint16_t)(stride - run_bytes);
    uint8_t offsets[TABLE_BYTES];
    for (uint16_t i = 0; i < TABLE_BYTES; i++)
        offsets[i] = (uint8_t)(i + (i * reciprocal >> 12) * gap);
    const simd_table shuffle_indices = simd_load(simd_table, offsets);
    const intptr_t runs_per_shuffle = (TABLE_BYTES - run_bytes) / stride + 1;
    const intptr_t last = count - ceil_div(TABLE_BYTES, run_bytes);
    for (; copied <= last; copied += runs_per_shuffle) {
        simd_prefetch(src, COPY_PREFETCH_DISTANCE);
        simd_store(dst, simd_lookup(simd_load(simd_table, src), shuffle_indices));
        dst += runs_per_shuffle * run_bytes;
        src += runs_per_shuffle * stride;
    }
#else
    (void)dst, (void)src, (void)count, (void)run_bytes, (void)stride;
#endif
    return copied;
}

/* Contiguous rows of `width` to 2 * `width` bytes, each as two moves that may overlap. */
INLINE void copy_short_rows(mm_matrix_view dst, mm_matrix_view src, intptr_t rows,
                            intptr_t row_bytes, int width) {
    for (intptr_t row = 0; row < rows; row++) {
        memcpy(dst.data, src.data, width);
        memcpy(dst.data + row_bytes - width, src.data + row_bytes - width, width);
        advance_matrix_rows(&dst, 1);
        advance_matrix_rows(&src, 1);
    }
}

INLINE void copy_contiguous_rows(mm_matrix_view dst, mm_matrix_view src, intptr_t rows,
                                 intptr_t row_bytes) {
    if (dst.row_stride == row_bytes && rows >= MIN_COMPACTED_RUNS) {
        const intptr_t copied = compact_runs(dst.data, src.data, rows, row_bytes, src.row_stride);
        advance_matrix_rows(&dst, copied);
        advance_matrix_rows(&src, copied);
        rows -= copied;
    }
    if (row_bytes > 32) {
        for (intptr_t row = 0; row < rows; row++)
            memcpy(dst.data + row * dst.row_stride, src.data + row * src.row_stride, row_bytes);
        return;
    }
    if (row_bytes >= 16) copy_short_rows(dst, src, rows, row_bytes, 16);
    else if (row_bytes >= 8) copy_short_rows(dst, src, rows, row_bytes, 8);
    else if (row_bytes >= 4) copy_short_rows(dst, src, rows, row_bytes, 4);
    else if (row_bytes >= 2) copy_short_rows(dst, src, rows, row_bytes, 2);
    else copy_short_rows(dst, src, rows, row_bytes, 1);
}

/* Reverses rows of at least 16 bytes, in steps of 16 bytes that may overlap. For short rows of
   narrow elements, a loop over wide vectors would leave most of the work to its scalar tail. */
INLINE void copy_reversed_rows(int size, mm_matrix_view dst, mm_matrix_view src, intptr_t rows,
                               intptr_t cols) {
    const intptr_t step = 16 / size;
    for (intptr_t row = 0; row < rows; row++) {
        for (intptr_t col = 0; col < cols; col += step) {
            const intptr_t offset = MIN(col, cols - step) * size;
            copy_constant_stride(size, dst.data + offset, src.data - offset, -size, step);
        }
        advance_matrix_rows(&dst, 1);
        advance_matrix_rows(&src, 1);
    }
}

/* One row, to a contiguous `dst`. */
INLINE void gather_row(int size, char *dst, const char *src, intptr_t stride, intptr_t count) {
    if (stride == 0) copy_constant_stride(size, dst, src, 0, count);
    else if (stride == -size) copy_constant_stride(size, dst, src, -size, count);
    else if (stride == 2 * size) copy_constant_stride(size, dst, src, 2 * size, count);
    else if (stride == 3 * size) copy_constant_stride(size, dst, src, 3 * size, count);
    else if (stride == 4 * size) copy_constant_stride(size, dst, src, 4 * size, count);
    else {
        const intptr_t copied =
            count >= MIN_COMPACTED_RUNS ? compact_runs(dst, src, count, size, stride) : 0;
        copy_strided(size, dst + copied * size, size, src + copied * stride, stride,
                     count - copied);
    }
}

INLINE void copy_strided_rows(int size, mm_matrix_view dst, mm_matrix_view src, intptr_t rows,
                              intptr_t cols) {
    const bool is_gather = dst.col_stride == size && cols >= MIN_VECTORIZED_COLS;
    for (intptr_t row = 0; row < rows; row++) {
        if (is_gather) gather_row(size, dst.data, src.data, src.col_stride, cols);
        else copy_strided(size, dst.data, dst.col_stride, src.data, src.col_stride, cols);
        advance_matrix_rows(&dst, 1);
        advance_matrix_rows(&src, 1);
    }
}

#endif
