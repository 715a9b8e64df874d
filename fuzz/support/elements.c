#include "support/elements.h"

float_format get_float_format(mm_type type) {
    static const float_format formats[MM_TYPE_COUNT] = {
        [MM_FLOAT16] = {5, 10},
        [MM_BFLOAT16] = {8, 7},
        [MM_FLOAT32] = {8, 23},
        [MM_FLOAT64] = {11, 52},
    };
    return formats[type];
}

static int get_exponent_bias(float_format format) { return (1 << (format.exponent_bits - 1)) - 1; }

static number decode_float(mm_value bits, float_format format) {
    const mm_value implicit_bit = BIT(format.fraction_bits);
    const mm_value fraction = bits % implicit_bit;
    const int bias = get_exponent_bias(format);
    const int exponent = bits / implicit_bit % (2 * bias + 2);
    number magnitude = fraction ? NAN : INFINITY;
    if (exponent <= 2 * bias) {
        magnitude = ldexpl(fraction + (exponent ? implicit_bit : 0),
                           MAX(exponent, 1) - bias - format.fraction_bits);
    }
    return bits / implicit_bit >> format.exponent_bits ? -magnitude : magnitude;
}

number decode_value(mm_value bits, mm_type type) {
    switch (type) {
    case MM_BOOL: return bits != 0;
    case MM_INT8: return (int8_t)bits;
    case MM_INT16: return (int16_t)bits;
    case MM_INT32: return (int32_t)bits;
    case MM_INT64: return (int64_t)bits;
    case MM_TIME: return (int64_t)bits == INT64_MIN ? (number)NAN : (number)(int64_t)bits;
    default: return mm_is_float(type) ? decode_float(bits, get_float_format(type)) : bits;
    }
}

mm_value load_bits(const char *address, mm_type type, bool is_byte_swapped) {
    const int size = mm_get_type_size(type);
    mm_value bits = 0;
    for (int i = 0; i < size; i++)
        bits = bits << 8 | (uint8_t)address[is_byte_swapped ? i : size - 1 - i];
    return bits;
}

intptr_t count_elements(int ndim, const intptr_t *shape, uint64_t axes) {
    intptr_t count = 1;
    for (int axis = 0; axis < ndim; axis++) count *= axes & BIT(axis) ? shape[axis] : 1;
    return count;
}

char *get_address(mm_array array, int ndim, const intptr_t *shape, uint64_t axes, intptr_t index) {
    for (int axis = ndim - 1; index; axis--) {
        if (!(axes & BIT(axis))) continue;
        array.data += index % shape[axis] * array.strides[axis];
        index /= shape[axis];
    }
    return array.data;
}

char *get_element_address(mm_array array, const mm_input *input, intptr_t slice, intptr_t index) {
    array.data = get_address(array, input->ndim, input->shape, ~input->axes, slice);
    return get_address(array, input->ndim, input->shape, input->axes, index);
}

bool read_element(const mm_input *input, intptr_t slice, intptr_t index, number *value) {
    for (const mm_mask *mask = input->masks; mask < input->masks + input->mask_count; mask++) {
        if ((*get_element_address(mask->array, input, slice, index) != 0) == mask->is_inverted)
            return false;
    }
    const char *address = get_element_address(input->array, input, slice, index);
    *value = decode_value(load_bits(address, input->type, input->is_byte_swapped), input->type);
    if (input->skip != MM_SKIP_NOTHING && isnan(*value)) return false;
    if (input->skip == MM_SKIP_NONFINITE && isinf(*value)) return false;
    return !input->has_nodata || *value != decode_value(input->nodata, input->type);
}

bool are_tied(number a, number b) { return a == b || (isnan(a) && isnan(b)); }

static number round_to_format(number x, float_format format) {
    if (!isfinite(x) || x == 0) return x;
    const int bias = get_exponent_bias(format);
    const int last_bit = MAX(ilogbl(x), 1 - bias) - format.fraction_bits;
    x = ldexpl(rintl(ldexpl(x, -last_bit)), last_bit);
    return x != 0 && ilogbl(x) > bias ? x * INFINITY : x;
}

bool is_rounded_from(number result, number low, number high, mm_type type) {
    if (isnan(low)) return isnan(result);
    const float_format format = get_float_format(type);
    return round_to_format(low, format) <= result && result <= round_to_format(high, format);
}
