"""The `kernel` dialect: Taichi's typing of statements. Each relation reports the casts that it implies."""

from . import arithmetic, memory, statements

__all__ = ["arithmetic", "memory", "statements"]
