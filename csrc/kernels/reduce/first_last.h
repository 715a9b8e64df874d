/* The kernels for the first and the last valid element. They search from that end of each slice,
   and stop there. `is_last` is always a constant. */
#ifndef MM_KERNELS_REDUCE_FIRST_LAST_H
#define MM_KERNELS_REDUCE_FIRST_LAST_H

#include "kernels/common/order_key.h"
#include "kernels/reduce/find.h"

#define END_SEARCH_LENGTH_LIMIT {0, MAX_INDEXED_LENGTH}

typedef struct {
    elem *values;
    int64_t *indices;
} first_last_arrays;

INLINE first_last_arrays get_end_arrays(const mm_reduce_args *args, bool is_last) {
    MM_ASSERT(args->index_step >= 0);
    return (first_last_arrays){
        GET_TILE_FIELD(elem, args, is_last ? MM_FIELD_LAST_VALUE : MM_FIELD_FIRST_VALUE),
        GET_TILE_FIELD(int64_t, args, is_last ? MM_FIELD_LAST_INDEX : MM_FIELD_FIRST_INDEX),
    };
}

INLINE void update_first_last(bool is_last, first_last_arrays state, intptr_t slice, elem value,
                              int64_t index) {
    if (IS_BOOL) value = canonicalize(value);
    if (is_last) update_last_state(&state.values[slice], &state.indices[slice], value, index);
    else update_first_state(&state.values[slice], &state.indices[slice], value, index);
}

INLINE void read_first_last(bool is_last, const tile_reader *reader, const mm_reduce_args *args) {
    const first_last_arrays state = get_end_arrays(args, is_last);
    const index_map map = get_index_map(args);
    const intptr_t end = is_last ? mm_get_slice_length(args) - 1 : 0;
    if (args->is_inner) {
        for (intptr_t row = 0; row < reader->rows; row++)
            update_first_last(is_last, state, row, get_row(reader, row)[end],
                              compute_global_index(map, row, end));
    } else {
        const unaligned_elem *values = get_row(reader, end);
        FOR_VECTORIZED (col, reader->cols)
            update_first_last(is_last, state, col, values[col],
                              compute_global_index(map, col, end));
    }
}

INLINE void search_first_last(bool is_last, const tile_reader *reader, const mm_reduce_args *args) {
    ASSERT_WITHIN_LIMIT(args, END_SEARCH_LENGTH_LIMIT);
    const first_last_arrays state = get_end_arrays(args, is_last);
    const index_map map = get_index_map(args);
    if (args->is_inner) {
        for (intptr_t row = 0; row < reader->rows; row++) {
            const intptr_t col = is_last ? find_last_valid_element(FILTER_GENERAL, reader, row)
                                         : find_valid_element(FILTER_GENERAL, reader, row, 0, NULL);
            if (col == reader->cols) continue;
            update_first_last(is_last, state, row, get_row(reader, row)[col],
                              compute_global_index(map, row, col));
        }
        return;
    }
    elem *values = SCRATCH_ARRAY(elem, reader->scratch, 0);
    uelem *rows = SCRATCH_ARRAY(uelem, reader->scratch, 1);
    find_valid_rows(FILTER_GENERAL, reader, is_last, values, rows);
    FOR_VECTORIZED (col, reader->cols) {
        const int64_t index = compute_global_index(map, col, rows[col]);
        update_first_last(is_last, state, col, values[col],
                          rows[col] == (uelem)NO_LANE_INDEX ? MM_NO_INDEX : index);
    }
}

DEFINE_KERNEL(first_unfiltered, read_first_last, false)
DEFINE_KERNEL(last_unfiltered, read_first_last, true)
DEFINE_KERNEL(first_filtered, search_first_last, false)
DEFINE_KERNEL(last_filtered, search_first_last, true)

#endif
