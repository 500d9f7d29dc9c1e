"""Telling when conditions are the same but for their names, as those of a model's layers are."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from relsolve.dims.conditions import Cond, Condition
from relsolve.dims.evaluation import Substitution
from relsolve.dims.expr import Atom, symbols_of

_QUOTED = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")  # in a key, only names are


class Pattern(NamedTuple):
    """Conditions with equal `form`s become each other when the `symbols` of one take the places of the other's."""

    form: str
    symbols: list[Atom]

    def renaming(self, other: Pattern) -> Substitution:
        """From these names to those of a pattern of the same form."""
        return Substitution({own: new.dim for own, new in zip(self.symbols, other.symbols, strict=True)}.get)


def pattern_of(conditions: Sequence[Condition]) -> Pattern:
    """The conditions with their names numbered in the order in which they come."""
    pieces = _QUOTED.split(";".join([each.key if isinstance(each, Cond) else str(each) for each in conditions]))
    numbers: dict[str, str] = {}
    pieces[1::2] = [numbers.setdefault(name, f"<{len(numbers)}>") for name in pieces[1::2]]
    symbols = sorted(symbols_of(*conditions), key=lambda symbol: (numbers[repr(symbol.name)], symbol.kind))
    return Pattern("".join(pieces), symbols)
