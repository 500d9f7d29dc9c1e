"""Dtypes; tensor, tuple, function, reference and named types; constraints as data."""

from relsolve.types.base import FAILED, Type, Unknown
from relsolve.types.compound import Compound, FuncType, RefType, TupleType, TypeCall
from relsolve.types.constraints import Cause, Diagnostic, Gap, GapKind, Reason, Requirement, Span, TypeRelation
from relsolve.types.dtypes import DType
from relsolve.types.parsing import parse_type
from relsolve.types.tensor import Shape, TensorType, shape_of

__all__ = [
    "FAILED",
    "Cause",
    "Compound",
    "DType",
    "Diagnostic",
    "FuncType",
    "Gap",
    "GapKind",
    "Reason",
    "RefType",
    "Requirement",
    "Shape",
    "Span",
    "TensorType",
    "TupleType",
    "Type",
    "TypeCall",
    "TypeRelation",
    "Unknown",
    "parse_type",
    "shape_of",
]
