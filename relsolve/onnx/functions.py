"""Operators that are defined by a body: a model's own functions, and those of the standard."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from onnx import AttributeProto, FunctionProto, NodeProto, OperatorSetIdProto, defs

from relsolve.onnx.columns import serialised_attributes
from relsolve.onnx.graphs import Frame
from relsolve.onnx.operators import Schema
from relsolve.onnx.protos import TypeEncoder
from relsolve.types import FAILED, Type
from relsolve.types.base import HAS_FAILED, HAS_UNKNOWN, flags_in

# onnxruntime runs these at every opset, and its optimiser writes LayerNormalization into old models.
_AT_ANY_OPSET = ("LayerNormalization", "MeanVarianceNormalization", "ThresholdedRelu")


def opsets_of(imports: Iterable[OperatorSetIdProto]) -> dict[str, int]:
    """The version of each domain, with the default one as `""`."""
    return {"" if each.domain == "ai.onnx" else each.domain: each.version for each in imports}


def is_newer_operator(domain: str, op_type: str) -> bool:
    """Whether some opset has this operator, though the model's doesn't."""
    return op_type not in _AT_ANY_OPSET and bool(defs.has(op_type, domain))


def with_arguments(node: NodeProto, arguments: Mapping[str, AttributeProto]) -> NodeProto:
    """A node of a body, with the caller's attributes in place of its references to them."""
    if not any(attribute.ref_attr_name for attribute in node.attribute):
        return node
    filled = NodeProto()
    filled.CopyFrom(node)
    del filled.attribute[:]
    for attribute in node.attribute:
        value = arguments.get(attribute.ref_attr_name) if attribute.ref_attr_name else attribute
        if value is not None and isinstance(attribute.name, str):  # no operator has one whose name isn't UTF-8
            filled.attribute.append(value)
            filled.attribute[-1].name = attribute.name
    return filled


def schema_body(schema: Schema, version: int, node: NodeProto, inputs: Sequence[Type | None]) -> FunctionProto | None:
    """The standard's definition of this node in simpler operators, if it has one."""
    source = schema.source

    def newest(versions: list[int]) -> int:
        return max([each for each in versions if each <= version], default=min(versions))

    if source.has_function:  # type: ignore[attr-defined]
        body = source.get_function_with_opset_version(newest(source.function_opset_versions))  # type: ignore[attr-defined]
    elif source.has_context_dependent_function:  # type: ignore[attr-defined]
        encoder = TypeEncoder(lambda dim: dim)
        types = [encoder.encode(given) if given else b"" for given in inputs]
        if not all(encoded or not given for encoded, given in zip(types, inputs, strict=True)):
            return None
        try:
            body = source.get_context_dependent_function_with_opset_version(  # type: ignore[attr-defined]
                newest(source.context_dependent_function_opset_versions),  # type: ignore[attr-defined]
                node.SerializeToString(),
                types,
            )
        except (ValueError, RuntimeError, IndexError, defs.SchemaError):
            return None
    else:
        return None
    function = FunctionProto.FromString(body)
    return function if function.node else None


def call(
    caller: Frame, node: NodeProto, function: FunctionProto, inputs: Sequence[Type | None], schema: Schema | None = None
) -> tuple[Type, ...]:
    """The types of a node's outputs, from a walk over its function's body."""
    inference = caller.inference
    solver = inference.solver
    span, identity = caller.span(node), (function.domain, function.name, function.overload)
    key = (identity, serialised_attributes(node), tuple(map(bool, node.output)), *inputs)
    if (known := solver.recall(key)) is not None:
        return known
    reporter = solver.reporter(function.name, span, inputs)
    if identity in inference.calling:
        reporter.refuse("cycle", "a function doesn't call itself")
    elif len(inputs) > len(function.input) or (not schema and len(node.output) > len(function.output)):
        reporter.refuse("bad-arity", f"it has at most {len(function.input)} inputs and {len(function.output)} outputs")
    if reporter.failed:
        return (FAILED,) * len(node.output)

    arguments = {attribute.name: attribute for attribute in function.attribute_proto}
    arguments.update(schema.default_protos if schema else {})
    arguments.update({attribute.name: attribute for attribute in node.attribute})
    types = dict.fromkeys(function.input) | dict(zip(function.input, inputs, strict=False))
    frame = Frame(inference, {**caller.opsets, **opsets_of(function.opset_import)}, types, None, arguments, span.name)
    before = len(solver.opaque_causes), len(solver.diagnostics), len(solver.scope.requirements)
    with inference.nested(identity):
        frame.run(function.node)
    # A body that depends on its context may leave out the outputs that the node does.
    wanted = [inner if outer else "" for inner, outer in zip(function.output, node.output, strict=False)]
    wanted += [""] * (len(node.output) - len(wanted))
    results = tuple([(frame.outputs([name])[0] or FAILED) if name else solver.fresh() for name in wanted])
    is_pure = before == (len(solver.opaque_causes), len(solver.diagnostics), len(solver.scope.requirements))
    if is_pure and not flags_in((*inputs, *results)) & (HAS_UNKNOWN | HAS_FAILED):
        solver.remember(key, results, leans=True)
    return results
