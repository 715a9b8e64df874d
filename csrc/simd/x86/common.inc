/* The code that SSE4, AVX2 and AVX-512 share. The including header defines isa_raw, X86(name),
   which is the intrinsic at its width, and the x86_ helpers that differ between them. */

#ifndef simd_force_register
#define simd_force_register(v) __asm__("" : "+v"(v))
#endif

/* Three operations for each load are enough to starve the hardware prefetcher of requests. This is
   assembly because the intrinsic may get an index register, which slows a loop over L2 by 25%. */
#define simd_prefetch(address, offset) \
    __extension__({ \
        if (__builtin_constant_p(offset)) \
            __asm__ volatile("prefetcht0 %c1(%0)" : : "r"(address), "i"(offset)); \
        else __builtin_prefetch((const void *)((uintptr_t)(address) + (offset))); \
    })

#if SIMD_BYTES < 64
#define simd_select(mask, a, b) SIMD_BINARY(x86_blend, b, a, (isa_raw)(mask))
#endif

typedef SIMD_VECTOR(int64_t) x86_i64;
typedef SIMD_VECTOR(uint64_t) x86_u64;
typedef SIMD_VECTOR(float) x86_f32;
typedef SIMD_VECTOR(double) x86_f64;

#if SIMD_BYTES == 64
typedef __m512i simd_table;
#define simd_lookup(table, indices) _mm512_permutexvar_epi8(indices, table)
#else
typedef __m128i simd_table;
#define simd_lookup _mm_shuffle_epi8
#endif

#define X86_EXTREMUM(op) \
    switch (size) { \
    case 1: return is_signed ? X86(op##_epi8)(a, b) : X86(op##_epu8)(a, b); \
    case 2: return is_signed ? X86(op##_epi16)(a, b) : X86(op##_epu16)(a, b); \
    case 4: return is_signed ? X86(op##_epi32)(a, b) : X86(op##_epu32)(a, b); \
    }

#if SIMD_BYTES == 64
#define X86_EXTREMUM64(op, relation) (is_signed ? X86(op##_epi64)(a, b) : X86(op##_epu64)(a, b))
#else
#define X86_EXTREMUM64(op, relation) \
    x86_blend( \
        b, a, \
        (isa_raw)(is_signed ? (x86_i64)a relation(x86_i64) b : (x86_u64)a relation(x86_u64) b))
#endif

INLINE isa_raw isa_min(isa_raw a, isa_raw b, int size, bool is_signed) {
    X86_EXTREMUM(min)
    return X86_EXTREMUM64(min, <);
}

INLINE isa_raw isa_max(isa_raw a, isa_raw b, int size, bool is_signed) {
    X86_EXTREMUM(max)
    return X86_EXTREMUM64(max, >);
}

#define X86_FLOAT_EXTREMUM(type, suffix) \
    (isa_raw)(is_max ? X86(max_##suffix)((type)a, (type)b) : X86(min_##suffix)((type)a, (type)b))

INLINE isa_raw isa_fminmax_relaxed(isa_raw a, isa_raw b, int size, bool is_max) {
    return size == 4 ? X86_FLOAT_EXTREMUM(x86_f32, ps) : X86_FLOAT_EXTREMUM(x86_f64, pd);
}

#if SIMD_BYTES < 64
/* For float64 only. The instructions return their second operand for two zeros or any NaN. Both
   operand orders together cover every case, but the sign alone is cheaper to merge bitwise. */
INLINE isa_raw x86_merge_sign(isa_raw v, isa_raw other, bool is_max) {
    return is_max ? v & (other | INT64_MAX) : v | (other & INT64_MIN);
}

INLINE isa_raw isa_fminmax(isa_raw a, isa_raw b, int size, bool is_max, simd_nan_rule nan_rule) {
    if (nan_rule == NAN_IGNORE) b = x86_blend(b, a, x86_compare_unordered((x86_f64)b, (x86_f64)b));
    const isa_raw result = isa_fminmax_relaxed(a, b, size, is_max);
    if (nan_rule != NAN_PROPAGATE) return x86_merge_sign(result, a, is_max);
    if (!is_max) return result | isa_fminmax_relaxed(b, a, size, false);
    return x86_merge_sign(result, a, true) | x86_compare_unordered((x86_f64)a, (x86_f64)b);
}
#endif

#if SIMD_BYTES > 16
/* Unlike the intrinsic, this lets GCC load the half alone. */
INLINE x86_half_raw x86_get_half(isa_raw v, int half) {
    const union {
        isa_raw vector;
        x86_half_raw halves[2];
    } parts = {v};
    return parts.halves[half];
}
#endif

INLINE isa_raw isa_widen(isa_raw v, int half, int size, bool is_signed) {
    __auto_type lanes = x86_get_half(v, half);
    switch (size) {
    case 1: return is_signed ? X86(cvtepi8_epi16)(lanes) : X86(cvtepu8_epi16)(lanes);
    case 2: return is_signed ? X86(cvtepi16_epi32)(lanes) : X86(cvtepu16_epi32)(lanes);
    default: return is_signed ? X86(cvtepi32_epi64)(lanes) : X86(cvtepu32_epi64)(lanes);
    }
}

INLINE isa_raw isa_widen_float32(isa_raw v, int half) {
    return (isa_raw)X86(cvtps_pd)((x86_half_floats)x86_get_half(v, half));
}

#if SIMD_BYTES > 16
#define SIMD_FLOAT16 1

INLINE isa_raw isa_widen_float16(isa_raw v, int half) {
    return (isa_raw)X86(cvtph_ps)(x86_get_half(v, half));
}

INLINE isa_raw isa_fma(isa_raw a, isa_raw b, isa_raw c, int size) {
    if (size == 4) return (isa_raw)X86(fmadd_ps)((x86_f32)a, (x86_f32)b, (x86_f32)c);
    return (isa_raw)X86(fmadd_pd)((x86_f64)a, (x86_f64)b, (x86_f64)c);
}

/* Zen converts floats in its adders. A multiplication by 1 moves this addition to idle pipes. */
INLINE isa_raw isa_add_widened(isa_raw sums, isa_raw v) {
    x86_f64 one = simd_splat(x86_f64, 1);
    simd_force_register(one); /* or Clang turns it back into an addition */
    return isa_fma(v, (isa_raw)one, sums, 8);
}

#define simd_add_widened(sums, v) ((x86_f64)isa_add_widened((isa_raw)(sums), (isa_raw)(v)))
#endif

INLINE isa_raw isa_accumulate_bytes(isa_raw sums, isa_raw v, bool is_signed) {
    if (!is_signed) return X86(add_epi32)(sums, X86(sad_epu8)(v, (isa_raw){0}));
    isa_raw pairs = X86(maddubs_epi16)(X86(set1_epi8)(1), v);
    return X86(add_epi32)(sums, X86(madd_epi16)(pairs, X86(set1_epi16)(1)));
}

INLINE isa_raw isa_accumulate_squares(isa_raw sums, isa_raw v) {
    return X86(add_epi32)(sums, X86(madd_epi16)(v, v));
}

#define simd_square_pairwise_add(type, v) ((type)X86(madd_epi16)((isa_raw)(v), (isa_raw)(v)))

INLINE isa_raw isa_zip(isa_raw a, isa_raw b, int width, int half) {
    switch (width) {
    case 1: return half ? X86(unpackhi_epi8)(a, b) : X86(unpacklo_epi8)(a, b);
    case 2: return half ? X86(unpackhi_epi16)(a, b) : X86(unpacklo_epi16)(a, b);
    case 4: return half ? X86(unpackhi_epi32)(a, b) : X86(unpacklo_epi32)(a, b);
    case 8: return half ? X86(unpackhi_epi64)(a, b) : X86(unpacklo_epi64)(a, b);
    default: return x86_zip_blocks128(a, b, half);
    }
}

INLINE isa_raw isa_shift_down_bytes(isa_raw v, int count) {
    if (count < 8) return (isa_raw)((x86_u64)v >> 8 * count);
    if (count == 8) return X86(unpackhi_epi64)(v, v);
    return x86_shift_down_blocks128(v, count);
}

#if SIMD_BYTES < 64
INLINE isa_raw isa_find_zero_bytes(const uint8_t *bools, int size) {
    if (size == 1) return X86(cmpeq_epi8)(simd_load(isa_raw, bools), (isa_raw){0});
#if SIMD_BYTES == 32 /* each block128 gets all the bytes, so that no shuffle crosses blocks */
    SIMD_VECTOR(uint8_t) shuffle_indices = {0};
    FOR_UNROLLED (i, SIMD_BYTES) shuffle_indices[i] = (uint8_t)(i / size);
    const isa_raw broadcast = size == 2   ? _mm256_broadcastsi128_si256(simd_load(__m128i, bools))
                              : size == 4 ? _mm256_set1_epi64x(simd_load(int64_t, bools))
                                          : _mm256_set1_epi32(simd_load(int32_t, bools));
    return _mm256_shuffle_epi8(_mm256_cmpeq_epi8(broadcast, (isa_raw){0}),
                               (isa_raw)shuffle_indices);
#else
    int64_t packed = 0;
    memcpy(&packed, bools, SIMD_BYTES / size);
    const __m128i bytes = _mm_cmpeq_epi8((__m128i){packed}, (__m128i){0});
    if (size == 2) return X86(cvtepi8_epi16)(bytes);
    return size == 4 ? X86(cvtepi8_epi32)(bytes) : X86(cvtepi8_epi64)(bytes);
#endif
}

INLINE int isa_find_first_true(isa_raw mask, int size) {
    uint32_t bytes = (uint32_t)X86(movemask_epi8)(mask);
    return (bytes ? __builtin_ctz(bytes) : SIMD_BYTES) / size;
}
#endif
