/* Which fields an accumulator stores, and at which widths. Both follow from its outputs, from
   whether a chunk had a filter, and from a limit on the length that rises in a few steps. */
#ifndef MM_OPS_ACCUMULATOR_FORMAT_H
#define MM_OPS_ACCUMULATOR_FORMAT_H

#include "kernels/reduce/kernels.h"
#include "minmax/accumulator.h"
#include "ops/accumulator/storage.h"

/* Counts are doubles, which are exact up to here. */
#define MM_MAX_ACCUMULATED_LENGTH ((int64_t)1 << 53)

/* The first limit on the length. With a lower one, every stream would soon be widened. */
enum { MM_LOWEST_MAX_LENGTH = 1 << 8 };

/* The mutex protects every member but `outputs`, `type` and `slice_count`, which are constant. */
struct mm_accumulator {
    mm_type type;
    intptr_t slice_count;
    int64_t max_length; /* that the stored fields can hold; 0 before they are allocated */
    mm_kernel_set kernel_sets[FILTER_KIND_COUNT]; /* for the stored fields; 0 until first used */
    mm_storage storage;
    mm_outputs outputs;
};

/* The power of the elements that `field` adds, if it is a sum that can be narrow; otherwise 0. */
INLINE int mm_get_sum_degree(mm_field field) {
    return field == MM_FIELD_INT_SUM ? 1 : field == MM_FIELD_INT_SQUARES ? 2 : 0;
}

/* The fields that finalization reads, stored or implied, for slices of up to `max_length`. */
mm_field_set mm_get_logical_fields(const mm_accumulator *accumulator, int64_t max_length,
                                   bool may_be_empty);

/* The stored fields among those. Without `allows_narrow`, each has its full size. */
mm_field_widths mm_choose_widths(const mm_accumulator *accumulator, int64_t max_length,
                                 bool has_exclusions, bool allows_narrow);

/* The lowest limit on the length that is at least `reduction_length`. */
int64_t mm_choose_max_length(const mm_accumulator *accumulator, int64_t reduction_length);

/* Widens the storage to the format for `max_length`, a result of mm_choose_max_length. */
mm_status mm_set_format(mm_accumulator *accumulator, int64_t max_length, bool has_exclusions);

/* Whether the present format can hold `added_length` more elements in each slice. */
INLINE bool mm_has_capacity(const mm_accumulator *accumulator, int64_t added_length,
                            bool has_exclusions) {
    const mm_storage *storage = &accumulator->storage;
    return added_length <= accumulator->max_length - storage->reduction_length &&
           has_exclusions <= storage->has_exclusions;
}

/* Completes an update or a merge. Only float64 sums can leave the range of their arithmetic. */
INLINE void mm_commit_update(mm_accumulator *accumulator, int64_t added_length,
                             unsigned fp_exceptions) {
    accumulator->storage.reduction_length += added_length;
    if (accumulator->type == MM_FLOAT64) accumulator->storage.fp_exceptions |= fp_exceptions;
}

/* Widens the storage, if necessary, so that mm_has_capacity holds. */
mm_status mm_reserve_capacity(mm_accumulator *accumulator, int64_t added_length,
                              bool has_exclusions);

#endif
