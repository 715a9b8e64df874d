/* Reads the input of a block as tiles, together with the group of each position along the line.
   Bins and runs of equal labels both become segments; labels in any other order become entries. */
#ifndef MM_OPS_GROUPED_READER_H
#define MM_OPS_GROUPED_READER_H

#include "ops/grouped/plan.h"
#include "runtime/runner.h"

/* Divides a workspace among buffers. With NULL `memory`, it only adds up their sizes. */
typedef struct {
    char *memory;
    size_t bytes;
} mm_arena;

INLINE void *mm_allocate_from_arena(mm_arena *arena, size_t bytes) {
    char *buffer = arena->memory ? arena->memory + arena->bytes : NULL;
    arena->bytes += round_up_to_cache_line(bytes);
    return buffer;
}

typedef struct {
    /* The current tile. */
    mm_tile tile;
    intptr_t length; /* along the line */
    int64_t first_index;
    bool has_segments;
    intptr_t segment_count;
    mm_segment *segments;
    uint32_t *entries; /* without segments: for each position, its group times `group_stride` */
    bool has_unconverted_labels; /* see mm_load_entries */
    uint32_t group_stride;
    const char *labels; /* possibly in label_buffer */

    /* The region of the input: a box, whose positions count along the line first. */
    mm_cursor origin;
    intptr_t lengths[MM_MAX_DIMS]; /* of the reduced dimensions */
    intptr_t slice_count, position, end;
    mm_group_range groups;
    intptr_t *edges; /* of the block's bins, along the whole line dimension */
    intptr_t bin;    /* not above that of the current position */

    const mm_grouped_plan *plan;
    mm_runner *runner;
    int thread;
    char *label_buffer, *pack_buffers;
    char *valid;             /* MM_VALID_BYTES, for mm_compute_valid_masks */
    uint32_t *valid_entries; /* for mm_select_row_entries */
} mm_group_reader;

/* It holds the masks of one row of any tile with short segments. */
enum { MM_VALID_BYTES = L1_BUDGET_BYTES };

void mm_init_group_reader(mm_group_reader *reader, const mm_grouped_plan *plan, mm_arena *arena,
                          mm_runner *runner, int thread);

/* Starts on one of `shard_count` equal parts of the input of `block`. */
void mm_start_reading(mm_group_reader *reader, const mm_group_block *block, intptr_t shard,
                      intptr_t shard_count);

/* Returns false at the end, or if the call has failed, as it does for a label out of range. */
bool mm_read_next_tile(mm_group_reader *reader);

/* Returns reader->entries. The first call for a tile converts and checks its labels. */
const uint32_t *mm_load_entries(mm_group_reader *reader);

/* Writes the masks of `rows` of the tile to reader->valid: see mm_grouped_args.valid. */
void mm_compute_valid_masks(const mm_group_reader *reader, const mm_grouped_row *rows,
                            intptr_t row_count);

/* For a tile that is not outer: points `args` at one row, and at its masks if it has a filter. */
void mm_select_row(mm_grouped_args *args, const mm_group_reader *reader, intptr_t row);

/* The same, with the entries of that row, in which excluded elements have a discard group. */
void mm_select_row_entries(mm_grouped_args *args, mm_group_reader *reader, intptr_t row);

#endif
