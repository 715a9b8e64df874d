/* The types that describe the input of every call. The headers in this directory are the whole
   interface of the C core, which knows nothing of Python. */
#ifndef MINMAX_TYPES_H
#define MINMAX_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MM_MAX_AXES = 64, MM_MAX_MASKS = 3, MM_MAX_THREADS = 256 };

typedef enum {
    MM_BOOL,
    MM_INT8,
    MM_UINT8,
    MM_INT16,
    MM_UINT16,
    MM_INT32,
    MM_UINT32,
    MM_INT64,
    MM_UINT64,
    MM_FLOAT16,
    MM_BFLOAT16,
    MM_FLOAT32,
    MM_FLOAT64,
    MM_TIME, /* datetime64 and timedelta64: an int64 whose minimum acts as NaN */
    MM_TYPE_COUNT
} mm_type;

typedef enum {
    MM_OK,
    MM_ERROR_NO_MEMORY,
    MM_ERROR_INTERRUPTED,
    MM_ERROR_FORKED, /* a signal handler forked, and this is the child, which has no workers */
    MM_ERROR_OVERFLOW,
    MM_ERROR_EMPTY_SLICE,
    MM_ERROR_OUT_OF_RANGE, /* a value in an array argument, such as a label, is invalid */
} mm_status;

/* The bits of one element in native byte order, zero-extended. */
typedef uint64_t mm_value;

/* Every array of a call has one byte stride for each axis of the input. An array with one entry
   for each slice has stride 0 along the axes that the call removes. */
typedef struct {
    char *data;
    const intptr_t *strides;
} mm_array;

typedef struct {
    mm_array array;   /* of bytes */
    bool is_inverted; /* whether a nonzero byte excludes its element, as in numpy.ma */
} mm_mask;

typedef enum { MM_SKIP_NOTHING, MM_SKIP_NAN, MM_SKIP_NONFINITE } mm_skip;

/* Returns whether the call should stop. It may run Python code. */
typedef bool mm_poll_fn(void);

typedef struct {
    mm_array array;
    mm_type type;
    bool is_byte_swapped;
    int ndim;
    const intptr_t *shape;
    uint64_t axes; /* bit i is set where axis i is reduced */

    /* The filter, which excludes elements. */
    int mask_count;
    mm_mask masks[MM_MAX_MASKS];
    mm_skip skip;
    bool has_nodata;
    mm_value nodata; /* never NaN */

    /* The index of an element is first_index plus, for each axis, its coordinate times the index
       stride. With NULL strides, indices count in C order over the reduced axes. */
    const int64_t *index_strides;
    int64_t first_index;

    /* For float64 only: every element is read as itself times 2^scale_exponent, and the filter
       still applies to the original. See mm_outputs.fp_exceptions. */
    int scale_exponent;

    mm_poll_fn *poll_signals; /* optional: a long call polls it, on the calling thread only */
} mm_input;

#endif
