#include "kernels/window/untyped.h"

#include "state/fields.h"

typedef SIMD_VECTOR(int64_t) plane_vec;
typedef SIMD_VECTOR(uint64_t) uint64_vec;

#include "kernels/window/monoid.inc"

INLINE entry_vec merge_int64_add(entry_vec a, entry_vec b) {
    return (entry_vec){{a.planes[0] + b.planes[0]}};
}

DEFINE_MONOID(int64_add_monoid, merge_int64_add, 1, MERGE_ADDITIVE, 0);

void add_index_offset(int64_t *dst, const int64_t *src, intptr_t count, int64_t offset) {
    FOR_VECTORIZED_LONG (i, count) dst[i] = (int64_t)((uint64_t)src[i] + (uint64_t)offset);
}

#if !SIMD_IS_INTEGER_ONLY
INLINE double_vec to_doubles(plane_vec plane) { return simd_cast(double_vec, plane); }
INLINE plane_vec to_plane(double_vec doubles) { return simd_cast(plane_vec, doubles); }

INLINE entry_vec select_pair(SIMD_MASK(plane_vec) is_b_better, entry_vec a, entry_vec b) {
    FOR_UNROLLED (p, 2) a.planes[p] = simd_select(is_b_better, b.planes[p], a.planes[p]);
    return a;
}

INLINE entry_vec merge_pair_min(entry_vec a, entry_vec b) {
    const __auto_type wins_tie =
        simd_eq(b.planes[0], a.planes[0]) & simd_lt(b.planes[1], a.planes[1]);
    return select_pair(simd_lt(b.planes[0], a.planes[0]) | wins_tie, a, b);
}

INLINE entry_vec merge_ordered_pair_min(entry_vec a, entry_vec b) {
    return select_pair(simd_lt(b.planes[0], a.planes[0]), a, b);
}

INLINE entry_vec merge_int128_add(entry_vec a, entry_vec b) {
    const uint64_vec low = (uint64_vec)a.planes[0] + (uint64_vec)b.planes[0];
    const plane_vec carry =
        simd_select_or_zero(simd_lt(low, (uint64_vec)b.planes[0]), simd_splat(plane_vec, 1));
    return (entry_vec){{(plane_vec)low, a.planes[1] + b.planes[1] + carry}};
}

INLINE entry_vec merge_float_add(entry_vec a, entry_vec b) {
    plane_vec sum = to_plane(to_doubles(a.planes[0]) + to_doubles(b.planes[0]));
    simd_hide_cast(sum);
    return (entry_vec){{sum}};
}

/* The vector forms of `moments` and its functions in kernels/common/state_math.h. They leave
   squares that overflow as NaN, and the caller then repeats the call on scaled input. */
typedef struct {
    double_vec count, shift, sum, squares;
} moments_vec;

INLINE moments_vec to_moments(entry_vec entry) {
    return (moments_vec){to_doubles(entry.planes[0]), to_doubles(entry.planes[1]),
                         to_doubles(entry.planes[2]), to_doubles(entry.planes[3])};
}

INLINE moments_vec recenter_moments_vec(moments_vec m, double_vec shift) {
    const double_vec delta = m.shift - shift;
    const double_vec sum = simd_fma(m.count, delta, m.sum);
    return (moments_vec){m.count, shift, sum, simd_fma(delta, m.sum + sum, m.squares)};
}

/* For moments that have the same shift, unless `a` is empty. */
INLINE entry_vec add_moments(moments_vec a, moments_vec b) {
    return (entry_vec){{to_plane(a.count + b.count), to_plane(b.shift), to_plane(a.sum + b.sum),
                        to_plane(a.squares + b.squares)}};
}

INLINE double_vec select_if_zero(double_vec count, double_vec if_zero, double_vec otherwise) {
    return simd_select_doubles(simd_eq(to_plane(count), (plane_vec){0}), if_zero, otherwise);
}

/* Moves `b` to the shift of `a`, which needs no division. If that shift is an outlier, `squares`
   exceeds the m2 by a factor of up to the count, and so do its rounding errors. */
INLINE entry_vec merge_shifted_moments(entry_vec a_entry, entry_vec b_entry) {
    const moments_vec a = to_moments(a_entry), b = to_moments(b_entry);
    return add_moments(a, recenter_moments_vec(b, select_if_zero(a.count, b.shift, a.shift)));
}

/* Moves both to their joint mean, as Chan's merge does. */
INLINE entry_vec merge_centered_moments(entry_vec a_entry, entry_vec b_entry) {
    const moments_vec joint = to_moments(merge_shifted_moments(a_entry, b_entry));
    const double_vec divisor = select_if_zero(joint.count, simd_splat(double_vec, 1), joint.count);
    const double_vec mean = joint.shift + joint.sum / divisor;
    return add_moments(recenter_moments_vec(to_moments(a_entry), mean),
                       recenter_moments_vec(to_moments(b_entry), mean));
}

DEFINE_MONOID(pair_min_monoid, merge_pair_min, 2, MERGE_IDEMPOTENT, INT64_MAX, MM_NO_INDEX);
DEFINE_MONOID(ordered_pair_min_monoid, merge_ordered_pair_min, 2, MERGE_ORDERED, INT64_MAX,
              MM_NO_INDEX);
DEFINE_MONOID(int128_add_monoid, merge_int128_add, 2, MERGE_ADDITIVE, 0);
DEFINE_MONOID(float_add_monoid, merge_float_add, 1, MERGE_ADDITIVE, 0);
DEFINE_MONOID(moments_monoid, merge_shifted_moments, 4, MERGE_ADDITIVE, 0);
DEFINE_MONOID(centered_moments_monoid, merge_centered_moments, 4, MERGE_ADDITIVE, 0);
#endif
