/* The gradient of min and max: each element that matches the forward result gets the scaled
   gradient of its slice, and every other element gets 0. */
#ifndef MM_KERNELS_BACKWARD_GRADIENT_H
#define MM_KERNELS_BACKWARD_GRADIENT_H

#include "kernels/backward/matches.h"
#include "kernels/common/convert.h"
#include "kernels/common/order_key.h"

#if IS_FLOAT
NOINLINE void scale_gradients(mm_state state, intptr_t count, int operand_count, bool splits_ties) {
    elem *grads0 = MM_GET_FIELD(elem, state, MM_FIELD_SCALED_GRAD_0);
    const double *ties0 = splits_ties ? MM_GET_FIELD(double, state, MM_FIELD_TIE_COUNT_0) : NULL;
    if (operand_count == 1) {
        if (!splits_ties) return;
        FOR_VECTORIZED (i, count) grads0[i] = from_double(to_double(grads0[i]) / ties0[i]);
        return;
    }
    elem *grads1 = MM_GET_FIELD(elem, state, MM_FIELD_SCALED_GRAD_1);
    const double *ties1 = splits_ties ? MM_GET_FIELD(double, state, MM_FIELD_TIE_COUNT_1) : NULL;
    const elem *results0 = MM_GET_FIELD(elem, state, MM_FIELD_FORWARD_RESULT_0);
    const elem *results1 = MM_GET_FIELD(elem, state, MM_FIELD_FORWARD_RESULT_1);
    FOR_VECTORIZED (i, count) {
        double grad0 = to_double(grads0[i]);
        double grad1 = to_double(grads1[i]);
        if (splits_ties) {
            grad0 /= ties0[i];
            grad1 /= ties1[i];
        }
        const bool do_results_tie =
            to_arg_key(results0[i], false) == to_arg_key(results1[i], false);
        grads0[i] = from_double(do_results_tie ? grad0 + grad1 : grad0);
        grads1[i] = from_double(grad1);
    }
}

INLINE const unaligned_elem *get_scaled_grads(const mm_reduce_args *args, int operand) {
    return (const unaligned_elem *)args->backward->scaled_grads[operand] + args->first_slice;
}

/* One operand, for one row. */
typedef struct {
    tile_reader reader;
    const unaligned_elem *scaled_grads; /* NULL for an absent second operand */
} gradient_row;

/* Where both operands match, the first has the sum of their gradients: see scale_gradients(). */
INLINE void store_gradient(mm_filter_kind filter, const gradient_row *first,
                           const gradient_row *second, bool is_inner, intptr_t col, char *out,
                           intptr_t out_distance, int vector_count) {
    vec gradients[4];
    FOR_UNROLLED (v, vector_count) {
        const intptr_t start = col + v * LANES;
        prefetch_input(filter, &first->reader, col, v);
        if (v * SIMD_BYTES % CACHE_LINE == 0)
            simd_prefetch((uintptr_t)out + col * ELEM_SIZE + out_distance, v * SIMD_BYTES);
        const vec grads = load_slice_values(first->scaled_grads, is_inner, 0, start);
        gradients[v] =
            simd_select_or_zero(read_matches(filter, &first->reader, is_inner, start), grads);
    }
    if (second->scaled_grads) {
        FOR_UNROLLED (v, vector_count) {
            const intptr_t start = col + v * LANES;
            const lane_mask matches = read_matches(filter, &second->reader, is_inner, start) &
                                      ~read_matches(filter, &first->reader, is_inner, start);
            const vec grads = load_slice_values(second->scaled_grads, is_inner, 0, start);
            gradients[v] = simd_select(matches, grads, gradients[v]);
        }
    }
    FOR_UNROLLED (v, vector_count) simd_store(out + (col + v * LANES) * ELEM_SIZE, gradients[v]);
}

INLINE void store_gradient_row(mm_filter_kind filter, const gradient_row *first,
                               const gradient_row *second, bool is_inner, char *out,
                               intptr_t out_distance) {
    const intptr_t cols = first->reader.cols;
    store_gradient(filter, first, second, is_inner, 0, out, out_distance, 1);
    intptr_t col =
        LANES - (uintptr_t)out / ELEM_SIZE % LANES; /* the remaining stores are aligned */
    for (; filter == FILTER_NONE && col + 4 * LANES <= cols; col += 4 * LANES) {
        simd_optimizer_barrier(col);
        store_gradient(filter, first, second, is_inner, col, out, out_distance, 4);
    }
    for (; col < cols; col += LANES) {
        simd_optimizer_barrier(col);
        store_gradient(filter, first, second, is_inner, MIN(col, cols - LANES), out, out_distance,
                       1);
    }
}

INLINE void run_gradient(mm_filter_kind filter, tile_reader *reader, const mm_reduce_args *args,
                         bool is_inner) {
    const intptr_t out_stride = args->tile.out_stride;
    const bool has_same_layout = !reader->prefetch_distance && reader->row_stride == out_stride;
    reader->prefetch_distance = choose_prefetch_distance(reader);
    const intptr_t out_distance =
        has_same_layout ? MAX(reader->prefetch_distance, PREFETCH_OUTPUT / 2) : PREFETCH_OUTPUT;
    const bool has_second = args->backward->operand_count > 1;
    const unaligned_elem *first_grads = get_scaled_grads(args, 0);
    const unaligned_elem *second_grads = has_second ? get_scaled_grads(args, 1) : NULL;
    const unaligned_elem *second_results = get_forward_results(args, has_second ? 1 : 0);
    char *out = args->tile.out;
    for (intptr_t row = 0; row < reader->rows; row++) {
        const intptr_t first_slice = is_inner ? row : 0;
        elem forward_result;
        const elem scaled_grad = first_grads[first_slice]; /* a copy, like `forward_result` */
        const gradient_row first = {make_row_reader(reader, is_inner, row, &forward_result),
                                    is_inner ? &scaled_grad : first_grads};
        gradient_row second = {first.reader, has_second ? second_grads + first_slice : NULL};
        bind_slice_operands(&second.reader, second_results + first_slice);
        simd_optimizer_barrier(out);
        store_gradient_row(filter, &first, &second, is_inner, out, out_distance);
        out += out_stride;
    }
}

DEFINE_BACKWARD_KERNEL(write_gradient, run_gradient)
#endif

#endif
