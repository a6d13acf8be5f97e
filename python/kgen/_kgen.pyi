from collections.abc import Iterable, Sequence
from typing import Any, TypeVar, overload

from kgen._frameworks import Array, Axis, Operand

__version__: str

_Out = TypeVar("_Out", bound=Array | tuple[Array, ...])

class Error(RuntimeError): ...
class InvalidArgument(Error, ValueError): ...
class CompileError(Error): ...
class Unavailable(Error): ...
class CheckFailed(Error): ...
class DeviceError(Error): ...
class OutOfMemory(DeviceError, MemoryError): ...

class Scalar:
    @property
    def dtype(self) -> str: ...

class Inspection:
    def source(self) -> str: ...
    def ptx(self) -> str: ...
    def explain(self) -> str: ...
    def plan(self) -> dict[str, Any]: ...

class Elementwise:
    def __init__(
        self,
        expression: str,
        inputs: Sequence[str],
        outputs: Sequence[str],
        *,
        preamble: str = "",
        exact: bool = False,
        fast_math: bool = False,
        axis: Axis = ...,
        keepdims: bool | None = None,
        reduced: Sequence[str] = (),
        out_dtype: object = None,
        name: str | None = None,
    ) -> None: ...
    @staticmethod
    def builtin(
        name: str,
        *,
        exact: bool = False,
        fast_math: bool = False,
        axis: Axis = ...,
        keepdims: bool | None = None,
    ) -> Elementwise: ...
    @overload
    def __call__(
        self, *inputs: Operand, out: _Out, axis: Axis = ..., keepdims: bool | None = None
    ) -> _Out: ...
    @overload
    def __call__(
        self,
        *inputs: Operand,
        out: None = None,
        out_dtype: object = None,
        axis: Axis = ...,
        keepdims: bool | None = None,
    ) -> Any: ...
    def many(self, calls: Iterable[Sequence[Operand]], *, axis: Axis = ...) -> None: ...
    def inspect(
        self,
        *inputs: Operand,
        out: Array | tuple[Array, ...] | None = None,
        out_dtype: object = None,
        axis: Axis = ...,
        keepdims: bool | None = None,
        arch: str | None = None,
    ) -> Inspection: ...

def scalar(value: complex, dtype: object) -> Scalar: ...
def synchronize() -> None: ...
def stats() -> dict[str, int]: ...
def preload(path: str, gpu: int | None) -> None: ...
def builtin_names() -> list[str]: ...
