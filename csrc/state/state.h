/* Where a state keeps its fields. */
#ifndef MM_STATE_STATE_H
#define MM_STATE_STATE_H

#include "state/fields.h"

typedef struct {
    mm_type type; /* of the input */
    mm_field_set fields;
    intptr_t capacity; /* entries in each field */
    size_t bytes;
    size_t offsets[MM_FIELD_COUNT];
} mm_state_layout;

/* The entries of a state from entry `first` on. */
typedef struct {
    char *memory;
    const mm_state_layout *layout;
    intptr_t first;
} mm_state;

INLINE bool mm_has_field(mm_state state, mm_field field) {
    return state.layout->fields & BIT(field);
}

INLINE char *mm_get_field_bytes(mm_state state, mm_field field, size_t entry_size) {
    MM_ASSERT(mm_has_field(state, field));
    return state.memory + state.layout->offsets[field] + state.first * entry_size;
}

/* The array of a field, whose entries have the C type `type`. */
#define MM_GET_FIELD(type, state, field) ((type *)mm_get_field_bytes(state, field, sizeof(type)))

INLINE mm_state mm_advance_state(mm_state state, intptr_t entry_count) {
    state.first += entry_count;
    return state;
}

INLINE int mm_get_bytes_per_slice(mm_type type, mm_field_set fields) {
    int bytes = 0;
    FOR_EACH_BIT (field, fields) bytes += mm_get_field_size(type, field);
    return bytes;
}

/* Each field takes an odd number of cache lines, so that adjacent ones are never a multiple of
   4 KiB apart: loads from one would wait for stores to the other. */
INLINE void mm_init_state_layout(mm_state_layout *layout, mm_type type, mm_field_set fields,
                                 intptr_t capacity, size_t header_bytes) {
    size_t bytes = header_bytes;
    FOR_EACH_BIT (field, fields) {
        layout->offsets[field] = bytes;
        bytes +=
            round_up_to_cache_line((size_t)capacity * mm_get_field_size(type, field)) | CACHE_LINE;
    }
    layout->type = type;
    layout->fields = fields;
    layout->capacity = capacity;
    layout->bytes = bytes;
}

/* Kernels and finalizers get a scratch of this many arrays, with 8 bytes for each slice. Each array
   has one spare cache line, which keeps them out of each other's cache sets. */
enum { MM_SCRATCH_ARRAY_COUNT = 4 };
#define MM_SCRATCH_STRIDE(slice_count) (((size_t)(slice_count) + 15) / 8 * CACHE_LINE)
#define MM_SCRATCH_BYTES(slice_count) (MM_SCRATCH_ARRAY_COUNT * MM_SCRATCH_STRIDE(slice_count))

#endif
