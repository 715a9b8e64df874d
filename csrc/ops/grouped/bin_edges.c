#include "ops/grouped/bin_edges.h"

/* Returns a * b / divisor, for a <= divisor and b < divisor < 2^63. A product that exceeds 64 bits
   is accumulated bit by bit, because 32-bit compilers have no wider type. */
static uint64_t multiply_and_divide(uint64_t a, uint64_t b, uint64_t divisor) {
    if (divisor <= UINT32_MAX) return a * b / divisor;
    uint64_t quotient = 0;
    uint64_t remainder = 0;
    for (int bit = 62; bit >= 0; bit--) {
        quotient = 2 * quotient + 2 * remainder / divisor;
        remainder = 2 * remainder % divisor + (a >> bit & 1 ? b : 0);
        quotient += remainder / divisor;
        remainder %= divisor;
    }
    return quotient;
}

/* Bresenham's algorithm, which needs no division after the first edge. */
static void compute_even_edges(intptr_t *edges, uint64_t total_bin_count, uint64_t length,
                               uint64_t first_bin, intptr_t bin_count) {
    const uint64_t min_width = length / total_bin_count;
    const uint64_t excess = length % total_bin_count;
    const uint64_t wide_bin_count = multiply_and_divide(first_bin, excess, total_bin_count);
    uint64_t edge = first_bin * min_width + wide_bin_count;
    uint64_t error = first_bin * excess - wide_bin_count * total_bin_count;
    for (intptr_t i = 0; i <= bin_count; i++) {
        edges[i] = (intptr_t)edge;
        error += excess;
        const bool is_wide = error >= total_bin_count;
        edge += min_width + is_wide;
        error -= is_wide ? total_bin_count : 0;
    }
}

/* A valid edge is not negative, so it is read as an unsigned integer of `size` bytes. */
INLINE void copy_edges(intptr_t *edges, const mm_bins *bins, int size, intptr_t length,
                       intptr_t first_bin, intptr_t bin_count) {
    const intptr_t stride = bins->edge_stride;
    const char *source = bins->edges + first_bin * stride;
    intptr_t previous = 0;
    for (intptr_t i = 0; i <= bin_count; i++) {
        uint64_t edge = 0;
        memcpy(&edge, source + i * stride, size);
        const intptr_t bounded = (intptr_t)MIN(edge, (uint64_t)length);
        edges[i] = previous = MAX(bounded, previous);
    }
}

void mm_load_bin_edges(intptr_t *edges, const mm_bins *bins, intptr_t length, intptr_t first_bin,
                       intptr_t bin_count) {
    if (bins->edges) {
        switch (bins->edge_size) {
        case 1: copy_edges(edges, bins, 1, length, first_bin, bin_count); break;
        case 2: copy_edges(edges, bins, 2, length, first_bin, bin_count); break;
        case 4: copy_edges(edges, bins, 4, length, first_bin, bin_count); break;
        default: copy_edges(edges, bins, 8, length, first_bin, bin_count);
        }
    } else if (bins->width) {
        for (intptr_t i = 0; i <= bin_count; i++)
            edges[i] = (intptr_t)MIN((uint64_t)(first_bin + i) * bins->width, (uint64_t)length);
    } else {
        compute_even_edges(edges, bins->count, length, first_bin, bin_count);
    }
}
