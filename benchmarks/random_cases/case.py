"""A case: the source of two equivalent calls, and how to compile and verify them."""

import textwrap
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from timing import Call
from validation import list_arrays

import minmax as mm
from random_cases.inputs import Input


@dataclass
class Case:
    """Each source is lines of statements, of which the last is the result's expression."""

    data: Input
    minmax_source: str
    usual_source: str
    reference_source: str = ""  # by default `usual_source`; it runs on 64-bit input
    setup_source: str = ""  # not timed
    variables: dict[str, Any] = field(default_factory=dict)
    tolerance: float = 0.0  # of float results, relative to the largest input or result

    def compile_calls(self, a: np.ndarray, *sources: str) -> list[Call]:
        namespace = {"np": np, "mm": mm, "a": a, "mask": self.data.mask, **self.variables}
        exec(self.setup_source, namespace)
        calls = []
        for source in sources:
            *statements, result = source.strip().splitlines()
            body = "\n".join([*statements, f"return {result}"])
            exec(f"def call():\n{textwrap.indent(body, '    ')}", namespace)
            calls.append(namespace["call"])
        return calls

    def verify_result(self, result: Any) -> bool:
        a = self.data.a
        wide_input = a.astype({"b": bool, "f": np.float64}.get(a.dtype.kind, np.int64))
        (reference,) = self.compile_calls(wide_input, self.reference_source or self.usual_source)
        actual, expected = list_arrays(result), list_arrays(reference())
        return len(actual) == len(expected) and all(map(self.compare_arrays, actual, expected))

    def compare_arrays(self, actual: np.ndarray, expected: np.ndarray) -> bool:
        if actual.shape != expected.shape:
            return False
        if actual.dtype.kind != "f":  # np.bincount rounds a sum of integers to float64
            if expected.dtype.kind == "f":
                return np.allclose(actual, expected, 1e-12, 0)
            return np.array_equal(actual, expected)
        expected = expected.astype(actual.dtype)  # overflows where the result does
        if np.array_equal(actual, expected, equal_nan=True):
            return True
        tolerance = self.tolerance and max(self.tolerance, float(np.finfo(actual.dtype).eps))
        scale = max(map(compute_finite_absmax, (expected, np.asarray(self.data.a))))
        return np.allclose(actual, expected, 0, tolerance * scale, equal_nan=True)


def compute_finite_absmax(a: np.ndarray) -> float:
    return float(np.abs(a[np.isfinite(a)]).max(initial=0))
