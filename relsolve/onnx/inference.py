"""One run of the solver over one model."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from onnx import ModelProto, NodeProto, TensorShapeProto, TypeProto

from relsolve.dims import Condition, Dim
from relsolve.errors import InputError
from relsolve.frontend.graph import Graph
from relsolve.onnx.constants import Constants
from relsolve.onnx.functions import opsets_of
from relsolve.onnx.graphs import Frame, Subgraph
from relsolve.onnx.inputs import Inputs
from relsolve.onnx.nodes import Nodes, standard
from relsolve.onnx.operators import implied_version, is_too_new
from relsolve.onnx.protos import DTYPES, label_of, read_type
from relsolve.onnx.structure import names_read
from relsolve.prover.ladder import Ladder
from relsolve.result.result import Step
from relsolve.solver.solver import Solver
from relsolve.types import Diagnostic, TensorType, Type, Unknown
from relsolve.types.base import HAS_UNKNOWN
from relsolve.types.settings import Settings

MOST_NESTING = 48
MOST_BODIES, MORE_FOR_EACH_NODE = 10_000, 20

_SETTINGS = {portable: Settings(portable=portable) for portable in (False, True)}


class Reading(NamedTuple):
    """How a model and its inputs are read."""

    names: tuple[str, ...] = ()  # what their formulas may use, besides their own names
    literal: frozenset[str] = frozenset()  # formulas that are taken for names
    elements: frozenset[str] | None = None  # the elements that get names; `None` for all that could
    fixed_defaults: bool = False
    portable: bool = False


class Inference(Graph):
    """Walks `model` as it is made. With `trusting`, an unknown operator's outputs have their declared types.

    Without `presuming`, what a Loop stacks gets the shape that it has in onnxruntime even with no iteration.
    With `exact`, what would hold only under a proviso is unknown.
    """

    def __init__(
        self,
        model: ModelProto,
        origin: Path | None = None,
        assume: Iterable[Condition | str] = (),
        ladder: Ladder | str | None = None,
        *,
        memo: bool = True,
        trusting: bool = True,
        reading: Reading = Reading(),  # noqa: B008
        presuming: bool = True,
        exact: bool = False,
    ) -> None:
        self.model, self.origin = model, origin
        solver = Solver(module=model, gradual=True, ladder=ladder, memo=memo, settings=_SETTINGS[reading.portable])
        super().__init__(solver, reading.names)
        solver.presumes = not exact
        self.labels.literal |= reading.literal
        self.constants = Constants(origin)
        self.nodes = Nodes(self, model.functions)
        self.attribute_graphs: list[Subgraph] = []
        self.calling: list[Hashable] = []
        self.trusted: list[str] = []
        self._trusting, self.reading, self.presuming = trusting, reading, presuming
        self.presumes_iterations = False
        self._bodies = 0
        num_nodes = len(model.graph.node) + sum([len(each.node) for each in model.functions])
        self._most_bodies = MOST_BODIES + MORE_FOR_EACH_NODE * num_nodes

        graph = model.graph
        opsets = opsets_of(model.opset_import) or {"": 1}
        for domain, version in opsets.items():
            if is_too_new(domain, version):
                message = f"the installed onnx doesn't know opset {version} of {domain or 'ai.onnx'}, or its operators"
                solver.report(Diagnostic("warning", "newer-opset", message))
        self.main = main = Frame(self, opsets, self.types, graph)
        # From IR version 4 on, an initializer that is also an input is only a default.
        overridable = model.ir_version >= 4 and not reading.fixed_defaults
        fed = [info for info in graph.input if info.name and (overridable or info.name not in main.types)]
        self.fed = Inputs(self, fed)
        self.inputs = [name for name, given in self.fed.types.items() if given is not main.types.get(name)]
        self.defaulted = [name for name in self.inputs if name in main.types]
        for name, given in self.fed.types.items():
            main.types[name] = given if name in main.types else self.labels.with_elements(name, given, reading.elements)
        solver.inputs = self.fed.types.values()
        # Behind an input of unknown rank, or an unknown operator, the file may know more than inference can.
        self.has_blind_spot = any(given.flags & HAS_UNKNOWN for given in self.fed.types.values())
        solver.assume(*assume)
        main.run(graph.node)
        self.output_names = [info.name for info in graph.output]
        for info, result in zip(graph.output, main.outputs(self.output_names), strict=True):
            if result.flags & HAS_UNKNOWN:
                self._learn_dtype(info.type.tensor_type.elem_type, solver.unknowns.resolve(result))
        solver.settle()

    def for_writing(self, *, trusting: bool = False, exact: bool = False, names_all: bool = False) -> Inference:
        """The model as it is now, typed by nothing but what its inputs say.

        With `names_all`, the elements that get names don't depend on what the model was before.
        """
        reading = self.reading._replace(portable=False, elements=None if names_all else self.reading.elements)
        return self._varied((), reading, trusting=trusting, presuming=False, exact=exact)

    def again(self, **changes: Any) -> Inference:
        """The same model without assumptions, with some fields of its `Reading` changed."""
        return self._varied((), self.reading._replace(**changes), trusting=self._trusting, presuming=self.presuming)

    def under(self, conditions: Sequence[Condition], *, trusting: bool = True, **changes: Any) -> Inference:
        """The same model under these assumptions, with some fields of its `Reading` changed."""
        return self._varied(conditions, self.reading._replace(**changes), trusting=trusting)

    def _varied(self, assume: Sequence[Condition], reading: Reading, **options: bool) -> Inference:
        solver = self.solver
        return Inference(
            self.model, self.origin, assume, solver.ladder, memo=solver.memoises, reading=reading, **options
        )

    def release(self) -> None:
        """Let go of the model: cycles would keep its weights until the collector runs, which weight doesn't prompt."""
        self.solver.module = None
        for frame in [*self.main.walk()] if vars(self) else ():
            frame.inner.clear()
        for holder in (*self.attribute_graphs, self):
            vars(holder).clear()

    def _learn_dtype(self, declared: int, output: Type) -> None:
        """A runtime refuses an output of another dtype than the declared one, so on every run it has that."""
        if declared in DTYPES and isinstance(output.dtype if isinstance(output, TensorType) else output, Unknown):
            self.solver.unify(output, TensorType(DTYPES[declared], None))

    @contextmanager
    def nested(self, function: Hashable = None) -> Iterator[None]:
        """Around the walk of a subgraph or a function body."""
        self._bodies += 1
        if len(self.calling) >= MOST_NESTING:
            raise InputError(f"subgraphs and functions may nest at most {MOST_NESTING} deep")
        if self._bodies > self._most_bodies:
            raise InputError(
                f"subgraphs and functions may unfold into at most {self._most_bodies:,} bodies in a model of this size"
            )
        self.calling.append(function)
        try:
            yield
        finally:
            self.calling.pop()

    def unknown_operator(
        self, frame: Frame, node: NodeProto, name: str, inputs: Sequence[Type | None]
    ) -> tuple[Type, ...]:
        """Inference goes on around it. An opset that is too new has its own warning."""
        domain = standard(node.domain)
        version = frame.opsets.get(domain) or implied_version(domain)
        shown = "" if is_too_new(domain, version) else f"{name.removeprefix('onnx.')} (opset {version})"
        self.unknown(name, frame.span(node), inputs, shown)
        frame.undescribed.update(node.output)
        self.has_blind_spot = True
        declared = frame.declared if self._trusting else {}
        self.trusted += [output for output in node.output if output in declared]
        return tuple(
            [self.trusted_type(declared[output]) if output in declared else Unknown() for output in node.output]
        )

    def trusted_type(self, proto: TypeProto) -> Type:
        """A declared type, in which a name that the inputs don't define is an opaque size."""

        def read_dim(axis: int, dim: TensorShapeProto.Dimension) -> Dim:
            meaning = self.labels.meaning(label_of(dim))
            return self.solver.fresh_opaque() if meaning is None else meaning

        return read_type(proto, read_dim, self.solver.fresh_opaque)

    def steps(self) -> Iterator[Step]:
        """The nodes of the main graph."""
        main = self.main
        for node in main.order:
            op_type = node.op_type
            inputs = names_read(node) if op_type in main.nesting_operators else node.input[:]
            operator = f"{standard(node.domain) or 'onnx'}.{op_type}"
            yield Step(operator, main.span(node), tuple(inputs), tuple(node.output[:]))
