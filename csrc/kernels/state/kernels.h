/* The interface of the kernels that initialize, merge and finalize states. */
#ifndef MM_KERNELS_STATE_KERNELS_H
#define MM_KERNELS_STATE_KERNELS_H

#include "state/state.h"

typedef struct mm_state_kernels mm_state_kernels;

typedef struct {
    mm_state state;
    intptr_t count; /* of slices */
    const mm_outputs *outputs;
    const mm_output *output;
    const mm_state_kernels *result_kernels; /* those of output->type */
    char *dst;                              /* `count` contiguous, unaligned results */
    char *scratch;                          /* all but the last array of MM_SCRATCH_BYTES(count) */
} mm_finalize_args;

/* Returns whether a result overflowed. An empty slice gets the op's identity or NaN if it has
   one, and otherwise any value. */
typedef bool mm_finalize_fn(const mm_finalize_args *args);

struct mm_state_kernels {
    mm_value nan; /* the NaN or NaT that results have */

    /* These act on `fields` of `count` entries. A merge adds `index_offset` to the indices
       of src. */
    void (*init)(mm_state state, mm_field_set fields, intptr_t count);
    void (*merge)(mm_state dst, mm_state src, mm_field_set fields, intptr_t count,
                  int64_t index_offset);

    /* Sets is_empty[i] to whether slice i has fewer than MAX(min_count, 1) valid elements, and
       returns whether any has. mm_get_required_fields() includes the fields that this needs. */
    bool (*find_empty_slices)(uint8_t *is_empty, mm_state state, intptr_t count, int64_t min_count);

    mm_finalize_fn *finalize[MM_OP_COUNT];

    /* Conversions to this type. Floats have the first, and round. The other types have the second,
       and return whether they clamped a value; if `high` is NULL, `low` is signed. */
    void (*from_doubles)(char *dst, const double *values, intptr_t count);
    bool (*from_int128)(char *dst, const uint64_t *low, const int64_t *high, intptr_t count);
};

#endif
