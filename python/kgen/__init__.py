"""Elementwise, reduction and copy GPU kernels, compiled on demand, for any DLPack array."""

from collections.abc import Sequence
from typing import Any, TypeVar

from kgen import _kgen, ops
from kgen._engine import Bundle, compile_ahead, configure, preload
from kgen._frameworks import Array, Axis, Operand
from kgen._kgen import (
    CheckFailed,
    CompileError,
    DeviceError,
    Elementwise,
    Error,
    ExportedCall,
    Inspection,
    InvalidArgument,
    Module,
    OutOfMemory,
    Prepared,
    Scalar,
    Unavailable,
    scalar,
    stats,
    synchronize,
)
from kgen._layouts import ArraySpec

__all__ = [
    "ArraySpec",
    "Bundle",
    "CheckFailed",
    "CompileError",
    "DeviceError",
    "Elementwise",
    "Error",
    "ExportedCall",
    "Inspection",
    "InvalidArgument",
    "Module",
    "OutOfMemory",
    "Prepared",
    "Reduction",
    "Scalar",
    "Unavailable",
    "compile_ahead",
    "configure",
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
