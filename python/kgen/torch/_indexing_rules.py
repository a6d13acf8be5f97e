"""Rules for ops that move elements: concatenations, pads, rolls, gathers and scatters."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import torch

from kgen.torch._index import Apply, Expr, Index
from kgen.torch._pointwise_rules import convert
from kgen.torch._rules import Op, Operand, as_view, converted, literal, rule
from kgen.torch._sizes import Size, Sizes, is_less, plus
from kgen.torch._values import (
    HALF_DTYPES,
    Concat,
    Layout,
    Mapped,
    Pointwise,
    Reader,
    Scatter,
    View,
    ctype_of,
    replaced,
    require,
)

# With more parts than this, ATen's single launch is quicker.
MAX_CONCAT_PARTS = 8

# Gives the indices into one tensor for an element of another.
IndexMap = Callable[[Reader, list[Index]], Sequence[Index]]


def _concat(op: Op, layout: Layout, parts: Sequence[View], dim: int) -> View:
    parts = [part for part in parts if part.shape[dim] != 0]
    require(all(replaced(layout.shape, dim, part.shape[dim]) == part.shape for part in parts))
    if len(parts) == 1:
        require(parts[0].shape == layout.shape)
        return op.define(Pointwise(layout, parts))
    return op.define(Concat(layout, parts, dim))


@rule("cat")
def cat(op: Op, tensors: Sequence[View], dim: int = 0) -> View:
    require(len(tensors) <= MAX_CONCAT_PARTS)
    return _concat(op, op.result, [as_view(op, x) for x in tensors], dim % len(op.result.shape))


@rule("stack")
def stack(op: Op, tensors: Sequence[View], dim: int = 0) -> View:
    dim %= len(op.result.shape)
    return cat(op, [x.unsqueeze(dim) for x in tensors], dim)


@rule("constant_pad_nd")
def pad(op: Op, x: View, amounts: Sequence[Size], value: Operand = 0) -> View:
    margins = []
    for back, pair in enumerate(zip(amounts[::2], amounts[1::2], strict=True), 1):
        dim = len(x.shape) - back
        # A negative amount crops, as in the gradient of a pad.
        cut_before, cut_after = (-amount if is_less(amount, 0) else 0 for amount in pair)
        kept = plus(x.shape[dim], -cut_before - cut_after)
        require(kept == x.shape[dim] or is_less(-1, kept))
        x = x.narrow(dim, cut_before, kept)
        before, after = plus(pair[0], cut_before), plus(pair[1], cut_after)
        require(is_less(-1, before) and is_less(-1, after))
        if (before, after) != (0, 0):
            margins.append((dim, (before, after)))
    if not margins:
        return op.define(Pointwise(op.result, [x.expand(op.result.shape)]))
    filler = as_view(op, value)
    for dim, (before, after) in margins:
        left, right = (filler.expand(replaced(x.shape, dim, size)) for size in (before, after))
        shape = replaced(x.shape, dim, plus(x.shape[dim], before + after))
        layout = op.result if dim == margins[-1][0] else op.result.with_shape(shape)
        x = _concat(op, layout, [left, x, right], dim)
    return x


def _overlay(op: Op, base: View, part: View, dim: int, start: Size | None) -> View:
    """`base`, with `part` in place of a slice."""
    extent, start = base.shape[dim], start or 0
    if is_less(start, 0):
        start = plus(start, extent)
    end = plus(start, part.shape[dim])
    require(is_less(-1, start) and is_less(end - 1, extent))
    before, after = base.narrow(dim, 0, start), base.narrow(dim, end, plus(extent, -end))
    return _concat(op, op.result, [before, as_view(op, part), after], dim)


@rule("slice_scatter")
def slice_scatter(
    op: Op,
    base: View,
    part: View,
    dim: int = 0,
    start: Size | None = None,
    end: Size | None = None,
    step: Size = 1,
) -> View:
    require(step == 1)
    return _overlay(op, base, part, dim % len(base.shape), start)


@rule("select_scatter")
def select_scatter(op: Op, base: View, part: View, dim: int, index: Size) -> View:
    dim %= len(base.shape)
    return _overlay(op, base, part.unsqueeze(dim), dim, index)


@rule("slice_backward")
def slice_backward(op: Op, gradient: View, _shape: Any, *where: Any) -> View:
    return slice_scatter(op, as_view(op, 0).expand(op.result.shape), gradient, *where)


@rule("select_backward")
def select_backward(op: Op, gradient: View, _shape: Any, dim: int, index: Size) -> View:
    return select_scatter(op, as_view(op, 0).expand(op.result.shape), gradient, dim, index)


@rule("arange arange.start arange.start_step")
def arange(op: Op, *bounds: Any, **_layout: Any) -> View:
    start = bounds[0] if len(bounds) > 1 else 0
    step = bounds[2] if len(bounds) > 2 else 1
    # With fractions or few digits, eager's values depend on how it vectorises.
    require(
        not isinstance(start, bool | float)
        and isinstance(step, int)
        and op.dtype not in HALF_DTYPES
    )
    code = converted(f"({{1}} + {{0}} * {literal(step, torch.int64)})", torch.int64, op.dtype)

    def element(_reader: Reader, indices: list[Index]) -> Expr:
        return Apply(ctype_of(op.dtype), code, (indices[0], Index(offset=start)))

    return op.define(Mapped(op.result, rule=element))


def _gather(op: Op, x: View, source: IndexMap, indices: Sequence[View] = ()) -> View:
    def element(reader: Reader, at: list[Index]) -> Expr:
        return reader.read(x, source(reader, at))

    return op.define(Mapped(op.result, [x, *indices], bool(indices), rule=element, costly=True))


def _permuted_along(op: Op, x: View, codes: Sequence[tuple[int, str]]) -> View:
    """Each code gives a dimension's source index, from the index {0} and the extent {1}."""
    require(x.shape)

    def source(_reader: Reader, at: list[Index]) -> list[Index]:
        for dim, code in codes:
            extent = Index(offset=x.shape[dim])
            at[dim] = Index.over(x.shape[dim], Apply(extent.ctype(), code, (at[dim], extent)))
        return at

    return _gather(op, x, source)


@rule("roll")
def roll(op: Op, x: View, shifts: Sequence[Size], dims: Sequence[int] = ()) -> View:
    require(dims and all(isinstance(shift, int) and abs(shift) < 2**30 for shift in shifts))
    codes = [f"remainder({{0}} - {shift}, {{1}})" for shift in shifts]
    return _permuted_along(op, x, list(zip(dims, codes, strict=True)))


@rule("flip")
def flip(op: Op, x: View, dims: Sequence[int]) -> View:
    return _permuted_along(op, x, [(dim, "{1} - 1 - {0}") for dim in dims])


@rule("repeat")
def repeat(op: Op, x: View, _repeats: Any) -> View:
    def source(_reader: Reader, at: list[Index]) -> list[Index]:
        own = at[len(at) - len(x.shape) :]
        return [index.divide(size)[1] for index, size in zip(own, x.shape, strict=True)]

    return _gather(op, x, source)


@rule("embedding")
def embedding(op: Op, table: View, ids: View, *_for_backward: Any) -> View:
    def source(reader: Reader, at: list[Index]) -> list[Index]:
        return [reader.checked_index(reader.read(ids, at[:-1]), table.shape[0]), at[-1]]

    return _gather(op, table, source, [ids])


def _along(x: View, dim: int, index: View) -> IndexMap:
    """The element's own indices, but for that on `dim`, which `index` holds."""
    require(x.shape and len(index.shape) == len(x.shape))
    dim %= len(x.shape)

    def along(reader: Reader, at: list[Index]) -> Sequence[Index]:
        return replaced(at, dim, reader.checked_index(reader.read(index, at), x.shape[dim]))

    return along


@rule("gather")
def gather(op: Op, x: View, dim: int, index: View, sparse_grad: bool = False) -> View:
    return _gather(op, x, _along(x, dim, index), [index])


@rule("index_select")
def index_select(op: Op, x: View, dim: int, index: View) -> View:
    require(x.shape and len(index.shape) == 1)
    for _ in x.shape[dim % len(x.shape) + 1 :]:
        index = index.unsqueeze(1)
    return gather(op, x, dim, index.expand(op.result.shape))


def _advanced_indexing(x: View, indices: Sequence[View | None]) -> tuple[Sizes, IndexMap]:
    """The shape of `x[indices]`, and where in `x` each of its elements is."""
    given = {dim: index for dim, index in enumerate(indices) if index is not None}
    require(given and all(index.dtype in (torch.int32, torch.int64) for index in given.values()))
    rank = max(len(index.shape) for index in given.values())
    padded = [(1,) * (rank - len(index.shape)) + index.shape for index in given.values()]
    common = tuple(next((n for n in sizes if n != 1), 1) for sizes in zip(*padded, strict=True))
    given = {dim: index.expand(common) for dim, index in given.items()}

    # The indices' dimensions stay where they were if they are adjacent, and otherwise come first.
    first = min(given) if max(given) - min(given) + 1 == len(given) else 0
    others = [size for dim, size in enumerate(x.shape) if dim not in given]

    def locate(reader: Reader, at: list[Index]) -> list[Index]:
        located = at[:first] + at[first + rank :]
        for dim, index in given.items():
            args = (reader.read(index, at[first : first + rank]), Index(offset=x.shape[dim]))
            wrapped = Apply("i64", "{0} < 0 ? {0} + {1} : {0}", args)
            located.insert(dim, reader.checked_index(wrapped, x.shape[dim]))
        return located

    return (*others[:first], *common, *others[first:]), locate


@rule("index.Tensor _unsafe_index.Tensor")
def index(op: Op, x: View, indices: Sequence[View | None]) -> View:
    return _gather(op, x, _advanced_indexing(x, indices)[1], list(filter(None, indices)))


def _scatter(op: Op, operands: Sequence[View], target: IndexMap, adds: bool) -> View:
    require(not torch.are_deterministic_algorithms_enabled())
    if adds and op.dtype in HALF_DTYPES:  # A 16-bit sum would lose small addends.
        in_f32 = dataclasses.replace(
            op, results=[dataclasses.replace(op.result, dtype=torch.float32)]
        )
        widened = [as_view(in_f32, view) for view in operands[:2]]
        return convert(op, _scatter(in_f32, [*widened, *operands[2:]], target, adds))
    return op.define(Scatter(op.result, operands, adds, target=target, stored=True))


@rule("index_put _unsafe_index_put")
def index_put(
    op: Op, x: View, indices: Sequence[View | None], values: View, accumulate: bool = False
) -> View:
    shape, target = _advanced_indexing(x, indices)
    operands = [x, as_view(op, values).expand(shape), *filter(None, indices)]
    return _scatter(op, operands, target, accumulate)


@rule("scatter.src scatter.value")
def scatter(op: Op, x: View, dim: int, index: View, source: Operand, adds: bool = False) -> View:
    target = _along(x, dim, index)
    values = as_view(op, source)
    if values.shape:  # It may be larger than the index.
        values = View(values.value, index.shape, values.strides, values.offset)
    return _scatter(op, [x, values.expand(index.shape), index], target, adds)


@rule("scatter_add")
def scatter_add(op: Op, x: View, dim: int, index: View, source: View) -> View:
    return scatter(op, x, dim, index, source, adds=True)
