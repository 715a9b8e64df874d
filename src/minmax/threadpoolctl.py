"""Importing this module registers minmax's thread pool with threadpoolctl.

Examples
--------
>>> import threadpoolctl, minmax.threadpoolctl
>>> with threadpoolctl.threadpool_limits(1, user_api="minmax"):
...     minmax.get_num_threads()
1
"""

from abc import ABCMeta

import minmax as mm

try:
    from threadpoolctl import LibController, register
except ModuleNotFoundError as _error:
    raise ModuleNotFoundError(
        "minmax.threadpoolctl needs threadpoolctl: pip install threadpoolctl"
    ) from _error

__all__: list[str] = []


# threadpoolctl has no type annotations, so type checkers need the base class's metaclass restated.
class _ThreadPoolController(LibController, metaclass=ABCMeta):  # type: ignore[misc]
    user_api = internal_api = "minmax"
    filename_prefixes = ("_minmax.",)
    check_symbols = ("PyInit__minmax",)

    def get_num_threads(self) -> int:
        return mm.get_num_threads()

    def set_num_threads(self, num_threads: int) -> None:
        mm.set_num_threads(num_threads)

    def get_version(self) -> str:
        return mm.__version__


register(_ThreadPoolController)
