"""One value for what two paths give: a dim, a type, or any Python object that holds them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch

from relsolve.dims import Condition, Dim, Expr, if_else, maximum, minimum, same
from relsolve.dims.evaluation import map_atoms
from relsolve.dims.expr import DIV, HAS_PARTIAL, flags_of
from relsolve.prover.algebra.facts import Facts
from relsolve.torch.live import layouts
from relsolve.torch.live.layouts import CONTIGUOUS, UNKNOWN, Layout, Strided
from relsolve.torch.live.numbers import Real, Size, dim_of, integer, real
from relsolve.torch.live.private import held
from relsolve.torch.live.state import Content, Snapshot, content, holders
from relsolve.torch.live.tensors import Made, Tensors
from relsolve.torch.live.values import Value
from relsolve.types import DType, Shape, TensorType, TupleType, Type, Unknown


class Choice:
    """Joins what is `a` where `test` holds with what is `b` where it doesn't. Each side has its own facts."""

    def __init__(self, test: Condition, outer: Facts, first: Facts, second: Facts) -> None:
        self.test, self._outer, self._first, self._second = test, outer, first, second
        self._dims: dict[tuple[Dim, Dim], Dim] = {}

    def dim(self, a: Dim, b: Dim) -> Dim:
        """A formula without the test, if one is seen to fit both sides."""
        if same(a, b):
            return a
        if (a, b) not in self._dims:
            fitting = (
                each for each in _candidates(a, b) if _fits(each, a, self._first) and _fits(each, b, self._second)
            )
            found = next(fitting, None)
            self._dims[a, b] = self._outer.dim(if_else(self.test, a, b)) if found is None else found
        return self._dims[a, b]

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


def _candidates(a: Dim, b: Dim) -> Iterator[Dim]:
    yield from sorted((a, b), key=lambda dim: dim.size if isinstance(dim, Expr) else 0)
    for dim in (a, b):
        # Padding that is skipped at a multiple of k: k*(n//k) + k is k*((n - 1)//k) + k at all other sizes.
        for shift in (-1, 1) if isinstance(dim, Expr) else ():
            for atom in sorted({atom for monomial, _ in dim.terms for atom in monomial if atom.kind == DIV}):  # type: ignore[union-attr]
                yield map_atoms(dim, {atom: (atom.args[0] + shift) // atom.args[1]}.get)  # type: ignore[arg-type]
    yield from (minimum(a, b), maximum(a, b))


def _fits(candidate: Dim, dim: Dim, facts: Facts) -> bool:
    # A formula that divides by a size may have no value on the other side.
    return same(candidate, dim) or (not flags_of(candidate) & HAS_PARTIAL and facts.proves(candidate == dim))


class Unlike(Exception):
    """The two objects differ in something that no formula can stand for."""


class Merger:
    """Merges into the first path's objects. It changes none until `writes` are carried out."""

    def __init__(self, choice: Choice, tensors: Tensors, snapshot: Snapshot) -> None:
        self._choice, self._tensors, self._older = choice, tensors, snapshot.objects
        self._merged: dict[tuple[int, int], Any] = {}
        self._partners: dict[int, int] = {}
        self.writes: list[tuple[Any, Content]] = []

    def value(self, a: Any, b: Any) -> Any:
        """Raises `Unlike`."""
        if a is b:
            return a
        if (id(a), id(b)) not in self._merged:
            self._merged[id(a), id(b)] = self._distinct(a, b)
        return self._merged[id(a), id(b)]

    def contents(self, a: Content, b: Content) -> Content:
        """Those of a holder on each path."""
        if list(a) != list(b):
            raise Unlike
        return {key: self.value(each, b[key]) for key, each in a.items()}

    def _distinct(self, a: Any, b: Any) -> Any:
        kinds, run = {type(a), type(b)}, self._tensors.run
        if isinstance(a, torch.Tensor) and isinstance(b, torch.Tensor):
            return self._tensor(a, b)
        if kinds <= {int, Size}:
            return integer(self._choice.dim(dim_of(a), dim_of(b)), run)  # type: ignore[arg-type]
        if Real in kinds and kinds <= {Real, float}:
            return a if len(kinds) == 1 and held(a) is held(b) else real(TensorType(DType.FLOAT64, ()), run)
        if len(kinds) > 1:
            raise Unlike
        if isinstance(a, (float, str, bytes, torch.device)) and a == b:
            return a
        if isinstance(a, tuple) and len(a) == len(b):
            items = list(map(self.value, a, b))
            return a._make(items) if hasattr(a, "_make") else type(a)(items)
        return self._object(a, b)

    def _object(self, a: Any, b: Any) -> Any:
        """Only objects that the paths made themselves can stand for each other, and only in pairs."""
        firsts, seconds = holders(a), holders(b)
        is_older = id(a) in self._older or id(b) in self._older
        if is_older or not firsts or isinstance(a, (set, torch.nn.Module)) or {id(a), id(b)} & self._partners.keys():
            raise Unlike
        self._partners[id(a)], self._partners[id(b)] = id(b), id(a)
        self._merged[id(a), id(b)] = a
        for first, second in zip(firsts, seconds, strict=True):
            self.writes.append((first, self.contents(content(first), content(second))))
        return a

    def _tensor(self, a: Any, b: Any) -> Any:
        tensors = self._tensors
        first, second = tensors.known(a), tensors.known(b)
        if first.stated.dtype is not second.stated.dtype or first.stated.rank != second.stated.rank:
            raise Unlike
        joined: Any = self._choice.type(first.type, second.type)
        layout = self._choice.layout(first, second, joined.shape)
        known = tensors.value(joined, layout, tuple(dict.fromkeys(first.memories + second.memories)))
        tensors.log.append(Made("if", tensors.run.span(), (first, second), (known,)))
        return tensors.tensor(known)
