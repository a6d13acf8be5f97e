"""What kgen knows of each array framework. It never imports one that the program has not."""

import importlib
import sys
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any, NamedTuple, Protocol, SupportsIndex, TypeAlias

from kgen import _kgen


class DlpackArray(Protocol):
    @property
    def __dlpack__(self) -> Callable[..., Any]: ...


class CudaArray(Protocol):
    @property
    def __cuda_array_interface__(self) -> Mapping[str, Any]: ...


Array: TypeAlias = DlpackArray | CudaArray
Operand: TypeAlias = Array | complex | _kgen.Scalar | None
Axis: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None

_ML_DTYPES = ("bfloat16", "float8_e4m3fn", "float8_e5m2")
_PYTHON_DTYPES = {int: "int64", float: "float64", complex: "complex128"}


class Framework(NamedTuple):
    exchange: object = None
    """The capsule of DLPack's C functions, which are far quicker than `__dlpack__`."""
    to_capsule: Callable[[Any], object] | None = None
    """What to call in place of `__dlpack__`."""
    current_stream: Callable[[int], int] | None = None
    """From a GPU's ordinal to the CUstream on which the framework queues its own work."""
    check: Callable[[Any], None] | None = None
    """Raises for an array whose memory is not its values."""
    pytorch: ModuleType | None = None
    """For tensors, `kgen._pytorch`."""
    gpu_only: bool = False
    immutable: bool = False
    has_overrides: bool = False
    """Whether its methods may go through `__torch_function__`."""


def _owner(array_type: type, package: str, class_name: str) -> Any:
    """The package, if it is imported and the type is one of its arrays."""
    module = sys.modules.get(package)
    base = getattr(module, class_name, None)
    return module if base is not None and issubclass(array_type, base) else None


def _is_jax(array_type: type) -> bool:
    return array_type.__module__.partition(".")[0] in ("jax", "jaxlib")


def _refuse_masked(array: Any) -> None:
    if sys.modules["numpy.ma"].is_masked(array):
        raise _kgen.InvalidArgument(
            "a masked array would lose its mask; pass its filled(value), or its data and its mask"
        )


def describe(array_type: type) -> Framework:
    if torch := _owner(array_type, "torch", "Tensor"):
        from kgen import _pytorch

        return Framework(
            exchange=getattr(array_type, "__dlpack_c_exchange_api__", None),
            # `__dlpack__` refuses a tensor that requires grad, or is not on the current GPU.
            to_capsule=torch.utils.dlpack.to_dlpack,
            current_stream=lambda device: torch.cuda.current_stream(device).cuda_stream,
            check=_pytorch.refuse_wrapper if _pytorch.redefines_operators(array_type) else None,
            pytorch=_pytorch,
            has_overrides=array_type not in (torch.Tensor, torch.nn.Parameter),
        )
    if _owner(array_type, "numpy.ma", "MaskedArray"):
        return Framework(check=_refuse_masked)
    if cupy := _owner(array_type, "cupy", "ndarray"):
        get_stream = cupy.cuda.get_current_stream
        return Framework(current_stream=lambda device: get_stream(device).ptr, gpu_only=True)
    return Framework(immutable=_is_jax(array_type))


def current_streams(device: int) -> list[int]:
    """The CUstreams on which the frameworks are queueing work for a GPU."""
    streams = []
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        streams.append(torch.cuda.current_stream(device).cuda_stream)
    if cupy := sys.modules.get("cupy"):
        streams.append(cupy.cuda.get_current_stream(device).ptr)
    return streams


def dtype_name(dtype: object) -> str:
    if not isinstance(dtype, type):
        return str(dtype)
    if numpy := _owner(dtype, "numpy", "generic"):
        return str(numpy.dtype(dtype))
    return _PYTHON_DTYPES.get(dtype, dtype.__name__)


def _numpy_dtype(name: str) -> Any:
    return getattr(importlib.import_module("ml_dtypes"), name) if name in _ML_DTYPES else name


def empty(like: Any, shape: tuple[int, ...], strides: tuple[int, ...], dtype: str) -> Any:
    """An array from the framework, and on the device, of `like`. The strides must be dense."""
    if torch := _owner(type(like), "torch", "Tensor"):
        return torch.empty_strided(shape, strides, dtype=getattr(torch, dtype), device=like.device)
    if list(strides) == sorted(strides, reverse=True):
        return _empty_row_major(like, shape, dtype)
    outermost_first = sorted(range(len(shape)), key=lambda axis: -strides[axis])
    array = _empty_row_major(like, tuple(shape[axis] for axis in outermost_first), dtype)
    axes = tuple(outermost_first.index(axis) for axis in range(len(shape)))
    if hasattr(array, "transpose"):
        return array.transpose(axes)
    return array.__array_namespace__().permute_dims(array, axes)


def _empty_row_major(like: Any, shape: tuple[int, ...], dtype: str) -> Any:
    if cupy := _owner(type(like), "cupy", "ndarray"):
        with like.device:
            return cupy.empty(shape, _numpy_dtype(dtype))
    if numpy := _owner(type(like), "numpy", "ndarray"):
        return numpy.empty(shape, _numpy_dtype(dtype))
    if _is_jax(type(like)) or not hasattr(like, "__array_namespace__"):
        raise _kgen.InvalidArgument(
            f"kgen cannot allocate a writable {type(like).__name__}; give an array as out="
        )
    namespace = like.__array_namespace__()
    return namespace.empty(shape, dtype=getattr(namespace, dtype), device=like.device)


class NotExported(_kgen.InvalidArgument, BufferError):
    """An array's own framework will not describe its memory."""


def as_bits(array: Any, failure: BufferError) -> Any:
    """For an array that DLPack failed on. One of ml_dtypes' can be viewed as integers."""
    if (
        _owner(type(array), "numpy", "ndarray")
        and array.dtype.isnative
        and array.dtype.name in _ML_DTYPES
    ):
        return array.view(f"u{array.itemsize}")
    dtype = f" of {array.dtype}" if hasattr(array, "dtype") else ""
    raise NotExported(f"the {type(array).__name__}{dtype} is refused: {failure}")


def as_scalar(value: Any) -> _kgen.Scalar | None:
    """A NumPy scalar with its dtype; None for anything else."""
    return _kgen.scalar(value, value.dtype) if _owner(type(value), "numpy", "generic") else None
