/* Defines row_pairs_reduce_outer, for a reducer whose instruction multiplies the two halves of a
   32-bit lane and adds the products. In an outer reduction those halves must come from one column,
   so this template pairs each row with the next. The including file defines

     PAIRED(name)    adds the prefix of that reducer, for config, acc and get_component_count
     PAIRED_BIAS     is XORed into each element; the missing half of an odd row is 0
     PAIRED(add_row_pair)(acc, a, b, subvector) */
typedef PAIRED(config) row_pairs_config;
typedef PAIRED(acc) row_pairs_acc;
typedef uint32_t row_pairs_scalar;
typedef struct {
    vec rows[2];
} row_pairs_batch;

INLINE int row_pairs_get_component_count(row_pairs_config config) {
    return PAIRED(get_component_count)(config);
}

INLINE void row_pairs_reset_batch(row_pairs_batch *batch) {
    FOR_UNROLLED (i, 2) batch->rows[i] = splat(0);
}

INLINE void row_pairs_add_to_batch(row_pairs_config config, row_pairs_batch *batch,
                                   input_vector input) {
    (void)config;
    batch->rows[1] = batch->rows[0];
    batch->rows[0] = zero_excluded(input) ^ PAIRED_BIAS;
}

INLINE row_pairs_acc row_pairs_widen_batch(row_pairs_config config, const row_pairs_batch *batch,
                                           row_pairs_acc acc, int subvector, bool is_inner) {
    (void)config, (void)is_inner;
    return PAIRED(add_row_pair)(acc, batch->rows[0], batch->rows[1], subvector);
}

#define OP(name) row_pairs_##name
#define OP_ADDS true
#define OP_BATCH_LENGTH 2
#define OP_WIDENS_BY_BLOCK SIMD_HAS_SLOW_CROSS_BLOCK_SHUFFLES
#define OP_UNROLLS_ROWS false
#include "kernels/reduce/loops.inc"

#undef PAIRED
#undef PAIRED_BIAS
