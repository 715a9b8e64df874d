"""`initial`, `empty` and `nodata` keep their exact value and their mask, whatever their type."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import minmax as mm

xr = pytest.importorskip("xarray")
units = pytest.importorskip("astropy.units")
Masked = pytest.importorskip("astropy.utils.masked").Masked

ODD_INTEGER = 2**53 + 1  # float64 cannot represent it
TIME = np.datetime64("2020-01-01T00:00:00.000000001")


def make_tensor(value):
    return pytest.importorskip("torch").tensor(value)


@pytest.mark.parametrize("wrap", [np.array, xr.DataArray, Masked, make_tensor, Fraction, Decimal])
def test_scalar_options_wrapped_integer_is_not_rounded(wrap):
    a = np.array([ODD_INTEGER - 1, ODD_INTEGER])
    assert int(mm.max(a[:1], initial=wrap(ODD_INTEGER))) == ODD_INTEGER
    assert int(mm.max(a[:0], empty=wrap(ODD_INTEGER))) == ODD_INTEGER
    assert int(mm.max(a, nodata=wrap(ODD_INTEGER))) == ODD_INTEGER - 1
    accumulator = mm.Accumulator("max", nodata=wrap(ODD_INTEGER))
    accumulator.update(a)
    assert int(accumulator.result()) == ODD_INTEGER - 1


@pytest.mark.parametrize("wrap", [np.array, xr.DataArray, Masked])
def test_scalar_options_wrapped_time_is_exact(wrap):
    assert mm.max(np.zeros(1, TIME.dtype), initial=wrap(TIME)) == TIME


@pytest.mark.parametrize("option", ["initial", "empty", "nodata"])
@pytest.mark.parametrize("wrap", [np.ma.array, Masked])
@pytest.mark.parametrize("value", [np.float64(9), TIME], ids=str)
def test_scalar_options_masked_value_raises_type_error(option, wrap, value):
    with pytest.raises(TypeError, match=f"{option}.*masked"):
        mm.max(np.zeros(1, value.dtype), **{option: wrap(value, mask=True)})


def test_initial_with_unit_raises_type_error():
    with pytest.raises(TypeError, match="dimensionless"):
        mm.max([1, 2] * units.km, initial=3 * units.m)
