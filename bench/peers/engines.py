"""Each engine turns a call into a function that runs it once, as its own users would write it."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import cupy
import reductions
import torch
import torch._inductor.config
from calls import Arrays, Call

import kgen

Run = Callable[[], object]


def torch_function(call: Call, widen: bool) -> Callable[..., torch.Tensor]:
    """The call in PyTorch. With `widen`, small floats are computed in f32, as kgen does."""
    names = [operand.name for operand in call.inputs]
    if call.expr is None:
        body = names[0] if call.op == "copy" else f"{call.op}({', '.join(names)})"
    else:
        body = re.sub(r"(\d)f\b", r"\1", call.expr.split("=", 1)[1])
        body = re.sub(r"(.*)\?(.*):(.*)", r"where(\1,\2,\3)", body)
    formula = eval(f"lambda {', '.join(names)}: {body}", dict(vars(torch)))
    flips = [operand.flipped for operand in call.inputs]
    widened = [widen and x.value is None and x.dtype in ("f16", "bf16") for x in call.inputs]

    def function(*inputs: Any) -> torch.Tensor:
        inputs = tuple(x.flip(axes) if axes else x for x, axes in zip(inputs, flips, strict=True))
        return formula(*(x.float() if w else x for x, w in zip(inputs, widened, strict=True)))

    return function


def with_kgen(arrays: Arrays) -> Run:
    call = arrays.call
    inputs, outputs = arrays.views("cupy" if any(x.flipped for x in call.inputs) else "torch")
    for i, operand in enumerate(call.inputs):
        if operand.value is not None:
            number = operand.value if operand.torch_dtype.is_floating_point else int(operand.value)
            inputs[i] = kgen.scalar(number, operand.dtype)
    out = outputs if len(outputs) > 1 else outputs[0]
    if call.op is not None:
        return partial(getattr(kgen.ops, call.op), *inputs, out=out)
    names = ([operand.name for operand in side] for side in (call.inputs, call.outputs))
    operation = kgen.Elementwise(call.expr, *names, axis=call.axes or ...)
    return partial(operation, *inputs, out=out)


def with_cupy(arrays: Arrays) -> Run:
    call = arrays.call
    inputs, (output,) = arrays.views("cupy")
    if call.op == "copy":
        return partial(cupy.copyto, output, inputs[0], casting="unsafe")
    if call.op is not None:
        return partial(getattr(cupy, call.op), *inputs, out=output)
    letters = "ABCDEFGH"
    parameters = ", ".join(f"{letters[i]} {x.name}_in" for i, x in enumerate(call.inputs))
    reads = "".join(
        f"{'float' if x.dtype in ('f16', 'bf16') else 'auto'} {x.name} = {x.name}_in;"
        for x in call.inputs
    )
    kernel = cupy.ElementwiseKernel(parameters, f"Z {call.outputs[0].name}", f"{reads}{call.expr}")
    return partial(kernel, *inputs, output)


def with_eager(arrays: Arrays) -> Run:
    call = arrays.call
    inputs, (output, *_) = arrays.views("torch")
    if call.axes:
        fused = reductions.fused_operator(call, inputs)
        return fused or partial(reductions.formula(call, working=None), *inputs)
    if call.op is not None and not any(x.flipped for x in call.inputs):
        if call.op == "copy":
            return partial(output.copy_, inputs[0])
        return partial(getattr(torch, call.op), *inputs, out=output)
    # The result stays where PyTorch puts it, which spares it a last copy.
    function = torch_function(call, widen=False)
    return lambda: function(*inputs).to(output.dtype)


def with_compile(arrays: Arrays) -> Run:
    inputs, (output, *_) = arrays.views("torch")
    # Compiled code is cached, but tuning is done anew: the cache is filled on a busy GPU.
    torch._inductor.config.autotune_local_cache = False
    torch._inductor.config.compile_threads = 1
    torch.compiler.reset()
    compiled = partial(torch.compile, dynamic=False, fullgraph=True)
    if arrays.call.axes:
        return partial(compiled(reductions.formula(arrays.call, torch.float32)), *inputs)
    function = torch_function(arrays.call, widen=True)

    def assign(target: torch.Tensor, *sources: Any) -> None:
        target.copy_(function(*sources))

    return partial(compiled(assign), output, *inputs)


def with_memcpy(arrays: Arrays) -> Run:
    source = torch.randint(256, (arrays.call.traffic() // 2,), dtype=torch.uint8, device="cuda")
    return partial(torch.empty_like(source).copy_, source)


PEERS = {"CuPy": with_cupy, "PyTorch eager": with_eager, "torch.compile": with_compile}


def peers_for(call: Call, peers: list[str]) -> list[str]:
    """CuPy's kernels cannot fuse reductions with what follows them."""
    return [peer for peer in peers if peer != "CuPy" or not call.axes]


def kgen_is_right(arrays: Arrays) -> bool:
    """Holds kgen's result against PyTorch's: equal for a copy, else within a few roundings."""
    inputs, outputs = arrays.views("torch")
    for storage in arrays.outputs:
        storage.view(torch.uint8).fill_(0x55)
    with_kgen(arrays)()
    if arrays.call.axes:
        exact = reductions.formula(arrays.call, torch.float64)(*inputs)
        return all(map(reductions.agrees, outputs, exact))
    (output,) = outputs
    expected = torch_function(arrays.call, widen=True)(*inputs).to(output.dtype)
    if arrays.call.op == "copy" or not output.is_floating_point():
        bits = getattr(torch, f"int{8 * output.element_size()}")
        return torch.equal(output.view(bits), expected.view(bits).expand(output.shape))
    tolerance = 4 * torch.finfo(output.dtype).eps
    return torch.allclose(output, expected.expand(output.shape), rtol=tolerance, atol=tolerance)
