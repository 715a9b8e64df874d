/* The interface of the kernels of the backward pass of windows, which exist for floats only.

   Their *keys* are those of to_arg_key: the extremum has the lowest, and tied elements have the
   same. An excluded element has the highest signed integer, which no float has. */
#ifndef MM_KERNELS_WINDOW_BACKWARD_KERNELS_H
#define MM_KERNELS_WINDOW_BACKWARD_KERNELS_H

#include "kernels/planes.h"
#include "kernels/tile.h"

typedef struct {
    /* For a tile of one row. If that is shorter than a vector, it accesses a whole one. */
    void (*encode_keys)(void *keys, const mm_tile *tile, bool is_max);
    /* Sets counts[i] to 0 for an excluded key, and otherwise to 1. */
    void (*count_valid)(uint32_t *counts, const void *keys, intptr_t count);
    /* Sets values[i] to start + i * increment. */
    void (*write_sequence)(uint32_t *values, uint32_t start, uint32_t increment, intptr_t count);

    /* These keep the lower key. On a tie they keep the uint32_t of `a`, or add the two. */
    mm_combine_planes_fn *keep_first, *count_ties;
    /* Keeps the higher key and its double. On a tie it adds the two doubles. */
    mm_combine_planes_fn *add_gradients;

    void (*to_doubles)(double *dst, const void *elements, intptr_t count);
    void (*from_doubles)(void *elements, const double *src, intptr_t count);
    /* Zeroes the gradient of each empty window, and divides the others if `tie_counts` is set. */
    void (*scale_gradients)(double *gradients, const void *window_keys, const uint32_t *tie_counts,
                            intptr_t count);
    /* Zeroes each gradient whose two keys differ. */
    void (*keep_matching)(double *gradients, const void *keys, const void *other_keys,
                          intptr_t count);

    /* These take `plane_count` adjacent planes of `count` keys, with a window in each column. */
    void (*find_lowest_keys)(void *targets, const void *planes, intptr_t plane_count,
                             intptr_t count);
    void (*count_matches)(uint32_t *counts, const void *targets, const void *planes,
                          intptr_t plane_count, intptr_t count);
    /* Replaces each key by the element in `gradients` if it equals its target, and otherwise by 0.
       With `is_first`, a gradient becomes 0 once it is used. */
    void (*route_gradients)(void *planes, void *gradients, const void *targets, bool is_first,
                            intptr_t plane_count, intptr_t count);
} mm_window_backward_kernels;

#endif
