"""The base of the checker: names, errors, and annotations as bounds."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any

from relsolve.dims import Dim, Expr, hole, opaque, symbol
from relsolve.dims.expr import HOLE, OPAQUE, Atom
from relsolve.ir.environment import Binding, Environment, FunctionFrame, Unit
from relsolve.ir.generics.generalisation import new_symbol
from relsolve.ir.generics.instances import is_variable
from relsolve.ir.generics.named_types import declared_arity
from relsolve.ir.generics.names import Name, Renaming, free_names
from relsolve.ir.generics.subtyping import Doubt, fit, match_cast, match_dims
from relsolve.ir.nodes import DataType, Expression, MatchCast, Module, Node, Param
from relsolve.ir.origins import trace
from relsolve.prover.ladder import Ladder
from relsolve.solver.solver import Solver
from relsolve.types import (
    FAILED,
    Compound,
    Diagnostic,
    FuncType,
    Span,
    TensorType,
    Type,
    TypeCall,
    TypeRelation,
    Unknown,
)
from relsolve.types.base import UNSOLVED, leaves
from relsolve.types.static import DimType

_MOST_SUGGESTED_FROM = 500


class AnnotationChecker:
    """The state that every part of the checker shares."""

    def __init__(self, module: Module, ladder: Ladder | str | None = None) -> None:
        self.module, self.ladder = module, ladder or Ladder()
        self.datatypes: dict[str, DataType] = {each.name: each for each in module.datatypes}
        self.env = Environment()
        self.frame = FunctionFrame("")
        self.reads: dict[Node, Binding] = {}
        self.returned: dict[Node, list[Expression]] = {}
        self.open_reads: list[Binding] = []  # of bindings with unknowns, which a closure must not generalise
        self.start_unit()

    def start_unit(self) -> None:
        """Go on with a solver of its own."""
        self.solver = Solver(module=self.module, ladder=self.ladder, settings=self.module.settings)
        self.unit = Unit(self.solver)
        self.named_holes: list[tuple[str, Dim]] = []

    def error(self, code: str, message: str, span: Span) -> Type:
        """Report a fault that no sizes can mend; return the type of what has it."""
        self.solver.report(Diagnostic("error", code, message, span))
        return FAILED

    def unknown(self, code: str, what: str, name: str, options: Sequence[str], span: Span) -> Type:
        """Report a name that means nothing, with the nearest of those that do."""
        near = get_close_matches(name, options[:_MOST_SUGGESTED_FROM], n=1, cutoff=0.75)
        return self.error(code, f"there is no {what} `{name}`" + (f": did you mean `{near[0]}`?" if near else ""), span)

    def bind(
        self, name: str, given: Type, span: Span, source: Node | Sequence[Binding] = (), path: tuple[int, ...] = ()
    ) -> Binding:
        """Give a variable a value, from here to the end of the block."""
        binding = self.env.variables[name] = Binding(name, given, span, self.frame, source, path)
        self.unit.bindings.append(binding)
        return binding

    def read(self, binding: Binding) -> Type:
        """The type of a variable or a dim that is used."""
        if binding.frame is not self.frame and binding.frame.depth:
            self.open_reads.append(binding)
        return binding.type

    def named_dim(self, name: str) -> Dim | None:
        """What a name means in a type: a dim, or else a variable that holds one."""
        binding = self.env.dim(name) or self.env.variable(name)
        found = binding and self.solver.unknowns.find(self.read(binding))
        return found.dim if isinstance(found, DimType) else None

    def name_dim(self, name: str, dim: Dim, span: Span) -> None:
        """Bring a dim into scope."""
        self.env.dims[name] = Binding(name, DimType(dim), span, self.frame)
        self.alias(name, dim)

    def alias(self, name: str, dim: Dim) -> None:
        """Show an opaque size that has no name yet under this one. A hole may turn out to be one."""
        atom = dim.atom if isinstance(dim, Expr) else None
        if atom and atom.kind == HOLE:
            self.named_holes.append((name, dim))
        if atom and atom.kind == OPAQUE and atom not in self.unit.aliases:
            self.unit.aliases[atom] = opaque(new_symbol(self.solver, name).name or name)

    def is_well_formed(self, annotation: Type, span: Span) -> bool:
        """Whether each named type in it is declared, and has as many arguments as its declaration."""
        pending: list[Any] = [annotation]
        while pending:
            part = pending.pop()
            if isinstance(part, TypeCall):
                declared = self.datatypes.get(part.name)
                count = len(declared.params) if declared else declared_arity(part.name)
                if count is None:
                    self.unknown(
                        "unknown-name", "type", part.name, [*self.datatypes, "Tensor", "float32", "int32"], span
                    )
                    return False
                if count != len(part.args):
                    message = (
                        f"`{part.name}` takes {count} type argument{'s' * (count != 1)}, but it has {len(part.args)}"
                    )
                    self.error("bad-arity", message, span)
                    return False
            if isinstance(part, (tuple, Compound)):
                pending += part if isinstance(part, tuple) else part.parts
        return True

    def _known_names(self, annotation: Type) -> tuple[dict[Any, Any], list[Atom]]:
        """What the annotation's names already mean, with each unknown made afresh; and its dims that are new."""
        values: dict[Any, Any] = {}
        new = []
        for name in free_names(annotation):
            if isinstance(name, Unknown):
                values[name] = Unknown()
            elif isinstance(name, Atom):
                if name.kind == HOLE or (dim := self.named_dim(name.args[0])) is None:
                    new.append(name)
                else:
                    values[name] = dim
        return values, new

    def _instance(self, node: Node, annotation: Type, values: dict[Any, Any], new: Sequence[Atom]) -> Type:
        self.unit.introduced[node] = [name.args[0] for name in new]
        for name in new:
            if name.kind != HOLE:
                self.name_dim(name.args[0], values[name], node.span)
        named = [name for name in values if isinstance(name, Atom) and name.kind != HOLE]
        self.unit.meanings[node] = {name.args[0]: values[name] for name in named}
        return Renaming(values)(annotation)  # type: ignore[no-any-return]

    def parameter(self, param: Param) -> Type:
        """The type of a parameter. Its new names are dims that the caller picks."""
        annotation = param.annotation
        if annotation is None:
            return Unknown()
        if not self.is_well_formed(annotation, param.span):
            return FAILED
        if isinstance(annotation, DimType) and is_variable(annotation.dim):  # `heads: int` is the dim `heads`
            if param.name not in self.env.dims:
                hidden = self.env.dim(param.name)
                self.name_dim(
                    param.name, new_symbol(self.solver, param.name) if hidden else symbol(param.name), param.span
                )
            annotation = DimType(symbol(param.name))
        values, new = self._known_names(annotation)
        values |= {name: hole() if name.kind == HOLE else symbol(name.args[0]) for name in new}
        declared = self._instance(param, annotation, values, new)
        for dim in leaves(declared):
            if isinstance(dim, Expr) and not dim.flags & UNSOLVED:
                self.solver.declare(dim)
                if isinstance(declared, TensorType) and (dim >= 0) is not True:
                    self.solver.scope.give(dim >= 0)
        return declared

    def bound(self, node: Node, annotation: Type, actual: Type) -> Type:
        """An annotation, made afresh. Its new names take the dims that the value has there."""
        if not self.is_well_formed(annotation, node.span):
            return FAILED
        values, new = self._known_names(annotation)
        match_dims(annotation, self.solver.unknowns.resolve(actual), new, values)
        return self._instance(node, annotation, {name: hole() for name in new} | values, new)

    def within(self, node: Node, value: Expression, actual: Type, annotation: Type, subject: str) -> Type:
        """The type of a value that is annotated: all that is known of it, of which the annotation must be true."""
        solver = self.solver
        bound = self.bound(node, annotation, actual)
        actual, shown = solver.unknowns.resolve((actual, bound))
        doubt, count = Doubt(solver.scope, actual, bound), len(solver.diagnostics)
        reporter = solver.reporter("annotation", node.span._replace(name=""), (actual,))
        refined = fit(reporter, actual, bound, f"{subject} {self.unit.aliased(shown)}")
        if reporter.failed:
            for position in range(count, len(solver.diagnostics)):
                diagnostic = solver.diagnostics[position]
                if len(diagnostic.evidence) <= 1:
                    message = f"{subject} {actual}, but its annotation is {annotation}"
                    chain = trace(value, actual, shown, self.reads, self.returned)
                    solver.diagnostics[position] = diagnostic._replace(message=message + chain, evidence=())
            return bound
        if doubt.arose(solver) and not isinstance(actual, FuncType):
            self.unit.unproved[node] = (annotation, doubt)
        else:
            self.unit.unproved.pop(node, None)
        solver.propagate()
        return refined

    def cast(self, node: MatchCast, actual: Type) -> Type:
        """The type of a `match_cast`. A new name for which the value has no dim yet is an opaque size."""
        solver = self.solver
        if not self.is_well_formed(node.type, node.span):
            return FAILED
        actual = solver.unknowns.resolve(actual)
        values, new = self._known_names(node.type)
        match_dims(node.type, actual, new, values)
        unmatched: dict[Name, Any] = {name: hole() for name in new if name not in values}
        values |= unmatched
        target = Renaming(values)(node.type)
        if actual is not FAILED:
            solver.add(TypeRelation(match_cast, (actual, target), 1, span=node.span))
            solver.propagate()
        reporter = solver.reporter("match_cast", node.span, (actual,))
        for name, dim in unmatched.items():
            if dim.atom not in solver.unknowns.bindings:
                solver.bind(dim.atom, solver.fresh_opaque(reporter), reporter)
                solver.propagate()
            values[name] = solver.unknowns.resolve(dim)
        return solver.unknowns.resolve(self._instance(node, node.type, values, new))  # type: ignore[no-any-return]

    def visible_names(self) -> list[str]:
        """The names in scope, innermost first."""
        names: list[str] = []
        env: Environment | None = self.env
        while env and len(names) < _MOST_SUGGESTED_FROM:
            names += [*env.variables, *env.dims]
            env = env.parent
        return names
