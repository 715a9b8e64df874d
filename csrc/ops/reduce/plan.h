/* The plan of a reduction: from shapes, strides and axes to loops. Planning reads no element. Each
   step returns a value that the later ones only read:

     mm_iter -> mm_workload -> mm_tiling -> mm_schedule

   The output dimensions are split into *blocks* of slices whose state fits in cache. Where there
   are too few blocks for the threads, the reduced dimensions are split into *shards*, each with its
   own state. One shard of one block is a *region*, and is read in 2-D *tiles*. */
#ifndef MM_OPS_REDUCE_PLAN_H
#define MM_OPS_REDUCE_PLAN_H

#include "iter/pack.h"
#include "ops/reduce/requirements.h"

/* What the kernels of all stages cost together. */
typedef struct {
    mm_kernel_set kernels;
    mm_field_set fields;
    const mm_reduce_kernels *table; /* for the vector widths, which all tables of a type share */
    float cycles_per_vector, cycles_per_slice;
    mm_length_limit max_length;
    int read_count; /* how often each element is read */
} mm_workload;

mm_workload mm_estimate_workload(const mm_input *input, const mm_requirements *requirements,
                                 int requirement_count);

/* The ways to see the dimensions as a tile. An awkward shape gets another view of the data rather
   than kernels of its own. Several kinds make rows wider than the slices: the state then has extra
   entries, which are merged or discarded after the last tile. */
#define MM_FOR_EACH_TILING(X) \
    /* One dimension for the columns, and one for the rows. */ \
    X(BASIC, "basic") \
    /* Short reduced rows, which the kernels transpose in registers. */ \
    X(REGISTER_TRANSPOSED, "register_transposed") \
    /* Both dimensions are reduced, and each row goes to its own replica of the state. */ \
    X(REPLICATED_ROWS, "replicated_rows") \
    /* Short rows of slices, as the channels of pixels: adjacent ones are read as one wide row. */ \
    X(FUSED_ROWS, "fused_rows") \
    /* The same with a short gap after each row, which is reduced too and then discarded. */ \
    X(GAPPED_ROWS, "gapped_rows") \
    /* The same for separate runs of rows, as in a crop: a piece of each run is one wide row. */ \
    X(SUBROWS, "subrows") \
    /* A short reduced dimension inside an output one gets entries, and is reduced last. */ \
    X(DEFERRED, "deferred") \
    /* Short runs of an output dimension are packed end to end along a second one. */ \
    X(CONCATENATED_RUNS, "concatenated_runs") \
    /* The same where each run is transposed as it is packed, as in pooling. */ \
    X(TRANSPOSED_RUNS, "transposed_runs") \
    /* A mask over rows of 2 to 4 elements, which are read as one row. */ \
    X(RECORD_MASK, "record_mask")

#define MM_TILING_ENUMERATOR(id, name) TILING_##id,
typedef enum { MM_FOR_EACH_TILING(MM_TILING_ENUMERATOR) TILING_KIND_COUNT } mm_tiling_kind;

typedef struct {
    mm_tiling_kind kind;
    int col_dim, row_dim;
    int outer_col_dim;      /* -1, or a dimension whose runs of col_dim form each row */
    intptr_t replica_count; /* the copies of the state, over which replica_dim is distributed */
    intptr_t row_gap;       /* the unused elements after each row, which get entries too */
    float cycles_per_element;

    /* These follow from the members above. */
    bool is_inner;            /* whether a tile has a slice for each row, not for each column */
    int replica_dim;          /* row_dim, or a reduced outer_col_dim */
    intptr_t deferred_extent; /* how many adjacent columns belong to one slice */
    intptr_t row_fusion;      /* how many rows the kernels read as one */
    mm_packing packing;       /* with no buffer sizes */
} mm_tiling;

/* The last two dimensions of `iter` are a reduced and an output one of length 1. */
mm_tiling mm_choose_tiling(const mm_iter *iter, const mm_workload *workload);

/* The time of the whole call on one core, or 0 where threads cannot shorten it. */
double mm_estimate_parallel_cycles(const mm_iter *iter, const mm_workload *workload,
                                   const mm_tiling *tiling);

typedef struct {
    intptr_t block_count, shard_count;
    intptr_t slices_per_block;
    int task_count;
    int output_ndim;
    int8_t output_dims[MM_MAX_DIMS]; /* in the order of a state's entries, innermost first */
    struct {
        intptr_t region, tile;
    } extents[MM_MAX_DIMS];
} mm_schedule;

/* For a float sum the schedule does not depend on `thread_count`, and so neither do its bits. */
void mm_init_schedule(mm_schedule *schedule, const mm_iter *iter, const mm_workload *workload,
                      const mm_tiling *tiling, double cycles, int thread_count);

typedef struct {
    const mm_isa *isa;
    mm_workload workload;
    mm_tiling tiling;
    mm_schedule schedule;
    mm_iter iter;
} mm_reduce_plan;

INLINE bool mm_is_reduced_dim(const mm_dim *dim) { return dim->role == ROLE_REDUCED; }

/* How many slices stay in cache between the stages of a block; all if it is read only once. */
intptr_t mm_get_max_cached_slices(const mm_iter *iter, const mm_workload *workload);

INLINE intptr_t mm_get_tile_cols(const mm_tiling *tiling, const mm_schedule *schedule) {
    const int outer = tiling->outer_col_dim;
    return schedule->extents[tiling->col_dim].tile *
           (outer < 0 ? 1 : schedule->extents[outer].tile);
}

/* The entries of each replica of the state of `slice_count` slices. */
INLINE intptr_t mm_get_replica_entries(const mm_tiling *tiling, intptr_t slice_count) {
    return slice_count * tiling->deferred_extent + tiling->row_gap;
}

/* Whether each tile holds entire slices. */
INLINE bool mm_tile_covers_reduction(const mm_reduce_plan *plan) {
    const mm_tiling *tiling = &plan->tiling;
    const int reduced_dim = tiling->is_inner ? tiling->col_dim : tiling->row_dim;
    return plan->schedule.extents[reduced_dim].tile == plan->iter.reduction_length &&
           tiling->replica_count == 1;
}

#endif
