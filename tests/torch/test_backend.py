import json
import re
import weakref
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from comparing import EXACT, assert_as_eager, assert_same, compiled
from torch._dynamo.testing import CompileCounterWithBackend
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils.checkpoint import checkpoint

import kgen
import kgen.torch
from kgen.torch import _decompositions, _fuse, report


@pytest.fixture
def randn(device):
    return lambda *shape, **settings: torch.randn(shape, device=device, **settings)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32], ids=str)
def test_a_chain_of_exact_ops_gives_eagers_bits(dtype, randn):
    def chain(x, y, count, scale):
        t = (x * 0.1234 + y) / 0.775 - 1.7
        t = (3.3 - t * t) / y + count + scale
        t = torch.where(t > 0.1, t * scale, -t / scale).clamp(-90.1, 90.1)
        return (t**3 + t**2).float() * 1.1, t.abs().to(torch.int32)

    x, y = randn(50, 100, dtype=dtype), randn(100, dtype=dtype)
    count = (randn(50, 1) * 20).long()
    assert_as_eager(chain, x, y, count, randn(), **EXACT)
    assert report()["launches"] == 1
    assert report()["fallback"] == {}


def test_keep_f32_rounds_only_at_casts_and_stores(randn):
    def chain(x, y):
        return (x + y) - x, (x.float() * 1.1).bfloat16().float()

    x, y = 100 * randn(999, dtype=torch.bfloat16), randn(999, dtype=torch.bfloat16)
    difference, cast = compiled(chain, options={"keep_f32": True})(x, y)
    assert_same(difference, ((x.float() + y) - x).bfloat16(), **EXACT)
    assert_same(cast, chain(x, y)[1], **EXACT)


def test_constants_and_internal_ops(device):
    aten, prims = torch.ops.aten, torch.ops.prims

    def function(x, small):
        constant = torch.tensor([3, -4, 5, 6], device=x.device).repeat(4)
        copied = torch.empty_like(x).copy_(small).detach()
        picked = aten._unsafe_view(aten._unsafe_index(x, [x]), [16])
        narrow = prims.convert_element_type(picked, torch.int8)
        shifted = (small >> 4) << x.abs(), aten.true_divide(x, 4)
        return x * constant + copied, small * narrow - 100, small < 300, shifted

    x = torch.arange(-8, 8, device=device)
    assert_as_eager(function, x, (x * 15).to(torch.int8), **EXACT)
    assert set(report()["fallback"]) <= {"aten.lt.Scalar", "aten.empty_like.default"}


def test_outputs_alias_as_in_eager(randn):
    def function(x):
        y = x + 1
        return x[1:].t(), y, y[2], x.clone(), x + 1

    x = randn(8, 8)[2:]
    results = compiled(function)(x)
    assert_same(results, function(x), **EXACT)
    storages = [tensor.untyped_storage().data_ptr() for tensor in (x, *results)]
    assert [storages.index(storage) for storage in storages] == [0, 0, 2, 2, 4, 5]


def test_inputs_are_swapped_and_shifted_in_place(randn):
    def function(a, b, c):
        old = a.clone()
        a.copy_(b)
        b.copy_(old * 2)
        c.copy_(c.roll(1) + 1)
        return old

    ours = [randn(64) for _ in range(3)]
    eagers = [x.clone() for x in ours]
    assert_same((compiled(function)(*ours), ours), (function(*eagers), eagers), **EXACT)


def test_a_cache_is_updated_without_a_copy(randn, device):
    def append(cache, position, key):
        cache.index_copy_(1, position, key * 2)

    cache, position, key = randn(2, 9, 8), torch.tensor([4], device=device), randn(2, 1, 8)
    expected = cache.clone()
    append(expected, position, key)
    compiled(append)(cache, position, key)
    assert_same(cache, expected, **EXACT)
    assert report()["launches"] == 1


def test_assignments_to_slices_are_fused(randn):
    def function(cache, key):
        cache[:2, 3:5] = key * 2
        shifted = torch.zeros_like(key)
        shifted[:, 1:] = key[:, :-1]
        return shifted

    ours, key = randn(3, 9, 4), randn(2, 2, 4)
    eagers = ours.clone()
    assert_same((compiled(function)(ours, key), ours), (function(eagers, key), eagers), **EXACT)
    assert set(report()["fallback"]) == {"aten.copy_.default"}


def test_writes_to_a_copy_of_an_expanded_tensor_are_kept(randn):
    def function(row, part):
        x = row.expand(3, 3)
        copies = x.slice_scatter(part, 0, 1), x.select_scatter(row, 1, 2), x.diagonal_scatter(-row)
        return [2 * y for y in (*copies, x.as_strided_scatter(-row, (3,), (1,)))]

    assert_as_eager(function, randn(3), randn(2, 3), **EXACT)


def test_a_concatenation_with_an_empty_tensor_is_fused(randn):
    def function(empty, x):
        return torch.cat([empty, x], -2) * 2, torch.cat([x, empty, x])

    assert_as_eager(function, randn(0, dtype=torch.float64), randn(2, 3), **EXACT)
    assert report()["fallback"] == {}


def test_a_pad_that_crops_is_fused(randn):
    def function(x):
        return F.pad(x, (-1, 2, 1, -2), value=3), F.pad(x, (-1, -1)), F.pad(x, (-5, 2))

    assert_as_eager(function, randn(4, 5), **EXACT)
    assert report()["fallback"] == {}


def test_as_strided_is_fused_only_on_a_computed_tensor(randn):
    def function(x):
        return (x + 1)[1:].as_strided((3, 2), (1, 2), 1) * 2, x.as_strided((9,), (2,)) * 2

    assert_as_eager(function, randn(24)[:8], **EXACT)
    assert report()["fallback"] == {"aten.as_strided.default": 1}


def test_a_16_bit_scatter_adds_in_f32(device):
    x = torch.ones(2, 3, dtype=torch.bfloat16, device=device).t()
    index = torch.ones(511, dtype=torch.int64, device=device)
    result = compiled(lambda x: x.index_put((index,), x[0], accumulate=True))(x)
    assert result.tolist() == [[1, 1], [512, 512], [1, 1]]
    assert (result.dtype, result.stride()) == (x.dtype, x.stride())
    assert report()["fallback"] == {}


def test_an_optimizers_foreach_ops_are_fused(randn):
    ours = [randn(3, 4), randn(5)]
    eagers = [x.clone() for x in ours]
    optimizers = [torch.optim.AdamW(x, 0.1, amsgrad=True, foreach=True) for x in (ours, eagers)]
    steps = torch.compile(optimizers[0].step, backend="kgen"), optimizers[1].step
    for _ in range(2):
        for x, twin in zip(ours, eagers, strict=True):
            x.grad = twin.grad = randn(*x.shape)
        for step in steps:
            step()
    assert_same(ours, eagers)
    assert report()["launches"] > 0
    assert set(report()["fallback"]) == {"aten.copy_.default"}


def test_scatters_into_part_of_a_tensor_and_along_two_dimensions(device):
    def function(x, index):
        put = x.index_put((index[0], index[1]), x[0, 0], accumulate=True)
        return x.scatter_add(1, index[..., None], x), put.transpose(0, 1)[index[0], :, index[1]]

    x = torch.arange(60, device=device).view(3, 4, 5)
    assert_as_eager(function, x, torch.tensor([[2, 0, 2], [1, 3, 1]], device=device), **EXACT)
    assert report()["fallback"] == {}


@torch.library.custom_op("kgen_test::watch", mutates_args=())
def watch(x: torch.Tensor) -> torch.Tensor:
    """Notes how many of its earlier results are alive. Its strides are not those of its fake."""
    watch.alive.append(sum(result() is not None for result in watch.results))
    result = x.t().contiguous().t() + 0
    watch.results.append(weakref.ref(result.untyped_storage()))
    return result


watch.register_fake(torch.empty_like)
watch.alive, watch.results = [], []


def test_unknown_ops_run_in_aten_and_their_results_are_freed_early(randn):
    def function(x):
        for _ in range(3):
            x = watch(x + 1)
        return x + 1

    x = randn(4, 6)
    assert_same(compiled(function)(x), x + 1 + 1 + 1 + 1, **EXACT)
    assert watch.alive == [0, 0, 0]
    assert report()["fallback"] == {"kgen_test.watch.default": 3}
    assert report()["fused"] == {"aten.add.Tensor": 4}
    assert list(report()["expressions"].values()) == [4]


def test_what_no_rule_takes_is_left_to_aten(randn):
    def function(x, z, empty):
        picked = x[x > 0]
        branch = torch.cond(x.sum() > 0, lambda t: t + 1, lambda t: t - 1, (x,))
        bits = (x + 1).view(torch.int32).as_strided((3,), (2,), 1)
        return picked * 2, (z * z).real + 1, empty + 1, branch + 1, bits, z.conj().imag + 1

    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        assert_as_eager(function, randn(24), randn(24, dtype=torch.complex64), randn(0, 3))


def test_symbolic_sizes_need_one_graph_and_few_kernels(randn):
    def function(x, scale):
        halves = x.unflatten(-1, (2, -1)).flip(-2).flatten(-2)
        return (halves * scale / x.shape[0]).softmax(0)[1:]

    counter = CompileCounterWithBackend("kgen")
    fast = torch.compile(function, backend=counter, dynamic=True, fullgraph=True)
    before = kgen.stats()["compiled"]
    for length in range(33, 64):
        x = randn(length, 16)
        assert_same(fast(x, 1 / length), function(x, 1 / length))
    assert counter.frame_count == 1
    assert kgen.stats()["compiled"] - before <= 6


def test_rope_is_one_kernel_with_no_subscripts(randn):
    def rope(x, cos, sin):
        x = x.view(2, 5, 3, 16).transpose(1, 2)
        return x * cos + torch.cat((-x[..., 8:], x[..., :8]), -1) * sin

    assert_as_eager(rope, randn(2, 5, 48), randn(5, 16), randn(5, 16), **EXACT)
    (expression,) = report()["expressions"]
    assert "[" not in expression


def test_random_ops_keep_eagers_values(randn):
    def function(x):
        return torch.rand_like(x) + x, torch.randn(x.shape, device=x.device) * x, F.dropout(x, 0.3)

    x = randn(1000)
    torch.manual_seed(1)
    expected = function(x)
    torch.manual_seed(1)
    assert_same(compiled(function)(x), expected)


def test_fast_random_follows_the_seed(randn):
    def function(x):
        uniform, normal = torch.rand_like(x), torch.randn(x.shape, device=x.device)
        others = torch.rand(x.shape, device=x.device), torch.randn_like(x)
        return F.dropout(x, 0.25), uniform, normal, *others

    fast = compiled(function, options={"fast_random": True})
    x = randn(20000, requires_grad=True)
    torch.manual_seed(1)
    first, second = fast(x), fast(x)
    torch.manual_seed(1)
    assert_same(fast(x), first, **EXACT)
    assert report()["fallback"] == {}

    dropped, uniform, normal, *others = first
    dropped.backward(torch.ones_like(x))
    torch.testing.assert_close(x.grad * x, dropped)
    moments = [(dropped == 0).float().mean(), uniform.mean(), normal.mean(), normal.std()]
    assert torch.stack(moments).tolist() == pytest.approx([0.25, 0.5, 0, 1], abs=0.03)
    correlations = torch.stack([uniform, normal, *others, *second[1:]]).corrcoef()
    assert correlations.triu(1).abs().max() < 0.05


def test_an_index_out_of_range_is_an_error():
    fast = compiled(F.embedding)
    with pytest.raises(kgen.CheckFailed, match="is out of range"):
        fast(torch.tensor([1, 5]), torch.ones(5, 8))


def test_a_gpu_graph_takes_cpu_scalars_by_value_and_asserts_its_indices():
    """It is only traced and compiled, so it needs no GPU."""

    def function(table, ids, scale):
        return (torch.ops.aten.embedding(table, ids) / scale,)

    with FakeTensorMode():
        table, ids = torch.empty(5, 8, device="cuda"), torch.empty(3, device="cuda", dtype=int)
        kgen.torch.backend(
            make_fx(function)(table, ids, torch.ones(())), [table, ids, torch.ones(())]
        )
    (expression,) = report()["expressions"]
    inputs = [kgen.ArraySpec([3, 1], "i64"), 2.0, kgen.ArraySpec([5, 1, 8], "f32")]
    operation = kgen.Elementwise(expression, ["in0", "in1", "in2[]"], ["out0"])
    assert "__assertfail" in operation.inspect(*inputs, arch="sm_90").ptx()


def test_a_dead_tensors_memory_is_reused(randn):
    def function(x):
        return (x @ x).clone(), (x @ x.t()).sin() @ x

    assert_as_eager(function, randn(8, 8))
    assert report()["launches"] == 1  # The clone needs none.


def test_padded_products_and_split_biases(randn, monkeypatch):
    monkeypatch.setattr(_decompositions, "uses_cuda_libraries", lambda tensor: True)
    monkeypatch.setattr(_decompositions, "MIN_MATMUL_INTENSITY", 1)
    monkeypatch.setattr(_fuse, "LARGE_CONCAT", 0)

    def function(image, kernel, shift, weight, bias):
        return F.linear(F.conv2d(image, kernel, shift).view(-1, 8), weight, bias)

    # Small whole numbers, so that every sum is exact.
    shapes = [(2, 2, 5, 3), (3, 2, 2, 2), (3,), (13, 8), (13,)]
    inputs = [randn(*shape).sign().half().requires_grad_() for shape in shapes]
    ours, eager = compiled(function)(*inputs), function(*inputs)
    assert_same(ours, eager, **EXACT)
    gradient = randn(*eager.shape).sign().half()
    assert_same(*(torch.autograd.grad(y, inputs, gradient) for y in (ours, eager)), **EXACT)
    assert report()["fused"]["aten.constant_pad_nd.default"] >= 3


def test_autocast_checkpoints_and_a_second_backward(randn, device):
    def function(x, weight):
        with torch.autocast(device, torch.bfloat16):
            return checkpoint(lambda t: (t @ weight).relu() * 3, x, use_reentrant=False).float()

    inputs = [randn(8, 8).sign().requires_grad_() for _ in range(2)]
    ours, eager = compiled(function)(*inputs), function(*inputs)
    assert_same(ours, eager, **EXACT)
    expected = torch.autograd.grad(eager.sum(), inputs)
    for _ in range(2):
        assert_same(torch.autograd.grad(ours.sum(), inputs, retain_graph=True), expected, **EXACT)


def test_a_tensor_without_memory_is_refused(randn):
    fast, x = compiled(lambda x: x * 3 + 1), randn(10)
    fast(x)
    x.untyped_storage().resize_(0)
    with pytest.raises(RuntimeError, match="a freed one"):
        fast(x)


def test_calls_are_recorded(tmp_path, randn, request):
    request.addfinalizer(lambda: kgen.configure(cache_dir=tmp_path / "cache"))
    kgen.configure(cache_dir=tmp_path / "cache", record=tmp_path / "calls.jsonl")
    assert_as_eager(lambda x: x * 3 + 1, randn(10), **EXACT)
    (line,) = (tmp_path / "calls.jsonl").read_text().splitlines()
    assert [json.loads(line)["expr"]] == list(report()["expressions"])


@pytest.mark.parametrize(
    "settings", [{"options": {"keep_f64": True}}, {"options": {"keep_f32": "no"}}, {"mode": "fast"}]
)
def test_an_unknown_setting_is_refused(settings, randn):
    with pytest.raises(Exception, match=r"the kgen back end has no .*keep_f32"):
        compiled(torch.sin, **settings)(randn(3))


def test_the_manuals_examples():
    page = (Path(__file__).parents[2] / "docs/pytorch.md").read_text()
    examples = re.findall(r"^```py\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert examples
    for example in examples:
        exec(example, {})
