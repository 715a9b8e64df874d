/* Exact sums of bytes and of their squares, with instructions that add adjacent lanes. Beside the
   squares the sum is nearly free, and a variance needs both, so one loop computes both. */
#ifndef MM_KERNELS_REDUCE_SUM_INT8_H
#define MM_KERNELS_REDUCE_SUM_INT8_H

#include "kernels/reduce/sum_int.h"

#if ELEM_BITS == 8
#define INT_SQUARES_LENGTH_LIMIT {65536, 512}

enum { BYTE_SUMS, BYTE_SQUARES }; /* the components */

#define BYTE_SUMS_FORMAT ((int_acc_format){32, IS_SIGNED, false, BYTE_SUMS})
#define BYTE_SQUARES_FORMAT ((int_acc_format){32, false, false, BYTE_SQUARES})

typedef struct {
    mm_filter_kind filter;
    bool has_squares;
} sum_int8_config;

typedef uint32_t sum_int8_scalar;
typedef SIMD_VECTOR(sum_int8_scalar) sum_int8_vec;
typedef struct {
    sum_int8_vec component[2];
} sum_int8_acc;

INLINE int sum_int8_get_component_count(sum_int8_config config) { return 1 + config.has_squares; }

/* For an inner reduction only, where it does not matter which lane gets a byte. */
INLINE sum_int8_acc sum_int8_update_acc(sum_int8_config config, sum_int8_acc acc,
                                        input_vector input, int subvector) {
    (void)config, (void)subvector;
    const vec x = zero_excluded(input);
    acc.component[BYTE_SUMS] = simd_accumulate_bytes(acc.component[BYTE_SUMS], x);
    FOR_UNROLLED (half, WIDEN_FACTOR(int_sum_scalar))
        acc.component[BYTE_SQUARES] =
            simd_accumulate_squares(acc.component[BYTE_SQUARES], simd_widen(int_sum_vec, x, half));
    return acc;
}

#define OP(name) sum_int8_##name
#define OP_ADDS true
#define OP_SUBVECTORS 1
#define OP_HIGH_REGISTER_PRESSURE (config.has_squares)
#include "kernels/reduce/loops.inc"

/* The bytes are biased to be unsigned. Each half of a lane of BYTE_SUMS adds every other row. */
INLINE sum_int8_acc sum_int8_add_row_pair(sum_int8_acc acc, vec a, vec b, int subvector) {
    const sum_int8_vec pairs = simd_pair_bytes(sum_int8_vec, (uvec)a, (uvec)b, subvector);
    return (sum_int8_acc){{
        acc.component[BYTE_SUMS] + pairs,
        simd_accumulate_squares(acc.component[BYTE_SQUARES], pairs),
    }};
}

#define PAIRED(name) sum_int8_##name
#define PAIRED_BIAS ELEM_MIN
#include "kernels/reduce/row_pairs.inc"

/* Adds the halves of each lane of BYTE_SUMS, and removes the bias from both components. */
INLINE void unpack_row_pairs(const tile_reader *reader) {
    uint32_t *sums = SCRATCH_ARRAY(uint32_t, reader->scratch, BYTE_SUMS);
    uint32_t *squares = SCRATCH_ARRAY(uint32_t, reader->scratch, BYTE_SQUARES);
    const uint32_t bias = (uelem)ELEM_MIN;
    const uint32_t bias_sum = bias * (uint32_t)reader->rows;
    FOR_VECTORIZED (i, reader->cols) {
        sums[i] = (sums[i] & 0xffff) + (sums[i] >> 16) - bias_sum;
        squares[i] -= bias * (2 * sums[i] + bias_sum);
    }
}

enum { MAX_INT16_SUM_ROWS = 256 };

/* Without squares, an outer sum is fastest in 16-bit lanes. With at most MAX_INT16_SUM_ROWS rows,
   the result has INT_SUM_FORMAT. With more, each such group is added to BYTE_SUMS_FORMAT. */
INLINE void sum_bytes_outer(mm_filter_kind filter, const tile_reader *reader) {
    const bool needs_widening = reader->rows > MAX_INT16_SUM_ROWS;
    tile_reader group = *reader;
    if (needs_widening) group.scratch.memory += reader->scratch.stride;
    const int_sum_scalar *group_sums = SCRATCH_ARRAY(int_sum_scalar, group.scratch, 0);
    int32_t *sums = SCRATCH_ARRAY(int32_t, reader->scratch, BYTE_SUMS);
    if (needs_widening) memset(sums, 0, reader->cols * sizeof *sums);
    for (intptr_t row = 0; row < reader->rows; row += MAX_INT16_SUM_ROWS) {
        if (row > 0) skip_rows(&group, MAX_INT16_SUM_ROWS);
        group.rows = MIN(MAX_INT16_SUM_ROWS, reader->rows - row);
        int_sum_reduce_outer((int_sum_config){filter}, &group);
        if (!needs_widening) return;
        FOR_VECTORIZED (i, reader->cols) sums[i] += group_sums[i];
    }
}

INLINE void run_int8_sum(mm_filter_kind filter, const tile_reader *reader,
                         const mm_reduce_args *args) {
    ASSERT_WITHIN_LIMIT(args, INT_SUM_LENGTH_LIMIT);
    if (args->is_inner) sum_int8_reduce_inner((sum_int8_config){filter, false}, reader);
    else sum_bytes_outer(filter, reader);
    if (args->is_inner || reader->rows > MAX_INT16_SUM_ROWS)
        output_int_sums(filter, BYTE_SUMS_FORMAT, args);
    else output_int_sums(filter, INT_SUM_FORMAT, args);
}

/* It also leaves the sums in the scratch. */
INLINE void run_int8_squares(mm_filter_kind filter, const tile_reader *reader,
                             const mm_reduce_args *args) {
    ASSERT_WITHIN_LIMIT(args, INT_SQUARES_LENGTH_LIMIT);
    const sum_int8_config config = {filter, true};
    if (args->is_inner) {
        sum_int8_reduce_inner(config, reader);
    } else {
        row_pairs_reduce_outer(config, reader);
        unpack_row_pairs(reader);
    }
    update_int_field(BYTE_SQUARES_FORMAT, args, MM_FIELD_INT_SQUARES);
}

DEFINE_KERNEL(int_sum_unfiltered, run_int8_sum, FILTER_NONE)
DEFINE_KERNEL(int_sum_filtered, run_int8_sum, FILTER_GENERAL)
DEFINE_KERNEL(int_squares_unfiltered, run_int8_squares, FILTER_NONE)
DEFINE_KERNEL(int_squares_filtered, run_int8_squares, FILTER_GENERAL)

NOINLINE void int_sum_and_squares(const mm_reduce_args *args) {
    if (args->tile.filter.kind == FILTER_NONE) int_squares_unfiltered(args);
    else int_squares_filtered(args);
    update_int_field(BYTE_SUMS_FORMAT, args, MM_FIELD_INT_SUM);
}
#endif

#endif
