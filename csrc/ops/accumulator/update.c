/* Adding a chunk. There are three ways, by its shape:

   - A small contiguous chunk is one tile: see small_chunk.h.
   - A chunk with short slices updates the state in place: see in_place.h.
   - Any other chunk is much larger than its state. It is reduced to a temporary one with no mutex
     held, so that threads overlap and signals are handled, and that state is then merged. */
#include "ops/accumulator/in_place.h"
#include "ops/accumulator/merge.h"
#include "ops/accumulator/mutex.h"
#include "ops/accumulator/small_chunk.h"
#include "ops/reduce/reduce.h"

static mm_status reduce_and_merge(mm_accumulator *accumulator, const mm_input *chunk,
                                  int64_t reduction_length) {
    mm_storage storage;
    mm_init_storage(&storage, accumulator->type, accumulator->slice_count);
    storage.has_exclusions = mm_get_filter_kind(chunk) != FILTER_NONE;
    const mm_field_widths widths =
        mm_choose_widths(accumulator, reduction_length, storage.has_exclusions, false);
    if (!mm_widen_storage(&storage, &widths)) return MM_ERROR_NO_MEMORY;
    storage.reduction_length = reduction_length;

    mm_status status = MM_OK;
    if (storage.layout.fields)
        status = mm_reduce_to_state(chunk, mm_view_storage(&storage, 0), &storage.fp_exceptions);
    if (!status) {
        mm_lock_accumulators(accumulator, accumulator);
        status = mm_merge_storage(accumulator, &storage);
        mm_unlock_accumulators(accumulator, accumulator);
    }
    mm_free_storage(&storage);
    return status;
}

mm_status mm_update_accumulator(mm_accumulator *accumulator, const mm_input *chunk) {
    MM_ASSERT(chunk->type == accumulator->type && !chunk->scale_exponent);
    /* A chunk that found the mutex locked must get the same rounding as one that did not. */
    if (mm_try_add_small_chunk(accumulator, chunk, true)) return MM_OK;
    int64_t reduction_length = 1;
    FOR_EACH_BIT (axis, chunk->axes) reduction_length *= chunk->shape[axis];
    if (reduction_length == 0) return MM_OK;
    if (reduction_length > MM_MAX_ACCUMULATED_LENGTH) return MM_ERROR_OVERFLOW;
    if (reduction_length > MM_MAX_IN_PLACE_LENGTH || accumulator->slice_count == 0)
        return reduce_and_merge(accumulator, chunk, reduction_length);

    mm_lock_accumulators(accumulator, accumulator);
    const mm_status status = mm_update_in_place(accumulator, chunk, reduction_length);
    mm_unlock_accumulators(accumulator, accumulator);
    return status;
}

bool mm_try_update_accumulator(mm_accumulator *accumulator, const mm_input *chunk) {
    MM_ASSERT(chunk->type == accumulator->type && !chunk->scale_exponent);
    return mm_try_add_small_chunk(accumulator, chunk, false);
}
