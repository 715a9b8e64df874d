/* What NEON on Armv7 and on AArch64 have in common. */
#ifndef MM_SIMD_ARM_COMMON_H
#define MM_SIMD_ARM_COMMON_H

#include <arm_neon.h>

#include "simd/vector.h"

#define SIMD_BYTES 16
#define SIMD_FALLBACK_ISA scalar
#define SIMD_HAS_BIT_SELECT 1
#define SIMD_COMPARES_UNSIGNED 1

typedef uint8x16_t isa_raw;

typedef uint8x16_t simd_table;

/* An intrinsic on `a` and `b`, reinterpreted as vectors of `type`. */
#define NEON(f, type) ((isa_raw)f((type)a, (type)b))

#define NEON_EXTREMUM(op) \
    if (size == 1) return is_signed ? NEON(op##_s8, int8x16_t) : NEON(op##_u8, uint8x16_t); \
    if (size == 2) return is_signed ? NEON(op##_s16, int16x8_t) : NEON(op##_u16, uint16x8_t); \
    return is_signed ? NEON(op##_s32, int32x4_t) : NEON(op##_u32, uint32x4_t);

INLINE isa_raw isa_min(isa_raw a, isa_raw b, int size, bool is_signed){NEON_EXTREMUM(vminq)}
INLINE isa_raw isa_max(isa_raw a, isa_raw b, int size, bool is_signed){NEON_EXTREMUM(vmaxq)}

INLINE isa_raw isa_accumulate_bytes(isa_raw sums, isa_raw v, bool is_signed) {
    if (is_signed) return (isa_raw)vpadalq_s16((int32x4_t)sums, vpaddlq_s8((int8x16_t)v));
    return (isa_raw)vpadalq_u16((uint32x4_t)sums, vpaddlq_u8(v));
}

INLINE isa_raw isa_accumulate_squares(isa_raw sums, isa_raw v) {
    return (isa_raw)vpadalq_u16((uint32x4_t)sums, (uint16x8_t)v * (uint16x8_t)v);
}

INLINE isa_raw isa_shift_down_bytes(isa_raw v, int count) {
    return count == 8 ? vextq_u8(v, v, 8) : (isa_raw)((uint64x2_t)v >> 8 * count);
}

INLINE int isa_find_first_true(isa_raw mask, int size) {
    uint64_t nibbles = vget_lane_u64((uint64x1_t)vshrn_n_u16((uint16x8_t)mask, 4), 0);
    return (nibbles ? __builtin_ctzll(nibbles) / 4 : SIMD_BYTES) / size;
}

INLINE isa_raw isa_load_blocks128(const char *address, intptr_t stride) {
    (void)stride;
    return simd_load(isa_raw, address);
}

#endif
