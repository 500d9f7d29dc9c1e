"""Python's garbage collector, whose passes over a growing heap can cost a fifth of an inference."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Around work that leaves little garbage, in which the collector would only search in vain."""
    if not gc.isenabled():  # by the caller, or by another thread that will start it again
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
