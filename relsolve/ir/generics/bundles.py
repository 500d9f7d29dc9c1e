"""Many waiting relations as one, so that a chain of generic functions doesn't pile them up."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Final

from relsolve.dims.expr import HAS_OPAQUE, Atom
from relsolve.ir.generics.instances import GenericFuncType, fresh_names, impose
from relsolve.ir.generics.names import Name, Renaming, as_part, free_names
from relsolve.solver.reporter import Reporter
from relsolve.types import TensorType, TupleType, Type, TypeRelation, Unknown
from relsolve.types.base import HAS_FAILED, UNSOLVED
from relsolve.types.constraints import Attributes

MOST_COPIED: Final = 16


class Bundle:
    """The relation that states a function's relations once its arguments have their ranks.

    `attrs["names"]` is what each of `names`, which the relations share with the signature, stands for in this call.
    """

    def __init__(self, name: str, body: GenericFuncType, names: Sequence[Name]) -> None:
        self.__name__, self.body, self.names = name, body, names

    def __call__(self, args: Sequence[Any], num_inputs: int, attrs: Attributes, reporter: Reporter) -> bool:
        *inputs, out = args
        if any(map(_is_open, inputs)):
            return False
        resolve, memo = reporter.solver.unknowns.resolve, reporter.scope.parts
        values = dict(zip(self.names, resolve(attrs["names"]), strict=True))
        key = (self, *[values[name] for name in self.names if isinstance(name, Atom)], *inputs)
        if key in memo and not (earlier := resolve(memo[key])).flags & (UNSOLVED | HAS_FAILED | HAS_OPAQUE):
            reporter.assign(out, earlier)
            return True
        memo[key] = out
        weak = {param: arg for param, arg in zip(self.body.params, inputs, strict=False) if getattr(arg, "weak", False)}
        impose(reporter, self.body, Renaming(values | fresh_names(reporter, self.body, {}) | weak))
        return True


def _is_open(given: Type) -> bool:
    if isinstance(given, TupleType):
        return any(map(_is_open, given.fields))
    return isinstance(given, Unknown) or (isinstance(given, TensorType) and not given.ranked)


def bundled(name: str, function: GenericFuncType) -> GenericFuncType:
    """The same function type, with one relation in the place of all."""
    if function.flags & UNSOLVED:  # a closure may wait for what it captures, which a bundle wouldn't watch
        return function
    params, result, requires, ensures = function.params, function.result, function.requires, function.ensures
    shared = free_names((params, result, requires, ensures, function.parts))

    def bound(*, is_shared: bool) -> list[list[Name]]:
        kinds = function.type_params, function.opaque
        return [[name for name in names if (name in shared) is is_shared] for names in kinds]

    type_params, opaque = bound(is_shared=False)
    bundle = Bundle(name, GenericFuncType(params, result, type_params, (), function.relations, opaque), list(shared))
    relation = TypeRelation(bundle, (*params, result), len(params), {"names": tuple(map(as_part, shared))})
    type_params, opaque = bound(is_shared=True)
    return GenericFuncType(params, result, type_params, requires, (relation,), opaque, ensures, function.gaps)
