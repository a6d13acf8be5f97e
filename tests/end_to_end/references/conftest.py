"""Runs each test on the host device and, where there is one, on a GPU.

Casts are held against exact arithmetic: from every value of the 8- and 16-bit dtypes, and from
ties, limits and random values of the others. Built-ins are held against NumPy, error bounds against
mpmath, and promotion against NumPy and, where it is installed, PyTorch.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest
from kgen_command import Device, has_gpu


@pytest.fixture(params=["host", "cuda:0"])
def device(request: pytest.FixtureRequest, tmp_path: Path) -> Device:
    if request.param != "host" and not has_gpu():
        assert "KGEN_TEST_REQUIRE_GPU" not in os.environ, "there is no GPU"
        pytest.skip("there is no GPU")
    return Device(request.param, tmp_path)


@pytest.fixture(autouse=True)
def quiet_arithmetic() -> Iterator[None]:
    """The references overflow and divide by zero on purpose."""
    with np.errstate(all="ignore"):
        yield
