"""Writes a kernel as a kgen call: an expression, and the strided views that are its operands."""

from collections.abc import Callable
from dataclasses import dataclass

from kgen.torch._fuse import Kernel, Store
from kgen.torch._index import Apply, Expr, Index, Term, axes_of
from kgen.torch._sizes import Size, common_factor, exact_quotient, floor_quotient, plus
from kgen.torch._values import DTYPES, Load, Round, Value, Variable, View, ctype_of


@dataclass(eq=False)
class Launch:
    expression: str
    # By their declarations. A view on another device than the kernel is passed as a number.
    inputs: dict[str, View | Size]
    outputs: dict[str, View]
    reduced_axes: tuple[int, ...]
    checks_indices: bool

    @property
    def reads(self) -> set[Variable]:
        return {view.value for view in self.inputs.values() if isinstance(view, View)}

    @property
    def writes(self) -> set[Variable]:
        return {view.value for view in self.outputs.values()}


def emit(kernel: Kernel, counting_to: Callable[[Size], Value]) -> Launch:
    """`counting_to(n)` gives a value that holds 0, 1, 2 and so on, at least `n` of them."""
    return _Emitter(kernel, counting_to).launch()


class _Emitter:
    def __init__(self, kernel: Kernel, counting_to: Callable[[Size], Value]) -> None:
        self.kernel = kernel
        self.counting_to = counting_to
        self.device = kernel.stores[0].value.layout.device
        self.axes = axes_of(kernel.domain)
        self.fastest_axes = kernel.fastest_axes()
        self.statements: list[str] = []
        self.inputs: dict[tuple[View | Size, str], str] = {}
        self.outputs: dict[str, View] = {}
        self.texts: dict[int, str] = {}
        self.locals: dict[tuple[str, str], str] = {}

    def launch(self) -> Launch:
        # On a GPU, an index that is out of range is a device-side assertion, as it is in eager.
        check = "assert" if self.device.type == "cuda" else "kgen_check"
        for index, extent in self.kernel.checks:
            in_range = f"u64({self.text(index)}) < u64({self.text(extent)})"
            self.statements.append(f'{check}({in_range} && "an index is in range");')
        for store in self.kernel.stores:
            self.store(store)
        if self.kernel.reduced:  # A call with axes must have a reduction, even an unused one.
            for store in self.kernel.dropped:
                self.text(store.expr)
        if not any(not s.scatter and self.kernel.covers(s.address) for s in self.kernel.stores):
            self.span_domain()

        reduced = axes_of(self.kernel.reduced)
        return Launch(
            "\n".join(dict.fromkeys(self.statements)),
            {name + brackets: operand for (operand, brackets), name in self.inputs.items()},
            self.outputs,
            tuple(map(self.axes.index, reduced)),
            bool(self.kernel.checks),
        )

    def store(self, store: Store) -> None:
        expr = store.expr
        if isinstance(expr, Round) and expr.dtype == store.value.layout.dtype:
            expr = expr.arg  # Storing rounds it.
        name = f"out{len(self.outputs)}"
        if store.scatter:
            view, subscripts = self.scatter_view(store.value, store.address)
            self.outputs[name + "[]" * len(subscripts)] = view
            element = name + "".join(f"[{subscript}]" for subscript in subscripts)
            self.statements.append(f"{element} {store.scatter} {self.text(expr)};")
        else:
            self.outputs[name] = self.view(store.value, store.address)
            self.statements.append(f"{name} = {self.text(expr)};")

    def span_domain(self) -> None:
        """A call's shape is the broadcast of its arrays', so some input must have each axis."""
        views = [view for view, _ in self.inputs if isinstance(view, View)]
        shapes = [view.shape[::-1] for view in views if view.value.layout.device == self.device]
        for back, axis in enumerate(reversed(self.axes)):
            if not any(shape[back] == axis.extent for shape in shapes):
                self.position_operand(axis)

    def text(self, expr: Expr) -> str:
        """A name or a literal for the expression. Writes the statements that it needs."""
        if id(expr) not in self.texts:
            self.texts[id(expr)] = self.new_text(expr)
        return self.texts[id(expr)]

    def new_text(self, expr: Expr) -> str:
        if isinstance(expr, Apply):
            return self.local(expr.ctype, expr.code.format(*map(self.text, expr.args)))
        if isinstance(expr, Round):
            return self.local("f32", f"cast<{DTYPES[expr.dtype]}>({self.text(expr.arg)})")
        if isinstance(expr, Index):
            return self.index(expr)
        assert isinstance(expr, Load)
        for store in self.kernel.stores + self.kernel.dropped:
            if store.value is expr.value and store.address.equals(expr.address):
                return self.text(store.expr)
        if expr.value.layout.device != self.device:
            return self.input(expr.value.view)
        if not any(term.computed for term in expr.address.steps()):
            return self.input(self.view(expr.value, expr.address))
        view, subscript = self.gather_view(expr.value, expr.address)
        return self.local(ctype_of(view.dtype), f"{self.input(view, '[]')}[{subscript}]")

    def local(self, ctype: str, code: str) -> str:
        if (ctype, code) not in self.locals:
            name = self.locals[ctype, code] = f"t{len(self.locals)}"
            self.statements.append(f"const {ctype} {name} = {code};")
        return self.locals[ctype, code]

    def input(self, operand: View | Size, brackets: str = "") -> str:
        return self.inputs.setdefault((operand, brackets), f"in{len(self.inputs)}")

    def size(self, size: Size) -> str:
        return str(size) if isinstance(size, int) else self.input(size)

    def index(self, index: Index) -> str:
        if not index.terms:
            return self.size(index.offset)
        ctype = index.ctype()
        addends = [] if index.offset == 0 else [self.size(index.offset)]
        for term, step in index.steps().items():
            factor = "" if step == 1 else f" * {self.size(step)}"
            addends.append(f"{ctype}({self.term(term)}){factor}")
        return self.local(ctype, " + ".join(addends))

    def term(self, term: Term) -> str:
        if term.computed:
            return self.text(term.computed)
        if term in self.fastest_axes:
            return f"coord({self.axes.index(term)})"
        return self.position_operand(term)

    def position_operand(self, axis: Term) -> str:
        """Unlike coord, a broadcast operand is known to be the same for all of a vector."""
        return self.input(self.view(self.counting_to(axis.extent), Index(((axis, 1),))))

    def view(self, value: Value, address: Index) -> View:
        steps = address.steps()
        shape = tuple(axis.extent if axis in steps else 1 for axis in self.axes)
        return View(value, shape, tuple(steps.get(axis, 0) for axis in self.axes), address.offset)

    def gather_view(self, value: Value, address: Index) -> tuple[View, str]:
        """The computed terms share one subscript, whose axis reaches to the end of the value."""
        linear, computed = address.separate()
        unit = common_factor(computed.values())
        subscript = Index(tuple((t, exact_quotient(s, unit)) for t, s in computed.items()))

        last = value.view.address([Index(offset=plus(n, -1)) for n in value.layout.shape]).offset
        extent = plus(floor_quotient(plus(last, -linear.largest()), unit), 1)
        rest = self.view(value, linear)
        view = View(value, (extent, *rest.shape), (unit, *rest.strides), rest.offset)
        return view, self.index(subscript)

    def scatter_view(self, value: Value, address: Index) -> tuple[View, list[str]]:
        """Each computed term has a subscript of its own, since an output may not overlap itself."""
        linear, computed = address.separate()
        axes = [(term.extent, step, self.term(term)) for term, step in computed.items()]
        extents, strides, subscripts = zip(*axes or [(1, 0, "0")], strict=True)
        rest = self.view(value, linear)
        view = View(value, extents + rest.shape, strides + rest.strides, rest.offset)
        return view, list(subscripts)
