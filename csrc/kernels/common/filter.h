/* The filter of a tile, applied to a vector in registers, so that an option costs no copy. */
#ifndef MM_KERNELS_COMMON_FILTER_H
#define MM_KERNELS_COMMON_FILTER_H

#include "kernels/common/element.h"
#include "kernels/tile.h"

typedef struct {
    bool has_mask, is_mask_inverted;
    bool has_mask_only;
    lane_mask includes_nat;
    /* The lowest value that `skip` excludes, of a float's bits with the sign set. */
    vec min_skipped;
    vec nodata, nodata_bits;
} vector_filter;

INLINE vector_filter make_vector_filter(const mm_tile *tile) {
    const mm_filter *filter = &tile->filter;
    const elem min_skipped[] = {
        [MM_SKIP_NOTHING] = 0,
        [MM_SKIP_NAN] = (elem)(ELEM_MIN + ELEM_INF + 1),
        [MM_SKIP_NONFINITE] = (elem)(ELEM_MIN + ELEM_INF),
    };
    const elem nodata = (elem)filter->nodata;
    const bool matches_both_zeros = IS_FLOAT && (nodata & ELEM_MAX) == 0;
    const elem nodata_bits = matches_both_zeros ? ELEM_MAX : (elem)-1;
    /* Without nodata, the test compares x & 0 with 1, or x with NaN. */
    const elem unmatched = HAS_NATIVE_FLOAT ? ELEM_NAN : 1;
    return (vector_filter){
        .has_mask = tile->mask,
        .is_mask_inverted = tile->is_mask_inverted,
        .has_mask_only = tile->mask && filter->skip == MM_SKIP_NOTHING && !filter->has_nodata,
        .includes_nat = splat_mask(filter->skip == MM_SKIP_NOTHING),
        .min_skipped = splat(min_skipped[filter->skip]),
        .nodata = splat(filter->has_nodata ? nodata & nodata_bits : unmatched),
        .nodata_bits = splat(filter->has_nodata ? nodata_bits : 0),
    };
}

INLINE bool reads_mask(mm_filter_kind kind, const vector_filter *filter) {
    return kind == FILTER_MASK_ONLY || (kind == FILTER_GENERAL && filter->has_mask);
}

INLINE lane_mask load_mask(const vector_filter *filter, const uint8_t *mask, intptr_t offset) {
    return simd_load_bool_mask(vec, mask + offset, filter->is_mask_inverted);
}

/* The lanes of `x` that the filter includes. `kind` is a constant. The mask bytes of `x` start at
   mask[mask_offset], which is read only if the tile has a mask. */
INLINE lane_mask compute_valid_mask(mm_filter_kind kind, const vector_filter *filter, vec x,
                                    const uint8_t *mask, intptr_t mask_offset) {
    if (kind == FILTER_NONE) return ALL_LANES;
    if (kind == FILTER_NAN) return HAS_NAN ? find_non_nan_lanes(x) : ALL_LANES;
    if (kind == FILTER_MASK_ONLY) return load_mask(filter, mask, mask_offset);
    if (kind == FILTER_VALUES_ONLY && IS_INTEGER) return simd_ne(x, filter->nodata);
    /* For floats, this branch saves four vector operations. */
    if (IS_FLOAT && SIMD_BYTES > 0 && kind == FILTER_GENERAL && filter->has_mask_only)
        return load_mask(filter, mask, mask_offset);
#if HAS_NATIVE_FLOAT
    lane_mask valid = simd_ne((native_float_vec)x, (native_float_vec)filter->nodata);
#else
    lane_mask valid = simd_ne(x & filter->nodata_bits, filter->nodata);
#endif
    if (IS_FLOAT) valid &= simd_lt(x | ELEM_MIN, filter->min_skipped);
    if (IS_TIME) valid &= find_non_nan_lanes(x) | filter->includes_nat;
    return reads_mask(kind, filter) ? valid & load_mask(filter, mask, mask_offset) : valid;
}

#endif
