"""Rules for pointwise ops, casts, fills and random numbers."""

import dataclasses
import functools
from typing import Any

import torch

from kgen.torch._rules import Code, Op, Operand, converted, literal, opmath_of, rule
from kgen.torch._values import (
    DTYPES,
    HALF_DTYPES,
    AtenCall,
    Pointwise,
    Random,
    Value,
    View,
    require,
)

# In these tables, the arguments have been converted to the result's dtype.

# Ops whose result needs no rounding.
EXACT = {
    "__lshift__.Tensor __lshift__.Scalar": "bitwise_left_shift({0}, {1})",
    "__rshift__.Tensor __rshift__.Scalar": "bitwise_right_shift({0}, {1})",
    "abs": "abs({0})",
    "bitwise_and.Tensor bitwise_and.Scalar": "{0} & {1}",
    "bitwise_left_shift.Tensor bitwise_left_shift.Tensor_Scalar": "bitwise_left_shift({0}, {1})",
    "bitwise_not": "bitwise_invert({0})",
    "bitwise_or.Tensor bitwise_or.Scalar": "{0} | {1}",
    "bitwise_right_shift.Tensor bitwise_right_shift.Tensor_Scalar": "bitwise_right_shift({0}, {1})",
    "bitwise_xor.Tensor bitwise_xor.Scalar": "{0} ^ {1}",
    "ceil": "ceil({0})",
    "clamp_max clamp_max.Tensor minimum": "minimum({0}, {1})",
    "clamp_min clamp_min.Tensor maximum": "maximum({0}, {1})",
    "copysign.Tensor copysign.Scalar": "copysign({0}, {1})",
    "floor": "floor({0})",
    "neg": "-{0}",
    "relu": "relu({0})",
    "round": "round({0})",
    "sign sgn": "({0} > 0) - ({0} < 0)",
    "trunc": "trunc({0})",
}

# Ops with a floating-point result, which take many instructions.
MATHS = {
    "acos": "acos({0})",
    "acosh": "acosh({0})",
    "asin": "asin({0})",
    "asinh": "asinh({0})",
    "atan": "atan({0})",
    "atan2": "atan2({0}, {1})",
    "atanh": "atanh({0})",
    "cos": "cos({0})",
    "cosh": "cosh({0})",
    "erf": "erf({0})",
    "erfc": "erfc({0})",
    "exp": "exp({0})",
    "exp2": "exp2({0})",
    "expm1": "expm1({0})",
    "hypot": "hypot({0}, {1})",
    "log": "log({0})",
    "log10": "log10({0})",
    "log1p": "log1p({0})",
    "log2": "log2({0})",
    "pow.Tensor_Tensor pow.Scalar": "pow({0}, {1})",
    "reciprocal": "1 / {0}",
    "rsqrt": "rsqrt({0})",
    "sigmoid": "sigmoid({0})",
    "sigmoid_backward": "{0} * (1 - {1}) * {1}",
    "silu": "{0} / (1 + exp(-{0}))",
    "silu_backward": "{0} * sigmoid({1}) * (1 + {1} * (1 - sigmoid({1})))",
    "sin": "sin({0})",
    "sinh": "sinh({0})",
    "sqrt": "sqrt({0})",
    "tan": "tan({0})",
    "tanh": "tanh({0})",
    "tanh_backward": "{0} * (1 - {1} * {1})",
}

# Ops with a bool result. Here the arguments have been converted to their common dtype.
PREDICATES = {
    "eq.Tensor eq.Scalar": "{0} == {1}",
    "ge.Tensor ge.Scalar": "{0} >= {1}",
    "gt.Tensor gt.Scalar": "{0} > {1}",
    "isinf": "isinf({0})",
    "isnan": "isnan({0})",
    "le.Tensor le.Scalar": "{0} <= {1}",
    "logical_and": "logical_and({0}, {1})",
    "logical_not": "logical_not({0})",
    "logical_or": "logical_or({0}, {1})",
    "logical_xor": "logical_xor({0}, {1})",
    "lt.Tensor lt.Scalar": "{0} < {1}",
    "ne.Tensor ne.Scalar": "{0} != {1}",
}


def _exact(template: str, op: Op, *operands: Operand) -> View:
    code = Code(op)
    return code.pointwise(template.format(*map(code, operands)), exact=True)


def _maths(template: str, op: Op, *operands: Operand) -> View:
    require(op.dtype.is_floating_point)
    code = Code(op)
    return code.pointwise(template.format(*map(code, operands)), costly=True)


def _predicate(template: str, op: Op, *operands: Operand) -> View:
    examples = [arg.meta["val"] if isinstance(arg, torch.fx.Node) else arg for arg in op.node.args]
    examples = [1 if isinstance(example, torch.SymInt) else example for example in examples]
    code = Code(op)
    require(not any(isinstance(example, torch.SymFloat | torch.SymBool) for example in examples))
    common = torch.result_type(examples[0], examples[-1])
    return code.pointwise(template.format(*(code(operand, common) for operand in operands)))


for _table, _lower in ((EXACT, _exact), (MATHS, _maths), (PREDICATES, _predicate)):
    for _names, _template in _table.items():
        rule(_names)(functools.partial(_lower, _template))


def _is_scalar(op: Op, operand: Operand) -> bool:
    """Whether eager's kernel gets the operand by value."""
    return not isinstance(operand, View) or operand.value.layout.device != op.result.device


def _term(code: Code, operand: Operand) -> str:
    """An operand of a sum. On a GPU, eager does not round a scalar to 16 bits first."""
    op = code.op
    is_unrounded = op.result.device.type == "cuda" and _is_scalar(op, operand)
    return code(operand, opmath_of(op.dtype) if is_unrounded else op.dtype)


def _factor(code: Code, operand: Operand) -> str:
    """The second operand of a product or a quotient. On a CPU, any single element is a scalar."""
    op = code.op
    is_single = isinstance(operand, View) and op.result.device.type == "cpu" and operand.count == 1
    return code(operand, opmath_of(op.dtype) if is_single or _is_scalar(op, operand) else op.dtype)


@rule("add.Tensor add.Scalar")
def add(op: Op, a: Operand, b: Operand, alpha: Operand = 1) -> View:
    code = Code(op)
    first, second = _term(code, a), _term(code, b)
    if alpha in (1, -1):
        return code.pointwise(f"{first} {'+' if alpha == 1 else '-'} {second}")
    if op.dtype.is_floating_point:
        return code.pointwise(f"fma({_term(code, alpha)}, {second}, {first})")
    return code.pointwise(f"{first} + {code(alpha)} * {second}")


@rule("sub.Tensor sub.Scalar")
def sub(op: Op, a: Operand, b: Operand, alpha: Operand = 1) -> View:
    require(isinstance(alpha, int | float))
    return add(op, a, b, -alpha)  # type: ignore[operator]


@rule("rsub.Tensor rsub.Scalar")
def rsub(op: Op, a: Operand, b: Operand, alpha: Operand = 1) -> View:
    return sub(op, b, a, alpha)


@rule("mul.Tensor mul.Scalar")
def mul(op: Op, a: Operand, b: Operand) -> View:
    code = Code(op)
    return code.pointwise(f"{_term(code, a)} * {_factor(code, b)}")


@rule("div.Tensor div.Scalar div.Tensor_mode div.Scalar_mode true_divide.Tensor")
def div(op: Op, a: Operand, b: Operand, rounding_mode: str | None = None) -> View:
    if rounding_mode is not None:
        return _divide_integers(
            "floor_divide({0}, {1})" if rounding_mode == "floor" else "{0} / {1}", op, a, b
        )
    code = Code(op)
    if op.result.device.type != "cuda" or not _is_scalar(op, b):
        return code.pointwise(f"{_term(code, a)} / {_factor(code, b)}", costly=True)
    # On a GPU, eager multiplies by a scalar's reciprocal, which it works out in f64.
    opmath = opmath_of(op.dtype)
    if isinstance(b, int | float) and b != 0:
        return code.pointwise(f"{code(a)} * {literal(1 / b, opmath)}")
    reciprocal = converted(f"(1 / {code(b, torch.float64)})", torch.float64, opmath)
    return code.pointwise(f"{code(a)} * {reciprocal}", costly=True)


def _divide_integers(template: str, op: Op, a: Operand, b: Operand) -> View:
    """Only by a positive constant, since eager reports a division by zero."""
    require(not op.dtype.is_floating_point and op.dtype != torch.bool)
    require(isinstance(b, int) and b > 0)
    return _exact(template, op, a, b)


rule("floor_divide")(functools.partial(_divide_integers, "floor_divide({0}, {1})"))
rule("remainder.Scalar")(functools.partial(_divide_integers, "remainder({0}, {1})"))
rule("fmod.Scalar")(functools.partial(_divide_integers, "{0} % {1}"))


@rule("pow.Tensor_Scalar")
def power(op: Op, base: View, exponent: float) -> View:
    require(isinstance(exponent, int | float) and op.dtype != torch.bool)
    code = Code(op)
    x = code(base)
    if exponent in (1, 2):
        return code.pointwise(x if exponent == 1 else f"{x} * {x}")
    square = f"({x} * {x})"
    # Eager rounds the square, except for f16 on a CPU.
    if op.rounds_to(op.dtype) and (op.dtype, op.result.device.type) != (torch.float16, "cpu"):
        square = converted(square, torch.float32, op.dtype)
    if exponent == 3:
        return code.pointwise(f"{square} * {x}")
    require(op.dtype.is_floating_point)
    special = {0.5: f"sqrt({x})", -0.5: f"rsqrt({x})", -1: f"1 / {x}", -2: f"1 / {square}"}
    return code.pointwise(special.get(exponent, f"pow({x}, {code(exponent)})"), costly=True)


@rule("gelu")
def gelu(op: Op, x: View, approximate: str = "none") -> View:
    if approximate == "none":
        return _maths(f"{{0}} * {_normal_cdf(op, '{0}')}", op, x)
    return _maths(f"0.5f * {{0}} * (1 + {_gelu_tanh(op, '{0}')})", op, x)


@rule("gelu_backward")
def gelu_backward(op: Op, gradient: View, x: View, approximate: str = "none") -> View:
    ctype = DTYPES[opmath_of(op.dtype)]
    if approximate == "none":
        density = f"exp(-0.5f * {{1}} * {{1}}) * {ctype}(M_2_SQRTPI * M_SQRT1_2 / 2)"
        slope = f"{_normal_cdf(op, '{1}')} + {{1}} * ({density})"
    else:
        tanh = _gelu_tanh(op, "{1}")
        inner = f"{ctype}(M_2_SQRTPI * M_SQRT1_2) * (1 + {ctype}(3 * 0.044715) * {{1}} * {{1}})"
        slope = f"0.5f * (1 + {tanh}) + 0.5f * {{1}} * (1 - square({tanh})) * {inner}"
    return _maths(f"{{0}} * ({slope})", op, gradient, x)


def _normal_cdf(op: Op, x: str) -> str:
    return f"(0.5f * (1 + erf({x} * {DTYPES[opmath_of(op.dtype)]}(M_SQRT1_2))))"


def _gelu_tanh(op: Op, x: str) -> str:
    ctype = DTYPES[opmath_of(op.dtype)]
    return f"tanh({ctype}(M_2_SQRTPI * M_SQRT1_2) * ({x} + {ctype}(0.044715) * {x} * {x} * {x}))"


@rule("threshold_backward")
def threshold_backward(op: Op, gradient: View, x: View, threshold: Operand) -> View:
    require(threshold == 0)
    return _exact("{1} <= 0 ? 0 : {0}", op, gradient, x)


@rule("clamp clamp.Tensor")
def clamp(op: Op, x: View, min: Operand | None = None, max: Operand | None = None) -> View:
    code = Code(op)
    text = code(x)
    for function, bound in (("maximum", min), ("minimum", max)):
        if bound is not None:
            text = f"{function}({text}, {code(bound)})"
    return code.pointwise(text, exact=True)


@rule("where.self")
def where(op: Op, condition: View, a: Operand, b: Operand) -> View:
    code = Code(op)
    return code.pointwise(f"{code(condition, torch.bool)} ? {code(a)} : {code(b)}", exact=True)


@rule("masked_fill.Scalar masked_fill.Tensor")
def masked_fill(op: Op, x: View, mask: View, value: Operand) -> View:
    return where(op, mask, value, x)


@rule("clone _to_copy lift_fresh_copy scalar_tensor convert_element_type")
def convert(op: Op, x: Operand, *_dtype: Any, **_layout: Any) -> View:
    code = Code(op)
    if op.dtype not in HALF_DTYPES or not isinstance(x, View) or x.dtype == op.dtype:
        return code.pointwise(code(x), exact=True)
    # A cast rounds whatever the options say.
    code_in_f32 = code(x, torch.float32)
    return op.define(Pointwise(op.result, [x.expand(op.result.shape)], code_in_f32, rounds=True))


@rule("copy fill.Scalar fill.Tensor full full_like")
def overwrite(op: Op, _old: Any, new: Operand, *_flags: Any, **_layout: Any) -> View:
    return convert(op, new)


@rule("new_full")
def new_full(op: Op, _like: View, _shape: Any, value: Operand, **_layout: Any) -> View:
    return convert(op, value)


@rule("zeros zeros_like new_zeros zero")
def zeros(op: Op, *_shape: Any, **_layout: Any) -> View:
    return convert(op, 0)


@rule("ones ones_like new_ones")
def ones(op: Op, *_shape: Any, **_layout: Any) -> View:
    return convert(op, 1)


def _random(op: Op, code: str, dtype: torch.dtype) -> View:
    """A function of a seed from PyTorch's generator."""
    require(op.options.fast_random and op.dtype != torch.float64)
    seed = Value(dataclasses.replace(op.result.with_shape(()), dtype=torch.int64), stored=True)
    draw = {"dtype": torch.int64, "device": op.result.device}
    op.definitions.append(AtenCall(torch.randint, (2**62, ()), draw, seed))
    layout = dataclasses.replace(op.result, dtype=dtype)
    operands = [seed.view.expand(layout.shape)]
    return op.define(Random(layout, operands, code, rounds=op.rounds_to(dtype), stored=True))


@rule("rand rand_like")
def rand(op: Op, *_shape: Any, **_layout: Any) -> View:
    require(op.dtype == torch.float32)  # Rounding to 16 bits could give 1.
    return _random(op, "uniform({0}, index)", op.dtype)


@rule("randn randn_like")
def randn(op: Op, *_shape: Any, **_layout: Any) -> View:
    return _random(op, "normal({0}, index)", op.dtype)


@rule("native_dropout")
def dropout(op: Op, x: View, p: float, train: bool | None) -> tuple[View, View]:
    require(train is not False and isinstance(p, float) and p < 1)
    require(op.result.strides == op.results[1].strides)
    kept = _random(op, f"uniform({{0}}, index) >= {literal(p, torch.float32)}", torch.bool)
    code = Code(op)
    scale = literal(1 / (1 - p), torch.float32)
    return code.pointwise(f"{code(x)} * {code(kept, torch.float32)} * {scale}"), kept
