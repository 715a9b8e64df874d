/* The shortest path: contiguous rows with no options, whose results one kernel writes. */
#include "ops/reduce/single_tile.h"

enum { NO_KERNEL = KERNEL_ID_COUNT };

/* The one kernel that writes the results of these outputs, or NO_KERNEL. */
NOINLINE int find_direct_kernel(const mm_isa *isa, mm_type type, const mm_outputs *outputs) {
    const mm_input input = {.type = type};
    const mm_requirements requirements = mm_get_requirements(isa, &input, outputs, false, 1);
    const mm_kernel_set kernels = mm_get_direct_kernels(requirements.kernels);
    return kernels && !(kernels & (kernels - 1)) ? __builtin_ctzll(kernels) : NO_KERNEL;
}

/* The same for one or two outputs, memoized. Every ISA has the same kernels for direct ops. */
INLINE int get_direct_kernel(const mm_isa *isa, mm_type type, const mm_outputs *outputs) {
    static _Atomic uint8_t ids_plus_one[MM_TYPE_COUNT][MM_OP_COUNT][MM_OP_COUNT];
    _Atomic uint8_t *entry =
        &ids_plus_one[type][outputs->items[0].op][outputs->items[outputs->count - 1].op];
    int id = atomic_load_explicit(entry, memory_order_relaxed) - 1;
    if (id < 0) {
        id = find_direct_kernel(isa, type, outputs);
        atomic_store_explicit(entry, (uint8_t)(id + 1), memory_order_relaxed);
    }
    return id;
}

bool mm_try_reduce_contiguous(mm_type type, const char *data, intptr_t rows, intptr_t cols,
                              const mm_outputs *outputs) {
    MM_ASSERT(rows <= MM_MAX_CONTIGUOUS_ROWS && cols > 0 && outputs->count <= 2);
    const mm_isa *isa = mm_get_active_isa();
    const mm_reduce_kernels *table =
        mm_select_kernels_for_width(mm_get_reduce_kernels(isa, type), cols);
    mm_direct_output direct;
    mm_init_direct_output(&direct, outputs);
    for (int i = 0; i < outputs->count; i++)
        mm_add_direct_result(&direct, outputs->items[i].op, outputs->items[i].array.data);
    if (direct.ops & ~table->direct_ops[FILTER_NONE]) return false;

    _Alignas(CACHE_LINE) char scratch[MM_SCRATCH_BYTES(MM_MAX_CONTIGUOUS_ROWS)];
    mm_reduce_args args;
    mm_init_tile_args(&args, data, cols * mm_get_type_size(type), rows, cols, (mm_filter){0}, true);
    args.direct = &direct;
    args.scratch = scratch;
    const int id = get_direct_kernel(isa, type, outputs);
    if (id == NO_KERNEL || !mm_is_within_limit(table, id, &args)) return false;
    if (!mm_needs_fp_env(table, BIT(id), &args)) {
        table->kernels[id][FILTER_NONE](&args);
        return !direct.has_overflowed;
    }
    const mm_fp_env fp_env = mm_enter_fp_env();
    table->kernels[id][FILTER_NONE](&args);
    const unsigned fp_exceptions = mm_get_tile_fp_exceptions(type, BIT(id));
    mm_leave_fp_env(fp_env);
    return !direct.has_overflowed && !fp_exceptions;
}
