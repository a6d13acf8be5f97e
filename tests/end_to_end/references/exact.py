"""The cast rules in exact arithmetic. A long double holds every value of every real dtype."""

import numpy as np
from samples import DTYPES, FP8, INTEGERS, NARROW_FLOATS, PARTS, complex_of, every_value, name_of

assert np.finfo(np.longdouble).nmant >= 63


def exactly(values: np.ndarray) -> np.ndarray:
    if values.dtype == np.bool_:
        values = values.view(np.uint8) != 0
    if name_of(values.dtype) in NARROW_FLOATS:
        values = values.astype(np.float32)
    return values.astype(np.longdouble)


def ties(dtype: str) -> np.ndarray:
    """The points halfway between a narrow float's values; the nth lies just above code n."""
    values = exactly(every_value(dtype))
    finite = values[np.isfinite(values) & ~np.signbit(values)]
    if dtype not in FP8:
        # Infinity takes over where the next value would have been.
        finite = np.append(finite, 2 * finite[-1] - finite[-2])
    halfway: np.ndarray = (finite[:-1] + finite[1:]) / 2
    return halfway


def round_to_narrow_float(values: np.ndarray, dtype: str) -> np.ndarray:
    below, above = (
        np.searchsorted(ties(dtype), np.abs(values), side) for side in ("left", "right")
    )
    codes = np.where(below % 2 == 0, below, above)
    sign = 1 << (8 * DTYPES[dtype].itemsize - 1)
    codes = np.where(np.isnan(values), sign - 1, codes + sign * np.signbit(values))
    return every_value(dtype)[codes]


def cast(values: np.ndarray, dtype: str) -> np.ndarray:
    target = DTYPES[dtype]
    if values.dtype.kind == "c":
        if dtype == "bool":
            return (values.real != 0) | (values.imag != 0)
        return values.astype(target) if dtype in PARTS else cast(values.real.copy(), dtype)
    if dtype in PARTS:
        real = cast(values, PARTS[dtype])
        return complex_of(real, np.zeros_like(real))
    if dtype in INTEGERS and name_of(values.dtype) in INTEGERS:
        return values.astype(target)
    exact = exactly(values)
    if dtype in INTEGERS:
        low, high = exactly(np.array([np.iinfo(target).min, np.iinfo(target).max], target))
        return np.clip(np.where(np.isnan(exact), 0, exact), low, high).astype(target)
    return round_to_narrow_float(exact, dtype) if dtype in NARROW_FLOATS else exact.astype(target)
