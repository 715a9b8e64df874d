/* One pass: the windows along one dimension of a tile, by one of three methods.

   direct    merges the rows of each window: for windows that overlap little
   scan      van Herk, Gil and Werman: for long windows whose rows fill a vector
   doubling  builds long windows from shorter ones in O(log size) sweeps: for narrow rows, since a
             sweep treats all rows as one (doubling.c) */
#include "ops/window/slide.h"

enum {
    MIN_DIRECT_STEP_BYTES = 128, /* for narrow rows, whose windows are reduced one by one */
    MAX_DIRECT_OVERLAP_OF_PAIRS = 4,
    SWEEP_BYTES = 6 * KIB, /* so that the scratch stays in L1 */
};

static bool has_clipped_windows(const mm_window_pass *pass) {
    return pass->extent < (pass->window_count - 1) * pass->step + pass->size;
}

/* Each method computes the windows of the outer coordinate at `dst` and `src`. */
typedef void slide_fn(const slide_context *context, char *dst, const char *src);

/* ---- Direct ---- */

/* Narrow rows are first merged as groups that fill a vector, which a commutative monoid allows. */
static void slide_directly(const slide_context *context, char *dst, const char *src) {
    const mm_window_pass *pass = context->pass;
    const intptr_t row_bytes = context->row_bytes;
    const intptr_t step_bytes = pass->step * pass->src.row_stride;
    mm_terms terms = {src, pass->size, pass->src.row_stride, step_bytes};
    mm_terms remainder = NO_TERMS;
    const intptr_t group_size = ceil_div(MM_MIN_WIDE_ROW_BYTES, row_bytes);
    const bool is_commutative = context->component->monoid->kind != MERGE_ORDERED;
    if (group_size > 1 && pass->size >= 2 * group_size && is_commutative) {
        const intptr_t group_count = pass->size / group_size;
        const intptr_t group_bytes = group_size * row_bytes;
        combine(context, context->scratch, group_bytes, pass->window_count, group_size * pass->cols,
                (mm_terms){src, group_count, group_bytes, step_bytes}, NO_TERMS);
        terms = (mm_terms){context->scratch, group_size, row_bytes, group_bytes};
        remainder = (mm_terms){src + group_count * group_bytes, pass->size % group_size, row_bytes,
                               step_bytes};
    }
    combine_to_dst(context, dst, pass->dst.row_stride, pass->window_count, pass->cols, terms,
                   remainder);
}

/* The number of windows from `index` on that are not clipped, or 0. */
static intptr_t count_whole_windows(const mm_window_pass *pass, intptr_t index) {
    const intptr_t start = index * pass->step - pass->before;
    if (start < 0 || start + pass->size > pass->extent) return 0;
    return MIN((pass->extent - pass->size - start) / pass->step + 1, pass->window_count - index);
}

/* Takes all outer coordinates at once. A clipped window has fewer terms, so it is a combine of its
   own, with a row for each outer coordinate. */
static void slide_directly_with_clipping(const slide_context *context, char *dst, const char *src) {
    const mm_window_pass *pass = context->pass;
    const intptr_t row_stride = pass->src.row_stride;
    for (intptr_t i = 0, count; i < pass->window_count; i += count) {
        const mm_axis_range rows =
            mm_clip_to_axis(i * pass->step - pass->before, pass->size, pass->extent);
        const char *first_src = src + rows.start * row_stride;
        char *first_dst = dst + i * pass->dst.row_stride;
        count = MAX(count_whole_windows(pass, i), 1);
        if (count == 1) {
            const mm_terms terms = {first_src, rows.length, row_stride, pass->src.outer_stride};
            combine_to_dst(context, first_dst, pass->dst.outer_stride, pass->outer_count,
                           pass->cols, terms, NO_TERMS);
            continue;
        }
        for (intptr_t outer = 0; outer < pass->outer_count; outer++) {
            const mm_terms terms = {first_src + outer * pass->src.outer_stride, pass->size,
                                    row_stride, pass->step * row_stride};
            combine_to_dst(context, first_dst + outer * pass->dst.outer_stride,
                           pass->dst.row_stride, count, pass->cols, terms, NO_TERMS);
        }
    }
}

void mm_fold_window_rows(const mm_window_plan *plan, const mm_window_component *component,
                         const mm_window_buffers *buffers, char *dst, const char *seed,
                         const char *src, intptr_t rows, intptr_t cols) {
    const intptr_t row_bytes = cols * component->monoid->entry_size;
    const mm_window_pass pass = {
        .src.row_stride = row_bytes,
        .cols = cols,
        .size = rows,
        .step = rows,
        .window_count = 1,
    };
    const slide_context context = {plan, component, buffers->scratch, NULL, &pass, row_bytes};
    if (rows > 1) {
        slide_directly(&context, buffers->spare, src);
        src = buffers->spare;
    }
    combine(&context, dst, 0, 1, cols, (mm_terms){seed, 1, 0, 0}, (mm_terms){src, 1, 0, 0});
}

/* ---- Scan ---- */

static void slide_by_scan(const slide_context *context, char *dst, const char *src) {
    const mm_window_pass *pass = context->pass;
    const mm_block_scan_args args = {
        .dst = pass->step == 1 ? dst : context->scratch,
        .src = src,
        .suffixes = context->suffixes,
        .dst_stride = pass->step == 1 ? pass->dst.row_stride : context->row_bytes,
        .src_stride = pass->src.row_stride,
        .rows = (pass->window_count - 1) * pass->step + 1,
        .cols = pass->cols,
        .plane_stride = context->component->plane_stride,
        .size = pass->size,
        .before = pass->before,
        .src_rows = pass->extent,
        .prefetches = pass->reads_input,
    };
    if (pass->reads_elements)
        mm_select_fused_kernels(context->plan->kernels, pass->cols)->scan_elements(&args);
    else select_monoid(context, pass->cols)->scan_blocks(&args);
    if (pass->step == 1) return;
    combine(context, dst, pass->dst.row_stride, pass->window_count, pass->cols,
            (mm_terms){context->scratch, 1, 0, pass->step * context->row_bytes}, NO_TERMS);
}

/* ---- Doubling ---- */

static void slide_by_doubling(const slide_context *context, char *dst, const char *src) {
    mm_double_windows(context, dst, src, 1);
}

/* ---- Passes ---- */

static slide_fn *choose_method(const slide_context *context) {
    const mm_window_pass *pass = context->pass;
    const intptr_t row_bytes = context->row_bytes;
    const int max_overlap = context->component->monoid->plane_count == 1
                                ? MM_MAX_DIRECT_OVERLAP
                                : MAX_DIRECT_OVERLAP_OF_PAIRS;
    const bool overlaps_little = pass->size <= (int64_t)max_overlap * pass->step;
    if (has_clipped_windows(pass))
        return overlaps_little ? slide_directly_with_clipping : slide_by_scan;
    const intptr_t dst_row_bytes =
        pass->result ? pass->cols * context->plan->iter.element_size : row_bytes;
    const bool has_adjacent_rows = !pass->reads_elements && pass->src.row_stride == row_bytes &&
                                   pass->dst.row_stride == dst_row_bytes;
    if (row_bytes < MM_MIN_WIDE_ROW_BYTES) {
        MM_ASSERT(has_adjacent_rows);
        const bool has_wide_steps = pass->step * row_bytes >= MIN_DIRECT_STEP_BYTES;
        return overlaps_little && has_wide_steps ? slide_directly : slide_by_doubling;
    }
    if (!overlaps_little) return slide_by_scan;
    return pass->step == 1 && has_adjacent_rows ? slide_by_doubling : slide_directly;
}

bool mm_can_write_window_results(const mm_window_plan *plan, const mm_window_pass *pass) {
    const intptr_t row_bytes = pass->cols * (intptr_t)sizeof(double);
    const slide_context context = {plan, &plan->components[0], NULL, NULL, pass, row_bytes};
    slide_fn *slide = choose_method(&context);
    if (pass->reads_elements || slide == slide_by_scan) return false;
    if (slide != slide_by_doubling) return pass->cols >= MM_MAX_STRIP_WIDTH;
    return pass->step == 1 && pass->window_count * pass->cols >= MM_MAX_STRIP_WIDTH;
}

void mm_slide_windows(const mm_window_plan *plan, const mm_window_component *component,
                      mm_window_buffers *buffers, const mm_window_pass *pass) {
    const intptr_t row_bytes = pass->cols * component->monoid->entry_size;
    const slide_context context = {plan, component, buffers->scratch, buffers->suffixes,
                                   pass, row_bytes};
    slide_fn *slide = choose_method(&context);
    const intptr_t outer_bytes = pass->extent * row_bytes;
    const bool takes_batches = slide == slide_by_doubling && pass->src.outer_stride == outer_bytes;
    intptr_t batch_size = slide == slide_directly_with_clipping ? pass->outer_count : 1;
    if (takes_batches)
        batch_size = ceil_div(SWEEP_BYTES, outer_bytes * component->monoid->plane_count);
    for (intptr_t outer = 0; outer < pass->outer_count; outer += batch_size) {
        char *dst = pass->dst.data + outer * pass->dst.outer_stride;
        const char *src = pass->src.data + outer * pass->src.outer_stride;
        if (takes_batches)
            mm_double_windows(&context, dst, src, MIN(batch_size, pass->outer_count - outer));
        else slide(&context, dst, src);
    }
    char *windows = buffers->spare;
    buffers->spare = buffers->entries;
    buffers->entries = windows;
}

mm_window_pass mm_get_window_pass(const mm_window_tile *tile, int d, int entry_size,
                                  const mm_window_buffers *buffers) {
    const mm_window_plan *plan = tile->plan;
    const mm_window_axis *window = &plan->dims[d].window;
    const intptr_t size = d == plan->chunked_dim ? mm_get_chunk_length(plan) : window->size;
    const intptr_t extent = tile->dims[d].extent;
    const intptr_t window_count = tile->dims[d].window_count;
    const intptr_t cols = mm_count_inner_entries(tile, d);
    const intptr_t row_bytes = cols * entry_size;
    intptr_t outer_count = 1;
    for (int outer = d + 1; outer < plan->iter.ndim; outer++)
        outer_count *= tile->dims[outer].window_count;
    return (mm_window_pass){
        .dst = {buffers->spare, window_count * row_bytes, row_bytes},
        .src = {buffers->entries, extent * row_bytes, row_bytes},
        .outer_count = outer_count,
        .extent = extent,
        .cols = cols,
        .size = size,
        .step = window_count > 1 ? window->step : size,
        .window_count = window_count,
        .before = plan->dims[d].clips_windows
                      ? MAX(window->before - tile->dims[d].first_window * window->step, 0)
                      : 0,
    };
}
