"""Counting the work of the solvers that a front end makes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from relsolve.solver.observer import DEFAULT_OBSERVER, Observer
from relsolve.solver.solver import Solver


@contextmanager
def counting() -> Iterator[None]:
    """Programs that are checked in this block get every figure of `result.stats`."""
    with observing(DEFAULT_OBSERVER.get() or Observer):
        yield


@contextmanager
def observing(observer: Callable[[Solver], Observer]) -> Iterator[None]:
    """In this block, and in this thread, each new solver has such an observer."""
    token = DEFAULT_OBSERVER.set(observer)
    try:
        yield
    finally:
        DEFAULT_OBSERVER.reset(token)
