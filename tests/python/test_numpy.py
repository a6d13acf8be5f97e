import ctypes
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import kgen

AXPB = kgen.Elementwise("y = a * x + b", inputs=["a", "x", "b"], outputs=["y"])


@st.composite
def views(draw: st.DrawFn, shape: tuple[int, ...], dtype: str) -> np.ndarray:
    """A permuted, stepped and reversed part of a larger array of distinct values."""
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, -1, 2])) for _ in shape]
    stored = [shape[axis] * abs(steps[axis]) for axis in order]
    offset = draw(st.integers(0, 3))
    base = np.arange(offset + np.prod(stored, dtype=int)).astype(dtype)[offset:].reshape(stored)
    return base.transpose(np.argsort(order))[(*(slice(None, None, s) for s in steps), ...)]


@given(st.data(), arrays.mutually_broadcastable_shapes(num_shapes=2, min_side=0, max_side=9))
def test_matches_numpy_on_any_layout(data: st.DataObject, shapes: Any) -> None:
    x, b = (data.draw(views(shape, "f4")) for shape in shapes.input_shapes)
    y = data.draw(views(shapes.result_shape, "f8"))
    assert AXPB(0.1, x, b, out=y) is y
    assert np.array_equal(y, 0.1 * x.astype("f8") + b)


@given(st.slices(12), st.integers(0, 12))
def test_overlapping_copies_read_before_they_write(source: slice, start: int) -> None:
    got, expected = np.arange(24), np.arange(24)
    target = slice(start, start + len(got[:12][source]))
    expected[target] = expected[:12][source].copy()
    kgen.copy(got[target], got[:12][source])
    assert np.array_equal(got, expected)


@given(st.floats(allow_nan=False), st.integers(-(2**63), 2**63 - 1))
def test_scalars_keep_their_bits(real: float, whole: int) -> None:
    assert kgen.fill(np.empty(()), real).tobytes() == np.float64(real).tobytes()
    assert kgen.fill(np.empty((), "i8"), whole) == whole
    assert kgen.fill(np.empty((), "u8"), whole % 2**64) == whole % 2**64


@pytest.mark.parametrize(
    ("dtype", "scalar", "result"),
    [
        ("f2", 2.0, "f2"),
        ("f2", 2, "f2"),
        ("f8", 0.1, "f8"),
        ("u1", 2, "u1"),
        ("u8", 2, "u8"),
        ("i2", 0.5, "f4"),
        ("?", 2, "i8"),
        ("f4", 1j, "c8"),
        ("f8", 1j, "c16"),
        ("f2", np.float64(2), "f8"),
        (ml_dtypes.bfloat16, 2.0, ml_dtypes.bfloat16),
    ],
)
def test_python_scalars_are_weak(dtype: Any, scalar: complex, result: Any) -> None:
    y = kgen.ops.add(np.ones(3, dtype), scalar)
    assert y.dtype == result
    assert y.tolist() == [1 + scalar] * 3


def test_a_typed_scalar_is_rounded_and_strong() -> None:
    y = kgen.ops.add(np.zeros(1, "i1"), kgen.scalar(0.1, np.float16))
    assert (y.dtype, y[0]) == ("f2", np.float16(0.1))
    assert repr(kgen.scalar(300.0, "torch.uint8")) == "u8(255)"


def test_allocates_several_outputs() -> None:
    helper = "float half(int x) { return x / 2.0f; }"
    split = kgen.Elementwise("q = half(x); r = x % 2", ["x"], ["q", "r"], preamble=helper)
    q, r = split(np.arange(4, dtype="i2"), out_dtype=("f32", np.dtype(bool)))
    assert (q.dtype, q.tolist(), r.tolist()) == ("f4", [0, 0.5, 1, 1.5], [False, True] * 2)
    assert [y.dtype for y in split(np.arange(0, dtype="i2"))] == ["i2", "i2"]


def test_reshapes() -> None:
    x = np.arange(6, dtype="i4").reshape(2, 3).T
    assert np.array_equal(kgen.reshape_copy(np.empty(6, "f4"), x), x.ravel())


def test_runs_many_calls_at_once() -> None:
    xs = [np.arange(n, dtype="f4") for n in (1, 0, 100, 7)]
    AXPB.many((3.0, x, x, x) for x in xs)
    assert [x.tolist() for x in xs] == [list(range(0, 4 * n, 4)) for n in (1, 0, 100, 7)]


def test_a_repeated_call_compiles_nothing_and_leaks_nothing() -> None:
    x = np.ones(64, "f4")
    AXPB(2.0, x, x, out=x)
    compiled, references = kgen.stats()["compiled"], sys.getrefcount(x)
    for a in range(10):
        AXPB(float(a), x, x, out=x)
    assert (kgen.stats()["compiled"], sys.getrefcount(x)) == (compiled, references)


def test_read_only_arrays_are_inputs_only() -> None:
    x = np.broadcast_to(np.float32(2), (3,))
    assert kgen.ops.negative(x).tolist() == [-2] * 3
    frozen = np.frombuffer(bytes(4), "u1")
    with pytest.raises(ValueError, match="read-only"):
        kgen.fill(frozen, 1)
    assert not frozen.any()


def test_takes_a_producer_from_before_versions() -> None:
    class Old:
        def __dlpack__(self, stream: None = None) -> object:
            return np.arange(3.0).__dlpack__()

        def __dlpack_device__(self) -> tuple[int, int]:
            return (1, 0)

    assert kgen.copy(np.empty(3), Old()).tolist() == [0, 1, 2]


class Patched:
    """Exports an array, after writing to the 64-bit words of its DLManagedTensorVersioned."""

    VERSION, STRIDES = 0, 8

    def __init__(self, array: np.ndarray) -> None:
        self.capsule = array.__dlpack__(max_version=(1, 0))
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        pointer_in = signature(("PyCapsule_GetPointer", ctypes.pythonapi))
        address = pointer_in(self.capsule, b"dltensor_versioned")
        self.words = (ctypes.c_uint64 * 10).from_address(address)

    def __dlpack__(self, **options: object) -> object:
        return self.capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0)


def test_reads_negative_strides_as_cupy_exports_them() -> None:
    x = Patched(np.arange(3, dtype="f4")[::-1])
    ctypes.c_uint64.from_address(x.words[Patched.STRIDES]).value = (2**64 - 4) // 4
    assert kgen.copy(np.empty(3), x).tolist() == [2, 1, 0]


def test_refuses_another_major_version_and_frees_it() -> None:
    array = np.arange(3)
    references = sys.getrefcount(array)
    x = Patched(array)
    x.words[Patched.VERSION] = 2
    with pytest.raises(ValueError, match="DLPack 2"):
        kgen.copy(np.empty(3), x)
    del x
    assert sys.getrefcount(array) == references


def test_errors_are_ordinary_exceptions() -> None:
    x = np.ones(3, "f4")
    with pytest.raises(ValueError, match="broadcast"):
        kgen.ops.add(x, x[:2])
    with pytest.raises(kgen.InvalidArgument, match="takes 3 input"):
        AXPB(x, out=x)
    with pytest.raises(kgen.InvalidArgument, match="out="):
        kgen.ops.add(1, 2)
    with pytest.raises(TypeError, match="list"):
        kgen.ops.add(x, [1, 2, 3])
    with pytest.raises(TypeError, match="float"):
        kgen.ops.add(x, x, out=1.0)
    with pytest.raises(OverflowError):
        kgen.ops.add(x, 2**64)
    with pytest.raises(BufferError):
        kgen.ops.add(x, np.array(["a"]))
    with pytest.raises(AttributeError, match="multiply"):
        kgen.ops.multipy(x, x)
    with pytest.raises(kgen.CompileError, match=r"y = x \+ z"):
        kgen.Elementwise("y = x + z", ["x"], ["y"])(x)


def test_synchronize_reports_a_failed_check_once() -> None:
    kgen.Elementwise("kgen_check(x > 0); y = x", ["x"], ["y"])(np.zeros(1))
    with pytest.raises(kgen.CheckFailed, match="x > 0"):
        kgen.synchronize()
    kgen.synchronize()


def test_inspects_without_a_gpu() -> None:
    x = np.zeros((256, 256), "f4")
    inspection = AXPB.inspect(2.0, x.T, x, arch="sm_90")
    plan = inspection.plan()
    assert plan["shape"] == "tiled"
    assert plan["kernel"] in inspection.source()
    assert plan["kernel"] in inspection.ptx()
    assert plan["key"] in inspection.explain()


def test_preloads_a_manifest(tmp_path: Path) -> None:
    (tmp_path / "m").write_text('{"op": "sign", "out": ["i16[8]"], "in": ["i16[8]"]}')
    before = kgen.stats()["compiled"]
    kgen.preload(tmp_path / "m", gpu=None)
    assert kgen.stats()["compiled"] == before + 1


def test_other_threads_run_during_a_compile(tmp_path: Path) -> None:
    # The compiler waits at a pipe, which only another Python thread opens.
    gate, compiler = tmp_path / "gate", tmp_path / "c++"
    os.mkfifo(gate)
    compiler.write_text(f'#!/bin/sh\ncat "{gate}" "{gate}2"\nexec {shutil.which("c++")} "$@"\n')
    compiler.chmod(0o755)
    os.mkfifo(f"{gate}2")
    script = f"""
import os, threading, kgen, numpy
def open_gates():
    for path in ("{gate}", "{gate}2"):
        with open(path, "w"):
            os.unlink(path)
threading.Thread(target=open_gates).start()
assert kgen.ops.negative(numpy.ones(1)) == -1
"""
    env = os.environ | {"KGEN_HOST_CXX": str(compiler), "KGEN_CACHE_DIR": "off"}
    subprocess.run([sys.executable, "-c", script], env=env, check=True, timeout=60)


def test_the_package_has_the_command() -> None:
    output = subprocess.check_output([sys.executable, "-m", "kgen", "--version"], text=True)
    assert output == f"kgen {kgen.__version__}\n"
