#include "ops/histogram/edges.h"

#include <float.h>
#include <math.h>

#include "runtime/fp_env.h"

bool mm_compute_histogram_edges(double *edges, intptr_t bin_count, double low, double high) {
    const mm_fp_env caller_fp_env = mm_enter_fp_env();
    if (low == high) {
        low -= 0.5;
        high += 0.5;
    }
    /* Where high - low overflows, the edges are computed at half scale. */
    const double scale = isfinite(high - low) ? 1 : 2;
    const double scaled_low = low / scale;
    const double scaled_width = (high / scale - scaled_low) / (double)bin_count;
    for (intptr_t i = 0; i < bin_count; i++)
        edges[i] = ((double)i * scaled_width + scaled_low) * scale;
    edges[bin_count] = high;

    intptr_t bin = 0;
    while (bin < bin_count && edges[bin] < edges[bin + 1]) bin++;
    mm_leave_fp_env(caller_fp_env);
    return bin == bin_count;
}

/* Whether the rounding errors of SLOT_RULE_SCALE, a few ULPs of the largest edge, are well below
   half a bin. An element then lies in one of the two bins beside the edge that scaling finds. */
static bool can_scale(const mm_slot_map *map) {
    const double max_error = 16 * DBL_EPSILON * MAX(fabs(map->low), fabs(map->high));
    return map->bin_width >= max_error && isnormal(map->bin_width) &&
           isnormal(map->inverse_bin_width);
}

/* Switches to SLOT_RULE_INTEGER if the range has from 1 to `max_slots` values of `type`. */
static void try_integer_rule(mm_slot_map *map, mm_type type, intptr_t max_slots) {
    const double max_exact_integer = 0x1p53;
    const int bits = 8 * mm_get_type_size(type);
    const bool is_signed = mm_is_signed_integer(type) || type == MM_TIME;
    const double type_max = (double)(UINT64_MAX >> (64 - bits + is_signed));
    const double type_min = is_signed ? -type_max - 1 : 0;
    const double first = MAX(ceil(map->low), type_min);
    const double last = MIN(floor(map->high), type_max);
    if (first <= -max_exact_integer || last >= max_exact_integer) return;
    if (first > last || last - first >= (double)max_slots) return;
    map->rule = SLOT_RULE_INTEGER;
    map->first_integer = (int64_t)first;
    map->slot_count = (uint32_t)(last - first) + 1;
}

mm_slot_map mm_choose_slot_map(const mm_histogram_params *params, mm_type type,
                               intptr_t max_integer_slots) {
    mm_slot_map map = {
        .slot_count = (uint32_t)params->bin_count,
        .edges = params->edges,
        .low = params->edges[0],
        .high = params->edges[params->bin_count],
    };
    map.bin_width = (map.high - map.low) / (double)params->bin_count;
    map.inverse_bin_width = 1 / map.bin_width;
    map.rule = can_scale(&map) ? SLOT_RULE_SCALE : SLOT_RULE_SEARCH;
    if (!mm_is_float(type)) try_integer_rule(&map, type, max_integer_slots);
    return map;
}
