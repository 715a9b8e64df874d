/* One entry of a state in registers, and how an element updates it. `fields` is always a constant,
   so a loop keeps only the members and statements of its own fields. */
#ifndef MM_KERNELS_GROUPED_ENTRY_H
#define MM_KERNELS_GROUPED_ENTRY_H

#include "kernels/common/convert.h"
#include "kernels/common/order_key.h"

#define F MM_FIELD_BIT
#define KEY_FIELDS (F(MIN_KEY) | F(MAX_KEY))
#define MOMENT_FIELDS (F(VALID_COUNT) | F(MOMENT_SHIFT) | F(SHIFTED_SUM) | F(SHIFTED_SQUARES))

/* Whether a sum has a companion field depends on the call: see ops/op_info.c. */
#if IS_FLOAT
#define SUM F(FLOAT_SUM)
#define EXTENDED_SUM (F(FLOAT_SUM) | F(FLOAT_SUM_ERROR))
#else
#define SUM F(INT_SUM)
#define EXTENDED_SUM (F(INT_SUM) | F(INT_SUM_HI))
#endif

typedef elem storage_ELEMENT;
typedef int64_t storage_INT64;
typedef double storage_FLOAT64;

typedef struct {
#define MM_FIELD(id, name, storage, ...) storage_##storage id;
#include "minmax/ops.def"
} group_entry;

typedef struct {
#define MM_FIELD(id, name, storage, ...) storage_##storage *id;
#include "minmax/ops.def"
} field_arrays;

/* All bits are set for a valid element, and none for an excluded one. */
typedef PASTE(PASTE(int, ELEM_BITS), _t) valid_mask;
#define VALID ((valid_mask) - 1)

/* Without the barrier, GCC adds the parts of the address again for each element. */
INLINE void *get_field_array(mm_state state, mm_field field, size_t entry_size) {
    char *array = mm_get_field_bytes(state, field, entry_size);
    simd_optimizer_barrier(array);
    return array;
}

INLINE field_arrays get_field_arrays(mm_field_set fields, mm_state state) {
    field_arrays arrays = {0};
#define MM_FIELD(id, ...) \
    if (fields & BIT(MM_FIELD_##id)) \
        arrays.id = get_field_array(state, MM_FIELD_##id, sizeof *arrays.id);
#include "minmax/ops.def"
    return arrays;
}

INLINE void load_entry(mm_field_set fields, group_entry *entry, const field_arrays *arrays,
                       intptr_t entry_index) {
#define MM_FIELD(id, ...) \
    if (fields & BIT(MM_FIELD_##id)) entry->id = arrays->id[entry_index];
#include "minmax/ops.def"
}

INLINE void store_entry(mm_field_set fields, const group_entry *entry, const field_arrays *arrays,
                        intptr_t entry_index) {
#define MM_FIELD(id, ...) \
    if (fields & BIT(MM_FIELD_##id)) arrays->id[entry_index] = entry->id;
#include "minmax/ops.def"
}

INLINE void prefetch_entry(mm_field_set fields, const field_arrays *arrays, intptr_t entry_index) {
#define MM_FIELD(id, ...) \
    if (fields & BIT(MM_FIELD_##id)) simd_prefetch(arrays->id, entry_index * sizeof *arrays->id);
#include "minmax/ops.def"
}

INLINE void add_integer(int64_t *low, int64_t *high, bool has_high, uint64_t addend_low,
                        int64_t addend_high) {
    uint64_t sum = (uint64_t)*low;
    if (has_high) add_int128(&sum, high, addend_low, addend_high);
    else sum += addend_low;
    *low = (int64_t)sum;
}

/* Dekker's Fast2Sum, with four additions where TwoSum has seven. It is inexact only where `addend`
   is the larger operand, and then by a rounding error of `addend`, which the error bound allows. */
INLINE void add_float(double *sum, double *error, bool has_error, double addend) {
    const double rounded = *sum + addend;
    if (has_error) *error += addend - (rounded - *sum);
    *sum = rounded;
}

/* A square past 64 bits overflows every integer result, so it counts as 2^64. */
INLINE void add_integer_square(mm_field_set fields, group_entry *entry, elem x) {
    const uint64_t magnitude = get_magnitude(x);
    const bool is_too_large = magnitude >> 32;
    const uint64_t square = (uint64_t)(uint32_t)magnitude * (uint32_t)magnitude;
    add_integer(&entry->INT_SQUARES, &entry->INT_SQUARES_HI, fields & F(INT_SQUARES_HI),
                is_too_large ? 0 : square, is_too_large);
}

INLINE double select_or_zero(valid_mask valid, double x) {
    return bits_to_double(double_to_bits(x) & (uint64_t)(int64_t)valid);
}

INLINE void update_entry(mm_field_set fields, group_entry *entry, elem x, valid_mask valid,
                         int64_t index) {
    const elem term = x & (elem)valid;
    const elem highest_if_excluded = ELEM_MAX & (elem)~valid;
    const elem lowest_if_excluded = ELEM_MIN & (elem)~valid;
    index = valid ? index : MM_NO_INDEX;

    if (fields & F(MIN_KEY)) {
        const elem key = (to_min_key(x) & (elem)valid) | highest_if_excluded;
        entry->MIN_KEY = MIN(entry->MIN_KEY, key);
    }
    if (fields & F(MAX_KEY)) {
        const elem key = (to_max_key(x) & (elem)valid) | lowest_if_excluded;
        entry->MAX_KEY = MAX(entry->MAX_KEY, key);
    }
    if (fields & F(ARGMIN_KEY)) {
        const elem key = (to_arg_key(x, false) & (elem)valid) | highest_if_excluded;
        update_arg_state(&entry->ARGMIN_KEY, &entry->ARGMIN_INDEX, key, index);
    }
    if (fields & F(ARGMAX_KEY)) {
        const elem key = (to_arg_key(x, true) & (elem)valid) | highest_if_excluded;
        update_arg_state(&entry->ARGMAX_KEY, &entry->ARGMAX_INDEX, key, index);
    }
    if (fields & F(FIRST_INDEX))
        update_first_state(&entry->FIRST_VALUE, &entry->FIRST_INDEX, x, index);
    if (fields & F(LAST_INDEX)) update_last_state(&entry->LAST_VALUE, &entry->LAST_INDEX, x, index);

    if (fields & F(INT_SUM)) {
        add_integer(&entry->INT_SUM, &entry->INT_SUM_HI, fields & F(INT_SUM_HI), (uint64_t)term,
                    IS_SIGNED ? (int64_t)term >> 63 : 0);
    }
    if (fields & F(INT_SQUARES)) add_integer_square(fields, entry, term);
    if (fields & F(FLOAT_SUM)) {
        add_float(&entry->FLOAT_SUM, &entry->FLOAT_SUM_ERROR, fields & F(FLOAT_SUM_ERROR),
                  to_double(term));
    }
    if (fields & F(FLOAT_SQUARES)) {
        add_float(&entry->FLOAT_SQUARES, &entry->FLOAT_SQUARES_ERROR,
                  fields & F(FLOAT_SQUARES_ERROR), to_double(term) * to_double(term));
    }
    if (fields & F(MOMENT_SHIFT)) {
        const double deviation =
            select_or_zero(valid, compute_deviation(term, entry->MOMENT_SHIFT));
        entry->SHIFTED_SUM += deviation;
        entry->SHIFTED_SQUARES += deviation * deviation;
    }
    if (fields & F(VALID_COUNT)) entry->VALID_COUNT += select_or_zero(valid, 1);
    if (fields & F(NONZERO_COUNT)) entry->NONZERO_COUNT += get_magnitude(term) ? 1.0 : 0.0;
}

/* ---- The shift of the moments starts at the first valid element of a group. That may be an
   outlier, so after each RECENTER_INTERVAL elements the shift moves to their mean. ---- */

enum { RECENTER_INTERVAL = 1024 };

INLINE moments get_moments(const group_entry *entry) {
    return (moments){entry->VALID_COUNT, entry->MOMENT_SHIFT, entry->SHIFTED_SUM,
                     entry->SHIFTED_SQUARES};
}

INLINE void set_moments(group_entry *entry, moments m) {
    entry->VALID_COUNT = m.count;
    entry->MOMENT_SHIFT = m.shift;
    entry->SHIFTED_SUM = m.sum;
    entry->SHIFTED_SQUARES = m.squares;
}

/* True for a count of 0 too. */
INLINE bool is_at_recenter_interval(double count) {
    return double_to_bits(count + 0x1p52) % RECENTER_INTERVAL == 0;
}

NOINLINE void recenter_entries(mm_state state, intptr_t count) {
    const moment_arrays arrays = get_moment_arrays(state);
    FOR_VECTORIZED (i, count)
        store_moments(arrays, i, merge_moments(load_moments(arrays, i), (moments){0}));
}

#endif
