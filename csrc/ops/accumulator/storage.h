/* The memory of an accumulator: a state that omits what the data so far does not require.

   - A *narrow* field is an integer sum with 2 or 4 bytes for each entry instead of 8.
   - An *implied* field is not stored, because it follows from the rest: the high half of a short
     sum and, while no element is excluded, the count and the key that only identifies empty slices.

   The shared kernels see a block of slices as an ordinary mm_state, through mm_read_block and
   mm_write_block. While reduction_length is 0, the entries are uninitialized. */
#ifndef MM_OPS_ACCUMULATOR_STORAGE_H
#define MM_OPS_ACCUMULATOR_STORAGE_H

#include "dispatch/isa.h"
#include "kernels/accumulator/kernels.h"

MM_DEFINE_KERNEL_LOOKUP(accumulator)

/* The slices in a block, so that a few fields of 8 bytes and their scratch fit in L1. */
enum { MM_BLOCK_SLICES = 512 };

typedef struct {
    uint8_t bytes[MM_FIELD_COUNT]; /* of one entry; 0 for a field that is not stored */
} mm_field_widths;

typedef struct {
    int64_t reduction_length;
    bool has_exclusions;
    unsigned fp_exceptions;

    char *allocation;
    size_t padding; /* which aligns `memory` */
    char *memory;   /* allocation + padding */
    mm_field_set narrow_fields;
    mm_field_widths widths;
    mm_state_layout layout; /* of the stored fields; its capacity is the slice count */
} mm_storage;

/* Starts with no fields and no memory. */
void mm_init_storage(mm_storage *storage, mm_type type, intptr_t slice_count);
void mm_free_storage(mm_storage *storage);

/* Converts `storage` in place to `widths`, none of which is below its present one. Returns false,
   and changes nothing, if there is no memory. */
bool mm_widen_storage(mm_storage *storage, const mm_field_widths *widths);

INLINE char *mm_get_stored_entries(const mm_storage *storage, mm_field field, intptr_t first) {
    return storage->memory + storage->layout.offsets[field] + first * storage->widths.bytes[field];
}

/* The state from slice `first` on. Its narrow fields must not be accessed. */
INLINE mm_state mm_view_storage(const mm_storage *storage, intptr_t first) {
    return (mm_state){storage->memory, &storage->layout, first};
}

/* Sets `count` slices from `first` on to the identity of each field. */
void mm_clear_block(const mm_isa *isa, const mm_storage *storage, intptr_t first, intptr_t count);

/* Returns those slices with the fields of `buffer`, which include the stored ones: the storage
   itself if it has that form, and otherwise `buffer`, filled. */
mm_state mm_read_block(const mm_isa *isa, const mm_storage *storage, intptr_t first, intptr_t count,
                       mm_state buffer);

/* Stores the changes to a `block` that mm_read_block returned. */
void mm_write_block(const mm_isa *isa, const mm_storage *storage, intptr_t first, intptr_t count,
                    mm_state block);

#endif
