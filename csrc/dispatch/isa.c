#include "dispatch/isa.h"

#include "minmax/library.h"

#define DECLARE_COPY_KERNELS(unused, tier, ...) extern const mm_copy_kernels mm_copy_kernels_##tier;
MM_FOR_EACH_TIER(DECLARE_COPY_KERNELS, _)

#define TYPE_BIT(unused, type, element) | BIT(type)
#define DEFINE_TIER(unused, tier, name, cpu_flags, base, for_each_type) \
    [MM_TIER_##tier] = {{name, cpu_flags, &mm_copy_kernels_##tier, {0}}, \
                        MM_TIER_##base, \
                        0 for_each_type(TYPE_BIT, _)},

static struct {
    mm_isa isa;
    mm_tier base;
    uint64_t types;
} tiers[MM_TIER_COUNT] = {MM_FOR_EACH_TIER(DEFINE_TIER, _)};

static const mm_isa *available_isas[MM_TIER_COUNT + 1]; /* best first, then NULL */
const mm_isa *_Atomic mm_active_isa;

static mm_tier find_tier_with_type(mm_tier tier, mm_type type) {
    while (!(tiers[tier].types & BIT(type))) tier = tiers[tier].base;
    return tier;
}

void mm_init_isas(void) {
    const unsigned cpu_flags = mm_detect_cpu_flags();
    int available_count = 0;
    for (mm_tier tier = 0; tier < MM_TIER_COUNT; tier++) {
        mm_isa *isa = &tiers[tier].isa;
        for (mm_type type = 0; type < MM_TYPE_COUNT; type++)
            isa->tiers[type] = (uint8_t)find_tier_with_type(tier, type);
        if (!(isa->required_cpu_flags & ~cpu_flags)) available_isas[available_count++] = isa;
    }
    mm_set_isa_index(0);
}

const char *mm_get_isa_name(int isa_index) {
    return available_isas[isa_index] ? available_isas[isa_index]->name : NULL;
}

void mm_set_isa_index(int isa_index) { atomic_store(&mm_active_isa, available_isas[isa_index]); }

int mm_get_isa_index(void) {
    const mm_isa *isa = mm_get_active_isa();
    int isa_index = 0;
    while (available_isas[isa_index] != isa) isa_index++;
    return isa_index;
}
