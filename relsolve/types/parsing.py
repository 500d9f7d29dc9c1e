"""Reading types in the notation."""

from __future__ import annotations

import ast
from collections.abc import Mapping

from relsolve.dims import hole
from relsolve.dims.parsing import DimReader
from relsolve.dims.syntax import NotationError, syntax_tree, unexpected
from relsolve.types.base import Type, Unknown
from relsolve.types.compound import FuncType, RefType, TupleType, TypeCall
from relsolve.types.dtypes import SPELLINGS
from relsolve.types.open_tensor import OpenTensor, has_open_tensor
from relsolve.types.static import ANY_FLOAT, DimType, LiteralType
from relsolve.types.tensor import Shape, TensorType


def parse_type(text: str) -> Type:
    """The type that `text` spells. Each `_`, `...` and `Tensor` in it is an unknown of its own."""
    found = parse_annotation(text)
    if has_open_tensor(found):
        raise NotationError("`...` stands beside dims only in the annotations of a program", syntax_tree(text))
    return found


def parse_annotation(text: str) -> Type:
    """The same for a program, in which a tensor may leave some of its axes open: `float32[..., d]`."""
    node = syntax_tree(text)
    try:
        return read_type(node, DimReader(), {})
    except (OverflowError, RecursionError):
        raise NotationError("the type is too large, or is nested too deeply", node) from None


def read_type(node: ast.expr, dims: DimReader, named: Mapping[str, Type]) -> Type:
    """The type that a syntax tree spells. `named` gives the names that stand for types, such as type parameters."""

    def read(part: ast.expr) -> Type:
        return read_type(part, dims, named)

    match node:
        case ast.Tuple(elts=fields):
            return TupleType(map(read, fields))
        case ast.Constant(value=None):
            return TupleType(())
        case ast.Name(id="_"):
            return Unknown()
        case ast.Name(id="Tensor"):
            return TensorType(None, None)
        case ast.Name(id=name) if name in named:
            return named[name]
        case ast.Name(id="int"):
            return DimType(hole())
        case ast.Name(id="float"):
            return ANY_FLOAT
        case ast.Name(id=name):
            return TensorType(SPELLINGS[name], ()) if name in SPELLINGS else TypeCall(name)
        case ast.Subscript(value=ast.Name(id=name), slice=inside):
            args = inside.elts if isinstance(inside, ast.Tuple) else [inside]
            if name == "Tensor" or name in SPELLINGS:
                return _tensor(name, args, dims)
            match name, args:
                case "Fn" | "Callable", [ast.List(elts=params), result]:
                    return FuncType(map(read, params), read(result))
                case "Ref", _:  # Python can't tell `Ref[(A, B)]` from `Ref[A, B]`
                    return RefType(read(inside))
                case "Dim", [dim]:
                    return DimType(dims.dim(dim))
                case "Literal", [ast.Constant(value=value)] if not isinstance(value, (int, bytes)):
                    return LiteralType(value)
                case "tuple", _:
                    return TupleType(map(read, args))
                case "Fn", _:
                    raise unexpected(node, "Fn[[A, B], C]")
            return TypeCall(name, map(read, args))
    raise unexpected(node, "a type, such as float32[n, 3]")


def _tensor(name: str, args: list[ast.expr], dims: DimReader) -> Type:
    ellipses = [at for at, arg in enumerate(args) if isinstance(arg, ast.Constant) and arg.value is Ellipsis]
    if not ellipses:
        return TensorType(SPELLINGS.get(name), _sizes(args, dims))
    if len(ellipses) > 1:
        raise NotationError("a shape has at most one `...`", args[ellipses[1]])
    unranked, at = TensorType(SPELLINGS.get(name), None), ellipses[0]
    return OpenTensor(unranked, _sizes(args[:at], dims), _sizes(args[at + 1 :], dims)) if args[1:] else unranked


def _sizes(args: list[ast.expr], dims: DimReader) -> Shape:
    shape = tuple([dims.dim(arg) for arg in args])
    for arg, dim in zip(args, shape, strict=True):
        if (dim < 0) is True:
            raise NotationError(f"a dim can't be negative: `{dim}`", arg)
    return shape
