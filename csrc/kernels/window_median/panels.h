/* Medians of complete windows by the network of a panel, with adjacent panels in adjacent lanes. */
#ifndef MM_KERNELS_WINDOW_MEDIAN_PANELS_H
#define MM_KERNELS_WINDOW_MEDIAN_PANELS_H

#include "kernels/window_median/network.h"

INLINE void load_panel(select_key *wires, const select_key *keys, const mm_panel_args *args) {
    const mm_panel_shape shape = args->network->shape;
    for (int section = 0; section < mm_count_panel_sections(shape); section++) {
        for (int i = 0; i < shape.section_length; i++, wires += WIRE_LENGTH)
            copy_wire(wires, keys + args->section_offsets[i]);
        keys += args->section_stride;
    }
}

INLINE char *locate_wire(char *wires, uint32_t offset) {
    char *wire = wires + offset;
    simd_optimizer_barrier(wire);
    return wire;
}

INLINE void apply_panel_network(char *wires, const mm_panel_network *network) {
    const mm_panel_comparator *end = network->comparators + network->comparator_count;
    for (const mm_panel_comparator *comparator = network->comparators; comparator < end;
         comparator++) {
        compare_wires(locate_wire(wires, comparator->outputs[0]),
                      locate_wire(wires, comparator->outputs[1]),
                      locate_wire(wires, comparator->inputs[0]),
                      locate_wire(wires, comparator->inputs[1]), WIRE_VECTORS);
    }
}

INLINE void store_panel(const mm_median_planes *planes, intptr_t position, const select_key *wires,
                        const mm_panel_args *args) {
    const mm_panel_network *network = args->network;
    for (int w = 0; w < network->shape.window_count; w++, position += args->section_stride) {
        copy_wire((select_key *)planes->lower + position,
                  wires + network->middle_wires[w][0] / ELEM_SIZE);
        if (mm_has_upper_keys(planes))
            copy_wire((select_key *)planes->upper + position,
                      wires + network->middle_wires[w][1] / ELEM_SIZE);
    }
}

/* The last panels overlap those before them. */
NOINLINE void select_by_panels(const mm_median_planes *planes, const mm_panel_args *args_ptr) {
    const mm_panel_args args = *args_ptr;
    const intptr_t panel_stride = args.network->shape.window_count * args.section_stride;
    MM_ASSERT(planes->count >= panel_stride && !planes->valid_counts);
    for (intptr_t next = 0; next < planes->count; next += panel_stride) {
        const intptr_t begin = MIN(next, planes->count - panel_stride);
        for (intptr_t i = begin; i < begin + args.section_stride; i += WIRE_LENGTH) {
            load_panel(args.wires, (const select_key *)planes->keys + i, &args);
            apply_panel_network(args.wires, args.network);
            store_panel(planes, i, args.wires, &args);
        }
    }
}

#endif
