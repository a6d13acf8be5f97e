import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, TypeAlias, TypeVar, overload

from kgen._frameworks import Array, Axis, Operand
from kgen._layouts import ArraySpec

__version__: str

_Out = TypeVar("_Out", bound=Array | tuple[Array, ...])
_Order: TypeAlias = Literal["C", "K"]
_Path: TypeAlias = str | os.PathLike[str]

# The arguments of a call that is only described.
_Described: TypeAlias = Operand | ArraySpec
_DescribedOut: TypeAlias = Array | ArraySpec | Sequence[Array | ArraySpec] | None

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
        order: _Order = "C",
    ) -> None: ...
    @staticmethod
    def builtin(
        name: str,
        *,
        exact: bool = False,
        fast_math: bool = False,
        axis: Axis = ...,
        keepdims: bool | None = None,
        order: _Order = "C",
    ) -> Elementwise: ...
    @overload
    def __call__(
        self,
        *inputs: Operand,
        out: _Out,
        axis: Axis = ...,
        keepdims: bool | None = None,
        **operands: Operand,
    ) -> _Out: ...
    @overload
    def __call__(
        self,
        *inputs: Operand,
        out: None = None,
        out_dtype: object = None,
        axis: Axis = ...,
        keepdims: bool | None = None,
        order: _Order | None = None,
        **operands: Operand,
    ) -> Any: ...
    def many(self, calls: Iterable[Sequence[Operand]], *, axis: Axis = ...) -> None: ...
    def inspect(
        self,
        *inputs: _Described,
        arch: str | None = None,
        out: _DescribedOut = None,
        out_dtype: object = None,
        axis: Axis = ...,
        keepdims: bool | None = None,
        order: _Order | None = None,
        **operands: _Described,
    ) -> Inspection: ...
    def prepare(
        self,
        *inputs: _Described,
        out: _DescribedOut = None,
        out_dtype: object = None,
        axis: Axis = ...,
        keepdims: bool | None = None,
        order: _Order | None = None,
        **operands: _Described,
    ) -> Prepared: ...
    def manifest_line(
        self,
        *inputs: _Described,
        out: _DescribedOut = None,
        out_dtype: object = None,
        axis: Axis = ...,
        keepdims: bool | None = None,
        order: _Order | None = None,
        **operands: _Described,
    ) -> str: ...
    def manifest_lines(self, calls: Iterable[Sequence[_Described]], *, axis: Axis = ...) -> str: ...
    def export(
        self,
        *inputs: _Described,
        arch: str,
        multiprocessors: int = 128,
        general: bool = False,
        out: _DescribedOut = None,
        out_dtype: object = None,
        axis: Axis = ...,
        keepdims: bool | None = None,
        order: _Order | None = None,
        **operands: _Described,
    ) -> ExportedCall: ...
    def export_many(
        self,
        calls: Iterable[Sequence[_Described]],
        *,
        arch: str,
        multiprocessors: int = 128,
        general: bool = False,
        axis: Axis = ...,
    ) -> ExportedCall: ...

class Prepared:
    @property
    def outputs(self) -> tuple[ArraySpec, ...]: ...
    @overload
    def __call__(self, *inputs: Operand, out: _Out, **operands: Operand) -> _Out: ...
    @overload
    def __call__(self, *inputs: Operand, out: None = None, **operands: Operand) -> Any: ...
    def launch(self, *operands: complex | Scalar | None, stream: int = 0) -> None: ...

class ExportedCall:
    def json(self) -> str: ...
    def cubins(self) -> dict[str, bytes]: ...
    def save(self, folder: _Path) -> None: ...

class Module:
    def __init__(self, source: str, *, fast_math: bool = False) -> None: ...
    def functions(self) -> list[str]: ...
    def launch(
        self,
        function: str,
        *arguments: Operand | bytes,
        elements: int | None = None,
        grid: int | Sequence[int] | None = None,
        block: int | Sequence[int] | None = None,
        shared_bytes: int = 0,
    ) -> None: ...

class Bundle:
    @staticmethod
    def build(lines: Sequence[str], arches: Sequence[str], /) -> Bundle: ...
    @staticmethod
    def open(data: bytes, /) -> Bundle: ...
    def manifest(self) -> str: ...
    def save(self, path: _Path, /) -> None: ...
    def __bytes__(self) -> bytes: ...

def scalar(value: complex, dtype: object) -> Scalar: ...
def synchronize() -> None: ...
def stats() -> dict[str, int]: ...
def configure(bundles: Sequence[Bundle] | None, **settings: object) -> None: ...
def preload(source: _Path | Bundle, gpu: int | None) -> None: ...
def compile_ahead(lines: Sequence[str], arch: str, /) -> Callable[[], None]: ...
def arch_of(device: object, /) -> str: ...
def numpy_name(dtype: object, /) -> str: ...
def builtin_names() -> list[str]: ...
