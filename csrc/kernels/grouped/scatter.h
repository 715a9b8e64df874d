/* The loops for labels in any order: see mm_grouped_kernel. */
#ifndef MM_KERNELS_GROUPED_SCATTER_H
#define MM_KERNELS_GROUPED_SCATTER_H

#include "kernels/grouped/entry.h"
#include "kernels/grouped/valid.h"

enum { BLOCK_LENGTH = 64 };

/* Prefetches the block of `labels` from label `first` on. */
INLINE void prefetch_next_labels(mm_next_labels labels, intptr_t first) {
    for (intptr_t offset = 0; offset < BLOCK_LENGTH * labels.size; offset += CACHE_LINE)
        simd_prefetch(labels.address, first * labels.size + offset);
}

INLINE void scatter_block(mm_field_set fields, const mm_grouped_args *args,
                          const field_arrays *arrays, intptr_t first, intptr_t length) {
    const char *data = args->data + first * ELEM_SIZE;
    const uint32_t *entries = args->entries + first;
    const int64_t index_step = args->index_step;
    int64_t index = args->first_index + first * index_step;
    for (intptr_t i = 0; i < length; i++, index += index_step) {
        const intptr_t entry_index = entries[i];
        const elem x = load_element(data, i);
        if (fields & F(MOMENT_SHIFT) &&
            __builtin_expect(is_at_recenter_interval(arrays->VALID_COUNT[entry_index]), false)) {
            if (arrays->VALID_COUNT[entry_index] == 0)
                arrays->MOMENT_SHIFT[entry_index] = to_double(x);
            else recenter_entries(mm_advance_state(args->state, entry_index), 1);
        }
        group_entry entry;
        load_entry(fields, &entry, arrays, entry_index);
        update_entry(fields, &entry, x, VALID, index);
        store_entry(fields & ~F(MOMENT_SHIFT), &entry, arrays, entry_index);
    }
}

/* A scatter leaves the memory bus idle, so it fetches its later elements and the next labels. */
INLINE void scatter_elements(mm_field_set fields, const mm_grouped_args *args) {
    enum { PREFETCH_DISTANCE = 4 * BLOCK_LENGTH * ELEM_SIZE };
    const field_arrays arrays = get_field_arrays(fields, args->state);
    for (intptr_t first = 0; first < args->count; first += BLOCK_LENGTH) {
        FOR_UNROLLED (line, BLOCK_LENGTH * ELEM_SIZE / CACHE_LINE)
            simd_prefetch(args->data + first * ELEM_SIZE, PREFETCH_DISTANCE + line * CACHE_LINE);
        prefetch_next_labels(args->next_labels, first);
        scatter_block(fields, args, &arrays, first, MIN(BLOCK_LENGTH, args->count - first));
    }
}

/* How a loop over rows finds the valid elements. */
typedef enum { ALL_VALID, VALID_UNLESS_NAN, VALID_BY_MASK } validity_rule;

/* For a float sum, writing the masks would take a third of the time. */
#define CAN_SKIP_NANS(fields) (HAS_NATIVE_FLOAT && (fields) & F(FLOAT_SUM))

INLINE valid_mask compute_validity(validity_rule rule, elem x, const valid_mask *mask) {
#if HAS_NATIVE_FLOAT
    const native_float value = simd_load(native_float, &x);
    if (rule == VALID_UNLESS_NAN) return value == value ? VALID : 0;
#endif
    (void)x;
    return rule == VALID_BY_MASK ? *mask : VALID;
}

/* Adds LANES columns to adjacent entries. Returns whether one of them is due for recentering. */
INLINE bool scatter_vector(mm_field_set fields, validity_rule rule, const field_arrays *arrays,
                           intptr_t first_entry, const char *data, const valid_mask *valid_masks,
                           int64_t index) {
    uint64_t needs_recentering = 0;
    FOR_VECTORIZED (lane, LANES) {
        const elem x = load_element(data, lane);
        const valid_mask valid = compute_validity(rule, x, valid_masks + lane);
        group_entry entry;
        load_entry(fields, &entry, arrays, first_entry + lane);
        if (fields & F(MOMENT_SHIFT)) {
            const double shift = to_double(x & (elem)valid);
            entry.MOMENT_SHIFT = entry.VALID_COUNT == 0 ? shift : entry.MOMENT_SHIFT;
        }
        update_entry(fields, &entry, x, valid, index);
        store_entry(fields, &entry, arrays, first_entry + lane);
        if (fields & F(MOMENT_SHIFT))
            needs_recentering |= is_at_recenter_interval(entry.VALID_COUNT) ? (int64_t)valid : 0;
    }
    return needs_recentering;
}

INLINE void scatter_row_list(mm_field_set fields, validity_rule rule,
                             const mm_grouped_args *args_ptr) {
    const mm_grouped_args args = *args_ptr; /* no store can alias a copy */
    const field_arrays arrays = get_field_arrays(fields, args.state);
    const intptr_t valid_step = args.valid ? LANES : 0;
    for (intptr_t i = 0; i < args.count; i++) {
        const intptr_t row = args.rows[i].row;
        const intptr_t first_entry = args.rows[i].group * args.group_stride;
        const char *data = args.data + row * args.row_stride;
        const int64_t index = args.first_index + row * args.index_step;
        const intptr_t prefetch_distance =
            ((intptr_t)args.rows[i + MM_PREFETCH_ROW_COUNT].row - row) * args.row_stride;
        const intptr_t later_entry = args.rows[i + MM_PREFETCH_ROW_COUNT].group * args.group_stride;
        const valid_mask *valid = args.valid
                                      ? (const valid_mask *)(args.valid + i * args.valid_stride)
                                      : get_prefix_mask(LANES);
        for (intptr_t col = 0; col < args.cols; col += LANES, valid += valid_step) {
            const intptr_t entry_index = first_entry + col;
            simd_prefetch(data + col * ELEM_SIZE, prefetch_distance);
            if (fields & KEY_FIELDS) prefetch_entry(fields, &arrays, later_entry + col);
            if (scatter_vector(fields, rule, &arrays, entry_index, data + col * ELEM_SIZE, valid,
                               index))
                recenter_entries(mm_advance_state(args.state, entry_index), LANES);
        }
    }
}

/* Only the cheapest updates gain from a second loop that applies no masks. */
INLINE void scatter_rows(mm_field_set fields, const mm_grouped_args *args) {
    const bool is_cheap = fields == F(MIN_KEY) || fields == F(MAX_KEY) || fields == F(INT_SUM) ||
                          fields == F(FLOAT_SUM);
    if (CAN_SKIP_NANS(fields) && args->skips_nans) scatter_row_list(fields, VALID_UNLESS_NAN, args);
    else if (is_cheap && !args->valid) scatter_row_list(fields, ALL_VALID, args);
    else scatter_row_list(fields, VALID_BY_MASK, args);
}

static void append_to_buckets(char *dst, mm_bucket *buckets, const mm_grouped_args *args) {
    const char *data = args->data;
    const uint32_t *entries = args->entries;
    const intptr_t count = args->count;
    for (intptr_t i = 0; i < count; i++) {
        mm_bucket *bucket = &buckets[entries[i]];
        if (bucket->next < bucket->end) ((elem *)dst)[bucket->next++] = load_element(data, i);
    }
}

#endif
