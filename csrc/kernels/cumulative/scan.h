/* Prefix scans of min and max, on order keys. `is_max` and `has_out` are constants. */
#ifndef MM_KERNELS_CUMULATIVE_SCAN_H
#define MM_KERNELS_CUMULATIVE_SCAN_H

#include "kernels/common/order_key.h"
#include "kernels/cumulative/kernels.h"
#include "simd/compress.h"

enum {
    INNER_UNROLL = MAX(SIMD_UNROLL, 4), /* vectors that share one test for a new extremum */
    OUTER_UNROLL = 4,                   /* rows that share one load and store of the carries */
};

/* With an IEEE minimum and maximum, a float is its own key. */
#define SCANS_FLOATS (HAS_NATIVE_FLOAT && SIMD_HAS_IEEE_MINMAX)

INLINE vec encode_keys(vec x, bool is_max) {
    return SCANS_FLOATS ? x : is_max ? to_max_key_vec(x) : to_min_key_vec(x);
}

INLINE vec decode_keys(vec keys, bool is_max) {
    const vec x = SCANS_FLOATS ? keys : is_max ? from_max_key_vec(keys) : from_min_key_vec(keys);
    return IS_FLOAT ? canonicalize_vec(x) : x;
}

INLINE vec select_better(vec a, vec b, bool is_max) {
#if SCANS_FLOATS
    return is_max ? simd_fmax(a, b, NAN_PROPAGATE) : simd_fmin(a, b, NAN_PROPAGATE);
#else
    return is_max ? simd_max(a, b) : simd_min(a, b);
#endif
}

/* The lanes of `carry` that `keys` would change. */
INLINE lane_mask find_better_lanes(vec keys, vec carry, bool is_max) {
    if (SCANS_FLOATS) return simd_ne(select_better(carry, keys, is_max), carry);
    return is_max ? simd_lt(carry, keys) : simd_lt(keys, carry);
}

INLINE void load_keys(vec *keys, const char *src, int count, bool is_max) {
    load_element_vectors(keys, src, count);
    FOR_UNROLLED (i, count) keys[i] = encode_keys(keys[i], is_max);
}

INLINE void store_keys(char *dst, const vec *keys, int count, bool is_max) {
    vec results[INNER_UNROLL];
    FOR_UNROLLED (i, count) results[i] = decode_keys(keys[i], is_max);
    simd_store_vectors(dst, results, count);
}

/* Sklansky's parallel prefix: in each round, the upper half of every group of lanes takes the last
   lane of the lower half. */
INLINE vec scan_lanes(vec keys, bool is_max) {
    FOR_UNROLLED (round, __builtin_ctz(LANES)) {
        const int half = 1 << round;
        vec sources = {0};
        FOR_UNROLLED (i, LANES) sources[i] = (elem)(i & half ? (i & -half) - 1 : i);
        keys = select_better(keys, simd_permute(keys, sources), is_max);
    }
    return keys;
}

INLINE vec splat_last_lane(vec keys) { return simd_permute(keys, splat(LANES - 1)); }

/* Scans `count` adjacent vectors. Every lane of `carry` holds the key of the extremum so far. */
INLINE vec scan_vectors(const char *src, char *dst, int count, vec carry, bool is_max,
                        bool has_out) {
    vec keys[INNER_UNROLL];
    load_keys(keys, src, count, is_max);
    vec best = keys[0];
    FOR_UNROLLED (i, count - 1) best = select_better(best, keys[i + 1], is_max);

    /* New extrema soon become rare, unless the data has a trend. */
    const lane_mask is_better = find_better_lanes(best, carry, is_max);
    if (count > 1 && (!SIMD_IS_SCALAR || IS_SPLIT_LANE) && !simd_is_any_set(vec, is_better)) {
        FOR_UNROLLED (i, count) keys[i] = carry;
        if (has_out) store_keys(dst, keys, count, is_max);
        return carry;
    }
    if (!has_out) return select_better(carry, splat_last_lane(scan_lanes(best, is_max)), is_max);
    /* Keeping the runs would cost the common case a move for each vector. */
    if (SIMD_RUN_WIDTH > 1) {
        simd_optimizer_barrier(src);
        load_keys(keys, src, count, is_max);
    }
    FOR_UNROLLED (i, count) {
        const vec prefixes = scan_lanes(keys[i], is_max);
        const vec results = select_better(carry, prefixes, is_max);
        simd_store(dst + i * sizeof(vec), decode_keys(results, is_max));
        carry = select_better(carry, splat_last_lane(prefixes), is_max);
    }
    return carry;
}

/* For a multiple of LANES columns. */
INLINE void scan_inner(const mm_tile *tile, char *carries, bool is_max, bool has_out) {
    const intptr_t row_bytes = tile->cols * ELEM_SIZE;
    const intptr_t unrolled_bytes = INNER_UNROLL * sizeof(vec);
    for (intptr_t row = 0; row < tile->rows; row++) {
        const char *src = tile->data + row * tile->row_stride;
        char *dst = has_out ? tile->out + row * tile->out_stride : (char *)src;
        vec carry = encode_keys(splat(simd_load(elem, carries + row * ELEM_SIZE)), is_max);
        intptr_t offset = 0;
        for (; offset + unrolled_bytes <= row_bytes; offset += unrolled_bytes)
            carry = scan_vectors(src + offset, dst + offset, INNER_UNROLL, carry, is_max, has_out);
        for (; offset < row_bytes; offset += sizeof(vec))
            carry = scan_vectors(src + offset, dst + offset, 1, carry, is_max, has_out);
        simd_store(carries + row * ELEM_SIZE, (elem)decode_keys(carry, is_max)[0]);
    }
}

typedef struct {
    const char *src;
    char *dst, *carries;
    intptr_t src_stride, dst_stride;
} row_panel;

/* Scans the `width` vectors at `offset` down the rows. */
INLINE void scan_strip(row_panel panel, intptr_t offset, int width, int row_count, bool is_max,
                       bool has_out) {
    vec keys[OUTER_UNROLL][SIMD_RUN_WIDTH], carry[SIMD_RUN_WIDTH];
    /* The rows that are loaded before any store. */
    const int early_count = width > 1 ? 0 : row_count;
    FOR_UNROLLED (i, early_count)
        load_keys(keys[i], panel.src + i * panel.src_stride + offset, width, is_max);
    load_keys(carry, panel.carries + offset, width, is_max);
    FOR_UNROLLED (i, row_count) {
        if (i >= early_count)
            load_keys(keys[i], panel.src + i * panel.src_stride + offset, width, is_max);
        FOR_UNROLLED (v, width) carry[v] = select_better(carry[v], keys[i][v], is_max);
        if (has_out) store_keys(panel.dst + i * panel.dst_stride + offset, carry, width, is_max);
    }
    store_keys(panel.carries + offset, carry, width, is_max);
}

INLINE void scan_row_panel(const mm_tile *tile, intptr_t first_row, int row_count, char *carries,
                           bool is_max, bool has_out) {
    const row_panel panel = {
        tile->data + first_row * tile->row_stride,
        has_out ? tile->out + first_row * tile->out_stride : NULL,
        carries,
        tile->row_stride,
        tile->out_stride,
    };
    const intptr_t row_bytes = tile->cols * ELEM_SIZE;
    intptr_t offset = 0;
    FOR_EACH_RUN(offset, row_bytes, sizeof(vec), width,
                 { scan_strip(panel, offset, width, row_count, is_max, has_out); });
}

/* For a multiple of LANES columns. */
INLINE void scan_outer(const mm_tile *tile, char *carries, bool is_max, bool has_out) {
    intptr_t row = 0;
    for (; row + OUTER_UNROLL <= tile->rows; row += OUTER_UNROLL)
        scan_row_panel(tile, row, OUTER_UNROLL, carries, is_max, has_out);
    for (; row < tile->rows; row++) scan_row_panel(tile, row, 1, carries, is_max, has_out);
}

#endif
