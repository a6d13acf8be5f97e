"""Times gathers, scatters and dropout in kgen, PyTorch eager and torch.compile, and checks them.

Each engine is replayed from a CUDA graph, so only its GPU time counts. Without a GPU, the results
are checked at small sizes and nothing is timed.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor

import kgen

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
FP8 = torch.float8_e4m3fn
SCALE = 0.7
CALLS = 10  # In a graph.
BATCHES = 5
SETTLE_SECONDS = 0.3  # A capture frees PyTorch's cached memory, which slows the GPU for a while.


@dataclass
class Case:
    """Both functions take the arrays. They return their result, or else update the first array."""

    arrays: tuple[Tensor, ...]
    with_kgen: Callable[..., object]
    with_torch: Callable[..., object]
    traffic: int  # Bytes: each element that is reached, once.
    tolerance: float = 0
    check: Callable[..., bool] | None = None  # Of kgen's result, if PyTorch's is bound to differ.


def rows(count: int) -> int:
    return count if DEVICE == "cuda" else max(count // 4096, 8)


def normal(*shape: int, dtype: torch.dtype = torch.bfloat16) -> Tensor:
    return torch.randn(shape, device=DEVICE, dtype=torch.bfloat16).to(dtype)


def distinct(count: int, below: int) -> Tensor:
    return torch.randperm(below, device=DEVICE)[:count].clone()


def embedding(count: int, vocabulary: int, width: int) -> Case:
    table, ids = normal(rows(vocabulary), width), distinct(rows(count), rows(vocabulary))
    gather = kgen.Elementwise("y = table[id]", ["table[]", "id"], ["y"])
    return Case(
        (table, ids),
        lambda table, ids: gather(table, ids[:, None]),
        lambda table, ids: torch.nn.functional.embedding(ids, table),
        2 * rows(count) * width * 2 + ids.nbytes,
    )


def paged_cache() -> tuple[Tensor, Tensor]:
    return normal(rows(400_000), 8, 128, dtype=FP8), distinct(rows(131_072), rows(400_000))


def kv_write() -> Case:
    cache, slots = paged_cache()
    k = normal(len(slots), 8, 128)
    write = kgen.Elementwise("if (slot >= 0) cache[slot] = k / s", ["slot", "k", "s"], ["cache[]"])

    def with_torch(cache: Tensor, slots: Tensor, k: Tensor) -> None:
        cache[slots] = (k.float() / SCALE).to(FP8)

    return Case(
        (cache, slots, k),
        lambda cache, slots, k: write(slots[:, None, None], k, SCALE, out=cache),
        with_torch,
        3 * k.numel() + slots.nbytes,
        tolerance=1 / 8,  # PyTorch multiplies by the reciprocal, which can round the other way.
    )


def kv_read() -> Case:
    cache, slots = paged_cache()
    read = kgen.Elementwise(
        "k = cache[slot] * s", ["cache[]", "slot", "s"], ["k"], out_dtype="bf16"
    )
    return Case(
        (cache, slots),
        lambda cache, slots: read(cache, slots[:, None, None], SCALE),
        lambda cache, slots: (cache[slots].float() * SCALE).bfloat16(),
        3 * len(slots) * 1024 + slots.nbytes,
    )


def moe_combine() -> Case:
    x = normal(rows(65_536), 2048)
    i, w = distinct(len(x), len(x)).view(-1, 8), normal(len(x) // 8, 8, 1)
    combine = kgen.Reduction("y = sum(x[i] * w)", ["x[]", "i", "w"], ["y"], axis=1)
    return Case(
        (x, i, w),
        lambda x, i, w: combine(x, i[:, :, None], w),
        lambda x, i, w: (x[i].float() * w).sum(1).bfloat16(),
        x.nbytes * 9 // 8 + i.nbytes + w.nbytes,
        tolerance=1 / 128,
    )


def index_add() -> Case:
    y, x = (normal(rows(count), 1024, dtype=torch.float32) for count in (50_000, 65_536))
    i = torch.randint(len(y), (len(x),), device=DEVICE)
    add = kgen.Elementwise("y[i] += x", ["i", "x"], ["y[]"])
    return Case(
        (y, i, x),
        lambda y, i, x: add(i[:, None], x, out=y),
        lambda y, i, x: y.index_add_(0, i, x),
        x.nbytes + i.nbytes + 2 * len(i.unique()) * y[0].nbytes,
        tolerance=1e-5,
    )


def take_along_rows() -> Case:
    x = normal(rows(65_536), 512)
    i = torch.rand(x.shape, device=DEVICE).argsort(1)
    return Case(
        (x, i), kgen.ops.take_along_axis, lambda x, i: x.gather(1, i), 2 * x.nbytes + i.nbytes
    )


def dropout() -> Case:
    x = normal(rows(32_768), 4096)
    drop = kgen.Elementwise(
        "const bool keep = uniform(seed, index) >= p; mask = keep; y = keep ? x * scale : 0",
        ["x", "seed", "p", "scale"],
        ["y", "mask"],
        out_dtype=("bf16", "bool"),
    )

    def check(y: Tensor, mask: Tensor) -> bool:
        kept = torch.equal(y, (x.float() * mask * 1.25).bfloat16())
        return kept and abs(mask.float().mean().item() - 0.8) < 0.01

    return Case(
        (x,),
        lambda x: drop(x, 1, 0.2, 1.25),
        lambda x: torch.native_dropout(x, 0.2, True),
        5 * x.numel(),
        check=check,
    )


def rope_kv_write() -> Case:
    """A decoding step's 32 tokens: q is rotated, k is rotated and stored, and v is stored."""
    cache = normal(rows(400_000), 2, 8, 2, 64, dtype=FP8)  # Slot, k or v, head, half, frequency.
    angles = normal(8192, 64, dtype=torch.float32)
    q, k, v = normal(32, 8, 4, 2, 64), normal(32, 8, 2, 64), normal(32, 8, 2, 64)
    slots, positions = distinct(32, len(cache)), distinct(32, 8192)
    fused = kgen.Elementwise(
        """const float c = cosine[at], s = sine[at];
        y1 = q1 * c - q2 * s; y2 = q2 * c + q1 * s;
        if (slot >= 0 && coord(2) == 0) {
          cache[slot][0][0] = (k1 * c - k2 * s) * scale; cache[slot][1][0] = v1 * scale;
          cache[slot][0][1] = (k2 * c + k1 * s) * scale; cache[slot][1][1] = v2 * scale;
        }""",
        ["q1", "q2", "k1", "k2", "v1", "v2", "cosine[]", "sine[]", "at", "slot", "scale"],
        ["y1", "y2", "cache[][][]"],
    )

    def with_kgen(cache: Tensor, q: Tensor, k: Tensor, v: Tensor, *rest: Tensor) -> object:
        cos, sin, positions, slots = rest
        y = torch.empty_like(q)
        halves = (half for x in (q, k[:, :, None], v[:, :, None]) for half in x.unbind(3))
        subscripts = (x[:, None, None, None] for x in (positions, slots))
        out = (*y.unbind(3), cache.transpose(2, 3)[:, :, :, :, None])
        fused(*halves, cos, sin, *subscripts, SCALE, out=out)
        return y

    def with_torch(cache: Tensor, q: Tensor, k: Tensor, v: Tensor, *rest: Tensor) -> object:
        cos, sin, positions, slots = rest

        def rotate(x: Tensor) -> Tensor:
            c, s = (t[positions].view(32, *[1] * (x.dim() - 3), 64) for t in (cos, sin))
            x1, x2 = x.float().unbind(-2)
            return torch.stack([x1 * c - x2 * s, x2 * c + x1 * s], -2)

        cache[slots] = (torch.stack([rotate(k), v.float()], 1) * SCALE).to(FP8)
        return rotate(q).bfloat16()

    arrays = (cache, q, k, v, angles.cos(), angles.sin(), positions, slots)
    return Case(arrays, with_kgen, with_torch, 2 * q.nbytes + 3 * k.nbytes, tolerance=1 / 8)


CASES: dict[str, Callable[[], Case]] = {
    "embedding_long": partial(embedding, 32_768, 128_256, 4096),
    "embedding_short": partial(embedding, 2_000_000, 8_000_000, 64),
    "kv_write_fp8": kv_write,
    "kv_read_fp8": kv_read,
    "moe_combine": moe_combine,
    "index_add": index_add,
    "take_along_rows": take_along_rows,
    "dropout": dropout,
    "rope_kv_write_32": rope_kv_write,
}


def kgen_is_right(case: Case) -> bool:
    if case.check is not None:
        return case.check(*case.with_kgen(*case.arrays))  # type: ignore[misc]
    results = []
    for function in (case.with_kgen, case.with_torch):
        first = case.arrays[0].clone()
        result = function(first, *case.arrays[1:])
        results.append((first, result if isinstance(result, Tensor) else first))
    return all(
        torch.allclose(a.float(), b.float(), case.tolerance, case.tolerance / 16)
        for a, b in zip(*results, strict=True)
    )


def graph_seconds(run: Callable[[], object]) -> float:
    run()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(CALLS):
            run()
    time.sleep(SETTLE_SECONDS)
    graph.replay()
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(BATCHES + 1)]
    for mark in marks:
        graph.replay()
        mark.record()
    torch.cuda.synchronize()
    return statistics.median(a.elapsed_time(b) for a, b in pairwise(marks)) / 1e3 / CALLS


def measure(case: Case) -> dict[str, float]:
    source = normal(case.traffic // 4)
    functions = {
        "kgen": case.with_kgen,
        "PyTorch eager": case.with_torch,
        "torch.compile": torch.compile(case.with_torch, dynamic=False),
    }
    times = {name: graph_seconds(partial(run, *case.arrays)) for name, run in functions.items()}
    # In a graph, a memcpy may go to a copy engine, which is slower. So it is queued as it is.
    target = torch.empty_like(source)
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    for mark in (start, end):
        for _ in range(CALLS * BATCHES):
            target.copy_(source)
        mark.record()
    end.synchronize()
    return times | {"memcpy": start.elapsed_time(end) / 1e3 / CALLS / BATCHES}


def fill_caches(name: str) -> None:
    case = CASES[name]()
    case.with_kgen(*case.arrays)
    torch.compile(case.with_torch, dynamic=False)(*case.arrays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(CASES)}; by default all")
    parser.add_argument("--out", type=Path, default=Path("build/bench"))
    arguments = parser.parse_args()
    names = arguments.names or list(CASES)
    if DEVICE == "cuda":
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
        with multiprocessing.get_context("spawn").Pool(len(names)) as pool:
            pool.map(fill_caches, names)
        print(f"{torch.cuda.get_device_name()}; us a call, and share of memcpy")

    times, wrong = {}, []
    for name in names:
        case = CASES[name]()
        if not kgen_is_right(case):
            wrong.append(name)
        if DEVICE == "cuda":
            row = times[name] = measure(case)
            cells = (f"{key} {t * 1e6:7.1f} {row['memcpy'] / t:.2f}" for key, t in row.items())
            print(f"{name:<17}", *cells, sep="   ", flush=True)
    if times:
        arguments.out.mkdir(parents=True, exist_ok=True)
        (arguments.out / "indexed.json").write_text(json.dumps(times, indent=1))
    if wrong:
        sys.exit(f"kgen's result is wrong: {', '.join(wrong)}")
    print(f"kgen's results match on {DEVICE}")


if __name__ == "__main__":
    main()
