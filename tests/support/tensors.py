"""Tensors, transforms and tracers for the tests of minmax.torch. Importing this needs PyTorch."""

import io
from functools import partial

import pytest
import torch
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx

assert_close = torch.testing.assert_close
assert_equal = partial(assert_close, rtol=0, atol=0, equal_nan=True)


def make_tied_tensor(shape, dtype=torch.float32, seed=0):
    """Use four distinct values, so that most slices have ties."""
    return torch.randint(0, 4, shape, generator=torch.Generator().manual_seed(seed)).to(dtype)


def to_tuple(result):
    return tuple(result) if isinstance(result, tuple) else (result,)


def compute_gradient(function, x, *args, create_graph=False):
    x = x.detach().requires_grad_()
    results = to_tuple(function(x, *args))
    pattern = torch.arange(results[0].numel()).reshape(results[0].shape) % 4 + 1
    grads = [(pattern + index).to(x.dtype) for index in range(len(results))]
    return torch.autograd.grad(results, x, grads, create_graph=create_graph)[0]


def make_special_tensor(special_value):
    x = make_tied_tensor((3, 4, 5)) - 1
    return torch.where(make_tied_tensor(x.shape, seed=1) == 0, special_value, x)


def compute_jvp(model, x):
    return torch.func.jvp(model, (x,), (make_tied_tensor(x.shape, seed=1),))


def compute_dual(model, x):
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x, make_tied_tensor(x.shape, seed=1))
        return tuple(forward_ad.unpack_dual(model(dual)))


def make_loss(model):
    return lambda x: model(x).square().sum()


TRANSFORMS = {
    "functionalize": lambda model, x: torch.func.functionalize(model)(x),
    "grad": lambda model, x: torch.func.grad(make_loss(model))(x),
    "jvp": compute_jvp,
    "forward_ad": compute_dual,
    "vmap": lambda model, x: torch.vmap(model, in_dims=1)(x),
    "jacrev": lambda model, x: torch.func.jacrev(model)(x),
    "jacfwd": lambda model, x: torch.func.jacfwd(model)(x),
    "hessian": lambda model, x: torch.func.hessian(make_loss(model))(x),
    "vmap_grad": lambda model, x: torch.vmap(torch.func.grad(make_loss(model)))(x),
    "double_backward": lambda model, x: torch.autograd.functional.hessian(make_loss(model), x),
    "batched_backward": partial(torch.autograd.functional.jacobian, vectorize=True),
}


def trace_and_reload(model, x):
    file = io.BytesIO()
    torch.jit.save(torch.jit.trace(model, x), file)
    file.seek(0)
    return torch.jit.load(file)


def export_model(model, x, strict):
    program = torch.export.export(model, (x,), strict=strict)
    assert "ops.minmax" not in program.graph_module.code
    return program.module()


def compile_model(model, x, backend="aot_eager", **options):
    torch.compiler.reset()
    compiled = torch.compile(model, backend=backend, fullgraph=True, **options)
    compiled(x)
    return compiled


TRACERS = {
    "make_fx": lambda model, x: make_fx(model)(x),
    "make_fx_symbolic": lambda model, x: make_fx(model, tracing_mode="symbolic")(x),
    "make_fx_pre_dispatch": lambda model, x: make_fx(model, pre_dispatch=True)(x),
    "make_fx_functionalize": lambda model, x: make_fx(torch.func.functionalize(model))(x),
    "jit_trace": trace_and_reload,
    "export": partial(export_model, strict=False),
    "export_strict": partial(export_model, strict=True),
    "compile": compile_model,
}


def run_exported_onnx(model, x, output_directory, dynamo):
    """Export `model` with an example of zeros, and evaluate the exported file on `x`."""
    onnx_reference = pytest.importorskip("onnx.reference")
    if dynamo:
        pytest.importorskip("onnxscript")
    path = str(output_directory / "model.onnx")
    with torch.no_grad():
        example = (torch.zeros_like(x),)
        torch.onnx.export(model.eval(), example, path, input_names=["x"], dynamo=dynamo)
    (result,) = onnx_reference.ReferenceEvaluator(path).run(None, {"x": x.numpy()})
    return torch.from_numpy(result)
