"""Initializers that are also inputs. From IR version 4 on they are only defaults, though few callers override them."""

from __future__ import annotations

from collections.abc import Iterator

from onnx import ModelProto

from relsolve.frontend.claims import Claims
from relsolve.onnx.declared import declared_type
from relsolve.onnx.inference import Inference
from relsolve.types import Diagnostic, Type
from relsolve.types.base import VAGUE


def fix_defaults(model: ModelProto) -> None:
    """Take them off the list of inputs, in place. Before IR version 4 they are constants, and must be listed."""
    graph = model.graph
    constants = {each.name for each in graph.initializer} | {each.values.name for each in graph.sparse_initializer}
    for position in reversed(range(len(graph.input))) if model.ir_version >= 4 else ():
        if graph.input[position].name in constants:
            del graph.input[position]


def advice_on_defaults(inference: Inference) -> Iterator[Diagnostic]:
    """A warning if more values would have exact shapes with the defaults fixed."""
    if gained := _known_under_defaults(inference, list(inference.types)):
        count = f"{len(gained):,} more value{' has' if len(gained) == 1 else 's have'}"
        message = f"inputs that have defaults decide some shapes; with --fixed-defaults, {count} an exact one"
        yield Diagnostic("warning", "overridable-default", message)


def outputs_right_by_default(inference: Inference) -> list[str]:
    """The outputs that we can't type, but whose declared shapes are true unless a default is overridden."""
    if not inference.defaulted:
        return []
    declared = {info.name: declared_type(info.type) for info in inference.model.graph.output}
    stated = [name for name, each in declared.items() if any(dim is not None for dim in each.shape or ())]
    claims = Claims(inference.solver, inference.labels)
    known = _known_under_defaults(inference, stated)
    return [name for name, actual in known.items() if not claims.falsehood(name, declared[name], actual)]


def _known_under_defaults(inference: Inference, names: list[str]) -> dict[str, Type]:
    vague = [name for name in names if inference.defaulted and _is_vague(inference, name)]
    if not vague or not inference.solver.ok:
        return {}
    trial = inference.again(fixed_defaults=True)
    known = {name: trial.solver.resolve(trial.types[name]) for name in vague if not _is_vague(trial, name)}
    is_ok = trial.solver.ok
    trial.release()
    return known if is_ok else {}


def _is_vague(inference: Inference, name: str) -> bool:
    known = inference.types.get(name)
    return known is not None and bool(inference.solver.unknowns.resolve(known).flags & VAGUE)
