"""Every row and column length, so that each loop runs with each tail length."""

import itertools

import numpy as np

from support.arrays import (
    ALL_DTYPES,
    C_AND_FORTRAN,
    EDGE_LENGTHS,
    FLOAT_DTYPES,
    ONE_DTYPE_PER_SIZE,
    insert_random_values,
    layout_byteswapped,
    layout_channel,
    layout_cropped,
    layout_original,
    layout_record_field,
    layout_reversed,
    layout_step2,
    make_nans,
    make_random_array,
    make_random_mask,
    make_special_values,
    make_tied_array,
    parametrize_dtype,
)
from support.assertions import check_backward, check_each_row, check_reductions

BLOCK_EDGE_LENGTHS = (511, 513, 1023, 1024, 1025, 2049, 4095, 4096, 4097, 65535, 65536, 65537)


def get_short_lengths(dtype):
    """Returns every length up to 4 of the widest vectors plus a tail, then every 11th to 300."""
    exhaustive_limit = max(300 // dtype.itemsize, 70)
    return [*range(1, exhaustive_limit), *range(exhaustive_limit, 300, 11)]


def move_extrema_to_row_ends(a):
    """Sorts the first and last rows in place, so that a skipped head or tail changes a result."""
    a[0] = np.sort(a[0])
    a[-1] = np.sort(a[-1])[::-1]
    return a


@parametrize_dtype(ALL_DTYPES)
def test_reductions_any_reduced_length_match_reference(dtype):
    for length in get_short_lengths(dtype):
        a = move_extrema_to_row_ends(
            make_random_array((5 + length % 64, length), dtype, seed=length)
        )
        check_reductions(a, 1, layouts=C_AND_FORTRAN)


@parametrize_dtype(ALL_DTYPES)
def test_reductions_any_output_length_match_reference(dtype):
    for width in get_short_lengths(dtype):
        check_reductions(make_random_array((9 + width % 11, width), dtype, seed=width), 0)


@parametrize_dtype(ALL_DTYPES)
def test_extrema_axis_none_any_length_match_reference(dtype):
    for length in range(1, 300, 1 if dtype.itemsize == 1 else 3):
        rows = move_extrema_to_row_ends(make_random_array((2, length), dtype, seed=length))
        check_each_row(rows, ("min", "max", "minmax", "argmin", "argmax"))


@parametrize_dtype(ALL_DTYPES)
def test_reductions_around_block_sizes_match_reference(dtype):
    for length in BLOCK_EDGE_LENGTHS:
        a = move_extrema_to_row_ends(make_random_array((2, length), dtype, seed=length))
        check_reductions(a, 1, layouts=C_AND_FORTRAN)
        if length < 5000:
            check_reductions(a, 0)
            check_each_row(a)


@parametrize_dtype(ALL_DTYPES)
def test_reductions_few_channels_match_reference(dtype):
    for channel_count in (2, 3, 4, 5, 6, 7, 8, 12, 16, 21, 32, 33):
        for pixel_count in (63, 200, 1031):
            a = make_tied_array((pixel_count, channel_count), dtype, seed=pixel_count)
            check_reductions(a, 0, ("argminmax",))
            a = make_random_array((pixel_count, channel_count), dtype, seed=pixel_count)
            check_reductions(a, 0)


@parametrize_dtype(ALL_DTYPES)
def test_reductions_many_short_rows_match_reference(dtype):
    for length in (1, 2, 3, 4, 5, 8, 10, 16, 21, 32, 49, 64):
        a = make_tied_array((301, length), dtype, seed=length)
        check_reductions(a, 1, ("argminmax", "minmax"))
        a = make_random_array((301, length), dtype, seed=length)
        check_reductions(a, 1, layouts=(layout_original, layout_cropped))


@parametrize_dtype(ALL_DTYPES)
def test_reductions_packed_layouts_at_edge_lengths_match_reference(dtype):
    for length in EDGE_LENGTHS:
        a = make_random_array((19, length), dtype, seed=length)
        layouts = (
            layout_reversed,
            layout_step2,
            layout_channel,
            layout_record_field,
            layout_byteswapped,
        )
        for axis in (0, 1, None):
            check_reductions(a, axis, ("minmax", ("argmin", "argmax", "count")), layouts)


@parametrize_dtype(ONE_DTYPE_PER_SIZE + FLOAT_DTYPES[:1])
def test_reductions_where_at_edge_lengths_match_reference(dtype):
    for length in EDGE_LENGTHS:
        a = make_random_array((19, length), dtype, seed=length)
        for axis in (0, 1):
            check_reductions(a, axis, where=make_random_mask(a.shape, seed=length), empty=1)


@parametrize_dtype(FLOAT_DTYPES)
def test_reductions_skip_nan_at_edge_lengths_match_reference(dtype):
    for length in EDGE_LENGTHS:
        a = make_random_array((19, length), dtype)
        a = insert_random_values(a, make_nans(dtype), probability=0.4, seed=length)
        for axis in (0, 1):
            check_reductions(a, axis, skip="nan", empty=1)


@parametrize_dtype(ALL_DTYPES)
def test_backward_at_edge_lengths_matches_reference(dtype):
    for length in EDGE_LENGTHS:
        for axis in (0, 1):
            check_backward(make_tied_array((10, length), dtype, seed=length), axis)


@parametrize_dtype(ALL_DTYPES)
def test_backward_many_short_rows_matches_reference(dtype):
    for row_count, length in itertools.product((65, 301), (2, 3, 4, 5)):
        a = make_tied_array((row_count, length), dtype, seed=row_count)
        for values in (a, insert_random_values(a, make_special_values(dtype))):
            check_backward(values, 1, ties=("split",))
