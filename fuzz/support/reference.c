#include "support/reference.h"

#include <stdlib.h>

/* ---- Summaries ---- */

static bool is_better_min(number x, number best) { return !isnan(best) && (isnan(x) || x < best); }

static number get_minimum(number a, number b) {
    return is_better_min(a, b) || (a == b && signbit(a)) ? a : b;
}

static number get_maximum(number a, number b) { return -get_minimum(-a, -b); }

/* Neumaier's summation: a constant term would otherwise round the same way a million times. */
typedef struct {
    number sum, error;
} compensated_sum;

static void add_term(compensated_sum *total, number x) {
    const number sum = total->sum + x;
    if (isfinite(sum))
        total->error += fabsl(total->sum) >= fabsl(x) ? total->sum - sum + x : x - sum + total->sum;
    total->sum = sum;
}

static void add_element(slice_summary *s, number x, intptr_t index) {
    if (!s->count || is_better_min(x, s->min)) s->argmin = index;
    if (!s->count || is_better_min(-x, -s->max)) s->argmax = index;
    if (!s->count) s->first = x;
    s->last = x;
    s->count++;
    s->nonzero_count += x != 0;
    s->min = get_minimum(x, s->min);
    s->max = get_maximum(x, s->max);
    s->absmax = get_maximum(fabsl(x), s->absmax);
    s->finite_magnitude += isfinite(x) ? fabsl(x) : 0;
    if (!mm_is_float(s->type) && !isnan(x)) {
        s->int_sum += (__int128)x;
        s->int_squares += (__int128)fminl(x * x, 0x1p64L); /* too large for any result */
    }
}

static int compare_numbers(const void *a, const void *b) {
    return (*(const number *)a > *(const number *)b) - (*(const number *)a < *(const number *)b);
}

slice_summary summarize_slice(const mm_input *input, intptr_t slice, const intptr_t *indices,
                              intptr_t count) {
    slice_summary s = {
        .type = input->type, .min = INFINITY, .max = -INFINITY, .float64_roundings = 256};
    number *values = malloc((count + 1) * sizeof *values);
    compensated_sum sum = {0};
    compensated_sum squares = {0};
    for (intptr_t i = 0; i < count; i++) {
        const intptr_t index = indices ? indices[i] : i;
        number x;
        if (!read_element(input, slice, index, &x)) continue;
        values[s.count] = x;
        add_element(&s, x, index);
        add_term(&sum, x);
        add_term(&squares, x * x);
    }
    s.sum = sum.sum + sum.error;
    s.squares = squares.sum + squares.error;

    /* Two passes over the differences from the first element, which are exact for close values. */
    number mean_difference = 0;
    for (intptr_t i = 0; i < s.count; i++) mean_difference += (values[i] - s.first) / s.count;
    for (intptr_t i = 0; i < s.count; i++) {
        const number deviation = values[i] - s.first - mean_difference;
        s.m2 += deviation * deviation;
    }

    s.middle[0] = s.middle[1] = NAN;
    if (s.count && !isnan(s.min)) {
        qsort(values, s.count, sizeof *values, compare_numbers);
        s.middle[0] = values[(s.count - 1) / 2];
        s.middle[1] = values[s.count / 2];
    }
    free(values);
    return s;
}

/* ---- Integer results ---- */

static __int128 compute_exact_result(const slice_summary *s, mm_op op) {
    if (op == MM_SUM_SQUARE) return s->int_squares;
    if (op == MM_PTP) return (__int128)s->max - (__int128)s->min;
    return op == MM_MEAN ? s->int_sum / s->count : s->int_sum;
}

static __int128 clamp_to_type(__int128 x, mm_type type) {
    if (type == MM_TIME) return CLAMP(x, -INT64_MAX, INT64_MAX);
    const __int128 value_count = (__int128)1 << 8 * mm_get_type_size(type);
    const __int128 lowest = mm_is_signed_integer(type) ? -value_count / 2 : 0;
    return CLAMP(x, lowest, lowest + value_count - 1);
}

static bool is_empty(const slice_summary *s, const mm_outputs *outputs) {
    return s->count < MAX(outputs->min_count, 1);
}

mm_status get_expected_status(const slice_summary *s, const mm_outputs *outputs, int index) {
    const mm_output *output = &outputs->items[index];
    const mm_op op = output->op;
    if (is_empty(s, outputs))
        return output->empty_policy == MM_EMPTY_RAISE ? MM_ERROR_EMPTY_SLICE : MM_OK;
    const bool is_sum = op == MM_SUM || op == MM_MEAN || op == MM_SUM_SQUARE;
    const bool can_overflow = (is_sum || op == MM_PTP) && !outputs->saturate;
    if (!can_overflow || mm_is_float(output->type) || isnan(s->min)) return MM_OK;
    const __int128 exact = compute_exact_result(s, op);
    return clamp_to_type(exact, output->type) == exact ? MM_OK : MM_ERROR_OVERFLOW;
}

static bool is_correct_integer(number result, const slice_summary *s, const mm_output *output) {
    if (isnan(s->min) || isnan(result)) return isnan(s->min) && isnan(result);
    return (__int128)result == clamp_to_type(compute_exact_result(s, output->op), output->type);
}

/* ---- Float results. The binding, not the core, recovers float64 sums that leave their range, so
   those are not compared. ---- */

/* The same bits, with one NaN and one True. */
static bool is_element(mm_value result, number expected, mm_type type) {
    const number value = decode_value(result, type);
    if (type == MM_BOOL) return result == expected;
    if (!mm_is_float(type)) return are_tied(value, expected);
    if (!isnan(expected)) return value == expected && !signbit(value) == !signbit(expected);
    const float_format format = get_float_format(type);
    return result == (BIT(format.exponent_bits + 1) - 1) << (format.fraction_bits - 1);
}

static bool is_correct_float_sum(number result, const slice_summary *s, const mm_output *output) {
    const bool is_squared = output->op == MM_SUM_SQUARE;
    const number total = is_squared ? s->squares : s->sum;
    const number magnitude = is_squared && isfinite(total) ? total : s->finite_magnitude;
    if (magnitude > 1.7e308) return true;
    const bool is_narrow = mm_is_float(s->type) && s->type != MM_FLOAT64;
    const number relative_error = is_narrow ? 4 * 0x1p-24 : s->float64_roundings * 0x1p-53;
    const number error = magnitude * relative_error + (is_squared ? s->count * 0x1p-1074L : 0);
    const number divisor = output->op == MM_MEAN ? s->count : 1;
    return is_rounded_from(result, (total - error) / divisor, (total + error) / divisor,
                           output->type);
}

static bool is_correct_variance(number result, const slice_summary *s, const mm_output *output,
                                double ddof) {
    if (s->count <= ddof || isnan(s->m2)) return isnan(result);
    if (s->absmax > 1e150) return true;
    const number std = sqrtl(s->m2 / (s->count - ddof));
    const number power = output->op == MM_VAR ? 2 : 1;
    /* The rounding of a float64 mean, and squares that underflow. */
    const number mean_error = mm_is_float(s->type) ? 3e-14 * s->absmax + 1e-161 : 0;
    const number tolerance = mean_error * sqrtl(s->count / (s->count - ddof));
    return is_rounded_from(result, powl(fmaxl(std - tolerance, 0), power) * (1 - 1e-6),
                           powl(std + tolerance, power) * (1 + 1e-6), output->type);
}

/* `exact`, computed with an error of 2^-52 of `magnitude`, and then rounded. */
static bool is_close(number result, number exact, number magnitude, mm_type type) {
    const number error = isfinite(magnitude) ? magnitude * 0x1p-52 + 0x1p-1074L : 0;
    return is_rounded_from(result, exact - error, exact + error, type);
}

bool is_correct(mm_value result, const slice_summary *s, const mm_outputs *outputs, int index) {
    const mm_output *output = &outputs->items[index];
    const mm_type type = output->type;
    const mm_empty_rule rule = mm_op_table[output->op].empty_rule;
    const number value = decode_value(result, type);
    const number initial = decode_value(output->initial, type);
    if (is_empty(s, outputs)) {
        if (output->empty_policy == MM_EMPTY_FILL) return result == output->fill;
        if (rule == MM_EMPTY_RULE_ELEMENT) return is_element(result, NAN, type);
        if (rule == MM_EMPTY_RULE_NAN) return isnan(value);
    }
    switch (output->op) {
    case MM_MIN:
        return is_element(result, output->has_initial ? get_minimum(initial, s->min) : s->min,
                          type);
    case MM_MAX:
        return is_element(result, output->has_initial ? get_maximum(initial, s->max) : s->max,
                          type);
    case MM_ABSMAX: return is_element(result, s->absmax, type);
    case MM_FIRST: return is_element(result, s->first, type);
    case MM_LAST: return is_element(result, s->last, type);
    case MM_ARGMIN: return value == s->argmin;
    case MM_ARGMAX: return value == s->argmax;
    case MM_COUNT: return value == s->count;
    case MM_COUNT_NONZERO: return value == s->nonzero_count;
    case MM_ANY: return result == (s->nonzero_count > 0);
    case MM_ALL: return result == (s->nonzero_count == s->count);
    case MM_IS_EMPTY: return result == is_empty(s, outputs);
    case MM_PTP:
        if (!mm_is_float(type)) return is_correct_integer(value, s, output);
        return is_close(value, s->max - s->min, s->max - s->min, type);
    case MM_SUM:
    case MM_MEAN:
    case MM_SUM_SQUARE:
        if (!mm_is_float(type)) return is_correct_integer(value, s, output);
        return is_correct_float_sum(value, s, output);
    case MM_VAR:
    case MM_STD: return is_correct_variance(value, s, output, outputs->ddof);
    case MM_MEDIAN:
        return is_close(value, (s->middle[0] + s->middle[1]) / 2,
                        fabsl(s->middle[0]) + fabsl(s->middle[1]), type);
    case MM_OP_COUNT: break;
    }
    return false;
}
