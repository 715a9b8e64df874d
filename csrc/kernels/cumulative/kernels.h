/* The interface of the kernels that compute cumulative extrema. */
#ifndef MM_KERNELS_CUMULATIVE_KERNELS_H
#define MM_KERNELS_CUMULATIVE_KERNELS_H

#include "kernels/tile.h"

/* An inner scan runs along each row of a tile, and an outer scan down each column. */
typedef enum { SCAN_INNER, SCAN_OUTER, SCAN_DIRECTION_COUNT } mm_scan_direction;

/* Continues the scan of each slice from its element in `carries`, and updates that element. The
   results go to tile->out, unless that is NULL. The filter is ignored. */
typedef void mm_scan_fn(const mm_tile *tile, char *carries);

typedef struct {
    mm_value identity; /* the carry of a slice that has no element yet */
    mm_scan_fn *scan[SCAN_DIRECTION_COUNT];
} mm_extremum_scan;

typedef struct mm_cumulative_kernels {
    mm_extremum_scan min, max;

    /* Copies the tile to tile->out with `fill` for each excluded element, and writes a 0 or a 1 for
       each element to `is_valid`, whose rows are `valid_stride` bytes apart. */
    void (*fill_excluded)(const mm_tile *tile, mm_value fill, uint8_t *is_valid,
                          intptr_t valid_stride);

    /* `missing_counts` has the number of valid elements that each slice lacks for a result. This
       updates them, and replaces each contiguous flag of a valid element by that of an empty
       result. */
    void (*find_empty[SCAN_DIRECTION_COUNT])(uint8_t *flags, intptr_t rows, intptr_t cols,
                                             intptr_t *missing_counts);
} mm_cumulative_kernels;

#endif
