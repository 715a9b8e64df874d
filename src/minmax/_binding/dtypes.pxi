# Conversion between NumPy's dtypes and scalars and the core's mm_type and mm_value.

# For callers that have bfloat16 data but not ml_dtypes.
BFLOAT16 = np.dtype([("bfloat16", np.uint16)])

cdef dict DTYPE_CODES = {
    MM_BOOL: "?",
    MM_INT8: "i1",
    MM_UINT8: "u1",
    MM_INT16: "i2",
    MM_UINT16: "u2",
    MM_INT32: "i4",
    MM_UINT32: "u4",
    MM_INT64: "i8",
    MM_UINT64: "u8",
    MM_FLOAT16: "f2",
    MM_BFLOAT16: BFLOAT16,
    MM_FLOAT32: "f4",
    MM_FLOAT64: "f8",
    MM_TIME: "m8",
}
cdef cnp.dtype INDEX_DTYPE = np.dtype(np.intp)  # on 32-bit Linux, its scalar type is not int32's

cdef enum:
    BUILTIN_TYPE_NUMBER_COUNT = 24

# Indexed by mm_type.
cdef tuple DTYPES = tuple([np.dtype(DTYPE_CODES[index]) for index in range(len(DTYPE_CODES))])
cdef int TYPE_SIZES[<int>MM_TYPE_COUNT]

# Indexed by NumPy's type number. MM_TYPE_COUNT marks an unsupported dtype.
cdef mm_type TYPES_BY_NUMBER[BUILTIN_TYPE_NUMBER_COUNT]


cdef int init_type_tables() except -1:
    for number in range(BUILTIN_TYPE_NUMBER_COUNT):
        TYPES_BY_NUMBER[number] = MM_TYPE_COUNT
    for index, dtype in enumerate(DTYPES):
        TYPE_SIZES[index] = dtype.itemsize
    for code in "?bBhHiIlLqQefd":  # two of C's integer types have the same width
        TYPES_BY_NUMBER[np.dtype(code).num] = <mm_type><int>DTYPES.index(np.dtype(code))
    TYPES_BY_NUMBER[<int>cnp.NPY_DATETIME] = MM_TIME
    TYPES_BY_NUMBER[<int>cnp.NPY_TIMEDELTA] = MM_TIME


init_type_tables()


cdef inline bint is_float(mm_type type) noexcept:
    return type in (MM_FLOAT16, MM_BFLOAT16, MM_FLOAT32, MM_FLOAT64)


cdef inline bint is_signed_integer(mm_type type) noexcept:
    return type in (MM_INT8, MM_INT16, MM_INT32, MM_INT64)


cdef inline bint has_nan(mm_type type) noexcept:
    """Whether `type` has a NaN or a NaT."""
    return is_float(type) or type == MM_TIME


cdef inline mm_type get_type(cnp.dtype dtype) except MM_TYPE_COUNT:
    cdef int number = dtype.type_num
    if 0 <= number < BUILTIN_TYPE_NUMBER_COUNT and TYPES_BY_NUMBER[number] != MM_TYPE_COUNT:
        return TYPES_BY_NUMBER[number]
    return get_extension_type(dtype)


cdef mm_type get_extension_type(object dtype) except MM_TYPE_COUNT:
    if dtype.type.__name__ == "bfloat16" and dtype.itemsize == 2 or dtype == BFLOAT16:
        return MM_BFLOAT16
    raise TypeError(
        f"dtype {dtype} is not supported: use bool, an integer, float16, bfloat16, float32, "
        "float64, datetime64 or timedelta64"
    )


cdef inline unsigned get_kind(cnp.dtype dtype, mm_type type) noexcept:
    """The MM_KIND_ flag of a supported `dtype`, whose mm_type is `type`."""
    if type == MM_TIME:
        return MM_KIND_DATETIME if dtype.type_num == cnp.NPY_DATETIME else MM_KIND_TIMEDELTA
    if type == MM_BOOL:
        return MM_KIND_BOOL
    return MM_KIND_FLOAT if is_float(type) else MM_KIND_INTEGER


cdef inline cnp.dtype get_native_dtype(cnp.dtype dtype):
    return dtype if cnp.PyArray_ISNBO(dtype.byteorder) else dtype.newbyteorder("=")


cdef extern from "numpy/arrayscalars.h":
    """
    /* A numeric NumPy scalar is an object header and a value, so it needs no general conversion. */
    static inline PyObject *create_numeric_scalar(PyArray_Descr *dtype, uint64_t value, int size) {
        PyObject *scalar = dtype->typeobj->tp_alloc(dtype->typeobj, 0);
        if (!scalar) return NULL;
        if (size == 8) PyArrayScalar_ASSIGN(scalar, ULongLong, value);
        else if (size == 4) PyArrayScalar_ASSIGN(scalar, UInt, (uint32_t)value);
        else if (size == 2) PyArrayScalar_ASSIGN(scalar, UShort, (uint16_t)value);
        else PyArrayScalar_ASSIGN(scalar, UByte, (uint8_t)value);
        return scalar;
    }
    """
    object create_numeric_scalar(cnp.dtype dtype, mm_value value, int size)


cdef cnp.ndarray create_scalar_array(cnp.dtype dtype, mm_type type, mm_value value):
    """A 0-d array that holds `value`."""
    cdef cnp.ndarray array = np.empty((), dtype)
    memcpy(cnp.PyArray_DATA(array), &value, TYPE_SIZES[<int>type])
    return array


cdef inline object create_scalar(cnp.dtype dtype, mm_type type, mm_value value):
    if type in (MM_BOOL, MM_BFLOAT16, MM_TIME):
        return create_scalar_array(dtype, type, value)[()]
    return create_numeric_scalar(dtype, value, TYPE_SIZES[<int>type])


cdef class DefaultFpEnv:
    """A context with the default floating-point environment.

    If another library has enabled flush-to-zero, a conversion outside it would lose a subnormal.
    """

    cdef mm_saved_fp_env saved

    def __enter__(self):
        mm_enter_default_fp_env(&self.saved)

    def __exit__(self, *_):
        mm_leave_default_fp_env(&self.saved)


cdef bint is_zero(object number) except -1:
    with DefaultFpEnv():
        return number == 0


cpdef bint is_masked(object value) except -1:
    return not cnp.PyArray_CheckExact(value) and is_instance_of(value, "numpy.ma", "MaskedArray")


cdef inline bint is_instance_of(object value, str module_name, str class_name) except -1:
    """Like isinstance, without importing the module: until it is imported, no instance exists."""
    return isinstance(value, getattr(sys.modules.get(module_name), class_name, ()))


cpdef object unwrap_scalar(object value, str name):
    """If the option `name` is an array-like with one value, returns that as a NumPy scalar."""
    if isinstance(value, (int, float, np.generic)) or not hasattr(value, "__array__"):
        return value
    if is_masked(value):
        raise TypeError(f"{name} must be a scalar, not a masked value")
    array = value if cnp.PyArray_CheckExact(value) else _conversion.convert_array(value, name)
    if array.size != 1 or array.ndim and cnp.PyArray_Check(value):
        return value
    if is_masked(array) and np.ma.is_masked(array):
        raise TypeError(f"{name} must be a scalar, not a masked value")
    # A quantity is left to its own __float__, which rejects a unit that it would drop.
    return np.asarray(array).flat[0] if _conversion.get_unit(value) is None else value


cpdef object to_python_scalar(object value, str name):
    """Converts the option `name` to a Python int or float. An integer is never rounded."""
    if type(value) is int or type(value) is float:
        return value
    value = unwrap_scalar(value, name)
    if isinstance(value, np.generic) and value.dtype.kind not in "mM":
        with DefaultFpEnv():
            value = value.item()
    if isinstance(value, (int, float)):
        return value
    is_array = isinstance(value, np.ndarray) and value.ndim > 0
    is_time = isinstance(value, (np.datetime64, np.timedelta64))
    if is_array or is_time or not hasattr(value, "__float__"):
        takes_tuple = isinstance(value, list) and name in ("empty", "initial")
        hint = " (or a tuple, with one for each result)" if takes_tuple else ""
        raise TypeError(f"{name} must be a real number{hint}, not {value!r}")
    number = float(value)
    if number.is_integer() and abs(number) >= 2**53 and int(value) == value:
        return int(value)  # float() may have rounded it
    return number


cdef double to_double(object number) except? -1:
    try:
        return number
    except OverflowError:
        return INFINITY if number > 0 else -INFINITY


cdef bint try_convert_integer(mm_type type, object number, mm_value *value) except -1:
    """Sets `value` and returns True if the integer or bool `type` represents `number` exactly."""
    if isinstance(number, float) and not number.is_integer():
        return False
    value_count = <object>1 << (1 if type == MM_BOOL else 8 * TYPE_SIZES[<int>type])
    min_value = -(value_count >> 1) if is_signed_integer(type) else 0
    if not min_value <= int(number) < min_value + value_count:
        return False
    value[0] = int(number) % value_count
    return True


cdef bint try_convert_time(cnp.dtype dtype, object time, str name, mm_value *value) except -1:
    """Sets `value` and returns True if `dtype` represents `time`, the option `name`, exactly."""
    ticks = _times.convert_to_ticks(unwrap_scalar(time, name), dtype, name)
    return ticks is not None and try_convert_integer(MM_INT64, ticks, value)


cdef mm_value parse_value(cnp.dtype dtype, mm_type type, object value, str name) except? 1:
    """Converts the option `name`, such as `empty`, to an element of `dtype`."""
    cdef mm_value element = 0
    if is_float(type):
        return mm_round_to_type(type, to_double(to_python_scalar(value, name)))
    if type == MM_TIME:
        is_exact = try_convert_time(dtype, value, name, &element)
    else:
        is_exact = try_convert_integer(type, to_python_scalar(value, name), &element)
    if not is_exact:
        raise ValueError(f"{name}={value!r} cannot be represented exactly in result dtype {dtype}")
    return element


cdef inline mm_value clear_sign_bit(mm_type type, mm_value value) noexcept:
    return value & ((1ULL << (8 * TYPE_SIZES[<int>type] - 1)) - 1)


cdef mm_value get_nan(mm_type type) noexcept:
    return <mm_value>INT64_MIN if type == MM_TIME else mm_round_to_type(type, NAN)


cdef bint is_nan(mm_type type, mm_value value) noexcept:
    if is_float(type):
        return clear_sign_bit(type, value) > mm_round_to_type(type, INFINITY)
    return type == MM_TIME and value == <mm_value>INT64_MIN
