"""The pass that leaves only constants and symbols in shapes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from relsolve.dims import Dim, Expr, symbol
from relsolve.dims.expr import HAS_HOLE, HAS_PARTIAL
from relsolve.ir import nodes
from relsolve.ir.call_graph import bound_name
from relsolve.ir.generics.names import Renaming
from relsolve.ir.identifiers import written_names
from relsolve.ir.modules import checked
from relsolve.ir.nodes import Constant, Expression, Let, MatchCast, Module, Node, Var
from relsolve.ir.primitives import static_condition
from relsolve.ir.result import ProgramResult
from relsolve.ir.scoping import ScopedRewriter
from relsolve.ir.state import Stateful
from relsolve.ir.traversal import Replacement, walk
from relsolve.types import Compound, Span, Type
from relsolve.types.base import leaves, map_leaves
from relsolve.types.static import DimType

_WITHOUT_EFFECTS = (Var, Constant, nodes.Infix, nodes.Index, nodes.Member, nodes.Slice, nodes.Tuple, nodes.IfElse)


def canonicalize_shapes(program: Module | ProgramResult) -> Module:
    """Replace each compound dim in an operator's arguments or in an annotation by a symbol that a `match_cast` binds.

    Equal dims of a function get one symbol, which is bound before its first use in each block that needs it.
    """
    return _Canonicalizer(checked(program)).module()


def _is_compound(dim: object) -> bool:
    return isinstance(dim, Expr) and dim.name is None and not dim.flags & HAS_HOLE


def _parts(value: Any) -> Sequence[Any]:
    return (value.start, value.stop, value.step) if isinstance(value, slice) else value


def _dims_in(value: Any) -> list[Any]:
    if not isinstance(value, (tuple, list, slice)):
        return [value]
    return [dim for part in _parts(value) for dim in _dims_in(part)]


def _binding(value: Expression, dim: Dim, span: Span) -> MatchCast:
    return MatchCast(value, DimType(dim), span)


def _is_movable(node: Expression) -> bool:
    return all(isinstance(each, _WITHOUT_EFFECTS) for each in walk(node))


class _Canonicalizer(ScopedRewriter, Stateful):
    def __init__(self, result: ProgramResult) -> None:
        super().__init__(result)
        self._global_names = {each.name for each in result.module.functions}
        self._global_names.update(name for each in result.module.constants for name in written_names(each))
        self._ahead: list[Node] = []  # bindings that go before the present statement
        self._after: list[Node] = []
        self._statement: Node | None = None
        self._changing: set[str | None] | None = None  # what the loop assigns, in the test of a `while`
        self._symbols: dict[Dim, str] = {}
        self._may_hoist = self._is_sure_to_run = True

    def top_level(self, function: nodes.Function) -> Any:
        taken = set(written_names(function))
        self._symbols = {}
        self._unused = (
            name for number in count() if (name := f"s{number}") not in taken and name not in self._global_names
        )
        return self.visit(function)

    def _symbol(self, meaning: Dim) -> str:
        if meaning not in self._symbols:
            self._symbols[meaning] = next(self._unused)
        return self._symbols[meaning]

    def _meaning(self, node: Node, written: Expr) -> Dim | None:
        """The solver's dim for one that is written in the node's annotation."""
        unit = self.result.unit_of(node)
        names = unit.meanings.get(node, {}) if unit else {}
        if unit is None or not all(each.name in names for each in written.symbols):
            return None
        return unit.solver.unknowns.resolve(Renaming({each: names[each.name] for each in written.symbols})(written))  # type: ignore[no-any-return]

    def function(self, node: nodes.Function) -> nodes.Function:
        if node.body is None or (unit := self.result.unit_of(node)) is None:
            return node
        # A compound dim of a parameter becomes the function's own, and the body checks what it stands for.
        opening: list[Any] = []
        params = [replace(each, annotation=self._receiving(each, each.annotation, opening)) for each in node.params]
        requires = node.requires
        if opening:
            opening += [nodes.Assert(Constant(each.condition, None, each.span), "", each.span) for each in requires]
            requires = ()
        returns = node.returns
        own = set(unit.frames[node].returned)
        first_return = next((each for each in walk(node) if isinstance(each, nodes.Return) and each.value in own), None)
        if returns and first_return:
            with self.setting(_ahead=opening, _may_hoist=True, _is_sure_to_run=True):
                returns = self._computed(first_return, returns)
        return replace(
            node, params=tuple(params), returns=returns, requires=requires, body=(*opening, *self.block(node.body))
        )

    def _receiving(self, node: Node, annotation: Type | None, checks: list[Node]) -> Any:
        """The annotation with a new name for each compound dim. `checks` gets what ties the name to the dim."""

        def named(dim: Any) -> Any:
            if not _is_compound(dim) or (meaning := self._meaning(node, dim)) is None:
                return dim
            is_new = not isinstance(meaning, int) and meaning not in self.names
            if is_new:
                self.names[meaning] = self._symbol(meaning)
            plain = meaning if isinstance(meaning, int) else symbol(self.names[meaning])
            if is_new or self._introduces(node, dim, annotation):
                checks.append(Let("_", _binding(Constant(plain), dim, node.span), None, node.span))
            return plain

        return map_leaves(annotation, named)

    def _computed(self, node: Node, annotation: Type) -> Any:
        """The annotation with a name, bound ahead, for each compound dim whose own names are in scope."""
        unit = self.result.unit_of(node)

        def named(dim: Any) -> Any:
            if unit is None or not _is_compound(dim) or (meaning := self._meaning(node, dim)) is None:
                return dim
            if not isinstance(node, nodes.Return) and self._introduces(node, dim, annotation):
                return dim
            if isinstance(meaning, int):
                return meaning
            if meaning not in self.names:
                is_known = not isinstance(node, nodes.Return) and all(
                    each.name not in unit.introduced[node] for each in dim.symbols
                )
                value = dim if is_known else self.spelt(meaning)
                if value is None or not self._can_hoist(meaning):
                    return dim
                self._hoist(Constant(value, None, node.span), meaning)
            return symbol(self.names[meaning])

        return map_leaves(annotation, named)

    def _introduces(self, node: Node, dim: Expr, annotation: Type | None) -> bool:
        """Whether a compound dim binds a name that stands alone nowhere in the annotation."""
        unit, alone = self.result.unit_of(node), {getattr(each, "name", None) for each in leaves(annotation)}
        return any(each.name in unit.introduced[node] and each.name not in alone for each in dim.symbols if unit)

    def _can_hoist(self, meaning: Expr) -> bool:
        return self._may_hoist and (self._is_sure_to_run or not meaning.flags & HAS_PARTIAL)

    def _hoist(self, value: Expression, meaning: Dim) -> None:
        name = self.names[meaning] = self._symbol(meaning)
        self._ahead.append(Let("_", _binding(value, symbol(name), value.span), None, value.span))

    def statement(self, node: nodes.Statement) -> Replacement:
        changing = {bound_name(each) for each in walk(node)} if isinstance(node, nodes.While) else None
        with self.setting(
            _statement=node, _ahead=[], _after=[], _changing=changing, _may_hoist=True, _is_sure_to_run=True
        ):
            new = self.visit(node)
            return [*self._ahead, new, *self._after]

    def visit(self, node: Any) -> Any:
        if isinstance(node, MatchCast) and isinstance(node.type, DimType):
            return self._known_binding(node, node.type.dim)
        if isinstance(node, (nodes.Infix, Constant, nodes.IfElse)) and (new := self._dim_expression(node)):
            return new
        return self._inside(node)

    def _inside(self, node: Any) -> Any:
        if isinstance(node, nodes.Lambda):
            with self.setting(_may_hoist=False):
                return super().visit(node)
        if isinstance(node, nodes.IfElse) or (isinstance(node, nodes.Infix) and node.symbol in ("and", "or")):
            with self.setting(_is_sure_to_run=False):
                return super().visit(node)
        return super().visit(node)

    def _type(self, node: Node) -> Any:
        unit = self.result.unit_of(node)
        return unit and unit.solver.unknowns.resolve(unit.types[node])

    def _known_binding(self, cast: MatchCast, target: Dim) -> MatchCast:
        """A binding such as this pass makes stays as it is, and its symbol serves for what follows."""
        self.note(cast)
        if isinstance(given := self._type(cast), DimType) and isinstance(target, Expr) and target.name:
            self.names.setdefault(given.dim, target.name)
        return cast

    def _dim_expression(self, node: nodes.Infix | Constant | nodes.IfElse) -> Expression | None:
        """What stands for an expression that computes dims, or compares them; `None` for any other."""
        given = self._type(node)
        if isinstance(node, Constant):
            return self._spread(node.value, given, node.span) if any(map(_is_compound, _dims_in(node.value))) else None
        if isinstance(node, nodes.Infix) and static_condition(given) is not None and _is_movable(node):
            return node
        return self._named(node, given.dim) if isinstance(given, DimType) else None

    def _spread(self, value: Any, given: Any, span: Span) -> Expression:
        if isinstance(value, (tuple, list, slice)) and isinstance(given, Compound):
            parts = [self._spread(*pair, span) for pair in zip(_parts(value), given.parts, strict=True)]
            return (
                nodes.Slice(parts[0], parts[1], parts[2], span)
                if isinstance(value, slice)
                else nodes.Tuple(tuple(parts), span, isinstance(value, list))
            )
        constant = Constant(value, None, span)
        return self._named(constant, given.dim) if _is_compound(value) and isinstance(given, DimType) else constant

    def _named(self, node: Expression, meaning: Dim) -> Expression:
        is_movable = _is_movable(node)
        varies = self._changing and not (is_movable and self._changing.isdisjoint(written_names(node)))
        if not is_movable:  # the operators in it have arguments of their own
            node = self._inside(node)
        if varies:  # the test of a `while` runs again and again, and a symbol has one value
            return node
        if isinstance(meaning, int):
            return Constant(meaning, None, node.span) if is_movable else node
        if is_movable and meaning not in self.names and self._can_hoist(meaning):
            self._hoist(node, meaning)
        if is_movable and meaning in self.names:
            return Var(self.names[meaning], node.span)
        name = self.names[meaning] = self.names.get(meaning) or self._symbol(meaning)
        return _binding(node, symbol(name), node.span)

    def rebuilt(self, original: Node, new: Any) -> Any:
        slot = "type" if isinstance(original, MatchCast) else "annotation" if isinstance(original, Let) else None
        if slot is None or getattr(new, slot) is None:
            return new
        annotation = self._computed(original, getattr(new, slot))
        if isinstance(original, MatchCast):
            self._may_hoist = False  # what follows in this statement may use the names that it binds
        if isinstance(self._statement, Let) and original in (self._statement, self._statement.value):
            annotation = self._receiving(original, annotation, self._after)
        return replace(new, **{slot: annotation})
