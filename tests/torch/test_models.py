"""Small models, forward and backward."""

import copy

import torch
import torch.nn.functional as F
from comparing import compiled
from torch import nn

from kgen.torch import report


class Transformer(nn.Module):
    def __init__(self, width=32, words=50):
        super().__init__()
        self.embedding = nn.Embedding(words, width)
        self.norms = nn.ModuleList([nn.LayerNorm(width), nn.RMSNorm(width)])
        self.qkv, self.up = nn.Linear(width, 3 * width), nn.Linear(width, 4 * width)
        self.down = nn.Linear(2 * width, width)

    def forward(self, ids, labels):
        x = self.embedding(ids)
        parts = self.qkv(self.norms[0](x)).chunk(3, -1)
        q, k, v = (part.unflatten(-1, (2, -1)).transpose(1, 2) for part in parts)
        positions = torch.arange(ids.shape[1], device=ids.device)
        scores = (q @ k.mT / 4).masked_fill(positions > positions[:, None], -torch.inf)
        x = x + (scores.softmax(-1) @ v).transpose(1, 2).flatten(2)
        gate, value = self.up(self.norms[1](x)).chunk(2, -1)
        x = x + self.down(F.silu(gate) * value)
        logits = F.linear(x, self.embedding.weight).float()
        return F.cross_entropy(logits.flatten(0, 1), labels.flatten())


class Convolutional(nn.Module):
    def __init__(self, width=8):
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, width, 3, bias=False), nn.BatchNorm2d(width), nn.ReLU(), nn.MaxPool2d(2)
        )
        self.depthwise = nn.Conv2d(width, width, 3, padding=1, groups=width)
        self.mlp = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.GELU())

    def forward(self, images, labels):
        x = self.stem(images)
        x = x + self.mlp(self.depthwise(x).permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        return F.cross_entropy(x.mean((2, 3)), labels)


def step(model, function, *inputs):
    """The loss, the gradients and the buffers, in one vector."""
    model.zero_grad()
    loss = function(*inputs)
    loss.backward()
    tensors = [loss.detach(), *(p.grad for p in model.parameters()), *model.buffers()]
    return torch.cat([tensor.flatten().float() for tensor in tensors])


def fallbacks():
    return {name.split(".")[1] for name in report()["fallback"]}


def test_a_bf16_transformer_of_any_length_is_as_accurate_as_eager(device):
    model = Transformer().to(device).bfloat16()
    exact = copy.deepcopy(model).float()
    fast = compiled(model)
    for length in (20, 24):
        ids, labels = torch.randint(50, (2, 4, length), device=device)
        labels[0, 3] = -100
        for tensor in (ids, labels):
            torch._dynamo.mark_dynamic(tensor, 1)
        with torch._dynamo.config.patch(error_on_recompile=True):
            ours = step(model, fast, ids, labels)
        eager, expected = step(model, model, ids, labels), step(exact, exact, ids, labels)
        assert (ours - expected).norm() <= 1.5 * (eager - expected).norm()
    assert fallbacks() <= {"addmm", "bmm", "mm"}


def test_a_convolutional_model_trains_as_in_eager(device):
    model = Convolutional().to(device)
    twin = copy.deepcopy(model)
    fast = compiled(model)
    for _ in range(2):
        inputs = torch.randn(4, 3, 14, 14, device=device), torch.randint(8, (4,), device=device)
        expected = step(twin, twin, *inputs)
        torch.testing.assert_close(step(model, fast, *inputs), expected, rtol=1e-4, atol=1e-5)
    libraries = ("conv", "pool", "mm", "empty")
    assert {name for name in fallbacks() if not any(map(name.count, libraries))} <= {
        "copy_",
        "new_zeros",
    }
