#include "iter/pack.h"

#include <math.h>

/* The filter must exclude the same elements as before, so `nodata` is not scaled, and a product
   that would equal it moves to the adjacent double. */
static void scale_doubles(const mm_input *input, char *dst, const char *src, intptr_t count) {
    const double factor = ldexp(1, input->scale_exponent);
    double nodata = NAN;
    if (input->has_nodata) memcpy(&nodata, &input->nodata, sizeof nodata);
    for (intptr_t i = 0; i < count; i++) {
        double x;
        memcpy(&x, src + i * sizeof x, sizeof x);
        if (x != nodata) x = x * factor == nodata ? nextafter(nodata, x) : x * factor;
        memcpy(dst + i * sizeof x, &x, sizeof x);
    }
}

void mm_convert_elements(const mm_copy_kernels *kernels, const mm_input *input, char *dst,
                         const char *src, intptr_t count) {
    MM_ASSERT(mm_needs_conversion(input));
    if (input->is_byte_swapped) {
        mm_get_sized_copy_kernels(kernels, mm_get_type_size(input->type))
            ->copy_byte_swapped(dst, src, count);
        src = dst;
    }
    if (input->scale_exponent) scale_doubles(input, dst, src, count);
}

/* Whether the runs of an operand, if the tile concatenates any, continue each other. */
INLINE bool has_adjacent_runs(const mm_iter *iter, const mm_packing *packing, int operand) {
    const mm_dim *col = &iter->dims[packing->col_dim];
    return packing->outer_col_dim < 0 || iter->dims[packing->outer_col_dim].strides[operand] ==
                                             col->length * col->strides[operand];
}

mm_packing mm_choose_packing(const mm_iter *iter, int row_dim, int col_dim, int outer_col_dim) {
    mm_packing packing = {.row_dim = row_dim, .col_dim = col_dim, .outer_col_dim = outer_col_dim};
    const mm_dim *col = &iter->dims[col_dim];
    FOR_EACH_BIT (operand, mm_get_array_operands(iter)) {
        const bool is_strided =
            col->length > 1 && col->strides[operand] != mm_get_operand_size(iter, operand);
        if (is_strided || !has_adjacent_runs(iter, &packing, operand))
            packing.packed_operands |= BIT(operand);
    }
    if (mm_needs_conversion(iter->input)) packing.packed_operands |= BIT(OPERAND_DATA);
    return packing;
}

void mm_size_pack_buffers(mm_packing *packing, const mm_iter *iter, intptr_t rows, intptr_t cols,
                          bool needs_adjacent_rows) {
    enum { MIN_PADDED_BYTES = 2 * CACHE_LINE, CONFLICTING_STRIDE = 512 };
    size_t row_bytes = cols * iter->element_size;
    if (!needs_adjacent_rows && row_bytes >= MIN_PADDED_BYTES) {
        row_bytes = round_up_to_cache_line(row_bytes);
        if (row_bytes % CONFLICTING_STRIDE == 0) row_bytes += CACHE_LINE;
    }
    packing->buffer_cols = (intptr_t)(row_bytes >> __builtin_ctz(iter->element_size));
    const size_t bytes = rows * packing->buffer_cols * MAX(iter->element_size, iter->out_size);
    packing->buffer_bytes =
        mm_uses_buffers(iter, packing) ? round_up_to_cache_line(bytes) + CACHE_LINE : 0;
}

INLINE mm_matrix_view get_operand_view(const mm_iter *iter, const mm_packing *packing, char *data,
                                       const mm_cursor *cursor, int operand) {
    return (mm_matrix_view){data + cursor->offsets[operand],
                            (intptr_t)iter->dims[packing->row_dim].strides[operand],
                            (intptr_t)iter->dims[packing->col_dim].strides[operand]};
}

typedef enum { TO_BUFFER, FROM_BUFFER } copy_direction;

INLINE void copy_matrix(const mm_iter *iter, int operand, copy_direction direction,
                        mm_matrix_view array, mm_matrix_view buffer, intptr_t rows, intptr_t cols) {
    const __auto_type kernels =
        mm_get_sized_copy_kernels(iter->copy_kernels, (int)buffer.col_stride);
    const char *array_end = operand == OPERAND_DATA ? iter->data_end : NULL;
    if (direction == FROM_BUFFER) kernels->copy_matrix(&array, &buffer, rows, cols, NULL);
    else kernels->copy_matrix(&buffer, &array, rows, cols, array_end);
}

/* Copies a tile between an operand and its buffer. */
static void copy_operand(const mm_iter *iter, const mm_packing *packing, int operand,
                         copy_direction direction, mm_matrix_view array, mm_matrix_view buffer,
                         intptr_t rows, intptr_t cols) {
    if (has_adjacent_runs(iter, packing, operand)) {
        copy_matrix(iter, operand, direction, array, buffer, rows, cols);
        return;
    }
    const intptr_t run_length = iter->dims[packing->col_dim].length;
    const intptr_t run_count = cols / run_length;
    const intptr_t run_bytes = run_length * buffer.col_stride;
    const intptr_t run_stride = (intptr_t)iter->dims[packing->outer_col_dim].strides[operand];
    if (array.col_stride == buffer.col_stride && mm_is_element_size(run_bytes)) {
        /* A run is copied as one wider element. */
        array.col_stride = run_stride;
        buffer.col_stride = run_bytes;
        copy_matrix(iter, operand, direction, array, buffer, rows, run_count);
    } else if (array.row_stride == buffer.col_stride) {
        /* Each run is transposed. */
        for (intptr_t run = 0; run < run_count; run++) {
            copy_matrix(iter, operand, direction, array, buffer, rows, run_length);
            array.data += run_stride;
            buffer.data += run_bytes;
        }
    } else {
        for (intptr_t row = 0; row < rows; row++) {
            const mm_matrix_view array_runs = {array.data + row * array.row_stride, run_stride,
                                               array.col_stride};
            const mm_matrix_view buffer_runs = {buffer.data + row * buffer.row_stride, run_bytes,
                                                buffer.col_stride};
            copy_matrix(iter, operand, direction, array_runs, buffer_runs, run_count, run_length);
        }
    }
}

static void pack_data(const mm_iter *iter, const mm_packing *packing, mm_matrix_view data,
                      mm_matrix_view buffer, intptr_t rows, intptr_t cols) {
    const bool is_converted = mm_needs_conversion(iter->input);
    /* Converting short rows one by one would be slower than packing them first. */
    const bool converts_from_source =
        is_converted && data.col_stride == iter->element_size &&
        has_adjacent_runs(iter, packing, OPERAND_DATA) &&
        (data.row_stride == buffer.row_stride || cols * iter->element_size >= CACHE_LINE);
    if (!converts_from_source) {
        copy_operand(iter, packing, OPERAND_DATA, TO_BUFFER, data, buffer, rows, cols);
        data = buffer;
    }
    if (!is_converted) return;
    if (data.row_stride == buffer.row_stride && packing->buffer_cols == cols) {
        cols *= rows;
        rows = 1;
    }
    for (intptr_t row = 0; row < rows; row++) {
        mm_convert_elements(iter->copy_kernels, iter->input, buffer.data + row * buffer.row_stride,
                            data.data + row * data.row_stride, cols);
    }
}

/* Writes the intersection of the tile's mask and `mask` to `buffer`. */
static void intersect_masks(const mm_iter *iter, const mm_tile *tile, mm_matrix_view mask,
                            bool is_inverted, mm_matrix_view buffer) {
    const bool is_one_run = mask.row_stride == tile->cols && tile->mask_stride == tile->cols &&
                            buffer.row_stride == tile->cols;
    const intptr_t rows = is_one_run ? 1 : tile->rows;
    const intptr_t cols = is_one_run ? tile->rows * tile->cols : tile->cols;
    for (intptr_t row = 0; row < rows; row++) {
        iter->copy_kernels->intersect_masks(
            (uint8_t *)buffer.data + row * buffer.row_stride, tile->mask + row * tile->mask_stride,
            tile->is_mask_inverted, (uint8_t *)mask.data + row * mask.row_stride, is_inverted,
            cols);
    }
}

static void combine_masks(mm_tile *tile, const mm_iter *iter, const mm_packing *packing,
                          char *buffers, const mm_cursor *cursor) {
    for (int m = 0; m < iter->input->mask_count; m++) {
        const mm_mask *source = &iter->input->masks[m];
        const int operand = OPERAND_MASK + m;
        const mm_matrix_view buffer = mm_get_pack_buffer(packing, buffers, operand, 1);
        mm_matrix_view mask = get_operand_view(iter, packing, source->array.data, cursor, operand);
        if (packing->packed_operands & BIT(operand)) {
            copy_operand(iter, packing, operand, TO_BUFFER, mask, buffer, tile->rows, tile->cols);
            mask = buffer;
        }
        if (m > 0) {
            intersect_masks(iter, tile, mask, source->is_inverted, buffer);
            mask = buffer;
        }
        tile->mask = (uint8_t *)mask.data;
        tile->mask_stride = mask.row_stride;
        tile->is_mask_inverted = m == 0 && source->is_inverted;
    }
}

void mm_load_tile(mm_tile *tile, const mm_iter *iter, const mm_packing *packing, char *buffers,
                  const mm_cursor *cursor, intptr_t rows, intptr_t cols) {
    MM_ASSERT(rows > 0 && cols > 0 && cols <= packing->buffer_cols);
    mm_matrix_view data =
        get_operand_view(iter, packing, iter->input->array.data, cursor, OPERAND_DATA);
    if (packing->packed_operands & BIT(OPERAND_DATA)) {
        const mm_matrix_view buffer =
            mm_get_pack_buffer(packing, buffers, OPERAND_DATA, iter->element_size);
        pack_data(iter, packing, data, buffer, rows, cols);
        data = buffer;
    }
    mm_init_tile(tile, data.data, data.row_stride, rows, cols, mm_get_filter(iter->input));
    if (iter->input->mask_count) combine_masks(tile, iter, packing, buffers, cursor);
    if (!iter->out.data) return;
    const mm_matrix_view out =
        packing->packed_operands & BIT(OPERAND_OUT)
            ? mm_get_pack_buffer(packing, buffers, OPERAND_OUT, iter->out_size)
            : get_operand_view(iter, packing, iter->out.data, cursor, OPERAND_OUT);
    tile->out = out.data;
    tile->out_stride = out.row_stride;
}

static void copy_out(const mm_tile *tile, const mm_iter *iter, const mm_packing *packing,
                     const mm_cursor *cursor, copy_direction direction) {
    if (!(packing->packed_operands & BIT(OPERAND_OUT))) return;
    const mm_matrix_view array =
        get_operand_view(iter, packing, iter->out.data, cursor, OPERAND_OUT);
    const mm_matrix_view buffer = {tile->out, tile->out_stride, iter->out_size};
    copy_operand(iter, packing, OPERAND_OUT, direction, array, buffer, tile->rows, tile->cols);
}

void mm_pack_out(const mm_tile *tile, const mm_iter *iter, const mm_packing *packing,
                 const mm_cursor *cursor) {
    copy_out(tile, iter, packing, cursor, TO_BUFFER);
}

void mm_unpack_out(const mm_tile *tile, const mm_iter *iter, const mm_packing *packing,
                   const mm_cursor *cursor) {
    copy_out(tile, iter, packing, cursor, FROM_BUFFER);
}
