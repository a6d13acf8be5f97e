"""Holds each op that the back end takes against eager, on PyTorch's own OpInfo samples."""

import re

import pytest
import torch
from comparing import SWEEP, assert_same
from torch.testing._internal.common_methods_invocations import SampleInput, op_db
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

import kgen.torch
from kgen.torch._lower import VIEWS
from kgen.torch._rules import RULES

ELEMENTWISE = """
    abs acos acosh add addcdiv addcmul asin asinh atan atan2 atanh bitwise_and bitwise_not
    bitwise_or bitwise_xor ceil clamp clamp_max clamp_min copysign cos cosh div.no_rounding_mode eq
    erf erfc exp exp2 expm1 fill floor ge gt hypot isinf isnan le lerp log log10 log1p log2
    logical_and logical_not logical_or logical_xor lt masked_fill maximum minimum mul nan_to_num ne
    neg pow reciprocal round rsqrt rsub sgn sigmoid sign sin sinh sqrt square sub tan tanh trunc
    where elu gelu hardsigmoid hardswish hardtanh leaky_relu mish relu silu softplus
    bitwise_left_shift bitwise_right_shift isneginf isposinf logsigmoid
""".split()  # noqa: SIM905
OTHERS = """
    __getitem__ all amax amin any arange argmax argmin bfloat16 cat clone constant_pad_nd diagonal
    expand flip full full_like gather index_add index_copy index_put index_select
    linalg.vector_norm log_softmax logsumexp max.reduction_with_dim mean min.reduction_with_dim
    new_full new_ones new_zeros ones ones_like permute prod repeat roll scalar_tensor scatter
    scatter_add select select_scatter slice slice_scatter softmax split split_with_sizes squeeze
    stack std sum t transpose tril triu unbind unfold unsqueeze var var_mean view zero_ zeros
    zeros_like batch_norm cross_entropy embedding glu group_norm layer_norm mse_loss nll_loss
    rms_norm binary_cross_entropy_with_logits huber_loss prelu smooth_l1_loss unsafe_split
""".split()  # noqa: SIM905
# These have no OpInfo of their own, or cannot give eager's values. test_backend.py has them.
TESTED_ELSEWHERE = """
    __lshift__ __rshift__ _unsafe_index _unsafe_view as_strided convert_element_type copy detach
    lift_fresh_copy native_dropout rand rand_like randn randn_like true_divide
""".split()  # noqa: SIM905

OP_INFOS = {re.sub(r"^nn\.functional\.", "", info.full_name): info for info in op_db}
DTYPES = [
    torch.float32,
    torch.bfloat16,
    torch.float16,
    torch.float64,
    torch.int64,
    torch.uint8,
    torch.bool,
]
TOLERANCES = {
    torch.float32: {"rtol": 1e-4, "atol": 1e-4},
    torch.float64: {"rtol": 1e-7, "atol": 1e-9},
    torch.float16: {"rtol": 1e-2, "atol": 1e-2},
    torch.bfloat16: {"rtol": 5e-2, "atol": 5e-2},
}


class Case:
    """One sample of one op, as a function of its tensors."""

    def __init__(self, name, sample):
        self.name, self.summary = name, f"{name} of {sample.summary()}"
        self.leaves, self.spec = tree_flatten((sample.input, sample.args, sample.kwargs))
        self.tensors = [leaf for leaf in self.leaves if isinstance(leaf, torch.Tensor)]

    def __call__(self, tensors):
        tensors = iter(tensors)
        leaves = [next(tensors) if isinstance(x, torch.Tensor) else x for x in self.leaves]
        first, args, kwargs = tree_unflatten(leaves, self.spec)
        results = tree_leaves(OP_INFOS[self.name].op(first, *args, **kwargs))
        # AOTAutograd would make a view of an input by itself.
        return [2 * y for y in results] if self.name in VIEWS else results

    def copies(self):
        return [x.detach().clone().requires_grad_(x.requires_grad) for x in self.tensors]

    def example_results(self):
        return self([x.detach().clone() for x in self.tensors])

    def has_mask(self):
        """Tracing refuses the shapes that indexing with one gives."""
        is_indexing = self.name in ("__getitem__", "index_put")
        return is_indexing and any(x.dtype in (torch.bool, torch.uint8) for x in self.tensors[1:])

    def richness(self):
        sizes = [x.numel() for x in self.tensors + self.example_results()]
        has_step = "slice" in self.name and len(self.leaves) > 4 and self.leaves[-1] != 1
        is_trivial = self.name.startswith("arg") and sizes[0] == sizes[-1]
        rank = max((sum(size > 1 for size in x.shape) for x in self.tensors), default=0)
        devices = {x.device for x in self.tensors + self.example_results()}
        is_taken = all(sizes) and not has_step and not is_trivial and len(devices) == 1
        return is_taken, min(rank, 2), len(self.leaves), -abs(sum(sizes) - 400)


def cases_of(name, device, dtype):
    info = OP_INFOS[name]
    has_gradient = info.supports_autograd and dtype in (torch.float32, torch.float64)
    samples = info.sample_inputs(device, dtype, requires_grad=has_gradient)
    cases = [Case(name, sample) for sample in samples if not sample.kwargs.get("sparse")]
    return [case for case in cases if not case.has_mask()]


class Batch(torch.nn.Module):
    """All the cases in one graph. If there is a mask, they all read it, and so share kernels."""

    def __init__(self, cases, mask=None):
        super().__init__()
        self.cases, self.mask = cases, mask

    def forward(self, mask, *tensors):
        tensors, results = iter(tensors), []
        for case in self.cases:
            results += case([next(tensors) for _ in case.tensors])
        return [y if self.mask is None else y.masked_fill(mask, 0) for y in results]

    def results(self, compile):
        """A list for each case: its outputs, and then the gradients."""
        copies = [case.copies() for case in self.cases]
        inputs = [torch.empty(0) if self.mask is None else self.mask, *tree_leaves(copies)]
        outputs = (kgen.torch.backend(self, inputs) if compile else self)(*inputs)
        if differentiable := [y for y in outputs if y.requires_grad]:
            torch.manual_seed(0)
            gradients = [torch.randn(y.shape, dtype=y.dtype).to(y.device) for y in differentiable]
            torch.autograd.backward(differentiable, gradients)
        outputs = iter(outputs)
        return [
            ([next(outputs) for _ in case.example_results()], [x.grad for x in tensors])
            for case, tensors in zip(self.cases, copies, strict=True)
        ]

    def check(self, dtype):
        failures = []
        tolerances = TOLERANCES.get(dtype, TOLERANCES[torch.float32])
        for case, ours, eager in zip(self.cases, *map(self.results, (True, False)), strict=True):
            try:
                assert_same(ours[0], eager[0], **tolerances)
                torch.testing.assert_close(ours[1], eager[1], equal_nan=True, **tolerances)
            except AssertionError as failure:
                failures.append(f"{case.summary}: {failure}")
        assert not failures, "\n".join(failures)


def richest_case(name, device, dtype=None):
    dtype = dtype or (torch.int32 if name.startswith("bitwise") else torch.float32)
    return max(cases_of(name, device, dtype), key=Case.richness)


def integer_divisions(device):
    """The back end takes these only with a constant divisor, which no sample has."""
    for name in ("floor_divide", "fmod", "remainder", "div.trunc_rounding"):
        sample = max(
            OP_INFOS[name].sample_inputs(device, torch.int32), key=lambda s: s.input.numel()
        )
        yield Case(name, SampleInput(sample.input, args=(3,), kwargs=sample.kwargs))


def flattened(case, length):
    tensors = [x.flatten() for x in torch.broadcast_tensors(*case.tensors)]
    case.tensors = [
        x.repeat(length)[:length].detach().requires_grad_(x.requires_grad) if old.dim() else old
        for x, old in zip(tensors, case.tensors, strict=True)
    ]
    return case


def test_a_sample_of_every_op(device):
    mask = torch.zeros(200, dtype=torch.bool, device=device)
    elementwise = [
        *(richest_case(name, device) for name in ELEMENTWISE),
        *integer_divisions(device),
    ]
    Batch([flattened(case, len(mask)) for case in elementwise], mask).check(torch.float32)
    Batch([richest_case(name, device) for name in OTHERS]).check(torch.float32)

    fused = {name.split(".")[1] for name in kgen.torch.report()["fused"]}
    taken = {name.partition(".")[0] for name in RULES} | VIEWS
    assert taken - fused - set(TESTED_ELSEWHERE) == set()


@pytest.mark.parametrize("dtype", DTYPES[1:] if SWEEP else [torch.bfloat16, torch.uint8], ids=str)
def test_elementwise_ops_on_other_dtypes(dtype, device):
    mask = torch.zeros(200, dtype=torch.bool, device=device)
    names = [name for name in ELEMENTWISE if OP_INFOS[name].supports_dtype(dtype, device)]
    cases = [flattened(richest_case(name, device, dtype), len(mask)) for name in names]
    Batch(cases, mask).check(dtype)


if SWEEP:

    @pytest.mark.parametrize("dtype", DTYPES, ids=str)
    @pytest.mark.parametrize("name", ELEMENTWISE + OTHERS)
    def test_all_samples(name, dtype, device):
        if not OP_INFOS[name].supports_dtype(dtype, device):
            pytest.skip("PyTorch lacks it")
        Batch(cases_of(name, device, dtype)[:40]).check(dtype)
