/* The loops of every reduction, as a template that is included once for each *reducer*. It defines
   OP(reduce_inner), OP(reduce_outer) and OP(reduce_tile), which leave component c of slice s in
   SCRATCH_ARRAY(OP(scalar), reader->scratch, c)[s].

   The including file defines OP(name), which adds the reducer's prefix, and with it

     config     a struct of constants, with a member `filter`
     scalar     the type of one lane of an accumulator
     acc        the accumulator: a struct with an array `component` of up to three vectors
     get_component_count(config)
     make_identity(config), merge_accs(config, a, b)    unless OP_ADDS is true
     update_acc(config, acc, input, subvector)          unless OP_BATCH_LENGTH is above 1

   With a batch, up to OP_BATCH_LENGTH vectors go through these instead:

     batch      a struct
     reset_batch(batch), add_to_batch(config, batch, input)
     widen_batch(config, batch, acc, subvector, is_inner)    adds the batch to `acc`
     merge_batches(config, dst, src)                         only with OP_UNROLLS_ROWS

   The options below may use `config`. This file undefines them all. */
#include "kernels/common/convert.h"
#include "kernels/reduce/prefetch.h"

/* Whether the identity is 0 and accumulators merge by addition. Any other reducer must be
   idempotent: it may get an element twice. */
#ifndef OP_ADDS
#define OP_ADDS false
#endif

/* The number of accumulators that one input vector updates. */
#ifndef OP_SUBVECTORS
#define OP_SUBVECTORS WIDEN_FACTOR(OP(scalar))
#endif

#ifndef OP_BATCH_LENGTH
#define OP_BATCH_LENGTH 1
#endif

/* Whether a long row gets an unrolled loop with several accumulators. */
#ifndef OP_UNROLLS_ROWS
#define OP_UNROLLS_ROWS true
#endif

/* Whether an update needs many temporary registers. */
#ifndef OP_HIGH_REGISTER_PRESSURE
#define OP_HIGH_REGISTER_PRESSURE (OP_BATCH_LENGTH > 1)
#endif

/* Whether each input vector goes to one instruction, which can take it as a memory operand. */
#ifndef OP_FUSES_LOAD
#define OP_FUSES_LOAD false
#endif

/* Whether a lane must get its elements in order, with their `index`. */
#ifndef OP_IS_ORDERED
#define OP_IS_ORDERED false
#endif

/* Whether it supports mm_reduce_args.transposes_rows. */
#ifndef OP_TRANSPOSES_ROWS
#define OP_TRANSPOSES_ROWS (config.filter == FILTER_NONE)
#endif

/* Whether each subvector has lanes from every block128 of the input: see simd_pair_bytes. */
#ifndef OP_WIDENS_BY_BLOCK
#define OP_WIDENS_BY_BLOCK false
#endif

#define OP_HAS_BATCH (OP_BATCH_LENGTH > 1)
#define OP_ACC_LANES SIMD_LANES(sizeof(OP(scalar)))
#define FOR_EACH_SUBVECTOR(s) FOR_UNROLLED (s, OP_SUBVECTORS)
#define FOR_EACH_COMPONENT(c) FOR_UNROLLED (c, OP(get_component_count)(config))

#if OP_ADDS
INLINE OP(acc) OP(make_identity)(OP(config) config) {
    (void)config;
    return (OP(acc)){0};
}

INLINE OP(acc) OP(merge_accs)(OP(config) config, OP(acc) a, OP(acc) b) {
    FOR_EACH_COMPONENT (c) a.component[c] += b.component[c];
    return a;
}
#endif

typedef __typeof__((OP(acc)){0}.component[0]) OP(component);

/* The accumulators for one input vector. A set is only ever copied component by component: a copy
   of the whole would stop compilers from keeping it in registers. */
typedef struct {
    OP(component) components[OP_SUBVECTORS][3];
#if OP_HAS_BATCH
    OP(batch) batch;
#endif
} OP(acc_set);

INLINE OP(acc) OP(get_acc)(OP(config) config, const OP(acc_set) *set, int subvector) {
    OP(acc) acc = {0};
    FOR_EACH_COMPONENT (c) acc.component[c] = set->components[subvector][c];
    return acc;
}

INLINE void OP(set_acc)(OP(config) config, OP(acc_set) *set, int subvector, OP(acc) acc) {
    FOR_EACH_COMPONENT (c) set->components[subvector][c] = acc.component[c];
}

INLINE void OP(init_set)(OP(config) config, OP(acc_set) *set) {
    FOR_EACH_SUBVECTOR (s) OP(set_acc)(config, set, s, OP(make_identity)(config));
#if OP_HAS_BATCH
    OP(reset_batch)(&set->batch);
#endif
}

INLINE void OP(accumulate_vector)(OP(config) config, OP(acc_set) *set, input_vector input) {
    if (config.filter == FILTER_NONE && !OP_FUSES_LOAD) simd_force_register(input.x);
#if OP_HAS_BATCH
    OP(add_to_batch)(config, &set->batch, input);
#else
    FOR_EACH_SUBVECTOR (s)
        OP(set_acc)(config, set, s, OP(update_acc)(config, OP(get_acc)(config, set, s), input, s));
#endif
}

/* In an inner reduction all lanes belong to one slice, so every subvector goes to the first. */
INLINE void OP(flush_batch)(OP(config) config, OP(acc_set) *set, bool is_inner) {
#if OP_HAS_BATCH
    FOR_EACH_SUBVECTOR (s) {
        const int dst = is_inner ? 0 : s;
        const OP(acc) acc = OP(get_acc)(config, set, dst);
        OP(set_acc)(config, set, dst, OP(widen_batch)(config, &set->batch, acc, s, is_inner));
    }
    OP(reset_batch)(&set->batch);
#else
    (void)config, (void)set, (void)is_inner;
#endif
}

/* Accumulates `count` adjacent vectors, one into each of `sets`. The first is `first_vector`
   vectors after `cursor`. */
INLINE void OP(accumulate_run)(OP(config) config, const tile_reader *reader, OP(acc_set) *sets,
                               int count, bool is_inner, intptr_t row, row_cursor cursor,
                               int first_vector, bool starts_batch, intptr_t distance) {
    vec x[2];
    FOR_UNROLLED (i, count) {
        const int v = first_vector + i;
        if (i % 2 == 0) x[0] = x[1] = load_elements(cursor.data + v * sizeof(vec));
        if (i % 2 == 0 && i + 1 < count) {
            x[1] = load_elements(cursor.data + (v + 1) * sizeof(vec));
            simd_hint_load_pair(x[0], x[1]);
        }
        prefetch_vector(config.filter, reader, row - reader->row_begin, cursor, v, distance);
        input_vector input = make_input_vector(config.filter, reader, is_inner, row,
                                               cursor.col + v * LANES, x[i % 2]);
        input.is_first = OP_HAS_BATCH && starts_batch;
        OP(accumulate_vector)(config, &sets[i], input);
    }
}

/* How many sets a loop keeps live: enough to hide latency, and few enough not to spill. */
INLINE int OP(get_set_count)(OP(config) config) {
    const bool is_int64_acc = sizeof(OP(scalar)) == 8 && (OP(scalar))0.5 == 0;
    if (SIMD_SPLITS_INT64 && is_int64_acc && OP(get_component_count)(config) > 1) return 1;
    const int batch_registers = OP_HAS_BATCH ? OP_SUBVECTORS / 2 : 0;
    const int set_registers = OP_SUBVECTORS * OP(get_component_count)(config) + batch_registers;
    const int filter_registers = config.filter == FILTER_NONE ? 0 : 4;
    const int capacity = (SIMD_REGISTERS - filter_registers) / set_registers;
    const bool has_high_pressure =
        OP_HIGH_REGISTER_PRESSURE || (ELEM_BITS == 64 && IS_INTEGER && set_registers > 1);
    int max_count = has_high_pressure ? MIN(4, SIMD_UNROLL) : SIMD_UNROLL;
    if (config.filter == FILTER_GENERAL) max_count = SIMD_UNROLL / 2; /* its work hides latency */
    return MIN(max_count, capacity >= 8 ? 8 : capacity >= 4 ? 4 : capacity >= 2 ? 2 : 1);
}

#include "kernels/reduce/outer_loop.inc"

#include "kernels/reduce/inner_loop.inc"

INLINE void OP(reduce_tile)(OP(config) config, const tile_reader *reader, bool is_inner) {
    if (is_inner) OP(reduce_inner)(config, reader);
    else OP(reduce_outer)(config, reader);
}

#undef FOR_EACH_COMPONENT
#undef FOR_EACH_SUBVECTOR
#undef OP
#undef OP_ACC_LANES
#undef OP_ADDS
#undef OP_BATCH_LENGTH
#undef OP_FUSES_LOAD
#undef OP_HAS_BATCH
#undef OP_HIGH_REGISTER_PRESSURE
#undef OP_IS_ORDERED
#undef OP_SUBVECTORS
#undef OP_TRANSPOSES_ROWS
#undef OP_UNROLLS_ROWS
#undef OP_WIDENS_BY_BLOCK
