"""A manifest's calls as arrays on the GPU."""

import json
import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cupy
import ml_dtypes
import numpy
import torch

NAMES = {
    "bool": "bool",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "bf16": "bfloat16",
    "f8e4m3": "float8_e4m3fn",
    "f8e5m2": "float8_e5m2",
}
OPERAND = re.compile(r"(?:(\w+)=)?(\w+)(?:\((.*)\)|\[(.*?)\](?::\[(.*?)\])?(?:\+(\d+))?)")


@dataclass
class Operand:
    name: str
    dtype: str
    value: float | None  # Only a scalar has one.
    shape: list[int]
    strides: list[int]
    offset: int

    @staticmethod
    def parse(text: str, default_name: str) -> "Operand":
        match = OPERAND.fullmatch(text.replace(" ", ""))
        if match is None or match[2] not in NAMES:
            raise ValueError(f"cannot compare a call with the operand {text}")
        shape, strides = ([int(n) for n in (match[i] or "").split(",") if n] for i in (4, 5))
        strides = strides or [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        value = float(match[3]) if match[3] else None
        return Operand(
            match[1] or default_name, match[2], value, shape, strides, int(match[6] or 0)
        )

    @property
    def torch_dtype(self) -> torch.dtype:
        dtype: torch.dtype = getattr(torch, NAMES[self.dtype])
        return dtype

    @property
    def flipped(self) -> list[int]:
        return [axis for axis, stride in enumerate(self.strides) if stride < 0]

    def reach(self, sign: int) -> int:
        """The highest or lowest offset in the storage."""
        steps = ((n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True))
        return self.offset + sum(step for step in steps if step * sign > 0)

    def traffic(self) -> int:
        extents = (n for n, stride in zip(self.shape, self.strides, strict=True) if stride)
        return 0 if self.value is not None else math.prod(extents) * self.torch_dtype.itemsize

    def allocate(self) -> torch.Tensor:
        return torch.empty(self.reach(1) + 1, dtype=self.torch_dtype, device="cuda")

    def torch_view(self, storage: torch.Tensor) -> torch.Tensor:
        """PyTorch has no negative strides, so the `flipped` axes are still to be flipped."""
        return storage.as_strided(self.shape, [abs(s) for s in self.strides], self.reach(-1))

    def cupy_view(self, storage: torch.Tensor) -> Any:
        dtype = numpy.dtype(getattr(ml_dtypes, NAMES[self.dtype], NAMES[self.dtype]))
        memory = cupy.cuda.UnownedMemory(storage.data_ptr(), storage.nbytes, storage)
        pointer = cupy.cuda.MemoryPointer(memory, self.offset * dtype.itemsize)
        return cupy.ndarray(self.shape, dtype, pointer, [s * dtype.itemsize for s in self.strides])


@dataclass
class Call:
    name: str
    op: str | None
    expr: str | None
    inputs: list[Operand]
    outputs: list[Operand]
    axes: list[int] = field(default_factory=list)  # Only a reduction has any.

    def traffic(self) -> int:
        """Bytes moved if each distinct element moves once."""
        return sum(operand.traffic() for operand in [*self.inputs, *self.outputs])


def read_manifest(path: Path) -> list[Call]:
    calls = []
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if not line.strip() or line.startswith("#"):
            continue
        entry = json.loads(line)
        if len(entry["out"]) != 1 and "axes" not in entry:
            raise ValueError(f"{path}:{number}: only a reduction may have several outputs here")
        inputs = [Operand.parse(text, f"x{i}") for i, text in enumerate(entry["in"])]
        name = entry.get("name", f"{path.stem}:{number}")
        outputs = [Operand.parse(text, "y") for text in entry["out"]]
        axes = entry.get("axes", [])
        calls.append(Call(name, entry.get("op"), entry.get("expr"), inputs, outputs, axes))
    return calls


class Arrays:
    """Storage for a call's operands. Inputs are random, and in range for an integer output."""

    def __init__(self, call: Call, random: bool = True) -> None:
        self.call = call
        self.outputs = [operand.allocate() for operand in call.outputs]
        makes_floats = self.outputs[0].is_floating_point() or bool(call.axes)
        self.inputs = [operand.allocate() for operand in call.inputs]
        for storage in self.inputs if random else []:
            values = torch.randn(storage.shape, device="cuda")
            if not (storage.is_floating_point() and makes_floats):
                values = values.mul_(30).abs_().clamp_(0, 127).round_()
            storage.copy_(values)

    def views(self, framework: str) -> tuple[list[Any], tuple[Any, ...]]:
        """The inputs and the outputs, for "torch" or "cupy". Scalars are Python numbers."""
        view = Operand.torch_view if framework == "torch" else Operand.cupy_view
        inputs = [
            view(operand, storage) if operand.value is None else operand.value
            for operand, storage in zip(self.call.inputs, self.inputs, strict=True)
        ]
        return inputs, tuple(map(view, self.call.outputs, self.outputs))
