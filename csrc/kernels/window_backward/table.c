/* The kernels of the backward pass of windows, for one ISA tier and element type. */
#include "kernels/common/table.h"
#include "kernels/common/convert.h"
#include "kernels/common/filter.h"
#include "kernels/common/order_key.h"
#include "kernels/window_backward/kernels.h"

#if IS_FLOAT

#define EXCLUDED_KEY ELEM_MAX

INLINE void encode_filtered(elem *keys, const mm_tile *tile, bool is_max, mm_filter_kind kind) {
    const vector_filter filter = make_vector_filter(tile);
    const char *data = tile->data;
    const uint8_t *mask = tile->mask;
    const intptr_t last = MAX(tile->cols - LANES, 0);
    for (intptr_t next = 0, count = tile->cols; next < count; next += LANES) {
        const intptr_t i = MIN(next, last);
        simd_prefetch(data + i * ELEM_SIZE, 2 * KIB);
        const vec x = load_elements(data + i * ELEM_SIZE);
        vec key = to_arg_key_vec(x, is_max);
        if (kind != FILTER_NONE)
            key = simd_select(compute_valid_mask(kind, &filter, x, mask, i), key,
                              splat(EXCLUDED_KEY));
        simd_store(keys + i, key);
    }
}

static void encode_keys(void *keys, const mm_tile *tile, bool is_max) {
    if (tile->filter.kind == FILTER_NONE) encode_filtered(keys, tile, is_max, FILTER_NONE);
    else encode_filtered(keys, tile, is_max, FILTER_GENERAL);
}

static void count_valid(uint32_t *counts, const void *keys, intptr_t count) {
    FOR_VECTORIZED (i, count) counts[i] = ((const elem *)keys)[i] != EXCLUDED_KEY;
}

static void write_sequence(uint32_t *values, uint32_t start, uint32_t increment, intptr_t count) {
    FOR_VECTORIZED (i, count) {
        values[i] = start;
        start += increment;
    }
}

/* The two expressions use a_key, b_key, a_value and b_value. */
#define DEFINE_COMBINE(name, value_type, key_expression, value_expression) \
    static void name(mm_planes dst, mm_planes a, mm_planes b, intptr_t count) { \
        FOR_VECTORIZED (i, count) { \
            const elem a_key = ((const elem *)a.data[PLANE_KEYS])[i]; \
            const elem b_key = ((const elem *)b.data[PLANE_KEYS])[i]; \
            const value_type a_value = ((const value_type *)a.data[PLANE_VALUES])[i]; \
            const value_type b_value = ((const value_type *)b.data[PLANE_VALUES])[i]; \
            ((elem *)dst.data[PLANE_KEYS])[i] = key_expression; \
            ((value_type *)dst.data[PLANE_VALUES])[i] = value_expression; \
        } \
    }

/* With a bit mask, because the compiler may turn a conditional into a branch. */
INLINE double select_or_zero(bool condition, double x) {
    return bits_to_double(double_to_bits(x) & -(uint64_t)condition);
}

DEFINE_COMBINE(keep_first, uint32_t, MIN(a_key, b_key), b_key < a_key ? b_value : a_value)
DEFINE_COMBINE(count_ties, uint32_t, MIN(a_key, b_key),
               (a_value & -(uint32_t)(a_key <= b_key)) + (b_value & -(uint32_t)(b_key <= a_key)))
DEFINE_COMBINE(add_gradients, double, MAX(a_key, b_key),
               select_or_zero(a_key >= b_key, a_value) + select_or_zero(b_key >= a_key, b_value))

/* Every sum starts from +0, which turns -0 into +0. */
static void to_doubles(double *dst, const void *elements, intptr_t count) {
    FOR_VECTORIZED (i, count) dst[i] = 0.0 + to_double(((const unaligned_elem *)elements)[i]);
}

static void from_doubles(void *elements, const double *src, intptr_t count) {
    FOR_VECTORIZED (i, count) ((unaligned_elem *)elements)[i] = canonicalize(from_double(src[i]));
}

static void scale_gradients(double *gradients, const void *window_keys, const uint32_t *tie_counts,
                            intptr_t count) {
    if (tie_counts)
        FOR_VECTORIZED (i, count) gradients[i] /= (int32_t)tie_counts[i];
    FOR_VECTORIZED (i, count)
        gradients[i] = select_or_zero(((const elem *)window_keys)[i] != EXCLUDED_KEY, gradients[i]);
}

static void keep_matching(double *gradients, const void *keys, const void *other_keys,
                          intptr_t count) {
    FOR_VECTORIZED (i, count)
        gradients[i] =
            select_or_zero(((const elem *)keys)[i] == ((const elem *)other_keys)[i], gradients[i]);
}

static void find_lowest_keys(void *targets, const void *planes, intptr_t plane_count,
                             intptr_t count) {
    elem *lowest = targets;
    memcpy(lowest, planes, count * ELEM_SIZE);
    for (intptr_t p = 1; p < plane_count; p++) {
        const elem *keys = (const elem *)planes + p * count;
        FOR_VECTORIZED (i, count) lowest[i] = MIN(lowest[i], keys[i]);
    }
}

static void count_matches(uint32_t *counts, const void *targets, const void *planes,
                          intptr_t plane_count, intptr_t count) {
    memset(counts, 0, count * sizeof *counts);
    for (intptr_t p = 0; p < plane_count; p++) {
        const elem *keys = (const elem *)planes + p * count;
        FOR_VECTORIZED (i, count) counts[i] += keys[i] == ((const elem *)targets)[i];
    }
}

static void route_gradients(void *planes, void *gradients, const void *targets, bool is_first,
                            intptr_t plane_count, intptr_t count) {
    elem *remaining = gradients;
    const elem used_bits = is_first ? -1 : 0;
    for (intptr_t p = 0; p < plane_count; p++) {
        elem *keys = (elem *)planes + p * count;
        FOR_VECTORIZED (i, count) {
            const elem routed = remaining[i] & -(elem)(keys[i] == ((const elem *)targets)[i]);
            keys[i] = routed;
            remaining[i] ^= routed & used_bits;
        }
    }
}

const mm_window_backward_kernels KERNEL_TABLE(window_backward) = {
    .encode_keys = encode_keys,
    .count_valid = count_valid,
    .write_sequence = write_sequence,
    .keep_first = keep_first,
    .count_ties = count_ties,
    .add_gradients = add_gradients,
    .to_doubles = to_doubles,
    .from_doubles = from_doubles,
    .scale_gradients = scale_gradients,
    .keep_matching = keep_matching,
    .find_lowest_keys = find_lowest_keys,
    .count_matches = count_matches,
    .route_gradients = route_gradients,
};

#else
const mm_window_backward_kernels KERNEL_TABLE(window_backward) = {0};
#endif
