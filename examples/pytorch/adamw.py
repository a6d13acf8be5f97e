"""AdamW for all of a model's parameters in a few launches."""

from collections.abc import Iterable
from typing import Any

import kgen

_UPDATE = kgen.Elementwise(
    """
    float mean = m + rate1 * (g - m);
    float square = v + rate2 * (g * g - v);
    new_p = p * decay - step * mean / (sqrt(square) * unbias + eps);
    new_m = mean;
    new_v = square;
    """,
    inputs=["rate1", "rate2", "decay", "step", "unbias", "eps", "p", "g", "m", "v"],
    outputs=["new_p", "new_m", "new_v"],
)


def adamw(
    tensors: Iterable[tuple[Any, Any, Any, Any]],
    t: int,
    lr: float = 1e-3,
    betas: tuple[float, float] = (0.9, 0.999),
    eps: float = 1e-8,
    weight_decay: float = 0.01,
) -> None:
    """Takes step `t`, from 1, in place. Each item is a parameter, its gradient and two moments."""
    b1, b2 = betas
    # Scalars are arguments of the kernel, so new values on each step compile nothing.
    scalars = (1 - b1, 1 - b2, 1 - lr * weight_decay, lr / (1 - b1**t), (1 - b2**t) ** -0.5, eps)
    _UPDATE.many((*scalars, p, g, m, v, p, m, v) for p, g, m, v in tensors)


def main() -> None:
    import torch

    torch.manual_seed(0)
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
    theirs = [torch.randn(shape, requires_grad=True) for shape in [(64, 33), (33,), (5, 5, 3), ()]]
    optimizer = torch.optim.AdamW(theirs)
    ours = [p.detach().clone() for p in theirs]
    moments = [(torch.zeros_like(p), torch.zeros_like(p)) for p in ours]

    for t in range(1, 11):
        for p in theirs:
            p.grad = torch.randn_like(p)
        adamw(((p, q.grad, m, v) for p, q, (m, v) in zip(ours, theirs, moments, strict=True)), t)
        optimizer.step()

    torch.testing.assert_close(ours, [p.detach() for p in theirs])
    print(f"Ten steps on {ours[0].device} match torch.optim.AdamW")


if __name__ == "__main__":
    main()
