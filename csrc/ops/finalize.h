/* Between outputs and states: the fields that outputs require, and the results that fields give.
   Reductions, bins, windows, groups and accumulators all end here. */
#ifndef MM_OPS_FINALIZE_H
#define MM_OPS_FINALIZE_H

#include "dispatch/isa.h"

#define MM_KEY_FIELDS (MM_FIELD_BIT(MIN_KEY) | MM_FIELD_BIT(MAX_KEY))

/* The fields that `outputs` require for slices of at most `max_length` elements. With
   `may_be_empty`, they also identify the empty slices. */
mm_field_set mm_get_required_fields(mm_type type, const mm_outputs *outputs, bool may_be_empty,
                                    int64_t max_length);

/* The array of a scratch that mm_finalize_output leaves to its caller. */
INLINE char *mm_get_spare_scratch(char *scratch, intptr_t count) {
    return scratch + (MM_SCRATCH_ARRAY_COUNT - 1) * MM_SCRATCH_STRIDE(count);
}

/* Writes `count` contiguous results of outputs->items[index] to `dst`, and applies its empty
   policy. `scratch` has MM_SCRATCH_BYTES(count). */
mm_status mm_finalize_output(const mm_isa *isa, mm_state state, intptr_t count, bool may_be_empty,
                             const mm_outputs *outputs, int index, char *dst, char *scratch);

/* Applies the empty policy of `output` to `count` contiguous results. `is_empty` has a 0 or a 1 for
   each, and at least one 1. */
mm_status mm_fill_empty_slices(const mm_isa *isa, const mm_output *output, char *dst,
                               const uint8_t *is_empty, intptr_t count);

/* 63 bits hold this many 32-bit integers, or squares of 16-bit ones. */
#define MM_MAX_INT64_SUM_LENGTH ((int64_t)1 << 30)

INLINE bool mm_has_float64_output(const mm_outputs *outputs) {
    for (int i = 0; i < outputs->count; i++) {
        if (outputs->items[i].type == MM_FLOAT64) return true;
    }
    return false;
}

#endif
