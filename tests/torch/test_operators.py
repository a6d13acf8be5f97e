"""kgen.torch.op."""

import copy
import io
import pickle

import pytest
import torch
import torch.nn.functional as F
from comparing import assert_same, compiled

import kgen
import kgen.torch
from kgen import Elementwise
from kgen.torch._signature import Signature

scaled_swiglu = kgen.torch.op(
    Elementwise("y = k * silu(a) * b", ["a", "k", "b"], ["y"], name="swiglu"),
    backward=Elementwise(
        "const auto s = sigmoid(a); da = k * g * b * s * (1 + a * (1 - s)); db = k * g * a * s",
        ["g", "a", "k", "b"],
        ["da", "db"],
    ),
)
norm_and_mean = kgen.torch.op(
    Elementwise(
        "const auto c = mean(x); y = x - c; m = c",
        ["x"],
        ["y", "m"],
        axis=0,
        reduced=["m"],
        keepdims=False,
    ),
    backward=Elementwise("dx = gy - mean(gy) + gm / extent(0)", ["gy", "gm", "x"], ["dx"], axis=0),
)
embed = kgen.torch.op(
    Elementwise("y = table[id]", ["table[]", "id"], ["y"]),
    backward=Elementwise("dtable[id] += g", ["g", "table[]", "id"], ["dtable[]"]),
)
store = kgen.torch.op(
    Elementwise("cache[slot] = k; twice = 2 * k", ["slot", "k"], ["cache[]", "twice"])
)


def randn(device, *shape):
    return torch.randn(shape, device=device, requires_grad=True)


def with_kgen(table, ids, b):
    y, m = norm_and_mean(scaled_swiglu(embed(table, ids), 0.5, b))
    return y * m


def with_pytorch(table, ids, b):
    x = 0.5 * F.silu(table[ids[:, 0]]) * b
    return (x - x.mean(0)) * x.mean(0)


@pytest.fixture
def inputs(device):
    return randn(device, 5, 8), torch.tensor([[1], [4], [1]], device=device), randn(device, 8)


@pytest.mark.parametrize("backend", [None, "aot_eager", "kgen"])
def test_values_and_gradients(backend, inputs):
    function = with_kgen
    if backend:
        function = torch.compile(with_kgen, backend=backend, fullgraph=True, dynamic=True)
    ours, expected = function(*inputs), with_pytorch(*inputs)
    assert_same(ours, expected)
    gradient = torch.randn_like(expected)
    assert_same(*(torch.autograd.grad(y, inputs[::2], gradient) for y in (ours, expected)))


def test_opcheck(inputs, device):
    table, ids, b = inputs
    torch.library.opcheck(embed, (table, ids))
    torch.library.opcheck(norm_and_mean, (table,))
    torch.library.opcheck(scaled_swiglu, (table, None, b), {"number1": 0.5})
    torch.library.opcheck(store, (ids[:2], torch.ones(2, 8, device=device), table.detach()))


def test_an_exported_program_is_saved_and_loaded(inputs):
    class Model(torch.nn.Module):
        def forward(self, table, ids, b):
            return with_kgen(table, ids, b)

    file = io.BytesIO()
    shapes = (None, {0: torch.export.Dim("tokens")}, None)
    torch.export.save(torch.export.export(Model(), inputs, dynamic_shapes=shapes), file)
    table, ids, b = inputs
    longer = (table, ids.repeat(2, 1), b)
    assert_same(torch.export.load(file).module()(*longer), with_pytorch(*longer))


def test_a_bf16_operator_with_a_bool_output_has_a_gradient(device):
    relu = kgen.torch.op(
        Elementwise("y = relu(x); on = x > 0", ["x"], ["y", "on"], out_dtype=(None, "bool")),
        backward=Elementwise("dx = x > 0 ? g : 0", ["g", "unused", "x"], ["dx"]),
    )
    x = randn(device, 16).detach().bfloat16().requires_grad_()
    y, on = relu(x)
    y.sum().backward()
    assert_same((y, on, x.grad), (x.relu(), x > 0, (x > 0).bfloat16()))


def test_an_indexed_output_is_written_in_place(device):
    cache, k = torch.zeros(4, 8, device=device), torch.ones(2, 8, device=device)
    slots = torch.tensor([[3], [1]], device=device)
    assert_same(compiled(lambda *args: store(*args))(slots, k, cache), 2 * k)
    assert cache.sum(1).tolist() == [0, 8, 0, 8]


def test_a_compiled_write_clones_the_cache_only_if_its_old_value_is_needed(device, monkeypatch):
    def function(cache, other):
        old = other + 0.5
        return store(slots, k, cache), store(slots, k, other), old + 1, cache.sum()

    written = []
    find_shape = Signature.call_shape

    def spy(self, operands):
        if type(operands[-1]) is torch.Tensor:
            written.append(operands[-1].data_ptr())
        return find_shape(self, operands)

    monkeypatch.setattr(Signature, "call_shape", spy)
    slots, k = torch.tensor([[3], [1]], device=device), torch.ones(2, 8, device=device)
    ours, eagers = ([torch.zeros(4, 8, device=device) for _ in range(2)] for _ in range(2))
    assert_same((compiled(function)(*ours), ours), (function(*eagers), eagers))
    assert [x.data_ptr() in written for x in ours] == [True, False]


def test_an_operator_is_copied_and_pickled():
    for operator in (scaled_swiglu, norm_and_mean, store):
        assert copy.deepcopy(operator) is operator
        assert pickle.loads(pickle.dumps(operator)) is operator


def test_forward_mode_is_refused(device):
    x = torch.ones(4, device=device)
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jvp(lambda a: scaled_swiglu(a, 2, x), (x,), (x,))


@pytest.mark.parametrize(
    ("operation", "dtype"),
    [
        (kgen.ops.sum, torch.int64),
        (kgen.ops.sqrt, torch.float32),
        (kgen.ops.softmax, torch.float32),
        (Elementwise("y = x", ["x"], ["y"], out_dtype="f8e4m3"), torch.float8_e4m3fn),
    ],
)
def test_fake_results_are_like_real_ones(operation, dtype, device):
    x = torch.ones(3, 2, dtype=torch.int8, device=device).t()
    real, fake = kgen.torch.op(operation)(x), kgen.torch.op(operation)(x.to("meta"))
    assert (fake.dtype, fake.shape, fake.stride()) == (dtype, real.shape, real.stride())
    assert real.dtype == dtype


def test_a_cuda_graph_replays_operators_and_compiled_code(inputs, device):
    if device != "cuda":
        pytest.skip("there is no GPU")
    function = compiled(lambda *args: with_kgen(*args).softmax(0))
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad():
        function(*inputs)
        with torch.cuda.graph(graph):
            result = function(*inputs)
        inputs[0].normal_()
        graph.replay()
        assert_same(result, with_pytorch(*inputs).softmax(0))


def test_mistakes_are_named(device):
    product = Elementwise("y = a * b", ["a", "b"], ["y"])
    with pytest.raises(kgen.InvalidArgument, match="backward must take"):
        kgen.torch.op(product, backward=product)
    with pytest.raises(kgen.InvalidArgument, match="give axis="):
        kgen.torch.op(Elementwise("y = x / sum(x)", ["x"], ["y"]))
    with pytest.raises(kgen.InvalidArgument, match="cannot have a backward"):
        kgen.torch.op(Elementwise("y[i] = 1", ["i"], ["y[]"]), backward=product)

    only_a = kgen.torch.op(product, backward=Elementwise("da = g * b", ["g", "a", "b"], ["da"]))
    with pytest.raises(kgen.InvalidArgument, match="b requires grad"):
        only_a(randn(device, 8), randn(device, 8)).sum().backward()
    with pytest.raises(TypeError, match=r"takes \['a', 'b'\], not 1"):
        only_a(randn(device, 8))
