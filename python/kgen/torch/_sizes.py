"""Arithmetic on extents, strides and offsets, which may be symbolic.

Nothing here adds a guard to the graph. A question that algebra cannot settle is answered with
"not known", and the caller then takes a path that is right for every size.
"""

import functools
from collections.abc import Iterable
from typing import TypeAlias

import sympy
import torch
from torch.utils._sympy.functions import FloorDiv

# A symbolic size is kept expanded, so that equal polynomials compare equal.
Size: TypeAlias = int | sympy.Expr
Sizes: TypeAlias = tuple[Size, ...]

# What heuristics take a symbol to be, so that fusion does not depend on the first sizes seen.
TYPICAL_SYMBOL = 1024


def size_of(number: int | torch.SymInt) -> Size:
    return number if isinstance(number, int) else _expanded(number.node.expr)


def is_expanded(tensor: torch.Tensor) -> bool:
    pairs = zip(tensor.shape, tensor.stride(), strict=True)
    return any(size_of(stride) == 0 and size_of(size) not in (0, 1) for size, stride in pairs)


def plus(a: Size, b: Size) -> Size:
    total = a + b
    return total if isinstance(total, int) else _expanded(total)


def times(a: Size, b: Size) -> Size:
    total = a * b
    return total if isinstance(total, int) else _expanded(total)


def product(sizes: Iterable[Size]) -> Size:
    return functools.reduce(times, sizes, 1)


def exact_quotient(a: Size, b: Size) -> Size | None:
    """`a / b`, if that is known to be an integer."""
    if isinstance(a, int) and isinstance(b, int):
        return None if a % b else a // b
    return _cancelled(a, b)


def floor_quotient(a: Size, b: Size) -> Size:
    if isinstance(a, int) and isinstance(b, int):
        return a // b
    return _expanded(FloorDiv(sympy.sympify(a), sympy.sympify(b)))


def common_factor(sizes: Iterable[Size]) -> Size:
    return _expanded(sympy.gcd_list(list(sizes)))


def is_less(a: Size, b: Size) -> bool:
    """Whether `a < b` is known."""
    gap = b - a
    return gap > 0 if isinstance(gap, int) else bool(gap.is_positive)


def estimate(size: Size) -> int:
    """A number to stand for the size in heuristics."""
    return size if isinstance(size, int) else _estimated(size)


def symbols_in(sizes: Iterable[Size]) -> set[sympy.Symbol]:
    return {symbol for size in sizes if not isinstance(size, int) for symbol in size.free_symbols}


@functools.lru_cache(maxsize=4096)
def _expanded(expression: sympy.Expr) -> Size:
    expression = sympy.expand(expression)
    return int(expression) if expression.is_Integer else expression


@functools.lru_cache(maxsize=4096)
def _cancelled(a: Size, b: Size) -> Size | None:
    ratio = sympy.cancel(a / b)
    return _expanded(ratio) if ratio.is_integer else None


@functools.lru_cache(maxsize=4096)
def _estimated(expression: sympy.Expr) -> int:
    typical = dict.fromkeys(expression.free_symbols, sympy.Integer(TYPICAL_SYMBOL))
    try:
        return max(1, int(expression.xreplace(typical)))
    except ZeroDivisionError:
        return TYPICAL_SYMBOL
