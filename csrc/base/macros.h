/* Macros and integer helpers that every layer uses. */
#ifndef MM_BASE_MACROS_H
#define MM_BASE_MACROS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "mm_value and pickles are little-endian");

#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || defined(__ASSOCIATIVE_MATH__) || \
    defined(__NO_SIGNED_ZEROS__) || defined(__RECIPROCAL_MATH__)
#error "minmax needs IEEE 754 arithmetic: compile it without -ffast-math and the flags it implies"
#endif

#define INLINE static inline __attribute__((always_inline))
#define NOINLINE static __attribute__((noinline, unused))

/* A precondition or invariant, which the sanitizer and fuzz builds check. */
#ifdef MM_ENABLE_ASSERTIONS
#undef NDEBUG
#include <assert.h>
#define MM_ASSERT(condition) assert(condition)
#else
#define MM_ASSERT(condition) ((void)sizeof(!(condition)))
#endif

#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(x, low, high) MAX(low, MIN(x, high))
#define BIT(index) ((uint64_t)1 << (index))

/* Visits the index of each set bit, lowest first. */
#define FOR_EACH_BIT(index, bits) \
    for (uint64_t index##_rest_ = (bits), index; \
         index##_rest_ && (index = __builtin_ctzll(index##_rest_), true); \
         index##_rest_ &= index##_rest_ - 1)

enum { CACHE_LINE = 64, KIB = 1024, MIB = 1024 * KIB };

/* For n >= 0 and divisor > 0. The common case n <= divisor needs no division. */
INLINE intptr_t ceil_div(intptr_t n, intptr_t divisor) {
    return n <= divisor ? n > 0 : (n - 1) / divisor + 1;
}

/* Where range `index` begins when `length` items are split into `range_count` near-equal ranges. */
INLINE intptr_t mm_get_range_begin(intptr_t length, intptr_t index, intptr_t range_count) {
    if (range_count == 1) return index * length;
    return length / range_count * index + MIN(index, length % range_count);
}

/* The length of the fewest equal pieces of `length` that have at most `max_length` items. */
INLINE intptr_t mm_compute_split_length(intptr_t length, intptr_t max_length) {
    if (length <= max_length) return length;
    return ceil_div(length, ceil_div(length, MAX(max_length, 1)));
}

INLINE size_t round_up_to_cache_line(size_t bytes) {
    return (bytes + CACHE_LINE - 1) & ~(size_t)(CACHE_LINE - 1);
}

INLINE int64_t abs64(int64_t x) { return x < 0 ? -x : x; }

#endif
