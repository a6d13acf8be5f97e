"""Finds the values that can be computed in place, in the memory of one that they replace."""

from collections import defaultdict

import torch

from kgen.torch._fuse import Kernel, Step
from kgen.torch._lower import Graph
from kgen.torch._sizes import product
from kgen.torch._values import AtenCall, Load, Value, Variable, View, variables_in

# Ops that are known to return new memory, and to keep no reference to their arguments.
NO_ALIASING = {
    "aten._scaled_dot_product_cudnn_attention.default",
    "aten._scaled_dot_product_efficient_attention.default",
    "aten._scaled_dot_product_flash_attention.default",
    "aten.addmm.default",
    "aten.baddbmm.default",
    "aten.bmm.default",
    "aten.convolution.default",
    "aten.convolution_backward.default",
    "aten.mm.default",
}


def plan_in_place(graph: Graph, steps: list[Step]) -> dict[Variable, Value]:
    """Maps values to those whose memory they take. Stores that then change nothing are dropped."""
    planner = _Planner(graph, steps)
    for step in steps:
        if isinstance(step, AtenCall) and step.target is torch.ops.aten.copy_.default:
            planner.try_mutation(step)
    for step in steps:
        if isinstance(step, Kernel):
            for store in list(step.stores):
                for load in step.loads:
                    planner.try_reuse(store.value, load.value)
    return planner.donors


def _may_alias(step: Step) -> bool:
    return isinstance(step, AtenCall) and str(step.target) not in NO_ALIASING


class _Planner:
    def __init__(self, graph: Graph, steps: list[Step]) -> None:
        self.position = {step: position for position, step in enumerate(steps)}
        self.readers: dict[Variable, list[Step]] = defaultdict(list)
        self.writers: dict[Variable, list[Step]] = defaultdict(list)
        for step in steps:
            for variable in step.reads:
                self.readers[variable].append(step)
            for variable in step.writes:
                self.writers[variable].append(step)
        self.inputs = set(graph.inputs)
        self.outputs = variables_in(graph.outputs)
        self.donors: dict[Variable, Value] = {}
        self.donated: set[Value] = set()

    def try_reuse(self, value: Value, donor: Value) -> None:
        if donor not in self.inputs and donor not in self.outputs:
            self._try(value, donor, self.readers[donor] + self.writers[donor])

    def try_mutation(self, copy: AtenCall) -> None:
        """Computes an input's new value in the input itself. The copy then returns at once."""
        old, new = copy.args[:2]
        if not (isinstance(old, View) and isinstance(new, View) and old.value in self.inputs):
            return
        is_whole = old == old.value.view and new.is_laid_out_as(old.value.layout)
        others = [step for step in self.readers[new.value] if step is not copy]
        is_private = new.value not in self.outputs and not any(map(_may_alias, others))
        if is_whole and new.offset == 0 and is_private:
            self._try(new.value, old.value, [s for s in self.readers[old.value] if s is not copy])

    def _try(self, value: Value, donor: Value, users: list[Step]) -> None:
        ours, theirs = value.layout, donor.layout
        writers = [step for step in self.writers[value] if isinstance(step, Kernel)]
        if (
            not writers
            or value in self.donors
            or donor in self.donated
            or (ours.dtype, ours.device) != (theirs.dtype, theirs.device)
            or product(ours.shape) != product(theirs.shape)
            or theirs.dense_order is None
            or any(map(_may_alias, users))
        ):
            return
        start = self.position[writers[0]]
        if any(self.position[step] >= start and step not in writers for step in users):
            return
        if all(_reads_where_it_writes(kernel, value, donor) for kernel in writers):
            self.donors[value] = donor
            self.donated.add(donor)
            for kernel in writers:
                _drop_self_copies(kernel, value, donor)


def _reads_where_it_writes(kernel: Kernel, value: Value, donor: Value) -> bool:
    stores = [store for store in kernel.stores if store.value is value]
    in_place = [s.address for s in stores if not s.scatter and kernel.covers(s.address)]
    loads = [load for load in kernel.loads if load.value is donor]
    return donor not in kernel.writes and all(
        any(map(load.address.equals, in_place)) for load in loads
    )


def _drop_self_copies(kernel: Kernel, value: Value, donor: Value) -> None:
    for store in list(kernel.stores):
        source = store.expr
        if store.value is not value or not isinstance(source, Load):
            continue
        if source.value is donor and source.address.equals(store.address):
            kernel.stores.remove(store)
            kernel.dropped.append(store)
