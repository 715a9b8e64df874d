/* Symbol names in a kernel unit. setup.py compiles each kernels/FAMILY/table.c once for each ISA
   tier and element type, and each kernels/FAMILY/untyped.c once for each tier. For example, the
   flags -DISA=avx2 -DISA_avx2 -DELEMENT=float32 give the table mm_FAMILY_kernels_avx2_float32. */
#ifndef MM_KERNELS_COMMON_TABLE_H
#define MM_KERNELS_COMMON_TABLE_H

#include "simd/simd.h"

#define WITH_SUFFIX(name, suffix) PASTE(PASTE(name, _), suffix)

/* A symbol that the units of one tier share. */
#define ISA_SYMBOL(name) WITH_SUFFIX(name, ISA)

#define KERNEL_TABLE_FOR(family, isa, element) \
    WITH_SUFFIX(WITH_SUFFIX(mm_##family##_kernels, isa), element)
#define KERNEL_TABLE(family) KERNEL_TABLE_FOR(family, ISA, ELEMENT)

/* The same element type in the next narrower tier. The scalar tier has none. */
#ifdef SIMD_FALLBACK_ISA
#define DECLARE_NARROWER_TABLE(family) \
    extern const mm_##family##_kernels KERNEL_TABLE_FOR(family, SIMD_FALLBACK_ISA, ELEMENT)
#define NARROWER_TABLE(family) (&KERNEL_TABLE_FOR(family, SIMD_FALLBACK_ISA, ELEMENT))
#else
#define DECLARE_NARROWER_TABLE(family) extern const mm_##family##_kernels KERNEL_TABLE(family)
#define NARROWER_TABLE(family) NULL
#endif

#endif
