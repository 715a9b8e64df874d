#include "ops/grouped/reader.h"

#include "ops/grouped/bin_edges.h"

void mm_init_group_reader(mm_group_reader *reader, const mm_grouped_plan *plan, mm_arena *arena,
                          mm_runner *runner, int thread) {
    const size_t length = plan->tile_length;
    const size_t edge_count = plan->grouping.bins ? plan->block_groups + 1 : 0;
    reader->plan = plan;
    reader->runner = runner;
    reader->thread = thread;
    reader->entries = mm_allocate_from_arena(arena, length * sizeof(uint32_t));
    reader->valid_entries = mm_allocate_from_arena(arena, length * sizeof(uint32_t));
    reader->valid = mm_allocate_from_arena(arena, MM_VALID_BYTES);
    reader->segments = mm_allocate_from_arena(arena, (length + 1) * sizeof(mm_segment));
    reader->edges = mm_allocate_from_arena(arena, edge_count * sizeof(intptr_t));
    reader->label_buffer = mm_allocate_from_arena(arena, length * sizeof(uint64_t));
    reader->pack_buffers = mm_allocate_from_arena(arena, mm_get_pack_bytes(&plan->packing));
}

/* Restricts dimension `d` of the region to the bins of `block`. */
static void restrict_to_bins(mm_group_reader *reader, const mm_group_block *block, int d) {
    const mm_grouped_plan *plan = reader->plan;
    const mm_dim *dim = &plan->iter.dims[d];
    intptr_t bin_edges[2];
    intptr_t *edges = d == plan->line_dim ? reader->edges : bin_edges;
    const intptr_t bin_count = d == plan->line_dim ? block->group_count : 1;
    mm_load_bin_edges(edges, mm_get_axis_bins(plan->iter.input, plan->grouping.bins, dim->axis),
                      dim->length, block->coordinates[d], bin_count);
    mm_advance_cursor(&reader->origin, dim, edges[0]);
    reader->lengths[d] = edges[bin_count] - edges[0];
}

/* A multiple of a cache line for any element type, except for the end of the last shard. */
static intptr_t get_shard_begin(intptr_t length, intptr_t shard, intptr_t shard_count) {
    return shard == shard_count ? length : length / shard_count * shard & -CACHE_LINE;
}

void mm_start_reading(mm_group_reader *reader, const mm_group_block *block, intptr_t shard,
                      intptr_t shard_count) {
    const mm_grouped_plan *plan = reader->plan;
    const mm_labels *labels = plan->grouping.labels;
    intptr_t length = plan->iter.reduction_length > 0;
    reader->origin = plan->iter.origin;
    for (int d = 0; d < plan->iter.ndim; d++) {
        const mm_dim *dim = &plan->iter.dims[d];
        reader->lengths[d] = dim->role == ROLE_OUTPUT ? 1 : dim->length;
        if (dim->role == ROLE_OUTPUT)
            mm_advance_cursor(&reader->origin, dim, block->coordinates[d]);
        else if (!labels) restrict_to_bins(reader, block, d);
        length *= reader->lengths[d];
    }
    reader->position = shard ? get_shard_begin(length, shard, shard_count) : 0;
    reader->end = get_shard_begin(length, shard + 1, shard_count);
    reader->slice_count = block->slice_count;
    reader->group_stride = plan->is_outer ? 1 : (uint32_t)block->slice_count;
    reader->groups =
        (mm_group_range){(uint32_t)block->coordinates[plan->line_dim], (uint32_t)block->group_count,
                         labels ? (uint32_t)labels->group_count : 0};
    reader->bin = 0;
    reader->has_unconverted_labels = false;
}

/* Sets `cursor` to the current position, and returns its offset in its line. */
static intptr_t locate_position(const mm_group_reader *reader, mm_cursor *cursor) {
    const mm_grouped_plan *plan = reader->plan;
    const intptr_t line_length = reader->lengths[plan->line_dim];
    intptr_t line = reader->position < line_length ? 0 : reader->position / line_length;
    const intptr_t offset = reader->position - line * line_length;
    *cursor = reader->origin;
    mm_advance_cursor(cursor, mm_get_line_dim(plan), offset);
    for (int d = 0; line > 0; d++) {
        if (d == plan->line_dim || reader->lengths[d] == 1) continue;
        mm_advance_cursor(cursor, &plan->iter.dims[d], line % reader->lengths[d]);
        line /= reader->lengths[d];
    }
    return offset;
}

/* A tile is either part of one bin, or ends at an edge, so that it splits no short bin. A tile
   that starts with a long bin has only long ones, and may exceed plan->tile_length. */
static void read_bins(mm_group_reader *reader, intptr_t line_offset, intptr_t max_length) {
    const mm_grouped_plan *plan = reader->plan;
    const intptr_t *edges = reader->edges;
    const intptr_t start = edges[0] + line_offset;
    const intptr_t bin_count = reader->groups.count;
    intptr_t bin = line_offset ? reader->bin : 0;
    while (edges[bin + 1] <= start) bin++;

    intptr_t length = MIN(edges[bin + 1] - start, MIN(max_length, plan->bin_tile_length));
    mm_segment *segment = reader->segments;
    *segment++ = (mm_segment){0, (uint32_t)length, (uint32_t)bin};
    const intptr_t min_width = length > MAX_SHORT_SEGMENT_LENGTH ? MAX_SHORT_SEGMENT_LENGTH + 1 : 0;
    max_length = MIN(max_length, min_width ? plan->bin_tile_length : plan->tile_length);
    while (bin + 1 < bin_count && edges[bin + 2] - start <= max_length &&
           edges[bin + 2] - edges[bin + 1] >= min_width) {
        const intptr_t end = edges[++bin + 1] - start;
        *segment = (mm_segment){(uint32_t)length, (uint32_t)end, (uint32_t)bin};
        segment += end > length;
        length = end;
    }
    reader->bin = bin;
    reader->length = length;
    reader->has_segments = true;
    reader->segment_count = segment - reader->segments;
}

/* Returns the labels of the tile, contiguous and in native byte order. */
static const char *load_labels(const mm_group_reader *reader, const mm_cursor *cursor) {
    const mm_grouped_plan *plan = reader->plan;
    const mm_labels *labels = plan->grouping.labels;
    const int size = mm_get_type_size(labels->type);
    const mm_sized_copy_kernels *kernels = mm_get_sized_copy_kernels(plan->isa->copy_kernels, size);
    const mm_matrix_view buffer = {reader->label_buffer, reader->length * size, size};
    mm_matrix_view view = {labels->array.data + cursor->offsets[OPERAND_LABELS], 0,
                           (intptr_t)mm_get_line_dim(plan)->strides[OPERAND_LABELS]};
    if (view.col_stride != size) {
        kernels->copy_matrix(&buffer, &view, 1, reader->length, NULL);
        view = buffer;
    }
    if (!labels->is_byte_swapped) return view.data;
    kernels->copy_byte_swapped(buffer.data, view.data, reader->length);
    return buffer.data;
}

static void read_labels(mm_group_reader *reader, const mm_cursor *cursor, intptr_t max_length) {
    const mm_grouped_plan *plan = reader->plan;
    const mm_grouped_kernels *kernels =
        mm_get_grouped_kernels(plan->isa, plan->grouping.labels->type);
    reader->length = MIN(max_length, plan->tile_length);
    const char *labels = reader->labels = load_labels(reader, cursor);
    bool is_out_of_range = false;
    const intptr_t min_mean_length = plan->is_outer ? MIN_MEAN_SEGMENT_LENGTH : MIN_MEAN_RUN_LENGTH;
    reader->segment_count = kernels->find_runs(reader->segments, labels, reader->length,
                                               &reader->groups, min_mean_length, &is_out_of_range);
    reader->has_segments = reader->segment_count >= 0;
    reader->has_unconverted_labels = !reader->has_segments;
    if (is_out_of_range) mm_record_failure(reader->runner, MM_ERROR_OUT_OF_RANGE, 0);
}

const uint32_t *mm_load_entries(mm_group_reader *reader) {
    if (!reader->has_unconverted_labels) return reader->entries;
    const mm_grouped_plan *plan = reader->plan;
    bool is_out_of_range = false;
    mm_get_grouped_kernels(plan->isa, plan->grouping.labels->type)
        ->convert_labels(reader->entries, reader->labels, reader->length, &reader->groups,
                         reader->group_stride, &is_out_of_range);
    if (is_out_of_range) mm_record_failure(reader->runner, MM_ERROR_OUT_OF_RANGE, 0);
    reader->has_unconverted_labels = false;
    return reader->entries;
}

bool mm_read_next_tile(mm_group_reader *reader) {
    if (reader->position == reader->end) return false;
    const mm_grouped_plan *plan = reader->plan;
    mm_cursor cursor;
    const intptr_t line_offset = locate_position(reader, &cursor);
    const intptr_t max_length =
        MIN(reader->end - reader->position, reader->lengths[plan->line_dim] - line_offset);
    if (plan->grouping.labels) read_labels(reader, &cursor, max_length);
    else read_bins(reader, line_offset, max_length);
    if (!mm_should_continue(reader->runner, reader->thread, reader->length * reader->slice_count))
        return false;

    mm_load_tile(&reader->tile, &plan->iter, &plan->packing, reader->pack_buffers, &cursor,
                 plan->is_outer ? reader->length : reader->slice_count,
                 plan->is_outer ? reader->slice_count : reader->length);
    reader->first_index = cursor.offsets[OPERAND_INDEX];
    reader->position += reader->length;
    return true;
}

void mm_compute_valid_masks(const mm_group_reader *reader, const mm_grouped_row *rows,
                            intptr_t row_count) {
    const mm_grouped_kernels *kernels = reader->plan->kernels;
    MM_ASSERT(row_count * reader->tile.cols * reader->plan->iter.element_size <= MM_VALID_BYTES);
    while (reader->tile.cols < kernels->lanes) kernels = kernels->narrower;
    kernels->compute_valid_masks(reader->valid, &reader->tile, rows, row_count);
}

void mm_select_row(mm_grouped_args *args, const mm_group_reader *reader, intptr_t row) {
    const mm_grouped_plan *plan = reader->plan;
    args->data = reader->tile.data + row * reader->tile.row_stride;
    args->cols = reader->length;
    args->first_index = reader->first_index + row * mm_get_slice_dim(plan)->strides[OPERAND_INDEX];
    args->index_step = mm_get_line_dim(plan)->strides[OPERAND_INDEX];
    args->group_stride = reader->slice_count;
    args->valid = NULL;
    if (reader->tile.filter.kind == FILTER_NONE) return;
    mm_compute_valid_masks(reader, &(mm_grouped_row){.row = (uint32_t)row}, 1);
    args->valid = reader->valid;
}

void mm_select_row_entries(mm_grouped_args *args, mm_group_reader *reader, intptr_t row) {
    mm_select_row(args, reader, row);
    args->count = reader->length;
    args->entries = mm_load_entries(reader);
    if (!args->valid) return;
    reader->plan->kernels->discard_invalid(reader->valid_entries, args, reader->groups.count);
    args->entries = reader->valid_entries;
}
