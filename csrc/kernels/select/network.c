#include "kernels/select/network.h"

/* Batcher's merge exchange (Knuth, The Art of Computer Programming, algorithm 5.2.2M). The
   comparators of one round are independent, so they overlap in the CPU's pipeline. */
int mm_build_sorting_network(mm_comparator *comparators, int input_count) {
    MM_ASSERT(input_count <= MM_MAX_NETWORK_INPUTS);
    if (input_count < 2) return 0;
    const int top_bit = 1 << (31 - __builtin_clz(input_count - 1));
    int count = 0;
    for (int bit = top_bit; bit > 0; bit /= 2) {
        int distance = bit;
        int expected_bit = 0;
        for (int span = top_bit; span >= bit; span /= 2) {
            for (int low = 0; low + distance < input_count; low++) {
                if ((low & bit) == expected_bit)
                    comparators[count++] = (mm_comparator){(uint8_t)low, (uint8_t)(low + distance)};
            }
            distance = span - bit;
            expected_bit = bit;
        }
    }
    MM_ASSERT(count <= mm_get_max_comparator_count(input_count));
    return count;
}

int mm_prune_network(mm_comparator *comparators, int comparator_count, bool *is_needed) {
    int first_kept = comparator_count;
    for (int i = comparator_count - 1; i >= 0; i--) {
        const mm_comparator comparator = comparators[i];
        if (!is_needed[comparator.low] && !is_needed[comparator.high]) continue;
        is_needed[comparator.low] = true;
        is_needed[comparator.high] = true;
        comparators[--first_kept] = comparator;
    }
    const int kept_count = comparator_count - first_kept;
    memmove(comparators, comparators + first_kept, kept_count * sizeof *comparators);
    return kept_count;
}
