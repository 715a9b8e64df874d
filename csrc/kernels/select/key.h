/* Selection keys: signed integers of the element's width that sort as the elements do, with -0
   below +0 and every NaN or NaT above all numbers. Types of one width can so share a kernel. */
#ifndef MM_KERNELS_SELECT_KEY_H
#define MM_KERNELS_SELECT_KEY_H

#include "kernels/common/order_key.h"

typedef PASTE(PASTE(int, ELEM_BITS), _t) select_key;
typedef SIMD_VECTOR(select_key) key_vec;

/* KEY_MAX also pads a slice in place of its excluded elements. The first valid_count sorted keys
   are then those of the valid elements, even where an integer ties with the padding. */
#define KEY_MAX ((select_key)(UINT64_MAX >> (65 - ELEM_BITS)))
#define KEY_MIN ((select_key)~KEY_MAX)

/* The keys above this one are NaN or NaT. */
#define MAX_NUMBER_KEY ((select_key)(IS_FLOAT ? ELEM_INF - FRACTION_MASK : KEY_MAX - IS_TIME))

#define KEY_SIGN_FLIP ((select_key)(IS_SIGNED ? 0 : KEY_MIN))

/* A bool must be 0 or 1, as load_elements() returns it. */
INLINE select_key to_select_key(elem x) { return (select_key)to_max_key(x) ^ KEY_SIGN_FLIP; }
INLINE key_vec to_select_key_vec(vec x) { return (key_vec)to_max_key_vec(x) ^ KEY_SIGN_FLIP; }

INLINE elem from_select_key(select_key key) { return from_max_key((elem)(key ^ KEY_SIGN_FLIP)); }
INLINE vec from_select_key_vec(key_vec key) { return from_max_key_vec((vec)(key ^ KEY_SIGN_FLIP)); }

INLINE key_vec splat_key(select_key key) { return simd_splat(key_vec, key); }

#endif
