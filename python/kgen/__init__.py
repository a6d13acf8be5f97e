"""Elementwise, reduction and copy GPU kernels, compiled on demand, for any DLPack array."""

import os
from collections.abc import Sequence
from typing import Any, TypeVar

from kgen import _kgen, ops
from kgen._frameworks import Array, Axis, Operand
from kgen._kgen import (
    CheckFailed,
    CompileError,
    DeviceError,
    Elementwise,
    Error,
    Inspection,
    InvalidArgument,
    OutOfMemory,
    Scalar,
    Unavailable,
    scalar,
    stats,
    synchronize,
)

__all__ = [
    "CheckFailed",
    "CompileError",
    "DeviceError",
    "Elementwise",
    "Error",
    "Inspection",
    "InvalidArgument",
    "OutOfMemory",
    "Reduction",
    "Scalar",
    "Unavailable",
    "copy",
    "fill",
    "ops",
    "preload",
    "reshape_copy",
    "scalar",
    "stats",
    "synchronize",
]
__version__ = _kgen.__version__

_A = TypeVar("_A", bound=Array)


class Reduction(Elementwise):
    """An operation whose outputs are all reduced. As in NumPy, it drops all axes by default."""

    def __init__(
        self,
        expression: str,
        inputs: Sequence[str],
        outputs: Sequence[str],
        *,
        axis: Axis = None,
        keepdims: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(
            expression, inputs, outputs, axis=axis, keepdims=keepdims, reduced=outputs, **options
        )


def copy(dst: _A, src: Operand) -> _A:
    """Copies `src` into `dst`, broadcasting and casting, and returns `dst`."""
    return ops.copy(src, out=dst)


def reshape_copy(dst: _A, src: Array) -> _A:
    """Copies between two shapes of one size, in row-major order, and returns `dst`."""
    return ops.reshape_copy(src, out=dst)


def fill(dst: _A, value: complex | Scalar) -> _A:
    """Sets every element of `dst`, and returns it."""
    return ops.fill(value, out=dst)


def preload(path: str | os.PathLike[str], gpu: int | None = 0) -> None:
    """Loads the kernels of a manifest or bundle onto a GPU, or with None onto the host device."""
    _kgen.preload(os.fspath(path), gpu)
