"""Computing sizes and vectors of sizes from the shapes of as few tensors as possible, inputs first."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from relsolve.dims import Condition, Dim, Expr, product, same
from relsolve.dims.expr import DIV, MAX, MIN, Atom, Monomial
from relsolve.onnx.folding.draft import Draft

MOST_OPERATIONS = 6  # for one size; past these it is cheaper to measure a tensor that has it
_INTEGER_EXTREMES = 12  # the first opset in which Min and Max take integers
_INT64 = range(-(1 << 63), 1 << 63)


class Formula(NamedTuple):
    """An operator on integers, on dims that a source has, or on other formulas."""

    op_type: str
    left: Operand
    right: Operand


Operand: TypeAlias = Dim | Formula


class Sizes:
    """Writes nodes into a draft. A size is computed as a vector of one element, which is what Concat takes."""

    def __init__(self, draft: Draft, opset: int, proves: Callable[[Condition], bool]) -> None:
        self._draft, self._opset, self._proves = draft, opset, proves
        self._shapes: dict[str, Sequence[Dim]] = {}
        self._sources: dict[Expr, str] = {}
        self._formulas: dict[Expr, Operand] = {}
        self._alone: set[Dim] = set()  # the dims that have a vector to themselves

    def offer(self, tensor: str, shape: Sequence[Dim], *, is_input: bool = False) -> None:
        """This tensor may be measured from now on: an input for any of its dims, another for those that need it."""
        for dim in shape:
            if isinstance(dim, Expr) and dim not in self._sources and (is_input or not self.can_compute(dim)):
                self._sources[dim], self._shapes[tensor] = tensor, shape

    def can_compute(self, dim: Dim) -> bool:
        if isinstance(dim, int):
            return dim in _INT64
        if dim not in self._formulas:
            formula = self._formula(dim) if dim in self._sources or dim.size <= 2 * MOST_OPERATIONS else None
            if formula is None or _operations(formula) > MOST_OPERATIONS:
                return False
            self._formulas[dim] = formula
        return True

    def scalar(self, dim: Expr, name: str) -> str:
        """A tensor of rank 0."""
        if source := self._sources.get(dim):
            whole, index = self._draft.node("Shape", source), self._axis(source, dim)
        else:
            whole, index = self._operand(self._formulas[dim]), 0
        return self._draft.node("Gather", whole, self._draft.integers(index or 0), name=name)

    def vector(self, dims: Sequence[Dim], name: str = "") -> str:
        """A tensor of rank 1."""
        sources = [self._sources.get(dim) if isinstance(dim, Expr) else "" for dim in dims]
        if not any(isinstance(dim, Expr) for dim in dims):
            return self._draft.integers(dims)  # type: ignore[arg-type]
        if len(dims) == 1:
            self._alone.update(dims)
        for source in dict.fromkeys(filter(None, sources)):
            axes = [self._axis(source, dim) for dim in dims]
            if None not in axes:
                return self._measured(source, dims, axes, name)  # type: ignore[arg-type]
        if len(dims) == 1:
            return self._operand(self._formulas[dims[0]], name)  # type: ignore[index]
        pieces = []
        for source, run in groupby(zip(sources, dims, strict=True), itemgetter(0)):
            alike = [dim for _, dim in run]
            is_one_piece = source == "" or (source and not self._alone.issuperset(alike))
            pieces += [self.vector(alike)] if is_one_piece else [self.vector([dim]) for dim in alike]
        return self._draft.node("Concat", *pieces, axis=0, name=name)

    def _axis(self, source: str, dim: Dim) -> int | None:
        return next((axis for axis, each in enumerate(self._shapes[source]) if same(each, dim)), None)

    def _measured(self, source: str, dims: Sequence[Dim], axes: Sequence[int], name: str) -> str:
        draft, shape = self._draft, self._shapes[source]
        if len(dims) == len(shape) and all(map(same, dims, shape)):
            return draft.node("Shape", source, name=name)
        return draft.node("Gather", draft.node("Shape", source), draft.integers(axes), name=name)

    def _operand(self, operand: Operand, name: str = "") -> str:
        if not isinstance(operand, Formula):
            return self.vector([operand])
        return self._draft.node(operand.op_type, self._operand(operand.left), self._operand(operand.right), name=name)

    def _formula(self, dim: Dim) -> Operand | None:
        if isinstance(dim, int):
            return dim if dim in _INT64 else None
        if dim in self._sources:
            return dim
        if dim.const not in _INT64:
            return None
        result: Operand | None = None
        for monomial, factor in sorted(dim.terms, key=lambda term: term[1] < 0):
            is_subtracted = result is not None and factor < 0
            term = self._term(monomial, -factor if is_subtracted else factor)
            if term is None:
                return None
            result = term if result is None else Formula("Sub" if is_subtracted else "Add", result, term)
        return Formula("Add", result, dim.const) if result is not None and dim.const else result

    def _term(self, monomial: Monomial, factor: int) -> Operand | None:
        if (whole := product([factor, *[atom.dim for atom in monomial]])) in self._sources:
            return whole
        operands = [*map(self._atom, monomial), *[self._formula(factor)] * (factor != 1)]
        return _joined("Mul", operands)

    def _atom(self, atom: Atom) -> Operand | None:
        if atom.dim in self._sources:
            return atom.dim
        if atom.kind == DIV:
            # Div rounds towards 0. A divisor that isn't constant could be 0 where the original never divides.
            op_type, is_sound = "Div", isinstance(atom.args[1], int) and self._proves(atom.args[0] >= 0)
        else:
            op_type, is_sound = atom.kind.title(), atom.kind in (MIN, MAX) and self._opset >= _INTEGER_EXTREMES
        if not is_sound:
            return None
        return _joined(op_type, list(map(self._formula, atom.args)))


def _joined(op_type: str, operands: Sequence[Operand | None]) -> Operand | None:
    known = [each for each in operands if each is not None]
    return reduce(partial(Formula, op_type), known) if len(known) == len(operands) else None


def _operations(operand: Operand) -> int:
    return 1 + _operations(operand.left) + _operations(operand.right) if isinstance(operand, Formula) else 0
