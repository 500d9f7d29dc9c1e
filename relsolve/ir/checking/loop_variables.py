"""What programs add to the induction over a loop: numbers, compound types, and types that only a call can tell."""

from __future__ import annotations

from relsolve.dims import Dim, Expr
from relsolve.ir.generics.joins import Incompatible, ProgramPolicy
from relsolve.ir.generics.subtyping import is_number, number_as_tensor
from relsolve.solver.control.induction import Carried, Guess, Induction
from relsolve.solver.control.joins import Joiner, alike
from relsolve.solver.reporter import Reporter
from relsolve.types import Compound, FuncType, TensorType, TupleType, Type, Unknown
from relsolve.types.base import HAS_UNKNOWN, leaves
from relsolve.types.static import DimType, as_operand


class LoopVariable(Carried):
    """A variable that a loop assigns. `clash` has its types before and after an iteration, if they have no join."""

    def __init__(self, initial: Type) -> None:
        self.clash: tuple[Type, Type] | None = None
        self.is_lost = False  # it changes in a way that no type can say, as from one function to another
        self._changes = self._may_be_negative = False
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
    def guesses(self) -> list[Guess]:
        return super().guesses + [guess for part in self._parts for guess in part.guesses]

    @property
    def varies(self) -> bool:
        return super().varies or any(part.varies for part in self._parts)

    def at(self, reporter: Reporter, iteration: Dim) -> Type:
        found = self.current
        if self._changes or any(guess.changes for guess in self.guesses):
            if isinstance(found, DimType):
                found = DimType(self._integer_at(reporter, iteration))
            elif self._parts:
                found = found.with_parts(tuple([part.at(reporter, iteration) for part in self._parts]))
            elif isinstance(found, TensorType) and isinstance(found.dtype, Unknown):
                found = TensorType(None, None)
            elif not is_number(found):
                found = super().at(reporter, iteration)
        self._latest = found
        return found

    def _integer_at(self, reporter: Reporter, iteration: Dim) -> Dim:
        (guess,) = self.dims
        self._may_be_negative |= guess.varies and not reporter.proves(guess.initial >= 0)
        value = guess.size_at(reporter, iteration)
        return value - reporter.solver.fresh_opaque(reporter) if self._may_be_negative else value

    def revise(self, induction: Induction, given: Type) -> bool:
        changed_before = self._changes or any(guess.changes for guess in self.guesses)
        learnt_here = self.current.flags & HAS_UNKNOWN and _depends_on_iteration(induction, given)
        if not (changed_before or learnt_here) and induction.reporter.resolve(self.current) is given:
            return False
        self._changes = True
        try:
            return self._admit(induction, given) or not changed_before
        except Incompatible:
            self.clash = self.clash or (self._latest, given)
            return False

    def _admit(self, induction: Induction, given: Type) -> bool:
        reporter, before = induction.reporter, self.current
        if isinstance(before, Unknown):
            return False
        if isinstance(given, Unknown) or any(
            isinstance(getattr(each, "dtype", None), Unknown) for each in (before, given)
        ):
            are_tensors = isinstance(before, TensorType) and isinstance(given, TensorType)
            if are_tensors and isinstance(before.dtype, Unknown):  # type: ignore[attr-defined]
                return False
            self._follow(TensorType(None, None) if are_tensors else Unknown())
            return True
        if isinstance(before, DimType) and isinstance(given, DimType):
            if self.dims[0].revise(induction, given.dim):
                return True
            turns_negative = self.varies and not self._may_be_negative and not reporter.proves(given.dim >= 0)
            self._may_be_negative |= turns_negative
            return turns_negative
        if is_number(before) and isinstance(as_operand(given), TensorType):
            self._follow(_number_after(reporter, before, given))
            return self.current is not before
        if isinstance(before, TensorType):
            given = number_as_tensor(reporter, given, before.dtype).like() if is_number(given) else given
            if isinstance(given, TensorType) and given.dtype is before.dtype:
                return super().revise(induction, given)
        elif isinstance(before, Compound) and alike(before, given):
            if not isinstance(before, TupleType) and (before.flags | given.flags) & HAS_UNKNOWN:
                if _depends_on_iteration(induction, given):
                    return self._lose()
                reporter.assign(before, given, "a variable of the loop keeps its type")  # such as an empty list
                return False
            revised = [part.revise(induction, each) for part, each in zip(self._parts, given.parts, strict=True)]
            if not any(part.clash for part in self._parts):
                return any(revised)
        elif before is given:
            return False
        elif isinstance(before, FuncType) and isinstance(given, FuncType):
            return self._lose()
        raise Incompatible

    def _lose(self) -> bool:
        self._follow(Unknown())
        self.is_lost = True
        return True


def _number_after(reporter: Reporter, number: Type, given: Type) -> Type:
    """The type of a variable that holds a Python number, once an iteration has given it another value."""
    after = as_operand(given)
    if after.weak:
        return Joiner(reporter, None, ProgramPolicy()).join(number, given)
    if number_as_tensor(reporter, number, after.dtype).dtype is not after.dtype:
        raise Incompatible
    return TensorType(after.dtype, () if after.rank == 0 else None)


def _depends_on_iteration(induction: Induction, given: Type) -> bool:
    return any(induction.inner_names(each) for each in leaves(given) if isinstance(each, Expr))
