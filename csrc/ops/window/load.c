/* Lifts a box of the input into entries. Padding and excluded elements become the identity. */
#include "ops/window/tile.h"

typedef struct {
    const mm_window_tile *tile;
    const mm_window_component *components;
    int component_count;
    intptr_t first_entry, entry_count;
    struct {
        intptr_t begin, end; /* the part of the box that lies within the input */
        intptr_t stride;     /* in entries */
    } dims[MM_MAX_DIMS];
} clipped_box;

static char *get_entry(const clipped_box *box, int c, int plane, intptr_t index) {
    const mm_window_component *component = &box->components[c];
    return box->tile->buffers[c].entries + plane * component->plane_stride +
           (box->first_entry + index) * component->monoid->entry_size;
}

static intptr_t get_clipped_length(const clipped_box *box, int d) {
    return box->dims[d].end - box->dims[d].begin;
}

/* Without one, a plane gets the identities from the exclusion flags. */
static bool uses_filtered_lift(const clipped_box *box, mm_lift_id lift) {
    return box->tile->plan->has_filter && box->tile->plan->kernels->filtered_lifts[lift];
}

static void lift_matrix(const clipped_box *box, const mm_cursor *cursor, intptr_t index) {
    const mm_window_plan *plan = box->tile->plan;
    const mm_packing *packing = &plan->packing;
    const intptr_t dst_cols = box->dims[packing->row_dim].stride;
    const intptr_t run_count = packing->outer_col_dim < 0 ? 1 : get_clipped_length(box, 1);
    mm_tile matrix;
    mm_load_tile(&matrix, &plan->iter, packing, box->tile->workspace + plan->pack_offset, cursor,
                 get_clipped_length(box, packing->row_dim), get_clipped_length(box, 0) * run_count);
    if (matrix.cols == dst_cols && matrix.row_stride == dst_cols * plan->iter.element_size &&
        (!matrix.mask || matrix.mask_stride == dst_cols)) {
        matrix.cols *= matrix.rows;
        matrix.rows = 1;
    }

    const mm_window_kernels *filter_kernels = plan->kernels;
    while (plan->has_filter && matrix.cols < filter_kernels->lanes)
        filter_kernels = filter_kernels->narrower;
    bool needs_exclusion_flags = false;
    for (int c = 0; c < box->component_count; c++) {
        const mm_window_component *component = &box->components[c];
        for (int p = 0; p < component->monoid->plane_count; p++) {
            const mm_lift_id id = component->recipe->planes[p].lift;
            const bool is_filtered = uses_filtered_lift(box, id);
            mm_lift_fn *lift =
                is_filtered ? filter_kernels->filtered_lifts[id] : plan->kernels->lifts[id];
            if (lift) lift(&matrix, get_entry(box, c, p, index), dst_cols);
            needs_exclusion_flags |= plan->has_filter && !is_filtered;
        }
    }
    char *exclusion_flags = box->tile->workspace + plan->excluded_offset + index;
    if (needs_exclusion_flags) filter_kernels->find_excluded(&matrix, exclusion_flags, dst_cols);
}

/* Lifts the dimensions up to `d`, whose first element is at `cursor` and goes to entry `index`. */
static void lift_elements(const clipped_box *box, int d, const mm_cursor *cursor, intptr_t index) {
    const mm_window_plan *plan = box->tile->plan;
    while (d > plan->packing.row_dim && get_clipped_length(box, d) == 1) d--;
    if (d == plan->packing.row_dim) {
        lift_matrix(box, cursor, index);
        return;
    }
    mm_cursor inner_cursor = *cursor;
    for (intptr_t i = 0; i < get_clipped_length(box, d); i++) {
        lift_elements(box, d - 1, &inner_cursor, index + i * box->dims[d].stride);
        mm_advance_cursor(&inner_cursor, &plan->iter.dims[d], 1);
    }
}

/* Writes the index of each entry, times `sign`, by doubling the part that is complete. The indices
   of the padding may wrap around. */
static void lift_indices(const clipped_box *box, int64_t *indices, int64_t sign) {
    const mm_window_tile *tile = box->tile;
    const mm_iter *iter = &tile->plan->iter;
    uint64_t first_index = iter->origin.offsets[OPERAND_INDEX];
    for (int d = 0; d < iter->ndim; d++)
        first_index += (uint64_t)tile->dims[d].start * iter->dims[d].strides[OPERAND_INDEX];
    indices[0] = (int64_t)(first_index * sign);
    for (int d = 0; d < iter->ndim; d++) {
        const intptr_t stride = box->dims[d].stride;
        const intptr_t extent = tile->dims[d].extent;
        const uint64_t index_stride = iter->dims[d].strides[OPERAND_INDEX] * sign;
        for (intptr_t length = 1; length < extent; length *= 2) {
            tile->plan->kernels->add_offset(indices + length * stride, indices,
                                            MIN(length, extent - length) * stride,
                                            (int64_t)(length * index_stride));
        }
    }
}

void mm_fill_window_identity(const mm_window_plan *plan, const mm_window_component *component,
                             char *dst, intptr_t dst_cols, intptr_t rows, intptr_t cols) {
    const mm_monoid *monoid = component->monoid;
    for (int p = 0; p < monoid->plane_count && cols > 0; p++) {
        mm_fill_window_plane(plan, dst + p * component->plane_stride, dst_cols, rows, cols,
                             monoid->entry_size, &monoid->identity[p]);
    }
}

/* Sets the coordinates from `begin` to `end` of dimension `d` to the identity. */
static void fill_padding(const clipped_box *box, int c, int d, intptr_t begin, intptr_t end) {
    if (begin == end) return;
    const mm_window_plan *plan = box->tile->plan;
    const intptr_t stride = box->dims[d].stride;
    const intptr_t dst_cols = box->tile->dims[d].extent * stride;
    mm_fill_window_identity(plan, &box->components[c], get_entry(box, c, 0, begin * stride),
                            dst_cols, box->entry_count / dst_cols, (end - begin) * stride);
}

/* Writes the planes that no element affects, and then the identities. */
static void complete_component(const clipped_box *box, int c) {
    static const double one = 1;
    const mm_window_plan *plan = box->tile->plan;
    const mm_window_component *component = &box->components[c];
    const mm_monoid *monoid = component->monoid;
    const uint8_t *is_excluded = (uint8_t *)box->tile->workspace + plan->excluded_offset;
    for (int p = 0; p < monoid->plane_count; p++) {
        const mm_lift_id lift = component->recipe->planes[p].lift;
        if (uses_filtered_lift(box, lift)) continue;
        char *plane = get_entry(box, c, p, 0);
        if (lift == LIFT_ONE)
            mm_fill_window_plane(plan, plane, 0, 1, box->entry_count, sizeof one, &one);
        if (lift == LIFT_INDEX || lift == LIFT_NEGATED_INDEX)
            lift_indices(box, (int64_t *)plane, lift == LIFT_INDEX ? 1 : -1);
        if (plan->has_filter) {
            mm_get_sized_copy_kernels(plan->isa->copy_kernels, monoid->entry_size)
                ->fill_masked(plane, is_excluded, box->entry_count, monoid->identity[p]);
        }
    }
    for (int d = 0; d < plan->iter.ndim; d++) {
        fill_padding(box, c, d, 0, box->dims[d].begin);
        fill_padding(box, c, d, box->dims[d].end, box->tile->dims[d].extent);
    }
}

void mm_load_window_box(const mm_window_tile *tile, const mm_window_component *components,
                        int component_count, intptr_t first_entry) {
    const mm_window_plan *plan = tile->plan;
    const mm_iter *iter = &plan->iter;
    clipped_box box;
    box.tile = tile;
    box.components = components;
    box.component_count = component_count;
    box.first_entry = first_entry;
    box.entry_count = 1;
    mm_cursor cursor = iter->origin;
    intptr_t first_index = 0;
    bool has_elements = true;
    for (int d = 0; d < iter->ndim; d++) {
        const intptr_t extent = tile->dims[d].extent;
        const mm_axis_range range = mm_get_clipped_box_range(tile, d);
        box.dims[d].begin = MIN(range.start - tile->dims[d].start, extent);
        box.dims[d].end = box.dims[d].begin + range.length;
        box.dims[d].stride = box.entry_count;
        has_elements &= get_clipped_length(&box, d) > 0;
        if (has_elements) mm_advance_cursor(&cursor, &iter->dims[d], range.start);
        first_index += box.dims[d].begin * box.entry_count;
        box.entry_count *= extent;
    }
    if (has_elements) lift_elements(&box, iter->ndim - 1, &cursor, first_index);
    for (int c = 0; c < component_count; c++) complete_component(&box, c);
}
