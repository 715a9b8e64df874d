/* The vector loop over one segment. Each step loads STEP_LENGTH elements and masks those past the
   segment's end, so that a short segment has no tail loop, and few branches to mispredict. */
#ifndef MM_KERNELS_GROUPED_SEGMENT_VECTORS_H
#define MM_KERNELS_GROUPED_SEGMENT_VECTORS_H

#include "kernels/grouped/valid.h"

enum { STEP_VECTORS = CLAMP(16 / LANES, 1, 4), STEP_LENGTH = STEP_VECTORS * LANES };

#if SIMD_IS_SCALAR
#define VECTOR_FIELDS 0
#define reduce_segment_vectors(...) ((void)0)
#else

#define FLOAT_FIELDS (F(FLOAT_SUM) | F(FLOAT_SQUARES) | F(MOMENT_SHIFT))

/* A scalar adds a 64-bit integer, or the square of a 32-bit one, faster than a vector does. */
#define VECTOR_FIELDS \
    (~(F(FIRST_INDEX) | F(LAST_INDEX) | (ELEM_BITS == 64 ? F(INT_SUM) : 0) | \
       (ELEM_BITS >= 32 ? F(INT_SQUARES) : 0) | (SIMD_IS_INTEGER_ONLY ? FLOAT_FIELDS : 0)))

#define add_vectors(a, b) ((a) + (b))

/* Combines the lanes of `v` with the macro `combine`. */
#define REDUCE_LANES(v, combine) \
    __extension__({ \
        __auto_type lanes_ = (v); \
        FOR_UNROLLED (level_, __builtin_ctz(SIMD_BYTES / SIMD_SIZE(lanes_))) \
            lanes_ = combine(lanes_, simd_shift_down_bytes(lanes_, SIMD_BYTES / 2 >> level_)); \
        lanes_[0]; \
    })

#if ELEM_BITS <= 16
typedef SIMD_VECTOR(INTEGER(32)) int_sum_vec;
#else
typedef SIMD_VECTOR(INTEGER(64)) int_sum_vec;
#endif
typedef SIMD_VECTOR(uint32_t) int_square_vec;

typedef struct {
    vec min_keys, max_keys, arg_keys;
    uvec counts; /* of the valid or of the nonzero elements */
    int_sum_vec int_sums;
    int_square_vec int_squares_low, int_squares_high; /* the 16-bit halves of the squares */
    double_vec sums, squares;
} vector_accumulator;

INLINE vec fill_excluded(vec x, vec valid, elem fill) {
    return (x & valid) | (splat(fill) & ~valid);
}

INLINE void add_integer_vector(mm_field_set fields, vector_accumulator *acc, vec terms) {
#if IS_INTEGER && ELEM_BITS == 8
    if (fields & F(INT_SUM)) acc->int_sums = simd_accumulate_bytes(acc->int_sums, terms);
    FOR_UNROLLED (half, fields & F(INT_SQUARES) ? 2 : 0) {
        const __auto_type x = simd_widen(SIMD_VECTOR(INTEGER(16)), terms, half);
        acc->int_squares_low = simd_accumulate_squares(acc->int_squares_low, x);
    }
#elif IS_INTEGER && ELEM_BITS <= 32
    FOR_UNROLLED (half, 2) {
        const int_sum_vec x = simd_widen(int_sum_vec, terms, half);
        if (fields & F(INT_SUM)) acc->int_sums += x;
        if (fields & F(INT_SQUARES)) {
            acc->int_squares_low += (int_square_vec)(x * x) & UINT16_MAX;
            acc->int_squares_high += (int_square_vec)(x * x) >> 16;
        }
    }
#else
    (void)fields, (void)acc, (void)terms;
#endif
}

/* `terms` has `shift` in its excluded lanes. */
INLINE void add_float_vector(mm_field_set fields, vector_accumulator *acc, vec terms, elem shift) {
#if IS_FLOAT || ELEM_BITS >= 32
    double_vec sums = {0};
    double_vec squares = {0};
    FOR_UNROLLED (subvector, WIDEN_FACTOR(double)) {
        const double_vec x =
            fields & F(MOMENT_SHIFT)
                ? compute_deviation_vec(terms, subvector, simd_splat(double_vec, to_double(shift)))
                : widen_to_doubles(terms, subvector);
        sums = subvector ? sums + x : x;
        squares = subvector ? squares + x * x : x * x;
    }
    if (fields & (F(FLOAT_SUM) | F(MOMENT_SHIFT))) acc->sums += sums;
    if (fields & (F(FLOAT_SQUARES) | F(MOMENT_SHIFT))) acc->squares += squares;
#else
    (void)fields, (void)acc, (void)terms, (void)shift;
#endif
}

INLINE vec compute_arg_keys(mm_field_set fields, vec x, vec valid) {
    return fill_excluded(to_arg_key_vec(x, fields & F(ARGMAX_KEY)), valid, ELEM_MAX);
}

INLINE void update_vector_accumulator(mm_field_set fields, vector_accumulator *acc, vec x,
                                      vec valid, elem shift) {
    if (fields & F(MIN_KEY))
        acc->min_keys = simd_min(acc->min_keys, fill_excluded(to_min_key_vec(x), valid, ELEM_MAX));
    if (fields & F(MAX_KEY))
        acc->max_keys = simd_max(acc->max_keys, fill_excluded(to_max_key_vec(x), valid, ELEM_MIN));
    if (fields & (F(ARGMIN_KEY) | F(ARGMAX_KEY)))
        acc->arg_keys = simd_min(acc->arg_keys, compute_arg_keys(fields, x, valid));
    if (fields & F(VALID_COUNT)) acc->counts -= (uvec)valid;
    if (fields & F(NONZERO_COUNT)) {
        const vec magnitudes = IS_FLOAT ? x & ELEM_MAX : x;
        acc->counts -= (uvec)simd_select_or_zero(simd_ne(magnitudes, splat(0)), valid);
    }
    add_integer_vector(fields, acc, x & valid);
    add_float_vector(fields, acc, fill_excluded(x, valid, shift), shift);
}

INLINE double sum_counts(uvec counts) {
#if ELEM_BITS == 8
    return REDUCE_LANES(simd_accumulate_bytes((SIMD_VECTOR(int32_t)){0}, counts), add_vectors);
#else
    return (int32_t)REDUCE_LANES(counts, add_vectors);
#endif
}

/* Adds the sums and the count of nonzero elements in `lanes` to `entry`. */
INLINE void add_lanes(mm_field_set fields, group_entry *entry, const vector_accumulator *lanes) {
    if (fields & F(INT_SUM)) {
        const int64_t sum = (int64_t)REDUCE_LANES(lanes->int_sums, add_vectors);
        add_integer(&entry->INT_SUM, &entry->INT_SUM_HI, fields & F(INT_SUM_HI), (uint64_t)sum,
                    sum >> 63);
    }
    if (fields & F(INT_SQUARES)) {
        uint64_t sum = REDUCE_LANES(lanes->int_squares_low, add_vectors);
        if (ELEM_BITS == 16)
            sum += (uint64_t)REDUCE_LANES(lanes->int_squares_high, add_vectors) << 16;
        add_integer(&entry->INT_SQUARES, &entry->INT_SQUARES_HI, fields & F(INT_SQUARES_HI), sum,
                    0);
    }
    if (fields & F(FLOAT_SUM)) {
        add_float(&entry->FLOAT_SUM, &entry->FLOAT_SUM_ERROR, fields & F(FLOAT_SUM_ERROR),
                  REDUCE_LANES(lanes->sums, add_vectors));
    }
    if (fields & F(FLOAT_SQUARES)) {
        add_float(&entry->FLOAT_SQUARES, &entry->FLOAT_SQUARES_ERROR,
                  fields & F(FLOAT_SQUARES_ERROR), REDUCE_LANES(lanes->squares, add_vectors));
    }
    if (fields & F(MOMENT_SHIFT)) {
        entry->SHIFTED_SUM += REDUCE_LANES(lanes->sums, add_vectors);
        entry->SHIFTED_SQUARES += REDUCE_LANES(lanes->squares, add_vectors);
    }

    if (fields & F(NONZERO_COUNT)) entry->NONZERO_COUNT += sum_counts(lanes->counts);
}

INLINE vec load_valid(const mm_grouped_args *args, intptr_t col) {
    return args->valid ? simd_load(vec, args->valid + col * ELEM_SIZE) : splat((elem)VALID);
}

/* Reads the segment again, for the index of its first valid element whose key is `key`. */
INLINE void update_arg_from_search(mm_field_set fields, elem *best_key, int64_t *best_index,
                                   elem key, const mm_grouped_args *args, intptr_t begin,
                                   intptr_t end) {
    for (intptr_t col = begin; col < end; col += LANES) {
        const vec x = load_elements(args->data + col * ELEM_SIZE);
        const lane_mask is_match = simd_eq(to_arg_key_vec(x, fields & F(ARGMAX_KEY)), splat(key)) &
                                   simd_ne(load_valid(args, col), splat(0));
        const intptr_t match = col + simd_find_first_true(vec, is_match);
        if (match < MIN(col + LANES, end)) {
            update_arg_state(best_key, best_index, key,
                             args->first_index + match * args->index_step);
            return;
        }
    }
    /* No element is valid, or another thread has changed the match. */
    if (key != ELEM_MAX)
        update_arg_state(best_key, best_index, key, args->first_index + begin * args->index_step);
}

/* The last step may read past `end`, and the caller ensures that it stays within the row. `shift`
   is that of the moments, and otherwise 0. */
INLINE void reduce_segment_vectors(mm_field_set fields, group_entry *entry,
                                   const mm_grouped_args *args, intptr_t begin, intptr_t end,
                                   elem shift) {
    vector_accumulator lanes = {
        .min_keys = splat(ELEM_MAX), .max_keys = splat(ELEM_MIN), .arg_keys = splat(ELEM_MAX)};
    for (intptr_t step = begin; step < end; step += STEP_LENGTH) {
        const valid_mask *is_inside = get_prefix_mask(MIN(end - step, STEP_LENGTH));
        FOR_UNROLLED (v, STEP_VECTORS) {
            const intptr_t col = step + v * LANES;
            const vec valid = simd_load(vec, is_inside + v * LANES) & load_valid(args, col);
            const vec x = load_elements(args->data + col * ELEM_SIZE);
            update_vector_accumulator(fields, &lanes, x, valid, shift);
        }
    }
    add_lanes(fields, entry, &lanes);
    if (fields & F(VALID_COUNT))
        entry->VALID_COUNT += args->valid ? sum_counts(lanes.counts) : (double)(end - begin);
    if (fields & F(MIN_KEY)) {
        const elem key = REDUCE_LANES(lanes.min_keys, simd_min);
        entry->MIN_KEY = MIN(entry->MIN_KEY, key);
    }
    if (fields & F(MAX_KEY)) {
        const elem key = REDUCE_LANES(lanes.max_keys, simd_max);
        entry->MAX_KEY = MAX(entry->MAX_KEY, key);
    }
    const elem arg_key = REDUCE_LANES(lanes.arg_keys, simd_min);
    if (fields & F(ARGMIN_KEY))
        update_arg_from_search(fields, &entry->ARGMIN_KEY, &entry->ARGMIN_INDEX, arg_key, args,
                               begin, end);
    if (fields & F(ARGMAX_KEY))
        update_arg_from_search(fields, &entry->ARGMAX_KEY, &entry->ARGMAX_INDEX, arg_key, args,
                               begin, end);
}
#endif

/* Whether the kernel of `fields` has the vector loop. */
#define HAS_VECTOR_SEGMENTS(fields) (!((fields) & ~(mm_field_set)VECTOR_FIELDS))

#endif
