import os

import pytest
import torch

import kgen
import kgen.torch


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    kgen.configure(cache_dir=os.environ.get("KGEN_CACHE_DIR") or tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()
    torch.manual_seed(0)
    kgen.torch.report(reset=True)


@pytest.fixture(autouse=True)
def device():
    """The tests run on a GPU if there is one, and otherwise on the host device."""
    assert torch.cuda.is_available() or "KGEN_TEST_REQUIRE_GPU" not in os.environ, "no GPU"
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield "cuda" if torch.cuda.is_available() else "cpu"
