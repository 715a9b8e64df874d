/* The two ways to add a tile to an accumulator, whose mutex the caller holds. */
#ifndef MM_OPS_ACCUMULATOR_ADD_TILE_H
#define MM_OPS_ACCUMULATOR_ADD_TILE_H

#include "ops/accumulator/format.h"
#include "ops/reduce/reduce.h"

/* ---- Frame kernels, which update the stored fields at their own widths ---- */

INLINE mm_frame_kernel *mm_get_frame_kernel(const mm_accumulator_kernels *kernels,
                                            const mm_storage *storage, mm_field field) {
    return kernels->add_frame[field][__builtin_ctz(storage->widths.bytes[field])];
}

/* A shift may be an outlier, so it moves to the mean after this many frames. */
enum { MM_FRAMES_PER_RECENTERING = 256 };

/* The stored fields that mm_accumulator_kernels.add_moments updates. */
INLINE mm_field_set mm_get_frame_moment_fields(const mm_accumulator_kernels *kernels,
                                               const mm_storage *storage) {
    if (!kernels->add_moments || !(storage->layout.fields & MM_FIELD_BIT(MOMENT_SHIFT))) return 0;
    return MM_FIELD_BIT(VALID_COUNT) | MM_FIELD_BIT(MOMENT_SHIFT) | MM_FIELD_BIT(SHIFTED_SUM) |
           MM_FIELD_BIT(SHIFTED_SQUARES);
}

INLINE bool mm_can_add_frames(const mm_isa *isa, const mm_storage *storage, mm_filter_kind filter) {
    const mm_accumulator_kernels *kernels = mm_get_accumulator_kernels(isa, storage->layout.type);
    const mm_field_set moment_fields = mm_get_frame_moment_fields(kernels, storage);
    FOR_EACH_BIT (field, storage->layout.fields & ~kernels->companions & ~moment_fields) {
        if (!mm_get_frame_kernel(kernels, storage, field)) return false;
    }
    return filter == FILTER_NONE;
}

/* Adds `frame` to `count` slices from `first` on, which have `length` elements so far. */
INLINE void mm_add_frame(const mm_isa *isa, const mm_storage *storage, intptr_t first,
                         intptr_t count, int64_t length, const char *frame) {
    const mm_accumulator_kernels *kernels = mm_get_accumulator_kernels(isa, storage->layout.type);
    const mm_field_set moment_fields = mm_get_frame_moment_fields(kernels, storage);
    if (moment_fields) {
        kernels->add_moments(mm_view_storage(storage, first), frame, count,
                             storage->has_exclusions || length % MM_FRAMES_PER_RECENTERING == 0);
    }
    FOR_EACH_BIT (field, storage->layout.fields & ~kernels->companions & ~moment_fields) {
        const mm_field companion = mm_get_field_info(field)->companion;
        char *companions = storage->layout.fields & BIT(companion)
                               ? mm_get_stored_entries(storage, companion, first)
                               : NULL;
        mm_get_frame_kernel(kernels, storage, field)(mm_get_stored_entries(storage, field, first),
                                                     companions, frame, count);
    }
}

/* ---- The kernels of the reduction engine, which update an mm_state ---- */

INLINE mm_kernel_set mm_get_update_kernels(mm_accumulator *accumulator,
                                           const mm_reduce_kernels *table, mm_filter_kind filter) {
    mm_kernel_set *kernels = &accumulator->kernel_sets[filter];
    if (!*kernels)
        *kernels = mm_select_kernels(table, accumulator->storage.layout.fields, filter, true);
    return *kernels;
}

#endif
