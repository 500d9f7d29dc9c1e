"""State that belongs to no object of the program: random number generators, and the caches of functions."""

from __future__ import annotations

import gc
import random
import sys
from functools import cache
from typing import Any

from relsolve.torch.live.private import Hollow

CACHED_FUNCTION = type(cache(len))
_DEEPEST_IN_CACHE = 5


class Generators:
    """Python's and NumPy's. Torch's own is never drawn from, since no operator runs."""

    def __init__(self) -> None:
        self._numpy: Any = sys.modules.get("numpy.random")
        self._python_state = random.getstate()
        self._numpy_state = self._numpy and self._numpy.get_state()

    @property
    def are_drawn_from(self) -> bool:
        """Since this was made, or last restored."""
        if random.getstate() != self._python_state:
            return True
        return bool(self._numpy) and _comparable(self._numpy.get_state()) != _comparable(self._numpy_state)

    def restore(self) -> None:
        """Put them back."""
        random.setstate(self._python_state)
        if self._numpy:
            self._numpy.set_state(self._numpy_state)


def _comparable(state: Any) -> Any:
    return repr(state) if isinstance(state, dict) else (state[1].tobytes(), *state[2:])


def clear_caches() -> None:
    """Empty each `functools` cache that holds one of our tensors, or a real run would be handed it."""
    for function in [each for each in gc.get_objects() if type(each) is CACHED_FUNCTION]:
        level = gc.get_referents(function)
        for _ in range(_DEEPEST_IN_CACHE):
            if any(issubclass(type(each), Hollow) for each in level):
                function.cache_clear()
                break
            level = gc.get_referents(*[each for each in level if type(each) in (dict, list, tuple)])
