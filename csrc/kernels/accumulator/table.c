/* The accumulator kernels of one ISA tier and element type: see kernels/accumulator/kernels.h. */
#include "kernels/common/table.h"
#include "kernels/accumulator/kernels.h"
#include "kernels/common/convert.h"
#include "kernels/common/order_key.h"

#define HAS_INT_SUMS (IS_INTEGER && ELEM_BITS <= 32) /* wider elements need 128 bits */
#define HAS_NARROW_SUMS (IS_INTEGER && ELEM_BITS <= 16)
#define HAS_MOMENTS (IS_FLOAT || (IS_INTEGER && !HAS_NARROW_SUMS))

/* A loop of one vector keeps too few cache misses in flight. Clang interleaves vectors
   by itself. */
#if defined(__clang__)
#define INTERLEAVE_VECTORS
#else
#define INTERLEAVE_VECTORS _Pragma("GCC unroll 4")
#endif

/* Defines a frame kernel that sets each entry to combine(entry, transform(element)). */
#define DEFINE_FRAME_KERNEL(name, entry_type, combine, transform) \
    NOINLINE void name(void *field, void *companions, const char *frame, intptr_t count) { \
        MM_ASSERT(!companions); \
        entry_type *entries = field; \
        const unaligned_elem *elements = (const unaligned_elem *)frame; \
        INTERLEAVE_VECTORS \
        FOR_VECTORIZED (i, count) { \
            const entry_type term = (entry_type)transform(normalize_bool(elements[i])); \
            entries[i] = combine(entries[i], term); \
        } \
    }

#define ADD(a, b) ((a) + (b))

DEFINE_FRAME_KERNEL(add_min_keys, elem, MIN, to_min_key)
DEFINE_FRAME_KERNEL(add_max_keys, elem, MAX, to_max_key)

#if IS_FLOAT
DEFINE_FRAME_KERNEL(add_uncompensated_sums, double, ADD, to_double)

static void add_float_sums(void *field, void *companions, const char *frame, intptr_t count) {
    if (!companions) {
        add_uncompensated_sums(field, NULL, frame, count);
        return;
    }
    double *sums = field;
    double *errors = companions;
    const unaligned_elem *elements = (const unaligned_elem *)frame;
    FOR_VECTORIZED (i, count) add_compensated(&sums[i], &errors[i], to_double(elements[i]));
}
#endif

#if HAS_MOMENTS
static void add_moments(mm_state state, const char *frame, intptr_t count, bool should_recenter) {
    const moment_arrays arrays = get_moment_arrays(state);
    const unaligned_elem *elements = (const unaligned_elem *)frame;
    if (should_recenter) {
        FOR_VECTORIZED (i, count) {
            const double shift = to_double(elements[i]);
            const double deviation = compute_deviation(elements[i], shift);
            const moments element_moments = {1, shift, deviation, deviation * deviation};
            store_moments(arrays, i, merge_moments(load_moments(arrays, i), element_moments));
        }
        return;
    }
    FOR_VECTORIZED (i, count) {
        const double deviation = compute_deviation(elements[i], arrays.shift[i]);
        arrays.count[i] += 1;
        arrays.sum[i] += deviation;
        arrays.squares[i] += deviation * deviation;
    }
}
#endif

/* The entries are unsigned, so that those of a corrupt pickle wrap around. */
#if HAS_INT_SUMS
DEFINE_FRAME_KERNEL(add_sums_64, uint64_t, ADD, +)
#elif IS_INTEGER
static void add_sums_128(void *field, void *companions, const char *frame, intptr_t count) {
    MM_ASSERT(companions);
    uint64_t *low_halves = field;
    int64_t *high_halves = companions;
    const unaligned_elem *elements = (const unaligned_elem *)frame;
    FOR_VECTORIZED (i, count) {
        const int64_t sign_extension = IS_SIGNED ? (int64_t)elements[i] >> 63 : 0;
        add_int128(&low_halves[i], &high_halves[i], (uint64_t)elements[i], sign_extension);
    }
}
#endif

#if HAS_NARROW_SUMS
INLINE uint32_t compute_square(elem x) { return (uint32_t)x * (uint32_t)x; }

DEFINE_FRAME_KERNEL(add_sums_16, uint16_t, ADD, +)
DEFINE_FRAME_KERNEL(add_sums_32, uint32_t, ADD, +)
DEFINE_FRAME_KERNEL(add_squares_32, uint32_t, ADD, compute_square)
DEFINE_FRAME_KERNEL(add_squares_64, uint64_t, ADD, compute_square)

#define CONVERT_ENTRIES(dst_type, src_type) \
    FOR_VECTORIZED (i, count) ((dst_type *)dst)[i] = (dst_type)((const src_type *)src)[i]

static void widen_sums(int64_t *dst, const void *src, mm_field field, int width, intptr_t count) {
    MM_ASSERT(width == 2 || width == 4);
    const bool is_signed = IS_SIGNED && field == MM_FIELD_INT_SUM;
    if (is_signed && width == 2) CONVERT_ENTRIES(int64_t, int16_t);
    else if (is_signed) CONVERT_ENTRIES(int64_t, int32_t);
    else if (width == 2) CONVERT_ENTRIES(int64_t, uint16_t);
    else CONVERT_ENTRIES(int64_t, uint32_t);
}

static void narrow_sums(void *dst, const int64_t *src, int width, intptr_t count) {
    MM_ASSERT(width == 2 || width == 4);
    if (width == 2) CONVERT_ENTRIES(uint16_t, int64_t);
    else CONVERT_ENTRIES(uint32_t, int64_t);
}
#endif

const mm_accumulator_kernels KERNEL_TABLE(accumulator) = {
    .add_frame[MM_FIELD_MIN_KEY][__builtin_ctz(ELEM_SIZE)] = add_min_keys,
    .add_frame[MM_FIELD_MAX_KEY][__builtin_ctz(ELEM_SIZE)] = add_max_keys,
#if IS_FLOAT
    .add_frame[MM_FIELD_FLOAT_SUM][3] = add_float_sums,
    .companions = MM_FIELD_BIT(FLOAT_SUM_ERROR),
#elif HAS_NARROW_SUMS
    .add_frame[MM_FIELD_INT_SUM] = {NULL, add_sums_16, add_sums_32, add_sums_64},
    .add_frame[MM_FIELD_INT_SQUARES] = {NULL, NULL, add_squares_32, add_squares_64},
    .widen = widen_sums,
    .narrow = narrow_sums,
#elif HAS_INT_SUMS
    .add_frame[MM_FIELD_INT_SUM][3] = add_sums_64,
#elif IS_INTEGER
    .add_frame[MM_FIELD_INT_SUM][3] = add_sums_128,
    .companions = MM_FIELD_BIT(INT_SUM_HI),
#endif
#if HAS_MOMENTS
    .add_moments = add_moments,
#endif
};
