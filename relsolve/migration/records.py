"""Today's object for each class that release 0.1.0 pickled. A maker takes the arguments, and the state by keyword."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import is_dataclass
from typing import Any, TypeVar

from relsolve.contract.contract import Contract, ProgramContract
from relsolve.contract.lines import Line
from relsolve.dims.conditions import junction, within
from relsolve.dims.expr import Atom, intern
from relsolve.ir import nodes
from relsolve.ir.generics.instances import GenericFuncType
from relsolve.ir.result import ProgramResult
from relsolve.problems import output
from relsolve.prover.claims.assumptions import Undefined
from relsolve.prover.claims.proof import Proof, Verdict
from relsolve.prover.claims.statements import Statement
from relsolve.result.result import Result, Signature, Step
from relsolve.result.stats import Rung, Stats
from relsolve.solver.reporter import Reporter
from relsolve.types import (
    FAILED,
    Cause,
    Diagnostic,
    DType,
    FuncType,
    Gap,
    Reason,
    Requirement,
    Span,
    Unknown,
    promotion,
)
from relsolve.types.compound import Compound, RefType, TupleType, TypeCall, TypeParam
from relsolve.types.constraints import Attributes
from relsolve.types.sequence import SequenceType
from relsolve.types.settings import Settings
from relsolve.types.static import DimType, LiteralType, SliceType
from relsolve.types.tensor import TensorType

T = TypeVar("T")

_ADDED_TO_RESULTS = ("restated",)
_REASONS = {
    "the operator is unknown": Reason.UNKNOWN_OPERATOR,
    "the rank of an operand is unknown": Reason.UNKNOWN_RANK,
    "its indices are not known": Reason.UNKNOWN_INDICES,
    "it checks a size that depends on data": Reason.CHECKS_OPAQUE_SIZE,
    "a formula passed the size limit": Reason.TOO_LARGE,
}


class StoredRelation:
    """A relation that a stored function type still waited for. It keeps its name, but its code was never stored."""

    def __init__(self, name: str, keywords: Iterable[str]) -> None:
        self.__name__, self.keywords = name, tuple(keywords)

    def __call__(self, args: Sequence[Any], num_inputs: int, attrs: Attributes, reporter: Reporter) -> bool:
        reporter.gap(Reason.UNKNOWN_OPERATOR)
        return True


def _gap(reason: str, cause: Cause) -> Gap:
    return Gap(_REASONS.get(reason, reason), cause)


def _contract(*, recorded: Any, gaps: Any, assumptions: Any, ok: bool, inputs: Any, **state: Any) -> Contract:
    contract = Contract(recorded, gaps, assumptions, ok=ok, inputs=inputs, optional=state["_optional"])
    contract.lines = state["lines"]
    return contract


def _program_contract(*, assumptions: Any, inputs: Any, ok: bool, **state: Any) -> Contract:
    return ProgramContract(state["_parts"], assumptions, inputs, ok=ok)


def _restoring(kind: type[T], *added: str) -> Callable[..., T]:
    """For a class whose constructor does the work that gave the state. The lists `added` to it since are empty."""

    def restored(**state: Any) -> T:
        made = object.__new__(kind)
        vars(made).update({name: [] for name in added} | state)
        return made

    return restored


def _program_result(**state: Any) -> ProgramResult:
    result = _restoring(ProgramResult, *_ADDED_TO_RESULTS)(source=state["module"].source, **state)
    for function in result.module.functions:  # a function's contract had no inputs then
        params = getattr(result.types[function.name], "params", ())
        names = [each.name for each in function.params]
        result.contracts[function.name].inputs = dict(zip(names, params, strict=False))
    return result


def _compound(kind: type[Compound], method: str, head: Any, parts: tuple[Any, ...]) -> Compound:
    if method != "of" or not issubclass(kind, Compound):
        raise ValueError("it looks up an attribute")
    return kind.of(head, parts)


def _model(kind: Any) -> Callable[..., Any]:
    return lambda **state: kind(**state["__dict__"], **state["__pydantic_extra__"])


def _by_name(module: str, *makers: Any) -> dict[str, Any]:
    return {f"{module}.{each.__name__}": each for each in makers}


CONSTANTS: dict[str, Any] = {
    "builtins.Ellipsis": ...,
    "relsolve.types.base.FAILED": FAILED,
    "relsolve.types.dtypes.DType": DType,
    "relsolve.types.sequence.SequenceType": SequenceType,
    **_by_name("builtins", bool, float, complex, str),
    "builtins.unicode": str,
    **_by_name("relsolve.types.compound", TupleType, RefType, TypeCall, TypeParam, FuncType),
    **_by_name("relsolve.types.static", DimType, LiteralType, SliceType),
}
"""What a name stands for where it is not called."""

_POLICIES = (promotion.TaichiPromotion, promotion.NumPyPromotion, promotion.TorchPromotion, promotion.JaxPromotion)
_NODES = [each for each in vars(nodes).values() if is_dataclass(each) and each.__module__ == nodes.__name__]

MAKERS: dict[str, Callable[..., Any]] = {
    **_by_name("builtins", set, frozenset, complex, slice),
    "builtins.type": lambda value: {None: type(None), ...: type(...)}[value],
    "builtins.getattr": _compound,
    **_by_name("relsolve.dims.expr", Atom, intern),
    **_by_name("relsolve.dims.conditions", within, junction),
    **_by_name("relsolve.types.constraints", Span, Cause, Requirement, Diagnostic),
    "relsolve.types.constraints.Gap": _gap,
    "relsolve.types.base.Unknown": Unknown,
    "relsolve.types.dtypes.DType": DType,
    "relsolve.types.tensor.TensorType": TensorType,
    "relsolve.types.generic.GenericFuncType": GenericFuncType,
    "relsolve.types.settings.Settings": Settings,
    **_by_name("relsolve.types.promotion", *_POLICIES),
    # A float element that was followed towards a shape matters only while solving.
    "relations.onnx.numbers.Real": lambda **_: None,
    "relations.onnx.numbers._Overshoot": lambda **_: None,
    "relsolve.solver.functions.instances._Traced": str,
    "relsolve.solver.contracts.lines.Line": Line,
    "relsolve.solver.contracts.contract.Contract": _contract,
    "relsolve.ir.result.ProgramContract": _program_contract,
    **_by_name("relsolve.ir.nodes", *_NODES),
    **_by_name("relsolve.solver.results.stats", Stats, Rung),
    "relsolve.solver.results.result.Step": Step,
    "relsolve.ir.result.Signature": Signature,
    "relsolve.solver.results.result.Result": _restoring(Result, *_ADDED_TO_RESULTS),
    "relsolve.onnx.lookups.ModelResult": _restoring(Result, *_ADDED_TO_RESULTS),
    "relsolve.ir.result.ProgramResult": _program_result,
    "relsolve.report.problem_result.ProblemResult": _model(output.ProblemResult),
    "relsolve.report.problem_result.RequirementResult": _model(output.RequirementResult),
    "relsolve.report.problem_result.DiagnosticResult": _model(output.DiagnosticResult),
    "relsolve.prover.proof.Proof": _restoring(Proof),
    "relsolve.prover.proof.Verdict": Verdict,
    "relsolve.prover.statements.Statement": Statement,
    "relsolve.prover.assumptions.Undefined": Undefined,
}
"""All that is ever called."""

MIGRATED = (Contract, Result, output.ProblemResult, Proof)
