from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, Protocol, SupportsIndex, TypeAlias, TypedDict, final

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from typing_extensions import Unpack

from minmax._accumulator_options import AccumulatorOptions

class _SupportsDLPack(Protocol):
    def __dlpack__(self) -> Any: ...

_Input: TypeAlias = ArrayLike | _SupportsDLPack
_Axis: TypeAlias = SupportsIndex | tuple[SupportsIndex, ...] | None
_Ops: TypeAlias = str | Sequence[str]

# A result is an array, a scalar, a masked array or a Dask array, depending on the values of the
# arguments. As in NumPy's stubs it is Any, since a union would need a cast at every call.
_Result: TypeAlias = Any
_Pair: TypeAlias = tuple[_Result, _Result]

class _Filters(TypedDict, total=False):
    where: _Input | None
    skip: Literal["nan", "nonfinite"] | None
    nodata: Any

class _Options(_Filters, total=False):
    keepdims: bool
    out: NDArray[Any] | tuple[NDArray[Any] | None, ...] | None
    empty: Any

class _ExtremaOptions(_Options, total=False):
    initial: Any

class _SumOptions(_Options, total=False):
    dtype: DTypeLike | None
    saturate: bool

class _VarianceOptions(_Options, total=False):
    ddof: float
    dtype: DTypeLike | None

class _AllOptions(_ExtremaOptions, _SumOptions, total=False):
    ddof: float

class _BackwardOptions(_Filters, total=False):
    result: _Input | tuple[_Input | None, _Input | None] | None
    out: NDArray[Any] | None

class _MaskOptions(_BackwardOptions, total=False):
    dtype: DTypeLike

class _GradientOptions(_BackwardOptions, total=False):
    ties: Literal["split", "all", "first"]

def min(a: _Input, axis: _Axis = None, **options: Unpack[_ExtremaOptions]) -> _Result: ...
def max(a: _Input, axis: _Axis = None, **options: Unpack[_ExtremaOptions]) -> _Result: ...
def minmax(a: _Input, axis: _Axis = None, **options: Unpack[_ExtremaOptions]) -> _Pair: ...
def absmax(a: _Input, axis: _Axis = None, **options: Unpack[_Options]) -> _Result: ...
def argmin(a: _Input, axis: _Axis = None, **options: Unpack[_Options]) -> _Result: ...
def argmax(a: _Input, axis: _Axis = None, **options: Unpack[_Options]) -> _Result: ...
def argminmax(a: _Input, axis: _Axis = None, **options: Unpack[_Options]) -> _Pair: ...
def sum(a: _Input, axis: _Axis = None, **options: Unpack[_SumOptions]) -> _Result: ...
def mean(a: _Input, axis: _Axis = None, **options: Unpack[_SumOptions]) -> _Result: ...
def sum_square(a: _Input, axis: _Axis = None, **options: Unpack[_SumOptions]) -> _Result: ...
def var(a: _Input, axis: _Axis = None, **options: Unpack[_VarianceOptions]) -> _Result: ...
def std(a: _Input, axis: _Axis = None, **options: Unpack[_VarianceOptions]) -> _Result: ...
def count(a: _Input, axis: _Axis = None, **options: Unpack[_Options]) -> _Result: ...
def ptp(a: _Input, axis: _Axis = None, **options: Unpack[_Options]) -> _Result: ...
def count_nonzero(a: _Input, axis: _Axis = None, **options: Unpack[_Options]) -> _Result: ...
def any(a: _Input, axis: _Axis = None, **options: Unpack[_Options]) -> _Result: ...
def all(a: _Input, axis: _Axis = None, **options: Unpack[_Options]) -> _Result: ...
def first(a: _Input, axis: _Axis = None, **options: Unpack[_Options]) -> _Result: ...
def last(a: _Input, axis: _Axis = None, **options: Unpack[_Options]) -> _Result: ...
def nanmin(a: _Input, axis: _Axis = None, **options: Unpack[_ExtremaOptions]) -> _Result: ...
def nanmax(a: _Input, axis: _Axis = None, **options: Unpack[_ExtremaOptions]) -> _Result: ...
def nanminmax(a: _Input, axis: _Axis = None, **options: Unpack[_ExtremaOptions]) -> _Pair: ...
def nanargmin(a: _Input, axis: _Axis = None, **options: Unpack[_Options]) -> _Result: ...
def nanargmax(a: _Input, axis: _Axis = None, **options: Unpack[_Options]) -> _Result: ...
def nansum(a: _Input, axis: _Axis = None, **options: Unpack[_SumOptions]) -> _Result: ...
def nanmean(a: _Input, axis: _Axis = None, **options: Unpack[_SumOptions]) -> _Result: ...
def nanvar(a: _Input, axis: _Axis = None, **options: Unpack[_VarianceOptions]) -> _Result: ...
def nanstd(a: _Input, axis: _Axis = None, **options: Unpack[_VarianceOptions]) -> _Result: ...
def reduce(a: _Input, ops: _Ops, axis: _Axis = None, **options: Unpack[_AllOptions]) -> Any: ...
def min_mask(a: _Input, axis: _Axis = None, **options: Unpack[_MaskOptions]) -> NDArray[Any]: ...
def max_mask(a: _Input, axis: _Axis = None, **options: Unpack[_MaskOptions]) -> NDArray[Any]: ...
def min_backward(
    grad: _Input | None, a: _Input, axis: _Axis = None, **options: Unpack[_GradientOptions]
) -> NDArray[Any]: ...
def max_backward(
    grad: _Input | None, a: _Input, axis: _Axis = None, **options: Unpack[_GradientOptions]
) -> NDArray[Any]: ...
def minmax_backward(
    grad: tuple[_Input | None, _Input | None] | None,
    a: _Input,
    axis: _Axis = None,
    **options: Unpack[_GradientOptions],
) -> NDArray[Any]: ...

# The rest is for the package's own modules.

__test__: dict[str, str]
BFLOAT16: np.dtype[np.void]
OP_NAMES: tuple[str, ...]
OP_TABLE: dict[str, OpInfo]

class OpInfo(NamedTuple):
    needs_indices: bool
    returns_index: bool
    is_selection: bool
    degree: int

@final
class DefaultFpEnv:
    def __enter__(self) -> None: ...
    def __exit__(self, *_: object) -> None: ...

@final
class AccumulatorState:
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def reduction_length(self) -> int: ...
    @staticmethod
    def create_for_chunk(options: AccumulatorOptions, chunk: NDArray[Any]) -> AccumulatorState: ...
    @staticmethod
    def from_contents(
        options: AccumulatorOptions,
        *,
        dtype: np.dtype[Any],
        shape: tuple[int, ...],
        reduction_length: int,
        has_exclusions: bool,
        has_overflowed: bool,
        has_underflowed: bool,
        fields: dict[str, tuple[int, bytes]],
    ) -> AccumulatorState: ...
    def get_contents(self) -> dict[str, Any]: ...
    def update(
        self,
        chunk: NDArray[Any],
        where: Any,
        first_index: int,
        global_shape: tuple[int, ...] | None,
    ) -> None: ...
    def merge_from(self, other: AccumulatorState) -> None: ...
    def copy(self) -> AccumulatorState: ...
    def compute_results(self, is_masked_input: bool, initial: Any) -> tuple[Any, ...]: ...

def try_update_state(
    state_slot: dict[None, AccumulatorState], chunk: Any, offset: Any, /
) -> bool: ...
def run_plan(arguments: tuple[Any, ...], a: Any, out: Any, /) -> Any: ...
def normalize_axes(axis: Any, ndim: int) -> tuple[int, ...]: ...
def infer_outputs(
    a: NDArray[Any],
    ops: _Ops,
    axis: _Axis,
    keepdims: bool,
    where: Any,
    skip: str | None,
    nodata: Any,
    empty: Any,
    initial: Any,
    dtype: Any,
    saturate: bool,
    ddof: float,
    min_count: int = 0,
) -> tuple[tuple[int, ...], tuple[np.dtype[Any], ...]]: ...
def register_dask_handler(handler: Callable[..., Any]) -> None: ...
def as_array(value: object, name: str) -> NDArray[Any]: ...
def convert_where(where: object, a: object) -> Any: ...
def convert_input(a: object, where: object) -> tuple[Any, Any]: ...
def convert_eager_input(a: object, where: object) -> tuple[NDArray[Any], Any]: ...
def check_out_like(out: object, result: NDArray[Any]) -> None: ...
def is_chunked(value: object) -> bool: ...
def is_dask_array(value: object) -> bool: ...
def is_masked(value: object) -> bool: ...
def parse_axis(axis: object) -> int: ...
def normalize_axis_index(axis: object, ndim: int) -> int: ...
def parse_op_names(ops: _Ops) -> tuple[str, ...]: ...
def broadcast_option(option: Any, count: int, name: str) -> tuple[Any, ...] | None: ...
def unwrap_scalar(value: object, name: str) -> Any: ...
def to_python_scalar(value: object, name: str) -> float: ...
def get_isa_names() -> tuple[str, ...]: ...
def get_isa_index() -> int: ...
def select_isa(name: str) -> None: ...
def get_thread_limit() -> int: ...
def set_thread_limit(thread_count: int) -> None: ...
def get_tiling_names() -> tuple[str, ...]: ...
def force_tiling(name: str | None) -> None: ...
def get_last_tiling() -> str | None: ...
def record_main_thread() -> None: ...

# The entries of the other families of functions, in the order of their files in _minmax.pyx.

def median(a: _Input, axis: _Axis = None, **options: Unpack[_Options]) -> _Result: ...
def nanmedian(a: _Input, axis: _Axis = None, **options: Unpack[_Options]) -> _Result: ...
def compute_quantiles(
    name: bytes,
    a: NDArray[Any],
    probabilities: float | NDArray[np.float64],
    method: str,
    axis: _Axis,
    keepdims: bool,
    out: Any,
    where: Any,
    skip: str | None,
    nodata: Any,
    empty: Any,
) -> Any: ...
def force_selection_algorithm(name: str | None) -> None: ...
def reduce_to(
    a: _Input,
    shape: SupportsIndex | Sequence[SupportsIndex],
    op: _Ops,
    **options: Unpack[_AllOptions],
) -> _Result: ...
def batch_minmax(a: _Input, **options: Unpack[_ExtremaOptions]) -> _Result: ...
def reduce_bins(
    a: _Input,
    ops: _Ops,
    *,
    bins: SupportsIndex | Sequence[SupportsIndex] | None = None,
    size: SupportsIndex | Sequence[SupportsIndex] | None = None,
    edges: Any = None,
    axis: _Axis = None,
    **options: Unpack[_AllOptions],
) -> _Result: ...

MAX_GROUP_COUNT: int

class LabelRangeError(Exception): ...

def can_skip_group_conversion(a: Any, labels: Any, axis: Any, num_groups: Any) -> bool: ...
def reduce_groups(
    a: NDArray[Any],
    ops: _Ops,
    labels: NDArray[Any],
    axis: int | tuple[int, ...] | None,
    group_count: int,
    min_count: int,
    out: Any,
    where: Any,
    skip: str | None,
    nodata: Any,
    empty: Any,
    dtype: Any,
    saturate: bool,
    ddof: float,
) -> Any: ...

class _CumulativeOptions(_Filters, total=False):
    min_count: SupportsIndex | None
    out: NDArray[Any] | None
    empty: Any

def cummin(a: _Input, axis: _Axis = None, **options: Unpack[_CumulativeOptions]) -> Any: ...
def cummax(a: _Input, axis: _Axis = None, **options: Unpack[_CumulativeOptions]) -> Any: ...

_WindowLengths: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
_Padding: TypeAlias = str | Sequence[SupportsIndex]

class _WindowOptions(_Filters, total=False):
    step: _WindowLengths
    padding: _Padding | Sequence[_Padding]
    min_count: SupportsIndex | None
    out: NDArray[Any] | tuple[NDArray[Any] | None, ...] | None
    empty: Any
    dtype: DTypeLike | None
    saturate: bool
    ddof: float

def reduce_windows(
    a: _Input,
    ops: _Ops,
    size: _WindowLengths,
    axis: _Axis = None,
    **options: Unpack[_WindowOptions],
) -> _Result: ...
def parse_windows(
    shape: Sequence[int],
    size: _WindowLengths,
    axis: _Axis,
    step: _WindowLengths,
    padding: _Padding | Sequence[_Padding],
) -> tuple[tuple[int, int, int, int, int, int], ...]: ...
def top_k(
    a: _Input,
    k: SupportsIndex,
    *,
    axis: SupportsIndex | None = -1,
    mode: Literal["largest", "smallest"] = "largest",
    sorted: bool = True,
    **options: Unpack[_Filters],
) -> _Pair: ...
def select_top_k_candidates(
    chunk: Any, k: int, axis: int | None, mode: str, where: Any, skip: str | None, nodata: Any
) -> _Pair: ...

MAX_HISTOGRAM_BINS: int

def compute_histogram_edges(bin_count: int, low: float, high: float) -> NDArray[np.float64]: ...
def compute_histogram(
    a: NDArray[Any],
    bin_count: int,
    low: float,
    high: float,
    axis: int | tuple[int, ...] | None,
    where: Any,
    skip: str | None,
    nodata: Any,
) -> tuple[NDArray[np.intp], NDArray[np.float64]]: ...
def reduce_windows_backward(
    grad: Any,
    a: NDArray[Any],
    op: str,
    size: Any,
    axis: Any,
    step: Any,
    padding: Any,
    min_count: int,
    result: Any,
    ties: str,
    out: Any,
    where: Any,
    skip: str | None,
    nodata: Any,
) -> Any: ...
