/* Initializing and merging states, by the identity and the merge rule of each field. */
#ifndef MM_KERNELS_STATE_MERGE_H
#define MM_KERNELS_STATE_MERGE_H

#include "kernels/common/order_key.h"
#include "kernels/common/state_math.h"
#include "kernels/state/untyped.h"

NOINLINE void init_state(mm_state state, mm_field_set fields, intptr_t count) {
    FOR_EACH_BIT (field, fields) {
        const mm_field_info *info = mm_get_field_info(field);
        if (info->storage == MM_STORAGE_ELEMENT) {
            elem *entries = MM_GET_FIELD(elem, state, field);
            const elem identity = info->identity == MM_IDENTITY_HIGHEST  ? ELEM_MAX
                                  : info->identity == MM_IDENTITY_LOWEST ? ELEM_MIN
                                                                         : 0;
            FOR_VECTORIZED (i, count) entries[i] = identity;
        } else {
            int64_t *entries = MM_GET_FIELD(int64_t, state, field);
            const int64_t identity = info->identity == MM_IDENTITY_NO_INDEX ? MM_NO_INDEX : 0;
            FOR_VECTORIZED (i, count) entries[i] = identity;
        }
    }
}

INLINE void merge_keys(mm_state dst, mm_state src, mm_field field, intptr_t count, bool is_max) {
    elem *keys = MM_GET_FIELD(elem, dst, field);
    const elem *src_keys = MM_GET_FIELD(elem, src, field);
    FOR_VECTORIZED (i, count)
        keys[i] = is_max ? MAX(keys[i], src_keys[i]) : MIN(keys[i], src_keys[i]);
}

typedef void update_indexed_fn(elem *best_value, int64_t *best_index, elem value, int64_t index);

INLINE void merge_indexed(mm_state dst, mm_state src, mm_field value_field, mm_field index_field,
                          intptr_t count, int64_t index_offset, update_indexed_fn *update) {
    elem *values = MM_GET_FIELD(elem, dst, value_field);
    int64_t *indices = MM_GET_FIELD(int64_t, dst, index_field);
    const elem *src_values = MM_GET_FIELD(elem, src, value_field);
    const int64_t *src_indices = MM_GET_FIELD(int64_t, src, index_field);
    FOR_VECTORIZED (i, count)
        update(&values[i], &indices[i], src_values[i], src_indices[i] + index_offset);
}

NOINLINE void merge_states(mm_state dst, mm_state src, mm_field_set fields, intptr_t count,
                           int64_t index_offset) {
    if (fields & MM_FIELD_BIT(MOMENT_SHIFT)) fields &= ~MM_FIELD_BIT(VALID_COUNT);
    FOR_EACH_BIT (field, fields & ~MM_DEPENDENT_FIELDS) {
        const mm_field companion = mm_get_field_info(field)->companion;
        switch (mm_get_field_info(field)->merge_rule) {
        case MM_MERGE_MIN: merge_keys(dst, src, field, count, false); break;
        case MM_MERGE_MAX: merge_keys(dst, src, field, count, true); break;
        case MM_MERGE_ARG_KEY:
            merge_indexed(dst, src, field, companion, count, index_offset, update_arg_state);
            break;
        case MM_MERGE_FIRST:
            merge_indexed(dst, src, companion, field, count, index_offset, update_first_state);
            break;
        case MM_MERGE_LAST:
            merge_indexed(dst, src, companion, field, count, index_offset, update_last_state);
            break;
        default: merge_untyped_field(dst, src, field, count, index_offset);
        }
    }
}

#endif
