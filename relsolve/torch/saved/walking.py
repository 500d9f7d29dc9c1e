"""Typing the nodes of a saved program's graph."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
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
from relsolve.torch.saved.program import Body, Node, Ref, flat
from relsolve.torch.saved.views import Views
from relsolve.torch.saved.writes import Storage, may_write, overwritten, viewed
from relsolve.types import FAILED, DType, TensorType, Type, Unknown
from relsolve.types.static import as_operand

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
        _BodyWalk(self, body, self.graph.types, autocast=False).results(operands)


class _BodyWalk:
    """One walk over one graph. `stated` gets each value's type; only the main graph's are kept."""

    def __init__(self, walk: Walk, body: Body, stated: dict[str, Type] | None, *, autocast: bool) -> None:
        self._walk, self._solver, self._body = walk, walk.graph.solver, body
        self._stated, self._autocast = stated, autocast
        self._values: dict[str, Type] = {}  # as they are now, after any writes
        self._storage = Storage()
        self._views = Views(self._solver, body, self._values, self._storage)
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
        if dialect == "aten":
            results = self._operator(node, name)
        elif dialect == "higher_order":
            results = self._higher_order(node, name)
        else:
            results = self._arithmetic(node) if node.is_arithmetic else None
        is_unknown = results is None
        if results is None:
            results = self._unknown(node)
        elif len(results) < len(node.outputs) and any(node.outputs):
            raise InputError(f"its graph is damaged: `{node.span.name}` has more results than its operator gives")
        pairs = zip(node.outputs, results, strict=False)
        given = {value.name: self._with_number(node, value, known) for value, known in pairs if value}
        if is_unknown or dialect == "higher_order":  # what it does with which operand isn't followed
            tensors = [each.name for each in node.operands if each.scalar is None]
            self._forget(tensors if is_unknown or may_write(node) else ())
            self._storage.share([*tensors, *given])
        elif shared := viewed(node):
            self._forget(targets := overwritten(node))
            self._values |= zip(targets, given.values(), strict=False)
            self._storage.share([*shared, *given])
        self._values |= given
        if self._stated is not None:
            self._stated |= given
            read = tuple([each.name for each in node.operands])
            self._walk.graph.record(Step(node.operator, node.span, read, tuple(given)))

    def _type(self, argument: Any) -> Type:
        if type(argument) is not Ref:
            return TensorType.of_literal(argument) if isinstance(argument, (int, float)) else Unknown()
        if argument.name not in self._values:
            raise InputError(f"its graph is damaged: nothing gives `{argument.name}` before it is read")
        return self._values[argument.name]

    def _number(self, argument: Any) -> Number:
        if type(argument) is Ref:
            return as_number(self._type(argument))
        return argument if isinstance(argument, (int, float)) else None

    def _value(self, argument: Any) -> Any:
        """An argument as a rule takes it."""
        if type(argument) is list:
            return tuple(map(self._value, argument))
        if type(argument) is not Ref:
            return argument
        known = self._type(argument)
        number = None if argument.scalar is None else as_number(known)
        if argument.scalar is DType.FLOAT64:
            value = number.values[0] if isinstance(number, TensorType) and number.values else None
            return value if isinstance(value, float) else math.nan
        return known if number is None else number

    def _with_number(self, node: Node, value: Ref, known: Type) -> Type:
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
        arguments = {key: self._value(each) for key, each in node.arguments}
        if any(each is FAILED for each in arguments.values()):
            return [FAILED] * len(node.outputs)
        traced = [self._body.traced(each).dtype if each else None for each in node.outputs] if self._autocast else []
        if traced and traced[0] in _AUTOCAST_DTYPES and "dtype" not in arguments:
            # Autocast converts operands without a node, by rules that vary with the device. The trace has the outcome.
            arguments = {key: _autocast(each, traced[0]) for key, each in arguments.items()}
        count = len(node.outputs) if any(node.outputs) else None
        followed = set()
        while isinstance(results := call(self._solver, name, arguments, node.span, count), Undecided):
            if results.condition in followed:  # the facts can't use it
                return None
            followed.add(results.condition)
            self._take_traced_side(node, results.condition)
        if results is None or isinstance(results, Uncounted):
            return None
        self._views.follow(node, name, arguments, results)
        return results

    def _take_traced_side(self, node: Node, condition: Condition) -> None:
        """The rest of the graph is typed only where this node's result has the rank that it had in the trace."""
        operand = next(iter(node.operands), Ref(""))
        sizes = self._body.example(operand, "sizes") or self._body.traced(operand).dims
        traced = zip(getattr(self._type(operand), "shape", ()), sizes, strict=False)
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

    def _arithmetic(self, node: Node) -> list[Type]:
        if any(self._type(each) is FAILED for each in node.operands):
            return [FAILED]
        arithmetic = Arithmetic(self._solver, node.span)
        operands = flat([argument for _, argument in node.arguments])
        number = arithmetic.apply(node.operator, list(map(self._number, operands)))
        self._reporter(node).require(arithmetic.is_defined, "its divisor is not 0")
        if isinstance(number, TensorType):
            return [number]
        return [TensorType(node.outputs[0] and node.outputs[0].scalar, (), None if number is None else (number,))]

    def _higher_order(self, node: Node, name: str) -> Sequence[Type] | None:
        if may_write(node):  # a subgraph takes its operands to be apart
            names = [each.name for each in node.operands if each.scalar is None]
            self._forget(self._storage.overlapping(names))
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
        autocast = self._autocast if autocast is None else autocast
        return _BodyWalk(self._walk, body, None, autocast=autocast).results(operands)

    def _loop(self, node: Node, test: Body, body: Body, initial: list[Type], extra: list[Type]) -> list[Type]:
        def goes_on(carried: Sequence[Type]) -> Condition | None:
            return _truth(self._inner(test, [*carried, *extra])[0])

        def iteration(inside: Reporter, index: Expr, carried: Sequence[Type]) -> Iteration:
            results = self._inner(body, [*carried, *extra])
            holds = goes_on(results)
            return Iteration(None if holds is None else inside.decide(holds), results)

        return iterate(self._reporter(node), initial, None, goes_on(initial), iteration).carried

    def _unknown(self, node: Node) -> list[Type]:
        """The dtypes and the ranks are those of the trace."""
        walk = self._walk
        walk.graph.unknown(node.operator, node.span, list(map(self._type, node.operands)))
        walk.has_unknown_operator = True
        reporter = self._reporter(node)

        def dim(traced: int | str) -> Dim:
            known = walk.inputs.size(traced) if walk.trusting else None
            return reporter.opaque() if known is None or (known >= 0) is False else known

        def typed(value: Ref) -> Type:
            dtype, dims = self._body.traced(value)
            return TensorType(dtype, () if value.scalar else list(map(dim, dims)))

        return [typed(value) if value else Unknown() for value in node.outputs]

    def _forget(self, written: Iterable[str]) -> None:
        for name in self._storage.aliases(written):
            if isinstance(known := self._values.get(name), TensorType):
                self._values[name] = known.like()


def _autocast(value: Any, dtype: DType | None) -> Any:
    if type(value) is tuple:
        return tuple([_autocast(each, dtype) for each in value])
    is_cast = isinstance(value, TensorType) and value.dtype in _AUTOCAST_DTYPES
    return value.like(dtype) if is_cast and value.dtype is not dtype else value


def _truth(known: Type) -> Condition | None:
    value = known.values[0] if isinstance(known, TensorType) and known.values else None
    return value if isinstance(value, (bool, Cond)) else None
