"""Makes an operation into a PyTorch operator."""

import functools
import hashlib
from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

import kgen
from kgen.torch._signature import Signature, with_numbers

_operators: dict[str, "Operator"] = {}


class Operator(torch.library.CustomOpDef):  # type: ignore[misc]
    """A custom operator that takes a tensor or a number for each input.

    A schema cannot say that, so a number is passed as None, with its value in a keyword.
    """

    def __init__(self, name: str, signature: Signature, gradient: "_Gradient | None") -> None:
        super().__init__("kgen", name, signature.schema(), signature.run)
        self.register_kernel(None)(signature.run)
        self.register_fake(signature.fake)
        if gradient:
            self.register_autograd(gradient.compute, setup_context=gradient.save)
        self._parameters = signature.inputs + signature.indexed_outputs
        self._operations = signature.operation, gradient.backward.operation if gradient else None

    def __reduce__(self) -> tuple[Any, ...]:
        """So that a module that holds an operator can be copied and pickled."""
        forward, backward = self._operations
        return functools.partial(op, backward=backward), (forward,)

    def __call__(self, *args: torch.Tensor | complex) -> Any:
        if len(args) != len(self._parameters):
            raise TypeError(f"the operator takes {self._parameters}, not {len(args)} arguments")
        if forward_ad._current_level >= 0 and any(map(_has_tangent, args)):
            # PyTorch would take a custom operator's tangent to be zero.
            raise NotImplementedError("a kgen operator has no forward-mode derivative")
        tensors = [arg if isinstance(arg, torch.Tensor) else None for arg in args]
        numbers = {f"number{i}": arg for i, arg in enumerate(args) if tensors[i] is None}
        return self._opoverload(*tensors, **numbers)


def op(forward: kgen.Elementwise, *, backward: kgen.Elementwise | None = None) -> Operator:
    """An operator that autograd, torch.compile and torch.export can see.

    `backward` takes the gradient of each of `forward`'s outputs, and then `forward`'s inputs. Its
    outputs are the gradients of all those inputs, or else of the first floating-point tensors.
    """
    signature = Signature(forward)
    if backward is None:
        return _operator(signature)
    gradient = Signature(backward, keepdims=True)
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


class _Gradient:
    """An operator's rule for autograd."""

    def __init__(self, forward: Signature, backward: Signature) -> None:
        self.forward, self.backward = forward, backward
        self.operator = _operator(backward)

    def save(self, ctx: Any, inputs: Any, keyword_only_inputs: Any, output: Any) -> None:
        ctx.save_for_backward(*inputs)
        ctx.numbers = keyword_only_inputs

    def compute(self, ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        inputs = with_numbers(ctx.saved_tensors, ctx.numbers)
        output_for = self._outputs_by_input(inputs, ctx.needs_input_grad)
        by_name = {name: _zeros_for(inputs[i]) for i, name in output_for.items() if "[" in name}
        results = self.operator(*self._with_axes(gradients, inputs), *inputs, *by_name.values())
        results = (results,) if isinstance(results, torch.Tensor) else results or ()
        by_name.update(zip(self.backward.new_outputs, results, strict=True))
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


def _zeros_for(table: torch.Tensor) -> torch.Tensor:
    """What an indexed input's gradient is added to. 16 bits would lose small addends."""
    return torch.zeros_like(table, dtype=torch.promote_types(table.dtype, torch.float32))


def _has_tangent(operand: Any) -> bool:
    return isinstance(operand, torch.Tensor) and forward_ad.unpack_dual(operand).tangent is not None


def _is_differentiable(operand: Any) -> bool:
    is_tensor = isinstance(operand, torch.Tensor)
    return is_tensor and (operand.is_floating_point() or operand.is_complex())


def _operator(signature: Signature, gradient: _Gradient | None = None) -> Operator:
    """Its name follows from its definition, so another process can load an exported program."""
    definitions = [signature.definition, gradient and gradient.backward.definition]
    digest = hashlib.sha256(repr(definitions).encode()).hexdigest()[:16]
    name = f"{signature.definition['name'] or signature.definition['builtin'] or 'op'}_{digest}"
    if name not in _operators:
        _operators[name] = Operator(name, signature, gradient)
    return _operators[name]
