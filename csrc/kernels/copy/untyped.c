/* The copy kernels of one ISA tier: see kernels/copy/kernels.h. */
#include "kernels/common/table.h"
#include "kernels/copy/interleave.h"
#include "kernels/copy/rows.h"
#include "kernels/copy/transpose.h"

#ifdef SIMD_FALLBACK_ISA
#define NARROWER_COPY_KERNELS WITH_SUFFIX(mm_copy_kernels, SIMD_FALLBACK_ISA)
extern const mm_copy_kernels NARROWER_COPY_KERNELS;
#endif

typedef struct {
    mm_matrix_view dst, src;
    intptr_t rows, cols;
} matrix_copy;

/* Member by member: a wide load of members that the caller has just stored would stall. */
INLINE mm_matrix_view load_view(const mm_matrix_view *view) {
    return (mm_matrix_view){view->data, view->row_stride, view->col_stride};
}

INLINE matrix_copy swap_axes(matrix_copy copy) {
    return (matrix_copy){
        .dst = {copy.dst.data, copy.dst.col_stride, copy.dst.row_stride},
        .src = {copy.src.data, copy.src.col_stride, copy.src.row_stride},
        .rows = copy.cols,
        .cols = copy.rows,
    };
}

INLINE void advance_cols(matrix_copy *copy, intptr_t cols) {
    copy->dst.data += cols * copy->dst.col_stride;
    copy->src.data += cols * copy->src.col_stride;
}

/* The same copy, with the rows of `dst` contiguous if possible, ascending, and as long as
   can be. */
INLINE matrix_copy normalize_copy(int size, matrix_copy copy) {
    const bool has_contiguous_cols = copy.dst.col_stride != size && copy.dst.row_stride == size;
    if (copy.rows > 1 && (copy.cols == 1 || has_contiguous_cols)) copy = swap_axes(copy);
    if (copy.dst.col_stride < 0) {
        advance_cols(&copy, copy.cols - 1);
        copy.dst.col_stride = -copy.dst.col_stride;
        copy.src.col_stride = -copy.src.col_stride;
    }
    if (copy.dst.row_stride == copy.cols * copy.dst.col_stride &&
        copy.src.row_stride == copy.cols * copy.src.col_stride) {
        copy.cols *= copy.rows;
        copy.rows = 1;
    }
    return copy;
}

/* From contiguous columns to contiguous rows. Returns how many columns it has copied. */
INLINE intptr_t copy_transposed(int size, matrix_copy copy, const char *src_end) {
    if (mm_can_deinterleave(copy.rows, copy.src.col_stride, size) && copy.cols > 4) {
        deinterleave_channels(size, copy.dst, copy.src, copy.rows, copy.cols);
        return copy.cols;
    }
    if (copy.cols <= 4 && copy.dst.row_stride == copy.cols * size) {
        interleave_channels(size, copy.dst, copy.src, copy.rows, copy.cols);
        return copy.cols;
    }
#if SIMD_IS_SCALAR
    (void)src_end;
    return 0;
#else
    if (SIMD_BYTES > 16 && copy.cols < SIMD_LANES(size)) {
        const mm_matrix_view dst = load_view(&copy.dst);
        const mm_matrix_view src = load_view(&copy.src);
        mm_get_sized_copy_kernels(&NARROWER_COPY_KERNELS, size)
            ->copy_matrix(&dst, &src, copy.rows, copy.cols, src_end);
        return copy.cols;
    }
    return transpose_cols(size, copy.dst.data, copy.dst.row_stride, copy.src.data,
                          copy.src.col_stride, copy.rows, copy.cols, src_end);
#endif
}

INLINE void copy_matrix(int size, matrix_copy copy, const char *src_end) {
    if (copy.rows == 0 || copy.cols == 0) return;
    copy = normalize_copy(size, copy);
    const bool has_contiguous_dst = copy.dst.col_stride == size;
    if (has_contiguous_dst && copy.src.col_stride == size) {
        copy_contiguous_rows(copy.dst, copy.src, copy.rows, copy.cols * size);
        return;
    }
    if (has_contiguous_dst && copy.src.row_stride == size && copy.rows > 1) {
        const intptr_t copied = copy_transposed(size, copy, src_end);
        if (copied == copy.cols) return;
        advance_cols(&copy, copied);
        copy.cols -= copied;
    }
    const intptr_t row_bytes = copy.cols * size;
    const bool is_short = size <= 2 && row_bytes >= 16 && row_bytes < 4 * SIMD_BYTES;
    if (is_short && has_contiguous_dst && copy.src.col_stride == -size) {
        copy_reversed_rows(size, copy.dst, copy.src, copy.rows, copy.cols);
        return;
    }
    if (copy.cols < MIN_VECTORIZED_COLS && copy.rows > copy.cols) copy = swap_axes(copy);
    copy_strided_rows(size, copy.dst, copy.src, copy.rows, copy.cols);
}

#define DEFINE_SIZED_KERNELS(bits, swap_bytes) \
    typedef uint##bits##_t word##bits __attribute__((aligned(1), may_alias)); \
\
    static void copy_matrix##bits(const mm_matrix_view *dst, const mm_matrix_view *src, \
                                  intptr_t rows, intptr_t cols, const char *src_end) { \
        copy_matrix(bits / 8, (matrix_copy){load_view(dst), load_view(src), rows, cols}, src_end); \
    } \
\
    static void copy_byte_swapped##bits(char *dst, const char *src, intptr_t count) { \
        FOR_VECTORIZED (i, count) \
            ((word##bits *)dst)[i] = swap_bytes(((const word##bits *)src)[i]); \
    } \
\
    static void fill_masked##bits(char *dst, const uint8_t *mask, intptr_t count, \
                                  mm_value value) { \
        word##bits *words = (word##bits *)dst; \
        FOR_VECTORIZED (i, count) { \
            const word##bits selected_bits = -(word##bits)mask[i]; \
            words[i] ^= (words[i] ^ (word##bits)value) & selected_bits; \
        } \
    }

DEFINE_SIZED_KERNELS(8, (uint8_t))
DEFINE_SIZED_KERNELS(16, __builtin_bswap16)
DEFINE_SIZED_KERNELS(32, __builtin_bswap32)
DEFINE_SIZED_KERNELS(64, __builtin_bswap64)

static void intersect_masks(uint8_t *dst, const uint8_t *a, bool is_a_inverted, const uint8_t *b,
                            bool is_b_inverted, intptr_t count) {
    const uint8_t a_flip = is_a_inverted;
    const uint8_t b_flip = is_b_inverted;
    FOR_VECTORIZED (i, count) dst[i] = (MIN(a[i], 1) ^ a_flip) & (MIN(b[i], 1) ^ b_flip);
}

#define SIZED_KERNELS(bits) {copy_matrix##bits, copy_byte_swapped##bits, fill_masked##bits}

const mm_copy_kernels ISA_SYMBOL(mm_copy_kernels) = {
    .by_size = {SIZED_KERNELS(8), SIZED_KERNELS(16), SIZED_KERNELS(32), SIZED_KERNELS(64)},
    .intersect_masks = intersect_masks,
};
