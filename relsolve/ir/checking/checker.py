"""The state of a check: what is in scope, the solver at work, and what is recorded for the result."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from relsolve.dims import Condition, Dim, Expr, opaque
from relsolve.dims.expr import HOLE, OPAQUE
from relsolve.errors import InputError
from relsolve.ir import nodes
from relsolve.ir.call_stack import CallSite, CallStack
from relsolve.ir.environment import Binding, Environment, FunctionFrame, Unit
from relsolve.ir.generics.generalisation import new_symbol
from relsolve.ir.nodes import MAX_BLOCK_DEPTH, DataType, Expression, Module, Node
from relsolve.ir.operations import Operation
from relsolve.ir.state import Stateful
from relsolve.prover.ladder import Ladder
from relsolve.solver.solver import Solver
from relsolve.types import FAILED, Diagnostic, Span, Type
from relsolve.types.constraints import NO_ATTRIBUTES, RelationFunction
from relsolve.types.static import DimType
from relsolve.words import close_matches

_MOST_SUGGESTED_FROM = 500
_LIKENESS = 0.75


class Checker(Stateful):
    """What every rule works on. Each top-level function has a solver of its own, so that its dims are its own.

    Expressions, blocks and functions hold each other, so their rules reach each other through `rules`, by node class.
    """

    def __init__(
        self, module: Module, rules: Mapping[type, Callable[[Checker, Any], Any]], ladder: Ladder | str | None = None
    ) -> None:
        self.module, self.rules, self.ladder = module, rules, ladder or Ladder()
        self.datatypes: dict[str, DataType] = {each.name: each for each in module.datatypes}
        self.operations: dict[tuple[str, ...], Operation] = {}
        self.assumptions: dict[str, list[Condition]] = {}  # by function
        self.demands: dict[str, list[nodes.Requires]] = {}  # assumptions on a function that callers must live up to

        self.globals = self.env = Environment()
        self.frame = FunctionFrame("")
        self.nesting = 0
        self.repeats = 1  # how often the loops around the code make it be checked, roughly
        self.is_open = False  # whether the function being defined has a parameter that only a call can tell
        self.sketching = False  # whether its calls, and not this check, decide if it is well typed
        self.shielded = -1  # the bindings before this one are outside code that may not run
        self.open_reads: list[Binding] = []  # of bindings with unknowns, which a closure must not generalise

        self.entry_points: set[str] = set()
        self.being_defined: set[nodes.Function] = set()  # recursive functions whose signatures are not ready
        self.lambdas: dict[nodes.Lambda, nodes.Function] = {}
        self.mentions: dict[nodes.Function, list[str]] = {}  # the names that a nested function may capture
        self.calls = CallStack()
        self.checks: dict[tuple[Node, Span], tuple[int, Type]] = {}  # by call: how many there were, and the last inputs
        self.summaries: Any = None  # made by the rule for calls, when it first needs one

        self.reads: MutableMapping[Node, Binding] = {}
        self._defined_reads = self.reads
        self.returned: dict[Node, list[Expression]] = {}
        self.units: dict[str, Unit] = {}
        self.start_unit()
        self.declarations = self.unit

    def start_unit(self) -> None:
        """Go on with a solver of its own."""
        self.solver = self._new_solver()
        self.unit = Unit(self.solver)
        self.named_holes: list[tuple[str, Dim]] = []

    def _new_solver(self) -> Solver:
        return Solver(module=self.module, ladder=self.ladder, settings=self.module.settings)

    @contextmanager
    def apart(self) -> Iterator[Solver]:
        """With a solver that knows nothing of the code around."""
        solver = self._new_solver()
        with self.setting(solver=solver, unit=Unit(solver), frame=FunctionFrame(""), repeats=1):
            yield solver

    def perhaps(self, may_not_run: bool = True) -> AbstractContextManager[None]:
        """For code that may not run, which must teach nothing of a rank or a parameter that is still unknown."""
        return self.setting(shielded=len(self.unit.bindings)) if may_not_run else nullcontext()

    @contextmanager
    def called(self, site: CallSite, records: Unit) -> Iterator[None]:
        """For the body of a function that is called. What is true of this call alone goes to `records`."""
        reads = ChainMap[Node, Binding]({}, self._defined_reads)
        state = self.setting(unit=records, reads=reads, named_holes=[], nesting=0, is_open=False, shielded=-1)
        with state, self.calls.traced(self.solver, site.function, site.span), self.calls.pushed(site):
            yield

    def worded(self, given: Type) -> str:
        """A type, for a message."""
        return str(self.unit.stated(given))

    def error(self, code: str, message: str, span: Span) -> Type:
        """Report a fault that no sizes can fix; return the type of what has it."""
        self.solver.report(Diagnostic("error", code, message, span))
        return FAILED

    def unknown(self, code: str, what: str, name: str, options: Sequence[str], span: Span) -> Type:
        """Report a name that means nothing, with the nearest of those that do."""
        prefix = name[: name.rfind(".") + 1]  # what they share would make any two alike
        endings = {each.removeprefix(prefix): each for each in options[:_MOST_SUGGESTED_FROM]}
        near = close_matches(name.removeprefix(prefix), endings, _LIKENESS)
        hint = f": did you mean `{endings[near[0]]}`?" if near else ""
        return self.error(code, f"there is no {what} `{name}`{hint}", span)

    def expression(self, node: Expression) -> Type:
        """The type of `node`."""
        if (rule := self.rules.get(type(node))) is None:
            raise InputError(f"expected an expression's node, such as a `Var` or a `Constant`, but got {node!r}")
        found: Type = rule(self, node)
        self.unit.types[node] = found
        return found

    def apply(self, relation: RelationFunction, given: Sequence[Type], span: Span) -> Type:
        """The one result of a relation."""
        key = (relation, *given)
        solver = self.solver
        return (solver.recall(key) or solver.apply(relation, given, NO_ATTRIBUTES, 1, span, key))[0]

    def bind(
        self, name: str, given: Type, span: Span, source: Node | Sequence[Binding] = (), path: tuple[int, ...] = ()
    ) -> Binding:
        """Give a variable a value, from here to the end of the block."""
        binding = self.env.variables[name] = Binding(
            name, given, span, self.frame, source, path, "", len(self.unit.bindings)
        )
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
        atom = dim.atom if isinstance(dim, Expr) and not self.calls else None
        if atom and atom.kind == HOLE:
            self.named_holes.append((name, dim))
        if atom and atom.kind == OPAQUE and atom not in self.unit.aliases:
            self.unit.aliases[atom] = opaque(new_symbol(self.solver, name).name or name)

    def visible_names(self) -> list[str]:
        """The names in scope, innermost first."""
        names: list[str] = []
        env: Environment | None = self.env
        while env and len(names) < _MOST_SUGGESTED_FROM:
            names += [*env.variables, *env.dims]
            env = env.parent
        return names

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
