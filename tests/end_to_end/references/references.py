"""What NumPy gives for each built-in, with kgen's documented differences spelled out."""

from collections.abc import Callable

import mpmath
import numpy as np

Function = Callable[..., np.ndarray]

# Their results may differ from NumPy's by rounding; all others must match to the bit.
INEXACT = {
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cos", "cosh",
    "erf", "exp", "expm1", "gelu", "hypot", "log", "log10", "log1p", "log2",
    "logaddexp", "pow", "rsqrt", "sigmoid", "silu", "sin", "sinh", "tan", "tanh",
}  # fmt: skip


def erf(x: np.ndarray) -> np.ndarray:
    return np.array([mpmath.fp.erf(float(v)) for v in x], x.dtype)


def power(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    if x.dtype.kind != "i":
        return np.power(x, y)
    # NumPy refuses negative integer powers. kgen truncates them, as PyTorch does.
    fraction = np.where(np.abs(x) == 1, np.power(x, y & 1), 0)
    return np.where(y < 0, fraction, np.power(x, np.maximum(y, 0)))


def floor_divide(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    if x.dtype.kind != "f":
        return np.floor_divide(x, y)
    # With an infinity, the array API's own answer rather than Python's.
    return np.where(np.isinf(x) | np.isinf(y), x / y, np.floor_divide(x, y))


def keep_bool(function: Function) -> Function:
    """NumPy refuses bool in these, or widens it."""
    return lambda x: x if x.dtype == np.bool_ else function(x)


OWN: dict[str, Function] = {
    "clip": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    "copy": np.copy,
    "erf": erf,
    "fill": np.copy,
    "floor_divide": floor_divide,
    "gelu": lambda x: 0.5 * x * (1 + erf(x / 2**0.5)),
    # NumPy's f16 version gives the first of two equal zeros; C and the array API give the second.
    "nextafter": lambda x, toward: np.where(x == toward, toward, np.nextafter(x, toward)),
    "pow": power,
    "relu": lambda x: np.maximum(x, np.zeros_like(x)),
    "reshape_copy": np.copy,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "silu": lambda x: x / (1 + np.exp(-x)),
    **{name: keep_bool(getattr(np, name)) for name in ("conj", "round", "sign", "square")},
}


def reference(builtin: str) -> Function:
    return OWN.get(builtin) or getattr(np, builtin)
