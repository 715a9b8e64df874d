/* Turns a fuzzer's bytes into arrays and calls. The bytes choose the structure of a call; its
   elements come from a generator that they seed, so that inputs stay short. */
#ifndef FUZZ_SUPPORT_GENERATE_H
#define FUZZ_SUPPORT_GENERATE_H

#include <stdio.h>
#include <stdlib.h>

#include "base/dtype.h"
#include "minmax/library.h"
#include "minmax/ops.h"

#define REQUIRE(condition) \
    ((condition) ? (void)0 \
                 : (fprintf(stderr, "%s:%d: not %s\n", __FILE__, __LINE__, #condition), abort()))

enum { MAX_ISAS = 4 };
extern int isa_count;

#define FOR_EACH_ISA(isa) for (int isa = 0; isa < isa_count && (mm_set_isa_index(isa), true); isa++)

/* Frees the memory of the previous run, consumes `bytes` from now on, and sets a thread limit. */
void start_run(const uint8_t *bytes, size_t size);

/* A number below `bound`. After the last byte it is 0, so 0 should mean the simplest choice. */
uint32_t generate_integer(uint32_t bound);

/* True with a probability of 1 / `odds`. */
bool generate_rare_event(uint32_t odds);

/* From the seeded generator; it consumes no byte. */
uint64_t get_random_bits(void);

/* Zeroed memory that lasts until the next run, with a sanitizer's red zone on both sides. */
void *allocate(size_t bytes);

/* An array whose memory ends where its last element does. */
typedef struct {
    mm_array array;
    char *memory;
    size_t bytes;
} owned_array;

enum { UNWRITTEN_BYTE = 0xA5 };

/* Each style allows more than the one before. Only the last lets elements overlap. */
typedef enum { STRIDES_CONTIGUOUS, STRIDES_PERMUTED, STRIDES_WITH_GAPS, STRIDES_ANY } stride_style;

/* The strides are 0 along `broadcast_axes`. Every byte is UNWRITTEN_BYTE. */
owned_array generate_array(int ndim, const intptr_t *shape, uint64_t broadcast_axes, int size,
                           stride_style max_style);

mm_value generate_value(mm_type type);
void generate_elements(mm_array array, int ndim, const intptr_t *shape, mm_type type,
                       bool is_byte_swapped);

/* Any type, layout, axes and filter. */
mm_input generate_input(void);

/* Ops, result types and options that Python may ask for, with no arrays and no min_count. The ops
   are all mergeable, or else all medians. */
mm_outputs generate_outputs(mm_type type);
mm_outputs generate_median_outputs(mm_type type); /* not for MM_TIME */

/* Sometimes sets min_count, and then the empty policies that it requires. */
void generate_min_count(mm_outputs *outputs);

#endif
