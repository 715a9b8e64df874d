/* From a position of an iterator to a tile. Each operand is used in place if its rows are
   contiguous, and is otherwise packed into a buffer. Several masks become one. */
#ifndef MM_ITER_PACK_H
#define MM_ITER_PACK_H

#include "iter/iter.h"
#include "kernels/tile.h"

typedef struct {
    int row_dim, col_dim;
    /* -1, or a dimension whose whole runs of col_dim are concatenated into each row. */
    int outer_col_dim;
    unsigned packed_operands; /* a bit for each operand that goes through a buffer */

    intptr_t buffer_cols; /* the row stride of a buffer, in elements */
    size_t buffer_bytes;  /* of each of the OPERAND_COUNT buffers; 0 if none is used */
} mm_packing;

/* Whether the elements need more than a copy: another byte order, or mm_input.scale_exponent. */
INLINE bool mm_needs_conversion(const mm_input *input) {
    return input->is_byte_swapped || input->scale_exponent;
}

/* Applies that conversion to `count` contiguous elements. `dst` may equal `src`. */
void mm_convert_elements(const mm_copy_kernels *kernels, const mm_input *input, char *dst,
                         const char *src, intptr_t count);

/* Whether each address in `array`, an array of the call, is a multiple of the element size. */
INLINE bool mm_is_aligned(const mm_input *input, mm_array array) {
    uintptr_t address_bits = (uintptr_t)array.data;
    for (int axis = 0; axis < input->ndim; axis++) address_bits |= (uintptr_t)array.strides[axis];
    return (address_bits & (mm_get_type_size(input->type) - 1)) == 0;
}

/* The operands that are arrays, as bits. */
INLINE unsigned mm_get_array_operands(const mm_iter *iter) {
    return (unsigned)(BIT(OPERAND_DATA) | (iter->out.data ? BIT(OPERAND_OUT) : 0) |
                      (BIT(iter->input->mask_count) - 1) << OPERAND_MASK);
}

/* Packs the operands that need it. The caller may add more, and then sizes the buffers. */
mm_packing mm_choose_packing(const mm_iter *iter, int row_dim, int col_dim, int outer_col_dim);

INLINE bool mm_uses_buffers(const mm_iter *iter, const mm_packing *packing) {
    return packing->packed_operands || iter->input->mask_count > 1;
}

/* For tiles of at most `rows` by `cols` elements. Unless `needs_adjacent_rows`, long rows are
   padded so that they start on a cache line and do not share cache sets. */
void mm_size_pack_buffers(mm_packing *packing, const mm_iter *iter, intptr_t rows, intptr_t cols,
                          bool needs_adjacent_rows);

INLINE size_t mm_get_pack_bytes(const mm_packing *packing) {
    return OPERAND_COUNT * packing->buffer_bytes;
}

INLINE mm_matrix_view mm_get_pack_buffer(const mm_packing *packing, char *buffers, int operand,
                                         int size) {
    return (mm_matrix_view){buffers + operand * packing->buffer_bytes, packing->buffer_cols * size,
                            size};
}

/* Sets every member of `tile`, for `rows` by `cols` elements at `cursor`. `buffers` has
   mm_get_pack_bytes(). If the iterator has an `out` and it is packed, tile->out is its buffer,
   which mm_pack_out fills from the array and mm_unpack_out copies to the array. */
void mm_load_tile(mm_tile *tile, const mm_iter *iter, const mm_packing *packing, char *buffers,
                  const mm_cursor *cursor, intptr_t rows, intptr_t cols);
void mm_pack_out(const mm_tile *tile, const mm_iter *iter, const mm_packing *packing,
                 const mm_cursor *cursor);
void mm_unpack_out(const mm_tile *tile, const mm_iter *iter, const mm_packing *packing,
                   const mm_cursor *cursor);

#endif
