"""Type tests and error messages that all converters use."""

import sys
from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]  # an ndarray or a masked array
ArrayConverter = Callable[[Any, str], Array]  # takes a value and the name of its argument


def is_subclass(value_type: type, *class_paths: str) -> bool:
    """Tests for classes such as "pandas.Series" without importing their modules.

    A class has no subclass and no instance before its module is imported.
    """
    for class_path in class_paths:
        module_name, _, class_name = class_path.rpartition(".")
        if issubclass(value_type, getattr(sys.modules.get(module_name), class_name, ())):
            return True
    return False


def make_type_error(value: object, name: str, problem: str, conversion: str) -> TypeError:
    """Names the argument, its type, the problem and the conversion that avoids it."""
    return TypeError(f"{name} ({type(value).__name__}) {problem}: use {conversion}")
