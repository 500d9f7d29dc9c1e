"""What is known of the values of one graph: their elements, and which of them are equal."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from relsolve.dims import Cond, Expr
from relsolve.onnx.folding.evaluation import OPERATORS, Array, evaluate, is_storable
from relsolve.onnx.graphs import Frame
from relsolve.onnx.scopes import Ranked, graph_of, tensor_type
from relsolve.types import Type

MEASURES = ("Shape", "Size")
_MOST_BYTES = 1 << 28  # evaluated in one pass over a graph; the next pass goes on from there
_INTEGRAL = (int, bool, Expr, Cond)
_RANDOM = ("Bernoulli", "Dropout", "Multinomial", "Random")  # how such operators' names begin


class Stated(NamedTuple):
    """What a type says: `elements` if it has all those of an integer or boolean tensor, `array` if they are fixed."""

    type: Ranked | None
    elements: Sequence[Any] | None = None
    array: Array | None = None


def _stated(known: Ranked | None) -> Stated:
    if not known or known.values is None or not all(isinstance(each, _INTEGRAL) for each in known.values):
        return Stated(known)
    least, most = known.dtype.limits if known.dtype.is_integer else (0, 1)
    if is_storable(known) and all(isinstance(each, int) and least <= each <= most for each in known.values):
        return Stated(known, known.values, np.array(known.values, known.dtype.value).reshape(known.shape))
    return Stated(known, known.values)


class Values:
    """A value that no data feed has a number, which it shares with those that are equal to it on every run."""

    def __init__(self, frame: Frame, outer: Values | None) -> None:
        self._frame, self._outer = frame, outer
        self._stated: dict[Type, Stated] = {}
        self._arrays: dict[str, Array] = {}
        self._room = _MOST_BYTES
        self._numbers: dict[str, Hashable] = {"": ""}
        self._computations: dict[Hashable, int] = {}
        self._stored: dict[str, TensorProto | NodeProto] = {}
        self.sized: set[str] = set()  # the numbered values that a size feeds
        defaults = set(frame.inference.inputs if outer is None else [info.name for info in graph_of(frame).input])
        self._stored |= {tensor.name: tensor for tensor in graph_of(frame).initializer if tensor.name not in defaults}

    def stated(self, name: str) -> Stated:
        given = self._frame.types[name]
        stated = self._stated.get(given)
        if stated is None:
            stated = self._stated[given] = _stated(tensor_type(self._frame, name))
        return stated

    def type(self, name: str) -> Ranked | None:
        return self.stated(name).type

    def store(self, name: str, constant: NodeProto) -> None:
        self._stored[name] = constant

    def is_stored(self, name: str) -> bool:
        return name in self._stored or bool(self._outer and self._is_outer(name) and self._outer.is_stored(name))

    def _is_outer(self, name: str) -> bool:
        return name not in self._frame.types

    def array(self, name: str) -> Array | None:
        """A value that is the same on every run. Of stored tensors, only those that inference reads are read."""
        if name not in self._arrays:
            if self._outer and self._is_outer(name):
                return self._outer.array(name)
            if (array := self._read(name)) is None:
                return None
            self._arrays[name] = array
        return self._arrays[name]

    def _read(self, name: str) -> Array | None:
        known, elements, array = self.stated(name)
        if elements is not None or not known or known.values is None or not is_storable(known):
            return array
        # Types don't tell 0.0 from -0.0, so floats come from the file.
        stored = self._stored.get(name)
        held = helper.get_attribute_value(stored.attribute[0]) if isinstance(stored, NodeProto) else stored
        if isinstance(held, TensorProto):
            return None if held.external_data else numpy_helper.to_array(held)
        return np.array(held, known.dtype.value) if isinstance(held, (float, list)) else None

    def evaluate(self, node: NodeProto, inputs: Sequence[str], output: str) -> bool:
        """Work out a standard node's output from its inputs; false if that can't be done."""
        if node.op_type not in OPERATORS or self._room < 0 or any(name and self.array(name) is None for name in inputs):
            return False
        known = self.type(output)
        arrays = [self.array(name) if name else None for name in inputs]
        if not known or not is_storable(known) or (array := evaluate(node, arrays, known)) is None:
            return False
        self._arrays[output] = array
        self._room -= array.nbytes
        return True

    def number(self, name: str) -> Hashable:
        """`None` if data feed the value."""
        if name not in self._numbers:
            number: Hashable = None
            known, elements, _ = self.stated(name)
            if known and elements is not None:
                number = known.type
            elif (array := self.array(name)) is not None:
                number = (array.dtype, array.shape, array.tobytes())
            elif self.is_stored(name):
                number = name
            self._numbers[name] = number
        return self._numbers[name]

    def equate(self, name: str, other: str) -> None:
        self._numbers[name] = self.number(other)

    def is_free_of_data(self, op_type: str, inputs: Sequence[str]) -> bool:
        """Whether a standard operator gives the same on all runs that have the same sizes."""
        return op_type in MEASURES or (None not in map(self.number, inputs) and not op_type.startswith(_RANDOM))

    def compute(self, node: NodeProto, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        """Number the outputs of a node that is free of data."""
        operands = [self.number(name) or name for name in inputs]
        if node.op_type in MEASURES or not self.sized.isdisjoint(inputs):
            self.sized.update(outputs)
        attributes = tuple([each.SerializeToString() for each in node.attribute])
        key = (node.op_type, attributes, tuple(map(bool, outputs)), *operands)
        computation = self._computations.setdefault(key, len(self._computations))
        for position, name in enumerate(outputs):
            if name and self.number(name) is None:
                self._numbers[name] = (computation, position)
