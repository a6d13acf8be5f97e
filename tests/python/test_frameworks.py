"""PyTorch, CuPy and JAX. Each test is skipped where its framework or a GPU is missing."""

import subprocess
import sys
from typing import Any

import numpy as np
import pytest

import kgen

AXPB = kgen.Elementwise("y = a * x + b", inputs=["a", "x", "b"], outputs=["y"])
BUSY_CYCLES = 100_000_000


def test_torch_views_need_no_copy(torch: Any, torch_device: str) -> None:
    x = torch.randn(70, 130, device=torch_device)[3:, 1:].T
    b = torch.randn(67, device=torch_device, requires_grad=True)
    y = AXPB(2.0, x, b)
    assert (type(y), y.device) == (torch.Tensor, x.device)
    assert torch.equal(y, 2 * x + b)
    AXPB(2.0, x, b, out=x)
    assert torch.equal(x, y)


@pytest.mark.parametrize(
    "name", ["bool", "uint8", "int64", "bfloat16", "float8_e4m3fn", "float8_e5m2", "complex64"]
)
def test_torch_dtypes(torch: Any, torch_device: str, name: str) -> None:
    x = torch.arange(20.0, device=torch_device)
    dtype = getattr(torch, name)
    y = kgen.ops.copy(x, out_dtype=dtype)
    assert y.dtype == dtype
    assert torch.equal(y.view(torch.uint8), x.to(dtype).view(torch.uint8))


def test_torch_tensors_that_dlpack_would_misread_are_refused(torch: Any) -> None:
    z = torch.tensor([1 + 2j])
    with pytest.raises(ValueError, match="resolve_conj"):
        kgen.ops.copy(z.conj())
    with pytest.raises(ValueError, match="resolve_neg"):
        kgen.ops.copy(z.conj().imag)
    assert kgen.ops.copy(z.imag).item() == 2


def test_jax_arrays_are_inputs_only() -> None:
    jax = pytest.importorskip("jax")
    x = jax.device_put(np.arange(4, dtype="f4"), jax.devices("cpu")[0])
    assert kgen.ops.add(x, 1.0, out=np.empty(4, "f4")).tolist() == [1, 2, 3, 4]
    with pytest.raises(ValueError, match="read-only"):
        kgen.fill(x, 0.0)
    with pytest.raises(ValueError, match="out="):
        kgen.ops.add(x, x)


def test_jax_on_a_gpu(cuda_torch: Any) -> None:
    jax = pytest.importorskip("jax")
    y = cuda_torch.empty(1 << 20, device="cuda")
    with cuda_torch.cuda.stream(cuda_torch.cuda.Stream()):
        kgen.ops.add(jax.numpy.full(1 << 20, 2.0) * 3, 1.0, out=y)
    kgen.synchronize()
    assert bool((y == 7).all())


def test_mixed_devices_are_refused(cuda_torch: Any) -> None:
    x = cuda_torch.ones(4, device="cuda")
    with pytest.raises(ValueError, match="different devices"):
        kgen.ops.add(x, np.ones(4, "f4"))
    with pytest.raises(ValueError, match="different devices"):
        kgen.ops.negative(x, out=x.cpu())


def test_work_goes_on_torchs_current_stream(cuda_torch: Any) -> None:
    torch = cuda_torch
    x = torch.zeros(1024, device="cuda")
    y = kgen.ops.add(x, 1.0)  # Loading a kernel would wait for the device, and hide a wrong order.
    x.fill_(0)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(BUSY_CYCLES)
        x.fill_(5)
        kgen.ops.add(x, 1.0, out=y)
        assert y.tolist() == [6] * 1024


def test_a_cold_call_can_be_captured(cuda_torch: Any) -> None:
    torch = cuda_torch
    cold = kgen.Elementwise("y = 3 * x + 17", ["x"], ["y"])
    x = torch.zeros(1000, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = cold(x)
    for value in (1, 2):
        x.fill_(value)
        graph.replay()
        assert y.tolist() == [3 * value + 17] * 1000


def test_the_first_call_of_a_process_can_be_captured(cuda_torch: Any) -> None:
    script = """
import kgen, torch
x = torch.ones(8, device="cuda")
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    kgen.ops.add(x, x, out=x)
graph.replay()
assert x.tolist() == [2] * 8
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


def test_many_torch_calls(torch: Any, torch_device: str) -> None:
    xs = [torch.randn(n, device=torch_device) for n in (5, 4096, 33, 1)]
    expected = [2 * x + x for x in xs]
    AXPB.many((2.0, x, x, x) for x in xs)
    assert all(map(torch.equal, xs, expected))


def test_cupy_views_need_no_copy(cupy: Any) -> None:
    values = np.arange(6000, dtype="f4").reshape(60, 100)
    x = cupy.asarray(values)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        cupy.cuda.Device().synchronize()
        y = AXPB(2.0, x.T[::-1], x[:, 0])
        stream.synchronize()
    assert isinstance(y, cupy.ndarray)
    assert np.array_equal(y.get(), 2 * values.T[::-1] + values[:, 0])


def test_two_frameworks_streams_are_ordered_both_ways(cuda_torch: Any, cupy: Any) -> None:
    torch = cuda_torch
    x, y = torch.zeros(1024, device="cuda"), cupy.empty(1024, "f4")
    kgen.ops.add(x, 1.0, out=y)
    x.fill_(0)
    kgen.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()), cupy.cuda.Stream(non_blocking=True):
        torch.cuda._sleep(BUSY_CYCLES)
        x.fill_(5)
        kgen.ops.add(x, 1.0, out=y)
        x.fill_(9)
        assert y.get().tolist() == [6] * 1024
