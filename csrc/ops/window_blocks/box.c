#include "ops/window_blocks/box.h"

#include "iter/pack.h"

enum { MIN_VISITED_ROW_LENGTH = 64 };

/* ---- Views ---- */

void mm_init_dense_view(mm_box_view *view, const mm_window_grid *grid, void *data, int size,
                        const intptr_t *extents) {
    view->data = data;
    view->strides[0] = size;
    for (int d = 1; d < grid->iter.ndim; d++)
        view->strides[d] = view->strides[d - 1] * extents[d - 1];
}

void mm_init_operand_view(mm_box_view *view, const mm_window_grid *grid, int operand, char *data,
                          const intptr_t *starts) {
    view->data = data + grid->iter.origin.offsets[operand];
    for (int d = 0; d < grid->iter.ndim; d++) {
        view->strides[d] = (intptr_t)grid->iter.dims[d].strides[operand];
        view->data += starts[d] * view->strides[d];
    }
}

void mm_init_window_view(mm_box_view *view, const mm_window_grid *grid, mm_array array,
                         const intptr_t *starts) {
    const mm_iter *iter = &grid->iter;
    view->data = array.data + mm_get_slice_origin(iter, array.strides);
    for (int d = 0; d < iter->ndim; d++) {
        const bool is_unit = grid->windows[d].count == 1;
        view->strides[d] = is_unit ? 0 : mm_get_slice_stride(iter, array.strides, &iter->dims[d]);
        view->data += starts[d] * view->strides[d];
    }
}

/* ---- Copies ---- */

typedef struct {
    intptr_t length, dst_stride, src_stride;
} copy_dim;

static void copy_dims(const mm_sized_copy_kernels *kernels, const copy_dim *dims, int ndim,
                      char *dst, char *src) {
    if (ndim == 2) {
        kernels->copy_matrix(&(mm_matrix_view){dst, dims[1].dst_stride, dims[0].dst_stride},
                             &(mm_matrix_view){src, dims[1].src_stride, dims[0].src_stride},
                             dims[1].length, dims[0].length, NULL);
        return;
    }
    const copy_dim *outer = &dims[ndim - 1];
    for (intptr_t i = 0; i < outer->length; i++)
        copy_dims(kernels, dims, ndim - 1, dst + i * outer->dst_stride,
                  src + i * outer->src_stride);
}

/* Sets at least two `dims`, and returns their number. NULL `src_strides` repeat one element. */
static int coalesce_dims(copy_dim *dims, const mm_window_grid *grid, const intptr_t *dst_strides,
                         const intptr_t *src_strides, int size, const intptr_t *extents) {
    int ndim = 0;
    for (int d = 0; d < grid->iter.ndim; d++) {
        const copy_dim dim = {extents[d], dst_strides[d], src_strides ? src_strides[d] : 0};
        copy_dim *inner = &dims[MAX(ndim - 1, 0)];
        if (dim.length == 1) continue;
        if (ndim > 0 && dim.dst_stride == (int64_t)inner->dst_stride * inner->length &&
            dim.src_stride == (int64_t)inner->src_stride * inner->length)
            inner->length *= dim.length;
        else dims[ndim++] = dim;
    }
    while (ndim < 2) dims[ndim++] = (copy_dim){1, size, size};
    return ndim;
}

void mm_copy_box(const mm_window_grid *grid, const mm_box_view *dst, const mm_box_view *src,
                 int size, const intptr_t *extents) {
    copy_dim dims[MM_MAX_DIMS];
    const int ndim = coalesce_dims(dims, grid, dst->strides, src->strides, size, extents);
    copy_dims(mm_get_sized_copy_kernels(grid->iter.copy_kernels, size), dims, ndim, dst->data,
              src->data);
}

void mm_fill_box(const mm_window_grid *grid, const mm_box_view *dst, mm_value value, int size,
                 const intptr_t *extents) {
    copy_dim dims[MM_MAX_DIMS];
    const int ndim = coalesce_dims(dims, grid, dst->strides, NULL, size, extents);
    copy_dims(mm_get_sized_copy_kernels(grid->iter.copy_kernels, size), dims, ndim, dst->data,
              (char *)&value);
}

/* In `dims`, the destination is the array and the source is the position. */
static void visit_dims(const copy_dim *dims, int ndim, char *row, intptr_t position,
                       mm_row_fn *visit_row, void *context) {
    const copy_dim *outer = &dims[ndim - 1];
    for (intptr_t i = 0; i < outer->length; i++, position += outer->src_stride) {
        char *start = row + i * outer->dst_stride;
        if (ndim == 2) visit_row(context, start, position, dims[0].length);
        else visit_dims(dims, ndim - 1, start, position, visit_row, context);
    }
}

bool mm_try_visit_rows(const mm_window_grid *grid, const mm_box_view *array, int size,
                       const intptr_t *extents, const intptr_t *box_extents, mm_row_fn *visit_row,
                       void *context) {
    mm_box_view positions;
    mm_init_dense_view(&positions, grid, NULL, 1, box_extents);
    copy_dim dims[MM_MAX_DIMS];
    const int ndim = coalesce_dims(dims, grid, array->strides, positions.strides, size, extents);
    const bool is_contiguous = dims[0].dst_stride == size && dims[0].src_stride == 1;
    if (!is_contiguous || dims[0].length < MIN_VISITED_ROW_LENGTH) return false;
    visit_dims(dims, ndim, array->data, 0, visit_row, context);
    return true;
}

/* ---- Loading ---- */

typedef struct {
    const mm_window_grid *grid;
    const mm_box *box;
    mm_box interior; /* the part of the box that lies inside the input */
    intptr_t volume, interior_position;
    bool has_padding;
    mm_tile tile;
    mm_tile_fn *consume_tile;
    void *context;
} box_loader;

/* Copies an operand to `plane`, and sets each byte of the padding to `padding_byte`. With NULL
   `data`, every element of the operand is 1. */
static void load_plane(const box_loader *loader, void *plane, int operand, char *data,
                       int padding_byte) {
    const mm_window_grid *grid = loader->grid;
    const int size = mm_get_operand_size(&grid->iter, operand);
    if (loader->has_padding) memset(plane, padding_byte, loader->volume * size);
    mm_box_view dst;
    mm_init_dense_view(&dst, grid, (char *)plane + loader->interior_position * size, size,
                       loader->box->extents);
    if (!data) {
        mm_fill_box(grid, &dst, 1, size, loader->interior.extents);
        return;
    }
    mm_box_view src;
    mm_init_operand_view(&src, grid, operand, data, loader->interior.starts);
    mm_copy_box(grid, &dst, &src, size, loader->interior.extents);
}

static void load_masks(box_loader *loader, uint8_t *const *planes) {
    mm_tile *tile = &loader->tile;
    const mm_iter *iter = &loader->grid->iter;
    const mm_mask *masks = iter->input->masks;
    if (!iter->input->mask_count) load_plane(loader, planes[0], OPERAND_MASK, NULL, false);
    for (int m = 0; m < iter->input->mask_count; m++) {
        load_plane(loader, planes[m > 0], OPERAND_MASK + m, masks[m].array.data,
                   masks[m].is_inverted);
        if (m > 0) {
            iter->copy_kernels->intersect_masks(planes[1], planes[0], tile->is_mask_inverted,
                                                planes[1], masks[m].is_inverted, loader->volume);
            memcpy(planes[0], planes[1], loader->volume);
        }
        tile->is_mask_inverted = m == 0 && masks[m].is_inverted;
    }
    tile->mask = planes[0];
    tile->filter.kind = FILTER_GENERAL;
}

static void load_row(void *context, char *row, intptr_t position, intptr_t count) {
    box_loader *loader = context;
    loader->tile.data = row;
    loader->tile.cols = count;
    loader->consume_tile(loader->context, &loader->tile, position);
}

static bool try_load_rows(box_loader *loader) {
    const mm_window_grid *grid = loader->grid;
    const mm_input *input = grid->iter.input;
    const mm_box *box = loader->box;
    if (loader->has_padding || input->mask_count || mm_needs_conversion(input)) return false;
    mm_box_view view;
    mm_init_operand_view(&view, grid, OPERAND_DATA, input->array.data, box->starts);
    return mm_try_visit_rows(grid, &view, grid->iter.element_size, box->extents, box->extents,
                             load_row, loader);
}

void mm_load_box(const mm_window_grid *grid, const mm_box *box, const mm_box_buffers *buffers,
                 mm_tile_fn *consume_tile, void *context) {
    const mm_iter *iter = &grid->iter;
    box_loader loader;
    loader.grid = grid;
    loader.box = box;
    loader.consume_tile = consume_tile;
    loader.context = context;
    loader.volume = 1;
    loader.interior_position = 0;
    for (int d = 0; d < iter->ndim; d++) {
        const mm_axis_range range =
            mm_clip_to_axis(box->starts[d], box->extents[d], iter->dims[d].length);
        MM_ASSERT(range.length > 0);
        loader.interior.starts[d] = range.start;
        loader.interior.extents[d] = range.length;
        loader.interior_position += (range.start - box->starts[d]) * loader.volume;
        loader.volume *= box->extents[d];
    }
    loader.has_padding = mm_get_box_volume(grid, loader.interior.extents) < loader.volume;
    mm_init_tile(&loader.tile, buffers->elements, 0, 1, loader.volume, mm_get_filter(iter->input));
    if (try_load_rows(&loader)) return;

    load_plane(&loader, buffers->elements, OPERAND_DATA, iter->input->array.data, 0);
    if (mm_needs_conversion(iter->input))
        mm_convert_elements(iter->copy_kernels, iter->input, buffers->elements, buffers->elements,
                            loader.volume);
    if (loader.has_padding || iter->input->mask_count) load_masks(&loader, buffers->masks);
    consume_tile(context, &loader.tile, 0);
}
