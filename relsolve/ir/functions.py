"""The types of functions: signatures, generalisation, and recursion to a fixpoint."""

from __future__ import annotations

from collections import Counter, OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import count
from typing import Any, NamedTuple, cast

from relsolve.dims import Condition, Dim, Expr, opaque, same, symbols_of
from relsolve.dims.expr import HAS_OPAQUE, SIZE, flags_of
from relsolve.ir import nodes
from relsolve.ir.call_graph import CallGraph
from relsolve.ir.environment import Binding, Environment, Flow, FunctionFrame, Unit
from relsolve.ir.generics.generalisation import Generaliser
from relsolve.ir.generics.instances import GenericFuncType
from relsolve.ir.generics.joins import Incompatible
from relsolve.ir.generics.names import as_part, free_names
from relsolve.ir.generics.subtyping import fit
from relsolve.ir.generics.widening import widened
from relsolve.ir.loops import LoopChecker
from relsolve.ir.nodes import Function
from relsolve.ir.primitives import UNIT, static_condition
from relsolve.ir.waiting import unknown_type_warnings
from relsolve.prover.ladder import Ladder
from relsolve.solver.control.branches import branch
from relsolve.types import FAILED, Diagnostic, FuncType, Gap, TensorType, Type, Unknown
from relsolve.types.base import HAS_UNKNOWN, leaves
from relsolve.types.compound import TypeParam

_MOST_CHANGES = 8
_RECURSION = "what a recursive call requires is followed only so far"


class Opened(NamedTuple):
    """A function whose parameters are bound."""

    node: Function
    frame: FunctionFrame
    env: Environment


class Isolation(NamedTuple):
    """Where the work on some function began: in a solver or a scope of its own."""

    generaliser: Generaliser
    open_reads: int
    diagnostics: int


class Checker(LoopChecker):
    """Checks a module. Each top-level function has a solver of its own, so that its dims are its own."""

    def __init__(self, module: nodes.Module, ladder: Ladder | str | None = None) -> None:
        super().__init__(module, ladder)
        self.globals, self.declarations = self.env, self.unit
        self.units: dict[str, Unit] = {}
        self.assumptions: dict[str, list[Condition]] = {}  # by function
        self.demands: dict[str, list[nodes.Requires]] = {}  # assumptions on a function that callers must live up to
        for datatype in module.datatypes:
            self.check_datatype(datatype)
        self.block(module.constants)
        for binding in self.unit.bindings:
            binding.type = self.solver.resolve(binding.type)
            if free_names(binding.type) and not isinstance(binding.type, GenericFuncType):
                message = f"a constant's type is wholly known, but `{binding.name}` is {binding.type}"
                binding.type = self.error("type-mismatch", message, binding.span)

    def definitions(self, functions: Sequence[Function], graph: CallGraph | None = None) -> None:
        graph = graph or CallGraph(functions)
        for group, is_recursive in graph.groups:
            bindings = [self.declare(function) for function in group]
            if is_recursive:
                self._recursion(group, bindings, graph)
            else:
                bindings[0].type = self.function(group[0])

    def declare(self, function: Function) -> Binding:
        """Bring a function's name into scope, ahead of its type."""
        if self.frame.depth:
            return self.bind(function.name, FAILED, function.span, function)
        binding = self.globals.variables[function.name] = Binding(
            function.name, FAILED, function.span, self.frame, function
        )
        return binding

    def closure(self, node: nodes.Lambda) -> Type:
        return self.function(Function("lambda", node.params, (nodes.Return(node.body, node.span),), span=node.span))

    def function(self, node: Function) -> FuncType:
        """The type of a function, given those of the functions that it uses."""
        with self.isolated([node]) as isolation:
            opened = self.open(node)
            return self.close(opened, self._result(opened), isolation)

    @contextmanager
    def isolated(self, functions: Sequence[Function]) -> Iterator[Isolation]:
        """Keeps what the functions require apart from the code around them: it counts only where they are called."""
        is_nested = self.frame.depth > 0
        if not is_nested:
            self.start_unit()
            self.open_reads.clear()
            for function in functions:
                self.units[function.name] = self.unit
        solver = self.solver
        with branch(solver, None) if is_nested else nullcontext():
            isolation = Isolation(Generaliser(solver), len(self.open_reads), len(solver.diagnostics))
            yield isolation
            if is_nested:
                isolation.generaliser.drop_tasks()

    @contextmanager
    def inside(self, opened: Opened) -> Iterator[None]:
        """Check code as part of a function's body."""
        outer, self.frame = self.frame, opened.frame
        try:
            with self.inner_block(opened.node.span, opened.env):
                yield
        finally:
            self.frame = outer

    def open(self, node: Function) -> Opened:
        """Bind the parameters, and state what the function declares that it requires."""
        name = f"{self.frame.name}.{node.name}" if self.frame.depth else node.name
        opened = Opened(node, FunctionFrame(name, node, self.frame.depth + 1, self.frame), Environment(self.env))
        self.unit.frames[node], self.returned[node] = opened.frame, opened.frame.returned
        with self.inside(opened):
            declared = [self.parameter(param) for param in node.params]
            for param, given in zip(node.params, declared, strict=True):
                opened.frame.params[param.name] = self.unit.types[param] = given
                self.bind(param.name, given, param.span, param)
            for condition in self.assumptions.get(name, ()):
                self.solver.assume(condition)
            for each in (*node.requires, *self.demands.get(name, ())):
                stated = static_condition(self.value(each.condition, each))
                if stated is not None:
                    self.solver.reporter(node.name, each.span).require(stated, "its declared condition holds")
        return opened

    def _result(self, opened: Opened) -> Type:
        node = opened.node
        with self.inside(opened):
            if node.body is None:
                return self._declared_result(node)
            return self.result_of(node, self.block(node.body))

    def result_of(self, node: Function, flow: Flow) -> Type:
        """What a function gives, from how its body ends."""
        if flow.falls is False:
            return flow.result or FAILED
        result = self.solver.unknowns.resolve(flow.result or UNIT)
        declared = UNIT if node.returns is None or isinstance(node.returns, Unknown) else node.returns
        if result not in (UNIT, FAILED) or declared is not UNIT:
            return self.error("missing-return", f"`{node.name}` may end without returning a value", node.span)
        return UNIT

    def _declared_result(self, node: Function) -> Type:
        result = self.bound(node, node.returns or UNIT, FAILED)
        reporter = self.solver.reporter(node.name, node.span)
        if isinstance(result, TensorType) and result.ranked:
            for dim in leaves(result):
                if isinstance(dim, Expr):
                    reporter.require(dim >= 0, "no dimension of its result is negative")
        if result.flags & HAS_UNKNOWN:
            reporter.gap(f"only a run can tell the type that `{node.name}` gives")
        return result

    def close(self, opened: Opened, result: Type, isolation: Isolation) -> FuncType:
        """Generalise a function whose body has been checked."""
        solver, frame = self.solver, opened.frame
        frame.result = result
        captured = [each.type for each in self.open_reads[isolation.open_reads :] if each.frame.depth < frame.depth]
        enclosing = frame
        while enclosing := enclosing.outer:  # type: ignore[assignment]
            captured += enclosing.params.values()
        found = isolation.generaliser.generalise(frame.name, frame.params, result, captured, frame.left_branches)
        self._require_no_escape(opened, captured)
        if frame.depth == 1:
            solver.solve()
            self.unit.unfinished = found.carried
        elif solver.scope.failure:
            solver.report_failure(solver.root, solver.scope.failure, "unsatisfiable")
        for diagnostic in unknown_type_warnings(self.unit, found.stuck):
            solver.report(diagnostic)
        self.unit.aliases.update(found.renamed)
        named_holes = self.named_holes.copy()
        self.named_holes.clear()
        for name, dim in named_holes:
            self.alias(name, solver.unknowns.resolve(dim))
        function = found.type
        if isinstance(function, GenericFuncType):
            named = {name: self.unit.aliases[name] for name in function.opaque if name in self.unit.aliases}
            function = function.renamed(named) if named else function
            if any(each.severity == "error" for each in solver.diagnostics[isolation.diagnostics :]):
                function = _carrying(function, requires=())  # or each call would repeat the error
        return function

    def _require_no_escape(self, opened: Opened, captured: Sequence[Type]) -> None:
        """Each call picks a function's dims anew, so a variable outside it can't have them in its type."""
        outside = free_names(self.solver.unknowns.resolve(tuple(captured)))
        for name, binding in opened.env.dims.items() if outside else ():
            is_parameter = any(name in self.unit.introduced.get(each, ()) for each in opened.node.params)
            if is_parameter and any(each in outside for each in free_names(binding.type)):
                message = f"the type of a variable outside `{opened.node.name}` depends on its dim `{name}`"
                self.error("needs-annotation", message, opened.node.span)

    def _recursion(self, group: Sequence[Function], bindings: Sequence[Binding], graph: CallGraph) -> None:
        """Start from functions that never return, and widen their results until the bodies confirm them."""
        guesses, pool = dict(zip(group, bindings, strict=True)), list[Unknown]()
        pending, changes = OrderedDict.fromkeys(group), Counter[Function]()
        with self.attempt() as take_back:
            for function, guess in guesses.items():
                guess.type = _next_guess(None, self._header(function), pool)
            while pending:
                function = pending.popitem(last=False)[0]
                found, old = self.function(function), cast(FuncType, guesses[function].type)
                take_back()
                if getattr(found, "relations", ()):
                    return self._monomorphic_recursion(group, bindings)
                new = guesses[function].type = _next_guess(old, found, pool)
                changes[function] += _signature(new) is not _signature(old)
                if _signature(new) is not _signature(old) and changes[function] <= _MOST_CHANGES:
                    pending.update(dict.fromkeys(each for each in graph.users(function) if each in guesses))
        confirmed = [self.function(function) for function in group]
        for function, binding, found in zip(group, bindings, confirmed, strict=True):
            binding.type = self._finished(binding, found, settles=changes[function] <= _MOST_CHANGES)

    def _header(self, node: Function) -> FuncType:
        """What the signature alone says."""
        with self.isolated([node]) as isolation:
            opened = self.open(node)
            with self.inside(opened):
                result = (
                    FAILED
                    if node.returns is None or node.returns.flags & HAS_UNKNOWN
                    else self.bound(node, node.returns, FAILED)
                )
            return self.close(opened, result, isolation)

    def _finished(self, binding: Binding, found: FuncType, *, settles: bool) -> FuncType:
        solver = self.solver if self.frame.depth else self.units[binding.name].solver
        if not settles:
            message = f"the type of `{binding.name}` grows with each recursive call"
            solver.report(Diagnostic("error", "infinite-type", message, binding.span))
            return FuncType([FAILED] * len(found.params), FAILED)
        if found.result is FAILED and solver.ok:
            message = f"`{binding.name}` never returns: every path calls it again"
            solver.report(Diagnostic("warning", "endless-recursion", message, binding.span))
            never = TypeParam("Never")
            return GenericFuncType(found.params, never, (*getattr(found, "type_params", ()), never))
        if not isinstance(found, GenericFuncType):
            return found
        before, after = (
            {each.condition for each in getattr(function, "requires", ())} for function in (binding.type, found)
        )
        if before == after:
            return found
        gap = Gap(_RECURSION, self.solver.reporter(binding.name, binding.span).cause)
        solver.gaps[gap] = None
        return _carrying(found, gaps=(gap,))

    def _monomorphic_recursion(self, group: Sequence[Function], bindings: Sequence[Binding]) -> None:
        """Relations that wait for a call can't be unrolled, so each unknown is one type at every depth."""
        outer, self.unifying = self.unifying, True
        with self.isolated(group) as isolation:
            solver = self.solver
            functions, results = [self.open(node) for node in group], []
            for binding, opened in zip(bindings, functions, strict=True):
                with self.inside(opened):
                    results.append(
                        Unknown()
                        if opened.node.returns is None
                        else self.bound(opened.node, opened.node.returns, FAILED)
                    )
                dims = [each.type.parts[0] for each in opened.env.dims.values()]
                own = [name for name in sorted(symbols_of(*dims)) if name.kind == SIZE]
                binding.type = GenericFuncType(opened.frame.params.values(), results[-1], own)
            assumed = [binding.type for binding in bindings]
            for opened, result in zip(functions, results, strict=True):
                reporter = solver.reporter(opened.node.name, opened.node.span)
                fit(reporter, self._result(opened), result, "recursive calls give one type", exact=False)
            solver.propagate()
            self._require_fixed_sizes(group, bindings, assumed)
            for binding, opened, result in zip(bindings, functions, results, strict=True):
                binding.type = self.close(opened, result, isolation)
        self.unifying = outer

    def _require_fixed_sizes(
        self, group: Sequence[Function], bindings: Sequence[Binding], assumed: Sequence[Any]
    ) -> None:
        """What is one type at every depth can't hold a dim that recursive calls change."""
        resolve, members = self.solver.unknowns.resolve, set(bindings)
        changed = {
            name
            for node, values in self.unit.type_arguments.items()
            if isinstance(node, nodes.Call) and self.reads.get(node.callee) in members
            for name, value in values.items()
            if resolve(value) is not as_part(name)
        }
        if changed:
            self.solver.reporter(group[0].name, group[0].span).gap(_RECURSION)
        shared = free_names(resolve(tuple(part for function in assumed for part in function.parts)))
        if changed and (len(group) > 1 or any(name in changed for name in shared)):
            message = f"`{group[0].name}` calls itself at other sizes, so its parameters and result need annotations"
            self.error("needs-annotation", message, group[0].span)


def _signature(function: FuncType) -> FuncType:
    return FuncType(function.params, function.result)


def _carrying(function: GenericFuncType, **changes: Any) -> GenericFuncType:
    carried = {
        name: getattr(function, name) for name in ("type_params", "requires", "relations", "opaque", "ensures", "gaps")
    }
    return GenericFuncType(function.params, function.result, **carried | changes)


def _next_guess(old: FuncType | None, new: FuncType, pool: list[Unknown]) -> FuncType:
    """The next guess. Its unknowns come from `pool`, so that equal guesses have one signature."""
    if isinstance(new, GenericFuncType):
        unknowns = [name for name in new.type_params if isinstance(name, Unknown)]
        pool += [Unknown() for _ in unknowns[len(pool) :]]
        new = new.renamed(dict(zip(unknowns, pool, strict=False)))
    numbers, sizes = count(), []

    def any_size() -> Expr:
        sizes.append(size := opaque(f"rec__{next(numbers)}"))
        return size

    def keeps(before: Dim, after: Dim) -> bool:
        return same(before, after) and not flags_of(before) & HAS_OPAQUE

    earlier = old.result if old and old.params == new.params and old.result is not FAILED else new.result
    try:
        result = widened(earlier, new.result, keeps, any_size)
    except Incompatible:
        result = new.result
    generic = new if isinstance(new, GenericFuncType) else GenericFuncType(new.params, new.result)
    requires = [each for each in generic.requires if not flags_of(each.condition) & HAS_OPAQUE]
    fresh = [
        name
        for name in free_names(result)
        if isinstance(name, Unknown) and as_part(name) not in free_names(generic.parts)
    ]
    type_params = dict.fromkeys((*generic.type_params, *fresh))
    return GenericFuncType(new.params, result, type_params, requires, (), [*sizes, *generic.opaque])
