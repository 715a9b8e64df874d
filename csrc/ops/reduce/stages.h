/* Running a plan. A call lists the stages that each block goes through:

       mm_reduction reduction;
       if (!mm_start_reduction(&reduction, isa, &iter_params, &requirements, 1, params))
           return MM_OK;
       mm_add_stage(&reduction, ...);
       return mm_run_stages(&reduction, outputs);

   With one shard, a thread takes a block through every stage while it is in cache. With several,
   each stage is one parallel loop. */
#ifndef MM_OPS_REDUCE_STAGES_H
#define MM_OPS_REDUCE_STAGES_H

#include "ops/reduce/region.h"
#include "runtime/runner.h"

typedef struct mm_reduction mm_reduction;
typedef struct mm_stage mm_stage;

/* One thread at work on one region. */
typedef struct {
    mm_reduction *reduction;
    const mm_reduce_plan *plan;
    const mm_stage *stage;
    int thread;

    intptr_t shard;
    mm_state state;       /* of this shard */
    mm_state block_state; /* of shard 0, into which the others are merged */
    char *scratch;
    char *pack_buffers;
    char *bool_buffer;    /* a mask before its conversion to a wider type */
    char *result_buffers; /* mm_reduction.result_buffer_count arrays like those of the scratch */

    mm_region region;
} mm_region_task;

struct mm_stage {
    void (*run)(mm_region_task *task);
    /* Otherwise it runs once for a block, when all its shards have completed the stage before. */
    bool is_per_shard;
    /* The kernels that it runs. The shards' `fields` are merged for the next stage, which must be
       one for a block. */
    mm_requirements requirements;
};

enum { MM_MAX_STAGES = 6 };

struct mm_reduction {
    mm_runner runner;
    const void *params;      /* whatever the stages need */
    int result_buffer_count; /* 0 unless the caller sets it */
    int stage_count;
    mm_stage stages[MM_MAX_STAGES];

    /* mm_run_stages sets these. */
    int current_stage; /* with several shards */
    mm_packing packing;
    mm_state_layout layout;
    char *shard_states;
    char *thread_memory;
    size_t bytes_per_thread;

    mm_reduce_plan plan;
};

/* Plans the call and starts its runner. Returns false, with nothing to run, if it has no slices. */
bool mm_start_reduction(mm_reduction *reduction, const mm_isa *isa,
                        const mm_iter_params *iter_params, const mm_requirements *requirements,
                        int requirement_count, const void *params);

INLINE void mm_add_stage(mm_reduction *reduction, mm_stage stage) {
    MM_ASSERT(reduction->stage_count < MM_MAX_STAGES);
    reduction->stages[reduction->stage_count++] = stage;
}

/* See mm_finish_runner for `outputs`. */
mm_status mm_run_stages(mm_reduction *reduction, mm_outputs *outputs);

#endif
