"""Python numbers that stand for formulas. A comparison gives a plain `bool`: the answer on the present path."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from numbers import Integral, Real as RealNumber
from typing import Any

import torch

from relsolve.dims import Dim, equal, if_else, maximum, minimum, negate, show
from relsolve.dims.expr import HAS_CHOICE, HAS_PARTIAL, flags_of
from relsolve.torch.live.private import Node, held, oracle_of
from relsolve.torch.live.reasoning import quotient
from relsolve.torch.live.run import Run
from relsolve.types import DType, TensorType

_HIGHEST_POWER = 8
_DIVISIONS = ("div", "floor_divide", "remainder")


def dim_of(number: Any) -> Dim | None:
    """The integer as a dim; `None` for anything else."""
    kind = type(number)
    if kind is int:
        return number  # type: ignore[no-any-return]
    if kind is Size or kind is torch.SymInt:
        return held(number)  # type: ignore[no-any-return]
    return int(number) if isinstance(number, Integral) else None


def real_of(number: Any, run: Run) -> TensorType | None:
    """The number as a `float64` without axes; `None` for anything else."""
    if isinstance(number, torch.SymFloat):
        return held(number)  # type: ignore[no-any-return]
    if (dim := dim_of(number)) is not None:
        return run.compute("to", self=TensorType(DType.INT64, (), (dim,)), dtype=DType.FLOAT64)
    if isinstance(number, RealNumber):
        return TensorType(DType.FLOAT64, (), (float(number),) if math.isfinite(number) else None)
    return None


def integer(dim: Dim, run: Run) -> Any:
    """A dim as the program sees it: an `int` if it is the same on every path.

    A plain formula is left as it is, so that a second run of a layer has the same types as the first.
    """
    if flags_of(dim) & (HAS_CHOICE | HAS_PARTIAL):
        dim = run.solver.simplified(dim)
    constant = run.solver.root.facts.dim(dim)
    return constant if type(constant) is int else Size(Node(dim, run))


def real(known: TensorType, run: Run) -> Any:
    """A `float64` without axes as the program sees it."""
    return known.values[0] if known.values and type(known.values[0]) is float else Real(Node(known, run))


def python_value(known: TensorType, run: Run, read: Sequence[TensorType] = ()) -> Any:
    """A tensor's only element. A truth value is that of the present path.

    One that isn't known is opaque, and depends on the operands that were `read` for it.
    """
    value = known.values[0] if known.values else None
    assert isinstance(known.dtype, DType)
    if known.dtype is DType.BOOL:
        return run.decide(run.opaque("bool", read) >= 1 if value is None else value)
    if known.dtype.kind == "complex":
        run.lose("it reads a complex number from a tensor")
    if not known.dtype.is_integer:
        return real(known, run)
    if value is None:
        value = run.opaque("item", read) - run.opaque("item", read)  # a size is never negative, and this may be
    return integer(value, run)


def _on_reals(name: str, flipped: bool = False) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        run = oracle_of(self)
        if (b := real_of(other, run)) is None:
            return NotImplemented
        a = real_of(self, run)
        (a, left), (b, right) = [(a, self), (b, other)][:: -1 if flipped else 1]
        if (name in _DIVISIONS and right == 0) or (name == "pow" and right < 0 and left == 0):
            raise ZeroDivisionError("float division by zero")
        result = run.compute(name, self=a, **{"exponent" if name == "pow" else "other": b})
        return python_value(result, run)

    return method


def _arithmetic(operation: Callable[[Dim, Dim], Dim], name: str, flipped: bool = False) -> Callable[[Any, Any], Any]:
    otherwise, divides = _on_reals(name, flipped), operation in (operator.floordiv, operator.mod)

    def method(self: Any, other: Any) -> Any:
        if (b := dim_of(other)) is None:
            return otherwise(self, other)
        run, a = oracle_of(self), held(self)
        a, b = (b, a) if flipped else (a, b)
        if divides and run.decide(equal(b, 0)):
            raise ZeroDivisionError("integer division or modulo by zero")
        if operation is operator.floordiv:
            return integer(quotient(run.solver.scope.facts, a, b), run)
        return integer(operation(a, b), run)

    return method


def _comparison(compare: Callable[[Dim, Dim], Any], name: str) -> Callable[[Any, Any], Any]:
    otherwise = _on_reals(name)

    def method(self: Any, other: Any) -> Any:
        run, dim = oracle_of(self), held(self)
        if type(other) is float and math.isinf(other):
            return compare(0, int(math.copysign(1, other)))
        if type(other) is float and not math.isnan(other):
            numerator, denominator = other.as_integer_ratio()
            return run.decide(compare(dim * denominator, numerator))
        return otherwise(self, other) if (b := dim_of(other)) is None else run.decide(compare(dim, b))

    return method


def _real_comparison(compare: Callable[[Any, Any], Any], name: str) -> Callable[[Any, Any], Any]:
    """The floor and the ceiling of the difference tell its sign, and they have formulas."""
    otherwise = _on_reals(name)

    def method(self: Any, other: Any) -> Any:
        difference = self - other if isinstance(other, (int, float)) else None
        if type(difference) is not Real or not (held(difference).values or [None])[0]:
            return otherwise(self, other)
        return compare(math.floor(difference) + math.ceil(difference), 0)

    return method


def _by_number(operation: Callable[[int, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda self, other: operation(operator.index(self), other)


class Size(torch.SymInt):  # type: ignore[misc]
    """It passes for an `int`, since code that asks means to tell a number from a tuple or a tensor."""

    __class__ = property(lambda _: int)

    __add__ = __radd__ = _arithmetic(operator.add, "add")
    __sub__, __rsub__ = _arithmetic(operator.sub, "sub"), _arithmetic(operator.sub, "sub", flipped=True)
    __floordiv__ = _arithmetic(operator.floordiv, "floor_divide")
    __rfloordiv__ = _arithmetic(operator.floordiv, "floor_divide", flipped=True)
    __mod__, __rmod__ = _arithmetic(operator.mod, "remainder"), _arithmetic(operator.mod, "remainder", flipped=True)
    __mul__ = __rmul__ = _arithmetic(operator.mul, "mul")
    __truediv__, __rtruediv__ = _on_reals("div"), _on_reals("div", flipped=True)
    __sym_min__, __sym_max__ = _arithmetic(minimum, "minimum"), _arithmetic(maximum, "maximum")
    __eq__, __ne__ = _comparison(equal, "eq"), _comparison(lambda a, b: negate(equal(a, b)), "ne")
    __lt__, __le__ = _comparison(operator.lt, "lt"), _comparison(operator.le, "le")
    __gt__, __ge__ = _comparison(operator.gt, "gt"), _comparison(operator.ge, "ge")
    __or__ = __ror__ = _by_number(operator.or_)
    __xor__ = __rxor__ = _by_number(operator.xor)
    __rlshift__ = _by_number(lambda shift, other: other << shift)
    __rrshift__ = _by_number(lambda shift, other: other >> shift)

    def __and__(self, mask: Any) -> Any:
        is_low_bits = type(mask) is int and mask >= 0 and mask & (mask + 1) == 0
        return self % (mask + 1) if is_low_bits else operator.index(self) & mask

    __rand__ = __and__

    def __lshift__(self, shift: Any) -> Any:
        return self * (1 << operator.index(shift))

    def __rshift__(self, shift: Any) -> Any:
        return self // (1 << operator.index(shift))

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self

    def __pow__(self, exponent: Any) -> Any:
        if type(exponent) is int and 0 <= exponent <= _HIGHEST_POWER:
            return math.prod([self] * exponent)
        is_natural = isinstance(exponent, int) and exponent >= 0
        return operator.index(self) ** exponent if is_natural else _on_reals("pow")(self, exponent)

    def __rpow__(self, base: Any) -> Any:
        return base ** operator.index(self) if isinstance(base, int) else _on_reals("pow", flipped=True)(self, base)

    def __neg__(self) -> Any:
        return 0 - self

    def __invert__(self) -> Any:
        return -1 - self

    def __abs__(self) -> Any:
        return self.__sym_max__(-self)

    def __pos__(self, *_: Any) -> Any:
        return self

    __floor__ = __ceil__ = __trunc__ = __copy__ = __deepcopy__ = __pos__

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __index__(self) -> int:
        return int(oracle_of(self).number(held(self)))

    __int__ = __index__

    def __float__(self) -> float:
        return float(operator.index(self))

    def __hash__(self) -> int:
        return hash(operator.index(self))

    def __sym_float__(self) -> Any:
        return self * 1.0

    def __repr__(self) -> str:
        return show(held(self))

    def __format__(self, specification: str) -> str:
        return repr(self)


class Real(torch.SymFloat):  # type: ignore[misc]
    """A `float`. The dialect works out what it can of one, as of any tensor's element."""

    __class__ = property(lambda _: float)

    __add__ = __radd__ = _on_reals("add")
    __mul__ = __rmul__ = _on_reals("mul")
    __sub__, __rsub__ = _on_reals("sub"), _on_reals("sub", flipped=True)
    __truediv__, __rtruediv__ = _on_reals("div"), _on_reals("div", flipped=True)
    __mod__, __rmod__ = _on_reals("remainder"), _on_reals("remainder", flipped=True)
    __pow__, __rpow__ = _on_reals("pow"), _on_reals("pow", flipped=True)
    __sym_min__, __sym_max__ = _on_reals("minimum"), _on_reals("maximum")
    __eq__, __ne__ = _real_comparison(operator.eq, "eq"), _real_comparison(operator.ne, "ne")
    __lt__, __le__ = _real_comparison(operator.lt, "lt"), _real_comparison(operator.le, "le")
    __gt__, __ge__ = _real_comparison(operator.gt, "gt"), _real_comparison(operator.ge, "ge")

    def apply(self, name: str) -> Any:
        """The ATen function of this name."""
        run = oracle_of(self)
        return real(run.compute(name, self=held(self)), run)

    def __floordiv__(self, other: Any) -> Any:
        return math.floor(self / other) * 1.0

    def __rfloordiv__(self, other: Any) -> Any:
        return math.floor(other / self) * 1.0

    def __neg__(self) -> Any:
        return 0.0 - self

    def __abs__(self) -> Any:
        return self.apply("abs")

    def __pos__(self, *_: Any) -> Any:
        return self

    __copy__ = __deepcopy__ = __pos__

    def __trunc__(self) -> Any:
        run = oracle_of(self)
        whole = run.compute("to", self=held(self), dtype=DType.INT64)
        return python_value(whole, run)

    def __floor__(self) -> Any:
        return math.trunc(self.apply("floor"))

    def __ceil__(self) -> Any:
        return math.trunc(self.apply("ceil"))

    def __round__(self, digits: int | None = None) -> Any:
        if digits is not None:
            return self.apply("round") * math.nan
        up, down = math.floor(self + 0.5), math.ceil(self - 0.5)  # they differ at a tie, which goes to the even one
        a, b = dim_of(up), dim_of(down)
        assert a is not None and b is not None
        return integer(if_else(equal(a % 2, 0), a, b), oracle_of(self))

    def is_integer(self) -> bool:
        return bool(math.floor(self) == math.ceil(self))

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __int__(self) -> int:
        return operator.index(math.trunc(self))

    def __float__(self) -> float:
        return float(oracle_of(self).real_number(held(self)))

    def __hash__(self) -> int:
        return hash(float(self))

    def __repr__(self) -> str:
        return "<a float>"

    def __format__(self, specification: str) -> str:
        return repr(self)
