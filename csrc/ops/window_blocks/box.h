/* Moves the elements of a box between arrays of any layout and dense planes. */
#ifndef MM_OPS_WINDOW_BLOCKS_BOX_H
#define MM_OPS_WINDOW_BLOCKS_BOX_H

#include "kernels/tile.h"
#include "ops/window_blocks/grid.h"

typedef struct {
    char *data;
    intptr_t strides[MM_MAX_DIMS];
} mm_box_view;

/* The planes that mm_load_box may fill. */
typedef struct {
    char *elements;
    uint8_t *masks[2];
} mm_box_buffers;

INLINE mm_box_buffers mm_allocate_box_buffers(mm_plane_allocator *allocator, int size) {
    mm_box_buffers buffers = {.elements = mm_allocate_plane(allocator, size)};
    for (int i = 0; i < 2; i++) buffers.masks[i] = mm_allocate_plane(allocator, 1);
    return buffers;
}

void mm_init_dense_view(mm_box_view *view, const mm_window_grid *grid, void *data, int size,
                        const intptr_t *extents);

/* These view an operand of the iterator, or an array with an entry for each window, at `starts`. */
void mm_init_operand_view(mm_box_view *view, const mm_window_grid *grid, int operand, char *data,
                          const intptr_t *starts);
void mm_init_window_view(mm_box_view *view, const mm_window_grid *grid, mm_array array,
                         const intptr_t *starts);

/* These write elements of `size` bytes. */
void mm_copy_box(const mm_window_grid *grid, const mm_box_view *dst, const mm_box_view *src,
                 int size, const intptr_t *extents);
void mm_fill_box(const mm_window_grid *grid, const mm_box_view *dst, mm_value value, int size,
                 const intptr_t *extents);

/* Receives `count` contiguous elements of an array, and the position of the first in a
   dense box. */
typedef void mm_row_fn(void *context, char *row, intptr_t position, intptr_t count);

/* Visits `extents` of `array` in place, if its rows are contiguous and long enough to be worth it.
   They then fill a vector on every ISA. The positions are those of a box of `box_extents`. */
bool mm_try_visit_rows(const mm_window_grid *grid, const mm_box_view *array, int size,
                       const intptr_t *extents, const intptr_t *box_extents, mm_row_fn *visit_row,
                       void *context);

/* Receives a tile of one row, and its position in the box. Unless the tile fills a vector, it lies
   in a plane. */
typedef void mm_tile_fn(void *context, const mm_tile *tile, intptr_t position);

/* Passes a box of the input to `consume_tile`, row by row or else packed as a whole. The box must
   overlap the input, and the filter of a tile excludes whatever lies outside it. */
void mm_load_box(const mm_window_grid *grid, const mm_box *box, const mm_box_buffers *buffers,
                 mm_tile_fn *consume_tile, void *context);

#endif
