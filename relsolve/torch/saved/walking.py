"""Typing the nodes of a saved program's graph."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from relsolve.dims import Cond, Condition, Dim, Expr, equal, negate
from relsolve.errors import InputError
from relsolve.frontend.graph import Graph
from relsolve.result.result import Step
from relsolve.solver.control.branches import branch, conditional
from relsolve.solver.control.loops import Iteration, iterate
from relsolve.solver.reporter import Reporter
from relsolve.torch.calls import Uncounted, Undecided, call
from relsolve.torch.saved.inputs import Inputs
from relsolve.torch.saved.numbers import Arithmetic, Number, as_number
from relsolve.torch.saved.program import Body, Node, Ref, references
from relsolve.types import FAILED, DType, TensorType, Type, Unknown
from relsolve.types.static import as_operand

# Their results may share memory with their first operands, so that a write to one changes the other.
_VIEWS = frozenset(
    """
    alias as_strided broadcast_to chunk contiguous detach diagonal dropout expand expand_as flatten lift_fresh movedim
    moveaxis mT narrow numpy_T permute ravel reshape reshape_as select slice split split_with_sizes squeeze swapaxes t
    tensor_split to transpose type_as unbind unflatten unfold unsqueeze view view_as _unsafe_view
    """.split()  # noqa: SIM905
)
_AUTOCAST_DTYPES = (DType.FLOAT16, DType.BFLOAT16, DType.FLOAT32)


class Walk:
    """What the walks over a program's graphs share. With `trusting`, an unknown operator gives its traced shapes."""

    def __init__(self, graph: Graph, inputs: Inputs, *, trusting: bool) -> None:
        self.graph, self.inputs, self.trusting = graph, inputs, trusting
        self.has_unknown_operator = False
        self.followed: list[Condition] = []  # the side that the trace took, wherever sizes decide a rank

    def run(self, body: Body) -> None:
        """Type the main graph."""
        operands = [as_operand(self.graph.types[each.name]) if type(each) is Ref else None for each in body.inputs]
        _Frame(self, body, self.graph.types, autocast=False).results(operands)


class _Frame:
    """One walk over one graph. `stated` gets each value's type; only the main graph's are kept."""

    def __init__(self, walk: Walk, body: Body, stated: dict[str, Type] | None, *, autocast: bool) -> None:
        self._walk, self._solver, self._body = walk, walk.graph.solver, body
        self._stated, self._autocast = stated, autocast
        self._values: dict[str, Type] = {}  # as they are now, after any writes
        self._storage: dict[str, list[str]] = {}  # the values that share each one's memory
        self._sides = ExitStack()

    def results(self, operands: Sequence[Type | None]) -> list[Type]:
        body = self._body
        if len(operands) != len(body.inputs):
            raise InputError(f"its graph is damaged: a subgraph of {len(body.inputs)} inputs is given {len(operands)}")
        self._values |= {
            each.name: given for each, given in zip(body.inputs, operands, strict=True) if type(each) is Ref and given
        }
        with self._sides:
            for node in body.nodes:
                self._node(node)
            self._solver.propagate()
            resolve = self._solver.unknowns.resolve
            if self._stated is not None:
                self._stated |= {name: resolve(known) for name, known in self._stated.items() if known.flags}
            return [resolve(self._type(each)) for each in body.outputs]

    def _node(self, node: Node) -> None:
        dialect, _, name = node.operator.partition(".")
        read = [each.name for _, argument in node.arguments for each in references(argument)]
        if dialect == "aten":
            results = self._operator(node, name)
        elif dialect == "higher_order":
            results = self._higher_order(node, name)
        else:
            results = (
                self._arithmetic(node) if all(each and each.scalar for each in node.outputs) and node.outputs else None
            )
        if results is None:
            results = self._unknown(node, read)
        elif len(results) < len(node.outputs) and any(node.outputs):
            raise InputError(f"its graph is damaged: `{node.span.name}` has more results than its operator gives")
        given = {
            each.name: self._named(node, each, known)
            for each, known in zip(node.outputs, results, strict=False)
            if each
        }
        self._follow_writes(node, name if dialect == "aten" else "", read, given)
        self._values |= given
        if self._stated is not None:
            self._stated |= given
            self._walk.graph.record(Step(node.operator, node.span, tuple(read), tuple(given)))

    def _type(self, argument: Any) -> Type:
        if type(argument) is not Ref:
            return TensorType.of_literal(argument) if isinstance(argument, (int, float)) else Unknown()
        if argument.name not in self._values:
            raise InputError(f"its graph is damaged: nothing gives `{argument.name}` before it is read")
        return self._values[argument.name]

    def _number(self, argument: Any) -> Number:
        return (
            as_number(self._type(argument))
            if type(argument) is Ref
            else argument
            if isinstance(argument, (int, float))
            else None
        )

    def _value(self, argument: Any) -> Any:
        """An argument as a rule takes it."""
        if type(argument) is list:
            return list(map(self._value, argument))
        if type(argument) is not Ref:
            return argument
        known = self._type(argument)
        number = None if argument.scalar is None else as_number(known)
        if argument.scalar is DType.FLOAT64:
            value = number.values[0] if isinstance(number, TensorType) and number.values else None
            return value if isinstance(value, float) else math.nan
        return known if number is None else number

    def _named(self, node: Node, value: Ref, known: Type) -> Type:
        """An integer that only a run can tell gets an opaque size, or the difference of two if it may be negative."""
        if value.scalar is not DType.INT64 or as_number(known) is not None or known is FAILED:
            return known
        reporter = self._reporter(node)
        least = next((self._walk.inputs.bounds(each)[0] for each in self._body.traced(value).dims), None)
        number = reporter.opaque() if least is not None and least >= 0 else reporter.opaque() - reporter.opaque()
        return TensorType(DType.INT64, (), (number,))

    def _reporter(self, node: Node) -> Reporter:
        return self._solver.reporter(node.operator, node.span)

    def _operator(self, node: Node, name: str) -> Sequence[Type] | None:
        arguments = {key: self._value(each) for key, each in node.arguments if key != "out"}
        if any(each is FAILED for each in arguments.values()):
            return [FAILED] * len(node.outputs)
        traced = [self._body.traced(each).dtype if each else None for each in node.outputs] if self._autocast else []
        if traced and traced[0] in _AUTOCAST_DTYPES and "dtype" not in arguments:
            # Autocast converts operands without a node, by rules that vary with the device. The trace has the outcome.
            arguments = {key: _autocast(each, traced[0]) for key, each in arguments.items()}
        count = len(node.outputs) if any(node.outputs) else None
        results = call(self._solver, name, arguments, node.span, count)
        while isinstance(results, Undecided):
            self._take_traced_side(node, results.condition)
            results = call(self._solver, name, arguments, node.span, count)
        return None if isinstance(results, Uncounted) else results

    def _take_traced_side(self, node: Node, condition: Condition) -> None:
        """The rest of the graph is typed only where this node's result has the rank that it had in the trace."""
        operand = next((each for _, argument in node.arguments for each in references(argument)), Ref(""))
        traced = zip(getattr(self._type(operand), "shape", ()), self._body.traced(operand).dims, strict=False)
        # Torch traces each dim as 1, or as a size that isn't.
        with branch(self._solver, None) as scope:
            for dim, size in traced:
                scope.give(equal(dim, 1) if size == 1 else negate(equal(dim, 1)))
            is_taken = scope.facts.condition(condition) is True
        side = condition if is_taken else negate(condition)
        self._reporter(node).gap("the rank of its result depends on the sizes")
        if self._stated is not None:
            self._walk.followed.append(side)
        self._sides.enter_context(branch(self._solver, side))

    def _arithmetic(self, node: Node) -> list[Type] | None:
        if not node.operator.startswith(("_operator.", "math.", "torch.sym_", "torch._sym_")):
            return None
        if any(self._type(each) is FAILED for _, argument in node.arguments for each in references(argument)):
            return [FAILED]
        arithmetic = Arithmetic(self._solver, node.span)
        operands = [
            each for _, argument in node.arguments for each in (argument if type(argument) is list else [argument])
        ]
        number = arithmetic.apply(
            "add" if node.operator == "torch.sym_sum" else node.operator, list(map(self._number, operands))
        )
        for divisor in arithmetic.divisors:
            self._reporter(node).require(negate(equal(divisor, 0)), "its divisor is not 0")
        dtype = node.outputs[0] and node.outputs[0].scalar
        return [
            number if isinstance(number, TensorType) else TensorType(dtype, (), None if number is None else (number,))
        ]

    def _higher_order(self, node: Node, name: str) -> Sequence[Type] | None:
        match name, [argument for _, argument in node.arguments]:
            case "cond", [test, Body() as then, Body() as otherwise, list(operands)]:
                sides = [partial(self._inner, each, list(map(self._type, operands))) for each in (then, otherwise)]
                if len(then.outputs) == len(otherwise.outputs):
                    return conditional(self._solver, _truth(self._type(test)), sides[0], sides[1], "cond", node.span)
            case "while_loop", [Body(outputs=[_]) as test, Body() as body, list(carried), list(extra)]:
                if len(body.outputs) == len(carried):
                    return self._loop(node, test, body, list(map(self._type, carried)), list(map(self._type, extra)))
            case "wrap_with_set_grad_enabled", [_, Body() as body, *operands]:
                return self._inner(body, list(map(self._type, operands)))
            case "wrap_with_autocast", [_, _, enabled, _, Body() as body, *operands]:
                return self._inner(body, list(map(self._type, operands)), autocast=bool(enabled))
        return None

    def _inner(self, body: Body, operands: Sequence[Type], *, autocast: bool | None = None) -> list[Type]:
        return _Frame(self._walk, body, None, autocast=self._autocast if autocast is None else autocast).results(
            operands
        )

    def _loop(self, node: Node, test: Body, body: Body, initial: list[Type], extra: list[Type]) -> list[Type]:
        def goes_on(carried: Sequence[Type]) -> Condition | None:
            return _truth(self._inner(test, [*carried, *extra])[0])

        def iteration(inside: Reporter, index: Expr, carried: Sequence[Type]) -> Iteration:
            results = self._inner(body, [*carried, *extra])
            holds = goes_on(results)
            return Iteration(None if holds is None else inside.decide(holds), results)

        return iterate(self._reporter(node), initial, None, goes_on(initial), iteration).carried

    def _unknown(self, node: Node, read: Sequence[str]) -> list[Type]:
        """The dtypes and the ranks are those of the trace."""
        walk = self._walk
        walk.graph.unknown(node.operator, node.span, [self._type(Ref(name)) for name in read])
        walk.has_unknown_operator = True
        reporter = self._reporter(node)

        def dim(traced: int | str) -> Dim:
            known = walk.inputs.size(traced) if walk.trusting else None
            return reporter.opaque() if known is None or (known >= 0) is False else known

        records = [each and self._body.traced(each) for each in node.outputs]
        return [
            TensorType(traced.dtype, () if value.scalar else list(map(dim, traced.dims)))
            if value and traced
            else Unknown()
            for value, traced in zip(node.outputs, records, strict=True)
        ]

    def _follow_writes(self, node: Node, name: str, read: Sequence[str], given: dict[str, Type]) -> None:
        """What is known of a tensor's elements goes when it, or a view of it, is written to."""
        in_place = name.endswith("_") and (not name.endswith("__") or name.startswith("__i"))
        targets = [each.name for key, argument in node.arguments if key == "out" for each in references(argument)]
        # What a subgraph or an unknown operator does with its operands isn't followed.
        is_opaque = not name and not all(each and each.scalar for each in node.outputs or [None])
        for written in read if is_opaque and _may_write(node) else targets or read[:in_place]:
            for alias in self._storage.get(written, [written]):
                if isinstance(known := self._values[alias], TensorType):
                    self._values[alias] = known.like()
        if in_place and read and len(given) == 1:
            self._values[read[0]] = next(iter(given.values()))
        if read and (in_place or targets or name in _VIEWS or is_opaque):
            first = (targets or read)[0]
            shared = self._storage.setdefault(first, [first])
            shared += given
            self._storage |= dict.fromkeys(given, shared)


def _may_write(node: Node) -> bool:
    bodies = [argument for _, argument in node.arguments if isinstance(argument, Body)]
    return not bodies or any(each.operator.endswith("_") for body in bodies for each in body.nodes)


def _autocast(value: Any, dtype: DType | None) -> Any:
    if type(value) is list:
        return [_autocast(each, dtype) for each in value]
    is_cast = isinstance(value, TensorType) and value.dtype in _AUTOCAST_DTYPES
    return value.like(dtype) if is_cast and value.dtype is not dtype else value


def _truth(known: Type) -> Condition | None:
    value = known.values[0] if isinstance(known, TensorType) and known.values else None
    return value if isinstance(value, (bool, Cond)) else None
