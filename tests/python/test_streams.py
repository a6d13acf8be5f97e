"""Contexts, captures and arrays that name no stream. Each test needs a GPU."""

import os
import subprocess
import sys
import time
import weakref
from typing import Any

import pytest

import kgen

BUSY_CYCLES = 200_000_000


class Foreign:
    """A tensor, as a framework that kgen does not know would export it."""

    def __init__(self, tensor: Any) -> None:
        self.tensor = tensor

    def __dlpack__(self, **options: Any) -> Any:
        return self.tensor.__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self.tensor.__dlpack_device__()


def run(script: str, **environment: str) -> None:
    command = [sys.executable, "-c", "import kgen, torch\n" + script]
    subprocess.run(command, env=os.environ | environment, check=True, timeout=120)


def test_work_goes_to_the_current_context(cuda_torch: Any) -> None:
    if not getattr(getattr(cuda_torch.cuda, "green_contexts", None), "SUPPORTED", False):
        pytest.skip("this PyTorch has no green contexts")
    run(f"""
x, y = torch.zeros(1024, device="cuda"), torch.zeros(1024, device="cuda")
def stays_in_order():
    for value in range(5):
        torch.cuda._sleep({BUSY_CYCLES // 10})
        x.fill_(value)
        kgen.ops.add(x, 1.0, out=y)
        assert y.tolist() == [value + 1] * 1024

stays_in_order()
for _ in range(2):
    green = torch.cuda.green_contexts.GreenContext.create(num_sms=32)
    green.set_context()
    stays_in_order()
    kgen.synchronize()
    stays_in_order()
    green.pop_context()
    del green
    kgen.synchronize()
    stays_in_order()
""")


def test_a_captured_foreign_array_spoils_no_later_call(cuda_torch: Any) -> None:
    torch = cuda_torch
    x, y = torch.ones(8, device="cuda"), torch.zeros(8, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        kgen.ops.add(Foreign(x), 1.0, out=y)
    kgen.synchronize()
    graph.replay()
    kgen.ops.add(Foreign(y), 1.0, out=x)
    kgen.synchronize()
    assert x.tolist() == [3] * 8


def test_synchronize_is_refused_in_a_capture_which_stays_valid(cuda_torch: Any) -> None:
    torch = cuda_torch
    x = torch.ones(8, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        kgen.ops.add(x, 1.0, out=x)
        with pytest.raises(kgen.InvalidArgument, match="captured"):
            kgen.synchronize()
        kgen.ops.add(x, 1.0, out=x)
    graph.replay()
    assert x.tolist() == [3] * 8


def test_synchronize_waits_for_all_streams_and_keeps_the_pool(cuda_torch: Any) -> None:
    torch = cuda_torch
    x = torch.zeros(1 << 26, device="cuda")
    kgen.copy(x[1:], x[:-1])  # Through a temporary of 256 MiB.
    torch.cuda._sleep(1)
    torch.cuda.synchronize()
    free = torch.cuda.mem_get_info()[0]
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        torch.cuda._sleep(BUSY_CYCLES)
    kgen.synchronize()
    assert stream.query()
    assert torch.cuda.mem_get_info()[0] < free + (1 << 27)


def test_a_foreign_array_is_held_just_while_it_is_read(cuda_torch: Any) -> None:
    torch = cuda_torch
    x, y = torch.ones(8, device="cuda"), torch.zeros(8, device="cuda")
    kgen.ops.add(x, 1.0, out=y)  # Loading a kernel would wait for the device.
    storage = weakref.ref(x.untyped_storage())
    torch.cuda._sleep(5 * BUSY_CYCLES)
    kgen.ops.add(Foreign(x), 1.0, out=y)
    del x
    assert storage() is not None or torch.cuda.current_stream().query()
    deadline = time.monotonic() + 30
    while storage() is not None:
        assert time.monotonic() < deadline
        time.sleep(0.01)
    assert torch.cuda.current_stream().query()


def test_a_jax_input_can_be_donated_afterwards(cuda_torch: Any) -> None:
    jax = pytest.importorskip("jax")
    x, y = jax.numpy.ones(1 << 20), cuda_torch.empty(1 << 20, device="cuda")
    kgen.ops.add(x, 1.0, out=y)
    increment = jax.jit(lambda v: v + 1, donate_argnums=0)
    deadline = time.monotonic() + 30
    while not x.is_deleted():
        assert time.monotonic() < deadline
        increment(x)


@pytest.mark.usefixtures("cuda_torch")
def test_without_dependent_launch_a_graph_has_plain_edges() -> None:
    script = """
import ctypes
x = torch.ones(8, device="cuda")
graph = torch.cuda.CUDAGraph(keep_graph=True)
with torch.cuda.graph(graph):
    kgen.ops.add(x, x, out=x)
    kgen.ops.add(x, x, out=x)
start, end, count = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_size_t(1)
arguments = ctypes.c_void_p(graph.raw_cuda_graph()), *map(ctypes.byref, (start, end, count))
assert ctypes.CDLL("libcuda.so.1").cuGraphGetEdges(*arguments) == 0 and count.value == 1
"""
    run(script, KGEN_DEPENDENT_LAUNCH="0")
