#include "kernels/state/untyped.h"

#include "kernels/common/state_math.h"

/* ---- Merging ---- */

static void merge_int_sums(mm_state dst, mm_state src, mm_field field, intptr_t count) {
    uint64_t *low = MM_GET_FIELD(uint64_t, dst, field);
    const uint64_t *src_low = MM_GET_FIELD(uint64_t, src, field);
    if (!has_companion(dst, field)) {
        FOR_VECTORIZED (i, count) low[i] += src_low[i];
        return;
    }
    int64_t *high = GET_COMPANION(int64_t, dst, field);
    const int64_t *src_high = GET_COMPANION(int64_t, src, field);
    FOR_VECTORIZED (i, count) add_int128(&low[i], &high[i], src_low[i], src_high[i]);
}

static void merge_float_sums(mm_state dst, mm_state src, mm_field field, intptr_t count) {
    double *sums = MM_GET_FIELD(double, dst, field);
    const double *src_sums = MM_GET_FIELD(double, src, field);
    if (!has_companion(dst, field)) {
        FOR_VECTORIZED (i, count) sums[i] += src_sums[i];
        return;
    }
    double *errors = GET_COMPANION(double, dst, field);
    const double *src_errors = GET_COMPANION(double, src, field);
    FOR_VECTORIZED (i, count) {
        errors[i] += src_errors[i];
        add_compensated(&sums[i], &errors[i], src_sums[i]);
    }
}

static void merge_moment_fields(mm_state dst, mm_state src, intptr_t count) {
    const moment_arrays a = get_moment_arrays(dst);
    const moment_arrays b = get_moment_arrays(src);
    FOR_VECTORIZED (i, count)
        store_moments(a, i, merge_moments(load_moments(a, i), load_moments(b, i)));
}

static void merge_min_indices(int64_t *dst, const int64_t *src, intptr_t count, int64_t offset) {
    FOR_VECTORIZED (i, count) dst[i] = MIN(dst[i], src[i] + offset);
}

void merge_untyped_field(mm_state dst, mm_state src, mm_field field, intptr_t count,
                         int64_t index_offset) {
    switch (mm_get_field_info(field)->merge_rule) {
    case MM_MERGE_INT_ADD: merge_int_sums(dst, src, field, count); break;
    case MM_MERGE_FLOAT_ADD: merge_float_sums(dst, src, field, count); break;
    case MM_MERGE_MOMENTS: merge_moment_fields(dst, src, count); break;
    case MM_MERGE_MIN_INDEX:
        merge_min_indices(MM_GET_FIELD(int64_t, dst, field), MM_GET_FIELD(int64_t, src, field),
                          count, index_offset);
        break;
    default: MM_ASSERT(!"the merge rule depends on the element type");
    }
}

/* ---- Counts and indices ---- */

bool find_empty_by_count_or_index(uint8_t *is_empty, mm_state state, intptr_t count,
                                  int64_t min_count) {
    uint8_t has_any = 0;
    if (mm_has_field(state, MM_FIELD_VALID_COUNT)) {
        const double *counts = MM_GET_FIELD(double, state, MM_FIELD_VALID_COUNT);
        const double threshold = (double)MAX(min_count, 1);
        FOR_VECTORIZED (i, count) has_any |= is_empty[i] = counts[i] < threshold;
    } else {
        MM_ASSERT(min_count <= 1 && state.layout->fields & MM_INDEX_FIELDS);
        const mm_field field = __builtin_ctzll(state.layout->fields & MM_INDEX_FIELDS);
        const int64_t *indices = MM_GET_FIELD(int64_t, state, field);
        FOR_VECTORIZED (i, count) has_any |= is_empty[i] = indices[i] >= MM_NO_INDEX;
    }
    return has_any;
}

/* From 2^52 on, the bits of a double count in ones. Unlike a cast, this has vector instructions on
   every ISA. `count` is at most 2^53. */
INLINE uint64_t count_to_integer(double count) {
    const bool is_large = count >= 0x1p52;
    return double_to_bits(is_large ? count : count + 0x1p52) - double_to_bits(0x1p52) +
           (is_large ? (uint64_t)1 << 52 : 0);
}

/* Only an Accumulator on a 32-bit machine can overflow these two. */
bool write_counts(const mm_finalize_args *args, mm_field field) {
    const double *counts = MM_GET_FIELD(double, args->state, field);
    unaligned_intptr *dst = (unaligned_intptr *)args->dst;
    const intptr_t slice_count = args->count;
    int64_t lost_bits = 0;
    FOR_VECTORIZED (i, slice_count) {
        const int64_t count = (int64_t)count_to_integer(counts[i]);
        dst[i] = (intptr_t)count;
        lost_bits |= (intptr_t)count ^ count;
    }
    return lost_bits != 0;
}

bool write_indices(const mm_finalize_args *args, mm_field field) {
    const int64_t *indices = MM_GET_FIELD(int64_t, args->state, field);
    unaligned_intptr *dst = (unaligned_intptr *)args->dst;
    const intptr_t count = args->count;
    int64_t lost_bits = 0;
    FOR_VECTORIZED_LONG (i, count) {
        dst[i] = (intptr_t)indices[i];
        lost_bits |= indices[i] < MM_NO_INDEX ? (intptr_t)indices[i] ^ indices[i] : 0;
    }
    return lost_bits != 0;
}

/* ---- Sums and means ---- */

typedef float unaligned_float __attribute__((aligned(1), may_alias));
typedef double unaligned_double __attribute__((aligned(1), may_alias));

INLINE double int64_to_double(uint64_t bits) { return integer_to_double(bits, true); }

INLINE double int128_to_double(uint64_t low, int64_t high) {
    /* Taking the low half as signed avoids cancellation in a small negative value. */
    return int64_to_double((uint64_t)high + (low >> 63)) * 0x1p64 + int64_to_double(low);
}

static const int64_t *get_high_halves(mm_state state, mm_field field) {
    return has_companion(state, field) ? GET_COMPANION(int64_t, state, field) : NULL;
}

/* Returns the sums as doubles: the field itself, or `buffer` filled with them. */
static const double *load_sums(double *buffer, mm_state state, intptr_t count, mm_field int_field,
                               mm_field float_field) {
    if (mm_has_field(state, float_field)) {
        const double *sums = MM_GET_FIELD(double, state, float_field);
        if (!has_companion(state, float_field)) return sums;
        /* Beside an infinite sum, the error is NaN. */
        const double *errors = GET_COMPANION(double, state, float_field);
        FOR_VECTORIZED (i, count) buffer[i] = sums[i] + (errors[i] == errors[i] ? errors[i] : 0);
        return buffer;
    }
    const uint64_t *low = MM_GET_FIELD(uint64_t, state, int_field);
    const int64_t *high = get_high_halves(state, int_field);
    if (high) {
        FOR_VECTORIZED (i, count) buffer[i] = int128_to_double(low[i], high[i]);
    } else {
        FOR_VECTORIZED (i, count) buffer[i] = int64_to_double(low[i]);
    }
    return buffer;
}

static bool write_doubles(const mm_finalize_args *args, const double *values) {
    args->result_kernels->from_doubles(args->dst, values, args->count);
    return false;
}

/* Writes `value`, an expression of `i` that divides. The stores of a native float then overlap with
   the divisions, and any other type goes through the scratch. */
#define WRITE_QUOTIENTS(args, value) \
    do { \
        const intptr_t count_ = (args)->count; \
        if ((args)->output->type == MM_FLOAT32) { \
            unaligned_float *floats_ = (unaligned_float *)(args)->dst; \
            FOR_VECTORIZED (i, count_) floats_[i] = (float)(value); \
            break; \
        } \
        const bool is_float64_ = (args)->output->type == MM_FLOAT64; \
        unaligned_double *doubles_ = \
            (unaligned_double *)(is_float64_ ? (args)->dst : (args)->scratch); \
        FOR_VECTORIZED (i, count_) doubles_[i] = (value); \
        if (!is_float64_) write_doubles(args, (double *)(args)->scratch); \
    } while (0)

static bool write_integers(const mm_finalize_args *args, const uint64_t *low, const int64_t *high) {
    return args->result_kernels->from_int128(args->dst, low, high, args->count) &&
           !args->outputs->saturate;
}

bool write_sums(const mm_finalize_args *args, mm_field int_field, mm_field float_field) {
    if (mm_is_float(args->output->type)) {
        double *buffer = (double *)args->scratch;
        return write_doubles(args,
                             load_sums(buffer, args->state, args->count, int_field, float_field));
    }
    return write_integers(args, MM_GET_FIELD(uint64_t, args->state, int_field),
                          get_high_halves(args->state, int_field));
}

/* Divides a 128-bit sum by a count of at most 2^53, and truncates toward zero. Long division in
   steps of 8 bits needs no wider type, which 32-bit compilers lack. */
static void divide_int128(uint64_t *low, int64_t *high, uint64_t divisor) {
    const bool is_negative = *high < 0;
    uint64_t digits = is_negative ? -*low : *low;
    uint64_t remainder = is_negative ? ~(uint64_t)*high + (*low == 0) : (uint64_t)*high;
    uint64_t quotient = 0;
    if (remainder == 0) {
        quotient = digits / divisor;
    } else {
        for (int step = 0; step < 8; step++) {
            remainder = remainder << 8 | digits >> 56;
            digits <<= 8;
            quotient = quotient << 8 | remainder / divisor;
            remainder %= divisor;
        }
    }
    *low = is_negative ? -quotient : quotient;
    *high = -(is_negative && quotient);
}

static bool write_integer_means(const mm_finalize_args *args, const double *counts) {
    const uint64_t *low = MM_GET_FIELD(uint64_t, args->state, MM_FIELD_INT_SUM);
    const int64_t *high = get_high_halves(args->state, MM_FIELD_INT_SUM);
    uint64_t *mean_low = (uint64_t *)args->scratch;
    int64_t *mean_high = (int64_t *)(args->scratch + MM_SCRATCH_STRIDE(args->count));
    for (intptr_t i = 0; i < args->count; i++) {
        mean_low[i] = low[i];
        mean_high[i] = high ? high[i] : (int64_t)low[i] >> 63;
        /* A corrupt pickle may hold any count. */
        if (counts[i] >= 1 && counts[i] <= 0x1p53)
            divide_int128(&mean_low[i], &mean_high[i], (uint64_t)counts[i]);
    }
    return write_integers(args, mean_low, mean_high);
}

bool write_means(const mm_finalize_args *args) {
    const double *counts = MM_GET_FIELD(double, args->state, MM_FIELD_VALID_COUNT);
    if (!mm_is_float(args->output->type)) return write_integer_means(args, counts);
    const double *sums = load_sums((double *)args->scratch, args->state, args->count,
                                   MM_FIELD_INT_SUM, MM_FIELD_FLOAT_SUM);
    WRITE_QUOTIENTS(args, divide_by_count(sums[i], counts[i], 0));
    return false;
}

/* ---- Variances ---- */

static void compute_m2_from_moments(double *m2, mm_state state, intptr_t count) {
    const moment_arrays arrays = get_moment_arrays(state);
    if (mm_is_float(state.layout->type)) {
        FOR_VECTORIZED (i, count) m2[i] = compute_m2(load_moments(arrays, i));
        return;
    }
    /* A shift near 2^63 can miss the mean by 1024, which would cancel the variance of almost equal
       integers. Their sums are exact, so they are first moved to the integer nearest the mean. */
    FOR_VECTORIZED (i, count) {
        moments m = load_moments(arrays, i);
        m.shift = 0;
        const double nearest_integer = (m.sum / MAX(m.count, 1.0) + 0x1.8p52) - 0x1.8p52;
        m2[i] = compute_m2(recenter_moments(m, nearest_integer));
    }
}

/* For integers of up to 16 bits: exactly, about the integer nearest the mean. Where that would
   wrap around, doubles are accurate. */
INLINE void compute_m2_from_int_sums(double *m2, mm_state state, intptr_t count, bool is_128_bit) {
    const double *counts = MM_GET_FIELD(double, state, MM_FIELD_VALID_COUNT);
    const uint64_t *sums = MM_GET_FIELD(uint64_t, state, MM_FIELD_INT_SUM);
    const uint64_t *squares = MM_GET_FIELD(uint64_t, state, MM_FIELD_INT_SQUARES);
    const int64_t *sums_high = get_high_halves(state, MM_FIELD_INT_SUM);
    const int64_t *squares_high = get_high_halves(state, MM_FIELD_INT_SQUARES);
    FOR_VECTORIZED (i, count) {
        const double inverse_count = 1 / MAX(counts[i], 1.0);
        const double sum =
            is_128_bit ? int128_to_double(sums[i], sums_high[i]) : int64_to_double(sums[i]);
        const double mean = sum * inverse_count;
        const double estimate =
            is_128_bit ? int128_to_double(squares[i], squares_high[i]) - sum * mean : 0;
        /* A corrupt pickle may hold any mean, and a cast is defined only within range. */
        const double bounded_mean = fabs(mean) <= 0x1p16 ? mean : 0;
        const uint64_t shift = (uint64_t)(int32_t)(bounded_mean + 0x1p16 + 0.5) - (1 << 16);
        const uint64_t shifted_sum = sums[i] - shift * count_to_integer(counts[i]);
        const double shifted_squares =
            int64_to_double(squares[i] - shift * (sums[i] + shifted_sum));
        const double residual = int64_to_double(shifted_sum);
        m2[i] =
            estimate > 0x1p62 ? estimate : shifted_squares - residual * residual * inverse_count;
    }
}

bool write_variances(const mm_finalize_args *args, bool takes_square_root) {
    const mm_state state = args->state;
    const intptr_t count = args->count;
    double *values = (double *)args->scratch;
    if (mm_has_field(state, MM_FIELD_MOMENT_SHIFT)) compute_m2_from_moments(values, state, count);
    else if (has_companion(state, MM_FIELD_INT_SUM))
        compute_m2_from_int_sums(values, state, count, true);
    else compute_m2_from_int_sums(values, state, count, false);

    const double *counts = MM_GET_FIELD(double, state, MM_FIELD_VALID_COUNT);
    const double ddof = args->outputs->ddof;
    if (takes_square_root) WRITE_QUOTIENTS(args, sqrt(divide_by_count(values[i], counts[i], ddof)));
    else WRITE_QUOTIENTS(args, divide_by_count(values[i], counts[i], ddof));
    return false;
}
