"""The models of the benchmark: random weights, no dropout, and inputs from a fixed seed."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch


@dataclass
class Workload:
    model: torch.nn.Module
    inputs: dict[str, torch.Tensor]
    # Calls the model, or its compiled form. Gives its output and, for training, a loss.
    call: Callable[..., tuple[torch.Tensor, torch.Tensor | None]]

    def step(self, model: Callable[..., Any] | None = None) -> list[torch.Tensor]:
        """The output, and then the gradients."""
        self.model.zero_grad()
        with torch.set_grad_enabled(self.model.training):
            output, loss = self.call(self.model if model is None else model, **self.inputs)
        if loss is None:
            return [output]
        loss.backward()
        return [output.detach(), *(parameter.grad for parameter in self.model.parameters())]

    def in_f32(self) -> "Workload":
        inputs = {
            name: x.float() if x.is_floating_point() else x for name, x in self.inputs.items()
        }
        return Workload(copy.deepcopy(self.model).float(), inputs, self.call)


def llama(tiny: bool) -> Workload:
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(
        num_hidden_layers=1 if tiny else 8,
        hidden_size=64 if tiny else 2048,
        intermediate_size=128 if tiny else 5632,
        num_attention_heads=4 if tiny else 16,
        num_key_value_heads=2 if tiny else 4,
        vocab_size=128 if tiny else 32000,
        use_cache=False,
    )
    ids = torch.randint(config.vocab_size, (2, 16) if tiny else (4, 2048))
    model = LlamaForCausalLM(config).eval().bfloat16()
    return Workload(model, {"ids": ids}, lambda model, ids: (model(ids).logits, None))


def gpt2(tiny: bool) -> Workload:
    from transformers import GPT2Config, GPT2LMHeadModel

    def call(model: Any, ids: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        result = model(ids, labels=ids)
        return result.logits, result.loss

    sizes = (
        {
            "n_layer": 1,
            "n_embd": 64,
            "n_head": 2,
            "vocab_size": 131,
            "bos_token_id": 0,
            "eos_token_id": 0,
        }
        if tiny
        else {}
    )
    config = GPT2Config(attn_pdrop=0, embd_pdrop=0, resid_pdrop=0, use_cache=False, **sizes)
    ids = torch.randint(config.vocab_size, (2, 16) if tiny else (8, 1024))
    return Workload(GPT2LMHeadModel(config).train().bfloat16(), {"ids": ids}, call)


def swin(tiny: bool) -> Workload:
    import timm

    sizes = {"img_size": 56, "embed_dim": 16, "depths": (2, 1), "num_heads": (2, 4)} if tiny else {}
    model = timm.create_model("swin_tiny_patch4_window7_224", drop_path_rate=0.0, **sizes)
    images = torch.randn((2, 3, 56, 56) if tiny else (64, 3, 224, 224)).bfloat16()
    return Workload(model.eval().bfloat16(), {"x": images}, lambda model, x: (model(x), None))


def convnext(tiny: bool) -> Workload:
    import timm

    def call(model: Any, x: torch.Tensor, y: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        logits = model(x)
        return logits, torch.nn.functional.cross_entropy(logits.float(), y)

    sizes = {"depths": (1, 1, 1, 1), "dims": (16, 16, 16, 16)} if tiny else {}
    # The default layer scale of 1e-6 would hide the blocks' errors.
    model = timm.create_model("convnext_tiny", ls_init_value=0.1, **sizes)
    images = torch.randn((2, 3, 64, 64) if tiny else (64, 3, 224, 224)).bfloat16()
    labels = torch.randint(1000, images.shape[:1])
    return Workload(model.train().bfloat16(), {"x": images, "y": labels}, call)


MODELS = {build.__name__: build for build in (llama, gpt2, swin, convnext)}


def build(name: str, tiny: bool) -> Workload:
    """A tiny one is on the CPU."""
    torch.manual_seed(0)
    with torch.device("cpu" if tiny else "cuda"):
        return MODELS[name](tiny)
