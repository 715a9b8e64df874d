/* Transposing copies, from contiguous columns to contiguous rows, for the ISAs that
   have vectors. */
#ifndef MM_KERNELS_COPY_TRANSPOSE_H
#define MM_KERNELS_COPY_TRANSPOSE_H

#include "kernels/copy/kernels.h"
#include "runtime/tuning.h"
#include "simd/simd.h"

#if !SIMD_IS_SCALAR
typedef SIMD_VECTOR(uint8_t) byte_vec;

/* Reads 16 bytes of as many columns as a vector has lanes, and stores the first `rows` rows. */
INLINE void transpose_block128(int size, char *dst, intptr_t dst_stride, const char *src,
                               intptr_t src_stride, intptr_t rows) {
    const int lanes_per_block128 = 16 / size;
    byte_vec v[16];
    FOR_UNROLLED (i, lanes_per_block128)
        v[i] = simd_load_blocks128(byte_vec, src + i * src_stride, lanes_per_block128 * src_stride);
    simd_transpose(v, lanes_per_block128, size);
    FOR_UNROLLED (i, lanes_per_block128) {
        if (i < rows) simd_store(dst + i * dst_stride, v[i]);
    }
}

/* Transposes each block128 of `v` and stores the rows. Returns the row after them. */
INLINE char *store_transposed(int size, char *dst, intptr_t dst_stride, byte_vec *v) {
    simd_transpose(v, 16 / size, size);
    FOR_UNROLLED (i, 16 / size) {
        if (i % 2 == 0) simd_optimizer_barrier(dst);
        simd_store(dst + i % 2 * dst_stride, v[i]);
        dst += i % 2 * 2 * dst_stride;
    }
    return dst;
}

/* Reads a run of each of those columns. */
INLINE void transpose_run(int size, char *dst, intptr_t dst_stride, const char *src,
                          intptr_t src_stride) {
    const int lanes = 16 / size;
    byte_vec columns[16][SIMD_RUN_WIDTH];
    FOR_UNROLLED (i, lanes) simd_load_vectors(columns[i], src + i * src_stride, SIMD_RUN_WIDTH);
    FOR_UNROLLED (block, SIMD_RUN_WIDTH) {
        byte_vec v[16];
        FOR_UNROLLED (i, lanes) v[i] = columns[i][block];
        dst = store_transposed(size, dst, dst_stride, v);
    }
}

#ifdef simd_transpose_blocks128
/* Transposes a square of whole vectors. Where the registers hold one, shuffles are cheaper than a
   load for each block128. */
INLINE void transpose_square(int size, char *dst, intptr_t dst_stride, const char *src,
                             intptr_t src_stride) {
    enum { BLOCK_COUNT = SIMD_BYTES / 16 };
    const int lanes_per_block128 = 16 / size;
    byte_vec square[16][BLOCK_COUNT];
    FOR_UNROLLED (i, lanes_per_block128 * BLOCK_COUNT) {
        if (i % 2 == 0) simd_optimizer_barrier(src);
        byte_vec column = simd_load(byte_vec, src + i % 2 * src_stride);
        simd_force_register(column);
        square[i % lanes_per_block128][i / lanes_per_block128] = column;
        src += i % 2 * 2 * src_stride;
    }
    FOR_UNROLLED (i, lanes_per_block128) simd_transpose_blocks128(square[i]);
    FOR_UNROLLED (block, BLOCK_COUNT) {
        byte_vec v[16];
        FOR_UNROLLED (i, lanes_per_block128) v[i] = square[i][block];
        dst = store_transposed(size, dst, dst_stride, v);
    }
}
#endif

/* All `rows` rows of as many columns as a vector has lanes. */
INLINE void transpose_col_strip(int size, char *dst, intptr_t dst_stride, const char *src,
                                intptr_t src_stride, intptr_t rows) {
    const int lanes_per_block128 = 16 / size;
    intptr_t remaining = rows;
#ifdef simd_transpose_blocks128
    const int lanes = SIMD_LANES(size);
    for (; size >= 4 && remaining >= lanes; remaining -= lanes) {
        simd_optimizer_barrier(remaining);
        transpose_square(size, dst, dst_stride, src, src_stride);
        src += SIMD_BYTES;
        dst += lanes * dst_stride;
    }
#endif
    const int run_rows = SIMD_RUN_WIDTH * lanes_per_block128;
    for (; SIMD_RUN_WIDTH > 1 && size >= 4 && remaining >= run_rows; remaining -= run_rows) {
        transpose_run(size, dst, dst_stride, src, src_stride);
        src += SIMD_RUN_WIDTH * 16;
        dst += run_rows * dst_stride;
    }
    for (; remaining >= lanes_per_block128; remaining -= lanes_per_block128) {
        transpose_block128(size, dst, dst_stride, src, src_stride, lanes_per_block128);
        src += 16;
        dst += lanes_per_block128 * dst_stride;
    }
    if (remaining == 0) return;
    const intptr_t overlap = rows < lanes_per_block128 ? 0 : lanes_per_block128 - remaining;
    transpose_block128(size, dst - overlap * dst_stride, dst_stride, src - overlap * size,
                       src_stride, remaining + overlap);
}

/* All `cols` columns, at least a run, of one block128 of rows. For few rows, this has a longer loop
   than a strip of columns. */
INLINE void transpose_row_strip(int size, char *dst, intptr_t dst_stride, const char *src,
                                intptr_t src_stride, intptr_t cols) {
    const int lanes = 16 / size;
    const intptr_t last_col = cols - SIMD_RUN_WIDTH * lanes;
    for (intptr_t next = 0; next < cols; next += SIMD_RUN_WIDTH * lanes) {
        const intptr_t col = MIN(next, last_col);
        const char *column = src + col * src_stride;
        byte_vec rows[16][SIMD_RUN_WIDTH];
        FOR_UNROLLED (block, SIMD_RUN_WIDTH) {
            byte_vec v[16];
            FOR_UNROLLED (i, lanes) {
                if (i % 2 == 0) simd_optimizer_barrier(column);
                v[i] = simd_load(byte_vec, column + i % 2 * src_stride);
                column += i % 2 * 2 * src_stride;
            }
            simd_transpose(v, lanes, size);
            FOR_UNROLLED (i, lanes) rows[i][block] = v[i];
        }
        FOR_UNROLLED (i, lanes)
            simd_store_vectors(dst + i * dst_stride + col * size, rows[i], SIMD_RUN_WIDTH);
    }
}

/* Returns how many columns it has copied. It reads past the end of a column that is shorter than
   16 bytes, but never past `src_end`. */
INLINE intptr_t transpose_sized(int size, char *dst, intptr_t dst_stride, const char *src,
                                intptr_t src_stride, intptr_t rows, intptr_t cols,
                                const char *src_end) {
    const int lanes = SIMD_LANES(size);
    if (rows * size < 16) {
        if (!src_end || src_stride < 0) return 0;
        while (cols > 0 && src_end - (src + (cols - 1) * src_stride) < 16) cols--;
    }
    if (cols < lanes) return 0;
    const bool has_few_rows = rows >= lanes && rows * size <= 4 * CACHE_LINE;
    if (SIMD_RUN_WIDTH > 1 && size >= 4 && has_few_rows && cols >= 2 * SIMD_RUN_WIDTH * lanes) {
        for (intptr_t next = 0; next < rows; next += lanes) {
            const intptr_t row = MIN(next, rows - lanes);
            transpose_row_strip(size, dst + row * dst_stride, dst_stride, src + row * size,
                                src_stride, cols);
        }
        return cols;
    }
    /* Columns that lie close together are one stream. It is prefetched far ahead, because the
       kernels that then read the copy leave memory idle. */
    const bool is_one_stream = src_stride > 0 && src_stride <= 4 * CACHE_LINE;
    const intptr_t prefetch_bytes = is_one_stream ? lanes * src_stride : 0;
    const intptr_t distance = MAX(mm_prefetch_tuning.max_stream_distance, 4 * KIB);
    for (intptr_t next = 0; next < cols; next += lanes) {
        const intptr_t col = MIN(next, cols - lanes);
        const char *first_col = src + col * src_stride;
        for (intptr_t offset = 0; offset < prefetch_bytes; offset += 4 * CACHE_LINE)
            FOR_UNROLLED (line, 4)
                simd_prefetch((uintptr_t)first_col + distance + offset, line * CACHE_LINE);
        transpose_col_strip(size, dst + col * size, dst_stride, first_col, src_stride, rows);
    }
    return cols;
}

/* Not inlined, because the other cases of its caller would take the registers of its loop. */
NOINLINE intptr_t transpose_cols(int size, char *dst, intptr_t dst_stride, const char *src,
                                 intptr_t src_stride, intptr_t rows, intptr_t cols,
                                 const char *src_end) {
    switch (size) {
    case 1: return transpose_sized(1, dst, dst_stride, src, src_stride, rows, cols, src_end);
    case 2: return transpose_sized(2, dst, dst_stride, src, src_stride, rows, cols, src_end);
    case 4: return transpose_sized(4, dst, dst_stride, src, src_stride, rows, cols, src_end);
    default: return transpose_sized(8, dst, dst_stride, src, src_stride, rows, cols, src_end);
    }
}
#endif

#endif
