#include "ops/window_blocks/slide.h"

enum { ENTRIES_PER_POLL = 1 << 16 };

void mm_add_counts(mm_planes dst, mm_planes a, mm_planes b, intptr_t count) {
    uint32_t *restrict sums = (uint32_t *)dst.data[PLANE_VALUES];
    const uint32_t *a_counts = (const uint32_t *)a.data[PLANE_VALUES];
    const uint32_t *b_counts = (const uint32_t *)b.data[PLANE_VALUES];
    for (intptr_t i = 0; i < count; i++)
        sums[i] = (a_counts[i] + b_counts[i]) | (a_counts[i] & MM_COUNT_FLAG);
}

mm_planes mm_get_free_buffer(const mm_slider *slider, mm_planes a, mm_planes b) {
    const mm_planes *buffer = slider->buffers;
    while (buffer->data[PLANE_VALUES] == a.data[PLANE_VALUES] ||
           buffer->data[PLANE_VALUES] == b.data[PLANE_VALUES])
        buffer++;
    return *buffer;
}

INLINE mm_planes advance_planes(const mm_slider *slider, mm_planes planes, intptr_t entry_count) {
    for (int plane = 0; plane < PLANE_COUNT; plane++) {
        if (slider->sizes[plane]) planes.data[plane] += entry_count * slider->sizes[plane];
    }
    return planes;
}

/* Combines a[i] with b[i + shift] into a buffer that is neither `a` nor `src`. */
static mm_planes combine_shifted(const mm_slider *slider, mm_planes src, mm_planes a, mm_planes b,
                                 intptr_t shift, intptr_t count) {
    const mm_planes dst = mm_get_free_buffer(slider, src, a);
    for (intptr_t done = 0, batch; done < count; done += batch) {
        batch = MIN(count - done, ENTRIES_PER_POLL);
        if (!mm_should_continue(slider->runner, slider->thread, batch)) break;
        slider->combine(advance_planes(slider, dst, done), advance_planes(slider, a, done),
                        advance_planes(slider, b, done + shift), batch);
    }
    return dst;
}

mm_planes mm_slide_by_doubling(const mm_slider *slider, mm_planes src, intptr_t count,
                               intptr_t size, intptr_t stride) {
    mm_planes result = src;
    for (int bit = 62 - __builtin_clzll(size); bit >= 0; bit--) {
        const intptr_t shift = (size >> (bit + 1)) * stride;
        result = combine_shifted(slider, src, result, result, shift, count + stride - 2 * shift);
        if (size >> bit & 1)
            result = combine_shifted(slider, src, result, src, 2 * shift, count - 2 * shift);
    }
    return result;
}
