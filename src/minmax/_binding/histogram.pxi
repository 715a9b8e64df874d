# Histograms with bins of equal width. _histogram.py validates `bins` and `range`.

cdef extern from "minmax/histogram.h" nogil:
    enum:
        MM_MAX_HISTOGRAM_BINS

    ctypedef struct mm_histogram_params:
        intptr_t bin_count
        const double *edges
        mm_array counts

    cbool mm_compute_histogram_edges(double *edges, intptr_t bin_count, double low, double high)
    mm_status mm_compute_histogram(const mm_input *input, const mm_histogram_params *params)


MAX_HISTOGRAM_BINS = MM_MAX_HISTOGRAM_BINS


cdef mm_status call_histogram(
    const mm_input *input, const void *params, mm_outputs *_
) noexcept nogil:
    return mm_compute_histogram(input, <const mm_histogram_params *>params)


cpdef cnp.ndarray compute_histogram_edges(intptr_t bin_count, double low, double high):
    """`bin_count` is from 1 to MAX_HISTOGRAM_BINS. `low` and `high` are finite and in order."""
    cdef cnp.ndarray edges = np.empty(<object>bin_count + 1)
    if not mm_compute_histogram_edges(<double *>cnp.PyArray_DATA(edges), bin_count, low, high):
        raise ValueError(
            f"bins={bin_count} is too many for range=({low!r}, {high!r}): adjacent edges would be "
            "equal in float64"
        )
    return edges


def compute_histogram(
    cnp.ndarray a not None, intptr_t bin_count, double low, double high, axis, where, skip, nodata
):
    """Returns the counts and the edges, whose arguments are as for compute_histogram_edges."""
    cdef InputDescriptor descriptor
    cdef mm_input *input = &descriptor.input
    cdef OutputShape shape
    cdef intptr_t strides[MM_MAX_AXES]
    cdef mm_histogram_params params
    _masks = parse_input(&descriptor, a, axis, where, skip, nodata)  # keeps them alive
    compute_output_shape(&shape, input, input.axes, NULL, False)
    cdef cnp.ndarray edges = compute_histogram_edges(bin_count, low, high)
    counts = np.zeros(to_shape_tuple(shape.ndim, shape.lengths) + (bin_count,), INDEX_DTYPE)

    params.bin_count = bin_count
    params.edges = <const double *>cnp.PyArray_DATA(edges)
    params.counts = broadcast_to_input_axes(&shape, input, counts, strides)
    raise_for_status(call_core(call_histogram, input, &params, NULL, False), NULL)
    return counts, edges
