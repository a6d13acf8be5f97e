"""Compares compiled functions with eager."""

import os

import torch
from torch.utils._pytree import tree_leaves

# Set it for many more samples, dtypes and random graphs, which take some minutes.
SWEEP = "KGEN_TEST_SWEEP" in os.environ
EXACT = {"rtol": 0, "atol": 0}


def compiled(function, **settings):
    return torch.compile(function, backend="kgen", fullgraph=True, **settings)


def significant_strides(tensor):
    pairs = zip(tensor.shape, tensor.stride(), strict=True)
    return [stride for size, stride in pairs if size > 1 and tensor.numel()]


def assert_same(actual, expected, **tolerances):
    """The values, dtypes and strides."""
    for a, b in zip(tree_leaves(actual), tree_leaves(expected), strict=True):
        allowed = tolerances if b.is_floating_point() else EXACT
        torch.testing.assert_close(a, b, equal_nan=True, **allowed)
        assert significant_strides(a) == significant_strides(b)


def assert_as_eager(function, *inputs, **tolerances):
    assert_same(compiled(function)(*inputs), function(*inputs), **tolerances)
