"""A call of an ATen operator, as an application of its relation in the `aten` dialect. It needs no torch.

A rule names its parameters as the operator's schemas do, so one rule serves every overload.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from relsolve.dims import Cond, Condition, Dim, Expr
from relsolve.solver.relation import Relation, find_relation
from relsolve.solver.solver import Solver
from relsolve.types import FAILED, DType, Span, TensorType, TupleType, Type, TypeCall, Unknown, shape_of
from relsolve.types.sequence import SequenceType

_RENAMED = {"self": "x", "input": "x", "A": "x", "from": "from_"}

# A rule may leave these out. Any other argument that it doesn't name belongs to an overload that it doesn't know.
_NO_BEARING_ON_TYPES = frozenset(
    """
    layout device pin_memory memory_format non_blocking copy generator implicit cudnn_enabled cudnn_enable benchmark
    deterministic allow_tf32 assert_msg eps momentum alpha beta scale input_scale approximate negative_slope threshold
    lambd min_val max_val lower upper nan posinf neginf decimals rtol atol equal_nan dropout dropout_p train
    align_corners scales scales_d scales_h scales_w interpolation_mode padding_mode count_include_pad divisor_override
    descending stable largest sorted unbiased correction normalized normalization norm compute_mode path right side
    assume_unique invert include_self reduce scale_grad_by_freq sparse margin label_smoothing log_target
    n p value sparse_grad mean std median from_ to training unsafe is_causal
    """.split()  # noqa: SIM905
)


class Uncounted(NamedTuple):
    """The operator gives a list of `length` tensors, which is not a constant. Call it again with a `count`."""

    length: Dim


class Undecided(NamedTuple):
    """The result's rank depends on `condition`, as a `squeeze`'s may. Call it again once the facts settle it."""

    condition: Condition


def call(
    solver: Solver, name: str, arguments: Mapping[str, Any], span: Span | str, count: int | None = None
) -> tuple[Type, ...] | Uncounted | Undecided | None:
    """The types of what the operator `name`, such as `"conv2d"`, returns; `None` if there is no rule for this call.

    `arguments` go by their names in the schema, and defaults may be left out. Each is a type, a dim, a condition, a
    Python scalar, a `DType`, `None` or a list of these; NaN stands for a float that isn't known. `count` is how many
    results the caller expects, if it knows. A Python number comes back as a tensor without axes, with its value if that
    is known. An operator that works in place gives the new type of its first operand, or of `out`, which is
    resized but keeps its dtype.
    """
    relation = find_relation(f"aten.{name}")
    if not isinstance(relation, Relation):
        return None
    named = {_RENAMED.get(key, key): value for key, value in arguments.items() if value is not None}
    out = named.pop("out", None)
    inputs = _take_inputs(relation, named)
    attrs = _attributes(relation, named)
    if inputs is None or attrs is None:
        return None
    if count is not None and "count" in relation.attributes:
        attrs["count"] = count
    key = (relation, tuple(inputs), *attrs.items(), *map(type, attrs.values()))
    results = solver.recall(key)
    if results is None:
        if not relation.accepts(attrs):
            return None
        results = solver.apply(relation, inputs, attrs, 1, span, key)
    if type(result := results[0]) is not TensorType:
        return _unpacked(solver, result, count, span)
    if type(out) is TensorType and out.dtype is not result.dtype:
        reporter = solver.reporter(relation.__name__, _placed(span))
        reporter.gap("its `out` has another dtype, which only some operators allow")
        return (result.like(out.dtype),)
    return results


def _take_inputs(relation: Relation, named: dict[str, Any]) -> list[Type | None] | None:
    """The rule's inputs, which are taken out of `named`; `None` if one is missing or is no operand."""
    inputs: list[Type | None] = []
    for parameter in relation.inputs:
        value = named.pop(parameter.name, None)
        if parameter.many:
            inputs += map(_operand, value or ())
        elif type(value) is TensorType:
            inputs.append(value)
        elif isinstance(value, (list, tuple)) and not parameter.viewed:
            inputs.append(TupleType(value))
        elif (operand := _operand(value)) is None and (value is not None or not parameter.optional):
            return None
        else:
            inputs.append(operand)
    return inputs


def _operand(value: Any) -> Type | None:
    if isinstance(value, float) and not math.isnan(value):  # as in `arange(n) * 0.5`, which may give indices
        return TensorType(DType.FLOAT64, (), (value,)).weakened()
    if isinstance(value, (int, Expr, float, complex)):
        return TensorType.of_literal(value)
    if isinstance(value, Cond):
        return TensorType(DType.BOOL, (), (value,))
    return value if isinstance(value, Type) else None


def _attributes(relation: Relation, named: dict[str, Any]) -> dict[str, Any] | None:
    attrs = {}
    for name, value in named.items():
        if name in relation.attributes:
            attrs[name] = tuple(value) if isinstance(value, (list, tuple)) else value
        elif name not in _NO_BEARING_ON_TYPES or shape_of(value):  # a tensor with axes must fit the others
            return None
    return attrs


def _unpacked(
    solver: Solver, result: Type, count: int | None, span: Span | str
) -> tuple[Type, ...] | Uncounted | Undecided:
    if isinstance(result, TupleType):
        return result.fields
    if isinstance(result, SequenceType):
        return Uncounted(result.length)
    if isinstance(result, TypeCall):
        return Undecided(result.parts[0].values[0])
    if result is FAILED or count is None or count == 1:
        return (result,) * (1 if count is None else count)
    # The relation waits for a rank.
    results = tuple([Unknown() for _ in range(count)])
    solver.unify(result, TupleType(results), _placed(span))
    return results


def _placed(span: Span | str) -> Span:
    return span if isinstance(span, Span) else Span(span)
