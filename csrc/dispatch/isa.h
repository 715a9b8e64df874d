/* The ISA in use, and the lookup of its kernel tables. */
#ifndef MM_DISPATCH_ISA_H
#define MM_DISPATCH_ISA_H

#include <stdatomic.h>

#include "dispatch/tiers.h"
#include "kernels/copy/kernels.h"
#include "kernels/state/kernels.h"

#define MM_TIER_ENUMERATOR(unused, tier, ...) MM_TIER_##tier,
typedef enum { MM_FOR_EACH_TIER(MM_TIER_ENUMERATOR, _) MM_TIER_COUNT } mm_tier;

typedef struct {
    const char *name;
    unsigned required_cpu_flags;
    const mm_copy_kernels *copy_kernels;
    uint8_t tiers[MM_TYPE_COUNT]; /* the mm_tier that has the kernels of each element type */
} mm_isa;

extern const mm_isa *_Atomic mm_active_isa;

/* Another thread may change it, so a call reads it once. */
INLINE const mm_isa *mm_get_active_isa(void) {
    return atomic_load_explicit(&mm_active_isa, memory_order_relaxed);
}

void mm_init_isas(void);

#define MM_DECLARE_TABLE(family, tier, type, element) \
    extern const mm_##family##_kernels mm_##family##_kernels_##tier##_##element;
#define MM_DECLARE_TIER_TABLES(family, tier, name, flags, base, for_each_type) \
    for_each_type(MM_DECLARE_TABLE, family, tier)
#define MM_LIST_TABLE(family, tier, type, element) \
    [MM_TIER_##tier][type] = &mm_##family##_kernels_##tier##_##element,
#define MM_LIST_TIER_TABLES(family, tier, name, flags, base, for_each_type) \
    for_each_type(MM_LIST_TABLE, family, tier)

/* Defines mm_get_FAMILY_kernels(isa, type), which returns the mm_FAMILY_kernels that
   kernels/FAMILY/table.c defines. */
#define MM_DEFINE_KERNEL_LOOKUP(family) \
    MM_FOR_EACH_TIER(MM_DECLARE_TIER_TABLES, family) \
    INLINE const mm_##family##_kernels *mm_get_##family##_kernels(const mm_isa *isa, \
                                                                  mm_type type) { \
        static const mm_##family##_kernels *const tables[MM_TIER_COUNT][MM_TYPE_COUNT] = { \
            MM_FOR_EACH_TIER(MM_LIST_TIER_TABLES, family)}; \
        return tables[isa->tiers[type]][type]; \
    }

MM_DEFINE_KERNEL_LOOKUP(state)

#endif
