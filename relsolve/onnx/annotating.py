"""Writing the inferred types into the model that they came from."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any

from onnx import GraphProto, TypeProto, ValueInfoProto

from relsolve.dims.expr import HAS_OPAQUE, flags_of
from relsolve.onnx.graphs import Frame
from relsolve.onnx.inference import Inference
from relsolve.onnx.naming import OpaqueNames
from relsolve.onnx.protos import TypeEncoder, field, is_blank, layers, tag, varint
from relsolve.onnx.scopes import graph_of
from relsolve.onnx.structure import subgraphs
from relsolve.types import TensorType, Type
from relsolve.types.base import HAS_UNKNOWN, VAGUE

_VALUE_INFO, _NAME, _TYPE = tag(GraphProto, "value_info"), tag(ValueInfoProto, "name"), tag(ValueInfoProto, "type")


class Annotator:
    """Writes the types of one graph at a time, in place, as simple as the solver's present facts make them.

    Without `overrides`, an opaque size doesn't replace a dim that the file states.
    """

    def __init__(self, inference: Inference, *, overrides: bool) -> None:
        self._inference, self._overrides = inference, overrides
        self._names = OpaqueNames(inference.solver)

    def write(self, frame: Frame, *, keeps_ranks: bool) -> None:
        """The types of what a graph computes. With `keeps_ranks`, each of its outputs that has a rank keeps one."""
        graph = graph_of(frame)
        types, encoded = self._encoded(frame)
        ranked = {info.name for info in graph.output} if keeps_ranks else set()
        for info, known in [(info, types[info.name]) for info in _described(graph) if info.name in types]:
            self._describe(info, known, encoded[known], needs_rank=info.name in ranked)
            types.pop(info.name, None)
        _add(graph, types, encoded)

    def write_inputs(self, frame: Frame, *, first: int) -> None:
        """The types of a body's inputs, from this position on."""
        infos = graph_of(frame).input[first:]
        self._names.learn({info.name: frame.types[info.name] for info in infos})
        encoder = TypeEncoder(self._names.spelt)
        for info in infos:
            self._describe(info, frame.types[info.name], encoder.encode(frame.types[info.name]), needs_rank=False)

    def fill(self, frame: Frame, sure: Frame) -> None:
        """Add types that may be false, only where the file says nothing, and only in the dims that `sure` lacks."""
        graph = graph_of(frame)
        types, encoded = self._encoded(frame)
        resolve = sure.inference.solver.unknowns.resolve
        types = {name: known for name, known in types.items() if resolve(sure.types[name]).flags & VAGUE}
        for info in _described(graph):
            if (known := types.pop(info.name, None)) is not None and encoded[known]:
                _fill(info.type, TypeProto.FromString(encoded[known]))
        _add(graph, types, encoded)

    def _encoded(self, frame: Frame) -> tuple[dict[str, Type], dict[Type, bytes]]:
        solver = self._inference.solver
        resolve = solver.unknowns.resolve
        types: dict[str, Type] = frame.types.copy()
        if solver.opaque_causes:
            firsts: dict[Type, str] = {}
            for name, known in types.items():
                if name and known.flags & VAGUE:
                    firsts.setdefault(known, name)
            self._names.learn({name: resolve(known) for known, name in firsts.items()})
        for name in (*islice(types, frame.num_given), *frame.undescribed):
            types.pop(name, None)
        encode = TypeEncoder(self._names.spelt).encode
        return types, {
            each: encode(resolve(each) if each.flags & HAS_UNKNOWN else each) for each in set(types.values())
        }

    def _describe(self, info: ValueInfoProto, known: Type, payload: bytes, *, needs_rank: bool) -> None:
        solver = self._inference.solver
        known = solver.unknowns.resolve(known)
        if not self._inference.has_blind_spot and not getattr(known, "ranked", True):
            _forget_shape(info, needs_rank=needs_rank)
        if not payload or payload == info.type.SerializeToString():
            return
        new = TypeProto.FromString(payload)
        if not self._overrides and isinstance(known, TensorType) and isinstance(known.shape, tuple):
            stated = info.type.tensor_type.shape.dim
            for old, dim, size in zip(stated, new.tensor_type.shape.dim, known.shape, strict=False):
                if len(stated) == known.rank and flags_of(solver.simplified(size)) & HAS_OPAQUE and not is_blank(old):
                    dim.CopyFrom(old)
        _replace(info.type, new)


def forget_dims(graph: GraphProto) -> None:
    """Drop the sizes that a graph declares, which could only clash with those around it if it never runs."""
    for info in (*graph.input[2:], *_described(graph)):
        _forget_shape(info, needs_rank=True)
    for node in graph.node:
        for inner in subgraphs(node):
            forget_dims(inner)


def _described(graph: GraphProto) -> tuple[ValueInfoProto, ...]:
    return (*graph.output, *graph.value_info)


def _add(graph: GraphProto, types: Mapping[str, Type], encoded: Mapping[Type, bytes]) -> None:
    if not all(encoded.values()):
        types = {name: known for name, known in types.items() if encoded[known]}
    tails = {each: field(_TYPE, payload) for each, payload in encoded.items()}
    graph.MergeFromString(_value_infos(types, list(map(tails.__getitem__, types.values()))))


def _value_infos(names: Collection[str], tails: list[bytes]) -> bytes:
    """The list on the wire: one parse costs far less than a message for each value."""
    try:
        raws: list[Any] = list(map(str.encode, names))
    except TypeError:  # protobuf gives bytes for a name that isn't UTF-8
        raws = [name.encode() if type(name) is str else name for name in names]
    lengths = list(map(len, raws))
    pieces = raws * 3
    pieces[0::3] = map(_heads, lengths, map(len, tails))
    pieces[1::3] = raws
    pieces[2::3] = tails
    return b"".join(pieces)


@lru_cache(maxsize=1 << 14)
def _heads(name_length: int, tail_length: int) -> bytes:
    """What precedes a value's name."""
    name_head = _NAME + varint(name_length)
    return _VALUE_INFO + varint(len(name_head) + name_length + tail_length) + name_head


def _forget_shape(info: ValueInfoProto, *, needs_rank: bool) -> None:
    """A shape that can't be confirmed is often that of one traced run. onnx's checker wants a rank on each output."""
    if needs_rank:
        for dim in info.type.tensor_type.shape.dim:
            dim.ClearField("value")
    elif info.type.HasField("tensor_type"):
        info.type.tensor_type.ClearField("shape")


def _replace(declared: TypeProto, new: TypeProto) -> None:
    """Denotations stay, and so does a shape where the new type has none."""
    for old, layer in zip(layers(declared), layers(new), strict=False):
        if old.denotation:
            layer.denotation = old.denotation
        if old.tensor_type.HasField("shape") and layer.HasField("tensor_type"):
            stated, dims = old.tensor_type.shape.dim, layer.tensor_type.shape.dim
            if not layer.tensor_type.HasField("shape") and old is declared:
                layer.tensor_type.shape.CopyFrom(old.tensor_type.shape)
            elif len(stated) == len(dims):
                for before, dim in zip(stated[:], dims[:], strict=True):
                    if before.denotation:
                        dim.denotation = before.denotation
    declared.CopyFrom(new)


def _fill(declared: TypeProto, new: TypeProto) -> None:
    if declared.WhichOneof("value") is None or (
        declared.HasField("tensor_type") and not declared.tensor_type.HasField("shape")
    ):
        _replace(declared, new)
    elif len(stated := declared.tensor_type.shape.dim) == len(new.tensor_type.shape.dim):
        for old, dim in zip(stated, new.tensor_type.shape.dim, strict=True):
            if is_blank(old):
                old.MergeFrom(dim)
