"""The back end for torch.compile, and its report."""

import dataclasses
import functools
import logging
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition

from kgen.torch._decompositions import decompositions
from kgen.torch._fuse import fuse
from kgen.torch._lower import lower
from kgen.torch._program import Program
from kgen.torch._rules import Options

log = logging.getLogger("kgen.torch")


@dataclasses.dataclass
class _Totals:
    kernels: int = 0
    launches: int = 0
    fused: Counter[str] = dataclasses.field(default_factory=Counter)
    fallback: Counter[str] = dataclasses.field(default_factory=Counter)
    expressions: Counter[str] = dataclasses.field(default_factory=Counter)


_totals = _Totals()
_totals_lock = threading.Lock()


def report(*, reset: bool = False) -> dict[str, Any]:
    """What the back end has made of the graphs compiled so far, or since the last reset."""
    global _totals
    with _totals_lock:
        totals = {
            name: dict(total) if isinstance(total, Counter) else total
            for name, total in vars(_totals).items()
        }
        if reset:
            _totals = _Totals()
    return totals


def backend(
    module: torch.fx.GraphModule,
    example_inputs: Sequence[Any],
    *,
    options: Mapping[str, bool] | None = None,
    mode: str | None = None,
) -> Any:
    """What `torch.compile(..., backend="kgen")` calls for each graph."""
    known = [field.name for field in dataclasses.fields(Options)]
    if mode is not None:
        raise ValueError(f"the kgen back end has no mode {mode!r}; it has the options {known}")
    for name, setting in (options or {}).items():
        if name not in known or not isinstance(setting, bool):
            raise ValueError(
                f"the kgen back end has no option {name!r}: {setting!r}; "
                f"its options are {known}, each True or False"
            )
    return aot_autograd(
        fw_compiler=functools.partial(_compile, Options(**options or {})),
        decompositions=decompositions(),
        partition_fn=_partition,
        keep_inference_input_mutations=True,
    )(module, example_inputs)


def _partition(joint: torch.fx.GraphModule, *args: Any, **kwargs: Any) -> Any:
    """Cancels double transposes first, so that a layer's products share a padded gradient."""
    transpose = torch.ops.aten.t.default
    for pad in joint.graph.find_nodes(
        op="call_function", target=torch.ops.aten.constant_pad_nd.default
    ):
        source = pad.args[0]
        if source.target is transpose and source.args[0].target is transpose:
            pad.update_arg(0, source.args[0].args[0])
    return min_cut_rematerialization_partition(joint, *args, **kwargs)


def _compile(options: Options, module: torch.fx.GraphModule, _inputs: Any) -> Callable[..., Any]:
    graph = lower(module, options)
    program = Program(graph, fuse(graph))
    expressions = Counter(launch.expression for launch in program.launches)
    log.debug("a graph runs as:\n%s", program.source)
    with _totals_lock:
        _totals.kernels += len(expressions)
        _totals.launches += len(program.launches)
        _totals.fused += graph.fused
        _totals.fallback += graph.fallback
        _totals.expressions += expressions
    return program.function()
