"""Min, opt and max shapes that run, as a compiler or a server wants them."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import index
from typing import Any, NamedTuple

from relsolve.contract.contract import Contract
from relsolve.contract.feeds import named_elements
from relsolve.contract.nearest import SizeRegion
from relsolve.deploy.axes import Groups, contract_in, is_vague, names_of, shortfalls
from relsolve.deploy.corners import Conflict, corner
from relsolve.deploy.derived import derived_dims
from relsolve.deploy.formats import FORMATS
from relsolve.dims import (
    Condition,
    Dim,
    Expr,
    Point,
    all_of,
    negate,
    show,
    show_name,
    show_sizes,
    substitution,
)
from relsolve.dims.expr import IF, SYMBOLS, all_terms
from relsolve.errors import ContractError, InputError
from relsolve.prover.ladder import Answer, Ladder
from relsolve.result.result import Result
from relsolve.types import DType, Requirement, TensorType, Type
from relsolve.types.static import axes_of
from relsolve.types.wording import located
from relsolve.words import listed, printable, unknown


class Corner(NamedTuple):
    """Legal sizes by dim, and the shapes that they give the inputs."""

    sizes: dict[str, int]
    shapes: dict[str, list[int]]


@dataclass(frozen=True)
class Profile:
    """Three corners that the contract admits. No axis is longer in `min` than in `opt`, or in `opt` than in `max`.

    `between` is whether every size between them runs, or `None` if that isn't known. `derived` has the formula of each
    dim that had no range, and `notes` say what was moved, and which corners there are where the ends conflict.
    """

    min: Corner
    opt: Corner
    max: Corner
    between: bool | None
    derived: dict[str, Dim]
    notes: list[str]
    inputs: dict[str, TensorType]
    outputs: dict[str, Type]
    shape_tensors: list[str]  # the inputs whose elements are sizes

    @property
    def corners(self) -> dict[str, Corner]:
        """By name, from the smallest."""
        return {"min": self.min, "opt": self.opt, "max": self.max}

    def format(self, name: str) -> str:
        """As `trtexec`, `onnxruntime`, `polygraphy`, `openvino` or `triton` takes it."""
        if name not in FORMATS:
            raise InputError(unknown(name, FORMATS, "format"))
        return FORMATS[name](self)

    def to_json(self) -> dict[str, Any]:
        """All of it, as data for `json.dumps`."""
        corners = {name: each._asdict() for name, each in self.corners.items()}
        derived = {name: show(formula) for name, formula in self.derived.items()}
        return {**corners, "between": self.between, "derived": derived, "notes": self.notes}

    def __str__(self) -> str:
        rows = [f"{name}  {show_sizes(each.sizes) or 'no dynamic dims'}" for name, each in self.corners.items()]
        return "\n".join(map(printable, [*rows, *self.notes]))


class _Range(NamedTuple):
    min: int
    opt: int | None
    max: int


def profile(program: Result | Contract, ranges: Mapping[str, Sequence[int] | int], *, portable: bool = True) -> Profile:
    """Legal corners within `ranges`: for each dim `(min, max)`, `(min, opt, max)` or one size. `opt` defaults to `max`.

    Of a result, it takes the `portable_contract` unless `portable` is false. It is a `ContractError` if no size in the
    ranges runs.
    """
    if not contract_in(program).ok:
        raise ContractError("the program is ill typed, so it runs on no input")
    contract = program.portable_contract if portable and isinstance(program, Result) else contract_in(program)
    if not contract.ok:
        raise ContractError("the specification allows it no size, so only a profile for onnxruntime can be made")
    inputs = _profiled_inputs(contract)
    flags = {flag: (0, 1) for known in inputs.values() if known.dtype is DType.BOOL for flag in named_elements(known)}
    asked = {name: _range(name, given, contract) for name, given in {**flags, **ranges}.items()}
    asked = {name: asked[name] for name in contract.dims if name in asked}
    box = _box(contract, {name: (each.min, each.max) for name, each in asked.items()})
    _refuse_if_empty(contract, box)
    conditions = [each for each in contract.conditions if not contract.dims.keys().isdisjoint(names_of(each))]
    if stray := [name for name in names_of(*conditions) if name not in contract.dims]:
        raise InputError(f"an assumption ties the dims to `{stray[0]}`, which no input has")
    derived = derived_dims(conditions, contract.dims, asked, box)
    search = _Search(contract, conditions, derived)
    low, opt, high = search.corners(asked, box)
    between, verdict = search.between(low, high)
    notes = [f"{show_name(name)} = {show(formula)} is derived" for name, formula in derived.items()]
    least, best, most = [
        Corner(each, {name: list(map(Point(each).value, axes_of(known))) for name, known in inputs.items()})
        for each in (low, opt, high)
    ]
    outputs = {name: program.types[name] for name in program.outputs} if isinstance(program, Result) else {}
    others = [f"`{name}`" for name, known in contract.inputs.items() if not isinstance(known, TensorType)]
    notes += [f"only tensors have shapes in a profile, so not {listed(others, 'or', 4)}"] * bool(others)
    notes += [*search.notes, verdict]
    return Profile(least, best, most, between, derived, notes, inputs, outputs, _shape_tensors(inputs, program))


def _shape_tensors(inputs: Mapping[str, TensorType], program: Result | Contract) -> list[str]:
    """Not an integer that only chooses a branch, if the types are there to tell."""
    named = {name: set(named_elements(known)) for name, known in inputs.items() if known.dtype is not DType.BOOL}
    whole = [name for name in named if named[name] and len(named[name]) == len(inputs[name].values or ())]
    if not whole or isinstance(program, Contract):
        return whole
    dims = {dim for known in set(program.types.values()) for dim in axes_of(known)}
    used = {name for dim in dims for name in _operands(dim)}
    return [name for name in whole if named[name] & used]


def _operands(dim: Dim) -> Iterator[str]:
    """The names that a dim is computed from, without those that it only tests."""
    for atom in [atom for monomial, _ in all_terms(dim) for atom in monomial]:
        if atom.kind in SYMBOLS:
            yield atom.name
        else:
            yield from [name for arg in atom.args[atom.kind == IF :] for name in _operands(arg)]


def _profiled_inputs(contract: Contract) -> dict[str, TensorType]:
    """Without the weights that some exporters list as inputs."""
    inputs = {}
    for name, known in contract.inputs.items():
        if not isinstance(known, TensorType) or (name in contract.optional and not names_of(*axes_of(known))):
            continue
        if not known.ranked or any(map(is_vague, axes_of(known))):
            raise InputError(f"input `{name}` is declared {known}; give it a shape whose dims have names or sizes")
        inputs[name] = known
    return inputs


def _range(name: str, given: Sequence[int] | int, contract: Contract) -> _Range:
    if name not in contract.dims:
        raise InputError(unknown(name, contract.dims, "dim"))
    sizes = list(map(index, given if isinstance(given, Sequence) else [given]))
    if not 1 <= len(sizes) <= 3 or sizes != sorted(sizes):
        raise InputError(f"the range of `{name}` is a min, perhaps an opt, and a max, in that order, not {sizes}")
    if sizes[0] < 0 and (contract.dims[name] >= 0) is True:
        raise InputError(f"`{name}` can't be negative")
    return _Range(sizes[0], sizes[1] if len(sizes) == 3 else None, sizes[-1])


def _box(contract: Contract, ends: Mapping[str, Sequence[int]]) -> list[Condition]:
    return [all_of([contract.dims[name] >= min(two), contract.dims[name] <= max(two)]) for name, two in ends.items()]


def _refuse_if_empty(contract: Contract, box: Sequence[Condition]) -> None:
    if core := Ladder().core([*box, *contract.conditions]):
        ranges = listed([show(box[i]) for i in core if i < len(box)])
        reasons = listed([contract.why(contract.obligations[i - len(box)]) for i in core if i >= len(box)])
        raise ContractError(f"no size runs with {ranges or 'these ranges'}: {reasons}")


class _Search:
    """Looks among the sizes of the ranged dims, which the derived ones follow."""

    def __init__(self, contract: Contract, conditions: Sequence[Condition], derived: Mapping[str, Dim]) -> None:
        self._contract, self._conditions, self._derived = contract, conditions, derived
        self._fill = substitution(derived)
        axes = [dim for known in contract.inputs.values() if isinstance(known, TensorType) for dim in axes_of(known)]
        self._axes = [dim for dim in dict.fromkeys(map(self._fill, axes)) if isinstance(dim, Expr)]
        own = set(conditions)
        self._obligations = [each for each in contract.obligations if each.condition in own]
        self._bearing_on: dict[str, list[Requirement]] = {}  # by ranged dim
        for each in self._obligations:
            for name in names_of(self._fill(each.condition)):
                self._bearing_on.setdefault(name, []).append(each)
        self.notes: list[str] = []

    def corners(self, asked: Mapping[str, _Range], box: Sequence[Condition]) -> list[dict[str, int]]:
        dims = {name: self._contract.dims[name] for name in asked}
        region = SizeRegion([*map(self._fill, self._conditions), *box, *[dim >= 0 for dim in self._axes]], dims)
        growing = list(dict.fromkeys([*dims.values(), *self._axes]))
        lows, highs = ({name: getattr(each, end) for name, each in asked.items()} for end in ("min", "max"))
        opts = {name: each.opt for name, each in asked.items() if each.opt is not None}

        low = self._noted("min", lows, *corner(region, lows, highs | opts, -1))
        region = region.where(*[dim >= Point(low).value(dim) for dim in growing])
        high = self._noted("max", highs, *corner(region, highs, low | opts, 1))
        region = region.where(*[dim <= Point(high).value(dim) for dim in growing])
        clamped = {name: min(max(size, low[name]), high[name]) for name, size in opts.items()}
        opt = self._noted("opt", opts, region.not_void().nearest(high | clamped) or high, None)
        return [self._completed(each) for each in (low, opt, high)]

    def _completed(self, sizes: Mapping[str, int]) -> dict[str, int]:
        point = Point(sizes)
        return {name: point.value(self._derived.get(name, dim)) for name, dim in self._contract.dims.items()}

    def _noted(
        self, end: str, asked: Mapping[str, int], sizes: dict[str, int], conflict: Conflict | None
    ) -> dict[str, int]:
        if conflict:
            corners = [sizes, *conflict.offers]
            names = [name for name, size in conflict.extremes.items() if any(each[name] != size for each in corners)]
            offers = [show_sizes({name: each[name] for name in names}) for each in conflict.offers]
            what = f"{'maxima' if end == 'max' else 'minima'} of {listed(list(map(show_name, names)))}"
            self.notes.append(f"the {what} can't hold together{self._because(conflict.extremes, self._obligations)}")
            self.notes += [f"  another {end} that runs: {each}" for each in dict.fromkeys(offers)]
        for name, size in asked.items():
            if sizes[name] != size:
                is_shared = conflict and sizes[name] != conflict.extremes[name]
                why = "" if is_shared else self._because(ChainMap({name: size}, sizes), self._bearing_on.get(name, ()))
                self.notes.append(f"{end} {show_name(name)} moved from {size} to {sizes[name]}{why}")
        return sizes

    def _because(self, sizes: Mapping[str, int], suspects: Sequence[Requirement]) -> str:
        point = Point(sizes)
        broken = next((each for each in suspects if not point.holds(self._fill(each.condition))), None)
        return f": {self._contract.why(broken)}" if broken else ""

    def between(self, low: Mapping[str, int], high: Mapping[str, int]) -> tuple[bool | None, str]:
        """A profile bounds each axis by itself, so the derived dims count as free."""
        box = _box(self._contract, {name: (low[name], high[name]) for name in low})
        failure = _first_failure(box, self._conditions)
        gap = next(iter(shortfalls(self._contract)), None)
        if failure.sizes is not None:
            followed = _first_failure(box, list(map(self._fill, self._conditions))) if self._derived else failure
            if followed.satisfiable is False and not gap:
                return False, "a size in between runs as long as the derived dims follow their formulas"
            sizes = self._completed({**low, **followed.sizes}) if followed.sizes else {**low, **failure.sizes}
            broken = next(each for each in self._obligations if not Point(sizes).holds(each.condition))
            example = show_sizes({name: sizes[name] for name in names_of(broken.condition)})
            return False, f"not every size in between runs: {self._contract.why(broken)}, so {example} fails"
        if failure.satisfiable is None:
            return None, "the prover can't tell whether every size in between runs"
        if passed := self._contract.passed_provisos(high):
            return None, f"the contract admits every size in between, but is exact only while {passed[0]}"
        if gap:
            return None, f"the contract admits every size in between, but {located(gap.cause)} may fail: {gap.reason}"
        unless = "" if self._contract.complete else ", unless its data make it fail"
        return True, f"every size in between runs{unless}"


def _first_failure(box: Sequence[Condition], conditions: Sequence[Condition]) -> Answer:
    outcome = Answer(False, None, "")
    sides = Groups(box)
    for condition in conditions:
        answer = Ladder().satisfy([*sides.around(condition), negate(condition)])
        if answer.satisfiable:
            return answer
        outcome = answer if answer.satisfiable is None else outcome
    return outcome
