# Builds an mm_input from an array and the arguments `axis`, `where`, `skip` and `nodata`.

cdef object AxisError = getattr(np, "exceptions", np).AxisError  # it moved in NumPy 1.25

# An mm_input with copies of its shape and strides: another thread may reshape the array in place.
cdef struct InputDescriptor:
    mm_input input
    intptr_t shape[MM_MAX_AXES]
    intptr_t strides[MM_MAX_AXES]
    intptr_t mask_strides[MM_MAX_MASKS][MM_MAX_AXES]


cpdef object parse_axis(object axis):
    """Converts one entry of `axis` to a Python int."""
    if PyLong_CheckExact(axis):
        return axis
    if isinstance(axis, (bool, np.bool_)) or not hasattr(axis, "__index__") or np.ndim(axis):
        raise TypeError(f"axis must be None, an integer or a tuple of integers, not {axis!r}")
    return operator.index(axis)


cpdef int normalize_axis_index(object axis, int ndim) except -1:
    cdef int overflow
    cdef long index = PyLong_AsLongAndOverflow(parse_axis(axis), &overflow)
    if overflow or not -ndim <= index < ndim:
        raise AxisError(axis, ndim)
    return index + (ndim if index < 0 else 0)


cdef inline uint64_t parse_axes(object axis, int ndim) except? 0:
    """Returns the bit set of the axes that `axis` names."""
    cdef uint64_t bit, axes = 0
    if axis is None:
        return ~0ULL >> (64 - ndim) if ndim else 0
    if not isinstance(axis, tuple):
        return 1ULL << normalize_axis_index(axis, ndim)
    for item in axis:
        bit = 1ULL << normalize_axis_index(item, ndim)
        if axes & bit:
            raise ValueError(f"axis={axis} repeats an axis")
        axes |= bit
    return axes


def normalize_axes(axis, int ndim):
    """Returns the axes that `axis` names, in ascending order."""
    cdef uint64_t axes = parse_axes(axis, ndim)
    cdef int index
    return tuple([index for index in range(ndim) if axes >> index & 1])


cdef inline int init_input(InputDescriptor *descriptor, cnp.ndarray a) except -1:
    """Describes `a` with no filter. The caller sets the reduced axes."""
    cdef mm_input *input = &descriptor.input
    cdef int axis
    input.array = make_array(cnp.PyArray_BYTES(a), descriptor.strides)
    input.type = get_type(a.descr)
    input.is_byte_swapped = not cnp.PyArray_ISNOTSWAPPED(a)
    input.ndim = cnp.PyArray_NDIM(a)
    input.shape = descriptor.shape
    input.mask_count = 0
    input.skip = MM_SKIP_NOTHING
    input.has_nodata = False
    input.nodata = 0
    input.index_strides = NULL
    input.first_index = 0
    input.scale_exponent = 0
    input.poll_signals = NULL
    for axis in range(input.ndim):
        descriptor.shape[axis] = cnp.PyArray_DIM(a, axis)
        descriptor.strides[axis] = cnp.PyArray_STRIDE(a, axis)


cdef int add_mask(
    InputDescriptor *descriptor, list masks, cnp.ndarray mask, bint is_inverted
) except -1:
    """Broadcasts `mask` to the input, and appends it to the filter and to `masks`."""
    cdef mm_input *input = &descriptor.input
    cdef intptr_t *strides = descriptor.mask_strides[input.mask_count]
    cdef int axis, missing_ndim = input.ndim - cnp.PyArray_NDIM(mask)
    cdef bint is_broadcastable = missing_ndim >= 0
    for axis in range(input.ndim if is_broadcastable else 0):
        strides[axis] = 0
        if axis >= missing_ndim and cnp.PyArray_DIM(mask, axis - missing_ndim) != 1:
            is_broadcastable &= cnp.PyArray_DIM(mask, axis - missing_ndim) == input.shape[axis]
            strides[axis] = cnp.PyArray_STRIDE(mask, axis - missing_ndim)
    if not is_broadcastable:
        raise ValueError(
            f"where has shape {(<object>mask).shape}, which does not broadcast to the input's "
            f"shape {to_shape_tuple(input.ndim, input.shape)}"
        )
    if cnp.PyArray_NDIM(mask) == 0 and (cnp.PyArray_BYTES(mask)[0] != 0) != is_inverted:
        return 0  # a scalar that excludes no element
    input.masks[input.mask_count].array = make_array(cnp.PyArray_BYTES(mask), strides)
    input.masks[input.mask_count].is_inverted = is_inverted
    input.mask_count += 1
    masks.append(mask)


cdef list parse_masks(InputDescriptor *descriptor, cnp.ndarray a, object where):
    cdef list masks = []
    cdef cnp.ndarray where_array
    if is_masked(a):
        add_mask(descriptor, masks, np.asarray(np.ma.getmask(a)), True)
    if where is not None:
        where_array = where if is_masked(where) else as_array(where, "where")
        if cnp.PyArray_TYPE(where_array) != cnp.NPY_BOOL:
            raise TypeError(
                f"where must be a boolean mask, not {where_array.dtype}: compare it, as in "
                "where=x != 0"
            )
        add_mask(descriptor, masks, where_array, False)
        if is_masked(where_array):
            add_mask(descriptor, masks, np.asarray(np.ma.getmask(where_array)), True)
    return masks


cdef int parse_skip(object skip) except -1:
    """Returns an mm_skip."""
    if skip is None:
        return MM_SKIP_NOTHING
    if isinstance(skip, str) and skip in ("nan", "nonfinite"):
        return MM_SKIP_NAN if skip == "nan" else MM_SKIP_NONFINITE
    raise ValueError(f'skip must be None, "nan" or "nonfinite", not {skip!r}')


cdef inline object default_skip_to_nan(object skip):
    return "nan" if skip is None else skip


cdef bint try_convert_float_nodata(mm_type type, object number, mm_value *value) except -1:
    """Sets `value` to `number`, rounded. Returns False if rounding made it zero or infinite."""
    value[0] = mm_round_to_type(type, to_double(number))
    cdef mm_value magnitude = clear_sign_bit(type, value[0])
    if magnitude == 0:
        return is_zero(number)
    return magnitude != mm_round_to_type(type, INFINITY) or abs(number) == INFINITY


cdef int parse_nodata(mm_input *input, cnp.dtype dtype, object nodata) except -1:
    """A `nodata` that `dtype` cannot represent matches nothing, and NaN means skip="nan"."""
    if input.type == MM_TIME:
        input.has_nodata = try_convert_time(dtype, nodata, "nodata", &input.nodata)
    elif is_float(input.type):
        number = to_python_scalar(nodata, "nodata")
        input.has_nodata = try_convert_float_nodata(input.type, number, &input.nodata)
    else:
        number = to_python_scalar(nodata, "nodata")
        input.has_nodata = try_convert_integer(input.type, number, &input.nodata)
    if input.has_nodata and is_nan(input.type, input.nodata):
        input.has_nodata = False
        if input.skip == MM_SKIP_NOTHING:
            input.skip = MM_SKIP_NAN


cdef inline list parse_input(InputDescriptor *descriptor, cnp.ndarray a, axis, where, skip, nodata):
    """Fills `descriptor`. Returns None, or mask arrays that the caller must keep alive."""
    cdef mm_input *input = &descriptor.input
    init_input(descriptor, a)
    input.axes = parse_axes(axis, input.ndim)
    if skip is not None:
        input.skip = <mm_skip>parse_skip(skip)
    if nodata is not None:
        parse_nodata(input, a.descr, nodata)
    if where is None and cnp.PyArray_CheckExact(a):
        return None
    return parse_masks(descriptor, a, where)


cdef inline bint has_filter(const mm_input *input) noexcept:
    if input.mask_count or input.has_nodata:
        return True
    return input.skip != MM_SKIP_NOTHING and has_nan(input.type)


cdef inline intptr_t get_reduction_length(const mm_input *input) noexcept:
    """The product of the lengths of the reduced axes."""
    cdef intptr_t length = 1
    cdef int axis
    for axis in range(input.ndim):
        if input.axes >> axis & 1:
            length *= input.shape[axis]
    return length
