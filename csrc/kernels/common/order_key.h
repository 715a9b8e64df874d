/* Order keys: integers that compare as their elements should. Every function has a scalar form and
   a vector form, whose name ends in _vec. For an integer, each key is the element itself, except
   that the key for an argmax is its complement. */
#ifndef MM_KERNELS_COMMON_ORDER_KEY_H
#define MM_KERNELS_COMMON_ORDER_KEY_H

#include "kernels/common/element.h"
#include "state/fields.h"

#define MIN_KEY_BIAS ((uelem)FRACTION_MASK)
#define MAX_KEY_BIAS ((uelem)(IS_TIME ? 1 : FRACTION_MASK))

#define DEFINE_ORDER_KEYS(suffix, type, unsigned_type) \
    /* IEEE 754 totalOrder: -0 is below +0, and NaNs lie at both ends. It is its own inverse. */ \
    INLINE type to_total_order##suffix(type x) { \
        return IS_FLOAT ? x ^ (x >> (ELEM_BITS - 1) & ELEM_MAX) : x; \
    } \
\
    /* A wrapping addition moves every NaN to the end that propagates it: below all numbers in a \
       min key, and above them in a max key. So a min key can also skip NaNs in a max. */ \
    INLINE type to_min_key##suffix(type x) { \
        return (type)((unsigned_type)to_total_order##suffix(x) + MIN_KEY_BIAS); \
    } \
    INLINE type to_max_key##suffix(type x) { \
        return (type)((unsigned_type)to_total_order##suffix(x) - MAX_KEY_BIAS); \
    } \
    INLINE type from_min_key##suffix(type key) { \
        return to_total_order##suffix((type)((unsigned_type)key - MIN_KEY_BIAS)); \
    } \
    INLINE type from_max_key##suffix(type key) { \
        return to_total_order##suffix((type)((unsigned_type)key + MAX_KEY_BIAS)); \
    } \
\
    /* The minimum of these keys gives the argmin or argmax. The two zeros tie, and all NaNs tie \
       below every number. */ \
    INLINE type to_arg_key##suffix(type x, bool is_argmax) { \
        const type flipped = x ^ (elem)(is_argmax ? -1 : 0); \
        if (IS_TIME) return (type)((unsigned_type)flipped + (uelem)is_argmax); \
        if (IS_INTEGER) return flipped; \
        const type magnitude = x & ELEM_MAX; \
        const type negate_mask = flipped >> (ELEM_BITS - 1); \
        const type nan_mask = (ELEM_INF - magnitude) >> (ELEM_BITS - 1); \
        return (((magnitude ^ negate_mask) - negate_mask) & ~nan_mask) | (ELEM_MIN & nan_mask); \
    }

DEFINE_ORDER_KEYS(, elem, uelem)
DEFINE_ORDER_KEYS(_vec, vec, uvec)

/* Sets (*best_key, *best_index) to the lexicographic minimum of itself and (key, index). Comparing
   `index` makes the result independent of the order of tiles. The operators are bitwise so that
   the calling loop vectorizes. */
INLINE void update_arg_state(elem *best_key, int64_t *best_index, elem key, int64_t index) {
    const bool is_better = (key < *best_key) | ((key == *best_key) & (index < *best_index));
    *best_index = is_better ? index : *best_index;
    *best_key = MIN(key, *best_key);
}

/* These two keep the element with the lowest or the highest index. From MM_NO_INDEX on, an index
   means that there is no element. */
INLINE void update_first_state(elem *best_value, int64_t *best_index, elem value, int64_t index) {
    *best_value = index < *best_index ? value : *best_value;
    *best_index = MIN(index, *best_index);
}

INLINE void update_last_state(elem *best_value, int64_t *best_index, elem value, int64_t index) {
    const bool is_later =
        (index < MM_NO_INDEX) & ((index > *best_index) | (*best_index >= MM_NO_INDEX));
    *best_value = is_later ? value : *best_value;
    *best_index = is_later ? index : *best_index;
}

#endif
