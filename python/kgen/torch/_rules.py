"""The table of rules, each of which lowers some ATen ops to values, and what rules share."""

import ctypes
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

import torch

from kgen.torch._sizes import Size
from kgen.torch._values import (
    DTYPES,
    HALF_DTYPES,
    AtenCall,
    Layout,
    Pointwise,
    Value,
    View,
    require,
)

Operand: TypeAlias = View | Size | float


@dataclass(frozen=True)
class Options:
    """The back end's options, as given to torch.compile."""

    keep_f32: bool = False
    fast_random: bool = False


@dataclass
class Op:
    """The node that a rule is lowering."""

    node: torch.fx.Node
    results: list[Layout]
    options: Options
    # Where its values and calls go.
    definitions: list[Value | AtenCall]

    @property
    def result(self) -> Layout:
        return self.results[0]

    @property
    def dtype(self) -> torch.dtype:
        return self.result.dtype

    def define(self, value: Value) -> View:
        self.definitions.append(value)
        return value.view

    def rounds_to(self, dtype: torch.dtype) -> bool:
        return dtype in HALF_DTYPES and not self.options.keep_f32


# A rule takes the Op and then the node's arguments, with views for tensors. It returns a view for
# each result, or raises UnsupportedError.
Rule: TypeAlias = Callable[..., View | tuple[View, ...]]
RULES: dict[str, Rule] = {}

_R = TypeVar("_R", bound=Rule)


def rule(names: str) -> Callable[[_R], _R]:
    """Registers a rule for overloads such as "add.Tensor". A bare name is its default overload."""

    def register(function: _R) -> _R:
        for name in names.split():
            RULES[name if "." in name else f"{name}.default"] = function
        return function

    return register


def opmath_of(dtype: torch.dtype) -> torch.dtype:
    """The dtype that PyTorch computes in."""
    return torch.float32 if dtype in HALF_DTYPES else dtype


def converted(text: str, source: torch.dtype, target: torch.dtype) -> str:
    """Code that converts as PyTorch does: to 16-bit floats through f32, to integers through i64."""
    if source == target or (source in HALF_DTYPES and target == torch.float32):
        return text
    if target in HALF_DTYPES:
        return f"cast<{DTYPES[target]}>({converted(text, source, torch.float32)})"
    if source.is_floating_point and not target.is_floating_point and target != torch.bool:
        return converted(f"cast<i64>({text})", torch.int64, target)
    return f"cast<{DTYPES[target]}>({text})"


def literal(number: float, dtype: torch.dtype) -> str:
    if dtype == torch.bool:
        return "true" if number else "false"
    if not dtype.is_floating_point:
        limits = torch.iinfo(dtype)
        require(limits.min <= number <= limits.max)
        digits = "INT64_MIN" if number == -(2**63) else int(number)
        return f"{DTYPES[dtype]}({digits})"
    if dtype in HALF_DTYPES:
        text = literal(number, torch.float32)
        return text if number in (0, 1) else converted(text, torch.float32, dtype)

    number = float(number) if dtype == torch.float64 else ctypes.c_float(number).value
    if not math.isfinite(number):
        return f"{DTYPES[dtype]}({str(number).upper().replace('INF', 'INFINITY')})"
    if dtype == torch.float64:
        return repr(number)
    short = float(f"{number:.6g}")
    return f"{short if ctypes.c_float(short).value == number else float(f'{number:.9g}')}f"


@dataclass
class Code:
    """Collects the operands of a pointwise value, and gives the text that stands for each."""

    op: Op
    views: list[View] = field(default_factory=list)
    sizes: list[Size] = field(default_factory=list)

    def __call__(self, operand: Any, dtype: torch.dtype | None = None) -> str:
        """The operand, converted to a dtype: by default, the result's."""
        dtype = dtype or self.op.dtype
        if isinstance(operand, View):
            self.views.append(operand)
            return converted(f"{{{len(self.views) - 1}}}", operand.dtype, dtype)
        if isinstance(operand, int | float):
            return literal(operand, dtype)
        require(getattr(operand, "is_integer", False))
        self.sizes.append(operand)
        return converted(f"i64({{size{len(self.sizes) - 1}}})", torch.int64, dtype)

    def pointwise(
        self, code: str, *, exact: bool = False, costly: bool = False, layout: Layout | None = None
    ) -> View:
        """Defines the value. It is `exact` if the code's result needs no rounding."""
        layout = layout or self.op.result
        for number in range(len(self.sizes)):
            code = code.replace(f"{{size{number}}}", f"{{{len(self.views) + number}}}")
        operands = [view.expand(layout.shape) for view in self.views]
        rounds = not exact and self.op.rounds_to(layout.dtype)
        value = Pointwise(layout, operands, code, tuple(self.sizes), rounds, costly=costly)
        return self.op.define(value)


def as_view(op: Op, operand: Operand) -> View:
    """A tensor or a number as a view with the result's dtype."""
    if isinstance(operand, View) and operand.dtype == op.dtype:
        return operand
    shape = operand.shape if isinstance(operand, View) else ()
    code = Code(op)
    return code.pointwise(code(operand), exact=True, layout=op.result.with_shape(shape))
