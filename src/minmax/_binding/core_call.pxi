# Calling the core: the floating-point environment, the GIL and polling for signals.

cdef extern from "Python.h":
    """
    static int propagate_exception(void) { return -1; }
    """
    int PyErr_CheckSignals()  # its exception stays pending until the core has returned
    int propagate_exception() except -1
    int Py_AddPendingCall(int (*call)(void *) noexcept, void *argument)


ctypedef mm_status (*CoreFunction)(
    const mm_input *input, const void *params, mm_outputs *outputs
) noexcept nogil

cdef enum:
    # A smaller call takes a few microseconds, and reacquiring the GIL can take milliseconds.
    MIN_ELEMENTS_TO_RELEASE_GIL = 16384

cdef unsigned long main_thread_id = PyThread_get_thread_ident()


cdef int record_current_thread(void *_) noexcept:
    global main_thread_id
    main_thread_id = PyThread_get_thread_ident()
    return 0


def record_main_thread():
    record_current_thread(NULL)


# A pending call runs on the thread that handles signals. threading.main_thread() may be another:
# under gevent, or if a second thread was the first to import threading.
Py_AddPendingCall(record_current_thread, NULL)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=record_main_thread)


cdef cbool poll_signals() noexcept with gil:
    return PyErr_CheckSignals() != 0


cdef inline void enable_signal_polling(mm_input *input) noexcept:
    # Only the main thread handles signals. A daemon thread that took the GIL during shutdown would
    # be terminated at once, while workers still use its memory.
    if <unsigned long>PyThread_get_thread_ident() == main_thread_id:
        input.poll_signals = poll_signals


cdef inline bint should_release_gil(const mm_input *input) noexcept:
    cdef uint64_t element_count = 1
    cdef int axis
    for axis in range(input.ndim):
        element_count *= input.shape[axis] or 1  # an empty input can have a large result
    return element_count >= MIN_ELEMENTS_TO_RELEASE_GIL


cdef inline mm_status call_core(
    CoreFunction function, mm_input *input, const void *params, mm_outputs *outputs,
    bint always_releases_gil,
) noexcept:
    """Calls `function`. Unless the call is short, releases the GIL and polls for signals."""
    cdef mm_status status
    cdef mm_saved_fp_env caller_fp_env
    mm_enter_default_fp_env(&caller_fp_env)
    if always_releases_gil or should_release_gil(input):
        enable_signal_polling(input)
        with nogil:
            status = function(input, params, outputs)
    else:
        status = function(input, params, outputs)
    mm_leave_default_fp_env(&caller_fp_env)
    return status
