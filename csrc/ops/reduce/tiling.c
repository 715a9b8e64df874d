/* Enumerates the legal tilings of an iterator, and selects the cheapest. */
#include <stdatomic.h>

#include "ops/reduce/tiling_cost.h"

typedef struct {
    const mm_iter *iter;
    const mm_workload *workload;
    int forced_kind;
    int dim_count;
    int dims[7]; /* the dimensions that may form a tile, innermost first */
    bool has_best;
    mm_tiling best;
} tiling_search;

static atomic_int forced_tiling = -1;
static atomic_int last_tiling = -1;
static atomic_bool records_tiling; /* off by default, so that threads share no written line */

const char *mm_get_tiling_name(int tiling) {
#define TILING_NAME(id, name) [TILING_##id] = name,
    static const char *const names[TILING_KIND_COUNT + 1] = {MM_FOR_EACH_TILING(TILING_NAME)};
    return names[tiling];
}

void mm_force_tiling(int tiling) {
    atomic_store(&forced_tiling, tiling);
    atomic_store(&last_tiling, -1);
    atomic_store(&records_tiling, true);
}

int mm_get_last_tiling(void) { return atomic_load(&last_tiling); }

INLINE mm_tiling make_tiling(mm_tiling_kind kind, int col_dim, int row_dim, int outer_col_dim,
                             intptr_t replica_count) {
    mm_tiling tiling; /* not cleared, since most candidates are discarded */
    tiling.kind = kind;
    tiling.col_dim = col_dim;
    tiling.row_dim = row_dim;
    tiling.outer_col_dim = outer_col_dim;
    tiling.replica_count = replica_count;
    tiling.row_gap = 0;
    return tiling;
}

INLINE void evaluate_tiling(tiling_search *search, mm_tiling tiling) {
    tiling.cycles_per_element = mm_estimate_tiling_cost(search->iter, search->workload, &tiling);
    if (search->has_best) {
        const bool is_forced = (int)tiling.kind == search->forced_kind;
        const bool is_best_forced = (int)search->best.kind == search->forced_kind;
        const bool is_cheaper = tiling.cycles_per_element < search->best.cycles_per_element;
        if (is_forced == is_best_forced ? !is_cheaper : is_best_forced) return;
    }
    search->has_best = true;
    memcpy(&search->best, &tiling, offsetof(mm_tiling, is_inner));
}

/* Whether the two innermost dimensions are one contiguous run of records of at most `max_bytes`. */
static bool has_contiguous_records(const mm_iter *iter, intptr_t max_bytes) {
    const int64_t record_bytes = (int64_t)iter->dims[0].length * iter->element_size;
    return iter->dims[0].strides[OPERAND_DATA] == iter->element_size &&
           iter->dims[1].strides[OPERAND_DATA] == record_bytes && record_bytes <= max_bytes;
}

/* An output dimension can share a row with others only if it does not advance the index. */
static bool can_share_row(const mm_dim *dim) {
    return !mm_is_reduced_dim(dim) && !dim->strides[OPERAND_INDEX];
}

/* How many rows of `cols` elements to read as one: a power of 2 that fills whole vectors, and whole
   groups of the outer loop's vectors if there are enough rows to pay for the larger state. */
static intptr_t choose_row_fusion(const tiling_search *search, intptr_t cols, const mm_dim *row) {
    const mm_iter *iter = search->iter;
    const intptr_t lanes = search->workload->table->lanes;
    const intptr_t strip_cols = MAX(4 * lanes, 128 / iter->element_size);
    intptr_t count = 1;
    while (count * 16 <= row->length) {
        const bool has_partial_vector = count * cols & (lanes - 1);
        if (count * cols >= 2 * lanes && (!has_partial_vector || count * cols >= 2 * strip_cols))
            break;
        count *= 2;
    }
    if (mm_is_three_vector_row(count * cols, lanes, iter->element_size,
                               mm_get_filter_kind(iter->input)) ||
        row->strides[OPERAND_DATA] != (int64_t)cols * iter->element_size)
        return count;
    while (count * 128 <= row->length && count * cols & (strip_cols - 1) &&
           count * cols < 3 * strip_cols)
        count *= 2;
    return count;
}

/* ---- Tiles whose columns are reduced ---- */

static void try_register_transposed(tiling_search *search) {
    const mm_iter *iter = search->iter;
    const mm_kernel_set kernels = search->workload->kernels;
    const intptr_t cols = iter->dims[0].length;
    const intptr_t lanes = search->workload->table->lanes;
    const bool has_cheap_horizontal_reduce =
        !mm_is_float(iter->input->type) && mm_all_have_flag(kernels, COMPARES_ONLY);
    if (cols < (has_cheap_horizontal_reduce ? 1 : 2) * lanes &&
        iter->dims[0].strides[OPERAND_DATA] == iter->element_size &&
        mm_can_transpose_rows(iter->dims[1].length, cols, lanes, iter->element_size) &&
        mm_all_have_flag(kernels, TRANSPOSES_ROWS) && !mm_needs_conversion(iter->input) &&
        mm_get_filter_kind(iter->input) == FILTER_NONE)
        evaluate_tiling(search, make_tiling(TILING_REGISTER_TRANSPOSED, 0, 1, -1, 1));
}

static void try_record_mask(tiling_search *search) {
    enum { MIN_RECORDS_PER_TILE = 64 };
    const mm_iter *iter = search->iter;
    const mm_dim *channel = &iter->dims[0];
    const mm_dim *record = &iter->dims[1];
    const bool has_more_dims =
        iter->slice_count * iter->reduction_length > channel->length * record->length;
    if (search->workload->kernels == BIT(KERNEL_MASK) && iter->out_size == 1 &&
        has_contiguous_records(iter, MM_MAX_RECORD_MASK_COLS * iter->element_size) &&
        channel->strides[OPERAND_OUT] == 1 && record->strides[OPERAND_OUT] == channel->length &&
        !mm_needs_conversion(iter->input) && mm_get_filter_kind(iter->input) == FILTER_NONE &&
        (!has_more_dims || record->length >= MIN_RECORDS_PER_TILE))
        evaluate_tiling(search, make_tiling(TILING_RECORD_MASK, 0, 1, -1, 1));
}

static void try_deferred(tiling_search *search, int row_dim) {
    const mm_dim *dims = search->iter->dims;
    if (!can_share_row(&dims[1]) || !has_contiguous_records(search->iter, 8 * CACHE_LINE)) return;
    const intptr_t row_fusion =
        choose_row_fusion(search, dims[0].length * dims[1].length, &dims[row_dim]);
    evaluate_tiling(search, make_tiling(TILING_DEFERRED, 0, row_dim, 1, row_fusion));
}

/* Enough rows to pay for a tile, or all that share its cache lines. */
static intptr_t choose_row_replicas(const mm_iter *iter, int col_dim, int row_dim) {
    enum { MAX_REPLICAS = 64, MIN_TILE_BYTES = 64 * KIB };
    const intptr_t row_bytes =
        row_dim < col_dim ? 1
                          : MIN(iter->dims[col_dim].length, MIN_TILE_BYTES) * iter->element_size;
    intptr_t count = 1;
    while (count < MIN(iter->dims[row_dim].length, MAX_REPLICAS) &&
           count * row_bytes < MIN_TILE_BYTES)
        count *= 2;
    return count;
}

static void try_reduced_cols(tiling_search *search, int col_dim, int row_dim) {
    intptr_t replica_count = 1;
    if (mm_is_reduced_dim(&search->iter->dims[row_dim])) {
        replica_count = choose_row_replicas(search->iter, col_dim, row_dim);
        if (col_dim == 0 && row_dim > 1) try_deferred(search, row_dim);
    } else if (col_dim == 0 && row_dim == 1) {
        try_record_mask(search);
        try_register_transposed(search);
    }
    const mm_tiling_kind kind = replica_count > 1 ? TILING_REPLICATED_ROWS : TILING_BASIC;
    evaluate_tiling(search, make_tiling(kind, col_dim, row_dim, -1, replica_count));
}

/* ---- Tiles whose columns are slices ---- */

/* A float sum must not read gaps: the values in a tile decide how it is added. */
static void try_gapped_rows(tiling_search *search, int col_dim, int row_dim) {
    const mm_iter *iter = search->iter;
    const mm_dim *col = &iter->dims[col_dim];
    const mm_dim *row = &iter->dims[row_dim];
    const int64_t stride = row->strides[OPERAND_DATA];
    const bool is_record = can_share_row(col) &&
                           (col->length == 1 || col->strides[OPERAND_DATA] == iter->element_size);
    const bool has_gap = stride > (int64_t)col->length * iter->element_size &&
                         stride <= CACHE_LINE && !(stride & (iter->element_size - 1));
    const bool may_read_gaps = mm_count_array_operands(iter) == 1 &&
                               !mm_needs_conversion(iter->input) &&
                               !(search->workload->kernels & mm_get_kernels_with(ROUNDS));
    if (!is_record || !has_gap || !mm_is_reduced_dim(row) || !may_read_gaps) return;
    const intptr_t width = (intptr_t)stride / iter->element_size;
    mm_tiling tiling = make_tiling(TILING_GAPPED_ROWS, col_dim, row_dim, -1,
                                   choose_row_fusion(search, width, row));
    tiling.row_gap = width - col->length;
    if (tiling.replica_count > 1) evaluate_tiling(search, tiling);
}

static void try_subrows(tiling_search *search, int row_dim) {
    enum { SUBROW_BYTES = 3 * KIB }; /* wide enough to stream, with a state that stays near L1 */
    const mm_iter *iter = search->iter;
    const mm_dim *run = &iter->dims[1];
    if (!mm_is_reduced_dim(run) || !has_contiguous_records(iter, 4 * CACHE_LINE)) return;
    const intptr_t subrow_count =
        ceil_div(run->length, SUBROW_BYTES / (iter->dims[0].length * iter->element_size));
    evaluate_tiling(
        search, make_tiling(TILING_SUBROWS, 0, row_dim, 1, ceil_div(run->length, subrow_count)));
}

static void try_concatenated_runs(tiling_search *search, int col_dim, int row_dim, int outer_dim) {
    const mm_iter *iter = search->iter;
    const mm_dim *outer = &iter->dims[outer_dim];
    const int64_t run_bytes = (int64_t)iter->dims[col_dim].length * iter->element_size;
    if (outer_dim <= col_dim || outer->length == 1 || !can_share_row(outer)) return;
    if (col_dim == 0 && run_bytes <= 4 * CACHE_LINE)
        evaluate_tiling(search, make_tiling(TILING_CONCATENATED_RUNS, 0, row_dim, outer_dim, 1));
    if (col_dim == 1 && row_dim == 0 && iter->dims[0].strides[OPERAND_DATA] == iter->element_size &&
        run_bytes * iter->dims[0].length <= KIB)
        evaluate_tiling(search, make_tiling(TILING_TRANSPOSED_RUNS, 1, 0, outer_dim, 1));
}

static void try_output_cols(tiling_search *search, int col_dim, int row_dim) {
    const mm_dim *dims = search->iter->dims;
    if (can_share_row(&dims[col_dim])) {
        if (col_dim == 0) {
            const intptr_t row_fusion = choose_row_fusion(search, dims[0].length, &dims[row_dim]);
            if (row_fusion > 1)
                evaluate_tiling(search, make_tiling(TILING_FUSED_ROWS, 0, row_dim, -1, row_fusion));
            if (row_dim > 1) try_subrows(search, row_dim);
        }
        for (int i = 1; i < search->dim_count; i++)
            try_concatenated_runs(search, col_dim, row_dim, search->dims[i]);
    }
    evaluate_tiling(search, make_tiling(TILING_BASIC, col_dim, row_dim, -1, 1));
}

/* ---- The search ---- */

/* The innermost dimensions, the longest of the rest, and at least one of each role. A small call
   compares fewer, since no tiling would repay the time. */
static void list_candidate_dims(tiling_search *search) {
    enum { SMALL_ELEMENT_COUNT = 512 };
    const mm_iter *iter = search->iter;
    const int real_ndim = iter->ndim - 2;
    const int innermost_count =
        (double)iter->slice_count * iter->reduction_length < SMALL_ELEMENT_COUNT ? 2 : 4;
    bool has_role[] = {[ROLE_OUTPUT] = false, [ROLE_REDUCED] = false};
    int longest = -1;
    search->dim_count = 0;
    for (int d = 0; d < real_ndim; d++) {
        const mm_dim *dim = &iter->dims[d];
        if (search->dim_count < innermost_count || !has_role[dim->role]) {
            search->dims[search->dim_count++] = d;
            has_role[dim->role] = true;
        } else if (longest < 0 || dim->length > iter->dims[longest].length) {
            longest = d;
        }
    }
    if (longest >= 0) search->dims[search->dim_count++] = longest;
    for (int d = real_ndim; d < iter->ndim; d++) {
        if (!has_role[iter->dims[d].role]) search->dims[search->dim_count++] = d;
    }
}

/* Sets the members that follow from the choice. */
static void complete_tiling(mm_tiling *tiling, const mm_iter *iter, const mm_workload *workload) {
    const int outer_dim = tiling->outer_col_dim;
    const mm_dim *col = &iter->dims[tiling->col_dim];
    const bool has_reduced_runs = outer_dim >= 0 && mm_is_reduced_dim(&iter->dims[outer_dim]);
    tiling->is_inner = mm_is_reduced_dim(col) && outer_dim < 0;
    tiling->replica_dim = has_reduced_runs ? outer_dim : tiling->row_dim;
    tiling->deferred_extent = tiling->kind == TILING_DEFERRED ? col->length : 1;
    tiling->row_fusion = tiling->is_inner || has_reduced_runs ? 1 : tiling->replica_count;
    tiling->packing = mm_choose_packing(iter, tiling->row_dim, tiling->col_dim, outer_dim);

    /* Rows that are read as one must be adjacent. */
    const int64_t row_length =
        col->length * (outer_dim < 0 ? 1 : iter->dims[outer_dim].length) + tiling->row_gap;
    FOR_EACH_BIT (operand, tiling->row_fusion > 1 ? mm_get_array_operands(iter) : 0) {
        if (iter->dims[tiling->row_dim].strides[operand] !=
            row_length * mm_get_operand_size(iter, operand))
            tiling->packing.packed_operands |= BIT(operand);
    }
    /* A mask of a wider type than bool is converted in a buffer. */
    if (workload->kernels & mm_get_kernels_with(WRITES_BOOLS) && iter->out_size > 1)
        tiling->packing.packed_operands |= BIT(OPERAND_OUT);
}

mm_tiling mm_choose_tiling(const mm_iter *iter, const mm_workload *workload) {
    const int unit_output_dim = iter->ndim - 1;
    MM_ASSERT(iter->dims[unit_output_dim].role == ROLE_OUTPUT);
    tiling_search search;
    search.iter = iter;
    search.workload = workload;
    search.forced_kind = atomic_load_explicit(&forced_tiling, memory_order_relaxed);
    search.has_best = false;
    list_candidate_dims(&search);

    try_gapped_rows(&search, 0, 1);
    try_gapped_rows(&search, unit_output_dim, 0); /* a single element and its gap */
    for (int i = 0; i < search.dim_count; i++) {
        const int col_dim = search.dims[i];
        if (i > 0 && iter->dims[col_dim].length == 1) continue;
        for (int j = 0; j < search.dim_count; j++) {
            const int row_dim = search.dims[j];
            if (row_dim == col_dim) continue;
            if (mm_is_reduced_dim(&iter->dims[col_dim]))
                try_reduced_cols(&search, col_dim, row_dim);
            else if (mm_is_reduced_dim(&iter->dims[row_dim]))
                try_output_cols(&search, col_dim, row_dim);
        }
    }
    MM_ASSERT(search.has_best);
    complete_tiling(&search.best, iter, workload);
    if (atomic_load_explicit(&records_tiling, memory_order_relaxed))
        atomic_store(&last_tiling, search.best.kind);
    return search.best;
}
