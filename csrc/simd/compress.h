/* Compression and partition of a vector's lanes by a mask. Both are table-driven shuffles of one
   segment at a time: at most 8 lanes and 32 bytes. */
#ifndef MM_SIMD_COMPRESS_H
#define MM_SIMD_COMPRESS_H

#include "simd/compress_tables.h"
#include "simd/simd.h"

/* A uint64_t whose bit i is lane i of `mask`, a mask for the vector type `type`. */
#if SIMD_IS_SCALAR
#define simd_get_mask_bits(type, mask) ((uint64_t)((mask)[0] & 1))
#elif SIMD_HAS_MASK_REGISTERS
#define simd_get_mask_bits(type, mask) ((uint64_t)(SIMD_MASK(type))(mask))
#else
#define simd_get_mask_bits(type, mask) isa_get_mask_bits((isa_raw)(mask), SIMD_SIZE((type){0}))
#endif

/* Whether any lane of `mask` is set, and whether any is clear. */
#if SIMD_IS_SCALAR || SIMD_HAS_MASK_REGISTERS
#define simd_is_any_set(type, mask) (simd_get_mask_bits(type, mask) != 0)
#define simd_is_any_clear(type, mask) simd_is_any_set(type, ~(mask))
#else
#define simd_is_any_set(type, mask) (isa_get_byte_flags((isa_raw)(mask)) != 0)
#define simd_is_any_clear(type, mask) (isa_get_byte_flags((isa_raw)(mask)) != ISA_ALL_BYTE_FLAGS)
#endif

/* Whether any lane is clear in both of two masks that have no set lane in common. */
#if defined(__ARM_NEON) && !SIMD_IS_SCALAR
#define simd_is_any_clear_in_both(type, a, b) \
    (SIMD_SIZE((type){0}) == 1 \
         ? simd_is_any_clear(type, (isa_raw)(a) | (isa_raw)(b)) \
         : vget_lane_u64((uint64x1_t)vaddhn_u16((uint16x8_t)(a), (uint16x8_t)(b)), 0) != \
               ISA_ALL_BYTE_FLAGS)
#else
#define simd_is_any_clear_in_both(type, a, b) simd_is_any_clear(type, (a) | (b))
#endif

/* simd_compress stores the lanes of `v` whose bit is set in `bits` at `address`, in order, and
   returns their number. No other bit may be set. It may overwrite a whole vector there.

   simd_partition also stores the other lanes so that they end at `back_end`. It may overwrite a
   whole vector after `front` and before `back_end`; those two must be the same or not overlap.

   Each pointer has the type of a lane. */
#if SIMD_IS_SCALAR
#define simd_compress(address, v, bits) (*(address) = (v)[0], (intptr_t)(bits))
#define simd_partition(front, back_end, v, bits) \
    ((back_end)[-1] = (v)[0], simd_compress(front, v, bits))
#else
#define simd_compress(address, v, bits) \
    __extension__({ \
        const __auto_type lanes_ = (v); \
        store_segments((char *)(address), NULL, false, (const char *)&lanes_, bits, SIMD_SIZE(v)); \
    })
#define simd_partition(front, back_end, v, bits) \
    __extension__({ \
        const __auto_type lanes_ = (v); \
        store_segments((char *)(front), (char *)(back_end), true, (const char *)&lanes_, bits, \
                       SIMD_SIZE(v)); \
    })

/* ---- The implementation. isa_get_byte_flags has one or more bits for each byte of a mask. ---- */

#ifdef __ARM_NEON
#ifdef __aarch64__
INLINE uint64_t isa_get_mask_bits(isa_raw mask, int size) {
    if (size == 8) return vaddvq_u64((uint64x2_t)mask & (uint64x2_t){1, 2});
    if (size == 4) return vaddvq_u32((uint32x4_t)mask & (uint32x4_t){1, 2, 4, 8});
    if (size == 2) return vaddvq_u16((uint16x8_t)mask & (uint16x8_t){1, 2, 4, 8, 16, 32, 64, 128});
    const isa_raw bits = mask & (isa_raw)vdupq_n_u64(0x8040201008040201);
    return vaddvq_u16((uint16x8_t)vzip1q_u8(bits, vextq_u8(bits, bits, 8)));
}
#else
/* The multiplication adds one distinct bit of each lane into the top lane. */
INLINE uint64_t gather_lane_bits(uint64_t lanes, int lane_bits) {
    if (lane_bits == 8) return (lanes & 0x8040201008040201) * 0x0101010101010101 >> 56;
    if (lane_bits == 16) return (lanes & 0x0008000400020001) * 0x0001000100010001 >> 48;
    return lanes >> 31 & 3;
}

INLINE uint64_t isa_get_mask_bits(isa_raw mask, int size) {
    const uint64x2_t halves = (uint64x2_t)mask;
    if (size == 1) return gather_lane_bits(halves[0], 8) | gather_lane_bits(halves[1], 8) << 8;
    return gather_lane_bits(vget_lane_u64((uint64x1_t)vmovn_u16((uint16x8_t)mask), 0), 4 * size);
}
#endif

#define ISA_ALL_BYTE_FLAGS UINT64_MAX

INLINE uint64_t isa_get_byte_flags(isa_raw mask) {
    return vget_lane_u64((uint64x1_t)vshrn_n_u16((uint16x8_t)mask, 4), 0);
}

#define shuffle_block128 simd_lookup
#define count_segment_bits(bits) mm_byte_popcounts[bits]
typedef uint8x16_t block128;
#else
#if !SIMD_HAS_MASK_REGISTERS
INLINE uint64_t isa_get_mask_bits(isa_raw mask, int size) {
    if (size == 1) return (uint32_t)X86(movemask_epi8)(mask);
    if (size == 4) return (uint32_t)X86(movemask_ps)((x86_f32)mask);
    if (size == 8) return (uint32_t)X86(movemask_pd)((x86_f64)mask);
    const __m128i high_block = SIMD_BYTES == 32 ? x86_get_half(mask, 1) : (__m128i){0};
    return (uint32_t)_mm_movemask_epi8(_mm_packs_epi16(x86_get_half(mask, 0), high_block));
}

#define ISA_ALL_BYTE_FLAGS (UINT32_MAX >> (32 - SIMD_BYTES))

INLINE uint32_t isa_get_byte_flags(isa_raw mask) { return (uint32_t)X86(movemask_epi8)(mask); }
#endif

#define shuffle_block128 _mm_shuffle_epi8
#define count_segment_bits __builtin_popcount
typedef __m128i block128;
#endif

/* Writes the segment at lanes + offset to `dst`, starting with the lanes that `bits` selects. */
INLINE void shuffle_segment(char *dst, const char *lanes, int offset, uint64_t bits, int size) {
    const char *segment = lanes + offset;
#if SIMD_BYTES >= 32
    if (size >= 4) {
        const __m256i indices =
            size == 8 ? simd_load(__m256i, mm_partition_64x4[bits])
                      : _mm256_cvtepu8_epi32((__m128i){simd_load(int64_t, mm_partition_8x8[bits])});
        simd_store(dst, _mm256_permutevar8x32_epi32(simd_load(__m256i, segment), indices));
        return;
    }
#endif
    if (size == 1) {
        typedef uint64_t halves __attribute__((vector_size(16)));
        const block128 block = simd_load(block128, segment - offset % 16);
        const halves indices = (halves){simd_load(uint64_t, mm_partition_8x8[bits])} |
                               offset % 16 * (UINT64_MAX / 255);
        simd_store(dst, ((halves)shuffle_block128(block, (block128)indices))[0]);
        return;
    }
    const block128 indices = size == 2   ? simd_load(block128, mm_partition_16x8[bits])
                             : size == 4 ? simd_load(block128, mm_partition_32x4[bits])
                                         : simd_load(block128, mm_partition_64x2[bits]);
    simd_store(dst, shuffle_block128(simd_load(block128, segment), indices));
}

INLINE intptr_t store_segments(char *front, char *back_end, bool stores_back, const char *lanes,
                               uint64_t bits, int size) {
    const int segment_lanes = MIN(SIMD_LANES(size), size == 8 ? 4 : 8);
    const int segment_bytes = segment_lanes * size;
    intptr_t front_count = 0;
    FOR_UNROLLED (i, SIMD_LANES(size) / segment_lanes) {
        const bool is_last = (i + 1) * segment_lanes == SIMD_LANES(size);
        const uint64_t segment_bits =
            bits >> i * segment_lanes & (is_last ? UINT64_MAX : BIT(segment_lanes) - 1);
        char shuffled[32];
        shuffle_segment(shuffled, lanes, i * segment_bytes, segment_bits, size);
        memcpy(front + front_count * size, shuffled, segment_bytes);
        if (stores_back)
            memcpy(back_end + front_count * size - (i + 1) * segment_bytes, shuffled,
                   segment_bytes);
        front_count += count_segment_bits(segment_bits);
    }
    return front_count;
}
#endif

#endif
