#include "ops/reduce/region.h"

void mm_init_region(mm_region *region, const mm_reduce_plan *plan, intptr_t block, intptr_t shard) {
    const mm_schedule *schedule = &plan->schedule;
    /* `block` and `shard` are mixed-radix numbers, with a digit for each dimension of
       their role. */
    for (int d = 0; d < plan->iter.ndim; d++) {
        const mm_dim *dim = &plan->iter.dims[d];
        const intptr_t extent = schedule->extents[d].region;
        intptr_t *number = mm_is_reduced_dim(dim) ? &shard : &block;
        intptr_t start = 0;
        if (*number && extent < dim->length) {
            const intptr_t radix = ceil_div(dim->length, extent);
            start = *number % radix * extent;
            *number /= radix;
        }
        region->ranges[d] = (mm_dim_range){start, MIN(extent, dim->length - start), 0};
    }
    intptr_t slice_count = 1;
    for (int i = 0; i < schedule->output_ndim; i++) {
        mm_dim_range *range = &region->ranges[schedule->output_dims[i]];
        range->slice_stride = slice_count;
        slice_count *= range->extent;
    }
    region->slice_count = slice_count;
}

void mm_view_region_slices(mm_strided_view *view, const mm_reduce_plan *plan,
                           const mm_region *region, mm_array array, int stride_unit) {
    const mm_iter *iter = &plan->iter;
    mm_init_strided_view(view, array.data + mm_get_slice_origin(iter, array.strides) * stride_unit);
    for (int i = 0; i < plan->schedule.output_ndim; i++) {
        const int d = plan->schedule.output_dims[i];
        if (iter->dims[d].length == 1) continue;
        const intptr_t stride =
            mm_get_slice_stride(iter, array.strides, &iter->dims[d]) * stride_unit;
        view->data += region->ranges[d].start * stride;
        mm_append_view_dim(view, region->ranges[d].extent, stride);
    }
}
