"""State that holds for a stretch of a walk over a program."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Stateful:
    """An object whose attributes can be replaced for a while."""

    @contextmanager
    def setting(self, **state: Any) -> Iterator[None]:
        """With these attributes."""
        before = {name: getattr(self, name) for name in state}
        vars(self).update(state)
        try:
            yield
        finally:
            vars(self).update(before)
