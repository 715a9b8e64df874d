/* Only the ratios of these costs choose a tiling. They were fitted on AMD Zen 4 and 5, and count
   vectors so that they scale with the ISA. No CPU model enters them, because the tiling sets the
   order of additions. */
#include "ops/reduce/tiling_cost.h"

#include "runtime/tuning.h"

typedef struct {
    const mm_iter *iter;
    const mm_workload *workload;
    const mm_tiling *tiling;
    const mm_dim *col, *row;
    intptr_t lanes;
} cost_context;

/* Rows of `cols` elements may have to use a narrower ISA, and overlap their last vector. */
static float get_vectors_per_element(const cost_context *c, intptr_t cols) {
    const intptr_t lanes = mm_select_kernels_for_width(c->workload->table, cols)->lanes;
    if (cols >= 16 * lanes) return 1.0f / lanes;
    return (float)((cols + lanes - 1) >> __builtin_ctzl(lanes)) / cols;
}

static float estimate_kernel_cost(const cost_context *c, intptr_t cols) {
    return c->workload->cycles_per_vector * get_vectors_per_element(c, cols);
}

/* For one operand. It follows the main cases of copy_matrix in kernels/copy/. */
static float estimate_packing_cost(const cost_context *c, intptr_t cols) {
    const int size = c->iter->element_size;
    const int64_t col_stride = c->col->strides[OPERAND_DATA];
    if (col_stride == size || cols == 1) return 0;
    const float vectors = get_vectors_per_element(c, cols);
    const bool is_long = cols >= 2 * c->lanes && cols >= 16;
    const intptr_t rows = c->row->length;
    if (c->row->strides[OPERAND_DATA] == size && rows > 1) {
        if (mm_can_deinterleave(rows, col_stride, size)) return is_long ? 1.5f * vectors : 1;
        /* A transpose loads 16 bytes of each column. Storing fewer than 16 has no fast path. */
        const intptr_t block_lanes = 16 / size;
        const intptr_t loaded_rows = (rows + block_lanes - 1) & -block_lanes;
        const float store_cost = c->iter->out.data && rows * c->iter->out_size < 16 ? 0.5f : 0;
        if (vectors < 1) return vectors * (size <= 2 ? 9 : 7) * loaded_rows / rows + store_cost;
    }
    if (is_long && col_stride >= -size && col_stride <= 4 * size)
        return vectors * (1 + (float)abs64(col_stride) / size);
    return abs64(col_stride) < CACHE_LINE ? 1 : 2;
}

/* The cost of reading and writing memory out of its order. */
static float estimate_locality_cost(const cost_context *c) {
    const mm_iter *iter = c->iter;
    const int col_dim = c->tiling->col_dim;
    const int row_dim = c->tiling->row_dim;
    float cost = 0;
    /* Slices that do not follow the innermost output dimension are stored one by one. */
    const int slice_dim = mm_is_reduced_dim(c->col) ? row_dim : col_dim;
    if (!mm_is_reduced_dim(&iter->dims[0]) && slice_dim > 0) cost += 1.0f / iter->reduction_length;
    /* Short runs that lie far apart defeat the prefetcher, and conflict in the cache. */
    const mm_dim *outer = &iter->dims[MAX(col_dim, row_dim)];
    if (MAX(col_dim, row_dim) > 1 && outer->length > 1) {
        const float run_cost = abs64(outer->strides[OPERAND_DATA]) > 4 * CACHE_LINE ? 12 : 2;
        cost += run_cost / iter->dims[MIN(col_dim, row_dim)].length;
    }
    return cost;
}

/* TILING_BASIC, TILING_REPLICATED_ROWS and TILING_FUSED_ROWS. */
static float estimate_two_dim_cost(const cost_context *c) {
    const mm_workload *workload = c->workload;
    const mm_dim *col = c->col;
    const mm_dim *row = c->row;
    const intptr_t replicas = c->tiling->replica_count;
    const bool is_fused = c->tiling->kind == TILING_FUSED_ROWS;
    const intptr_t cols = is_fused ? replicas * col->length : col->length;
    const intptr_t rows = mm_is_reduced_dim(row)
                              ? row->length
                              : MIN(row->length, mm_get_max_cached_slices(c->iter, workload));
    const float per_col = 1.0f / col->length;
    float cost = estimate_kernel_cost(c, cols) + TILE_CYCLES * per_col / rows;

    if (!is_fused) cost += mm_count_array_operands(c->iter) * estimate_packing_cost(c, cols);
    else if (row->strides[OPERAND_DATA] == col->length * col->strides[OPERAND_DATA])
        cost += estimate_packing_cost(c, cols);
    else cost += col->strides[OPERAND_DATA] == c->iter->element_size ? 2 * per_col : 1;

    if (mm_is_reduced_dim(col)) {
        cost += per_col * (HORIZONTAL_REDUCE_CYCLES * workload->cycles_per_vector +
                           workload->cycles_per_slice);
    } else {
        cost += workload->cycles_per_slice * replicas / row->length;
    }
    if (replicas > 1) {
        const float slices = is_fused ? col->length : 1;
        cost += (REPLICATED_BLOCK_CYCLES + workload->cycles_per_slice * replicas * slices) /
                (slices * c->iter->reduction_length);
    }
    return cost + estimate_locality_cost(c);
}

/* It needs no buffer, but each kernel repeats the transpose. */
static float estimate_register_transposed_cost(const cost_context *c) {
    const mm_workload *workload = c->workload;
    const intptr_t cols = c->col->length;
    const intptr_t block_lanes = 16 / c->iter->element_size;
    /* Each 16 bytes of a vector are loaded alone. Rows of 4 need no overlapping load. */
    const intptr_t loaded_cols = (cols + block_lanes - 1) & -block_lanes;
    const float shuffles = cols == 4 ? cols : (2 + 0.5f * c->lanes / block_lanes) * loaded_cols;
    const float row_cost =
        (workload->cycles_per_vector * cols + workload->read_count * shuffles) / c->lanes +
        workload->cycles_per_slice + TILE_CYCLES / c->row->length;
    return row_cost / cols;
}

/* TILING_CONCATENATED_RUNS and TILING_TRANSPOSED_RUNS: reading the packed rows, and
   packing them. */
static float estimate_concatenated_cost(const cost_context *c) {
    enum { TYPICAL_RUNS_PER_TILE = 256 };
    const mm_iter *iter = c->iter;
    const intptr_t run_length = c->col->length;
    const intptr_t run_bytes = run_length * iter->element_size;
    const intptr_t cols =
        run_length * MIN(iter->dims[c->tiling->outer_col_dim].length, TYPICAL_RUNS_PER_TILE);
    const float cost = estimate_kernel_cost(c, cols) + TILE_CYCLES / 3 / cols +
                       (c->workload->cycles_per_slice + TILE_CYCLES / cols) / c->row->length;
    if (c->tiling->kind == TILING_TRANSPOSED_RUNS) {
        const float call_cost = TRANSPOSE_CALL_CYCLES / (run_length * c->row->length);
        return cost +
               mm_count_array_operands(iter) * (estimate_packing_cost(c, run_length) + call_cost);
    }
    float run_cost = 1.5f + run_bytes / 32.0f;
    if (c->col->strides[OPERAND_DATA] != iter->element_size) run_cost = (float)run_length;
    else if (mm_is_element_size(run_bytes))
        run_cost = c->row->strides[OPERAND_DATA] == run_bytes ? run_bytes / 16.0f : 1;
    return cost + run_cost / run_length;
}

static float estimate_deferred_cost(const cost_context *c) {
    const int size = c->iter->element_size;
    const intptr_t replicas = c->tiling->replica_count;
    const intptr_t cols = c->col->length * c->iter->dims[c->tiling->outer_col_dim].length;
    const float state_cost =
        (c->workload->cycles_per_slice + 1) * (replicas + 1) + 2 * REPLICATED_BLOCK_CYCLES / cols;
    float cost = estimate_kernel_cost(c, replicas * cols) + state_cost / c->row->length;
    if (replicas > 1 && c->row->strides[OPERAND_DATA] != cols * size) cost += 2.0f / cols;
    /* Wide rows are many memory streams, where an inner reduction would be one. */
    if (cols * size > 2 * KIB) cost += size / MEMORY_BYTES_PER_CYCLE;
    return cost;
}

static float estimate_subrows_cost(const cost_context *c) {
    enum { TYPICAL_SHARD_COUNT = 4 }; /* each initializes, fills and merges its replicas */
    const float slice_cost = c->workload->cycles_per_slice;
    const intptr_t replicas = c->tiling->replica_count;
    const intptr_t cols = replicas * c->col->length;
    const float state_cost = 3 * slice_cost * replicas + REPLICATED_BLOCK_CYCLES / c->col->length;
    return estimate_kernel_cost(c, cols) + (slice_cost + TILE_CYCLES / cols) / c->row->length +
           TYPICAL_SHARD_COUNT * state_cost / c->iter->reduction_length +
           c->iter->element_size / MEMORY_BYTES_PER_CYCLE / 2;
}

static float estimate_gapped_cost(const cost_context *c) {
    const intptr_t width = c->col->length + c->tiling->row_gap;
    const intptr_t cols = c->tiling->replica_count * width;
    const float tile_cost = 2 * TILE_CYCLES + 2 * c->workload->cycles_per_slice * cols;
    const float row_cost = estimate_kernel_cost(c, cols) * width + tile_cost / c->row->length +
                           (REPLICATED_BLOCK_CYCLES + tile_cost) / c->iter->reduction_length;
    return row_cost / c->col->length;
}

float mm_estimate_tiling_cost(const mm_iter *iter, const mm_workload *workload,
                              const mm_tiling *tiling) {
    const cost_context context = {
        .iter = iter,
        .workload = workload,
        .tiling = tiling,
        .col = &iter->dims[tiling->col_dim],
        .row = &iter->dims[tiling->row_dim],
        .lanes = workload->table->lanes,
    };
    switch (tiling->kind) {
    case TILING_BASIC:
    case TILING_REPLICATED_ROWS:
    case TILING_FUSED_ROWS: return estimate_two_dim_cost(&context);
    case TILING_REGISTER_TRANSPOSED: return estimate_register_transposed_cost(&context);
    case TILING_GAPPED_ROWS: return estimate_gapped_cost(&context);
    case TILING_SUBROWS: return estimate_subrows_cost(&context);
    case TILING_DEFERRED: return estimate_deferred_cost(&context);
    case TILING_CONCATENATED_RUNS:
    case TILING_TRANSPOSED_RUNS: return estimate_concatenated_cost(&context);
    case TILING_RECORD_MASK: return 3.0f / context.lanes;
    case TILING_KIND_COUNT: break;
    }
    __builtin_unreachable();
}
