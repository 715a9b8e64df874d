#include "support/generate.h"

#include "support/elements.h"

enum { MAX_ALLOCATIONS = 1024, SMALL_ELEMENT_COUNT = 3000, PARALLEL_INPUT_BYTES = 1200 * KIB };

static const uint8_t *next_byte, *end_byte;
static void *allocations[MAX_ALLOCATIONS];
static int allocation_count;
static uint64_t random_state;

int isa_count;

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc;
    (void)argv;
    mm_init();
    while (mm_get_isa_name(isa_count)) isa_count++;
    REQUIRE(isa_count <= MAX_ISAS);
    return 0;
}

void start_run(const uint8_t *bytes, size_t size) {
    while (allocation_count) free(allocations[--allocation_count]);
    next_byte = bytes;
    end_byte = bytes + size;
    random_state = generate_integer(256);
    mm_set_thread_limit(1 + generate_integer(3));
}

uint32_t generate_integer(uint32_t bound) {
    uint32_t value = 0;
    for (uint32_t rest = bound - 1; rest && next_byte < end_byte; rest >>= 8)
        value = value << 8 | *next_byte++;
    return value % bound;
}

bool generate_rare_event(uint32_t odds) { return generate_integer(odds) == odds - 1; }

/* SplitMix64 */
uint64_t get_random_bits(void) {
    uint64_t x = random_state += 0x9E3779B97F4A7C15;
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
    x = (x ^ x >> 27) * 0x94D049BB133111EB;
    return x ^ x >> 31;
}

void *allocate(size_t bytes) {
    REQUIRE(allocation_count < MAX_ALLOCATIONS);
    return allocations[allocation_count++] = calloc(bytes, 1);
}

/* ---- Arrays ---- */

/* The axes from innermost to outermost. */
static void generate_axis_order(int *order, int ndim, const intptr_t *shape, stride_style style) {
    for (int i = 0; i < ndim; i++) {
        const int axis = ndim - 1 - i;
        const bool is_fixed = style == STRIDES_CONTIGUOUS || shape[axis] == 1;
        const int index = is_fixed ? i : i - (int)generate_integer(i + 1);
        order[i] = index == i ? axis : order[index];
        order[index] = axis;
    }
}

/* A multiple of `size` below `bound` times it, or rarely a number of bytes below `bound`. */
static intptr_t generate_byte_count(uint32_t bound, int size) {
    const intptr_t count = generate_integer(bound);
    return generate_rare_event(8) ? count : count * size;
}

owned_array generate_array(int ndim, const intptr_t *shape, uint64_t broadcast_axes, int size,
                           stride_style max_style) {
    const stride_style style = generate_integer(max_style + 1);
    int order[MM_MAX_AXES];
    generate_axis_order(order, ndim, shape, style);

    intptr_t *strides = allocate(ndim * sizeof *strides);
    intptr_t stride = size;
    intptr_t bytes_before = 0;
    intptr_t bytes_after = 0;
    for (int i = 0, gap_count = 0; i < ndim; i++) {
        const int axis = order[i];
        if (broadcast_axes & BIT(axis)) continue;
        if (shape[axis] <= 1) {
            strides[axis] = style == STRIDES_CONTIGUOUS ? stride : (int16_t)get_random_bits();
            continue;
        }
        if (style == STRIDES_WITH_GAPS && gap_count++ < 3) {
            if (i == 0) stride *= 1 + generate_integer(4);
            stride += generate_byte_count(3, size);
        }
        if (style == STRIDES_ANY) stride = generate_byte_count(18, size);
        const bool is_reversed = style != STRIDES_CONTIGUOUS && generate_rare_event(4);
        strides[axis] = is_reversed ? -stride : stride;
        if (is_reversed) bytes_before += stride * (shape[axis] - 1);
        else bytes_after += stride * (shape[axis] - 1);
        stride *= shape[axis];
    }

    const bool is_misaligned = style != STRIDES_CONTIGUOUS && generate_integer(2);
    if (is_misaligned) bytes_before += generate_integer(8);
    const bool is_empty = !count_elements(ndim, shape, ~broadcast_axes);
    const size_t bytes = is_empty ? 0 : bytes_before + bytes_after + size;
    char *memory = memset(allocate(bytes), UNWRITTEN_BYTE, bytes);
    return (owned_array){{memory + (is_empty ? 0 : bytes_before), strides}, memory, bytes};
}

/* ---- Elements ---- */

typedef enum {
    VALUES_ORDINARY,
    VALUES_TIED,
    VALUES_SPECIAL,
    VALUES_ANY_BITS,
    VALUES_CLOSE,
    VALUE_STYLE_COUNT
} value_style;

static mm_value make_random_value(mm_type type, value_style style) {
    const int bit_count = 8 * mm_get_type_size(type);
    const mm_value random = get_random_bits();
    const mm_value all_bits = UINT64_MAX >> (64 - bit_count);
    const mm_value sign = all_bits ^ all_bits >> 1;
    const mm_value exponent_unit = BIT(get_float_format(type).fraction_bits);
    const mm_value infinity = sign - exponent_unit;
    const mm_value one = infinity >> 1 & infinity;
    const mm_value specials[] = {0, 1, sign - 1, infinity, infinity - 1, (infinity + 1) & all_bits};

    switch (style) {
    case VALUES_ORDINARY:
        if (mm_is_float(type)) return (random & sign) | (one + random % (4 * exponent_unit));
        return random >> (bit_count == 64 ? 24 : 0) & all_bits;
    case VALUES_TIED: return mm_is_float(type) ? (random & sign) | (random % 2 * one) : random % 3;
    case VALUES_SPECIAL: return (random & sign) ^ specials[random % 6];
    case VALUES_CLOSE: return (one + 3 * exponent_unit + random % 5) & all_bits;
    default: return random & all_bits;
    }
}

mm_value generate_value(mm_type type) {
    const mm_value value = make_random_value(type, generate_integer(VALUE_STYLE_COUNT));
    return type == MM_BOOL ? value != 0 : value;
}

void generate_elements(mm_array array, int ndim, const intptr_t *shape, mm_type type,
                       bool is_byte_swapped) {
    const value_style common_style = generate_integer(VALUE_STYLE_COUNT);
    const value_style rare_style = generate_integer(VALUE_STYLE_COUNT);
    const uint64_t rare_mask = BIT(generate_integer(12)) - 1;
    const intptr_t count = count_elements(ndim, shape, UINT64_MAX);
    /* Chance seldom puts an extremum at the very end. */
    const intptr_t rare_tail = generate_integer(2) ? generate_integer(32) : 0;
    for (intptr_t i = 0; i < count; i++) {
        const bool is_rare = rare_tail ? i >= count - rare_tail : !(get_random_bits() & rare_mask);
        mm_value value = make_random_value(type, is_rare ? rare_style : common_style);
        value = load_bits((char *)&value, type, is_byte_swapped);
        memcpy(get_address(array, ndim, shape, UINT64_MAX, i), &value, mm_get_type_size(type));
    }
}

/* ---- Inputs ---- */

static intptr_t generate_length(intptr_t max_length, bool is_last) {
    static const uint32_t bounds[] = {0, 9, 9, 9, 256, 256, 256, 65536};
    const uint32_t bound = bounds[generate_integer(8)];
    const intptr_t length = bound ? generate_integer(bound) : 1;
    if (is_last && max_length > SMALL_ELEMENT_COUNT)
        return max_length - MIN(length, max_length / 2);
    return MIN(length, max_length);
}

static mm_mask generate_mask(int ndim, const intptr_t *shape) {
    const uint64_t broadcast_axes = generate_rare_event(3) ? generate_integer(256) : 0;
    const owned_array mask = generate_array(ndim, shape, broadcast_axes, 1, STRIDES_ANY);
    const uint32_t density = generate_integer(256);
    for (size_t i = 0; i < mask.bytes; i++)
        mask.memory[i] = (uint8_t)get_random_bits() <= density ? 1 << get_random_bits() % 8 : 0;
    return (mm_mask){mask.array, generate_integer(2)};
}

static void generate_filter(mm_input *input) {
    input->mask_count = generate_integer(MM_MAX_MASKS + 1);
    for (int m = 0; m < input->mask_count; m++)
        input->masks[m] = generate_mask(input->ndim, input->shape);
    input->skip = mm_has_nan(input->type) ? generate_integer(3) : MM_SKIP_NOTHING;
    input->nodata = generate_value(input->type);
    input->has_nodata = generate_integer(2) && !isnan(decode_value(input->nodata, input->type));
}

mm_input generate_input(void) {
    mm_input input = {.type = generate_integer(MM_TYPE_COUNT)};
    const int size = mm_get_type_size(input.type);
    input.is_byte_swapped = size > 1 && generate_rare_event(8);
    input.ndim = generate_integer(generate_rare_event(16) ? MM_MAX_AXES + 1 : 6);

    intptr_t *shape = allocate(input.ndim * sizeof *shape);
    intptr_t max_length =
        generate_rare_event(251) ? PARALLEL_INPUT_BYTES / MAX(size, 2) : SMALL_ELEMENT_COUNT;
    const int first_axis = generate_integer(MM_MAX_AXES);
    for (int i = 0; i < input.ndim; i++) {
        const int axis = (first_axis + i) % input.ndim;
        shape[axis] = generate_length(max_length, i == input.ndim - 1);
        max_length /= MAX(shape[axis], 1);
        if (!generate_integer(2)) input.axes |= BIT(axis);
    }
    input.shape = shape;
    input.array = generate_array(input.ndim, shape, 0, size, STRIDES_ANY).array;
    generate_elements(input.array, input.ndim, shape, input.type, input.is_byte_swapped);
    if (generate_integer(2)) generate_filter(&input);
    return input;
}

/* ---- Outputs ---- */

static mm_op generate_mergeable_op(mm_type type) {
    const unsigned kind = type == MM_BOOL     ? MM_KIND_BOOL
                          : type == MM_TIME   ? MM_KIND_TIMEDELTA
                          : mm_is_float(type) ? MM_KIND_FLOAT
                                              : MM_KIND_INTEGER;
    mm_op op = generate_integer(MM_OP_COUNT);
    while (!(mm_op_table[op].input_kinds & kind) || mm_op_table[op].is_selection ||
           mm_op_table[op].is_private)
        op = (op + 1) % MM_OP_COUNT;
    return op;
}

static mm_type generate_result_type(mm_op op, mm_type type) {
    static const mm_type floats[] = {MM_FLOAT64, MM_FLOAT32, MM_BFLOAT16, MM_FLOAT16};
    static const mm_type integers[] = {MM_INT64, MM_UINT64, MM_INT32, MM_UINT32,
                                       MM_INT16, MM_UINT16, MM_INT8,  MM_UINT8};
    const unsigned options = type == MM_TIME ? 0 : mm_op_table[op].options;
    const uint32_t choice = generate_integer(4);
    if (choice == 2 && options & MM_OPTION_FLOAT_DTYPE) return floats[generate_integer(4)];
    if (choice == 3 && options & MM_OPTION_INTEGER_DTYPE && !mm_is_float(type))
        return integers[generate_integer(8)];
    return mm_get_result_type(op, type);
}

static mm_output generate_output(mm_op op, mm_type type) {
    const mm_op_info *info = &mm_op_table[op];
    mm_output output = {.op = op, .type = generate_result_type(op, type)};
    output.fill = generate_value(output.type);
    if (info->options & MM_OPTION_INITIAL && generate_rare_event(4)) {
        output.has_initial = true;
        output.initial = generate_value(type);
    }
    const bool has_default = mm_has_nan(output.type) || info->empty_rule == MM_EMPTY_RULE_IDENTITY;
    if (info->empty_rule == MM_EMPTY_RULE_COUNT) output.empty_policy = MM_EMPTY_DEFAULT;
    else if (output.has_initial || generate_integer(2)) output.empty_policy = MM_EMPTY_FILL;
    else output.empty_policy = has_default ? MM_EMPTY_DEFAULT : MM_EMPTY_RAISE;
    return output;
}

mm_outputs generate_outputs(mm_type type) {
    mm_outputs outputs = {.count = 1 + generate_integer(generate_rare_event(8) ? 12 : 2)};
    outputs.saturate = !generate_rare_event(4);
    outputs.ddof = generate_integer(5) / 2.0;
    for (int i = 0; i < outputs.count; i++) {
        const bool is_mask = i > 0 && generate_rare_event(16);
        outputs.items[i] =
            generate_output(is_mask ? MM_IS_EMPTY : generate_mergeable_op(type), type);
    }
    return outputs;
}

mm_outputs generate_median_outputs(mm_type type) {
    return (mm_outputs){.count = 1, .items = {generate_output(MM_MEDIAN, type)}};
}

void generate_min_count(mm_outputs *outputs) {
    if (!generate_rare_event(4)) return;
    outputs->min_count = 1 + generate_integer(6);
    for (int i = 0; i < outputs->count; i++) {
        mm_output *output = &outputs->items[i];
        if (output->empty_policy == MM_EMPTY_DEFAULT &&
            mm_op_table[output->op].empty_rule != MM_EMPTY_RULE_COUNT)
            output->empty_policy = MM_EMPTY_FILL;
    }
}
