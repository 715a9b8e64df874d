/* The fused window kernels of one ISA tier, for both float32 and float64. */
#include "kernels/common/state_math.h"
#include "kernels/common/table.h"
#include "kernels/window_fused/kernels.h"

#if !SIMD_IS_INTEGER_ONLY

typedef double_vec plane_vec;

#include "kernels/window/monoid.inc"

#include "kernels/window_fused/chunked_scan.inc"

/* ---- Conversions ---- */

#define FOR_EACH_VECTOR(v) FOR_UNROLLED (v, MAX_STRIP_WIDTH)

INLINE void load_doubles(const strip_context *context, double_vec *values, const char *row) {
    if (context->element_size == sizeof(double)) {
        simd_load_aligned_vectors(values, row, MAX_STRIP_WIDTH);
        return;
    }
    enum { HALF_COUNT = SIMD_LANES(sizeof(float)) / ENTRY_LANES };
    SIMD_VECTOR(int32_t) floats[MAX_STRIP_WIDTH];
    simd_load_aligned_vectors(floats, row, MAX_STRIP_WIDTH / HALF_COUNT);
    FOR_EACH_VECTOR (v)
        values[v] = simd_widen_float32(double_vec, floats[v / HALF_COUNT], v % HALF_COUNT);
}

INLINE void store_doubles(const strip_context *context, char *row, const double_vec *values) {
    if (context->element_size == sizeof(double))
        simd_store_aligned_vectors(row, values, MAX_STRIP_WIDTH);
    else
        FOR_EACH_VECTOR (v) simd_store_as_floats(row + v * ENTRY_LANES * sizeof(float), values[v]);
}

/* For entries of one plane or of two. */
INLINE entry_vec add_entries(entry_vec a, entry_vec b) {
    return (entry_vec){{a.planes[0] + b.planes[0], a.planes[1] + b.planes[1]}};
}

/* ---- Sums and means ---- */

INLINE void load_terms(const strip_context *context, entry_vec *strip, const char *row) {
    double_vec terms[MAX_STRIP_WIDTH];
    load_doubles(context, terms, row);
    FOR_EACH_VECTOR (v) strip[v] = (entry_vec){{terms[v]}};
}

INLINE void store_sums(const strip_context *context, char *row, const entry_vec *strip) {
    const mm_window_factors *factors = &context->factors;
    double_vec results[MAX_STRIP_WIDTH];
    /* The error of a reciprocal is far below the precision of a float32. */
    if (context->element_size == sizeof(double) && context->result.op == MM_MEAN)
        FOR_EACH_VECTOR (v) results[v] = strip[v].planes[0] / factors->divisor;
    else
        FOR_EACH_VECTOR (v) results[v] = strip[v].planes[0] * factors->inverse_divisor;
    store_doubles(context, row, results);
}

/* The second plane counts the terms. */
INLINE void load_non_nan_terms(const strip_context *context, entry_vec *strip, const char *row) {
    double_vec x[MAX_STRIP_WIDTH];
    load_doubles(context, x, row);
    FOR_EACH_VECTOR (v) {
        const __auto_type is_valid = simd_eq(x[v], x[v]);
        strip[v] = (entry_vec){{simd_select_doubles_or_zero(is_valid, x[v]),
                                simd_select_doubles_or_zero(is_valid, simd_splat(double_vec, 1))}};
    }
}

INLINE void store_counted_sums(const strip_context *context, char *row, const entry_vec *strip) {
    const double_vec nan = simd_splat(double_vec, NAN);
    const double_vec min_count = simd_splat(double_vec, context->result.min_count);
    double_vec results[MAX_STRIP_WIDTH];
    FOR_EACH_VECTOR (v) results[v] = strip[v].planes[0];
    if (context->result.op == MM_MEAN)
        FOR_EACH_VECTOR (v) results[v] /= strip[v].planes[1];
    FOR_EACH_VECTOR (v) {
        const __auto_type is_empty = simd_lt(strip[v].planes[1], min_count);
        results[v] = simd_select_doubles(is_empty, nan, results[v]);
    }
    store_doubles(context, row, results);
}

/* ---- Variances. All windows of a block have one shift, so their moments simply add. ---- */

INLINE void load_deviations(const strip_context *context, entry_vec *strip, const char *row) {
    double_vec x[MAX_STRIP_WIDTH], shifts[MAX_STRIP_WIDTH];
    load_doubles(context, x, row);
    load_doubles(context, shifts, context->common_row);
    FOR_EACH_VECTOR (v) {
        const double_vec deviation = x[v] - shifts[v];
        strip[v] = (entry_vec){{deviation, deviation * deviation}};
    }
}

INLINE double_vec compute_square_roots(double_vec x) {
    SIMD_VECTOR(double) roots = {0};
    FOR_UNROLLED (i, ENTRY_LANES) roots[i] = sqrt(simd_get_lane(x, i));
    return simd_cast(double_vec, roots);
}

INLINE void store_variances(const strip_context *context, char *row, const entry_vec *strip) {
    const mm_window_factors *factors = &context->factors;
    double_vec results[MAX_STRIP_WIDTH];
    FOR_EACH_VECTOR (v) {
        const double_vec sum = strip[v].planes[0];
        const double_vec m2 = strip[v].planes[1] - sum * (sum * factors->inverse_divisor);
        const __auto_type is_negative = simd_lt(m2, (double_vec){0});
        results[v] = simd_select_doubles_or_zero(~is_negative, m2);
        results[v] *= factors->inverse_degrees_of_freedom;
    }
    if (context->result.op == MM_STD)
        FOR_EACH_VECTOR (v) results[v] = compute_square_roots(results[v]);
    store_doubles(context, row, results);
}

/* ---- The tables ---- */

#define DEFINE_KERNEL(kernel, args_type, name, element, size, planes, ...) \
    DEFINE_FUSED_KERNEL(name##_##element, kernel, args_type, .merge = add_entries, \
                        .element_size = size, .plane_count = planes, __VA_ARGS__)
#define DEFINE_COMBINE(...) DEFINE_KERNEL(combine_terms, mm_combine_args, __VA_ARGS__)
#define DEFINE_SCAN(...) DEFINE_KERNEL(scan_rows, mm_block_scan_args, __VA_ARGS__)
#define DEFINE_CHUNKED_SCAN(...) DEFINE_KERNEL(scan_in_chunks, mm_block_scan_args, __VA_ARGS__)

/* A kernel that reads elements normalizes, so that a sum of -0.0 is +0.0, as in every reduction.
   The source of combine_to_results may be elements if they are doubles. */
#define FROM_TERMS .load = load_terms, .normalizes = true
#define TO_SUMS .store = store_sums, .uses_factors = true

#define DEFINE_TABLE(element, size) \
    DEFINE_COMBINE(combine_elements, element, size, 1, FROM_TERMS) \
    DEFINE_COMBINE(combine_to_results, element, size, 1, TO_SUMS, \
                   .normalizes = size == sizeof(double)) \
    DEFINE_SCAN(scan_elements, element, size, 1, FROM_TERMS) \
    DEFINE_SCAN(scan_sums, element, size, 1, FROM_TERMS, TO_SUMS) \
    DEFINE_SCAN(scan_nan_sums, element, size, 2, .load = load_non_nan_terms, \
                .store = store_counted_sums, .normalizes = true) \
    DEFINE_SCAN(scan_variances, element, size, 2, .load = load_deviations, \
                .store = store_variances, .uses_factors = true) \
    DEFINE_CHUNKED_SCAN(scan_sums_in_chunks, element, size, 1, FROM_TERMS, TO_SUMS) \
    DEFINE_CHUNKED_SCAN(scan_variances_in_chunks, element, size, 2, .load = load_deviations, \
                        .store = store_variances) \
    const mm_window_fused_kernels KERNEL_TABLE_FOR(window_fused, ISA, element) = { \
        .min_cols = MAX_STRIP_WIDTH * ENTRY_LANES, \
        .combine_elements = combine_elements_##element, \
        .scan_elements = scan_elements_##element, \
        .combine_to_results = combine_to_results_##element, \
        .scan_sums = scan_sums_##element, \
        .scan_nan_sums = scan_nan_sums_##element, \
        .scan_variances = scan_variances_##element, \
        .scan_sums_in_chunks = scan_sums_in_chunks_##element, \
        .scan_variances_in_chunks = scan_variances_in_chunks_##element, \
    }

DEFINE_TABLE(float32, sizeof(float));
DEFINE_TABLE(float64, sizeof(double));

#endif
