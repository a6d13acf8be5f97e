"""Groups a graph's values into kernels.

First it chooses which values to store. Each of those gets a kernel, into which the others are
inlined. Then kernels that go over the same elements are merged, so that one passes a value to the
next in registers. A store that nothing reads any more is dropped.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from kgen.torch._index import Expr, Index, Term, axes_of
from kgen.torch._lower import Graph
from kgen.torch._sizes import estimate, product
from kgen.torch._values import (
    AtenCall,
    Concat,
    Formula,
    Load,
    Mapped,
    Random,
    Reader,
    Reduction,
    Scatter,
    Value,
    Variable,
    View,
    variables_in,
)

# A value with several readers is stored if its inputs have this many times its own bytes.
MAX_REREAD_RATIO = 1.25
# A value is stored once this many loads or ops would be inlined with it.
MAX_INLINED_LOADS = 16
MAX_INLINED_OPS = 48
# Limits on a merged kernel, well inside kgen's 64 operands.
MAX_KERNEL_ARRAYS = 28
MAX_KERNEL_REDUCTIONS = 8
# How many steps back a kernel looks for one to merge with.
MERGE_WINDOW = 24
# Longer rows and columns do not stay in registers, so storing their elements reads them again.
MAX_HELD_ROW = 32768
MAX_HELD_COLUMN = 256
# From this many elements on, a concatenation is worth a launch for each part.
LARGE_CONCAT = 1 << 18


@dataclass
class Store:
    value: Value
    address: Index
    expr: Expr
    # For a scatter, "=" or "+=".
    scatter: str = ""


@dataclass(eq=False)
class Kernel:
    # One index for each dimension of the positions that it visits, and those that it reduces over.
    domain: Sequence[Index]
    reduced: Sequence[Index]
    stores: list[Store]
    loads: list[Load]
    checks: list[tuple[Expr, Index]]
    reductions: int = 0
    # Stores whose values are used only inside the kernel.
    dropped: list[Store] = field(default_factory=list)

    @property
    def reads(self) -> set[Variable]:
        return {load.value for load in self.loads}

    @property
    def writes(self) -> set[Variable]:
        return {store.value for store in self.stores}

    def covers(self, address: Index) -> bool:
        """Whether an address is a different one for each position."""
        return address.steps().keys() == set(axes_of(self.domain))

    def fastest_axes(self, accesses: Sequence[Load | Store] | None = None) -> set[Term]:
        """The axes along which its full-size operands are contiguous."""
        addresses = [each.address for each in accesses or (*self.loads, *self.stores)]
        full = [address.steps() for address in addresses if self.covers(address)]
        return {axis for steps in full for axis, step in steps.items() if step == 1}


Step: TypeAlias = Kernel | AtenCall


def fuse(graph: Graph) -> list[Step]:
    """The kernels and calls to run, in order."""
    definitions = _live_definitions(graph)
    _choose_stored(definitions)
    steps: list[Step] = []
    for definition in definitions:
        if isinstance(definition, AtenCall):
            steps.append(definition)
        elif definition.stored:
            for kernel in _kernels_of(definition):
                steps.append(kernel)
                _merge_last(steps)
    return _without_dead_stores(steps, variables_in(graph.outputs))


def _live_definitions(graph: Graph) -> list[Value | AtenCall]:
    """Leaves out the values that nothing needs, and stores those that are needed as tensors."""
    tensors = variables_in(graph.outputs)
    operands: set[Variable] = set()
    live: list[Value | AtenCall] = []
    for definition in reversed(graph.definitions):
        if isinstance(definition, AtenCall):
            tensors |= definition.reads
        elif definition in tensors or definition in operands:
            definition.stored |= definition in tensors
            operands.update(view.value for view in definition.operands)
        else:
            continue
        live.append(definition)
    return live[::-1]


@dataclass
class _Cost:
    """What it takes to compute a value from the stored ones."""

    bytes_by_load: dict[Hashable, float] = field(default_factory=dict)
    ops: set[Value] = field(default_factory=set)


def _choose_stored(definitions: list[Value | AtenCall]) -> None:
    values = [each for each in definitions if isinstance(each, Value)]
    elements_read: dict[Value, int] = defaultdict(int)
    broadcast: set[Value] = set()
    for value in values:
        for view in set(value.operands):
            elements_read[view.value] += view.count
            if view.count < estimate(product(view.shape)):
                broadcast.add(view.value)

    costs: dict[Value, _Cost] = {}
    for value in values:
        cost = _cost_of(value, costs)
        while len(cost.bytes_by_load) > MAX_INLINED_LOADS and (inlined := _inlined(value)):
            max(inlined, key=lambda operand: len(costs[operand].bytes_by_load)).stored = True
            cost = _cost_of(value, costs)
        costs[value] = cost
        # A reduction also runs its code on padding, whose indices would fail their checks.
        if isinstance(value, Reduction):
            for op in cost.ops:
                op.stored |= isinstance(op, Mapped) and op.checks_indices

        layout = value.layout
        own_bytes = layout.count * layout.dtype.itemsize
        is_reread = elements_read[value] > layout.count
        loads = [size for size in cost.bytes_by_load.values() if size]
        is_costly = len(loads) > 1 or any(op.costly for op in cost.ops)
        value.stored |= (
            len(cost.ops) > MAX_INLINED_OPS
            or (is_reread and sum(loads) > MAX_REREAD_RATIO * own_bytes)
            or (value in broadcast and is_costly)
            or (isinstance(value, Concat) and _is_slow_inline(value))
        )


def _inlined(value: Value) -> list[Value]:
    return [view.value for view in value.operands if not view.value.stored]


def _cost_of(value: Value, costs: dict[Value, _Cost]) -> _Cost:
    # A constant counts as a load of no bytes, which bounds the places that it is inlined at.
    cost = _Cost({} if value.operands else {value: 0}, {value})
    for view in value.operands:
        operand = view.value
        if operand.stored:
            cost.bytes_by_load[view] = view.count * view.dtype.itemsize
            continue
        cost.ops |= costs[operand].ops
        share = view.count / operand.layout.count
        # Through another view, or an op that moves elements, the same array is another load.
        is_aligned = isinstance(value, Formula) and view == operand.view
        for load, size in costs[operand].bytes_by_load.items():
            cost.bytes_by_load[load if is_aligned else (value, view, load)] = size * share
    return cost


def _is_slow_inline(concat: Concat) -> bool:
    """An inlined one loads every part for each element, and uneven cuts in a row stop vectors."""
    arrays = sum(view.count > 1 for view in concat.operands)
    cuts_rows = concat.layout.strides[concat.dim] == 1 and not concat.has_equal_parts()
    return concat.layout.count >= LARGE_CONCAT and (arrays > 2 or cuts_rows)


def _kernels_of(value: Value) -> Iterator[Kernel]:
    if isinstance(value, Reduction):
        yield _reduction_kernel(value)
    elif isinstance(value, Scatter):
        yield from _copy_kernels(value.view, value.operands[0])
        yield _scatter_kernel(value)
    elif isinstance(value, Concat) and value.layout.count >= LARGE_CONCAT:
        yield from _kernels_of_parts(value.view, value)
    else:
        reader, domain = Reader(), [Index.over(size) for size in value.layout.shape]
        address = value.view.address(domain)
        store = Store(value, address, value.compute(reader, address))
        yield Kernel(domain, (), [store], reader.loads, reader.checks)


def _kernels_of_parts(target: View, concat: Concat) -> Iterator[Kernel]:
    for part, start, _ in concat.parts():
        yield from _copy_kernels(target.narrow(concat.dim, start, part.shape[concat.dim]), part)


def _copy_kernels(target: View, source: View) -> Iterator[Kernel]:
    reader, domain = Reader(), [Index.over(size) for size in source.shape]
    store = Store(target.value, target.address(domain), reader.read(source, domain))
    yield Kernel(domain, (), [store], reader.loads, reader.checks)


def _reduction_kernel(value: Reduction) -> Kernel:
    (source,) = value.operands
    reader, indices = Reader(), [Index.over(size) for size in source.shape]
    kept = [index for dim, index in enumerate(indices) if dim not in value.dims]
    reduced = [indices[dim] for dim in value.dims]
    if len(value.layout.shape) == len(indices):
        address = value.view.address([Index() if each in reduced else each for each in indices])
    else:
        address = value.view.address(kept)
    store = Store(value, address, value.apply([reader.read(source, indices)]))
    return Kernel(kept + reduced, reduced, [store], reader.loads, reader.checks, reductions=1)


def _scatter_kernel(value: Scatter) -> Kernel:
    source = value.operands[1]
    reader, domain = Reader(), [Index.over(size) for size in source.shape]
    address = value.view.address(value.target(reader, list(domain)))
    store = Store(value, address, reader.read(source, domain), "+=" if value.adds else "=")
    return Kernel(domain, (), [store], reader.loads, reader.checks)


def _merge_last(steps: list[Step]) -> None:
    """Merges the last kernel with earlier ones, for as long as there is one that fits."""
    position = len(steps) - 1
    other = position - 1
    while other >= max(0, position - MERGE_WINDOW):
        earlier, later = steps[other], steps[position]
        assert isinstance(later, Kernel)
        if isinstance(earlier, Kernel) and later.reads & (earlier.reads | earlier.writes):
            between = steps[other + 1 : position]
            can_rise = all(_are_independent(step, later) for step in between)
            can_meet = can_rise or all(_are_independent(earlier, step) for step in between)
            if can_meet and (merged := _merged(earlier, later)):
                steps[other : position + 1] = [merged, *between] if can_rise else [*between, merged]
                position = other = other if can_rise else position - 1
        other -= 1


def _are_independent(earlier: Step, later: Step) -> bool:
    return earlier.writes.isdisjoint(later.reads | later.writes)


def _merged(earlier: Kernel, later: Kernel) -> Kernel | None:
    """One kernel that does the work of both, if the later one's axes can be the earlier one's."""
    if not _may_merge(earlier, later):
        return None
    matcher = _AxisMatcher(earlier)
    written = earlier.writes
    passed = [load for load in later.loads if load.value in written]
    others = [load for load in later.loads if load.value not in written]
    if all(matcher.match_any(load, earlier.stores) for load in passed):
        others.sort(key=lambda load: -load.value.layout.count)
        new_loads = [load for load in others if not matcher.match_any(load, earlier.loads)]
        leader = later if later.reduced and not earlier.reduced else earlier
        merged = Kernel(
            leader.domain,
            leader.reduced,
            earlier.stores + later.stores,
            earlier.loads + new_loads,
            earlier.checks + later.checks,
            earlier.reductions + later.reductions,
        )
        fits = len(merged.stores) + len(merged.loads) <= MAX_KERNEL_ARRAYS
        if fits and _domains_agree(earlier, later) and _is_faster(merged, leader):
            return merged
    matcher.undo()
    return None


def _may_merge(earlier: Kernel, later: Kernel) -> bool:
    return (
        not any(store.scatter for store in earlier.stores + later.stores)
        and not ((earlier.reduced or later.reduced) and (earlier.checks or later.checks))
        and earlier.reductions + later.reductions <= MAX_KERNEL_REDUCTIONS
    )


def _domains_agree(earlier: Kernel, later: Kernel) -> bool:
    axes, later_axes = set(axes_of(earlier.domain)), axes_of(later.domain)
    reduced, later_reduced = axes_of(earlier.reduced), axes_of(later.reduced)
    if len(set(later_axes)) != len(later_axes):
        return False
    if set(later_axes) == axes:
        return not reduced or not later_reduced or reduced == later_reduced
    # The later kernel may finish the earlier one's results, once for each row.
    is_random = any(isinstance(store.value, Random) for store in later.stores)
    return not later_reduced and not is_random and set(later_axes) == axes - set(reduced)


def _is_faster(merged: Kernel, leader: Kernel) -> bool:
    """kgen transposes only inputs through shared memory, and only where it does not reduce."""
    if not merged.reduced:
        return len(merged.fastest_axes(merged.stores)) <= 1
    fastest, reduced = merged.fastest_axes(), axes_of(merged.reduced)
    if len(fastest) > max(1, len(leader.fastest_axes())):
        return False
    length = estimate(product(axis.extent for axis in reduced))
    is_held = length <= (MAX_HELD_ROW if fastest <= set(reduced) else MAX_HELD_COLUMN)
    return is_held or not any(merged.covers(store.address) for store in merged.stores)


class _AxisMatcher:
    """Replaces another kernel's axes with this one's, so that their addresses become equal."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.replaced: list[Term] = []

    def match_any(self, load: Load, accesses: Sequence[Load | Store]) -> bool:
        for access in accesses:
            if access.value is load.value:
                before = len(self.replaced)
                if self._match(load.address, access.address):
                    return True
                self.undo(before)
        return False

    def undo(self, keep: int = 0) -> None:
        """Axes that were split stay so, which changes no address."""
        while len(self.replaced) > keep:
            self.replaced.pop().replacement = None

    def _match(self, address: Index, target: Index) -> bool:
        while address.offset == target.offset:
            steps, target_steps = address.steps(), target.steps()
            if steps == target_steps:
                return True
            own_axes = axes_of(self.kernel.domain)
            free = {step: axis for axis, step in target_steps.items() if axis not in steps}
            pairs = [(a, free[s]) for a, s in steps.items() if s in free and a not in own_axes]
            if not pairs or any(term.computed for term in pairs[0]):
                break
            axis, own = pairs[0]
            if axis.extent == own.extent:
                axis.replacement = Index(((own, 1),))
                self.replaced.append(axis)
            elif not (axis.split(own.extent) or own.split(axis.extent)):
                break
        return False


def _without_dead_stores(steps: list[Step], outputs: set[Variable]) -> list[Step]:
    needed = set(outputs)
    kept: list[Step] = []
    for step in reversed(steps):
        if isinstance(step, Kernel):
            step.dropped = [store for store in step.stores if store.value not in needed]
            step.stores = [store for store in step.stores if store.value in needed]
            if not step.stores:
                continue
        needed |= step.reads
        kept.append(step)
    return kept[::-1]
