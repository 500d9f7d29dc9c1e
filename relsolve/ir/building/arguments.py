"""What a builder is given, as nodes and types: Python's and NumPy's values, and the dims of earlier results."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations
from types import EllipsisType
from typing import Any

from relsolve.dims import Cond, Expr, symbol, symbols_of
from relsolve.dims.expr import HAS_HOLE, HAS_OPAQUE, OPAQUE
from relsolve.errors import InputError
from relsolve.ir import nodes
from relsolve.ir.checking.checker import Checker
from relsolve.ir.environment import Environment
from relsolve.ir.generics.names import Renaming
from relsolve.ir.nodes import MAX_EXPRESSION_DEPTH, Constant, Expression, Var
from relsolve.ir.printing import expanded
from relsolve.ir.traversal import rewrite
from relsolve.solver.relation import Relation, find_relation
from relsolve.types import DType, Span, TensorType, Type
from relsolve.types.parsing import parse_annotation
from relsolve.types.static import DimType

_MOST_LISTED = 64
_PLAIN = (bool, int, float, complex, str, DType, type(None), EllipsisType)


class Home(Span):
    """The span of each variable that a builder hands out, which tells the block that it belongs to."""

    __slots__ = ()


def as_annotation(given: Type | str | None) -> Type | None:
    """A type, or its text."""
    if given is not None and not isinstance(given, (Type, str)):
        raise InputError(f"expected a type, such as 'float32[n, 3]', but got {given!r}")
    return parse_annotation(given) if isinstance(given, str) else given


def checked_name(given: object) -> str:
    """Any text will do for a name."""
    if not isinstance(given, str) or given in ("", "_"):
        raise InputError(f"expected a name, but got {given!r}")
    return given


class Arguments:
    """Makes expressions where the blocks that `homes` stand for are open."""

    def __init__(self, checker: Checker) -> None:
        self._checker, self.homes = checker, list[Home]()

    def argument(self, value: Any, operator: str, slot: int | str) -> Expression:
        """An operator's argument, by position or by name. NumPy's values are numbers where no tensor can stand."""
        node = self.expression(value)
        is_plain = hasattr(value, "tolist") and not isinstance(value, type)
        return Constant(value.tolist()) if is_plain and not _takes_tensor(find_relation(operator), slot) else node

    def expression(self, value: Any, depth: int = 0) -> Expression:
        """A node of its own for each use. A NumPy scalar keeps its dtype, unless it is part of a tuple or a slice."""
        if depth > MAX_EXPRESSION_DEPTH:
            raise InputError(f"an expression may nest {MAX_EXPRESSION_DEPTH} deep")
        if isinstance(value, Var):
            if isinstance(value.span, Home) and not any(value.span is each for each in self.homes):
                raise InputError(f"`{value.name}` is a variable of another function, or of a block that has ended")
            return replace(value)
        if isinstance(value, Expression):
            return value
        if isinstance(value, (tuple, list)):
            return nodes.Tuple(tuple([self.expression(each, depth + 1) for each in value]), is_list=type(value) is list)
        if isinstance(value, slice):
            start, stop, step = (self.expression(each, depth + 1) for each in (value.start, value.stop, value.step))
            return nodes.Slice(start, stop, step)
        if isinstance(value, (Expr, Cond)):
            return self._formula(value)
        return Constant(value) if type(value) in _PLAIN else _from_numpy(value, keeps_dtype=not depth)

    def _formula(self, value: Expr | Cond) -> Expression:
        """A size that has no name in the program is read from the shape of a variable."""
        if not value.flags & (HAS_OPAQUE | HAS_HOLE):
            return Constant(value)
        if whole := self._holder(value):
            return whole
        formula, holders = self._with_integers(value)
        holders |= {each.name: self._holder(each.dim) for each in symbols_of(formula) if each.kind == OPAQUE}
        if value.flags & HAS_HOLE or None in holders.values():
            raise InputError(f"the dim `{value}` is not in the shape of any variable here")

        def read(_: nodes.Node, node: nodes.Node) -> nodes.Node:
            return (holders.get(node.name) or Constant(symbol(node.name))) if isinstance(node, Var) else node

        return rewrite(expanded(Constant(formula)), read)

    def _with_integers(self, formula: Any) -> tuple[Any, dict[str, Expression | None]]:
        """An integer of either sign, such as a loop's index, is two opaque sizes: here it gets one name."""
        holders: dict[str, Expression | None] = {}
        for variable, given in self._variables():
            for plus, minus in permutations(symbols_of(given.dim), 2) if isinstance(given, DimType) else ():
                if plus.kind == minus.kind == OPAQUE and given.parts[0] is plus.dim - minus.dim:
                    holders.setdefault(plus.name, variable)
                    formula = Renaming({plus: symbol(plus.name, signed=True) + minus.dim})(formula)
        return formula, holders

    def _holder(self, dim: Expr | Cond) -> Expression | None:
        for variable, given in self._variables():
            if isinstance(given, DimType) and given.dim is dim:
                return variable
            for axis, size in enumerate(given.shape if isinstance(given, TensorType) and given.ranked else ()):  # type: ignore[arg-type]
                if size is dim:
                    return nodes.Index(nodes.Member(variable, "shape"), Constant(axis))
        return None

    def _variables(self) -> Iterator[tuple[Var, Type]]:
        """Those in scope with their types, the newest first."""
        env: Environment | None = self._checker.env
        while env and env is not self._checker.globals:
            for name, binding in reversed(env.variables.items()):
                if self._checker.env.variable(name) is binding:
                    yield Var(name), self._checker.unit.stated(binding.type)
            env = env.parent


def _takes_tensor(rule: object, slot: int | str) -> bool:
    if not isinstance(rule, Relation):
        return isinstance(slot, int)
    inputs = [each.name for each in rule.inputs]
    if isinstance(slot, int):
        if any(each.many for each in rule.inputs):
            return True
        slot = [*inputs, *rule.attributes][slot] if slot < len(inputs) + len(rule.attributes) else ""
    return slot in inputs or rule.takes_tensor_as(slot)


def _from_numpy(value: Any, *, keeps_dtype: bool) -> Expression:
    import numpy as np

    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return Constant(_dtype(np.dtype(value)))
    if not isinstance(value, (np.ndarray, np.generic)):
        raise InputError(
            f"a {type(value).__name__} is not a value of a program: expected a variable, a number, a dim or an array"
        )
    if isinstance(value, np.str_):
        return Constant(str(value))
    dtype = _dtype(value.dtype)
    if value.ndim == 0:
        return Constant(value.item(), dtype if keeps_dtype else None)
    if 0 < value.size <= _MOST_LISTED:
        return nodes.Op("tensor.asarray", (Constant(value.tolist()),), {"dtype": Constant(dtype)})
    return nodes.Op("tensor.empty", (Constant(value.shape),), {"dtype": Constant(dtype)})  # only its type matters


def _dtype(given: Any) -> DType:
    if given.name not in list(DType):
        raise InputError(f"there is no dtype {given.name}")
    return DType(given.name)
