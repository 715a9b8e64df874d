/* From elements to the values of one plane: see mm_lift_id. */
#ifndef MM_KERNELS_WINDOW_LIFTS_H
#define MM_KERNELS_WINDOW_LIFTS_H

#include "kernels/common/convert.h"
#include "kernels/common/filter.h"
#include "kernels/common/order_key.h"

/* ---- Lifts that ignore the filter ---- */

/* A hardware prefetcher is slow to detect each new row. */
INLINE void prefetch_next_row(const mm_tile *tile, intptr_t row) {
    enum { MAX_PREFETCH_BYTES = 2 * KIB };
    if (row + 1 == tile->rows) return;
    const intptr_t bytes = MIN(tile->cols * ELEM_SIZE, MAX_PREFETCH_BYTES);
    for (intptr_t offset = 0; offset < bytes; offset += CACHE_LINE)
        simd_prefetch(tile->data + offset, (row + 1) * tile->row_stride);
}

/* `value` is an expression of the element `x`. */
#define DEFINE_LIFT(name, type, value) \
    NOINLINE void lift_##name(const mm_tile *tile, char *dst, intptr_t dst_cols) { \
        const intptr_t cols = tile->cols; \
        for (intptr_t row = 0; row < tile->rows; row++) { \
            const unaligned_elem *src = (unaligned_elem *)(tile->data + row * tile->row_stride); \
            prefetch_next_row(tile, row); \
            type *values = (type *)dst + row * dst_cols; \
            FOR_VECTORIZED_LONG (i, cols) { \
                const elem x = IS_BOOL ? MIN(src[i], 1) : src[i]; \
                values[i] = (value); \
            } \
        } \
    }

/* An int64 that compares as `key` does. */
INLINE int64_t widen_key(elem key) {
    return IS_SIGNED || ELEM_BITS < 64 ? (int64_t)key : (int64_t)key ^ INT64_MIN;
}

/* A square from 2^64 on overflows every integer result, so 2^64 stands for it. */
INLINE bool has_wide_square(elem x) { return (uint64_t)get_magnitude(x) > UINT32_MAX; }

INLINE uint64_t compute_square_low_half(elem x) {
    const uint64_t magnitude = (uint32_t)get_magnitude(x);
    return has_wide_square(x) ? 0 : magnitude * magnitude;
}

/* What rounding removes from a 64-bit integer, and NaN for a float that is not finite. */
INLINE double compute_residual(elem x) { return compute_deviation(x, to_double(x)); }

DEFINE_LIFT(raw, elem, x)
DEFINE_LIFT(min_key, elem, to_min_key(x))
DEFINE_LIFT(max_key, elem, to_max_key(x))
DEFINE_LIFT(argmin_key, int64_t, widen_key(to_arg_key(x, false)))
DEFINE_LIFT(argmax_key, int64_t, widen_key(to_arg_key(x, true)))
DEFINE_LIFT(int, int64_t, (int64_t)x)
DEFINE_LIFT(int_hi, int64_t, IS_SIGNED ? (int64_t)x >> 63 : 0)
DEFINE_LIFT(int_square, uint64_t, compute_square_low_half(x))
DEFINE_LIFT(int_square_hi, int64_t, has_wide_square(x))
DEFINE_LIFT(float, double, to_double(x) + 0.0) /* a sum of -0.0 is +0.0, as in every reduction */
DEFINE_LIFT(float_square, double, to_double(x) * to_double(x))
DEFINE_LIFT(residual, double, compute_residual(x))
DEFINE_LIFT(residual_square, double, compute_residual(x) * compute_residual(x))
DEFINE_LIFT(nonzero, double, get_magnitude(x) ? 1.0 : 0.0)

/* ---- Lifts that apply the filter ---- */

/* Writes the values of the vector `x` to dst[index] and onward. */
typedef void store_lifted_fn(char *dst, intptr_t index, vec x, lane_mask is_valid);

INLINE void lift_filtered_rows(mm_filter_kind kind, store_lifted_fn *store, mm_tile tile, char *dst,
                               intptr_t dst_cols) {
    const vector_filter filter = make_vector_filter(&tile);
    for (intptr_t row = 0; row < tile.rows; row++) {
        prefetch_next_row(&tile, row);
        for (intptr_t next = 0; next < tile.cols; next += LANES) {
            const intptr_t col = MIN(next, tile.cols - LANES);
            const vec x = load_elements(tile.data + row * tile.row_stride + col * ELEM_SIZE);
            store(dst, row * dst_cols + col, x,
                  compute_valid_mask(kind, &filter, x, tile.mask, row * tile.mask_stride + col));
        }
    }
}

/* Defines lift_filtered_<name>. The body of its store_lifted_fn follows the macro. */
#define DEFINE_FILTERED_LIFT(name) \
    INLINE void store_##name(char *dst, intptr_t index, vec x, lane_mask is_valid); \
    NOINLINE void lift_filtered_##name(const mm_tile *tile, char *dst, intptr_t dst_cols) { \
        if (HAS_NAN && tile->filter.kind == FILTER_NAN) \
            lift_filtered_rows(FILTER_NAN, store_##name, *tile, dst, dst_cols); \
        else lift_filtered_rows(FILTER_GENERAL, store_##name, *tile, dst, dst_cols); \
    } \
    INLINE void store_##name(char *dst, intptr_t index, vec x, lane_mask is_valid)

DEFINE_FILTERED_LIFT(exclusion_flag) {
    (void)x;
    const lane_mask is_excluded[] = {~is_valid};
    simd_store_bool_mask(vec, (uint8_t *)dst + index, is_excluded, 1);
}

DEFINE_FILTERED_LIFT(min_key) {
    simd_store(dst + index * ELEM_SIZE, simd_select(is_valid, to_min_key_vec(x), splat(ELEM_MAX)));
}

DEFINE_FILTERED_LIFT(max_key) {
    simd_store(dst + index * ELEM_SIZE, simd_select(is_valid, to_max_key_vec(x), splat(ELEM_MIN)));
}

#if HAS_NATIVE_FLOAT
DEFINE_FILTERED_LIFT(raw_min) {
    simd_store(dst + index * ELEM_SIZE, simd_select(is_valid, x, splat(ELEM_INF)));
}

DEFINE_FILTERED_LIFT(raw_max) {
    simd_store(dst + index * ELEM_SIZE, simd_select(is_valid, x, splat(ELEM_MIN | ELEM_INF)));
}

DEFINE_FILTERED_LIFT(float) {
    FOR_UNROLLED (i, WIDEN_FACTOR(double)) {
        simd_store(dst + index * sizeof(double) + i * sizeof(double_vec),
                   widen_to_doubles(simd_select_or_zero(is_valid, x), i) + 0.0);
    }
}

DEFINE_FILTERED_LIFT(one) {
    (void)x;
    store_float(dst, index, splat(ELEM_ONE), is_valid);
}
#endif

#endif
