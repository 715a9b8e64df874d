/* A scan of one block whose windows are too long to keep every suffix: see kernels/window/scan.inc.
   The block and the rows after it are cut into chunks. A window is a suffix of one chunk, the whole
   chunks between, and a prefix of another. Adding chunk by chunk also limits the rounding errors.
   It is for sums, whose identity is 0. */

typedef struct {
    strip_context context;
    const mm_block_scan_args *args;
    const char *src; /* the strip of row 0 */
} chunked_scan;

enum { PREFETCH_ROWS = 16 };

/* Prefetches the strip of elements or results that is `distance` bytes from `row`. */
INLINE void prefetch_strip(strip_type type, const char *row, intptr_t distance) {
    FOR_UNROLLED (line, type.width * ENTRY_LANES * type.element_size / CACHE_LINE + 1)
        simd_prefetch(row, distance + line * CACHE_LINE);
}

/* Merges `row` of the source into `strip`, unless it is padding. `direction` is 1 or -1. */
INLINE void merge_src_row(strip_type type, const chunked_scan *scan, entry_vec *strip, intptr_t row,
                          int direction) {
    if (row < 0 || row >= scan->args->src_rows) return;
    const char *src = scan->src + row * scan->args->src_stride;
    prefetch_strip(type, src, direction * PREFETCH_ROWS * scan->args->src_stride);
    merge_row(type, &scan->context, strip, src);
}

INLINE char *locate_scratch(strip_type type, const chunked_scan *scan, intptr_t index) {
    return scan->args->suffixes + index * type.width * VECTOR_BYTES;
}

INLINE void merge_scratch(strip_type type, const chunked_scan *scan, entry_vec *strip,
                          intptr_t index) {
    entry_vec entries[MAX_STRIP_WIDTH];
    load_scratch(type, &scan->context, entries, locate_scratch(type, scan, index));
    FOR_UNROLLED (v, type.width) strip[v] = type.merge(strip[v], entries[v]);
}

INLINE void save_strip(strip_type type, const chunked_scan *scan, intptr_t index,
                       const entry_vec *strip) {
    store_scratch(type, &scan->context, locate_scratch(type, scan, index), strip);
}

/* The scratch starts with the suffixes of the current chunk. */
enum {
    PREFIX_TOTAL = MM_SCAN_CHUNK_ROWS, /* of the chunks after the block that are complete */
    SUFFIX_TOTALS,                     /* for each chunk of the block, that of the later ones */
};

INLINE void compute_suffix_totals(strip_type type, const chunked_scan *scan) {
    const mm_block_scan_args *args = scan->args;
    const entry_vec zeros[MAX_STRIP_WIDTH] = {0};
    intptr_t chunk = (args->size - 1) / MM_SCAN_CHUNK_ROWS;
    save_strip(type, scan, PREFIX_TOTAL, zeros);
    save_strip(type, scan, SUFFIX_TOTALS + chunk, zeros);
    for (intptr_t i = args->size - 1; chunk > 0; chunk--) {
        entry_vec strip[MAX_STRIP_WIDTH] = {0};
        for (; i >= chunk * MM_SCAN_CHUNK_ROWS; i--)
            merge_src_row(type, scan, strip, i - args->before, -1);
        merge_scratch(type, scan, strip, SUFFIX_TOTALS + chunk);
        save_strip(type, scan, SUFFIX_TOTALS + chunk - 1, strip);
    }
}

/* Computes the windows that start in `chunk`. */
INLINE void scan_chunk(strip_type type, chunked_scan *scan, char *dst, intptr_t chunk) {
    const mm_block_scan_args *args = scan->args;
    const intptr_t first_window = chunk * MM_SCAN_CHUNK_ROWS;
    const intptr_t start = first_window - args->before;
    entry_vec suffix[MAX_STRIP_WIDTH] = {0};
    merge_scratch(type, scan, suffix, SUFFIX_TOTALS + chunk);
    merge_scratch(type, scan, suffix, PREFIX_TOTAL);
    for (intptr_t i = MIN(args->size - first_window, MM_SCAN_CHUNK_ROWS) - 1; i >= 0; i--) {
        merge_src_row(type, scan, suffix, start + i, -1);
        save_strip(type, scan, i, suffix);
    }

    entry_vec prefix[MAX_STRIP_WIDTH] = {0};
    for (intptr_t i = 0; i < MIN(args->rows - first_window, MM_SCAN_CHUNK_ROWS); i++) {
        const intptr_t end = start + i + args->size;
        char *dst_row = dst + (first_window + i) * args->dst_stride;
        prefetch_strip(type, dst_row, PREFETCH_ROWS * args->dst_stride);
        scan->context.factors = args->result.factors[MIN(end, args->src_rows) - MAX(start + i, 0)];
        store_windows(type, &scan->context, dst_row, locate_scratch(type, scan, i), prefix);
        merge_src_row(type, scan, prefix, end, 1);
    }
    merge_scratch(type, scan, prefix, PREFIX_TOTAL);
    save_strip(type, scan, PREFIX_TOTAL, prefix);
}

INLINE void scan_in_chunks(strip_type type, const mm_block_scan_args *args_ptr) {
    const mm_block_scan_args args = *args_ptr; /* no store can change a copy */
    const intptr_t strip_cols = type.width * ENTRY_LANES;
    const intptr_t common_row = MIN(args.size - args.before, args.src_rows) - 1;
    for (intptr_t next = 0; next < args.cols; next += strip_cols) {
        const intptr_t offset = MIN(next, args.cols - strip_cols) * type.element_size;
        chunked_scan scan = {make_context(type, args.plane_stride, args.result), &args,
                             args.src + offset};
        scan.context.common_row = scan.src + common_row * args.src_stride;
        compute_suffix_totals(type, &scan);
        for (intptr_t chunk = 0; chunk * MM_SCAN_CHUNK_ROWS < args.rows; chunk++)
            scan_chunk(type, &scan, args.dst + offset, chunk);
    }
}
