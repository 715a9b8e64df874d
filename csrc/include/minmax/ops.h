/* The ops, their properties, and the outputs that receive their results. */
#ifndef MINMAX_OPS_H
#define MINMAX_OPS_H

#include "minmax/types.h"

typedef enum {
#define MM_OP(id, ...) MM_##id,
#include "minmax/ops.def"
    MM_OP_COUNT
} mm_op;

/* Kinds of dtype. The core has one type for both kinds of time, so the caller checks these. */
enum {
    MM_KIND_BOOL = 1 << 0,
    MM_KIND_INTEGER = 1 << 1,
    MM_KIND_FLOAT = 1 << 2,
    MM_KIND_TIMEDELTA = 1 << 3,
    MM_KIND_DATETIME = 1 << 4,
    MM_KINDS_REAL = MM_KIND_BOOL | MM_KIND_INTEGER | MM_KIND_FLOAT,
    MM_KINDS_ALL = MM_KINDS_REAL | MM_KIND_TIMEDELTA | MM_KIND_DATETIME,
};

/* The options that only some ops take. */
enum {
    MM_OPTION_INITIAL = 1 << 0,
    MM_OPTION_FLOAT_DTYPE = 1 << 1,
    MM_OPTION_INTEGER_DTYPE = 1 << 2, /* for input that is not a float */
};

/* The default type of a result. Unless stated otherwise, floats and times keep their type. */
typedef enum {
    MM_RESULT_INPUT,
    MM_RESULT_UNSIGNED, /* a magnitude: unsigned for integers, and timedelta64 for times */
    MM_RESULT_SUM,      /* 64 bits for integers */
    MM_RESULT_SQUARES,  /* 64 bits for integers of up to 16 bits, and float64 for wider ones */
    MM_RESULT_FLOAT,    /* float64 for integers */
    MM_RESULT_INDEX,    /* intptr_t for every input */
    MM_RESULT_BOOL,     /* bool for every input */
} mm_result_rule;

/* The result of an empty slice when the user passes no `empty`. */
typedef enum {
    MM_EMPTY_RULE_IDENTITY, /* the op's identity, such as 0 */
    MM_EMPTY_RULE_COUNT,    /* the same, even with `empty`, `min_count` or a masked input */
    MM_EMPTY_RULE_NAN,      /* NaN or NaT; an error for an integer result */
    MM_EMPTY_RULE_ELEMENT,  /* an error for an axis of length 0; else NaN, NaT, or `nodata` */
    MM_EMPTY_RULE_INDEX,    /* an error */
} mm_empty_rule;

typedef uint64_t mm_field_set; /* see state/fields.h */

typedef struct {
    const char *name;
    unsigned input_kinds;
    unsigned options;
    mm_result_rule result_rule;
    mm_empty_rule empty_rule;
    int degree;         /* if the op adds elements: scaling them by c scales it by c^degree */
    bool needs_indices; /* whether its state depends on the index of each element */
    bool is_selection;  /* an order statistic, which has no mergeable state */
    bool is_private;    /* users cannot name it */

    /* The state has `fields`, and those of get_fields if that is not NULL. */
    mm_field_set fields;
    mm_field_set (*get_fields)(mm_type input_type, mm_type result_type, int64_t reduction_length);
} mm_op_info;

extern const mm_op_info mm_op_table[MM_OP_COUNT];

mm_type mm_get_result_type(mm_op op, mm_type input_type);

/* What the core writes for an empty slice. MM_EMPTY_DEFAULT is the identity or NaN, by the op's
   rule; an integer result that has neither cannot use it where a slice may be empty. */
typedef enum { MM_EMPTY_DEFAULT, MM_EMPTY_FILL, MM_EMPTY_RAISE } mm_empty_policy;

typedef struct {
    mm_op op;
    mm_type type;
    mm_array array; /* with NULL data, the result is checked and discarded */
    mm_empty_policy empty_policy;
    bool has_initial;
    mm_value fill, initial;
} mm_output;

/* Whether some slice of `reduction_length` elements could make `output` overflow its type. */
bool mm_can_overflow(const mm_output *output, mm_type input_type, int64_t reduction_length);

enum { MM_MAX_OUTPUTS = 16 };
enum { MM_FP_OVERFLOW = 1 << 0, MM_FP_UNDERFLOW = 1 << 1 };

typedef struct {
    int count;
    bool saturate;
    double ddof;
    int64_t min_count; /* a slice with fewer valid elements is empty; 0 acts as 1 */

    /* Set by the call: the output that caused MM_ERROR_OVERFLOW or MM_ERROR_EMPTY_SLICE. */
    int failed_index;
    /* The call adds the MM_FP_ flags that its arithmetic raised. For float64 input they mean that
       an intermediate sum may have left the range of a double: the caller then repeats the call
       with mm_input.scale_exponent, and replaces the results that were affected. */
    unsigned fp_exceptions;

    mm_output items[MM_MAX_OUTPUTS];
} mm_outputs;

#endif
