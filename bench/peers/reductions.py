"""A manifest's reductions in PyTorch: the expression itself, and PyTorch's own fused operators."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from calls import Call
from torch.nn import functional

Tensors = tuple[torch.Tensor, ...]


def formula(call: Call, working: torch.dtype | None) -> Callable[..., Tensors]:
    """The expression, with its inputs converted to `working` if that is given."""
    text = re.sub(r"(\d)f\b", r"\1", call.expr or "").replace("const float ", "")
    text = re.sub(r", (?=\w+ = )", "; ", text).replace("cast<bf16>", "to_bf16")
    names = {
        **{name: value for name, value in vars(torch).items() if not name.startswith("_")},
        **{
            name: partial(getattr(torch, name), dim=call.axes, keepdim=True)
            for name in ("sum", "mean", "amax", "amin")
        },
        "var": partial(torch.var, dim=call.axes, keepdim=True, correction=0),
        "argmax": partial(torch.argmax, dim=call.axes[0], keepdim=True),
        "max": torch.clamp_min,
        "silu": functional.silu,
        "to_bf16": lambda x: x.bfloat16().to(x.dtype),
    }
    inputs, outputs = (", ".join(x.name for x in side) for side in (call.inputs, call.outputs))
    exec(f"def expression({inputs}): {text}; return [{outputs}]", names)
    expression = names["expression"]
    dtypes = [output.torch_dtype for output in call.outputs]

    def function(*arrays: torch.Tensor) -> Tensors:
        results = expression(*(x if working is None else x.to(working) for x in arrays))
        return tuple(y.to(dtype) for y, dtype in zip(results, dtypes, strict=True))

    return function


def fused_operator(call: Call, inputs: list[Any]) -> Callable[[], object] | None:
    """What an eager program would call in place of the expression, going by the call's name."""
    x, axis, aten = inputs[0], call.axes[0], torch.ops.aten
    row = x.shape[-1:]
    match re.sub(r"_(\d+|bf16|f32|odd|channels|nchw|nhwc)(?=_|$)", "", call.name), inputs:
        case "rmsnorm", [_, w]:
            return partial(functional.rms_norm, x, row, w, 1e-6)
        case "add_rmsnorm", [_, h, w]:
            return lambda: functional.rms_norm(x + h, row, w, 1e-6)
        case "rmsnorm_backward", [g, saved, w, q]:
            return partial(aten._fused_rms_norm_backward, g, saved, row, q, w, [True, False])
        case "layernorm", [_, w, b]:
            return partial(torch.native_layer_norm, x, row, w, b, 1e-5)
        case "layernorm_weight_grads", [g, saved, q]:
            w = g.new_ones(row)
            arguments = g, saved, row, torch.zeros_like(q), q, w, w, [False, True, True]
            return partial(aten.native_layer_norm_backward, *arguments)
        case "groupnorm_silu", [_, w, b]:
            arguments = x.flatten(1, 2), x.shape[1], w.flatten(), b.flatten()
            return lambda: functional.silu(functional.group_norm(*arguments))
        case "softmax", _:
            return partial(torch.softmax, x, axis)
        case "softmax_backward", [g, p]:
            return partial(aten._softmax_backward_data, g, p, axis, p.dtype)
        case "logsumexp", _:
            return partial(torch.logsumexp, x, axis)
        case "dot_all", [a, b]:
            return partial(torch.dot, a, b)
        case "batchnorm_stats", _:
            return partial(torch.batch_norm_stats, x, 1e-5)
        case "normalise_vectors", _:
            return partial(functional.normalize, x, dim=axis)
    return None


def agrees(output: torch.Tensor, expected: torch.Tensor) -> bool:
    """Within two roundings of the output, and what f32 loses where terms cancel."""
    if not output.is_floating_point():
        return torch.equal(output, expected)
    limits = torch.finfo(output.dtype)
    output, expected = output.float(), expected.float()
    floor = limits.tiny * limits.eps + 1e-4 * expected.abs().mean().item()
    return torch.allclose(output, expected, rtol=max(2 * limits.eps, 1e-5), atol=floor)
