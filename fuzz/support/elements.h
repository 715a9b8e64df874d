/* Reading single elements of any type and layout as exact numbers. */
#ifndef FUZZ_SUPPORT_ELEMENTS_H
#define FUZZ_SUPPORT_ELEMENTS_H

#include <math.h>

#include "base/dtype.h"

_Static_assert(__LDBL_MANT_DIG__ >= 64, "a long double must hold any element exactly");
typedef long double number; /* NaT is NaN here */

typedef struct {
    int exponent_bits, fraction_bits;
} float_format;

float_format get_float_format(mm_type type); /* zeros unless `type` is a float */

mm_value load_bits(const char *address, mm_type type, bool is_byte_swapped);
number decode_value(mm_value bits, mm_type type);

/* The product of the lengths of `axes`. */
intptr_t count_elements(int ndim, const intptr_t *shape, uint64_t axes);

/* The element that is number `index` in C order over `axes`, and the first along the other axes. */
char *get_address(mm_array array, int ndim, const intptr_t *shape, uint64_t axes, intptr_t index);

/* Element `index` of `slice` in an array of the input's shape. Both count in C order: `index` over
   the reduced axes, and `slice` over the others. */
char *get_element_address(mm_array array, const mm_input *input, intptr_t slice, intptr_t index);

/* Returns whether the filter includes that element of the input, and if so sets *value. */
bool read_element(const mm_input *input, intptr_t slice, intptr_t index, number *value);

/* Equality, under which all NaNs are equal. */
bool are_tied(number a, number b);

/* Whether `result` is some value from `low` to `high`, rounded to the float type `type`. */
bool is_rounded_from(number result, number low, number high, mm_type type);

#endif
