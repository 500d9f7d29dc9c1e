"""Holding the layouts that are followed against the strides that torch gives."""

import torch
from torch.utils._pytree import tree_leaves, tree_map

from relsolve import find_relation
from relsolve.torch import layouts, strides
from relsolve.torch.live.private import described


def _shuffled(value, choose):
    """The same elements, with the axes in another order in memory."""
    if not isinstance(value, torch.Tensor):
        return value
    order = choose.sample(range(value.dim()), value.dim())
    return value.permute(order).contiguous().permute([order.index(axis) for axis in range(value.dim())])


def _layout(tensor):
    order = sorted(range(tensor.dim()), key=lambda axis: -tensor.stride(axis))
    return layouts.plainest(tuple(tensor.shape), layouts.Strided(tuple(order), tensor.stride()))


def layout_faults(example, tally, choose):
    """Each result whose strides are not the stated ones, with the operands as they are and shuffled."""
    operator = described(example.overload)
    if not operator.written and find_relation(f"aten.{example.name}"):
        for given in (example.arguments, tree_map(lambda each: _shuffled(each, choose), example.arguments)):
            yield from _faults(example, operator, given, tally)


def _faults(example, operator, given, tally):
    tensors = [each for each in tree_leaves(given) if isinstance(each, torch.Tensor)]
    try:
        results = tree_leaves(example.overload(**given))
    except (RuntimeError, ValueError, IndexError, TypeError):
        return
    if not all(isinstance(each, torch.Tensor) and each.layout == torch.strided for each in results):
        return
    arguments = {name: tuple(each) if type(each) is list else each for name, each in given.items() if each is not None}
    operands, shapes = [(tuple(each.shape), _layout(each)) for each in tensors], [tuple(each.shape) for each in results]
    found = strides.layouts_of(operator.kind, operands, arguments, shapes)
    for layout, shape, result in zip(found, shapes, results, strict=True):
        stated = layouts.strided(shape, layout)
        tally["stated" if stated else "unknown"] += 1
        rows = zip(shape, stated.strides, result.stride(), strict=True) if stated and result.numel() else ()
        if any(size > 1 and ours != theirs for size, ours, theirs in rows):
            given_strides = [each.stride() for each in tensors]
            yield "wrong layout", f"{example} on strides {given_strides}: {stated.strides}, not {result.stride()}"
