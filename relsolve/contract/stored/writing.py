"""From a contract to its stored form."""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from relsolve.dims import Cond, Condition, Dim, Expr, show, symbol
from relsolve.dims.evaluation import Substitution
from relsolve.dims.expr import HOLE, SIGNED, SIZE, SYMBOLS, Atom
from relsolve.errors import InputError
from relsolve.types import (
    FAILED,
    Cause,
    DType,
    FuncType,
    Gap,
    Reason,
    RefType,
    Requirement,
    Span,
    TensorType,
    Type,
    Unknown,
)
from relsolve.types.compound import TupleType, TypeCall, TypeParam
from relsolve.types.sequence import SequenceType
from relsolve.types.static import DimType, LiteralType, SliceType

if TYPE_CHECKING:
    from relsolve.contract.contract import Contract

Record: TypeAlias = dict[str, Any]

_COMPOUNDS = {TupleType: "tuple", RefType: "ref", SliceType: "slice", TypeCall: "named", TypeParam: "parameter"}
_LITERALS = {
    float: "float",
    complex: "complex",
    str: "string",
    DType: "dtype",
    type(None): "none",
    type(...): "ellipsis",
}


def contract_json(contract: Contract, functions: Sequence[tuple[Contract, Collection[str] | None]] | None) -> str:
    """The text. It is written without the schema's classes, which take longer to load than a model takes to check."""
    record = {"version": 1} | _Writer().part(contract, has_own_lines=functions is None)
    if functions is not None:
        record["functions"] = [
            _Writer().part(part) | {"shadowed": None if shadowed is None else sorted(shadowed)}
            for part, shadowed in functions
        ]
    return json.dumps(record)


class _Writer:
    def __init__(self) -> None:
        self._symbols: dict[str, Record] = {}
        self._spelt = Substitution(self._respelt)
        self._holes = 0
        self._positions: dict[str, int] = {}
        self._uses: dict[tuple[str, Span, int], int] = {}  # an operator of many operands may have as many requirements
        self._operators: list[Record] = []

    def part(self, contract: Contract, *, has_own_lines: bool = True) -> Record:
        recorded, lines, gaps = (contract.recorded, contract.lines, contract.gaps) if has_own_lines else ([], [], [])
        positions = {id(each): position for position, each in enumerate(recorded)}
        record = {
            "ok": contract.ok,
            "inputs": {name: self._type(known, is_input=True) for name, known in contract.inputs.items()},
            "optional": sorted(contract.optional),
            "read_if": {name: self._text(each) for name, each in contract.read_if.items()},
            "assumptions": list(map(self._text, contract.assumptions)),
            "requires": [
                {"condition": self._text(line.condition), "sources": [positions[id(each)] for each in line.sources]}
                for line in lines
            ],
            "gaps": list(map(self._gap, gaps)),
            "provisos": list(map(self._text, contract.provisos)),
            "recorded": list(map(self._requirement, recorded)),
            "operators": self._operators,
        }
        unusual = {name: each for name, each in self._symbols.items() if each != {"kind": SIZE, "name": name}}
        return record | {"symbols": unusual}

    def _respelt(self, atom: Atom) -> Dim | None:
        """The notation shows neither a symbol's kind nor which hole is which, so each needs a name of its own."""
        if atom.kind not in SYMBOLS:
            return None
        self._holes += atom.kind == HOLE
        name = spelling = f"_{self._holes}" if atom.kind == HOLE else atom.name
        while spelling in self._symbols:
            spelling += "_"
        self._symbols[spelling] = {"kind": atom.kind, "name": name}
        return None if spelling == atom.name else symbol(spelling, signed=atom.kind == SIGNED)

    def _text(self, item: Dim | Condition) -> str:
        return show(self._spelt(item))

    def _dim(self, dim: Any) -> int | str | None:
        """Of an element, only a dim or a condition is kept."""
        return dim if type(dim) is int else self._text(dim) if isinstance(dim, (bool, Expr, Cond)) else None

    def _dims(self, dims: Any) -> list[int | str | None] | None:
        return list(map(self._dim, dims)) if isinstance(dims, tuple) else None

    def _type(self, known: Type, *, is_input: bool = False) -> Record:
        if isinstance(known, (TensorType, SequenceType)):
            record = {
                "dtype": known.dtype if isinstance(known.dtype, DType) else None,
                "shape": self._dims(known.shape),
            }
            if isinstance(known, SequenceType):
                items = None if known.items is None else list(map(self._type, known.items))
                return {"kind": "sequence", **record, "length": self._dim(known.length), "items": items}
            elements = {"elements": self._dims(known.values)} if is_input and known.values is not None else {}
            return {"kind": "tensor", **record, **elements}
        if isinstance(known, DimType):
            return {"kind": "dim", "value": self._dim(known.dim)}
        if isinstance(known, LiteralType) and known.head[0] in _LITERALS:
            return {"kind": _LITERALS[known.head[0]], "text": None if known.value in (None, ...) else str(known.value)}
        if isinstance(known, FuncType):
            return {"kind": "function", "parts": list(map(self._type, (*known.params, known.result)))}
        if type(known) in _COMPOUNDS:
            parts = [self._type(part, is_input=is_input) for part in known.parts]
            return {"kind": _COMPOUNDS[type(known)], "name": getattr(known, "name", ""), "parts": parts}
        if is_input and not (known is FAILED or isinstance(known, Unknown)):
            raise InputError(f"an input of type {known} has no stored form")
        return {"kind": "error" if known is FAILED else "unknown"}

    def _operator(self, cause: Cause) -> int:
        use = cause.operator, cause.span, id(cause.inputs)
        if use not in self._uses:
            self._uses[use] = self._position(cause)
        return self._uses[use]

    def _position(self, cause: Cause) -> int:
        place = {field: value for field, value in cause.span._asdict().items() if value}
        operands = [None if each is None else self._type(each) for each in cause.inputs]
        record = {"operator": cause.operator, **place, "operands": operands}
        position = self._positions.setdefault(repr(record), len(self._operators))
        if position == len(self._operators):
            self._operators.append(record)
        return position

    def _requirement(self, each: Requirement) -> Record:
        return {
            "condition": self._text(each.condition),
            "stated": self._text(each.stated),
            "label": each.label,
            "operator": self._operator(each.cause),
            "sides": self._dims(each.sides),
            "axes": each.axes,
        }

    def _gap(self, gap: Gap) -> Record:
        code = gap.reason.name if isinstance(gap.reason, Reason) else None
        return {"reason": gap.reason, "kind": gap.kind.value, "code": code, "operator": self._operator(gap.cause)}
