"""What each ATen operator gives when it meets tensors that have only types."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import torch

from relsolve.dims import Cond, Expr, Point, negate
from relsolve.torch.calls import Uncounted, Undecided, call
from relsolve.torch.live import frames, strides
from relsolve.torch.live.layouts import CONTIGUOUS, Strided
from relsolve.torch.live.numbers import python_value
from relsolve.torch.live.private import Interception, Operator, definition, held, tree_leaves, tree_map
from relsolve.torch.live.signals import Restart
from relsolve.torch.live.tensors import DTYPES, TORCH_DTYPES, Made, ShapeTensor, Tensors
from relsolve.torch.live.values import Value
from relsolve.types import DType, Reason, Span, TensorType, Type

_PLAIN = frozenset({int, float, bool, str, type(None)})
_SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
_RAISE_INDEX_ERRORS = frozenset({"select", "index", "index_put_", "index_select", "embedding"})


class Operators:
    """Applies the dialect's rules, and follows what they don't: strides, aliases and writes."""

    def __init__(self, tensors: Tensors) -> None:
        self.tensors, self.run, self.solver = tensors, tensors.run, tensors.run.solver
        self.mode = Interception(self.apply)

    def apply(self, operator: Operator, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """What the operator returns."""
        run = self.run
        if run.signal:
            raise run.signal
        given = dict(zip(operator.parameters, args, strict=False), **kwargs)
        if run.tokens:
            given = self._redeemed(given)
        if operator.name.startswith("profiler::"):
            return operator.function(*args, **kwargs)
        operands: list[Value] = []
        arguments = {name: each if type(each) in _PLAIN else self._read(each, operands) for name, each in given.items()}
        span = run.span()
        types = self._by_rule(operator, arguments, span)
        if types is None:
            if (define := definition(operator.function)) is not None:
                with self.mode, suppress(Exception):  # it may not take symbolic sizes
                    return define(*args, **kwargs)
            types = self._by_example(operator, given, span)
        if operator.name in strides.VIEWS and operands[0].layout is not CONTIGUOUS and "dtype" not in given:
            self._require_view(operator, operands[0], types[0], span)
        return self._returned(operator, given, arguments, operands, types, span)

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
            return [each if type(each) in _PLAIN else self._read(each, operands) for each in item]
        if isinstance(item, _SYMBOLIC):
            return math.nan if isinstance(item, torch.SymFloat) else held(item)
        if isinstance(item, torch.dtype):
            return DTYPES.get(item) or self.run.lose(f"tensors of {item} are not followed")
        return item

    def _by_rule(self, operator: Operator, arguments: dict[str, Any], span: Span) -> Sequence[Type] | None:
        run, solver = self.run, self.solver
        arguments = {k: v for k, v in arguments.items() if k != "out"} if "out" in arguments else arguments
        if span in run.lessons.tried:
            self._fork_on_failure(operator, arguments, span)
        before, count = len(solver.scope.requirements), None
        types = call(solver, operator.name, arguments, span)
        while isinstance(types, (Undecided, Uncounted)):
            if isinstance(types, Undecided):
                answer = run.decide(types.condition)
                if not run.proves(types.condition if answer else negate(types.condition)):
                    run.lose("the rank of its result is not known", operator.name)
            else:
                count = run.number(types.length)
            types = call(solver, operator.name, arguments, span, count)
        if len(solver.scope.requirements) > before or solver.has_failed:
            self._notice_handlers(operator, span)
            run.check()
        return types

    def _notice_handlers(self, operator: Operator, span: Span) -> None:
        """Within a `try`, what an operator needs is no requirement: the program goes on without it."""
        run, kind = self.run, _error_of(operator)
        stack = frames.program_frames(sys._getframe(), run.base)
        if span not in run.lessons.tried and any(frames.may_catch(frame, kind) for frame in stack):
            run.lessons.tried.add(span)
            run.stop(Restart())

    def _fork_on_failure(self, operator: Operator, arguments: dict[str, Any], span: Span) -> None:
        with self.run.paths.trial() as trial:
            call(self.solver, operator.name, arguments, span)
        for needed in [trial.failure] if trial.failure else trial.requirements.values():
            if trial.failure or not self.run.decide(needed.condition):
                error = _error_of(operator)(f"{operator.name} requires that {needed.label}")
                vars(error)["requirement"] = needed
                raise error

    def _require_view(self, operator: Operator, operand: Value, result: Any, span: Span) -> None:
        reporter = self.solver.reporter(f"aten.{operator.name}", span, (operand.type,))
        shape, goal = self.solver.resolve((operand.shape, result.shape))
        layout = operand.layout
        if isinstance(layout, Strided):
            layout = layout._replace(strides=self.solver.resolve(layout.strides))
        strides.require_view(reporter, shape, layout, goal)
        self.run.check()

    def _by_example(self, operator: Operator, given: dict[str, Any], span: Span) -> list[Type]:
        """Without a rule: the ranks and dtypes that torch gives on the meta device, at sizes that take this path."""
        run, sizes = self.run, self.run.paths.witness()
        reporter = self.solver.reporter(operator.name, span)
        reporter.gap(Reason.UNKNOWN_OPERATOR)
        symbolic = []

        def size(dim: Any) -> Any:
            symbolic.append(isinstance(dim, (Expr, Cond)))
            if not isinstance(dim, Expr):
                return dim
            known = sizes if isinstance(sizes, dict) else {}
            return Point({each.args[0]: known.get(each.args[0], 2) for each in dim.symbols}).value(dim)

        def example(item: Any) -> Any:
            if isinstance(item, torch.Tensor):
                stated: Any = self.tensors.known(item).stated
                return torch.empty(list(map(size, stated.shape)), dtype=item.dtype, device="meta")
            if isinstance(item, torch.device):
                return torch.device("meta")
            return size(held(item)) if isinstance(item, torch.SymInt) else size(item)

        try:
            arguments = tree_map(example, given)
            if "device" in operator.parameters:
                arguments["device"] = torch.device("meta")
            results = tree_leaves(operator.function(**arguments))
        except Exception:
            results = [None]
        is_counted = not any(symbolic) or all(each == "Tensor" for each in operator.returns)
        if not is_counted or not all(isinstance(each, torch.Tensor) and each.dtype in DTYPES for each in results):
            if operator.returns == ("bool",):
                return [TensorType(DType.BOOL, ())]
            if operator.returns:
                run.lose(Reason.UNKNOWN_OPERATOR, operator.name)
            return []
        if operator.written and not operator.gives_view:
            return [self.tensors.known(given[name]).stated.like() for name in operator.written[: len(results)]]
        return [
            TensorType(DTYPES[each.dtype], [reporter.opaque() if any(symbolic) else size for size in each.shape])
            for each in results
        ]

    def _returned(
        self,
        operator: Operator,
        given: dict[str, Any],
        arguments: dict[str, Any],
        operands: list[Value],
        types: Sequence[Any],
        span: Span,
    ) -> Any:
        tensors, returns = self.tensors, operator.returns
        for each in types:
            if type(each) is not TensorType or not each.ranked or each.dtype not in TORCH_DTYPES:
                self.run.lose("the rank or the dtype of its result is not known", operator.name)
        if operator.written:
            return self._written(operator, given, arguments, operands, types, span)
        if returns and "Tensor" not in returns[0]:
            return python_value(types[0], self.run)
        if (
            strides.keeps_contiguous(operator)
            and "memory_format" not in given
            and all(each.layout is CONTIGUOUS for each in operands)
        ):
            laid: Any = [CONTIGUOUS] * len(types)
        else:
            shapes = [(each.shape, each.layout) for each in operands]
            laid = [strides.layout_of(operator, shapes, arguments, each.shape) for each in types]
        memories = operands[0].memories if operator.gives_view and operator.name != "lift_fresh" else ()
        values = [tensors.value(each, layout, memories) for each, layout in zip(types, laid, strict=True)]
        tensors.log.append(Made(operator.name, span, operands, values))
        results = list(map(tensors.tensor, values))
        if returns == ("Tensor",):
            return results[0]
        return results if len(returns) == 1 else (*results, *[None] * (len(returns) - len(results))) or None

    def _written(
        self,
        operator: Operator,
        given: dict[str, Any],
        arguments: dict[str, Any],
        operands: list[Value],
        types: Sequence[TensorType],
        span: Span,
    ) -> Any:
        """A real tensor is never changed. Nor is one that a caller's other paths will start from."""
        run, tensors = self.run, self.tensors
        targets = [each for name in operator.written for each in tree_leaves(given.get(name)) if each is not None]
        olds = list(map(tensors.known, targets))
        for memory in () if operator.gives_view else [memory for old in olds for memory in old.memories]:
            memory.written = tensors.count + 1
        for target, old, new in zip(targets, olds, types, strict=False):
            is_own = type(target) is ShapeTensor and target.born > run.call.start
            keeps_shape = old.stated.like() is new.like() and not (operator.gives_view and operator.name != "detach_")
            if not (is_own or keeps_shape):
                if type(target) is ShapeTensor and run.unprepare():
                    run.stop(Restart())
                run.lose("it changes the shape of a tensor in place", operator.name)
            if is_own:
                shapes = [(old.shape, old.layout)]
                layout = old.layout if keeps_shape else strides.layout_of(operator, shapes, arguments, new.shape)  # type: ignore[arg-type]
                known = tensors.value(new, layout, old.memories)
                tensors.log.append(Made(operator.name, span, operands, [known]))
                if not keeps_shape:
                    with self.mode:
                        target.data = tensors.tensor(known)
                target.known = known
        return targets[0] if len(operator.returns) == 1 else tuple(targets) if operator.returns else None


def _error_of(operator: Operator) -> type[Exception]:
    return IndexError if operator.name in _RAISE_INDEX_ERRORS else RuntimeError
