/* Medians of short windows by comparator networks, with adjacent windows in adjacent lanes. */
#ifndef MM_KERNELS_WINDOW_MEDIAN_NETWORK_H
#define MM_KERNELS_WINDOW_MEDIAN_NETWORK_H

#include "kernels/select/apply_network.h"
#include "kernels/window_median/kernels.h"

enum {
    WIRE_VECTORS = SIMD_BYTES > 16 ? 4 : 8, /* enough to amortize the decoding of a comparator */
    WIRE_LENGTH = WIRE_VECTORS * LANES,
    MAX_CANDIDATES = 15,   /* of the longest compiled window */
    SQUARES_PER_PANEL = 4, /* with more, rows that share a cache set evict each other */
};

/* ---- Short windows stay in registers. ---- */

INLINE key_vec load_key_vector(const select_key *keys) {
    key_vec v = simd_load(key_vec, keys);
    simd_force_register(v);
    return v;
}

/* Moves the minimum of `count` vectors to the first, and their maximum to the last. */
INLINE void separate_extrema(key_vec *v, int count) {
    FOR_UNROLLED (i, count / 2) sort_pair(&v[i], &v[count - 1 - i]);
    FOR_UNROLLED (i, (count - 1) / 2) sort_pair(&v[0], &v[i + 1]);
    FOR_UNROLLED (i, (count - 1) / 2) sort_pair(&v[count - 2 - i], &v[count - 1]);
}

/* Forgetful selection, for complete windows of a constant, odd `length`. Neither extremum of
   length / 2 + 2 elements can be the median, so each round replaces both by one new element. */
INLINE void select_in_registers(const mm_median_planes *planes, const uint32_t *offsets_ptr,
                                int length) {
    const int candidate_count = length / 2 + 2;
    intptr_t offsets[2 * MAX_CANDIDATES];
    FOR_UNROLLED (i, length) offsets[i] = offsets_ptr[i];
    const select_key *keys = planes->keys;
    select_key *medians = planes->lower;
    for (intptr_t position = 0, count = planes->count; position < count; position += LANES) {
        key_vec v[MAX_CANDIDATES];
        FOR_UNROLLED (i, candidate_count) v[i] = load_key_vector(keys + position + offsets[i]);
        FOR_UNROLLED (round, length - candidate_count) {
            separate_extrema(v, candidate_count - round);
            v[0] = load_key_vector(keys + position + offsets[candidate_count + round]);
        }
        separate_extrema(v, 3);
        simd_store(medians + position, v[1]);
    }
}

INLINE void load_sorted_triple(key_vec *v, const select_key *keys, intptr_t stride) {
    FOR_UNROLLED (i, 3) v[i] = load_key_vector(keys + i * stride);
    separate_extrema(v, 3);
}

/* For complete windows of 3 by 3 elements: a constant `height` of them, one below the other. If the
   rows and then the columns of such a window are sorted, its median is that of the antidiagonal.
   Three windows share each sorted row. */
INLINE void select_in_squares(select_key *medians, const select_key *keys, intptr_t position,
                              int height, intptr_t col_stride, intptr_t row_stride) {
    key_vec rows[SQUARES_PER_PANEL + 2][3];
    FOR_UNROLLED (i, 2) load_sorted_triple(rows[i], keys + position + i * row_stride, col_stride);
    FOR_UNROLLED (i, height) {
        load_sorted_triple(rows[i + 2], keys + position + 2 * row_stride, col_stride);
        key_vec antidiagonal[3];
        FOR_UNROLLED (j, 3) {
            /* The outer two are sorted first, so two adjacent windows share that. */
            const int shared = i + 1 - i % 2;
            key_vec column[3] = {rows[shared][j], rows[i + i % 2 * 2][j], rows[shared + 1][j]};
            separate_extrema(column, 3);
            antidiagonal[j] = column[2 - j];
        }
        separate_extrema(antidiagonal, 3);
        simd_store(medians + position, antidiagonal[1]);
        position += row_stride;
    }
}

/* A window of 9 elements is 3 by 3 or 9 by 1. The evenly spaced offsets of the second also form 3
 * rows of 3. */
INLINE bool try_select_squares(const mm_median_planes *planes, const uint32_t *offsets) {
    const intptr_t row_stride = MAX(offsets[1], offsets[3]);
    const intptr_t col_stride = MIN(offsets[1], offsets[3]);
    if (row_stride < 4 * LANES) return false;
    const select_key *keys = planes->keys;
    select_key *medians = planes->lower;
    const intptr_t count = planes->count;
    for (intptr_t panel = 0; panel < count; panel += SQUARES_PER_PANEL * row_stride) {
        for (intptr_t i = panel; i < MIN(panel + row_stride, count); i += LANES) {
            if (i + (SQUARES_PER_PANEL - 1) * row_stride < count) {
                select_in_squares(medians, keys, i, SQUARES_PER_PANEL, col_stride, row_stride);
                continue;
            }
            for (intptr_t position = i; position < count; position += row_stride)
                select_in_squares(medians, keys, position, 1, col_stride, row_stride);
        }
    }
    return true;
}

/* ---- Any other length ---- */

/* `sorted` has the keys of the window at `position` in ascending order, `stride` apart. */
INLINE void store_middle_keys(const mm_median_planes *planes, intptr_t position,
                              const select_key *sorted, intptr_t stride) {
    const size_t count = mm_get_ranked_count(planes, position);
    ((select_key *)planes->lower)[position] = sorted[(count - 1) / 2 * stride];
    ((select_key *)planes->upper)[position] = sorted[count / 2 * stride];
}

INLINE void copy_wire(select_key *dst, const select_key *src) {
    FOR_UNROLLED (run, WIRE_VECTORS / 4) {
        key_vec v[4];
        simd_load_vectors(v, src + 4 * run * LANES, 4);
        simd_store_vectors(dst + 4 * run * LANES, v, 4);
    }
}

INLINE void select_in_memory(mm_median_planes planes, const uint32_t *offsets,
                             const mm_median_network *network, select_key *wires) {
    for (intptr_t position = 0; position < planes.count; position += WIRE_LENGTH) {
        for (intptr_t i = 0; i < planes.length; i++)
            copy_wire(wires + i * WIRE_LENGTH,
                      (const select_key *)planes.keys + position + offsets[i]);
        apply_network((char *)wires, WIRE_LENGTH * ELEM_SIZE, WIRE_VECTORS, network->comparators,
                      network->count);
        if (planes.valid_counts) {
            for (intptr_t i = 0; i < MIN(WIRE_LENGTH, planes.count - position); i++)
                store_middle_keys(&planes, position + i, wires + i, WIRE_LENGTH);
            continue;
        }
        copy_wire((select_key *)planes.lower + position,
                  wires + (planes.length - 1) / 2 * WIRE_LENGTH);
        if (mm_has_upper_keys(&planes))
            copy_wire((select_key *)planes.upper + position,
                      wires + planes.length / 2 * WIRE_LENGTH);
    }
}

NOINLINE void select_by_network(const mm_median_planes *planes, const uint32_t *offsets,
                                const mm_median_network *network, char *scratch) {
    const intptr_t complete_length = planes->valid_counts ? 0 : planes->length;
    if (complete_length == 9 && try_select_squares(planes, offsets)) return;
    switch (complete_length) {
#define CASE_LENGTH(length) \
    case length: select_in_registers(planes, offsets, length); break;
        MM_FOR_EACH_COMPILED_LENGTH(CASE_LENGTH)
    default: select_in_memory(*planes, offsets, network, (select_key *)scratch);
    }
}

#endif
