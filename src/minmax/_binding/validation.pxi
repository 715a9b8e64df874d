# Validation that several functions share. A valid Python int needs no call of _validation.py, which
# converts or rejects any other value.

from minmax import _validation


cdef extern from "numpy/arrayobject.h":
    object PyArray_View(cnp.ndarray, void *dtype, PyTypeObject *)


cdef inline object parse_integer(object value, str name, object minimum):
    if PyLong_CheckExact(value) and value >= minimum:
        return value
    return _validation.parse_integer(value, name, minimum)


cdef inline tuple parse_shape(object shape):
    if type(shape) is not tuple:
        return _validation.parse_shape(shape)
    for length in <tuple>shape:
        if not PyLong_CheckExact(length) or length < 0:
            return _validation.parse_shape(shape)
    return shape


cdef inline cnp.ndarray create_private_view(cnp.ndarray array):
    """Keeps the shape that was validated, even if other code assigns to `array.shape` later."""
    return PyArray_View(array, NULL, NULL)
