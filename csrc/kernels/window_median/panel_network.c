/* The method of Adams, "Fast median filters using separable sorting networks" (2021). The sections
   that all windows contain are sorted once. Each half of the panel then merges in the sections that
   all of its own windows contain, and so on. After each merge, the keys that can no longer reach
   the middle are dropped, so the lists shrink as fast as the halves multiply.

   The network is first built on *values*, which are written once, and then packed into wires. */
#include "kernels/window_median/panel_network.h"

#include <stdlib.h>

typedef uint32_t value;

#define NO_READER UINT32_MAX
#define NO_WIRE UINT32_MAX

/* Values in ascending order of their keys. */
typedef struct {
    value *values;
    int count, stride;
} sorted_list;

typedef struct {
    mm_panel_network *network;
    int input_count;
    /* For each value, a linked list of the comparators that have it as their first input. */
    uint32_t *first_readers, *next_readers;
    value *stack_top; /* for the lists */
} network_builder;

/* Halves of a panel sort some of the same sections, so this reuses an equal comparator. */
static void compare_values(network_builder *builder, value *outputs, value a, value b) {
    mm_panel_network *network = builder->network;
    uint32_t index = builder->first_readers[a];
    while (index != NO_READER && network->comparators[index].inputs[1] != b)
        index = builder->next_readers[index];
    if (index == NO_READER) {
        index = network->comparator_count++;
        const value minimum = builder->input_count + 2 * index;
        network->comparators[index] = (mm_panel_comparator){{a, b}, {minimum, minimum + 1}};
        builder->first_readers[minimum] = builder->first_readers[minimum + 1] = NO_READER;
        builder->next_readers[index] = builder->first_readers[a];
        builder->first_readers[a] = index;
    }
    memcpy(outputs, network->comparators[index].outputs, 2 * sizeof *outputs);
}

static sorted_list push_list(network_builder *builder, int count) {
    builder->stack_top += count;
    return (sorted_list){builder->stack_top - count, count, 1};
}

static sorted_list take_alternate_values(sorted_list list, int first) {
    return (sorted_list){list.values + first * list.stride, (list.count + 1 - first) / 2,
                         2 * list.stride};
}

/* Batcher's odd-even merge. It leaves only its result on the stack. */
static sorted_list merge_lists(network_builder *builder, sorted_list a, sorted_list b) {
    const sorted_list merged = push_list(builder, a.count + b.count);
    if (a.count == 0 || b.count == 0) {
        const sorted_list list = a.count ? a : b;
        for (int i = 0; i < list.count; i++) merged.values[i] = list.values[i * list.stride];
    } else if (merged.count == 2) {
        compare_values(builder, merged.values, a.values[0], b.values[0]);
    } else {
        const sorted_list even =
            merge_lists(builder, take_alternate_values(a, 0), take_alternate_values(b, 0));
        const sorted_list odd =
            merge_lists(builder, take_alternate_values(a, 1), take_alternate_values(b, 1));
        const sorted_list longer = even.count > odd.count ? even : odd;
        merged.values[0] = even.values[0];
        merged.values[merged.count - 1] = longer.values[longer.count - 1];
        for (int i = 0; i < MIN(odd.count, even.count - 1); i++)
            compare_values(builder, merged.values + 2 * i + 1, odd.values[i], even.values[i + 1]);
        builder->stack_top = even.values;
    }
    return merged;
}

/* Sorts `count` inputs from `first` on. It splits them between sections where it can. */
static sorted_list sort_inputs(network_builder *builder, int first, int count) {
    const sorted_list sorted = push_list(builder, count);
    if (count <= 1) {
        if (count) sorted.values[0] = first;
        return sorted;
    }
    const int section_length = builder->network->shape.section_length;
    const int unit = count > section_length ? section_length : 1;
    const int split = count / unit / 2 * unit;
    const sorted_list front = sort_inputs(builder, first, split);
    const sorted_list back = sort_inputs(builder, first + split, count - split);
    memcpy(sorted.values, merge_lists(builder, front, back).values, count * sizeof(value));
    builder->stack_top = front.values;
    return sorted;
}

/* The keys, among those that some windows share, that may be in the middle of one. */
typedef struct {
    sorted_list list;
    int first_rank;    /* of list.values[0], among the shared keys */
    int missing_count; /* the other keys of each window */
} median_candidates;

static median_candidates add_sections(network_builder *builder, median_candidates candidates,
                                      int first_section, int section_count) {
    const mm_panel_shape shape = builder->network->shape;
    const int length = shape.size * shape.section_length;
    const sorted_list added = sort_inputs(builder, first_section * shape.section_length,
                                          section_count * shape.section_length);
    sorted_list list = merge_lists(builder, candidates.list, added);
    const int missing_count = candidates.missing_count - added.count;
    const int first_rank = MAX((length - 1) / 2 - missing_count, 0);
    list.count = MIN(candidates.first_rank + list.count, length / 2 + 1) - first_rank;
    list.values += first_rank - candidates.first_rank;
    return (median_candidates){list, first_rank, missing_count};
}

/* Completes the windows in [begin, end), whose shared sections are in `candidates`. */
static void complete_windows(network_builder *builder, median_candidates candidates, int begin,
                             int end) {
    mm_panel_network *network = builder->network;
    if (end - begin == 1) {
        network->middle_wires[begin][0] = candidates.list.values[0];
        network->middle_wires[begin][1] = candidates.list.values[candidates.list.count - 1];
        return;
    }
    value *const stack_top = builder->stack_top;
    const int split = (begin + end) / 2;
    complete_windows(builder, add_sections(builder, candidates, split - 1, end - split), begin,
                     split);
    builder->stack_top = stack_top;
    complete_windows(builder,
                     add_sections(builder, candidates, begin + network->shape.size, split - begin),
                     split, end);
}

/* ---- From values to wires ---- */

typedef struct {
    uint32_t *wires; /* by value */
    uint32_t *free_wires;
    int free_count, wire_count, input_count, wire_bytes;
} wire_allocator;

/* An input has the wire of its own number, which nothing else uses. */
static uint32_t assign_wire(wire_allocator *allocator, value v) {
    if (v < (value)allocator->input_count) return v * allocator->wire_bytes;
    if (allocator->wires[v] == NO_WIRE)
        allocator->wires[v] = allocator->free_count
                                  ? allocator->free_wires[--allocator->free_count]
                                  : (uint32_t)allocator->wire_count++ * allocator->wire_bytes;
    return allocator->wires[v];
}

/* Going backward, a value takes a wire from its last reader to its writer, and a comparator with no
   reader is removed. */
static void assign_wires(network_builder *builder, int wire_bytes) {
    mm_panel_network *network = builder->network;
    const int input_count = builder->input_count;
    wire_allocator allocator = {
        builder->first_readers, builder->next_readers, 0, input_count, input_count, wire_bytes};
    for (int v = 0; v < input_count + 2 * network->comparator_count; v++)
        allocator.wires[v] = NO_WIRE;
    for (int w = 0; w < network->shape.window_count; w++)
        for (int i = 0; i < 2; i++)
            network->middle_wires[w][i] = assign_wire(&allocator, network->middle_wires[w][i]);

    mm_panel_comparator *const end = network->comparators + network->comparator_count;
    mm_panel_comparator *first_kept = end;
    for (int index = network->comparator_count - 1; index >= 0; index--) {
        mm_panel_comparator comparator = network->comparators[index];
        value *inputs = comparator.inputs, *outputs = comparator.outputs;
        if (allocator.wires[outputs[0]] == NO_WIRE && allocator.wires[outputs[1]] == NO_WIRE)
            continue;
        for (int i = 0; i < 2; i++) outputs[i] = assign_wire(&allocator, outputs[i]);
        for (int i = 0; i < 2; i++) allocator.free_wires[allocator.free_count++] = outputs[i];
        for (int i = 0; i < 2; i++) inputs[i] = assign_wire(&allocator, inputs[i]);
        *--first_kept = comparator;
    }
    network->comparators = first_kept;
    network->comparator_count = (int)(end - first_kept);
    network->wire_count = allocator.wire_count;
}

mm_panel_network *mm_build_panel_network(mm_panel_shape shape, int wire_bytes) {
    MM_ASSERT(shape.window_count >= 1 && shape.window_count <= shape.size);
    const int length = shape.size * shape.section_length;
    const int input_count = mm_count_panel_sections(shape) * shape.section_length;
    MM_ASSERT(length <= MM_MAX_PANEL_WINDOW_LENGTH);
    /* No shape of such a length needs half of these comparators, or of this stack. */
    const size_t log2_length = 32 - __builtin_clz(length);
    const size_t capacity = 2 * length * log2_length * log2_length;
    const size_t value_count = input_count + 2 * capacity;
    const size_t stack_count = 16 * length + 64;
    mm_panel_network *network =
        malloc(sizeof *network + capacity * sizeof(mm_panel_comparator) +
               (2 * shape.window_count + 2 * value_count + stack_count) * sizeof(value));
    if (!network) return NULL;
    *network = (mm_panel_network){shape, .comparators = (mm_panel_comparator *)(network + 1)};
    network->middle_wires = (uint32_t (*)[2])(network->comparators + capacity);
    uint32_t *readers = (uint32_t *)(network->middle_wires + shape.window_count);
    network_builder builder = {network, input_count, readers, readers + value_count,
                               readers + 2 * value_count};
    for (int v = 0; v < input_count; v++) builder.first_readers[v] = NO_READER;

    const median_candidates shared =
        add_sections(&builder, (median_candidates){push_list(&builder, 0), 0, length},
                     shape.window_count - 1, shape.size - shape.window_count + 1);
    complete_windows(&builder, shared, 0, shape.window_count);
    MM_ASSERT((size_t)network->comparator_count <= capacity);
    assign_wires(&builder, wire_bytes);
    return network;
}
