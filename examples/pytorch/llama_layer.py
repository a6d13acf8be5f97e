"""A Llama decoder layer's decoding step, with all but the matmuls and attention in kgen.

It is held against the same layer in plain PyTorch. To deploy it with no compiler:

    KGEN_RECORD=llama.jsonl python llama_layer.py
    kgen warm llama.jsonl --arch sm_90 --bundle llama.kgb
    KGEN_BUNDLES=llama.kgb KGEN_COMPILE=deny python llama_layer.py
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import rms_norm, scaled_dot_product_attention, silu

import kgen

WIDTH, HEADS, KV_HEADS, HEAD, HIDDEN, VOCABULARY = 512, 4, 2, 128, 1024, 1000
PAGE, PAGES, BLOCK, EPSILON, TEMPERATURE = 16, 3, 128, 1e-6, 0.8
FP8 = torch.float8_e4m3fn

embed = kgen.Elementwise("y = table[token]", ["table[]", "token"], ["y"], name="embed")

add_and_norm = kgen.Elementwise(
    "const float h = (total = x + r); y = h * rsqrt(mean(h * h) + epsilon) * w",
    ["x", "r", "w", "epsilon"],
    ["total", "y"],
    axis=-1,
    name="add_and_norm",
)

# Each group of query heads shares a key and a value, which the group's first head stores.
rope_and_store = kgen.Elementwise(
    """const float c = cosine[at], s = sine[at];
    y1 = q1 * c - q2 * s; y2 = q2 * c + q1 * s;
    if (coord(2) != 0) return;
    const auto slot = pages[coord(0)][at / page] * page + at % page;
    keys[slot][0] = k1 * c - k2 * s; values[slot][0] = v1;
    keys[slot][1] = k2 * c + k1 * s; values[slot][1] = v2;""",
    ["q1", "q2", "k1", "k2", "v1", "v2", "cosine[]", "sine[]", "pages[][]", "at", "page"],
    ["y1", "y2", "keys[][]", "values[][]"],
    name="rope_and_store",
)

read_pages = kgen.Elementwise(
    """const auto slot = pages[coord(0)][at / page] * page + at % page;
    k = keys[slot]; v = values[slot];""",
    ["keys[]", "values[]", "pages[][]", "at", "page"],
    ["k", "v"],
    name="read_pages",
)

swiglu_to_fp8 = kgen.Elementwise(
    "const float h = silu(gate) * up, s = max(amax(abs(h)), 1e-12f) / 448; y = h / s; scale = s",
    ["gate", "up"],
    ["y", "scale"],
    axis=-1,
    reduced=["scale"],
    out_dtype=("f8e4m3", "f32"),
    name="swiglu_to_fp8",
)

# With Gumbel noise added, the largest logit is a sample from the softmax.
sample = kgen.Reduction(
    "token = argmax(logit / temperature - log(-log(uniform(seed, index))))",
    ["logit", "temperature", "seed"],
    ["token"],
    axis=-1,
    out_dtype="i64",
    name="sample",
)


@dataclass
class Step:
    """One new token for each sequence, and the paged cache of those before."""

    tokens: Tensor
    positions: Tensor
    pages: Tensor  # [sequence, PAGES]
    keys: Tensor  # [slot, KV_HEADS, HEAD]
    values: Tensor


def normal(*shape: int) -> Tensor:
    return torch.randn(shape).bfloat16()


def weights(rows: int, columns: int) -> Tensor:
    return normal(rows, columns) * rows**-0.5


class Layer:
    def __init__(self) -> None:
        self.table = normal(VOCABULARY, WIDTH)
        self.norms = 1 + normal(3, WIDTH) / 8
        self.qkv = weights(WIDTH, (HEADS + 2 * KV_HEADS) * HEAD)
        self.output = weights(WIDTH, WIDTH)
        self.gate_up, self.down = weights(WIDTH, 2 * HIDDEN), weights(HIDDEN, WIDTH)
        self.head = weights(WIDTH, VOCABULARY)
        angles = torch.outer(torch.arange(PAGES * PAGE), 1e4 ** (-torch.arange(0, HEAD, 2) / HEAD))
        self.cos, self.sin = angles.cos(), angles.sin()

    def project(self, x: Tensor) -> list[Tensor]:
        """Views of q, k and v, each [sequence, KV head, head in its group, half, frequency]."""
        parts = (x @ self.qkv).split([HEADS * HEAD, KV_HEADS * HEAD, KV_HEADS * HEAD], -1)
        return [part.view(len(x), KV_HEADS, -1, 2, HEAD // 2) for part in parts]

    def attend(self, q: Tensor, k: Tensor, v: Tensor, positions: Tensor) -> Tensor:
        seen = torch.arange(PAGES * PAGE) <= positions[:, None, None, None]
        y = scaled_dot_product_attention(q.flatten(3), k.transpose(1, 2), v.transpose(1, 2), seen)
        return y.flatten(1) @ self.output

    def scaled_down(self, blocks: Tensor, scales: Tensor) -> Tensor:
        """Stands for a matmul that takes fp8 blocks with their scales."""
        return (blocks.float() * scales).flatten(1).bfloat16() @ self.down

    def with_kgen(self, step: Step) -> Tensor:
        x = embed(self.table, step.tokens[:, None])
        residual, x = add_and_norm(x, 0.0, self.norms[0], EPSILON)

        q, k, v = self.project(x)
        rotated = torch.empty(q.shape, dtype=q.dtype)
        # The subscripted axes, slot and half, come first.
        caches = [
            c.view(-1, KV_HEADS, 1, 2, HEAD // 2).movedim(3, 1) for c in (step.keys, step.values)
        ]
        halves = (half for part in (q, k, v) for half in part.unbind(3))
        at = step.positions[:, None, None, None]
        rope_and_store(
            *halves, self.cos, self.sin, step.pages, at, PAGE, out=(*rotated.unbind(3), *caches)
        )
        k, v = torch.empty(2, len(x), PAGES * PAGE, KV_HEADS, HEAD, dtype=q.dtype)
        at = torch.arange(PAGES * PAGE)[:, None, None]
        read_pages(step.keys, step.values, step.pages, at, PAGE, out=(k, v))
        x = self.attend(rotated, k, v, step.positions)

        residual, x = add_and_norm(x, residual, self.norms[1], EPSILON)
        gate, up = (x @ self.gate_up).view(len(x), 2, -1, BLOCK).unbind(1)
        x = self.scaled_down(*swiglu_to_fp8(gate, up))
        _, x = add_and_norm(x, residual, self.norms[2], EPSILON)
        return x @ self.head

    def with_pytorch(self, step: Step) -> Tensor:
        def norm(x: Tensor, number: int) -> Tensor:
            return rms_norm(x.float(), [WIDTH], self.norms[number].float(), EPSILON).bfloat16()

        def rotate(x: Tensor) -> Tensor:
            c, s = (table[step.positions, None, None] for table in (self.cos, self.sin))
            x1, x2 = x.unbind(3)
            return torch.stack([x1 * c - x2 * s, x2 * c + x1 * s], 3).bfloat16()

        x = self.table[step.tokens]
        q, k, v = self.project(norm(x, 0))
        slots = (step.pages[:, :, None] * PAGE + torch.arange(PAGE)).flatten(1)
        new = slots.gather(1, step.positions[:, None])[:, 0]
        step.keys[new], step.values[new] = rotate(k).flatten(2), v.flatten(2)
        x = x + self.attend(rotate(q), step.keys[slots], step.values[slots], step.positions)

        gate, up = (norm(x, 1) @ self.gate_up).float().view(len(x), 2, -1, BLOCK).unbind(1)
        hidden = silu(gate) * up
        scales = hidden.abs().amax(-1, keepdim=True).clamp(min=1e-12) / 448
        x = x + self.scaled_down((hidden / scales).to(FP8), scales)
        return norm(x, 2) @ self.head


def main() -> None:
    torch.manual_seed(0)
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
    layer, sequences = Layer(), 5
    inputs = (
        torch.randint(VOCABULARY, (sequences,)),
        torch.randint(PAGES * PAGE, (sequences,)),
        torch.randperm(sequences * PAGES).view(sequences, PAGES),
    )
    caches = normal(2, sequences * PAGES * PAGE, KV_HEADS, HEAD)
    ours, theirs = Step(*inputs, *caches.clone()), Step(*inputs, *caches)
    logits = layer.with_kgen(ours)
    torch.testing.assert_close(logits, layer.with_pytorch(theirs), rtol=0, atol=0.05)
    torch.testing.assert_close(
        [ours.keys, ours.values], [theirs.keys, theirs.values], rtol=0, atol=0.04
    )

    # Many draws from one row's first logits must follow their softmax.
    draws = sample(logits[0, :8].expand(20_000, 8), TEMPERATURE, 1234)
    expected = (logits[0, :8].float() / TEMPERATURE).softmax(0)
    torch.testing.assert_close(
        draws.bincount(minlength=8) / len(draws), expected, rtol=0, atol=0.02
    )
    kgen.synchronize()
    compiled = kgen.stats()["compiled"]
    print(f"The layer on {logits.device} matches PyTorch; kernels compiled: {compiled}")


if __name__ == "__main__":
    main()
