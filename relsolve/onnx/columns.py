"""A graph's nodes as flat lists. Reading a field of a message costs far more than parsing it in bulk."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from onnx import NodeProto

_BATCH = 256  # so that the lists stay in the processor's cache
_LARGEST_NODE = 1 << 14  # a larger one holds a weight or a subgraph: not worth copying, hashing or keeping
_END = "\0"
_END_OF_ATTRIBUTES = b"\xff\xfe\xfd"
_BEFORE_ATTRIBUTE = b"\0"  # no field begins so


class Columns(NamedTuple):
    """A list for each field of some nodes. `outputs` and `inputs` run on, with `end` after each node's names."""

    op_types: list[str]
    domains: list[str]
    attributes: Sequence[Hashable]  # serialised; those of a large node equal no others
    outputs: list[Any]
    inputs: list[Any]
    end: object


def batches(nodes: Sequence[NodeProto]) -> Iterator[Columns]:
    """The nodes in their order, some at a time."""
    serialise, rest = NodeProto.SerializeToString, iter(nodes)
    for start in range(0, len(nodes), _BATCH):
        raws = [raw if len(raw) <= _LARGEST_NODE else b"" for raw in map(serialise, islice(rest, _BATCH))]
        yield (all(raws) and _in_bulk(raws)) or _one_by_one(nodes[start : start + _BATCH], raws)


def _in_bulk(raws: list[bytes]) -> Columns | None:
    """Messages that are joined on the wire parse as one, whose repeated fields run on."""
    flat = _FlatNodes.FromString(_SEPARATOR.join([*raws, b""]))
    op_types, inputs, outputs = flat.op_type[:], flat.input[:], flat.output[:]
    try:
        *domains, _ = "".join(flat.domain[:]).split(_END)
    except TypeError:  # protobuf gives bytes for a text that isn't UTF-8
        return None
    *attributes, _ = _BEFORE_ATTRIBUTE.join([b"", *flat.attribute[:]]).split(_BEFORE_ATTRIBUTE + _END_OF_ATTRIBUTES)
    if not len(raws) == len(op_types) == len(domains) == len(attributes) == inputs.count(_END) == outputs.count(_END):
        return None  # a node has no type, or has what looks like the separator
    return Columns(op_types, domains, attributes, outputs, inputs, _END)


def _one_by_one(nodes: Sequence[NodeProto], raws: list[bytes]) -> Columns:
    end = object()
    return Columns(
        [node.op_type for node in nodes],
        [node.domain for node in nodes],
        [serialised_attributes(node) if raw else object() for node, raw in zip(nodes, raws, strict=True)],
        [name for node in nodes for name in (*node.output[:], end)],
        [name for node in nodes for name in (*node.input[:], end)],
        end,
    )


def serialised_attributes(node: NodeProto) -> bytes:
    """Equal for nodes that have the same attributes in the same order."""
    return _BEFORE_ATTRIBUTE.join([b"", *[each.SerializeToString() for each in node.attribute[:]]])


def _flat_message() -> Any:
    """A message with the wire form of a node, in which every field is repeated."""
    file = descriptor_pb2.FileDescriptorProto(name="relsolve_nodes.proto", syntax="proto2")
    message = file.message_type.add(name="Nodes")
    for name in ("op_type", "domain", "input", "output", "attribute"):
        own = message.field.add(name=name, number=NodeProto.DESCRIPTOR.fields_by_name[name].number)
        own.label, own.type = own.LABEL_REPEATED, own.TYPE_BYTES if name == "attribute" else own.TYPE_STRING
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Nodes"))


_FlatNodes = _flat_message()
_SEPARATOR = _FlatNodes(domain=[_END], input=[_END], output=[_END], attribute=[_END_OF_ATTRIBUTES]).SerializeToString()
