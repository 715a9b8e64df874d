/* The histogram kernels of one ISA tier and element type. */
#include "kernels/common/table.h"
#include "kernels/common/convert.h"
#include "kernels/common/filter.h"
#include "kernels/histogram/kernels.h"

/* NaT acts as NaN. */
INLINE double load_double(const char *data, intptr_t index) {
    const elem x = load_element(data, index);
    return IS_TIME && is_nan(x) ? NAN : to_double(x);
}

INLINE uint32_t get_integer_slot(elem x, uelem first_integer, uint32_t discard_slot) {
    const uelem offset = (uelem)((uelem)x - first_integer);
    return (uint32_t)MIN(offset, discard_slot);
}

/* Increments the counters of an array of slots, or of elements under SLOT_RULE_INTEGER. */
INLINE void increment_counters(mm_counters counters, const void *data, intptr_t count,
                               bool is_slot_array, uelem first_integer, uint32_t discard_slot) {
    enum { UNROLL_FACTOR = 2 * MM_REPLICA_COUNT };
    uint32_t *replicas[MM_REPLICA_COUNT];
    FOR_UNROLLED (r, MM_REPLICA_COUNT) {
        replicas[r] = counters.data + r * counters.replica_stride;
        simd_optimizer_barrier(replicas[r]);
    }
#define LOAD_SLOT(i) \
    (is_slot_array ? ((const uint32_t *)data)[i] \
                   : get_integer_slot(load_element(data, i), first_integer, discard_slot))
    intptr_t i = 0;
    for (; i + UNROLL_FACTOR <= count; i += UNROLL_FACTOR) {
        FOR_UNROLLED (j, UNROLL_FACTOR) replicas[j % MM_REPLICA_COUNT][LOAD_SLOT(i + j)]++;
    }
    for (; i < count; i++) replicas[0][LOAD_SLOT(i)]++;
#undef LOAD_SLOT
}

static void count_slots(mm_counters counters, const uint32_t *slots, intptr_t count) {
    increment_counters(counters, slots, count, true, 0, 0);
}

#if !IS_FLOAT
static void count_integers(mm_counters counters, const char *data, intptr_t count,
                           const mm_slot_map *map) {
    const uelem first = (uelem)map->first_integer;
    const uint32_t discard_slot = map->slot_count;
    /* Constant arguments remove the clamp or the subtraction from the loop. */
    if (ELEM_BITS == 8 && discard_slot > UINT8_MAX)
        increment_counters(counters, data, count, false, (uelem)ELEM_MIN, UINT32_MAX);
    else if (first == 0) increment_counters(counters, data, count, false, 0, discard_slot);
    else increment_counters(counters, data, count, false, first, discard_slot);
}

static void compute_integer_slots(uint32_t *slots, const char *data, intptr_t count,
                                  const mm_slot_map *map) {
    const uelem first = (uelem)map->first_integer;
    const uint32_t discard_slot = map->slot_count;
    FOR_VECTORIZED (i, count)
        slots[i] = get_integer_slot(load_element(data, i), first, discard_slot);
}
#endif

static void compute_scaled_slots(uint32_t *slots, const char *data, intptr_t count,
                                 const mm_slot_map *map) {
    const double rounding_magic = 0x1p52;
    const double low = map->low;
    const double high = map->high;
    const double bin_width = map->bin_width;
    const double inverse_bin_width = map->inverse_bin_width;
    const uint32_t discard_slot = map->slot_count;
    const uint32_t last_slot = discard_slot - 1;
    FOR_VECTORIZED (i, count) {
        const double x = load_double(data, i);
        const double biased_index = (x - low) * inverse_bin_width + rounding_magic;
        const double edge_index = biased_index - rounding_magic;
        const double edge = edge_index * bin_width + low;
        const bool is_in_range = (x >= low) & (x <= high);
        /* Narrowing the masks to 32 bits is cheap only within a block128. */
        if (SIMD_BYTES > 16) {
            const double bin = edge_index - (x < edge ? 1.0 : 0.0);
            const double slot = MIN(bin, (double)last_slot);
            slots[i] = (uint32_t)(int32_t)(is_in_range ? slot : discard_slot);
        } else {
            const uint32_t bin = (uint32_t)double_to_bits(biased_index) - (x < edge);
            const uint32_t slot = MIN(bin, last_slot);
            slots[i] = is_in_range ? slot : discard_slot;
        }
    }
}

static void search_slots(uint32_t *slots, const char *data, intptr_t count,
                         const mm_slot_map *map) {
    for (intptr_t i = 0; i < count; i++) {
        const double x = load_double(data, i);
        uint32_t bin = 0;
        for (uint32_t length = map->slot_count; length > 1; length -= length / 2)
            bin += x >= map->edges[bin + length / 2] ? length / 2 : 0;
        slots[i] = x >= map->low && x <= map->high ? bin : map->slot_count;
    }
}

INLINE void store_valid_bytes(uint8_t *is_valid, const vector_filter *filter, const char *data,
                              const uint8_t *mask, intptr_t offset) {
    const vec x = load_elements(data + offset * ELEM_SIZE);
    const lane_mask valid[] = {compute_valid_mask(FILTER_GENERAL, filter, x, mask, offset)};
    simd_store_bool_mask(vec, is_valid + offset, valid, 1);
}

static void discard_excluded(uint32_t *slots, const mm_tile *tile, intptr_t row, intptr_t col,
                             intptr_t count, uint32_t discard_slot) {
    MM_ASSERT(count <= MM_MAX_SLOT_BATCH);
    const vector_filter filter = make_vector_filter(tile);
    const char *data = tile->data + row * tile->row_stride + col * ELEM_SIZE;
    const uint8_t *mask = tile->mask ? tile->mask + row * tile->mask_stride + col : NULL;
    uint8_t is_valid[MM_MAX_SLOT_BATCH];
    intptr_t offset = 0;
    for (; offset + LANES <= count; offset += LANES)
        store_valid_bytes(is_valid, &filter, data, mask, offset);
    if (offset < count) {
        char tail[sizeof(vec)] = {0};
        uint8_t tail_mask[LANES] = {0};
        memcpy(tail, data + offset * ELEM_SIZE, (count - offset) * ELEM_SIZE);
        if (mask) memcpy(tail_mask, mask + offset, count - offset);
        store_valid_bytes(is_valid + offset, &filter, tail, tail_mask, 0);
    }
    FOR_VECTORIZED (i, count) {
        const uint32_t valid_bits = -(uint32_t)is_valid[i];
        slots[i] = (slots[i] & valid_bits) | (discard_slot & ~valid_bits);
    }
}

const mm_histogram_kernels KERNEL_TABLE(histogram) = {
    .compute_slots =
        {
#if !IS_FLOAT
            [SLOT_RULE_INTEGER] = compute_integer_slots,
#endif
            [SLOT_RULE_SCALE] = compute_scaled_slots,
            [SLOT_RULE_SEARCH] = search_slots,
        },
    .discard_excluded = discard_excluded,
    .count_slots = count_slots,
#if !IS_FLOAT
    .count_integers = count_integers,
#endif
};
