/* The interface of the kernels that copy between any layout and contiguous rows. They depend on the
   element's size alone, so each ISA tier has one table. */
#ifndef MM_KERNELS_COPY_KERNELS_H
#define MM_KERNELS_COPY_KERNELS_H

#include "base/dtype.h"

/* Strides are in bytes. */
typedef struct {
    char *data;
    intptr_t row_stride, col_stride;
} mm_matrix_view;

/* Whether `channel_count` channels of records that lie `stride` bytes apart have a deinterleaving
   kernel: contiguous records of up to 4 channels, or the first 3 of 4, as RGB in RGBA. */
INLINE bool mm_can_deinterleave(intptr_t channel_count, int64_t stride, int size) {
    return (channel_count <= 4 && stride == channel_count * size) ||
           (channel_count == 3 && stride == 4 * size);
}

typedef struct {
    /* May read, but never uses, short gaps between the elements of `src`, and the bytes between
       its last element and `src_end`, which is optional. */
    void (*copy_matrix)(const mm_matrix_view *dst, const mm_matrix_view *src, intptr_t rows,
                        intptr_t cols, const char *src_end);
    /* `dst` may equal `src`. */
    void (*copy_byte_swapped)(char *dst, const char *src, intptr_t count);
    /* Writes `value` where `mask` is 1, and keeps the elements where it is 0. */
    void (*fill_masked)(char *dst, const uint8_t *mask, intptr_t count, mm_value value);
} mm_sized_copy_kernels;

typedef struct {
    mm_sized_copy_kernels by_size[4]; /* 1, 2, 4 and 8 bytes */
    /* Sets `dst` to 1 where both masks include an element, and to 0 elsewhere. */
    void (*intersect_masks)(uint8_t *dst, const uint8_t *a, bool is_a_inverted, const uint8_t *b,
                            bool is_b_inverted, intptr_t count);
} mm_copy_kernels;

INLINE const mm_sized_copy_kernels *mm_get_sized_copy_kernels(const mm_copy_kernels *kernels,
                                                              int size) {
    return &kernels->by_size[__builtin_ctz(size)];
}

INLINE bool mm_is_element_size(intptr_t bytes) {
    return bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8;
}

#endif
