"""From the stored form to a contract."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import ValidationError

from relsolve.contract.lines import Line, lines_of
from relsolve.contract.stored import schema
from relsolve.dims import Condition, Dim, hole
from relsolve.dims.expr import HOLE, Atom
from relsolve.dims.parsing import DimReader
from relsolve.dims.syntax import syntax_tree
from relsolve.errors import InputError
from relsolve.files import MAX_TEXT_FILE
from relsolve.types import (
    FAILED,
    Cause,
    DType,
    FuncType,
    Gap,
    GapKind,
    Reason,
    RefType,
    Requirement,
    Span,
    Type,
    Unknown,
)
from relsolve.types.compound import TupleType, TypeCall, TypeParam
from relsolve.types.sequence import SequenceType
from relsolve.types.static import ANY_FLOAT, DimType, LiteralType, SliceType
from relsolve.types.tensor import TensorType
from relsolve.words import printable

if TYPE_CHECKING:
    from relsolve.contract.contract import Contract

T = TypeVar("T")

_LITERALS: dict[str, Callable[[str], Any]] = {"float": float, "complex": complex, "string": str, "dtype": DType}
_LONGEST_PLACE = 8


def read_contract(text: str | bytes, plain: type[Contract], program: Callable[..., Contract]) -> Contract:
    """The contract that a text states, as made by `program` if it has functions, and else by `plain`."""
    try:
        stored = _validated(text)
        reader = _Reader(stored)
        if stored.functions is None:
            return reader.contract(plain)
        if stored.requires or stored.recorded or stored.gaps:
            raise InputError("the requirements and gaps of a program belong in its `functions`")
        parts = [
            (_Reader(each).contract(plain), None if each.shadowed is None else set(each.shadowed))
            for each in stored.functions
        ]
        return program(parts, reader.assumptions, reader.inputs, ok=stored.ok)
    except (ValueError, OverflowError) as error:
        raise InputError(printable(f"can't read the contract: {error}")) from None


def _validated(text: str | bytes) -> schema.StoredContract:
    if len(text) > MAX_TEXT_FILE:
        raise InputError(f"it may have at most {MAX_TEXT_FILE >> 20} MB")
    text = text.decode() if isinstance(text, bytes) else text
    try:
        return schema.StoredContract.model_validate_json(text.removeprefix("\ufeff"))
    except ValidationError as error:
        faults = error.errors(include_url=False)
    for fault in faults:  # before all else, of which a later version may say more
        if fault["loc"] == ("version",) and fault["type"] != "missing":
            raise InputError(f"its version is {fault['input']!r:.20}, and this release reads only version 1")
    place = ".".join(map(str, faults[0]["loc"][:_LONGEST_PLACE]))
    message = "the key is missing" if faults[0]["type"] == "missing" else faults[0]["msg"]
    raise InputError(f"{place}: {message[0].lower()}{message[1:]}".removeprefix(": "))


class _Reader:
    def __init__(self, stored: schema.StoredPart) -> None:
        self._stored = stored
        self._symbols: dict[str, Dim] = {
            spelling: hole() if each.kind == HOLE else Atom(each.kind, (each.name,)).dim
            for spelling, each in stored.symbols.items()
        }
        self._dims: dict[str, Dim] = {}
        self.inputs = {name: self._type(each) for name, each in stored.inputs.items()}
        self.assumptions = list(map(self._condition, stored.assumptions))
        self._causes = list(map(self._cause, stored.operators))

    def contract(self, make: type[Contract]) -> Contract:
        stored = self._stored
        recorded, gaps = list(map(self._requirement, stored.recorded)), list(map(self._gap, stored.gaps))
        read_if = {name: self._condition(each) for name, each in stored.read_if.items()}
        contract = make(
            recorded,
            gaps,
            self.assumptions,
            ok=stored.ok,
            inputs=self.inputs,
            optional=stored.optional,
            read_if=read_if,
            provisos=list(map(self._condition, stored.provisos)),
        )
        contract.lines = [line for each in stored.requires for line in self._lines(each, recorded)]
        return contract

    def _lines(self, stored: schema.StoredLine, recorded: Sequence[Requirement]) -> list[Line]:
        if (condition := self._condition(stored.condition)) is False:
            raise InputError(f"`{stored.condition}` never holds")
        return lines_of(condition, tuple([_entry(recorded, each, "recorded") for each in stored.sources]))

    def _condition(self, text: str) -> Condition:
        return DimReader(resolve=self._symbols.get).condition(syntax_tree(text))

    def _dim(self, stored: schema.StoredDim) -> Dim:
        if isinstance(stored, int):
            return stored
        if stored not in self._dims:
            self._dims[stored] = DimReader(resolve=self._symbols.get).dim(syntax_tree(stored))
        return self._dims[stored]

    def _type(self, stored: schema.StoredType) -> Type:
        match stored:
            case schema.StoredTensor():
                return self._tensor(stored)
            case schema.StoredSequence():
                shape, items = _each(self._dim, stored.shape), _each(self._tensor, stored.items)
                return SequenceType(stored.dtype or Unknown(), shape, self._dim(stored.length), items)
            case schema.StoredInteger():
                return DimType(self._dim(stored.value))
            case schema.StoredLiteral():
                return _literal(stored)
        return _compound(stored, list(map(self._type, stored.parts)))

    def _tensor(self, stored: schema.StoredTensor) -> TensorType:
        def element(each: schema.StoredDim) -> Dim | Condition:
            return self._condition(each) if stored.dtype is DType.BOOL and isinstance(each, str) else self._dim(each)

        return TensorType(stored.dtype, _each(self._dim, stored.shape), _each(element, stored.elements))

    def _cause(self, stored: schema.StoredOperator) -> Cause:
        span = Span(*[getattr(stored, field) for field in Span._fields])
        return Cause(stored.operator, span, _each(self._type, stored.operands) or ())

    def _requirement(self, stored: schema.StoredRequirement) -> Requirement:
        return Requirement(
            self._condition(stored.condition),
            self._condition(stored.stated),
            stored.label,
            _entry(self._causes, stored.operator, "operators"),
            stored.sides and (self._dim(stored.sides[0]), self._dim(stored.sides[1])),
            stored.axes,
        )

    def _gap(self, stored: schema.StoredGap) -> Gap:
        reason = Reason.__members__.get(stored.code or "", stored.reason)
        return Gap(reason, _entry(self._causes, stored.operator, "operators"), GapKind(stored.kind))


def _each(read: Callable[[Any], Any], items: Sequence[Any] | None) -> tuple[Any, ...] | None:
    return None if items is None else tuple([None if item is None else read(item) for item in items])


def _entry(table: Sequence[T], position: int, name: str) -> T:
    if position >= len(table):
        raise InputError(f"`{name}` has no entry {position}")
    return table[position]


def _literal(stored: schema.StoredLiteral) -> Type:
    if stored.kind in ("none", "ellipsis"):
        return LiteralType(None if stored.kind == "none" else ...)
    if stored.kind == "float" and stored.text is None:
        return ANY_FLOAT
    return LiteralType(_LITERALS[stored.kind](stored.text or ""))


def _compound(stored: schema.StoredCompound, parts: list[Type]) -> Type:
    match stored.kind, parts:
        case "tuple", _:
            return TupleType(parts)
        case "named", _:
            return TypeCall(stored.name, parts)
        case "function", [*params, result]:
            return FuncType(params, result)
        case "ref", [value]:
            return RefType(value)
        case "slice", [start, stop, step]:
            return SliceType(start, stop, step)
        case "parameter", []:
            return TypeParam(stored.name)
        case "unknown" | "error", []:
            return FAILED if stored.kind == "error" else Unknown()
    raise InputError(f"a type of kind `{stored.kind}` can't have {len(parts)} parts")
