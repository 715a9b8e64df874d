/* The state kernels for 8-byte fields, which the element types of one ISA tier share. */
#ifndef MM_KERNELS_STATE_UNTYPED_H
#define MM_KERNELS_STATE_UNTYPED_H

#include "kernels/common/table.h"
#include "kernels/state/kernels.h"

#define merge_untyped_field ISA_SYMBOL(mm_merge_untyped_field)
#define find_empty_by_count_or_index ISA_SYMBOL(mm_find_empty_by_count_or_index)
#define write_counts ISA_SYMBOL(mm_write_counts)
#define write_indices ISA_SYMBOL(mm_write_indices)
#define write_sums ISA_SYMBOL(mm_write_sums)
#define write_means ISA_SYMBOL(mm_write_means)
#define write_variances ISA_SYMBOL(mm_write_variances)

void merge_untyped_field(mm_state dst, mm_state src, mm_field field, intptr_t count,
                         int64_t index_offset);
bool find_empty_by_count_or_index(uint8_t *is_empty, mm_state state, intptr_t count,
                                  int64_t min_count);

/* These return what an mm_finalize_fn does. A sum is in `float_field` if the state has that one and
   the result is a float, and otherwise in `int_field`. */
bool write_counts(const mm_finalize_args *args, mm_field field);
bool write_indices(const mm_finalize_args *args, mm_field field);
bool write_sums(const mm_finalize_args *args, mm_field int_field, mm_field float_field);
bool write_means(const mm_finalize_args *args);
bool write_variances(const mm_finalize_args *args, bool takes_square_root);

#endif
