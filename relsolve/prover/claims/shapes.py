"""Reading claims about whole shapes, as conditions on their dims."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from itertools import combinations, pairwise

from relsolve.dims import Condition, Dim, NotationError, all_of, any_of, broadcast, broadcastable, equal, negate
from relsolve.dims.expr import MAX_SIZE, TooLargeError, product, same
from relsolve.dims.parsing import DimReader
from relsolve.dims.syntax import unexpected


def is_shape(node: ast.expr) -> bool:
    """Whether the tree spells a shape, not a dim."""
    if type(node) is ast.Call:
        return _function(node) == "broadcast" and bool(node.args) and is_shape(node.args[0])
    return type(node) in (ast.List, ast.Tuple, ast.Subscript)


def _function(call: ast.Call) -> str | None:
    return call.func.id if type(call.func) is ast.Name else None


def _columns(shapes: Sequence[Sequence[Dim]]) -> list[list[Dim]]:
    """The dims that meet on each axis when the shapes are aligned at the right."""
    return [[shape[axis] for shape in shapes if len(shape) >= -axis] for axis in range(-max(map(len, shapes)), 0)]


def _broadcastable(shapes: Sequence[Sequence[Dim]]) -> Condition:
    columns = _columns(shapes)
    if sum([len(column) ** 2 for column in columns]) > MAX_SIZE:
        raise TooLargeError("there are too many dims to broadcast")
    return all_of([broadcastable(a, b) for column in columns for a, b in combinations(column, 2)])


def _equal(a: Sequence[Dim], b: Sequence[Dim]) -> Condition:
    return len(a) == len(b) and all_of(map(equal, a, b))


def _broadcasts_to(source: Sequence[Dim], target: Sequence[Dim]) -> Condition:
    pairs = zip(reversed(source), reversed(target), strict=False)
    return len(source) <= len(target) and all_of([any_of((equal(a, 1), equal(a, b))) for a, b in pairs])


def _reshapes(source: Sequence[Dim], target: Sequence[Dim], node: ast.expr) -> Condition:
    given = [dim for dim in target if not same(dim, -1)]
    if len(given) < len(target) - 1:
        raise NotationError("a shape to reshape to may have only one -1", node)
    are_sizes = all_of([dim >= 0 for dim in (*source, *given)])
    count, known = product(source), product(given)
    if len(given) == len(target):
        return all_of((are_sizes, equal(count, known)))
    return not same(known, 0) and all_of((are_sizes, *[dim >= 1 for dim in given], equal(count % known, 0)))


class ShapeReader(DimReader):
    """Also reads `A == B`, `broadcastable(A, B, ...)`, `broadcasts_to(A, B)` and `reshapes(A, B)`."""

    def shape(self, node: ast.expr) -> list[Dim]:
        """The dims of `[a, b]`, `(a, b)`, `Tensor[a, b]` or `broadcast(A, B, ...)`."""
        match node:
            case ast.List(elts=dims) | ast.Tuple(elts=dims):
                return [self._dim(dim) for dim in dims]
            case ast.Subscript(value=ast.Name(id="Tensor"), slice=inside):
                return self.shape(inside) if isinstance(inside, ast.Tuple) else [self._dim(inside)]
            case ast.Call(func=ast.Name(id="broadcast"), args=[_, *_] as operands, keywords=[]):
                shapes = [self.shape(operand) for operand in operands]
                self._premise(_broadcastable(shapes), node)
                return [broadcast(*column) for column in _columns(shapes)]
        raise unexpected(node, "a shape, such as [batch, 3]")

    def is_condition(self, node: ast.expr) -> bool:
        if type(node) is ast.Call:
            return _function(node) in ("broadcastable", "broadcasts_to", "reshapes")
        return super().is_condition(node)

    def _condition(self, node: ast.expr) -> Condition:
        if type(node) is ast.Compare and is_shape(node.left):
            return self._compared_shapes(node)
        if type(node) is ast.Call and not node.keywords:
            match _function(node), node.args:
                case "broadcastable", [_, _, *_] as args:
                    return _broadcastable([self.shape(each) if is_shape(each) else [self._dim(each)] for each in args])
                case "broadcasts_to", [source, target]:
                    return _broadcasts_to(self.shape(source), self.shape(target))
                case "reshapes", [source, target]:
                    return _reshapes(self.shape(source), self.shape(target), node)
        return super()._condition(node)

    def _compared_shapes(self, node: ast.Compare) -> Condition:
        if not all(isinstance(op, (ast.Eq, ast.NotEq)) for op in node.ops):
            raise unexpected(node, "== or != between shapes")
        pairs = pairwise(map(self.shape, (node.left, *node.comparators)))
        links = (
            _equal(a, b) if isinstance(op, ast.Eq) else negate(_equal(a, b))
            for op, (a, b) in zip(node.ops, pairs, strict=True)
        )
        return self._short_circuit(True, links)
