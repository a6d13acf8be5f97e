"""The Python half of pytorch.hpp. Imported when the first tensor is seen."""

import sys
from typing import Any

from kgen import _kgen

torch: Any = sys.modules["torch"]

dispatch_modes = torch._C._len_torch_dispatch_stack
function_modes = torch._C._len_torch_function_stack
is_jit_tracing = torch._C._is_tracing
forward_ad = torch.autograd.forward_ad
without_overrides = torch._C.DisableTorchFunction

# What torch.compile's own code allocates with, in a fraction of torch.empty's time. The GPU's
# takes no device, and uses the current one.
_guards = getattr(torch._C._dynamo, "guards", None)
empty_on_cpu = getattr(_guards, "_empty_strided_cpu", None)
empty_on_gpu = getattr(_guards, "_empty_strided_cuda", None)
current_gpu = getattr(torch._C, "_cuda_getDevice", None)


def _increment_each(tensors: Any) -> None:
    for tensor in tensors:
        torch.autograd.graph.increment_version(tensor)


# The public function wraps this one, which in older releases took a single tensor.
increment_versions = torch._C._increment_version if torch.__version__ >= "2.6" else _increment_each


def refuse_tracing() -> None:
    if _is_left_out_of_trace():
        raise _kgen.InvalidArgument(
            "PyTorch is tracing, and the graph would leave this call out; "
            "wrap the call in a torch.library.custom_op"
        )


def _is_left_out_of_trace() -> bool:
    proxies = sys.modules.get("torch.fx.experimental.proxy_tensor")
    if proxies is not None and proxies.get_proxy_mode() is not None:
        return True
    # jit.trace records a custom operator or an autograd.Function as a whole.
    in_operator = torch._C._dispatch_tls_is_dispatch_key_excluded("Tracer")
    in_function = not torch._C._is_fwd_grad_enabled() and not torch.is_inference_mode_enabled()
    return bool(is_jit_tracing() and not in_operator and not in_function)


def is_differentiated(tensor: Any) -> bool:
    if tensor.requires_grad and torch.is_grad_enabled():
        return True
    return forward_ad._current_level >= 0 and forward_ad.unpack_dual(tensor).tangent is not None


def redefines_operators(tensor_type: Any) -> bool:
    return tensor_type.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__


def refuse_wrapper(tensor: Any) -> None:
    """For subclasses that redefine the operators, most of which keep their values elsewhere."""
    try:
        storage = tensor.untyped_storage()
        has_memory = storage.device.type != "meta" and storage.data_ptr() != 0
    except RuntimeError:
        has_memory = False
    if not has_memory:
        raise _kgen.InvalidArgument(objection_to(tensor, ""))


def objection_to(tensor: Any, failure: str) -> str:
    """Why the tensor is refused. `failure` is PyTorch's own message, if it would not export it."""
    if tensor.is_nested:
        return "a nested tensor is not one strided array; pass its values(), or each of unbind()"
    if tensor.layout != torch.strided:
        return f"a tensor with the layout {tensor.layout} is not strided; call to_dense() on it"
    if redefines_operators(type(tensor)):
        return (
            f"a {type(tensor).__name__} has no memory of its own; "
            "pass the plain tensor that holds its values, such as a DTensor's to_local()"
        )
    if tensor.is_meta:
        return "a meta tensor has no memory"
    if tensor.is_quantized:
        return "a quantized tensor's memory lacks its scale; call dequantize() or int_repr() on it"
    if torch._C._functorch.is_functorch_wrapped_tensor(tensor) or torch._is_functional_tensor(
        tensor
    ):
        return (
            "a tensor inside a torch.func transform, such as vmap, grad or functionalize, has no "
            "memory of its own; wrap the call in a torch.library.custom_op"
        )
    if tensor.is_conj() or tensor.is_neg():
        method = "resolve_conj" if tensor.is_conj() else "resolve_neg"
        return f"the tensor is a lazy view; call {method}() on it"
    if tensor._is_zerotensor():
        return "the tensor is a ZeroTensor from autograd, with no storage; call clone() on it"
    if failure:
        return f"PyTorch cannot export the tensor: {failure.splitlines()[0]}"
    size = tensor.untyped_storage().nbytes()
    return (
        f"the tensor of shape {list(tensor.shape)} at offset {tensor.storage_offset()} lies "
        f"outside its storage, which was freed or resized to {size} bytes"
    )
