"""Checking the sizes and shapes that a user gives against a program's contract."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from operator import index
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from relsolve.contract.contract import Contract, mentions
from relsolve.dims import (
    Cond,
    Condition,
    Dim,
    Expr,
    equal,
    parse_dim,
    show,
    show_sizes,
    substitution,
    symbols_of,
)
from relsolve.dims.expr import HAS_HOLE, HAS_OPAQUE, flags_of
from relsolve.errors import ContractError, InputError
from relsolve.prover.ladder import Ladder, independent_groups
from relsolve.result.messages import operand_lines
from relsolve.result.provenance import Dataflow
from relsolve.result.result import Result
from relsolve.types import Diagnostic, TensorType, Type, TypeCall, Unknown, shape_of
from relsolve.types.wording import demand, operator_name
from relsolve.words import listed, one_message, resolved, unknown

if TYPE_CHECKING:
    from relsolve.frontend.checking import Read, Shapes


class Fixing(NamedTuple):
    """What fixes a program's sizes, as assumptions and as shapes for its inputs; or the result that refuses them."""

    assumptions: Sequence[Condition] = ()
    shapes: Shapes = MappingProxyType({})
    refusal: Result | None = None


def fixing(run: Read[Result], dims: Mapping[str, int], shapes: Shapes, *, redeclare: bool) -> Fixing:
    """Check sizes against the contract. Any that fail get the first operator that fails, and the nearest that work."""
    general = run([], {})
    shapes = _by_input(shapes, general.inputs)
    labels = {name: _relabelled(general.stated_types[name], shape, redeclare) for name, shape in shapes.items()}
    if relabelled := {name: each for name, each in labels.items() if each is not None}:
        general = run([], _keeping_names(general, relabelled))
    contract = general.contract
    _check_names(contract, dims, shapes)
    if not general.ok:
        return Fixing(refusal=general)
    try:
        sizes, equations = contract.sizes_of(_constants(shapes), dims)
    except ContractError as error:
        return Fixing(refusal=general.with_diagnostics([Diagnostic("error", "input-shape", one_message([str(error)]))]))
    equations += _renamings(contract, shapes)
    sizes = {name: sizes[name] for name in contract.dims if name in sizes}
    fixed = [*[equal(contract.dims[name], size) for name, size in sizes.items()], *equations]
    if core := Ladder().core(both := [*contract.assumptions, *fixed]):
        raise InputError(f"the sizes contradict the assumptions: {listed([show(both[i]) for i in core])}")
    flow = Dataflow(general)
    # Past a proviso the formulas may be false, so only the run at these sizes can tell.
    sure = [part for part in contract.parts if not part.passed_provisos(sizes)]
    if errors := [error for part in sure for error in _refusals(part, flow, sizes, equations)]:
        return Fixing(refusal=general.with_diagnostics(errors))
    fill = substitution(sizes)
    narrowed = {
        name: [_spelt(dim, fill(dim)) for dim in shape_of(_held(known))] for name, known in contract.inputs.items()
    }
    for name, shape in _constants(shapes).items():
        narrowed[name] = [spelt if size is None else size for spelt, size in zip(narrowed[name], shape, strict=True)]
    return Fixing(fixed, {name: each for name, each in narrowed.items() if set(each) - {None}})


def _check_names(contract: Contract, dims: Mapping[str, int], shaped: Iterable[str]) -> None:
    for name in shaped:
        known = _held(contract.inputs[name])
        if not isinstance(known, TensorType) or not known.ranked or known.flags & HAS_HOLE:
            raise InputError(f"input `{name}` is declared {known}: only a tensor whose dims have names can get a shape")
    for name, size in dims.items():
        if name not in contract.dims:
            raise InputError(unknown(name, contract.dims, "dim"))
        if equal(contract.dims[name], size) is False:
            raise InputError(f"`{name}` is a size, so it can't be {size}")


def _by_input(shapes: Shapes, inputs: Sequence[str]) -> dict[str, list[int | str | Expr | None]]:
    """A `*` in a name matches any text. An input that is named in full doesn't take a pattern's shape."""
    matched: dict[str, list[int | str | Expr | None]] = {}
    named = {}
    for name, shape in shapes.items():
        if "*" not in name or name in inputs:
            named[resolved(name, inputs, "input")] = _checked(name, shape)
        elif found := [each for each in inputs if fnmatchcase(each, re.sub(r"[\[?]", r"[\g<0>]", name))]:
            matched |= dict.fromkeys(found, _checked(name, shape))
        else:
            raise InputError(unknown(name, inputs, "input"))
    return matched | named


def _renamings(contract: Contract, shapes: Shapes) -> list[Condition]:
    """Names and formulas as equations, for a front end that couldn't declare its inputs again."""
    equations = []
    for name, shape in shapes.items():
        for dim, label in zip(shape_of(_held(contract.inputs[name])), shape, strict=False):
            if isinstance(label, (str, Expr)) and not (isinstance(dim, Expr) and dim.name == str(label)):
                equations.append(equal(dim, parse_dim(label) if isinstance(label, str) else label))
    return [each for each in equations if each is not True and not flags_of(each) & (HAS_HOLE | HAS_OPAQUE)]


def _checked(name: str, shape: Any) -> list[int | str | Expr | None]:
    if isinstance(shape, str) or not hasattr(shape, "__len__"):
        raise InputError(f"the shape given for input `{name}` has no known rank")
    for dim in shape:
        if not isinstance(dim, (str, Expr, type(None))) and not (hasattr(dim, "__index__") and 0 <= dim < 1 << 63):
            raise InputError(f"input `{name}` can't have a dim of size {dim}")
    return [dim if isinstance(dim, (str, Expr, type(None))) else index(dim) for dim in shape]


def _relabelled(stated: Type, shape: Sequence[Any], redeclare: bool) -> list[Any] | None:
    """What of a shape must be declared before its sizes can be checked against the contract, if anything."""
    held = _held(stated)
    labels = [None if isinstance(given, int) else given for given in shape]
    if isinstance(held, Unknown) or (isinstance(held, TensorType) and not held.ranked):
        return labels
    declared = shape_of(held)
    if len(declared) != len(shape):
        return labels if redeclare else None
    for axis, dim in enumerate(declared if redeclare else ()):
        if isinstance(dim, int) and isinstance(shape[axis], int) and dim != shape[axis]:
            labels[axis] = shape[axis]
    return labels if any(each is not None for each in labels) else None


def _keeping_names(general: Result, labels: Mapping[str, list[Any]]) -> dict[str, list[Any]]:
    """A label may speak of a dim that is named after its axis. Declared so, that dim doesn't make way for a new one."""
    used = set(re.findall(r"\w+", " ".join([str(label) for shape in labels.values() for label in shape])))
    kept = dict(labels)
    for name in general.inputs:
        shape = shape_of(_held(general.stated_types[name]))
        own = [dim if isinstance(dim, Expr) and dim.name in used else None for dim in shape]
        given = labels.get(name, own)
        if any(dim is not None for dim in own) and len(given) == len(own):
            kept[name] = [dim if label is None else label for dim, label in zip(own, given, strict=True)]
    return kept


def _constants(shapes: Shapes) -> dict[str, list[int | None]]:
    return {name: [dim if isinstance(dim, int) else None for dim in shape] for name, shape in shapes.items()}


def _held(known: Type) -> Type:
    """The type itself, or the one that an optional input holds."""
    return known.parts[0] if isinstance(known, TypeCall) and known.name == "Optional" else known


def _spelt(declared: Dim, narrowed: Dim) -> int | str | None:
    if isinstance(declared, int) or narrowed is declared:
        return None
    return narrowed if isinstance(narrowed, int) else narrowed.name or show(narrowed)


def _refusals(
    contract: Contract, flow: Dataflow, sizes: dict[str, int], equations: Sequence[Condition]
) -> Iterator[Diagnostic]:
    """For each set of dims that constrain each other, the first operator that fails."""
    fill, ladder = substitution(sizes), Ladder()
    positions = {each.condition: position for position, each in enumerate(contract.recorded)}
    failures = []
    for group in independent_groups(
        [each for each in (*contract.assumptions, *equations, *positions) if isinstance(each, Cond)]
    ):
        if (core := ladder.core(list(map(fill, group)))) and group[max(core)] in positions:
            failures.append((positions[group[max(core)]], symbols_of(*group)))
    known = {name: size for name, size in sizes.items() if name in contract.dims}  # the rest are other functions'
    violated = contract.violated(known) if failures else []
    for rank, (position, symbols) in enumerate(sorted(failures, key=lambda failure: failure[0])):
        failing = contract.recorded[position]
        if rank and fill(failing.stated) is True:  # it failed only as simplified by what had failed before
            continue
        broken = [each for each in violated if not symbols.isdisjoint(symbols_of(each.condition))] or [failing]
        own = {name: size for name, size in known.items() if any(mentions(each.condition, name) for each in broken)}
        where = f"at {show_sizes(own)}" if own else f"where {listed(list(map(show, equations)))}"
        nearest = None if equations else contract.nearest(known)
        lines = [
            f"{operator_name(failing.cause)} fails {where}: {demand(failing, 'it')}",
            *operand_lines(failing, flow, sizes),
            f"The contract requires {listed(list(map(str, broken)))}.",
            *([f"{contract.advice(known, own)}."] if own and nearest else []),
        ]
        error = Diagnostic("error", "illegal-size", one_message(lines), failing.cause.span, (failing,))
        yield error._replace(sizes=tuple(sizes.items()), nearest=tuple((sizes | nearest).items()) if nearest else ())
