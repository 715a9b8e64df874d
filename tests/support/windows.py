"""Checks `reduce_windows` by brute force: the reference gets each window as a slice of its own."""

import math

import numpy as np

import minmax as mm
from support.arrays import layout_original
from support.assertions import Oracle, annotate_failure, check_all_configurations
from support.reference import INDEX_OPS, get_supported_ops

MAX_GATHERED_ELEMENTS = 2**17  # a larger case is checked on a sample of its windows
MAX_OPS_PER_CALL = 15


def get_pad_widths(size, padding):
    named = {"valid": (0, 0), "same": (size // 2, (size - 1) // 2), "causal": (size - 1, 0)}
    return named[padding] if isinstance(padding, str) else padding


def get_window_starts(length, size, step, padding):
    before, after = get_pad_widths(size, padding)
    return np.arange(-before, length + after - size + 1 if length else -before, step)


class Windows:
    """The windows of an array of `shape`. `size`, `step` and `padding` have one entry per axis."""

    def __init__(self, shape, axes, size, step, padding):
        self.shape = shape
        self.sizes = dict(zip(axes, size, strict=True))
        self.starts = {
            axis: get_window_starts(shape[axis], *geometry)
            for axis, *geometry in zip(axes, size, step, padding, strict=True)
        }
        self.result_shape = tuple(
            len(self.starts[axis]) if axis in axes else length for axis, length in enumerate(shape)
        )
        self.sample = self._choose_sample()

    def _choose_sample(self):
        """The coordinates of the results to check along each axis. They include both ends."""
        rng = np.random.default_rng(0)
        sample = [np.arange(length) for length in self.result_shape]
        window_length = math.prod(self.sizes.values())
        while math.prod(map(len, sample)) * window_length > MAX_GATHERED_ELEMENTS:
            axis = np.argmax(list(map(len, sample)))
            coordinates = sample[axis]
            if len(coordinates) <= 3:
                break
            middle = rng.choice(coordinates[1:-1], len(coordinates) // 2 - 1, replace=False)
            sample[axis] = np.sort([coordinates[0], *middle, coordinates[-1]])
        return sample

    def select_sample(self, result):
        assert result.shape == self.result_shape
        return result[np.ix_(*self.sample)]

    def gather(self, a):
        """Returns each sampled window of `a` on a new last axis, and which elements lie in `a`."""
        ndim = len(self.shape)
        axes = sorted(self.sizes)
        grids = np.ix_(*self.sample, *(np.arange(self.sizes[axis]) for axis in axes))
        coordinates = list(grids[:ndim])
        is_inside = True
        for axis, offsets in zip(axes, grids[ndim:], strict=True):
            unclipped = self.starts[axis][coordinates[axis]] + offsets
            coordinates[axis] = np.clip(unclipped, 0, self.shape[axis] - 1)
            is_inside = is_inside & (coordinates[axis] == unclipped)
        gathered = a[tuple(coordinates)]
        shape = (*gathered.shape[:ndim], math.prod(self.sizes.values()))
        return gathered.reshape(shape), np.broadcast_to(is_inside, gathered.shape).reshape(shape)

    def gather_indices(self):
        """The flat index, over the windowed axes, of each element that `gather` returns."""
        shape = [n if axis in self.sizes else 1 for axis, n in enumerate(self.shape)]
        indices = np.arange(math.prod(shape)).reshape(shape)
        return self.gather(np.broadcast_to(indices, self.shape))[0]


def _make_op_groups(dtype):
    ops = [op for op in get_supported_ops(dtype) if op != "median"]
    return [tuple(ops[i : i + MAX_OPS_PER_CALL]) for i in range(0, len(ops), MAX_OPS_PER_CALL)]


def check_windows(
    a, size, axis, step=1, padding="valid", op_groups=None, layouts=(layout_original,), **options
):
    """Checks each tuple in `op_groups` (by default, all ops) on every ISA and thread count."""
    axes = axis if isinstance(axis, tuple) else (axis,)
    geometry = [x if isinstance(x, list) else [x] * len(axes) for x in (size, step, padding)]
    windows = Windows(a.shape, axes, *geometry)
    gathered, is_inside = windows.gather(a)
    is_included = (
        is_inside & windows.gather(np.broadcast_to(options.get("where", True), a.shape))[0]
    )
    oracle = Oracle(gathered, -1, **(options | {"where": is_included}))
    gathered_indices = windows.gather_indices()
    size, step, padding = map(tuple, geometry)

    def to_window_offsets(indices):
        is_match = (gathered_indices == np.asarray(indices)[..., None]) & is_inside
        offsets = np.where(is_match.any(-1), is_match.argmax(-1), -1)
        is_empty = oracle.slices.is_empty.reshape(indices.shape)
        np.copyto(np.asarray(indices), offsets, where=~is_empty)
        return indices

    def verify_view(view):
        all_bytes = []

        def reduce_sample(ops):
            results = mm.reduce_windows(
                view, ops, size, axes, step=step, padding=padding, **options
            )
            all_bytes.extend(np.asarray(result).tobytes() for result in results)
            samples = map(windows.select_sample, results)
            return tuple(
                to_window_offsets(sample) if op in INDEX_OPS else sample
                for op, sample in zip(ops, samples, strict=True)
            )

        for ops in op_groups or _make_op_groups(a.dtype):
            oracle.verify(ops, reduce_sample, ops)
        return all_bytes

    for layout in layouts:
        case = f"{a.dtype} {a.shape} {layout.__name__} {axes=} {size=} {step=} {padding=}"
        with annotate_failure(lambda case=case: f"{case} {list(options)}"):
            check_all_configurations(verify_view, layout(a))
