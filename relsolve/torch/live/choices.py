"""One dim, type or layout for what the two sides of a fork give."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from relsolve.dims import Dim, Expr, equal, if_else, maximum, minimum, same
from relsolve.dims.conditions import Literal
from relsolve.dims.evaluation import map_atoms
from relsolve.dims.expr import DIV, HAS_PARTIAL, flags_of
from relsolve.torch import layouts
from relsolve.torch.layouts import CONTIGUOUS, UNKNOWN, Layout, Strided
from relsolve.torch.live.paths import Fork, Side
from relsolve.torch.live.reasoning import holds_in
from relsolve.torch.live.values import Value
from relsolve.types import Shape, TensorType, TupleType, Type, Unknown


class Choice:
    """Joins what is `a` where the test holds with what is `b` where it doesn't."""

    def __init__(self, fork: Fork) -> None:
        self.test, self._outer, self._first, self._second = fork.first.test, fork.outer.facts, fork.first, fork.second
        self._dims: dict[tuple[Dim, Dim], Dim] = {}

    def dim(self, a: Dim, b: Dim) -> Dim:
        """A formula without the test, if one is seen to fit both sides."""
        if same(a, b):
            return a
        if (a, b) not in self._dims:
            fitting = (
                each for each in self._candidates(a, b) if _fits(each, a, self._first) and _fits(each, b, self._second)
            )
            found = next(fitting, None)
            self._dims[a, b] = self._outer.dim(if_else(self.test, a, b)) if found is None else found
        return self._dims[a, b]

    def _candidates(self, a: Dim, b: Dim) -> Iterator[Dim]:
        yield from sorted((a, b), key=lambda dim: dim.size if isinstance(dim, Expr) else 0)
        yield from (*_rounded_otherwise(a), *_rounded_otherwise(b), minimum(a, b), maximum(a, b))
        if isinstance(self.test, Literal) and type(a) is type(b) is int:
            # A loop's count at each of two values of its bound: the line through both.
            bound = self.test.poly
            here, there = self._first.facts.dim(bound), self._second.facts.dim(bound)
            if type(here) is int and type(there) is int and here != there and not (b - a) % (there - here):
                yield a + (b - a) // (there - here) * (bound - here)

    def type(self, a: Type, b: Type) -> Type:
        """What differs in more than dims is unknown."""
        if a is b:
            return a
        if isinstance(a, TupleType) and isinstance(b, TupleType) and len(a.fields) == len(b.fields):
            return TupleType(map(self.type, a.fields, b.fields))
        if not (isinstance(a, TensorType) and isinstance(b, TensorType)):
            return Unknown()
        dtype = a.dtype if a.dtype is b.dtype else None
        if not (isinstance(a.shape, tuple) and isinstance(b.shape, tuple) and a.rank == b.rank):
            return TensorType(dtype, None)
        shape = tuple(map(self.dim, a.shape, b.shape))
        if dtype and a.extent and b.extent:
            return TensorType(
                dtype, shape, None, (self.dim(a.extent[0], b.extent[0]), self.dim(a.extent[1], b.extent[1]))
            )
        if dtype and a.values and b.values and all(map(same, a.shape, b.shape)):
            return TensorType(dtype, shape, tuple(map(self._element, a.values, b.values)))
        return TensorType(dtype, shape)

    def layout(self, a: Value, b: Value, shape: Shape) -> Layout:
        """That of the tensor of this shape that stands for both."""
        first, second = (layouts.strided(each.shape, each.layout) for each in (a, b))
        if a.layout is b.layout is CONTIGUOUS:
            return CONTIGUOUS
        if not (first and second and first.order == second.order):
            return UNKNOWN
        if layouts.is_packed(a.shape, first) and layouts.is_packed(b.shape, second):
            return layouts.packed(shape, first.order)
        return Strided(first.order, tuple(map(self.dim, first.strides, second.strides)))

    def _element(self, a: Any, b: Any) -> Any:
        return self.dim(a, b) if {type(a), type(b)} <= {int, Expr} else a if a is b else None


def _rounded_otherwise(dim: Dim) -> Iterator[Dim]:
    """For padding that is skipped at a multiple of `k`: at all other sizes, `n//k` is `(n - 1)//k`."""
    if isinstance(dim, Expr):
        for atom in sorted({atom for monomial, _ in dim.terms for atom in monomial if atom.kind == DIV}):
            for shift in (-1, 1):
                yield map_atoms(dim, {atom: (atom.args[0] + shift) // atom.args[1]}.get)


def _fits(candidate: Dim, dim: Dim, side: Side) -> bool:
    # A formula that divides by a size may have no value on the other side.
    return same(candidate, dim) or (not flags_of(candidate) & HAS_PARTIAL and holds_in(side, equal(candidate, dim)))
