"""Times first calls, which compile: a flat kernel beside CuPy's, then each kernel of manifests."""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

import torch
from calls import Arrays, Call, Operand, read_manifest
from engines import Run, with_cupy, with_kgen

import kgen

ROUNDS = 15


def milliseconds(run: Run) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    run()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1e3


def compare_flat() -> None:
    """The first round, which also opens NVRTC, is left out."""
    inputs = [Operand.parse(f"{name}=f32[32,32]", name) for name in "akb"]
    output = Operand.parse("f32[32,32]", "y")
    rounds = []
    for i in range(ROUNDS + 1):
        arrays = Arrays(Call("flat", None, f"y = a * k + b + {i + 1}.5f", inputs, [output]))
        rounds.append((milliseconds(with_kgen(arrays)), milliseconds(with_cupy(arrays))))
    ours, theirs = (statistics.median(column) for column in zip(*rounds[1:], strict=True))
    print(f"new flat kernel: kgen {ours:.1f} ms, CuPy {theirs:.1f} ms, {ours / theirs:.2f}x")


def time_manifests(paths: list[Path]) -> None:
    first_calls = []
    for call in (call for path in paths for call in read_manifest(path)):
        run = with_kgen(Arrays(call, random=False))
        compiled = kgen.stats()["compiled"]
        elapsed = milliseconds(run)
        if kgen.stats()["compiled"] != compiled:
            first_calls.append((elapsed, call.name))
    first_calls.sort(reverse=True)
    print(f"{len(first_calls)} kernels: median {first_calls[len(first_calls) // 2][0]:.0f} ms")
    for elapsed, name in first_calls[:8]:
        print(f"{elapsed:6.0f} ms  {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifests", type=Path, nargs="*")
    manifests = parser.parse_args().manifests
    with tempfile.TemporaryDirectory() as folder:
        for name in ("KGEN_CACHE_DIR", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH"):
            os.environ[name] = f"{folder}/{name}"
        print(torch.cuda.get_device_name())
        compare_flat()
        if manifests:
            time_manifests(manifests)


if __name__ == "__main__":
    main()
