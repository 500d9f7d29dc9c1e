"""Asking for the bounds of a tensor, and answering for those that have no operands."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import product as cartesian
from types import NoneType
from typing import Any, NamedTuple

from relsolve import Cond, Dim, DType, Expr, Reporter, Shape, Tensor, TensorType, Unknown, all_of, any_of, product, same

from .. import numbers
from ..elements import Extent, small_count
from .places import ANYWHERE, Box, End, Place, common, one_of, point, standing, whole_box

_MOST_VISITS = 400
MOST_DEPTH = 60
_MOST_POINTS = 8  # that are asked about one by one
_MOST_QUICK_STEPS = 8
_MOST_SYMBOLIC = 16  # the least of more dims than this is no formula to reason with


class Bound(NamedTuple):
    """An element that none is beyond, and where it is reached."""

    value: Any
    place: Place = None


class ValueBounds(NamedTuple):
    """They say nothing where no position is asked about, as in an empty tensor. Floats within bounds are finite."""

    low: Bound
    high: Bound

    @classmethod
    def exactly(cls, value: Any) -> ValueBounds:
        """Of elements that are all this one."""
        return cls(Bound(value, ANYWHERE), Bound(value, ANYWHERE))

    @classmethod
    def between(cls, low: Any, high: Any) -> ValueBounds:
        """Of elements that needn't reach either."""
        return cls.exactly(low) if same(low, high) else cls(Bound(low), Bound(high))

    @property
    def only(self) -> Any:
        """The value of every element, if they have one."""
        low, high = self.low.value, self.high.value
        return high if high is False else low if low is True or same(low, high) else None

    def placed(self, move: Callable[[Place], Place]) -> ValueBounds:
        """The same bounds, reached in other places."""
        return ValueBounds(*[Bound(each.value, move(each.place)) for each in self])


Rule = Callable[..., ValueBounds | None]
"""`(probe, result, box, *arguments)`: the bounds of a result within a box; `None` if nothing is known."""


def is_informed(x: Tensor) -> bool:
    """Whether anything is known of the elements."""
    return x.recipe is not None or x.values is not None or x.extent is not None


def is_quick(x: Any) -> bool:
    """Whether the elements are a few steps of integer arithmetic away from ranges and constants."""
    pending = [x]
    for _ in range(_MOST_QUICK_STEPS):
        each = pending.pop()
        if each.dtype not in (DType.INT32, DType.INT64) or not is_informed(each):
            return False
        if each.values is None and isinstance(each.recipe, tuple):
            operands = [operand for operand in each.recipe if type(operand) is TensorType]
            if not operands and each.recipe[0] is not progression:
                return False
            pending += operands
        if not pending:
            return True
    return False


def made(dtype: DType | Unknown, shape: Shape, rule: Rule, *arguments: Any, extent: Extent | None = None) -> TensorType:
    """A type whose elements `rule` can bound. An operand that is still being inferred can't be kept."""
    for each in arguments:
        if type(each) is not TensorType and hasattr(each, "ranked"):
            return TensorType(dtype, shape, None, extent)
    return TensorType(dtype, shape, None, extent, (rule, *arguments))


class Probe:
    """One question about bounds, which may visit only so many operands."""

    def __init__(self, r: Reporter) -> None:
        self.r = r
        self._known: dict[tuple[Tensor, Box], ValueBounds | None] = {}
        self._visits = self._depth = 0
        self.described: dict[Tensor, bool] = {}  # whether a type tells all the elements, as far as that was asked

    def bounds(self, x: Tensor, box: Box) -> ValueBounds | None:
        """Those of `x` within a box. For integers and booleans they are at worst the dtype's own."""
        if (x, box) not in self._known:
            self._visits += 1
            self._depth += 1
            found = self._read(x, box) if self._visits < _MOST_VISITS and self._depth < MOST_DEPTH else None
            self._depth -= 1
            if found is not None and found.only is not None:
                found = ValueBounds.exactly(found.only)
            self._known[x, box] = found or _of_dtype(x.dtype)
        return self._known[x, box]

    def supposing(self, known: dict[tuple[Tensor, Box], ValueBounds | None], x: Tensor, box: Box) -> ValueBounds | None:
        """Those of `x` at the positions where other tensors are within narrower bounds."""
        outer, self._known = self._known, known
        found = self.bounds(x, box)
        self._known = outer
        return found

    def _read(self, x: Any, box: Box) -> ValueBounds | None:
        if not isinstance(x.dtype, DType):
            return None
        kinds = set(map(type, x.values or ()))
        if kinds == {int} and (step := _common_step(x.values)) is not None:
            return progression(self, x, box, x.values[0], step)
        if kinds and NoneType not in kinds:
            return self._listed(x, box)
        if isinstance(x.recipe, range):
            return progression(self, x, box, x.recipe.start, x.recipe.step)
        if x.recipe is not None:
            return x.recipe[0](self, x, box, *x.recipe[1:])  # type: ignore[no-any-return]
        if x.extent is not None and x.dtype.is_integer:
            is_whole = all(sweep.covers(length) for sweep, length in zip(box, x.shape, strict=True))
            return ValueBounds(*[Bound(end, standing(box, End.SOMEWHERE) if is_whole else None) for end in x.extent])
        return self._listed(x, box) if x.values else None

    def _listed(self, x: Any, box: Any) -> ValueBounds | None:
        values = x.values
        place = None
        if all(type(sweep.first) is type(sweep.last) is int for sweep in box):
            offsets = [0]
            for sweep, length in zip(box, x.shape, strict=True):
                step = sweep.step or 1
                # Loose bounds of indices may reach outside the axis, where nothing is read.
                asked = range(sweep.first, sweep.last + (1 if step > 0 else -1), step)
                picks = list(filter(asked.__contains__, range(length)))
                offsets = [offset * length + pick for offset in offsets for pick in picks]
            values, place = [values[offset] for offset in offsets], standing(box, End.SOMEWHERE)
        if not values or not all(map(numbers.is_finite, values)):
            return None
        if all(isinstance(each, int | float) for each in values):
            return ValueBounds(Bound(min(values), place), Bound(max(values), place))
        runs: dict[Any, list[Any]] = {}  # of dims that differ by a constant, only the ends matter
        for value in dict.fromkeys(values):
            runs.setdefault(value - _offset(value) if type(value) in (int, Expr) else (value,), []).append(value)
        ends = [(min(run, key=_offset), max(run, key=_offset)) for run in runs.values()]
        parts = [ValueBounds(Bound(low, place), Bound(high, place)) for low, high in ends]
        return self.union(parts) if len(parts) <= _MOST_SYMBOLIC else None

    def union(self, parts: Sequence[ValueBounds | None]) -> ValueBounds | None:
        """The bounds of the elements of all the parts."""
        known = [part for part in parts if part is not None]
        if not known or len(known) < len(parts):
            return None
        low = self.extreme([part.low for part in known], least=True)
        high = self.extreme([part.high for part in known], least=False)
        return low and high and ValueBounds(low, high)

    def extreme(self, candidates: Sequence[Bound], *, least: bool) -> Bound | None:
        """The least of them, or the greatest."""
        values = tuple([each.value for each in candidates])
        if len(values) == 1:
            return candidates[0]
        if isinstance(values[0], bool | Cond):
            value = self.r.decide((all_of if least else any_of)(values))
        elif (value := numbers.extreme(self.r, values, least=least)) is None:
            return None
        reached = [each for each in candidates if each.place is not None and same(each.value, value)]
        return reached[0] if reached else Bound(value, one_of(*[each.place for each in candidates]))


def _offset(value: Any) -> int:
    return value if type(value) is int else value.const if type(value) is Expr else 0


def _common_step(values: tuple[int, ...]) -> int | None:
    """What each number adds to the one before, if that is always the same, as in a table of positions."""
    first, step = values[0], values[1] - values[0] if len(values) > 1 else 0
    expected = tuple(range(first, first + step * len(values), step)) if step else (first,) * len(values)
    return step if values == expected else None


def _of_dtype(dtype: DType | Unknown) -> ValueBounds | None:
    if dtype is DType.BOOL:
        return ValueBounds.between(False, True)
    return ValueBounds.between(*dtype.limits) if isinstance(dtype, DType) and dtype.is_integer else None


def says_more(found: ValueBounds | None, dtype: DType | Unknown) -> bool:
    """Whether they tell something that the dtype doesn't."""
    if found is None or (widest := _of_dtype(dtype)) is None:
        return found is not None
    return any(own.place is not None or not same(own.value, end.value) for own, end in zip(found, widest, strict=True))


def progression(probe: Probe, x: Tensor, box: Box, start: Dim, step: int) -> ValueBounds | None:
    """The elements, in order, are `start`, `start + step` and so on."""
    ends = []
    for sign in (-1, 1):
        value, places = start, []
        for axis, sweep in enumerate(box):
            is_last = sign * step * sweep.step > 0
            value += step * product(x.shape[axis + 1 :]) * (sweep.last if is_last else sweep.first)
            places.append(standing([sweep], End.LAST if is_last else End.FIRST))
        dtype = probe.r.known_dtype(x)
        ends.append(Bound(value if dtype.is_integer else numbers.cast(probe.r, value, dtype), common(*places)))
    return None if ends[0].value is None or ends[1].value is None else ValueBounds(*ends)


def limited(probe: Probe, x: Tensor, box: Box, low: Dim, high: Dim) -> ValueBounds:
    """Data decide the elements, between two limits."""
    return ValueBounds.between(low, high)


def bounds(r: Reporter, x: Tensor, column: int | None = None) -> ValueBounds | None:
    """Those of all the elements, or of the ones at one position of the last axis; `None` if nothing is known."""
    if not is_informed(x) or not x.ranked:
        return None
    box = whole_box(x.shape)
    found = Probe(r).bounds(x, box if column is None else (*box[:-1], point(column)))
    return found if says_more(found, x.dtype) else None


def met_at_corners(r: Reporter, x: Tensor, found: ValueBounds, column: int | None = None) -> ValueBounds:
    """The bounds of integers, which aren't empty, marked as reached where a corner of the tensor is seen to do so."""
    ends = [(0,) if same(length, 1) else (0, length - 1) for length in x.shape]
    if column is not None:
        ends[-1] = (column,)
    if product([len(each) for each in ends]) > _MOST_POINTS:
        return found
    probe, (low, high) = Probe(r), found
    somewhere = standing(whole_box(x.shape), End.SOMEWHERE)
    for corner in filter(None, [probe.bounds(x, tuple(map(point, at))) for at in cartesian(*ends)]):
        low = Bound(low.value, somewhere) if r.proves(corner.high.value <= low.value) else low
        high = Bound(high.value, somewhere) if r.proves(corner.low.value >= high.value) else high
    return ValueBounds(low, high)


def element_bounds(r: Reporter, x: Tensor) -> list[ValueBounds | None]:
    """Those of each element, for a tensor that has only a few; none for any other."""
    if not 0 < (small_count(x.shape) or 0) <= _MOST_POINTS:
        return []
    probe = Probe(r)
    return [probe.bounds(x, tuple(map(point, at))) for at in cartesian(*map(range, x.shape))]  # type: ignore[arg-type]


def settled(r: Reporter, x: TensorType) -> TensorType:
    """With its element listed, if it is one of a large tensor's, as `arange(n)[-1]` is."""
    if x.recipe is None or x.values is not None or small_count(x.shape) != 1:  # type: ignore[arg-type]
        return x
    values = tuple([each and each.only for each in element_bounds(r, x)])  # type: ignore[arg-type]
    return TensorType(x.dtype, x.shape, values) if values and all(each is not None for each in values) else x
