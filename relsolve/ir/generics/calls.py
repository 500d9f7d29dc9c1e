"""The type of a call."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from relsolve.dims import Expr
from relsolve.dims.expr import OPAQUE, Atom
from relsolve.ir.generics.closures import CallOutcome, Closure
from relsolve.ir.generics.instances import GenericFuncType, fresh_names, has_failed, impose
from relsolve.ir.generics.names import Name, Renaming, free_names
from relsolve.ir.generics.subtyping import Doubt, blurred, fit, is_number, match_dims
from relsolve.solver.reporter import Reporter
from relsolve.types import FAILED, Compound, FuncType, TensorType, TupleType, Type, Unknown
from relsolve.types.base import UNSOLVED
from relsolve.types.compound import TypeParam
from relsolve.words import counted


def call(reporter: Reporter, callee: Type, args: Sequence[Type]) -> CallOutcome:
    """Call a function, generic or not. Calling what is still unknown makes it a function of these arguments."""
    unknowns = reporter.solver.unknowns
    callee, args = unknowns.resolve(callee), unknowns.resolve(tuple(args))
    if isinstance(callee, Closure):
        return callee.head.call(reporter, callee, args)
    if isinstance(callee, Unknown):
        result = Unknown()
        agrees = reporter.assign(callee, FuncType([blurred(reporter, arg) for arg in args], result), "it is a function")
        return CallOutcome(result if agrees else FAILED)
    if callee is not FAILED and not isinstance(callee, FuncType):
        reporter.refuse("type-mismatch", "it is a function", f"it is {callee}")
    elif isinstance(callee, FuncType) and len(callee.params) != len(args):
        count = len(callee.params)
        reporter.refuse("bad-arity", f"it has {counted(count, 'argument')}", f"it has {len(args)}")
    elif isinstance(callee, GenericFuncType):
        return _generic_call(reporter, callee, args)
    elif isinstance(callee, FuncType):
        _, unproved = pass_arguments(reporter, args, callee.params, [False] * len(args))
        return CallOutcome(FAILED if reporter.failed else callee.result, {}, unproved)
    return CallOutcome(FAILED)


def _generic_call(reporter: Reporter, function: GenericFuncType, args: Sequence[Type]) -> CallOutcome:
    solver = reporter.solver
    known: dict[Name, Any] = {}
    match_dims(function.params, args, function.type_params, known)
    values = fresh_names(reporter, function, known)
    exact = _exact_params(function)
    rename = Renaming(values)
    sizes_before = len(solver.opaque_causes)
    _, unproved = pass_arguments(reporter, args, rename(function.params), exact)
    if reporter.failed or has_failed(*args):
        result = rename(function.result)
        is_known = not reporter.failed and not solver.unknowns.resolve(result).flags & UNSOLVED
        return CallOutcome(result if is_known else FAILED, values, {})
    for name, dim in known.items():
        reporter.require(dim >= 0, f"`{name.name}` is not negative")  # type: ignore[union-attr]
    doubt = Doubt(reporter.scope)
    if reporter.failed or not impose(reporter, function, rename):
        return CallOutcome(FAILED, values, {})
    unmet = doubt if doubt.arose(solver) else None
    solver.propagate()
    result = solver.unknowns.resolve(rename(function.result))
    if len(solver.opaque_causes) > sizes_before and any(isinstance(arg, FuncType) for arg in args):
        given = free_names(args)
        varying = [name for name in free_names(result) if isinstance(name, Atom) and name.kind == OPAQUE]
        result = _unshared(reporter, result, [name for name in varying if name not in given], once=True)
    return CallOutcome(result, values, unproved, unmet)


def pass_arguments(
    reporter: Reporter, args: Sequence[Type], params: Sequence[Type], exact: Sequence[bool]
) -> tuple[list[Type], dict[int, tuple[Type, Doubt]]]:
    """The arguments as the parameters take them, and those that need a run-time check.

    Numbers go last, to take the dtype that the other arguments choose; functions go after the data they get.
    """
    solver, passed, unproved = reporter.solver, list(args), {}
    for position in sorted(range(len(args)), key=lambda i: (is_number(args[i]), isinstance(args[i], FuncType))):
        arg, param = args[position], solver.unknowns.resolve(params[position])
        if arg is param:
            continue
        doubt = Doubt(reporter.scope, arg)
        passed[position] = fit(reporter, arg, param, f"argument {position + 1} has type {param}", exact=exact[position])
        if reporter.failed:
            break
        if doubt.arose(solver) and not isinstance(arg, FuncType):
            unproved[position] = (param, doubt)
        if isinstance(arg, FuncType):
            solver.propagate()
    return passed, unproved


def _exact_params(function: GenericFuncType) -> list[bool]:
    """Whether each parameter's type stands for its one argument, rather than for other values too."""
    if all(isinstance(name, Atom) for name in function.type_params):
        return [False] * len(function.params)
    uses = Counter(name for param in function.params for name in _whole_types(param))
    outputs = [output for each in function.relations for output in each.args[each.num_inputs :]]
    shared = {
        *free_names(tuple(containers(TupleType((*function.params, function.result))))),
        *[each for each in outputs if not isinstance(each, TensorType)],
    }
    return [
        all(uses[name] == 1 and name not in shared and name in function.type_params for name in _whole_types(param))
        for param in function.params
    ]


def _whole_types(given: Type) -> Iterator[Type]:
    if isinstance(given, TupleType):
        for field in given.fields:
            yield from _whole_types(field)
    elif isinstance(given, (TypeParam, Unknown)):
        yield given
    elif isinstance(given, TensorType) and isinstance(given.shape, Unknown):
        yield given.shape


def containers(given: Type) -> Iterator[Type]:
    """The functions, references and named types in a type, outside any other."""
    if isinstance(given, TupleType):
        for field in given.fields:
            yield from containers(field)
    elif isinstance(given, Compound) and not isinstance(given, TypeParam):
        yield given


def _unshared(reporter: Reporter, given: Type, varying: Sequence[Atom], *, once: bool) -> Type:
    """A function that is passed on may be called many times, and each time its opaque sizes are others."""
    if isinstance(given, Compound) and not isinstance(given, FuncType) and not any(map(_is_dim, given.parts)):
        once = once and isinstance(given, TupleType)
        return given.with_parts(tuple([_unshared(reporter, part, varying, once=once) for part in given.parts]))
    own = [name for name in free_names(given) if name in varying]
    if own and not once:
        return TensorType(given.dtype, None) if isinstance(given, TensorType) else Unknown()
    return Renaming({name: reporter.solver.fresh_opaque(reporter) for name in own})(given)  # type: ignore[no-any-return]


def _is_dim(part: object) -> bool:
    return isinstance(part, (int, Expr))
