/* The input of every kernel: a 2-D piece of an array, and the filter that excludes elements. */
#ifndef MM_KERNELS_TILE_H
#define MM_KERNELS_TILE_H

#include "base/dtype.h"

/* The part of the filter that a kernel is compiled for. */
typedef enum {
    FILTER_NONE,
    FILTER_NAN,     /* skip="nan" alone */
    FILTER_GENERAL, /* any combination of masks, skip and nodata */
    FILTER_KIND_COUNT,
    /* The two halves of FILTER_GENERAL, to which a kernel may specialize itself. */
    FILTER_MASK_ONLY,
    FILTER_VALUES_ONLY,
} mm_filter_kind;

typedef struct {
    mm_filter_kind kind;
    mm_skip skip;
    bool has_nodata;
    mm_value nodata;
} mm_filter;

INLINE mm_filter_kind mm_get_filter_kind(const mm_input *input) {
    if (input->mask_count || input->has_nodata) return FILTER_GENERAL;
    if (input->skip == MM_SKIP_NOTHING || !mm_has_nan(input->type)) return FILTER_NONE;
    return input->skip == MM_SKIP_NAN ? FILTER_NAN : FILTER_GENERAL;
}

INLINE mm_filter mm_get_filter(const mm_input *input) {
    return (mm_filter){mm_get_filter_kind(input), input->skip, input->has_nodata, input->nodata};
}

/* Contiguous rows of elements in native byte order, with no alignment. Strides are in bytes. */
typedef struct {
    const char *data;
    intptr_t row_stride, rows, cols;

    mm_filter filter;
    const uint8_t *mask; /* optional: a byte for each element */
    intptr_t mask_stride;
    bool is_mask_inverted;

    char *out; /* for kernels that write one result for each element */
    intptr_t out_stride;
} mm_tile;

/* A tile with no mask and no `out`. Member by member, because GCC would clear the whole struct with
   a string instruction, which is slow to start. */
INLINE void mm_init_tile(mm_tile *tile, const char *data, intptr_t row_stride, intptr_t rows,
                         intptr_t cols, mm_filter filter) {
    tile->data = data;
    tile->row_stride = row_stride;
    tile->rows = rows;
    tile->cols = cols;
    tile->filter = filter;
    tile->mask = NULL;
    tile->mask_stride = 0;
    tile->is_mask_inverted = false;
    tile->out = NULL;
    tile->out_stride = 0;
}

#endif
