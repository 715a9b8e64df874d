/* The interface of the kernels that work on the stored fields of an accumulator, whose integer sums
   may be narrower than those of an mm_state. */
#ifndef MM_KERNELS_ACCUMULATOR_KERNELS_H
#define MM_KERNELS_ACCUMULATOR_KERNELS_H

#include "state/state.h"

/* Adds a *frame*, which is one unfiltered element for each of `count` slices, to the `entries` of a
   field. `companions` is NULL unless the state has the field's companion. */
typedef void mm_frame_kernel(void *entries, void *companions, const char *frame, intptr_t count);

typedef struct {
    /* By field, and by the base-2 logarithm of its width. NULL where there is no such kernel. */
    mm_frame_kernel *add_frame[MM_FIELD_COUNT][4];
    mm_field_set companions; /* those that the frame kernels update */

    /* Optional. Adds a frame to the moments of `state`, which include VALID_COUNT. Without
       `should_recenter` the shifts stay, and so no slice may be empty. */
    void (*add_moments)(mm_state state, const char *frame, intptr_t count, bool should_recenter);

    /* For integers of up to 16 bits: conversions of INT_SUM or INT_SQUARES between 8 bytes and a
       `width` of 2 or 4. */
    void (*widen)(int64_t *dst, const void *src, mm_field field, int width, intptr_t count);
    void (*narrow)(void *dst, const int64_t *src, int width, intptr_t count);
} mm_accumulator_kernels;

#endif
