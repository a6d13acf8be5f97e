"""The main job through the installed package."""

import sys
from pathlib import Path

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
