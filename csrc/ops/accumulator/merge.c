#include "ops/accumulator/merge.h"

#include "ops/accumulator/block_loop.h"
#include "ops/accumulator/mutex.h"

typedef struct {
    const mm_isa *isa;
    const mm_storage *dst, *src;
    mm_state_layout block_layout;
} merge_params;

static void merge_block(mm_block_loop *loop, intptr_t block, char *workspace) {
    const merge_params *params = loop->params;
    const mm_isa *isa = params->isa;
    const mm_state_layout *layout = &params->block_layout;
    const intptr_t first = block * MM_BLOCK_SLICES;
    const intptr_t count = MIN(MM_BLOCK_SLICES, params->dst->layout.capacity - first);
    const mm_state dst_buffer = {workspace, layout, 0};
    const mm_state src_buffer = {workspace + layout->bytes, layout, 0};
    if (!params->dst->reduction_length) mm_clear_block(isa, params->dst, first, count);
    const mm_state dst = mm_read_block(isa, params->dst, first, count, dst_buffer);
    const mm_state src = mm_read_block(isa, params->src, first, count, src_buffer);
    mm_get_state_kernels(isa, layout->type)->merge(dst, src, layout->fields, count, 0);
    mm_write_block(isa, params->dst, first, count, dst);
}

mm_status mm_merge_storage(mm_accumulator *dst, const mm_storage *src) {
    mm_status status = mm_reserve_capacity(dst, src->reduction_length, src->has_exclusions);
    if (status) return status;

    const mm_field_set fields = dst->storage.layout.fields;
    merge_params params = {.isa = mm_get_active_isa(), .dst = &dst->storage, .src = src};
    mm_init_state_layout(&params.block_layout, dst->type, fields, MM_BLOCK_SLICES, 0);
    mm_block_loop loop = {
        .process_block = merge_block,
        .params = &params,
        .block_count = fields ? ceil_div(dst->slice_count, MM_BLOCK_SLICES) : 0,
        .workspace_bytes = 2 * params.block_layout.bytes,
        .cycles = mm_estimate_stream_cycles(dst->slice_count,
                                            2 * mm_get_bytes_per_slice(dst->type, fields)),
    };
    status = mm_run_block_loop(&loop);
    if (!status)
        mm_commit_update(dst, src->reduction_length, src->fp_exceptions | loop.fp_exceptions);
    return status;
}

mm_status mm_merge_accumulators(mm_accumulator *dst, const mm_accumulator *src) {
    MM_ASSERT(dst != src && dst->type == src->type && dst->slice_count == src->slice_count);
    mm_status status = MM_OK;
    mm_lock_accumulators(dst, src);
    if (src->storage.reduction_length) {
        /* An imported `src` may be wider than its length requires. */
        if (src->max_length > dst->max_length) {
            const bool has_exclusions = dst->storage.has_exclusions || src->storage.has_exclusions;
            status = mm_set_format(dst, src->max_length, has_exclusions);
        }
        if (!status) status = mm_merge_storage(dst, &src->storage);
    }
    mm_unlock_accumulators(dst, src);
    return status;
}
