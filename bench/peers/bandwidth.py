"""Runs manifests through kgen, memcpy, CuPy, PyTorch eager and torch.compile, in one process.

Checks kgen's output, and writes a table, a chart and the times for each manifest.
"""

import argparse
import contextlib
import json
import multiprocessing
import os
import re
import statistics
import sys
from itertools import pairwise
from pathlib import Path

import report
import torch
from calls import Arrays, Call, read_manifest
from engines import PEERS, Run, kgen_is_right, peers_for, with_kgen, with_memcpy

BATCHES = 5
LARGE_BYTES = 32 << 20


def median_seconds(run: Run, calls: int) -> float:
    """By CUDA events, over batches of this many calls."""
    for _ in range(3):
        run()
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(BATCHES + 1)]
    marks[0].record()
    for mark in marks[1:]:
        for _ in range(calls):
            run()
        mark.record()
    torch.cuda.synchronize()
    return statistics.median(a.elapsed_time(b) for a, b in pairwise(marks)) / 1e3 / calls


def fill_caches(work: tuple[Call, list[str]]) -> None:
    """Has the engines compile a call. What fails here fails again, and is reported, when timed."""
    call, peers = work
    for engine in [with_kgen, *(PEERS[peer] for peer in peers_for(call, peers))]:
        with contextlib.suppress(Exception):
            engine(Arrays(call, random=False))()
    torch.cuda.empty_cache()


def compile_in_parallel(calls: list[Call], peers: list[str]) -> None:
    processes = min(os.cpu_count() or 1, 16, len(calls))
    with multiprocessing.get_context("spawn").Pool(processes) as pool:
        pool.map(fill_caches, [(call, peers) for call in calls], chunksize=1)


def measure(call: Call, peers: list[str], wrong: list[str]) -> dict[str, float]:
    arrays = Arrays(call)
    if not kgen_is_right(arrays):
        wrong.append(call.name)
    # Small calls go in longer batches, where the launch is what is timed.
    calls = 10 if call.traffic() >= LARGE_BYTES else 200
    times = {
        "kgen": median_seconds(with_kgen(arrays), calls),
        "memcpy": median_seconds(with_memcpy(arrays), calls),
    }
    for peer in peers_for(call, peers):
        try:
            times[peer] = median_seconds(PEERS[peer](arrays), calls)
        except Exception as error:
            print(f"{call.name}: {peer} failed: {str(error)[:200]}", file=sys.stderr)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifests", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, default=Path("build/bench"))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--only", default="", help="a regular expression for the calls' names")
    arguments = parser.parse_args()
    manifests = {
        path.stem: [call for call in read_manifest(path) if re.search(arguments.only, call.name)]
        for path in arguments.manifests
    }
    arguments.out.mkdir(parents=True, exist_ok=True)

    if "torch.compile" in arguments.peers:
        compile_in_parallel([c for calls in manifests.values() for c in calls], arguments.peers)

    wrong: list[str] = []
    for name, calls in manifests.items():
        times = {call.name: measure(call, arguments.peers, wrong) for call in calls}
        title = f"{name}.jsonl on {torch.cuda.get_device_name()}"
        text = f"{title}\n\n{report.table(times)}"
        print(text, flush=True)
        (arguments.out / f"{name}.md").write_text(text)
        (arguments.out / f"{name}.json").write_text(json.dumps(times, indent=1))
        report.chart(times, title, arguments.out / f"{name}.svg")
    if wrong:
        sys.exit(f"kgen's result is wrong: {', '.join(wrong)}")


if __name__ == "__main__":
    main()
