"""Rules for reductions."""

import functools
from collections.abc import Sequence
from typing import Any

import torch

from kgen.torch._rules import Op, converted, literal, opmath_of, rule
from kgen.torch._sizes import estimate, product
from kgen.torch._values import DTYPES, Layout, Reduction, View, require

Dims = int | Sequence[int] | None


def _reduce(op: Op, layout: Layout, code: str, x: View, dim: Dims, in_order: bool = False) -> View:
    """In `code`, {1} is the row's length. Unless `in_order`, a row is read as it lies in memory."""
    require(x.shape)
    listed = [dim] if isinstance(dim, int) else dim or range(len(x.shape))
    dims = sorted(each % len(x.shape) for each in listed)
    if not in_order:
        dims.sort(key=lambda each: -estimate(x.strides[each]))
    length = product(x.shape[each] for each in dims)
    require(length != 1)
    rounds = op.rounds_to(layout.dtype)
    return op.define(Reduction(layout, [x], code, (length,), rounds, tuple(dims), stored=True))


def _in_result_dtype(
    function: str, op: Op, x: View, dim: Dims = None, keepdim: bool = False, dtype: Any = None
) -> View:
    require(op.dtype != torch.bool or function in ("amax", "amin"))
    return _reduce(op, op.result, f"{function}({converted('{0}', x.dtype, op.dtype)})", x, dim)


for _function, _names in {
    "amax": "amax max",
    "amin": "amin min",
    "mean": "mean mean.dim",
    "prod": "prod prod.dim_int",
    "sum": "sum sum.dim_IntList",
}.items():
    rule(_names)(functools.partial(_in_result_dtype, _function))


def _logical(function: str, op: Op, x: View, dim: Dims = None, keepdim: bool = False) -> View:
    require(dim is None or isinstance(dim, int) or len(dim) > 0)  # Here no dims means none.
    return _reduce(op, op.result, f"{function}({{0}})", x, dim)


rule("any any.dim any.dims")(functools.partial(_logical, "any"))
rule("all all.dim all.dims")(functools.partial(_logical, "all"))


def _position(extreme: str, op: Op, x: View, dim: Dims = None, keepdim: bool = False) -> View:
    return _reduce(op, op.results[-1], f"arg{extreme}({{0}})", x, dim, in_order=True)


def _value_and_position(
    extreme: str, op: Op, x: View, dim: int, keepdim: bool = False
) -> tuple[View, View]:
    return _in_result_dtype(f"a{extreme}", op, x, dim), _position(extreme, op, x, dim)


for _extreme in ("max", "min"):
    rule(f"arg{_extreme}")(functools.partial(_position, _extreme))
    rule(f"{_extreme}.dim")(functools.partial(_value_and_position, _extreme))


def _variance(op: Op, correction: float | None) -> str:
    require(correction is None or isinstance(correction, int | float))
    if correction == 0:
        return "var({0})"
    opmath = opmath_of(op.dtype)
    length = f"{DTYPES[opmath]}({{1}})"
    lost = literal(1 if correction is None else correction, opmath)
    return f"var({{0}}) * ({length} / relu({length} - {lost}))"


@rule("var.correction")
def var(
    op: Op, x: View, dim: Dims = None, correction: float | None = None, keepdim: bool = False
) -> View:
    return _reduce(op, op.result, _variance(op, correction), x, dim)


@rule("std.correction")
def std(
    op: Op, x: View, dim: Dims = None, correction: float | None = None, keepdim: bool = False
) -> View:
    return _reduce(op, op.result, f"sqrt({_variance(op, correction)})", x, dim)


@rule("var_mean.correction")
def var_mean(
    op: Op, x: View, dim: Dims = None, correction: float | None = None, keepdim: bool = False
) -> tuple[View, View]:
    return var(op, x, dim, correction), _reduce(op, op.results[1], "mean({0})", x, dim)
