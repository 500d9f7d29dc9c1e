"""Holding the `aten` dialect against torch itself, one call of an operator at a time."""

import contextlib
import re
from functools import partial
from typing import NamedTuple

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from relsolve import DType, Solver, TensorType, all_of, evaluate, symbol
from relsolve.dims.expr import HAS_OPAQUE, flags_of
from relsolve.torch.calls import Uncounted, Undecided, call
from relsolve.types.dtypes import SPELLINGS

N = symbol("n")
CONSTANTS = {
    "stride",
    "dilation",
    "output_padding",
    "step",
    "sections",
}  # torch lets them vary, and the dialect doesn't
MOST_VALUES = 64
MOST_ELEMENTS = 100_000


class Call(NamedTuple):
    """An overload, with arguments by schema name. A size to vary is `N`, and a tensor that has one is `Resizable`."""

    overload: object
    arguments: dict

    @property
    def name(self):
        return self.overload._schema.name.removeprefix("aten::")

    def __str__(self):
        return (
            f"{self.name}({', '.join(f'{key}={tree_map(_described, value)}' for key, value in self.arguments.items())})"
        )


class Resizable:
    """A tensor whose `axes` have the size `N`."""

    def __init__(self, tensor, axes):
        self.tensor, self.axes = tensor, axes
        self.shape = [N if axis in axes else size for axis, size in enumerate(tensor.shape)]

    def at(self, size):
        tensor = self.tensor
        for axis in self.axes:
            tensor = tensor.index_select(axis, torch.arange(size) % tensor.shape[axis])
        return tensor


class _Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    @classmethod
    def _should_skip_dynamo(cls):
        return False  # or torch would spend seconds importing it

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        named = dict(zip([each.name for each in func._schema.arguments], args, strict=False)) | (kwargs or {})
        if all(map(_is_plain, tree_leaves(named))):
            self.calls.append(Call(func, tree_map(_copied, named)))
        return func(*args, **(kwargs or {}))


def _is_plain(value):
    if not isinstance(value, torch.Tensor):
        return True
    is_dense = value.layout == torch.strided and not value.is_nested and value.device.type == "cpu"
    return is_dense and _dtype(value.dtype) is not None and value.numel() <= MOST_ELEMENTS


def _copied(value):
    return value.clone(memory_format=torch.contiguous_format) if isinstance(value, torch.Tensor) else value


def _dtype(dtype):
    return SPELLINGS.get(str(dtype).removeprefix("torch."))


def calls_of(function, *args, **kwargs):
    """The operators that a function calls, composite ones whole, up to the one that raises if any does."""
    with torch.inference_mode():
        args, kwargs = tree_map(lambda each: _copied(each) if _is_plain(each) else each, (args, kwargs))
        with _Recorder() as recorder, contextlib.suppress(Exception):
            function(*args, **kwargs)
    return recorder.calls


def _described(value):
    if isinstance(value, Resizable):
        return TensorType(_dtype(value.tensor.dtype), value.shape)
    if isinstance(value, torch.Tensor):
        dtype = _dtype(value.dtype)
        is_followed = (dtype.is_integer or dtype is DType.BOOL) and 0 < value.numel() <= MOST_VALUES
        return TensorType(dtype, tuple(value.shape), tuple(value.flatten().tolist()) if is_followed else None)
    return _dtype(value) if isinstance(value, torch.dtype) else value


def _run(example, size):
    """The results at a size, or the exception."""

    def concrete(value):
        return value.at(size) if isinstance(value, Resizable) else size if value is N else _copied(value)

    with torch.inference_mode():
        try:
            results = example.overload(**tree_map(concrete, example.arguments))
        except (RuntimeError, ValueError, IndexError, TypeError) as error:
            return error
    return [] if results is None else tree_leaves(results)


class _Inference:
    def __init__(self, example, assume=()):
        self.solver = solver = Solver(assume)
        self.results = call(solver, example.name, tree_map(_described, example.arguments), "")
        self.ok = solver.solve()
        self.has_gap = bool(solver.gaps) or any(each.flags & HAS_OPAQUE for each in solver.root.requirements)
        self.contract = self.ok and all_of([each.condition for each in solver.requirements])


def _inference_at(example, general, size):
    """If the kind of result depends on the size, ask again as a front end would."""
    if isinstance(general.results, Undecided):
        return _Inference(example, [size == N])
    if isinstance(general.results, Uncounted) and evaluate(general.contract, {"n": size}):
        return _Inference(example, [general.results.length == evaluate(general.results.length, {"n": size})])
    return general


def faults(example, tally, sizes=(0,)):
    """How the dialect differs from torch on a call, at each size of `N`: pairs of a kind and a text."""
    general = _Inference(example)
    if general.results is None:
        tally[f"no rule: {example.name}"] += 1
        return
    for size in sizes:
        actual = _run(example, size)
        if isinstance(actual, NotImplementedError):  # no kernel for this dtype
            continue
        inferred, where = _inference_at(example, general, size), {"n": size}
        admitted, runs = evaluate(inferred.contract, where), isinstance(actual, list)
        tally["runs" if runs else "raises"] += 1
        if runs and not admitted:
            yield (
                "shut out",
                f"{example} at n={size}: {[each.message for each in inferred.solver.diagnostics] or inferred.contract}",
            )
        elif runs:
            if difference := _difference(inferred, actual, where, tally):
                yield "wrong", f"{example} at n={size}: {difference}"
        elif admitted and inferred.has_gap:
            tally["raises within a gap"] += 1
        elif admitted:
            yield "let in", f"{example} at n={size}: {str(actual).splitlines()[0]}"


def _difference(inferred, actual, where, tally):
    stated = inferred.solver.resolve(inferred.results) if type(inferred.results) is tuple else [None]
    if not all(isinstance(each, TensorType) for each in stated):
        tally["runs, with no type"] += 1
        return None
    if len(stated) != len(actual):
        return f"{len(stated)} results, not {len(actual)}"
    for claimed, result in zip(stated, actual, strict=True):
        if not isinstance(result, torch.Tensor):
            result = torch.tensor(result, dtype={float: torch.float64, complex: torch.complex128}.get(type(result)))
        if not _fits(claimed, result, where):
            return f"{claimed} {claimed.values or claimed.extent or ''}, not {_described(result)}"
    return None


def _fits(claimed, result, where):
    def agree(formulas, numbers):
        pairs = zip(formulas, numbers, strict=True)
        return len(formulas) == len(numbers) and all(
            not _is_closed(formula) or evaluate(formula, where) == number for formula, number in pairs
        )

    if isinstance(claimed.dtype, DType) and claimed.dtype is not _dtype(result.dtype):
        return False
    if not agree(claimed.shape, result.shape):
        return False
    if claimed.values is not None:
        return agree(claimed.values, result.flatten().tolist())
    return not claimed.extent or not result.numel() or agree(claimed.extent, [result.min().item(), result.max().item()])


def _is_closed(formula):
    return isinstance(formula, int) or (hasattr(formula, "symbols") and not flags_of(formula) & HAS_OPAQUE)


def generalised(example, choose):
    """The call with a size made `N`, wherever it occurs or on one axis alone; each with the sizes to try."""
    sized = set(re.findall(r"SymInt\S* (\w+)", str(example.overload._schema))) - CONSTANTS
    leaves = tree_leaves(example.arguments)
    axes = [(each, axis) for each in leaves if isinstance(each, torch.Tensor) for axis in range(each.dim())]
    numbers = [each for name in sorted(sized) for each in tree_leaves(example.arguments.get(name)) if type(each) is int]
    sizes = sorted({size for size in [each.shape[axis] for each, axis in axes] + numbers if 0 < size <= 64})

    def tried(size):
        return sorted({0, 1, 2, 3, size - 1, size, size + 1, 2 * size})

    def everywhere(name, value):
        if isinstance(value, torch.Tensor) and size in value.shape:
            return Resizable(value, [axis for axis, each in enumerate(value.shape) if each == size])
        return N if name in sized and type(value) is int and value == size else value

    if sizes:
        size = choose(sizes)
        named = {name: tree_map(partial(everywhere, name), value) for name, value in example.arguments.items()}
        yield Call(example.overload, named), tried(size)
    if axes := [(each, axis) for each, axis in axes if 0 < each.shape[axis] <= 64]:
        tensor, axis = choose(axes)
        named = tree_map(lambda each: Resizable(each, [axis]) if each is tensor else each, example.arguments)
        yield Call(example.overload, named), tried(tensor.shape[axis])


def retyped(example, choose):
    """The call with one tensor in another dtype."""
    if tensors := [each for each in tree_leaves(example.arguments) if isinstance(each, torch.Tensor)]:
        tensor, dtype = choose(tensors), choose([torch.bool, torch.int32, torch.bfloat16, torch.float64])
        yield Call(
            example.overload, tree_map(lambda each: each.to(dtype) if each is tensor else each, example.arguments)
        )


def core_operators():
    """The names of Core ATen's operators."""
    schemas = [each for each in torch._C._jit_get_all_schemas() if each.name.startswith("aten::")]
    named = [(each.name.removeprefix("aten::"), each.overload_name or "default") for each in schemas]
    return sorted({name for name, form in named if torch.Tag.core in getattr(getattr(torch.ops.aten, name), form).tags})
