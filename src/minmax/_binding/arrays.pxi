# Array arguments and result arrays: conversion, shapes, allocation and overlap.

cdef extern from "numpy/arrayobject.h":
    PyTypeObject PyArray_Type
    int PyArray_FailUnlessWriteable(cnp.ndarray, const char *name) except -1
    # It steals the reference to the dtype.
    object PyArray_NewFromDescr(
        PyTypeObject *, cnp.dtype, int, cnp.npy_intp *, cnp.npy_intp *, void *, int, void *
    )


cpdef bint is_dask_array(object value) except -1:
    return not cnp.PyArray_Check(value) and is_instance_of(value, "dask.array", "Array")


cpdef bint is_chunked(object value) except -1:
    """Whether `value` is a Dask array, or a container such as a DataArray that holds one."""
    if cnp.PyArray_Check(value) or isinstance(value, (list, tuple)):
        return False
    return is_dask_array(value) or _conversion.get_dask_array(value) is not None


cpdef cnp.ndarray as_array(object value, str name):
    """Converts the argument `name` to an ndarray or a masked array."""
    if cnp.PyArray_CheckExact(value):
        return <cnp.ndarray>value
    return _conversion.convert_array(value, name)


cpdef inline object convert_where(object where, object a):
    """`a` is the unconverted input, whose dimension names may align `where`."""
    if where is None or cnp.PyArray_CheckExact(where):
        return where
    return _conversion.convert_where(where, a)


cpdef tuple convert_eager_input(object a, object where):
    """Returns `a` and `where` as NumPy arrays. `where` may be None."""
    return as_array(a, "a"), convert_where(where, a)


cpdef tuple convert_input(object a, object where):
    """Like convert_eager_input, except that a chunked `a` is returned unchanged."""
    if not is_chunked(a):
        return convert_eager_input(a, where)
    return a, where if is_dask_array(where) else convert_where(where, a)


cdef tuple to_shape_tuple(int ndim, const intptr_t *shape):
    return tuple([shape[axis] for axis in range(ndim)])


cdef inline bint has_shape(cnp.ndarray array, int ndim, const intptr_t *shape) noexcept:
    cdef int axis
    if cnp.PyArray_NDIM(array) != ndim:
        return False
    for axis in range(ndim):
        if cnp.PyArray_DIM(array, axis) != shape[axis]:
            return False
    return True


cdef inline mm_array make_array(char *data, const intptr_t *strides) noexcept:
    cdef mm_array array
    array.data = data
    array.strides = strides
    return array


cdef inline cnp.ndarray create_ndarray(
    cnp.dtype dtype, int ndim, const intptr_t *shape, const intptr_t *strides, char *data
):
    """NULL `strides` mean C order. NULL `data` is allocated; any other must outlive the array."""
    Py_INCREF(dtype)
    return <cnp.ndarray>PyArray_NewFromDescr(
        &PyArray_Type, dtype, ndim, <cnp.npy_intp *>shape, <cnp.npy_intp *>strides, data,
        cnp.NPY_ARRAY_WRITEABLE if data else 0, NULL,
    )


cdef enum:
    REMOVED_AXIS = -1


# The shape of a result, and the input axis that each of its axes corresponds to.
cdef struct OutputShape:
    int ndim
    intptr_t lengths[MM_MAX_AXES]
    int input_axes[MM_MAX_AXES]


cdef inline void compute_output_shape(
    OutputShape *shape, const mm_input *input, uint64_t axes, const intptr_t *result_lengths,
    bint keepdims,
) noexcept:
    """Each axis in the bit set `axes` gets its entry of `result_lengths`.

    If that is REMOVED_AXIS, or `result_lengths` is NULL, the axis is removed, or has length 1 under
    `keepdims`.
    """
    cdef int axis, ndim = 0
    for axis in range(input.ndim):
        if not axes >> axis & 1:
            shape.lengths[ndim] = input.shape[axis]
        elif result_lengths and result_lengths[axis] != REMOVED_AXIS:
            shape.lengths[ndim] = result_lengths[axis]
        elif keepdims:
            shape.lengths[ndim] = 1
        else:
            continue
        shape.input_axes[ndim] = axis
        ndim += 1
    shape.ndim = ndim


cdef inline uint64_t get_stride_order(const mm_input *input, int axis) noexcept:
    """The planner's sort key for an axis: its absolute stride, with stride 0 outermost."""
    cdef intptr_t stride = input.array.strides[axis]
    return <uint64_t>(-stride if stride < 0 else stride) - 1


cdef cnp.ndarray allocate_output(const OutputShape *shape, const mm_input *input, cnp.dtype dtype):
    """An uninitialized result, in the memory order of `input`."""
    cdef intptr_t strides[MM_MAX_AXES]
    cdef uint64_t order, other_order, previous_order = UINT64_MAX, stride
    cdef intptr_t itemsize = dtype.itemsize
    cdef double byte_count = itemsize
    cdef bint is_c_order = True
    cdef int i, j
    for i in range(shape.ndim):
        byte_count *= shape.lengths[i]
        if shape.lengths[i] > 1:
            order = get_stride_order(input, shape.input_axes[i])
            is_c_order &= order <= previous_order
            previous_order = order
    if byte_count >= PY_SSIZE_T_MAX:
        raise MemoryError(
            f"a {dtype} result of shape {to_shape_tuple(shape.ndim, shape.lengths)} is too large"
        )
    if is_c_order:
        return create_ndarray(dtype, shape.ndim, shape.lengths, NULL, NULL)

    for i in range(shape.ndim):
        order = get_stride_order(input, shape.input_axes[i])
        stride = itemsize
        for j in range(shape.ndim):
            other_order = get_stride_order(input, shape.input_axes[j])
            if shape.lengths[j] and (other_order < order or other_order == order and j > i):
                stride *= shape.lengths[j]
        strides[i] = <intptr_t>stride
    return create_ndarray(dtype, shape.ndim, shape.lengths, strides, NULL)


cdef inline mm_array broadcast_to_input_axes(
    const OutputShape *shape, const mm_input *input, cnp.ndarray array, intptr_t *strides
) noexcept:
    """Describes `array`, which has `shape`, by writing one of `strides` for each input axis."""
    cdef int i
    for i in range(input.ndim):
        strides[i] = 0
    for i in range(shape.ndim):
        if shape.lengths[i] != 1:
            strides[shape.input_axes[i]] = cnp.PyArray_STRIDE(array, i)
    return make_array(cnp.PyArray_BYTES(array), strides)


cdef int check_out(object out, const OutputShape *shape, cnp.dtype dtype) except -1:
    if not cnp.PyArray_CheckExact(out):
        _conversion.check_out_type(out)
    if not has_shape(<cnp.ndarray?>out, shape.ndim, shape.lengths):
        raise ValueError(
            f"out has shape {out.shape}, but the result has shape "
            f"{to_shape_tuple(shape.ndim, shape.lengths)}"
        )
    if (<cnp.ndarray>out).descr is not dtype and out.dtype != dtype:
        raise TypeError(f"out has dtype {out.dtype}, but the result has dtype {dtype}")
    PyArray_FailUnlessWriteable(out, "out")


def check_out_like(out, cnp.ndarray result not None):
    """Raises unless `out` can receive a copy of `result`."""
    cdef OutputShape shape
    shape.ndim = cnp.PyArray_NDIM(result)
    for axis in range(shape.ndim):
        shape.lengths[axis] = cnp.PyArray_DIM(result, axis)
    check_out(out, &shape, result.descr)


cdef inline (size_t, size_t) get_byte_bounds(cnp.ndarray array) noexcept:
    cdef size_t begin = <size_t>cnp.PyArray_DATA(array)
    cdef size_t end = begin + cnp.PyArray_ITEMSIZE(array)
    cdef intptr_t extent
    cdef int axis
    for axis in range(cnp.PyArray_NDIM(array)):
        extent = (cnp.PyArray_DIM(array, axis) - 1) * cnp.PyArray_STRIDE(array, axis)
        if extent < 0:
            begin += extent
        else:
            end += extent
    return begin, end


cdef bint may_overlap(cnp.ndarray a, cnp.ndarray b) noexcept:
    a_begin, a_end = get_byte_bounds(a)
    b_begin, b_end = get_byte_bounds(b)
    if a_begin >= b_end or b_begin >= a_end:
        return False
    return cnp.PyArray_SIZE(a) > 0 and cnp.PyArray_SIZE(b) > 0


cdef bint may_overlap_any(cnp.ndarray out, list arrays) noexcept:
    if arrays is not None:
        for array in arrays:
            if may_overlap(out, <cnp.ndarray>array):
                return True
    return False
