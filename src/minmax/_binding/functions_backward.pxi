# The public masks and gradients.


def min_mask(
    a, axis=None, *, result=None, dtype=bool, out=None, where=None, skip=None, nodata=None
):
    """1 where an element equals its slice's min, or is NaN where that is NaN.

    Parameters
    ----------
    $a $axis $result $mask_dtype $out $filters

    Returns
    -------
    ndarray
        Of the shape of `a`. An excluded element is 0.

    Examples
    --------
    >>> mm.min_mask([1, 5, 1])
    array([ True, False,  True])
    """
    return compute_mask(OP_MIN, a, axis, result, dtype, out, where, skip, nodata)


def max_mask(
    a, axis=None, *, result=None, dtype=bool, out=None, where=None, skip=None, nodata=None
):
    """1 where an element equals its slice's max, or is NaN where that is NaN.

    Parameters
    ----------
    $a $axis $result $mask_dtype $out $filters

    Returns
    -------
    ndarray
        Of the shape of `a`. An excluded element is 0.

    Examples
    --------
    >>> mm.max_mask([1, 5, 1], dtype=np.float32)
    array([0., 1., 0.], dtype=float32)
    """
    return compute_mask(OP_MAX, a, axis, result, dtype, out, where, skip, nodata)


def min_backward(
    grad, a, axis=None, *, result=None, ties="split", out=None, where=None, skip=None, nodata=None
):
    """The gradient of `min` with respect to its input.

    Parameters
    ----------
    $grad $a $axis $result $ties $out $filters

    Returns
    -------
    ndarray
        Of the shape and the float dtype of `a`, and exactly 0 except at the extrema.

    Examples
    --------
    >>> mm.min_backward(1.0, [1.0, 5.0, 1.0])
    array([0.5, 0. , 0.5])
    """
    return compute_gradient(OP_MIN, grad, a, axis, result, ties, out, where, skip, nodata)


def max_backward(
    grad, a, axis=None, *, result=None, ties="split", out=None, where=None, skip=None, nodata=None
):
    """The gradient of `max` with respect to its input.

    Parameters
    ----------
    $grad $a $axis $result $ties $out $filters

    Returns
    -------
    ndarray
        Of the shape and the float dtype of `a`, and exactly 0 except at the extrema.

    Examples
    --------
    >>> mm.max_backward(2.0, [1.0, 5.0, 5.0], ties="first")
    array([0., 2., 0.])
    """
    return compute_gradient(OP_MAX, grad, a, axis, result, ties, out, where, skip, nodata)


def minmax_backward(
    grad, a, axis=None, *, result=None, ties="split", out=None, where=None, skip=None, nodata=None
):
    """The gradient of `minmax` with respect to its input. Its `result` is a pair.

    Parameters
    ----------
    grad : (array_like or None, array_like or None)
        The gradients of the min and of the max. An entry of None contributes no gradient.
    $a $axis $result $ties $out $filters

    Returns
    -------
    ndarray
        Of the shape and the float dtype of `a`, and exactly 0 except at the extrema.

    Examples
    --------
    >>> mm.minmax_backward((-1.0, 1.0), [1.0, 5.0, 3.0])
    array([-1.,  1.,  0.])
    """
    return compute_pair_gradient(
        OP_MIN, OP_MAX, grad, a, axis, result, ties, out, where, skip, nodata
    )
