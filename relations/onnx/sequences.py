"""Sequences and optionals."""

from collections.abc import Sequence
from typing import Any

from relsolve import (
    Dim,
    DType,
    Iteration,
    Reporter,
    SequenceType,
    Tensor,
    TensorType,
    Type,
    TypeCall,
    Unknown,
    ceildiv,
    if_else,
    iterate,
    shared_shape,
    total,
)
from relsolve.onnx import Subgraph, escapes_loader

from ..rules import layout
from .operands import dtype_of, elements, operator, scalar, size

_MOST_ITEMS = 1024


def _sequence(r: Reporter, given: Type) -> SequenceType:
    if isinstance(given, Unknown):
        r.wait()
    if not isinstance(given, SequenceType):
        r.fail("it is given a sequence of tensors")
    return given


def _any_item(r: Reporter, sequence: SequenceType) -> TensorType:
    if sequence.shape is None:
        return TensorType(sequence.dtype, None)
    return TensorType(sequence.dtype, [r.opaque() if dim is None else dim for dim in sequence.shape])


def _position(r: Reporter, operand: Tensor | None, length: Dim, last: Dim) -> int | None:
    """A position from `-length` to `last`, which is the default. Return it from the front, if it is a constant."""
    index = last if operand is None else scalar(r, operand)
    if index is None:
        r.gap("its position depends on data", on=[operand])
        r.require(last >= 0, "the position is within the sequence")
        return None
    r.require((index >= (0 if operand is None else -length)) & (index <= last), "the position is within the sequence")
    return r.constant(if_else(r.decide(index < 0), index + length, index))


def _plain(tensor: Tensor) -> TensorType:
    return tensor if isinstance(tensor, TensorType) else tensor.like()


@operator("SequenceEmpty")
def sequence_empty(r: Reporter, out: Type, *, dtype: int = 1) -> None:
    r.assign(out, SequenceType.holding(dtype_of(r, dtype), ()))


@operator("SequenceConstruct")
def sequence_construct(r: Reporter, items: Sequence[Tensor], out: Type) -> None:
    r.assign(out, SequenceType.holding(r.same_dtype(*items), map(_plain, items)))


@operator("SequenceInsert")
def sequence_insert(r: Reporter, given: Type, item: Tensor, where: Tensor | None, out: Type) -> None:
    sequence = _sequence(r, given)
    r.assign(TensorType(sequence.dtype, ()), TensorType(item.dtype, ()), "the items have one dtype")
    position, items = _position(r, where, sequence.length, sequence.length), sequence.items
    if items is not None and position is not None and len(items) < _MOST_ITEMS:
        r.assign(out, SequenceType.holding(item.dtype, (*items[:position], _plain(item), *items[position:])))
    else:
        shapes = [item.shape if item.ranked else None, *([] if items == () else [sequence.shape])]
        r.assign(out, SequenceType(item.dtype, shared_shape(shapes), sequence.length + 1))


@operator("SequenceErase")
def sequence_erase(r: Reporter, given: Type, where: Tensor | None, out: Type) -> None:
    sequence = _sequence(r, given)
    position, items = _position(r, where, sequence.length, sequence.length - 1), sequence.items
    if items is not None and position is not None:
        r.assign(out, SequenceType.holding(sequence.dtype, items[:position] + items[position + 1 :]))
    else:
        r.assign(out, SequenceType(sequence.dtype, sequence.shape, sequence.length - 1))


@operator("SequenceAt")
def sequence_at(r: Reporter, given: Type, where: Tensor, out: Tensor) -> None:
    sequence = _sequence(r, given)
    position = _position(r, where, sequence.length, sequence.length - 1)
    if sequence.items and position is not None:
        r.assign(out, sequence.items[position])
        return
    if sequence.shape is None:  # or else what uses the item would choose its rank
        r.gap("the tensors that it picks from may differ in rank", on=[where])
    r.assign(out, _any_item(r, sequence))


@operator("SequenceLength")
def sequence_length(r: Reporter, given: Type, out: Tensor) -> None:
    r.assign(out, TensorType(DType.INT64, (), (given.length,) if isinstance(given, SequenceType) else None))


@operator("ConcatFromSequence")
def concat_from_sequence(r: Reporter, given: Type, out: Tensor, *, axis: int, new_axis: int) -> None:
    sequence = _sequence(r, given)
    r.require(sequence.length >= 1, "the sequence is not empty")
    r.assign(out, concatenated(r, sequence, axis, new_axis=bool(new_axis)))


def concatenated(r: Reporter, sequence: SequenceType, axis: int, *, new_axis: bool) -> TensorType:
    """The items, joined along one of their axes or a new one."""
    shapes = [item.shape for item in sequence.items or () if isinstance(item.shape, tuple)]
    if shapes and len(shapes) == len(sequence.items or ()):
        return TensorType(sequence.dtype, (layout.stack if new_axis else layout.concat)(r, shapes, axis))
    common = sequence.shape
    if common is None or any(dim is None for dim in common):
        r.gap("the tensors that it joins may differ in shape")
    if common is None:
        return TensorType(sequence.dtype, None)
    axis = r.axis(axis, len(common) + new_axis)
    dims: list[Any] = [*common[:axis], 1, *common[axis:]] if new_axis else [*common]
    if dims[axis] is not None:
        dims[axis] *= sequence.length
    return TensorType(sequence.dtype, [r.opaque() if dim is None else dim for dim in dims])


@operator("SplitToSequence")
def split_to_sequence(r: Reporter, x: Tensor, split: Tensor | None, out: Type, *, axis: int, keepdims: int) -> None:
    """A scalar `split` is the length of each piece but the last; a vector has each length."""
    axis = r.axis(axis, x.rank)
    whole = x.shape[axis]
    if (
        split is not None
        and split.rank == 1
        and r.proves(split.shape[0] == 0)
        and escapes_loader(r, "an empty `split`")
    ):
        split = None  # as onnxruntime's kernel reads it
    # By the specification, any `split` keeps the axis. In onnxruntime only a vector does.
    drops_axis = not keepdims and (split is None or split.rank == 0)

    def piece(length: Any) -> Any:
        return layout.replaced(x.shape, axis, *([] if drops_axis else [length]))

    lengths: list[Dim] | None = None
    count: Dim | None = None
    common: Dim | None = None
    if split is None or split.rank == 0:
        chunk = 1 if split is None else size(r, scalar(r, split))
        r.require(chunk >= 1, "the pieces are not empty")
        count, common = r.simplify(ceildiv(whole, chunk)), chunk if r.proves(whole % chunk == 0) else None
        if drops_axis and not r.proves(chunk == 1):
            r.gap("runtimes differ on whether its pieces keep the axis")
            r.assign(out, SequenceType(x.dtype, None, count))
            return
        if (number := r.constant(count)) and number <= _MOST_ITEMS:
            lengths = [*[chunk] * (number - 1), whole - (number - 1) * chunk]
    elif (listed := elements(r, split)) is not None:
        lengths = [size(r, each, at_most=whole) for each in listed]
        r.assert_eq(total(lengths), whole, "the parts add up to the whole")
    if lengths is not None:
        r.assign(out, SequenceType.holding(x.dtype, [TensorType(x.dtype, piece(length)) for length in lengths]))
    else:
        r.assign(out, SequenceType(x.dtype, piece(common), r.opaque() if count is None else count))


@operator("SequenceMap")
def sequence_map(r: Reporter, operands: Sequence[Type], outs: Sequence[Type], *, body: Subgraph) -> None:
    """The body runs on each item of the sequences, beside the operands that are tensors."""
    length = _sequence(r, operands[0]).length
    r.require((body.num_inputs, body.num_outputs) == (len(operands), len(outs)), "its graph has its inputs and outputs")
    for each in operands:
        if isinstance(each, SequenceType):
            r.assert_eq(length, each.length, "the sequences have one length")

    def iteration(inside: Reporter, index: Dim, _: Sequence[Type]) -> Iteration:
        return Iteration(
            True, (), body(*[_any_item(inside, each) if isinstance(each, SequenceType) else each for each in operands])
        )

    for out, part in zip(outs, iterate(r, (), length, True, iteration).gathered or (), strict=False):
        r.assign(out, part)


@operator("Optional")
def optional(r: Reporter, content: Type | None, out: Type, *, type: Type | None = None) -> None:
    held = content or type
    if held is None:
        r.fail("it has an input or a `type`")
    r.assign(out, TypeCall("Optional", [held]))


@operator("OptionalHasElement")
def optional_has_element(r: Reporter, given: Type | None, out: Tensor) -> None:
    is_certain = not isinstance(given, (TypeCall, Unknown))
    r.assign(out, TensorType(DType.BOOL, (), (given is not None,) if is_certain else None))


@operator("OptionalGetElement")
def optional_get_element(r: Reporter, given: Type, out: Type) -> None:
    if isinstance(given, Unknown):
        r.wait()
    r.assign(out, given.args[0] if isinstance(given, TypeCall) and given.name == "Optional" else given)
