/* Bins of equal width are a reduction of a reshaped view. Ragged bins are a grouped reduction. */
#include "minmax/bins.h"

#include "minmax/reduce.h"
#include "ops/bins/uniform_bins.h"
#include "ops/grouped/grouped.h"

mm_status mm_reduce_bins(const mm_input *input, const mm_bins *bins, mm_outputs *outputs) {
    intptr_t widths[MM_MAX_AXES];
    if (mm_get_uniform_widths(widths, input, bins))
        return mm_reduce_uniform_bins(input, widths, outputs, mm_reduce);
    return mm_reduce_by_grouping(input, (mm_grouping){.bins = bins}, outputs);
}
