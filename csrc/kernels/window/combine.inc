/* mm_monoid.combine and mm_monoid.combine_alternate: part of monoid.inc. */

enum {
    MAX_UNROLLED_TERMS = 6,
    MIN_ALIGNED_STRIPS = 8, /* aligning the stores of a row may cost one more strip */
};

/* The terms of the current row. */
typedef struct {
    mm_terms terms, extra_terms;
    const char *unrolled[MAX_UNROLLED_TERMS];
} term_cursor;

INLINE term_cursor locate_terms(strip_type type, const mm_combine_args *args) {
    term_cursor cursor = {args->terms, args->extra_terms, {NULL}};
    FOR_UNROLLED (t, type.term_count) {
        const intptr_t extra = t - args->terms.count;
        cursor.unrolled[t] = extra < 0 ? args->terms.data + t * args->terms.stride
                                       : args->extra_terms.data + extra * args->extra_terms.stride;
    }
    return cursor;
}

INLINE void advance_terms(strip_type type, term_cursor *cursor) {
    FOR_UNROLLED (t, type.term_count) cursor->unrolled[t] += cursor->terms.row_stride;
    cursor->terms.data += cursor->terms.row_stride;
    if (cursor->extra_terms.count) cursor->extra_terms.data += cursor->extra_terms.row_stride;
}

INLINE void combine_strip(strip_type type, const strip_context *context, entry_vec *strip,
                          const term_cursor *cursor, intptr_t offset) {
    const char *term = (type.term_count ? cursor->unrolled[0] : cursor->terms.data) + offset;
    start_strip(type, context, strip, term);
    if (type.term_count) {
        FOR_UNROLLED (t, type.term_count - 1)
            merge_row(type, context, strip, cursor->unrolled[t + 1] + offset);
        return;
    }
    for (intptr_t i = cursor->terms.count; i > 1; i--) {
        term += cursor->terms.stride;
        merge_row(type, context, strip, term);
    }
    for (intptr_t i = 0; i < cursor->extra_terms.count; i++) {
        term = cursor->extra_terms.data + offset + i * cursor->extra_terms.stride;
        merge_row(type, context, strip, term);
    }
}

/* The strips that start before `end_col`, for an ISA whose load of a strip cannot add an offset to
   a pointer, but can increment it. */
INLINE void combine_by_pointers(strip_type type, const strip_context *context, term_cursor cursor,
                                char *dst, intptr_t end_col) {
    const intptr_t strip_cols = type.width * ENTRY_LANES;
    for (const char *end = dst + end_col * get_dst_size(type); dst < end;
         dst += strip_cols * get_dst_size(type)) {
        entry_vec strip[MAX_STRIP_WIDTH];
        FOR_UNROLLED (t, type.term_count) simd_optimizer_barrier(cursor.unrolled[t]);
        combine_strip(type, context, strip, &cursor, 0);
        store_strip(type, context, dst, strip);
        FOR_UNROLLED (t, type.term_count) cursor.unrolled[t] += strip_cols * get_src_size(type);
    }
}

INLINE void combine_rows(strip_type type, const mm_combine_args *args) {
    strip_context context = make_context(type, args->plane_stride, args->result);
    if (type.uses_factors) context.factors = *context.result.factors;
    term_cursor cursor = locate_terms(type, args);
    const intptr_t src_size = get_src_size(type), dst_size = get_dst_size(type);
    const intptr_t strip_cols = type.width * ENTRY_LANES;
    const intptr_t last_col = args->cols - strip_cols;
    const intptr_t dst_stride = args->dst_stride;
    char *dst = args->dst;
    const bool aligns_stores = SIMD_BYTES > 16 && type.width > 1 && dst != cursor.terms.data &&
                               args->cols >= MIN_ALIGNED_STRIPS * strip_cols;
    for (intptr_t rows = args->rows; rows > 0; rows--) {
        /* The last strip is read first, because a row may be computed in place. */
        entry_vec last_strip[MAX_STRIP_WIDTH];
        combine_strip(type, &context, last_strip, &cursor, last_col * src_size);
        intptr_t next_col = strip_cols;
        if (aligns_stores) next_col -= (intptr_t)((uintptr_t)dst / dst_size % ENTRY_LANES);
        if (SIMD_RUN_WIDTH > 1 && type.term_count) {
            combine_by_pointers(type, &context, cursor, dst, last_col);
        } else {
            for (intptr_t col = 0; col < last_col; col = next_col, next_col += strip_cols) {
                entry_vec strip[MAX_STRIP_WIDTH];
                combine_strip(type, &context, strip, &cursor, col * src_size);
                store_strip(type, &context, dst + col * dst_size, strip);
            }
        }
        store_strip(type, &context, dst + last_col * dst_size, last_strip);
        dst += dst_stride;
        advance_terms(type, &cursor);
    }
}

/* The even lanes of `low`, and then every other lane of `high` from `first`, which is 0 or 1. */
INLINE plane_vec select_alternate_lanes(plane_vec low, plane_vec high, int first) {
#if SIMD_IS_SCALAR
    (void)high, (void)first;
    return low;
#elif defined(__clang__)
    plane_vec selected = low;
    FOR_UNROLLED (i, ENTRY_LANES)
        selected[i] = 2 * i < ENTRY_LANES ? low[2 * i] : high[2 * i + first - ENTRY_LANES];
    return selected;
#else
    /* Where that is faster, this selects within each block128, and then sorts their halves. */
    enum { GROUP_LANES = SIMD_HAS_SLOW_CROSS_BLOCK_SHUFFLES ? 16 / ENTRY_SIZE : ENTRY_LANES };
    typedef SIMD_VECTOR(int64_t) int64_vec;
    SIMD_BY_SIZE(plane_vec, SIMD_VECTOR(uint8_t), SIMD_VECTOR(uint16_t), SIMD_VECTOR(uint32_t),
                 int64_vec)
    indices = {0};
    FOR_UNROLLED (i, ENTRY_LANES) {
        const int lane = 2 * (i % GROUP_LANES);
        indices[i] = i / GROUP_LANES * GROUP_LANES +
                     (lane < GROUP_LANES ? lane : lane + first - GROUP_LANES + ENTRY_LANES);
    }
    int64_vec selected = (int64_vec)__builtin_shuffle(low, high, indices);
    if (!SIMD_HAS_SLOW_CROSS_BLOCK_SHUFFLES) return (plane_vec)selected;
    simd_force_register(selected);
    int64_vec halves = {0};
    FOR_UNROLLED (i, SIMD_LANES(8)) halves[i] = 2 * i % SIMD_LANES(8) + 2 * i / SIMD_LANES(8);
    return (plane_vec)simd_permute(selected, halves);
#endif
}

/* The second vector starts one entry early, so that it ends with an entry that is selected. */
INLINE entry_vec combine_alternate_entries(strip_type type, strip_context context,
                                           const term_cursor *cursor, intptr_t col) {
    entry_vec strip[2];
    type.width = 2;
    type.run_width = 1;
    context.src_run_stride = VECTOR_BYTES - ENTRY_SIZE;
    combine_strip(type, &context, strip, cursor, 2 * col * ENTRY_SIZE);
    FOR_UNROLLED (p, type.plane_count)
        strip[0].planes[p] = select_alternate_lanes(strip[0].planes[p], strip[1].planes[p], 1);
    return strip[0];
}

/* Two vectors of results from a whole strip, which reads one entry more than they need. */
INLINE void combine_alternate_pair(strip_type type, const strip_context *context, char *dst,
                                   const term_cursor *cursor, intptr_t col) {
    entry_vec strip[4];
    combine_strip(with_width(type, 4), context, strip, cursor, 2 * col * ENTRY_SIZE);
    FOR_UNROLLED (v, 2)
        strip[v].planes[0] =
            select_alternate_lanes(strip[2 * v].planes[0], strip[2 * v + 1].planes[0], 0);
    store_strip(with_width(type, 2), context, dst + col * ENTRY_SIZE, strip);
}

INLINE void combine_alternate_rows(strip_type type, const mm_combine_args *args) {
    const strip_context context = make_context(type, args->plane_stride, args->result);
    term_cursor cursor = locate_terms(type, args);
    const intptr_t last_col = args->cols - ENTRY_LANES;
    const intptr_t dst_stride = args->dst_stride;
    char *dst = args->dst;
    for (intptr_t rows = args->rows; rows > 0; rows--) {
        const entry_vec last_entry = combine_alternate_entries(type, context, &cursor, last_col);
        intptr_t col = 0;
        if (SIMD_RUN_WIDTH > 1 && type.term_count)
            for (; col + ENTRY_LANES < last_col; col += 2 * ENTRY_LANES)
                combine_alternate_pair(type, &context, dst, &cursor, col);
        for (; col < last_col; col += ENTRY_LANES) {
            const entry_vec entry = combine_alternate_entries(type, context, &cursor, col);
            store_strip(type, &context, dst + col * ENTRY_SIZE, &entry);
        }
        store_strip(type, &context, dst + last_col * ENTRY_SIZE, &last_entry);
        dst += dst_stride;
        advance_terms(type, &cursor);
    }
}

/* Calls `kernel` with a constant type.term_count, if the terms are at most `max_count`. */
#define RUN_UNROLLED(kernel, type, args, max_count) \
    do { \
        const bool has_one_row_stride = \
            !(args)->extra_terms.count || \
            (args)->extra_terms.row_stride == (args)->terms.row_stride; \
        const intptr_t count = has_one_row_stride && !SIMD_IS_SCALAR \
                                   ? (args)->terms.count + (args)->extra_terms.count \
                                   : 0; \
        if (count == 2 && (max_count) >= 2) kernel(with_term_count(type, 2), args); \
        else if (count == 3 && (max_count) >= 3) kernel(with_term_count(type, 3), args); \
        else if (count == 4 && (max_count) >= 4) kernel(with_term_count(type, 4), args); \
        else if (count == 5 && (max_count) >= 5) kernel(with_term_count(type, 5), args); \
        else if (count == 6 && (max_count) >= 6) kernel(with_term_count(type, 6), args); \
        else kernel(type, args); \
    } while (0)

INLINE strip_type with_term_count(strip_type type, int term_count) {
    type.term_count = term_count;
    return type;
}

/* Unrolling pays where a merge is cheap. */
INLINE void combine_terms(strip_type type, const mm_combine_args *args) {
    RUN_UNROLLED(combine_rows, type, args, type.uses_factors ? 6 : 5);
}

INLINE void combine_alternate_terms(strip_type type, const mm_combine_args *args) {
    RUN_UNROLLED(combine_alternate_rows, type, args, type.plane_count == 1 ? 3 : 0);
}
