/* A pass over narrow rows, which it treats as one long row. A *sweep* merges shorter windows into
   longer ones at every row. For the longest windows, a scan replaces most of the sweeps. */
#include "ops/window/slide.h"

enum {
    MAX_RADIX = 5,
    MIN_SCANNED_PARTS = 8,
};

/* The length of the shorter windows from which those of `size` rows are merged. */
static intptr_t choose_part_size(intptr_t size, bool is_idempotent) {
    if (size <= MAX_RADIX) return 1;
    if (!is_idempotent) { /* the radix that leaves the fewest rows over */
        if (size % 4 == 0) return size / 4;
        if (size % 3 == 0) return size / 3;
        if (size % 5 == 0) return size / 5;
        return size % 4 < size % 3 ? size / 4 : size / 3;
    }
    if (size <= 3 * 3) return 3;
    intptr_t part_size = 4; /* a power of two keeps most loads aligned */
    while (part_size * MAX_RADIX < size) part_size *= 4;
    return part_size;
}

/* The fewest rows that fill whole vectors of MM_MIN_WIDE_ROW_BYTES. */
static intptr_t get_scanned_part_size(const slide_context *context) {
    return MM_MIN_WIDE_ROW_BYTES >> __builtin_ctzll(context->row_bytes | MM_MIN_WIDE_ROW_BYTES);
}

/* Sets each of `row_count` rows of `dst`, at least `part_size`, to the merge of `part_count` rows
   of `src` that lie `part_size` apart. This is a scan whose rows are those parts. */
static void scan_parts(const slide_context *context, char *dst, const char *src, intptr_t row_count,
                       intptr_t part_size, intptr_t part_count) {
    const intptr_t part_bytes = part_size * context->row_bytes;
    const intptr_t whole_parts = row_count >> __builtin_ctzll(part_size);
    const mm_block_scan_args args = {
        .dst = dst,
        .src = src,
        .suffixes = context->suffixes,
        .dst_stride = part_bytes,
        .src_stride = part_bytes,
        .rows = whole_parts,
        .cols = part_size * context->pass->cols,
        .plane_stride = context->component->plane_stride,
        .size = part_count,
        .src_rows = whole_parts + part_count - 1,
    };
    select_monoid(context, args.cols)->scan_blocks(&args);
    if (whole_parts * part_size == row_count) return;
    const intptr_t offset = (row_count - part_size) * context->row_bytes;
    combine(context, dst + offset, 0, 1, args.cols,
            (mm_terms){src + offset, part_count, part_bytes, 0}, NO_TERMS);
}

static void sweep(const slide_context *context, const char *src, intptr_t outer_count,
                  intptr_t size);

/* Sets the terms of the windows of `size` rows, after it has computed the shorter windows that they
   refer to. An idempotent monoid lets the last of those overlap, and any other adds single rows. */
static void prepare_terms(const slide_context *context, const char *src, intptr_t outer_count,
                          intptr_t size, mm_terms *terms, mm_terms *extra_terms) {
    const intptr_t row_bytes = context->row_bytes;
    const intptr_t outer_stride = context->pass->extent * row_bytes;
    const bool is_idempotent = context->component->monoid->kind != MERGE_ADDITIVE;
    const intptr_t scanned_size = get_scanned_part_size(context);
    if (!is_idempotent && size >= MIN_SCANNED_PARTS * scanned_size) {
        /* The scan merges every scanned_size-th row, so adjacent results complement each other. */
        const intptr_t remainder = size & (scanned_size - 1);
        const intptr_t row_count = outer_count * context->pass->extent - size + scanned_size;
        scan_parts(context, context->scratch, src, row_count, scanned_size, size / scanned_size);
        *terms = (mm_terms){context->scratch, scanned_size, row_bytes, outer_stride};
        *extra_terms =
            (mm_terms){src + (size - remainder) * row_bytes, remainder, row_bytes, outer_stride};
        return;
    }
    const intptr_t part_size = choose_part_size(size, is_idempotent);
    if (part_size > 1) sweep(context, src, outer_count, part_size);
    const char *parts = part_size > 1 ? context->scratch : src;
    const intptr_t remainder = size % part_size;
    *terms = (mm_terms){parts, size / part_size, part_size * row_bytes, outer_stride};
    *extra_terms =
        is_idempotent
            ? (mm_terms){parts + (size - part_size) * row_bytes, remainder > 0, 0, outer_stride}
            : (mm_terms){src + (size - remainder) * row_bytes, remainder, row_bytes, outer_stride};
}

/* Writes a window of `size` rows at every row to the scratch. Those that cross into the next outer
   coordinate are never used. */
static void sweep(const slide_context *context, const char *src, intptr_t outer_count,
                  intptr_t size) {
    const mm_window_pass *pass = context->pass;
    mm_terms terms, extra_terms;
    prepare_terms(context, src, outer_count, size, &terms, &extra_terms);
    const intptr_t row_count = outer_count * pass->extent - size + 1;
    combine(context, context->scratch, 0, 1, row_count * pass->cols, terms, extra_terms);
}

/* Copies every step-th window of a sweep. */
static void select_stepped_windows(const slide_context *context, char *dst, intptr_t outer_count) {
    const mm_window_pass *pass = context->pass;
    const mm_window_component *component = context->component;
    const intptr_t row_bytes = context->row_bytes;
    const intptr_t size = mm_is_element_size(row_bytes) ? row_bytes : component->monoid->entry_size;
    const mm_sized_copy_kernels *kernels =
        mm_get_sized_copy_kernels(context->plan->isa->copy_kernels, (int)size);
    for (int p = 0; p < component->monoid->plane_count; p++) {
        for (intptr_t offset = 0; offset < row_bytes; offset += size) {
            const intptr_t start = p * component->plane_stride + offset;
            const mm_matrix_view dst_view = {dst + start, pass->dst.outer_stride, row_bytes};
            const mm_matrix_view src_view = {context->scratch + start, pass->extent * row_bytes,
                                             pass->step * row_bytes};
            kernels->copy_matrix(&dst_view, &src_view, outer_count, pass->window_count, NULL);
        }
    }
}

/* For an idempotent monoid: doubles only up to parts that overlap by the remainder of the size.
   A scalar scan has no vector to fill, so its parts are single rows. */
static bool try_scan_of_parts(const slide_context *context, char *dst, const char *src,
                              intptr_t outer_count) {
    const mm_window_pass *pass = context->pass;
    const mm_monoid *monoid = context->component->monoid;
    const intptr_t part_size = monoid->lanes > 1 ? get_scanned_part_size(context) : 1;
    if (monoid->kind == MERGE_ADDITIVE ||
        MIN(pass->size, pass->window_count) < MIN_SCANNED_PARTS * part_size)
        return false;
    if (part_size > 1) {
        sweep(context, src, outer_count, part_size + (pass->size & (part_size - 1)));
        src = context->scratch;
    }
    for (intptr_t outer = 0; outer < outer_count; outer++) {
        scan_parts(context, dst + outer * pass->dst.outer_stride,
                   src + outer * pass->extent * context->row_bytes, pass->window_count, part_size,
                   pass->size / part_size);
    }
    return true;
}

static void combine_alternate(const slide_context *context, char *dst, intptr_t dst_stride,
                              intptr_t rows, intptr_t cols, mm_terms terms, mm_terms extra_terms) {
    const mm_combine_args args =
        make_combine_args(context, dst, dst_stride, rows, cols, terms, extra_terms);
    select_monoid(context, cols)->combine_alternate(&args);
}

/* For rows of one entry and an even size and step: merges pairs of rows, which halves both. The
   windows then start in `suffixes`, which the caller must not use for a scan. */
static void halve_windows(const slide_context *context, mm_window_pass *pass, const char *src,
                          intptr_t outer_count) {
    pass->size /= 2;
    pass->step /= 2;
    pass->extent /= 2;
    combine_alternate(context, context->suffixes, 0, 1, outer_count * pass->extent,
                      (mm_terms){src, 2, context->row_bytes, 0}, NO_TERMS);
}

static void double_stepped_windows(const slide_context *outer_context, char *dst, const char *src,
                                   intptr_t outer_count) {
    mm_window_pass pass = *outer_context->pass;
    slide_context context = *outer_context;
    context.pass = &pass;
    const bool may_scan = pass.size >= MIN_SCANNED_PARTS * get_scanned_part_size(&context);
    while (pass.cols == 1 && pass.step > 2 && (pass.size | pass.step) % 2 == 0 && !may_scan) {
        halve_windows(&context, &pass, src, outer_count);
        src = context.suffixes;
    }
    if (pass.cols == 1 && pass.step == 2) {
        mm_terms terms, extra_terms;
        prepare_terms(&context, src, outer_count, pass.size, &terms, &extra_terms);
        combine_alternate(&context, dst, pass.dst.outer_stride, outer_count, pass.window_count,
                          terms, extra_terms);
        return;
    }
    sweep(&context, src, outer_count, pass.size);
    select_stepped_windows(&context, dst, outer_count);
}

void mm_double_windows(const slide_context *context, char *dst, const char *src,
                       intptr_t outer_count) {
    const mm_window_pass *pass = context->pass;
    if (pass->step > 1) {
        double_stepped_windows(context, dst, src, outer_count);
        return;
    }
    if (try_scan_of_parts(context, dst, src, outer_count)) return;
    mm_terms terms, extra_terms;
    prepare_terms(context, src, outer_count, pass->size, &terms, &extra_terms);
    combine_to_dst(context, dst, pass->dst.outer_stride, outer_count,
                   pass->window_count * pass->cols, terms, extra_terms);
}
