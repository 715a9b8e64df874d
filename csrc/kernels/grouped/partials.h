/* The scatter into partials: see mm_partial_kernel. A scatter is bound by its stores and its cache
   misses. An entry of a state costs one of each for every field, a partial one for all fields. */
#ifndef MM_KERNELS_GROUPED_PARTIALS_H
#define MM_KERNELS_GROUPED_PARTIALS_H

#include "kernels/grouped/scatter.h"

typedef enum { EXTREMA_PARTIAL, SUM_PARTIAL, MOMENTS_PARTIAL } partial_kind;

typedef double double_pair __attribute__((vector_size(2 * sizeof(double))));

/* ---- Extrema: the complement of the lowest total-order key, and the highest one. One maximum
   updates both, and they include a NaN if any element is one. ---- */

#if ELEM_BITS == 64
typedef elem wide_key;
#else
typedef INTEGER(32) wide_key;
#endif
typedef wide_key extrema_partial __attribute__((vector_size(2 * sizeof(wide_key))));

INLINE void update_extrema_partial(extrema_partial *partial, wide_key key) {
    extrema_partial keys = (extrema_partial){key, key} ^ (extrema_partial) { -1, 0 };
    const extrema_partial previous = *partial;
    FOR_UNROLLED (lane, 2) keys[lane] = MAX(keys[lane], previous[lane]);
    *partial = keys;
}

static void init_extrema_partials(char *partials, intptr_t count) {
    wide_key *keys = (wide_key *)partials;
    FOR_VECTORIZED (i, count) {
        keys[2 * i] = ~(wide_key)ELEM_MAX;
        keys[2 * i + 1] = ELEM_MIN;
    }
}

static void flush_extrema_partials(const mm_partial_table *table, intptr_t count) {
    const wide_key *keys = (const wide_key *)table->partials;
    const field_arrays arrays = get_field_arrays(KEY_FIELDS, table->state);
    FOR_VECTORIZED (i, count) {
        const elem lowest = (elem)~keys[2 * i];
        const elem highest = (elem)keys[2 * i + 1];
        const valid_mask valid = lowest <= highest ? VALID : 0;
        group_entry entry;
        load_entry(KEY_FIELDS, &entry, &arrays, i);
        update_entry(KEY_FIELDS, &entry, to_total_order(lowest), valid, 0);
        update_entry(KEY_FIELDS, &entry, to_total_order(highest), valid, 0);
        store_entry(KEY_FIELDS, &entry, &arrays, i);
    }
}

/* ---- Sums: a sum with no compensation, and its count. ---- */

/* A double adds this many 32-bit integers exactly, and as many doubles within the error bound of
   256 roundings. */
#define MAX_SUM_PARTIAL_COUNT 224.0

typedef union {
    double_pair pair;
    struct {
        double sum, count;
    };
} sum_partial;

NOINLINE void init_sum_partials(char *partials, intptr_t count) {
    memset(partials, 0, count * sizeof(sum_partial));
}

INLINE void add_sum_partials(mm_field_set fields, const mm_partial_table *table, intptr_t count) {
    const sum_partial *partials = (const sum_partial *)table->partials;
    const field_arrays arrays = get_field_arrays(fields, table->state);
    FOR_VECTORIZED (i, count) {
        const double sum = partials[i].sum;
        group_entry entry;
        load_entry(fields, &entry, &arrays, i);
        if (fields & F(VALID_COUNT)) entry.VALID_COUNT += partials[i].count;
        if (fields & F(FLOAT_SUM))
            add_float(&entry.FLOAT_SUM, &entry.FLOAT_SUM_ERROR, fields & F(FLOAT_SUM_ERROR), sum);
        if (fields & F(INT_SUM)) {
            add_integer(&entry.INT_SUM, &entry.INT_SUM_HI, fields & F(INT_SUM_HI),
                        (uint64_t)(int64_t)sum, -(sum < 0));
        }
        store_entry(fields, &entry, &arrays, i);
    }
}

NOINLINE void flush_sum_partials(const mm_partial_table *table, intptr_t count) {
    if (table->fields & F(VALID_COUNT)) add_sum_partials(F(VALID_COUNT), table, count);
    if (table->fields & EXTENDED_SUM & ~SUM) add_sum_partials(EXTENDED_SUM, table, count);
    else add_sum_partials(SUM, table, count);
}

/* ---- Moments: the sums of x - shift and of its square. The first element is the shift. ---- */

typedef struct {
    double_pair sums;
    double shift;
    int32_t capacity; /* 0 before the first element */
    int32_t remaining_count;
} moments_partial;

NOINLINE void init_moments_partials(char *partials, intptr_t count) {
    memset(partials, 0, count * sizeof(moments_partial));
}

NOINLINE void flush_moments_partials(const mm_partial_table *table, intptr_t count) {
    const moments_partial *partials = (const moments_partial *)table->partials;
    const moment_arrays arrays = get_moment_arrays(table->state);
    FOR_VECTORIZED (i, count) {
        const moments added = {partials[i].capacity - partials[i].remaining_count,
                               partials[i].shift, partials[i].sums[0], partials[i].sums[1]};
        store_moments(arrays, i, merge_moments(load_moments(arrays, i), added));
    }
}

/* ---- The loop ---- */

enum { PARTIAL_BLOCK_LENGTH = 256 };

/* What the elements of a block add to their partials. Vectors compute it ahead of the scatter. */
typedef union {
    wide_key keys[PARTIAL_BLOCK_LENGTH];
    double terms[PARTIAL_BLOCK_LENGTH];
} partial_operands;

typedef struct {
    const char *data, *entries;
    const partial_operands *operands;
} partial_block;

INLINE size_t get_partial_size(partial_kind kind) {
    if (kind == EXTREMA_PARTIAL) return sizeof(extrema_partial);
    return kind == SUM_PARTIAL ? sizeof(sum_partial) : sizeof(moments_partial);
}

NOINLINE void compute_keys(wide_key *keys, const char *data, intptr_t length) {
    FOR_VECTORIZED (i, length) keys[i] = to_total_order(load_element(data, i));
}

NOINLINE void compute_terms(double *terms, const char *data, intptr_t length) {
    FOR_VECTORIZED (i, length) terms[i] = to_double(load_element(data, i));
}

/* Adds a partial that is full to entry `entry_index` of the state. */
NOINLINE __attribute__((cold)) void flush_partial(mm_flush_partials_fn *flush,
                                                  const mm_partial_table *table, void *partial,
                                                  intptr_t entry_index) {
    flush(&(mm_partial_table){partial, mm_advance_state(table->state, entry_index), table->fields},
          1);
}

/* Adds element `i` of `block` to the partial of `entry_index` in `partials`. */
INLINE void update_partial(partial_kind kind, const mm_partial_table *table, char *partials,
                           uintptr_t entry_index, const partial_block *block, intptr_t i) {
    if (kind == EXTREMA_PARTIAL) {
        return update_extrema_partial((extrema_partial *)partials + entry_index,
                                      block->operands->keys[i]);
    }
    const elem x = load_element(block->data, i);
    const double term = ELEM_BITS == 64 ? to_double(x) : block->operands->terms[i];
    if (kind == SUM_PARTIAL) {
        sum_partial *partial = (sum_partial *)partials + entry_index;
        simd_optimizer_barrier(partial);
        /* Comparing the bits leaves the floating-point units to the sum. */
        if (simd_load(uint64_t, &partial->count) == double_to_bits(MAX_SUM_PARTIAL_COUNT)) {
            flush_partial(flush_sum_partials, table, partial, entry_index);
            partial->pair = (double_pair){0};
        }
        partial->pair += (double_pair){term, 1};
        return;
    }
    moments_partial *partial = (moments_partial *)partials + entry_index;
    simd_optimizer_barrier(partial);
    if (__builtin_expect(--partial->remaining_count < 0, false)) {
        partial->remaining_count = 0;
        if (partial->capacity) flush_partial(flush_moments_partials, table, partial, entry_index);
        *partial = (moments_partial){{0}, term, RECENTER_INTERVAL, RECENTER_INTERVAL - 1};
    }
    const double deviation =
        ELEM_BITS == 64 ? compute_deviation(x, partial->shift) : term - partial->shift;
    partial->sums += (double_pair){deviation, deviation * deviation};
}

/* Reads entry `i` once, because it may be a label that another thread changes. */
INLINE uint64_t load_entry_index(const char *entries, int entry_size, intptr_t i) {
    if (entry_size == sizeof(uint32_t)) {
        uintptr_t entry_index = simd_load(uint32_t, entries + i * entry_size);
        simd_optimizer_barrier(entry_index);
        return entry_index;
    }
    uint64_t entry_index = simd_load(uint64_t, entries + i * entry_size);
    simd_optimizer_barrier(entry_index);
    return entry_index;
}

/* The replica of element `i` depends on `i` alone, and not on where an earlier call stopped. */
INLINE char *get_replica(partial_kind kind, const mm_partial_args *args, uintptr_t i) {
    char *replica = args->table.partials +
                    i % MM_PARTIAL_REPLICA_COUNT * args->replica_stride * get_partial_size(kind);
    simd_optimizer_barrier(replica);
    return replica;
}

INLINE intptr_t scatter_to_partials(partial_kind kind, int entry_size,
                                    const mm_partial_args *args) {
    enum { STEP = 2 * MM_PARTIAL_REPLICA_COUNT };
    const uint64_t entry_limit = args->entry_limit;
    char *replicas[MM_PARTIAL_REPLICA_COUNT];
    FOR_UNROLLED (i, MM_PARTIAL_REPLICA_COUNT)
        replicas[i] = get_replica(kind, args, args->first + i);

    for (intptr_t first = args->first; first < args->count; first += PARTIAL_BLOCK_LENGTH) {
        const intptr_t length = MIN(PARTIAL_BLOCK_LENGTH, args->count - first);
        partial_operands operands;
        const partial_block block = {args->data + first * ELEM_SIZE,
                                     args->entries + first * entry_size, &operands};
        for (intptr_t offset = 0; offset < length; offset += BLOCK_LENGTH)
            prefetch_next_labels(args->next_labels, first + offset);
        if (kind == EXTREMA_PARTIAL) compute_keys(operands.keys, block.data, length);
        else if (ELEM_BITS < 64) compute_terms(operands.terms, block.data, length);
        intptr_t i = 0;
        for (; i < (length & -STEP); i += STEP) {
            simd_prefetch(block.data + i * ELEM_SIZE, PARTIAL_BLOCK_LENGTH * ELEM_SIZE);
            simd_prefetch(block.entries + i * entry_size, KIB);
            FOR_UNROLLED (j, STEP) {
                const uint64_t entry_index = load_entry_index(block.entries, entry_size, i + j);
                if (__builtin_expect(entry_index >= entry_limit, false)) return first + i + j;
                update_partial(kind, &args->table, replicas[j % MM_PARTIAL_REPLICA_COUNT],
                               (uintptr_t)entry_index, &block, i + j);
            }
        }
        for (; i < length; i++) {
            const uint64_t entry_index = load_entry_index(block.entries, entry_size, i);
            if (entry_index >= entry_limit) return first + i;
            update_partial(kind, &args->table, get_replica(kind, args, first + i),
                           (uintptr_t)entry_index, &block, i);
        }
    }
    return args->count;
}

#endif
