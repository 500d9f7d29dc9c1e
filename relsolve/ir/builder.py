"""Building a program from Python, with each value typed as it is added."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, cast

from relsolve.dims import Condition, Expr, parse_condition
from relsolve.errors import InputError
from relsolve.ir.call_graph import CallGraph, bound_name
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
from relsolve.ir.environment import Flow
from relsolve.ir.nodes import (
    Call,
    Constant,
    DataType,
    Expression,
    Function,
    Let,
    Module,
    Op,
    Param,
    Requires,
    Return,
    Statement,
    Tuple,
    Var,
)
from relsolve.ir.result import ProgramResult
from relsolve.ir.traversal import walk
from relsolve.prover.ladder import Ladder
from relsolve.types import Span, TupleType, Type, parse_type
from relsolve.types.base import HAS_FAILED
from relsolve.types.settings import Settings

_DIMS = {int, Expr}
_new_span = partial(tuple.__new__, Span)  # several times faster than `Span(...)`


def as_expression(value: Any) -> Expression:
    """An expression as it is; a Python value, or a tuple that holds expressions, as one."""
    if isinstance(value, Expression):
        return value
    if isinstance(value, (tuple, list)) and any(isinstance(each, (Expression, tuple, list)) for each in value):
        return Tuple(tuple(map(as_expression, value)))
    return Constant(value)


def _as_type(annotation: Type | str | None) -> Type | None:
    return parse_type(annotation) if isinstance(annotation, str) else annotation


class Builder:
    """Builds a module one function at a time, callees first. For recursion, make the nodes and call `infer`."""

    def __init__(
        self, datatypes: Iterable[DataType] = (), settings: Settings | None = None, ladder: Ladder | str | None = None
    ) -> None:
        self._declarations = Module((), tuple(datatypes), (), settings or Settings())
        self._checker = start_checking(self._declarations, ladder)
        self._functions: list[Function] = []
        self._body: list[Statement] | None = None
        self._flow = Flow()
        self._variables: set[Var] = set()  # of the function being built, whose types are recorded
        self._constants: dict[object, Expression] = {}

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
        if self._body is not None or name in checker.units:
            raise InputError(f"function `{name}` is already defined, or is inside another: `add` a nested one")
        conditions = [Requires(parse_condition(each) if isinstance(each, str) else each) for each in requires]
        declared = tuple(Param(each, _as_type(annotation), Span(each)) for each, annotation in params.items())
        node = Function(name, declared, (), _as_type(returns), tuple(conditions), Span(name))
        self._body, self._flow, self._variables, self._constants = [], Flow(), set(), {}
        try:
            with isolated(checker, node) as isolation:
                opened = open_function(checker, node)
                with inside_function(checker, opened):
                    variables = [cast(Var, self._typed(Var(each))) for each in params]
                    self._variables.update(variables)
                    yield variables
                    result = result_of(checker, node, self._flow)
                node.body = tuple(self._body)
                signature = close_function(checker, opened, result, isolation)
            declare_function(checker, node, top_level_type(node, closures_of(checker, [node])[0], signature))
            self._functions.append(node)
        finally:
            self._body = None

    def _open_body(self) -> list[Statement]:
        if self._body is None or self._flow.falls is not True:
            raise InputError("statements go inside `with builder.function(...)`, up to the first that may return")
        return self._body

    def op(self, operator: str, /, *args: Any, **attrs: Any) -> Var:
        """Add a call of an operator, such as `op("tensor.reshape", x, (n, -1))`; return its result."""
        body, checker = self._open_body(), self._checker
        types, variables = checker.unit.types, self._variables
        operands = tuple([each if type(each) is Var and each in variables else self._typed(each) for each in args])
        given = [types[each] for each in operands]
        for keyword in attrs:
            attrs[keyword] = attribute = self._typed(attrs[keyword])
            given.append(types[attribute])
        name = f"_{len(body)}"
        span = _new_span((name, "", 0, 0, 0, 0))
        node = Op(operator, operands, attrs, span)
        try:
            types[node] = apply_operator(checker, node, given)
        except OverflowError as error:
            raise InputError(f"{operator} `{name}`: {error}") from None
        body.append(Let(name, node, None, span))
        # The variable is typed here, once, rather than at each use.
        variable = Var(name)
        checker.reads[variable] = checker.bind(name, types[node], span, node)
        types[variable] = types[node]
        variables.add(variable)
        return variable

    def _typed(self, value: Any) -> Expression:
        """An argument as an expression whose type is recorded. Equal constants of a function share a node."""
        checker, kind = self._checker, type(value)
        if kind is Var and value in self._variables:
            return value  # type: ignore[no-any-return]
        key = None
        if kind is tuple or kind is list:
            kinds = set(map(type, value))
            if not kinds <= _DIMS:
                fields = Tuple(tuple(map(self._typed, value)))
                checker.unit.types[fields] = TupleType(map(checker.unit.types.__getitem__, fields.fields))
                return fields
            key = tuple(value)
        elif kind in _DIMS:
            key = value
        node = self._constants.get(key)
        if node is None:
            node = replace(value) if kind is Var else as_expression(value)
            if not checker.expression(node).flags & HAS_FAILED and key is not None:
                self._constants[key] = node
        return node

    def call(self, function: str | Expression, /, *args: Any) -> Var:
        """Add a call of a function that is already built; return its result."""
        callee = Var(function) if isinstance(function, str) else function
        return self.let(Call(callee, tuple(map(as_expression, args)), {}, Span(f"_{len(self._open_body())}")))

    def let(self, value: Any, name: str | None = None, annotation: Type | str | None = None) -> Var:
        """Bind any expression to a variable; return the variable."""
        name = name or f"_{len(self._open_body())}"
        self.add(Let(name, as_expression(value), _as_type(annotation), Span(name)))
        return Var(name)

    def add(self, statement: Statement) -> None:
        """Add any statement."""
        self._open_body().append(statement)
        bound = self._checker.env.variables
        if any(bound_name(each) in bound for each in walk(statement)):  # a name changes its meaning
            self._variables, self._constants = set(), {}
        self._flow = check_block(self._checker, (statement,))

    def ret(self, value: Any) -> None:
        """Add the function's `return`."""
        self.add(Return(as_expression(value)))

    def type_of(self, variable: Var) -> Type:
        """The type of a variable of the function being built, as far as it is known by now."""
        binding = self._checker.env.variable(variable.name)
        if binding is None:
            raise InputError(f"there is no variable `{variable.name}` here")
        return self._checker.unit.stated(binding.type)  # type: ignore[no-any-return]

    def finish(self) -> ProgramResult:
        """The result for the functions built so far. Its `module` is the program."""
        module = replace(self._declarations, functions=tuple(self._functions))
        entry_points = (
            CallGraph(module.functions).entry_points()
            if len(module.functions) > 1
            else [each.name for each in module.functions]
        )
        return ProgramResult(self._checker, module, entry_points)
