/* The window kernels for 8-byte planes, which the element types of one ISA tier share. */
#ifndef MM_KERNELS_WINDOW_UNTYPED_H
#define MM_KERNELS_WINDOW_UNTYPED_H

#include "kernels/common/table.h"
#include "kernels/window/kernels.h"

/* An integer-only tier can add 8-byte integers, and takes the other kernels from its fallback. */
#if SIMD_IS_INTEGER_ONLY
#define ISA_OR_FALLBACK_SYMBOL(name) WITH_SUFFIX(name, SIMD_FALLBACK_ISA)
#else
#define ISA_OR_FALLBACK_SYMBOL ISA_SYMBOL
#endif

#define pair_min_monoid ISA_OR_FALLBACK_SYMBOL(mm_pair_min_monoid)
#define ordered_pair_min_monoid ISA_OR_FALLBACK_SYMBOL(mm_ordered_pair_min_monoid)
#define int64_add_monoid ISA_SYMBOL(mm_int64_add_monoid)
#define int128_add_monoid ISA_OR_FALLBACK_SYMBOL(mm_int128_add_monoid)
#define float_add_monoid ISA_OR_FALLBACK_SYMBOL(mm_float_add_monoid)
#define moments_monoid ISA_OR_FALLBACK_SYMBOL(mm_moments_monoid)
#define centered_moments_monoid ISA_OR_FALLBACK_SYMBOL(mm_centered_moments_monoid)
#define add_index_offset ISA_SYMBOL(mm_add_index_offset)

extern const mm_monoid pair_min_monoid, ordered_pair_min_monoid, int64_add_monoid,
    int128_add_monoid, float_add_monoid, moments_monoid, centered_moments_monoid;

void add_index_offset(int64_t *dst, const int64_t *src, intptr_t count, int64_t offset);

#endif
