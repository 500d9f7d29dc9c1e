"""A type relation engine for tensor programs."""

from lazy_loader import attach_stub

# `__init__.pyi` lists the public names. Each loads on first use, so that a command pays only for what it needs.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
