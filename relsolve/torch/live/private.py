"""Every use of torch's private names and protocols."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, NamedTuple, Protocol

import torch
from torch.utils import _pytree
from torch.utils._python_dispatch import TorchDispatchMode

from relsolve.dims import Cond, Condition, Dim, Expr, equal, maximum, minimum, negate, show
from relsolve.torch.strides import Kind

tree_leaves: Callable[[Any], list[Any]] = _pytree.tree_leaves
tree_map: Callable[..., Any] = _pytree.tree_map

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)


def tensors_in(tree: Any) -> Iterator[Any]:
    """In the order of torch's leaves. A dataclass is opened too, even if it isn't registered with torch."""
    for leaf in tree_leaves(tree):
        if isinstance(leaf, torch.Tensor):
            yield leaf
        elif parts := _fields(leaf):
            yield from tensors_in(parts)


def _fields(item: Any) -> dict[str, Any]:
    return {each.name: getattr(item, each.name, None) for each in fields(item)} if is_dataclass(type(item)) else {}


def named_tensors(name: str, tree: Any) -> Iterator[tuple[str, Any]]:
    """`tensors_in`, each under its path: `name.logits`, `name.0.1`."""
    try:
        paths = _pytree.tree_leaves_with_path(tree)
        found = [(".".join([name, *[str(key).strip(".[]'") for key in path]]), leaf) for path, leaf in paths]
    except ValueError:  # a class that is registered without names for its fields
        found = [(f"{name}.{position}", leaf) for position, leaf in enumerate(tree_leaves(tree))]
    for path, leaf in found:
        if isinstance(leaf, torch.Tensor):
            yield path, leaf
        elif parts := _fields(leaf):
            yield from named_tensors(path, parts)


class Operator(NamedTuple):
    """One overload of an operator, by its schema. `returns` has `Tensor`, `List[Tensor]`, `bool` and the like."""

    function: Any
    name: str
    parameters: tuple[str, ...]
    returns: tuple[str, ...]
    written: tuple[str, ...]
    gives_view: bool
    is_pointwise: bool
    is_autocast: bool

    @property
    def kind(self) -> Kind:
        return Kind(self.name, self.gives_view, self.is_pointwise)


@cache
def described(function: Any) -> Operator:
    """What the schema says."""
    schema = function._schema
    written = tuple([each.name for each in schema.arguments if each.alias_info and each.alias_info.is_write])
    is_view = any(each.alias_info and not each.alias_info.is_write for each in schema.returns)
    return Operator(
        function,
        schema.name.removeprefix("aten::").replace("::", "."),
        tuple([each.name for each in schema.arguments]),
        tuple([str(each.type) for each in schema.returns]),
        written,
        is_view or torch.Tag.inplace_view in function.tags,
        torch.Tag.pointwise in function.tags,
        _has_kernel(function, torch._C.DispatchKey.AutocastCPU),
    )


def _has_kernel(function: Any, key: Any) -> bool:
    name = function.name()
    return bool(torch._C._dispatch_has_kernel(name) and torch._C._dispatch_has_kernel_for_dispatch_key(name, key))


def is_in_autocast() -> bool:
    """Torch turns autocast off for an operator that it has dealt with, but the region's depth still shows."""
    torch.autocast_increment_nesting()
    return bool(torch.autocast_decrement_nesting())


def is_compiler_loaded() -> bool:
    """Whether anything may have been through `torch.compile`."""
    return "torch._dynamo" in sys.modules


def definition(function: Any) -> Callable[..., Any] | None:
    """The operator in terms of others: a custom one's fake kernel, or a composite one's own code."""
    fake = torch._library.simple_registry.singleton.find(function.name()).fake_impl.kernel
    if fake is not None:
        return fake  # type: ignore[no-any-return]
    key = torch._C.DispatchKey.CompositeImplicitAutograd
    if _has_kernel(function, key):
        return lambda *args, **kwargs: function._op_dk(key, *args, **kwargs)
    return None


class Hollow(torch.Tensor):  # type: ignore[misc]
    """A tensor without storage, whose sizes may be symbolic."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def make(cls, sizes: Sequence[Any], dtype: Any, device: Any) -> Any:
        """Its strides mean nothing."""
        return cls._make_wrapper_subclass(cls, sizes, (0,) * len(sizes), 0, dtype=dtype, device=device, storage_size=0)

    def twin(self) -> Any:
        """Another with its sizes, made without the questions that torch asks about each symbolic one."""
        with torch._C._DisableTorchDispatch():
            return self._make_subclass(type(self), self)

    @classmethod
    def __torch_dispatch__(cls, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        raise RuntimeError("this tensor has only a type, and was made for a run of relsolve that is not this one")


class Interception(TorchDispatchMode):  # type: ignore[misc]
    """Hands each operator to a function, which runs without it."""

    def __init__(self, handle: Callable[[Operator, Sequence[Any], dict[str, Any]], Any]) -> None:
        super().__init__()
        self._handle = handle

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # which would take seconds to import

    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is _CAN_SWAP_DATA:
            return all(isinstance(each, Hollow) for each in args)
        return self._handle(described(function), args, kwargs or {})

    @contextmanager
    def of_whole_operators(self) -> Iterator[None]:
        """Below autograd, which would break `linear` or `lstm` into parts."""
        with torch.no_grad(), torch._C._AutoDispatchBelowADInplaceOrView(), self:
            yield


_CAN_SWAP_DATA = torch.ops.aten._has_compatible_shallow_copy_type.default


@contextmanager
def unintercepted() -> Iterator[None]:
    """For reading real tensors."""
    with torch._C._DisableTorchDispatch():
        yield


class Oracle(Protocol):
    """Answers what torch's C++ asks about a symbolic number."""

    def decide(self, test: Condition) -> bool: ...
    def proves(self, test: Condition) -> bool: ...
    def number(self, dim: Dim) -> int: ...
    def real_number(self, real: Any) -> float: ...
    def token(self, item: Any) -> int: ...


def _binary(operation: Callable[[Any, Any], Any]) -> Callable[[Node, Node], Node]:
    return lambda a, b: Node(operation(a.item, b.item), a.oracle)


class Node:
    """What a `SymInt`, a `SymBool` or a `SymFloat` holds: a dim, a condition, or anything else for a float."""

    __slots__ = ("item", "oracle")

    def __init__(self, item: Any, oracle: Oracle) -> None:
        self.item, self.oracle = item, oracle

    add, sub, mul, mod = map(_binary, (operator.add, operator.sub, operator.mul, operator.mod))
    floordiv = int_floordiv = _binary(operator.floordiv)
    eq, ne = _binary(equal), _binary(lambda a, b: negate(equal(a, b)))
    lt, le, gt, ge = map(_binary, (operator.lt, operator.le, operator.gt, operator.ge))
    sym_min, sym_max, sym_and, sym_or = map(_binary, (minimum, maximum, operator.and_, operator.or_))

    def neg(self) -> Node:
        return Node(-self.item, self.oracle)

    def sym_not(self) -> Node:
        return Node(negate(self.item), self.oracle)

    def clone(self) -> Node:
        return self

    def wrap_int(self, item: Any) -> Node:
        return Node(item, self.oracle)

    wrap_bool = wrap_float = wrap_int

    def is_int(self) -> bool:
        return type(self.item) in (int, Expr)

    def is_bool(self) -> bool:
        return type(self.item) is bool or isinstance(self.item, Cond)

    def is_float(self) -> bool:
        return not (self.is_int() or self.is_bool())

    def is_nested_int(self) -> bool:
        return False

    is_constant = is_nested_int

    def has_hint(self) -> bool:
        return True

    is_symbolic = has_hint

    def maybe_as_int(self) -> int | None:
        return self.item if type(self.item) is int else None

    def bool_(self, *_: Any) -> bool:
        return self.oracle.decide(self.item)

    guard_bool = guard_size_oblivious = expect_true = bool_

    def guard_or_false(self, *_: Any) -> bool:
        """Torch asks this where "no" is right whatever the truth."""
        return self.oracle.proves(self.item)

    statically_known_true = guard_or_false

    def guard_or_true(self, *_: Any) -> bool:
        return not self.oracle.proves(negate(self.item))

    def int_(self) -> int:
        return self.oracle.number(self.item)

    def guard_int(self, file: str, line: int) -> int:
        return self.oracle.token(self.item) if _is_argument_parser(file) else self.int_()

    def guard_float(self, file: str, line: int) -> float:
        return float(self.oracle.token(self.item)) if _is_argument_parser(file) else self.oracle.real_number(self.item)

    def _graph_repr(self) -> str:
        return show(self.item) if self.is_int() or self.is_bool() else "a float"

    str = _graph_repr


def _is_argument_parser(file: str) -> bool:
    """It only hands a number on to the operator, for a parameter that can't be symbolic, such as a pool's window."""
    return file.endswith("python_arg_parser.h")


def held(number: Any) -> Any:
    """What a symbolic number stands for."""
    return number.node.item


def oracle_of(number: Any) -> Any:
    """What answers for a symbolic number."""
    return number.node.oracle
