"""The package's exports, import side effects and function signatures."""

import inspect

import numpy as np
import pytest

import minmax as mm
from support.arrays import insert_random_values, make_nans, make_random_array
from support.assertions import assert_identical
from support.calls import NAN_ALIASES, PAIR_FUNCTIONS
from support.reference import ALL_OPS, NONZERO_OPS, POSITION_OPS
from support.subprocesses import run_python


def test_star_import_does_not_shadow_builtins():
    assert not {"min", "max", "sum", "any", "all"} & set(mm.__all__)
    assert {"minmax", "reduce", "Accumulator"} <= set(mm.__all__)
    assert all(hasattr(mm, name) for name in mm.__all__)


def test_import_loads_no_optional_package():
    process = run_python("import sys, minmax\nminmax.min([1.0])\nprint(*sys.modules)")
    optional_packages = {"ml_dtypes", "torch", "onnx", "dask", "xarray", "pandas", "threadpoolctl"}
    assert "minmax" in process.stdout.split()
    assert not optional_packages & set(process.stdout.split())


@pytest.mark.parametrize("name", [*ALL_OPS, "ptp", *NONZERO_OPS, *POSITION_OPS, *PAIR_FUNCTIONS])
def test_reductions_have_common_signature(name):
    function = getattr(mm, name)
    common_parameters = {"a", "axis", "keepdims", "out", "where", "skip", "nodata", "empty"}
    assert common_parameters <= set(inspect.signature(function).parameters)
    assert_identical(function(a=[[1.0, 2.0]], axis=1), function([[1.0, 2.0]], 1))
    with pytest.raises(TypeError):
        function([1.0], 0, True)
    with pytest.raises(TypeError, match="keep_dims"):
        function([1.0], keep_dims=True)


@pytest.mark.parametrize("name", NAN_ALIASES)
def test_nan_aliases_equal_skip_nan(name, isa):
    a = insert_random_values(make_random_array((40, 70), "f4"), make_nans(np.dtype("f4")))
    for axis in (None, 0, 1):
        expected = getattr(mm, name)(a, axis, skip="nan", keepdims=True)
        assert not np.isnan(expected).any()
        assert_identical(getattr(mm, f"nan{name}")(a, axis, keepdims=True), expected)
