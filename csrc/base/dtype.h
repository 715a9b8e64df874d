/* The properties of each element type at run time. kernels/common/element.h has them
   as constants. */
#ifndef MM_BASE_DTYPE_H
#define MM_BASE_DTYPE_H

#include "base/macros.h"
#include "minmax/types.h"

/* X(..., enumerator, name in the symbol of a kernel table) */
#define MM_FOR_EACH_TYPE(X, ...) \
    MM_FOR_EACH_NARROW_TYPE(X, __VA_ARGS__) \
    X(__VA_ARGS__, MM_INT64, int64) \
    X(__VA_ARGS__, MM_UINT64, uint64) \
    X(__VA_ARGS__, MM_FLOAT64, float64) \
    X(__VA_ARGS__, MM_TIME, time)

/* The types of up to 32 bits. */
#define MM_FOR_EACH_NARROW_TYPE(X, ...) \
    X(__VA_ARGS__, MM_BOOL, boolean) \
    X(__VA_ARGS__, MM_INT8, int8) \
    X(__VA_ARGS__, MM_UINT8, uint8) \
    X(__VA_ARGS__, MM_INT16, int16) \
    X(__VA_ARGS__, MM_UINT16, uint16) \
    X(__VA_ARGS__, MM_INT32, int32) \
    X(__VA_ARGS__, MM_UINT32, uint32) \
    X(__VA_ARGS__, MM_FLOAT16, float16) \
    X(__VA_ARGS__, MM_BFLOAT16, bfloat16) \
    X(__VA_ARGS__, MM_FLOAT32, float32)

#define MM_INTPTR (sizeof(intptr_t) == 8 ? MM_INT64 : MM_INT32)

INLINE int mm_get_type_size(mm_type type) {
    static const uint8_t sizes[MM_TYPE_COUNT] = {
        [MM_BOOL] = 1,     [MM_INT8] = 1,    [MM_UINT8] = 1,   [MM_INT16] = 2,  [MM_UINT16] = 2,
        [MM_INT32] = 4,    [MM_UINT32] = 4,  [MM_INT64] = 8,   [MM_UINT64] = 8, [MM_FLOAT16] = 2,
        [MM_BFLOAT16] = 2, [MM_FLOAT32] = 4, [MM_FLOAT64] = 8, [MM_TIME] = 8,
    };
    return sizes[type];
}

INLINE bool mm_is_float(mm_type type) {
    return BIT(type) & (BIT(MM_FLOAT16) | BIT(MM_BFLOAT16) | BIT(MM_FLOAT32) | BIT(MM_FLOAT64));
}

INLINE bool mm_is_signed_integer(mm_type type) {
    return BIT(type) & (BIT(MM_INT8) | BIT(MM_INT16) | BIT(MM_INT32) | BIT(MM_INT64));
}

INLINE bool mm_has_nan(mm_type type) { return mm_is_float(type) || type == MM_TIME; }

/* The type of the magnitudes of `type`. */
INLINE mm_type mm_get_unsigned_type(mm_type type) {
    switch (type) {
    case MM_INT8: return MM_UINT8;
    case MM_INT16: return MM_UINT16;
    case MM_INT32: return MM_UINT32;
    case MM_INT64: return MM_UINT64;
    default: return type;
    }
}

INLINE bool mm_is_reduced(const mm_input *input, int axis) { return input->axes >> axis & 1; }

/* The type of the order keys of elements of `size` bytes. */
INLINE mm_type mm_get_key_type(int size) {
    static const mm_type types[] = {[1] = MM_INT8, [2] = MM_INT16, [4] = MM_INT32, [8] = MM_INT64};
    return types[size];
}

/* Copies one element. Each case has a constant size, so that it compiles to a move. */
INLINE void mm_copy_element(void *dst, const void *src, int size) {
    switch (size) {
    case 1: memcpy(dst, src, 1); break;
    case 2: memcpy(dst, src, 2); break;
    case 4: memcpy(dst, src, 4); break;
    default: memcpy(dst, src, 8);
    }
}

#endif
