/* A comparator network on vectors of keys, which sorts each lane independently. */
#ifndef MM_KERNELS_SELECT_APPLY_NETWORK_H
#define MM_KERNELS_SELECT_APPLY_NETWORK_H

#include "kernels/select/key.h"
#include "kernels/select/network.h"

INLINE void sort_pair(key_vec *low, key_vec *high) {
    const key_vec a = *low, b = *high;
    if (ELEM_BITS == 64 && SIMD_HAS_BIT_SELECT) { /* each selection overwrites its own mask */
        *low = simd_select(simd_lt(b, a), b, a);
        *high = simd_select(simd_lt(a, b), b, a);
        return;
    }
    *low = simd_min(a, b);
    /* Most ISAs have no 64-bit extremum, and XOR is cheaper than a second emulation. */
    *high = ELEM_BITS == 64 ? a ^ b ^ *low : simd_max(a, b);
}

/* Writes the minima of `count` vectors at `a` and `b` to `low`, and their maxima to `high`. Those
   may be `a` and `b`. */
INLINE void compare_wires(char *low, char *high, const char *a, const char *b, int count) {
    FOR_UNROLLED (run, count / SIMD_RUN_WIDTH) {
        const intptr_t offset = run * SIMD_RUN_WIDTH * sizeof(key_vec);
        key_vec x[SIMD_RUN_WIDTH], y[SIMD_RUN_WIDTH];
        simd_load_vectors(x, a + offset, SIMD_RUN_WIDTH);
        simd_load_vectors(y, b + offset, SIMD_RUN_WIDTH);
        FOR_UNROLLED (v, SIMD_RUN_WIDTH) {
            simd_force_register(x[v]);
            simd_force_register(y[v]);
            sort_pair(&x[v], &y[v]);
        }
        simd_store_vectors(low + offset, x, SIMD_RUN_WIDTH);
        simd_store_vectors(high + offset, y, SIMD_RUN_WIDTH);
    }
}

/* Wire i is the `vector_count` vectors at wires + i * wire_stride. Both are constants, and several
   vectors amortize the decoding of a comparator. */
INLINE void apply_network(char *wires, intptr_t wire_stride, int vector_count,
                          const mm_comparator *comparators, int comparator_count) {
    for (int i = 0; i < comparator_count; i++) {
        char *low = wires + comparators[i].low * wire_stride;
        char *high = wires + comparators[i].high * wire_stride;
        compare_wires(low, high, low, high, vector_count);
    }
}

#endif
