/* Copies between records of 2 to 4 interleaved channels and one plane for each channel. */
#ifndef MM_KERNELS_COPY_INTERLEAVE_H
#define MM_KERNELS_COPY_INTERLEAVE_H

#include "kernels/copy/rows.h"

/* Every member is a constant. */
typedef struct {
    int size;          /* of an element */
    int channel_count; /* how many channels are copied, from the first on */
    int record_length; /* in elements */
    bool deinterleaves;
} channel_config;

INLINE void copy_channel_run(channel_config config, char *restrict records, char *restrict planes,
                             intptr_t plane_stride, intptr_t count) {
    FOR_VECTORIZED (i, count)
        FOR_UNROLLED (channel, config.channel_count) {
            char *in_record = records + (i * config.record_length + channel) * config.size;
            char *in_plane = planes + channel * plane_stride + i * config.size;
            if (config.deinterleaves) memcpy(in_plane, in_record, config.size);
            else memcpy(in_record, in_plane, config.size);
        }
}

/* `count` elements fill whole vectors. */
INLINE void deinterleave3(int size, char *records, char *planes, intptr_t plane_stride,
                          intptr_t count) {
#if SIMD_HAS_SLOW_CROSS_BLOCK_SHUFFLES
    /* Each block128 takes 48 bytes of records. No two elements of a channel have the same offset in
       their 16 bytes, so two selects collect them, and one shuffle sorts them. */
    typedef SIMD_VECTOR(int8_t) int8_vec;
    for (intptr_t offset = 0; offset < count * size; offset += SIMD_BYTES) {
        int8_vec loaded[3];
        FOR_UNROLLED (v, 3)
            loaded[v] = simd_load_blocks128(int8_vec, records + 3 * offset + 16 * v, 48);
        FOR_UNROLLED (channel, 3) {
            int8_vec collected = loaded[0];
            FOR_UNROLLED (v, 2) {
                int8_vec is_in_channel = {0};
                FOR_UNROLLED (i, SIMD_BYTES)
                    is_in_channel[i] = -((16 * (v + 1) + i % 16) / size % 3 == channel);
                collected = simd_select(is_in_channel, loaded[v + 1], collected);
            }
            int8_vec shuffle_indices = {0};
            FOR_UNROLLED (i, SIMD_BYTES) {
                const int offset_in_records = (3 * (i / size) + channel) * size + i % size;
                shuffle_indices[i] = (int8_t)(i / 16 * 16 + offset_in_records % 16);
            }
            simd_store(planes + channel * plane_stride + offset,
                       simd_permute(collected, shuffle_indices));
        }
    }
#else
    copy_channel_run((channel_config){size, 3, 3, true}, records, planes, plane_stride, count);
#endif
}

INLINE void copy_channels(channel_config config, char *records, char *planes, intptr_t plane_stride,
                          intptr_t count) {
    const intptr_t step = 2 * CACHE_LINE / config.size;
    if (count < step || SIMD_IS_SCALAR || config.channel_count < config.record_length) {
        copy_channel_run(config, records, planes, plane_stride, count);
        return;
    }
    for (intptr_t next = 0; next < count; next += step) {
        const intptr_t first = MIN(next, count - step);
        char *first_record = records + first * config.record_length * config.size;
        char *first_in_plane = planes + first * config.size;
        FOR_UNROLLED (line, 2 * config.record_length)
            simd_prefetch(first_record, COPY_PREFETCH_DISTANCE + line * CACHE_LINE);
        if (config.record_length == 3 && config.deinterleaves)
            deinterleave3(config.size, first_record, first_in_plane, plane_stride, step);
        else copy_channel_run(config, first_record, first_in_plane, plane_stride, step);
    }
}

/* For `count` contiguous records of `channel_count` channels. */
INLINE void copy_all_channels(int size, intptr_t channel_count, bool deinterleaves, char *records,
                              char *planes, intptr_t plane_stride, intptr_t count) {
    MM_ASSERT(channel_count >= 2 && channel_count <= 4);
    FOR_UNROLLED (i, 3) {
        const channel_config config = {size, i + 2, i + 2, deinterleaves};
        if (channel_count == config.channel_count)
            copy_channels(config, records, planes, plane_stride, count);
    }
}

/* Each column of `src` is a record, and each row of `dst` a plane. */
INLINE void deinterleave_channels(int size, mm_matrix_view dst, mm_matrix_view src, intptr_t rows,
                                  intptr_t cols) {
    MM_ASSERT(mm_can_deinterleave(rows, src.col_stride, size));
    if (src.col_stride == rows * size)
        copy_all_channels(size, rows, true, src.data, dst.data, dst.row_stride, cols);
    else
        copy_channels((channel_config){size, 3, 4, true}, src.data, dst.data, dst.row_stride, cols);
}

/* Each column of `src` is a plane, and each row of `dst` a record. */
INLINE void interleave_channels(int size, mm_matrix_view dst, mm_matrix_view src, intptr_t rows,
                                intptr_t cols) {
    copy_all_channels(size, cols, false, dst.data, src.data, src.col_stride, rows);
}

#endif
