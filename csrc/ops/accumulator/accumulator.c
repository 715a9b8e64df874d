/* Creating, copying and serializing accumulators. */
#include <stdlib.h>

#include "ops/accumulator/format.h"
#include "ops/accumulator/mutex.h"

_Static_assert((int)MM_FIELD_COUNT <= (int)MM_MAX_STORED_FIELDS, "the contents hold every field");

mm_accumulator *mm_create_accumulator(mm_type type, intptr_t slice_count,
                                      const mm_outputs *outputs) {
    mm_accumulator *accumulator = malloc(sizeof *accumulator);
    if (!accumulator) return NULL;
    *accumulator = (mm_accumulator){.type = type, .slice_count = slice_count, .outputs = *outputs};
    mm_init_storage(&accumulator->storage, type, slice_count);
    return accumulator;
}

void mm_destroy_accumulator(mm_accumulator *accumulator) {
    mm_free_storage(&accumulator->storage);
    free(accumulator);
}

static bool copy_storage(mm_accumulator *dst, const mm_accumulator *src) {
    if (!src->storage.reduction_length) return true;
    if (mm_set_format(dst, src->max_length, src->storage.has_exclusions)) return false;
    memcpy(dst->storage.memory, src->storage.memory, src->storage.layout.bytes);
    dst->storage.reduction_length = src->storage.reduction_length;
    dst->storage.fp_exceptions = src->storage.fp_exceptions;
    return true;
}

mm_accumulator *mm_copy_accumulator(const mm_accumulator *accumulator) {
    mm_accumulator *copy =
        mm_create_accumulator(accumulator->type, accumulator->slice_count, &accumulator->outputs);
    if (!copy) return NULL;
    mm_lock_accumulators(accumulator, accumulator);
    const bool is_copied = copy_storage(copy, accumulator);
    mm_unlock_accumulators(accumulator, accumulator);
    if (is_copied) return copy;
    mm_destroy_accumulator(copy);
    return NULL;
}

/* ---- Serialization ---- */

void mm_export_accumulator(const mm_accumulator *accumulator, mm_accumulator_contents *contents) {
    const mm_storage *storage = &accumulator->storage;
    mm_lock_accumulators(accumulator, accumulator);
    contents->reduction_length = storage->reduction_length;
    contents->has_exclusions = storage->has_exclusions;
    contents->fp_exceptions = storage->fp_exceptions;
    contents->field_count = 0;
    FOR_EACH_BIT (field, storage->reduction_length ? storage->layout.fields : 0) {
        contents->fields[contents->field_count++] = (mm_stored_field){
            .name = mm_get_field_info(field)->name,
            .width = storage->widths.bytes[field],
            .data = mm_get_stored_entries(storage, field, 0),
        };
    }
    mm_unlock_accumulators(accumulator, accumulator);
}

static mm_field find_field(const char *name) {
    for (int field = 0; field < MM_FIELD_COUNT; field++) {
        if (!strcmp(mm_get_field_info(field)->name, name)) return field;
    }
    return MM_FIELD_NONE;
}

/* Returns false for an unknown field, a repeated one, or a width that it cannot have. */
static bool parse_widths(mm_field_widths *widths, mm_type type,
                         const mm_accumulator_contents *contents) {
    *widths = (mm_field_widths){{0}};
    for (int i = 0; i < contents->field_count; i++) {
        const mm_field field = find_field(contents->fields[i].name);
        const int width = contents->fields[i].width;
        if (field == MM_FIELD_NONE || widths->bytes[field]) return false;
        const bool is_narrow_sum = mm_get_sum_degree(field) && (width == 2 || width == 4);
        if (!is_narrow_sum && width != mm_get_field_size(type, field)) return false;
        widths->bytes[field] = (uint8_t)width;
    }
    return true;
}

static bool is_at_least_as_wide(const mm_field_widths *a, const mm_field_widths *b) {
    for (int field = 0; field < MM_FIELD_COUNT; field++) {
        if (a->bytes[field] < b->bytes[field]) return false;
    }
    return true;
}

/* The max_length of the narrowest format that `widths` can be widened to, or 0 if there is none. */
static int64_t find_format(const mm_accumulator *accumulator, const mm_field_widths *widths,
                           int64_t reduction_length, bool has_exclusions) {
    const mm_field_widths narrowest =
        mm_choose_widths(accumulator, MM_LOWEST_MAX_LENGTH, has_exclusions, true);
    if (!is_at_least_as_wide(widths, &narrowest)) return 0;
    for (int64_t length = reduction_length; length <= MM_MAX_ACCUMULATED_LENGTH; length++) {
        length = mm_choose_max_length(accumulator, length);
        const mm_field_widths format = mm_choose_widths(accumulator, length, has_exclusions, true);
        if (is_at_least_as_wide(&format, widths)) return length;
    }
    return 0;
}

mm_status mm_import_accumulator(mm_accumulator *accumulator,
                                const mm_accumulator_contents *contents) {
    mm_storage *storage = &accumulator->storage;
    MM_ASSERT(!storage->allocation && contents->field_count <= MM_MAX_STORED_FIELDS);
    mm_field_widths widths;
    if (contents->reduction_length < 0 || !parse_widths(&widths, accumulator->type, contents))
        return MM_ERROR_OUT_OF_RANGE;
    if (contents->reduction_length == 0) return MM_OK;
    const int64_t max_length =
        find_format(accumulator, &widths, contents->reduction_length, contents->has_exclusions);
    if (!max_length) return MM_ERROR_OUT_OF_RANGE;

    if (!mm_widen_storage(storage, &widths)) return MM_ERROR_NO_MEMORY;
    for (int i = 0; i < contents->field_count; i++) {
        const mm_stored_field *field = &contents->fields[i];
        memcpy(mm_get_stored_entries(storage, find_field(field->name), 0), field->data,
               accumulator->slice_count * field->width);
    }
    storage->reduction_length = contents->reduction_length;
    storage->fp_exceptions = contents->fp_exceptions;
    return mm_set_format(accumulator, max_length, contents->has_exclusions);
}
