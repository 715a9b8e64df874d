/* Reading a tile one vector at a time. A parameter `filter` is always a constant, so that each
   kind of filter compiles to a loop of its own. */
#ifndef MM_KERNELS_REDUCE_TILE_READER_H
#define MM_KERNELS_REDUCE_TILE_READER_H

#include "kernels/common/filter.h"
#include "kernels/reduce/args.h"

/* A copy of what the loops need of their arguments, which the compiler can keep in registers. */
typedef struct {
    const char *data;
    intptr_t row_stride, rows, cols;
    intptr_t row_begin; /* in an outer reduction, the index of the row at `data` */
    intptr_t prefetch_distance;
    bool transposes_rows;

    const uint8_t *mask;
    intptr_t mask_stride;
    vector_filter filter;

    /* A value for each slice, which some reducers compare with or subtract. */
    bool has_slice_operands; /* a constant */
    const unaligned_elem *slice_operands;

    scratch_arrays scratch;
} tile_reader;

/* One vector of a tile. */
typedef struct {
    vec x;
    lane_mask valid;
    bool has_lane_mask; /* a constant: whether `valid` may exclude a lane */
    bool is_first;      /* a constant: whether the accumulator, or its batch, is still empty */
    vec index;          /* of each element in its slice of the tile */
    vec slice_operand;
} input_vector;

INLINE tile_reader make_tile_reader(const mm_reduce_args *args) {
    const mm_tile *tile = &args->tile;
    MM_ASSERT(tile->rows > 0 && tile->cols > 0);
    return (tile_reader){
        .data = tile->data,
        .row_stride = tile->row_stride,
        .rows = tile->rows,
        .cols = tile->cols,
        .prefetch_distance = args->prefetch_distance,
        .transposes_rows = args->transposes_rows,
        .mask = tile->mask,
        .mask_stride = tile->mask_stride,
        .filter = make_vector_filter(tile),
        .scratch = get_scratch_arrays(args),
    };
}

/* Defines the kernel `name` as run(config, reader, args). The last argument is `config`. */
#define DEFINE_KERNEL(name, run, ...) \
    NOINLINE void name(const mm_reduce_args *args) { \
        tile_reader reader = make_tile_reader(args); \
        run(__VA_ARGS__, &reader, args); \
    }

INLINE void bind_slice_operands(tile_reader *reader, const unaligned_elem *operands) {
    reader->has_slice_operands = true;
    reader->slice_operands = operands;
}

/* For an outer reduction. It does not change `cols`. */
INLINE void skip_cols(tile_reader *reader, intptr_t cols) {
    reader->data += cols * ELEM_SIZE;
    if (reader->has_slice_operands) reader->slice_operands += cols;
    if (reader->mask) reader->mask += cols;
}

/* The slice operands advance as in an inner reduction. It does not change `rows`. */
INLINE void skip_rows(tile_reader *reader, intptr_t rows) {
    reader->data += rows * reader->row_stride;
    if (reader->has_slice_operands) reader->slice_operands += rows;
    if (reader->mask) reader->mask += rows * reader->mask_stride;
}

/* For each lane of the vector at (row, col), the entry of `values` for its slice. */
INLINE vec load_slice_values(const unaligned_elem *values, bool is_inner, intptr_t row,
                             intptr_t col) {
    return is_inner ? splat(values[row]) : simd_load(vec, values + col);
}

INLINE const unaligned_elem *get_row(const tile_reader *reader, intptr_t row) {
    return (const unaligned_elem *)(reader->data + row * reader->row_stride);
}

INLINE vec load_vector(const tile_reader *reader, intptr_t row, intptr_t col) {
    return load_elements(get_row(reader, row) + col);
}

/* `x` is the vector at (row, col). The compiler removes the members that a reducer does not use. */
INLINE input_vector make_input_vector(mm_filter_kind filter, const tile_reader *reader,
                                      bool is_inner, intptr_t row, intptr_t col, vec x) {
    vec index = is_inner ? (vec)((uvec)make_lane_indices() + (uelem)col) : splat((elem)row);
    if (IS_SPLIT_LANE) index = splat((uint32_t)(is_inner ? col : row)); /* one register counts it */
    simd_force_register(index);
    if (filter != FILTER_NONE) simd_force_register(x);
    const intptr_t mask_offset = (row - reader->row_begin) * reader->mask_stride + col;
    const vec operand = reader->has_slice_operands
                            ? load_slice_values(reader->slice_operands, is_inner, row, col)
                            : splat(0);
    return (input_vector){
        .x = x,
        .valid = compute_valid_mask(filter, &reader->filter, x, reader->mask, mask_offset),
        .has_lane_mask = filter != FILTER_NONE,
        .index = index,
        .slice_operand = normalize_bools(operand),
    };
}

INLINE input_vector read_vector(mm_filter_kind filter, const tile_reader *reader, bool is_inner,
                                intptr_t row, intptr_t col) {
    return make_input_vector(filter, reader, is_inner, row, col, load_vector(reader, row, col));
}

INLINE input_vector restrict_lanes(input_vector input, lane_mask included) {
    input.valid &= included;
    input.has_lane_mask = true;
    return input;
}

INLINE vec zero_excluded(input_vector input) {
    return input.has_lane_mask ? simd_select_or_zero(input.valid, input.x) : input.x;
}

INLINE vec fill_excluded(mm_filter_kind filter, input_vector input, elem fill) {
    if (fill == 0) return zero_excluded(input);
    /* The instruction that compares integers with `nodata` gives the inverted mask. */
    if (IS_INTEGER && filter == FILTER_VALUES_ONLY)
        return simd_select(~input.valid, splat(fill), input.x);
    return simd_select(input.valid, input.x, splat(fill));
}

/* Whether an element replaces the best one so far, which few of a long slice do. The empty
   statement keeps this a branch: on a split lane, that is cheaper than two conditional moves. */
INLINE bool is_rare_update(bool is_better) {
    if (__builtin_expect(!is_better, true)) return false;
    __asm__ volatile("");
    return true;
}

/* The lanes that are valid and tie with their slice operand, which is never NaN without
   a filter. */
INLINE lane_mask find_valid_matches(mm_filter_kind filter, input_vector input) {
    return find_matching_lanes(input.x, input.slice_operand, filter != FILTER_NONE) & input.valid;
}

/* A column, and its address in some row. The instructions around the loop over a row cost as much
   as several vectors, and are fewest where the loop advances this one pointer. */
typedef struct {
    const char *data;
    intptr_t col;
} row_cursor;

INLINE row_cursor advance_cols(row_cursor cursor, intptr_t cols) {
    cursor.data += cols * ELEM_SIZE;
    cursor.col += cols;
    simd_optimizer_barrier(cursor.data);
    return cursor;
}

INLINE row_cursor make_row_cursor(const tile_reader *reader, intptr_t col) {
    return advance_cols((row_cursor){reader->data, 0}, col);
}

/* For an inner reduction. `cursor` is in row 0. */
INLINE input_vector read_at_cursor(mm_filter_kind filter, const tile_reader *reader, int row,
                                   row_cursor cursor) {
    const vec x = load_elements(cursor.data + row * reader->row_stride);
    return make_input_vector(filter, reader, true, row, cursor.col, x);
}

#endif
