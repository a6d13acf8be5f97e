"""PyTorch's odd tensors, autograd and tracing."""

import subprocess
import sys
import warnings
from typing import Any

import pytest

import kgen
from kgen import Elementwise, ops

pytestmark = pytest.mark.filterwarnings("ignore", "error:.*requires grad")


def triple() -> Elementwise:
    """A new one, since each operation warns only once."""
    return Elementwise("y = 3 * x", ["x"], ["y"])


def resized(x: Any, size: int) -> Any:
    view = x[2:]
    x.untyped_storage().resize_(size)
    return view


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("resized to 0 bytes", lambda torch, x: resized(x, 0)),
        ("resized to 28 bytes", lambda torch, x: resized(x, 28)),
        ("ZeroTensor", lambda torch, x: torch._efficientzerotensor(8, device=x.device)[2:]),
        ("FakeTensor", lambda torch, x: torch._subclasses.FakeTensorMode().from_tensor(x[2:])),
        ("MaskedTensor", lambda torch, x: torch.masked.masked_tensor(x, x > 0)),
        ("sparse_coo", lambda torch, x: x.to_sparse()),
        ("sparse_csr", lambda torch, x: x.view(2, 4).to_sparse_csr()),
        ("meta", lambda torch, x: x.to("meta")),
        ("nested", lambda torch, x: torch.nested.nested_tensor([x, x])),
        ("nested", lambda torch, x: torch.nested.nested_tensor([x, x], layout=torch.jagged)),
        ("quantized", lambda torch, x: torch.quantize_per_tensor(x, 0.1, 0, torch.qint8)),
        ("resolve_neg", lambda torch, x: torch._neg_view(x)),
        ("resolve_neg", lambda torch, x: torch._neg_view(x * 1j)),
        ("resolve_neg", lambda torch, x: (x * 1j).conj().imag.unsqueeze(1)),
    ],
)
def test_what_is_not_plain_memory_is_refused_by_name(
    torch: Any, torch_device: str, name: str, make: Any
) -> None:
    odd = make(torch, torch.ones(8, device=torch_device))
    for call in (
        lambda: ops.copy(odd),
        lambda: kgen.fill(odd, 1),
        lambda: ops.fill.many([(1, odd)]),
    ):
        with pytest.raises(kgen.InvalidArgument, match=name) as error:
            call()
        assert "\n" not in str(error.value)
    assert torch.ones(2, device=torch_device).sum() == 2


def test_a_dtensor_is_refused(torch: Any, torch_device: str) -> None:
    distributed = torch.distributed
    tensors = pytest.importorskip("torch.distributed.tensor")
    store = pytest.importorskip("torch.testing._internal.distributed.fake_pg").FakeStore()
    distributed.init_process_group("fake", store=store, rank=0, world_size=1)
    try:
        mesh = tensors.init_device_mesh(torch_device, (1,))
        whole = tensors.DTensor.from_local(torch.ones(8, device=torch_device), mesh)
        with pytest.raises(kgen.InvalidArgument, match="DTensor has no memory"):
            ops.copy(whole.chunk(2)[1])
        assert ops.copy(whole.to_local()).tolist() == [1] * 8
    finally:
        distributed.destroy_process_group()


@pytest.mark.parametrize("transform", ["vmap", "grad", "functionalize"])
def test_function_transforms_are_refused(torch: Any, transform: str) -> None:
    with pytest.raises(kgen.InvalidArgument, match=r"torch\.func"):
        getattr(torch.func, transform)(lambda x: ops.copy(x[1:]).sum())(torch.ones(2, 3))


def test_subclasses_and_modes_with_plain_memory_work(torch: Any) -> None:
    class Tagged(torch.Tensor):
        pass

    class WithoutExchange(torch.nn.Parameter):
        __dlpack_c_exchange_api__ = None

    x = torch.arange(3.0)
    with torch.no_grad():
        for tensor in (x.as_subclass(Tagged), WithoutExchange(x)):
            assert triple()(tensor).tolist() == [0, 3, 6]
    counter = pytest.importorskip("torch.utils.flop_counter").FlopCounterMode(display=False)
    for mode in (torch.device("meta"), torch.inference_mode(), counter):
        with mode:
            y = triple()(x)
            assert triple()(y, out=y).tolist() == [0, 9, 18]


def test_a_write_moves_the_version_counter(torch: Any, torch_device: str) -> None:
    x, y, z = (torch.ones(4, device=torch_device) for _ in range(3))
    ops.copy(x, out=y)
    ops.copy(x[2:], out=(y[2:],))
    ops.copy.many([(x, z)])
    ops.copy.inspect(y, out=x)
    with pytest.raises(kgen.InvalidArgument):
        ops.copy(y[:3], out=x)
    assert (x._version, y._version, z._version) == (0, 2, 1)


def test_autograd_notices_a_write_to_a_saved_tensor(torch: Any) -> None:
    y = torch.ones(2, requires_grad=True).exp()
    kgen.fill(y.detach(), 0.0)
    with pytest.raises(RuntimeError, match="inplace"):
        y.sum().backward()


def test_a_lost_gradient_warns_once(torch: Any) -> None:
    f, x = triple(), torch.ones(2, requires_grad=True)
    with torch.no_grad():
        f(x)
    f(x.detach())
    ops.isnan(x)
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        assert f(x).tolist() == f(x).tolist() == [3, 3]
    assert ["requires grad" in str(w.message) for w in seen] == [True]

    with pytest.warns(UserWarning, match="gradient"):
        triple()(x.detach(), out=x * 2)
    forward = torch.autograd.forward_ad
    with forward.dual_level():
        triple()(x.detach())
        with pytest.warns(UserWarning, match="gradient"):
            triple()(forward.make_dual(x.detach(), x.detach()))


def test_a_trace_has_the_call_or_fails(torch: Any) -> None:
    make_fx = pytest.importorskip("torch.fx.experimental.proxy_tensor").make_fx
    f, ones, x = triple(), torch.ones(2), torch.tensor([2.0, 5.0])

    @torch.library.custom_op("kgen_test::triple", mutates_args=(), schema="(Tensor x) -> Tensor")
    def operator(x: Any) -> Any:
        return f(x)

    class Function(torch.autograd.Function):
        @staticmethod
        def forward(context: Any, x: Any) -> Any:
            return f(x)

    def jit(g: Any) -> Any:
        return torch.jit.trace(g, ones)

    for trace in (jit, lambda g: make_fx(g)(ones), lambda g: make_fx(g, pre_dispatch=True)(ones)):
        with pytest.raises(kgen.InvalidArgument, match="tracing"):
            trace(lambda x: f(x) + 1)
        assert trace(lambda x: operator(x) + 1)(x).tolist() == [7, 16]
    assert jit(lambda x: Function.apply(x) + 1)(x).tolist() == [7, 16]
    assert torch.compile(lambda x: f(x) + 1, backend="eager")(x).tolist() == [7, 16]


@pytest.mark.usefixtures("torch")
def test_exit_beside_daemon_threads() -> None:
    script = """
import threading, time, kgen, torch
x = torch.ones(64)
kgen.ops.add(x, x, out=x)
def work():
    while True:
        kgen.ops.add(x, x, out=x)
for _ in range(3):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.05)
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


def test_prepared_calls_on_tensors(torch: Any, torch_device: str) -> None:
    x = torch.arange(24.0, device=torch_device).reshape(1, 2, 3, 4)
    x = x.contiguous(memory_format=torch.channels_last)
    spec = kgen.ArraySpec(x.shape, x.dtype, x.stride(), x.device)
    call = ops.multiply.prepare(spec, 1.0, order="K")
    y = call(x, 2.0)
    assert torch.equal(y, 2 * x) and y.is_contiguous(memory_format=torch.channels_last)
    assert call(x, 3.0, out=y) is y and y._version == 1 and torch.equal(y, 3 * x)

    stream = torch.cuda.current_stream().cuda_stream if x.is_cuda else 0
    call.launch(x.data_ptr(), 4.0, y.data_ptr(), stream=stream)
    assert torch.equal(y, 4 * x)
    with pytest.raises(kgen.InvalidArgument, match="lazy"):
        call(x._neg_view(), 1.0)
    with pytest.warns(UserWarning, match="requires grad"):
        call(x.requires_grad_(), 1.0)


def test_a_new_tensor_is_as_pytorchs_own(torch: Any, torch_device: str) -> None:
    x = torch.ones(2, 3, device=torch_device)
    y = ops.copy(torch.nn.Parameter(x, requires_grad=False))
    assert (type(y), y.device, y.stride(), y._version) == (torch.Tensor, x.device, (3, 1), 0)
    assert y.resize_(100)[:6].tolist() == [1] * 6
    with torch.inference_mode():
        assert ops.copy(x).is_inference()
    with torch.device("meta"):
        assert ops.copy(x).device == x.device
