/* What the backward kernels share: finding the elements that match the forward result of their
   slice. The loops with FILTER_NONE serve tiles whose results are neither NaN nor excluded. */
#ifndef MM_KERNELS_BACKWARD_MATCHES_H
#define MM_KERNELS_BACKWARD_MATCHES_H

#include "kernels/reduce/prefetch.h"

/* The CPU reads a cache line before it writes to it. */
enum { PREFETCH_OUTPUT = 1 * KIB };

INLINE const unaligned_elem *get_forward_results(const mm_reduce_args *args, int operand) {
    MM_ASSERT(operand < args->backward->operand_count);
    return (const unaligned_elem *)args->backward->forward_results[operand] + args->first_slice;
}

/* Whether `skip` or `nodata` may exclude one of `values`. It ignores the sign of a float. */
NOINLINE bool may_exclude_any(const mm_filter *filter, const unaligned_elem *values,
                              intptr_t count) {
    const elem compared_bits = IS_FLOAT ? ELEM_MAX : (elem)-1;
    const elem nodata = (elem)filter->nodata & compared_bits;
    const bool has_nodata = filter->has_nodata;
    uelem may_exclude = false;
    FOR_VECTORIZED (i, count) {
        const elem x = normalize_bool(values[i]) & compared_bits;
        may_exclude |= (has_nodata & (x == nodata)) | (IS_FLOAT ? x >= ELEM_INF : is_nan(x));
    }
    return may_exclude;
}

/* An element that equals a valid result passes `skip` and `nodata` too. */
INLINE bool can_use_fast_compare(const mm_reduce_args *args) {
    const mm_filter *filter = &args->tile.filter;
    const intptr_t slice_count = mm_get_slice_count(args);
    if (args->tile.mask) return false;
    for (int operand = 0; operand < args->backward->operand_count; operand++) {
        const unaligned_elem *results = get_forward_results(args, operand);
        if (filter->kind != FILTER_NONE ? may_exclude_any(filter, results, slice_count)
                                        : IS_FLOAT && has_any_nan(results, slice_count))
            return false;
    }
    return true;
}

/* A reader whose row 0 is `row`. In an inner reduction, its slice operand is copied to
   `*operand_copy`, so that the compiler knows that no store to the output changes it. */
INLINE tile_reader make_row_reader(const tile_reader *reader, bool is_inner, intptr_t row,
                                   elem *operand_copy) {
    tile_reader row_reader = *reader;
    row_reader.has_slice_operands = false;
    skip_rows(&row_reader, row);
    simd_optimizer_barrier(row_reader.data);
    if (is_inner) *operand_copy = reader->slice_operands[row];
    bind_slice_operands(&row_reader, is_inner ? operand_copy : reader->slice_operands);
    return row_reader;
}

/* For the vector at `col` of row 0. */
INLINE lane_mask read_matches(mm_filter_kind filter, const tile_reader *row_reader, bool is_inner,
                              intptr_t col) {
    return find_valid_matches(filter, read_vector(filter, row_reader, is_inner, 0, col));
}

/* For vector `v` after `col` of row 0, at the reader's own prefetch_distance. */
INLINE void prefetch_input(mm_filter_kind filter, const tile_reader *row_reader, intptr_t col,
                           int v) {
    const row_cursor cursor = {row_reader->data + col * ELEM_SIZE, col};
    prefetch_vector(filter, row_reader, 0, cursor, v, row_reader->prefetch_distance);
}

/* Defines the kernel `name` as run(filter, reader, args, is_inner), with a constant `filter` and
   `is_inner`. The slice operands are the forward results of operand 0. */
#define DEFINE_BACKWARD_KERNEL(name, run) \
    NOINLINE void name(const mm_reduce_args *args) { \
        MM_ASSERT(args->tile.cols >= LANES && !args->transposes_rows); \
        const bool uses_fast_compare = can_use_fast_compare(args); \
        tile_reader reader = make_tile_reader(args); \
        reader.transposes_rows = false; \
        bind_slice_operands(&reader, get_forward_results(args, 0)); \
        if (uses_fast_compare && args->is_inner) run(FILTER_NONE, &reader, args, true); \
        else if (uses_fast_compare) run(FILTER_NONE, &reader, args, false); \
        else if (args->is_inner) run(FILTER_GENERAL, &reader, args, true); \
        else run(FILTER_GENERAL, &reader, args, false); \
    }

#endif
