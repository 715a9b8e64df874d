/* The shards of a block are merged in a fixed binary tree, each pair by the thread that completes
   it. So the order of additions does not depend on which thread ran what, and most merges stay
   within one core's cache. */
#ifndef MM_OPS_REDUCE_MERGE_TREE_H
#define MM_OPS_REDUCE_MERGE_TREE_H

#include <stdatomic.h>

#include "ops/reduce/stages.h"

/* A shard's state has a header of one cache line. It holds a flag: whether one of the two subtrees
   that meet at this shard is complete. */
enum { MM_SHARD_HEADER_BYTES = CACHE_LINE };

INLINE atomic_int *mm_get_sibling_flag(mm_state shard_state) {
    return (atomic_int *)shard_state.memory;
}

INLINE mm_state mm_get_shard_state(mm_state block_state, intptr_t shard) {
    block_state.memory += shard * block_state.layout->bytes;
    return block_state;
}

/* After a shard's stage: merges the subtrees that are complete, except for the two at the root.
   Those are left to the next stage, whose thread would otherwise have to fetch the result. */
void mm_merge_subtrees(const mm_region_task *task, mm_field_set fields);
void mm_merge_root(const mm_region_task *task, mm_field_set fields);

#endif
