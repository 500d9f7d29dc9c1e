"""From a pickle of release 0.1.0, whose modules have moved since, to today's objects."""

from __future__ import annotations

import pickle
from os import PathLike
from pathlib import Path
from typing import Any

from relsolve.errors import InputError
from relsolve.files import naming
from relsolve.migration.records import CONSTANTS, MAKERS, MIGRATED, StoredRelation
from relsolve.migration.unpickling import Saved, unpickled
from relsolve.types import TypeRelation
from relsolve.words import printable

MAX_PICKLE = 256 << 20

_RELATION = "relsolve.types.constraints.TypeRelation"
_LADDER = "relsolve.prover.ladder.Ladder"
_DAMAGE = (
    pickle.PickleError,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)


class _ForeignError(Exception):
    """Has a name that is not in the tables."""


def migrate_pickle(path: str | PathLike[str]) -> Any:
    """The contract, result or proof that release 0.1.0 pickled in a file; or a list, tuple or dict of them.

    Only relsolve's own classes are made, and no module that the file names is imported.
    """
    file = Path(path)
    with naming(file):
        if file.stat().st_size > MAX_PICKLE:
            raise InputError(f"{file}: a pickle may have at most {MAX_PICKLE >> 20} MB")
        data = file.read_bytes()
    try:
        top, every = unpickled(data)
        migration = _Migration()
        for saved in every:  # the parts first, so that no depth of nesting is too much
            if saved.name in MAKERS or not saved.name.startswith(("relsolve.", "relations.")):
                migration.made(saved)
        migrated = migration.made(top)
    except _ForeignError as error:
        reason = f"it names `{str(error)[:200]}`, which no contract or result of relsolve 0.1.0 has"
    except _DAMAGE as error:
        reason = f"it is not a whole pickle of relsolve 0.1.0 ({str(error)[:200]})"
    else:
        if any(isinstance(migration.made(saved), MIGRATED) for saved in reversed(every) if saved.name in MAKERS):
            return migrated
        reason = "it holds no contract or result"
    raise InputError(printable(f"{file}: {reason}"))


class _Migration:
    def __init__(self) -> None:
        self._made: dict[int, Any] = {}  # by the id of what was unpickled, all of which stays alive

    def made(self, item: Any) -> Any:
        """Today's form of anything unpickled. What was shared stays shared."""
        if not isinstance(item, (Saved, type, tuple, list, dict, set, frozenset)):
            return item
        if id(item) not in self._made:
            self._made[id(item)] = self._make(item)
        return self._made[id(item)]

    def _make(self, item: Any) -> Any:
        if isinstance(item, dict):
            return {self.made(key): self.made(value) for key, value in item.items()}
        if isinstance(item, (tuple, list, set, frozenset)):
            return type(item)(map(self.made, item))
        if isinstance(item, Saved) and item.name == _LADDER:  # always the default one
            return None
        if isinstance(item, Saved) and item.name == _RELATION:
            func, args, num_inputs, _, span = item.args
            return TypeRelation(_stand_in(func), self.made(args), num_inputs, {}, self.made(span))
        table = MAKERS if isinstance(item, Saved) else CONSTANTS
        if item.name not in table:
            raise _ForeignError(item.name)
        if not isinstance(item, Saved):
            return table[item.name]
        if item.name == "builtins.getattr" and len(item.args) == 2:  # the method itself, which only its calls need
            return None
        return table[item.name](*self.made(item.args), **self.made(item.state) or {})


def _stand_in(func: Any) -> StoredRelation:
    """`func` is a name, a function, a look-up by name, or an object that may wrap any of them."""
    state = getattr(func, "state", None) or {}
    if "func" in state:
        return _stand_in(state["func"])
    if isinstance(func, Saved):
        return StoredRelation(str(state["__name__"] if state else func.args[0]), map(str, state.get("keywords", ())))
    return StoredRelation(func if isinstance(func, str) else func.name.rpartition(".")[2], ())
