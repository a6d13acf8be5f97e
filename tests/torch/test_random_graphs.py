"""Random graphs of views, moves, sums and writes. On integers, every result must be eager's."""

import random

import pytest
import torch
import torch.nn.functional as F
from comparing import EXACT, SWEEP, assert_same, compiled

from kgen.torch import _fuse

# Each has a tensor x, another tensor y, two of x's dimensions d and e, and a small number k.
MOVES = [
    "x + y",
    "x * 3 - y",
    "torch.where(x > y, x, y - k)",
    "x.clone()",
    "x.contiguous()",
    "x.transpose(d, e)",
    "x.transpose(d, e).reshape(x.shape)",
    "x.flatten(min(d, e), max(d, e))",
    "x.unflatten(d, (k + 1, -1))",
    "x.narrow(d, k, x.shape[d] - k)",
    "x.transpose(0, d)[k :: 2]",
    "x.select(d, k)",
    "x.unsqueeze(d).expand(*x.shape[:d], 2, *x.shape[d:])",
    "x.chunk(2, d)[1] * x.chunk(2, d)[0]",
    "x.unfold(d, 2, k + 1)",
    "x.diagonal(k, d, e)",
    "x.roll(k - 1, d)",
    "x.flip(d)",
    "x.repeat(2, *[1] * (x.dim() - 1))",
    "torch.cat([x, -y], d)",
    "torch.cat(x.chunk(2, d)[::-1], d)",
    "torch.stack([x, y, x], d)",
    "F.pad(x, (k, 1, 0, k), value=7)",
    "x.slice_scatter(y.narrow(d, k, 2), d, k, k + 2)",
    "x.sum(d)",
    "x - x.sum(d, keepdim=True)",
    "x.amax((d, e), keepdim=True) + y.amin(d, keepdim=True)",
    "x.argmax(d, keepdim=True) + y",
    "x.gather(d, y % x.shape[d])",
    "x.index_select(d, torch.arange(1, x.shape[d], device=x.device))",
    "x.scatter_add(d, y % x.shape[d], x)",
    "x.cumsum(d)",
    "a.add_(x)",
    "a.select(d, k).mul_(2)",
    "a.narrow(d, k, 2).copy_(x.narrow(d, 1, 2))",
]
SHAPE = (4, 6, 12)


def random_source(rng, length):
    """Tries moves in eager, and keeps those that are valid."""
    scope = {"torch": torch, "F": F, **dict(zip("ab", inputs_of(SHAPE, "cpu"), strict=True))}
    names, lines = ["a", "b"], []
    while len(lines) < length:
        x = rng.choice(names[-3:])
        rank = scope[x].dim()
        y = rng.choice([name for name in names if scope[name].shape == scope[x].shape])
        d, e, k = rng.randrange(rank), rng.randrange(rank), rng.randrange(3)
        line = (
            f"t{len(lines)} = (lambda x, y, d, e, k: {rng.choice(MOVES)})({x}, {y}, {d}, {e}, {k})"
        )
        try:
            exec(line, scope)
        except (RuntimeError, IndexError):
            continue
        result = scope[f"t{len(lines)}"]
        if 1 < result.numel() < 5000 and result.dim() < 6:
            names.append(f"t{len(lines)}")
            lines.append(line)
    outputs = dict.fromkeys([names[-1], *rng.sample(names[2:], 2)])
    return "\n    ".join(["def graph(a, b):", *lines, f"return {', '.join(outputs)},"])


def inputs_of(shape, device):
    generator = torch.Generator().manual_seed(sum(shape))
    a = torch.randint(-50, 50, shape, generator=generator)
    b = torch.randint(-50, 50, shape[::-1], generator=generator)
    return a.to(device), b.to(device).permute(2, 1, 0)


@pytest.mark.parametrize("seed", range(240 if SWEEP else 6))
def test_random_graph(seed, device, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(_fuse, "LARGE_CONCAT", 0)
    source = random_source(random.Random(seed), 10)
    print(source)
    scope = {"torch": torch, "F": F}
    exec(source, scope)
    is_dynamic = seed % 3 == 2
    fast = compiled(scope["graph"], dynamic=is_dynamic)
    for shape in [SHAPE, (10, 18, 24)] if is_dynamic else [SHAPE]:
        ours, eagers = inputs_of(shape, device), inputs_of(shape, device)
        try:
            expected = scope["graph"](*eagers)
        except (RuntimeError, IndexError):
            assert shape != SHAPE
            return
        assert_same((fast(*ours), ours), (expected, eagers), **EXACT)
