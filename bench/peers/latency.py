"""Times a manifest's small calls in kgen, PyTorch eager and torch.compile.

Each is timed replayed in a CUDA graph, queued from Python, and on the host alone.
"""

import argparse
import json
import statistics
import sys
import time
from pathlib import Path

import torch
from bandwidth import compile_in_parallel, median_seconds
from calls import Arrays, read_manifest
from engines import PEERS, Run, kgen_is_right, with_kgen

ENGINES = {"kgen": with_kgen, **{peer: PEERS[peer] for peer in ("torch.compile", "PyTorch eager")}}
CALLS = 50  # In a graph, or in a round on the host. The GPU's queue never fills.
ROUNDS = 21


def graph_seconds(run: Run) -> float:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(CALLS):
            run()
    return median_seconds(graph.replay, calls=10) / CALLS


def host_seconds(run: Run) -> float:
    samples = []
    for _ in range(ROUNDS):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(CALLS):
            run()
        samples.append((time.perf_counter() - start) / CALLS)
    return statistics.median(samples)


def measure(run: Run) -> dict[str, float]:
    """The first measurement compiles, so the capture need not."""
    queued = median_seconds(run, calls=200)
    return {"graph": graph_seconds(run), "queued": queued, "host": host_seconds(run)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--out", type=Path, default=Path("build/bench"))
    arguments = parser.parse_args()
    calls = read_manifest(arguments.manifest)
    compile_in_parallel(calls, ["torch.compile"])

    print(f"{torch.cuda.get_device_name()}; us a call: in a graph, queued, on the host")
    print(" " * 16 + "".join(f"{engine:>22}" for engine in ENGINES))
    times = {}
    wrong = []
    for call in calls:
        arrays = Arrays(call)
        if not kgen_is_right(arrays):
            wrong.append(call.name)
        times[call.name] = {name: measure(engine(arrays)) for name, engine in ENGINES.items()}
        cells = ("".join(f"{t * 1e6:7.2f}" for t in x.values()) for x in times[call.name].values())
        print(f"{call.name:<16}", *cells, flush=True)
    arguments.out.mkdir(parents=True, exist_ok=True)
    (arguments.out / f"{arguments.manifest.stem}.json").write_text(json.dumps(times, indent=1))
    if wrong:
        sys.exit(f"kgen's result is wrong: {', '.join(wrong)}")


if __name__ == "__main__":
    main()
