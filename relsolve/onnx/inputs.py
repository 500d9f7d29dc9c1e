"""The types of a model's inputs."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from onnx import TensorShapeProto, ValueInfoProto

from relsolve.dims import Dim
from relsolve.errors import InputError
from relsolve.frontend.graph import Graph
from relsolve.onnx.protos import is_blank, label_of, layers, read_type
from relsolve.types import Type


class Inputs:
    """Reads the declared types, and keeps the dims that had no name with the one that each was given."""

    def __init__(self, graph: Graph, infos: Sequence[ValueInfoProto]) -> None:
        self._labels, solver = graph.labels, graph.solver
        self.unnamed: list[tuple[TensorShapeProto.Dimension, str]] = []
        self.types: dict[str, Type] = {}
        keys = [info.type.SerializeToString() for info in infos]
        for info in dict(zip(keys, infos, strict=True)).values():
            self._labels.written.update(
                [dim.dim_param for each in layers(info.type) for dim in each.tensor_type.shape.dim]
            )
        by_proto: dict[bytes, Type] = {}
        for key, info in zip(keys, infos, strict=True):
            if not isinstance(info.name, str):
                raise InputError(f"input {info.name!r} has a name that is not UTF-8")
            known = by_proto.get(key)
            if known is None:
                before = len(self.unnamed), len(solver.opaque_causes)
                known = read_type(info.type, partial(self._read_dim, info.name), solver.fresh_opaque)
                if not known.flags and before == (len(self.unnamed), len(solver.opaque_causes)):
                    by_proto[key] = known
            self.types[info.name] = known

    def _read_dim(self, owner: str, axis: int, dim: TensorShapeProto.Dimension) -> Dim:
        if not isinstance(dim.dim_param, str):
            raise InputError(f"input {owner!r} has a dim whose name is not UTF-8")
        if not is_blank(dim):
            return self._labels.of_input(owner, axis, label_of(dim))
        named = self._labels.of_input(owner, axis, None)
        self.unnamed.append((dim, getattr(named, "name", "")))
        return named
