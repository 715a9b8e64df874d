/* The window kernels of one ISA tier and element type. */
#include "kernels/window/lifts.h"
#include "kernels/window/untyped.h"

typedef vec plane_vec;

#include "kernels/window/monoid.inc"

/* ---- Extrema of order keys ---- */

/* A bool, a float or a time has the keys of an integer type, and shares its monoids. */
#if IS_SIGNED
#define KEY_ELEMENT PASTE(int, ELEM_BITS)
#else
#define KEY_ELEMENT PASTE(uint, ELEM_BITS)
#endif

#if (IS_INTEGER && !IS_BOOL) || (IS_C_FLOAT && !SIMD_HAS_IEEE_MINMAX)
INLINE entry_vec merge_min(entry_vec a, entry_vec b) {
    return (entry_vec){{simd_min(a.planes[0], b.planes[0])}};
}

INLINE entry_vec merge_max(entry_vec a, entry_vec b) {
    return (entry_vec){{simd_max(a.planes[0], b.planes[0])}};
}
#endif

#define min_monoid WITH_SUFFIX(ISA_SYMBOL(mm_min_monoid), KEY_ELEMENT)
#define max_monoid WITH_SUFFIX(ISA_SYMBOL(mm_max_monoid), KEY_ELEMENT)

#if IS_INTEGER && !IS_BOOL
DEFINE_MONOID(min_monoid, merge_min, 1, MERGE_IDEMPOTENT, (uelem)ELEM_MAX);
DEFINE_MONOID(max_monoid, merge_max, 1, MERGE_IDEMPOTENT, (uelem)ELEM_MIN);
#else
extern const mm_monoid min_monoid, max_monoid;
#endif

/* ---- Extrema of the elements themselves ---- */

#if HAS_NATIVE_FLOAT
INLINE entry_vec merge_floats(entry_vec a, entry_vec b, bool is_max) {
    const vec x = a.planes[0], y = b.planes[0];
    const lane_mask is_less = simd_lt((native_float_vec)x, (native_float_vec)y);
    (void)is_less; /* few ISAs use it */
    return (entry_vec){{simd_fminmax_relaxed(is_max ? ~is_less : is_less, x, y, is_max)}};
}

INLINE entry_vec merge_raw_min(entry_vec a, entry_vec b) { return merge_floats(a, b, false); }
INLINE entry_vec merge_raw_max(entry_vec a, entry_vec b) { return merge_floats(a, b, true); }

#define raw_min_monoid WITH_SUFFIX(ISA_SYMBOL(mm_raw_min_monoid), ELEMENT)
#define raw_max_monoid WITH_SUFFIX(ISA_SYMBOL(mm_raw_max_monoid), ELEMENT)

DEFINE_MONOID(raw_min_monoid, merge_raw_min, 1, MERGE_IDEMPOTENT, (uelem)ELEM_INF);
DEFINE_MONOID(raw_max_monoid, merge_raw_max, 1, MERGE_IDEMPOTENT, (uelem)(ELEM_MIN | ELEM_INF));
#else
#define raw_min_monoid min_monoid
#define raw_max_monoid max_monoid
#endif

/* ---- Extrema that skip NaN, from elements to results ---- */

#if IS_C_FLOAT && SIMD_HAS_IEEE_MINMAX
INLINE entry_vec merge_nan_min(entry_vec a, entry_vec b) {
    return (entry_vec){{simd_fmin(a.planes[0], b.planes[0], NAN_IGNORE)}};
}

INLINE entry_vec merge_nan_max(entry_vec a, entry_vec b) {
    return (entry_vec){{simd_fmax(a.planes[0], b.planes[0], NAN_IGNORE)}};
}

#define DEFINE_NAN_SCAN(extremum, ...) \
    DEFINE_FUSED_KERNEL(scan_nan_##extremum, scan_rows, mm_block_scan_args, \
                        .merge = merge_nan_##extremum, .plane_count = 1, \
                        .identity = {(uelem)ELEM_NAN}, .normalizes = true)
#elif IS_C_FLOAT
/* The key of the opposite extremum moves every NaN to the end that loses, where the identity is. */
#define DEFINE_NAN_SCAN(extremum, key, identity_key) \
    INLINE void load_as_##key(const strip_context *context, entry_vec *strip, const char *row) { \
        (void)context; \
        FOR_UNROLLED (v, MAX_STRIP_WIDTH) \
            strip[v] = (entry_vec){{to_##key##_vec(load_elements(row + v * VECTOR_BYTES))}}; \
    } \
    INLINE void store_from_##key(const strip_context *context, char *row, \
                                 const entry_vec *strip) { \
        (void)context; \
        FOR_UNROLLED (v, MAX_STRIP_WIDTH) \
            simd_store(row + v * VECTOR_BYTES, \
                       canonicalize_vec(from_##key##_vec(strip[v].planes[0]))); \
    } \
    DEFINE_FUSED_KERNEL(scan_nan_##extremum, scan_rows, mm_block_scan_args, \
                        .merge = merge_##extremum, .plane_count = 1, \
                        .identity = {(uelem)identity_key}, .load = load_as_##key, \
                        .store = store_from_##key, .element_size = ELEM_SIZE)
#endif

#if IS_C_FLOAT
DEFINE_NAN_SCAN(min, max_key, ELEM_MAX)
DEFINE_NAN_SCAN(max, min_key, ELEM_MIN)
#endif

#if HAS_NATIVE_FLOAT
enum { CHECKED_VECTORS = MAX(SIMD_UNROLL, 4) };

/* The lanes of the cheapest minimum that sees the sign and the exponent of each element. */
typedef SIMD_VECTOR(int32_t) sign_vec;

#if SIMD_IS_SCALAR
INLINE sign_vec to_signs(vec x) { return (sign_vec){(int32_t)(x[0] >> (ELEM_BITS - 32))}; }
INLINE vec from_signs(sign_vec signs) { return (vec)((uvec){(uelem)signs[0]} << (ELEM_BITS - 32)); }
#else
INLINE sign_vec to_signs(vec x) { return (sign_vec)x; }
INLINE vec from_signs(sign_vec signs) {
    return (vec)signs & (elem)(UINT64_MAX << (ELEM_BITS - 32));
}
#endif

/* A sum finds a NaN, and a minimum of integers finds -0.0, which is the lowest. Together they take
   half the operations of two comparisons. An IEEE minimum already orders the zeros. */
INLINE void check_vectors(lane_mask *is_nan, sign_vec *lowest, const char *src, int count) {
    const int run_width = MIN(count, 4);
    native_float_vec sum = {0};
    sign_vec low = {0};
    FOR_UNROLLED (run, count / run_width) {
        vec x[4];
        simd_load_aligned_vectors(x, src + run * sizeof x, run_width);
        FOR_UNROLLED (i, run_width) {
            if (!SIMD_IS_SCALAR) simd_force_register(x[i]);
            const bool is_first = run == 0 && i == 0;
            sum = is_first ? (native_float_vec)x[i] : sum + (native_float_vec)x[i];
            low = is_first ? to_signs(x[i]) : simd_min(low, to_signs(x[i]));
        }
    }
    *is_nan |= find_nan_lanes((vec)sum);
    if (!SIMD_HAS_IEEE_MINMAX) *lowest = simd_min(*lowest, low);
}

static bool may_need_keys(const mm_tile *tile) {
    enum { PREFETCH_BYTES = 2 * KIB };
    const intptr_t last_col = tile->cols - LANES;
    const bool has_gaps = tile->rows > 1 && tile->row_stride != tile->cols * ELEM_SIZE;
    const intptr_t prefetch_distance = has_gaps ? tile->row_stride : PREFETCH_BYTES;
    lane_mask is_nan = {0};
    sign_vec lowest = {0};
    for (intptr_t row = 0; row < tile->rows; row++) {
        const char *src = tile->data + row * tile->row_stride;
        intptr_t col = 0;
        for (; col + (CHECKED_VECTORS - 1) * LANES < last_col; col += CHECKED_VECTORS * LANES) {
            FOR_UNROLLED (line, CHECKED_VECTORS * VECTOR_BYTES / CACHE_LINE)
                simd_prefetch(src + col * ELEM_SIZE + line * CACHE_LINE, prefetch_distance);
            check_vectors(&is_nan, &lowest, src + col * ELEM_SIZE, CHECKED_VECTORS);
        }
        for (; col < tile->cols; col += LANES)
            check_vectors(&is_nan, &lowest, src + MIN(col, last_col) * ELEM_SIZE, 1);
        const lane_mask is_special = is_nan | simd_eq(from_signs(lowest), splat(ELEM_MIN));
        if (simd_find_first_true(vec, is_special) < LANES) return true;
    }
    return false;
}

static bool contains_value(const void *elements, intptr_t count, mm_value value) {
    elem matches = 0;
    FOR_VECTORIZED (i, count) matches |= -(elem)(((const elem *)elements)[i] == (elem)value);
    return matches;
}
#endif

/* ---- The table ---- */

#define HAS_FLOAT_SQUARES (IS_FLOAT || (IS_INTEGER && ELEM_BITS >= 32))

DECLARE_NARROWER_TABLE(window);

#if SIMD_IS_INTEGER_ONLY
#define FUSED_TABLE KERNEL_TABLE_FOR(window_fused, SIMD_FALLBACK_ISA, ELEMENT)
#else
#define FUSED_TABLE KERNEL_TABLE(window_fused)
#endif
extern const struct mm_window_fused_kernels FUSED_TABLE;

const mm_window_kernels KERNEL_TABLE(window) = {
    .lanes = LANES,
    .narrower = NARROWER_TABLE(window),
    .monoids =
        {
            [MONOID_MIN] = &min_monoid,
            [MONOID_MAX] = &max_monoid,
            [MONOID_RAW_MIN] = HAS_NATIVE_COMPARISON ? &raw_min_monoid : NULL,
            [MONOID_RAW_MAX] = HAS_NATIVE_COMPARISON ? &raw_max_monoid : NULL,
            [MONOID_PAIR_MIN] = &pair_min_monoid,
            [MONOID_ORDERED_PAIR_MIN] = &ordered_pair_min_monoid,
            [MONOID_INT64_ADD] = &int64_add_monoid,
            [MONOID_INT128_ADD] = &int128_add_monoid,
            [MONOID_FLOAT_ADD] = &float_add_monoid,
            [MONOID_MOMENTS] = &moments_monoid,
            [MONOID_CENTERED_MOMENTS] = &centered_moments_monoid,
        },
    .lifts =
        {
            [LIFT_RAW_MIN] = lift_raw,
            [LIFT_RAW_MAX] = lift_raw,
            [LIFT_MIN_KEY] = HAS_NAN ? lift_min_key : lift_raw,
            [LIFT_MAX_KEY] = HAS_NAN ? lift_max_key : lift_raw,
            [LIFT_ARGMIN_KEY] = lift_argmin_key,
            [LIFT_ARGMAX_KEY] = lift_argmax_key,
            [LIFT_INT] = lift_int,
            [LIFT_INT_HI] = IS_FLOAT ? NULL : lift_int_hi,
            [LIFT_INT_SQUARE] = IS_INTEGER ? lift_int_square : NULL,
            [LIFT_INT_SQUARE_HI] = IS_INTEGER ? lift_int_square_hi : NULL,
            [LIFT_FLOAT] = HAS_FLOAT_SQUARES ? lift_float : NULL,
            [LIFT_FLOAT_SQUARE] = HAS_FLOAT_SQUARES ? lift_float_square : NULL,
            [LIFT_RESIDUAL] = HAS_FLOAT_SQUARES ? lift_residual : NULL,
            [LIFT_RESIDUAL_SQUARE] = HAS_FLOAT_SQUARES ? lift_residual_square : NULL,
            [LIFT_NONZERO] = lift_nonzero,
        },
    .filtered_lifts =
        {
            [LIFT_MIN_KEY] = lift_filtered_min_key,
            [LIFT_MAX_KEY] = lift_filtered_max_key,
#if HAS_NATIVE_FLOAT
            [LIFT_RAW_MIN] = lift_filtered_raw_min,
            [LIFT_RAW_MAX] = lift_filtered_raw_max,
            [LIFT_FLOAT] = lift_filtered_float,
            [LIFT_ONE] = lift_filtered_one,
#endif
        },
    .find_excluded = lift_filtered_exclusion_flag,
#if HAS_NATIVE_FLOAT
    .may_need_keys = may_need_keys,
    .contains_value = contains_value,
#endif
#if IS_C_FLOAT
    .fused = &FUSED_TABLE,
    .scan_nan_min = scan_nan_min,
    .scan_nan_max = scan_nan_max,
#endif
    .add_offset = add_index_offset,
};
