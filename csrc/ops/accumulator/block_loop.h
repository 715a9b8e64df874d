/* A parallel loop over the blocks of an accumulator, for a caller that holds its mutex. The loop
   never polls for signals, because a handler could use the same mutex. Its only failure of its own
   is MM_ERROR_NO_MEMORY before the first block, so an update is never left half done. */
#ifndef MM_OPS_ACCUMULATOR_BLOCK_LOOP_H
#define MM_OPS_ACCUMULATOR_BLOCK_LOOP_H

#include "runtime/runner.h"

typedef struct mm_block_loop mm_block_loop;

struct mm_block_loop {
    /* `workspace` belongs to the thread, and starts on a cache line. */
    void (*process_block)(mm_block_loop *loop, intptr_t block, char *workspace);
    const void *params;
    intptr_t block_count;
    size_t workspace_bytes;
    double cycles; /* of the whole loop, on one core */

    /* Set by mm_run_block_loop. */
    int failed_index;       /* that process_block passed to mm_record_failure */
    unsigned fp_exceptions; /* that process_block raised */
    int task_count;
    char *workspaces;
    mm_runner runner;
};

mm_status mm_run_block_loop(mm_block_loop *loop);

/* The cycles to stream `bytes_per_slice` through one core. Half of the traffic is stores. */
INLINE double mm_estimate_stream_cycles(intptr_t slice_count, double bytes_per_slice) {
    return 2 * bytes_per_slice * (double)slice_count / MEMORY_BYTES_PER_CYCLE;
}

#endif
