/* Where several elements match the forward result: how many do, and which is the first. */
#ifndef MM_KERNELS_BACKWARD_TIES_H
#define MM_KERNELS_BACKWARD_TIES_H

#include "kernels/backward/matches.h"
#include "kernels/reduce/count.h"
#include "kernels/reduce/lane_index.h"

#if IS_FLOAT
INLINE void run_count_ties(mm_filter_kind filter, tile_reader *reader, const mm_reduce_args *args,
                           bool is_inner) {
    for (int operand = 0; operand < args->backward->operand_count; operand++) {
        const mm_field field = operand == 0 ? MM_FIELD_TIE_COUNT_0 : MM_FIELD_TIE_COUNT_1;
        bind_slice_operands(reader, get_forward_results(args, operand));
        count_into_field((counter_config){filter, COUNT_MATCHES}, reader, args, is_inner, field);
    }
}

DEFINE_BACKWARD_KERNEL(count_ties, run_count_ties)

#define FIRST_MATCH_LENGTH_LIMIT {MAX_INDEXED_LENGTH, MAX_INDEXED_LENGTH}

typedef struct {
    mm_filter_kind filter;
} first_match_config;

typedef uelem first_match_scalar;
typedef struct {
    vec component[1]; /* the lowest index of a match */
} first_match_acc;

INLINE int first_match_get_component_count(first_match_config config) {
    (void)config;
    return 1;
}

INLINE first_match_acc first_match_make_identity(first_match_config config) {
    (void)config;
    return (first_match_acc){{splat(NO_LANE_INDEX)}};
}

INLINE first_match_acc first_match_merge_accs(first_match_config config, first_match_acc a,
                                              first_match_acc b) {
    (void)config;
    return (first_match_acc){{min_lane_index(a.component[0], b.component[0])}};
}

INLINE first_match_acc first_match_update_acc(first_match_config config, first_match_acc acc,
                                              input_vector input, int subvector) {
    (void)subvector;
    const lane_mask matches = find_valid_matches(config.filter, input);
    const first_match_acc indices = {{simd_select(matches, input.index, splat(NO_LANE_INDEX))}};
    return first_match_merge_accs(config, acc, indices);
}

#define OP(name) first_match_##name
#define OP_IS_ORDERED true
#include "kernels/reduce/loops.inc"

/* A slice with no match keeps MM_NO_INDEX. */
INLINE void run_find_first_match(mm_filter_kind filter, tile_reader *reader,
                                 const mm_reduce_args *args, bool is_inner) {
    ASSERT_WITHIN_LIMIT(args, FIRST_MATCH_LENGTH_LIMIT);
    for (int operand = 0; operand < args->backward->operand_count; operand++) {
        bind_slice_operands(reader, get_forward_results(args, operand));
        first_match_reduce_tile((first_match_config){filter}, reader, is_inner);
        const mm_field field = operand == 0 ? MM_FIELD_FIRST_MATCH_0 : MM_FIELD_FIRST_MATCH_1;
        int64_t *indices = GET_TILE_FIELD(int64_t, args, field);
        const uelem *lane_indices = SCRATCH_ARRAY(uelem, reader->scratch, 0);
        const index_map map = get_index_map(args);
        const intptr_t slice_count = mm_get_slice_count(args);
        FOR_VECTORIZED (i, slice_count) {
            const int64_t index = lane_indices[i] == (uelem)NO_LANE_INDEX
                                      ? MM_NO_INDEX
                                      : compute_global_index(map, i, lane_indices[i]);
            indices[i] = MIN(indices[i], index);
        }
    }
}

DEFINE_BACKWARD_KERNEL(find_first_match, run_find_first_match)
#endif

#endif
