"""Whole models under torch.compile: kgen beside eager and Inductor. Needs transformers and timm.

Each model and back end has a process of its own, with empty caches. The processes compile at the
same time, and are then measured one by one.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
import workloads

BACKENDS = ("eager", "inductor", "kgen", "kgen_f32", "aot_eager")
CACHES = ("KGEN_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")

Figures = dict[str, Any]


class Worker:
    """One model and back end. Each public method is a stage, and returns what it measured."""

    def __init__(self, model: str, backend: str, tiny: bool, folder: str) -> None:
        os.environ.update({name: os.path.join(folder, name) for name in CACHES})
        self.backend, self.tiny = backend, tiny
        self.workload = workloads.build(model, tiny)
        self.compiled = self.workload.model
        if backend.startswith("kgen"):
            import kgen.torch  # noqa: F401

            options = {"keep_f32": backend == "kgen_f32"}
            self.compiled = torch.compile(self.compiled, backend="kgen", options=options)
        elif backend != "eager":
            self.compiled = torch.compile(self.compiled, backend=backend)

    def load_libraries(self) -> Figures:
        """An eager step, so that no first step pays for loading cuBLAS and cuDNN."""
        self._seconds(self.workload.step)
        self._release()
        return {}

    def first_step(self) -> Figures:
        figures: Figures = {"first_step_s": self._seconds(self._step)}
        self._release()
        return figures | self._kgen_figures()

    def many_lengths(self) -> Figures:
        """Llama, first at one length and then at others, as a server meets them."""
        ids = self.workload.inputs["ids"][:1]
        count = 4 if self.tiny else 200
        lengths = (2 + torch.randperm(ids.shape[1] - 1)[:count]).tolist()
        for length in lengths:
            self.workload.inputs["ids"] = ids[:, :length].clone()
            self._step()
        self._release()
        graphs = torch._dynamo.utils.counters["stats"]["unique_graphs"]
        return {"lengths": count, "graphs": graphs} | self._kgen_figures()

    def steps(self) -> Figures:
        """The median of 5 batches."""
        batch = 1 if self.tiny else 5
        self._step()
        times = [self._seconds(self._step, batch) for _ in range(1 if self.tiny else 5)]
        figures = {"step_ms": 1e3 * statistics.median(times)}
        if not self.tiny:
            self.workload.model.zero_grad()
            torch.cuda.reset_peak_memory_stats()
            start = time.perf_counter()
            self._step()
            figures["host_ms"] = 1e3 * (time.perf_counter() - start)
            figures["peak_mb"] = torch.cuda.max_memory_allocated() / 1e6
        self._release()
        return figures

    def errors(self) -> Figures:
        """Relative L2 errors against an eager run in f32."""
        expected = self.workload.in_f32().step()
        results = self._step()
        figures = {"output_error": _error(results[:1], expected[:1])}
        if len(results) > 1:
            figures["gradient_error"] = _error(results[1:], expected[1:])
        del expected, results
        self._release()
        return figures

    def profile(self) -> Figures:
        """Each kernel's name, launches and microseconds in one step."""
        kind = "CPU" if self.tiny else "CUDA"
        with torch.profiler.profile(
            activities=[getattr(torch.profiler.ProfilerActivity, kind)]
        ) as p:
            self._seconds(self._step)
        self._release()
        rows = [(e.key, e.count, e.self_device_time_total) for e in p.key_averages()]
        return {"profile": sorted(rows, key=lambda row: -row[2])}

    def _step(self) -> list[torch.Tensor]:
        return self.workload.step(self.compiled)

    def _seconds(self, step: Callable[[], Any], repeats: int = 1) -> float:
        synchronize = torch.cpu.synchronize if self.tiny else torch.cuda.synchronize
        synchronize()
        start = time.perf_counter()
        for _ in range(repeats):
            step()
        synchronize()
        return (time.perf_counter() - start) / repeats

    def _release(self) -> None:
        self.workload.model.zero_grad()
        torch.cuda.empty_cache()

    def _kgen_figures(self) -> Figures:
        if not self.backend.startswith("kgen"):
            return {}
        import kgen.torch

        return {"kernels": kgen.stats()["compiled"], "report": kgen.torch.report()}


def _error(results: list[torch.Tensor], expected: list[torch.Tensor]) -> float:
    differences = torch.stack([(a - b).norm() for a, b in zip(results, expected, strict=True)])
    return float(differences.norm() / torch.stack([b.norm() for b in expected]).norm())


_worker: Worker


def _start(*arguments: Any) -> None:
    global _worker
    _worker = Worker(*arguments)


def _run(stage: str) -> Figures:
    return getattr(_worker, stage)()


def measure(options: argparse.Namespace) -> dict[str, Figures]:
    """The figures for each "model/backend". One that fails is reported, and the others go on."""
    runs = {f"{m}/{b}": (m, b) for m in options.models for b in options.backends}
    lengths = {"lengths/kgen": ("llama", "kgen")} if "llama/kgen" in runs else {}
    figures: dict[str, Figures] = {name: {} for name in runs | lengths}
    with ExitStack() as stack:
        spawn = multiprocessing.get_context("spawn")
        pools = {}
        for name, run in (runs | lengths).items():
            setup = (
                *run,
                options.tiny,
                stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)),
            )
            pools[name] = stack.enter_context(ProcessPoolExecutor(1, spawn, _start, setup))

        def together(stages: dict[str, str]) -> None:
            healthy = [name for name in stages if "failure" not in figures[name]]
            for name, future in [(n, pools[n].submit(_run, stages[n])) for n in healthy]:
                if failure := future.exception():
                    figures[name]["failure"] = f"{stages[name]}: {failure.__cause__ or failure}"
                    print(f"{name} failed in {figures[name]['failure']}", flush=True)
                else:
                    figures[name] |= future.result()

        together(dict.fromkeys(figures, "load_libraries"))
        together(dict.fromkeys(runs, "first_step") | dict.fromkeys(lengths, "many_lengths"))
        for stage in ["steps", "errors"] + ["profile"] * options.profile:
            for name in runs:
                together({name: stage})
        for pool in pools.values():
            pool.shutdown(wait=False)
    return figures


def show(figures: dict[str, Figures], models: list[str]) -> None:
    columns = ["first_step_s", "step_ms", "host_ms", "peak_mb", "output_error", "gradient_error"]
    print(f"{'':20}" + "".join(f"{column:>16}" for column in [*columns, "kernels"]))
    for name, row in figures.items():
        cells = [f"{row[c]:.4g}" if c in row else "-" for c in [*columns, "kernels"]]
        print(f"{name:20}" + "".join(f"{cell:>16}" for cell in cells))

    print(f"\n{'':44}" + "".join(f"{model:>10}" for model in [*models, "geomean"]))
    for title, figure, top, bottom in [
        ("First step, kgen's over Inductor's", "first_step_s", "kgen", "inductor"),
        ("Speed, kgen's over Inductor's", "step_ms", "inductor", "kgen"),
        ("Speed, kgen's over eager's", "step_ms", "eager", "kgen"),
        ("Peak memory, kgen's over Inductor's", "peak_mb", "kgen", "inductor"),
        ("Output's error, kgen's over eager's", "output_error", "kgen", "eager"),
        ("Gradients' error, kgen's over eager's", "gradient_error", "kgen", "eager"),
    ]:
        pairs = [[figures.get(f"{m}/{b}", {}).get(figure) for b in (top, bottom)] for m in models]
        ratios = [a / b if a and b else None for a, b in pairs]
        if known := [ratio for ratio in ratios if ratio]:
            cells = [f"{r:.2f}" if r else "-" for r in [*ratios, statistics.geometric_mean(known)]]
            print(f"{title:44}" + "".join(f"{cell:>10}" for cell in cells))

    if "lengths" in (row := figures.get("lengths/kgen", {})):
        print("\nLlama over {lengths} lengths: {kernels} kernels, {graphs} graphs".format(**row))
    for name, row in figures.items():
        if "profile" in row:
            print(f"\n{name}: {sum(us for _, _, us in row['profile']):.0f} us on the GPU")
            for kernel, launches, microseconds in row["profile"][:15]:
                print(f"{microseconds:9.0f} us {launches:5} x  {kernel[:90]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    models = list(workloads.MODELS)
    parser.add_argument("--models", nargs="+", choices=models, default=models)
    parser.add_argument("--backends", nargs="+", choices=BACKENDS, default=BACKENDS[:3])
    parser.add_argument("--tiny", action="store_true", help="tiny models on the CPU, as a check")
    parser.add_argument("--profile", action="store_true", help="also time each kernel")
    parser.add_argument("--json", type=Path, help="write all the figures to this file")
    options = parser.parse_args()

    figures = measure(options)
    if options.json:
        options.json.write_text(json.dumps(figures, indent=1))
    show(figures, options.models)
    raise SystemExit(any("failure" in row for row in figures.values()))


if __name__ == "__main__":
    main()
