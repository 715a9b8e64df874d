/* The comparator network of a *panel*: consecutive windows along one dimension, which share the
   sorting of their common elements. A *section* is the elements of a window at one coordinate of
   that dimension. */
#ifndef MM_KERNELS_WINDOW_MEDIAN_PANEL_NETWORK_H
#define MM_KERNELS_WINDOW_MEDIAN_PANEL_NETWORK_H

#include "base/macros.h"

enum { MM_MAX_PANEL_WINDOW_LENGTH = 512 };

typedef struct {
    int window_count; /* at most `size` */
    int size;         /* the sections in a window */
    int section_length;
} mm_panel_shape;

/* Writes the minimum of the two `inputs` to outputs[0], and their maximum to outputs[1]. Each is
   the offset of a wire in bytes. */
typedef struct {
    uint32_t inputs[2], outputs[2];
} mm_panel_comparator;

/* The first wires start with the panel's elements, section by section. */
typedef struct {
    mm_panel_shape shape;
    int wire_count, comparator_count;
    mm_panel_comparator *comparators;
    uint32_t (*middle_wires)[2]; /* for each window, those of its lower and its upper middle key */
} mm_panel_network;

INLINE int mm_count_panel_sections(mm_panel_shape shape) {
    return shape.window_count + shape.size - 1;
}

/* Returns a network for the caller to free(), or NULL if there is no memory. */
mm_panel_network *mm_build_panel_network(mm_panel_shape shape, int wire_bytes);

#endif
