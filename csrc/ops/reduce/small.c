#include "ops/reduce/small.h"

#include "iter/pack.h"
#include "iter/strided_view.h"
#include "ops/finalize.h"
#include "ops/reduce/single_tile.h"
#include "runtime/tuning.h"
#include "runtime/workspace.h"

enum { MAX_TILE_AXES = 4 };
#define NONUNIFORM_STRIDE INTPTR_MIN

/* The output axes or the reduced axes, innermost first, without those of length 1. */
typedef struct {
    int count;
    int axes[MAX_TILE_AXES];
    intptr_t length; /* the product of theirs */
} axis_list;

/* Sorts the axes by `strides`, or in C order if that is NULL. Returns false if they cannot be one
   side of a tile. */
INLINE bool list_axes(axis_list *list, const mm_input *input, bool is_reduced,
                      const intptr_t *strides) {
    int count = 0;
    intptr_t length = 1;
    for (int axis = input->ndim - 1; axis >= 0; axis--) {
        if (mm_is_reduced(input, axis) != is_reduced || input->shape[axis] == 1) continue;
        if (count == MAX_TILE_AXES) return false;
        int index = count++;
        for (; index > 0 && strides && strides[list->axes[index - 1]] > strides[axis]; index--)
            list->axes[index] = list->axes[index - 1];
        list->axes[index] = axis;
        length *= input->shape[axis];
    }
    list->count = count;
    list->length = length;
    return length > 0;
}

/* The one stride with which the axes run through an array of elements of `size` bytes. */
INLINE intptr_t get_uniform_stride(const axis_list *list, const mm_input *input,
                                   const intptr_t *strides, int size) {
    for (int i = 1; i < list->count; i++) {
        const int inner = list->axes[i - 1];
        if (strides[list->axes[i]] != (int64_t)strides[inner] * input->shape[inner])
            return NONUNIFORM_STRIDE;
    }
    return list->count ? strides[list->axes[0]] : size;
}

/* The longer side becomes the columns, unless the shorter side is already contiguous and a copy
   would gain little. */
INLINE bool prefers_inner_reduction(const mm_input *input, const axis_list *output_axes,
                                    const axis_list *reduced_axes) {
    enum { MIN_ROW_BYTES = 32, MIN_COPIED_COLS = 16 };
    const int size = mm_get_type_size(input->type);
    const bool is_reduced_longer = reduced_axes->length > output_axes->length;
    const axis_list *shorter = is_reduced_longer ? output_axes : reduced_axes;
    const axis_list *longer = is_reduced_longer ? reduced_axes : output_axes;
    const bool keeps_shorter_cols =
        shorter->count && get_uniform_stride(shorter, input, input->array.strides, size) == size &&
        (shorter->length * size >= MIN_ROW_BYTES || longer->length < MIN_COPIED_COLS);
    return is_reduced_longer != keeps_shorter_cols;
}

INLINE bool is_small(mm_type type, const mm_reduce_kernels *table, mm_kernel_set kernels,
                     const mm_reduce_args *args) {
    const mm_tile *tile = &args->tile;
    const intptr_t element_count = tile->rows * tile->cols;
    const int size = mm_get_type_size(type);
    const bool compares_only = mm_all_have_flag(kernels, COMPARES_ONLY);
    const bool needs_scratch =
        !args->direct || !compares_only || args->is_inner || tile->rows > MM_MAX_CANDIDATES;
    if (needs_scratch && mm_get_slice_count(args) > MAX_SMALL_SLICES) return false;
    if (args->is_inner && mm_exits_early(type, tile->filter.kind, kernels, tile->cols))
        return element_count <= MAX_SMALL_BOOLS;
    const bool has_long_rows = tile->rows == 1 || tile->cols >= 4 * CACHE_LINE / size;
    const intptr_t max_bytes = compares_only ? 2 * MAX_SMALL_BYTES : MAX_SMALL_BYTES;
    if (element_count > (has_long_rows ? max_bytes >> __builtin_ctz(size) : MAX_SMALL_ELEMENTS))
        return false;
    FOR_EACH_BIT (id, kernels) {
        if (!mm_is_within_limit(table, id, args)) return false;
    }
    return true;
}

/* Copies the input to contiguous rows in `buffer`, unless that takes many separate copies. */
NOINLINE bool try_pack_input(const mm_isa *isa, const mm_input *input, const axis_list *row_axes,
                             const axis_list *col_axes, char *buffer) {
    enum { MAX_COPY_CALLS = 8 };
    const intptr_t element_count = row_axes->length * col_axes->length;
    mm_strided_view view;
    mm_init_strided_view(&view, input->array.data);
    for (int i = 0; i < col_axes->count + row_axes->count; i++) {
        const int axis =
            i < col_axes->count ? col_axes->axes[i] : row_axes->axes[i - col_axes->count];
        mm_append_view_dim(&view, input->shape[axis], input->array.strides[axis]);
    }
    if (view.ndim > 2 && MAX_COPY_CALLS * view.dims[0].length * view.dims[1].length < element_count)
        return false;
    mm_gather_from_view(isa->copy_kernels, buffer, &view, mm_get_type_size(input->type));
    if (mm_needs_conversion(input))
        mm_convert_elements(isa->copy_kernels, input, buffer, buffer, element_count);
    return true;
}

INLINE mm_status reduce_tile(const mm_isa *isa, const mm_reduce_kernels *table,
                             mm_kernel_set kernels, const mm_reduce_args *args, mm_outputs *outputs,
                             bool may_be_empty) {
    const intptr_t slice_count = mm_get_slice_count(args);
    const mm_state_layout *layout = args->state.layout;
    if (!args->direct)
        mm_get_state_kernels(isa, layout->type)->init(args->state, layout->fields, slice_count);
    FOR_EACH_BIT (id, kernels) table->kernels[id][args->tile.filter.kind](args);
    if (args->direct) {
        if (!args->direct->has_overflowed) return MM_OK;
        outputs->failed_index = mm_find_overflowed_output(outputs);
        return MM_ERROR_OVERFLOW;
    }
    mm_status status = MM_OK;
    for (int i = 0; i < outputs->count && !status; i++) {
        char *results = outputs->items[i].array.data;
        if (!results) results = mm_get_spare_scratch(args->scratch, slice_count);
        outputs->failed_index = i;
        status = mm_finalize_output(isa, args->state, slice_count, may_be_empty, outputs, i,
                                    results, args->scratch);
    }
    return status;
}

bool mm_try_reduce_single_tile(const mm_isa *isa, const mm_input *input, mm_outputs *outputs,
                               const mm_requirements *requirements, bool may_be_empty,
                               mm_status *status) {
    const bool tracks_indices = requirements->fields & MM_INDEX_FIELDS;
    const intptr_t *strides = input->array.strides;
    axis_list output_axes, reduced_axes;
    if (input->mask_count || input->scale_exponent || (tracks_indices && input->index_strides) ||
        !list_axes(&output_axes, input, false, outputs->items[0].array.strides) ||
        !list_axes(&reduced_axes, input, true, tracks_indices ? NULL : strides))
        return false;

    const bool is_inner = prefers_inner_reduction(input, &output_axes, &reduced_axes);
    const axis_list *rows = is_inner ? &output_axes : &reduced_axes;
    const axis_list *cols = is_inner ? &reduced_axes : &output_axes;
    const int size = mm_get_type_size(input->type);
    mm_reduce_args args;
    mm_init_tile_args(&args, input->array.data, get_uniform_stride(rows, input, strides, size),
                      rows->length, cols->length, mm_get_filter(input), is_inner);
    args.first_index = input->first_index;
    mm_direct_output direct;
    mm_init_direct_output(&direct, outputs);
    bool has_result_arrays = true;
    for (int i = 0; i < outputs->count; i++) {
        const mm_output *output = &outputs->items[i];
        const int result_size = mm_get_type_size(output->type);
        if (get_uniform_stride(&output_axes, input, output->array.strides, result_size) !=
            result_size)
            return false;
        has_result_arrays &= output->array.data != NULL;
        mm_add_direct_result(&direct, output->op, output->array.data);
    }
    if (has_result_arrays &&
        mm_can_write_directly(requirements->table, input, outputs, reduced_axes.length))
        args.direct = &direct;

    const mm_reduce_kernels *table = mm_select_kernels_for_width(requirements->table, cols->length);
    const mm_kernel_set kernels =
        args.direct ? mm_get_direct_kernels(requirements->kernels) : requirements->kernels;
    const intptr_t element_count = rows->length * cols->length;
    const bool needs_packing = mm_needs_conversion(input) ||
                               args.tile.row_stride == NONUNIFORM_STRIDE ||
                               get_uniform_stride(cols, input, strides, size) != size;
    if (!is_small(input->type, table, kernels, &args) ||
        (needs_packing && element_count > MAX_SMALL_ELEMENTS))
        return false;

    mm_state_layout layout;
    mm_init_state_layout(&layout, input->type, args.direct ? 0 : requirements->fields,
                         output_axes.length, 0);
    const size_t scratch_bytes = MM_SCRATCH_BYTES(MIN(output_axes.length, MAX_SMALL_SLICES));
    const size_t pack_bytes = needs_packing ? element_count * size : 0;
    char *memory;
    mm_workspace *workspace =
        mm_acquire_workspace(layout.bytes + scratch_bytes + pack_bytes, &memory);
    if (!workspace) return false;
    args.state = (mm_state){memory, &layout, 0};
    args.scratch = memory + layout.bytes;

    bool can_run = true;
    if (needs_packing) {
        char *buffer = args.scratch + scratch_bytes;
        args.tile.data = buffer;
        args.tile.row_stride = cols->length * size;
        can_run = try_pack_input(isa, input, rows, cols, buffer);
    }
    if (can_run) {
        const bool uses_fp_env = mm_needs_fp_env(table, kernels, &args);
        const mm_fp_env fp_env = uses_fp_env ? mm_enter_fp_env() : (mm_fp_env){0};
        *status = reduce_tile(isa, table, kernels, &args, outputs, may_be_empty);
        outputs->fp_exceptions |= mm_get_tile_fp_exceptions(input->type, kernels);
        if (uses_fp_env) mm_leave_fp_env(fp_env);
    }
    mm_release_workspace(workspace);
    return can_run;
}

/* ---- The first NaN of a long, contiguous slice ---- */

bool mm_try_find_leading_nan(const mm_isa *isa, const mm_input *input, const mm_outputs *outputs) {
    if (!mm_is_float(input->type) || mm_get_filter_kind(input) != FILTER_NONE ||
        mm_needs_conversion(input) || input->first_index || input->index_strides ||
        outputs->count > 2 || outputs->min_count > 1)
        return false;
    for (int i = 0; i < outputs->count; i++) {
        const mm_output *output = &outputs->items[i];
        if ((output->op != MM_ARGMIN && output->op != MM_ARGMAX) || !output->array.data)
            return false;
    }
    const int size = mm_get_type_size(input->type);
    const intptr_t prefix_length = NAN_PROBE_BYTES / size;
    axis_list output_axes = {0};
    axis_list reduced_axes = {0};
    if (!list_axes(&output_axes, input, false, NULL) || output_axes.length > 1 ||
        !list_axes(&reduced_axes, input, true, NULL) || reduced_axes.length < prefix_length ||
        get_uniform_stride(&reduced_axes, input, input->array.strides, size) != size)
        return false;

    mm_value minimum = 0;
    mm_outputs probe;
    probe.count = 1;
    probe.ddof = 0;
    probe.items[0] = (mm_output){.op = MM_MIN, .type = input->type, .array.data = (char *)&minimum};
    return mm_try_reduce_contiguous(input->type, input->array.data, 1, prefix_length, &probe) &&
           minimum == mm_get_state_kernels(isa, input->type)->nan &&
           mm_try_reduce_contiguous(input->type, input->array.data, 1, prefix_length, outputs);
}
