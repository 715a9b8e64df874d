# Reductions over sliding windows, and the validation of `size`, `step` and `padding`.

from cpython.long cimport PyLong_AsLongLongAndOverflow

from minmax._validation import parse_min_count


cdef extern from "minmax/window.h" nogil:
    ctypedef struct mm_window_axis:
        intptr_t size, step, before, count

    mm_status mm_reduce_windows(
        const mm_input *input, const mm_window_axis *geometry, mm_outputs *outputs
    )
    mm_status mm_reduce_window_medians(
        const mm_input *input, const mm_window_axis *geometry, mm_outputs *outputs
    )


# The arrays are indexed by the axis of the input, and are set only for `axes`.
cdef struct WindowGeometry:
    uint64_t axes
    mm_window_axis items[MM_MAX_AXES]
    intptr_t counts[MM_MAX_AXES]
    int64_t max_window_length


# A few of these add up without overflow. A larger `size` or `step` acts as this one does.
cdef int64_t MAX_WINDOW_INTEGER = 1LL << 61


cdef inline bint is_window_integer(object value) except -1:
    return PyLong_CheckExact(value) or (hasattr(value, "__index__") and not np.ndim(value))


cdef inline bint is_window_sequence(object value) noexcept:
    return isinstance(value, (tuple, list))


cdef inline bint is_padding_pair(object value) except -1:
    if not is_window_sequence(value) or len(value) != 2:
        return False
    return is_window_integer(value[0]) and is_window_integer(value[1])


cdef inline object get_axis_option(object option, int index, int axis_count, str name):
    """The value of `option` for entry `index` of `axis`."""
    if not is_window_sequence(option):
        return option
    if len(option) != axis_count:
        raise ValueError(
            f"{name}={option!r} has {len(option)} entries, but must have one for each entry of "
            f"axis: {axis_count}"
        )
    return option[index]


cdef inline int64_t parse_window_length(object value, str name) except -1:
    cdef int overflow = 0
    cdef int64_t length = 0
    if is_window_integer(value):
        length = PyLong_AsLongLongAndOverflow(value, &overflow)
    if overflow > 0 or length > MAX_WINDOW_INTEGER:
        return MAX_WINDOW_INTEGER
    if length < 1:
        raise ValueError(f"{name} must be an integer of at least 1, not {value!r}")
    return length


cdef int parse_padding(object padding, int64_t size, int64_t *before, int64_t *after) except -1:
    before[0] = 0
    after[0] = 0
    if isinstance(padding, str):
        if padding == "valid":
            return 0
        if padding == "causal":
            before[0] = size - 1
            return 0
        if padding == "same":
            before[0] = size // 2
            after[0] = (size - 1) // 2
            return 0
    if not is_padding_pair(padding):
        raise ValueError(
            'padding must be "valid", "same", "causal" or a pair of integers (before, after), not '
            f"{padding!r}"
        )
    if size == MAX_WINDOW_INTEGER:
        raise ValueError(f"size must be below {MAX_WINDOW_INTEGER} with padding={padding!r}")
    if not (0 <= operator.index(padding[0]) < size and 0 <= operator.index(padding[1]) < size):
        raise ValueError(
            f"padding={padding!r} is out of range: each value must be from 0 to {size - 1}"
        )
    before[0] = padding[0]
    after[0] = padding[1]


cdef int parse_window_axis(
    mm_window_axis *window, int64_t length, object size_value, object step_value, object padding
) except -1:
    """Describes the same windows with the least padding, so that no cost depends on the excess."""
    cdef int64_t size = parse_window_length(size_value, "size")
    cdef int64_t step = parse_window_length(step_value, "step")
    cdef int64_t before, after, count, first_end, last_start
    parse_padding(padding, size, &before, &after)
    if length == 0 or length < size - before - after:
        window[0] = mm_window_axis(length + 1, 1, 0, 0)
        return 0
    if length <= MAX_WINDOW_INTEGER:
        count = (length + before + after - size) // step + 1
        first_end = size - before if size - before < length else length
        last_start = (count - 1) * step - before if (count - 1) * step > before else 0
        # From a step of `length` on, every window but the first and the last is the whole axis.
        step = step if step < length else length
        before = (count - 1) * step - last_start
        size = before + first_end
    if length > MAX_WINDOW_INTEGER or size > (PY_SSIZE_T_MAX - length) // 2:
        raise ValueError(
            f"size={size_value!r} with padding={padding!r} on an axis of length {length} exceeds "
            "the range of intp"
        )
    window[0] = mm_window_axis(size, step, before, count)


cdef int parse_window_geometry(
    WindowGeometry *geometry, int ndim, const intptr_t *shape, size, axis, step, padding
) except -1:
    cdef mm_window_axis *window
    cdef mm_window_axis unused_window
    cdef int index, input_axis
    cdef bint is_one_pair = is_padding_pair(padding)
    geometry.axes = parse_axes(axis, ndim)
    geometry.max_window_length = 1
    cdef int axis_count = ndim if axis is None else len(axis) if isinstance(axis, tuple) else 1
    for index in range(axis_count):
        input_axis = index
        if axis is not None:
            axis_item = axis[index] if isinstance(axis, tuple) else axis
            input_axis = normalize_axis_index(axis_item, ndim)
        window = &geometry.items[input_axis]
        parse_window_axis(
            window,
            shape[input_axis],
            get_axis_option(size, index, axis_count, "size"),
            get_axis_option(step, index, axis_count, "step"),
            padding if is_one_pair else get_axis_option(padding, index, axis_count, "padding"),
        )
        geometry.counts[input_axis] = window.count
        geometry.max_window_length *= (
            window.size if window.size < shape[input_axis] else shape[input_axis]
        )
    if axis_count == 0:  # the values apply to no axis, but must still be valid
        parse_window_axis(
            &unused_window,
            0,
            1 if size == () else size,
            1 if step == () else step,
            "valid" if padding == () else padding,
        )


def parse_windows(shape, size, axis, step, padding):
    """Validates windows. Returns (axis, size, step, before, after, count) for each of `axis`."""
    cdef WindowGeometry geometry
    cdef intptr_t lengths[MM_MAX_AXES]
    cdef mm_window_axis window
    cdef int input_axis, ndim = len(shape)
    if ndim > MM_MAX_AXES:
        raise ValueError(f"shape has {ndim} axes, but may have at most {MM_MAX_AXES}")
    for input_axis in range(ndim):
        if shape[input_axis] != shape[input_axis]:
            raise ValueError("the Dask array's shape is unknown: call its compute_chunk_sizes()")
        lengths[input_axis] = shape[input_axis]
    parse_window_geometry(&geometry, ndim, lengths, size, axis, step, padding)
    windows = []
    for input_axis in range(ndim):
        if geometry.axes >> input_axis & 1:
            window = geometry.items[input_axis]
            after = (window.count - 1) * window.step - window.before + window.size
            after = after - lengths[input_axis] if after > lengths[input_axis] else 0
            windows.append(
                (input_axis, window.size, window.step, window.before, after, window.count)
            )
    return tuple(windows)


cdef mm_status call_reduce_windows(
    const mm_input *input, const void *params, mm_outputs *outputs
) noexcept nogil:
    return mm_reduce_windows(input, <const mm_window_axis *>params, outputs)


cdef mm_status call_reduce_windows_median(
    const mm_input *input, const void *params, mm_outputs *outputs
) noexcept nogil:
    return mm_reduce_window_medians(input, <const mm_window_axis *>params, outputs)


def reduce_windows(
    a, ops, size, axis=None, *, step=1, padding="valid", min_count=None, out=None, where=None,
    skip=None, nodata=None, empty=None, dtype=None, saturate=False, ddof=0
):
    """Reduce a window that slides along one or several axes.

    `size`, `step` and `padding` are each one value, or a tuple with one for each entry of `axis`.

    Parameters
    ----------
    $a $ops
    size : int or tuple of int
        The length of a window. It may exceed the length of the axis.
    axis : int or tuple of int, optional
        The axes along which the window slides: all of them by default.
    step : int or tuple of int, optional
        The distance between windows: window i starts at ``i * step - before``.
    padding : {"valid", "same", "causal"} or (before, after), optional
        How far windows extend past the ends of the axis: not at all, ``size // 2`` before and
        ``(size - 1) // 2`` after, or ``size - 1`` before. Padding has no values, so a window at
        the border is shorter. One pair of integers applies to every axis.
    $min_count $out $filters $empty $arithmetic

    Returns
    -------
    ndarray or tuple of ndarray
        With an entry for each window along each of `axis`. An index counts from the start of the
        axis, and over several axes it is flat, in C order over their whole lengths.

    Examples
    --------
    >>> mm.reduce_windows([3, 1, 4, 1, 5], ("max", "argmax"), 3)
    (array([4, 4, 5]), array([2, 2, 4]))
    >>> mm.reduce_windows([2.0, 4.0, 9.0], "mean", 2, padding="causal")
    array([2. , 3. , 6.5])
    """
    cdef WindowGeometry geometry
    cdef Operation operation
    if not cnp.PyArray_CheckExact(a):
        a, where = convert_input(a, where)
        if is_chunked(a):
            return dask_handler(
                "reduce_windows", a, ops, size, axis, step=step, padding=padding,
                min_count=min_count, out=out, where=where, skip=skip, nodata=nodata, empty=empty,
                dtype=dtype, saturate=saturate, ddof=ddof,
            )
    # The geometry must fit the shape, which another thread could change in place.
    cdef cnp.ndarray array = a.view()
    parse_window_geometry(
        &geometry, cnp.PyArray_NDIM(array), <intptr_t *>cnp.PyArray_DIMS(array), size, axis, step,
        padding,
    )
    init_operation(&operation, call_reduce_windows, geometry.items)
    operation.select_function = call_reduce_windows_median
    operation.result_lengths = geometry.counts
    operation.max_slice_length = geometry.max_window_length
    if min_count is not None:
        operation.min_count = parse_min_count(min_count)
    return run_operation(
        &operation, array, ops, axis, out, where, skip, nodata, empty, None, dtype, saturate, ddof
    )
