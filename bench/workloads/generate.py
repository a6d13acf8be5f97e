"""Prints a manifest of random large calls, to find the layouts that kgen runs slowly.

python bench/workloads/generate.py --seed 7 --groups elementwise | kgen bench -
"""

import argparse
import itertools
import json
import math
import signal
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

Call = dict[str, object]

BYTES = {"u8": 1, "f8e4m3": 1, "f16": 2, "bf16": 2, "i32": 4, "f32": 4, "i64": 8, "f64": 8}
FLOATS = ["f16", "bf16", "f32"]
COPIED = ["u8", "f16", "bf16", "f32", "f32", "f64"]

# The size of a call's largest array: several times any GPU's L2 cache.
MIN_BYTES, MAX_BYTES = 150_000_000, 300_000_000

# Colours, coordinates, heads, windows and the like.
SHORT_EXTENTS = [2, 3, 4, 5, 7, 8, 12, 14, 16, 24, 49]


@dataclass(frozen=True)
class View:
    dtype: str
    shape: Sequence[int]
    strides: Sequence[int]
    offset: int = 0

    def __str__(self) -> str:
        text = f"{self.dtype}{list(self.shape)}"
        if self.strides != dense(self.dtype, self.shape).strides:
            text += f":{list(self.strides)}"
        if self.offset:
            text += f"+{self.offset}"
        return text.replace(" ", "")


def dense(dtype: str, shape: Sequence[int], order: Sequence[int] | None = None) -> View:
    """An array with no gaps. `order` lists its axes from the slowest; the default is row-major."""
    strides, step = [0] * len(shape), 1
    for axis in reversed(order or range(len(shape))):
        strides[axis] = step
        step *= shape[axis]
    return View(dtype, shape, strides)


def collapsed(shape: Sequence[int], axes: Sequence[int]) -> list[int]:
    return [1 if axis in axes else extent for axis, extent in enumerate(shape)]


def random_count(rng: Random, *dtypes: str) -> int:
    return rng.randint(MIN_BYTES, MAX_BYTES) // max(BYTES[dtype] for dtype in dtypes)


def random_extent(rng: Random, near: float) -> int:
    """Half of all extents are multiples of 16, which keep rows aligned."""
    unit = rng.choice([1, 16]) if near >= 16 else 1
    return max(2, round(near / unit) * unit)


def random_shape(rng: Random, max_rank: int, *dtypes: str) -> list[int]:
    """Some short axes, and long ones that share out the rest of the elements."""
    rank = rng.randint(2, max_rank)
    shape = [rng.choice(SHORT_EXTENTS) for _ in range(rank - 1) if rng.random() < 0.4]
    left = random_count(rng, *dtypes) / math.prod(shape)
    for long_axes in range(rank - len(shape), 0, -1):
        spread = rng.uniform(0.7, 1.3) if long_axes > 1 else 1
        shape.append(random_extent(rng, left ** (spread / long_axes)))
        left /= shape[-1]
    rng.shuffle(shape)
    return shape


def random_order(rng: Random, shape: Sequence[int]) -> list[int]:
    return rng.sample(range(len(shape)), len(shape))


def permuted_order(rng: Random, shape: Sequence[int]) -> list[int]:
    """Any order but row-major."""
    while (order := random_order(rng, shape)) == sorted(order):
        pass
    return order


def random_axes(rng: Random, shape: Sequence[int], least: int, most: int) -> list[int]:
    return sorted(rng.sample(range(len(shape)), rng.randint(least, most)))


def builtin(name: str, output: View, *inputs: View) -> Call:
    return {"op": name, "out": [str(output)], "in": [str(view) for view in inputs]}


def expression(text: str, outputs: dict[str, View], inputs: dict[str, View]) -> Call:
    return {
        "expr": text,
        "out": [f"{name}={view}" for name, view in outputs.items()],
        "in": [f"{name}={view}" for name, view in inputs.items()],
    }


# Elementwise calls.


def permute(rng: Random) -> Call:
    dtype = rng.choice(COPIED)
    shape = random_shape(rng, 6, dtype)
    return builtin("copy", dense(dtype, shape), dense(dtype, shape, permuted_order(rng, shape)))


def permute_cast(rng: Random) -> Call:
    casts = ["u8 f32", "u8 f16", "bf16 f32", "bf16 f8e4m3", "f32 bf16", "f64 f32", "i64 i32"]
    source, target = rng.choice(casts).split()
    shape = random_shape(rng, 5, source, target)
    return builtin("copy", dense(target, shape), dense(source, shape, permuted_order(rng, shape)))


def mixed_orders(rng: Random) -> Call:
    dtype = rng.choice(FLOATS)
    shape = random_shape(rng, 4, dtype)
    a = dense(dtype, shape, random_order(rng, shape))
    b = dense(dtype, shape, permuted_order(rng, shape))
    if rng.random() < 0.5:
        a, b = b, a
    return expression("y = a * b", {"y": dense(dtype, shape)}, {"a": a, "b": b})


def two_outputs(rng: Random) -> Call:
    """One result stored in two orders. The input is in the order of one of them, or of neither."""
    source = rng.choice(["bf16", "f32"])
    target = rng.choice([source, "f8e4m3", "f8e4m3"])
    shape = random_shape(rng, 3, source)
    orders = [list(range(len(shape))), permuted_order(rng, shape)]
    rng.shuffle(orders)
    x = dense(source, shape, rng.choice([*orders, *orders, random_order(rng, shape)]))
    y, z = (dense(target, shape, order) for order in orders)
    return expression("y = 2 * x; z = 2 * x", {"y": y, "z": z}, {"x": x})


def broadcast(rng: Random) -> Call:
    dtype = rng.choice([*FLOATS, "f32", "f64"])
    shape = random_shape(rng, 5, dtype)
    x = dense(dtype, shape)
    g, b = (dense(dtype, collapsed(shape, random_axes(rng, shape, 1, len(shape)))) for _ in "gb")
    return expression("y = x * g + b", {"y": x}, {"x": x, "g": g, "b": b})


def crop(rng: Random) -> Call:
    """A copy to or from the inside of a larger array."""
    dtype = rng.choice(COPIED)
    shape = random_shape(rng, 4, dtype)
    margins = [0] + [rng.choice([0, 1, 2, 2, 8]) for _ in shape[1:]]
    whole = dense(dtype, [extent + margin for extent, margin in zip(shape, margins, strict=True)])
    offset = rng.choice([0, 1, whole.strides[-2] + 1])
    views = [dense(dtype, shape), replace(whole, shape=shape, offset=offset)]
    rng.shuffle(views)
    return builtin("copy", *views)


def flip(rng: Random) -> Call:
    dtype = rng.choice(COPIED)
    shape = random_shape(rng, 4, dtype)
    output = dense(dtype, shape)
    strides, offset = list(output.strides), 0
    for axis in random_axes(rng, shape, 1, len(shape) - 1):
        offset += (shape[axis] - 1) * strides[axis]
        strides[axis] *= -1
    return builtin("copy", output, View(dtype, shape, strides, offset))


def maths(rng: Random) -> Call:
    unary = ["exp", "log", "log1p", "rsqrt", "erf", "sin", "tanh", "sigmoid", "gelu"]
    name = rng.choice([*unary, "divide", "remainder", "pow", "atan2"])
    dtype = rng.choice(FLOATS)
    x = dense(dtype, [random_count(rng, dtype)])
    return builtin(name, x, x) if name in unary else builtin(name, x, x, x)


# Reductions.


def reduction_input(rng: Random) -> tuple[View, list[int], list[int]]:
    """An array, the order of its axes in memory, and the axes to reduce."""
    dtype = rng.choice(FLOATS)
    shape = random_shape(rng, 4, dtype)
    order = rng.choice([list(range(len(shape))), permuted_order(rng, shape)])
    return dense(dtype, shape, order), order, random_axes(rng, shape, 1, len(shape) - 1)


def sums(rng: Random) -> Call:
    x, order, axes = reduction_input(rng)
    text = rng.choice(["y = sum(x)", "y = amax(abs(x))", "y = sum(x * g)", "y = argmax(x)"])
    y = dense("i64" if "argmax" in text else x.dtype, collapsed(x.shape, axes), order)
    inputs = {"x": x, "g": x} if "* g" in text else {"x": x}
    return expression(text, {"y": y}, inputs) | {"axes": axes}


def statistics(rng: Random) -> Call:
    x, order, axes = reduction_input(rng)
    result = dense("f32", collapsed(x.shape, axes), order)
    outputs = {"m": result, "v": result}
    return expression("m = mean(x); v = var(x)", outputs, {"x": x}) | {"axes": axes}


def norm(rng: Random) -> Call:
    x, order, axes = reduction_input(rng)
    kept = [axis for axis in order if axis not in axes]
    w = dense(x.dtype, collapsed(x.shape, kept), order)
    rms = "y = x * rsqrt(mean(x * x) + 1e-6f) * w"
    layer = "const float d = x - mean(x); y = d * rsqrt(mean(d * d) + 1e-5f) * w"
    return expression(rng.choice([rms, layer]), {"y": x}, {"x": x, "w": w}) | {"axes": axes}


def softmax(rng: Random) -> Call:
    x, order, _ = reduction_input(rng)
    text = "const float e = exp(x - amax(x)); y = e * (1 / sum(e))"
    return expression(text, {"y": x}, {"x": x}) | {"axes": [rng.choice(order)]}


# Indexed calls.


def indexed_rows(rng: Random, dtype: str) -> tuple[View, View, View]:
    """A table, the rows that move to or from it, and their numbers in it."""
    length = random_extent(rng, 2 ** rng.uniform(3, 14))
    rows = random_count(rng, dtype) // length
    table = dense(dtype, [round(rows * rng.uniform(1, 3)), length])
    return table, dense(dtype, [rows, length]), dense(rng.choice(["i32", "i64"]), [rows, 1])


def gather(rng: Random) -> Call:
    table, y, i = indexed_rows(rng, rng.choice(COPIED))
    return expression("y = table[i]", {"y": y}, {"table[]": table, "i": i})


def scatter(rng: Random) -> Call:
    table, x, i = indexed_rows(rng, rng.choice(COPIED))
    return expression("table[i] = x", {"table[]": table}, {"i": i, "x": x})


def scatter_add(rng: Random) -> Call:
    table, x, i = indexed_rows(rng, rng.choice(FLOATS))
    return expression("table[i] += x", {"table[]": table}, {"i": i, "x": x})


def gather_sum(rng: Random) -> Call:
    """Weighted sums of gathered rows, as in an embedding bag or a mixture of experts."""
    table, gathered, numbers = indexed_rows(rng, rng.choice(FLOATS))
    rows, length = gathered.shape
    terms = rng.choice(SHORT_EXTENTS)
    y = dense(table.dtype, [rows // terms, 1, length])
    i, w = (dense(dtype, [rows // terms, terms, 1]) for dtype in (numbers.dtype, table.dtype))
    inputs = {"table[]": table, "i": i, "w": w}
    return expression("y = sum(table[i] * w)", {"y": y}, inputs) | {"axes": [1]}


Group = Callable[[Random], Call]

# The groups take turns, so one that is listed twice gets twice the calls.
KINDS: dict[str, list[Group]] = {
    "elementwise": [
        *[permute] * 4,
        *[permute_cast, mixed_orders, two_outputs, broadcast, broadcast, crop, flip, maths],
    ],
    "reductions": [sums, statistics, norm, softmax],
    "indexed": [gather, scatter, scatter_add, gather_sum],
}
GROUPS = {group.__name__: [group] for kind in KINDS.values() for group in kind} | KINDS


def generate(seed: int, count: int, names: Sequence[str]) -> Iterator[Call]:
    rng = Random(seed)
    turns = itertools.cycle(group for name in names for group in GROUPS[name])
    for number, group in enumerate(itertools.islice(turns, count)):
        yield {"name": f"{group.__name__}_{number}", "group": group.__name__} | group(rng)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=240, help="calls to print (default: 240)")
    parser.add_argument(
        "--groups",
        nargs="+",
        choices=GROUPS,
        default=list(KINDS),
        metavar="GROUP",
        help=f"any of {', '.join(GROUPS)} (default: all)",
    )
    arguments = parser.parse_args()
    if arguments.count < 0:
        parser.error("--count must not be negative")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # So that a pipe into `head` ends it quietly.
    for call in generate(arguments.seed, arguments.count, arguments.groups):
        print(json.dumps(call))


if __name__ == "__main__":
    main()
