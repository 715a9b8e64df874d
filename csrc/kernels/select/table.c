/* The selection kernels of one ISA tier and element type. */
#include "kernels/select/load_keys.h"
#include "kernels/select/results.h"

#if HAS_NATIVE_COMPARISON
#include "kernels/select/interval.h"
#endif

#if ELEM_KIND == KIND_SIGNED
#include "kernels/select/apply_network.h"
#include "kernels/select/quickselect.h"

static void sort_wires(const mm_wires *wires, const mm_comparator *comparators,
                       int comparator_count) {
    enum {
        STRIP_VECTORS = MIN(MAX(8, 4 * SIMD_RUN_WIDTH), MM_WIRE_GRANULE_BYTES / sizeof(key_vec))
    };
    for (intptr_t col = 0; col < wires->slice_count; col += STRIP_VECTORS * LANES)
        apply_network(wires->keys + col * ELEM_SIZE, wires->stride, STRIP_VECTORS, comparators,
                      comparator_count);
}

static void update_histogram(intptr_t *buckets, const char *key_bytes, intptr_t count, int64_t base,
                             int shift) {
    const uelem *keys = (const uelem *)key_bytes;
    for (intptr_t i = 0; i < count; i++) buckets[(uelem)(keys[i] - (uelem)base) >> shift]++;
}

static const mm_key_kernels key_kernels = {
    .lane_count = LANES,
    .sort_wires = sort_wires,
    .select_ranks = select_ranks,
    .partition = partition_keys,
    .extract_interval = extract_interval,
    .update_histogram = update_histogram,
};
#endif

const mm_select_kernels KERNEL_TABLE(select) = {
    .load_row_keys = load_row_keys,
    .load_column_keys = load_column_keys,
#if HAS_NATIVE_COMPARISON
    .extract_interval = extract_interval,
#endif
    .find_empty_columns = find_empty_columns,
    .gather_operands = gather_operands,
    .propagate_nans = propagate_nans,
    .store_elements = store_elements,
#if !IS_TIME
    .store_interpolated = store_interpolated,
#endif
#if ELEM_KIND == KIND_SIGNED
    .key_kernels = &key_kernels,
#endif
};
