/* The interface of the kernels that reduce one tile. Each ISA tier and element type has one table
   for the forward pass (kernels/reduce/table.c) and one for the backward pass. */
#ifndef MM_KERNELS_REDUCE_KERNELS_H
#define MM_KERNELS_REDUCE_KERNELS_H

#include "kernels/tile.h"
#include "state/state.h"

typedef enum {
#define MM_KERNEL(id, ...) KERNEL_##id,
#include "minmax/ops.def"
    KERNEL_ID_COUNT
} mm_kernel_id;

typedef uint64_t mm_kernel_set;
_Static_assert(KERNEL_ID_COUNT <= 64, "an mm_kernel_set has one bit for each kernel");

/* The flags of a kernel in minmax/ops.def. */
typedef enum {
    TRANSPOSES_ROWS = 1 << 0,        /* it takes mm_reduce_args.transposes_rows */
    COMPARES_ONLY = 1 << 1,          /* min or max alone, which is the cheapest work for a byte */
    EXITS_EARLY = 1 << 2,            /* see mm_exits_early() */
    ROUNDS = 1 << 3,                 /* the order of elements affects the last bits of the result */
    FLOAT32_ACCURACY = 1 << 4,       /* it cannot serve a float64 result */
    MAY_READ_TWICE = 1 << 5,         /* its tile should stay in cache */
    READS_ONLY_IF_FILTERED = 1 << 6, /* with no filter, the shape gives its result */
    WRITES_OUT = 1 << 7,             /* it writes mm_tile.out */
    WRITES_BOOLS = 1 << 8,           /* as bytes of 0 and 1 */
    SELECTED_FIRST = 1 << 9,         /* one of its fields has no kernel of its own */
} mm_kernel_flag;

/* The kernels that have a flag. It is a constant if `flag` is. */
INLINE mm_kernel_set mm_get_kernels_with(mm_kernel_flag flag) {
    return 0
#define MM_KERNEL(id, fields, cost, flags) | ((flags) & flag ? BIT(KERNEL_##id) : 0)
#include "minmax/ops.def"
        ;
}

INLINE bool mm_all_have_flag(mm_kernel_set kernels, mm_kernel_flag flag) {
    return !(kernels & ~mm_get_kernels_with(flag));
}

/* Where a tile holds entire slices, its kernels can write the results and use no state. For short
   slices, initializing, updating and finalizing a state would cost more than reading
   the elements. */
typedef struct {
    uint64_t ops;               /* the requested ops, a subset of mm_reduce_kernels.direct_ops */
    char *results[MM_OP_COUNT]; /* for each of those, a contiguous array of its default type */
    double ddof;
    bool has_overflowed; /* set by a sum of 64-bit integers */
} mm_direct_output;

/* What the backward kernels need beside the tile. Like a state, it starts at `first_slice`. */
typedef struct {
    int operand_count;
    const char *forward_results[2];
    const char *scaled_grads[2];
    const double *tie_counts; /* of entire slices, for KERNEL_FIX_UP_TIES */
} mm_backward_args;

/* An inner reduction has a slice for each row of the tile; an outer one, for each column. Unless
   `transposes_rows` is set, a row is at least one vector long. */
typedef struct {
    mm_tile tile;
    bool is_inner;
    bool transposes_rows;       /* see mm_can_transpose_rows() */
    intptr_t prefetch_distance; /* from a tile that is already in cache to the next tile, or 0 */

    /* Slice s of the tile is entry first_slice + s of `state`, `direct` and `backward`. */
    intptr_t first_slice;
    mm_state state;                   /* the kernel adds the tile to it, unless `direct` is set */
    mm_direct_output *direct;         /* optional */
    const mm_backward_args *backward; /* for the backward kernels only */
    char *scratch;                    /* MM_SCRATCH_BYTES(slices), aligned to a cache line */

    /* Element i of slice s has the index first_index + i * index_step + s * slice_index_step. */
    int64_t first_index, index_step, slice_index_step;
} mm_reduce_args;

/* Sets every member but the tile: no direct output, and indices that count from 0 in each slice. */
INLINE void mm_init_reduce_args(mm_reduce_args *args, mm_state state, bool is_inner,
                                char *scratch) {
    args->is_inner = is_inner;
    args->transposes_rows = false;
    args->prefetch_distance = 0;
    args->first_slice = 0;
    args->state = state;
    args->direct = NULL;
    args->backward = NULL;
    args->scratch = scratch;
    args->first_index = 0;
    args->index_step = 1;
    args->slice_index_step = 0;
}

INLINE intptr_t mm_get_slice_count(const mm_reduce_args *args) {
    return args->is_inner ? args->tile.rows : args->tile.cols;
}

INLINE intptr_t mm_get_slice_length(const mm_reduce_args *args) {
    return args->is_inner ? args->tile.cols : args->tile.rows;
}

typedef void mm_reduce_kernel(const mm_reduce_args *args);

/* The longest slice that a tile may have before a lane overflows or loses accuracy; 0 for none. */
typedef struct {
    int32_t inner, outer;
} mm_length_limit;

typedef struct mm_reduce_kernels {
    int lanes;
    const struct mm_reduce_kernels *narrower; /* for rows that are shorter than a vector */

    /* NULL where the type or the filter does not have the kernel. With a filter, the kernels for
       one extremum write both keys, which together identify an empty slice. */
    mm_reduce_kernel *kernels[KERNEL_ID_COUNT][FILTER_KIND_COUNT];
    mm_length_limit max_lengths[KERNEL_ID_COUNT];
    mm_kernel_set integer_kernels; /* with no filter, they never use the floating-point unit */

    /* The ops whose results the kernels can write, and for an empty slice MM_EMPTY_DEFAULT. */
    uint64_t direct_ops[FILTER_KIND_COUNT];

    /* The backward table of a float type only: divides each SCALED_GRAD by its TIE_COUNT if
       `splits_ties`. Where both operands match the same elements, the first gets their sum. */
    void (*scale_gradients)(mm_state state, intptr_t count, int operand_count, bool splits_ties);
} mm_reduce_kernels;

typedef mm_reduce_kernels mm_backward_kernels;

/* The widest kernels whose vectors fit in a row of `cols` elements. */
INLINE const mm_reduce_kernels *mm_select_kernels_for_width(const mm_reduce_kernels *kernels,
                                                            intptr_t cols) {
    while (cols < kernels->lanes) kernels = kernels->narrower;
    return kernels;
}

/* ---- Shapes for which the kernels have a faster loop. The planner prefers them. ---- */

/* Each row of an outer min or max of so few rows is a candidate itself, and needs no scratch. */
enum { MM_MAX_CANDIDATES = 3 };

/* In an outer reduction of rows of exactly three vectors, as pixels and points fill, every lane
   stays in a register from the first row to the last. Narrow vectors would spend too much on the
   loop itself, and the general filter needs the registers. */
INLINE bool mm_is_three_vector_row(intptr_t cols, intptr_t lanes, int size, mm_filter_kind filter) {
    return cols == 3 * lanes && lanes * size >= 32 &&
           (filter == FILTER_NONE || filter == FILTER_NAN);
}

/* An inner reduction of short, unfiltered rows can transpose `lanes` of them in registers, and then
   needs no horizontal reduction. Vectors of 16 bytes would gain nothing. */
#define MM_HAS_ROW_TRANSPOSE(lanes, size) ((size) >= 4 && (lanes) * (size) >= 32)

INLINE bool mm_can_transpose_rows(intptr_t rows, intptr_t cols, intptr_t lanes, int size) {
    return MM_HAS_ROW_TRANSPOSE(lanes, size) && rows >= lanes && cols >= 4;
}

/* An inner reduction of unfiltered bools stops at the element that determines the result. */
enum { MM_MIN_EARLY_EXIT_COLS = 64 };

INLINE bool mm_exits_early(mm_type type, mm_filter_kind filter, mm_kernel_set kernels,
                           intptr_t cols) {
    return type == MM_BOOL && filter == FILTER_NONE && mm_all_have_flag(kernels, EXITS_EARLY) &&
           cols >= MM_MIN_EARLY_EXIT_COLS;
}

/* KERNEL_RECORD_MASK takes adjacent, unfiltered rows of 2 to this many elements. A tile has at
   least as many rows as a vector has bytes. */
enum { MM_MAX_RECORD_MASK_COLS = 4 };

#endif
