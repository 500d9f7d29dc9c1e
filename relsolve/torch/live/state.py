"""The Python state that a call can change: saving it, reading what has changed, and putting it back."""

from __future__ import annotations

import dis
import sys
from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator
from contextvars import copy_context
from functools import partial
from operator import is_
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple, TypeAlias

Content: TypeAlias = dict[Any, Any]
"""What a holder holds, by key or by position."""

Changes: TypeAlias = dict[int, tuple[Any, Content, Content]]
"""Each holder that has changed, with its old content and its new, by its identity."""

_ATOMS: frozenset[type] = frozenset({int, float, bool, str, bytes, complex, type(None), type, ModuleType})
_CONTAINERS = (dict, list, set, deque)
_PLAIN_CONTAINERS = frozenset({*_CONTAINERS, OrderedDict})
_OF_THREADS = frozenset({"threading", "_thread", "queue", "_queue"})
_STORE_GLOBAL = dis.opmap["STORE_GLOBAL"]


class Attribute(NamedTuple):
    """A holder of one value: a slot, a closure's variable or a class's attribute."""

    owner: Any
    name: str


class Global(NamedTuple):
    """A holder of one value: a global variable."""

    namespace: dict[str, Any]
    name: str


def content(holder: Any) -> Content:
    """A copy, read past any methods that a subclass overrides."""
    if isinstance(holder, dict):
        return dict(dict.items(holder))
    if isinstance(holder, Attribute):
        return {0: getattr(holder.owner, holder.name)} if _has(holder) else {}
    if isinstance(holder, Global):
        return {0: holder.namespace[holder.name]} if holder.name in holder.namespace else {}
    return dict(enumerate(holder))


def _has(holder: Attribute) -> bool:
    try:
        return hasattr(holder.owner, holder.name)
    except ValueError:  # an empty cell
        return False


def fill(holder: Any, new: Content) -> None:
    """Make this the holder's content."""
    if isinstance(holder, dict):
        # An `OrderedDict` keeps its order apart, so its own methods must do the writing.
        base: Any = next(each for each in type(holder).__mro__ if each.__module__ in ("collections", "builtins"))
        base.clear(holder)
        for key, value in new.items():
            base.__setitem__(holder, key, value)
    elif isinstance(holder, Attribute):
        kind = type if isinstance(holder.owner, type) else object
        if new:
            kind.__setattr__(holder.owner, holder.name, new[0])
        else:
            kind.__delattr__(holder.owner, holder.name)
    elif isinstance(holder, Global):
        if new:
            holder.namespace[holder.name] = new[0]
        else:
            holder.namespace.pop(holder.name, None)
    else:
        holder.clear()
        (holder.update if isinstance(holder, set) else holder.extend)(new.values())


def holders(item: Any) -> list[Any]:
    """The mutable parts of an object. Python's own, such as loggers and files, count as having none."""
    kind = type(item)
    found: list[Any] = [item] if isinstance(item, _CONTAINERS) else []
    if kind is SimpleNamespace or not _is_pythons(kind.__module__):
        if kind.__dictoffset__ and not isinstance(item, (type, ModuleType)):
            found.append(object.__getattribute__(item, "__dict__"))
        if hasattr(kind, "__slots__"):
            slots = [name for base in kind.__mro__ for name, v in vars(base).items() if type(v) is MemberDescriptorType]
            found += [Attribute(item, name) for name in slots]
        if hasattr(kind, "cls_to_become"):  # a lazy module
            found.append(Attribute(item, "__class__"))
    return found


def _is_pythons(module: str | None) -> bool:
    return str(module).partition(".")[0] in sys.stdlib_module_names


class Surroundings:
    """What code can reach other than through its arguments: closures, globals, class attributes and context variables.

    It follows the functions that a `forward` names within its own file. Objects of the `sealed` classes have no state.
    """

    def __init__(self, *sealed: type) -> None:
        self._sealed = (type, ModuleType, *sealed)
        self._context = copy_context()  # what is set later is the program's
        self._leaves: dict[type, bool] = dict.fromkeys(_ATOMS, True)
        self._beyond: dict[Any, list[Any]] = {}

    def is_leaf(self, kind: type) -> bool:
        """Whether objects of this type have no state to keep."""
        if kind not in self._leaves:
            self._leaves[kind] = issubclass(kind, self._sealed)
        return self._leaves[kind]

    def in_context(self) -> list[Any]:
        """The values that the program has given to context variables."""
        return [value for variable, value in copy_context().items() if self._context.get(variable) is not value]

    def beyond(self, code: type | FunctionType) -> list[Any]:
        """The holders that a function, or a class's `forward`, names."""
        if code not in self._beyond:
            owner, start = (code, getattr(code, "forward", None)) if isinstance(code, type) else (None, code)
            self._beyond[code] = list(self._named_by(start, owner, set()))
        return self._beyond[code]

    def _named_by(self, function: Any, owner: type | None, seen: set[Any]) -> Iterator[Any]:
        if type(function) is not FunctionType or function in seen:
            return
        seen.add(function)
        yield from self._named_by(vars(function).get("__wrapped__"), owner, seen)
        if _is_pythons(function.__module__) or str(function.__module__).partition(".")[0] in ("torch", "relsolve"):
            return
        yield from (Attribute(cell, "cell_contents") for cell in function.__closure__ or ())
        yield list(function.__defaults__ or ())
        namespace = function.__globals__
        for code in _with_nested(function.__code__):
            assigns = _STORE_GLOBAL in code.co_code[::2]
            stored = (
                [each.argval for each in dis.get_instructions(code) if each.opcode == _STORE_GLOBAL] if assigns else []
            )
            yield from (Global(namespace, name) for name in stored)
            for name in code.co_names:
                base = next((each for each in owner.__mro__ if name in vars(each)), None) if owner else None
                for holder, value in (
                    (Global(namespace, name), namespace.get(name)),
                    (Attribute(base, name), vars(base)[name] if base else None),
                ):
                    if type(value) is FunctionType:
                        if value.__globals__ is namespace or isinstance(holder, Attribute):
                            yield from self._named_by(value, owner, seen)
                    elif type(value) is int or (not self.is_leaf(type(value)) and holders(value)):
                        yield holder


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


class PythonState:
    """The content of every holder that can be reached from the roots."""

    def __init__(self, roots: Iterable[Any], surroundings: Surroundings) -> None:
        self.objects: dict[int, Any] = {}
        self.saved: list[tuple[Any, Content]] = []
        self._empty: list[Any] = []  # most are, such as a module's dicts of hooks
        pending = [*roots, *surroundings.in_context()]
        objects, empty, is_leaf = self.objects, self._empty, surroundings.is_leaf
        kinds: set[type] = set()
        while pending:
            item = pending.pop()
            kind = type(item)
            if id(item) in objects or is_leaf(kind):
                continue
            objects[id(item)] = item
            if kind is Attribute or kind is Global:
                found = [item]
            elif kind is FunctionType:
                found = []
                pending += surroundings.beyond(item)
            else:
                found = [] if _is_shared_with_threads(item) else holders(item)
                pending += _fixed_parts(item)
                if kind not in kinds:
                    kinds.add(kind)
                    pending += surroundings.beyond(kind)
            for holder in found:
                objects[id(holder)] = holder
                self.saved.append((holder, saved := content(holder)))
                for each in saved.values():
                    if type(each) in _PLAIN_CONTAINERS and not each:
                        empty.append(each)
                    elif type(each) not in _ATOMS:
                        pending.append(each)
        objects.update(zip(map(id, empty), empty, strict=True))

    def changes(self) -> Changes:
        """Since it was taken."""
        changed: Changes = {id(holder): (holder, {}, content(holder)) for holder in filter(None, self._empty)}
        for holder, old in self.saved:
            new = holder if type(holder) is dict else content(holder)
            if len(new) != len(old) or not all(map(is_, new.values(), old.values())) or not all(map(is_, new, old)):
                changed[id(holder)] = holder, old, content(holder)
        return changed

    def restore(self) -> Changes:
        """Put everything back; return the changes that this undid."""
        changes = self.changes()
        for holder, old, _ in changes.values():
            fill(holder, old)
        return changes


def _is_shared_with_threads(item: Any) -> bool:
    """Such as a writer of logs. Putting its state back could undo another thread's work."""
    kind = type(item)
    if not kind.__dictoffset__ or hasattr(kind, "forward"):
        return False
    return any(type(each).__module__ in _OF_THREADS for each in object.__getattribute__(item, "__dict__").values())


def _fixed_parts(item: Any) -> Iterable[Any]:
    if isinstance(item, (tuple, frozenset)):
        return item
    if isinstance(item, MethodType):
        return item.__self__, item.__func__
    if isinstance(item, partial):
        return item.func, item.args, item.keywords
    return ()
