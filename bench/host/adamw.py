"""Times AdamW over 300 tensors of mixed sizes, in kgen and in PyTorch's fused optimiser.

python bench/host/adamw.py build/bin/kgen_adamw
"""

import argparse
import json
import math
import random
import statistics
import subprocess
import time

import torch

TENSORS = 300


def mixed_sizes(largest: int) -> list[int]:
    """Sizes spread evenly over the orders of magnitude from 16, odd ones included."""
    chance = random.Random(0)
    return [round(16 * (largest / 16) ** chance.random()) for _ in range(TENSORS)]


def run_torch(sizes: list[int], rounds: int, steps: int) -> tuple[float, float]:
    """The median seconds a step, and the first parameter at the end."""
    parameters = [torch.ones(size, device="cuda", requires_grad=True) for size in sizes]
    for parameter in parameters:
        parameter.grad = torch.full_like(parameter, 0.5)
    optimiser = torch.optim.AdamW(parameters, fused=True)
    seconds = []
    for _ in range(rounds):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(steps):
            optimiser.step()
        torch.cuda.synchronize()
        seconds.append((time.perf_counter() - start) / steps)
    return statistics.median(seconds), parameters[0][0].item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of kgen_adamw")
    program = parser.parse_args().program

    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print(f"{'largest':>10}{'elements':>12}{'kgen ms':>10}{'torch ms':>10}{'speed-up':>10}")
    for largest in (1 << 16, 1 << 22, 1 << 24):
        sizes = mixed_sizes(largest)
        ours = json.loads(subprocess.check_output([program, *map(str, sizes)]))
        seconds, parameter = run_torch(sizes, ours["rounds"], ours["steps"])
        if not math.isclose(ours["parameter"], parameter, rel_tol=1e-4):
            raise SystemExit(f"kgen reached {ours['parameter']}, PyTorch {parameter}")
        print(
            f"{largest:>10}{sum(sizes):>12}{ours['seconds'] * 1e3:>10.3f}"
            f"{seconds * 1e3:>10.3f}{seconds / ours['seconds']:>10.2f}"
        )


if __name__ == "__main__":
    main()
