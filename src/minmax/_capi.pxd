# Declarations of the headers in csrc/include/minmax/, which document them. A family of functions
# with its own header, such as bins, declares that header in its own file in _binding/.
from libc.stdint cimport int64_t, intptr_t, uint64_t


cdef extern from "minmax/types.h" nogil:
    ctypedef bint cbool "bool"
    ctypedef uint64_t mm_value

    enum:
        MM_MAX_AXES, MM_MAX_MASKS, MM_MAX_THREADS

    ctypedef enum mm_type:
        MM_BOOL, MM_INT8, MM_UINT8, MM_INT16, MM_UINT16, MM_INT32, MM_UINT32, MM_INT64, MM_UINT64
        MM_FLOAT16, MM_BFLOAT16, MM_FLOAT32, MM_FLOAT64, MM_TIME, MM_TYPE_COUNT

    ctypedef enum mm_status:
        MM_OK, MM_ERROR_NO_MEMORY, MM_ERROR_INTERRUPTED, MM_ERROR_FORKED, MM_ERROR_OVERFLOW
        MM_ERROR_EMPTY_SLICE, MM_ERROR_OUT_OF_RANGE

    ctypedef enum mm_skip:
        MM_SKIP_NOTHING, MM_SKIP_NAN, MM_SKIP_NONFINITE

    ctypedef struct mm_array:
        char *data
        const intptr_t *strides

    ctypedef struct mm_mask:
        mm_array array
        cbool is_inverted

    ctypedef struct mm_input:
        mm_array array
        mm_type type
        cbool is_byte_swapped
        int ndim
        const intptr_t *shape
        uint64_t axes
        int mask_count
        mm_mask masks[MM_MAX_MASKS]
        mm_skip skip
        cbool has_nodata
        mm_value nodata
        const int64_t *index_strides
        int64_t first_index
        int scale_exponent
        cbool (*poll_signals)() noexcept nogil


cdef extern from "minmax/ops.h" nogil:
    # Only the ops that the binding itself adds to a call. find_op resolves the others by name.
    ctypedef enum mm_op:
        MM_COUNT, MM_IS_EMPTY, MM_OP_COUNT

    enum:
        MM_KIND_BOOL, MM_KIND_INTEGER, MM_KIND_FLOAT, MM_KIND_TIMEDELTA, MM_KIND_DATETIME
        MM_OPTION_INITIAL, MM_OPTION_FLOAT_DTYPE, MM_OPTION_INTEGER_DTYPE
        MM_FP_OVERFLOW, MM_FP_UNDERFLOW
        MM_MAX_OUTPUTS

    ctypedef enum mm_result_rule:
        MM_RESULT_INPUT, MM_RESULT_UNSIGNED, MM_RESULT_INDEX

    ctypedef enum mm_empty_rule:
        MM_EMPTY_RULE_IDENTITY, MM_EMPTY_RULE_COUNT, MM_EMPTY_RULE_NAN, MM_EMPTY_RULE_ELEMENT
        MM_EMPTY_RULE_INDEX

    ctypedef enum mm_empty_policy:
        MM_EMPTY_DEFAULT, MM_EMPTY_FILL, MM_EMPTY_RAISE

    ctypedef struct mm_op_info:
        const char *name
        unsigned input_kinds
        unsigned options
        mm_result_rule result_rule
        mm_empty_rule empty_rule
        int degree
        cbool needs_indices
        cbool is_selection
        cbool is_private
        uint64_t (*get_fields)(mm_type, mm_type, int64_t) noexcept nogil

    ctypedef struct mm_output:
        mm_op op
        mm_type type
        mm_array array
        mm_empty_policy empty_policy
        cbool has_initial
        mm_value fill, initial

    ctypedef struct mm_outputs:
        int count
        cbool saturate
        double ddof
        int64_t min_count
        int failed_index
        unsigned fp_exceptions
        mm_output items[MM_MAX_OUTPUTS]

    const mm_op_info *mm_op_table
    mm_type mm_get_result_type(mm_op op, mm_type input_type)
    cbool mm_can_overflow(const mm_output *output, mm_type input_type, int64_t reduction_length)


cdef extern from "minmax/reduce.h" nogil:
    enum:
        MM_MAX_CONTIGUOUS_ROWS

    mm_status mm_reduce(const mm_input *input, mm_outputs *outputs)
    cbool mm_try_reduce_contiguous(
        mm_type type, const char *data, intptr_t rows, intptr_t cols, const mm_outputs *outputs
    )
    const char *mm_get_tiling_name(int tiling)
    void mm_force_tiling(int tiling)
    int mm_get_last_tiling()


cdef extern from "minmax/library.h" nogil:
    ctypedef struct mm_saved_fp_env:
        pass

    void mm_init()
    const char *mm_get_isa_name(int isa_index)
    int mm_get_isa_index()
    void mm_set_isa_index(int isa_index)
    int mm_get_thread_limit()
    void mm_set_thread_limit(int thread_count)
    void mm_enter_default_fp_env(mm_saved_fp_env *saved)
    void mm_leave_default_fp_env(const mm_saved_fp_env *saved)
    mm_value mm_round_to_type(mm_type type, double value)
