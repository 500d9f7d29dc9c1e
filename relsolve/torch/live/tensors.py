"""Tensors that have a type and no elements, and what is known of the real ones that they meet."""

from __future__ import annotations

import math
import operator
import weakref
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import torch

from relsolve.dims import product
from relsolve.torch import layouts
from relsolve.torch.layouts import CONTIGUOUS, UNKNOWN, Layout
from relsolve.torch.live.numbers import Size, integer
from relsolve.torch.live.private import SYMBOLIC, Hollow, Node, unintercepted
from relsolve.torch.live.run import Run
from relsolve.torch.live.signals import Restart
from relsolve.torch.live.values import Allocation, Value
from relsolve.types import DType, Shape, Span, TensorType

TORCH_DTYPES = {each: getattr(torch, each.value) for each in DType if isinstance(getattr(torch, each, 0), torch.dtype)}
DTYPES = {theirs: ours for ours, theirs in TORCH_DTYPES.items()}

_MOST_INTEGERS = 1024  # that are read from a real tensor
_MOST_FLOATS = 8


class ShapeTensor(Hollow):
    """It answers in Python what torch would answer from sizes and strides that it doesn't have."""

    known: Value
    born: int  # the number of its first value
    owner: Tensors

    @property
    def dims(self) -> Shape:
        return self.known.shape

    @property
    def shape(self) -> Any:
        run = self.owner.run
        return torch.Size([dim if type(dim) is int else integer(dim, run) for dim in self.dims])

    @property
    def data(self) -> Any:
        return self.detach()

    @data.setter
    def data(self, other: Any) -> None:
        self.owner.become(self, self.owner.known(other))

    def size(self, dim: Any = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def numel(self) -> Any:
        return integer(product(self.dims), self.owner.run)

    nelement = numel

    def __len__(self) -> int:
        return operator.index(self.shape[0]) if self.dims else len(torch.empty(()))

    def stride(self, dim: Any = None) -> Any:
        run, layout = self.owner.run, layouts.strided(self.dims, self.known.layout)
        is_exact = layout and all(run.proves(size >= 2) for size in self.dims[1:])
        strides = layout.strides if layout and is_exact else [run.opaque("stride") for _ in self.dims]
        numbers = tuple([integer(each, run) for each in strides])
        return numbers if dim is None else numbers[dim]

    def storage_offset(self) -> Any:
        return integer(self.owner.run.opaque("storage_offset"), self.owner.run)

    def is_contiguous(self, memory_format: Any = torch.contiguous_format) -> bool:
        run, layout = self.owner.run, layouts.strided(self.dims, self.known.layout)
        if layout is None or memory_format is not torch.contiguous_format:
            return run.decide(run.opaque("is_contiguous") >= 1)
        return run.decide(layouts.is_contiguous(self.dims, layout))

    def contiguous(self, memory_format: Any = torch.contiguous_format) -> Any:
        if self.known.layout is CONTIGUOUS and memory_format is torch.contiguous_format:
            return self
        return torch.ops.aten.contiguous.default(self, memory_format=memory_format)

    def __getitem__(self, index: Any) -> Any:
        tensor, index = self._selected(index)
        return Hollow.__getitem__(tensor, index)

    def __setitem__(self, index: Any, value: Any) -> None:
        tensor, index = self._selected(index)
        Hollow.__setitem__(tensor, index, self.new_full((), value) if isinstance(value, SYMBOLIC) else value)

    def _selected(self, index: Any) -> tuple[Any, Any]:
        """Integers are applied first: torch takes no symbolic one, and would branch on whether the others fit."""
        items = index if type(index) is tuple else (index,)
        if not any(type(each) in (int, Size, ShapeTensor, list) or _has_tensor_bound(each) for each in items):
            return self, index
        items = tuple([_as_index(each) for each in items])
        spans = [_axes_indexed(each) for each in items]
        tensor, axis, rest = self, 0, []
        for item, span in zip(items, spans, strict=True):
            if type(item) in (int, Size):
                tensor = tensor.select(axis, item)
            else:
                rest.append(item)
                axis += len(self.dims) - sum(spans) if item is Ellipsis else span
        return tensor, tuple(rest)

    def __index__(self) -> int:
        return operator.index(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def tolist(self) -> Any:
        return [each.tolist() for each in self.unbind()] if self.dims else self.item()

    def __iter__(self) -> Iterator[Any]:
        return iter(tuple(self.unbind()))

    def new_tensor(self, data: Any, dtype: Any = None, **options: Any) -> Any:
        return torch.tensor(data, dtype=dtype or self.dtype)

    def _elements(self, *_: Any, **__: Any) -> Any:
        self.owner.run.lose("it reads a tensor's memory")

    numpy = __array__ = data_ptr = untyped_storage = storage = __dlpack__ = __reduce_ex__ = _elements

    def __deepcopy__(self, memo: Any) -> Any:
        return self.clone()

    def __repr__(self) -> str:
        return f"tensor({self.known.stated})"

    def __format__(self, specification: str) -> str:
        return repr(self)


def _has_tensor_bound(item: Any) -> bool:
    return type(item) is slice and ShapeTensor in (type(item.start), type(item.stop))


def _as_index(item: Any) -> Any:
    if _has_tensor_bound(item):
        return slice(_as_index(item.start), _as_index(item.stop), item.step)
    if type(item) is list and any(type(each) is Size for each in item):
        return torch.tensor(item)
    is_integer = type(item) is ShapeTensor and not item.dims and item.dtype not in (torch.bool, torch.uint8)
    return item.item() if is_integer else item


def _axes_indexed(item: Any) -> int:
    if isinstance(item, torch.Tensor) and item.dtype in (torch.bool, torch.uint8):
        return int(item.dim())
    return int(not (item is None or item is Ellipsis or type(item) is bool))


class Made(NamedTuple):
    """An operator's use, for tracing a dim back."""

    operator: str
    span: Span
    inputs: Sequence[Value]
    outputs: Sequence[Value]


class Tensors:
    """The tensors of one run. They claim to be on `device`."""

    def __init__(self, run: Run, device: Any) -> None:
        self.run, self.device = run, device
        self.count = 0
        self.log: list[Made] = []
        self.real: dict[int, tuple[Any, Value]] = {}  # each is kept, so that no other takes its identity
        self._made: list[weakref.ref[Any]] = []
        self._models: dict[Hashable, Any] = {}  # a tensor of each type, which the program never sees

    def value(self, stated: TensorType, layout: Layout, allocations: tuple[Allocation, ...] = ()) -> Value:
        """A new one."""
        self.count += 1
        return Value(self.count, stated, layout, allocations)

    def tensor(self, known: Value) -> Any:
        """A tensor to hand to the program."""
        key = known.stated, torch.is_inference_mode_enabled()
        if (model := self._models.get(key)) is None:
            sizes = [dim if type(dim) is int else Size(Node(dim, self.run)) for dim in known.shape]
            model = self._models[key] = ShapeTensor.make(sizes, TORCH_DTYPES[known.stated.dtype], self.device)  # type: ignore[index]
        tensor = model.twin()
        tensor.known, tensor.born, tensor.owner = known, known.number, self
        self._made.append(weakref.ref(tensor))
        return tensor

    def become(self, target: Any, known: Value) -> None:
        """Change a tensor's shape in place, which only the call that made it can undo by running again."""
        if type(target) is not ShapeTensor or target.born <= self.run.call.start:
            if type(target) is ShapeTensor and self.run.unprepare():
                self.run.stop(Restart())
            self.run.lose("it changes the shape of a tensor in place")
        torch.Tensor.data.__set__(target, self.tensor(known))
        target.known = known

    @property
    def are_kept(self) -> bool:
        """Whether anything still holds one of them."""
        return any(each() is not None for each in self._made)

    def known(self, tensor: Any) -> Value:
        """What is known of any tensor."""
        if type(tensor) is ShapeTensor and tensor.owner is self:
            return tensor.known
        if (found := self.real.get(id(tensor))) is None:
            if isinstance(tensor, Hollow):
                self.run.lose("a cache holds a tensor from an earlier run of relsolve")
            if tensor.dtype not in DTYPES or tensor.layout is not torch.strided or tensor.is_nested:
                self.run.lose(f"tensors of {tensor.dtype} and {tensor.layout} are not followed")
            # A real tensor is as old as the run, so any write comes after it.
            known = Value(0, _type_of(tensor), CONTIGUOUS if tensor.is_contiguous() else UNKNOWN)
            found = self.real[id(tensor)] = tensor, known
        return found[1]


def _type_of(tensor: Any) -> TensorType:
    """With the elements that may decide a size. Those of a parameter are for training to change."""
    dtype, shape = DTYPES[tensor.dtype], tuple(tensor.shape)
    count = math.prod(shape)
    if tensor.is_meta or not count or (dtype.kind == "float" and (count > _MOST_FLOATS or tensor.requires_grad)):
        return TensorType(dtype, shape)
    with unintercepted():
        if dtype.kind in ("int", "bool") and count <= _MOST_INTEGERS:
            return TensorType(dtype, shape, tuple(tensor.reshape(-1).tolist()))
        if dtype.kind == "int":
            return TensorType(dtype, shape, None, (tensor.min().item(), tensor.max().item()))
        if dtype in (DType.FLOAT32, DType.FLOAT64) and tensor.isfinite().all():
            return TensorType(dtype, shape, tuple(tensor.reshape(-1).tolist()))
    return TensorType(dtype, shape)
