/* Windows that are computed one N-D block at a time. A block is copied, with its halo and any
   padding, to a dense *box*, in which each element of a window lies at a constant offset from the
   window's first. Kernels then treat the box as one flat row, whatever the number of axes. */
#ifndef MM_OPS_WINDOW_BLOCKS_GRID_H
#define MM_OPS_WINDOW_BLOCKS_GRID_H

#include "iter/iter.h"
#include "minmax/window.h"
#include "runtime/runner.h"

enum {
    /* Kernels may read and write this many elements past the end of a plane. */
    MM_PLANE_SLACK = 256,
    /* Positions and counts within a box have 31 bits. */
    MM_MAX_BOX_VOLUME = INT32_MAX - 2 * MM_PLANE_SLACK,
};

/* Every array here has an entry for each dimension of `iter`. */
typedef struct {
    mm_iter iter;
    mm_window_axis windows[MM_MAX_DIMS]; /* an axis without windows has size 1 and step 1 */
    intptr_t block_extents[MM_MAX_DIMS]; /* in elements of the input */
    uint8_t dims_by_axis[MM_MAX_AXES];   /* indexed by a windowed axis of the input instead */
} mm_window_grid;

typedef struct {
    intptr_t starts[MM_MAX_DIMS], extents[MM_MAX_DIMS];
} mm_box;

/* Divides a thread's memory into planes. With NULL `memory`, it only measures them. */
typedef struct {
    char *memory;
    intptr_t capacity; /* of each plane, in elements */
    size_t used_bytes;
} mm_plane_allocator;

INLINE void *mm_allocate_plane(mm_plane_allocator *allocator, int size) {
    const size_t offset = allocator->used_bytes;
    allocator->used_bytes += round_up_to_cache_line((allocator->capacity + MM_PLANE_SLACK) * size);
    return allocator->memory ? allocator->memory + offset : NULL;
}

/* Whether every thread can have planes of `volume` elements, which is not yet known to fit an
   integer. Otherwise the call fails. */
bool mm_check_box_volume(mm_runner *runner, double volume);

/* Orders the windowed axes of params->input, and starts with blocks of one element. */
void mm_init_window_grid(mm_window_grid *grid, mm_iter_params *params,
                         const mm_window_axis *geometry);

/* Doubles the block extents, up to `limits`, while a box fits the cache or its halo dominates. The
   halo has `halo_factor` times size - 1 elements. */
void mm_grow_blocks(mm_window_grid *grid, const intptr_t *limits, int halo_factor);

/* The stride of `dim` in a dense box, in elements. */
INLINE intptr_t mm_get_dense_stride(const intptr_t *extents, int dim) {
    intptr_t stride = 1;
    for (int d = 0; d < dim; d++) stride *= extents[d];
    return stride;
}

INLINE intptr_t mm_get_box_volume(const mm_window_grid *grid, const intptr_t *extents) {
    return mm_get_dense_stride(extents, grid->iter.ndim);
}

/* The position in a box of the first element of window `index`, of `counts` in memory order. */
intptr_t mm_get_window_position(const mm_window_grid *grid, const intptr_t *box_extents,
                                const intptr_t *counts, intptr_t index);

/* Writes the offsets from there of a window's elements over the windowed `axes`, in C order.
   Returns their number. */
intptr_t mm_list_window_offsets(uint32_t *offsets, const mm_window_grid *grid,
                                const intptr_t *box_extents, uint64_t axes);

#endif
