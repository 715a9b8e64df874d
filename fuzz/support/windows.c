#include "support/windows.h"

#include "support/elements.h"
#include "support/generate.h"

enum { MAX_VISITED_ELEMENTS = 1 << 18, MIN_WINDOW_CAPACITY = 4 };

/* As the binding does, this drops the padding that changes no window. */
static mm_window_axis generate_window_axis(intptr_t length, intptr_t max_size) {
    const intptr_t size_limit = MIN(2 * length + 1, generate_rare_event(3) ? max_size : 5);
    const intptr_t size = 1 + generate_integer(MIN(size_limit, max_size));
    const intptr_t step = generate_rare_event(3) ? 1 + generate_integer(2 * size) : 1;
    const intptr_t before = generate_integer(2) ? generate_integer(size) : 0;
    const intptr_t after = generate_integer(2) ? generate_integer(size) : 0;
    if (length == 0 || length + before + after < size)
        return (mm_window_axis){.size = length + 1, .step = 1};
    mm_window_axis windows = {.step = MIN(step, length)};
    windows.count = (length + before + after - size) / step + 1;
    const intptr_t last_start = MAX((windows.count - 1) * step - before, 0);
    windows.before = (windows.count - 1) * windows.step - last_start;
    windows.size = windows.before + MIN(size - before, length);
    return windows;
}

void generate_windows(window_set *windows, const mm_input *input) {
    const intptr_t element_count = count_elements(input->ndim, input->shape, UINT64_MAX);
    const intptr_t capacity =
        MAX(MAX_VISITED_ELEMENTS / MAX(element_count, 1), MIN_WINDOW_CAPACITY);
    intptr_t max_size = capacity;
    for (int axis = 0; axis < input->ndim; axis++) windows->result_shape[axis] = input->shape[axis];
    FOR_EACH_BIT (axis, input->axes) {
        windows->geometry[axis] = generate_window_axis(input->shape[axis], max_size);
        windows->result_shape[axis] = windows->geometry[axis].count;
        max_size = MAX(max_size / windows->geometry[axis].size, 1);
    }
    windows->count = count_elements(input->ndim, windows->result_shape, input->axes);
    windows->indices = allocate(capacity * sizeof *windows->indices);
}

intptr_t list_window_elements(window_set *windows, const mm_input *input, intptr_t position) {
    intptr_t *indices = windows->indices;
    intptr_t count = 1;
    intptr_t stride = 1;
    indices[0] = 0;
    for (int axis = input->ndim - 1; axis >= 0; axis--) {
        if (!mm_is_reduced(input, axis)) continue;
        const mm_window_axis *window = &windows->geometry[axis];
        const intptr_t start = position % window->count * window->step - window->before;
        const intptr_t begin = MAX(start, 0);
        const intptr_t length = MIN(start + window->size, input->shape[axis]) - begin;
        for (intptr_t i = count * length - 1; i >= 0; i--)
            indices[i] = indices[i % count] + (begin + i / count) * stride;
        position /= window->count;
        count *= length;
        stride *= input->shape[axis];
    }
    return count;
}
