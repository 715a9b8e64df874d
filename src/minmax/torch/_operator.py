"""Registration of an operator with `torch.library`, and the choice of its implementation.

An operator has two implementations. Its *kernel* runs minmax on the memory of CPU tensors. Its
*decomposition* computes the same function from PyTorch's own operators, which gives it every
derivative, batching rule and export format that those have.

The kernel serves eager mode, reverse-mode autograd, `torch.compile` and `make_fx`. The
decomposition serves `torch.func`, forward-mode AD, higher derivatives, `torch.jit.trace`,
`torch.export`, ONNX export, and subclasses that define `__torch_dispatch__`.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual
from torch.overrides import has_torch_function

# mypy: allow-untyped-calls

_LIBRARY = torch.library.Library("minmax", "DEF")

# Before PyTorch 2.7, `torch.export` cannot be distinguished from `torch.compile`.
_is_exporting = getattr(torch.compiler, "is_exporting", torch.compiler.is_compiling)

# The dispatch keys of an ordinary CPU tensor, and of a thread with no mode, transform or tracer.
_EAGER_KEYS = functools.reduce(
    operator.or_,
    (
        torch._C.DispatchKeySet(torch._C._dispatch_key_parse(name))
        for name in ("CPU", "BackendSelect", "ADInplaceOrView", "AutogradCPU", "AutocastCPU")
    ),
)
_NO_KEY = torch._C._dispatch_key_parse("Undefined")


class Operator:
    """The operator ``torch.ops.minmax.<name>``. Its first argument is a tensor.

    Parameters
    ----------
    name, signature : str
        The two parts of the schema. The tensor arguments precede the options.
    allocate : callable
        ``allocate(*args)`` returns the uninitialized result: a tensor, or a tuple of tensors. It
        is also the meta kernel, so shape inference agrees with the CPU kernel.
    compute : callable
        ``compute(result, *args)`` fills the result.
    decompose : callable
        ``decompose(*args)`` returns the result, computed with PyTorch's own operators.
    backward : callable, optional
        ``backward(grads, results, input, *options)`` returns the gradient of `input`. `grads` has
        None for an unused result. Without `backward`, autograd differentiates the decomposition.
    """

    def __init__(
        self,
        name: str,
        signature: str,
        *,
        allocate: Callable[..., Any],
        compute: Callable[..., None],
        decompose: Callable[..., Any],
        backward: Callable[..., Tensor | None] | None = None,
    ) -> None:
        self.allocate = allocate
        self.compute = compute
        self.decompose = decompose
        self.backward = backward
        self.tensor_count = signature.partition("->")[0].count("Tensor")

        _LIBRARY.define(name + signature)
        _LIBRARY.impl(name, self._run_kernel, "CPU")
        _LIBRARY.impl(name, allocate, "Meta")
        _LIBRARY.impl(name, self._run_autograd, "Autograd")
        # The dispatcher selects these keys before any `torch.func` transform or the JIT tracer
        # receives the call, so they also apply to an operator in a captured graph.
        _LIBRARY.impl(name, decompose, "FuncTorchDynamicLayerFrontMode")
        _LIBRARY.impl(name, decompose, "Tracer")
        self.overload = getattr(torch.ops.minmax, name).default

    def __call__(self, *args: Any) -> Any:
        """Run the operator, or decompose it for a consumer that knows only PyTorch's operators."""
        if _is_exporting() or type(args[0]).__torch_dispatch__ is not Tensor.__torch_dispatch__:
            return self.decompose(*args)
        return self.dispatch(*args)

    def dispatch(self, *args: Any) -> Any:
        """Equivalent to ``self.overload(*args)``, without the dispatcher's cost in eager mode."""
        if torch.compiler.is_compiling() or not _is_eager(args[: self.tensor_count]):
            return self.overload(*args)
        return self._run_autograd(*args, forward=self._run_kernel)

    def _run_autograd(self, *args: Any, forward: Callable[..., Any] | None = None) -> Any:
        """Record the call for autograd if necessary. `forward` computes the result."""
        forward = forward or self._redispatch
        requires_grad = False
        for tensor in args[: self.tensor_count]:
            if unpack_dual(tensor).tangent is not None:
                return self.decompose(*args)
            requires_grad |= tensor.requires_grad
        if not (requires_grad and torch.is_grad_enabled()):
            return forward(*args)
        if self.backward is None:
            return self.decompose(*args)
        return _Reduction.apply(forward, self.backward, *args)

    def _redispatch(self, *args: Any) -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            return self.overload(*args)

    def _run_kernel(self, *args: Any) -> Any:
        result = self.allocate(*args)
        self.compute(result, *args)
        return result


def _is_eager(tensors: tuple[Tensor, ...]) -> bool:
    """Return whether a call on `tensors` would reach only the autograd and CPU kernels."""
    keys = torch._C._dispatch_tls_local_include_set()
    for tensor in tensors:
        if not tensor.is_cpu:  # The difference of two key sets ignores the device.
            return False
        keys |= torch._C._dispatch_keys(tensor)
    other_keys = keys - _EAGER_KEYS
    return other_keys.highestPriorityTypeId() == _NO_KEY and not has_torch_function(tensors)


class _Reduction(torch.autograd.Function):
    """The autograd node of an operator whose gradient depends on its input and its results."""

    @staticmethod
    def forward(
        ctx: Any,
        forward: Callable[..., Any],
        backward: Callable[..., Tensor | None],
        input: Tensor,
        *options: Any,
    ) -> Any:
        result = forward(input, *options)
        ctx.save_for_backward(input, *(result if isinstance(result, tuple) else (result,)))
        ctx.set_materialize_grads(False)  # An unused result then needs no backward pass.
        ctx.compute_gradient = backward
        ctx.options = options
        return result

    @staticmethod
    def backward(ctx: Any, *grads: Tensor | None) -> tuple[Tensor | None, ...]:
        input, *results = ctx.saved_tensors
        grad_input = ctx.compute_gradient(grads, results, input, *ctx.options)
        return None, None, grad_input, *[None] * len(ctx.options)
