/* Comparator networks, which are built at run time. kernels/select/apply_network.h applies them. */
#ifndef MM_KERNELS_SELECT_NETWORK_H
#define MM_KERNELS_SELECT_NETWORK_H

#include "base/macros.h"

enum { MM_MAX_NETWORK_INPUTS = 255 };

/* Leaves the minimum of two wires in wire `low`, and their maximum in wire `high`. */
typedef struct {
    uint8_t low, high;
} mm_comparator;

/* An upper bound on the size of a network: that for the next power of two, plus 1. */
INLINE int mm_get_max_comparator_count(int input_count) {
    if (input_count < 2) return 0;
    const int log2 = 32 - __builtin_clz(input_count - 1);
    return ((log2 * log2 - log2 + 4) << log2) / 4;
}

/* Writes a network that sorts `input_count` wires in ascending order, and returns its size. */
int mm_build_sorting_network(mm_comparator *comparators, int input_count);

/* Removes the comparators that affect no output wire i with is_needed[i], and returns the new size.
   `is_needed` has an entry for each wire, and is overwritten. */
int mm_prune_network(mm_comparator *comparators, int comparator_count, bool *is_needed);

#endif
