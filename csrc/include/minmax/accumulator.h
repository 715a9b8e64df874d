/* Accumulators: states that outlive a call, with an entry for each slice in C order. Any number of
   threads may use one at once, and a call that fails does not change what it has accumulated. */
#ifndef MINMAX_ACCUMULATOR_H
#define MINMAX_ACCUMULATOR_H

#include "minmax/ops.h"

typedef struct mm_accumulator mm_accumulator;

/* Only the `op` and the `type` of each output matter. Both functions return NULL if there is no
   memory. */
mm_accumulator *mm_create_accumulator(mm_type type, intptr_t slice_count,
                                      const mm_outputs *outputs);
mm_accumulator *mm_copy_accumulator(const mm_accumulator *accumulator);
void mm_destroy_accumulator(mm_accumulator *accumulator);

/* Adds a chunk that has the accumulator's type and slice count. An update or a merge that would
   pass 2^53 elements in a slice is MM_ERROR_OVERFLOW. */
mm_status mm_update_accumulator(mm_accumulator *accumulator, const mm_input *chunk);

/* The entry for small chunks, which never waits for another thread. Returns false, and changes
   nothing, where the chunk needs mm_update_accumulator. */
bool mm_try_update_accumulator(mm_accumulator *accumulator, const mm_input *chunk);

/* `src` is not `dst`, and has the same type, slice count and outputs. */
mm_status mm_merge_accumulators(mm_accumulator *dst, const mm_accumulator *src);

/* Writes contiguous outputs. MM_ERROR_OUT_OF_RANGE means that an intermediate value of output
   `failed_index` left the range of float64. */
mm_status mm_finalize_accumulator(const mm_accumulator *accumulator, mm_outputs *outputs);

/* ---- Serialization ---- */

enum { MM_MAX_STORED_FIELDS = 64 };

typedef struct {
    const char *name; /* as in minmax/ops.def */
    int width;        /* the bytes of one entry */
    const char *data; /* an entry for each slice, with no alignment */
} mm_stored_field;

typedef struct {
    int64_t reduction_length;
    bool has_exclusions;    /* whether some chunk had a filter */
    unsigned fp_exceptions; /* the MM_FP_ flags that float64 chunks and merges raised */
    int field_count;
    mm_stored_field fields[MM_MAX_STORED_FIELDS];
} mm_accumulator_contents;

/* The `data` of each field is valid until the accumulator next changes. */
void mm_export_accumulator(const mm_accumulator *accumulator, mm_accumulator_contents *contents);

/* Copies `contents` to a new accumulator that no other thread uses. The entries may have any bytes.
   Fields, widths or a length that its outputs cannot have are MM_ERROR_OUT_OF_RANGE. */
mm_status mm_import_accumulator(mm_accumulator *accumulator,
                                const mm_accumulator_contents *contents);

#endif
