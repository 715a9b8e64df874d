# The public reductions. They are Cython functions because a Python `def` in front of each would
# double the time of a small call. _docstrings.py expands the $ lines of their docstrings.

cdef mm_op OP_MIN = find_op("min")
cdef mm_op OP_MAX = find_op("max")
cdef mm_op OP_ABSMAX = find_op("absmax")
cdef mm_op OP_ARGMIN = find_op("argmin")
cdef mm_op OP_ARGMAX = find_op("argmax")
cdef mm_op OP_SUM = find_op("sum")
cdef mm_op OP_MEAN = find_op("mean")
cdef mm_op OP_SUM_SQUARE = find_op("sum_square")
cdef mm_op OP_VAR = find_op("var")
cdef mm_op OP_STD = find_op("std")
cdef mm_op OP_COUNT = find_op("count")
cdef mm_op OP_PTP = find_op("ptp")
cdef mm_op OP_COUNT_NONZERO = find_op("count_nonzero")
cdef mm_op OP_ANY = find_op("any")
cdef mm_op OP_ALL = find_op("all")
cdef mm_op OP_FIRST = find_op("first")
cdef mm_op OP_LAST = find_op("last")


def min(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None,
    initial=None
):
    """The minimum. NaN propagates, and -0.0 is less than +0.0.

    Parameters
    ----------
    $reduction $initial

    Returns
    -------
    ndarray or scalar
        Of the input's dtype.

    Examples
    --------
    >>> mm.min([[3, 1], [2, 4]], axis=1)
    array([1, 2])
    """
    return reduce_single_op(OP_MIN, a, axis, keepdims, out, where, skip, nodata, empty, initial)


def max(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None,
    initial=None
):
    """The maximum. NaN propagates, and +0.0 is greater than -0.0.

    Parameters
    ----------
    $reduction $initial

    Returns
    -------
    ndarray or scalar
        Of the input's dtype.

    Examples
    --------
    >>> mm.max([3, 9, 4], nodata=9)
    np.int64(4)
    """
    return reduce_single_op(OP_MAX, a, axis, keepdims, out, where, skip, nodata, empty, initial)


def minmax(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None,
    initial=None
):
    """The minimum and the maximum, from one pass.

    Parameters
    ----------
    $reduction $initial

    Returns
    -------
    min, max : ndarray or scalar
        Of the input's dtype.

    Examples
    --------
    >>> mm.minmax([[3, 1], [2, 4]], axis=0)
    (array([2, 1]), array([3, 4]))
    """
    return reduce_pair(OP_MIN, OP_MAX, a, axis, keepdims, out, where, skip, nodata, empty, initial)


def absmax(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None
):
    """The maximum absolute value.

    Parameters
    ----------
    $reduction

    Returns
    -------
    ndarray or scalar
        Of the input's dtype, but unsigned for signed integers, so that it always fits.

    Examples
    --------
    >>> mm.absmax(np.array([-32768, 5], np.int16))
    np.uint16(32768)
    """
    return reduce_single_op(OP_ABSMAX, a, axis, keepdims, out, where, skip, nodata, empty)


def argmin(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None
):
    """The index of the first minimum, or of the first NaN.

    Parameters
    ----------
    $reduction

    Returns
    -------
    ndarray or scalar
        Of dtype intp. Over several axes the index is flat, in C order over those axes.

    Examples
    --------
    >>> mm.argmin([[3, 1], [2, 2]], axis=1)
    array([1, 0])
    """
    return reduce_single_op(OP_ARGMIN, a, axis, keepdims, out, where, skip, nodata, empty)


def argmax(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None
):
    """The index of the first maximum, or of the first NaN.

    Parameters
    ----------
    $reduction

    Returns
    -------
    ndarray or scalar
        Of dtype intp. Over several axes the index is flat, in C order over those axes.

    Examples
    --------
    >>> mm.argmax([3, 9, 4], where=[True, False, True])
    np.int64(2)
    """
    return reduce_single_op(OP_ARGMAX, a, axis, keepdims, out, where, skip, nodata, empty)


def argminmax(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None
):
    """The results of `argmin` and `argmax`, from one pass.

    Parameters
    ----------
    $reduction

    Returns
    -------
    argmin, argmax : ndarray or scalar
        Of dtype intp.

    Examples
    --------
    >>> mm.argminmax([3, 9, 1])
    (np.int64(2), np.int64(1))
    """
    return reduce_pair(OP_ARGMIN, OP_ARGMAX, a, axis, keepdims, out, where, skip, nodata, empty)


def sum(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None,
    dtype=None, saturate=False
):
    """The sum: exact for integers, and accurate along every axis for floats.

    Parameters
    ----------
    $reduction $dtype $saturate

    Returns
    -------
    ndarray or scalar
        Floats and timedelta64 keep their dtype; integers give int64 or uint64.

    Examples
    --------
    >>> mm.sum(np.array([200, 100], np.uint8), dtype=np.uint8, saturate=True)
    np.uint8(255)
    """
    return reduce_arithmetic_op(
        OP_SUM, a, axis, keepdims, out, where, skip, nodata, empty, dtype, saturate, 0
    )


def mean(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None,
    dtype=None, saturate=False
):
    """The mean. For times, or with an integer `dtype`, it is truncated toward zero.

    Parameters
    ----------
    $reduction $dtype $saturate

    Returns
    -------
    ndarray or scalar
        Floats and times keep their dtype; integers give float64.

    Examples
    --------
    >>> mm.mean([[1, 2], [4, 8]], axis=0)
    array([2.5, 5. ])
    """
    return reduce_arithmetic_op(
        OP_MEAN, a, axis, keepdims, out, where, skip, nodata, empty, dtype, saturate, 0
    )


def sum_square(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None,
    dtype=None, saturate=False
):
    """The sum of the exact squares.

    Parameters
    ----------
    $reduction $dtype $saturate

    Returns
    -------
    ndarray or scalar
        Of the dtype of `sum`, but float64 for integers of over 16 bits.

    Examples
    --------
    >>> mm.sum_square(np.array([200, 3], np.int16))
    np.int64(40009)
    """
    return reduce_arithmetic_op(
        OP_SUM_SQUARE, a, axis, keepdims, out, where, skip, nodata, empty, dtype, saturate, 0
    )


def var(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None,
    ddof=0, dtype=None
):
    """The variance, from one pass. It stays accurate when the mean is large.

    Parameters
    ----------
    $reduction $ddof $dtype

    Returns
    -------
    ndarray or scalar
        Of the dtype of `mean`. NaN for a slice with no more than `ddof` elements.

    Examples
    --------
    >>> mm.var([1, 3], ddof=1)
    np.float64(2.0)
    """
    return reduce_arithmetic_op(
        OP_VAR, a, axis, keepdims, out, where, skip, nodata, empty, dtype, False, ddof
    )


def std(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None,
    ddof=0, dtype=None
):
    """The standard deviation: the square root of `var`.

    Parameters
    ----------
    $reduction $ddof $dtype

    Returns
    -------
    ndarray or scalar
        Of the dtype of `mean`.

    Examples
    --------
    >>> mm.std(np.array([101320, 101330], np.float32))
    np.float32(5.0)
    """
    return reduce_arithmetic_op(
        OP_STD, a, axis, keepdims, out, where, skip, nodata, empty, dtype, False, ddof
    )


def count(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None
):
    """The number of elements that are not excluded. It ignores `empty`.

    Parameters
    ----------
    $reduction

    Returns
    -------
    ndarray or scalar
        Of dtype intp.

    Examples
    --------
    >>> mm.count([1.0, np.nan, np.inf], skip="nonfinite")
    np.int64(1)
    """
    return reduce_single_op(OP_COUNT, a, axis, keepdims, out, where, skip, nodata, empty)


def ptp(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None
):
    """The range of the values (peak to peak): the maximum minus the minimum.

    Parameters
    ----------
    $reduction

    Returns
    -------
    ndarray or scalar
        Of the input's dtype, but unsigned for signed integers, so that it never wraps, and
        timedelta64 for times.

    Examples
    --------
    >>> mm.ptp(np.array([-100, 100], np.int8))
    np.uint8(200)
    """
    return reduce_single_op(OP_PTP, a, axis, keepdims, out, where, skip, nodata, empty)


def count_nonzero(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None
):
    """The number of included elements that are not zero. NaN is nonzero. It ignores `empty`.

    Parameters
    ----------
    $reduction

    Returns
    -------
    ndarray or scalar
        Of dtype intp.

    Examples
    --------
    >>> mm.count_nonzero([0.0, -0.0, np.nan, 2.0])
    np.int64(2)
    """
    return reduce_single_op(OP_COUNT_NONZERO, a, axis, keepdims, out, where, skip, nodata, empty)


def any(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None
):
    """Whether some included element is nonzero. An empty slice gives False.

    Parameters
    ----------
    $reduction

    Returns
    -------
    ndarray or scalar
        Of dtype bool.

    Examples
    --------
    >>> mm.any([[0, 0], [0, 3]], axis=1)
    array([False,  True])
    """
    return reduce_single_op(OP_ANY, a, axis, keepdims, out, where, skip, nodata, empty)


def all(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None
):
    """Whether every included element is nonzero. An empty slice gives True.

    Parameters
    ----------
    $reduction

    Returns
    -------
    ndarray or scalar
        Of dtype bool.

    Examples
    --------
    >>> mm.all([[-1, 1], [0, 3]], axis=1)
    array([ True, False])
    """
    return reduce_single_op(OP_ALL, a, axis, keepdims, out, where, skip, nodata, empty)


def first(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None
):
    """The first included element, in C order over the reduced axes.

    Parameters
    ----------
    $reduction

    Returns
    -------
    ndarray or scalar
        Of the input's dtype.

    Examples
    --------
    >>> mm.first([np.nan, 2.0, 5.0], skip="nan")
    np.float64(2.0)
    """
    return reduce_single_op(OP_FIRST, a, axis, keepdims, out, where, skip, nodata, empty)


def last(
    a, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None
):
    """The last included element, in C order over the reduced axes.

    Parameters
    ----------
    $reduction

    Returns
    -------
    ndarray or scalar
        Of the input's dtype.

    Examples
    --------
    >>> mm.last([[1, 2], [3, -9]], axis=1, nodata=-9)
    array([2, 3])
    """
    return reduce_single_op(OP_LAST, a, axis, keepdims, out, where, skip, nodata, empty)


def reduce(
    a, ops, axis=None, *, keepdims=False, out=None, where=None, skip=None, nodata=None, empty=None,
    initial=None, dtype=None, saturate=False, ddof=0
):
    """Several results from one pass over memory.

    Parameters
    ----------
    $a $ops $axis $options $initial $arithmetic

    Returns
    -------
    ndarray, scalar or tuple
        For each op, what the function of that name returns.

    Examples
    --------
    >>> mm.reduce([[3, 1], [2, 4]], ("max", "argmax"), axis=0)
    (array([3, 4]), array([0, 1]))
    """
    return reduce_by_op_names(
        a, ops, axis, out, keepdims, where, skip, nodata, empty, initial, dtype, saturate, ddof
    )
