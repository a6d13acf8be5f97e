"""Writes the Python function that runs a graph: allocations, launches and calls to ATen."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import sympy
import torch
from torch.utils._sympy.printers import PythonPrinter

from kgen.torch import _runtime
from kgen.torch._emit import Launch, emit
from kgen.torch._fuse import Kernel, Step
from kgen.torch._lower import Graph
from kgen.torch._memory import plan_in_place
from kgen.torch._sizes import Size, times
from kgen.torch._values import DTYPES, AtenCall, Layout, Value, Variable, View, variables_in

# Positions on axes up to this long are all read from one array.
SHARED_POSITIONS = 4096


class Program:
    """`source` defines `run(inputs)`, which empties that list so that it can free the tensors."""

    def __init__(self, graph: Graph, steps: list[Step]) -> None:
        self.launches: list[Launch] = []
        self._graph = graph
        self._donors = plan_in_place(graph, steps)
        self._positions: dict[Size, Value] = {}
        self._steps: list[Launch | AtenCall] = []
        for step in steps:
            if not isinstance(step, Kernel):
                self._steps.append(step)
            elif step.stores:
                self.launches.append(emit(step, self._counting_to))
                self._steps.append(self.launches[-1])

        self._namespace: dict[str, Any] = {"math": math, "torch": torch, "device": graph.device}
        self._namespace |= {name: getattr(_runtime, name) for name in _runtime.__all__}
        self._constants: dict[int, str] = {}
        self._names: dict[Variable, str] = {}
        # The tensors whose layouts are only predicted, until a line checks them.
        self._unchecked = set(graph.inputs)
        # The Python that describes each distinct call of kgen, and a name for its launch function.
        self._calls: dict[str, str] = {}
        self._lines: list[str] = []
        self.source = self._write()

    def function(self) -> Callable[[list[Any]], Any]:
        exec(compile(self.source, "<kgen.torch>", "exec"), self._namespace)
        self._namespace["run"]._boxed_call = True  # AOTAutograd's mark for one that takes a list.
        return self._namespace["run"]  # type: ignore[no-any-return]

    def _counting_to(self, extent: Size) -> Value:
        if isinstance(extent, int):
            extent = max(extent, SHARED_POSITIONS)
        if extent not in self._positions:
            is_small = isinstance(extent, int) and extent < 2**31
            dtype, device = torch.int32 if is_small else torch.int64, self._graph.device
            self._positions[extent] = Value(Layout(dtype, device, (extent,), (1,)))
            kwargs = {"dtype": dtype, "device": device}
            self._steps.append(AtenCall(torch.arange, (extent,), kwargs, self._positions[extent]))
        return self._positions[extent]

    def _write(self) -> str:
        graph = self._graph
        head = [f"{symbol} = {source}" for symbol, source in graph.symbols.items()]
        head += [f"{_listed(map(self._define, graph.inputs))} = inputs", "inputs.clear()"]

        dying = self._last_uses()
        self._free(dying[None])
        for step in self._steps:
            if isinstance(step, Launch):
                self._launch(step)
            else:
                self._call(step)
            self._free(dying[step])
        self._lines.append(f"return {_listed(map(self._output, graph.outputs))}")

        symbols = ", ".join(map(str, graph.symbols))
        if self._calls:
            head.append(f"{_listed(self._calls.values())} = calls({symbols})")
            head.append("stream = current_stream(device)")
        return "\n".join(
            ["@prepared_on(device)", f"def calls({symbols}):", "    return ["]
            + [f"        {call}," for call in self._calls]
            + ["    ]", "", "def run(inputs):"]
            + [f"    {line}" for line in head + self._lines]
        )

    def _last_uses(self) -> dict[Launch | AtenCall | None, list[Variable]]:
        """The variables that each step is the last to use. Unused inputs are under None."""
        last: dict[Variable, Launch | AtenCall | None] = dict.fromkeys(self._graph.inputs)

        def with_donors(variables: set[Variable]) -> set[Variable]:
            """A value takes its donor's memory when it is first used."""
            first_uses = (variables & self._donors.keys()) - last.keys()
            donors: set[Variable] = {self._donors[each] for each in first_uses}
            return variables | with_donors(donors) if donors else variables

        for step in self._steps:
            last.update(dict.fromkeys(with_donors(step.reads | step.writes), step))
        dying = defaultdict(list)
        for variable in last.keys() - with_donors(variables_in(self._graph.outputs)):
            dying[last[variable]].append(variable)
        return dying

    def _free(self, variables: list[Variable]) -> None:
        if variables:
            self._lines.append(f"del {', '.join(sorted(map(self._name, variables)))}")

    def _define(self, variable: Variable) -> str:
        return self._names.setdefault(variable, f"v{len(self._names)}")

    def _name(self, variable: Variable) -> str:
        """A value that kernels write is allocated when it is first named."""
        if variable not in self._names:
            assert isinstance(variable, Value)
            layout = variable.layout
            if donor := self._donors.get(variable):
                memory = self._reinterpreted(View(donor, layout.shape, layout.strides))
            else:
                geometry = f"{self._text(layout.shape)}, {self._text(layout.strides)}"
                memory = f"torch.empty_strided({geometry}, dtype={layout.dtype}, device=device)"
            self._lines.append(f"{self._define(variable)} = {memory}")
        return self._names[variable]

    def _checked(self, value: Value) -> str:
        """The name of a tensor that is about to be used by its address and predicted strides."""
        name, layout = self._name(value), value.layout
        if value in self._unchecked:
            self._unchecked.remove(value)
            shape, strides = self._text(layout.shape), self._text(layout.strides)
            self._lines.append(f"{name} = conform({name}, {layout.dtype}, {shape}, {strides})")
        return name

    def _call(self, call: AtenCall) -> None:
        arguments = [self._text(arg) for arg in call.args]
        arguments += [f"{key}={self._text(arg)}" for key, arg in call.kwargs.items()]
        target = self._constant(call.target, getattr(call.target, "__name__", "function"))
        self._lines.append(f"{self._define(call.result)} = {target}({', '.join(arguments)})")
        self._unchecked.add(call.result)

    def _launch(self, launch: Launch) -> None:
        operands = [self._operand(each) for each in (launch.inputs | launch.outputs).values()]
        operation = _runtime.operation(
            launch.expression,
            tuple(launch.inputs),
            tuple(launch.outputs),
            launch.reduced_axes,
        )
        specs = [spec for spec, _ in operands]
        inputs, outputs = specs[: len(launch.inputs)], specs[len(launch.inputs) :]
        call = _listed([self._constant(operation, "operation"), _listed(inputs), _listed(outputs)])
        name = self._calls.setdefault(call, f"launch{len(self._calls)}")
        self._lines.append(f"{name}({', '.join(text for _, text in operands)}, stream=stream)")
        if launch.checks_indices and self._graph.device.type == "cpu":
            self._lines.append("report_failed_checks()")

    def _operand(self, operand: View | Size) -> tuple[str, str]:
        """The Python that describes the operand, and that which gives its address or number."""
        if not isinstance(operand, View):
            return "scalar(0, 'i64')", self._text(operand)
        dtype = repr(DTYPES[operand.dtype])
        if operand.value.layout.device != self._graph.device:
            return f"scalar(0, {dtype})", f"{self._name(operand.value)}.item()"
        shape, strides = self._text(operand.shape), self._text(operand.strides)
        address = f"{self._checked(operand.value)}.data_ptr()"
        if operand.offset != 0:
            address += f" + {self._text(times(operand.offset, operand.dtype.itemsize))}"
        return f"ArraySpec({shape}, {dtype}, {strides}, device)", address

    def _output(self, output: Any) -> str:
        if not isinstance(output, View) or output is output.value.view:
            return self._text(output)
        # A view of an input shares its version counter, so that autograd notices a later write.
        is_input = output.value in self._graph.inputs
        return self._reinterpreted(output, "view_of" if is_input else "reinterpret")

    def _reinterpreted(self, view: View, function: str = "reinterpret") -> str:
        geometry = ", ".join(map(self._text, (view.shape, view.strides, view.offset)))
        return f"{function}({self._checked(view.value)}, {geometry})"

    def _text(self, argument: Any) -> str:
        if isinstance(argument, View):
            is_whole = argument is argument.value.view
            return self._name(argument.value) if is_whole else self._reinterpreted(argument)
        if isinstance(argument, Variable):
            return self._name(argument)
        if isinstance(argument, sympy.Expr):
            return f"({PythonPrinter().doprint(argument)})"
        if isinstance(argument, tuple):
            return _listed(map(self._text, argument))
        if isinstance(argument, list):
            return f"[{', '.join(map(self._text, argument))}]"
        if isinstance(argument, dict):
            return f"dict({self._text(list(argument.items()))})"
        if isinstance(argument, slice):
            return f"slice{self._text((argument.start, argument.stop, argument.step))}"
        if argument is None or type(argument) in (bool, int):
            return repr(argument)
        return self._constant(argument, "constant")

    def _constant(self, constant: Any, label: str) -> str:
        if id(constant) not in self._constants:
            stem = label.partition(".")[0]
            name = f"{stem if stem.isidentifier() else 'constant'}_{len(self._constants)}"
            self._constants[id(constant)] = name
            self._namespace[name] = constant
        return self._constants[id(constant)]


def _listed(texts: Iterable[str]) -> str:
    """Python for a tuple."""
    items = list(texts)
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"
