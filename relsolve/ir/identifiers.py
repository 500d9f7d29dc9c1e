"""Names that Python can read, for the text of a program whose front end has others, such as `input.1`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from keyword import iskeyword
from typing import Any
from unicodedata import is_normalized

from relsolve.dims import Expr, symbol
from relsolve.dims.expr import HOLE, Atom
from relsolve.ir import nodes
from relsolve.ir.call_graph import bound_name
from relsolve.ir.generics.names import Renaming, free_names
from relsolve.ir.traversal import rewrite, walk
from relsolve.types import shape_of
from relsolve.types.dtypes import SPELLINGS
from relsolve.types.static import DimType

_NAMES = ("name", "target", "index")
_FORMULAS = ("annotation", "returns", "type", "condition")
_BUILT_IN = {*SPELLINGS, *nodes.FUNCTIONS}
_BINDERS = (nodes.Var, nodes.Let, nodes.For, nodes.Param, nodes.Bind, nodes.Function)


def written_names(root: nodes.Node) -> Iterator[str]:
    """The name of each variable, function and dim that is bound or used."""
    for node in walk(root):
        yield from _variable_names(node).values()
        yield from dim_names(node)


def dim_names(node: nodes.Node) -> list[str]:
    """The dims in the node's own annotation, condition or constant."""
    return [each.name for each in _dims(tuple(_formulas(node).values()))]


def with_identifiers(module: nodes.Module) -> nodes.Module:
    """Each variable has an identifier of its own, as has each dim that an expression uses, and none hides another."""
    variables, dims, built_in = dict[str, None](), dict[str, None](), set[str]()
    for node in walk(module):
        variables.update(dict.fromkeys(_variable_names(node).values()))
        if isinstance(node, nodes.Constant) and (node.dtype or type(node.value) not in (int, str)):
            dims.update(dict.fromkeys(dim_names(node)))
            built_in.update(re.findall(r"\w+", f"{node.value!r} {node.dtype}"))
    if not variables.keys().isdisjoint(dims):
        module = replace(module, functions=tuple(map(_with_dims_in_view, module.functions)))
    built_in = built_in & _BUILT_IN | ({"math"} if built_in & {"inf", "nan"} else set())
    hiding = built_in and built_in.intersection(map(bound_name, walk(module)))
    unreadable = [name for name in variables | dims if name in hiding or not _is_identifier(name)]
    if not unreadable:
        return module
    taken, new = set(written_names(module)), dict[str, str]()
    for name in unreadable:
        taken.add(new.setdefault(name, _unused(name, taken)))

    def renamed(_: nodes.Node, node: Any) -> Any:
        formulas = _formulas(node)
        dims = [each for each in _dims(tuple(formulas.values())) if each.name in new]
        rename = Renaming({each: symbol(new[each.name]) for each in dims})
        names = {slot: new.get(name, name) for slot, name in _variable_names(node).items()}
        return replace(node, **names, **{slot: rename(each) for slot, each in formulas.items()})

    return rewrite(module, renamed)


def _is_identifier(name: str) -> bool:
    return name.isidentifier() and not iskeyword(name) and is_normalized("NFKC", name)  # as Python reads names


def _unused(name: str, taken: set[str]) -> str:
    stem = re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII)
    options = (stem + (f"_{number}" if number else "") for number in count(int(stem == "_" or iskeyword(stem))))
    return next(each for each in options if each not in taken)


def _with_dims_in_view(function: nodes.Function) -> nodes.Function:
    """In text a variable hides the dim of its name, so such a dim is first read from a parameter's shape."""
    constants = {name for node in walk(function) if isinstance(node, nodes.Constant) for name in dim_names(node)}
    variables = {bound_name(node) for node in walk(function)} - {function.name}
    hidden = constants & variables - {each.name for each in function.params if isinstance(each.annotation, DimType)}
    taken, reads, others = set(written_names(function)), list[nodes.Statement](), {}
    for param in function.params:
        for axis, dim in enumerate(shape_of(param.annotation)):
            if isinstance(dim, Expr) and dim.name in hidden and dim.atom not in others:
                taken.add(name := _unused(str(dim.name), taken))
                others[dim.atom] = symbol(name)
                size = nodes.Index(nodes.Member(nodes.Var(param.name), "shape"), nodes.Constant(axis))
                reads.append(nodes.Let(name, size))

    def renamed(_: nodes.Node, node: nodes.Node) -> nodes.Node:
        return replace(node, value=Renaming(others)(node.value)) if isinstance(node, nodes.Constant) else node

    body = [rewrite(each, renamed) for each in function.body or ()]
    return replace(function, body=(*reads, *body)) if reads else function


def _variable_names(node: nodes.Node) -> dict[str, str]:
    slots = _NAMES if isinstance(node, _BINDERS) else ()
    return {slot: name for slot in slots if isinstance(name := getattr(node, slot, None), str)}


def _formulas(node: nodes.Node) -> dict[str, Any]:
    slots = ("value",) if isinstance(node, nodes.Constant) else _FORMULAS
    return {slot: held for slot in slots if (held := getattr(node, slot, None)) is not None}


def _dims(held: object) -> list[Atom]:
    return [name for name in free_names(held) if isinstance(name, Atom) and name.kind != HOLE]
