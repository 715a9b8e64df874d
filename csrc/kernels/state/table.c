/* The state kernels of one ISA tier and element type. */
#include "kernels/state/finalize.h"
#include "kernels/state/merge.h"

#if !IS_FLOAT
INLINE bool clamp_int128(unaligned_elem *dst, const uint64_t *low, const int64_t *high,
                         intptr_t count, bool has_high) {
    const elem lowest = IS_TIME ? ELEM_MIN + 1 : ELEM_MIN; /* a sum must not become NaT */
    uint64_t all_overflow_bits = 0;
    FOR_VECTORIZED (i, count) {
        const elem x = (elem)low[i];
        const int64_t upper = has_high ? high[i] : (int64_t)low[i] >> 63;
        const int64_t expected_upper = IS_SIGNED ? (int64_t)x >> 63 : 0;
        const uint64_t overflow_bits =
            (low[i] ^ (uint64_t)x) | (uint64_t)(upper ^ expected_upper) | is_nan(x);
        dst[i] = !overflow_bits ? x : upper < 0 ? lowest : ELEM_MAX;
        all_overflow_bits |= overflow_bits;
    }
    return all_overflow_bits != 0;
}

static bool convert_from_int128(char *dst, const uint64_t *low, const int64_t *high,
                                intptr_t count) {
    return high ? clamp_int128((unaligned_elem *)dst, low, high, count, true)
                : clamp_int128((unaligned_elem *)dst, low, NULL, count, false);
}
#endif

const mm_state_kernels KERNEL_TABLE(state) = {
    .nan = (uelem)ELEM_NAN,
    .init = init_state,
    .merge = merge_states,
    .find_empty_slices = find_empty_slices,
    .finalize =
        {
#define MM_OP(id, name, ...) [MM_##id] = finalize_##name,
#include "minmax/ops.def"
        },
#if IS_FLOAT
    .from_doubles = convert_from_doubles,
#else
    .from_int128 = convert_from_int128,
#endif
};
