/* Flat arrays of (key, value) pairs, and the associative operations that combine them. */
#ifndef MM_KERNELS_PLANES_H
#define MM_KERNELS_PLANES_H

#include "base/macros.h"

typedef enum { PLANE_KEYS, PLANE_VALUES, PLANE_COUNT } mm_plane;

typedef struct {
    char *data[PLANE_COUNT];
} mm_planes;

/* Sets dst[i] to the combination of a[i] and b[i]. `dst` overlaps neither. */
typedef void mm_combine_planes_fn(mm_planes dst, mm_planes a, mm_planes b, intptr_t count);

/* A count is a uint32_t. This bit is no part of the number, and survives additions. */
#define MM_COUNT_FLAG ((uint32_t)1 << 31)

#endif
