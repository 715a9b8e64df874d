# The state of an Accumulator: a Python object that owns an mm_accumulator.

cdef extern from "minmax/accumulator.h" nogil:
    ctypedef struct mm_accumulator:
        pass

    enum:
        MM_MAX_STORED_FIELDS

    ctypedef struct mm_stored_field:
        const char *name
        int width
        const char *data

    ctypedef struct mm_accumulator_contents:
        int64_t reduction_length
        cbool has_exclusions
        unsigned fp_exceptions
        int field_count
        mm_stored_field fields[MM_MAX_STORED_FIELDS]

    mm_accumulator *mm_create_accumulator(
        mm_type type, intptr_t slice_count, const mm_outputs *outputs
    )
    mm_accumulator *mm_copy_accumulator(const mm_accumulator *accumulator)
    void mm_destroy_accumulator(mm_accumulator *accumulator)
    mm_status mm_update_accumulator(mm_accumulator *accumulator, const mm_input *chunk)
    cbool mm_try_update_accumulator(mm_accumulator *accumulator, const mm_input *chunk)
    mm_status mm_merge_accumulators(mm_accumulator *dst, const mm_accumulator *src)
    mm_status mm_finalize_accumulator(const mm_accumulator *accumulator, mm_outputs *outputs)
    void mm_export_accumulator(const mm_accumulator *accumulator, mm_accumulator_contents *contents)
    mm_status mm_import_accumulator(
        mm_accumulator *accumulator, const mm_accumulator_contents *contents
    )


cdef mm_status call_update_accumulator(
    const mm_input *chunk, const void *accumulator, mm_outputs *_outputs
) noexcept nogil:
    return mm_update_accumulator(<mm_accumulator *>accumulator, chunk)


cdef int raise_for_accumulator_status(mm_status status) except -1:
    if status == MM_ERROR_OVERFLOW:
        raise OverflowError("an Accumulator counts at most 2**53 elements in a slice")
    if status == MM_ERROR_NO_MEMORY:
        raise MemoryError("cannot allocate the state of the Accumulator")
    return raise_for_status(status, NULL)


cdef int set_index_strides(mm_input *input, int64_t *index_strides, tuple global_shape) except -1:
    """Makes indices count in C order over `global_shape`, the lengths of the reduced axes."""
    cdef list lengths = list(global_shape)
    cdef int axis
    input.index_strides = index_strides
    index_stride = 1
    for axis in reversed(range(input.ndim)):
        index_strides[axis] = 0
        if input.axes >> axis & 1:
            index_strides[axis] = index_stride
            index_stride *= lengths.pop()


@cython.final
cdef class AccumulatorState:
    """Created by `create_for_chunk` or `from_contents`, whose `options` are AccumulatorOptions."""

    cdef mm_accumulator *accumulator
    cdef object options
    cdef readonly cnp.dtype dtype  # of the input
    cdef readonly tuple shape  # of a result

    # Copies of what every update reads, which is slow to get from `options` and `shape`.
    cdef object axis, skip, nodata
    cdef bint keepdims, needs_indices
    cdef int64_t axis_length  # if there are indices along one axis; otherwise -1
    cdef intptr_t lengths[MM_MAX_AXES]

    def __dealloc__(self):
        if self.accumulator:
            mm_destroy_accumulator(self.accumulator)

    def __sizeof__(self):
        cdef mm_accumulator_contents contents
        self.export_contents(&contents)
        slice_bytes = 0
        for i in range(contents.field_count):
            slice_bytes += contents.fields[i].width
        return object.__sizeof__(self) + slice_bytes * math.prod(self.shape)

    cdef list configure_outputs(
        self, mm_outputs *outputs, EmptySlices empty_slices, bint is_masked_input, initial
    ):
        """Returns, for each op, its result dtype and whether that result is masked."""
        cdef mm_input input
        cdef bint is_masked_result
        cdef list descriptions = []
        options = self.options
        nodata, empty, dtype = options.nodata, options.empty, options.dtype
        cdef ResultOptions result_options = make_result_options(
            None, nodata, empty, initial, dtype, True
        )
        input.type = get_type(self.dtype)
        input.skip = <mm_skip>parse_skip(options.skip)
        if nodata is not None:
            parse_nodata(&input, self.dtype, nodata)
        parse_ops(outputs, options.ops)
        parse_numeric_options(outputs, options.saturate, options.ddof)
        for i in range(outputs.count):
            is_masked_result = is_masked_input
            result_dtype = configure_output(
                outputs, i, self.dtype, &input, &result_options, empty_slices, NULL,
                &is_masked_result,
            )
            descriptions.append((result_dtype, is_masked_result))
        return descriptions

    @staticmethod
    cdef AccumulatorState create_unallocated(options, cnp.dtype dtype, tuple shape):
        cdef AccumulatorState state = AccumulatorState.__new__(AccumulatorState)
        if len(shape) > MM_MAX_AXES:
            raise ValueError(f"a result has at most {MM_MAX_AXES} axes, not {len(shape)}")
        state.options = options
        state.dtype = get_native_dtype(dtype)
        state.shape = shape
        state.axis = options.axis
        state.skip = options.skip
        state.nodata = options.nodata
        state.keepdims = options.keepdims
        state.needs_indices = options.needs_indices
        state.axis_length = options.get_single_axis_length() if state.needs_indices else -1
        for i, length in enumerate(shape):
            state.lengths[i] = length
        return state

    @staticmethod
    cdef AccumulatorState create_empty(options, cnp.dtype dtype, tuple shape):
        cdef AccumulatorState state = AccumulatorState.create_unallocated(options, dtype, shape)
        cdef mm_outputs outputs
        state.configure_outputs(&outputs, POSSIBLE_EMPTY_SLICES, False, None)
        state.accumulator = mm_create_accumulator(get_type(dtype), math.prod(shape), &outputs)
        if not state.accumulator:
            raise_for_accumulator_status(MM_ERROR_NO_MEMORY)
        return state

    @staticmethod
    def create_for_chunk(options, cnp.ndarray chunk not None):
        """An empty state with the dtype and the result shape of `chunk`."""
        cdef InputDescriptor descriptor
        cdef OutputShape shape
        init_input(&descriptor, chunk)
        axes = parse_axes(options.axis, descriptor.input.ndim)
        compute_output_shape(&shape, &descriptor.input, axes, NULL, options.keepdims)
        result_shape = to_shape_tuple(shape.ndim, shape.lengths)
        return AccumulatorState.create_empty(options, chunk.descr, result_shape)

    def copy(self):
        """A snapshot, taken under the mutex."""
        state = AccumulatorState.create_unallocated(self.options, self.dtype, self.shape)
        with nogil:
            state.accumulator = mm_copy_accumulator(self.accumulator)
        if not state.accumulator:
            raise_for_accumulator_status(MM_ERROR_NO_MEMORY)
        return state

    cdef int check_match(self, cnp.dtype dtype, tuple shape) except -1:
        if get_native_dtype(dtype) != self.dtype:
            raise TypeError(
                f"dtype {get_native_dtype(dtype)} differs from the Accumulator's {self.dtype}, "
                "which its first chunk fixed"
            )
        if shape != self.shape:
            raise ValueError(
                f"result shape {shape} differs from the Accumulator's {self.shape}, which its "
                "first chunk fixed"
            )

    cdef inline int check_chunk(self, cnp.dtype dtype, const mm_input *input) except -1:
        """As check_match, but it creates no object for a chunk that matches."""
        cdef OutputShape shape
        cdef int i
        compute_output_shape(&shape, input, input.axes, NULL, self.keepdims)
        cdef bint is_match = dtype is self.dtype and shape.ndim == len(self.shape)
        for i in range(shape.ndim):
            is_match &= shape.lengths[i] == self.lengths[i]
        if not is_match:
            self.check_match(dtype, to_shape_tuple(shape.ndim, shape.lengths))

    cdef inline int add_input(self, mm_input *input) except -1:
        if mm_try_update_accumulator(self.accumulator, input):
            return 0
        # Waiting for the mutex can take long, so even a small chunk releases the GIL.
        return raise_for_accumulator_status(
            call_core(call_update_accumulator, input, self.accumulator, NULL, True)
        )

    def update(self, cnp.ndarray chunk not None, where, int64_t first_index, tuple global_shape):
        """`global_shape` is None, or has the length of each reduced axis of the whole array."""
        cdef InputDescriptor descriptor
        cdef mm_input *input = &descriptor.input
        cdef int64_t index_strides[MM_MAX_AXES]
        _masks = parse_input(&descriptor, chunk, self.axis, where, self.skip, self.nodata)
        self.check_chunk(chunk.descr, input)
        input.first_index = first_index
        if global_shape is not None and len(global_shape) > 1:
            set_index_strides(input, index_strides, global_shape)
        self.add_input(input)

    cdef inline bint try_update(self, cnp.ndarray chunk, offset) except -1:
        """As `update` with no mask. Returns False for an `offset` that needs validation."""
        cdef InputDescriptor descriptor
        cdef mm_input *input = &descriptor.input
        cdef int overflow
        parse_input(&descriptor, chunk, self.axis, None, self.skip, self.nodata)
        if self.needs_indices:
            if not PyLong_CheckExact(offset) or not input.axes or input.axes & (input.axes - 1):
                return False
            input.first_index = PyLong_AsLongAndOverflow(offset, &overflow)  # -1 on overflow
            if not 0 <= input.first_index <= self.axis_length - get_reduction_length(input):
                return False
        self.check_chunk(chunk.descr, input)
        self.add_input(input)
        return True

    def merge_from(self, AccumulatorState other not None):
        """Merges `other` into this state, under the mutexes of both."""
        cdef mm_status status
        self.check_match(other.dtype, other.shape)
        if other is self:
            other = self.copy()
        with nogil:
            status = mm_merge_accumulators(self.accumulator, other.accumulator)
        raise_for_accumulator_status(status)

    def compute_results(self, bint is_masked_input, initial):
        cdef mm_outputs outputs
        cdef mm_status status
        cdef EmptySlices empty_slices = (
            POSSIBLE_EMPTY_SLICES if self.reduction_length else ZERO_LENGTH_AXIS
        )
        descriptions = self.configure_outputs(&outputs, empty_slices, is_masked_input, initial)
        arrays = [np.empty(self.shape, dtype) for dtype, _ in descriptions]
        for i, array in enumerate(arrays):
            outputs.items[i].array = make_array(cnp.PyArray_BYTES(array), NULL)
        if is_masked_input:
            empty_mask = np.empty(self.shape, bool)
            append_empty_mask(&outputs, make_array(cnp.PyArray_BYTES(empty_mask), NULL))
        with nogil:
            status = mm_finalize_accumulator(self.accumulator, &outputs)
        if status == MM_ERROR_OUT_OF_RANGE:
            raise OverflowError(
                f"{get_op_name(outputs.items[outputs.failed_index].op)}: an intermediate sum "
                "overflowed or underflowed float64, and chunks cannot be read again; scale the "
                "values toward 1, or reduce the whole array in one call"
            )
        raise_for_status(status, &outputs)
        results = arrays if self.shape else [array[()] for array in arrays]
        return tuple([
            mask_empty_slices(result, empty_mask, True) if is_masked_result else result
            for result, (_, is_masked_result) in zip(results, descriptions)
        ])

    cdef void export_contents(self, mm_accumulator_contents *contents) noexcept:
        with nogil:
            mm_export_accumulator(self.accumulator, contents)

    @property
    def reduction_length(self):
        """The number of elements in each slice so far."""
        cdef mm_accumulator_contents contents
        self.export_contents(&contents)
        return contents.reduction_length

    def get_contents(self):
        """The keyword arguments for `from_contents`, from a snapshot."""
        cdef AccumulatorState snapshot = self.copy()
        cdef mm_accumulator_contents contents
        cdef mm_stored_field field
        cdef Py_ssize_t slice_count = math.prod(self.shape)
        snapshot.export_contents(&contents)
        fields = {}
        for field in contents.fields[:contents.field_count]:
            fields[field.name.decode()] = (field.width, field.data[:slice_count * field.width])
        return {
            "dtype": self.dtype,
            "shape": self.shape,
            "reduction_length": contents.reduction_length,
            "has_exclusions": bool(contents.has_exclusions),
            "has_overflowed": bool(contents.fp_exceptions & MM_FP_OVERFLOW),
            "has_underflowed": bool(contents.fp_exceptions & MM_FP_UNDERFLOW),
            "fields": fields,
        }

    @staticmethod
    def from_contents(
        options, *, cnp.dtype dtype not None, tuple shape not None, int64_t reduction_length,
        bint has_exclusions, bint has_overflowed, bint has_underflowed, dict fields not None,
    ):
        """`fields` maps the name of each stored field to its width and its little-endian bytes."""
        cdef AccumulatorState state = AccumulatorState.create_empty(options, dtype, shape)
        cdef mm_accumulator_contents contents
        cdef mm_stored_field *field = contents.fields
        cdef bytes name, data
        cdef list items = [(key.encode(), *value) for key, value in fields.items()]
        if len(items) > MM_MAX_STORED_FIELDS:
            raise ValueError(f"it has {len(items)} fields")
        for name, width, data in items:
            if len(data) != width * math.prod(shape):
                raise ValueError(f"field {name.decode()} has {len(data)} bytes")
            field.name = name
            field.width = width
            field.data = data
            field += 1
        contents.field_count = len(items)
        contents.reduction_length = reduction_length
        contents.has_exclusions = has_exclusions
        contents.fp_exceptions = has_overflowed * MM_FP_OVERFLOW | has_underflowed * MM_FP_UNDERFLOW
        cdef mm_status status = mm_import_accumulator(state.accumulator, &contents)
        if status == MM_ERROR_OUT_OF_RANGE:
            raise ValueError("its fields or its reduction_length do not match its options")
        raise_for_accumulator_status(status)
        return state


@cython.binding(False)
def try_update_state(dict state_slot not None, chunk, offset, /):
    """Adds a plain ndarray to the state in `state_slot`, if it has one. Returns whether it did."""
    state = state_slot.get(None)
    return (
        state is not None
        and cnp.PyArray_CheckExact(chunk)
        and (<AccumulatorState?>state).try_update(<cnp.ndarray>chunk, offset)
    )
