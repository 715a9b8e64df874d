/* The interface of the histogram kernels. They map elements to *slots*, the indices of the counters
   to increment. */
#ifndef MM_KERNELS_HISTOGRAM_KERNELS_H
#define MM_KERNELS_HISTOGRAM_KERNELS_H

#include "kernels/tile.h"

enum { MM_MAX_SLOT_BATCH = 512 }; /* the length of an array of slots */

typedef enum {
    /* A slot for each integer in the range, which needs no floating-point arithmetic. */
    SLOT_RULE_INTEGER,
    /* A slot for each bin: scaling finds the nearest edge, and a comparison with it the bin. */
    SLOT_RULE_SCALE,
    /* The same by binary search, for bins that are too narrow or too wide to scale accurately. */
    SLOT_RULE_SEARCH,
    SLOT_RULE_COUNT,
} mm_slot_rule;

typedef struct {
    mm_slot_rule rule;
    uint32_t slot_count; /* also the slot of every element that is not counted */
    int64_t first_integer;
    const double *edges;
    double low, high;
    double bin_width, inverse_bin_width; /* inner edge i is exactly i * bin_width + low */
} mm_slot_map;

/* Consecutive elements use different replicas of the counters, so that a run of equal values does
   not wait for each store to be forwarded to the next load. */
enum { MM_REPLICA_COUNT = 4 };

typedef struct {
    uint32_t *data;
    intptr_t replica_stride; /* in counters; 0 if the replicas are one array */
} mm_counters;

typedef void mm_slot_kernel(uint32_t *slots, const char *data, intptr_t count,
                            const mm_slot_map *map);

typedef struct {
    mm_slot_kernel *compute_slots[SLOT_RULE_COUNT];
    /* Sets to `discard_slot` the slots of the elements that the filter excludes, among `count`
       elements of `tile` from (row, col) on. */
    void (*discard_excluded)(uint32_t *slots, const mm_tile *tile, intptr_t row, intptr_t col,
                             intptr_t count, uint32_t discard_slot);
    void (*count_slots)(mm_counters counters, const uint32_t *slots, intptr_t count);
    /* Both steps of SLOT_RULE_INTEGER, for any `count`. Stores limit the speed of counting, so this
       is faster than writing the slots. */
    void (*count_integers)(mm_counters counters, const char *data, intptr_t count,
                           const mm_slot_map *map);
} mm_histogram_kernels;

#endif
