#include "ops/accumulator/format.h"

#include "ops/finalize.h"
#include "runtime/tuning.h"

mm_field_set mm_get_logical_fields(const mm_accumulator *accumulator, int64_t max_length,
                                   bool may_be_empty) {
    const mm_field_set fields =
        mm_get_required_fields(accumulator->type, &accumulator->outputs, may_be_empty, max_length);
    /* The outputs of a finalization may have other empty policies, and MM_IS_EMPTY. */
    const bool needs_count = may_be_empty && !(fields & (MM_KEY_FIELDS | MM_INDEX_FIELDS));
    return fields | (needs_count ? MM_FIELD_BIT(VALID_COUNT) : 0);
}

/* A sum of 2^k terms of b bits has b + k bits. */
static int choose_sum_width(mm_type type, int degree, int64_t max_length) {
    const int bits = 8 * mm_get_type_size(type) * degree + __builtin_ctzll(max_length);
    return bits <= 16 ? 2 : bits <= 32 ? 4 : 8;
}

mm_field_widths mm_choose_widths(const mm_accumulator *accumulator, int64_t max_length,
                                 bool has_exclusions, bool allows_narrow) {
    const mm_type type = accumulator->type;
    mm_field_set fields = mm_get_logical_fields(accumulator, max_length, has_exclusions);
    /* The kernels for moments read and write the count. */
    if (!has_exclusions && !(fields & MM_FIELD_BIT(MOMENT_SHIFT)))
        fields &= ~MM_FIELD_BIT(VALID_COUNT);
    mm_field_widths widths = {{0}};
    FOR_EACH_BIT (field, fields) {
        const int degree = mm_get_sum_degree(field);
        widths.bytes[field] = allows_narrow && degree ? choose_sum_width(type, degree, max_length)
                                                      : mm_get_field_size(type, field);
    }
    return widths;
}

int64_t mm_choose_max_length(const mm_accumulator *accumulator, int64_t reduction_length) {
    /* Narrow fields would save a small state nothing, and small updates need it in full size. */
    const bool is_small = accumulator->slice_count <= MAX_SMALL_SLICES;
    if (!is_small && reduction_length <= MM_LOWEST_MAX_LENGTH) return MM_LOWEST_MAX_LENGTH;
    if (!is_small && reduction_length <= 1 << 16) return 1 << 16;
    /* Beyond this length, mm_get_required_fields adds the high halves. */
    return reduction_length <= MM_MAX_INT64_SUM_LENGTH ? MM_MAX_INT64_SUM_LENGTH
                                                       : MM_MAX_ACCUMULATED_LENGTH;
}

mm_status mm_set_format(mm_accumulator *accumulator, int64_t max_length, bool has_exclusions) {
    const mm_field_widths widths = mm_choose_widths(accumulator, max_length, has_exclusions, true);
    if (!mm_widen_storage(&accumulator->storage, &widths)) return MM_ERROR_NO_MEMORY;
    accumulator->storage.has_exclusions = has_exclusions;
    accumulator->max_length = max_length;
    memset(accumulator->kernel_sets, 0, sizeof accumulator->kernel_sets);
    return MM_OK;
}

mm_status mm_reserve_capacity(mm_accumulator *accumulator, int64_t added_length,
                              bool has_exclusions) {
    const mm_storage *storage = &accumulator->storage;
    if (mm_has_capacity(accumulator, added_length, has_exclusions)) return MM_OK;
    if (added_length > MM_MAX_ACCUMULATED_LENGTH - storage->reduction_length)
        return MM_ERROR_OVERFLOW;
    const int64_t length = MAX(storage->reduction_length + added_length, accumulator->max_length);
    return mm_set_format(accumulator, mm_choose_max_length(accumulator, length),
                         has_exclusions || storage->has_exclusions);
}
