"""Comparisons that say which inputs went wrong."""

import numpy as np
from samples import FLOATS, name_of


def require(
    good: np.ndarray, what: str, got: np.ndarray, want: np.ndarray, *inputs: np.ndarray
) -> None:
    bad = np.flatnonzero(~good)
    lines = [f"({', '.join(str(x[i]) for x in inputs)}): {got[i]}, not {want[i]}" for i in bad[:8]]
    assert len(bad) == 0, f"{what} is wrong at {len(bad)} of {len(good)}:\n" + "\n".join(lines)


def same_bits(got: np.ndarray, want: np.ndarray) -> np.ndarray:
    """Every NaN counts as the same one."""
    assert got.dtype == want.dtype
    if got.dtype.kind == "c":
        return same_bits(got.real, want.real) & same_bits(got.imag, want.imag)
    same: np.ndarray = got.view(f"u{got.itemsize}") == want.view(f"u{want.itemsize}")
    return same | (np.isnan(got) & np.isnan(want)) if name_of(got.dtype) in FLOATS else same


def ulps_apart(got: np.ndarray, want: np.ndarray) -> np.ndarray:
    """The steps from one float to the other: infinite unless both or neither are NaN."""
    assert got.dtype == want.dtype

    def position(values: np.ndarray) -> np.ndarray:
        steps = np.abs(values).view(f"u{values.itemsize}").astype(np.longdouble)
        return np.where(np.signbit(values), -steps, steps)

    apart = np.where(np.isnan(got) | np.isnan(want), np.inf, np.abs(position(got) - position(want)))
    return np.where(np.isnan(got) & np.isnan(want), 0, apart)
