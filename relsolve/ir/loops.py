"""The types of loops: the body is checked at types that hold on every turn."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from relsolve.dims import Condition, Dim, Expr, same
from relsolve.ir import nodes
from relsolve.ir.environment import Binding
from relsolve.ir.generics.carrying import guarded
from relsolve.ir.generics.joins import Incompatible, widened
from relsolve.ir.generics.names import Renaming, free_names
from relsolve.ir.generics.subtyping import is_number
from relsolve.ir.primitives import UNIT, Primitive
from relsolve.ir.statements import StatementChecker
from relsolve.solver.reporter import Reporter
from relsolve.types import FAILED, DType, TensorType, Type, Unknown
from relsolve.types.base import HAS_UNKNOWN, UNSOLVED
from relsolve.types.static import DimType, as_operand

_MOST_ROUNDS = 50


def _resized(reporter: Reporter, out: Type, given: Type) -> Type:
    if given.flags & HAS_UNKNOWN:
        reporter.wait()
    return widened(given, given, lambda old, new: False, reporter.opaque)


def _keeps_type(reporter: Reporter, out: Type, before: Type, after: Type) -> Type:
    if (before.flags | after.flags) & HAS_UNKNOWN:
        reporter.wait()
    try:
        is_kept = str(widened(before, after, lambda old, new: True, reporter.opaque)) == str(before)
    except Incompatible:
        is_kept = False
    if not is_kept:
        reporter.refuse("type-mismatch", "its variables keep their dtypes and ranks", f"{before} becomes {after}")
    return UNIT


_RESIZED, _KEEPS_TYPE = Primitive("loop", _resized), Primitive("loop", _keeps_type)


class _Carried:
    """The types, at the start of any turn, of the variables that a loop assigns. Sizes that change are opaque."""

    def __init__(self, checker: LoopChecker, reporter: Reporter) -> None:
        self._checker, self._reporter = checker, reporter
        self.types: dict[str, Type] = {}
        self._varying: dict[Expr, None] = {}
        self._open: dict[str, Type] = {}  # only a call can tell how these change, so each of their sizes varies

    def _any_size(self) -> Expr:
        self._varying[size := self._reporter.opaque()] = None
        return size

    def _keeps(self, old: Dim, new: Dim) -> bool:
        return same(old, new) or old in self._varying or self._reporter.proves(old == new)

    def widen(self, name: str, before: Type, after: Type) -> bool:
        """Admit what a turn makes of a variable; true if that calls for another round."""
        checker, span = self._checker, self._reporter.span
        old, new = checker.solver.unknowns.resolve((self.types.get(name, before), after))
        has_any_rank = name in self.types and isinstance(old, TensorType) and not old.ranked
        if name in self._open or old is new or has_any_rank:
            self.types[name] = old
            return False
        if (old.flags | new.flags) & HAS_UNKNOWN and FAILED not in (old, new):
            if isinstance(old, (Unknown, TensorType)) or is_number(old):
                self._open[name] = old
                self.types[name] = Unknown() if is_number(old) else checker.apply(_RESIZED, (old,), span)
                return True
            self._reporter.assign(old, new, f"`{name}` keeps its type")
            self.types[name] = old
            return False
        try:
            self.types[name] = widened(old, new, self._keeps, self._any_size)
        except Incompatible:
            message = f"`{name}` is {old} before a turn of the loop, and {new} after it"
            self.types[name] = checker.error("type-mismatch", message, span)
        return self.types[name] is not old

    def final(self, name: str, after: Type) -> Type:
        """A variable's type after the loop. Its sizes need not meet what the body requires, so they are new ones."""
        checker, span = self._checker, self._reporter.span
        if name not in self._open:
            sizes = {
                size.atom: self._reporter.opaque()
                for size in self._varying
                if size.atom in free_names(self.types[name])
            }
            return Renaming(sizes)(self.types[name])  # type: ignore[no-any-return]
        if is_number(self._open[name]):
            return Unknown()
        checker.apply(_KEEPS_TYPE, (self.types[name], after), span)
        return checker.apply(_RESIZED, (self._open[name],), span)


class LoopChecker(StatementChecker):
    """Checks loops, in rounds."""

    @contextmanager
    def attempt(self) -> Iterator[Callable[[], None]]:
        """Gives a function that takes back what has been reported and recorded since, for another round."""
        unit, solver = self.unit, self.solver
        diagnostics, bindings, gaps = len(solver.diagnostics), len(unit.bindings), len(solver.gaps)

        def take_back() -> None:
            del solver.diagnostics[diagnostics:], unit.bindings[bindings:]
            while len(solver.gaps) > gaps:
                solver.gaps.popitem()

        yield take_back

    def loop(self, node: nodes.For | nodes.While) -> None:
        reporter = self.solver.reporter("loop", node.span)
        bounds = self._range(node, reporter) if isinstance(node, nodes.For) else None
        guard = None if bounds is None else reporter.decide(bounds[0] < bounds[1])
        if guard is False:
            return
        carried = _Carried(self, reporter)
        with self.attempt() as take_back:
            for _ in range(_MOST_ROUNDS):
                take_back()
                assigned = self._turn(node, reporter, guard, bounds, carried.types)
                changes = [
                    carried.widen(name, before.type, after.type)
                    for name, after in assigned.items()
                    if (before := self.env.variable(name)) and before.frame is self.frame and not before.problem
                ]
                if not any(changes) or FAILED in carried.types.values():
                    break
            else:
                self.error("infinite-type", "the types of the loop's variables don't settle", node.span)
        for name, after in assigned.items():
            if name in carried.types:
                self.bind(name, carried.final(name, after.type), node.span, [after])
            else:
                problem = "is assigned only inside a loop"
                self.env.variables[name] = Binding(name, FAILED, node.span, self.frame, problem=problem)

    def _turn(
        self,
        node: nodes.For | nodes.While,
        reporter: Reporter,
        guard: Condition | None,
        bounds: tuple[Dim, Dim] | None,
        carried: dict[str, Type],
    ) -> dict[str, Binding]:
        """Check one turn; return what it assigns."""
        with self.inner_block(node.span) as env:
            for name, given in carried.items():
                env.variables[name] = Binding(name, given, node.span, self.frame)
            if isinstance(node, nodes.While):
                self.test(node.test)
            with guarded(reporter, guard):
                if isinstance(node, nodes.For) and node.index != "_":
                    is_size = bounds is not None and reporter.proves(bounds[0] >= 0)
                    values = (reporter.opaque(bounds[1] - 1, bounds[0]),) if bounds and is_size else None
                    self.bind(node.index, TensorType(DType.INT32, (), values), node.span)
                if self.block(node.body).result is not None:
                    self.error("unsupported", "a loop can't return", node.span)
                self.solver.propagate()
                self.watch(self.solver.scope)
        return env.variables

    def _range(self, node: nodes.For, reporter: Reporter) -> tuple[Dim, Dim] | None:
        """The start and the stop, if they are dims and the loop counts up."""
        given = [self.solver.unknowns.resolve(self.expression(each)) for each in node.bounds]
        for bound, each in zip(node.bounds, given, strict=True):
            scalar = as_operand(each)
            if (isinstance(scalar, (Unknown, TensorType)) and scalar.flags & UNSOLVED) or scalar is FAILED:
                continue
            if not (isinstance(scalar, TensorType) and scalar.rank == 0 and getattr(scalar.dtype, "is_integer", False)):
                self.error("type-mismatch", f"the bounds of a loop are integers, but this is {each}", bound.span)
        dims = [each.dim for each in given if isinstance(each, DimType)]
        if len(dims) < len(given) or (len(dims) == 3 and not reporter.proves(dims[2] >= 1)):
            return None
        return (0, dims[0]) if len(dims) == 1 else (dims[0], dims[1])
