/* The interface of the kernels that compute the medians of windows. They work on flat planes of
   selection keys (kernels/select/key.h), and may access a few vectors past the end of each. */
#ifndef MM_KERNELS_WINDOW_MEDIAN_KERNELS_H
#define MM_KERNELS_WINDOW_MEDIAN_KERNELS_H

#include "kernels/planes.h"
#include "kernels/select/network.h"
#include "kernels/tile.h"
#include "kernels/window_median/panel_network.h"

/* The lengths of the complete windows whose network is compiled, and stays in registers. */
#define MM_FOR_EACH_COMPILED_LENGTH(X) X(3) X(5) X(7) X(9) X(11) X(15) X(25) X(27)

/* A window starts at each of `count` positions of `keys`. */
typedef struct {
    const void *keys;
    intptr_t count;
    intptr_t length; /* of a window, with its excluded elements */

    /* The valid elements of each window, with MM_COUNT_FLAG if one is NaN. It is NULL if the
       windows are *complete*: they have no excluded element and no NaN. */
    const uint32_t *valid_counts;

    /* The two middle keys of each window. A complete window of odd length has only `lower`. */
    void *lower, *upper;
} mm_median_planes;

INLINE bool mm_has_upper_keys(const mm_median_planes *planes) {
    return planes->valid_counts || planes->length % 2 == 0;
}

/* The number of valid elements of the window at `position`, but at least 1. */
INLINE intptr_t mm_get_ranked_count(const mm_median_planes *planes, intptr_t position) {
    if (!planes->valid_counts) return planes->length;
    return MAX(planes->valid_counts[position] & ~MM_COUNT_FLAG, 1);
}

typedef struct {
    mm_comparator *comparators;
    int count;
} mm_median_network;

/* Section s of the panel at position p has the keys at p + s * section_stride + section_offsets. */
typedef struct {
    const mm_panel_network *network;
    const uint32_t *section_offsets;
    intptr_t section_stride;
    void *wires; /* scratch, for those of `network` */
} mm_panel_args;

typedef struct {
    int lane_count;
    int wire_length; /* the positions that a network sorts together */

    /* For a tile of one row. If it has a filter, this writes a 0 or a 1 for each element to
       `is_valid`. Returns true if some element is excluded or NaN, and perhaps otherwise too. */
    bool (*encode_keys)(void *keys, uint8_t *is_valid, const mm_tile *tile);
    /* The valid_counts of windows of one element. `is_valid` is optional. */
    void (*count_valid)(uint32_t *counts, const void *keys, const uint8_t *is_valid,
                        intptr_t count);

    /* The next three kernels depend on the width alone, so only signed integer types have them. */

    /* Sorts each window, whose elements lie at `offsets` from its position, as far as `network`
       does. `scratch` has a wire for each element. */
    void (*select_by_network)(const mm_median_planes *planes, const uint32_t *offsets,
                              const mm_median_network *network, char *scratch);
    /* For complete windows, and positions that span at least one panel. */
    void (*select_by_panels)(const mm_median_planes *planes, const mm_panel_args *args);
    /* For windows of adjacent elements. Lane i slides a sorted window over the `segment_length`
       positions from i * segment_length on. Vector j of `segments` has the j-th key of each lane,
       and `scratch` has length + 1 vectors. */
    void (*select_by_insertion)(const mm_median_planes *planes, const char *segments,
                                intptr_t segment_length, char *scratch);

    /* Writes `count` results, of the type mm_get_result_type(MM_MEDIAN, ...), from
       `position` on. */
    void (*write_medians)(char *results, const mm_median_planes *planes, intptr_t position,
                          intptr_t count);
} mm_window_median_kernels;

#endif
