# The core's process-wide settings. _config.py validates the arguments of the public ones.

cdef tuple list_names(const char *(*get_name)(int) noexcept nogil):
    """Calls `get_name` with 0, 1, 2 and so on, until it returns NULL."""
    cdef list names = []
    while get_name(len(names)):
        names.append(get_name(len(names)).decode())
    return tuple(names)


def get_isa_names():
    return list_names(mm_get_isa_name)


def get_isa_index():
    return mm_get_isa_index()


def select_isa(name):
    mm_set_isa_index(get_isa_names().index(name))


def get_thread_limit():
    return mm_get_thread_limit()


def set_thread_limit(thread_count):
    mm_set_thread_limit(thread_count if thread_count < MM_MAX_THREADS else MM_MAX_THREADS)


# Hooks that let tests observe and force the planner's tiling.


def get_tiling_names():
    return list_names(mm_get_tiling_name)


def force_tiling(name):
    """Makes later calls use the tiling `name` where it is legal. None restores the cost model."""
    mm_force_tiling(-1 if name is None else get_tiling_names().index(name))


def get_last_tiling():
    """The name of the tiling that was last planned since force_tiling, or None."""
    cdef int tiling = mm_get_last_tiling()
    return None if tiling < 0 else get_tiling_names()[tiling]
