"""Your own CUDA source, and arrays that have only `__cuda_array_interface__`."""

import struct
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kgen
from kgen import Elementwise, InvalidArgument, ops

SOURCE = """
struct Line { float slope; int offset; };
extern "C" __global__ void affine(float* y, const float* x, Line line, long long n) {
  const long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
  if (i < n) y[i] = line.slope * (x ? x[i] : 1) + line.offset;
}
__global__ void shape(int* y, float scale) {
  extern __shared__ int shared[];
  shared[0] = scale * (gridDim.y * 10 + blockDim.z);
  y[0] = shared[0];
}
"""


def wrapped(tensor: Any, **changes: Any) -> Any:
    interface = tensor.__cuda_array_interface__ | {"version": 3} | changes
    return SimpleNamespace(tensor=tensor, __cuda_array_interface__=interface)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"mask": object()}, "lose its mask"),
        ({"typestr": ">f4"}, "little-endian"),
        ({"typestr": "<f16"}, "float128"),
        ({"typestr": "<f1"}, "float8"),
        ({"typestr": "<f0", "strides": (4,)}, "little-endian"),
        ({"strides": (6,)}, "not whole elements"),
        ({"strides": (4, 4)}, "no array has"),
        ({"shape": None}, "not iterable"),
        ({"data": (-8, False)}, "not an address"),
        ({"stream": 0}, "ambiguous"),
        ({"version": 4}, "version 4"),
    ],
)
def test_a_bad_interface_is_refused(changes: dict[str, Any], message: str) -> None:
    interface = {"version": 3, "shape": (2,), "typestr": "<f4", "data": (256, False)} | changes
    with pytest.raises(InvalidArgument, match=f"of a SimpleNamespace is refused: .*{message}"):
        ops.add(SimpleNamespace(__cuda_array_interface__=interface), 1.0, out=np.ones(2))


ATOMS = st.none() | st.integers() | st.floats() | st.text("<|bfic0124", max_size=4)
KEYS = st.sampled_from(["version", "shape", "typestr", "data", "strides", "stream", "mask"])


@settings(max_examples=200)
@given(st.dictionaries(KEYS, ATOMS | st.lists(ATOMS, max_size=2), max_size=2))
def test_any_interface_gets_one_of_kgens_errors(changes: dict[str, Any]) -> None:
    interface = {"version": 3, "shape": (2,), "typestr": "<f4", "data": (256, False)} | changes
    with pytest.raises((InvalidArgument, kgen.Unavailable)):  # At the latest, for its device.
        ops.add.manifest_line(SimpleNamespace(__cuda_array_interface__=interface), np.ones(2))


def test_interface_arrays(cuda_torch: Any) -> None:
    torch = cuda_torch
    x = torch.arange(12.0, device="cuda").reshape(3, 4)
    ids, y = torch.tensor([[3], [0]], device="cuda"), torch.zeros(2, device="cuda")
    total = kgen.Reduction("y = sum(t[i])", ["t[]", "i"], ["y"], axis=1)
    total(wrapped(x.T), wrapped(ids), out=wrapped(y))
    assert y.tolist() == [21, 12]
    assert torch.equal(ops.add(wrapped(x), x), 2 * x)
    assert ops.add(wrapped(x[:0]), x[:0]).shape == (0, 4)

    read_only = wrapped(y, data=(y.data_ptr(), True))
    assert torch.equal(ops.add(read_only, y), 2 * y)
    for call in (ops.copy, ops.copy.prepare(y)):
        with pytest.raises(InvalidArgument, match="read-only"):
            call(y, out=read_only)
    with pytest.raises(InvalidArgument, match="give out="):
        ops.copy(wrapped(y))
    host = np.ones(2, "f4")
    with pytest.raises(InvalidArgument, match="not GPU memory"):
        ops.copy(wrapped(y, data=(host.ctypes.data, False)), out=y)


def test_an_interfaces_stream_is_waited_for(cuda_torch: Any) -> None:
    torch = cuda_torch
    x, y = torch.zeros(64, device="cuda"), torch.zeros(64, device="cuda")
    twice, side = Elementwise("y = 2 * x", ["x"], ["y"]), torch.cuda.Stream()
    twice(x, out=y)  # Loading a kernel would wait for every stream.
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        torch.cuda._sleep(100_000_000)
        x.fill_(3)
    twice(wrapped(x, stream=side.cuda_stream), out=y)
    assert y.tolist() == [6] * 64


def test_own_source(cuda_torch: Any) -> None:
    torch = cuda_torch
    module = kgen.Module(SOURCE)
    assert sorted(module.functions()) == ["affine", "shape"]
    line = struct.pack("fi", 2, 1)
    with torch.cuda.stream(torch.cuda.Stream()):
        x, y = torch.arange(1000.0, device="cuda"), torch.empty(1000, device="cuda")
        module.launch("affine", y, x, line, 1000, elements=1000)
        assert torch.equal(y, 2 * x + 1)
        module.launch("affine", y, None, line, 1000, grid=4, block=256)
        assert y.tolist() == [3] * 1000

    result = torch.zeros(1, dtype=torch.int32, device="cuda")
    module.launch("shape", result, np.float32(2), grid=(1, 3), block=(1, 1, 2), shared_bytes=4)
    assert result.item() == 64


def test_a_bad_launch_is_refused(cuda_torch: Any) -> None:
    module, y = kgen.Module(SOURCE), cuda_torch.zeros(1, device="cuda")
    scale = kgen.scalar(1, "f32")
    with pytest.raises(InvalidArgument, match="argument 1 must be a 32-bit float"):
        module.launch("shape", y, 2.0, elements=1)
    with pytest.raises(InvalidArgument, match="no __global__ function"):
        module.launch("other", elements=1)
    with pytest.raises(InvalidArgument, match="grid is -1"):
        module.launch("shape", y, scale, grid=-1, block=1)
    with pytest.raises(TypeError, match="either elements="):
        module.launch("shape", y, scale, grid=1)
    with pytest.raises(kgen.Unavailable, match="only on a GPU"):
        module.launch("shape", y.cpu(), scale, elements=1)
    with pytest.raises(kgen.CompileError, match="nothing"):
        kgen.Module("__global__ void f() { nothing; }")


def test_runs_from_a_bundle_in_memory(cuda_torch: Any) -> None:
    x = cuda_torch.arange(64.0, device="cuda").reshape(8, 8)
    arch = "sm_{}{}".format(*cuda_torch.cuda.get_device_capability())
    bundle = kgen.Bundle.build([ops.max.manifest_line(x, axis=1), {"source": SOURCE}], arch)
    try:
        kgen.configure(cache_dir="off", compile="deny", fallback="deny")
        kgen.preload(bytes(bundle))
        assert ops.max(x, axis=1).tolist() == x[:, 7].tolist()
        assert "affine" in kgen.Module(SOURCE).functions()
        with pytest.raises(kgen.Unavailable, match="fallbacks are denied"):
            ops.max(x.T, axis=1)
    finally:
        kgen.configure()
