"""What ends a path early. None is an `Exception`, so that the program's own handlers let it through."""

from __future__ import annotations


class Signal(BaseException):
    """The path goes no further."""


class Failed(Signal):
    """No sizes can run this path, and the solver has been told why."""


class Lost(Signal):
    """The path may well run, but can't be followed. The gap has been recorded."""


class Retry(Signal):
    """The innermost call that can be run again must be, now that more has been prepared for it."""


class Restart(Signal):
    """The whole analysis must begin again, since what it has recorded doesn't hold."""
