# Medians and quantiles. _quantile.py validates the arguments of the quantile functions.

cdef extern from "minmax/quantile.h" nogil:
    ctypedef enum mm_quantile_method:
        MM_QUANTILE_LOWER
        MM_QUANTILE_HIGHER
        MM_QUANTILE_NEAREST
        MM_QUANTILE_INVERTED_CDF
        MM_QUANTILE_CLOSEST_OBSERVATION
        MM_QUANTILE_LINEAR
        MM_QUANTILE_MIDPOINT
        MM_QUANTILE_AVERAGED_INVERTED_CDF
        MM_QUANTILE_INTERPOLATED_INVERTED_CDF
        MM_QUANTILE_HAZEN
        MM_QUANTILE_WEIBULL
        MM_QUANTILE_MEDIAN_UNBIASED
        MM_QUANTILE_NORMAL_UNBIASED

    ctypedef struct mm_quantile_params:
        mm_quantile_method method
        const double *probabilities
        intptr_t count
        int axis

    ctypedef enum mm_selection_algorithm:
        MM_SELECT_AUTOMATIC
        MM_SELECT_NETWORK
        MM_SELECT_QUICKSELECT
        MM_SELECT_SAMPLING
        MM_SELECT_FAILED_SAMPLING

    mm_status mm_reduce_quantiles(
        const mm_input *input, const mm_quantile_params *params, mm_outputs *outputs
    )
    mm_status mm_reduce_median(const mm_input *input, mm_outputs *outputs)
    void mm_force_selection_algorithm(mm_selection_algorithm algorithm)


cdef dict QUANTILE_METHODS = {
    "linear": MM_QUANTILE_LINEAR,
    "lower": MM_QUANTILE_LOWER,
    "higher": MM_QUANTILE_HIGHER,
    "nearest": MM_QUANTILE_NEAREST,
    "midpoint": MM_QUANTILE_MIDPOINT,
    "inverted_cdf": MM_QUANTILE_INVERTED_CDF,
    "averaged_inverted_cdf": MM_QUANTILE_AVERAGED_INVERTED_CDF,
    "closest_observation": MM_QUANTILE_CLOSEST_OBSERVATION,
    "interpolated_inverted_cdf": MM_QUANTILE_INTERPOLATED_INVERTED_CDF,
    "hazen": MM_QUANTILE_HAZEN,
    "weibull": MM_QUANTILE_WEIBULL,
    "median_unbiased": MM_QUANTILE_MEDIAN_UNBIASED,
    "normal_unbiased": MM_QUANTILE_NORMAL_UNBIASED,
}

cdef mm_op OP_MEDIAN = find_op("median")


cdef mm_status call_reduce_median(
    const mm_input *input, const void *_params, mm_outputs *outputs
) noexcept nogil:
    return mm_reduce_median(input, outputs)


cdef mm_status call_reduce_quantiles(
    const mm_input *input, const void *params, mm_outputs *outputs
) noexcept nogil:
    return mm_reduce_quantiles(input, <const mm_quantile_params *>params, outputs)


cdef CoreFunction get_plain_select_function() noexcept:
    """The function that computes selection ops, such as median, in a reduction along axes."""
    return call_reduce_median


cdef inline bint returns_element(mm_quantile_method method) noexcept:
    return method <= MM_QUANTILE_CLOSEST_OBSERVATION


cdef int parse_quantile_method(object method, cnp.dtype dtype, bytes name) except -1:
    """Returns an mm_quantile_method that is valid for input of `dtype`."""
    code = QUANTILE_METHODS.get(method) if isinstance(method, str) else None
    if code is None:
        raise ValueError(f"method must be one of {', '.join(QUANTILE_METHODS)}, not {method!r}")
    if get_type(dtype) == MM_TIME and not returns_element(code):
        valid_methods = [key for key in QUANTILE_METHODS if returns_element(QUANTILE_METHODS[key])]
        raise TypeError(
            f"{name.decode()} of {dtype} cannot interpolate, so method must be one of "
            f"{', '.join(valid_methods)}, not {method!r}"
        )
    return code


cdef tuple prepend_quantile_axis(cnp.ndarray a, axis, where):
    """Returns `a` with a first axis of length 1, and the reduced axes of that view, with axis 0."""
    cdef InputDescriptor descriptor
    parse_input(&descriptor, a, axis, where, None, None)  # so that errors describe `a` itself
    cdef uint64_t axes = descriptor.input.axes
    return a[None], (0, *[i + 1 for i in range(descriptor.input.ndim) if axes >> i & 1])


def compute_quantiles(
    bytes name not None, cnp.ndarray a not None, probabilities, method, axis, bint keepdims, out,
    where, skip, nodata, empty,
):
    """`probabilities` is a float or a private, contiguous 1-D float64 array, within [0, 1]."""
    cdef mm_quantile_params params
    cdef double probability
    cdef intptr_t result_lengths[MM_MAX_AXES]
    cdef Operation operation
    cdef int i
    init_operation(&operation, call_reduce_quantiles, &params)
    operation.keepdims = keepdims
    operation.name = name
    params.method = <mm_quantile_method>parse_quantile_method(method, a.descr, name)
    params.axis = 0
    if isinstance(probabilities, float):
        probability = probabilities
        params.probabilities = &probability
        params.count = 1
    else:
        params.probabilities = <const double *>cnp.PyArray_DATA(<cnp.ndarray?>probabilities)
        params.count = len(probabilities)
        a, axis = prepend_quantile_axis(a, axis, where)
        result_lengths[0] = params.count
        for i in range(1, cnp.PyArray_NDIM(a)):
            result_lengths[i] = REMOVED_AXIS
        operation.result_lengths = result_lengths

    # This op only determines the result's dtype, and the result of an empty slice.
    op = "min" if returns_element(params.method) and not is_float(get_type(a.descr)) else "mean"
    return run_operation(
        &operation, a, op, axis, out, where, skip, nodata, empty, None, None, False, DEFAULT_DDOF
    )


def force_selection_algorithm(name):
    """For tests. Makes later calls use the algorithm `name` where it is legal; None ends that."""
    mm_force_selection_algorithm({
        None: MM_SELECT_AUTOMATIC,
        "network": MM_SELECT_NETWORK,
        "quickselect": MM_SELECT_QUICKSELECT,
        "sampling": MM_SELECT_SAMPLING,
        "failed_sampling": MM_SELECT_FAILED_SAMPLING,
    }[name])


def median(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None
):
    """The exact median: ``quantile(a, 0.5)``. Floats keep their dtype, and integers give float64.

    Parameters
    ----------
    $reduction

    Examples
    --------
    >>> mm.median([[3, 1, 4], [1, 5, 9]], axis=1)
    array([3., 5.])
    """
    return reduce_single_op(OP_MEDIAN, a, axis, keepdims, out, where, skip, nodata, empty)


def nanmedian(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None
):
    """`median`, with ``skip="nan"`` as the default.

    Parameters
    ----------
    $reduction

    Examples
    --------
    >>> mm.nanmedian([3.0, np.nan, 1.0])
    np.float64(2.0)
    """
    skip = default_skip_to_nan(skip)
    return reduce_single_op(OP_MEDIAN, a, axis, keepdims, out, where, skip, nodata, empty)
