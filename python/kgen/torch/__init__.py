"""kgen in PyTorch: operations as differentiable operators, and a back end for torch.compile."""

import torch
from torch._dynamo import register_backend

from kgen.torch._backend import backend, report
from kgen.torch._op import op

__all__ = ["backend", "op", "report"]

# Where kgen is installed, PyTorch knows the name from its entry point, and refuses it twice.
if "kgen" not in torch.compiler.list_backends():
    register_backend(backend, name="kgen")
