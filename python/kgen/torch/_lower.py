"""Turns a graph of ATen ops into values and calls. Whatever no rule takes stays a call."""

import operator
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import sympy
import torch
from torch._higher_order_ops.auto_functionalize import auto_functionalized_v2
from torch.fx import Node
from torch.fx.node import map_arg
from torch.utils._pytree import tree_leaves, tree_map_only

from kgen.torch import _indexing_rules, _pointwise_rules, _reduction_rules  # noqa: F401
from kgen.torch._rules import RULES, Op, Options
from kgen.torch._sizes import is_expanded, plus, product, size_of, symbols_in
from kgen.torch._values import (
    DTYPES,
    AtenCall,
    Layout,
    UnsupportedError,
    Value,
    Variable,
    View,
    require,
)

aten = torch.ops.aten

# Ops whose results are views of their first argument, which the results' own strides describe.
VIEWS = {
    "_unsafe_view",
    "alias",
    "as_strided",
    "detach",
    "diagonal",
    "expand",
    "permute",
    "select",
    "slice",
    "split",
    "split_with_sizes",
    "squeeze",
    "t",
    "transpose",
    "unbind",
    "unfold",
    "unsqueeze",
    "view",
}
# Ops that copy their second argument's elements, whatever its strides.
COPIES = {
    aten.copy.default,
    aten.copy_.default,
    aten.select_scatter.default,
    aten.slice_scatter.default,
}
# The one op outside ATen that has a rule. PyTorch's decompositions use it.
PRIM_CAST = "prims.convert_element_type.default"


@dataclass
class Graph:
    # Where kernels run. Tensors on any other device are left to ATen.
    device: torch.device
    inputs: list[Variable] = field(default_factory=list)
    # For each symbol, the Python that reads it from the list `inputs`.
    symbols: dict[sympy.Symbol, str] = field(default_factory=dict)
    definitions: list[Value | AtenCall] = field(default_factory=list)
    outputs: Any = ()
    fused: Counter[str] = field(default_factory=Counter)
    fallback: Counter[str] = field(default_factory=Counter)


def lower(module: torch.fx.GraphModule, options: Options) -> Graph:
    return _Lowering(module, options).run()


class _Lowering:
    def __init__(self, module: torch.fx.GraphModule, options: Options) -> None:
        self.module = module
        self.options = options
        examples = [node.meta.get("val") for node in module.graph.nodes]
        devices = [each.device for each in examples if isinstance(each, torch.Tensor)]
        gpus = [device for device in devices if device.type == "cuda"]
        self.graph = Graph(gpus[0] if gpus else torch.device("cpu"))
        self.lowered: dict[Node, Any] = {}
        # Kernels read their inputs late, so none may follow an op that writes to a tensor.
        self.saw_side_effect = False

    def run(self) -> Graph:
        placeholders = self.module.graph.find_nodes(op="placeholder")
        self.bind_inputs(placeholders)
        for node in self.module.graph.nodes:
            if node.op == "output":
                self.graph.outputs = self.arguments(node.args[0])
            elif node.op == "get_attr":
                attribute = operator.attrgetter(node.target)
                self.lowered[node] = self.call(node, attribute, (self.module,), {})
            elif node.op != "placeholder":
                self.lowered[node] = self.lower_node(node)
        return self.graph

    def bind_inputs(self, placeholders: list[Node]) -> None:
        for position, node in enumerate(placeholders):
            example = node.meta.get("val")
            numbers = {"": example}
            if isinstance(example, torch.Tensor) and example.layout == torch.strided:
                numbers = {f".size({dim})": size for dim, size in enumerate(example.shape)}
            for accessor, number in numbers.items():
                # A size that depends on data has no hint, and may be 0 or 1 without a guard.
                if isinstance(number, torch.SymInt) and number.node.has_hint():
                    size = size_of(number)
                    if isinstance(size, sympy.Symbol):
                        self.graph.symbols.setdefault(size, f"inputs[{position}]{accessor}")

        variables = {node: self.new_variable(node) for node in placeholders}
        self.graph.inputs = list(variables.values())
        for node, variable in variables.items():
            self.lowered[node] = variable.view if isinstance(variable, Value) else variable

    def lower_node(self, node: Node) -> Any:
        assert node.op == "call_function", f"AOTAutograd made a {node.op} node"
        is_op = isinstance(node.target, torch._ops.OperatorBase)
        if is_op and _has_side_effect(node.target):
            self.saw_side_effect = True
        elif self.is_known_size(node.meta.get("val")):
            return size_of(node.meta["val"])
        args, kwargs = self.arguments(node.args), self.arguments(node.kwargs)
        if node.target is operator.getitem and isinstance(args[0], list | tuple):
            return args[0][args[1]]
        if node.target is auto_functionalized_v2:
            kwargs = {**kwargs, "_only_clone_these_bases": _bases_to_clone(node)}
        if is_op:
            try:
                result = self.apply_rule(node, args, kwargs)
                self.graph.fused[str(node.target)] += 1
                return result
            except UnsupportedError:
                self.graph.fallback[str(node.target)] += 1
        return self.call(node, node.target, args, kwargs)

    def apply_rule(self, node: Node, args: Any, kwargs: Any) -> Any:
        name = node.target.__name__
        require(node.target.namespace == "aten" or str(node.target) == PRIM_CAST)
        require(not self.saw_side_effect and "val" in node.meta)
        is_view = name.partition(".")[0] in VIEWS
        require(is_view or name in RULES)
        if node.target is aten.cat.default:  # A KV cache, for one, starts as an empty tensor.
            parts = [part for part in node.args[0] if 0 not in map(size_of, part.meta["val"].shape)]
            args = (self.arguments(parts), *args[1:])
        for arg in tree_leaves((args, kwargs)):
            require(not isinstance(arg, Variable | complex))
            if isinstance(arg, View) and arg.value.layout.device != self.graph.device:
                require(arg.value.layout.device.type == "cpu" and arg.shape == ())
        if is_view:
            return tree_map_only(torch.Tensor, lambda x: self.view(node, x), node.meta["val"])

        results = []
        for example in tree_leaves(node.meta["val"]):
            layout = self.layout_of(example)
            require(layout.device == self.graph.device and not kwargs.get("pin_memory"))
            if not _fills_storage(example, layout):
                require(_is_only_copied(node))
                layout = layout.with_shape(layout.shape)
            results.append(layout)
        return RULES[name](Op(node, results, self.options, self.graph.definitions), *args, **kwargs)

    def view(self, node: Node, example: torch.Tensor) -> View:
        source, source_example = self.lowered[node.args[0]], node.args[0].meta["val"]
        layout = self.layout_of(example)
        require(layout.dtype == source.dtype and layout.device == self.graph.device)
        # as_strided may reach anywhere in a storage, and only a computed value fills its own.
        require(node.target is not aten.as_strided.default or type(source.value) is not Value)
        shift = size_of(example.storage_offset()) - size_of(source_example.storage_offset())
        offset = plus(source.offset, shift)
        require(symbols_in([offset]) <= self.graph.symbols.keys())
        return View(source.value, layout.shape, layout.strides, offset)

    def call(self, node: Node, target: Any, args: Any, kwargs: Any) -> View | Variable:
        result = self.new_variable(node)
        # Were this prediction wrong, no copy with the predicted strides could hold the result.
        if isinstance(result, Value) and is_expanded(node.meta["val"]):
            result = Variable()
        self.graph.definitions.append(AtenCall(target, args, kwargs, result))
        return result.view if isinstance(result, Value) else result

    def new_variable(self, node: Node) -> Variable:
        try:
            return Value(self.layout_of(node.meta.get("val")), stored=True)
        except UnsupportedError:
            return Variable()

    def layout_of(self, example: Any) -> Layout:
        """Only a plain tensor has one, if it is not empty and its sizes follow from the inputs'."""
        require(isinstance(example, torch.Tensor) and example.layout == torch.strided)
        require(example.dtype in DTYPES and not example.is_nested and not example.is_neg())
        require(not example._is_zerotensor())
        shape, strides = tuple(map(size_of, example.shape)), tuple(map(size_of, example.stride()))
        require(symbols_in(shape + strides) <= self.graph.symbols.keys())
        require(all((n if isinstance(n, int) else n.node.hint) != 0 for n in example.shape))
        return Layout(example.dtype, example.device, shape, strides)

    def is_known_size(self, example: Any) -> bool:
        if type(example) not in (int, torch.SymInt):
            return False
        return symbols_in([size_of(example)]) <= self.graph.symbols.keys()

    def arguments(self, arguments: Any) -> Any:
        def lowered(node: Node) -> Any:
            example = node.meta.get("val")
            is_size = isinstance(example, torch.SymInt) and self.is_known_size(example)
            return size_of(example) if is_size else self.lowered[node]

        return map_arg(arguments, lowered)


def _has_side_effect(target: Any) -> bool:
    if isinstance(target, torch._ops.OpOverload):
        return bool(target._schema.is_mutable or target.namespace == "streams")
    return "mutation" in target.name()


def _bases_to_clone(node: Node) -> tuple[int, ...]:
    """Tracing has a custom operator write to clones. An input needs none if it gets the result."""

    def is_written_back(base: Node, position: int) -> bool:
        others = [user for user in base.users if user is not node]
        if base.op != "placeholder" or len(others) != 1:
            return False
        (copy,) = others
        is_copy = copy.target is aten.copy_.default and copy.args[0] is base
        return is_copy and copy.args[1].args == (node, position)

    bases = node.kwargs["_all_bases"]
    first = len(node.meta["val"]) - len(bases)  # Their new values follow the operator's results.
    return tuple(i for i, base in enumerate(bases) if not is_written_back(base, first + i))


def _fills_storage(example: torch.Tensor, layout: Layout) -> bool:
    """An op such as slice_scatter copies its input's whole storage, which as_strided may read."""
    size = size_of(example.untyped_storage().nbytes())
    is_dense = layout.dense_order is not None and size_of(example.storage_offset()) == 0
    return is_dense and bool(size == product((*layout.shape, layout.dtype.itemsize)))


def _is_only_copied(node: Node) -> bool:
    """Then nothing can tell its strides, as with what `x[:, 1:] = y` puts into the slice."""
    return all(user.target in COPIES and user.args[0] is not node for user in node.users)
