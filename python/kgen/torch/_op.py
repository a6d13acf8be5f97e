"""Makes an operation into a PyTorch operator."""

import hashlib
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

_operators: dict[str, "Operator"] = {}


class Operator(torch.library.CustomOpDef):  # type: ignore[misc]
    """A custom operator that also takes numbers. In its schema, each is None and a keyword."""

    def __call__(self, *args: torch.Tensor | complex) -> Any:
        tensors = [arg if isinstance(arg, torch.Tensor) else None for arg in args]
        numbers = {f"number{i}": arg for i, arg in enumerate(args) if tensors[i] is None}
        return self._opoverload(*tensors, **numbers)


def op(forward: kgen.Elementwise, *, backward: kgen.Elementwise | None = None) -> Operator:
    """An operator that autograd, torch.compile and torch.export can see.

    `backward` takes the gradient of each of `forward`'s outputs, and then `forward`'s inputs. Its
    outputs are the gradients of all those inputs, or else of the first floating-point tensors.
    """
    signature = _Signature(forward)
    if backward is None:
        return _operator(signature)
    gradient = _Signature(backward, keepdims=True)
    if signature.indexed_outputs:
        raise kgen.InvalidArgument(
            "an operator writes an indexed output in place, so it cannot have a backward"
        )
    if len(gradient.inputs) != len(signature.outputs) + len(signature.inputs):
        raise kgen.InvalidArgument(
            f"backward must take the gradients of {signature.outputs} and then {signature.inputs}, "
            f"but it takes {gradient.inputs}"
        )
    return _operator(signature, _Gradient(signature, gradient))


class _Signature:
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
        self.keywords: dict[str, Any] = {"order": "C"}
        if "axis" in self.definition:
            self.keywords["keepdims"] = self.definition["keepdims"]

    def schema(self) -> str:
        parameters = [f"Tensor? input{i}" for i in range(len(self.inputs))]
        parameters += [f"Tensor(a{i}!) output{i}" for i in range(len(self.indexed_outputs))]
        parameters += ["*", *(f"Scalar? number{i}=None" for i in range(len(self.inputs)))]
        results = ", ".join(["Tensor"] * (len(self.outputs) - len(self.indexed_outputs)))
        return f"({', '.join(parameters)}) -> ({results})"

    def run(self, *tensors: Any, **numbers: complex) -> Any:
        inputs = _interleaved(tensors[: len(self.inputs)], numbers)
        if not self.indexed_outputs:
            return self.operation(*inputs, **self.keywords)
        results = self._empty_outputs(inputs, tensors[len(self.inputs) :])
        new, given = iter(results), iter(tensors[len(self.inputs) :])
        self.operation(*inputs, out=tuple(next(given if "[" in n else new) for n in self.outputs))
        return _returned(results)

    def fake(self, *tensors: Any, **numbers: complex) -> Any:
        inputs = _interleaved(tensors[: len(self.inputs)], numbers)
        return _returned(self._empty_outputs(inputs, tensors[len(self.inputs) :]))

    def reduced_axes(self, output: str, rank: int) -> list[int]:
        if output not in self.definition.get("reduced", ()):
            return []
        axis = self.definition["axis"]
        return sorted(each % rank for each in (range(rank) if axis is None else axis) if rank)

    def call_shape(self, inputs: Sequence[Any]) -> Sequence[int]:
        pairs = zip(self.inputs, inputs, strict=True)
        parts = [x.shape[name.count("[") :] for name, x in pairs if isinstance(x, torch.Tensor)]
        return torch.broadcast_shapes(*parts)  # type: ignore[no-any-return]

    def _empty_outputs(self, inputs: Sequence[Any], indexed: Sequence[Any]) -> list[torch.Tensor]:
        plain = [name for name in self.outputs if "[" not in name]
        if not plain:
            return []
        dtypes = self._output_dtypes(inputs)
        parts = [
            x.shape[n.count("[") :] for n, x in zip(self.indexed_outputs, indexed, strict=True)
        ]
        shape = torch.broadcast_shapes(self.call_shape(inputs), *parts)
        device = next(x.device for x in inputs if isinstance(x, torch.Tensor))
        outputs = []
        for name in plain:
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


def _interleaved(tensors: Sequence[Any], numbers: Mapping[str, complex]) -> list[Any]:
    return [numbers.get(f"number{i}") if x is None else x for i, x in enumerate(tensors)]


def _returned(results: list[torch.Tensor]) -> Any:
    return results[0] if len(results) == 1 else tuple(results) or None


class _Gradient:
    def __init__(self, forward: _Signature, backward: _Signature) -> None:
        self.forward, self.backward = forward, backward
        self.operator = _operator(backward)

    def save(self, ctx: Any, inputs: Any, keyword_only_inputs: Any, output: Any) -> None:
        ctx.save_for_backward(*inputs)
        ctx.numbers = keyword_only_inputs

    def compute(self, ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        inputs = _interleaved(ctx.saved_tensors, ctx.numbers)
        output_for = self._outputs_by_input(inputs, ctx.needs_input_grad)
        # An indexed gradient is added to zeros, in f32 at least.
        zeros = {
            name: torch.zeros_like(
                inputs[i], dtype=torch.promote_types(inputs[i].dtype, torch.float32)
            )
            for i, name in output_for.items()
            if "[" in name
        }
        results = self.operator(*self._with_axes(gradients, inputs), *inputs, *zeros.values())
        plain = [name for name in self.backward.outputs if name not in zeros]
        by_name = zeros | dict(
            zip(plain, [results] if len(plain) == 1 else results or (), strict=True)
        )
        return tuple(
            by_name[output_for[i]].sum_to_size(x.shape) if ctx.needs_input_grad[i] else None
            for i, x in enumerate(inputs)
        )

    def _with_axes(self, gradients: Sequence[torch.Tensor], inputs: list[Any]) -> list[Any]:
        """Gives a reduced output's gradient the axes that the output dropped."""
        rank = len(self.forward.call_shape(inputs))
        restored = []
        for name, gradient in zip(self.forward.outputs, gradients, strict=True):
            if gradient.dim() < rank:
                for axis in self.forward.reduced_axes(name, rank):
                    gradient = gradient.unsqueeze(axis)
            restored.append(gradient)
        return restored

    def _outputs_by_input(self, inputs: list[Any], needed: Sequence[bool]) -> dict[int, str]:
        outputs, positions = self.backward.outputs, list(range(len(inputs)))
        if len(outputs) != len(inputs):
            positions = [i for i in positions if _is_differentiable(inputs[i])]
        output_for = dict(zip(positions, outputs, strict=False))
        if len(output_for) < len(outputs):
            raise kgen.InvalidArgument(f"backward has more outputs than gradients: {outputs}")
        for i, name in enumerate(self.forward.inputs):
            if needed[i] and i not in output_for:
                raise kgen.InvalidArgument(f"{name} requires grad, but backward does not give it")
            if needed[i] and name.count("[") != output_for[i].count("["):
                raise kgen.InvalidArgument(
                    f"{output_for[i]} is the gradient of {name}, so they need the same brackets"
                )
        return output_for


def _is_differentiable(operand: Any) -> bool:
    is_tensor = isinstance(operand, torch.Tensor)
    return is_tensor and (operand.is_floating_point() or operand.is_complex())


def _operator(signature: _Signature, gradient: _Gradient | None = None) -> Operator:
    """Its name follows from its definition, so another process can load an exported program."""
    definitions = [signature.definition, gradient and gradient.backward.definition]
    digest = hashlib.sha256(repr(definitions).encode()).hexdigest()[:16]
    name = f"{signature.definition['name'] or signature.definition['builtin'] or 'op'}_{digest}"
    if name not in _operators:
        operator = _operators[name] = Operator("kgen", name, signature.schema(), signature.run)
        operator.register_kernel(None)(signature.run)
        operator.register_fake(signature.fake)
        if gradient:
            operator.register_autograd(gradient.compute, setup_context=gradient.save)
    return _operators[name]
