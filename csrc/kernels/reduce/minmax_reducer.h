/* The reducer for min, max, and both at once. Its components are elements, and not order keys,
   which would cost several operations for each vector. Only the final components become keys. */
#ifndef MM_KERNELS_REDUCE_MINMAX_REDUCER_H
#define MM_KERNELS_REDUCE_MINMAX_REDUCER_H

#include "kernels/common/order_key.h"
#include "kernels/reduce/tile_reader.h"

typedef enum { EXTREMUM_MIN, EXTREMUM_MAX, EXTREMUM_BOTH } extremum_kind;

INLINE bool includes_min(extremum_kind kind) { return kind != EXTREMUM_MAX; }
INLINE bool includes_max(extremum_kind kind) { return kind != EXTREMUM_MIN; }

typedef struct {
    mm_filter_kind filter;
    extremum_kind kind;
} minmax_config;

typedef elem minmax_scalar;
typedef struct {
    vec component[3];
} minmax_acc;

/* How the components represent the extrema of a slice. */
typedef enum {
    /* The elements in their own order. */
    ENCODING_INTEGER,
    ENCODING_NATIVE_FLOAT,
    /* NaT is the lowest integer, so a max needs the min too. */
    ENCODING_TIME,
    /* The bits of floats as integers. The unsigned max is the most negative number, or a negative
       NaN. */
    ENCODING_THREE_INTEGERS,
    /* For one extremum, two components suffice if the first has FRACTION_MASK added to its bits,
       which moves the NaNs of each sign to just below the zero of the other sign. The components
       are the number of the opposite sign that is nearest to zero, and the extremum of the numbers
       of the same sign. Each prefers a NaN. */
    ENCODING_BIASED_PROPAGATE_NAN,
    /* The same two in reverse. Each is a NaN only if the slice has no such number. */
    ENCODING_BIASED_IGNORE_NAN,
} minmax_encoding;

typedef enum {
    ORDER_NONE,
    ORDER_MIN,
    ORDER_MAX,
    ORDER_UNSIGNED_MIN,
    ORDER_UNSIGNED_MAX
} component_order;

INLINE minmax_encoding get_encoding(minmax_config config) {
    if (!IS_FLOAT) return IS_TIME ? ENCODING_TIME : ENCODING_INTEGER;
    if (HAS_NATIVE_FLOAT && SIMD_PREFERS_FLOAT_MINMAX(ELEM_SIZE, config.filter == FILTER_NAN))
        return ENCODING_NATIVE_FLOAT;
    if (config.kind == EXTREMUM_BOTH) return ENCODING_THREE_INTEGERS;
    return config.filter == FILTER_NONE ? ENCODING_BIASED_PROPAGATE_NAN
                                        : ENCODING_BIASED_IGNORE_NAN;
}

INLINE component_order get_component_order(minmax_config config, int component) {
    /* For EXTREMUM_MIN, EXTREMUM_MAX and EXTREMUM_BOTH. */
    static const component_order orders[][3][3] = {
        [ENCODING_INTEGER] = {{ORDER_MIN}, {ORDER_MAX}, {ORDER_MIN, ORDER_MAX}},
        [ENCODING_NATIVE_FLOAT] = {{ORDER_MIN}, {ORDER_MAX}, {ORDER_MIN, ORDER_MAX}},
        [ENCODING_TIME] = {{ORDER_MIN}, {ORDER_MIN, ORDER_MAX}, {ORDER_MIN, ORDER_MAX}},
        [ENCODING_THREE_INTEGERS] = {[EXTREMUM_BOTH] = {ORDER_MIN, ORDER_MAX, ORDER_UNSIGNED_MAX}},
        [ENCODING_BIASED_PROPAGATE_NAN] = {{ORDER_MIN, ORDER_UNSIGNED_MAX},
                                           {ORDER_UNSIGNED_MIN, ORDER_MAX}},
        [ENCODING_BIASED_IGNORE_NAN] = {{ORDER_UNSIGNED_MAX, ORDER_UNSIGNED_MIN},
                                        {ORDER_MAX, ORDER_MIN}},
    };
    return orders[get_encoding(config)][config.kind][component];
}

INLINE int minmax_get_component_count(minmax_config config) {
    return 1 + (get_component_order(config, 1) != ORDER_NONE) +
           (get_component_order(config, 2) != ORDER_NONE);
}

/* What is added to the bits of component 0. */
INLINE uelem get_nan_bias(minmax_config config) {
    const minmax_encoding encoding = get_encoding(config);
    const bool is_biased =
        encoding == ENCODING_BIASED_PROPAGATE_NAN || encoding == ENCODING_BIASED_IGNORE_NAN;
    return is_biased ? FRACTION_MASK : 0;
}

/* Whether the comparisons themselves apply the filter, so that the loop needs no mask. */
INLINE bool skips_nan_implicitly(minmax_config config) {
    const minmax_encoding encoding = get_encoding(config);
    return config.filter == FILTER_NAN &&
           (encoding == ENCODING_NATIVE_FLOAT || encoding == ENCODING_BIASED_IGNORE_NAN);
}

/* Whether FILTER_NAN has an encoding for one extremum that is cheaper than that for both. */
#define HAS_SINGLE_EXTREMUM_SKIPNAN \
    (IS_FLOAT && ((HAS_NATIVE_FLOAT && SIMD_PREFERS_FLOAT_MINMAX(ELEM_SIZE, true)) || \
                  (!SIMD_IS_SCALAR && ELEM_BITS < 64)))

INLINE elem get_component_identity(minmax_config config, int component) {
    const component_order order = get_component_order(config, component);
    if (order == ORDER_UNSIGNED_MIN) return (elem)-1;
    if (order == ORDER_UNSIGNED_MAX) return 0;
    if (get_encoding(config) != ENCODING_NATIVE_FLOAT)
        return order == ORDER_MIN ? ELEM_MAX : ELEM_MIN;
    return (config.filter == FILTER_NAN ? ELEM_NAN : ELEM_INF) |
           (order == ORDER_MIN ? 0 : ELEM_MIN);
}

INLINE bool is_better_component(component_order order, elem a, elem b) {
    if (order == ORDER_UNSIGNED_MIN) return (uelem)a < (uelem)b;
    if (order == ORDER_UNSIGNED_MAX) return (uelem)a > (uelem)b;
    return order == ORDER_MAX ? a > b : a < b;
}

INLINE vec merge_component(minmax_config config, int component, vec a, vec b) {
    const component_order order = get_component_order(config, component);
    if (order == ORDER_NONE) return a;
    if (IS_SPLIT_LANE) return is_rare_update(is_better_component(order, b[0], a[0])) ? b : a;
    if (order == ORDER_UNSIGNED_MIN) return (vec)simd_min((uvec)a, (uvec)b);
    if (order == ORDER_UNSIGNED_MAX) return (vec)simd_max((uvec)a, (uvec)b);
#if HAS_NATIVE_FLOAT && SIMD_PREFERS_FLOAT_MINMAX(ELEM_SIZE, true)
    if (get_encoding(config) == ENCODING_NATIVE_FLOAT) {
        /* It is enough that component 0 propagates a NaN. */
        const simd_nan_rule nan_rule = config.filter == FILTER_NAN ? NAN_IGNORE
                                       : component == 0            ? NAN_PROPAGATE
                                                                   : NAN_UNSPECIFIED;
        return order == ORDER_MAX ? simd_fmax(a, b, nan_rule) : simd_fmin(a, b, nan_rule);
    }
#endif
    return order == ORDER_MAX ? simd_max(a, b) : simd_min(a, b);
}

INLINE minmax_acc minmax_make_identity(minmax_config config) {
    return (minmax_acc){{
        splat(get_component_identity(config, 0)),
        splat(get_component_identity(config, 1)),
        splat(get_component_identity(config, 2)),
    }};
}

INLINE minmax_acc minmax_merge_accs(minmax_config config, minmax_acc a, minmax_acc b) {
    return (minmax_acc){{
        merge_component(config, 0, a.component[0], b.component[0]),
        merge_component(config, 1, a.component[1], b.component[1]),
        merge_component(config, 2, a.component[2], b.component[2]),
    }};
}

INLINE minmax_acc minmax_update_acc(minmax_config config, minmax_acc acc, input_vector input,
                                    int subvector) {
    (void)subvector;
    const minmax_acc encoded = {{(vec)((uvec)input.x + get_nan_bias(config)), input.x, input.x}};
    /* A native float component must not start as a signaling NaN, or one of the wrong sign. */
    const bool can_start_as_input =
        !input.has_lane_mask || get_encoding(config) == ENCODING_BIASED_IGNORE_NAN;
    if (input.is_first && can_start_as_input) return encoded;
    if (!input.has_lane_mask || skips_nan_implicitly(config))
        return minmax_merge_accs(config, acc, encoded);
#if IS_SPLIT_LANE
    return input.valid[0] ? minmax_merge_accs(config, acc, encoded) : acc;
#elif SIMD_HAS_MASK_REGISTERS
    const minmax_acc merged = minmax_merge_accs(config, acc, encoded);
    FOR_UNROLLED (c, 3)
        acc.component[c] = simd_select(input.valid, merged.component[c], acc.component[c]);
    return acc;
#else
    const minmax_acc filled = {{
        fill_excluded(config.filter, input, get_component_identity(config, 0)),
        fill_excluded(config.filter, input, get_component_identity(config, 1)),
        fill_excluded(config.filter, input, get_component_identity(config, 2)),
    }};
    return minmax_merge_accs(config, acc, filled);
#endif
}

#define OP(name) minmax_##name
#include "kernels/reduce/loops.inc"

/* Turns components 0 and 1 into elements of the slice. With ENCODING_BIASED_IGNORE_NAN, they are
   then NaN only if every element was. */
INLINE void remove_nan_bias(minmax_config config, elem *component0, elem *component1) {
    const bool ignores_nan = get_encoding(config) == ENCODING_BIASED_IGNORE_NAN;
    const elem first = (elem)((uelem)*component0 - get_nan_bias(config));
    const elem second = *component1;
    *component0 = ignores_nan && is_nan(first) ? second : first;
    if (ignores_nan) *component1 = is_nan(second) ? first : second;
}

typedef struct {
    elem min_key, max_key; /* ELEM_MAX and ELEM_MIN for an empty slice */
} key_range;

/* From the components of one slice, of which the unused ones are ignored. If `config` has one
   extremum, the key for the other is that of some element of the slice. */
INLINE key_range decode_components(minmax_config config, elem a, elem b, elem c) {
    const int count = minmax_get_component_count(config);
    if (IS_INTEGER) return (key_range){a, count > 1 ? b : a};
    remove_nan_bias(config, &a, &b);
    key_range keys = {to_min_key(a), to_max_key(a)};
    if (count > 1)
        keys = (key_range){MIN(keys.min_key, to_min_key(b)), MAX(keys.max_key, to_max_key(b))};
    if (count > 2)
        keys = (key_range){MIN(keys.min_key, to_min_key(c)), MAX(keys.max_key, to_max_key(c))};
    if (config.filter == FILTER_NONE) return keys;
    const bool is_native = get_encoding(config) == ENCODING_NATIVE_FLOAT;
    const bool is_empty = skips_nan_implicitly(config) ? is_nan(a)
                          : is_native                  ? a == ELEM_INF && b == (ELEM_INF | ELEM_MIN)
                                                       : a > b;
    return (key_range){is_empty ? ELEM_MAX : keys.min_key, is_empty ? ELEM_MIN : keys.max_key};
}

#endif
