"""How a relation written with the decorator sees its tensors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from relsolve.types import DType, Shape, TensorType, Type, Unknown
from relsolve.types.tensor import Extent, Recipe, Values

if TYPE_CHECKING:
    from relsolve.solver.reporter import Reporter


class Suspend(Exception):
    """The relation needs something that is not known yet; it runs again when more is."""


class Stop(Exception):
    """The relation has failed, and has said why."""


class Tensor(Protocol):
    """An operand or a result. Reading the shape or rank of one whose rank is unknown suspends the relation."""

    @property
    def dtype(self) -> DType | Unknown: ...
    @property
    def shape(self) -> Shape: ...
    @property
    def rank(self) -> int: ...
    @property
    def ranked(self) -> bool:
        """Whether `shape` and `rank` can be read now."""

    @property
    def weak(self) -> bool: ...
    @property
    def values(self) -> Values | None: ...
    @property
    def extent(self) -> Extent | None: ...
    @property
    def recipe(self) -> Recipe | None: ...

    def like(self, dtype: DType | Unknown | None = None) -> TensorType:
        """A tensor of this shape, known or not, with other elements."""


class View:
    """A `Tensor` that is not wholly known, so that each read asks the solver. A known one is its `TensorType`."""

    __slots__ = ("_reporter", "type")

    def __init__(self, reporter: Reporter, viewed: Type) -> None:
        self._reporter = reporter
        self.type = viewed

    def shared(self) -> Type:
        """The type, for a use that may keep it."""
        self._reporter.slot = None
        return self.type

    def _current(self) -> TensorType:
        unknowns = self._reporter.solver.unknowns
        if not isinstance(unknowns.find(self.type), TensorType):
            self._reporter.assign(self.shared(), TensorType(None, None), "operands are tensors")
        current = unknowns.resolve(self.type)
        if not isinstance(current, TensorType):
            raise Stop
        return current

    @property
    def dtype(self) -> DType | Unknown:
        return self._current().dtype

    @property
    def shape(self) -> Shape:
        shape = self._current().shape
        if isinstance(shape, Unknown):
            raise Suspend
        return shape

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def ranked(self) -> bool:
        # Asking must not make a result a tensor: it could no longer be marked as failed.
        return type(self._reporter.solver.unknowns.find(self.type)) is not Unknown and self._current().ranked

    @property
    def weak(self) -> bool:
        return self._current().weak

    @property
    def values(self) -> Values | None:
        return self._current().values

    @property
    def extent(self) -> Extent | None:
        return self._current().extent

    @property
    def recipe(self) -> Recipe | None:
        return self._current().recipe

    def like(self, dtype: DType | Unknown | None = None) -> TensorType:
        return self._current().like(dtype)

    def __repr__(self) -> str:
        return repr(self._reporter.solver.unknowns.resolve(self.type))
