"""Compare minmax.torch with PyTorch's reductions, in eager mode and under each transform."""

import itertools
import math
import subprocess
import sys
import tracemalloc
from functools import partial

import pytest

torch = pytest.importorskip("torch")

from torch._subclasses import FakeTensorMode  # noqa: E402
from torch.fx.experimental.proxy_tensor import make_fx  # noqa: E402
from torch.testing._internal.two_tensor import TwoTensor  # noqa: E402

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
    to_tuple,
)

# PyTorch deprecates `torch.jit` and the ONNX exporter that is built on it.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

FLOAT_DTYPES = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
INTEGER_DTYPES = [torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
TIES = ["split", "all", "first"]
DIMS = [None, (), 0, -1, [1], (0, 2), (2, 0, 1)]
LAYOUTS = [
    lambda x: x,
    lambda x: x.permute(2, 0, 1),
    lambda x: x[1:, :, ::2],
    lambda x: x[:, :1].expand(-1, 3, -1),
]


def compute_torch_aminmax(x, dim, keepdim=False):
    return torch.amin(x, dim, keepdim), torch.amax(x, dim, keepdim)


REFERENCES = {mt.amin: torch.amin, mt.amax: torch.amax, mt.aminmax: compute_torch_aminmax}
parametrize_function = pytest.mark.parametrize("function", REFERENCES)
parametrize_ties = pytest.mark.parametrize("ties", TIES)


def make_distinct_tensor():
    permutation = torch.randperm(24, generator=torch.Generator().manual_seed(0))
    return permutation.double().reshape(2, 3, 4).requires_grad_()


class Model(torch.nn.Module):
    """Call `function` between other operators, and return one tensor."""

    def __init__(self, function, **options):
        super().__init__()
        self.function = partial(function, **options)

    def forward(self, x):
        return torch.stack(to_tuple(self.function(x * 2, (0, -1)))) + 1


# Eager mode


@parametrize_function
@pytest.mark.parametrize("dtype", FLOAT_DTYPES + INTEGER_DTYPES, ids=str)
def test_extrema_any_layout_match_pytorch(function, dtype):
    x = (torch.randn(5, 6, 37, generator=torch.Generator().manual_seed(0)) * 30).long().to(dtype)
    for layout, dim, keepdim in itertools.product(LAYOUTS, DIMS, [False, True]):
        args = layout(x), dim, keepdim
        assert_equal(function(*args), REFERENCES[function](*args))


@pytest.mark.parametrize("dtype", [torch.uint16, torch.uint32, torch.uint64], ids=str)
def test_amax_wide_unsigned_dtype_returns_maximum(dtype):
    limit = torch.iinfo(dtype).max
    assert mt.amax(torch.tensor([1, limit, 2], dtype=dtype)).item() == limit


@parametrize_function
@pytest.mark.parametrize("dim", [None, 0, -1])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_extrema_scalar_input_match_pytorch(function, dim, dtype):
    x = torch.tensor(2.5, dtype=dtype)
    reference = REFERENCES[function]
    assert_equal(function(x, dim), reference(x, dim))
    assert_equal(compute_gradient(function, x, dim), compute_gradient(reference, x, dim))


@parametrize_function
def test_extrema_empty_batch_return_empty_result(function):
    x = torch.ones(0, 3)
    assert_equal(function(x, 1), REFERENCES[function](x, 1))
    assert compute_gradient(function, x, 1).shape == (0, 3)


def test_amax_lazily_negated_view_applies_negation():
    x = torch.tensor([1 + 2j, 3 + 4j]).conj().imag
    assert x.is_neg()
    assert mt.amax(x) == -2


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@parametrize_function
def test_extrema_grad_disabled_record_no_graph(function, mode):
    x = make_distinct_tensor()
    with mode():
        for tensor in (x, x * 2):
            results = function(tensor, 1)
            assert_equal(results, REFERENCES[function](tensor, 1))
            assert not any(result.requires_grad for result in to_tuple(results))


@parametrize_function
def test_extrema_invalid_argument_raises(function):
    x = torch.ones(2, 3)
    with FakeTensorMode(), pytest.raises(TypeError, match=r"CPU tensors.*on cuda"):
        function(torch.empty(3, device="cuda"))
    with pytest.raises(TypeError, match="Tensor, not ndarray"):
        function(x.numpy())
    with pytest.raises(TypeError, match="complex64"):
        function(x.to(torch.complex64))
    with pytest.raises(TypeError, match="to_dense"):
        function(x.to_sparse())
    for dim in (True, 1.0):
        with pytest.raises(TypeError):
            function(x, dim)
    for dim in (2, -3):
        with pytest.raises(IndexError, match="dim"):
            function(x, dim)
    with pytest.raises(ValueError, match="dim"):
        function(x, (0, -2))
    with pytest.raises(ValueError, match="ties"):
        function(x, ties="last")
    with pytest.raises(ValueError):
        function(x[:0], 0)


def test_amin_bfloat16_without_ml_dtypes_succeeds():
    code = (
        "import sys; sys.modules['ml_dtypes'] = None; import torch, minmax.torch as mt;"
        "x = torch.tensor([1.5, -2], dtype=torch.bfloat16, requires_grad=True);"
        "y = mt.amin(x); y.backward(); print(y.item(), x.grad.tolist())"
    )
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert output.strip() == "-2.0 [0.0, 1.0]"


# Memory


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_aminmax_transposed_input_is_not_copied(dtype):
    """The profiler records PyTorch's allocations, and tracemalloc records NumPy's."""
    x = torch.ones(1024, 1024, dtype=dtype).T
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        tracemalloc.start()
        mt.aminmax(x, 0)
        numpy_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    torch_bytes = max(event.cpu_memory_usage for event in profile.function_events)
    assert torch_bytes > 0
    assert torch_bytes + numpy_bytes < x.nbytes / 4


@parametrize_function
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("shape", [(3, 4), (1024, 2048)], ids=["small_pages", "huge_pages"])
def test_extrema_after_backward_leave_every_storage_resizable(function, dtype, shape):
    x = torch.ones(shape, dtype=dtype, requires_grad=True)
    results = to_tuple(function(x, 0, ties="all"))
    grads = [torch.ones_like(result) for result in results]
    torch.autograd.backward(results, grads)
    assert (x.grad == len(results)).all()
    tensors = [x, x.grad, *results, *grads, *to_tuple(function(x.detach(), 0))]
    for storage in [tensor.untyped_storage() for tensor in tensors]:
        assert storage.resize_(0).nbytes() == 0


# Autograd


@parametrize_function
@pytest.mark.parametrize("dtype", FLOAT_DTYPES, ids=str)
def test_backward_tied_input_matches_pytorch(function, dtype):
    x = make_tied_tensor((5, 6, 37), dtype)
    for layout, dim, keepdim in itertools.product(LAYOUTS, DIMS, [False, True]):
        args = layout(x), dim, keepdim
        expected = compute_gradient(REFERENCES[function], *args)
        assert_close(compute_gradient(function, *args), expected)


@parametrize_function
@parametrize_ties
@pytest.mark.parametrize(("dim", "keepdim"), [(None, False), (1, True), ((0, 2), False)])
def test_extrema_distinct_input_pass_gradcheck(function, ties, dim, keepdim):
    reduce = partial(function, dim=dim, keepdim=keepdim, ties=ties)
    x = make_distinct_tensor()
    assert torch.autograd.gradcheck(reduce, x, check_forward_ad=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(reduce, x, check_fwd_over_rev=True)


@pytest.mark.parametrize(
    ("ties", "expected"), [("split", [0, 0.5, 0.5]), ("all", [0, 1, 1]), ("first", [0, 1, 0])]
)
@pytest.mark.parametrize("maximum", [7.0, math.inf, math.nan])
def test_backward_tied_maximum_follows_ties(maximum, ties, expected):
    x = torch.tensor([1.0, maximum, maximum], requires_grad=True)
    result = mt.amax(x, ties=ties)
    result.backward()
    assert_equal(result, x[1])
    assert x.grad.tolist() == expected


@pytest.mark.parametrize(("field", "expected"), [("min", [1, 0, 0]), ("max", [0, 0, 1])])
def test_backward_unused_aminmax_result_adds_no_gradient(field, expected):
    x = torch.tensor([1.0, 2.0, 3.0], requires_grad=True)
    getattr(mt.aminmax(x), field).backward()
    assert x.grad.tolist() == expected


def test_backward_input_modified_in_place_raises():
    x = make_distinct_tensor() * 1
    result = mt.amin(x)
    x += 1
    with pytest.raises(RuntimeError, match="inplace"):
        result.backward()


def test_backward_create_graph_with_float16_tie_count_overflow_matches_kernel():
    x = torch.ones(2**17, dtype=torch.float16)
    assert_equal(compute_gradient(mt.amax, x, create_graph=True), compute_gradient(mt.amax, x))


# Decompositions


@parametrize_function
@parametrize_ties
@pytest.mark.parametrize("special_value", [-0.0, math.inf, -math.inf, math.nan])
def test_decomposition_special_values_matches_kernel(function, ties, special_value):
    x = make_special_tensor(special_value)
    for dim, keepdim in itertools.product(DIMS, [False, True]):
        kernel = partial(function, dim=dim, keepdim=keepdim, ties=ties)
        decomposition = torch.func.functionalize(kernel)
        assert_equal(decomposition(x), kernel(x))
        expected = compute_gradient(kernel, x)
        assert_close(compute_gradient(kernel, x, create_graph=True), expected)
        if ties == "split" and math.isnan(special_value):
            expected = compute_gradient(REFERENCES[function], x, dim, keepdim)
        assert_close(compute_gradient(decomposition, x), expected, equal_nan=True)


@parametrize_function
@pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=TRANSFORMS)
def test_extrema_under_transform_match_pytorch(function, transform):
    x = make_tied_tensor((2, 3, 4))
    expected = transform(Model(REFERENCES[function]), x)
    assert_close(transform(Model(function), x), expected)


@pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=TRANSFORMS)
def test_captured_graph_under_transform_matches_pytorch(transform):
    """The graph calls the operator directly, without the checks of the Python function."""

    def call_operator(x, dim):
        return torch.ops.minmax.aminmax(x, [0, x.ndim - 1], False, "split")

    x = make_tied_tensor((2, 3, 4))
    assert_close(transform(Model(call_operator), x), transform(Model(compute_torch_aminmax), x))


@parametrize_ties
def test_jacfwd_tied_input_matches_backward(ties):
    x = make_tied_tensor((2, 3, 4))
    model = Model(mt.aminmax, ties=ties)
    assert_close(torch.func.jacfwd(model)(x), torch.autograd.functional.jacobian(model, x))


# Tracing and compilation


@pytest.mark.parametrize(
    ("function", "ties"), [(mt.amin, "all"), (mt.amax, "split"), (mt.aminmax, "first")]
)
@pytest.mark.parametrize("tracer", TRACERS.values(), ids=TRACERS)
def test_traced_model_new_input_matches_eager(function, ties, tracer):
    model = Model(function, ties=ties)
    with torch.no_grad():
        traced = tracer(model, torch.full((2, 3, 4), -5.0))
    x = make_tied_tensor((2, 3, 4))
    assert_equal(traced(x), Model(REFERENCES[function])(x))
    assert_close(compute_gradient(traced, x), compute_gradient(model, x))


def test_make_fx_backward_pass_is_not_constant():
    traced = make_fx(lambda x: compute_gradient(mt.aminmax, x, 0))(torch.zeros(4, 3))
    x = make_tied_tensor((4, 3))
    assert_close(traced(x), compute_gradient(compute_torch_aminmax, x, 0))


def test_compile_dynamic_shapes_calls_both_kernels_from_one_graph():
    from functorch.compile import make_boxed_func
    from torch._dynamo.backends.common import aot_autograd

    graphs = []

    def record_graph(graph, example_inputs):
        graphs.append(graph.code)
        return make_boxed_func(graph)

    model = Model(mt.aminmax)
    example = make_tied_tensor((2, 3, 4)).requires_grad_()
    compiled = compile_model(model, example, aot_autograd(fw_compiler=record_graph), dynamic=True)
    for shape in [(2, 3, 4), (5, 6, 7)]:
        x = make_tied_tensor(shape)
        assert_close(compute_gradient(compiled, x), compute_gradient(model, x))
    forward_graph, backward_graph = graphs
    assert "minmax.aminmax.default" in forward_graph
    assert "minmax.aminmax_backward.default" in backward_graph


@pytest.mark.parametrize("name", ["grad", "vmap", "jacfwd"])
def test_compile_around_transform_matches_pytorch(name):
    x = make_tied_tensor((2, 3, 4))
    compiled = compile_model(partial(TRANSFORMS[name], Model(mt.amax)), x)
    assert_close(compiled(x), TRANSFORMS[name](Model(torch.amax), x))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_compile_around_backward_of_eager_result_matches_pytorch(dtype):
    """`backward` causes a graph break, after which Dynamo traces the frames that autograd calls."""
    torch.compiler.reset()
    x = make_tied_tensor((4, 3), dtype).requires_grad_()
    torch.compile(lambda result: result.backward(), backend="eager")(mt.amax(x))
    assert_close(x.grad, torch.func.grad(torch.amax)(x))


@parametrize_function
@parametrize_ties
@pytest.mark.parametrize("dynamo", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_onnx_export_under_no_grad_matches_pytorch(function, ties, dynamo, tmp_path):
    x = make_special_tensor(math.inf)
    actual = run_exported_onnx(Model(function, ties=ties), x, tmp_path, dynamo)
    assert_equal(actual, Model(REFERENCES[function])(x))


# Operators and tensor types


@pytest.mark.parametrize("name", ["amin", "amax", "aminmax"])
def test_operators_permuted_input_pass_opcheck(name):
    x = make_distinct_tensor().detach().permute(2, 0, 1)
    forward = getattr(torch.ops.minmax, name)
    backward = getattr(torch.ops.minmax, f"{name}_backward")
    results = to_tuple(forward(x, [0, 2], False, "split"))
    grads = [torch.ones_like(result) for result in results]
    reports = [
        torch.library.opcheck(backward, (x, *results, *grads, [0, 2], "split")),
        torch.library.opcheck(forward, (x.requires_grad_(), [0, 2], False, "split")),
    ]
    assert {status for report in reports for status in report.values()} == {"SUCCESS"}


@parametrize_function
@pytest.mark.parametrize("keepdim", [False, True])
@pytest.mark.parametrize(
    "make_tensor", [lambda x: x.to("meta"), FakeTensorMode().from_tensor], ids=["meta", "fake"]
)
def test_extrema_tensor_without_data_infer_shape(function, keepdim, make_tensor):
    x = make_tensor(torch.ones(2, 3, 4, dtype=torch.float16)).requires_grad_()
    for result in to_tuple(function(x, (0, 2), keepdim)):
        assert (type(result), result.device, result.dtype) == (type(x), x.device, x.dtype)
        assert result.shape == ((1, 3, 1) if keepdim else (3,))
        (gradient,) = torch.autograd.grad(result.sum(), x, retain_graph=True)
        assert gradient.shape == x.shape


@parametrize_function
def test_extrema_torch_function_subclass_preserve_type(function):
    class TaggedTensor(torch.Tensor):
        pass

    x = make_tied_tensor((4, 3))
    tagged = x.as_subclass(TaggedTensor)
    reference = REFERENCES[function]
    assert {type(result) for result in to_tuple(function(tagged, 0))} == {TaggedTensor}
    assert_equal(function(tagged, 0), reference(tagged, 0))
    assert_close(compute_gradient(function, tagged, 0), compute_gradient(reference, tagged, 0))


def test_amax_parameter_returns_plain_tensor():
    result = mt.amax(torch.nn.Parameter(torch.tensor([1.0, 2.0])))
    assert type(result) is torch.Tensor
    assert result == 2


@parametrize_ties
def test_amax_wrapper_subclass_reduces_inner_tensors(ties):
    x = make_distinct_tensor().detach()
    result = mt.amax(TwoTensor(x, -x), 1, ties=ties)
    assert_equal((result.a, result.b), (x.amax(1), (-x).amax(1)))


@pytest.mark.filterwarnings("ignore:.*prototype")
def test_amax_masked_tensor_excludes_masked_elements():
    x = torch.masked.masked_tensor(torch.tensor([4.0, 900, 6]), torch.tensor([True, False, True]))
    assert mt.amax(x).get_data() == 6
