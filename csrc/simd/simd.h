/* The SIMD API, for the ISA that this unit is compiled for (-DISA_name).

   Vector types give arithmetic, shifts and lane access, and simd/vector.h adds loads, stores and
   loop macros. simd/vector_masks.h specifies comparisons and masks. This file specifies the rest.
   A *block128* is 16 aligned bytes of a vector. Sizes, widths, halves and flags are constants.

   The header of an ISA must define these traits:

     SIMD_BYTES            the width of a vector; 0 for the scalar ISA, whose vectors have one lane
     SIMD_REGISTERS        the number of vectors that a loop may keep live
     SIMD_UNROLL           the number of accumulators that hide the latency of one operation
     SIMD_CONVERTS_INT64   whether a loop that casts 64-bit integers to double vectorizes
     SIMD_PREFERS_FLOAT_MINMAX(size, skips_nans)
                           whether simd_fmin and simd_fmax exist for that case, and are faster
                           than three integer extrema
     SIMD_FALLBACK_ISA     the ISA for rows that are shorter than a vector (not for scalar)

   It may define the optional traits at the end of this file, and

     SIMD_FLOAT16          if it has isa_widen_float16

   It must define the type `isa_raw`, a vector of raw bytes, and for each macro below either the
   macro itself or the isa_ function that the macro calls:

     isa_min, isa_max (a, b, size, is_signed)    isa_widen(v, half, size, is_signed)
     isa_fminmax(a, b, size, is_max, nan_rule)   isa_widen_float32(v, half)
     isa_fminmax_relaxed(a, b, size, is_max)     isa_fma(a, b, c, size)
     isa_accumulate_bytes(sums, v, is_signed)    isa_zip(a, b, width, half)
     isa_accumulate_squares(sums, v)             isa_shift_down_bytes(v, count)
     isa_load_blocks128(address, stride)

   With vector masks it also needs the three functions that simd/vector_masks.h lists. Every ISA
   but the scalar one defines

     simd_table, simd_lookup(table, indices)   a byte shuffle with run-time indices

   These are optional, and a kernel tests for them with #ifdef:

     simd_square_pairwise_add(type, v)   in each 32-bit lane, the sum of the squares of its int16s
     simd_transpose_blocks128(v)         transposes the blocks of SIMD_BYTES / 16 vectors

   SIMD_HAS_SLOW_CROSS_BLOCK_SHUFFLES also requires simd_store_blocks128(address, stride, v).
   simd/compress.h has a section for each architecture, with its mask bits and byte shuffle. */
#ifndef MM_SIMD_SIMD_H
#define MM_SIMD_SIMD_H

#if defined(ISA_scalar)
#include "simd/scalar.h"
#elif defined(ISA_neon) && defined(__aarch64__)
#include "simd/arm/neon64.h"
#elif defined(ISA_neon)
#include "simd/arm/neon32.h"
#elif defined(ISA_sse4)
#include "simd/x86/sse4.h"
#elif defined(ISA_avx2)
#include "simd/x86/avx2.h"
#elif defined(ISA_avx512)
#include "simd/x86/avx512.h"
#else
#error "compile this unit with -DISA_name"
#endif

/* ---- Doubles ---- */

/* GCC would keep a vector of one double in memory between iterations. */
#if SIMD_IS_SCALAR
typedef double double_vec;
#else
typedef SIMD_VECTOR(double) double_vec;
#endif

/* simd_select and simd_select_or_zero for a double_vec. */
#ifndef simd_select_doubles
#define simd_select_doubles(mask, a, b) \
    ((double_vec)simd_select(mask, (SIMD_VECTOR(int64_t))(a), (SIMD_VECTOR(int64_t))(b)))
#define simd_select_doubles_or_zero(mask, a) \
    ((double_vec)simd_select_or_zero(mask, (SIMD_VECTOR(int64_t))(a)))
#endif

/* Rounds each lane of a double_vec to float32, and stores them at an address aligned for those. */
#ifndef simd_store_as_floats
#define simd_store_as_floats(address, v) \
    simd_store(address, \
               __builtin_convertvector(v, float __attribute__((vector_size(SIMD_BYTES / 2)))))
#endif

/* ---- Adjacent vectors ---- */

/* A *run* of vectors is this many adjacent ones, which are cheaper to access together than one by
 * one. */
#ifndef SIMD_RUN_WIDTH
#define SIMD_RUN_WIDTH 1
#endif

/* These move `count` vectors between the array `v` and unaligned memory. */
#ifndef simd_load_vectors
#define simd_load_vectors SIMD_LOAD_EACH
#define simd_store_vectors SIMD_STORE_EACH
#endif

/* The same for an address that is a multiple of the lane size. At any other, a 32-bit Arm CPU must
   move a float through its integer registers. */
#ifndef simd_load_aligned_vectors
#define simd_load_aligned_vectors simd_load_vectors
#define simd_store_aligned_vectors simd_store_vectors
#endif

/* Runs the statement for each run, and then for each single vector, from `index` on that ends by
   `end`. A vector spans `step`. In the statement, the constant `width` counts the vectors. */
#define FOR_EACH_RUN(index, end, step, width, ...) \
    do { \
        for (const int width = SIMD_RUN_WIDTH; index + width * (intptr_t)(step) <= (end); \
             index += width * (step)) \
            __VA_ARGS__ \
        for (const int width = 1; SIMD_RUN_WIDTH > 1 && index + (intptr_t)(step) <= (end); \
             index += (step)) \
            __VA_ARGS__ \
    } while (0)

/* ---- Extrema ---- */

/* Of integer lanes, signed or unsigned as their type is. */
#ifndef simd_min
#define simd_min(a, b) SIMD_BINARY(isa_min, a, b, SIMD_SIZE(a), SIMD_SIGNED(a))
#define simd_max(a, b) SIMD_BINARY(isa_max, a, b, SIMD_SIZE(a), SIMD_SIGNED(a))
#endif

/* IEEE 754-2019 minimum and maximum (-0 < +0) of integer lanes that hold the bits of floats. Use
   them only where SIMD_PREFERS_FLOAT_MINMAX(size, nan_rule == NAN_IGNORE). */
#ifndef simd_fmin
#define simd_fmin(a, b, nan_rule) SIMD_BINARY(isa_fminmax, a, b, SIMD_SIZE(a), false, nan_rule)
#define simd_fmax(a, b, nan_rule) SIMD_BINARY(isa_fminmax, a, b, SIMD_SIZE(a), true, nan_rule)
#endif

/* The min or max of such lanes, for 4 or 8 bytes on every ISA. It returns either of two zeros, and
   anything for a NaN. `is_a_better` is the mask of the comparison, which few ISAs depend on. */
#ifndef simd_fminmax_relaxed
#define simd_fminmax_relaxed(is_a_better, a, b, is_max) \
    SIMD_BINARY(isa_fminmax_relaxed, a, b, SIMD_SIZE(a), is_max)
#endif

/* ---- Widening and arithmetic ---- */

/* Half 0 or 1 of the lanes of `v`, in order, as a vector of `type` with lanes twice as wide. */
#ifndef simd_widen
#define simd_widen(type, v, half) \
    ((type)isa_widen((isa_raw)(v), half, SIMD_SIZE(v), SIMD_SIGNED(v)))
#endif
#ifndef simd_widen_float32
#define simd_widen_float32(type, v, half) ((type)isa_widen_float32((isa_raw)(v), half))
#endif
#define simd_widen_float16(type, v, half) ((type)isa_widen_float16((isa_raw)(v), half))

/* a * b + c on floats or doubles, with one rounding or two. */
#ifndef simd_fma
#define simd_fma(a, b, c) \
    ((__typeof__(c))isa_fma((isa_raw)(a), (isa_raw)(b), (isa_raw)(c), SIMD_SIZE(c)))
#endif

/* sums + v on doubles, in a loop that also widens floats and so competes for the adders. */
#ifndef simd_add_widened
#define simd_add_widened(sums, v) ((sums) + (v))
#endif

/* Adds every byte of `v` to some 32-bit lane of `sums`. */
#ifndef simd_accumulate_bytes
#define simd_accumulate_bytes(sums, v) SIMD_BINARY(isa_accumulate_bytes, sums, v, SIMD_SIGNED(v))
#endif

/* Adds to each 32-bit lane of `sums` the squares of the two halves of that lane in `v`. Each half
   holds a widened byte. */
#ifndef simd_accumulate_squares
#define simd_accumulate_squares(sums, v) \
    ((__typeof__(sums))isa_accumulate_squares((isa_raw)(sums), (isa_raw)(v)))
#endif

/* ---- Shuffles. Of these, the scalar ISA has only simd_pair_bytes. ---- */

/* Alternating groups of `width` bytes from `a` and `b`, out of half 0 or 1 of each block128. For a
   width of 16, out of that half of the vector. */
#define simd_zip(a, b, width, half) SIMD_BINARY(isa_zip, a, b, width, half)

/* A quarter of the bytes, or half of the 16-bit lanes, as 32-bit lanes with the value from `a` in
   the low half and that from `b` in the high half. The lanes are in order, except that with
   SIMD_HAS_SLOW_CROSS_BLOCK_SHUFFLES each block128 is paired separately. */
#ifndef simd_pair_bytes
#define simd_pair_bytes(type, a, b, quarter) \
    ((type)simd_zip(simd_zip(a, b, 1, (quarter) / 2), (__typeof__(a)){0}, 1, (quarter) % 2))
#endif
#ifndef simd_pair_int16
#define simd_pair_int16(a, b, half) simd_zip(a, b, 2, half)
#endif

/* Transposes, in each block128, the square of `count` groups of `width` bytes in the `count`
   vectors of the array `v`. Each round moves one bit of the row index into the group index. */
#define simd_transpose(v, count, width) \
    FOR_UNROLLED (round_, __builtin_ctz(count)) { \
        __typeof__((v)[0]) zipped_[16]; \
        FOR_UNROLLED (i_, count) \
            zipped_[i_] = simd_zip((v)[i_ / 2], (v)[(i_ + (count)) / 2], width, i_ % 2); \
        FOR_UNROLLED (i_, count) (v)[i_] = zipped_[i_]; \
    }

/* Moves bytes [count, 2 * count) of `v` to the front, for a power of two `count`. The other bytes
   are unspecified. */
#define simd_shift_down_bytes(v, count) ((__typeof__(v))isa_shift_down_bytes((isa_raw)(v), count))

/* Loads a vector whose block128s lie `stride` bytes apart. */
#define simd_load_blocks128(type, address, stride) ((type)isa_load_blocks128(address, stride))

/* ---- Hints, which do nothing by default ---- */

/* Keeps the loaded vector `v` in a register. GCC would otherwise load it again for each use, which
   is slow where it straddles two cache lines. */
#ifndef simd_force_register
#define simd_force_register(v) (void)(v)
#endif

/* Hides that `v` was cast from another vector type. GCC would otherwise keep an accumulator in both
   types, and copy it in each iteration. */
#ifndef simd_hide_cast
#define simd_hide_cast(v) (void)(v)
#endif

/* Requests that the loads of the adjacent vectors `a` and `b` be one instruction. */
#ifndef simd_hint_load_pair
#define simd_hint_load_pair(a, b) (void)0
#endif

/* Prefetches the cache line at address + offset, which may be invalid. */
#ifndef simd_prefetch
#define simd_prefetch(address, offset) ((void)(address), (void)(offset))
#endif

/* ---- Optional traits, which are 0 by default ---- */

/* Vectors of float32 do not follow IEEE 754, so a kernel must not compute on them or compare them.
   Vectors of doubles and 64-bit comparisons are correct but slow. The tier has no units for 64-bit
   elements, compares floats as integers, and takes float sums from SIMD_FALLBACK_ISA. */
#ifndef SIMD_IS_INTEGER_ONLY
#define SIMD_IS_INTEGER_ONLY 0
#endif

/* The scalar ISA of a 32-bit CPU: a 64-bit lane takes two of its few integer registers. */
#ifndef SIMD_SPLITS_INT64
#define SIMD_SPLITS_INT64 0
#endif

/* For 4 and 8 bytes, simd_fmin and simd_fmax are one instruction, which simd_fminmax_relaxed is
   too. With NAN_IGNORE, they return `a` if both operands are NaN, whatever its sign. */
#ifndef SIMD_HAS_IEEE_MINMAX
#define SIMD_HAS_IEEE_MINMAX 0
#endif

/* Comparing unsigned lanes is as cheap as comparing signed ones. */
#ifndef SIMD_COMPARES_UNSIGNED
#define SIMD_COMPARES_UNSIGNED 0
#endif

/* simd_select is one instruction, although a mask is a vector. */
#ifndef SIMD_HAS_BIT_SELECT
#define SIMD_HAS_BIT_SELECT 0
#endif

/* A mask has one bit for each lane, and simd_select is free. */
#ifndef SIMD_HAS_MASK_REGISTERS
#define SIMD_HAS_MASK_REGISTERS 0
#endif

/* Moving bytes between the block128s of a vector is slow. */
#ifndef SIMD_HAS_SLOW_CROSS_BLOCK_SHUFFLES
#define SIMD_HAS_SLOW_CROSS_BLOCK_SHUFFLES 0
#endif

/* simd_widen_float32 costs little beside the arithmetic on its result. */
#ifndef SIMD_HAS_FAST_FLOAT32_WIDENING
#define SIMD_HAS_FAST_FLOAT32_WIDENING 0
#endif

#endif
