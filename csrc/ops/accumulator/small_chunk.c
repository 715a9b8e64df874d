#include "ops/accumulator/small_chunk.h"

#include "ops/accumulator/add_tile.h"
#include "ops/accumulator/mutex.h"
#include "runtime/fp_env.h"
#include "runtime/tuning.h"
#include "runtime/workspace.h"

enum {
    MAX_SMALL_CHUNK_ELEMENTS = 16384, /* a few microseconds */
    MAX_STACK_SLICES = 16,            /* whose scratch is on the stack */
    MIN_ROW_BYTES = 32,               /* shorter rows are transposed */
};

/* Sets args->tile and args->is_inner if `chunk` is small and C-contiguous, and has its reduced axes
   all before or all after the others. */
INLINE bool try_view_as_tile(mm_reduce_args *args, const mm_input *chunk, intptr_t slice_count) {
    const int size = mm_get_type_size(chunk->type);
    intptr_t element_count = 1;
    intptr_t reduction_length = 1;
    bool has_inner_reduced_axis = false;
    bool has_outer_reduced_axis = false;
    bool has_output_axis = false;
    for (int axis = chunk->ndim - 1; axis >= 0; axis--) {
        const intptr_t length = chunk->shape[axis];
        if (length == 1) continue;
        if (chunk->array.strides[axis] != element_count * size || length == 0 ||
            length > MAX_SMALL_CHUNK_ELEMENTS || length * element_count > MAX_SMALL_CHUNK_ELEMENTS)
            return false;
        element_count *= length;
        if (mm_is_reduced(chunk, axis)) {
            reduction_length *= length;
            has_outer_reduced_axis |= has_output_axis;
            has_inner_reduced_axis |= !has_output_axis;
        } else {
            if (has_outer_reduced_axis) return false;
            has_output_axis = true;
        }
    }
    args->is_inner = has_inner_reduced_axis;
    const intptr_t rows = args->is_inner ? slice_count : reduction_length;
    const intptr_t cols = args->is_inner ? reduction_length : slice_count;
    mm_init_tile(&args->tile, chunk->array.data, cols * size, rows, cols, mm_get_filter(chunk));
    return !(has_inner_reduced_axis && has_outer_reduced_axis);
}

INLINE bool try_run_kernels(const mm_isa *isa, mm_accumulator *accumulator, mm_reduce_args *args,
                            char *scratch) {
    const mm_filter_kind filter = args->tile.filter.kind;
    const mm_reduce_kernels *table =
        mm_select_kernels_for_width(mm_get_reduce_kernels(isa, accumulator->type), args->tile.cols);
    const mm_kernel_set kernels = mm_get_update_kernels(accumulator, table, filter);
    const intptr_t length = mm_get_slice_length(args);
    FOR_EACH_BIT (id, kernels) {
        const mm_length_limit *limits = &table->max_lengths[id];
        const int32_t limit = args->is_inner ? limits->inner : limits->outer;
        if (limit && length > limit) return false;
    }
    args->state = mm_view_storage(&accumulator->storage, 0);
    args->scratch = scratch;
    const bool uses_fp_env = filter != FILTER_NONE || kernels & ~table->integer_kernels;
    const mm_fp_env fp_env = uses_fp_env ? mm_enter_fp_env() : (mm_fp_env){0};
    FOR_EACH_BIT (id, kernels) table->kernels[id][filter](args);
    const bool can_leave_range = accumulator->type == MM_FLOAT64 && uses_fp_env;
    mm_commit_update(accumulator, length, can_leave_range ? mm_get_fp_exceptions() : 0);
    if (uses_fp_env) mm_leave_fp_env(fp_env);
    return true;
}

/* For a tile that needs a larger scratch, or whose short rows are transposed first. */
NOINLINE bool try_run_with_workspace(const mm_isa *isa, mm_accumulator *accumulator,
                                     mm_reduce_args *args) {
    mm_tile *tile = &args->tile;
    const int size = mm_get_type_size(accumulator->type);
    const size_t scratch_bytes = MM_SCRATCH_BYTES(accumulator->slice_count);
    char *scratch;
    mm_workspace *workspace =
        mm_acquire_workspace(scratch_bytes + tile->rows * tile->row_stride, &scratch);
    if (!workspace) return false;
    if (tile->row_stride < MIN_ROW_BYTES && tile->rows > tile->cols) {
        const mm_matrix_view src = {(char *)tile->data, size, tile->row_stride};
        const mm_matrix_view dst = {scratch + scratch_bytes, tile->rows * size, size};
        mm_get_sized_copy_kernels(isa->copy_kernels, size)
            ->copy_matrix(&dst, &src, tile->cols, tile->rows, NULL);
        mm_init_tile(tile, dst.data, dst.row_stride, tile->cols, tile->rows, tile->filter);
        args->is_inner = !args->is_inner;
    }
    const bool has_run = try_run_kernels(isa, accumulator, args, scratch);
    mm_release_workspace(workspace);
    return has_run;
}

INLINE bool try_add_tile(mm_accumulator *accumulator, mm_reduce_args *args) {
    const mm_isa *isa = mm_get_active_isa();
    const mm_storage *storage = &accumulator->storage;
    const mm_tile *tile = &args->tile;
    const intptr_t length = mm_get_slice_length(args);
    if (!storage->reduction_length ||
        !mm_has_capacity(accumulator, length, tile->filter.kind != FILTER_NONE))
        return false;

    if (length == 1 && mm_can_add_frames(isa, storage, tile->filter.kind)) {
        const mm_fp_env fp_env = mm_enter_fp_env();
        mm_add_frame(isa, storage, 0, accumulator->slice_count, storage->reduction_length,
                     tile->data);
        mm_commit_update(accumulator, 1, mm_get_fp_exceptions());
        mm_leave_fp_env(fp_env);
        return true;
    }
    if (accumulator->slice_count > MAX_SMALL_SLICES) return false;
    MM_ASSERT(!storage->narrow_fields);
    if (accumulator->slice_count > MAX_STACK_SLICES || tile->row_stride < MIN_ROW_BYTES)
        return try_run_with_workspace(isa, accumulator, args);
    _Alignas(CACHE_LINE) char scratch[MM_SCRATCH_BYTES(MAX_STACK_SLICES)];
    return try_run_kernels(isa, accumulator, args, scratch);
}

bool mm_try_add_small_chunk(mm_accumulator *accumulator, const mm_input *chunk, bool may_wait) {
    mm_reduce_args args;
    mm_init_reduce_args(&args, (mm_state){0}, false, NULL);
    if (chunk->mask_count || chunk->is_byte_swapped || chunk->index_strides ||
        !try_view_as_tile(&args, chunk, accumulator->slice_count))
        return false;
    args.first_index = chunk->first_index;
    if (may_wait) mm_lock_accumulators(accumulator, accumulator);
    else if (!mm_try_lock_accumulator(accumulator)) return false;
    const bool is_added = try_add_tile(accumulator, &args);
    mm_unlock_accumulators(accumulator, accumulator);
    return is_added;
}
