"""The manual's promotion table and result dtypes, against NumPy and PyTorch."""

import contextlib
import itertools

import manual
import numpy as np
import pytest
from samples import DTYPES, FP8, INTEGERS, name_of


def test_pairs_in_the_array_api_promote_as_in_numpy() -> None:
    for family in (["bool"], INTEGERS, ["f32", "f64", "c64", "c128"]):
        for a, b in itertools.product(family, family):
            numpy = name_of(np.promote_types(DTYPES[a], DTYPES[b]))
            # NumPy's float for u64 with a signed integer is no part of the array API.
            refused = family is INTEGERS and numpy == "f64"
            assert manual.PROMOTION[a][b] == (manual.REFUSED if refused else numpy), (a, b)


def test_fp8_promotes_as_f32() -> None:
    for a, b in itertools.product(FP8, DTYPES):
        assert manual.PROMOTION[a][b] == manual.PROMOTION[b][a] == manual.PROMOTION["f32"][b]


def test_every_pair_that_pytorch_promotes() -> None:
    torch = pytest.importorskip("torch")
    theirs = {name: getattr(torch, dtype.name) for name, dtype in DTYPES.items() if name not in FP8}
    compared = 0
    for a, b in itertools.product(theirs, theirs):
        try:
            promoted = torch.promote_types(theirs[a], theirs[b])
        except RuntimeError:
            continue  # It has few rules for u16, u32 and u64.
        assert theirs[manual.PROMOTION[a][b]] == promoted, (a, b)
        compared += 1
    assert compared >= 12 * 12


def test_result_dtypes_where_pytorch_takes_the_call() -> None:
    torch = pytest.importorskip("torch")
    theirs = {name: getattr(torch, dtype.name) for name, dtype in DTYPES.items() if name not in FP8}
    renamed = {"equal": "eq", "bitwise_invert": "bitwise_not", "sign": "sgn"}
    compared = 0
    for builtin, dtype in itertools.product(manual.FUNCTIONS, theirs):
        name = renamed.get(builtin, builtin)
        function = getattr(torch, name, None) or getattr(torch.nn.functional, name, None)
        ours = manual.result_dtype(builtin, dtype)
        # Its square of bool is i64.
        if function is None or ours == manual.REFUSED or (builtin, dtype) == ("square", "bool"):
            continue
        with contextlib.suppress(RuntimeError, TypeError):
            result = function(*[torch.ones(1, dtype=theirs[dtype])] * manual.arity(builtin))
            assert result.dtype == theirs[ours], (builtin, dtype)
            compared += 1
    assert compared > 600
