/* mm_monoid.scan_blocks, by the algorithm of van Herk, Gil and Werman: part of monoid.inc.

   The rows form blocks of `size`. A window is a suffix of one block and a prefix of the next, so it
   costs three merges at any size, and no entry outside it affects it. */

enum { STRIP_PREFETCH_BYTES = 256 };

/* The rows of a block are too many streams for a hardware prefetcher. */
INLINE void prefetch_later_strip(strip_type type, const mm_block_scan_args *args, const char *row,
                                 int size) {
    if (type.width < MAX_STRIP_WIDTH || !args->prefetches) return;
    FOR_UNROLLED (line, (MAX_STRIP_WIDTH * ENTRY_LANES * size + CACHE_LINE - 1) / CACHE_LINE)
        simd_prefetch(row, STRIP_PREFETCH_BYTES + line * CACHE_LINE);
}

/* Computes the suffixes of the block that starts at row `start`, and whose `row_count` rows end
   with context->common_row. The longest stays in `strip`, and the others go to args->suffixes. */
INLINE void scan_suffixes(strip_type type, const strip_context *context, entry_vec *strip,
                          const mm_block_scan_args *args, intptr_t start, intptr_t row_count) {
    const intptr_t strip_bytes = type.width * VECTOR_BYTES;
    const char *const first_valid_suffix = args->suffixes + MAX(-start, 0) * strip_bytes;
    const char *src_row = context->common_row;
    char *suffix = args->suffixes + (row_count - 1) * strip_bytes;
    start_strip(type, context, strip, src_row);
    for (; suffix != first_valid_suffix; suffix -= strip_bytes) {
        src_row -= args->src_stride;
        store_scratch(type, context, suffix, strip);
        entry_vec entries[MAX_STRIP_WIDTH];
        load_strip(type, context, entries, src_row);
        FOR_UNROLLED (v, type.width)
            strip[v] = type.is_ordered ? type.merge(entries[v], strip[v])
                                       : type.merge(strip[v], entries[v]);
    }
    for (; suffix != args->suffixes; suffix -= strip_bytes)
        store_scratch(type, context, suffix, strip);
}

/* Computes the `count` <= size windows that start in the block at row `start` of `src`. */
INLINE void scan_strip(strip_type type, strip_context context, const mm_block_scan_args *args,
                       char *dst, const char *src, intptr_t start, intptr_t count) {
    const intptr_t end = MIN(start + args->size, args->src_rows);
    const char *src_row = src + (end - 1) * args->src_stride;
    context.common_row = src_row;
    const mm_window_factors *factors =
        type.uses_factors ? args->result.factors + (end - MAX(start, 0)) : NULL;
    if (type.uses_factors) context.factors = *factors;
    entry_vec strip[MAX_STRIP_WIDTH];
    scan_suffixes(type, &context, strip, args, start, end - start);
    prefetch_later_strip(type, args, dst, get_dst_size(type));
    prefetch_later_strip(type, args, src_row, get_src_size(type));
    store_strip(type, &context, dst, strip);

    /* Each later window gains a row until the source ends, and loses one once it has no padding. */
    FOR_UNROLLED (v, type.width) strip[v] = make_identity(type);
    const intptr_t strip_bytes = type.width * VECTOR_BYTES;
    const char *suffix = args->suffixes + strip_bytes;
    const char *const padded_end = suffix + MAX(-start, 0) * strip_bytes;
    const char *const prefix_end = suffix + MIN(count - 1, args->src_rows - end) * strip_bytes;
    for (; suffix != prefix_end; suffix += strip_bytes) {
        src_row += args->src_stride;
        dst += args->dst_stride;
        prefetch_later_strip(type, args, src_row, get_src_size(type));
        prefetch_later_strip(type, args, dst, get_dst_size(type));
        merge_row(type, &context, strip, src_row);
        if (type.uses_factors && __builtin_expect(suffix < padded_end, false))
            context.factors = *++factors;
        store_windows(type, &context, dst, suffix, strip);
    }
    for (; suffix != args->suffixes + count * strip_bytes; suffix += strip_bytes) {
        dst += args->dst_stride;
        if (type.uses_factors && suffix >= padded_end) context.factors = *--factors;
        store_windows(type, &context, dst, suffix, strip);
    }
}

/* Each strip covers `strip_cols` of a row. */
INLINE void scan_strips(strip_type type, strip_context context, const mm_block_scan_args *args,
                        intptr_t strip_cols) {
    for (intptr_t row = 0; row < args->rows; row += args->size) {
        for (intptr_t next = 0; next < args->cols; next += strip_cols) {
            const intptr_t col = MIN(next, args->cols - strip_cols);
            scan_strip(type, context, args,
                       args->dst + row * args->dst_stride + col * get_dst_size(type),
                       args->src + col * get_src_size(type), row - args->before,
                       MIN(args->size, args->rows - row));
        }
    }
}

INLINE void scan_rows(strip_type type, const mm_block_scan_args *args_ptr) {
    const mm_block_scan_args args = *args_ptr; /* no store can change a copy */
    scan_strips(type, make_context(type, args.plane_stride, args.result), &args,
                type.width * ENTRY_LANES);
}
