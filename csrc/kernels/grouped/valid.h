/* The filter as an array of masks. It is evaluated once for all kernels of a call, and so none of
   them is compiled for each kind of filter. */
#ifndef MM_KERNELS_GROUPED_VALID_H
#define MM_KERNELS_GROUPED_VALID_H

#include "kernels/common/filter.h"
#include "kernels/grouped/entry.h"
#include "kernels/grouped/kernels.h"

enum { MAX_PREFIX_LENGTH = 64 };

/* MAX_PREFIX_LENGTH masks, of which the first `length` are valid. */
INLINE const valid_mask *get_prefix_mask(intptr_t length) {
    _Alignas(CACHE_LINE) static const valid_mask masks[2 * MAX_PREFIX_LENGTH] = {
        [0 ... MAX_PREFIX_LENGTH - 1] = VALID};
    return masks + MAX_PREFIX_LENGTH - length;
}

INLINE void store_valid_masks(mm_filter_kind kind, char *valid, mm_tile tile,
                              const mm_grouped_row *rows, intptr_t row_count) {
    const vector_filter filter = make_vector_filter(&tile);
    for (intptr_t i = 0; i < row_count; i++, valid += tile.cols * ELEM_SIZE) {
        const intptr_t row = rows[i].row;
        const char *data = tile.data + row * tile.row_stride;
        for (intptr_t next = 0; next < tile.cols; next += LANES) {
            const intptr_t col = MIN(next, tile.cols - LANES);
            const vec x = load_elements(data + col * ELEM_SIZE);
            const lane_mask is_valid =
                compute_valid_mask(kind, &filter, x, tile.mask, row * tile.mask_stride + col);
            simd_store(valid + col * ELEM_SIZE, simd_select_or_zero(is_valid, splat((elem)VALID)));
        }
    }
}

static void compute_valid_masks(char *valid, const mm_tile *tile, const mm_grouped_row *rows,
                                intptr_t row_count) {
    if (HAS_NAN && tile->filter.kind == FILTER_NAN)
        store_valid_masks(FILTER_NAN, valid, *tile, rows, row_count);
    else store_valid_masks(FILTER_GENERAL, valid, *tile, rows, row_count);
}

static void discard_invalid(uint32_t *dst, const mm_grouped_args *args, uint32_t group_count) {
    const valid_mask *valid = (const valid_mask *)args->valid;
    const uint32_t *entries = args->entries;
    const uint32_t group_stride = (uint32_t)args->group_stride;
    const uint32_t count = (uint32_t)args->count;
    IGNORE_ALIASING for (uint32_t i = 0; i < count; i++) {
        const uint32_t discard_entry = (group_count + i % MM_DISCARD_GROUP_COUNT) * group_stride;
        dst[i] = (entries[i] & (uint32_t)valid[i]) | (discard_entry & ~(uint32_t)valid[i]);
    }
}

#endif
