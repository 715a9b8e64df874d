#include "ops/reduce/merge_tree.h"

static void merge_shards(const mm_region_task *task, mm_field_set fields, intptr_t dst_shard,
                         intptr_t src_shard) {
    mm_get_state_kernels(task->plan->isa, task->plan->iter.input->type)
        ->merge(mm_get_shard_state(task->block_state, dst_shard),
                mm_get_shard_state(task->block_state, src_shard), fields, task->region.slice_count,
                0);
}

void mm_merge_subtrees(const mm_region_task *task, mm_field_set fields) {
    const intptr_t shard_count = task->plan->schedule.shard_count;
    for (intptr_t width = 1; 2 * width < shard_count; width *= 2) {
        const intptr_t left = task->shard & -(2 * width);
        const intptr_t right = left + width;
        if (right >= shard_count) continue;
        /* The second arrival clears the flag again, for the next stage. */
        atomic_int *flag = mm_get_sibling_flag(mm_get_shard_state(task->block_state, right));
        if (!atomic_fetch_xor(flag, 1)) return;
        merge_shards(task, fields, left, right);
    }
}

void mm_merge_root(const mm_region_task *task, mm_field_set fields) {
    enum { MAX_PREFETCH_BYTES = 2 * KIB };
    const intptr_t right =
        (intptr_t)BIT(63 - __builtin_clzll(task->plan->schedule.shard_count - 1));
    const mm_state state = mm_get_shard_state(task->block_state, right);
    mm_prefetch_range(
        (mm_memory_range){state.memory, MIN(state.layout->bytes, MAX_PREFETCH_BYTES)});
    merge_shards(task, fields, 0, right);
}
