"""Closures: what a definition captures, and the check of its body for the arguments of one call."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple
from weakref import ReferenceType, ref

from relsolve.dims import hole, symbol
from relsolve.ir import nodes
from relsolve.ir.call_stack import CallSite
from relsolve.ir.checking.annotations import bound_of, is_plain_int
from relsolve.ir.checking.checker import Checker
from relsolve.ir.checking.functions import Opened, body_type, inside_function, qualified, require_declared
from relsolve.ir.environment import Binding, Environment, FunctionFrame, Unit
from relsolve.ir.generics.calls import pass_arguments
from relsolve.ir.generics.closures import CallOutcome, Closure, is_any_tensor
from relsolve.ir.generics.instances import any_function
from relsolve.ir.generics.names import as_name, free_names
from relsolve.ir.generics.subtyping import Doubt, is_number
from relsolve.ir.identifiers import dim_names
from relsolve.ir.nodes import Function, Param
from relsolve.ir.traversal import walk
from relsolve.solver.reporter import Reporter
from relsolve.types import FAILED, FuncType, TupleType, Type, Unknown
from relsolve.types.compound import TypeParam
from relsolve.types.static import DimType
from relsolve.words import counted

_OUTSIDE = FunctionFrame("")


class Slot(NamedTuple):
    """What a captured type belongs to: a variable or a dim by its name, or the default of a parameter."""

    owner: str | Param
    is_dim: bool = False
    problem: str = ""


class Definition(NamedTuple):
    """The code of a closure. The nested functions of a `group` call each other, and share what they capture."""

    checker: ReferenceType[Checker]  # weak, or the table of all types would keep the checker alive
    node: Function
    scope_name: str
    group: tuple[Function, ...]
    slots: tuple[Slot, ...]

    @property
    def name(self) -> str:
        """The function's own name."""
        return self.node.name

    def defaults(self, closure: Closure) -> dict[str | Param, Type]:
        """The type of each parameter's default."""
        pairs = zip(self.slots, closure.captured, strict=True)
        return {slot.owner: given for slot, given in pairs if isinstance(slot.owner, Param)}

    def call(self, reporter: Reporter, closure: Closure, args: Sequence[Type]) -> CallOutcome:
        """Check a call, which may leave out the last arguments if they have defaults."""
        checker, params, defaults = self.checker(), self.node.params, self.defaults(closure)
        assert checker
        given = (*args, *[defaults[each] for each in params[len(args) :] if each in defaults])
        site = reporter.solver.reporter(self.name, reporter.span, given)
        if len(given) != len(params):
            site.refuse("bad-arity", f"it has {counted(len(params), 'argument')}", f"it has {len(args)}")
            return CallOutcome(FAILED)
        return checker.rules[Invocation](checker, Invocation(site, self, closure, given))  # type: ignore[no-any-return]


class Invocation(NamedTuple):
    """A call of a closure, with all its arguments."""

    reporter: Reporter
    definition: Definition
    closure: Closure
    args: tuple[Type, ...]

    @property
    def inputs(self) -> TupleType:
        """All that the body depends on."""
        return TupleType((self.closure, *self.args))


def closures(checker: Checker, group: Sequence[Function], *, see_each_other: bool = True) -> list[Closure]:
    """Functions that may use each other, with the values that their defaults and the names in them have here."""
    captured: dict[Slot, Type] = {}
    for param in (param for each in group for param in each.params if param.default):
        captured[Slot(param)] = checker.expression(param.default)  # type: ignore[arg-type]
    siblings = tuple(group) if see_each_other and checker.frame.depth else ()
    for function in group if checker.frame.depth else ():
        if function not in checker.mentions:
            checker.mentions[function] = list(dict.fromkeys(_mentioned(function)))
        for name in checker.mentions[function]:
            hidden = name in [each.name for each in siblings] + [each.name for each in function.params]
            for is_dim, binding in enumerate((not hidden and checker.env.variable(name), checker.env.dim(name))):
                if binding and binding is not checker.globals.variables.get(name):
                    captured[Slot(name, bool(is_dim), binding.problem)] = checker.read(binding)
    types = checker.solver.unknowns.resolve(tuple(captured.values()))
    definitions = [Definition(ref(checker), each, checker.frame.name, siblings, tuple(captured)) for each in group]
    return [Closure(each, any_function(len(each.node.params)), types) for each in definitions]


def _mentioned(function: Function) -> Iterator[str]:
    for node in walk(function):
        if isinstance(node, nodes.Var):
            yield node.name
        yield from dim_names(node)


def check_body(checker: Checker, invocation: Invocation, *, is_summarised: bool = False) -> CallOutcome:
    """Check the body as if it stood in the place of the call."""
    reporter, definition, closure, _ = invocation
    node = definition.node
    frame = FunctionFrame(qualified(definition.scope_name, node), node, checker.frame.depth + 1, checker.frame)
    frame.left_branches, frame.type_arguments = checker.frame.left_branches, {}
    opened = Opened(node, frame, Environment(_captured(checker, definition, closure)))
    records = Unit(checker.solver)
    with checker.called(CallSite(node, reporter.span, invocation.inputs, reporter.scope, is_summarised), records):
        with inside_function(checker, opened):
            unproved = _bind_parameters(checker, invocation)
            doubt = Doubt(reporter.scope)
            runs = not reporter.failed and require_declared(checker, node)
            unmet = doubt if doubt.arose(checker.solver) else None
        result = body_type(checker, opened) if runs else FAILED
        checker.solver.propagate()
    home = checker.units.get(frame.name.partition(".")[0], checker.unit)
    home.unproved |= records.unproved  # for `insert_checks`, which sees each function once
    home.unmet |= records.unmet
    dims = {as_name(name): dim for name, dim in records.meanings.get(node, {}).items()}
    return CallOutcome(checker.solver.unknowns.resolve(result), frame.type_arguments | dims, unproved, unmet)


def _captured(checker: Checker, definition: Definition, closure: Closure) -> Environment:
    env, span = Environment(checker.globals), definition.node.span
    for (name, is_dim, problem), given in zip(definition.slots, closure.captured, strict=True):
        if isinstance(name, str):
            (env.dims if is_dim else env.variables)[name] = Binding(name, given, span, _OUTSIDE, problem=problem)
    for each in definition.group:
        sibling = Closure(definition._replace(node=each), any_function(len(each.params)), closure.captured)
        env.variables[each.name] = Binding(each.name, sibling, each.span, _OUTSIDE, each)
    return env


def _bind_parameters(checker: Checker, invocation: Invocation) -> dict[int, tuple[Type, Doubt]]:
    """Each parameter has the type of its argument, of which its annotation must be true."""
    reporter, definition, _, args = invocation
    node = definition.node
    written = [_bound(checker, *pair) for pair in zip(node.params, args, strict=True)]
    bounds = bound_of(checker, node, TupleType(written), TupleType(args)).parts or [FAILED] * len(args)
    exact = [not any(isinstance(name, TypeParam) for name in free_names(each)) for each in written]
    passed, unproved = pass_arguments(reporter, args, bounds, exact)
    for param, given in zip(node.params, passed, strict=True):
        checker.bind(param.name, given, param.span, param)
    return unproved


def _bound(checker: Checker, param: Param, arg: Type) -> Type:
    annotation = param.annotation
    if is_plain_int(annotation):
        if param.name not in checker.env.dims:
            checker.name_dim(param.name, hole(), param.span)
        return DimType(symbol(param.name))
    if isinstance(annotation, FuncType) and isinstance(arg, FuncType):
        return Unknown()  # each call of it is held to the annotation
    return Unknown() if annotation is None or (is_any_tensor(annotation) and is_number(arg)) else annotation
