"""Positions in tensors, as linear functions of a kernel's axes, and the expressions that use them.

A linear position becomes an operand's strides, so views cost nothing in a kernel. Whatever is not
linear, such as a gathered or wrapped index, is computed in the kernel and becomes a subscript.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from kgen.torch._sizes import Size, exact_quotient, floor_quotient, is_less, plus, times


class Expr:
    """A scalar that a kernel computes for each element."""


@dataclass(eq=False)
class Apply(Expr):
    """C++ code of the type `ctype`, in which {0}, {1} and so on stand for the arguments."""

    ctype: str
    code: str
    args: tuple[Expr, ...] = ()


@dataclass(eq=False)
class Term:
    """An integer from 0 to `extent` - 1: an axis of a kernel, or else the value of `computed`."""

    extent: Size
    computed: Expr | None = None
    # Set when an axis is split in two, or is found to be an axis of another kernel.
    replacement: Index | None = None

    def split(self, inner_extent: Size) -> bool:
        """Replaces an axis with an outer and an inner one, if the extents allow it."""
        outer_extent = exact_quotient(self.extent, inner_extent)
        if self.computed is not None or outer_extent is None or outer_extent == 1:
            return False
        self.replacement = Index(((Term(outer_extent), inner_extent), (Term(inner_extent), 1)))
        return True


@dataclass(frozen=True)
class Index(Expr):
    """`offset`, plus each term times its step. No step is negative."""

    terms: tuple[tuple[Term, Size], ...] = ()
    offset: Size = 0

    @staticmethod
    def over(extent: Size, computed: Expr | None = None) -> Index:
        """A new axis, or a computed index with this many possible values."""
        return Index() if extent == 1 else Index(((Term(extent, computed), 1),))

    @staticmethod
    def combine(indices: Iterable[Index], steps: Iterable[Size], offset: Size = 0) -> Index:
        terms: list[tuple[Term, Size]] = []
        for index, step in zip(indices, steps, strict=True):
            if step != 0:
                terms += [(term, times(own, step)) for term, own in index.terms]
                offset = plus(offset, times(index.offset, step))
        return Index(tuple(terms), offset)

    def shifted(self, by: Size) -> Index:
        return self if by == 0 else Index(self.terms, plus(self.offset, by))

    def steps(self) -> dict[Term, Size]:
        """The step of each term, with replaced axes written out."""
        steps: dict[Term, Size] = {}
        for term, step in self.terms:
            if term.replacement is None:
                steps[term] = plus(steps.get(term, 0), step)
            else:
                for part, own in term.replacement.steps().items():
                    steps[part] = plus(steps.get(part, 0), times(own, step))
        return steps

    def separate(self) -> tuple[Index, dict[Term, Size]]:
        """The part that is linear in the axes, and the step of each computed term."""
        steps = self.steps()
        linear = tuple((term, step) for term, step in steps.items() if not term.computed)
        return Index(linear, self.offset), {t: step for t, step in steps.items() if t.computed}

    def equals(self, other: Index) -> bool:
        return self.offset == other.offset and self.steps() == other.steps()

    def largest(self) -> Size:
        largest = self.offset
        for term, step in self.terms:
            largest = plus(largest, times(term.extent - 1, step))
        return largest

    def ctype(self) -> str:
        """The cheapest C++ type that holds it, with room for a sum of two."""
        largest = self.largest()
        return "i32" if isinstance(largest, int) and abs(largest) < 2**30 else "i64"

    def divide(self, divisor: Size) -> tuple[Index, Index]:
        """The quotient and the remainder. Axes are split where that keeps both linear."""
        for term, step in self.steps().items():
            inner_extent = exact_quotient(divisor, step)
            if inner_extent is not None and inner_extent != 1:
                term.split(inner_extent)

        multiples, others = [], []
        for term, step in self.steps().items():
            if (factor := exact_quotient(step, divisor)) is None:
                others.append((term, step))
            else:
                multiples.append((term, factor))
        if isinstance(self.offset, int) and isinstance(divisor, int):
            whole = self.offset // divisor
        else:
            whole = exact_quotient(self.offset, divisor) or 0
        quotient = Index(tuple(multiples), whole)
        rest = Index(tuple(others), plus(self.offset, -whole * divisor))
        if is_less(rest.largest(), divisor):
            return quotient, rest

        args = (rest, Index(offset=divisor))
        carries = plus(floor_quotient(rest.largest(), divisor), 1)
        carry = Index.over(carries, Apply(rest.ctype(), "{0} / {1}", args))
        remainder = Index.over(divisor, Apply(rest.ctype(), "{0} % {1}", args))
        return Index.combine((quotient, carry), (1, 1)), remainder


def axes_of(indices: Iterable[Index]) -> list[Term]:
    """The axes that the indices now consist of, in order."""
    return [axis for index in indices for axis in index.steps()]
