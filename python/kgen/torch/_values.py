"""What a graph is lowered to: values that kgen can compute, and calls that are left to ATen.

A value is an array with eager's strides. It is either *stored* in memory, or computed again inside
each kernel that reads it. Every tensor of the graph is a view of a value.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from kgen.torch._index import Apply, Expr, Index
from kgen.torch._sizes import Size, Sizes, estimate, is_less, plus, product, times

# kgen's name for each dtype that the back end takes.
DTYPES = {
    torch.bool: "bool",
    torch.uint8: "u8",
    torch.int8: "i8",
    torch.int16: "i16",
    torch.int32: "i32",
    torch.int64: "i64",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float32: "f32",
    torch.float64: "f64",
}
HALF_DTYPES = (torch.float16, torch.bfloat16)


def ctype_of(dtype: torch.dtype) -> str:
    return "f32" if dtype in HALF_DTYPES else DTYPES[dtype]


class UnsupportedError(Exception):
    """The op is to be left to ATen."""


def require(condition: object) -> None:
    if not condition:
        raise UnsupportedError


@dataclass(frozen=True)
class Layout:
    dtype: torch.dtype
    device: torch.device
    shape: Sizes
    strides: Sizes

    @functools.cached_property
    def count(self) -> int:
        """An estimate of the number of elements."""
        return estimate(product(self.shape))

    @functools.cached_property
    def dense_order(self) -> list[int] | None:
        """The dimensions longer than 1, fastest first; None if there are gaps or overlaps."""
        by_stride = {self.strides[dim]: dim for dim, size in enumerate(self.shape) if size != 1}
        order: list[int] = []
        stride: Size = 1
        while stride in by_stride:
            order.append(by_stride.pop(stride))
            stride = times(stride, self.shape[order[-1]])
        return order if len(order) == sum(size != 1 for size in self.shape) else None

    def with_shape(self, shape: Sizes) -> Layout:
        """A row-major layout with the same dtype and device."""
        strides = tuple(product(shape[dim + 1 :]) for dim in range(len(shape)))
        return Layout(self.dtype, self.device, shape, strides)

    def indices_at(self, address: Index) -> list[Index]:
        """The index on each dimension of the element at an address, in a dense layout."""
        assert self.dense_order is not None
        indices = [Index()] * len(self.shape)
        for dim in self.dense_order[:-1]:
            address, indices[dim] = address.divide(self.shape[dim])
        if self.dense_order:
            indices[self.dense_order[-1]] = address
        return indices


class Variable:
    """Something that exists when the graph runs. Unless it is a Value, only ATen may use it."""


@dataclass(frozen=True)
class View:
    value: Value
    shape: Sizes
    strides: Sizes
    offset: Size = 0

    @property
    def dtype(self) -> torch.dtype:
        return self.value.layout.dtype

    @property
    def count(self) -> int:
        """An estimate of the number of distinct elements."""
        pairs = zip(self.shape, self.strides, strict=True)
        return estimate(product(size for size, stride in pairs if stride != 0))

    def address(self, indices: Sequence[Index]) -> Index:
        return Index.combine(indices, self.strides, self.offset)

    def is_laid_out_as(self, layout: Layout) -> bool:
        triples = zip(self.shape, self.strides, layout.strides, strict=False)
        return self.shape == layout.shape and all(size == 1 or a == b for size, a, b in triples)

    def expand(self, shape: Sizes) -> View:
        if shape == self.shape:
            return self
        added = len(shape) - len(self.shape)
        require(added >= 0)
        strides: list[Size] = [0] * added
        for own, stride, size in zip(self.shape, self.strides, shape[added:], strict=True):
            require(own in (1, size))
            strides.append(0 if own == 1 else stride)
        return View(self.value, shape, tuple(strides), self.offset)

    def narrow(self, dim: int, start: Size, length: Size) -> View:
        offset = plus(self.offset, times(start, self.strides[dim]))
        return View(self.value, replaced(self.shape, dim, length), self.strides, offset)

    def unsqueeze(self, dim: int) -> View:
        shape = (*self.shape[:dim], 1, *self.shape[dim:])
        return View(self.value, shape, (*self.strides[:dim], 0, *self.strides[dim:]), self.offset)


def replaced(items: Sequence[Any], position: int, item: Any) -> tuple[Any, ...]:
    return (*items[:position], item, *items[position + 1 :])


@dataclass(eq=False)
class Value(Variable):
    """As such, an input of the graph or a result of ATen. Its subclasses are what kgen computes."""

    layout: Layout
    operands: Sequence[View] = field(default=(), repr=False)
    stored: bool = field(default=False, kw_only=True)
    # Whether an element takes much more work than a few additions.
    costly: bool = field(default=False, kw_only=True)

    @functools.cached_property
    def view(self) -> View:
        return View(self, self.layout.shape, self.layout.strides)

    def compute(self, reader: Reader, address: Index) -> Expr:
        raise NotImplementedError


@dataclass(eq=False)
class Load(Expr):
    value: Value
    address: Index


@dataclass(eq=False)
class Round(Expr):
    """An f32, rounded to a 16-bit float."""

    dtype: torch.dtype
    arg: Expr


@dataclass
class Reader:
    """Builds the expressions of one kernel, inlining the values that are not stored."""

    loads: list[Load] = field(default_factory=list)
    # Indices that come from data, each with the extent that it must be below.
    checks: list[tuple[Expr, Index]] = field(default_factory=list)
    _known: dict[tuple[Value, Index], Expr] = field(default_factory=dict)

    def read(self, view: View, indices: Sequence[Index]) -> Expr:
        return self.element(view.value, view.address(indices))

    def element(self, value: Value, address: Index) -> Expr:
        if (known := self._known.get((value, address))) is None:
            if value.stored:
                known = Load(value, address)
                self.loads.append(known)
            else:
                known = value.compute(self, address)
            self._known[value, address] = known
        return known

    def checked_index(self, index: Expr, extent: Size) -> Index:
        self.checks.append((index, Index(offset=extent)))
        return Index.over(extent, index)


@dataclass(eq=False)
class Formula(Value):
    """C++ code of an element of each operand, and then of each of `sizes`."""

    code: str = "{0}"
    sizes: Sizes = ()
    # Whether the result must be rounded to a 16-bit dtype, which the code computes in f32.
    rounds: bool = False

    def apply(self, elements: Sequence[Expr]) -> Expr:
        args = (*elements, *(Index(offset=size) for size in self.sizes))
        ctype = ctype_of(self.layout.dtype)
        result = args[0] if self.code == "{0}" else Apply(ctype, self.code, args)
        return Round(self.layout.dtype, result) if self.rounds else result


class Pointwise(Formula):
    """Its operands have been expanded to its own shape."""

    def compute(self, reader: Reader, address: Index) -> Expr:
        indices = None
        elements = []
        for view in self.operands:
            if view.is_laid_out_as(self.layout):
                elements.append(reader.element(view.value, address.shifted(view.offset)))
            else:
                indices = indices or self.layout.indices_at(address)
                elements.append(reader.read(view, indices))
        return self.apply(elements)


class Random(Pointwise):
    """Its code uses `index`, which differs from kernel to kernel, so it must be stored."""


@dataclass(eq=False)
class Reduction(Formula):
    """Its code calls one of kgen's reductions, which runs over `dims` of its only operand."""

    # In the order in which a row is gone through, slowest first.
    dims: tuple[int, ...] = ()


@dataclass(eq=False)
class Mapped(Value):
    """Any function of the element's indices, such as a gather."""

    rule: Callable[[Reader, list[Index]], Expr] = field(kw_only=True)
    checks_indices: bool = False

    def compute(self, reader: Reader, address: Index) -> Expr:
        return self.rule(reader, self.layout.indices_at(address))


@dataclass(eq=False)
class Concat(Value):
    """Its operands, side by side along `dim`."""

    dim: int = 0

    def parts(self) -> list[tuple[View, Size, Size]]:
        """Each operand, with where it starts and ends."""
        parts = []
        start: Size = 0
        for view in self.operands:
            end = plus(start, view.shape[self.dim])
            parts.append((view, start, end))
            start = end
        return parts

    def has_equal_parts(self) -> bool:
        return len({view.shape[self.dim] for view in self.operands}) == 1

    def compute(self, reader: Reader, address: Index) -> Expr:
        indices = self.layout.indices_at(address)
        index = indices[self.dim]

        def read(view: View, within: Index) -> Expr:
            return reader.read(view, replaced(indices, self.dim, within))

        for view, start, end in self.parts():
            if is_less(start - 1, index.offset) and is_less(index.largest(), end):
                return read(view, index.shifted(-start))

        # Every part is read, at a position inside it, and then one is chosen.
        choices: list[tuple[Expr, Size]] = []
        if self.has_equal_parts():
            index, within = index.divide(self.operands[0].shape[self.dim])
            choices = [(read(view, within), end) for end, view in enumerate(self.operands, 1)]
        else:
            for view, start, end in self.parts():
                args = (index, Index(offset=start), Index(offset=plus(end, -1)))
                nearest = Apply(index.ctype(), "clip({0}, {1}, {2}) - {1}", args)
                choices.append((read(view, Index.over(view.shape[self.dim], nearest)), end))

        result = choices.pop()[0]
        for element, end in reversed(choices):
            chosen = (index, Index(offset=end), element, result)
            result = Apply(ctype_of(self.layout.dtype), "{0} < {1} ? {2} : {3}", chosen)
        return result


@dataclass(eq=False)
class Scatter(Value):
    """Its first operand, with each element of the second written or added where `target` says."""

    target: Callable[[Reader, list[Index]], Sequence[Index]] = field(kw_only=True)
    adds: bool = False


@dataclass(eq=False)
class AtenCall:
    """A node that runs as it is. Its arguments have views, variables and sizes for nodes."""

    target: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    result: Variable

    @functools.cached_property
    def reads(self) -> set[Variable]:
        return variables_in((self.args, self.kwargs))

    @property
    def writes(self) -> set[Variable]:
        return {self.result}


def variables_in(arguments: Any) -> set[Variable]:
    leaves = (leaf.value if isinstance(leaf, View) else leaf for leaf in tree_leaves(arguments))
    return {leaf for leaf in leaves if isinstance(leaf, Variable)}
