/* The op table, and the rules that its rows name. */
#include "ops/finalize.h"

#define F MM_FIELD_BIT

static bool is_narrow_integer(mm_type type) {
    return !mm_is_float(type) && mm_get_type_size(type) <= 2;
}

/* A float64 sum has bits to spare under narrower elements and results. */
static bool needs_compensation(mm_type input_type, mm_type result_type) {
    return !mm_is_float(input_type) || input_type == MM_FLOAT64 || result_type == MM_FLOAT64;
}

static mm_field_set get_sum_fields(mm_type input_type, mm_type result_type, int64_t length) {
    if (mm_is_float(input_type))
        return F(FLOAT_SUM) |
               (needs_compensation(input_type, result_type) ? F(FLOAT_SUM_ERROR) : 0);
    const bool fits_in_int64 =
        mm_get_type_size(input_type) <= 4 && length <= MM_MAX_INT64_SUM_LENGTH;
    const mm_field_set nat_detector = input_type == MM_TIME ? F(MIN_KEY) : 0;
    return F(INT_SUM) | (fits_in_int64 ? 0 : F(INT_SUM_HI)) | nat_detector;
}

static mm_field_set get_squares_fields(mm_type input_type, mm_type result_type, int64_t length) {
    if (!is_narrow_integer(input_type) && mm_is_float(result_type)) {
        return F(FLOAT_SQUARES) |
               (needs_compensation(input_type, result_type) ? F(FLOAT_SQUARES_ERROR) : 0);
    }
    const bool fits_in_int64 = is_narrow_integer(input_type) && length <= MM_MAX_INT64_SUM_LENGTH;
    return F(INT_SQUARES) | (fits_in_int64 ? 0 : F(INT_SQUARES_HI));
}

/* The variance of narrow integers follows from their exact sums. */
static mm_field_set get_variance_fields(mm_type input_type, mm_type result_type, int64_t length) {
    if (!is_narrow_integer(input_type))
        return F(MOMENT_SHIFT) | F(SHIFTED_SUM) | F(SHIFTED_SQUARES);
    return get_sum_fields(input_type, result_type, length) |
           get_squares_fields(input_type, result_type, length);
}

static bool is_signed(mm_type type) { return mm_is_signed_integer(type) || mm_has_nan(type); }

static mm_field_set get_any_fields(mm_type input_type, mm_type result_type, int64_t length) {
    (void)result_type;
    (void)length;
    return F(MAX_KEY) | (is_signed(input_type) ? F(MIN_KEY) : 0);
}

static mm_field_set get_all_fields(mm_type input_type, mm_type result_type, int64_t length) {
    (void)result_type;
    (void)length;
    return is_signed(input_type) ? F(VALID_COUNT) | F(NONZERO_COUNT) : F(MIN_KEY);
}

const mm_op_info mm_op_table[MM_OP_COUNT] = {
#define MM_OP(id, op_name, ...) [MM_##id] = {.name = #op_name, __VA_ARGS__},
#include "minmax/ops.def"
};

mm_type mm_get_result_type(mm_op op, mm_type input_type) {
    const bool is_integer = !mm_has_nan(input_type);
    const bool sums_to_signed = input_type == MM_BOOL || mm_is_signed_integer(input_type);
    const mm_type integer_sum_type = sums_to_signed ? MM_INT64 : MM_UINT64;
    switch (mm_op_table[op].result_rule) {
    case MM_RESULT_INPUT: return input_type;
    case MM_RESULT_UNSIGNED: return mm_get_unsigned_type(input_type);
    case MM_RESULT_SUM: return is_integer ? integer_sum_type : input_type;
    case MM_RESULT_SQUARES:
        if (is_narrow_integer(input_type)) return integer_sum_type;
        return is_integer ? MM_FLOAT64 : input_type;
    case MM_RESULT_FLOAT: return is_integer ? MM_FLOAT64 : input_type;
    case MM_RESULT_INDEX: return MM_INTPTR;
    case MM_RESULT_BOOL: return MM_BOOL;
    }
    __builtin_unreachable();
}

bool mm_can_overflow(const mm_output *output, mm_type input_type, int64_t reduction_length) {
    const mm_op_info *info = &mm_op_table[output->op];
    if (info->result_rule == MM_RESULT_UNSIGNED) return input_type == MM_TIME;
    if (!info->degree || mm_is_float(output->type)) return false;
    const bool fits_in_int64 = mm_get_type_size(input_type) * info->degree <= 4 &&
                               reduction_length <= MM_MAX_INT64_SUM_LENGTH;
    const bool holds_sign = output->type == MM_INT64 ||
                            (output->type == MM_UINT64 && !mm_is_signed_integer(input_type));
    return !fits_in_int64 || !holds_sign;
}
