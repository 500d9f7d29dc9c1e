"""Claims, assumptions and expressions as a user gives them: as text, or built with Python's operators."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping
from typing import Final, Generic, TypeAlias, TypeVar

from relsolve.dims import Cond, Condition, Dim, Expr, NotationError, Point, all_of, show, show_name, symbol, symbols_of
from relsolve.dims.conditions import Equivalence, dims_of
from relsolve.dims.expr import HAS_HOLE, HAS_PARTIAL, MAX_MAGNITUDE, SYMBOLS, flags_of
from relsolve.dims.syntax import syntax_tree
from relsolve.errors import InputError
from relsolve.prover.claims.shapes import ShapeReader, is_shape

MAX_DEGREE: Final = 256

Names: TypeAlias = Mapping[str, Dim]
Value: TypeAlias = int | list[int]  # of a dim, or of a shape
T = TypeVar("T", bound=Dim | Condition)


class Statement(Generic[T]):
    """A condition or a dim, with its text, its names, and the premises under which it is defined."""

    __slots__ = ("meaning", "names", "premises", "text")

    def __init__(self, text: str, meaning: T, names: Names, premises: list[tuple[Condition, ast.expr]]) -> None:
        _refuse_unusable(meaning)
        for premise, _ in premises:
            _refuse_unusable(premise)
        self.text, self.meaning, self.names, self.premises = text, meaning, names, premises

    @property
    def defined(self) -> Condition:
        """No divisor is 0, no exponent is negative, and all that is broadcast can be."""
        return all_of([premise for premise, _ in self.premises]) if self.premises else True

    def sides(self, sizes: Mapping[str, int]) -> dict[str, Value]:
        """The value at `sizes` of what each comparison compares, less the constants, names and undefined parts."""
        point = Point(sizes)
        values: dict[str, Value] = {}
        for node in _operands(syntax_tree(self.text)):
            if isinstance(node, (ast.Name, ast.Constant)):
                continue
            reader = ShapeReader(resolve=self.names.get)
            dims = reader.shape(node) if is_shape(node) else [reader.dim(node)]
            try:
                found = [point.value(dim) for dim in dims]
                is_defined = all(point.holds(premise) for premise, _ in reader.premises)
            except OverflowError:
                continue
            if reader.names and is_defined and all(abs(value) <= MAX_MAGNITUDE for value in found):
                values[spelling(self.text, node)] = found if is_shape(node) else found[0]
        return values


def spelling(text: str, node: ast.expr) -> str:
    """A part of `text` as it was written, on one line."""
    line = text.strip().encode().splitlines()[node.lineno - 1 : node.end_lineno]
    line[-1] = line[-1][: node.end_col_offset]
    line[0] = line[0][node.col_offset :]
    return " ".join([part.decode().strip() for part in line])


def _refuse_unusable(item: Dim | Condition) -> None:
    if isinstance(item, int):
        return
    if item.flags & HAS_HOLE:
        raise NotationError("`_` stands for a dim to infer: give it a name")
    if item.size > MAX_DEGREE and _degree(item) > MAX_DEGREE:
        raise NotationError(f"a product may have at most {MAX_DEGREE} factors")


def _degree(item: Dim | Condition) -> int:
    if isinstance(item, Expr):
        atoms = {atom for monomial, _ in item.terms for atom in monomial}
        own = {atom: 1 if atom.kind in SYMBOLS else max(map(_degree, atom.args)) for atom in atoms}
        return max([sum(map(own.__getitem__, monomial)) for monomial, _ in item.terms])
    return max(map(_degree, dims_of(item))) if isinstance(item, Cond) else 0


def _operands(node: ast.expr) -> Iterator[ast.expr]:
    match node:
        case ast.Compare():
            pairs = zip(node.ops, node.comparators, strict=True)
            for side in (node.left, *[operand for op, operand in pairs if not isinstance(op, (ast.In, ast.NotIn))]):
                yield from _operands(side) if ShapeReader().is_condition(side) else (side,)
        case ast.Call():
            yield from node.args
        case ast.BoolOp() | ast.UnaryOp() | ast.IfExp() | ast.BinOp():
            for child in ast.iter_child_nodes(node):
                if isinstance(child, ast.expr):
                    yield from _operands(child)


def signed_names(ints: Iterable[str]) -> dict[str, Dim]:
    """The symbols for names that may be negative."""
    return {name: symbol(name, signed=True) for name in ((ints,) if isinstance(ints, str) else ints)}


def read_condition(source: str | Condition, names: Names) -> Statement[Condition]:
    """A claim or an assumption. Names that are not among `names` are sizes."""
    if isinstance(source, str):
        reader = ShapeReader(resolve=names.get)
        return Statement(source.strip(), reader.condition(syntax_tree(source)), reader.names, reader.premises)
    if isinstance(source, Equivalence):
        return _built(source.condition, names)
    if isinstance(source, (bool, Cond)):
        return _built(source, names)
    raise InputError(f"expected a condition or its text, found {type(source).__name__}")


def read_expression(source: str | Dim | Condition, names: Names) -> Statement[Dim | Condition]:
    """A dim or a condition."""
    if isinstance(source, Equivalence):
        return _built(source.condition, names)
    if isinstance(source, (int, Expr, Cond)):
        return _built(source, names)
    if not isinstance(source, str):
        raise InputError(f"expected a dim, a condition or its text, found {type(source).__name__}")
    reader, tree = ShapeReader(resolve=names.get), syntax_tree(source)
    meaning = reader.condition(tree) if reader.is_condition(tree) else reader.dim(tree)
    return Statement(source.strip(), meaning, reader.names, reader.premises)


def _built(meaning: T, names: Names) -> Statement[T]:
    own: dict[str, Dim] = {}
    for atom in sorted(symbols_of(meaning)):
        name = atom.name
        if own.setdefault(name, atom.dim) is not atom.dim or names.get(name, atom.dim) is not atom.dim:
            raise InputError(f"{show_name(name)} names two symbols: is one of them signed, and not the other?")
    text = show(meaning)
    premises = read_expression(text, own).premises if flags_of(meaning) & HAS_PARTIAL else []
    return Statement(text, meaning, own, premises)
