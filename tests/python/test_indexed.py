"""Indexed operands from Python, against NumPy."""

import pickle

import numpy as np
import pytest

import kgen

RANDOM = np.random.default_rng(0)


def test_a_gather_takes_the_tables_dtype() -> None:
    table = RANDOM.integers(0, 255, (9, 16)).astype(np.uint8)
    ids = np.array([8, 0, 3, 3])
    y = kgen.Elementwise("y = table[id]", ["table[]", "id"], ["y"])(table, ids[:, None])
    assert y.dtype == np.uint8
    np.testing.assert_array_equal(y, table[ids])


def test_a_scatter_needs_out_and_skips_an_untaken_branch() -> None:
    write = kgen.Elementwise("if (slot >= 0) cache[slot] = k / s", ["slot", "k", "s"], ["cache[]"])
    k = RANDOM.standard_normal((3, 2, 8), np.float32)
    slots = np.array([4, -1, 0])[:, None, None]
    cache = np.ones((5, 2, 8), np.float32)
    expected = cache.copy()
    expected[[4, 0]] = k[[0, 2]] / 2
    assert write(slots, k, 2.0, out=cache) is cache
    np.testing.assert_array_equal(cache, expected)
    with pytest.raises(kgen.InvalidArgument, match=r"cache is subscripted.*give out="):
        write(slots, k, 2.0)


def test_a_histogram_and_a_bad_bin() -> None:
    count = kgen.Elementwise("counts[bin] += 1", ["bin"], ["counts[]"])
    bins = RANDOM.integers(0, 10, 999).astype(np.int16)
    counts = count(bins, out=np.zeros(10, np.int64))
    np.testing.assert_array_equal(counts, np.bincount(bins))
    with pytest.raises(kgen.CheckFailed, match="a subscript of counts"):
        count(bins, out=np.zeros(9, np.int64))
        kgen.synchronize()


def test_a_reduction_counts_axes_after_the_subscripts() -> None:
    x = RANDOM.integers(0, 9, (4, 5, 8)).astype(np.float32)
    i = RANDOM.integers(0, 4, (6, 1))
    total = kgen.Reduction("y = sum(x[i][2])", ["x[][]", "i"], ["y"])
    np.testing.assert_array_equal(total(x, i, axis=0), x[i[:, 0], 2].sum(0))
    np.testing.assert_array_equal(total(x, i), x[i[:, 0], 2].sum())


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_take_and_take_along_axis(axis: int) -> None:
    x = RANDOM.standard_normal((4, 5, 8), np.float32)
    n = x.shape[axis]
    for indices in (RANDOM.integers(-n, n, (2, 3)), RANDOM.integers(-n, n, 0), -2):
        np.testing.assert_array_equal(kgen.ops.take(x, indices, axis=axis), x.take(indices, axis))
    order = np.argsort(x, axis) - n
    np.testing.assert_array_equal(kgen.ops.take_along_axis(x, order, axis=axis), np.sort(x, axis))


def test_the_default_axes_of_the_takes() -> None:
    x = np.arange(6).reshape(2, 3)
    assert kgen.ops.take(x[1], np.array([-1, 0])).tolist() == [5, 3]
    assert kgen.ops.take_along_axis(x, np.array([[2], [0]])).tolist() == [[2], [3]]
    with pytest.raises(kgen.InvalidArgument, match="needs an axis"):
        kgen.ops.take(x, np.array([0]))
    by_rows = pickle.loads(pickle.dumps(kgen.Elementwise.builtin("take", axis=0)))
    assert by_rows(x, np.array([1])).tolist() == [[3, 4, 5]]


def test_a_dtype_and_a_name_are_kept_from_when_it_is_made() -> None:
    made = kgen.Elementwise(
        "y = t[i] / 2.0f; z = i", ["t[]", "i"], ["y", "z"], out_dtype=("f32", "i16"), name="halves"
    )
    halves = pickle.loads(pickle.dumps(made))
    arrays = np.array([1, 3]), np.array([1, 0])
    y, z = halves(*arrays)
    assert (y.dtype, y.tolist(), z.dtype) == (np.float32, [1.5, 0.5], np.int16)
    assert [a.dtype for a in halves(*arrays, out_dtype=(None, "u8"))] == [np.float32, np.uint8]
    assert halves.inspect(*arrays).plan()["kernel"].startswith("kgen_halves_")
