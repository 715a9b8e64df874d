#include "ops/select/results.h"

#include "ops/finalize.h"

/* Writes the contiguous results of one output to `dst`. */
static mm_status compute_results(const mm_selection *selection, const mm_output *output, char *dst,
                                 const mm_quantile_operands *operands, const uint8_t *is_empty,
                                 intptr_t count) {
    if (output->op == MM_IS_EMPTY) {
        if (is_empty) memcpy(dst, is_empty, count);
        else memset(dst, false, count);
        return MM_OK;
    }
    if (mm_returns_element(selection->params->method))
        selection->kernels->store_elements(dst, operands->lower_keys, count);
    else selection->kernels->store_interpolated(dst, operands, count);
    return is_empty ? mm_fill_empty_slices(selection->isa, output, dst, is_empty, count) : MM_OK;
}

void mm_write_quantile(const mm_selection *selection, const mm_slice_block *block, int index,
                       const mm_quantile_operands *operands, const uint8_t *is_empty,
                       char *scratch) {
    const intptr_t quantile = selection->first_quantile + index;
    const intptr_t count = block->slice_count;
    for (int i = 0; i < selection->outputs->count; i++) {
        const mm_output *output = &selection->outputs->items[i];
        const int size = mm_get_type_size(output->type);
        const intptr_t *strides = output->array.strides;
        mm_matrix_view dst = {scratch, 0, size};
        if (output->array.data) {
            dst.data = output->array.data + block->output_offsets[i];
            if (quantile > 0) dst.data += quantile * strides[selection->params->axis];
            if (count > 1)
                dst.col_stride =
                    mm_get_slice_stride(&selection->iter, strides, mm_get_block_dim(selection));
        }
        const bool is_contiguous = dst.col_stride == size;
        const mm_status status = compute_results(
            selection, output, is_contiguous ? dst.data : scratch, operands, is_empty, count);
        if (status != MM_OK) {
            mm_record_failure(selection->runner, status, i);
            return;
        }
        if (is_contiguous) continue;
        const mm_matrix_view src = {scratch, 0, size};
        mm_get_sized_copy_kernels(selection->isa->copy_kernels, size)
            ->copy_matrix(&dst, &src, 1, count, NULL);
    }
}

/* Row 2 * i has the lower keys of quantile i, and the next row its upper keys. */
INLINE char *get_key_address(const mm_selection *selection, const mm_block_results *results,
                             int row, intptr_t slice) {
    return results->keys +
           (row * selection->max_block_slices + slice) * selection->iter.element_size;
}

/* Insertion sort, because the ranks arrive almost in order. */
INLINE void insert_request(mm_rank_request *requests, int count, intptr_t rank, int row) {
    for (; count > 0 && requests[count - 1].rank > rank; count--)
        requests[count] = requests[count - 1];
    requests[count].rank = rank;
    requests[count].index = row;
}

int mm_request_ranks(const mm_selection *selection, const mm_block_results *results, intptr_t slice,
                     mm_rank_request *requests) {
    const mm_slice_summary summary = results->summaries[slice];
    const int size = selection->iter.element_size;
    const int64_t nan_key = mm_get_max_key(size);
    results->is_empty[slice] = summary.valid_count < selection->min_count;
    int request_count = 0;
    for (int i = 0; i < selection->quantile_count; i++) {
        const int index = selection->quantile_order[i];
        double *weight = &results->weights[index * selection->max_block_slices + slice];
        if (results->is_empty[slice] || summary.has_nan) {
            *weight = 0;
            mm_copy_element(get_key_address(selection, results, 2 * index, slice), &nan_key, size);
            mm_copy_element(get_key_address(selection, results, 2 * index + 1, slice), &nan_key,
                            size);
            continue;
        }
        const mm_rank_position position =
            mm_get_rank_position(selection, index, summary.valid_count);
        *weight = position.weight;
        insert_request(requests, request_count++, position.rank, 2 * index);
        insert_request(requests, request_count++, mm_get_upper_rank(position), 2 * index + 1);
    }
    return request_count;
}

void mm_store_requested_keys(const mm_selection *selection, const mm_block_results *results,
                             intptr_t slice, const mm_rank_request *requests, int request_count) {
    for (int i = 0; i < request_count; i++)
        mm_copy_element(get_key_address(selection, results, requests[i].index, slice),
                        &requests[i].key, selection->iter.element_size);
}

void mm_write_block_results(const mm_selection *selection, const mm_slice_block *block,
                            const mm_block_results *results) {
    const uint8_t *is_empty =
        memchr(results->is_empty, true, block->slice_count) ? results->is_empty : NULL;
    for (int i = 0; i < selection->quantile_count; i++) {
        const mm_quantile_operands operands = {
            get_key_address(selection, results, 2 * i, 0),
            get_key_address(selection, results, 2 * i + 1, 0),
            results->weights + i * selection->max_block_slices,
        };
        mm_write_quantile(selection, block, i, &operands, is_empty, results->scratch);
    }
}
