"""Compare minmax.torch.max_pool2d with PyTorch's, in eager mode and under each transform."""

import itertools
import math
from functools import partial

import pytest

torch = pytest.importorskip("torch")

from torch._subclasses import FakeTensorMode  # noqa: E402
from torch.nn import functional  # noqa: E402

import minmax.torch as mt  # noqa: E402
from support.tensors import (  # noqa: E402
    TRACERS,
    TRANSFORMS,
    assert_close,
    assert_equal,
    compile_model,
    compute_gradient,
    make_special_tensor,
    make_tied_tensor,
    run_exported_onnx,
)

# PyTorch deprecates `torch.jit` and the ONNX exporter that is built on it.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

FLOAT_DTYPES = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
# kernel_size, stride and padding
WINDOWS = [(1,), (2,), (3, 2, 1), ([3], [], [1]), ((2, 3), (1, 4), (1, 0)), ((5, 2), 1, (2, 1))]
LAYOUTS = [
    lambda x: x,
    lambda x: x.contiguous(memory_format=torch.channels_last),
    lambda x: x.transpose(2, 3)[:, 1:, ::2],
    lambda x: x[:, :1].expand(-1, 3, -1, -1),
    lambda x: x[0],
    lambda x: x[:0],
]
parametrize_ties = pytest.mark.parametrize("ties", ["first", "split", "all"])


class Model(torch.nn.Module):
    """Call `function` between other operators, on overlapping and padded windows."""

    def __init__(self, function, **options):
        super().__init__()
        self.function = partial(function, **options)

    def forward(self, x):
        return self.function(x * 2, 3, (2, 1), 1) + 1


def make_distinct_tensor(shape=(1, 2, 3, 4)):
    generator = torch.Generator().manual_seed(0)
    return torch.randperm(math.prod(shape), generator=generator).float().reshape(shape)


@pytest.mark.parametrize("dtype", [*FLOAT_DTYPES, torch.uint8, torch.int32, torch.int64], ids=str)
def test_max_pool2d_any_layout_matches_pytorch(dtype):
    x = (make_distinct_tensor((2, 3, 9, 37)) % 101 - 90).long().to(dtype)
    for layout, window in itertools.product(LAYOUTS, WINDOWS):
        # PyTorch rejects uint8 input in channels-last format.
        expected = functional.max_pool2d(layout(x).contiguous(), *window)
        assert_equal(mt.max_pool2d(layout(x), *window), expected)


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last], ids=str)
@pytest.mark.parametrize(
    "convert",
    [lambda x: x, lambda x: x.to("meta"), FakeTensorMode().from_tensor],
    ids=["cpu", "meta", "fake"],
)
def test_max_pool2d_memory_format_matches_pytorch(memory_format, convert):
    x = torch.ones(2, 3, 6, 8).contiguous(memory_format=memory_format)
    actual = mt.max_pool2d(convert(x), 2)
    expected = functional.max_pool2d(x, 2)
    assert (actual.shape, actual.stride()) == (expected.shape, expected.stride())


@pytest.mark.parametrize(
    ("shape", "window", "error", "message"),
    [
        ((4, 4), (2,), ValueError, r"shape \(N, C, H, W\)"),
        ((1, 1, 0, 4), (2, 1, 1), ValueError, "nonzero"),
        ((1, 4, 4), (0,), ValueError, "kernel_size must be at least 1"),
        ((1, 4, 4), (2.0,), TypeError, "kernel_size"),
        ((1, 4, 4), ((2, 2, 2),), ValueError, "kernel_size"),
        ((1, 4, 4), (2, 0), ValueError, "stride must be at least 1"),
        ((1, 4, 4), (2, True), TypeError, "stride"),
        ((1, 4, 4), (2, 2, -1), ValueError, "padding must be at least 0"),
        ((1, 4, 4), (3, 1, 2), ValueError, "half of kernel_size"),
        ((1, 4, 4), ((2, 7), 1, 1), ValueError, "exceeds input"),
    ],
)
def test_max_pool2d_invalid_argument_raises(shape, window, error, message):
    with pytest.raises(error, match=message):
        mt.max_pool2d(torch.ones(shape), *window)


def test_max_pool2d_after_backward_leaves_every_storage_resizable():
    x = torch.ones(1, 4, 4, requires_grad=True)
    result = mt.max_pool2d(x, 2)
    grad = torch.ones_like(result)
    result.backward(grad)
    for storage in [tensor.untyped_storage() for tensor in (x, x.grad, result, grad)]:
        assert storage.resize_(0).nbytes() == 0


@pytest.mark.parametrize("dtype", FLOAT_DTYPES, ids=str)
def test_backward_tied_input_matches_pytorch(dtype):
    x = make_tied_tensor((2, 3, 9, 37), dtype)
    for layout, window in itertools.product(LAYOUTS, WINDOWS):
        expected = compute_gradient(functional.max_pool2d, layout(x), *window)
        for create_graph in (False, True):
            actual = compute_gradient(mt.max_pool2d, layout(x), *window, create_graph=create_graph)
            assert_equal(actual, expected)


@pytest.mark.parametrize(
    ("ties", "expected"), [("first", [2, 1, 0]), ("split", [1.5, 1, 0.5]), ("all", [2, 2, 1])]
)
@pytest.mark.parametrize("value", [7.0, math.inf, -math.inf, math.nan])
def test_backward_constant_input_follows_ties_and_ignores_padding(value, ties, expected):
    x = torch.full((1, 1, 3), value, requires_grad=True)
    result = mt.max_pool2d(x, (1, 2), 1, (0, 1), ties=ties)
    result.backward(torch.tensor([[[1.0, 1, 1, 0]]]))
    assert x.grad.tolist() == [[expected]]


@parametrize_ties
def test_max_pool2d_distinct_input_passes_gradcheck(ties):
    model = Model(mt.max_pool2d, ties=ties)
    x = make_distinct_tensor().double().requires_grad_()
    assert torch.autograd.gradcheck(model, x, check_forward_ad=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(model, x, check_fwd_over_rev=True)


@parametrize_ties
@pytest.mark.parametrize("special_value", [-0.0, math.inf, -math.inf, math.nan])
def test_decomposition_special_values_matches_kernel(ties, special_value):
    x = make_special_tensor(special_value)
    for window in WINDOWS:
        kernel = partial(mt.max_pool2d, ties=ties)
        decomposition = torch.func.functionalize(kernel)
        assert_equal(decomposition(x, *window), kernel(x, *window))
        expected = compute_gradient(kernel, x, *window)
        assert_close(compute_gradient(kernel, x, *window, create_graph=True), expected)
        if ties == "first" and math.isnan(special_value):  # PyTorch selects the last NaN.
            expected = compute_gradient(functional.max_pool2d, x, *window)
        assert_close(compute_gradient(decomposition, x, *window), expected)


@pytest.mark.parametrize(
    ("ties", "make_tensor"), [("first", make_tied_tensor), ("split", make_distinct_tensor)]
)
@pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=TRANSFORMS)
def test_max_pool2d_under_transform_matches_pytorch(ties, make_tensor, transform):
    x = make_tensor((2, 2, 3, 4))
    expected = transform(Model(functional.max_pool2d), x)
    assert_close(transform(Model(mt.max_pool2d, ties=ties), x), expected)


@pytest.mark.parametrize("ties", ["first", "split"])
@pytest.mark.parametrize("tracer", TRACERS.values(), ids=TRACERS)
def test_traced_model_new_input_matches_eager(ties, tracer):
    model = Model(mt.max_pool2d, ties=ties)
    x = make_tied_tensor((2, 3, 4, 5))
    with torch.no_grad():
        traced = tracer(model, torch.full_like(x, -5.0))
    assert_equal(traced(x), Model(functional.max_pool2d)(x))
    assert_close(compute_gradient(traced, x), compute_gradient(model, x))


def test_compile_dynamic_shapes_matches_pytorch():
    example = make_tied_tensor((2, 3, 4, 5)).requires_grad_()
    compiled = compile_model(Model(mt.max_pool2d), example, dynamic=True)
    x = make_tied_tensor((3, 4, 9, 6))
    assert_equal(compute_gradient(compiled, x), compute_gradient(Model(functional.max_pool2d), x))


@pytest.mark.parametrize("ties", ["first", "split"])
@pytest.mark.parametrize("dynamo", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_onnx_export_under_no_grad_matches_pytorch(ties, dynamo, tmp_path):
    x = make_special_tensor(math.inf)[None]
    actual = run_exported_onnx(Model(mt.max_pool2d, ties=ties), x, tmp_path, dynamo)
    assert_equal(actual, Model(functional.max_pool2d)(x))


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last], ids=str)
def test_operators_any_memory_format_pass_opcheck(memory_format):
    x = make_distinct_tensor((2, 3, 4, 5)).contiguous(memory_format=memory_format)
    options = [3, 3], [2, 1], [1, 1], "first"
    result = torch.ops.minmax.max_pool2d(x, *options)
    backward_arguments = x, result, torch.ones_like(result), *options
    reports = [
        torch.library.opcheck(torch.ops.minmax.max_pool2d_backward, backward_arguments),
        torch.library.opcheck(torch.ops.minmax.max_pool2d, (x.requires_grad_(), *options)),
    ]
    assert {status for report in reports for status in report.values()} == {"SUCCESS"}
