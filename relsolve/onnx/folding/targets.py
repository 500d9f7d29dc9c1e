"""Saying a Reshape's target with constants: sizes, 0 to copy a dim, and -1 for what is left."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from relsolve.dims import Condition, Dim, same


def constant_target(
    before: Sequence[Dim],
    stated: Sequence[Dim | None],
    after: Sequence[Dim],
    proves: Callable[[Condition], bool],
    *,
    allowzero: bool,
) -> list[int] | None:
    """A target that, without `allowzero`, gives `after` on every run on which `stated` does, empty tensors included.

    `before` is the input's shape, or `()` if that is unknown.
    """
    target = []
    for axis, (given, dim) in enumerate(zip(stated, after, strict=True)):
        is_copy = axis < len(before) and (same(dim, before[axis]) or same(given, before[axis]))
        target.append(dim if isinstance(dim, int) and dim > 0 else 0 if is_copy else -1)
    if -1 not in target:
        return target
    # Beside a dim of 0, the number of elements says nothing of another.
    has_elements = [dim >= 1 for dim, size in zip(after, target, strict=True) if not size]
    if allowzero:  # onnxruntime then runs a -1 beside a 0, though the contract rules that out
        is_clear = all(each is True for each in has_elements)
    else:
        is_clear = same(stated[target.index(-1)], -1) or all(map(proves, has_elements))
    return target if is_clear and target.count(-1) == 1 else None
