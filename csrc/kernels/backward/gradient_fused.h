/* The gradient with split ties in one pass, for long rows in which ties are rare. A separate count
   would read the input while nothing is written, and the writes take most of the time. So
   write_fused_gradient counts the matches while it gives each of them the unscaled gradient, and
   fix_up_ties then corrects the slices that had several.

   Both take an unfiltered inner reduction and one operand. */
#ifndef MM_KERNELS_BACKWARD_GRADIENT_FUSED_H
#define MM_KERNELS_BACKWARD_GRADIENT_FUSED_H

#include "kernels/backward/gradient.h"
#include "kernels/backward/ties.h"
#include "kernels/reduce/find.h"

#if IS_FLOAT
typedef struct {
    tile_reader reader;
    char *out;
    vec grad;
    bool is_fix_up; /* a constant: `out` already has its zeros */
} fused_row;

#define FUSED_COUNTER_CONFIG ((counter_config){FILTER_NONE, COUNT_MATCHES})

/* The lanes outside `is_new` overlap another vector, which counts them. */
INLINE void store_and_count(const fused_row *row, counter_acc_set *counter, intptr_t col,
                            int vector_count, lane_mask is_new) {
    lane_mask matches[4];
    lane_mask any_match = {0};
    FOR_UNROLLED (v, vector_count) {
        prefetch_input(FILTER_NONE, &row->reader, col, v);
        if (!row->is_fix_up && v * SIMD_BYTES % CACHE_LINE == 0)
            simd_prefetch(row->out + col * ELEM_SIZE, PREFETCH_OUTPUT / 2 + v * SIMD_BYTES);
        const input_vector input = read_vector(FILTER_NONE, &row->reader, true, 0, col + v * LANES);
        matches[v] = find_valid_matches(FILTER_NONE, input);
        any_match |= matches[v];
        const counter_acc acc = counter_get_acc(FUSED_COUNTER_CONFIG, counter, 0);
        counter_set_acc(
            FUSED_COUNTER_CONFIG, counter, 0,
            counter_update_acc(FUSED_COUNTER_CONFIG, acc, restrict_lanes(input, is_new), 0));
    }
    if (row->is_fix_up && !simd_is_any_set(vec, any_match)) return;
    FOR_UNROLLED (v, vector_count)
        simd_store(row->out + (col + v * LANES) * ELEM_SIZE,
                   simd_select_or_zero(matches[v], row->grad));
}

/* Returns the number of matches. */
INLINE int32_t store_fused_row(const fused_row *row) {
    const intptr_t cols = row->reader.cols;
    counter_acc_set counter;
    counter_init_set(FUSED_COUNTER_CONFIG, &counter);
    intptr_t col = LANES - (uintptr_t)row->out / ELEM_SIZE % LANES; /* aligns the later stores */
    store_and_count(row, &counter, 0, 1, simd_lt(make_lane_indices(), splat((elem)col)));
    for (; col + 4 * LANES <= cols; col += 4 * LANES) {
        simd_optimizer_barrier(col);
        store_and_count(row, &counter, col, 4, ALL_LANES);
    }
    for (; col < cols; col += LANES) {
        const intptr_t start = MIN(col, cols - LANES);
        store_and_count(row, &counter, start, 1,
                        simd_le(splat((elem)(col - start)), make_lane_indices()));
    }
    return (int32_t)counter_reduce_lanes(FUSED_COUNTER_CONFIG, &counter, 1).component[0][0];
}

INLINE void run_fused_gradient(const mm_reduce_args *args, bool is_fix_up) {
    MM_ASSERT(args->is_inner && args->tile.cols >= LANES && args->backward->operand_count == 1);
    ASSERT_WITHIN_LIMIT(args, COUNT_LENGTH_LIMIT);
    tile_reader reader = make_tile_reader(args);
    reader.prefetch_distance = choose_prefetch_distance(&reader);
    bind_slice_operands(&reader, get_forward_results(args, 0));
    const unaligned_elem *grads = get_scaled_grads(args, 0);
    for (intptr_t i = 0; i < reader.rows; i++) {
        if (is_fix_up && args->backward->tie_counts[args->first_slice + i] <= 1) continue;
        elem forward_result;
        const fused_row row = {
            .reader = make_row_reader(&reader, true, i, &forward_result),
            .out = args->tile.out + i * args->tile.out_stride,
            .grad = splat(grads[i]),
            .is_fix_up = is_fix_up,
        };
        const int32_t match_count = store_fused_row(&row);
        if (!is_fix_up) GET_TILE_FIELD(double, args, MM_FIELD_TIE_COUNT_0)[i] += match_count;
    }
}

/* A tile with a NaN among its forward results goes to the general kernels. */
NOINLINE void write_fused_gradient(const mm_reduce_args *args) {
    if (can_use_fast_compare(args)) {
        run_fused_gradient(args, false);
    } else {
        count_ties(args);
        write_gradient(args);
    }
}

NOINLINE void fix_up_ties(const mm_reduce_args *args) {
    if (can_use_fast_compare(args)) run_fused_gradient(args, true);
    else write_gradient(args);
}
#endif

#endif
