"""The snippets in the README, the docs and the docstrings run, and print what they show."""

import doctest
import importlib
import inspect
import re
import sys
from contextlib import AbstractContextManager
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import minmax as mm
from support.containers import OPTIONAL_LIBRARIES

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
SNIPPET = re.compile(r"^```(python|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)
IMPORT = re.compile(r"^(?:>>> )?(?:import|from) (\w+)", re.MULTILINE)
SNIPPET_LIBRARIES = OPTIONAL_LIBRARIES | {"bottleneck", "cv2"}
PUBLIC_NAMES = sorted({*mm.__all__, "all", "any", "max", "min", "sum"} - {"__version__"})
METHOD_NAMES = [f"Accumulator.{name}" for name in ("update", "merge", "result", "reset")]

requires_numpy_2 = pytest.mark.skipif(
    repr(np.intp(1)) != "np.int64(1)", reason="the outputs shown are those of 64-bit NumPy 2"
)


class FakePicamera2(AbstractContextManager):
    """A camera whose frames have a level of 40, doubled for each step of ExposureValue."""

    level = 40

    def create_preview_configuration(self, main):
        return main

    def configure(self, configuration):
        self.channel_count = {"RGB888": 3}[configuration["format"]]

    def start(self):
        pass

    def set_controls(self, controls):
        self.level = min(255, round(40 * 2 ** controls["ExposureValue"]))

    def capture_array(self):
        return np.full((48, 64, self.channel_count), self.level, np.uint8)

    def __exit__(self, *exception):
        pass


def iterate_sections():
    """Yields each page. A section that imports an optional library is a separate case."""
    for page in PAGES:
        introduction, *sections = re.split(r"^## ", page.read_text("utf-8"), flags=re.MULTILINE)
        numpy_only_sections = [introduction]
        for section in sections:
            if SNIPPET_LIBRARIES.intersection(IMPORT.findall(section)):
                yield pytest.param(introduction + section, id=f"{page.name}: {section.split()[0]}")
            else:
                numpy_only_sections.append(section)
        if SNIPPET.search("".join(numpy_only_sections)):
            yield pytest.param("".join(numpy_only_sections), id=page.name)


def run_doctest(text, namespace):
    test = doctest.DocTestParser().get_doctest(text, namespace, "snippet", None, 0)
    failed, attempted = doctest.DocTestRunner().run(test, clear_globs=False)
    assert attempted
    assert not failed
    namespace.update(test.globs)


def get_public_object(name):
    attribute, _, member = name.partition(".")
    return getattr(getattr(mm, attribute), member) if member else getattr(mm, attribute)


@requires_numpy_2
@pytest.mark.parametrize("text", list(iterate_sections()))
def test_snippets_print_documented_output(text, monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", SimpleNamespace(Picamera2=FakePicamera2))
    for library in SNIPPET_LIBRARIES.intersection(IMPORT.findall(text)):
        pytest.importorskip(library)
    namespace = {}
    for language, code in SNIPPET.findall(text):
        (exec if language == "python" else run_doctest)(code, namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@requires_numpy_2
@pytest.mark.parametrize("name", PUBLIC_NAMES + METHOD_NAMES)
def test_docstring_example_prints_documented_output(name):
    run_doctest(get_public_object(name).__doc__, {"np": np, "mm": mm})


@pytest.mark.parametrize("name", PUBLIC_NAMES + METHOD_NAMES)
def test_docstring_parameters_match_signature(name):
    text = inspect.getdoc(get_public_object(name))
    section = re.search(r"^Parameters\n-+\n(.*?)\n\n\w+\n---", text, re.MULTILINE | re.DOTALL)
    described = re.findall(r"^\*{0,2}(\w+(?:, \w+)*)", section[1] if section else "", re.MULTILINE)
    parameters = set(inspect.signature(get_public_object(name)).parameters) - {"self"}
    assert {word for line in described for word in line.split(", ")} == parameters


@pytest.mark.parametrize("library", ["torch", "onnx", "threadpoolctl"])
def test_adapter_docstrings_print_documented_output(library):
    if not find_spec(library):
        pytest.skip(f"{library} is not installed")
    failed, attempted = doctest.testmod(importlib.import_module(f"minmax.{library}"))
    assert attempted
    assert not failed
