#include "ops/accumulator/storage.h"

#include <stdlib.h>

void mm_init_storage(mm_storage *storage, mm_type type, intptr_t slice_count) {
    *storage = (mm_storage){.layout = {.type = type, .capacity = slice_count}};
}

void mm_free_storage(mm_storage *storage) { free(storage->allocation); }

/* ---- Fields ---- */

INLINE bool is_narrow(const mm_storage *storage, mm_field field) {
    return storage->narrow_fields & BIT(field);
}

/* These two copy between stored entries and contiguous entries of the field's full size. */
static void read_field(const mm_isa *isa, const mm_storage *storage, mm_field field, intptr_t first,
                       intptr_t count, void *dst) {
    const char *entries = mm_get_stored_entries(storage, field, first);
    const int width = storage->widths.bytes[field];
    if (!is_narrow(storage, field)) memcpy(dst, entries, count * width);
    else
        mm_get_accumulator_kernels(isa, storage->layout.type)
            ->widen(dst, entries, field, width, count);
}

static void write_field(const mm_isa *isa, const mm_storage *storage, mm_field field,
                        intptr_t first, intptr_t count, const void *src) {
    char *entries = mm_get_stored_entries(storage, field, first);
    const int width = storage->widths.bytes[field];
    if (!is_narrow(storage, field)) memcpy(entries, src, count * width);
    else mm_get_accumulator_kernels(isa, storage->layout.type)->narrow(entries, src, width, count);
}

static char *get_entries(mm_state state, mm_field field) {
    return mm_get_field_bytes(state, field, mm_get_field_size(state.layout->type, field));
}

static void extend_signs(mm_state state, mm_field low_field, intptr_t count) {
    const int64_t *low = MM_GET_FIELD(int64_t, state, low_field);
    int64_t *high = MM_GET_FIELD(int64_t, state, mm_get_field_info(low_field)->companion);
    for (intptr_t i = 0; i < count; i++) high[i] = low[i] >> 63;
}

/* Without exclusions no slice is empty. A copy of one key as the other records that, because the
 * two identities differ. */
static void copy_keys(mm_state state, mm_field dst_field, mm_field src_field, intptr_t count) {
    memcpy(get_entries(state, dst_field), get_entries(state, src_field),
           count * mm_get_type_size(state.layout->type));
}

static void fill_counts(mm_state state, double reduction_length, intptr_t count) {
    double *counts = MM_GET_FIELD(double, state, MM_FIELD_VALID_COUNT);
    for (intptr_t i = 0; i < count; i++) counts[i] = reduction_length;
}

/* Computes the fields of `state` that `storage` only implies, from those that it stores. */
static void fill_implied_fields(mm_state state, const mm_storage *storage, intptr_t count) {
    FOR_EACH_BIT (field, state.layout->fields & ~storage->layout.fields) {
        switch (field) {
        case MM_FIELD_INT_SUM_HI: extend_signs(state, MM_FIELD_INT_SUM, count); break;
        case MM_FIELD_INT_SQUARES_HI: extend_signs(state, MM_FIELD_INT_SQUARES, count); break;
        case MM_FIELD_MIN_KEY: copy_keys(state, field, MM_FIELD_MAX_KEY, count); break;
        case MM_FIELD_MAX_KEY: copy_keys(state, field, MM_FIELD_MIN_KEY, count); break;
        case MM_FIELD_VALID_COUNT:
            fill_counts(state, (double)storage->reduction_length, count);
            break;
        default: MM_ASSERT(!"the field cannot be implied");
        }
    }
}

/* ---- Widening ---- */

/* Large frames start just after a page boundary. If the state were one cache line further, loads
   from a frame would wait for the stores to the state that they alias modulo 4 KiB. */
enum { STORAGE_ALIGNMENT = KIB };

/* Returns false if the fields exceed the address space. The padding is that of
   mm_init_state_layout. */
static bool set_widths(mm_storage *storage, const mm_field_widths *widths) {
    mm_state_layout *layout = &storage->layout;
    storage->widths = *widths;
    storage->narrow_fields = 0;
    layout->fields = 0;
    layout->bytes = 0;
    for (int field = 0; field < MM_FIELD_COUNT; field++) {
        const int width = widths->bytes[field];
        size_t field_bytes;
        if (!width) continue;
        if (__builtin_mul_overflow(layout->capacity, width, &field_bytes) ||
            (uint64_t)field_bytes / 2 + layout->bytes / 2 > PTRDIFF_MAX / 2 - MIB)
            return false;
        if (width < mm_get_field_size(layout->type, field)) storage->narrow_fields |= BIT(field);
        layout->fields |= BIT(field);
        layout->offsets[field] = layout->bytes;
        layout->bytes += round_up_to_cache_line(field_bytes) | CACHE_LINE;
    }
    return true;
}

/* `dst` and `src` share their memory, and no entry moves to a lower address. So copying from the
   last entry to the first overwrites only what has been read. */
static void move_fields(const mm_storage *dst, const mm_storage *src) {
    enum { STEP_SLICES = 256 };
    const mm_isa *isa = mm_get_active_isa();
    int64_t buffer[STEP_SLICES];
    for (int field = MM_FIELD_COUNT - 1; field >= 0; field--) {
        if (!src->widths.bytes[field]) continue;
        for (intptr_t end = src->layout.capacity; end > 0; end -= STEP_SLICES) {
            const intptr_t count = MIN(end, STEP_SLICES);
            read_field(isa, src, field, end - count, count, buffer);
            write_field(isa, dst, field, end - count, count, buffer);
        }
    }
}

bool mm_widen_storage(mm_storage *storage, const mm_field_widths *widths) {
    if (storage->allocation && !memcmp(widths, &storage->widths, sizeof *widths)) return true;
    mm_storage widened = *storage;
    if (!set_widths(&widened, widths)) return false;
    /* realloc can extend or remap a large block, so that the state never exists twice. */
    widened.allocation = realloc(storage->allocation, widened.layout.bytes + STORAGE_ALIGNMENT);
    if (!widened.allocation) return false;
    widened.padding = -(uintptr_t)widened.allocation % STORAGE_ALIGNMENT;
    widened.memory = widened.allocation + widened.padding;

    if (storage->reduction_length) {
        if (widened.padding != storage->padding)
            memmove(widened.memory, widened.allocation + storage->padding, storage->layout.bytes);
        storage->memory = widened.memory;
        move_fields(&widened, storage);
        fill_implied_fields(mm_view_storage(&widened, 0), storage, widened.layout.capacity);
    }
    *storage = widened;
    return true;
}

/* ---- Blocks ---- */

void mm_clear_block(const mm_isa *isa, const mm_storage *storage, intptr_t first, intptr_t count) {
    const mm_state_layout *layout = &storage->layout;
    mm_get_state_kernels(isa, layout->type)
        ->init(mm_view_storage(storage, first), layout->fields & ~storage->narrow_fields, count);
    FOR_EACH_BIT (field, storage->narrow_fields)
        memset(mm_get_stored_entries(storage, field, first), 0,
               count * storage->widths.bytes[field]);
}

mm_state mm_read_block(const mm_isa *isa, const mm_storage *storage, intptr_t first, intptr_t count,
                       mm_state buffer) {
    const mm_field_set fields = storage->layout.fields;
    MM_ASSERT(!(fields & ~buffer.layout->fields) && count <= buffer.layout->capacity);
    if (!storage->narrow_fields && fields == buffer.layout->fields)
        return mm_view_storage(storage, first);
    FOR_EACH_BIT (field, fields)
        read_field(isa, storage, field, first, count, get_entries(buffer, field));
    fill_implied_fields(buffer, storage, count);
    return buffer;
}

void mm_write_block(const mm_isa *isa, const mm_storage *storage, intptr_t first, intptr_t count,
                    mm_state block) {
    if (block.layout == &storage->layout) return;
    FOR_EACH_BIT (field, storage->layout.fields)
        write_field(isa, storage, field, first, count, get_entries(block, field));
}
