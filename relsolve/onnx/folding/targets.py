"""Saying a Reshape's target with constants: sizes, 0 to copy a dim, and -1 for what is left."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from relsolve.dims import Condition, Dim, same


def constant_target(
    before: Sequence[Dim], stated: Sequence[Dim | None], after: Sequence[Dim], proves: Callable[[Condition], bool]
) -> list[int] | None:
    """A target that gives `after` on every run on which `stated` does, empty tensors included. `before` may be `()`."""
    target = []
    for axis, (given, dim) in enumerate(zip(stated, after, strict=True)):
        if isinstance(dim, int) and dim > 0:
            target.append(dim)
        elif axis < len(before) and (same(dim, before[axis]) or same(given, before[axis])):
            target.append(0)
        else:
            target.append(-1)
    left = [axis for axis, size in enumerate(target) if size == -1]
    if len(left) > 1:
        return None
    # Beside a dim of 0, the number of elements says nothing of another.
    is_clear = (
        not left or same(stated[left[0]], -1) or all(proves(after[i] >= 1) for i, n in enumerate(target) if not n)
    )
    return target if is_clear else None
