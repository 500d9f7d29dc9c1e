"""The types that layers give on a path, and on several paths together."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from relsolve.torch.live.choices import Choice
from relsolve.types import Type, Unknown


class Record(NamedTuple):
    """A layer's output. `when` is `None` if it is on every path so far; calls on the same paths share one."""

    name: str
    type: Type
    when: object = None


def by_call(records: Iterable[Record]) -> dict[tuple[str, int], Record]:
    """By layer and by which of its calls it is. After a call that may not happen, the others can't be counted."""
    calls: dict[str, list[Record]] = {}
    for record in records:
        calls.setdefault(record.name, []).append(record)
    numbered = {}
    for name, own in calls.items():
        first = next((i for i, each in enumerate(own) if each.when is not None), len(own))
        if len({id(each.when) for each in own[first:]}) > 1:
            agreed = own[first].type if len({each.type for each in own[first:]}) == 1 else Unknown()
            own[first:] = [Record(name, agreed, object())]
        numbered.update({(name, i): each for i, each in enumerate(own)})
    return numbered


def joined(choice: Choice, first: Sequence[Record], second: Sequence[Record], lost: tuple[bool, bool]) -> list[Record]:
    """A layer that only one side runs keeps its type, unless the other side was `lost` and so may run it too."""
    sides = by_call(first), by_call(second)
    marks: dict[tuple[int | None, ...], object] = {}
    records = []
    for key in sides[0] | sides[1]:
        a, b = pair = sides[0].get(key), sides[1].get(key)
        is_sure = [each is not None and each.when is None for each in pair]
        if any(is_lost and not sure for is_lost, sure in zip(lost, is_sure, strict=True)):
            known: Type = Unknown()
        else:
            known = choice.type(a.type, b.type) if a and b else (a or b).type  # type: ignore[union-attr]
        whens = tuple([None if each is None else id(each.when) for each in pair])
        records.append(Record(key[0], known, None if all(is_sure) else marks.setdefault(whens, object())))
    return records
