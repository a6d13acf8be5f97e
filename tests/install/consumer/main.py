"""The main job, and each way to prepare and ship it, through the installed package."""

import re
import sys
from importlib.metadata import entry_points
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import kgen

package = Path(kgen.__file__).parent
assert package.is_relative_to(sys.prefix)
assert (package / "py.typed").exists()
assert (package / "_kgen.pyi").exists()

x = np.arange(6, dtype="f4").reshape(3, 2).T
scale = kgen.Elementwise("y = a * x", inputs=["a", "x"], outputs=["y"])
assert scale(2.0, x).tolist() == [[0, 4, 8], [2, 6, 10]]
assert ".target sm_90" in scale.inspect(2.0, x, arch="sm_90").ptx()

kgen.compile_ahead(scale.manifest_line(2.0, x, order="K"), device="cpu").result()
compiled = kgen.stats()["compiled"]
y = scale.prepare(2.0, x, order="K")(a=3.0, x=x)
assert (y.tolist(), y.strides) == ([[0, 6, 12], [3, 9, 15]], x.strides)
assert kgen.stats()["compiled"] == compiled

spec = kgen.ArraySpec((2, 3), "f32", (1, 2))
scale.export(2.0, spec, arch="sm_90").save("from_python")
assert Path("from_python/0.cubin").read_bytes().startswith(b"\x7fELF")

line = scale.manifest_line(2.0, spec)
bundle = bytes(kgen.Bundle.build(line, "sm_90"))
kgen.configure(cache_dir="off", compile="deny", fallback="deny", bundles=[bundle])
kgen.compile_ahead(line, arch="sm_90").result()
assert kgen.stats()["bundle_hits"] == 1

# PyTorch finds the back end by this name.
assert entry_points(group="torch_dynamo_backends")["kgen"].value == "kgen.torch:backend"

# These need a GPU, so without one they must say so.
kgen.configure()
interface = {"version": 3, "shape": (0,), "typestr": "<f4", "data": (0, False)}
empty = SimpleNamespace(__cuda_array_interface__=interface)
try:
    assert kgen.fill(empty, 1.0) is empty
    assert kgen.Module('extern "C" __global__ void idle() {}').functions() == ["idle"]
except kgen.Unavailable as error:
    assert re.search("driver|GPU|cuda:0", str(error))
