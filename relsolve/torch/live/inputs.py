"""The arguments that a user describes: a string is a type, and anything else is itself."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from relsolve.dims import Dim, Expr, NotationError, parse_dim, symbol, symbols_of
from relsolve.dims.expr import HAS_HOLE, flags_of
from relsolve.errors import InputError
from relsolve.frontend.checking import Shapes
from relsolve.frontend.labels import axis_name
from relsolve.torch.live.tensors import TORCH_DTYPES
from relsolve.types import TensorType, Type
from relsolve.types.base import leaves
from relsolve.types.parsing import parse_type
from relsolve.types.static import DimType
from relsolve.words import listed, unknown


def with_types(inputs: Mapping[str, Any], replace: Callable[[str, str], Any]) -> dict[str, Any]:
    """Fresh containers, with `replace(path, text)` for each string. A path reads `past.0.key`."""

    def visit(path: str, item: Any) -> Any:
        if isinstance(item, str):
            return replace(path, item)
        if type(item) is dict:
            return {key: visit(f"{path}.{key}", each) for key, each in item.items()}
        if type(item) in (list, tuple):
            return type(item)([visit(f"{path}.{position}", each) for position, each in enumerate(item)])
        return item

    return {name: visit(name, item) for name, item in inputs.items()}


def declared(inputs: Mapping[str, Any], shapes: Shapes) -> dict[str, Type]:
    """The type of each string, by its path. A dim without a name is named after its axis."""
    types: dict[str, Type] = {}
    with_types(inputs, lambda path, text: types.setdefault(path, _parsed(path, text)))
    taken = {each.name for each in symbols_of(*[leaf for leaf in leaves(tuple(types.values())) if type(leaf) is Expr])}

    def named(path: str, axis: int, dim: Dim) -> Dim:
        if (new := shapes[path][axis] if path in shapes else None) is not None:
            return parse_dim(new) if isinstance(new, str) else new
        return symbol(axis_name(path, axis, taken)) if flags_of(dim) & HAS_HOLE else dim

    for path, known in types.items():
        if isinstance(known, TensorType) and isinstance(known.shape, tuple):
            types[path] = TensorType(known.dtype, [named(path, axis, dim) for axis, dim in enumerate(known.shape)])
        elif isinstance(known, DimType) and flags_of(known.dim) & HAS_HOLE:
            types[path] = DimType(symbol(path))
    return types


def _parsed(path: str, text: str) -> Type:
    try:
        known = parse_type(text)
    except NotationError as error:
        raise InputError(f"input `{path}`: {error}") from None
    if isinstance(known, DimType) or (isinstance(known, TensorType) and known.ranked and known.dtype in TORCH_DTYPES):
        return known
    raise InputError(
        f"input `{path}` is {text!r}, which is not a type with a rank and a dtype of torch's, such as 'float32[n, 3]'"
    )


def binder(function: Any, names: list[str]) -> Callable[[dict[str, Any]], tuple[tuple[Any, ...], dict[str, Any]]]:
    """The function from arguments by name to those of a call. They go by position where they can, as hooks expect."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # a built-in function doesn't tell
        return lambda given: (tuple(given.values()), {})
    parameters = signature.parameters
    rest = next((name for name, each in parameters.items() if each.kind is each.VAR_KEYWORD), None)
    for name in names:
        if name not in parameters and rest is None:
            raise InputError(unknown(name, parameters, "argument"))
    is_optional = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    needed = [name for name, each in parameters.items() if each.default is each.empty and each.kind not in is_optional]
    if missing := [f"`{name}`" for name in needed if name not in names]:
        raise InputError(f"no type or value is given for the argument{'s' * (len(missing) > 1)} {listed(missing)}")

    def bind(given: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        own = {name: each for name, each in given.items() if name in parameters}
        for name, each in own.items():
            if parameters[name].kind is inspect.Parameter.VAR_POSITIONAL and not isinstance(each, (list, tuple)):
                own[name] = (each,)
        bound = inspect.BoundArguments(signature, own)
        return bound.args, bound.kwargs | {name: each for name, each in given.items() if name not in own}

    return bind
