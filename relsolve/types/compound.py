"""Types built from other types."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, ClassVar, Final, Self

from relsolve.dims import TooLargeError, show_name
from relsolve.dims.interning import InternTable
from relsolve.types.base import Type, flags_in
from relsolve.types.tensor import TensorType

MAX_TYPE_DEPTH: Final = 60
MAX_TYPE_SIZE: Final = 100_000

_table: InternTable[Compound] = InternTable()
_lookup = _table.entries.get


class Compound(Type):
    """A `head` applied to `parts`. Two of one class unify when their heads are equal and their parts unify."""

    __slots__ = ("_parts", "depth", "head", "size")
    head: Hashable
    depth: int
    size: int  # of the type written out, in which a shared part counts each time
    _parts: tuple[Any, ...]

    @classmethod
    def of(cls, head: Hashable, parts: tuple[Any, ...]) -> Self:
        """The one type of this class with this head and these parts."""
        key: tuple[Any, ...] = (cls, head, parts)
        stored = _lookup(key)
        if stored is not None and (found := stored()) is not None:
            return found  # type: ignore[return-value]
        return _table.add(key, cls._new(head, parts))  # type: ignore[return-value]

    @classmethod
    def _new(cls, head: Hashable, parts: tuple[Any, ...]) -> Self:
        self = object.__new__(cls)
        self.head, self._parts, self.flags = head, parts, flags_in(parts)
        self.depth, self.size = _measure(parts)
        if self.depth > MAX_TYPE_DEPTH or self.size > MAX_TYPE_SIZE:
            raise TooLargeError(f"a type may nest {MAX_TYPE_DEPTH} deep and have {MAX_TYPE_SIZE:,} parts")
        return self

    @property
    def parts(self) -> tuple[Any, ...]:
        return self._parts

    def with_parts(self, parts: tuple[Any, ...]) -> Self:
        return self.of(self.head, parts)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.of, (self.head, self._parts)


def _measure(parts: tuple[Any, ...]) -> tuple[int, int]:
    depth = size = 1
    for part in parts:
        if isinstance(part, Compound):
            size += part.size
            if part.depth >= depth:
                depth = part.depth + 1
        elif type(part) is tuple:
            inner_depth, inner_size = _measure(part)
            depth, size = max(depth, inner_depth), size + inner_size
        else:
            size += 1
    return depth, size


def _listed(types: Iterable[object]) -> str:
    return ", ".join(map(str, types))


class TupleType(Compound):
    """`(A, B)`. A list has such a type too, and unifies with a tuple. `head` tells them apart where Python does."""

    __slots__ = ()
    LIST: ClassVar = "list"
    LIST_OR_TUPLE: ClassVar = "list or tuple"

    def __new__(cls, fields: Iterable[Type], head: Hashable = None) -> Self:
        return cls.of(head, tuple(fields))

    @property
    def fields(self) -> tuple[Type, ...]:
        """The type of each field."""
        return self._parts

    def __repr__(self) -> str:
        return f"({_listed(self._parts)}{',' * (len(self._parts) == 1)})"


class RefType(Compound):
    """`Ref[A]`: a mutable cell."""

    __slots__ = ()

    def __new__(cls, value: Type) -> Self:
        return cls.of(None, (value,))

    @property
    def value(self) -> Type:
        """The type of what the cell holds."""
        return self._parts[0]  # type: ignore[no-any-return]

    def __repr__(self) -> str:
        return f"Ref[{self.value}]"


class TypeCall(Compound):
    """`List[A]`: a named type, applied to its arguments."""

    __slots__ = ()

    def __new__(cls, name: str, args: Iterable[Type] = ()) -> Self:
        return cls.of(name, tuple(args))

    @property
    def name(self) -> str:
        """The name of the type."""
        return str(self.head)

    @property
    def args(self) -> tuple[Type, ...]:
        """What it is applied to."""
        return self._parts

    def __repr__(self) -> str:
        # Without the comma, Python would read the fields of a lone tuple as the arguments.
        comma = "," * (len(self._parts) == 1 and isinstance(self._parts[0], TupleType))
        return show_name(self.name) + (f"[{_listed(self._parts)}{comma}]" if self._parts else "")


class TypeParam(Compound):
    """`A`: whichever type a caller picks. Inside its function it equals only itself."""

    __slots__ = ()

    def __new__(cls, name: str) -> Self:
        return cls.of(name, ())

    @property
    def name(self) -> str:
        """The name of the parameter."""
        return str(self.head)

    def __repr__(self) -> str:
        return show_name(self.name)


class FuncType(Compound):
    """`Fn[[A], B]`."""

    __slots__ = ()
    comparable: ClassVar[Any] = None
    """In a generic subclass: from a reporter and two function types, to plain ones that unify if those do."""

    def __new__(cls, params: Iterable[Type], result: Type) -> Self:
        return cls.of(None, (tuple(params), result))

    @property
    def params(self) -> tuple[Type, ...]:
        """The type of each parameter."""
        return self._parts[0]  # type: ignore[no-any-return]

    @property
    def result(self) -> Type:
        """The type that a call gives."""
        return self._parts[1]  # type: ignore[no-any-return]

    @property
    def generality(self) -> int:
        """How many names each call may pick."""
        return 0

    def run(self, reporter: Any, args: Sequence[Type]) -> Type:
        """What a call gives, where its arguments have exactly the parameters' types."""
        for position, (param, arg) in enumerate(zip(self.params, args, strict=True), 1):
            reporter.assign(
                param,
                arg.like() if isinstance(arg, TensorType) else arg,
                f"parameter {position} has the type of its argument",
            )
        return self.result

    def __repr__(self) -> str:
        return f"Fn[[{_listed(self.params)}], {self.result}]"
