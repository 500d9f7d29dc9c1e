"""Symbolic integers and conditions: the normal form, bounds, evaluation and the notation."""

# isort: off
from relsolve.dims.expr import Dim, Expr, TooLargeError, hole, opaque, product, same, symbol, symbols_of, total

# isort: on
from relsolve.dims.choices import broadcast, broadcastable, if_else, maximum, minimum
from relsolve.dims.conditions import Cond, Condition, all_of, any_of, equal, implies, negate
from relsolve.dims.division import ceildiv
from relsolve.dims.evaluation import Point, evaluate, substitution
from relsolve.dims.parsing import parse_condition, parse_dim
from relsolve.dims.printing import show, show_name, show_sizes
from relsolve.dims.solving import upper_limit
from relsolve.dims.syntax import NotationError

__all__ = [
    "Cond",
    "Condition",
    "Dim",
    "Expr",
    "NotationError",
    "Point",
    "TooLargeError",
    "all_of",
    "any_of",
    "broadcast",
    "broadcastable",
    "ceildiv",
    "equal",
    "evaluate",
    "hole",
    "if_else",
    "implies",
    "maximum",
    "minimum",
    "negate",
    "opaque",
    "parse_condition",
    "parse_dim",
    "product",
    "same",
    "show",
    "show_name",
    "show_sizes",
    "substitution",
    "symbol",
    "symbols_of",
    "total",
    "upper_limit",
]
