/* NEON on Armv7. Its float32 lanes flush subnormals to zero, it has no float64 lanes, and it cannot
   compare 64-bit integers. */
#ifndef MM_SIMD_ARM_NEON32_H
#define MM_SIMD_ARM_NEON32_H

#include "simd/arm/common.h"

#define SIMD_REGISTERS 12
#define SIMD_UNROLL 4
#define SIMD_CONVERTS_INT64 0
#define SIMD_PREFERS_FLOAT_MINMAX(size, skips_nans) 0
#define SIMD_IS_INTEGER_ONLY 1

INLINE isa_raw neon_lookup(isa_raw table, isa_raw indices) {
    const uint8x8x2_t halves = {{vget_low_u8(table), vget_high_u8(table)}};
    return vcombine_u8(vtbl2_u8(halves, vget_low_u8(indices)),
                       vtbl2_u8(halves, vget_high_u8(indices)));
}
#define simd_lookup neon_lookup

#define NEON_WIDEN(suffix, type) \
    ((isa_raw)vmovl_##suffix(half ? vget_high_##suffix((type)v) : vget_low_##suffix((type)v)))

INLINE isa_raw isa_widen(isa_raw v, int half, int size, bool is_signed) {
    switch (size) {
    case 1: return is_signed ? NEON_WIDEN(s8, int8x16_t) : NEON_WIDEN(u8, uint8x16_t);
    case 2: return is_signed ? NEON_WIDEN(s16, int16x8_t) : NEON_WIDEN(u16, uint16x8_t);
    default: return is_signed ? NEON_WIDEN(s32, int32x4_t) : NEON_WIDEN(u32, uint32x4_t);
    }
}

#define simd_fma(a, b, c) ((a) * (b) + (c)) /* on doubles, which compile to scalar code */
#define simd_widen_float32(type, v, half) \
    ((type){((SIMD_VECTOR(float))(v))[2 * (half)], ((SIMD_VECTOR(float))(v))[2 * (half) + 1]})

INLINE isa_raw isa_zip(isa_raw a, isa_raw b, int width, int half) {
    switch (width) {
    case 1: return vzipq_u8(a, b).val[half];
    case 2: return (isa_raw)vzipq_u16((uint16x8_t)a, (uint16x8_t)b).val[half];
    case 4: return (isa_raw)vzipq_u32((uint32x4_t)a, (uint32x4_t)b).val[half];
    default:
        return half ? vcombine_u8(vget_high_u8(a), vget_high_u8(b))
                    : vcombine_u8(vget_low_u8(a), vget_low_u8(b));
    }
}

INLINE isa_raw isa_find_zero_bytes(const uint8_t *bools, int size) {
    if (size == 1) return vceqq_u8(vld1q_u8(bools), vdupq_n_u8(0));
    const uint8x8_t bytes =
        size == 2 ? vld1_u8(bools) : (uint8x8_t)vdup_n_u32(simd_load(uint32_t, bools));
    const int16x8_t mask = vmovl_s8((int8x8_t)vceq_u8(bytes, vdup_n_u8(0)));
    return size == 2 ? (isa_raw)mask : (isa_raw)vmovl_s16(vget_low_s16(mask));
}

INLINE isa_raw isa_narrow_masks(isa_raw a, isa_raw b) {
    return vcombine_u8(vmovn_u16((uint16x8_t)a), vmovn_u16((uint16x8_t)b));
}

#include "simd/vector_masks.h"

#endif
