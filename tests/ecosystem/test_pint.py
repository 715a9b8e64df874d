"""A pint quantity is read as its magnitude, and units are never mixed."""

import numpy as np
import pytest

import minmax as mm
from support.containers import check_read_as, check_rejected, make_masked

Quantity = pytest.importorskip("pint").UnitRegistry().Quantity

pytestmark = pytest.mark.filterwarnings("error")

MAGNITUDES = [np.array([4, 9, 6]), np.ma.array([4.0, 900.0, 6.0], mask=[False, True, False])]


@pytest.mark.parametrize("magnitude", MAGNITUDES)
def test_quantity_reads_magnitude(magnitude):
    check_read_as(Quantity(magnitude, "km"), magnitude)


def test_quantity_inside_data_array_keeps_mask():
    xr = pytest.importorskip("xarray")
    magnitude = make_masked([4.0, None, 6.0])
    check_read_as(xr.DataArray(Quantity(magnitude, "km")), magnitude)
    check_rejected([xr.DataArray(Quantity(np.ones(3), "km"))], "items with units")


@pytest.mark.parametrize("magnitude", [1.0, np.ones(3)])
def test_list_of_quantities_raises(magnitude):
    check_rejected([Quantity(magnitude, "km"), Quantity(magnitude, "m")], "items with units")


def test_out_with_unit_raises():
    with pytest.raises(TypeError, match="has a unit"):
        mm.max(Quantity(np.ones(2), "km"), out=Quantity(np.zeros(()), "m"))
