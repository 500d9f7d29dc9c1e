"""An operator without a rule. A run on the meta device gives its ranks and dtypes, so that the program can go on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from relsolve.dims import Dim, Expr, Point
from relsolve.torch.live.private import held, tree_leaves, tree_map
from relsolve.torch.live.tensors import DTYPES, Tensors
from relsolve.torch.live.values import Use
from relsolve.types import DType, Reason, TensorType, Type
from relsolve.types.base import leaves

_USUAL_SIZES = (2, 64, 1)


def by_example(use: Use, tensors: Tensors) -> Sequence[Type]:
    """Its dims are opaque, unless those of the arguments are all constants."""
    run, operator = tensors.run, use.operator
    reporter = run.solver.reporter(operator.name, use.span)
    reporter.gap(Reason.UNKNOWN_OPERATOR)
    if operator.written and not operator.gives_view and "out" not in use.given:
        return [use.operands[0].stated.like()][: len(operator.returns)]
    if operator.returns in ((), ("bool",)):
        return [TensorType(DType.BOOL, ()) for _ in operator.returns]
    is_symbolic = any(isinstance(each, Expr) for each in leaves(tuple(use.arguments.values())))
    if not is_symbolic or set(operator.returns) == {"Tensor"}:  # or how many it gives may depend on sizes
        for usual in _USUAL_SIZES:
            if results := _on_meta(use, tensors, run.paths.witness(usual) or {}, usual):
                shapes = [[reporter.opaque(on=()) if is_symbolic else n for n in each.shape] for each in results]
                return [TensorType(DTYPES[each.dtype], shape) for each, shape in zip(results, shapes, strict=True)]
    run.lose(Reason.UNKNOWN_OPERATOR, operator.name)


def _on_meta(use: Use, tensors: Tensors, sizes: Mapping[str, int], usual: int) -> list[Any]:
    """Nothing, if it doesn't run."""

    def size(dim: Dim) -> int:
        symbols = dim.symbols if isinstance(dim, Expr) else ()
        return Point({each.name: sizes.get(each.name, usual) for each in symbols}).value(dim)

    def example(item: Any) -> Any:
        if isinstance(item, torch.Tensor):
            return torch.empty(list(map(size, tensors.known(item).shape)), dtype=item.dtype, device="meta")
        return size(held(item)) if isinstance(item, torch.SymInt) else size(item) if type(item) is Expr else item

    try:
        device = {"device": torch.device("meta")} if "device" in use.operator.parameters else {}
        results = tree_leaves(use.operator.function(**tree_map(example, use.given) | device))
    except Exception:
        return []
    return results if all(isinstance(each, torch.Tensor) and each.dtype in DTYPES for each in results) else []
