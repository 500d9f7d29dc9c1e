"""The builder, which types each value as it is added."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from inspect import signature
from itertools import count
from typing import Any, cast

from relsolve.dims import Cond, Condition, Expr, negate, parse_condition
from relsolve.dims.expr import HAS_HOLE, HAS_OPAQUE
from relsolve.errors import InputError
from relsolve.ir import nodes
from relsolve.ir.building.arguments import Arguments, Home, as_annotation, checked_name
from relsolve.ir.building.trials import any_iteration, on_trial
from relsolve.ir.call_graph import CallGraph, bound_name
from relsolve.ir.checking.choices import condition_of
from relsolve.ir.checking.definitions import closures_of, top_level_type
from relsolve.ir.checking.functions import (
    close_function,
    declare_function,
    inside_function,
    isolated,
    open_function,
    result_of,
)
from relsolve.ir.checking.operators import apply_operator
from relsolve.ir.checking.rules import start_checking
from relsolve.ir.checking.statements import check_block
from relsolve.ir.checking.values import tuple_type
from relsolve.ir.environment import Ending
from relsolve.ir.nodes import Block, DataType, Expression, Function, Let, Module, Op, Statement, Var
from relsolve.ir.primitives import any_integer
from relsolve.ir.result import ProgramResult
from relsolve.ir.traversal import walk
from relsolve.prover.ladder import Ladder
from relsolve.solver.relation import find_relation
from relsolve.types import Span, Type
from relsolve.types.base import HAS_FAILED, flags_in
from relsolve.types.settings import Settings
from relsolve.types.static import DimType
from relsolve.words import listed

_DIMS = {int, Expr}
_new_span = partial(tuple.__new__, Span)  # several times faster than `Span(...)`


@dataclass(slots=True)
class _OpenBlock:
    """Statements so far. The types of `variables` and `constants` are recorded, so their nodes can be used again."""

    is_nested: bool = False
    statements: list[Statement] = field(default_factory=list)
    ending: Ending = field(default_factory=Ending)
    variables: set[Var] = field(default_factory=set)
    constants: dict[object, Expression] = field(default_factory=dict)


class Builder:
    """Builds a module one function at a time, callees first. For recursion, make the nodes and call `infer`.

    Each method that gives a variable takes its `name`, which may be any text, and the `span` that errors cite.
    """

    def __init__(
        self, datatypes: Iterable[DataType] = (), settings: Settings | None = None, ladder: Ladder | str | None = None
    ) -> None:
        self._declarations = Module((), tuple(datatypes), (), settings or Settings())
        self._checker = start_checking(self._declarations, ladder)
        self._functions: dict[str, Function] = {}
        self._block: _OpenBlock | None = None
        self._arguments = Arguments(self._checker)
        self._numbers, self._taken = count(), set[str | None]()  # for names that are made, and those that are given

    @contextmanager
    def function(
        self,
        name: str,
        params: Mapping[str, Type | str | None],
        returns: Type | str | None = None,
        requires: Iterable[Condition | str] = (),
    ) -> Iterator[Sequence[Var]]:
        """What is added inside is the body of this function. Gives its parameters."""
        checker = self._checker
        if self._block is not None or checked_name(name) in self._functions:
            raise InputError(f"function `{name}` is already defined, or is inside another: `add` a nested one")
        if not isinstance(params, Mapping):
            raise InputError(f"the parameters of `{name}` are a mapping from names to types")
        declared = tuple(nodes.Param(checked_name(each), as_annotation(params[each]), Span(each)) for each in params)
        node = Function(name, declared, (), as_annotation(returns), _conditions(requires), Span(name))
        self._block = block = _OpenBlock()
        self._arguments.homes, self._numbers, self._taken = [Home()], count(), set(params)
        try:
            with isolated(checker, node) as isolation:
                opened = open_function(checker, node)
                with inside_function(checker, opened):
                    variables = [cast(Var, self._typed(Var(each, self._arguments.homes[-1]))) for each in params]
                    block.variables.update(variables)
                    yield variables
                    result = result_of(checker, node, block.ending)
                node.body = tuple(block.statements)
                found = close_function(checker, opened, result, isolation)
            declare_function(checker, node, top_level_type(node, closures_of(checker, [node])[0], found))
            self._functions[name] = node
        finally:
            self._block, self._arguments.homes = None, []
            if name not in self._functions:
                del checker.units[name]

    def _open_block(self) -> _OpenBlock:
        if self._block is None or self._block.ending.falls is not True:
            raise InputError("statements go inside `with builder.function(...)`, up to the first that may return")
        return self._block

    def _new_name(self) -> str:
        while (name := f"_{next(self._numbers)}") in self._taken:
            pass
        return name

    def _place(self, name: str | None, span: Span | None) -> Span:
        if span is not None and not isinstance(span, Span):
            raise InputError(f"expected a Span, but got {span!r}")
        self._taken.add(name := self._new_name() if name is None else checked_name(name))
        return (span or Span())._replace(name=name)

    def op(self, operator: str, /, *args: Any, **attrs: Any) -> Var:
        """Add a call of an operator, such as `op("tensor.reshape", x, (n, -1), name="y")`; return its result.

        `name` and `span` are the variable's, unless the operator has attributes of those names.
        """
        block, checker = self._open_block(), self._checker
        if type(operator) is not str:
            raise InputError(f"expected the name of an operator, such as 'tensor.add', but got {operator!r}")
        if attrs and ("name" in attrs or "span" in attrs):
            own = getattr(find_relation(operator), "attributes", ())
            span = self._place(*[None if each in own else attrs.pop(each, None) for each in ("name", "span")])
        else:
            span = _new_span((self._new_name(), "", 0, 0, 0, 0))
        name, types, variables = span.name, checker.unit.types, block.variables
        operands, given = list[Expression](), []
        try:
            for each in args:
                typed = each if type(each) is Var and each in variables else self._typed(each, operator, len(operands))
                operands.append(typed)
                given.append(types[typed])
            for keyword in attrs:
                value = attrs[keyword]
                typed = (type(value) is int and block.constants.get(value)) or self._typed(value, operator, keyword)
                attrs[keyword] = typed
                given.append(types[typed])
            node = Op(operator, tuple(operands), attrs, span)
            types[node] = found = apply_operator(checker, node, given)
        except OverflowError as error:
            raise InputError(f"{operator} `{name}`: {error}") from None
        block.statements.append(Let(name, node, None, span))
        if name in self._taken and checker.env.variable(name):  # it changes its meaning
            variables.clear()
            block.constants.clear()
        # The variable is typed here, once, rather than at each use.
        variable = Var(name, self._arguments.homes[-1])
        checker.reads[variable] = checker.bind(name, found, span, node)
        types[variable] = found
        variables.add(variable)
        return variable

    def _typed(self, value: Any, operator: str = "", slot: int | str = 0) -> Expression:
        """An argument as an expression whose type is recorded. Equal constants of a block share a node."""
        checker, kind, block = self._checker, type(value), self._open_block()
        key = None
        if kind is tuple or kind is list:
            kinds = set(map(type, value))
            if kinds == {Var} and block.variables.issuperset(value):
                fields = nodes.Tuple(tuple(value), nodes.NOWHERE, kind is list)
                checker.unit.types[fields] = tuple_type(fields, map(checker.unit.types.__getitem__, value))
                return fields
            if kinds <= _DIMS and not flags_in(tuple(value)) & (HAS_OPAQUE | HAS_HOLE):
                key = value if kind is tuple else (list, *value)
        elif kind is int:
            key = value
        node = block.constants.get(key)
        if node is None:
            node = self._arguments.argument(value, operator, slot) if key is None else nodes.Constant(kind(value))
            if not checker.expression(node).flags & HAS_FAILED and key is not None:
                block.constants[key] = node
        return node

    def _expressions(self, values: Sequence[Any]) -> tuple[Expression, ...]:
        return tuple(map(self._arguments.expression, values))

    def call(self, function: str | Expression, /, *args: Any, name: str | None = None, span: Span | None = None) -> Var:
        """Add a call of a function that is already built; return its result."""
        self._open_block()
        callee, span = Var(function) if isinstance(function, str) else function, self._place(name, span)
        return self.let(
            nodes.Call(self._arguments.expression(callee), self._expressions(args), {}, span), span.name, span=span
        )

    def let(
        self, value: Any, name: str | None = None, annotation: Type | str | None = None, span: Span | None = None
    ) -> Var:
        """Bind any expression to a variable; return the variable."""
        self._open_block()
        span = self._place(name, span)
        self.add(Let(span.name, self._arguments.expression(value), as_annotation(annotation), span))
        return Var(span.name, self._arguments.homes[-1])

    def add(self, statement: Statement) -> None:
        """Add any statement."""
        block = self._open_block()
        if not isinstance(statement, Statement):
            raise InputError(f"expected a statement, but got a {type(statement).__name__}: `let` adds an expression")
        if block.is_nested and isinstance(statement, nodes.Return):
            raise InputError("a branch or a loop's body gives its value by returning it in Python, not by `ret`")
        self._taken.update(names := set(map(bound_name, walk(statement))))
        if any(name and self._checker.env.variable(name) for name in names):
            block.variables, block.constants = set(), {}  # a name changes its meaning
        block.ending = check_block(self._checker, (statement,))
        block.statements.append(statement)

    def ret(self, value: Any) -> None:
        """Add the function's `return`."""
        self._open_block()
        self.add(nodes.Return(self._arguments.expression(value)))

    def if_else(
        self,
        test: Any,
        then: Callable[[], Any],
        otherwise: Callable[[], Any],
        name: str | None = None,
        span: Span | None = None,
    ) -> Var:
        """Add an `if`. Each function builds a side and returns its value; the result is that of the side that runs."""
        self._open_block()
        _require_functions((then, otherwise), ())
        span, tested = self._place(name, span), self._arguments.expression(test)
        with on_trial(self._checker):
            condition = condition_of(self._checker, tested)
        guards = (None, None) if condition is None else (condition, negate(condition))
        sides = [self._nested(guard, build, span) for guard, build in zip(guards, (then, otherwise), strict=True)]
        self.add(nodes.If(tested, sides[0], sides[1], span))
        return Var(span.name, self._arguments.homes[-1])

    def for_loop(
        self,
        bounds: Any,
        body: Callable[[Var, Var], Any],
        initial: Any,
        name: str | None = None,
        span: Span | None = None,
    ) -> Var:
        """Add `for index in range(*bounds): value = body(index, value)`; return the last value."""
        self._open_block()
        _require_functions((body,), ("an index", "a value"))
        bounds = (bounds.start, bounds.stop, bounds.step) if isinstance(bounds, range) else bounds
        limits = self._expressions(bounds if isinstance(bounds, (tuple, list)) else [bounds])
        if not 1 <= len(limits) <= 3:
            raise InputError("a loop has 1 to 3 bounds, as `range` has")
        span = self._place(name, span)
        value, index = self.let(initial, span.name, span=span), Var(self._new_name(), self._arguments.homes[-1])

        def build() -> Any:
            reporter = self._checker.solver.reporter("for", span)
            self._checker.bind(index.name, DimType(any_integer(reporter)), span)
            any_iteration(self._checker, value.name, span)
            return body(index, value)

        self.add(nodes.For(index.name, limits, self._nested(None, build, span), span))
        return value

    def while_loop(
        self,
        test: Callable[[Var], Any],
        body: Callable[[Var], Any],
        initial: Any,
        name: str | None = None,
        span: Span | None = None,
    ) -> Var:
        """Add `while test(value): value = body(value)`; return the last value. `test` is called twice."""
        self._open_block()
        _require_functions((test, body), ("a value",))
        span = self._place(name, span)
        value = self.let(initial, span.name, span=span)
        goes_on = self.let(test(value))

        def build() -> Any:
            any_iteration(self._checker, value.name, span)
            self.let(body(value), value.name, span=span)
            any_iteration(self._checker, value.name, span)  # so that each size that `test` reads is in a shape
            return test(value)

        self.add(nodes.While(replace(goes_on), self._nested(None, build, span._replace(name=goes_on.name)), span))
        return value

    def _nested(self, guard: Condition | None, build: Callable[[], Any], result: Span) -> Block:
        """The statements that `build` adds, and one that binds its value. They count once the whole block is added."""
        outer = self._block
        self._block = block = _OpenBlock(is_nested=True)
        self._arguments.homes.append(Home())
        try:
            with on_trial(self._checker, guard):
                self.let(build(), result.name, span=result)
        finally:
            self._block = outer
            self._arguments.homes.pop()
        return tuple(block.statements)

    def type_of(self, variable: Var) -> Type:
        """The type of a variable of the function being built, as far as it is known by now."""
        if not isinstance(variable, Var):
            raise InputError(f"expected a variable, but got {variable!r}")
        binding = self._checker.env.variable(cast(Var, self._arguments.expression(variable)).name)
        if binding is None:
            raise InputError(f"there is no variable `{variable.name}` here")
        return self._checker.unit.stated(binding.type)  # type: ignore[no-any-return]

    def finish(self) -> ProgramResult:
        """The result for the functions built so far. Its `module` is the program."""
        if self._block is not None:
            raise InputError("`finish` comes after the `with` of the last function")
        module = replace(self._declarations, functions=tuple(self._functions.values()))
        entry_points = CallGraph(module.functions).entry_points() if len(self._functions) > 1 else list(self._functions)
        return ProgramResult(self._checker, module, entry_points)


def _conditions(requires: Iterable[Condition | str]) -> tuple[nodes.Requires, ...]:
    given = [requires] if isinstance(requires, (str, Cond)) or not isinstance(requires, Iterable) else list(requires)
    if not all(isinstance(each, (str, bool, Cond)) for each in given):
        raise InputError(f"expected conditions, such as 'n >= 1', but got {requires!r}")
    return tuple([nodes.Requires(parse_condition(each) if isinstance(each, str) else each) for each in given])


def _require_functions(given: Iterable[Any], params: Sequence[str]) -> None:
    for each in given:
        try:
            signature(each).bind(*params)
        except (TypeError, ValueError):
            wanted = f"a Python function that builds a block and takes {listed(params) or 'no arguments'}"
            raise InputError(f"expected {wanted}, but got {each!r}") from None
