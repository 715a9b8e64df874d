"""`reduce_groups`: its arguments, results and errors."""

import numpy as np
import pytest

import minmax as mm
from support.arrays import INTEGER_DTYPES, OUTPUT_LAYOUTS, parametrize_dtype
from support.assertions import AxisError, assert_identical
from support.grouped import make_labels


def test_reduce_groups_empty_group_median_is_nan(isa):
    assert_identical(mm.reduce_groups([5, 7, 9], "median", [0, 0, 2]), [6, np.nan, 9])


def test_reduce_groups_negative_label_excludes_element(isa):
    assert_identical(mm.reduce_groups([5, 6, 7], "count", [0, -1, 1]), [1, 1], np.intp)
    labels = np.array([0, -(2**32), 1, -(2**63)] * 50)
    assert_identical(mm.reduce_groups(np.ones(200), "count", labels), [50, 50], np.intp)


def test_reduce_groups_integer_sum_overflow_raises(isa):
    with pytest.raises(OverflowError, match="sum"):
        mm.reduce_groups([2**62, 2**62], "sum", [0, 0])
    saturated = mm.reduce_groups([2**62, 2**62], "sum", [0, 0], saturate=True)
    assert_identical(saturated, [2**63 - 1])


def test_reduce_groups_intermediate_overflow_gives_finite_results(isa):
    a = np.array([1.5e308, 1.0, 1.5e308, 3.0, -1.5e308, 2.0] * 20)
    means, deviations = mm.reduce_groups(a, ("mean", "std"), np.arange(120) % 2)
    np.testing.assert_allclose(means, [0.5e308, 2])
    np.testing.assert_allclose(deviations, [2**0.5 * 1e308, (2 / 3) ** 0.5])


@pytest.mark.parametrize("unit", ["M8[s]", "m8[s]"])
@pytest.mark.parametrize("repeat_count", [1, 30])
def test_reduce_groups_mean_of_times_propagates_nat(isa, unit, repeat_count):
    a = np.repeat(np.array([1, 4, 2, "NaT"], unit), repeat_count)
    labels = np.repeat([0, 0, 2, 2], repeat_count)
    assert_identical(mm.reduce_groups(a, "mean", labels), [2, "NaT", "NaT"], unit)
    assert_identical(mm.reduce_groups(a, "mean", labels, skip="nan"), [2, "NaT", 2], unit)


def test_reduce_groups_several_axes_become_one_at_the_first():
    a = np.arange(24).reshape(2, 3, 4)
    labels = np.array([[0, 0, 1, 1], [2, 2, 2, 0]])
    first, last, indices = mm.reduce_groups(a, ("first", "last", "argmax"), labels, (2, 0))
    assert first.tolist() == [[0, 4, 8], [2, 6, 10], [12, 16, 20]]
    assert last.tolist() == [[15, 19, 23], [3, 7, 11], [14, 18, 22]]
    assert indices.tolist() == [[7] * 3, [3] * 3, [6] * 3]


def test_reduce_groups_bool_labels_treat_any_nonzero_byte_as_one(isa):
    labels = np.array([0, 1, 2, 255] * 40, "u1").view(bool)
    assert mm.reduce_groups(np.ones(160), "count", labels).tolist() == [40, 120]
    assert mm.reduce_groups(np.ones(160), "count", np.sort(labels)).tolist() == [40, 120]


def test_reduce_groups_masked_label_is_excluded_even_if_out_of_range():
    labels = np.ma.array([0, 2**64 - 1, 1], mask=[0, 1, 0], dtype="u8")
    assert_identical(mm.reduce_groups([1.0, 2.0, 4.0], "sum", labels), [1.0, 4.0])


def test_reduce_groups_empty_group_follows_the_empty_policy():
    a = np.array([3, 4], "i2")
    labels = [0, 2]
    assert mm.reduce_groups(a, "sum", labels).tolist() == [3, 0, 4]
    assert mm.reduce_groups(a, "max", labels, empty=-1).tolist() == [3, -1, 4]
    assert mm.reduce_groups(a, "max", labels, nodata=-9).tolist() == [3, -9, 4]
    assert mm.reduce_groups(np.ma.array(a), "max", labels).tolist() == [3, None, 4]
    assert mm.reduce_groups(np.ma.array(a), "median", labels).tolist() == [3, None, 4]
    assert_identical(mm.reduce_groups([-np.inf, 1], "max", labels), [-np.inf, np.nan, 1])
    for op in ("max", "argmax", "first"):
        with pytest.raises(ValueError, match="empty="):
            mm.reduce_groups(a, op, labels)


@pytest.mark.parametrize("shape", [(5,), (5, 16)])
@pytest.mark.parametrize("op", ["min", "sum", "std", "median", "last"])
def test_reduce_groups_fewer_than_min_count_is_empty(shape, op):
    a = np.ones(shape)
    labels = [0, 1, 1, 0, 1]
    result, counts = mm.reduce_groups(a, (op, "count"), labels, 0, min_count=3)
    assert np.isnan(result[0]).all()
    assert not np.isnan(result[1]).any()
    assert (counts[0] == 2).all()
    assert (mm.reduce_groups(a, op, labels, 0, min_count=3, empty=7)[0] == 7).all()


def test_reduce_groups_no_elements_or_groups_gives_empty_results():
    assert_identical(mm.reduce_groups([], "sum", []), [])
    assert_identical(mm.reduce_groups([1.0], "sum", [-5]), [])
    for op in ("max", "median"):
        assert_identical(mm.reduce_groups([], op, [], num_groups=2), [np.nan] * 2)
        assert mm.reduce_groups(np.ones((0, 3)), op, [0, 1, 1], 1).shape == (0, 2)
    assert mm.reduce_groups(np.ones((0, 9)), "sum", [], 0, num_groups=2).tolist() == [[0] * 9] * 2


@pytest.mark.parametrize("layout", OUTPUT_LAYOUTS)
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_reduce_groups_out_any_layout_is_filled_and_returned(layout, axis):
    a = np.random.default_rng(0).random((9, 10, 11))
    labels = np.arange(a.shape[axis]) % 4
    for op in ("max", "median"):
        expected = mm.reduce_groups(a, op, labels, axis)
        out = layout(np.zeros(expected.shape))
        assert mm.reduce_groups(a, op, labels, axis, out=out) is out
        assert np.array_equal(out, expected)


def test_reduce_groups_out_overlapping_labels_gives_right_result():
    labels = np.array([1, 0, 1, 1], np.intp)
    mm.reduce_groups(np.ones(4), "count", labels, out=labels[:2])
    assert labels.tolist() == [1, 3, 1, 1]


@parametrize_dtype(INTEGER_DTYPES)
@pytest.mark.parametrize("pattern", ["random", "runs"])
@pytest.mark.parametrize("op", ["sum", "max", "std", "median"])
def test_reduce_groups_label_out_of_range_raises_and_writes_nothing(isa, dtype, pattern, op):
    labels = abs(make_labels(pattern, 5000, 3)).astype(dtype)
    out = np.full(3, 7.0)
    for index, label in (
        (0, 3),
        (2500, int(np.iinfo(dtype).max)),
        (4999, 2 ** (4 * dtype.itemsize)),
    ):
        invalid = labels.copy()
        invalid[index] = label
        with pytest.raises(ValueError, match=rf"labels\[{index}\] is {label},.*num_groups=3"):
            mm.reduce_groups(np.ones(5000), op, invalid, num_groups=3, out=out)
    assert out.tolist() == [7] * 3


def test_reduce_groups_label_out_of_range_leaves_large_out_unchanged():
    out = np.full((2, 100_000), 7.0)
    with pytest.raises(ValueError, match=r"labels\[2\] is 2"):
        mm.reduce_groups(np.ones((3, 100_000)), "sum", [0, 1, 2], 0, num_groups=2, out=out)
    assert (out == 7).all()


@pytest.mark.parametrize(
    ("shape", "options"),
    [((2, 2, 1), {"where": False}), ((2, 2, 0), {}), ((2, 2, 1), {"num_groups": 0})],
)
def test_reduce_groups_unused_label_out_of_range_raises(shape, options):
    with pytest.raises(ValueError, match=r"labels\[1, 0\] is 5"):
        mm.reduce_groups(
            np.ones(shape), "sum", [[0, 0], [5, 0]], (0, 1), **{"num_groups": 1, **options}
        )


def test_reduce_groups_sparse_labels_require_num_groups():
    with pytest.raises(ValueError, match=r"np\.unique\(return_inverse=True\)"):
        mm.reduce_groups([1, 2], "any", [0, 2**24])
    assert mm.reduce_groups([1, 2], "count", [0, 1000]).shape == (1001,)


@pytest.mark.parametrize("labels", [[0.0, 1.0], ["a", "b"], np.array([0, 1], "M8[D]")], ids=str)
def test_reduce_groups_non_integer_labels_raises(labels):
    with pytest.raises(TypeError, match=r"np\.unique\(return_inverse=True\)"):
        mm.reduce_groups([1, 2], "sum", labels)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"axis": 1}, ValueError, r"labels has shape \(2,\).*\(3,\)"),
        ({"axis": None}, ValueError, r"labels has shape \(2,\).*\(2, 3\)"),
        ({"axis": ()}, ValueError, "no axis"),
        ({"axis": (0, -2)}, ValueError, "repeats"),
        ({"axis": 2}, AxisError, "axis 2"),
        ({"num_groups": -1}, ValueError, "num_groups"),
        ({"num_groups": 2**31}, ValueError, "num_groups"),
        ({"num_groups": 2.0}, TypeError, "num_groups"),
        ({"min_count": -1}, ValueError, "min_count"),
        ({"initial": 0}, TypeError, "initial"),
    ],
    ids=str,
)
def test_reduce_groups_invalid_argument_raises(options, error, message):
    with pytest.raises(error, match=message):
        mm.reduce_groups(np.ones((2, 3)), "max", [0, 1], **{"axis": 0, **options})
