"""What each ATen operator gives when it meets tensors that have only types."""

from __future__ import annotations

import math
import sys
from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import torch

from relsolve.dims.expr import HAS_OPAQUE
from relsolve.torch import strides
from relsolve.torch.calls import Uncounted, Undecided, call
from relsolve.torch.layouts import Layout, Strided
from relsolve.torch.live import frames
from relsolve.torch.live.examples import by_example
from relsolve.torch.live.numbers import python_value
from relsolve.torch.live.private import SYMBOLIC, Interception, Operator, definition, held, is_in_autocast
from relsolve.torch.live.signals import Restart
from relsolve.torch.live.tensors import DTYPES, TORCH_DTYPES, Made, ShapeTensor, Tensors
from relsolve.torch.live.values import Use, Value
from relsolve.types import TensorType, Type, shape_of

Results: TypeAlias = list[tuple[TensorType, Layout]]

_PLAIN = frozenset({int, float, bool, str, type(None)})
_RAISE_INDEX_ERRORS = frozenset({"select", "index", "index_put_", "index_select", "embedding"})


class Operators:
    """Applies the dialect's rules, and follows what they don't: strides, aliases and writes."""

    def __init__(self, tensors: Tensors) -> None:
        self.tensors, self.run, self.solver = tensors, tensors.run, tensors.run.solver
        self.mode = Interception(self.apply)
        self._with_gaps: set[Hashable] = set()  # each such use has its own

    def apply(self, operator: Operator, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """What the operator returns. A failure of ours must not reach the program's handlers."""
        try:
            return self._applied(operator, args, kwargs)
        except Exception as error:
            if "requirement" in vars(error):
                raise
            self.run.lose(f"typing it raised {error!r}", operator.name)

    def _applied(self, operator: Operator, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        run, tensors = self.run, self.tensors
        run.proceed()
        if operator.name.startswith("profiler."):
            return operator.function(*args, **kwargs)
        given = dict(zip(operator.parameters, args, strict=False), **kwargs)
        if run.tokens:
            given = self._redeemed(given)
        operands: list[Value] = []
        arguments = {name: each if type(each) in _PLAIN else self._read(each, operands) for name, each in given.items()}
        if operator.is_autocast and is_in_autocast():
            arguments |= self._autocast_weights(given, operands)
        use = Use(operator, given, arguments, operands, run.span())
        key = (operator.function, *arguments.items(), *map(type, given.values()), *[each.layout for each in operands])
        if (results := self.solver.scope.parts.get(key)) is None:
            gaps = len(self.solver.gaps)
            if (types := self._by_rule(use)) is None:
                if (define := definition(operator.function)) is not None:
                    with self.mode, suppress(Exception):  # it may not take symbolic sizes
                        return define(*args, **kwargs)
                types = by_example(use, tensors)
            results = self._laid_out(use, types)
            if len(self.solver.gaps) > gaps:
                self._with_gaps.add(key)
            if key not in self._with_gaps and not any(known.flags & HAS_OPAQUE for known, _ in results):
                self.solver.scope.parts[key] = results
        if operator.written:
            return self._written(use, results)
        if operator.returns and "Tensor" not in operator.returns[0]:
            tensors.log.append(Made(operator.name, use.span, operands, ()))
            return python_value(results[0][0], run, [each.stated for each in operands])
        allocations = operands[0].allocations if operator.gives_view else ()
        values = [tensors.value(known, layout, allocations) for known, layout in results]
        tensors.log.append(Made(operator.name, use.span, operands, values))
        if operator.returns == ("Tensor",):
            return tensors.tensor(values[0])
        made, count = list(map(tensors.tensor, values)), len(operator.returns)
        return made if count == 1 else (*made, *[None] * (count - len(made))) or None

    def _redeemed(self, given: dict[str, Any]) -> dict[str, Any]:
        """With the symbolic numbers that torch's parser took tokens for."""
        tokens, used = self.run.tokens, set()

        def redeem(item: Any) -> Any:
            if type(item) is list:
                return list(map(redeem, item))
            if type(item) in (int, float) and item in tokens:
                used.add(item)
                return math.nan if type(item) is float else tokens[item]
            return item

        given = {name: redeem(each) for name, each in given.items()}
        is_complete = len(used) == len(tokens)
        tokens.clear()
        if not is_complete:
            self.run.lose("torch needs the value of a size")
        return given

    def _read(self, item: Any, operands: list[Value]) -> Any:
        """An argument as the dialect takes it. Tensors are added to `operands`."""
        if isinstance(item, torch.Tensor):
            operands.append(known := self.tensors.known(item))
            return known.type
        if type(item) is list:
            return tuple([each if type(each) in _PLAIN else self._read(each, operands) for each in item])
        if isinstance(item, SYMBOLIC):
            return math.nan if isinstance(item, torch.SymFloat) else held(item)
        if isinstance(item, torch.dtype):
            return DTYPES.get(item) or self.run.lose(f"tensors of {item} are not followed")
        return item

    def _autocast_weights(self, given: dict[str, Any], operands: list[Value]) -> dict[str, Any]:
        """Autocast passes over weights on the meta device, which stand for ones that it would convert."""
        dtype = operands[0].stated.dtype
        weights = {name: each for name, each in given.items() if isinstance(each, torch.Tensor) and each.is_meta}
        return {name: TensorType(dtype, each.shape) for name, each in weights.items() if each.is_floating_point()}

    def _by_rule(self, use: Use) -> Sequence[Type] | None:
        run, solver = self.run, self.solver
        if use.span in run.lessons.tried:
            self._fork_on_failure(use)
        before = len(solver.scope.requirements)
        types, decided = self._called(use), set()
        while isinstance(types, Undecided):
            if types in decided:  # the facts can't use the answer
                run.lose("the rank of its result is not known", use.operator.name)
            decided.add(types)
            run.decide(types.condition)
            types = self._called(use)
        if isinstance(types, Uncounted):
            types = self._called(use, run.number(types.length))
        assert not isinstance(types, (Undecided, Uncounted))
        if len(solver.scope.requirements) > before or solver.has_failed:
            self._notice_handlers(use)
            if solver.has_failed:
                self.tensors.log.append(Made(use.operator.name, use.span, use.operands, ()))
                run.check()
        return types

    def _called(self, use: Use, count: int | None = None) -> Sequence[Type] | Undecided | Uncounted | None:
        name, arguments = use.operator.name, use.arguments
        types = call(self.solver, name, arguments, use.span, count)
        if use.operands and strides.may_fail(name, arguments, (operand := use.operands[0]).layout):
            for view in [each for each in types or () if isinstance(each, TensorType)]:
                reporter = self.solver.reporter(f"aten.{name}", use.span, (operand.type,))
                strides.require_view(reporter, operand.shape, operand.layout, shape_of(view))
        return types

    def _notice_handlers(self, use: Use) -> None:
        """Within a `try`, what an operator needs is no requirement: the program goes on without it."""
        run, kind = self.run, _error_of(use.operator)
        stack = frames.program_frames(sys._getframe(), run.base)
        if use.span not in run.lessons.tried and any(frames.may_catch(frame, kind) for frame in stack):
            run.lessons.tried.add(use.span)
            run.stop(Restart())

    def _fork_on_failure(self, use: Use) -> None:
        with self.run.paths.trial() as trial:
            self._called(use)
        for needed in [trial.failure] if trial.failure else trial.requirements.values():
            if trial.failure or not self.run.decide(needed.condition):
                error = _error_of(use.operator)(f"{use.operator.name} requires that {needed.label}")
                vars(error)["requirement"] = needed
                raise error

    def _laid_out(self, use: Use, types: Sequence[Any]) -> Results:
        for each in types:
            if type(each) is not TensorType or not each.ranked or each.dtype not in TORCH_DTYPES:
                self.run.lose("the rank or the dtype of its result is not known", use.operator.name)
        operands = [(each.shape, each.layout) for each in use.operands]
        found = strides.layouts_of(use.operator.kind, operands, use.arguments, [each.shape for each in types])
        return list(zip(types, found, strict=True))

    def _written(self, use: Use, results: Results) -> Any:
        """A real tensor is never changed. Nor is one that a caller's other paths will start from."""
        run, tensors, operator = self.run, self.tensors, use.operator
        targets = [each for name in operator.written for each in _listed(use.given.get(name))]
        olds = list(map(tensors.known, targets))
        for old in () if operator.gives_view else olds:
            self._check_write(use, old)
            for allocation in old.allocations:
                allocation.written = tensors.count + 1
        for target, old, (new, layout) in zip(targets, olds, results, strict=False):
            keeps_shape = operator.name == "detach_" or not operator.gives_view
            keeps_shape &= "self" in operator.written or old.stated.like() is new.like()
            known = tensors.value(new, old.layout if keeps_shape else layout, old.allocations)
            tensors.log.append(Made(operator.name, use.span, use.operands, [known]))
            if type(target) is ShapeTensor and target.born > run.call.start:
                target.known = known
            if not keeps_shape:
                with self.mode:
                    tensors.become(target, known)
        return targets[0] if len(operator.returns) == 1 else tuple(targets) if operator.returns else None

    def _check_write(self, use: Use, target: Value) -> None:
        """`x[i] += y` ends by copying what it has just written onto itself, which is no overlap."""
        own = set(target.allocations)
        sharing = [each for each in use.operands if each is not target and not own.isdisjoint(each.allocations)]
        reads_alias = any(each.number != each.allocations[0].written for each in sharing)
        if reads_alias or type(target.layout) is Strided:
            reporter = self.solver.reporter(f"aten.{use.operator.name}", use.span, (target.type,))
            strides.require_write(reporter, use.operator.kind, target.shape, target.layout, reads_alias=reads_alias)
            self.run.check()


def _listed(item: Any) -> list[Any]:
    return item if type(item) is list else [] if item is None else [item]


def _error_of(operator: Operator) -> type[Exception]:
    return IndexError if operator.name in _RAISE_INDEX_ERRORS else RuntimeError
