"""The types of blocks: bindings, branches and matches."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from typing import Any

from relsolve.dims import Condition, negate
from relsolve.dims.expr import Atom
from relsolve.errors import InputError
from relsolve.ir import nodes
from relsolve.ir.coverage import uncovered
from relsolve.ir.environment import Binding, Environment, Flow
from relsolve.ir.expressions import ExpressionChecker
from relsolve.ir.generics.instances import GenericFuncType
from relsolve.ir.generics.joins import SAME_TYPE, Incompatible, ProgramPolicy
from relsolve.ir.generics.names import Renaming, free_names
from relsolve.ir.nodes import MAX_BLOCK_DEPTH, Block, Node, Pattern, Statement
from relsolve.solver.control.branches import conditional
from relsolve.solver.control.joins import Joiner
from relsolve.solver.reporter import Reporter
from relsolve.solver.scope import Scope
from relsolve.types import FAILED, Span, TupleType, Type, Unknown
from relsolve.types.compound import TypeParam


def always_returns(block: Block) -> bool:
    """Whether no path runs on to the end of the block."""
    return any(
        isinstance(each, nodes.Return) or (bool(sides := _arms(each)) and all(map(always_returns, sides)))
        for each in block
    )


def _arms(statement: Statement) -> list[Block]:
    if isinstance(statement, nodes.If):
        return [statement.then, statement.otherwise]
    return [case.body for case in statement.cases] if isinstance(statement, nodes.Match) else []


class StatementChecker(ExpressionChecker):
    """Checks blocks. `unifying` makes a join with an unknown side learn it from the other, as recursion needs."""

    nesting = 0
    unifying = False

    def definitions(self, functions: Sequence[nodes.Function]) -> None:
        """Bind functions that may use each other."""
        raise NotImplementedError

    def loop(self, node: nodes.For | nodes.While) -> None:
        """Check a loop."""
        raise NotImplementedError

    def block(self, block: Sequence[Statement]) -> Flow:
        """Check statements in order, up to the first that never runs on."""
        position = 0
        while position < len(block):
            statement = block[position]
            position += 1
            try:
                if type(statement) is nodes.Let:
                    self.let(statement)
                elif isinstance(statement, nodes.Function):
                    following = (block[at] for at in range(position, len(block)))
                    group: list[Any] = [statement, *takewhile(lambda each: type(each) is nodes.Function, following)]
                    self.definitions(group)
                    position += len(group) - 1
                elif isinstance(statement, nodes.Return):
                    return Flow(self._return(statement), False)
                elif isinstance(statement, nodes.Assert):
                    self._assert(statement)
                elif isinstance(statement, (nodes.For, nodes.While)):
                    self.loop(statement)
                elif isinstance(statement, (nodes.If, nodes.Match)):
                    arms = _arms(statement)
                    running_on = [not always_returns(arm) for arm in arms]
                    if sum(running_on) == 1 < len(arms):  # the rest is part of the one arm that reaches it
                        arms[running_on.index(True)] += tuple(block[position:])
                        return self._branches(statement, arms)
                    flow = self._branches(statement, arms)
                    if flow.result is not None or flow.falls is False:
                        return flow if flow.falls is False else self._rest(flow, block[position:], statement.span)
            except OverflowError as error:
                raise InputError(f"{statement.span}: {error}".removeprefix(": ")) from None
        return Flow()

    def _rest(self, flow: Flow, rest: Sequence[Statement], span: Span) -> Flow:
        """What follows a statement that returns on some paths only."""
        return self.either(
            flow.falls, lambda: self.block(rest), lambda: Flow(flow.result, False), span, self._is_annotated
        )

    @property
    def _is_annotated(self) -> bool:
        return self.frame.node is not None and self.frame.node.returns is not None

    def let(self, node: nodes.Let) -> Type:
        """Bind the target; return the value's type."""
        if node.annotation is None:
            found = self.expression(node.value)
        else:
            found = self.within(node, node.value, self.bounded(node.value), node.annotation, f"`{node.target}` is")
            self.unit.types[node] = found
        if isinstance(node.target, str):
            if node.target != "_":
                self.bind(node.target, found, node.span, node.value)
        elif self._pattern(node.target, found, node.value, ()):
            self._require_cover([node.target], node.span)
        return found

    def _return(self, node: nodes.Return) -> Type:
        function = self.frame.node
        self.frame.returned.append(node.value)
        if function is None or function.returns is None:
            return self.expression(node.value)
        return self.within(node, node.value, self.bounded(node.value), function.returns, f"`{function.name}` returns")

    def _assert(self, node: nodes.Assert) -> None:
        condition = self.test(node.test)
        reporter = self.solver.reporter("assert", node.span)
        if condition is None:
            reporter.gap("an assertion depends on data")
        else:
            reporter.require(condition, node.message or "its test holds")

    def _pattern(self, pattern: Pattern, given: Type, source: Node, path: tuple[int, ...] | None) -> bool:
        """Bind the pattern's names; false if it doesn't suit the type."""
        if isinstance(pattern, nodes.Bind):
            if pattern.name != "_":
                self.bind(pattern.name, given, pattern.span, source, path or ())
            return True
        assert isinstance(pattern, (nodes.TuplePattern, nodes.ConstructorPattern))
        given = self.solver.unknowns.resolve(given)
        reporter = self.solver.reporter("pattern", pattern.span, (given,))
        if isinstance(pattern, nodes.ConstructorPattern):
            whole, fields = self._opened(pattern, reporter)
            path = None
        else:
            fields = [Unknown() for _ in pattern.fields]
            whole = TupleType(fields)
        suits = FAILED not in (given, whole) and reporter.assign(given, whole, "it has the form of the value")
        self.solver.propagate()
        for position, (inner, field) in enumerate(zip(pattern.fields, fields, strict=True)):
            field = self.solver.unknowns.resolve(field) if suits else FAILED
            suits = self._pattern(inner, field, source, None if path is None else (*path, position)) and suits
        return suits

    def _opened(self, pattern: nodes.ConstructorPattern, reporter: Reporter) -> tuple[Type, Sequence[Type]]:
        """The type that a constructor makes, and its fields. A dim of theirs is whatever the maker gave it."""
        constructor = self.constructor(pattern.type_name, pattern.name, pattern.span)
        if isinstance(constructor, GenericFuncType) and (count := len(constructor.params)) != len(pattern.fields):
            message = f"`{pattern.type_name}.{pattern.name}` has {count} field{'s' * (count != 1)}"
            constructor = self.error("bad-arity", f"{message}, but the pattern has {len(pattern.fields)}", pattern.span)
        if not isinstance(constructor, GenericFuncType):
            return FAILED, [FAILED] * len(pattern.fields)
        rename = Renaming(
            {name: reporter.opaque() if isinstance(name, Atom) else Unknown() for name in constructor.type_params}
        )
        return rename(constructor.result), rename(constructor.params)

    def _require_cover(self, patterns: Sequence[Pattern], span: Span) -> None:
        if (missing := uncovered(patterns, self.datatypes)) is not None:
            self.error("incomplete-match", f"no case matches `{missing}`", span)

    def check_datatype(self, datatype: nodes.DataType) -> None:
        """Report a field whose type is malformed, or uses a type parameter that the declaration lacks."""
        for fields in datatype.constructors.values():
            self.is_well_formed(TupleType(fields), datatype.span)
            for name in free_names(fields):
                if isinstance(name, TypeParam) and name.name not in datatype.params:
                    self.error("unknown-name", f"`{name}` is not a parameter of `{datatype.name}`", datatype.span)

    def _branches(self, node: nodes.If | nodes.Match, arms: Sequence[Block]) -> Flow:
        loose = self._is_annotated
        if isinstance(node, nodes.If):
            return self.either(
                self.test(node.test), lambda: self.block(arms[0]), lambda: self.block(arms[1]), node.span, loose
            )
        subject = self.expression(node.subject)
        suited = []

        def cases(start: int, end: int) -> Flow:
            if end - start == 1:
                suited.append(self._pattern(node.cases[start].pattern, subject, node.subject, ()))
                return self.block(arms[start])
            middle = (start + end) // 2
            return self.either(None, lambda: cases(start, middle), lambda: cases(middle, end), node.span, loose)

        flow = cases(0, len(arms)) if arms else Flow()
        if all(suited):
            self._require_cover([case.pattern for case in node.cases], node.span)
        return flow

    @contextmanager
    def inner_block(self, span: Span, env: Environment | None = None) -> Iterator[Environment]:
        """A level of nesting, with an environment of its own."""
        if self.nesting >= MAX_BLOCK_DEPTH:
            message = f"blocks may nest {MAX_BLOCK_DEPTH} deep, counting each `elif` and each early `return`"
            raise InputError(f"{span}: {message}".removeprefix(": "))
        outer = self.env
        self.env = env or Environment(outer)
        self.nesting += 1
        try:
            yield self.env
        finally:
            self.env = outer
            self.nesting -= 1

    def either(
        self, test: Condition | None, then: Callable[[], Flow], otherwise: Callable[[], Flow], span: Span, loose: bool
    ) -> Flow:
        solver = self.solver
        sides: list[tuple[Flow, Environment, Scope]] = []

        def side(check: Callable[[], Flow]) -> Callable[[], Sequence[Type]]:
            def run() -> Sequence[Type]:
                with self.inner_block(span) as env:
                    sides.append((check(), env, solver.scope))
                return ()

            return run

        conditional(solver, test, side(then), side(otherwise), "if", span)
        for _, _, scope in sides if len(sides) == 2 else ():
            self.watch(scope)
        if len(sides) == 1:
            self.env.dims.update(sides[0][1].dims)
        live = [each for each in sides if len(sides) == 1 or not each[2].failure] or sides[:1]
        if len(live) == 1:
            self.env.variables.update(live[0][1].variables)
            return live[0][0]

        (first, first_env, scope), (second, second_env, _) = live
        joiner = Joiner(solver.reporter("if", span), scope.guard, ProgramPolicy(loose, self.unifying))
        running_on = [env for flow, env, _ in live if flow.falls is not False]
        if len(running_on) == 2:
            self._merge(joiner._replace(policy=ProgramPolicy(unifying=self.unifying)), first_env, second_env, span)
        elif running_on:
            self.env.variables.update(running_on[0].variables)
        result = first.result or second.result
        if first.result and second.result:
            try:
                result = joiner.join(first.result, second.result)
            except Incompatible:
                detail = "they give {} and {}".format(*solver.unknowns.resolve((first.result, second.result)))
                joiner.reporter.refuse("type-mismatch", SAME_TYPE, detail)
                result = FAILED
        solver.propagate()
        if first.falls is second.falls:
            return Flow(result, first.falls)
        if scope.guard is None or first.falls is None or second.falls is None:
            return Flow(result, None)
        return Flow(result, (scope.guard & first.falls) | (negate(scope.guard) & second.falls))

    def watch(self, scope: Scope) -> None:
        """Note a branch that data choose, in which relations may still require something after it has been left."""
        if scope.guard is None and self.solver.waiting:
            self.frame.left_branches.append((scope, len(scope.requirements), scope.failure))

    def _merge(self, joiner: Joiner, first: Environment, second: Environment, span: Span) -> None:
        """Join what the two sides assign. A variable that has no join is an error only if it is used."""
        for name in {**first.variables, **second.variables}:
            sources = [
                binding for env in (first, second) if (binding := env.variable(name)) and binding.frame is self.frame
            ]
            problem = next((each.problem for each in sources if each.problem), "")
            if len(sources) < 2:
                problem = f"is assigned in only some branches of the choice at {span or 'hand'}"
            if not problem:
                try:
                    self.bind(name, joiner.join(sources[0].type, sources[1].type), span, sources)
                    continue
                except Incompatible:
                    shown = self.solver.unknowns.resolve((sources[0].type, sources[1].type))
                    problem = "is {} in one branch and {} in another".format(*shown)
            self.env.variables[name] = Binding(name, FAILED, span, self.frame, problem=problem)
