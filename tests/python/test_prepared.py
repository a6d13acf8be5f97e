"""Prepared calls, compiling ahead, memory order and operands by keyword."""

import copy
import itertools
import json
import pickle
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kgen
from kgen import ArraySpec, Elementwise, InvalidArgument, ops

AXPB = Elementwise("y = a * x + b", ["a", "x", "b"], ["y"])
CENTRE = Elementwise(
    "const float m = amax(x); y = x - m; r = m", ["x"], ["y", "r"], axis=1, reduced=["r"]
)
GATHER = Elementwise("y = table[id]", ["table[]", "id"], ["y"])
BLOCK = np.arange(24, dtype="f4").reshape(2, 3, 4)


def host(*shape: int, dtype: str = "f32", strides: Any = None) -> ArraySpec:
    return ArraySpec(shape, dtype, strides, device="cpu")


def test_a_prepared_call_takes_new_arrays_and_numbers() -> None:
    call = AXPB.prepare(1.0, host(3, 4), host(4))
    assert call.outputs == (host(3, 4),)
    compiled = kgen.stats()["compiled"]
    for a, x in zip((2.5, 3), BLOCK, strict=True):
        assert_array_equal(call(a, x, x[0]), np.float32(a) * x + x[0], strict=True)
    assert kgen.stats()["compiled"] == compiled

    x = BLOCK[0].copy()
    assert call(2.0, b=x[0], x=x, out=x) is x  # In place, and b overlaps too.
    assert_array_equal(x, 2 * BLOCK[0] + BLOCK[0, 0])


def test_launch_takes_addresses() -> None:
    x, y = np.arange(13, dtype="f4"), np.zeros(12, "f4")
    call = AXPB.prepare(1.0, y, kgen.scalar(0, "i8"))
    for start in (0, 1):  # The second is not aligned as the prepared one was.
        assert call.launch(0.5, x[start:].ctypes.data, -3, y.ctypes.data, stream=0) is None
        assert_array_equal(y, 0.5 * x[start : start + 12] - 3)

    with pytest.raises(InvalidArgument, match="takes a, x, b, y, but was given 1"):
        call.launch(1.0)
    with pytest.raises(TypeError, match="an address"):
        call.launch(1.0, x, 0, y)
    with pytest.raises(InvalidArgument, match="null"):
        call.launch(1.0, 0, 0, y.ctypes.data)
    with pytest.raises(InvalidArgument, match=r"b was prepared as i8, which cannot hold i64\(128"):
        call.launch(1.0, x.ctypes.data, 128, y.ctypes.data)


def test_prepared_reductions_and_indexed_operands() -> None:
    top = BLOCK.max(axis=1, keepdims=True)
    y, r = CENTRE.prepare(BLOCK, keepdims=False)(BLOCK)
    assert_array_equal(y, BLOCK - top)
    assert_array_equal(r, top[:, 0], strict=True)
    assert ops.sum.prepare(host(2, 3, 4))(BLOCK) == BLOCK.sum()

    ids = np.array([[2], [0]])
    assert_array_equal(GATHER.prepare(BLOCK[0], ids)(BLOCK[1], ids), BLOCK[1, [2, 0]])
    count = Elementwise("counts[bin] += 1", ["bin"], ["counts[]"])
    call = count.prepare(ids, out=host(3, dtype="i32"))
    assert call(ids, counts=np.zeros(3, "i4")).tolist() == [1, 0, 1]
    with pytest.raises(InvalidArgument, match="subscripted"):
        call(ids)


def test_a_prepared_call_converts_numbers_as_a_plain_one_does() -> None:
    x = np.array([0.1, 0.2], "f2")
    assert ops.equal.prepare(x, 0.0)(x, 0.1).tolist() == [True, False]
    small = np.array([1, 9], "i1")
    clip = ops.clip.prepare(small, 0, None)
    assert clip(small, 5, None).tolist() == [5, 9]
    with pytest.raises(OverflowError):
        clip(small, 150, None)
    with pytest.raises(InvalidArgument, match="must be None"):
        clip(small, 5, 7)
    with pytest.raises(InvalidArgument, match="cannot hold f64"):
        clip(small, 0.5, None)


def test_a_prepared_call_warns_of_a_number_that_its_dtype_cannot_hold() -> None:
    x = np.array([1, 2], "u1")
    call = copy.deepcopy(Elementwise("y = a * x", ["a", "x"], ["y"]).prepare(2, x))
    with pytest.warns(UserWarning, match="cannot hold i64.300") as seen:
        assert [call(a, x).tolist() for a in (3, 300, 301)] == [[3, 6], [44, 88], [45, 90]]
    assert len(seen) == 1


def test_a_prepared_call_refuses_other_layouts() -> None:
    x = np.ones((4, 4), "f4")
    call = AXPB.prepare(1.0, x, x[0])
    for wrong in (x.T, x[:2], x[None], x.astype("i4"), 1.0):
        with pytest.raises(InvalidArgument, match=r"x was prepared as f32\[4,4\]:\[4,1\], but is"):
            call(1.0, wrong, x[0])
    with pytest.raises(InvalidArgument, match="a was prepared as a number"):
        call(x, x, x[0])
    with pytest.raises(InvalidArgument, match="y was prepared as"):
        call(1.0, x, x[0], out=x.T)
    with pytest.raises(InvalidArgument, match="read-only"):
        call(1.0, x, x[0], out=np.broadcast_to(x, x.shape))
    with pytest.raises(TypeError, match="prepare takes the options"):
        call(1.0, x, x[0], out_dtype="f16")
    assert (x == 1).all()


def test_a_prepared_call_allocates_with_the_prepared_strides() -> None:
    y = ops.copy.prepare(BLOCK, out=host(2, 3, 4, strides=(1, 8, 2)))(BLOCK)
    assert y.strides == (4, 32, 8)
    assert_array_equal(y, BLOCK)
    with pytest.raises(InvalidArgument, match="not dense"):
        ops.copy.prepare(BLOCK, out=host(2, 3, 4, strides=(24, 8, 1)))(BLOCK)


def test_array_specs() -> None:
    spec = ArraySpec([2, np.int8(3)], np.float16)
    assert (spec.shape, spec.dtype, spec.strides) == ((2, 3), "float16", (3, 1))
    assert {pickle.loads(pickle.dumps(spec))} == {ArraySpec((2, 3), "f16", (3, 1), "cuda:0")}
    for bad in (
        {"shape": [-1]},
        {"shape": [2**63]},
        {"strides": [1, 1]},
        {"device": "tpu"},
        {"dtype": None},
    ):
        with pytest.raises(InvalidArgument):
            ArraySpec(**{"shape": [2], "dtype": "f32"} | bad)
    with pytest.raises(InvalidArgument, match="has no memory"):
        ops.abs(host(2))
    with pytest.raises(InvalidArgument, match="different devices"):
        ops.add.prepare(spec, host(3))


def test_compiles_ahead_from_arrays_and_specs() -> None:
    triple = Elementwise("y = 3 * x", ["x"], ["y"], name="ahead")
    total = kgen.Reduction("y = sum(3 * t[i])", ["t[]", "i"], ["y"])
    ids = np.array([1, 1, 0])
    lines = [triple.manifest_line(host(2, 3, 4)), total.manifest_line(BLOCK[0, 0], ids)]
    before = kgen.stats()["compiled"]
    assert kgen.compile_ahead(lines, device="cpu").result() is None
    assert kgen.stats()["compiled"] == before + 2
    assert_array_equal(triple(BLOCK), 3 * BLOCK)
    assert total(BLOCK[0, 0], ids) == 6
    assert kgen.stats()["compiled"] == before + 2

    wrong = Elementwise("y = nothing", [], ["y"]).manifest_line(out=host(2))
    with pytest.raises(kgen.CompileError, match="nothing"):
        kgen.compile_ahead(wrong, arch="sm_90").result()


def test_compiles_ahead_from_any_manifests_text() -> None:
    line = {"op": "abs", "out": ["f32[T]"], "in": ["f32[T]"], "sizes": {"T": [1, 2]}}
    spread, array = json.dumps(line, indent=1), json.dumps([line], indent=1)
    overlapping = ops.abs.manifest_line(BLOCK[0, 0, 1:], out=BLOCK[0, 0, :-1])
    numpy_sizes = line | {"sizes": {"T": [np.int64(1), np.uint8(2)]}}
    for lines in (array, ["\ufeff# A comment.\r\n", spread, "", overlapping, numpy_sizes]):
        assert kgen.compile_ahead(lines, device="cpu").result() is None
    with pytest.raises(InvalidArgument, match=r"manifest:3: .*nothing"):
        kgen.compile_ahead([line, "", line | {"op": "nothing"}], device="cpu").result()
    with pytest.raises(TypeError, match="a str or a dict, not bytes"):
        kgen.compile_ahead(spread.encode(), device="cpu")


@pytest.mark.parametrize("axes", list(itertools.permutations(range(3))))
def test_outputs_keep_the_inputs_order(axes: tuple[int, ...]) -> None:
    x = BLOCK.transpose(axes)
    row = np.ones(x.shape[-1], "f4")
    (output,) = specs = ops.add.prepare(row, x, order="K").outputs
    assert specs == (host(*x.shape, strides=[stride // 4 for stride in x.strides]),)
    y = ops.add(row, x, order="K")
    assert (y.shape, y.strides) == (output.shape, x.strides)
    assert_array_equal(y, x + 1)


def test_order_with_reductions_and_indexed_operands() -> None:
    y, r = CENTRE(BLOCK.T, order="K", keepdims=False)
    assert y.flags.f_contiguous and r.flags.f_contiguous and r.shape == (4, 2)
    assert_array_equal(r, BLOCK.T.max(axis=1))

    ids = np.array([[0, 1, 2], [3, 2, 1]]).T
    taken = GATHER(BLOCK[0, 0], ids, order="K")
    assert taken.flags.f_contiguous and taken.tolist() == ids.tolist()
    assert GATHER(BLOCK[0].T, ids[:, :1], order="K").flags.c_contiguous


def test_order_may_be_given_when_an_operation_is_made() -> None:
    kept = copy.deepcopy(Elementwise.builtin("copy", order="K"))
    assert kept(BLOCK.T).flags.f_contiguous
    assert kept(BLOCK.T, order="C").flags.c_contiguous
    assert kept(BLOCK.T[::-1, :, :0]).shape == (4, 3, 0)
    with pytest.raises(InvalidArgument, match="order is 'F'"):
        kept(BLOCK, order="F")


def test_operands_by_keyword() -> None:
    x, y = BLOCK[0], np.zeros((3, 4), "f4")
    assert_array_equal(AXPB(b=x[0], x=x, a=2.0), 2 * x + x[0])
    assert AXPB(3.0, x, b=x[0], y=y) is y
    assert_array_equal(y, 3 * x + x[0])
    assert_array_equal(GATHER(id=np.array([[1], [1]]), table=x), x[[1, 1]])
    outputs = CENTRE(x=BLOCK, r=np.empty((2, 1, 4), "f4"), y=np.empty_like(BLOCK))
    assert_array_equal(outputs[1], BLOCK[:, 2:])

    for call, message in [
        (lambda: AXPB(2.0, x, x=x), "x is given twice"),
        (lambda: AXPB(2.0, b=x), "x is missing"),
        (lambda: AXPB(2.0, x, x, z=x), "'z'; the operands are a, x, b, y"),
        (lambda: AXPB(2.0, x, x, y=y, out=y), "not both"),
        (lambda: CENTRE(BLOCK, y=BLOCK), "r is missing"),
    ]:
        with pytest.raises(TypeError, match=message):
            call()
