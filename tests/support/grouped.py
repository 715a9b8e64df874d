"""The brute-force reference of groups and bins: each group is gathered on a new last axis."""

import math
from functools import partial

import numpy as np

import minmax as mm
from support.arrays import layout_original
from support.assertions import (
    Oracle,
    annotate_failure,
    assert_identical,
    check_all_configurations,
)
from support.calls import select_options
from support.reference import INDEX_OPS, NONZERO_OPS, POSITION_OPS, get_supported_ops, is_time

FEW_OP_SETS = [("min", "argmax", "mean", "var", "first", "last"), ("median",)]


def get_op_sets(dtype):
    """Returns op tuples that together use every grouped kernel, fused and alone."""
    ops = get_supported_ops(dtype)
    other_ops = (*POSITION_OPS, *NONZERO_OPS, *(() if dtype.kind == "b" else ("ptp",)))
    single_ops = [(op,) for op in ("min", "max", "sum", "mean") if op in ops]
    return [ops, other_ops, *single_ops, *([] if is_time(dtype) else [("median",)])]


def _list_members(labels, group_count):
    """Returns the flat indices of each group as a padded row, and the mask of those in use."""
    members = [np.flatnonzero(labels == group) for group in range(group_count)]
    counts = np.array([len(indices) for indices in members], np.intp)
    is_member = np.arange(counts.max(initial=1)) < counts[:, None]
    indices = np.zeros(is_member.shape, np.intp)
    indices[is_member] = np.concatenate([indices[:0, 0], *members])
    return indices, is_member


class GroupOracle:
    """Verifies results that have the shape (other axes..., groups)."""

    def __init__(self, a, labels, axes, group_count, where=True, **options):
        self.axes = axes
        self.indices, is_member = _list_members(labels.ravel(), group_count)
        self.gathered = self._gather(a)
        self.where = self._gather(np.broadcast_to(where, a.shape)) & is_member
        self.options = options
        self.oracle = Oracle(self.gathered, -1, where=self.where, **options)

    def _gather(self, a):
        kept_axes = [axis for axis in range(a.ndim) if axis not in self.axes]
        rows = a.transpose(*kept_axes, *self.axes).reshape(*(a.shape[k] for k in kept_axes), -1)
        return rows[..., self.indices]

    def _to_group_positions(self, indices):
        """Converts flat indices to positions within their groups, or to -2 if they are outside."""
        matches = np.asarray(indices)[..., None] == self.indices
        positions = np.where(matches.any(axis=-1), matches.argmax(axis=-1), -2)
        is_empty = self.oracle.slices.is_empty.reshape(positions.shape)
        converted = indices.copy()
        np.copyto(np.asarray(converted), positions, where=~is_empty)
        return converted

    def _verify_median(self, actual):
        """A median is exact, so it has the bits of `mm.median`, which has its own reference."""
        options = select_options(("median",), self.options)
        expected = mm.median(self.gathered, -1, where=self.where, **options)
        assert type(actual) is type(expected)
        assert np.array_equal(np.ma.getmaskarray(actual), np.ma.getmaskarray(expected))
        assert_identical(np.ma.filled(actual, 0), np.ma.filled(expected, 0))

    def verify(self, ops, function):
        """Verifies `function()`, and returns the signatures of its results."""
        if ops == ("median",):
            return self._verify_median(*function())

        def compute_results():
            return tuple(
                self._to_group_positions(result) if op in INDEX_OPS else result
                for op, result in zip(ops, function(), strict=True)
            )

        return self.oracle.verify(ops, compute_results)


def _check_grouped(function, a, labels, axes, result_axes, group_count, op_sets, layouts, options):
    """`function(view, ops, **options)` has its groups along `result_axes`."""
    oracle = GroupOracle(a, labels, axes, group_count, **options)

    def compute_results(view, ops):
        results = function(view, ops, **select_options(ops, options))
        shape = oracle.where.shape[:-1]
        order = [k for k in range(results[0].ndim) if k not in result_axes] + list(result_axes)
        return tuple(result.transpose(order).reshape(shape) for result in results)

    def verify_view(view):
        signatures = []
        for ops in op_sets or get_op_sets(a.dtype):
            with annotate_failure(lambda ops=ops: f"{ops} of {view.shape}, strides {view.strides}"):
                signatures.append(oracle.verify(ops, partial(compute_results, view, ops)))
        return signatures

    for layout in layouts:
        check_all_configurations(verify_view, layout(a))


def check_groups(
    a, labels, axis=None, op_sets=None, layouts=(layout_original,), num_groups=None, **options
):
    """Checks `reduce_groups` on every ISA and, if `a` is large, with several thread counts."""
    axes = sorted(range(a.ndim) if axis is None else np.atleast_1d(axis) % a.ndim)
    plain_labels = np.ma.filled(labels.astype(np.int64), -1)
    group_count = plain_labels.max() + 1 if num_groups is None else num_groups
    function = partial(mm.reduce_groups, labels=labels, axis=axis, num_groups=num_groups)
    _check_grouped(
        function, a, plain_labels, axes, axes[:1], group_count, op_sets, layouts, options
    )


def check_bins(a, axis, expected_edges, op_sets=None, layouts=(layout_original,), **options):
    """Checks `reduce_bins`. For a tuple `axis`, `expected_edges` has an entry for each axis."""
    all_edges = expected_edges if isinstance(axis, tuple) else [expected_edges]
    edges_by_axis = dict(zip(np.atleast_1d(axis) % a.ndim, all_edges, strict=True))
    axes = sorted(edges_by_axis)
    labels = np.zeros((), np.int64)
    for k in axes:
        edges = edges_by_axis[k]
        bins = np.searchsorted(edges, np.arange(a.shape[k]), "right") - 1
        is_inside = (labels[..., None] >= 0) & (bins >= 0) & (bins < len(edges) - 1)
        labels = np.where(is_inside, labels[..., None] * (len(edges) - 1) + bins, -1)
    bin_count = math.prod(len(edges) - 1 for edges in all_edges)
    bin_options = {name: options.pop(name) for name in ("bins", "size", "edges") if name in options}
    function = partial(mm.reduce_bins, axis=axis, **bin_options)
    _check_grouped(function, a, labels, axes, axes, bin_count, op_sets, layouts, options)


def make_labels(pattern, shape, group_count, seed=0):
    """Returns labels in [-1, group_count): "random", or "runs" whose lengths span every kernel."""
    rng = np.random.default_rng([seed, 2])
    labels = rng.integers(-1, group_count, shape)
    if pattern == "runs":
        max_length = max(labels.size // 6, 2)
        lengths = (max_length ** rng.random(labels.size)).astype(int)
        run_count = np.searchsorted(lengths.cumsum(), labels.size) + 1
        labels = np.repeat(labels.ravel()[:run_count], lengths[:run_count])[: labels.size]
    return labels.reshape(shape)
