"""Compile time of long and costly expressions, beside the same statements in a plain kernel.

It needs NVRTC but no GPU. Times are CPU seconds of `kgen warm`, less those of starting it.
"""

import argparse
import json
import os
import resource
import subprocess
import tempfile

PLAIN = """extern "C" __global__ void plain(const float* in, float* out, int count) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const float x = in[i];
  {statements}
  out[i] = t;
}}"""

SHAPE = "[4096,4096]"

# Each makes a manifest line of statements that compute `t` from `x`.
CALLS: dict[str, tuple[str, dict[str, object]]] = {
    "flat f32": ("{} y = t", {"in": [f"x=f32{SHAPE}"], "out": [f"y=f32{SHAPE}"]}),
    "flat fp8": ("{} y = t", {"in": [f"x=f8e4m3{SHAPE}"], "out": [f"y=f8e4m3{SHAPE}"]}),
    "strided": ("{} y = t", {"in": [f"x=bf16{SHAPE}:[4099,1]"], "out": [f"y=bf16{SHAPE}"]}),
    "transposed": ("{} y = t", {"in": [f"x=bf16{SHAPE}:[1,4096]"], "out": [f"y=bf16{SHAPE}"]}),
    "row sums": (
        "{} y = sum(t)",
        {"in": [f"x=bf16{SHAPE}"], "out": ["y=f32[4096,1]"], "axes": [1]},
    ),
    "gather": (
        "const float x = rows[i]; {} y = t",
        {"in": [f"rows[]=bf16{SHAPE}", "i=i64[4096,1]"], "out": [f"y=bf16{SHAPE}"]},
    ),
}


def chain(step: str, count: int) -> str:
    return "float t = x;\n" + "".join(f"t = {step.format(n)};\n" for n in range(count))


BODIES = {f"{count} statements": chain("t * x + {}.5f", count) for count in (100, 300, 3000)} | {
    f"{count} calls of sin": chain("sin(t)", count) for count in (2, 6, 30)
}


def cpu_seconds(kgen: str, manifest: str) -> float:
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    with tempfile.TemporaryDirectory() as cache:
        start = spent()
        subprocess.run(
            [kgen, "warm", "-", "--arch", "sm_90", "-j", "1"],
            input=manifest.encode(),
            env=os.environ | {"KGEN_CACHE_DIR": cache},
            capture_output=True,
            check=True,
        )
        return spent() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kgen", default="kgen", help="the program to run")
    kgen = parser.parse_args().kgen
    start_up = cpu_seconds(kgen, "")

    print(f"{'':<16}", *(f"{name:>10}" for name in ["plain", *CALLS]))
    for name, statements in BODIES.items():
        lines: list[dict[str, object]] = [{"source": PLAIN.format(statements=statements)}]
        lines += [{"expr": text.format(statements)} | call for text, call in CALLS.values()]
        times = (cpu_seconds(kgen, json.dumps(line)) - start_up for line in lines)
        print(f"{name:<16}", *(f"{seconds:10.2f}" for seconds in times), flush=True)


if __name__ == "__main__":
    main()
