"""The nodes of a program. Treat them as immutable; they compare and hash by identity, so facts can be keyed on them.

An annotation is a `Type` whose names are those of the program. Each `_`, `...` and `Tensor` in it is new at each use.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Final

from relsolve.dims import Condition
from relsolve.types import DType, Span, Type
from relsolve.types.settings import Settings

NOWHERE: Final = Span()
MAX_BLOCK_DEPTH: Final = 60  # an `elif`, and what follows an early `return`, count as a level
MAX_EXPRESSION_DEPTH: Final = 150

# The relation in the `tensor` dialect that each of Python's operators stands for, if any does.
BINARY: Final = {
    "+": "add",
    "-": "subtract",
    "*": "multiply",
    "/": "divide",
    "//": "floor_divide",
    "%": "remainder",
    "**": "pow",
    "@": "matmul",
    "==": "equal",
    "!=": "not_equal",
    "<": "less",
    "<=": "less_equal",
    ">": "greater",
    ">=": "greater_equal",
    "&": "bitwise_and",
    "|": "bitwise_or",
    "^": "bitwise_xor",
    "<<": "bitwise_left_shift",
    ">>": "bitwise_right_shift",
    **dict.fromkeys(("and", "or", "is", "is not"), ""),
}
UNARY: Final = {"-": "negative", "+": "positive", "~": "bitwise_invert", "not": ""}
FUNCTIONS: Final = {
    **{"min": "minimum", "max": "maximum", "abs": "abs"},
    **dict.fromkeys(("ceildiv", "broadcast", "len", "tuple", "list"), ""),
}


class Node:
    """Any part of a program."""

    __slots__ = ()
    span: Span
    printer: ClassVar[Callable[[Node], str]]  # `printing` supplies it, as it is built on these classes

    def __str__(self) -> str:
        return Node.printer(self)


class Expression(Node):
    """A node that has a value."""

    __slots__ = ()


class Statement(Node):
    """One step of a block."""

    __slots__ = ()


class Pattern(Node):
    """What a value is taken apart by."""

    __slots__ = ()


Block = tuple[Statement, ...]


@dataclass(slots=True, eq=False)
class Var(Expression):
    """A variable or a function; failing those, a dim or a dtype of this name."""

    name: str
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class Constant(Expression):
    """A number, bool, string, `None`, `...`, dtype or dim, or a tuple or slice of them.

    With `dtype` it is a scalar tensor, `float32(0)`. A number without one is weakly typed.
    """

    value: Any
    dtype: DType | None = None
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class Op(Expression):
    """`dialect.name(*args, **attrs)`. The arguments past the relation's inputs fill its attributes in order."""

    name: str
    args: tuple[Expression, ...]
    attrs: Mapping[str, Expression] = field(default_factory=dict)
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class Infix(Expression):
    """One of Python's operators, or built-in `FUNCTIONS`: on dims arithmetic, and on tensors a `tensor` operator."""

    symbol: str
    args: tuple[Expression, ...]
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class Call(Expression):
    """A call of a function, a closure or a constructor."""

    callee: Expression
    args: tuple[Expression, ...]
    keywords: Mapping[str, Expression] = field(default_factory=dict)
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class Tuple(Expression):
    """`(a, b)`, or `[a, b]`."""

    fields: tuple[Expression, ...]
    span: Span = NOWHERE
    is_list: bool = False


@dataclass(slots=True, eq=False)
class Index(Expression):
    """`value[index]`: a field or a slice of a tuple, or `tensor.getitem`."""

    value: Expression
    index: Expression
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class Slice(Expression):
    """`start:stop:step`, in an index. A part that is left out is `Constant(None)`."""

    start: Expression
    stop: Expression
    step: Expression
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class Member(Expression):
    """`value.name`: a tensor's `shape`, `ndim`, `size`, `dtype`, `T` or `mT`."""

    value: Expression
    name: str
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class IfElse(Expression):
    """`then if test else otherwise`."""

    test: Expression
    then: Expression
    otherwise: Expression
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class Lambda(Expression):
    """`lambda x: body`."""

    params: tuple[Param, ...]
    body: Expression
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class Constructor(Expression):
    """`List.Cons`, as a function."""

    type_name: str
    name: str
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class NewRef(Expression):
    """`ref(value)`, or `ref()` for a cell that takes its type from an annotation or from its first store."""

    value: Expression | None = None
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class Load(Expression):
    """`load(cell)`, or `cell.value`."""

    cell: Expression
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class Store(Expression):
    """`store(cell, value)`, which gives `()`. A tensor is converted to the cell's dtype."""

    cell: Expression
    value: Expression
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class MatchCast(Expression):
    """`match_cast(value, type)`: checks the type at run time, and binds the names of dims that are new in it."""

    value: Expression
    type: Type
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class Bind(Pattern):
    """Matches anything and names it, unless the name is `_`."""

    name: str
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class TuplePattern(Pattern):
    """`(a, b)`."""

    fields: tuple[Pattern, ...]
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class ConstructorPattern(Pattern):
    """`List.Cons(head, tail)`."""

    type_name: str
    name: str
    fields: tuple[Pattern, ...] = ()
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class Let(Statement):
    """`target: annotation = value`. The target is a name, or a pattern; `_` evaluates the value for its effect."""

    target: str | Pattern
    value: Expression
    annotation: Type | None = None
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class Return(Statement):
    """`return value`."""

    value: Expression
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class Assert(Statement):
    """`assert test, message`. A test on dims is a requirement, and is assumed from then on."""

    test: Expression
    message: str = ""
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class If(Statement):
    """`if test: then else: otherwise`. What both sides assign is joined."""

    test: Expression
    then: Block
    otherwise: Block = ()
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class Case(Node):
    """One arm of a `Match`."""

    pattern: Pattern
    body: Block
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class Match(Statement):
    """`match subject:`. The cases must cover every value."""

    subject: Expression
    cases: tuple[Case, ...]
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class For(Statement):
    """`for index in range(*bounds): body`. The index is a Python integer."""

    index: str
    bounds: tuple[Expression, ...]
    body: Block
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class While(Statement):
    """`while test: body`."""

    test: Expression
    body: Block
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class Param(Node):
    """A parameter. The names of dims that are new in its annotation are the function's own."""

    name: str
    annotation: Type | None = None
    span: Span = NOWHERE
    default: Expression | None = None


@dataclass(slots=True, eq=False)
class Requires(Node):
    """`@requires(condition)`: the body may assume it, and callers must meet it."""

    condition: Condition
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class Function(Statement):
    """`def name(params) -> returns: body`, in a module or in a block. Without a body it is `@extern`."""

    name: str
    params: tuple[Param, ...]
    body: Block | None
    returns: Type | None = None
    requires: tuple[Requires, ...] = ()
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class DataType(Node):
    """`class List(Generic[A]):`, with the types of each constructor's fields."""

    name: str
    params: tuple[str, ...]
    constructors: Mapping[str, tuple[Type, ...]]
    span: Span = NOWHERE


@dataclass(slots=True, eq=False)
class Module(Node):
    """Functions, which may use each other in any order; named types; and constants such as `HEADS = 8`.

    `source` is the text that the spans point into. Two modules are equal if they print alike.
    """

    functions: tuple[Function, ...]
    datatypes: tuple[DataType, ...] = ()
    constants: tuple[Let, ...] = ()
    settings: Settings = field(default_factory=Settings)
    source: str = field(default="", repr=False)
    span: Span = NOWHERE

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Module) and str(self) == str(other)

    def __hash__(self) -> int:
        return len(self.functions)
