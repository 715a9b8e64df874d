/* The part of the SIMD API that the compiler's vector extensions provide on every ISA. Include
   simd/simd.h, which defines SIMD_BYTES, and not this file. */
#ifndef MM_SIMD_VECTOR_H
#define MM_SIMD_VECTOR_H

#include "base/macros.h"

#define SIMD_IS_SCALAR (SIMD_BYTES == 0)

/* The number of lanes of `size` bytes in a vector. */
#define SIMD_LANES(size) (SIMD_IS_SCALAR ? 1 : SIMD_BYTES / (int)(size))

/* The vector type whose lanes have the type `lane`. */
#define SIMD_VECTOR(lane) lane __attribute__((vector_size(sizeof(lane) * SIMD_LANES(sizeof(lane)))))

/* A double_vec takes simd_get_lane in place of a subscript, and simd_cast in place of a cast,
   because in the scalar ISA it is a plain double. */
#ifdef ISA_scalar
#define SIMD_SUBSCRIPTABLE(v) _Generic(v, double: (double *)NULL, default: v)
#define simd_get_lane(v, i) _Generic(v, double: v, default: SIMD_SUBSCRIPTABLE(v)[i])
#define simd_cast(type, v) \
    __extension__({ \
        const __auto_type cast_ = (v); \
        simd_load(__typeof__(+(type){0}), &cast_); \
    })
#else
#define simd_get_lane(v, i) (v)[i]
#define simd_cast(type, v) ((type)(v))
#endif

/* The size and the signedness of the lanes of the vector `v`. */
#define SIMD_SIZE(v) ((int)sizeof(simd_get_lane(v, 0)))
#define SIMD_SIGNED(v) ((__typeof__((v)[0]))-1 < 1)

/* One of four types, selected by the lane size of the vector type `type`. */
#define SIMD_BY_SIZE(type, type1, type2, type4, type8) \
    __typeof__(_Generic((char (*)[SIMD_SIZE((type){0})])0, \
                   char (*)[1]: (type1){0}, \
                   char (*)[2]: (type2){0}, \
                   char (*)[4]: (type4){0}, \
                   char (*)[8]: (type8){0}))

/* Calls an isa_ function on the raw bytes of `a` and `b`. The result has the type of `a`. */
#define SIMD_BINARY(function, a, b, ...) \
    ((__typeof__(a))function((isa_raw)(a), (isa_raw)(b), __VA_ARGS__))

#if defined(__clang__)
#define UNROLL_FULLY _Pragma("clang loop unroll(full)")
#define UNROLL_VECTORS _Pragma("clang loop interleave_count(4)")
#define IGNORE_ALIASING
#else
#define UNROLL_FULLY _Pragma("GCC unroll 64")
#define UNROLL_VECTORS _Pragma("GCC unroll 4")
#define IGNORE_ALIASING _Pragma("GCC ivdep")
#endif

/* A loop with a constant `count`, fully unrolled so that the arrays it indexes become registers. */
#define FOR_UNROLLED(i, count) UNROLL_FULLY for (int i = 0; i < (count); i++)

/* A loop whose iterations are independent, which the compiler vectorizes. */
#define FOR_VECTORIZED(i, count) IGNORE_ALIASING for (intptr_t i = 0; i < (count); i++)

/* The same, for a long loop whose body is as short as the loop's own instructions. */
#define FOR_VECTORIZED_LONG(i, count) UNROLL_VECTORS FOR_VECTORIZED (i, count)

/* Unaligned loads and stores, of a vector or a scalar. */
#define simd_load(type, address) \
    __extension__({ \
        type loaded_; \
        memcpy(&loaded_, address, sizeof loaded_); \
        loaded_; \
    })
#define simd_store(address, v) \
    __extension__({ \
        __auto_type stored_ = (v); \
        memcpy(address, &stored_, sizeof stored_); \
    })

#define SIMD_LOAD_EACH(v, address, count) \
    FOR_UNROLLED (each_, count) \
    (v)[each_] = simd_load(__typeof__((v)[0]), (const char *)(address) + each_ * sizeof(v)[0])
#define SIMD_STORE_EACH(address, v, count) \
    FOR_UNROLLED (each_, count) simd_store((char *)(address) + each_ * sizeof(v)[0], (v)[each_])

#define simd_splat(type, x) ((__typeof__(simd_get_lane((type){0}, 0)))(x) - (type){0})

/* Lane i of the result is lane indices[i] of `v`. `indices` must be a constant. */
#if defined(__clang__) || defined(ISA_scalar)
#define simd_permute(v, indices) \
    __extension__({ \
        __auto_type permuted_ = (v); \
        FOR_UNROLLED (lane_, (int)sizeof(v) / SIMD_SIZE(v)) \
            permuted_[lane_] = (v)[(indices)[lane_]]; \
        permuted_; \
    })
#else
#define simd_permute(v, indices) __builtin_shuffle(v, indices)
#endif

/* An optimizer barrier for a pointer or a counter. GCC would otherwise derive an induction variable
   from `x` for each access, which costs a short loop more to set up than to run. */
#define simd_optimizer_barrier(x) __asm__("" : "+r"(x))

/* The result of simd_fmin(a, b) and simd_fmax(a, b) where an operand is NaN. */
typedef enum {
    NAN_PROPAGATE, /* some NaN */
    NAN_IGNORE,    /* the other operand; a NaN in `a` must be quiet, and negative for simd_fmax */
    NAN_UNSPECIFIED,
} simd_nan_rule;

#endif
