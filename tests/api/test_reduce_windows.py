"""reduce_windows: its arguments, its options, and inputs that other libraries get wrong."""

import numpy as np
import pytest

import minmax as mm
from support.arrays import OUTPUT_LAYOUTS, make_random_array, make_random_mask
from support.assertions import AxisError, assert_identical
from support.windows import check_windows, get_window_starts

INF, NAN = np.inf, np.nan
VALUES = np.array([3, 1, 4, 1, 5, 9, 2])


@pytest.mark.parametrize(
    ("padding", "step", "expected"),
    [
        ("valid", 1, [9, 11, 19, 17]),
        ("same", 1, [4, 8, 9, 11, 19, 17, 16]),
        ("causal", 1, [3, 4, 8, 9, 11, 19, 17]),
        ((3, 3), 1, [3, 4, 8, 9, 11, 19, 17, 16, 11, 2]),
        ((1, 0), 2, [8, 11, 17]),
        ("causal", 5, [3, 19]),
    ],
)
def test_reduce_windows_padding_and_step_select_documented_windows(padding, step, expected):
    assert mm.reduce_windows(VALUES, "sum", 4, step=step, padding=padding).tolist() == expected


def test_reduce_windows_every_small_geometry_gives_expected_windows():
    for length in range(5):
        a = 2 ** np.arange(length)  # each window has its own sum
        for size, step, before, after in np.ndindex(8, 8, 7, 7):
            if step == 0 or max(before, after) >= size:
                continue
            starts = get_window_starts(length, size, step, (before, after))
            expected = [a[max(start, 0) : start + size].sum() for start in starts]
            actual = mm.reduce_windows(a, "sum", size, step=step, padding=(before, after))
            assert actual.tolist() == expected, (length, size, step, before, after)


@pytest.mark.parametrize("size", [7, 2**40, 2**63, 10**30])
def test_reduce_windows_causal_size_beyond_axis_gives_cumulative_result(size):
    expected = VALUES.cumsum(dtype=np.int64)
    assert_identical(mm.reduce_windows(VALUES, "sum", size, padding="causal"), expected)
    assert mm.reduce_windows(VALUES, "max", 2 * size, padding="same").tolist() == [9] * 7
    assert mm.reduce_windows(VALUES, "max", 2 * size).shape == (0,)
    assert mm.reduce_windows(VALUES, "max", 3, step=size).tolist() == [4]


def test_reduce_windows_huge_explicit_padding_and_step_gives_clipped_windows():
    size = 10**15
    result = mm.reduce_windows(VALUES, "count", size, step=size // 2, padding=(size - 2, size - 1))
    assert result.tolist() == [2, 7, 5]


def test_reduce_windows_tuples_follow_order_of_axis():
    a = make_random_array((9, 4, 11), "i2")
    check_windows(a, [4, 2], (2, 0), step=[1, 3], padding=["same", (1, 0)])
    expected = mm.reduce_windows(a, "min", (2, 4), (0, 2), padding=((1, 0), (1, 0)))
    assert_identical(mm.reduce_windows(a, "min", [4, 2], (-1, 0), padding=(1, 0)), expected)


def test_reduce_windows_axis_none_slides_along_every_axis():
    a = make_random_array((5, 6), "f4")
    assert_identical(mm.reduce_windows(a, "argmax", 3), mm.reduce_windows(a, "argmax", 3, (0, 1)))
    assert_identical(mm.reduce_windows(a, "max", 3, ()), a)
    assert mm.reduce_windows(2.5, "max", 3) == 2.5


@pytest.mark.parametrize(
    ("shape", "axis", "expected_shape"),
    [((0,), 0, (0,)), ((0, 5), 1, (0, 5)), ((4, 0), (0, 1), (4, 0))],
)
def test_reduce_windows_empty_input_gives_empty_result(shape, axis, expected_shape):
    result = mm.reduce_windows(np.empty(shape, "i4"), "argmax", 3, axis, padding=(1, 1))
    assert result.shape == expected_shape


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 0}, "size.* 0"),
        ({"size": -(10**30)}, "size.* -1000"),
        ({"size": 2.0}, "size.* 2.0"),
        ({"size": None}, "size.* None"),
        ({"size": (2, 2, 2)}, r"size=\(2, 2, 2\)"),
        ({"size": (2, 0)}, "size.* 0"),
        ({"size": 0, "axis": ()}, "size.* 0"),
        ({"step": -1}, "step.* -1"),
        ({"step": (1,)}, r"step=\(1,\)"),
        ({"padding": "full"}, "padding.*'full'"),
        ({"padding": 1}, "padding.* 1"),
        ({"padding": (2, 0)}, r"padding=\(2, 0\)"),
        ({"padding": (0, -1)}, r"padding=\(0, -1\)"),
        ({"padding": ("same",)}, r"padding=\('same',\)"),
        ({"padding": ("same", 1)}, "padding.* 1"),
        ({"size": 2**63, "padding": (1, 1)}, r"size.*padding=\(1, 1\)"),
        ({"min_count": -1}, "min_count.* -1"),
        ({"axis": (0, 0)}, "repeats"),
    ],
)
def test_reduce_windows_invalid_argument_raises_and_writes_nothing(options, message):
    out = np.full((2, 2), 7.0)
    with pytest.raises(ValueError, match=message):
        mm.reduce_windows(np.ones((3, 3)), "max", out=out, **({"size": 2} | options))
    assert (out == 7).all()


def test_reduce_windows_axis_out_of_range_raises_axis_error():
    with pytest.raises(AxisError):
        mm.reduce_windows(VALUES, "max", 2, 1)


# ---- min_count and empty windows ----


@pytest.mark.parametrize("op", ["min", "absmax", "sum", "mean", "sum_square", "std", "last"])
@pytest.mark.parametrize("has_filter", [False, True])
@pytest.mark.parametrize("step", [1, 4])
def test_reduce_windows_count_below_min_count_gives_nan(op, has_filter, step, isa):
    a = make_random_array((70, 203), "f8")
    where = make_random_mask(a.shape, 0.9) if has_filter else None
    options = {"size": 4, "step": step, "padding": (0, 3), "where": where}
    counts = mm.reduce_windows(a, "count", min_count=13, **options)
    assert 0 < (counts < 13).mean() < 1
    expected = np.where(counts < 13, NAN, mm.reduce_windows(a, op, **options))
    np.testing.assert_allclose(mm.reduce_windows(a, op, min_count=13, **options), expected, 1e-12)


def test_reduce_windows_integer_result_below_min_count_needs_empty_or_mask():
    options = {"size": 3, "padding": "causal", "min_count": 3}
    with pytest.raises(ValueError, match="empty="):
        mm.reduce_windows(VALUES, "max", **options)
    assert mm.reduce_windows(VALUES, "max", empty=-1, **options).tolist() == [-1, -1, 4, 4, 5, 9, 9]
    masked = mm.reduce_windows(np.ma.masked_equal(VALUES, 9), "argmax", **options)
    assert masked.tolist() == [None, None, 2, 2, 4, None, None]
    counts = mm.reduce_windows(VALUES, ("count", "count_nonzero"), **options)
    assert [count.tolist() for count in counts] == [[1, 2, 3, 3, 3, 3, 3]] * 2


def test_reduce_windows_time_below_min_count_gives_nat():
    result = mm.reduce_windows(VALUES.astype("M8[D]"), "min", 2, padding="causal", min_count=2)
    assert_identical(result[:3], ["NaT", 1, 1], "M8[D]")


# ---- out ----


@pytest.mark.parametrize("layout", OUTPUT_LAYOUTS)
@pytest.mark.parametrize("ops", [("max", "argmin"), ("min", "max")])
@pytest.mark.parametrize(
    ("size", "axis", "step"), [(3, (1, 2), 1), (9, 1, 1), (3, 2, 2), (2, 0, 1)]
)
def test_reduce_windows_out_of_any_layout_receives_result(layout, ops, size, axis, step):
    a = make_random_array((3, 40, 150), "f4")[::-1]
    expected = mm.reduce_windows(a, ops, size, axis, step=step)
    outs = tuple(layout(np.zeros_like(result)) for result in expected)
    results = mm.reduce_windows(a, ops, size, axis, step=step, out=outs)
    for result, out, expected_result in zip(results, outs, expected, strict=True):
        assert result is out
        assert_identical(out, expected_result)


def test_reduce_windows_out_is_input_gives_same_result():
    a = make_random_array(100_000, "f8")
    expected = mm.reduce_windows(a, "mean", 9, padding="same")
    assert_identical(mm.reduce_windows(a, "mean", 9, padding="same", out=a), expected)


@pytest.mark.parametrize("length", [100, 300_000])
def test_reduce_windows_overflow_in_last_window_raises_and_keeps_out(length):
    a = np.zeros(length, "i8")
    a[-2:] = 2**62
    out = np.full(length - 1, 7, np.int64)
    with pytest.raises(OverflowError, match="saturate"):
        mm.reduce_windows(a, "sum", 2, out=out)
    assert (out == 7).all()
    assert mm.reduce_windows(a, "sum", 2, saturate=True)[-1] == 2**63 - 1


# ---- Known faults of other libraries ----


@pytest.mark.parametrize(
    ("values", "dtype", "op", "size", "expected"),
    [
        ([1e17, 1, 1, 1], "f8", "sum", 2, [1e17, 2, 2]),
        ([1, INF, 2, 4, 8], "f8", "sum", 2, [INF, INF, 6, 12]),
        ([1, INF, 2, 3], "f8", "max", 2, [INF, INF, 3]),
        ([1, 5, NAN, 2, 3, 0], "f8", "max", 3, [NAN, NAN, NAN, 3]),
        ([2**63 - 1, 2**53 + 1], "i8", "min", 2, [2**53 + 1]),
        ([30000] * 6, "f2", "mean", 4, [30000] * 3),
        ([1.5e308] * 3, "f8", "mean", 2, [1.5e308] * 2),
        ([1e200, -1e200, 1e200, 1e200], "f8", "var", 2, [INF, INF, 0]),
        ([-0.0] * 3, "f8", "sum", 2, [0.0] * 2),
    ],
)
def test_reduce_windows_extreme_values_give_exact_result(values, dtype, op, size, expected, isa):
    a = np.array(values, dtype)
    assert_identical(mm.reduce_windows(a, op, size), expected, dtype)
    columns = mm.reduce_windows(np.tile(a[:, None], 40), op, size, 0)
    assert_identical(columns, np.tile(np.array(expected, dtype)[:, None], 40))


def test_reduce_windows_earlier_elements_leave_no_rounding_error(isa):
    assert mm.reduce_windows([0.1, 0.2, 0.3, 0, 0, 0], "mean", 3)[-1] == 0
    a = np.array([9000, 0.5, 0.25, 0.75, 0.5], "f4")
    assert mm.reduce_windows(a, "std", 3)[-1] == np.float32(np.std([0.25, 0.75, 0.5]))


def test_reduce_windows_padding_beside_minus_infinity_is_never_selected(isa):
    result = mm.reduce_windows([-INF] * 4, "argmax", 3, step=2, padding=(1, 1))
    assert result.tolist() == [0, 1]


@pytest.mark.parametrize("outlier", [1e17, 1e300, INF, NAN])
@pytest.mark.parametrize(("shape", "size"), [((900,), 37), ((200, 9), 37), ((30_000,), 9000)])
def test_reduce_windows_outlier_changes_no_bit_of_other_windows(outlier, shape, size, isa):
    ops = ("sum", "mean", "std", "max", "argmin")
    a = make_random_array(shape, "f8")
    expected = mm.reduce_windows(a, ops, size, 0)
    index = len(a) // 2
    a[index] = outlier
    affected = slice(index - size + 1, index + 1)
    for result, expected_result in zip(mm.reduce_windows(a, ops, size, 0), expected, strict=True):
        assert_identical(np.delete(result, affected, 0), np.delete(expected_result, affected, 0))


@pytest.mark.parametrize("scale", [1e-170, 1e160])
def test_reduce_windows_std_with_squares_out_of_range_is_accurate(scale, isa):
    a = make_random_array(300, "f8")
    expected = mm.reduce_windows(a, "std", 20) * scale
    np.testing.assert_allclose(mm.reduce_windows(a * scale, "std", 20), expected, 1e-9)


def test_reduce_windows_std_of_integers_with_large_offset_is_accurate(isa):
    deviations = np.random.default_rng(0).integers(0, 200, 300)
    expected = mm.reduce_windows(deviations.astype("f8"), "std", 20)
    np.testing.assert_allclose(
        mm.reduce_windows(deviations + 17 * 10**17, "std", 20), expected, 1e-9
    )


@pytest.mark.parametrize("scale", [1, 1e160])
def test_reduce_windows_std_of_very_long_filtered_windows_matches_reference(scale):
    a = (make_random_array(400_000, "f8") + 1e6) * scale
    where = make_random_mask(a.shape, 0.5) & (np.arange(a.size) > 5000)
    results = mm.reduce_windows(a, "std", a.size, step=40_000, padding="causal", where=where)
    ends = range(40_001, a.size, 40_000)
    expected = [np.std(a[:end][where[:end]] / scale) * scale for end in ends]
    np.testing.assert_allclose(results, [NAN, *expected], 1e-8)


@pytest.mark.parametrize("size", [100, 100_000, 400_000])
def test_reduce_windows_var_with_outlier_at_any_position_meets_error_bound(size):
    a = np.full(2 * size, 1e9 + 0.1)
    a[size] = 0
    expected = a[0] ** 2 * (size - 1) / size**2
    result = mm.reduce_windows(a, "var", size)
    assert result[0] == 0
    np.testing.assert_allclose(result[1:], expected, 1e-7)
