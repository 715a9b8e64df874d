"""NumPy is the only required library."""

import importlib
import subprocess
import sys

import pytest

from support.containers import OPTIONAL_LIBRARIES


def test_minmax_call_imports_no_optional_library():
    code = "import sys, minmax; minmax.minmax([1, 2]); print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "minmax" in modules
    assert not modules & OPTIONAL_LIBRARIES


@pytest.mark.parametrize("library", ["torch", "onnx", "threadpoolctl", "xarray"])
def test_adapter_missing_library_error_names_package(library, monkeypatch):
    for name in [library, *(name for name in sys.modules if name.startswith(f"{library}."))]:
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.delitem(sys.modules, f"minmax.{library}", raising=False)
    with pytest.raises(ModuleNotFoundError, match=f"pip install {library}"):
        importlib.import_module(f"minmax.{library}")
