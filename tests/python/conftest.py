import os
from collections.abc import Iterator
from typing import Any

import pytest
from hypothesis import settings

settings.register_profile("kgen", deadline=None, derandomize=True, database=None, max_examples=25)
settings.load_profile("kgen")


def no_gpu() -> None:
    assert "KGEN_TEST_REQUIRE_GPU" not in os.environ, "there is no GPU"
    pytest.skip("there is no GPU")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KGEN_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        yield


@pytest.fixture
def torch() -> Any:
    return pytest.importorskip("torch")


@pytest.fixture
def cuda_torch(torch: Any) -> Any:
    if not torch.cuda.is_available():
        no_gpu()
    return torch


@pytest.fixture(params=["cpu", "cuda"])
def torch_device(request: pytest.FixtureRequest, torch: Any) -> str:
    if request.param == "cuda":
        request.getfixturevalue("cuda_torch")
    return request.param


@pytest.fixture
def cupy() -> Any:
    module = pytest.importorskip("cupy")
    if not module.cuda.is_available():
        no_gpu()
    return module
