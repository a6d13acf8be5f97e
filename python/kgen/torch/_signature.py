"""An operation as an operator sees it: its schema, and its results' shapes and dtypes."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import torch

import kgen
from kgen.torch._values import DTYPES

_TORCH_DTYPES = {name: dtype for dtype, name in DTYPES.items()} | {
    "u16": torch.uint16,
    "u32": torch.uint32,
    "u64": torch.uint64,
    "f8e4m3": torch.float8_e4m3fn,
    "f8e5m2": torch.float8_e5m2,
    "c64": torch.complex64,
    "c128": torch.complex128,
}


class Signature:
    """What PyTorch must know of an operation without running it."""

    def __init__(self, operation: kgen.Elementwise, keepdims: bool = False) -> None:
        if not isinstance(operation, kgen.Elementwise):
            raise TypeError(f"expected a kgen.Elementwise, not {type(operation).__name__}")
        self.operation = operation
        pickled: Any = operation.__reduce__()
        self.definition: dict[str, Any] = dict(pickled[2], attributes=None)
        if self.definition["builtin"] in ("reshape_copy", "take", "take_along_axis"):
            raise kgen.InvalidArgument(f"{operation} cannot be an operator; write an expression")
        if self.definition.get("axis") is ...:
            raise kgen.InvalidArgument(f"{operation} reduces, so give axis= when it is made")
        if keepdims and "axis" in self.definition:
            self.definition["keepdims"] = True
        self.inputs: list[str] = self.definition["inputs"]
        self.outputs: list[str] = self.definition["outputs"]
        self.indexed_outputs = [name for name in self.outputs if "[" in name]
        self.new_outputs = [name for name in self.outputs if "[" not in name]
        self.keywords: dict[str, Any] = {"order": "C"}
        if "axis" in self.definition:
            self.keywords["keepdims"] = self.definition["keepdims"]

    def schema(self) -> str:
        parameters = [f"Tensor? input{i}" for i in range(len(self.inputs))]
        parameters += [f"Tensor(a{i}!) output{i}" for i in range(len(self.indexed_outputs))]
        parameters += ["*", *(f"Scalar? number{i}=None" for i in range(len(self.inputs)))]
        results = ", ".join(["Tensor"] * len(self.new_outputs))
        return f"({', '.join(parameters)}) -> ({results})"

    def run(self, *tensors: Any, **numbers: complex) -> Any:
        inputs = with_numbers(tensors[: len(self.inputs)], numbers)
        if not self.indexed_outputs:
            return self.operation(*inputs, **self.keywords)
        results = self._empty_outputs(inputs, tensors[len(self.inputs) :])
        new, given = iter(results), iter(tensors[len(self.inputs) :])
        self.operation(*inputs, out=tuple(next(given if "[" in n else new) for n in self.outputs))
        return _returned(results)

    def fake(self, *tensors: Any, **numbers: complex) -> Any:
        inputs = with_numbers(tensors[: len(self.inputs)], numbers)
        return _returned(self._empty_outputs(inputs, tensors[len(self.inputs) :]))

    def reduced_axes(self, output: str, rank: int) -> list[int]:
        if output not in self.definition.get("reduced", ()):
            return []
        axis = self.definition["axis"]
        return sorted(each % rank for each in (range(rank) if axis is None else axis) if rank)

    def call_shape(self, operands: Sequence[Any]) -> Sequence[int]:
        """The operands are the inputs, and then the indexed outputs."""
        pairs = zip(self.inputs + self.indexed_outputs, operands, strict=True)
        parts = [x.shape[name.count("[") :] for name, x in pairs if isinstance(x, torch.Tensor)]
        return torch.broadcast_shapes(*parts)  # type: ignore[no-any-return]

    def _empty_outputs(self, inputs: Sequence[Any], indexed: Sequence[Any]) -> list[torch.Tensor]:
        if not self.new_outputs:
            return []
        dtypes = self._output_dtypes(inputs)
        shape = self.call_shape([*inputs, *indexed])
        device = next(x.device for x in inputs if isinstance(x, torch.Tensor))
        outputs = []
        for name in self.new_outputs:
            axes = self.reduced_axes(name, len(shape))
            kept = [1 if axis in axes else size for axis, size in enumerate(shape)]
            if axes and not self.definition["keepdims"]:
                kept = [size for axis, size in enumerate(shape) if axis not in axes]
            outputs.append(torch.empty(kept, dtype=dtypes[self.outputs.index(name)], device=device))
        return outputs

    def _output_dtypes(self, inputs: Sequence[Any]) -> list[torch.dtype]:
        """Asks kgen, of a call with one element in each array."""
        operation = self.operation
        if self.indexed_outputs:  # kgen allocates none of these, so ask of one that has none.
            names = [name.partition("[")[0] for name in self.outputs]
            code = "; ".join(f"{name} = 0" for name in names)
            operation = kgen.Elementwise(
                code, self.inputs, names, out_dtype=self.definition.get("out_dtype")
            )
        line = json.loads(operation.manifest_line(*map(_stand_in, inputs)))
        return [_TORCH_DTYPES[re.findall(r"(\w+)\[", out)[-1]] for out in line["out"]]


def _stand_in(operand: Any) -> Any:
    if isinstance(operand, torch.Tensor):
        return kgen.ArraySpec([1] * operand.dim(), operand.dtype, device="cpu")
    return {torch.SymBool: True, torch.SymInt: 1, torch.SymFloat: 1.0}.get(type(operand), operand)


def with_numbers(tensors: Sequence[Any], numbers: Mapping[str, complex]) -> list[Any]:
    """An operation's inputs, from an operator's arguments."""
    return [numbers.get(f"number{i}") if x is None else x for i, x in enumerate(tensors)]


def _returned(results: list[torch.Tensor]) -> Any:
    """As an operator returns them: None, a tensor or a tuple."""
    return results[0] if len(results) == 1 else tuple(results) or None
