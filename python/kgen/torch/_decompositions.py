"""How ops are rewritten while a graph is traced, so that the partitioner sees their parts."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch._decomp import get_decompositions
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils.weak import WeakIdKeyDictionary

from kgen.torch._rules import opmath_of
from kgen.torch._sizes import is_expanded

aten = torch.ops.aten

# Those that PyTorch's own decompositions turn into ops that have rules.
FROM_PYTORCH = """
    _fused_rms_norm _fused_rms_norm_backward _log_softmax _native_batch_norm_legit
    _native_batch_norm_legit_functional _native_batch_norm_legit_no_training _prelu_kernel
    _prelu_kernel_backward _safe_softmax _softmax _softmax_backward_data
    _unsafe_masked_index_put_accumulate addcdiv addcmul binary_cross_entropy_with_logits
    cudnn_batch_norm cudnn_batch_norm_backward detach elu elu_backward embedding_dense_backward glu
    glu_backward hardsigmoid hardsigmoid_backward hardswish hardswish_backward hardtanh
    hardtanh_backward huber_loss huber_loss_backward index_add index_copy isneginf isposinf
    leaky_relu leaky_relu_backward lerp linalg_vector_norm log_sigmoid_backward log_sigmoid_forward
    logsumexp mish mish_backward mse_loss mse_loss_backward nan_to_num native_batch_norm
    native_batch_norm_backward native_dropout_backward native_group_norm native_group_norm_backward
    native_layer_norm native_layer_norm_backward nll_loss_forward smooth_l1_loss
    smooth_l1_loss_backward softplus softplus_backward tril triu unsafe_split
""".split()  # noqa: SIM905

# The ops whose _foreach_ forms optimizers use, and what each does to one tensor.
FOREACH: dict[str, Callable[..., torch.Tensor]] = {
    name: getattr(aten, name)
    for name in """
        abs add clamp_max clamp_min copy div lerp mul neg pow reciprocal rsqrt sign sqrt sub zero
    """.split()  # noqa: SIM905
} | {
    "addcdiv": lambda x, a, b, value=1: aten.addcdiv(x, a, b, value=value),
    "addcmul": lambda x, a, b, value=1: aten.addcmul(x, a, b, value=value),
    "maximum": aten.clamp_min,
    "minimum": aten.clamp_max,
}

# Ops that write to a copy of their first argument, which keeps its strides unless it is expanded.
WRITES_TO_COPY = (
    aten.copy.default,
    aten.diagonal_scatter.default,
    aten.select_scatter.default,
    aten.slice_scatter.default,
)

# cuBLAS's fast kernels need rows that are multiples of this many bytes.
MATMUL_ALIGNMENT = 16
# Padding pays if a product does this many multiplications for each element that it moves.
MIN_MATMUL_INTENSITY = 128

# For each traced result of nll_loss_backward, the sums of its rows.
_row_sums = WeakIdKeyDictionary()


@functools.cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    return {
        **get_decompositions([getattr(aten, name) for name in FROM_PYTORCH]),
        **dict(_foreach_decompositions()),
        **{op: functools.partial(_write_to_copy, op) for op in WRITES_TO_COPY},
        aten._log_softmax_backward_data.default: log_softmax_backward,
        aten.addmm.default: addmm,
        aten.convolution.default: convolution,
        aten.convolution_backward.default: convolution_backward,
        aten.mm.default: mm,
        aten.nll_loss_backward.default: nll_loss_backward,
    }


def _foreach_decompositions() -> Iterator[tuple[Any, Callable[..., Any]]]:
    """Left whole, each op of an optimizer's step would make a new copy of all the parameters."""
    for name, function in FOREACH.items():
        packet = getattr(aten, f"_foreach_{name}")
        for overload in packet.overloads():
            packs_scalars = name.startswith("addc") and overload == "Tensor"
            if not overload.endswith("out") and not packs_scalars:
                yield getattr(packet, overload), functools.partial(_for_each, function)


def _for_each(function: Callable[..., torch.Tensor], *args: Any, **kwargs: Any) -> Any:
    columns = [arg if isinstance(arg, list | tuple) else itertools.repeat(arg) for arg in args]
    return [function(*row, **kwargs) for row in zip(*columns, strict=False)]


def _write_to_copy(op: Callable[..., Any], base: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
    """Tracing would predict an expanded result, which cannot hold what is written."""
    if not is_expanded(base):
        return NotImplemented
    return op(base.clone(), *args, **kwargs)


def nll_loss_backward(
    gradient: torch.Tensor,
    scores: torch.Tensor,
    target: torch.Tensor,
    weight: torch.Tensor | None,
    reduction: int,
    ignore_index: int,
    total_weight: torch.Tensor,
) -> Any:
    """A comparison in place of PyTorch's scatter, so that it fuses with softmax's gradient."""
    is_counted = target != ignore_index
    if reduction == torch.nn._reduction.get_enum("mean"):
        gradient = gradient / total_weight
    if weight is not None:
        gradient = gradient * aten.index(weight, [torch.where(is_counted, target, 0).long()])
    at_target = torch.where(is_counted, -gradient, 0).unsqueeze(-1)
    classes = torch.arange(scores.shape[-1], device=scores.device)
    result = torch.where(classes == target.unsqueeze(-1), at_target, 0).view(scores.shape)
    _row_sums[result] = at_target
    return result


def log_softmax_backward(
    gradient: torch.Tensor, output: torch.Tensor, dim: int, dtype: torch.dtype
) -> torch.Tensor:
    """In a cross entropy, the gradient has one value in each row, and so needs no summing."""
    opmath = opmath_of(gradient.dtype)
    if gradient in _row_sums and dim in (-1, gradient.dim() - 1):
        sums = _row_sums[gradient].to(opmath)
    else:
        sums = gradient.sum(dim, keepdim=True, dtype=opmath)
    result = gradient.to(opmath) - output.to(opmath).exp() * sums
    return result.to(dtype).contiguous()


def uses_cuda_libraries(tensor: torch.Tensor) -> bool:
    """The rewrites below suit cuDNN and cuBLAS."""
    return bool(tensor.is_cuda)


def convolution(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None, *how: Any) -> Any:
    """cuDNN leaves the bias to a kernel of its own, so that may as well be a fused one."""
    if bias is None or not uses_cuda_libraries(x):
        return NotImplemented
    return aten.convolution(x, weight, None, *how) + bias.view(-1, *[1] * (x.dim() - 2))


def convolution_backward(gradient: torch.Tensor, x: torch.Tensor, *args: Any) -> Any:
    *how, (for_x, for_weight, for_bias) = args
    if not for_bias or not uses_cuda_libraries(x):
        return NotImplemented
    results = aten.convolution_backward(gradient, x, *how, [for_x, for_weight, False])
    return results[0], results[1], gradient.sum([0, *range(2, gradient.dim())])


def mm(a: torch.Tensor, b: torch.Tensor) -> Any:
    """Pads a large product with zeros if its rows are misaligned, as with GPT-2's 50,257 words."""
    m, k, n = _padding(a, b)
    if not (m or k or n):
        return NotImplemented
    return _cropped(aten.mm(_padded(a, m, k), _padded(b, k, n)), a, b)


def addmm(bias: torch.Tensor, a: torch.Tensor, b: torch.Tensor, **scales: float) -> Any:
    m, k, n = _padding(a, b)
    if not (m or k or n) or bias.shape != b.shape[1:]:
        return NotImplemented
    bias = aten.constant_pad_nd(bias, [0, n]) if n else bias
    return _cropped(aten.addmm(bias, _padded(a, m, k), _padded(b, k, n), **scales), a, b)


def _padding(a: torch.Tensor, b: torch.Tensor) -> Sequence[int]:
    """What to add to M, K and N: only a dimension that some matrix is contiguous along counts."""
    if not uses_cuda_libraries(a) or a.dtype not in (torch.float16, torch.bfloat16):
        return 0, 0, 0
    sizes = (*a.shape, b.shape[1])
    m, k, n = (size if isinstance(size, int) else size.node.hint or 0 for size in sizes)
    if m * k * n <= MIN_MATMUL_INTENSITY * (m * k + k * n + m * n):
        return 0, 0, 0
    matters = (_is_transposed(a), not _is_transposed(a) or _is_transposed(b), True)
    return [
        -size % (MATMUL_ALIGNMENT // a.dtype.itemsize) if counts and isinstance(size, int) else 0
        for size, counts in zip(sizes, matters, strict=True)
    ]


def _is_transposed(matrix: torch.Tensor) -> bool:
    return bool(statically_known_true(matrix.stride(0) == 1))


def _padded(matrix: torch.Tensor, rows: int, columns: int) -> torch.Tensor:
    if not (rows or columns):
        return matrix
    if _is_transposed(matrix):
        return aten.constant_pad_nd(matrix.t(), [0, rows, 0, columns]).t()
    return aten.constant_pad_nd(matrix, [0, columns, 0, rows])


def _cropped(product: torch.Tensor, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return product[: a.shape[0], : b.shape[1]].clone(memory_format=torch.contiguous_format)
