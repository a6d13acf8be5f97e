"""Runs each test on the host device and, where there is one, on a GPU."""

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
