"""What a compiled graph calls while it runs."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch

import kgen
from kgen import ArraySpec, scalar

__all__ = [
    "ArraySpec",
    "conform",
    "current_stream",
    "prepared_on",
    "reinterpret",
    "report_failed_checks",
    "scalar",
    "view_of",
]

# A graph keeps its prepared calls for this many combinations of its symbolic sizes.
PREPARED_SIZES = 512

Ints: TypeAlias = tuple[int, ...]
# An operation, and descriptions of its inputs and outputs.
Call: TypeAlias = tuple[kgen.Elementwise, Sequence[ArraySpec | kgen.Scalar], Sequence[ArraySpec]]

# (tensor, shape, strides, offset from the tensor's own): as as_strided, without autograd's view.
reinterpret = torch._C._dynamo.guards._reinterpret_tensor


@functools.lru_cache(maxsize=4096)
def operation(
    expression: str, inputs: Sequence[str], outputs: Sequence[str], axes: Ints
) -> kgen.Elementwise:
    reduction: dict[str, Any] = {"axis": axes} if axes else {}
    return kgen.Elementwise(expression, inputs, outputs, name="torch", **reduction)


def prepared_on(device: torch.device) -> Callable[[Callable[..., list[Call]]], Callable[..., Any]]:
    """Turns a function from sizes to calls into one from sizes to their launch functions."""

    def decorate(describe: Callable[..., list[Call]]) -> Callable[..., Any]:
        @functools.lru_cache(maxsize=PREPARED_SIZES)
        def prepare(*sizes: int) -> list[Callable[..., None]]:
            calls = describe(*sizes)
            lines = [f.manifest_line(*inputs, out=outputs) for f, inputs, outputs in calls]
            # Other threads compile from the first call on, and this one from the last.
            kgen.compile_ahead(lines, device=device)
            prepared = [f.prepare(*inputs, out=outputs) for f, inputs, outputs in reversed(calls)]
            return [call.launch for call in reversed(prepared)]

        return prepare

    return decorate


def current_stream(device: torch.device) -> int:
    return torch.cuda.current_stream(device).cuda_stream if device.type == "cuda" else 0


def report_failed_checks() -> None:
    """The host device has no assertions, and tells of a failed check only when it is waited for."""
    try:
        kgen.synchronize()
    except kgen.CheckFailed as failure:
        raise kgen.CheckFailed("an index of a gather or a scatter is out of range") from failure


def view_of(tensor: torch.Tensor, shape: Ints, strides: Ints, offset: int) -> torch.Tensor:
    return tensor.as_strided(shape, strides, tensor.storage_offset() + offset)


def conform(tensor: torch.Tensor, dtype: torch.dtype, shape: Ints, strides: Ints) -> torch.Tensor:
    """The tensor with the layout that tracing predicted, which it nearly always has already."""
    if tensor.shape != shape or tensor.dtype is not dtype:
        raise RuntimeError(
            f"tracing predicted a {dtype} tensor of shape {list(shape)}, but an op gave a "
            f"{tensor.dtype} one of shape {list(tensor.shape)}; correct that op's fake kernel"
        )
    if not tensor.data_ptr():
        if not tensor._is_zerotensor():
            raise RuntimeError("the kgen back end cannot run on a fake tensor, or a freed one")
    elif not tensor.is_neg() and (
        tensor.stride() == strides
        or all(n == 1 or a == b for n, a, b in zip(shape, strides, tensor.stride(), strict=True))
    ):
        return tensor
    copy = torch.empty_strided(shape, strides, dtype=dtype, device=tensor.device)
    distinct = tuple(slice(None) if stride else slice(1) for stride in strides)
    copy[distinct] = tensor[distinct]
    return copy
