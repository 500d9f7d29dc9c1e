"""Names that Python can read, for the text of a program whose front end has others, such as `input.1`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from keyword import iskeyword
from typing import Any

from relsolve.dims import symbol
from relsolve.dims.expr import HOLE, Atom
from relsolve.ir import nodes
from relsolve.ir.generics.names import Renaming, free_names
from relsolve.ir.traversal import AnyNode, rewrite, walk

_NAMES = ("name", "target", "index")
_FORMULAS = ("annotation", "returns", "type", "condition")
_BINDERS = (nodes.Var, nodes.Let, nodes.For, nodes.Param, nodes.Bind, nodes.Function)


def written_names(root: nodes.Node) -> Iterator[str]:
    """The name of each variable, function and dim that is bound or used."""
    for node in walk(root):
        yield from _variable_names(node).values()
        yield from (each.args[0] for each in _dims(tuple(_formulas(node).values())))


def with_identifiers(root: AnyNode) -> AnyNode:
    """Each variable has an identifier of its own, as has each dim that an expression uses."""
    used = dict[str, None]()
    for node in walk(root):
        used.update(dict.fromkeys(_variable_names(node).values()))
        if isinstance(node, nodes.Constant) and not isinstance(node.value, (int, float, str)):
            used.update(dict.fromkeys([each.args[0] for each in _dims(node.value)]))
    unreadable = [name for name in used if not name.isidentifier() or iskeyword(name)]
    if not unreadable:
        return root
    taken, new = set(written_names(root)), dict[str, str]()
    for name in unreadable:
        stem = re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII)
        options = (stem + (f"_{number}" if number else "") for number in count(int(stem == "_" or iskeyword(stem))))
        new[name] = next(each for each in options if each not in taken)
        taken.add(new[name])

    def renamed(_: nodes.Node, node: Any) -> Any:
        formulas = _formulas(node)
        dims = [each for each in _dims(tuple(formulas.values())) if each.args[0] in new]
        rename = Renaming({each: symbol(new[each.args[0]]) for each in dims})
        names = {slot: new.get(name, name) for slot, name in _variable_names(node).items()}
        return replace(node, **names, **{slot: rename(each) for slot, each in formulas.items()})

    return rewrite(root, renamed)


def _variable_names(node: nodes.Node) -> dict[str, str]:
    slots = _NAMES if isinstance(node, _BINDERS) else ()
    return {slot: name for slot in slots if isinstance(name := getattr(node, slot, None), str)}


def _formulas(node: nodes.Node) -> dict[str, Any]:
    slots = ("value",) if isinstance(node, nodes.Constant) else _FORMULAS
    return {slot: held for slot in slots if (held := getattr(node, slot, None)) is not None}


def _dims(held: object) -> list[Atom]:
    return [name for name in free_names(held) if isinstance(name, Atom) and name.kind != HOLE]
