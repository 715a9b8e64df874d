/* The N-D iterator: the axes of an input as few and long dimensions in memory order. It knows
   nothing of what is computed. */
#ifndef MM_ITER_ITER_H
#define MM_ITER_ITER_H

#include "base/dtype.h"
#include "kernels/copy/kernels.h"
#include "minmax/ops.h"

/* What advances with the loops. OPERAND_INDEX is no array: its offset is the logical index of the
   element, which makes an argmin correct in any order of traversal. */
enum {
    OPERAND_DATA,
    OPERAND_INDEX,
    OPERAND_OUT,
    OPERAND_MASK,
    OPERAND_COUNT = OPERAND_MASK + MM_MAX_MASKS
};

enum { MM_MAX_DIMS = MM_MAX_AXES + 2 }; /* see mm_append_unit_dim() */

typedef enum {
    ROLE_OUTPUT,  /* each coordinate belongs to other slices */
    ROLE_REDUCED, /* its elements belong to one slice, and may be read in any order */
    ROLE_ORDERED, /* one axis as it is: never reversed, coalesced or dropped */
} mm_dim_role;

typedef struct {
    int64_t strides[OPERAND_COUNT];
    intptr_t length;
    int axis; /* of the input; the innermost one, if several were coalesced */
    mm_dim_role role;
} mm_dim;

typedef struct {
    const mm_input *input;
    const mm_copy_kernels *copy_kernels;
    uint64_t ordered_axes; /* a subset of input->axes; the rest of those are ROLE_REDUCED */
    bool tracks_indices;   /* otherwise the strides of OPERAND_INDEX are 0 */

    mm_array out; /* optional: a second array with the input's shape */
    int out_size;

    /* The strides of the arrays that have an entry for each slice, such as the outputs. Output
       dimensions are coalesced only where these allow it too. */
    int slice_array_count;
    const intptr_t *slice_strides[MM_MAX_OUTPUTS];
} mm_iter_params;

/* A position: the offset of each operand from its `data`. */
typedef struct {
    int64_t offsets[OPERAND_COUNT];
} mm_cursor;

typedef struct {
    const mm_input *input;
    const mm_copy_kernels *copy_kernels;
    mm_array out;
    int element_size, out_size; /* of an element of the input and of `out`, in bytes */

    intptr_t slice_count;      /* the product of the output axes */
    intptr_t reduction_length; /* the product of the other axes */
    mm_cursor origin;          /* where every dimension has coordinate 0 */
    uint64_t reversed_axes;    /* those that are traversed from their last coordinate */
    const char *data_end;      /* just past the input's highest byte */

    int ndim;
    mm_dim dims[MM_MAX_DIMS]; /* innermost first; only ordered ones have a length below 2 */
} mm_iter;

/* Starts the parameters with no ordered axis, no indices and no other arrays. */
INLINE void mm_init_iter_params(mm_iter_params *params, const mm_input *input,
                                const mm_copy_kernels *copy_kernels) {
    params->input = input;
    params->copy_kernels = copy_kernels;
    params->ordered_axes = 0;
    params->tracks_indices = false;
    params->out = (mm_array){NULL, NULL};
    params->out_size = 0;
    params->slice_array_count = 0;
}

/* An array with NULL data is ignored. */
INLINE void mm_add_slice_array(mm_iter_params *params, mm_array array) {
    MM_ASSERT(!array.data || params->slice_array_count < MM_MAX_OUTPUTS);
    if (array.data) params->slice_strides[params->slice_array_count++] = array.strides;
}

/* Sorts the axes by stride, reverses those with a negative one, and coalesces adjacent ones. */
void mm_init_iter(mm_iter *iter, const mm_iter_params *params);

/* Adds a dimension of length 1, at most twice, for a tile that needs one. Returns its index. */
INLINE int mm_append_unit_dim(mm_iter *iter, mm_dim_role role) {
    MM_ASSERT(iter->ndim < MM_MAX_DIMS);
    iter->dims[iter->ndim] = (mm_dim){.length = 1, .role = role};
    return iter->ndim++;
}

INLINE void mm_advance_cursor(mm_cursor *cursor, const mm_dim *dim, intptr_t step_count) {
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
        cursor->offsets[operand] += step_count * dim->strides[operand];
}

/* For an array with an entry for each slice: its stride along `dim`, whose length is above 1 unless
   it is ordered, and its offset at the iterator's origin. */
INLINE intptr_t mm_get_slice_stride(const mm_iter *iter, const intptr_t *strides,
                                    const mm_dim *dim) {
    return iter->reversed_axes >> dim->axis & 1 ? -strides[dim->axis] : strides[dim->axis];
}

INLINE intptr_t mm_get_slice_origin(const mm_iter *iter, const intptr_t *strides) {
    intptr_t offset = 0;
    FOR_EACH_BIT (axis, iter->reversed_axes & ~iter->input->axes)
        offset += (iter->input->shape[axis] - 1) * strides[axis];
    return offset;
}

INLINE int mm_get_operand_size(const mm_iter *iter, int operand) {
    return operand == OPERAND_DATA  ? iter->element_size
           : operand == OPERAND_OUT ? iter->out_size
                                    : 1;
}

#endif
