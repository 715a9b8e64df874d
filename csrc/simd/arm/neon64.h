/* AArch64 Advanced SIMD, as of Armv8.0. */
#ifndef MM_SIMD_ARM_NEON64_H
#define MM_SIMD_ARM_NEON64_H

#include "simd/arm/common.h"

#define SIMD_REGISTERS 20
#define SIMD_UNROLL 8
#define SIMD_CONVERTS_INT64 1
#define SIMD_PREFERS_FLOAT_MINMAX(size, skips_nans) ((size) >= 4)
#define SIMD_FLOAT16 1
#define SIMD_HAS_IEEE_MINMAX 1
#define SIMD_RUN_WIDTH 4

#define simd_lookup vqtbl1q_u8

#define simd_hint_load_pair(a, b) __asm__("" : "+w"(a), "+w"(b))
#define simd_hide_cast(v) __asm__("" : "+w"(v))

/* GCC pairs plain accesses only if they have one base register, which the barrier ensures. Other
   tuples than a load of four cost it more register moves than they save. */
#define simd_load_vectors(v, address, count) \
    do { \
        const uint8_t *src_ = (const uint8_t *)(address); \
        if ((count) % 4) { \
            if ((count) > 1) simd_optimizer_barrier(src_); \
            SIMD_LOAD_EACH(v, src_, count); \
            FOR_UNROLLED (pair_, (count) / 2) \
                simd_hint_load_pair((v)[2 * pair_], (v)[2 * pair_ + 1]); \
            break; \
        } \
        FOR_UNROLLED (tuple_, (count) / 4) { \
            const uint8x16x4_t loaded_ = vld1q_u8_x4(src_ + tuple_ * sizeof loaded_); \
            FOR_UNROLLED (each_, 4) \
                (v)[4 * tuple_ + each_] = (__typeof__((v)[0]))loaded_.val[each_]; \
        } \
    } while (0)
#define simd_store_vectors(address, v, count) \
    do { \
        char *dst_ = (char *)(address); \
        if ((count) % 4 == 0) \
            FOR_UNROLLED (tuple_, (count) / 4) \
                __asm__("stp %q2, %q3, [%1]\n\tstp %q4, %q5, [%1, 32]" \
                        : "=Q"(*(char (*)[64])(dst_ + 64 * tuple_)) \
                        : "r"(dst_ + 64 * tuple_), "w"((v)[4 * tuple_]), "w"((v)[4 * tuple_ + 1]), \
                          "w"((v)[4 * tuple_ + 2]), "w"((v)[4 * tuple_ + 3])); \
        else if ((count) == 2) \
            __asm__("stp %q1, %q2, %0" : "=Q"(*(char (*)[32])dst_) : "w"((v)[0]), "w"((v)[1])); \
        else SIMD_STORE_EACH(dst_, v, count); \
    } while (0)

/* Extrema are written on the caller's own vector type. Through a cast, GCC keeps a second copy of
   each accumulator, which costs a move for every operation. */
#define NEON_ASM(instruction, a, b) \
    __extension__({ \
        __typeof__(a) result_; \
        if (SIMD_SIZE(a) == 4) \
            __asm__(instruction " %0.4s, %1.4s, %2.4s" : "=w"(result_) : "w"(a), "w"(b)); \
        else __asm__(instruction " %0.2d, %1.2d, %2.2d" : "=w"(result_) : "w"(a), "w"(b)); \
        result_; \
    })

/* The "number" instructions return NaN for a signaling NaN, so max(b, b) quiets it first. */
#define NEON_FLOAT(op, a, b, nan_rule) \
    __extension__({ \
        __auto_type first_ = (a); \
        __auto_type second_ = (b); \
        if ((nan_rule) == NAN_IGNORE) second_ = NEON_ASM("fmax", second_, second_); \
        (nan_rule) == NAN_IGNORE ? NEON_ASM(op "nm", first_, second_) \
                                 : NEON_ASM(op, first_, second_); \
    })
#define simd_fmin(a, b, nan_rule) NEON_FLOAT("fmin", a, b, nan_rule)
#define simd_fmax(a, b, nan_rule) NEON_FLOAT("fmax", a, b, nan_rule)
#define simd_fminmax_relaxed(is_a_better, a, b, is_max) \
    ((is_max) ? simd_fmax(b, a, NAN_PROPAGATE) : simd_fmin(b, a, NAN_PROPAGATE))

/* There is no instruction for 64-bit lanes. */
#define NEON_INTEGER(f, relation, a, b) \
    __extension__({ \
        __auto_type result_ = (a); \
        if (SIMD_SIZE(a) < 8) result_ = SIMD_BINARY(f, a, b, SIMD_SIZE(a), SIMD_SIGNED(a)); \
        else __asm__("bit %0.16b, %1.16b, %2.16b" : "+w"(result_) : "w"(b), "w"((b)relation(a))); \
        result_; \
    })
#define simd_min(a, b) NEON_INTEGER(isa_min, <, a, b)
#define simd_max(a, b) NEON_INTEGER(isa_max, >, a, b)

#define NEON_WIDEN(suffix, type) \
    (half ? (isa_raw)vmovl_high_##suffix((type)v) \
          : (isa_raw)vmovl_##suffix(vget_low_##suffix((type)v)))

INLINE isa_raw isa_widen(isa_raw v, int half, int size, bool is_signed) {
    switch (size) {
    case 1: return is_signed ? NEON_WIDEN(s8, int8x16_t) : NEON_WIDEN(u8, uint8x16_t);
    case 2: return is_signed ? NEON_WIDEN(s16, int16x8_t) : NEON_WIDEN(u16, uint16x8_t);
    default: return is_signed ? NEON_WIDEN(s32, int32x4_t) : NEON_WIDEN(u32, uint32x4_t);
    }
}

INLINE isa_raw isa_widen_float16(isa_raw v, int half) {
    float16x8_t x = (float16x8_t)v;
    return (isa_raw)(half ? vcvt_high_f32_f16(x) : vcvt_f32_f16(vget_low_f16(x)));
}

INLINE isa_raw isa_widen_float32(isa_raw v, int half) {
    float32x4_t x = (float32x4_t)v;
    return (isa_raw)(half ? vcvt_high_f64_f32(x) : vcvt_f64_f32(vget_low_f32(x)));
}

INLINE isa_raw isa_fma(isa_raw a, isa_raw b, isa_raw c, int size) {
    if (size == 4) return (isa_raw)vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b);
    return (isa_raw)vfmaq_f64((float64x2_t)c, (float64x2_t)a, (float64x2_t)b);
}

INLINE isa_raw isa_zip(isa_raw a, isa_raw b, int width, int half) {
    switch (width) {
    case 1: return half ? NEON(vzip2q_u8, uint8x16_t) : NEON(vzip1q_u8, uint8x16_t);
    case 2: return half ? NEON(vzip2q_u16, uint16x8_t) : NEON(vzip1q_u16, uint16x8_t);
    case 4: return half ? NEON(vzip2q_u32, uint32x4_t) : NEON(vzip1q_u32, uint32x4_t);
    default: return half ? NEON(vzip2q_u64, uint64x2_t) : NEON(vzip1q_u64, uint64x2_t);
    }
}

INLINE isa_raw isa_find_zero_bytes(const uint8_t *bools, int size) {
    if (size == 1) return vceqzq_u8(vld1q_u8(bools));
    isa_raw bytes = size == 2   ? (isa_raw)vdupq_n_u64(simd_load(uint64_t, bools))
                    : size == 4 ? (isa_raw)vdupq_n_u32(simd_load(uint32_t, bools))
                                : (isa_raw)vdupq_n_u16(simd_load(uint16_t, bools));
    const isa_raw shuffle_indices =
        (isa_raw){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} / (uint8_t)size;
    return vceqzq_u8(vqtbl1q_u8(bytes, shuffle_indices));
}

INLINE isa_raw isa_narrow_masks(isa_raw a, isa_raw b) { return vuzp1q_u8(a, b); }

#include "simd/vector_masks.h"

#endif
