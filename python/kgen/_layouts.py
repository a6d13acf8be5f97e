"""Arrays that describe their memory in Python's own numbers. See arrays/layouts.hpp."""

import operator
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, SupportsIndex

from kgen import _kgen

_KINDS = {"b": "bool", "i": "int", "u": "uint", "f": "float", "c": "complex"}


def gpu_ordinal(device: object) -> int | None:
    """None for the host device."""
    found = re.fullmatch(r"cpu|host|(cuda)(?::([0-9]{1,6}))?", str(device))
    if found is None:
        raise _kgen.InvalidArgument(f"the device {device!r} is not 'cpu', 'cuda' or like 'cuda:1'")
    return int(found[2] or 0) if found[1] else None


def _row_major_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    strides, step = [], 1
    for extent in reversed(shape):
        strides.append(step)
        step *= max(extent, 1)
    return tuple(reversed(strides))


@dataclass(frozen=True, init=False)
class ArraySpec:
    """An array with no memory, for calls that are only described. Strides count elements."""

    shape: tuple[int, ...]
    dtype: str
    strides: tuple[int, ...]
    device: str

    def __init__(
        self,
        shape: Iterable[SupportsIndex],
        dtype: object,
        strides: Iterable[SupportsIndex] | None = None,
        device: object = "cuda",
    ) -> None:
        extents = tuple(map(operator.index, shape))
        steps = _row_major_strides(extents)
        if strides is not None:
            steps = tuple(map(operator.index, strides))
        if len(steps) != len(extents) or any(extent < 0 for extent in extents):
            raise _kgen.InvalidArgument(f"no array has the shape {extents} and the strides {steps}")
        if any(abs(number) >= 2**63 for number in extents + steps):
            raise _kgen.InvalidArgument(f"the shape {extents} or its strides are past 64 bits")
        ordinal = gpu_ordinal(device)
        vars(self).update(
            shape=extents,
            dtype=_kgen.numpy_name(dtype),
            strides=steps,
            device="cpu" if ordinal is None else f"cuda:{ordinal}",
        )


class CudaInterface(NamedTuple):
    layout: ArraySpec
    address: int
    read_only: bool
    stream: int | None
    """Where work on the array may be pending: 1 is the legacy stream, and 2 the per-thread one."""


def read_interface(array: Any) -> CudaInterface:
    interface = array.__cuda_array_interface__
    try:
        return _parse_interface(interface)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise _kgen.InvalidArgument(
            f"the __cuda_array_interface__ of a {type(array).__name__} is refused: {problem}"
        ) from None


def _parse_interface(interface: Mapping[str, Any]) -> CudaInterface:
    if interface["version"] > 3:
        raise ValueError(f"it has version {interface['version']}, and kgen reads up to 3")
    if interface.get("mask") is not None:
        raise ValueError("it would lose its mask; pass the data and the mask as two arrays")

    dtype, itemsize = _parse_typestr(interface["typestr"])
    strides = interface.get("strides")
    if strides is not None:
        if any(stride % itemsize for stride in strides):
            raise ValueError(f"its strides {strides} are not whole elements of {itemsize} bytes")
        strides = [stride // itemsize for stride in strides]

    address, read_only = interface["data"]
    stream = interface.get("stream")
    if stream == 0:
        raise ValueError("its stream is 0, which is ambiguous; the legacy stream is 1")
    return CudaInterface(
        ArraySpec(interface["shape"], dtype, strides),
        _pointer(address or 0),
        bool(read_only),
        None if stream is None else _pointer(stream),
    )


def _parse_typestr(typestr: str) -> tuple[str, int]:
    """The dtype's name, and its size in bytes."""
    found = re.fullmatch(r"[<|=](b(?=1$)|[iufc])([1-9][0-9]?)", typestr)
    if found is None:
        raise ValueError(f"its typestr {typestr!r} is not a little-endian number")
    kind, itemsize = _KINDS[found[1]], int(found[2])
    return kind if kind == "bool" else f"{kind}{8 * itemsize}", itemsize


def _pointer(number: SupportsIndex) -> int:
    value = operator.index(number)
    if not 0 <= value < 2**64:
        raise ValueError(f"{value} is not an address")
    return value
