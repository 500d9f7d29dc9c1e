"""Running a module or a function on tensors that have only types."""

from __future__ import annotations

import copy
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import Any

import torch

from relsolve.dims import Condition, Expr, substitution, symbols_of
from relsolve.errors import InputError
from relsolve.frontend.checking import Assumptions, Shapes, check
from relsolve.frontend.collector import collector_paused
from relsolve.prover.ladder import Ladder
from relsolve.torch.layouts import CONTIGUOUS
from relsolve.torch.live import inputs as arguments
from relsolve.torch.live.layers import Layers, has_iterator
from relsolve.torch.live.leftovers import clear_caches
from relsolve.torch.live.numbers import integer
from relsolve.torch.live.operators import Operators
from relsolve.torch.live.outline import Layer
from relsolve.torch.live.patches import patched
from relsolve.torch.live.paths import PathSolver
from relsolve.torch.live.private import SYMBOLIC, named_tensors
from relsolve.torch.live.records import Record, by_call
from relsolve.torch.live.result import RETURN, ModuleResult
from relsolve.torch.live.run import Lessons, Run
from relsolve.torch.live.signals import Failed, Lost, Restart
from relsolve.torch.live.state import PythonState, Surroundings
from relsolve.torch.live.tensors import DTYPES, Tensors
from relsolve.torch.live.tracing import Trace
from relsolve.torch.live.values import Value
from relsolve.types import Reason, Span, TensorType, Type, Unknown
from relsolve.types.base import leaves, map_leaves
from relsolve.types.settings import Settings


def infer_live(
    module: Any,
    inputs: Mapping[str, Any] | None,
    assume: Assumptions = (),
    *,
    dims: Mapping[str, int] | None = None,
    shapes: Shapes | None = None,
    strict: bool = False,
    ladder: Ladder | str | None = None,
) -> ModuleResult:
    """The types and the contract of a module or a function, whose arguments `inputs` describes by name."""
    if not callable(module) or isinstance(module, type):
        raise InputError(f"expected a module or a function, not {module!r}")
    if not isinstance(inputs, Mapping):
        raise InputError("give the arguments by name, as in {'x': 'float32[batch, 3, height, width]'}")
    if has_iterator(dict(inputs)):
        raise InputError("an argument is an iterator, which one run would use up: give a list")
    with collector_paused(), closing(Program(module, inputs, ladder)) as program:
        return check(program.read, assume, dims=dims, shapes=shapes, strict=strict)


class Program:
    """A callable with its arguments."""

    def __init__(self, callee: Any, inputs: Mapping[str, Any], ladder: Ladder | str | None) -> None:
        callee = _unless_lazy(callee) if isinstance(callee, torch.nn.Module) else callee
        self.callee, self.inputs, self.ladder = callee, inputs, ladder
        plain = callee.func if isinstance(callee, partial) else callee
        self.module = plain if isinstance(plain, torch.nn.Module) else getattr(plain, "__self__", None)
        self.title = getattr(plain, "__name__", type(plain).__name__)
        self.entry = f"{self.title}.forward" if plain is self.module else self.title
        self.bind = arguments.binder(callee.forward if isinstance(callee, torch.nn.Module) else callee, list(inputs))
        self.lessons = Lessons()
        self.surroundings = Surroundings(torch.Tensor, torch.dtype, torch.device, *SYMBOLIC)
        self.state = PythonState([callee, list(inputs.values())], self.surroundings)  # each run puts it back
        parameters = list(self.module.parameters()) if isinstance(self.module, torch.nn.Module) else []
        self._trainable = [(each, each.requires_grad) for each in parameters]
        device = parameters[0].device if parameters else torch.get_default_device()
        self.device = torch.device("cpu") if device.type == "meta" else device  # code skips work on the meta device

    def close(self) -> None:
        """Undo what lasts from one run to the next."""
        self.lessons.shadows.lift()
        for parameter, flag in self._trainable:
            if parameter.requires_grad != flag:
                parameter.requires_grad = flag

    def read(self, assume: Sequence[Condition | str], shapes: Shapes) -> ModuleResult:
        """Analyse it until every exception that counts as a refusal has been seen at real sizes too."""
        types = arguments.declared(self.inputs, shapes)
        while True:
            analysis = self._analysed(types, assume)
            trusted, unchecked = self.lessons.trusted, analysis.layers.raises.unchecked
            for site, sizes in unchecked.items():
                trusted[site] = sizes is not None and self._raises(site, types, sizes)
            if all(trusted[site] for site in unchecked):
                return analysis.result()

    def _raises(self, site: Any, types: dict[str, Type], sizes: dict[str, int]) -> bool:
        fill = substitution({each.name: sizes.get(each.name, 2) for each in symbols_of(*_formulas(types))})
        fixed = {path: map_leaves(known, lambda leaf: fill(leaf)) for path, known in types.items()}
        analysis = self._analysed(fixed, ())
        sites = analysis.layers.raises.sites
        return site in sites or (not analysis.solver.ok and not sites)

    def _analysed(self, types: dict[str, Type], assume: Sequence[Condition | str]) -> Analysis:
        while True:
            with suppress(Restart):
                return Analysis(self, types, assume)


def _unless_lazy(module: Any) -> Any:
    """A run makes a lazy module's weights in place, so it gets a copy, which shares the others."""
    if not any(isinstance(each, torch.nn.modules.lazy.LazyModuleMixin) for each in module.modules()):
        return module
    memo = {
        id(each): type(each)(each.requires_grad, each.device, each.dtype) if torch.nn.parameter.is_lazy(each) else each
        for each in (*module.parameters(), *module.buffers())
    }
    return copy.deepcopy(module, memo)


def _formulas(types: dict[str, Type]) -> list[Expr]:
    return [leaf for leaf in leaves(tuple(types.values())) if type(leaf) is Expr]


class Analysis:
    """Every path of a program, for inputs of these types."""

    def __init__(self, program: Program, types: dict[str, Type], assume: Sequence[Condition | str]) -> None:
        self.program, self.types = program, types
        settings = Settings(default_float=DTYPES[torch.get_default_dtype()])
        self.solver = solver = PathSolver(assume, ladder=program.ladder, settings=settings)
        for path, known in types.items():
            for dim in _formulas({path: known}):
                solver.declare(dim)
                if isinstance(known, TensorType):
                    solver.reporter("input", Span(path)).require(dim >= 0, "its sizes are not negative")
        self.run = run = Run(solver, program.lessons, program.entry)
        self.tensors = Tensors(run, program.device)
        self.layers = layers = Layers(self.tensors, program.module, program.surroundings)
        self._given: dict[Value, str] = {}
        run.base = sys._getframe()
        self.is_whole = False  # whether every path was followed to its end, and some run
        try:
            with patched(layers), Operators(self.tensors).mode.of_whole_operators(), suppress(Failed):
                outcome = layers.explore(program.entry, object, (), program.state, self._invoke)
                layers.records, self.is_whole = outcome.records, bool(outcome.endings)
            if run.generators.are_drawn_from and not program.lessons.is_random:
                program.lessons.is_random = True
                raise Restart
        except (Lost, OverflowError, RecursionError):  # in merging the outermost paths
            solver.scope, layers.records = solver.root, []
            solver.reporter("Python", Span(program.entry)).gap(Reason.TOO_LARGE)
        finally:
            run.base = None
            run.generators.restore()
            if self.tensors.are_kept:
                clear_caches()

    def _invoke(self) -> None:
        """Only the types of what it returns matter, so paths are merged whatever else it holds."""
        args, kwargs = self.program.bind(arguments.with_types(self.program.inputs, self._argument))
        output = self.program.callee(*args, **kwargs)
        self.run.proceed()
        self.layers.records += [Record(name, self.layers.type_of(each)) for name, each in named_tensors(RETURN, output)]

    def _argument(self, path: str, _: str) -> Any:
        known: Any = self.types[path]
        if not isinstance(known, TensorType):
            return integer(known.dim, self.run)
        value = self.tensors.value(known, CONTIGUOUS)
        self._given[value] = path
        return self.tensors.tensor(value)

    def result(self) -> ModuleResult:
        """What it found."""
        calls = by_call(self.layers.records)
        stated = {name + f"#{i + 1}" * bool(i): record.type for (name, i), record in calls.items()}
        outputs = [name for name in stated if name.partition(".")[0] == RETURN]
        if not self.is_whole:
            outputs = outputs or [RETURN]
            stated = {name: Unknown() for name in (*self.layers.names.values(), *outputs) if name} | stated
        rows = [Layer(name, type(module).__name__) for name, module in self.layers.modules.items() if name in stated]
        trace = Trace(self.tensors, self._given, self.program.module)
        return ModuleResult(self.program.title, self.solver, self.types, stated, outputs, rows, trace)
