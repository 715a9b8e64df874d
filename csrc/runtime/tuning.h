/* Every constant that was fitted by measurement and is shared between files, and the one setting
   that depends on the CPU's model. Costs are rough cycles, fitted on AMD Zen 3 to 5. */
#ifndef MM_RUNTIME_TUNING_H
#define MM_RUNTIME_TUNING_H

#include "base/macros.h"

/* ---- Caches. These are the smallest in use, not the CPU's own, because the split of a float sum
   must be the same on every machine. ---- */

enum {
    /* Half of the 32 KiB of a Raspberry Pi or of Zen 4: for a tile that several kernels read. */
    L1_BUDGET_BYTES = 16 * KIB,
    /* A packed tile shares L1 with its source, which may be larger. */
    PACK_BUFFER_BYTES = 12 * KIB,
    /* A quarter of the L2 of a Raspberry Pi 3. */
    L2_BUDGET_BYTES = 128 * KIB,
    /* Hardware prefetchers reach full speed after a few KiB of one stream. */
    MIN_STREAM_BYTES = 8 * KIB,
};

#define MEMORY_BYTES_PER_CYCLE 40.0f /* for one core, between the rates of L2 and L3 */

/* ---- Threads ---- */

enum {
    /* Claiming a task, starting its streams and merging its state cost about 600 cycles. */
    MIN_TASK_CYCLES = 6144,
    /* Longer tasks cost less to start, and shorter ones end closer together. */
    PREFERRED_TASK_CYCLES = 8 * MIN_TASK_CYCLES,
    /* Handing work to a spinning thread and collecting it takes about 2000 cycles. */
    MIN_PARALLEL_CYCLES = 2 * MIN_TASK_CYCLES,
    /* Four tasks for each core of a 64-core server balance their speeds. */
    MAX_SCHEDULED_TASKS = 256,
    /* For a short call. More cost 3%, and balance nothing on equal cores. */
    MIN_TASKS_PER_THREAD = 2,

    /* A worker spins this long after a call, which covers the Python between two calls in
       a loop. */
    WORKER_SPIN_NS = 100000,
    /* After this long a spinning thread yields its core, which the awaited thread may share. */
    SPIN_YIELD_NS = 10000,
    /* Waking a worker costs the caller up to 10 us, and the worker arrives about 30 us later. This
       much work, 100 us on Zen 5, limits the loss to 10%. */
    MIN_WAKE_CYCLES = 400000,
};

/* ---- Reductions that run as one tile, with no plan: see ops/reduce/small.c. ---- */

enum {
    MAX_SMALL_SLICES = 256,
    /* With more, it pays to plan how short or strided rows are read. */
    MAX_SMALL_ELEMENTS = 2048,
    /* In long rows, and twice as many for a min or max. Threads cannot help with fewer. */
    MAX_SMALL_BYTES = 256 * KIB,
    /* Bools are seldom all read, and this many take too little time to poll for Ctrl-C. */
    MAX_SMALL_BOOLS = 16 * MIB,
    /* Reading this prefix twice costs under 2% of a call that is too large for one tile. */
    NAN_PROBE_BYTES = 4 * KIB,
};

/* ---- The schedule of reductions: see ops/reduce/schedule.c. ---- */

enum {
    /* From this many rows on, reading them outweighs the cost of the state. */
    MANY_ROWS = 16,
    /* Even a tile that is read once ends in time to answer Ctrl-C. */
    MAX_TILE_BYTES = 4 * MIB,
    /* A shard reads this many bytes for each byte of state that it must initialize and merge. */
    MIN_BYTES_PER_STATE_BYTE = 48,
    /* Shards hold their states until the end. This keeps one thread within 4 MiB. */
    MAX_SHARD_STATE_BYTES = MIB,
};

/* ---- The cost model of reductions: see ops/reduce/tiling_cost.c. ---- */

#define TILE_CYCLES 90.0f              /* to advance to a tile and enter a kernel */
#define REPLICATED_BLOCK_CYCLES 400.0f /* to initialize, merge and finalize a replicated block */
#define TRANSPOSE_CALL_CYCLES 60.0f    /* to enter a transposing copy */
#define LOOP_CYCLES_PER_VECTOR 0.1f    /* of any kernel, beside its cost in minmax/ops.def */
#define FILTER_CYCLES_PER_VECTOR 1.0f  /* for each kernel that applies a filter */
#define STATE_CYCLES_PER_VECTOR 3.0f   /* to initialize, update and finalize a vector of a state */
#define HORIZONTAL_REDUCE_CYCLES 5.0f  /* to reduce the lanes of one row */

/* ---- Prefetching. It never affects the order of operations, and so never a result. ---- */

typedef struct {
    intptr_t max_stream_distance; /* in bytes, within one contiguous stream */
    intptr_t panel_distance;      /* in each row of a panel, whose lines must all fit in L1 */
} mm_prefetch_config;

extern mm_prefetch_config mm_prefetch_tuning;

void mm_init_tuning(void);

INLINE intptr_t mm_clamp_prefetch_distance(intptr_t bytes) {
    return MIN(bytes, mm_prefetch_tuning.max_stream_distance);
}

#endif
