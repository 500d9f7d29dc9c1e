"""Rewriting a checked program while keeping track of the dims that it can name."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from relsolve.dims import Dim, Expr, hole, symbol
from relsolve.ir import nodes
from relsolve.ir.generics.closures import Closure
from relsolve.ir.generics.instances import GenericFuncType
from relsolve.ir.generics.names import Renaming
from relsolve.ir.nodes import Block, Module, Node
from relsolve.ir.traversal import map_children
from relsolve.types import Compound, DType, TensorType, Unknown
from relsolve.types.static import ANY_FLOAT, LiteralType, SliceType

if TYPE_CHECKING:
    from relsolve.ir.result import ProgramResult


class ScopedRewriter:
    """Visits nodes in the order in which they run. A pass overrides `rebuilt`, and perhaps `statement`."""

    def __init__(self, result: ProgramResult) -> None:
        self.result = result
        self.names: ChainMap[Any, str] = ChainMap()  # the name in scope for each symbol, or compound dim, that has one

    def module(self) -> Module:
        """The rewritten program."""
        module = self.result.module
        return replace(module, functions=tuple([self.top_level(each) for each in module.functions]))

    def top_level(self, function: nodes.Function) -> Any:
        """One of the module's functions, rewritten."""
        return self.visit(function)

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Dims that are named inside are forgotten after it."""
        self.names = self.names.new_child()
        yield
        self.names = self.names.parents

    def note(self, node: Node) -> None:
        """Bring into scope the dims that an annotation names."""
        if unit := self.result.unit_of(node):
            for name, dim in unit.meanings.get(node, {}).items():
                if isinstance(dim := unit.solver.unknowns.resolve(dim), Expr) and dim.name is not None:
                    self.names.setdefault(dim.atom, name)

    def block(self, block: Block) -> Block:
        """A block, in a scope of its own."""
        statements: list[Any] = []
        with self.scope():
            for each in block:
                statements += made if isinstance(made := self.statement(each), list) else [made]
        return tuple(statements)

    def statement(self, node: nodes.Statement) -> Any:
        """What takes a statement's place: another, or a list of them."""
        return self.visit(node)

    def visit(self, node: Any) -> Any:
        """What takes a node's place, once those inside it are rewritten."""
        if isinstance(node, nodes.Function):
            with self.scope():
                for param in node.params:
                    self.note(param)
                return self.function(node)
        if isinstance(node, nodes.If):
            new: Node = replace(
                node, test=self.visit(node.test), then=self.block(node.then), otherwise=self.block(node.otherwise)
            )
        elif isinstance(node, (nodes.Case, nodes.For, nodes.While)):
            new = replace(map_children(replace(node, body=()), self.visit), body=self.block(node.body))
        elif isinstance(node, nodes.Infix) and node.symbol in ("and", "or"):  # the right side may not run
            new = replace(node, args=(self.visit(node.args[0]), *map(self._in_scope, node.args[1:])))
        elif isinstance(node, (nodes.IfElse, nodes.Lambda)):
            new = map_children(node, self._in_scope)
        else:
            new = map_children(node, self.visit)
        return self.finish(node, new)

    def _in_scope(self, node: Node) -> Any:
        with self.scope():
            return self.visit(node)

    def function(self, node: nodes.Function) -> nodes.Function:
        """A function, whose parameters' dims are in scope."""
        return replace(node, body=node.body and self.block(node.body))

    def finish(self, original: Node, new: Node) -> Any:
        """Apply `rebuilt`; the names that the node's own annotation binds come into scope only after it."""
        made = self.rebuilt(original, new)
        self.note(original)
        return made

    def rebuilt(self, original: Node, new: Any) -> Any:
        """What takes the place of `original`, which has become `new`."""
        return new

    def spelt(self, dim: Dim) -> Dim | None:
        """A dim of the solver's in the names that are in scope; `None` if it needs others."""
        if isinstance(dim, int):
            return dim
        if not all(each in self.names for each in dim.symbols):
            return None
        return Renaming({each: symbol(self.names[each]) for each in dim.symbols})(dim)  # type: ignore[no-any-return]

    def annotation(self, given: Any) -> Any:
        """A type of the solver's as an annotation here, with `_` for each part that can't be written."""
        if isinstance(given, (int, Expr)):
            return hole() if (dim := self.spelt(given)) is None else dim
        if isinstance(given, tuple):
            return tuple(map(self.annotation, given))
        if isinstance(given, TensorType) and given.weak and given.dtype is not DType.BOOL:
            return Unknown()  # a dtype would make it a tensor
        if isinstance(given, TensorType):
            dtype = None if isinstance(given.dtype, Unknown) else given.dtype
            return TensorType(dtype, self.annotation(given.shape) if given.ranked else None)
        is_unwritten = isinstance(given, (GenericFuncType, Closure, SliceType, LiteralType)) and given is not ANY_FLOAT
        if isinstance(given, Compound) and not is_unwritten:
            return given.with_parts(self.annotation(given.parts))
        return Unknown()
