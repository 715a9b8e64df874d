/* Comparisons and masks, for the ISAs whose mask is a vector with all or no bits set in each lane.
   An ISA with mask registers defines the same macros itself.

   A mask supports &, |, ^ and ~. Of the comparisons, only simd_ne and simd_not_le are true for NaN.
   For each macro that it has not defined before it includes this file, an ISA provides

     isa_find_zero_bytes(bytes, size)   a mask with a lane of `size` bytes for each byte that is 0
     isa_find_first_true(mask, size)
     isa_narrow_masks(a, b)             the lanes of `a` and then `b`, at half their width */
#ifndef MM_SIMD_VECTOR_MASKS_H
#define MM_SIMD_VECTOR_MASKS_H

#include "simd/vector.h"

/* The mask type for the vector type `type`. */
#define SIMD_MASK(type) \
    SIMD_BY_SIZE(type, SIMD_VECTOR(int8_t), SIMD_VECTOR(int16_t), SIMD_VECTOR(int32_t), \
                 SIMD_VECTOR(int64_t))

#ifndef SIMD_COMPARE
#define SIMD_COMPARE(a, relation, b) ((SIMD_MASK(__typeof__(a)))((a)relation(b)))
#endif
#define simd_eq(a, b) SIMD_COMPARE(a, ==, b)
#define simd_ne(a, b) SIMD_COMPARE(a, !=, b)
#define simd_lt(a, b) SIMD_COMPARE(a, <, b)
#define simd_le(a, b) SIMD_COMPARE(a, <=, b)
#define simd_not_le(a, b) (~simd_le(a, b))

/* The integer lanes of `a` where `mask` is set; elsewhere those of `b`, or zero. */
#ifndef simd_select
#define simd_select(mask, a, b) ((b) ^ (((a) ^ (b)) & (__typeof__(b))(mask)))
#endif
#define simd_select_or_zero(mask, a) ((a) & (__typeof__(a))(mask))

/* A mask of the lanes whose byte is nonzero; or zero, if `is_inverted`. It reads exactly one byte
   for each lane of `type`. `is_inverted` need not be a constant. */
#ifndef simd_load_bool_mask
#define simd_load_bool_mask(type, bytes, is_inverted) \
    ((SIMD_MASK(type))isa_find_zero_bytes(bytes, SIMD_SIZE((type){0})) ^ \
     simd_splat(SIMD_MASK(type), (is_inverted) - 1))
#endif

/* The index of the first lane that is set in `mask`, or the number of lanes if there is none. */
#ifndef simd_find_first_true
#define simd_find_first_true(type, mask) isa_find_first_true((isa_raw)(mask), SIMD_SIZE((type){0}))
#endif

/* Writes a byte of 0 or 1 for each lane of the array `masks`. `count` is 1, or the number of masks
   that fill a vector of bytes. */
#ifndef simd_store_bool_mask
#define simd_store_bool_mask(type, bytes, masks, count) \
    __extension__({ \
        const int size_ = SIMD_SIZE((type){0}); \
        isa_raw narrow_[8]; \
        FOR_UNROLLED (i_, size_) narrow_[i_] = (isa_raw)(masks)[i_ % (count)]; \
        FOR_UNROLLED (level_, 3) \
            FOR_UNROLLED (i_, size_ / 2 >> level_) \
                narrow_[i_] = isa_narrow_masks(narrow_[2 * i_], narrow_[2 * i_ + 1]); \
        __auto_type bools_ = (SIMD_VECTOR(uint8_t))narrow_[0] & 1; \
        memcpy(bytes, &bools_, (count) * SIMD_BYTES / size_); \
    })
#endif

#endif
