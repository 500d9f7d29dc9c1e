"""Types with their dims left out, so that one check of a function serves many calls."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any

from relsolve.dims import Dim, Expr, opaque, symbol
from relsolve.dims.expr import HAS_OPAQUE, SIGNED, flags_of
from relsolve.ir.generics.closures import Closure
from relsolve.ir.generics.instances import any_function
from relsolve.ir.generics.names import Name, Renaming, free_names
from relsolve.ir.primitives import boolean, static_condition
from relsolve.solver.reporter import Reporter
from relsolve.types import Compound, DType, TensorType, TupleType, Type, Unknown
from relsolve.types.static import ANY_FLOAT, DimType, LiteralType


def _map_dims(given: Any, change: Callable[[Dim, bool], Dim]) -> Any:
    """The type with each `change(dim, is_size)`, and without the elements and floats that it knows."""
    if type(given) is tuple:
        return tuple([_map_dims(part, change) for part in given])
    if isinstance(given, DimType):
        return DimType(change(given.dim, False))
    if isinstance(given, TensorType):
        if isinstance(static_condition(given), bool) or not isinstance(given.shape, tuple):
            return given
        if given.weak:
            return boolean(None) if given.dtype is DType.BOOL else given
        return TensorType(given.dtype, [change(dim, True) for dim in given.shape])
    if isinstance(given, LiteralType):
        return ANY_FLOAT if type(given.value) is float else given
    if isinstance(given, Closure):
        return Closure(given.head, any_function(len(given.params)), _map_dims(given.captured, change))
    return given.with_parts(_map_dims(given.parts, change)) if isinstance(given, Compound) else given


class Patterns:
    """Makes patterns whose names are numbered in order, so that equal patterns are one type."""

    def __init__(self) -> None:
        self._unknowns: list[Unknown] = []

    def _numbered(self, given: Type, taken: Sequence[Name] = ()) -> dict[Any, Any]:
        """A standard unknown for each in the type that isn't `taken`."""
        own = [name for name in free_names(given) if isinstance(name, Unknown) and name not in taken]
        self._unknowns += [Unknown() for _ in range(len(self._unknowns), len(own) + len(taken))]
        return dict(zip(own, self._unknowns[len(taken) :], strict=False))

    def skeleton(self, given: Type) -> Type:
        """All but the dims."""
        bare = _map_dims(given, lambda dim, is_size: 0)
        return Renaming(self._numbered(bare))(bare)  # type: ignore[no-any-return]

    def of_arguments(self, reporter: Reporter, args: TupleType, earlier: Type) -> tuple[TupleType, dict[Any, Any]]:
        """The narrowest pattern of these and of `earlier` ones with their skeleton; and what its names stand for here.

        A constant that both have stays, and dims that are equal in both get one name.
        """
        before = _dims(earlier)
        names: dict[tuple[Dim, Dim], Expr] = {}

        def named(dim: Dim, is_size: bool) -> Dim:
            old = next(before)
            if type(old) is type(dim) is int and old == dim:
                return dim
            if (old, dim) not in names:
                was_signed = isinstance(old, Expr) and old.atom is not None and old.atom.kind == SIGNED
                signed = not is_size and (was_signed or not reporter.proves(dim >= 0))
                names[old, dim] = symbol(f"dim_{len(names)}", signed=signed)
            return names[old, dim]

        pattern = _map_dims(args, named)
        unknowns = self._numbered(pattern)
        values = {name.atom: dim for (_, dim), name in names.items()} | {new: old for old, new in unknowns.items()}
        return Renaming(unknowns)(pattern), values

    def of_result(self, reporter: Reporter, result: Type, params: Type) -> tuple[Type, list[Expr], list[Unknown]]:
        """The result with a size of its own for each dim that isn't a formula; those sizes; and its own unknowns."""
        sizes: list[Expr] = []
        numbers = count()

        def any_size() -> Expr:
            sizes.append(opaque(f"result_{next(numbers)}"))
            return sizes[-1]

        def widened(dim: Dim, is_size: bool) -> Dim:
            if not flags_of(dim) & HAS_OPAQUE:
                return dim
            return any_size() if is_size or reporter.proves(dim >= 0) else any_size() - any_size()

        pattern = _map_dims(result, widened)
        unknowns = self._numbered(pattern, [name for name in free_names(params) if isinstance(name, Unknown)])
        return Renaming(unknowns)(pattern), sizes, list(unknowns.values())


def _dims(given: Type) -> Iterator[Dim]:
    found: list[Dim] = []

    def note(dim: Dim, is_size: bool) -> Dim:
        found.append(dim)
        return dim

    _map_dims(given, note)
    return iter(found)
