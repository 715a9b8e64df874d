"""astropy's masks are respected, and its units are never mixed."""

import pickle

import numpy as np
import pytest

import minmax as mm
from support.assertions import assert_identical
from support.containers import check_read_as, check_rejected, make_masked

units = pytest.importorskip("astropy.units")

from astropy.nddata import CCDData  # noqa: E402
from astropy.table import Column, MaskedColumn, QTable, Table  # noqa: E402
from astropy.time import Time  # noqa: E402
from astropy.utils.masked import Masked  # noqa: E402

VALUES = np.array([4.0, 900.0, 6.0])
MASK = np.array([False, True, False])
MASKED_CONTAINERS = {
    "Masked": Masked(VALUES, MASK),
    "MaskedQuantity": Masked(VALUES * units.km, MASK),
    "MaskedColumn": MaskedColumn(VALUES, mask=MASK, unit="km"),
    "CCDData": CCDData(VALUES, mask=MASK, unit="adu"),
}


@pytest.mark.parametrize("name", MASKED_CONTAINERS)
def test_masked_container_keeps_mask(name):
    assert mm.max(MASKED_CONTAINERS[name]) == 6
    check_read_as(MASKED_CONTAINERS[name], np.ma.array(VALUES, mask=MASK))


@pytest.mark.parametrize("name", MASKED_CONTAINERS)
def test_list_of_masked_containers_raises(name):
    check_rejected([MASKED_CONTAINERS[name]] * 2, "items with (masks|units)")


def test_masked_where_and_grad_keep_mask():
    assert mm.max(VALUES, where=Masked(np.ones(3, bool), MASK)) == 6
    assert_identical(mm.max_backward(Masked(VALUES, MASK), VALUES, axis=()), [4.0, 0, 6])


def test_quantity_and_column_read_magnitudes():
    check_read_as(VALUES * units.km, VALUES)
    check_read_as(Column(VALUES, unit="km"), VALUES)


@pytest.mark.parametrize(
    "items",
    [[1 * units.km, 2 * units.m], [VALUES * units.km, VALUES * units.m], [[50 * units.percent]]],
)
def test_list_of_quantities_raises(items):
    check_rejected(items, "items with units")


@pytest.mark.parametrize(("out", "pattern"), [(0 * units.m, "has a unit"), (Masked(0.0), "plain")])
def test_out_with_unit_or_mask_raises(out, pattern):
    with pytest.raises(TypeError, match=pattern):
        mm.max([1, 2] * units.km, out=out)
    with pytest.raises(TypeError, match=pattern):
        mm.max_mask(1 * units.km, dtype=float, out=out)
    assert np.asarray(out) == 0


@pytest.mark.parametrize("option", ["initial", "empty", "nodata"])
def test_option_with_unit_raises(option):
    with pytest.raises(TypeError):
        mm.max([1, 2] * units.km, **{option: 5 * units.m})


def test_mask_result_in_other_unit_raises():
    a = [1, 2] * units.km
    assert_identical(mm.max_mask(a, result=a.max()), [False, True])
    with pytest.raises(TypeError, match=r"\.to\('km'\)"):
        mm.max_mask(a, result=a.max().to("m"))


def test_accumulator_chunk_in_other_unit_raises():
    accumulator = mm.Accumulator("max")
    accumulator.update([1, 2] * units.km)
    with pytest.raises(TypeError, match=r"\.to\('km'\)"):
        accumulator.update([5] * units.m)
    assert accumulator.result() == 2


@pytest.mark.parametrize("table_type", [Table, QTable])
def test_table_in_one_unit_has_two_dimensions(table_type):
    table = table_type([MASKED_CONTAINERS["MaskedColumn"], [1, 2, 3] * units.km], names="ab")
    check_read_as(table, make_masked([[4.0, 1], [None, 2], [6, 3]]))
    check_rejected([table], "items with units")
    table["c"] = VALUES * units.m
    check_rejected(table, "different units")


def test_time_error_names_conversion():
    check_rejected(Time(["2020-01-01"]), "datetime64")


def test_accumulator_unit_survives_pickling():
    accumulator = mm.Accumulator("max")
    accumulator.update([1, 2] * units.km)
    restored = pickle.loads(pickle.dumps(accumulator))
    with pytest.raises(TypeError, match=r"\.to\('km'\)"):
        restored.update([5] * units.m)
    restored.update([3] * units.km)
    assert restored.result() == 3
