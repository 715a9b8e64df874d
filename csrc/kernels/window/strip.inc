/* Strips of entries in registers, and their loads and stores: part of monoid.inc. No kernel touches
   a byte outside its rows, because the last strip of a row overlaps the previous one. */
#include "kernels/window/kernels.h"
#include "simd/simd.h"

#define ENTRY_SIZE SIMD_SIZE((plane_vec){0})
#define ENTRY_LANES SIMD_LANES(ENTRY_SIZE)
#define VECTOR_BYTES ((intptr_t)sizeof(plane_vec))

enum { MAX_STRIP_WIDTH = MM_MAX_STRIP_WIDTH };

_Static_assert(MAX_STRIP_WIDTH *VECTOR_BYTES <= MM_MAX_STRIP_BYTES, "a strip fits its scratch");

typedef struct {
    plane_vec planes[MM_MAX_PLANES];
} entry_vec;

/* What a load_fn or a store_fn knows of the current strip. */
typedef struct {
    intptr_t plane_stride;
    intptr_t src_run_stride, dst_run_stride; /* see strip_type.run_width */
    int element_size;
    mm_window_result_params result;
    mm_window_factors factors; /* of the current windows */
    const char *common_row;    /* in a scan: a row that each window of the block contains */
} strip_context;

typedef entry_vec merge_fn(entry_vec a, entry_vec b);
/* These convert a strip of MAX_STRIP_WIDTH at `row`: from elements, and to results. */
typedef void load_fn(const strip_context *context, entry_vec *strip, const char *row);
typedef void store_fn(const strip_context *context, char *row, const entry_vec *strip);

/* A strip is `width` adjacent vectors of entries, which stay in registers. All are constants. */
typedef struct {
    merge_fn *merge;
    int plane_count, width;
    int term_count; /* of a combine whose loop over them is unrolled; otherwise 0 */
    bool is_ordered;
    int run_width; /* if nonzero, the source and the destination have a gap after so many vectors */
    bool normalizes; /* whether a merge with the identity must precede all others */
    mm_value identity[MM_MAX_PLANES];
    /* Without these, the source and the destination are planes. */
    load_fn *load;
    store_fn *store;
    bool uses_factors;
    int element_size; /* of the elements that `load` reads, and of results */
} strip_type;

INLINE strip_type with_width(strip_type type, int width) {
    type.width = width;
    return type;
}

INLINE intptr_t get_src_size(strip_type type) { return type.load ? type.element_size : ENTRY_SIZE; }

INLINE intptr_t get_dst_size(strip_type type) {
    return type.store ? type.element_size : ENTRY_SIZE;
}

INLINE strip_context make_context(strip_type type, intptr_t plane_stride,
                                  mm_window_result_params result) {
    return (strip_context){plane_stride, .element_size = type.element_size, .result = result};
}

/* ---- Planes ---- */

INLINE void load_planes(strip_type type, entry_vec *strip, const char *src, intptr_t plane_stride,
                        intptr_t run_stride) {
    const int run_width = type.run_width ?: type.width;
    FOR_UNROLLED (v, type.width) strip[v] = (entry_vec){0};
    FOR_UNROLLED (p, type.plane_count) {
        const char *plane = src + p * plane_stride;
        plane_vec vectors[MAX_STRIP_WIDTH];
        FOR_UNROLLED (run, type.width / run_width)
            simd_load_aligned_vectors(vectors + run * run_width, plane + run * run_stride,
                                      run_width);
        FOR_UNROLLED (v, type.width) {
            /* Only a merge of 8-byte planes uses an operand twice. */
            if (!SIMD_IS_SCALAR && ENTRY_SIZE == 8 && !type.load) simd_force_register(vectors[v]);
            strip[v].planes[p] = vectors[v];
        }
    }
}

INLINE void store_planes(strip_type type, char *dst, intptr_t plane_stride, intptr_t run_stride,
                         const entry_vec *strip) {
    const int run_width = type.run_width ?: type.width;
    FOR_UNROLLED (p, type.plane_count) {
        char *plane = dst + p * plane_stride;
        plane_vec vectors[MAX_STRIP_WIDTH];
        FOR_UNROLLED (v, type.width) vectors[v] = strip[v].planes[p];
        FOR_UNROLLED (run, type.width / run_width)
            simd_store_aligned_vectors(plane + run * run_stride, vectors + run * run_width,
                                       run_width);
    }
}

/* A strip in scratch memory has no gaps. */
INLINE void load_scratch(strip_type type, const strip_context *context, entry_vec *strip,
                         const char *src) {
    type.run_width = 0;
    load_planes(type, strip, src, context->plane_stride, 0);
}

INLINE void store_scratch(strip_type type, const strip_context *context, char *dst,
                          const entry_vec *strip) {
    type.run_width = 0;
    store_planes(type, dst, context->plane_stride, 0, strip);
}

/* ---- Rows of the source and the destination ---- */

INLINE void load_strip(strip_type type, const strip_context *context, entry_vec *strip,
                       const char *row) {
    if (type.load) type.load(context, strip, row);
    else load_planes(type, strip, row, context->plane_stride, context->src_run_stride);
}

INLINE void store_strip(strip_type type, const strip_context *context, char *row,
                        const entry_vec *strip) {
    if (type.store) type.store(context, row, strip);
    else store_planes(type, row, context->plane_stride, context->dst_run_stride, strip);
}

INLINE entry_vec make_identity(strip_type type) {
    entry_vec identity = {0};
    FOR_UNROLLED (p, type.plane_count) identity.planes[p] = simd_splat(plane_vec, type.identity[p]);
    return identity;
}

/* Loads the strip into which the others are merged. */
INLINE void start_strip(strip_type type, const strip_context *context, entry_vec *strip,
                        const char *row) {
    load_strip(type, context, strip, row);
    if (type.normalizes)
        FOR_UNROLLED (v, type.width) strip[v] = type.merge(make_identity(type), strip[v]);
}

INLINE void merge_row(strip_type type, const strip_context *context, entry_vec *strip,
                      const char *row) {
    entry_vec entries[MAX_STRIP_WIDTH];
    load_strip(type, context, entries, row);
    FOR_UNROLLED (v, type.width) strip[v] = type.merge(strip[v], entries[v]);
}

/* Stores the merge of the strip in the scratch at `suffix` and of `prefix`. */
INLINE void store_windows(strip_type type, const strip_context *context, char *row,
                          const char *suffix, const entry_vec *prefix) {
    entry_vec windows[MAX_STRIP_WIDTH];
    load_scratch(type, context, windows, suffix);
    FOR_UNROLLED (v, type.width) windows[v] = type.merge(windows[v], prefix[v]);
    store_strip(type, context, row, windows);
}
