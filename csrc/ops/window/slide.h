/* What the methods of a pass share: see slide.c. */
#ifndef MM_OPS_WINDOW_SLIDE_H
#define MM_OPS_WINDOW_SLIDE_H

#include "ops/window/tile.h"

typedef struct {
    const mm_window_plan *plan;
    const mm_window_component *component;
    char *scratch, *suffixes;
    const mm_window_pass *pass;
    intptr_t row_bytes;
} slide_context;

#define NO_TERMS ((mm_terms){0})

INLINE const mm_monoid *select_monoid(const slide_context *context, intptr_t cols) {
    const mm_window_kernels *kernels = context->plan->kernels;
    const mm_monoid *monoid = context->component->monoid;
    while (cols < monoid->lanes) {
        kernels = kernels->narrower;
        monoid = kernels->monoids[context->component->monoid_id];
    }
    return monoid;
}

INLINE mm_combine_args make_combine_args(const slide_context *context, char *dst,
                                         intptr_t dst_stride, intptr_t rows, intptr_t cols,
                                         mm_terms terms, mm_terms extra_terms) {
    return (mm_combine_args){
        dst, dst_stride, rows, cols, context->component->plane_stride, terms, extra_terms, {0},
    };
}

INLINE void combine(const slide_context *context, char *dst, intptr_t dst_stride, intptr_t rows,
                    intptr_t cols, mm_terms terms, mm_terms extra_terms) {
    const mm_combine_args args =
        make_combine_args(context, dst, dst_stride, rows, cols, terms, extra_terms);
    select_monoid(context, cols)->combine(&args);
}

/* The combine that ends a pass, and so may be a fused one. */
INLINE void combine_to_dst(const slide_context *context, char *dst, intptr_t dst_stride,
                           intptr_t rows, intptr_t cols, mm_terms terms, mm_terms extra_terms) {
    const mm_window_pass *pass = context->pass;
    mm_combine_args args =
        make_combine_args(context, dst, dst_stride, rows, cols, terms, extra_terms);
    if (pass->result) {
        args.result = *pass->result;
        mm_select_fused_kernels(context->plan->kernels, cols)->combine_to_results(&args);
    } else if (pass->reads_elements)
        mm_select_fused_kernels(context->plan->kernels, cols)->combine_elements(&args);
    else select_monoid(context, cols)->combine(&args);
}

/* Computes the windows of `outer_count` adjacent outer coordinates, whose rows are adjacent. */
void mm_double_windows(const slide_context *context, char *dst, const char *src,
                       intptr_t outer_count);

#endif
