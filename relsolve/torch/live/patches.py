"""The parts of torch that are replaced while a program is analysed. Other threads get the originals' behaviour."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial, wraps
from typing import Any

import torch

from relsolve.torch.layouts import CONTIGUOUS, UNKNOWN
from relsolve.torch.live.layers import Layers
from relsolve.torch.live.numbers import dim_of, integer, real
from relsolve.torch.live.private import SYMBOLIC, held, is_compiler_loaded, tree_leaves, tree_map, unintercepted
from relsolve.torch.live.tensors import ShapeTensor

_ONE_AT_A_TIME = threading.RLock()


@contextmanager
def patched(layers: Layers) -> Iterator[None]:
    """Everything is put back afterwards."""
    thread = threading.get_ident()

    def replace(owner: Any, name: str, stand_in: Callable[..., Any]) -> None:
        original = getattr(owner, name)

        @wraps(original)
        def either(*args: Any, **kwargs: Any) -> Any:
            if threading.get_ident() == thread:
                return stand_in(layers, original, *args, **kwargs)
            return original(*args, **kwargs)

        stack.callback(
            partial(setattr, owner, name, original) if name in vars(owner) else partial(delattr, owner, name)
        )
        setattr(owner, name, either)

    with _ONE_AT_A_TIME, ExitStack() as stack, warnings.catch_warnings(action="ignore"):
        replace(torch.nn.Module, "__call__", _call)
        replace(torch.Tensor, "item", _item)
        replace(torch, "tensor", _tensor)
        replace(torch, "as_tensor", _tensor)
        replace(torch, "cond", _cond)
        replace(torch, "while_loop", _while_loop)
        replace(torch.nn.parameter.UninitializedTensorMixin, "materialize", _materialize)
        # The fused attention layers, which check less and need real tensors.
        replace(torch.backends.mha, "get_fastpath_enabled", lambda *_: False)
        replace(torch.nn.MultiheadAttention, "forward", _attention)
        if is_compiler_loaded():
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        yield


def _call(layers: Layers, original: Callable[..., Any], module: Any, /, *args: Any, **kwargs: Any) -> Any:
    if module is layers.root:
        return original(module, *args, **kwargs)
    return layers.call(module, original, args, kwargs)


def _attention(layers: Layers, original: Callable[..., Any], module: Any, /, *args: Any, **kwargs: Any) -> Any:
    """A real run may take the fused kernel, whose result is contiguous, where this one gives a transpose."""
    output, weights = original(module, *args, **kwargs)
    if module.batch_first and not module.training:
        output.known.layout = UNKNOWN
    return output, weights


def _item(layers: Layers, _: Any, tensor: Any, /) -> Any:
    """A symbolic number comes back through C++ as one of torch's own, which Python can't compute with."""
    number = torch.ops.aten.item.default(tensor)
    if isinstance(number, (torch.SymInt, torch.SymFloat)):
        return (integer if isinstance(number, torch.SymInt) else real)(held(number), layers.run)
    return number


def _tensor(layers: Layers, original: Callable[..., Any], /, data: Any, *args: Any, **kwargs: Any) -> Any:
    """One from symbolic numbers, which torch would ask the values of."""
    leaves = tree_leaves(tuple(data) if isinstance(data, torch.Size) else data)
    if not any(isinstance(each, (*SYMBOLIC, ShapeTensor)) for each in leaves):
        return original(data, *args, **kwargs | {"device": "cpu"})
    dtype = args[0] if args else kwargs.get("dtype")
    stacked = _stacked(data)
    return stacked.to(dtype) if dtype else stacked.clone()


def _stacked(data: Any) -> Any:
    if isinstance(data, (list, tuple)):
        return torch.stack(list(map(_stacked, data)))
    if isinstance(data, torch.Tensor):
        return data
    dtype = torch.bool if type(data) is bool else None if dim_of(data) is None else torch.int64
    return torch.scalar_tensor(data, dtype=dtype)


def _materialize(layers: Layers, original: Callable[..., Any], /, tensor: Any, shape: Sequence[Any]) -> None:
    """The weights of a lazy module, which is a copy of the user's."""
    sizes = list(map(int, shape))
    with unintercepted():
        original(tensor, sizes)


def _cond(layers: Layers, _: Any, /, pred: Any, true_fn: Any, false_fn: Any, operands: Sequence[Any] = ()) -> Any:
    return (true_fn if pred else false_fn)(*operands)


def _while_loop(layers: Layers, _: Any, /, cond_fn: Any, body_fn: Any, carried_inputs: Sequence[Any]) -> Any:
    """The first iteration as it is, and then one that stands for all the others. Torch wants each to keep the types."""
    tensors, run = layers.tensors, layers.run

    def forgotten(item: Any) -> Any:
        if not isinstance(item, torch.Tensor):
            run.lose("its loop carries something other than tensors", "while_loop")
        return tensors.tensor(tensors.value(tensors.known(item).stated.like(), CONTIGUOUS))

    def types(items: Any) -> Any:
        return [run.solver.resolve(layers.type_of(each)) for each in tree_leaves(items)]

    if not cond_fn(*carried_inputs):
        return carried_inputs
    carried = tree_map(forgotten, tuple(body_fn(*carried_inputs)))
    if cond_fn(*carried) and types(body_fn(*carried)) != types(carried):
        run.lose("its loop changes the types that it carries", "while_loop")
    return carried
