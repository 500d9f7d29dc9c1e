"""The `hlo` dialect: reductions whose reducer is a region, and the elementwise operators that reducers use."""

from . import elementwise, reductions

__all__ = ["elementwise", "reductions"]
