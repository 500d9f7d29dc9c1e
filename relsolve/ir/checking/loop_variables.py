"""What programs add to the induction over a loop: numbers, compound types, and types that only a call can tell."""

from __future__ import annotations

from relsolve.dims import Dim
from relsolve.ir.generics.joins import Incompatible
from relsolve.ir.generics.subtyping import is_number
from relsolve.ir.generics.widening import widened
from relsolve.ir.primitives import UNIT, Primitive
from relsolve.solver.control.induction import Carried, Guess, Induction
from relsolve.solver.control.joins import alike
from relsolve.solver.reporter import Reporter
from relsolve.types import Compound, DType, FuncType, TensorType, TupleType, Type, Unknown
from relsolve.types.base import HAS_UNKNOWN
from relsolve.types.static import ANY_FLOAT, DimType, as_operand


def _resized(reporter: Reporter, out: Type, given: Type) -> Type:
    if given.flags & HAS_UNKNOWN:
        reporter.wait()
    return widened(given, given, lambda old, new: False, reporter.opaque)


def _keeps_type(reporter: Reporter, out: Type, before: Type, after: Type) -> Type:
    if (before.flags | after.flags) & HAS_UNKNOWN:
        reporter.wait()
    try:
        is_kept = str(widened(before, after, lambda old, new: True, reporter.opaque)) == str(before)
    except Incompatible:
        is_kept = False
    if not is_kept:
        reporter.refuse("type-mismatch", "its variables keep their dtypes and ranks", f"{before} becomes {after}")
    return UNIT


_RESIZED, _KEEPS_TYPE = Primitive("loop", _resized), Primitive("loop", _keeps_type)


class LoopVariable(Carried):
    """A variable that a loop assigns. `clash` has its types before and after an iteration, if they have no join."""

    def __init__(self, initial: Type) -> None:
        self.clash: tuple[Type, Type] | None = None
        self._changes = False
        self._is_open = False  # only a call can tell how it changes, so each of its sizes varies
        self._latest = initial  # what `at` last gave
        self._follow(initial)

    def _follow(self, initial: Type) -> None:
        super().__init__(initial)
        self._parts: list[LoopVariable] = []
        if isinstance(initial, DimType):
            self.dims = [Guess(initial.dim)]
        elif isinstance(initial, Compound) and not isinstance(initial, FuncType):
            self._parts = list(map(LoopVariable, initial.parts))

    @property
    def varies(self) -> bool:
        return super().varies or any(part.varies for part in self._parts)

    def at(self, reporter: Reporter, iteration: Dim) -> Type:
        found = self.current
        if self._is_open:
            found = Unknown() if is_number(found) else reporter.solver.apply(_RESIZED, (found,), span=reporter.span)[0]
        elif self._changes and isinstance(found, DimType):
            found = DimType(self.dims[0].size_at(reporter, iteration))
        elif self._changes and self._parts:
            found = found.with_parts(tuple([part.at(reporter, iteration) for part in self._parts]))
        elif self._changes:
            found = super().at(reporter, iteration)
        self._latest = found
        return found

    def revise(self, induction: Induction, given: Type) -> bool:
        reporter, before = induction.reporter, self.current
        if self._is_open:
            if not is_number(before):
                reporter.solver.apply(_KEEPS_TYPE, (self._latest, given), span=reporter.span)
            return False
        if self._changes:
            if isinstance(before, TensorType) and not before.ranked:
                return False
        elif reporter.resolve(before) is given:
            return False
        if any(getattr(each, "flags", 0) & HAS_UNKNOWN for each in (before, given)):
            if isinstance(before, (Unknown, TensorType)) or is_number(before):
                self._is_open = True
                return True
            if not (isinstance(before, TupleType) and alike(before, given)):
                reporter.assign(self._latest, given, "a variable of the loop keeps its type")
                return False
        changed_before, self._changes = self._changes, True
        try:
            return self._admit(induction, given) or not changed_before
        except Incompatible:
            self.clash = self.clash or (self._latest, given)
            return False

    def _admit(self, induction: Induction, given: Type) -> bool:
        before = self.current
        if isinstance(before, DimType) and isinstance(given, DimType):
            if self.dims[0].revise(induction, given.dim):
                return True
            if not self.varies or ((before.dim >= 0) is True and (given.dim >= 0) is True):
                return False
            self._follow(TensorType(DType.INT64, ()))  # an opaque size is never negative
            return True
        if is_number(before) and isinstance(operand := as_operand(given), TensorType):
            is_float = is_number(given) and as_operand(given).dtype.kind == "float"
            self._follow(ANY_FLOAT if is_float else TensorType(operand.dtype, ()))
            return self.current is not before
        if isinstance(before, TensorType):
            given = TensorType(before.dtype, ()) if is_number(given) else given
            if isinstance(given, TensorType) and given.dtype is before.dtype:
                return super().revise(induction, given)
        elif isinstance(before, Compound) and alike(before, given):
            revised = [part.revise(induction, each) for part, each in zip(self._parts, given.parts, strict=True)]
            if not any(part.clash for part in self._parts):
                return any(revised)
        elif str(before) == str(given):
            return False
        raise Incompatible
