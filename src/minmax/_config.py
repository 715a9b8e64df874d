"""The ISA and the number of threads, and their defaults."""

import operator
import os

from minmax import _minmax
from minmax._cpu_quota import get_default_thread_count


def available_isas() -> tuple[str, ...]:
    """The instruction sets that this CPU runs, best first.

    Returns
    -------
    tuple of str
        A subset of avx512, avx2, sse4, neon and scalar.

    Examples
    --------
    >>> mm.available_isas()[-1]
    'scalar'
    """
    return _minmax.get_isa_names()


def get_isa() -> str:
    """The instruction set in use: the best available, or the variable MINMAX_ISA's.

    Examples
    --------
    >>> mm.get_isa() in mm.available_isas()
    True
    """
    return available_isas()[_minmax.get_isa_index()]


def set_isa(name: str) -> None:
    """Use this instruction set from the next call on, in every thread.

    Parameters
    ----------
    name : str
        One of `available_isas`. Any other is a ValueError.

    Examples
    --------
    >>> before = mm.get_isa()
    >>> mm.set_isa("scalar")
    >>> mm.get_isa()
    'scalar'
    >>> mm.set_isa(before)
    """
    if name not in available_isas():
        raise ValueError(
            f"ISA {name!r} is not available on this CPU, which runs {', '.join(available_isas())}"
        )
    _minmax.select_isa(name)


def get_num_threads() -> int:
    """The maximum number of threads that a call uses, including the calling thread.

    The default is MINMAX_NUM_THREADS, or else the minimum of the CPU affinity, the cgroup quota
    and OMP_NUM_THREADS.

    Examples
    --------
    >>> mm.get_num_threads() >= 1
    True
    """
    return _minmax.get_thread_limit()


def set_num_threads(n: int) -> None:
    """Limit the threads of every call from the next one on. Results do not depend on it.

    Parameters
    ----------
    n : int
        At least 1. More than 256 counts as 256.

    Examples
    --------
    >>> before = mm.get_num_threads()
    >>> mm.set_num_threads(1)
    >>> mm.get_num_threads()
    1
    >>> mm.set_num_threads(before)
    """
    if operator.index(n) < 1:
        raise ValueError(f"the number of threads must be at least 1, not {n}")
    _minmax.set_thread_limit(operator.index(n))


def apply_environment() -> None:
    threads = os.environ.get("MINMAX_NUM_THREADS", "").strip()
    if threads and not (threads.isdecimal() and int(threads)):
        raise ValueError(f"MINMAX_NUM_THREADS must be a positive integer, not {threads!r}")
    set_num_threads(int(threads) if threads else get_default_thread_count())
    try:
        set_isa(os.environ.get("MINMAX_ISA") or get_isa())
    except ValueError as error:
        raise ValueError(f"MINMAX_ISA: {error}") from None
