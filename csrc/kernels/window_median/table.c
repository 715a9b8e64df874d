/* The window median kernels of one ISA tier and element type. */
#include "kernels/common/table.h"
#include "kernels/common/filter.h"
#include "kernels/select/interpolation.h"
#include "kernels/window_median/insertion.h"
#include "kernels/window_median/panels.h"

/* Returns the lanes of the `width` vectors at `index` that have an excluded element or a NaN. */
INLINE lane_mask encode_vectors(select_key *keys, uint8_t *is_valid, const mm_tile *tile,
                                const vector_filter *filter, mm_filter_kind kind, intptr_t index,
                                int width) {
    vec x[SIMD_RUN_WIDTH];
    key_vec encoded[SIMD_RUN_WIDTH];
    load_element_vectors(x, tile->data + index * ELEM_SIZE, width);
    lane_mask is_incomplete = HAS_NAN ? find_nan_lanes_in_any(x, width) : splat_mask(false);
    FOR_UNROLLED (v, width) {
        encoded[v] = to_select_key_vec(x[v]);
        if (kind == FILTER_NONE) continue;
        const intptr_t i = index + v * LANES;
        const lane_mask valid[1] = {compute_valid_mask(kind, filter, x[v], tile->mask, i)};
        encoded[v] = simd_select(valid[0], encoded[v], splat_key(KEY_MAX));
        simd_store_bool_mask(vec, is_valid + i, valid, 1);
        is_incomplete |= (lane_mask)~valid[0];
    }
    simd_store_vectors(keys + index, encoded, width);
    return is_incomplete;
}

INLINE bool encode_filtered(select_key *keys, uint8_t *is_valid, mm_tile tile,
                            mm_filter_kind kind) {
    const vector_filter filter = make_vector_filter(&tile);
    lane_mask is_incomplete =
        encode_vectors(keys, is_valid, &tile, &filter, kind, MAX(tile.cols - LANES, 0), 1);
    intptr_t i = 0;
    FOR_EACH_RUN(i, tile.cols, LANES, width, {
        is_incomplete |= encode_vectors(keys, is_valid, &tile, &filter, kind, i, width);
    });
    return simd_find_first_true(vec, is_incomplete) < MIN(tile.cols, LANES);
}

static bool encode_keys(void *keys, uint8_t *is_valid, const mm_tile *tile) {
    return tile->filter.kind == FILTER_NONE
               ? encode_filtered(keys, is_valid, *tile, FILTER_NONE)
               : encode_filtered(keys, is_valid, *tile, FILTER_GENERAL);
}

static void count_valid(uint32_t *counts, const void *keys, const uint8_t *is_valid,
                        intptr_t count) {
    FOR_VECTORIZED (i, count)
        counts[i] = ((const select_key *)keys)[i] > MAX_NUMBER_KEY ? MM_COUNT_FLAG | 1 : 1;
    if (is_valid)
        FOR_VECTORIZED (i, count) counts[i] &= -(uint32_t)is_valid[i];
}

static void write_medians(char *results, const mm_median_planes *planes, intptr_t position,
                          intptr_t count) {
    unaligned_interpolated *medians = (unaligned_interpolated *)results;
    select_key *lower = (select_key *)planes->lower + position;
    const select_key *upper = (const select_key *)planes->upper + position;
    if (IS_FLOAT && planes->valid_counts) {
        const uint32_t *valid_counts = planes->valid_counts + position;
        FOR_VECTORIZED (i, count) lower[i] = valid_counts[i] & MM_COUNT_FLAG ? KEY_MAX : lower[i];
    }
    if (mm_has_upper_keys(planes)) {
        FOR_VECTORIZED (i, count) medians[i] = interpolate_keys(lower[i], upper[i], 0.5);
        return;
    }
    intptr_t done = 0;
    if (IS_FLOAT) { /* no window has a NaN, so no result needs to be made canonical */
        FOR_EACH_RUN(done, count, LANES, width, {
            key_vec keys[SIMD_RUN_WIDTH];
            simd_load_vectors(keys, lower + done, width);
            FOR_UNROLLED (v, width) keys[v] = (key_vec)from_select_key_vec(keys[v]);
            simd_store_vectors(medians + done, keys, width);
        });
    }
    FOR_VECTORIZED (i, count - done) medians[done + i] = convert_key_to_result(lower[done + i]);
}

const mm_window_median_kernels KERNEL_TABLE(window_median) = {
    .lane_count = LANES,
    .wire_length = WIRE_LENGTH,
    .encode_keys = encode_keys,
    .count_valid = count_valid,
    .write_medians = write_medians,
#if ELEM_KIND == KIND_SIGNED
    .select_by_network = select_by_network,
    .select_by_panels = select_by_panels,
    .select_by_insertion = select_by_insertion,
#endif
};
