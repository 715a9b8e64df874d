/* The loop over short segments, for which entering a reduction kernel would cost more than reading
   the elements: see mm_grouped_kernel. */
#ifndef MM_KERNELS_GROUPED_SEGMENTS_H
#define MM_KERNELS_GROUPED_SEGMENTS_H

#include "kernels/grouped/segment_vectors.h"

INLINE valid_mask get_valid_mask(const mm_grouped_args *args, intptr_t col) {
    return args->valid ? ((const valid_mask *)args->valid)[col] : VALID;
}

INLINE void add_element(mm_field_set fields, group_entry *entry, const mm_grouped_args *args,
                        intptr_t col) {
    update_entry(fields, entry, load_element(args->data, col), get_valid_mask(args, col),
                 args->first_index + col * args->index_step);
}

/* Returns `last` if no other element from `first` to `last` is valid. `step` is 1 or -1. */
INLINE intptr_t find_valid_col(const mm_grouped_args *args, intptr_t first, intptr_t last,
                               intptr_t step) {
    while (!get_valid_mask(args, first) && first != last) first += step;
    return first;
}

INLINE void add_elements(mm_field_set fields, group_entry *entry, const mm_grouped_args *args,
                         intptr_t begin, intptr_t end, elem shift) {
    if (HAS_VECTOR_SEGMENTS(fields)) {
        const bool can_read_past_end = end + STEP_LENGTH <= args->cols;
        const intptr_t vector_end = can_read_past_end ? end : end - (end - begin) % STEP_LENGTH;
        reduce_segment_vectors(fields, entry, args, begin, vector_end, shift);
        begin = vector_end;
    }
    (void)shift;
    for (intptr_t col = begin; col < end; col++) {
        simd_optimizer_barrier(col); /* too short to vectorize */
        add_element(fields, entry, args, col);
    }
}

/* The moments of a segment have their own shift, which the merge then moves to the group's mean. */
INLINE void add_moments(group_entry *entry, const mm_grouped_args *args, intptr_t begin,
                        intptr_t end) {
    begin = find_valid_col(args, begin, end - 1, 1);
    if (!get_valid_mask(args, begin)) return;
    const moments previous = get_moments(entry);
    /* Excluded lanes hold the shift, so a double must represent it exactly. */
    const elem rounding_mask = !IS_FLOAT && ELEM_BITS == 64 ? (elem)0x7ff : 0;
    elem shift = load_element(args->data, begin);
    if (fabs(to_double(shift)) >= 0x1p53) shift &= ~rounding_mask;
    set_moments(entry, (moments){.shift = to_double(shift)});
    add_elements(MOMENT_FIELDS, entry, args, begin, end, shift);
    if (previous.count > 0) set_moments(entry, merge_moments(previous, get_moments(entry)));
}

INLINE void reduce_segments(mm_field_set fields, const mm_grouped_args *args_ptr) {
    const mm_grouped_args args = *args_ptr; /* no store can alias a copy */
    const field_arrays arrays = get_field_arrays(fields, args.state);
    for (const mm_segment *segment = args.segments; segment < args.segments + args.count;
         segment++) {
        const intptr_t begin = segment->begin;
        const intptr_t end = segment->end;
        if (end - begin > args.max_segment_length) continue;
        const intptr_t entry_index = segment->group * args.group_stride;
        group_entry entry;
        load_entry(fields, &entry, &arrays, entry_index);
        if (fields & F(FIRST_INDEX))
            add_element(fields, &entry, &args, find_valid_col(&args, begin, end - 1, 1));
        else if (fields & F(LAST_INDEX))
            add_element(fields, &entry, &args, find_valid_col(&args, end - 1, begin, -1));
        else if (fields & F(MOMENT_SHIFT)) add_moments(&entry, &args, begin, end);
        else if (fields == F(VALID_COUNT) && !args.valid)
            entry.VALID_COUNT += (double)(end - begin);
        else add_elements(fields, &entry, &args, begin, end, 0);
        store_entry(fields, &entry, &arrays, entry_index);
    }
}

#endif
