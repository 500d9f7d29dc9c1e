"""What checking a program gives."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from relsolve.contract.contract import Contract, ProgramContract
from relsolve.dims import Condition, Dim
from relsolve.dims.expr import SIZE, Atom
from relsolve.ir import nodes
from relsolve.ir.checking.checker import Checker
from relsolve.ir.environment import Binding, Unit
from relsolve.ir.generics.closures import shown
from relsolve.ir.generics.instances import GenericFuncType
from relsolve.ir.generics.names import free_names
from relsolve.ir.infix import tensor_name
from relsolve.ir.nodes import Module, Node
from relsolve.ir.origins import operand_nodes
from relsolve.ir.traversal import walk
from relsolve.ir.waiting import describe_all, unknown_type_warnings
from relsolve.ir.wiring import wiring_of
from relsolve.result.gaps import gaps_of
from relsolve.result.result import Result, Signature, Step, contract_of
from relsolve.types import Cause, Diagnostic, FuncType, Span, Type
from relsolve.types.compound import TypeParam
from relsolve.types.open_tensor import has_open_tensor
from relsolve.types.static import DimType
from relsolve.types.wording import renamed

_LONGEST_OPERAND = 32  # in characters


class ProgramResult(Result):
    """`types` has each function by name, and each variable as `function.variable`.

    Of the values of a variable that is assigned again, the parameter or else the last has that name, and the others
    are numbered: `function.variable#1`.
    """

    def __init__(
        self, checker: Checker, module: Module, entry_points: Sequence[str], assumptions: Sequence[Condition] = ()
    ) -> None:
        self.module, self.source, self.entry_points = module, module.source, list(entry_points)
        self._checker, self._assumptions = checker, list(assumptions)
        outputs = [each.name for each in module.functions]
        self._units = list(dict.fromkeys([checker.declarations, *[checker.units[name] for name in outputs]]))
        functions = {checker.units[name]: name for name in reversed(outputs)}
        entries = set(entry_points)
        inputs = [
            f"{each.name}.{param.name}" for each in module.functions if each.name in entries for param in each.params
        ]
        solvers = {functions.get(unit, ""): unit.solver for unit in self._units}
        super().__init__(solvers, _Stated(self), inputs, outputs, self._dataflow)

    def _reported(self) -> list[Diagnostic]:
        entries = {self._checker.units[name] for name in self.entry_points}
        found: list[Diagnostic] = []
        places: set[tuple[str, Span]] = set()
        for unit in self._units:
            warnings = unknown_type_warnings(unit, unit.unfinished) if unit in entries else ()
            found += _worded(self._checker, unit, (*unit.solver.diagnostics, *warnings), places)
        return found

    @cached_property
    def _names(self) -> dict[Binding, str]:
        return _names([binding for unit in self._units for binding in unit.bindings])

    @cached_property
    def _owners(self) -> dict[str, tuple[Unit, Binding]]:
        return {self._names[binding]: (unit, binding) for unit in self._units for binding in unit.bindings}

    @cached_property
    def types(self) -> dict[str, Type]:
        """Each function's and each variable's type. Parameters keep the names that they were declared with."""
        types = {name: shown(self._checker.globals.variables[name].type) for name in self.outputs}
        for unit in self._units:
            simplified = {each: unit.simplified(each) for each in dict.fromkeys(each.type for each in unit.bindings)}
            for binding in unit.bindings:
                is_declared = isinstance(binding.source, (nodes.Param, nodes.Function))
                types[self._names[binding]] = unit.stated(binding.type) if is_declared else simplified[binding.type]
        return types

    @cached_property
    def contracts(self) -> dict[str, Contract]:
        """For each function, the conditions on its dims that every run of it needs. Its inputs are its parameters."""
        contracts = {}
        for node in self.module.functions:
            solver = self._checker.units[node.name].solver
            params = dict(zip([each.name for each in node.params], self._params(node.name), strict=False))
            contracts[node.name] = contract_of(
                solver, gaps_of(solver, partial(wiring_of, self._checker, node, _operator)), params
            )
        return contracts

    @cached_property
    def contract(self) -> Contract:
        """The contracts of all the functions together."""
        entries = set(self.entry_points)
        taken = {name.name for each in entries for name in free_names(self._params(each)) if isinstance(name, Atom)}
        parts = [(part, None if name in entries else taken) for name, part in self.contracts.items()]
        inputs = {
            f"{node.name}.{name}": unit.stated(given)
            for node in self.module.functions
            if node.name in entries and (unit := self._checker.units[node.name])
            for name, given in unit.frames[node].params.items()
        }
        return ProgramContract(parts, self._assumptions, inputs, ok=all(each.ok for each in self._solvers.values()))

    def _params(self, function: str) -> tuple[Type, ...]:
        return getattr(self._checker.globals.variables[function].type, "params", ())

    @cached_property
    def signatures(self) -> dict[str, Signature]:
        """Each function's signature, with what it requires."""
        signatures, entries = {}, set(self.entry_points)
        for node in self.module.functions:
            function = shown(self._checker.globals.variables[node.name].type)
            assert isinstance(function, FuncType)
            names = [param.name for param in node.params]
            params = [_param(*pair) for pair in zip(node.params, function.params, strict=True)]
            relations = describe_all(function, names) if isinstance(function, GenericFuncType) else []
            heading = f"def {node.name}({', '.join(params)}) -> {function.result}"
            signatures[node.name] = Signature(heading, self.contracts[node.name], relations, node.name in entries)
        return signatures

    @cached_property
    def typed(self) -> Module:
        """The program with each parameter, variable and result annotated with what is known of it."""
        from relsolve.ir.annotating import annotated

        return annotated(self)

    @cached_property
    def text(self) -> str:
        """The typed program as `.rel` text."""
        return str(self.typed)

    @cached_property
    def _homes(self) -> dict[Node, Unit]:
        return {
            node: unit
            for unit in self._units
            for records in (unit.types, unit.frames, unit.meanings)
            for node in records
        }

    def unit_of(self, node: Node) -> Unit | None:
        """The records of the top-level function around a node; `None` if the node can never run."""
        return self._homes.get(node)

    def type_of(self, node: Node) -> Type | None:
        """The type of an expression or a parameter, as its operator gave it; `None` if it can never run."""
        unit = self.unit_of(node)
        return unit.stated(unit.types[node]) if unit and node in unit.types else None

    def type_arguments(self, node: nodes.Call | nodes.Op | nodes.Infix) -> dict[str, Type | Dim]:
        """What a call took its callee's type parameters and dims for. An operator's are its arguments' types."""
        unit = self.unit_of(node)
        if unit is None:
            return {}
        if not isinstance(node, nodes.Call):
            return {str(position): unit.stated(unit.types[each]) for position, each in enumerate(node.args)}
        return {
            name.name: unit.stated(value)
            for name, value in unit.type_arguments.get(node, {}).items()
            if isinstance(name, TypeParam) or (isinstance(name, Atom) and name.kind == SIZE)
        }

    @cached_property
    def _expressions(self) -> dict[Span, list[nodes.Expression]]:
        found: dict[Span, list[nodes.Expression]] = {}
        for node in walk(self.module):
            if isinstance(node, (nodes.Op, nodes.Infix, nodes.Index, nodes.Call)):
                found.setdefault(node.span, []).append(node)
        return found

    def operand_texts(self, cause: Cause) -> Sequence[str]:
        written = self._expressions.get(cause.span, [])
        operands = operand_nodes(written[0], len(cause.inputs)) if len(written) == 1 else ()
        return [text if len(text := str(each)) <= _LONGEST_OPERAND else "" for each in operands]

    def _dataflow(self) -> Iterator[Step]:
        checker = self._checker

        def named(bindings: Sequence[Binding]) -> tuple[str, ...]:
            names = [
                self._names.get(each) or (each.name if isinstance(each.source, nodes.Function) else "")
                for each in bindings
            ]
            return tuple(name for name in dict.fromkeys(names) if name)

        def read_in(values: Sequence[Node]) -> tuple[str, ...]:
            return named([checker.reads[each] for value in values for each in walk(value) if each in checker.reads])

        for unit in dict.fromkeys([checker.declarations, *checker.units.values()]):
            for binding in unit.bindings:
                source, outputs = binding.source, (self._names[binding],)
                if isinstance(source, nodes.Function):
                    yield Step("def", binding.span, read_in(checker.returned[source]), outputs)
                elif isinstance(source, nodes.Expression):
                    yield Step(_operator(source), source.span, read_in([source]), outputs)
                elif not isinstance(source, Node):
                    yield Step("join", binding.span, named(source), outputs)
            for node, frame in unit.frames.items():
                if frame.depth == 1 and len(frame.returned) == 1:
                    yield Step(_operator(value := frame.returned[0]), value.span, read_in([value]), (frame.name,))
                elif frame.depth == 1:
                    yield Step("def", node.span, read_in(frame.returned), (frame.name,))

    def __getstate__(self) -> dict[str, Any]:
        lazy = {name: getattr(self, name) for name in ("contracts", "typed", "text")}
        return super().__getstate__() | lazy | {"stated_types": dict(self.stated_types)}


class _Stated(Mapping[str, Type]):
    """The stated types, each resolved in its own function's solver when it is read."""

    def __init__(self, result: ProgramResult) -> None:
        self._result = result

    def __getitem__(self, name: str) -> Type:
        owner = self._result._owners.get(name)
        return owner[0].stated(owner[1].type) if owner else self._result.types[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._result.types)

    def __len__(self) -> int:
        return len(self._result.types)


def _names(bindings: Sequence[Binding]) -> dict[Binding, str]:
    names = {each: f"{each.frame.name}.{each.name}" if each.frame.name else each.name for each in bindings}
    owners = {name: binding for binding, name in names.items()}
    if len(owners) < len(names):
        owners |= {name: binding for binding, name in names.items() if isinstance(binding.source, nodes.Param)}
        numbers: Counter[str] = Counter()
        for binding, name in names.items():
            if owners[name] is not binding:
                numbers[name] += 1
                names[binding] = f"{name}#{numbers[name]}"
    return names


def _param(param: nodes.Param, given: Type) -> str:
    is_own_dim = isinstance(given, DimType) and getattr(given.dim, "name", None) == param.name
    stated = "int" if is_own_dim else param.annotation if has_open_tensor(param.annotation) else given
    return f"{param.name}: {stated}" + (f" = {param.default}" if param.default else "")


def _operator(node: nodes.Expression) -> str:
    match node:
        case nodes.Op():
            return node.name
        case nodes.Infix():
            return f"tensor.{name}" if (name := tensor_name(node.symbol, len(node.args))) else node.symbol
        case nodes.Var():
            return f"`{node.name}`"
        case nodes.Index():
            return "getitem"
        case nodes.Call(callee=nodes.Var() | nodes.Constructor()):
            return str(node.callee)
    return re.sub("(?<=.)(?=[A-Z])", "_", type(node).__name__).lower()


def _worded(
    checker: Checker, unit: Unit, diagnostics: Sequence[Diagnostic], places: set[tuple[str, Span]]
) -> Iterator[Diagnostic]:
    """Under the program's names, with the calls that led there. A fault that several calls meet is reported once."""
    for each in diagnostics:
        context = checker.calls.context(each)
        if not context or (each.code, each.span) not in places:
            places.add((each.code, each.span))
            yield renamed(each._replace(message=each.message + context, context=context), unit.aliased)
