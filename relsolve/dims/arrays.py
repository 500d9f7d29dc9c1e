"""Evaluating dims and conditions over NumPy arrays of sizes, exactly."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from math import inf, prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from relsolve.dims.bits import OPERATORS, two_to
from relsolve.dims.conditions import Cond, Condition, Junction, Literal
from relsolve.dims.expr import BROADCAST, DIV, IF, MIN, POW2, SYMBOLS, Atom, Dim, symbols_of
from relsolve.errors import InputError

_MOST = np.iinfo(np.int64).max


def evaluate_arrays(item: Dim | Condition, sizes: Mapping[str, ArrayLike]) -> Any:
    """The values at sizes that broadcast together: int64 if they all fit, and otherwise Python's integers."""
    arrays = {name: _integers(name, each) for name, each in sizes.items()}
    shape = np.broadcast_shapes(*[each.shape for each in arrays.values()])
    used = {symbol.name: np.atleast_1d(arrays[symbol.name]) for symbol in sorted(symbols_of(item))}
    reach = {name: max(-int(each.min(initial=0)), int(each.max(initial=0)), 1) for name, each in used.items()}
    grid = _Grid(used, np.int64 if fits_int64(item, reach) else object)
    values = grid.holds(item) if isinstance(item, (bool, Cond)) else grid.value(item)
    if not shape:
        return values.tolist()[0]
    fits = values.dtype == object and abs(values).max(initial=0) <= _MOST
    return np.broadcast_to(values, shape).astype(np.int64 if fits else values.dtype)


def fits_int64(item: Dim | Condition, magnitudes: Mapping[str, int]) -> bool:
    """Whether evaluating `item` can't overflow, at sizes up to these magnitudes, each at least 1."""
    return _reach(item, magnitudes) <= _MOST


def _integers(name: str, sizes: ArrayLike) -> NDArray[Any]:
    array = np.asarray(sizes, dtype=None if isinstance(sizes, np.ndarray) else object)
    if array.dtype.kind in "iu":
        return array
    if array.dtype != object or not all(isinstance(each, (int, np.integer)) for each in array.flat):
        raise InputError(f"the sizes for {name!r} are not all integers")
    return np.array([int(each) for each in array.flat], dtype=object).reshape(array.shape)


def _reach(item: Dim | Condition, symbols: Mapping[str, int]) -> int:
    """At least 1, and no less than the magnitude of any number that evaluating `item` passes through."""
    if isinstance(item, int):
        return max(abs(item), 1)
    if isinstance(item, Literal):
        ends = [abs(int(end)) for interval in item.ranges for end in interval if abs(end) != inf]
        return max([_reach(item.poly, symbols), *ends])
    if isinstance(item, Cond):
        assert isinstance(item, Junction)
        return max(_reach(part, symbols) for part in item.parts)

    def of_atom(atom: Atom) -> int:
        if atom.kind in SYMBOLS:
            return symbols[atom.name]
        most = max(_reach(arg, symbols) for arg in atom.args)
        if atom.kind == POW2:
            return 1 << min(most, _MOST.bit_length())
        return 1 << most.bit_length() if atom.kind in OPERATORS else most

    return abs(item.const) + sum(abs(factor) * prod(map(of_atom, monomial)) for monomial, factor in item.terms)


class _Grid:
    """As `Point`, for many points at once. Every array has an axis: NumPy gives a scalar a dtype of its own."""

    def __init__(self, sizes: Mapping[str, NDArray[Any]], dtype: type) -> None:
        self._sizes, self._dtype = sizes, dtype
        self._atoms: dict[Atom, NDArray[Any]] = {}

    def value(self, dim: Dim) -> NDArray[Any]:
        if isinstance(dim, int):
            return np.array([dim], self._dtype)
        terms: Any = (prod(map(self._atom, monomial)) * factor for monomial, factor in dim.terms)
        return sum(terms, self.value(dim.const))

    def holds(self, condition: Condition) -> NDArray[Any]:
        if isinstance(condition, Literal):
            poly = self.value(condition.poly)
            return reduce(np.logical_or, [(low <= poly) & (poly <= high) for low, high in condition.ranges])
        if isinstance(condition, Junction):
            return reduce(np.logical_and if condition.is_and else np.logical_or, map(self.holds, condition.parts))
        return np.array([condition])

    def _atom(self, atom: Atom) -> NDArray[Any]:
        if atom not in self._atoms:
            is_symbol = atom.kind in SYMBOLS
            self._atoms[atom] = self._sizes[atom.name].astype(self._dtype) if is_symbol else self._compound(atom)
        return self._atoms[atom]

    def _compound(self, atom: Atom) -> NDArray[Any]:
        if atom.kind == IF:
            return np.where(self.holds(atom.args[0]), self.value(atom.args[1]), self.value(atom.args[2]))
        args = [self.value(arg) for arg in atom.args]
        if atom.kind == DIV:
            numerator, divisor = args
            if isinstance(atom.args[1], int):
                return np.asarray(numerator // divisor)
            return np.where(divisor == 0, 0, numerator // np.where(divisor == 0, 1, divisor))
        if atom.kind == POW2:
            two_to(int(args[0].max(initial=0)))  # refuses what is too large
            return np.asarray(self.value(1) << np.maximum(args[0], 0))
        if atom.kind in OPERATORS:
            return reduce(OPERATORS[atom.kind], args)
        if atom.kind == BROADCAST:
            return reduce(lambda first, second: np.where(first == 1, second, first), args)
        return reduce(np.minimum if atom.kind == MIN else np.maximum, args)
