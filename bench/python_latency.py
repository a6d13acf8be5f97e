"""Host time of a repeated small call from Python, beside PyTorch's and CuPy's own. Needs a GPU."""

import statistics
import time
from collections.abc import Callable

import cupy
import torch

import kgen

ROUNDS = 41
CALLS = 500  # Few enough that the GPU's queue never fills.


def compare(calls: dict[str, Callable[[], object]], target: float) -> None:
    """Prints each call's median time, and its ratio to the first. The calls take turns."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(ROUNDS):
        for name, call in calls.items():
            call()
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(CALLS):
                call()
            times[name].append((time.perf_counter() - start) / CALLS)
    medians = {name: statistics.median(samples) for name, samples in times.items()}
    baseline = next(iter(medians.values()))
    for name, seconds in medians.items():
        print(f"{name:<44}{seconds * 1e6:6.2f} us{seconds / baseline:6.2f}x")
    print(f"target: at most {target}x\n")


def main() -> None:
    print(f"{torch.cuda.get_device_name()}, 32x32 f32\n")
    axpb = kgen.Elementwise("y = a * k + b", inputs=["a", "k", "b"], outputs=["y"])
    add = kgen.ops.add

    a, b, y = (torch.randn(32, 32, device="cuda") for _ in range(3))
    compare(
        {
            "torch.add(a, b, out=y)": lambda: torch.add(a, b, out=y),
            "kgen.ops.add on PyTorch tensors": lambda: add(a, b, out=y),
            "kgen y = a * k + b on PyTorch tensors": lambda: axpb(a, 2.0, b, out=y),
        },
        target=1.0,
    )
    prepared = add.prepare(a, b)
    compare(
        {
            "torch.add(a, b)": lambda: torch.add(a, b),
            "kgen.ops.add(a, b)": lambda: add(a, b),
            "kgen y = a * k + b": lambda: axpb(a, 2.0, b),
            "kgen.ops.add, prepared": lambda: prepared(a, b),
            "the same, launched on addresses": lambda: prepared.launch(
                a.data_ptr(), b.data_ptr(), y.data_ptr()
            ),
        },
        target=1.0,
    )

    c, d, z = (cupy.from_dlpack(tensor) for tensor in (a, b, y))
    own = cupy.ElementwiseKernel("float32 a, float32 k, float32 b", "float32 y", "y = a * k + b")
    compare(
        {
            "cupy.ElementwiseKernel y = a * k + b": lambda: own(c, 2.0, d, z),
            "kgen y = a * k + b on CuPy arrays": lambda: axpb(c, 2.0, d, out=z),
        },
        target=0.7,
    )


if __name__ == "__main__":
    main()
