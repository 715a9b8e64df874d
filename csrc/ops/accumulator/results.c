/* Finalizing an accumulator. */
#include <float.h>
#include <math.h>

#include "ops/accumulator/block_loop.h"
#include "ops/accumulator/format.h"
#include "ops/accumulator/mutex.h"
#include "ops/finalize.h"

/* ---- The range of float64. A plain call reads its input again where a sum left that range. An
   accumulator no longer has its input, so it reports each result that may be wrong. An infinity or
   a NaN in a field came from the input itself unless `fp_exceptions` has MM_FP_OVERFLOW. ---- */

static bool has_overflowed_sum(mm_state state, intptr_t count, unsigned fp_exceptions) {
    const double *sums = MM_GET_FIELD(double, state, MM_FIELD_FLOAT_SUM);
    const double *errors = MM_GET_FIELD(double, state, MM_FIELD_FLOAT_SUM_ERROR);
    for (intptr_t i = 0; i < count; i++) {
        if (isfinite(sums[i]) ? isinf(sums[i] + errors[i]) : fp_exceptions & MM_FP_OVERFLOW)
            return true;
    }
    return false;
}

/* Distinct elements above this magnitude have a difference whose square is a normal double. */
#define MIN_SAFE_MAGNITUDE 0x1p-400

/* A variance that underflows is within rounding of its true value, but its square root is not. */
static bool has_out_of_range_variance(mm_state state, intptr_t count, unsigned fp_exceptions,
                                      const mm_output *output, double ddof) {
    const double *counts = MM_GET_FIELD(double, state, MM_FIELD_VALID_COUNT);
    const double *shifts = MM_GET_FIELD(double, state, MM_FIELD_MOMENT_SHIFT);
    const double *sums = MM_GET_FIELD(double, state, MM_FIELD_SHIFTED_SUM);
    const double *squares = MM_GET_FIELD(double, state, MM_FIELD_SHIFTED_SQUARES);
    const bool is_float64_std = output->op == MM_STD && output->type == MM_FLOAT64;
    for (intptr_t i = 0; i < count; i++) {
        const double divisor = counts[i] - ddof;
        if (counts[i] <= 1 || divisor <= 0) continue;
        if (!isfinite(squares[i]) || !isfinite(sums[i])) {
            if (fp_exceptions & MM_FP_OVERFLOW) return true;
        } else if (is_float64_std && squares[i] < DBL_MIN * divisor) {
            const bool may_have_lost_squares =
                fp_exceptions & MM_FP_UNDERFLOW && fabs(shifts[i]) < MIN_SAFE_MAGNITUDE;
            if (squares[i] > 0 || may_have_lost_squares) return true;
        } else if (is_float64_std && divisor < 1 && isinf(squares[i] / divisor)) {
            return true;
        }
    }
    return false;
}

/* A sum of squares that overflows is correctly infinite. */
static bool is_out_of_range(mm_state state, intptr_t count, unsigned fp_exceptions,
                            const mm_output *output, double ddof) {
    if (state.layout->type != MM_FLOAT64) return false;
    switch (output->op) {
    case MM_SUM:
    case MM_MEAN: return has_overflowed_sum(state, count, fp_exceptions);
    case MM_VAR:
    case MM_STD: return has_out_of_range_variance(state, count, fp_exceptions, output, ddof);
    default: return false;
    }
}

/* ---- Results ---- */

#define FINALIZE_CYCLES 3.0 /* for one result */

typedef struct {
    const mm_isa *isa;
    const mm_storage *storage;
    const mm_outputs *outputs;
    bool may_be_empty;
    mm_state_layout block_layout;
} finalize_params;

static void finalize_block(mm_block_loop *loop, intptr_t block, char *workspace) {
    const finalize_params *params = loop->params;
    const mm_storage *storage = params->storage;
    const mm_outputs *outputs = params->outputs;
    const mm_state_layout *layout = &params->block_layout;
    const intptr_t first = block * MM_BLOCK_SLICES;
    const intptr_t count = MIN(MM_BLOCK_SLICES, storage->layout.capacity - first);
    mm_state state = {workspace, layout, 0};
    if (storage->reduction_length) state = mm_read_block(params->isa, storage, first, count, state);
    else mm_get_state_kernels(params->isa, layout->type)->init(state, layout->fields, count);

    for (int i = 0; i < outputs->count; i++) {
        const mm_output *output = &outputs->items[i];
        char *results = output->array.data + first * mm_get_type_size(output->type);
        const mm_status status =
            is_out_of_range(state, count, storage->fp_exceptions, output, outputs->ddof)
                ? MM_ERROR_OUT_OF_RANGE
                : mm_finalize_output(params->isa, state, count, params->may_be_empty, outputs, i,
                                     results, workspace + layout->bytes);
        if (status) mm_record_failure(&loop->runner, status, i);
    }
}

mm_status mm_finalize_accumulator(const mm_accumulator *accumulator, mm_outputs *outputs) {
    const mm_storage *storage = &accumulator->storage;
    mm_lock_accumulators(accumulator, accumulator);
    finalize_params params = {
        .isa = mm_get_active_isa(),
        .storage = storage,
        .outputs = outputs,
        .may_be_empty = storage->has_exclusions || !storage->reduction_length,
    };
    const mm_field_set fields =
        mm_get_logical_fields(accumulator, accumulator->max_length, params.may_be_empty);
    mm_init_state_layout(&params.block_layout, accumulator->type, fields, MM_BLOCK_SLICES, 0);
    mm_block_loop loop = {
        .process_block = finalize_block,
        .params = &params,
        .block_count = ceil_div(accumulator->slice_count, MM_BLOCK_SLICES),
        .workspace_bytes = params.block_layout.bytes + MM_SCRATCH_BYTES(MM_BLOCK_SLICES),
        .cycles = FINALIZE_CYCLES * outputs->count * (double)accumulator->slice_count,
    };
    const mm_status status = mm_run_block_loop(&loop);
    mm_unlock_accumulators(accumulator, accumulator);
    outputs->failed_index = loop.failed_index;
    return status;
}
