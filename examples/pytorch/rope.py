"""Rotary position embedding in one kernel, straight from a fused QKV projection."""

from typing import Any

import kgen

_ROTATE = kgen.Elementwise(
    "y1 = x1 * c - x2 * s; y2 = x2 * c + x1 * s",
    inputs=["x1", "x2", "c", "s"],
    outputs=["y1", "y2"],
)


def rope(x: Any, cos: Any, sin: Any, out: Any) -> None:
    """Rotates the two halves of x's last axis. `out` may be `x`, or have another layout."""
    half = x.shape[-1] // 2
    _ROTATE(x[..., :half], x[..., half:], cos, sin, out=(out[..., :half], out[..., half:]))


def main() -> None:
    import torch

    torch.manual_seed(0)
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
    batch, length, heads, width = 2, 48, 4, 64
    qkv = torch.randn(batch, length, 3, heads, width, dtype=torch.bfloat16)
    q = qkv[:, :, 0].transpose(1, 2)  # A view: [batch, heads, length, width].
    angles = torch.outer(torch.arange(length), 10000.0 ** (-torch.arange(0, width, 2) / width))
    cos, sin = angles.cos(), angles.sin()

    rotated = torch.empty(q.shape, dtype=q.dtype)
    rope(q, cos, sin, out=rotated)

    q1, q2 = q.float().chunk(2, dim=-1)
    expected = torch.cat([q1 * cos - q2 * sin, q2 * cos + q1 * sin], dim=-1).to(q.dtype)
    assert torch.equal(rotated, expected)
    print(f"RoPE on {q.device} matches PyTorch bit for bit")


if __name__ == "__main__":
    main()
