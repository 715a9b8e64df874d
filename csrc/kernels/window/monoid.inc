/* The kernels of a monoid, over its merge function. The including unit defines `plane_vec`, a
   vector of one plane. */
#include "kernels/window/strip.inc"

#include "kernels/window/combine.inc"
#include "kernels/window/scan.inc"

/* ---- Strips of planes: the widest that fit both the registers and a row ---- */

/* One entry of two split planes takes four integer registers. */
INLINE int get_max_strip_width(strip_type type) {
    return SIMD_SPLITS_INT64 && type.plane_count > 1 ? 1 : MAX_STRIP_WIDTH / type.plane_count;
}

INLINE void combine_planes(strip_type type, const mm_combine_args *args) {
    const int width = get_max_strip_width(type);
    if (width > 1 && args->cols >= width * ENTRY_LANES)
        combine_terms(with_width(type, width), args);
    else if (SIMD_RUN_WIDTH > 1 && width > 2 && args->cols >= 2 * ENTRY_LANES)
        combine_rows(with_width(type, 2), args);
    else combine_rows(with_width(type, 1), args);
}

/* A scan of one vector is bound by the latency of a merge. So where rows are narrow, each run of a
   strip takes another segment of the rows. Adjacent segments overlap by the remainder. */
INLINE void scan_planes(strip_type type, const mm_block_scan_args *args_ptr) {
    const int width = get_max_strip_width(type);
    const int run_width = SIMD_RUN_WIDTH > 1 && width > 1 ? 2 : 1;
    const int segment_count = width / run_width;
    mm_block_scan_args args = *args_ptr;
    const bool is_narrow = args.cols < width * ENTRY_LANES;
    const bool has_segments = args.cols >= run_width * ENTRY_LANES &&
                              args.src_rows == args.rows + args.size - 1 &&
                              args.rows >= segment_count * args.size;
    if (width == 1 || (is_narrow && !has_segments)) {
        scan_rows(with_width(type, 1), args_ptr);
        return;
    }
    type.width = width;
    /* One loop serves both cases, unless adjacent vectors are cheaper to access. */
    if (SIMD_RUN_WIDTH > 1 && !is_narrow) {
        scan_rows(type, args_ptr);
        return;
    }
    type.run_width = run_width;
    strip_context context = make_context(type, args.plane_stride, args.result);
    const intptr_t segment_step = is_narrow ? args.rows / segment_count : 0;
    context.src_run_stride = is_narrow ? segment_step * args.src_stride : VECTOR_BYTES;
    context.dst_run_stride = is_narrow ? segment_step * args.dst_stride : VECTOR_BYTES;
    args.rows -= (segment_count - 1) * segment_step;
    scan_strips(type, context, &args, (is_narrow ? run_width : width) * ENTRY_LANES);
}

/* Defines the mm_monoid `symbol`. The remaining arguments are the planes of its identity. */
#define DEFINE_MONOID(symbol, merge, plane_count, kind, ...) \
    static void merge##_combine(const mm_combine_args *args) { \
        combine_planes((strip_type){merge, plane_count, .width = 0}, args); \
    } \
    static void merge##_combine_alternate(const mm_combine_args *args) { \
        combine_alternate_terms((strip_type){merge, plane_count, .width = 1}, args); \
    } \
    static void merge##_scan_blocks(const mm_block_scan_args *args) { \
        scan_planes((strip_type){merge, plane_count, .is_ordered = kind == MERGE_ORDERED, \
                                 .identity = {__VA_ARGS__}}, \
                    args); \
    } \
    const mm_monoid symbol = { \
        plane_count, \
        ENTRY_SIZE, \
        kind, \
        {__VA_ARGS__}, \
        ENTRY_LANES, \
        merge##_combine, \
        merge##_combine_alternate, \
        merge##_scan_blocks, \
    }

/* Defines a kernel whose strips have MAX_STRIP_WIDTH. The remaining arguments are other members of
   its strip_type. */
#define DEFINE_FUSED_KERNEL(name, kernel, args_type, ...) \
    static void name(const args_type *args) { \
        kernel((strip_type){.width = MAX_STRIP_WIDTH, __VA_ARGS__}, args); \
    }
