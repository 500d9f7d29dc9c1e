"""The `tensor` dialect: the Array API standard's functions. Where it leaves a choice, NumPy decides."""

from . import creation, elementwise, indexing, linear, manipulation, reductions, searching, windows

__all__ = ["creation", "elementwise", "indexing", "linear", "manipulation", "reductions", "searching", "windows"]
