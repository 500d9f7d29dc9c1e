"""Algebraic data types: their declarations, constructors and patterns."""

from __future__ import annotations

from collections.abc import Sequence

from relsolve.dims.expr import HOLE, Atom
from relsolve.ir import nodes
from relsolve.ir.checking.annotations import is_well_formed
from relsolve.ir.checking.checker import Checker
from relsolve.ir.coverage import uncovered
from relsolve.ir.generics.instances import GenericFuncType
from relsolve.ir.generics.names import Renaming, free_names
from relsolve.ir.nodes import Node, Pattern
from relsolve.solver.reporter import Reporter
from relsolve.types import FAILED, Span, TupleType, Type, TypeCall, Unknown
from relsolve.types.compound import TypeParam
from relsolve.types.open_tensor import has_open_tensor
from relsolve.words import counted


def check_datatype(checker: Checker, datatype: nodes.DataType) -> None:
    """Report a field whose type is malformed, or uses a type parameter that the declaration lacks."""
    for fields in datatype.constructors.values():
        is_well_formed(checker, TupleType(fields), datatype.span)
        if has_open_tensor(fields):
            checker.error("unsupported", "a field's type has a rank, or is `...` with no dims", datatype.span)
        for name in free_names(fields):
            if isinstance(name, TypeParam) and name.name not in datatype.params:
                checker.error("unknown-name", f"`{name}` is not a parameter of `{datatype.name}`", datatype.span)


def constructor_type(checker: Checker, type_name: str, name: str, span: Span) -> Type:
    """A constructor, as a function that is generic in its type's parameters and in its fields' dims."""
    datatype = checker.datatypes.get(type_name)
    if datatype is None:
        return checker.unknown("unknown-name", "type", type_name, list(checker.datatypes), span)
    if name not in datatype.constructors:
        options = [f"{type_name}.{each}" for each in datatype.constructors]
        return checker.unknown("unknown-name", "constructor", f"{type_name}.{name}", options, span)
    params = [TypeParam(each) for each in datatype.params]
    fields = TupleType(datatype.constructors[name])
    names = [each for each in free_names(fields) if isinstance(each, Atom) and each.kind != HOLE]
    constants = {
        each: dim
        for each in names
        if not checker.env.dim(each.name)
        if isinstance(dim := checker.named_dim(each.name), int)
    }
    fields = Renaming(constants)(fields)
    return GenericFuncType(fields.fields, TypeCall(type_name, params), free_names((*params, fields)))


def bind_pattern(checker: Checker, pattern: Pattern, given: Type, source: Node, path: tuple[int, ...] | None) -> bool:
    """Bind the pattern's names; false if it doesn't suit the type."""
    if isinstance(pattern, nodes.Bind):
        if pattern.name != "_":
            checker.bind(pattern.name, given, pattern.span, source, path or ())
        return True
    assert isinstance(pattern, (nodes.TuplePattern, nodes.ConstructorPattern))
    given = checker.solver.unknowns.resolve(given)
    reporter = checker.solver.reporter("pattern", pattern.span, (given,))
    if isinstance(pattern, nodes.ConstructorPattern):
        whole, fields = _opened(checker, pattern, reporter)
        path = None
    else:
        fields = [Unknown() for _ in pattern.fields]
        whole = TupleType(fields)
    suits = FAILED not in (given, whole) and reporter.assign(given, whole, "it has the form of the value")
    checker.solver.propagate()
    for position, (inner, field) in enumerate(zip(pattern.fields, fields, strict=True)):
        field = checker.solver.unknowns.resolve(field) if suits else FAILED
        suits = bind_pattern(checker, inner, field, source, None if path is None else (*path, position)) and suits
    return suits


def _opened(checker: Checker, pattern: nodes.ConstructorPattern, reporter: Reporter) -> tuple[Type, Sequence[Type]]:
    """The type that a constructor makes, and its fields. A dim of theirs is whatever the maker gave it."""
    constructor = constructor_type(checker, pattern.type_name, pattern.name, pattern.span)
    if isinstance(constructor, GenericFuncType) and (count := len(constructor.params)) != len(pattern.fields):
        message = f"`{pattern.type_name}.{pattern.name}` has {counted(count, 'field')}"
        constructor = checker.error("bad-arity", f"{message}, but the pattern has {len(pattern.fields)}", pattern.span)
    if not isinstance(constructor, GenericFuncType):
        return FAILED, [FAILED] * len(pattern.fields)
    rename = Renaming(
        {name: reporter.opaque() if isinstance(name, Atom) else Unknown() for name in constructor.type_params}
    )
    return rename(constructor.result), rename(constructor.params)


def require_cover(checker: Checker, patterns: Sequence[Pattern], span: Span) -> None:
    """Report a value that none of the patterns matches."""
    if (missing := uncovered(patterns, checker.datatypes)) is not None:
        checker.error("incomplete-match", f"no case matches `{missing}`", span)
