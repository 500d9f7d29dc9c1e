"""The typed program: each parameter, variable and result annotated with what is known of it."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from relsolve.dims.expr import SIZE, Atom
from relsolve.ir import nodes
from relsolve.ir.checking.annotations import is_plain_int
from relsolve.ir.checking.definitions import may_be_index_list
from relsolve.ir.checking.functions import has_open_axes, is_open
from relsolve.ir.environment import Unit
from relsolve.ir.generics.closures import is_any_tensor
from relsolve.ir.generics.instances import has_failed, is_variable
from relsolve.ir.generics.names import free_names
from relsolve.ir.nodes import Module, Node
from relsolve.ir.scoping import ScopedRewriter
from relsolve.ir.traversal import walk
from relsolve.types import Compound, TensorType, TupleType, Type, Unknown
from relsolve.types.base import HAS_UNKNOWN, flags_in

if TYPE_CHECKING:
    from relsolve.ir.result import ProgramResult


def annotated(result: ProgramResult) -> Module:
    """The checked program, which checks to the same types and the same contracts."""
    return _Annotator(result).module()


class _Annotator(ScopedRewriter):
    @cached_property
    def _has_lists(self) -> bool:
        units = {self.result.unit_of(each) for each in self.result.module.functions}
        types = (each for unit in units if unit for each in unit.types.values())
        return any(isinstance(each, TupleType) and each.head for each in types)

    def function(self, node: nodes.Function) -> nodes.Function:
        unit = self.result.unit_of(node)
        if unit is None or node.body is None:
            return node
        if any(may_be_index_list(each.annotation) for each in node.params) and self._has_lists:
            return node  # its types were found for a tuple, and a call may pass a list
        frame, resolve = unit.frames[node], unit.solver.unknowns.resolve
        is_settled = self._is_settled(node, unit)
        known = {each: resolve(frame.params[each.name]) for each in node.params if is_settled or _is_closed(each)}
        for name in free_names(tuple(known.values())):
            if isinstance(name, Atom) and name.kind == SIZE:
                self.names.setdefault(name, name.name)
        params = tuple(
            replace(each, annotation=self._refined(each.annotation, known[each])) if each in known else each
            for each in node.params
        )
        returns = self._refined(node.returns, resolve(frame.result))
        return replace(node, params=params, returns=returns, body=self.block(node.body))

    def _is_settled(self, node: nodes.Function, unit: Unit) -> bool:
        """Whether annotating its open parameters changes neither the calls that it takes nor how it is checked."""
        if not is_open(node):
            return True
        if has_open_axes(node):
            return False
        found = tuple(unit.types[each] for each in walk(node) if each in unit.types)
        return not flags_in(unit.solver.unknowns.resolve(found)) & HAS_UNKNOWN

    def rebuilt(self, original: Node, new: Any) -> Any:
        unit = self.result.unit_of(original.value) if isinstance(original, nodes.Let) else None
        if unit is None or not isinstance(new.target, str) or new.target == "_":
            return new
        self.note(original)
        known = unit.solver.unknowns.resolve(unit.types.get(original) or unit.types[original.value])  # type: ignore[attr-defined]
        return replace(new, annotation=self._refined(new.annotation, known))

    def _refined(self, written: Type | None, known: Type) -> Type | None:
        if has_failed(known) or is_plain_int(written):
            return written
        merged = _merged(written, self.annotation(known))
        return written if isinstance(merged, Unknown) or is_any_tensor(merged) else merged


def _is_closed(param: nodes.Param) -> bool:
    return param.annotation is not None and not param.annotation.flags & HAS_UNKNOWN


def _merged(written: Any, known: Any) -> Any:
    """What is written, which may bind names and state checks, with its gaps filled from what is known."""
    if written is None or is_variable(written):
        return known
    if type(written) is type(known) is tuple and len(written) == len(known):
        return tuple(map(_merged, written, known))
    if type(written) is type(known) and isinstance(written, (TensorType, Compound)) and written.parts:
        return written.with_parts(_merged(written.parts, known.parts))
    return written
