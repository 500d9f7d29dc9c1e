"""Typing a node that the memo has not seen: by a relation, by a function body, or not at all."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from onnx import AttributeProto, FunctionProto, NodeProto

from relsolve.dims import if_else
from relsolve.dims.expr import HAS_OPAQUE
from relsolve.onnx import functions
from relsolve.onnx.columns import serialised_attributes
from relsolve.onnx.constants import MOST_INTEGERS
from relsolve.onnx.graphs import Frame, Subgraph
from relsolve.onnx.operators import (
    RUNTIME_DOMAINS,
    Fault,
    Schema,
    find_schema,
    implied_version,
    is_too_new,
    plain_value,
)
from relsolve.onnx.structure import names_read
from relsolve.solver.relation import Relation, find_relation
from relsolve.types import FAILED, DType, TensorType, Type, Unknown
from relsolve.types.base import HAS_FAILED, HAS_UNKNOWN
from relsolve.types.constraints import Attributes, RelationFunction

if TYPE_CHECKING:
    from relsolve.onnx.inference import Inference

_MOST_DIRECT = 256  # a variadic operator has no end of signatures
_PLAIN = (AttributeProto.INT, AttributeProto.INTS, AttributeProto.FLOAT, AttributeProto.STRING)
_LITERALS = {"int": DType.INT64, "float": DType.FLOAT32, "string": DType.STRING}


class Call(NamedTuple):
    """An operator with its attributes: what nodes share that differ only in their inputs."""

    name: str
    schema: Schema | None
    relation: RelationFunction | None
    attributes: Attributes
    fault: Fault | None
    has_subgraph: bool
    direct: dict[tuple[Any, ...], RelationFunction | None] | None = None  # its schema's, if the attributes allow


def standard(domain: str) -> str:
    """The default domain has two spellings."""
    return "" if domain == "ai.onnx" else domain


class Nodes:
    """The slow path of `Frame`."""

    def __init__(self, inference: Inference, local: Sequence[FunctionProto]) -> None:
        self._inference = inference
        self._solver = inference.solver
        self.functions = {
            (standard(each.domain), each.name, each.overload): each
            for each in local
            if not self._yields_to_kernel(each)
        }
        self._calls: dict[tuple[Any, ...], Call] = {}

    def _yields_to_kernel(self, function: FunctionProto) -> bool:
        """onnxruntime prefers its own operator to a model's function of the same name."""
        domain = standard(function.domain)
        if domain in RUNTIME_DOMAINS:
            is_known = find_relation(f"{domain}.{function.name}") is not None
        else:
            version = functions.opsets_of(self._inference.model.opset_import).get(domain, implied_version(domain))
            is_known = type(domain) is type(function.name) is str and bool(find_schema(domain, function.name, version))
        return is_known and self._solver.reporter().tolerates()

    def apply(self, frame: Frame, node: NodeProto, key: tuple[Any, ...]) -> tuple[Type, ...] | None:
        """The types of the outputs; `None` if a subgraph reads a name that is not defined yet."""
        solver = self._solver
        num_outputs: int = key[3]
        inputs = key[4:]
        if frame.arguments is not None:
            attributes = key[2] and serialised_attributes(node := functions.with_arguments(node, frame.arguments))
            key = (*key[:2], (attributes, *frame.opsets.items()), *key[3:])
            if (known := solver.recall(key)) is not None:
                return known
        frame.distinct[id(node)] = node
        if self.functions and (function := self.functions.get((standard(key[1]), key[0], node.overload))):
            return functions.call(frame, node, function, inputs)

        call = self._calls.get(key[:3])
        if call is None:
            if key[0] == "Constant" and (results := self._stored_tensor(frame, node, key)):
                return results
            call = self._call(frame, node, key[:3])
        name, schema, relation, attrs, fault, has_subgraph, direct = call
        kinds = _kinds(inputs) if direct is not None and num_outputs == 1 else None
        if direct and kinds is not None and (prepared := direct.get(kinds)):
            results = solver.apply(prepared, inputs, attrs, 1, frame.name(node), key)
            return results if key in solver.scope.memo else self._unmemoised(frame, node, call, key, results)
        if has_subgraph:
            frame.nesting_operators.add(key[0])
            if not all(map(frame.defines, names_read(node))):
                return None
        flags = 0
        for given in inputs:
            if given is not None:
                flags |= given.flags
        if flags & HAS_UNKNOWN:
            inputs = solver.unknowns.resolve(inputs)
        if flags & HAS_FAILED and FAILED in inputs:
            return (FAILED,) * num_outputs
        if fault or (schema and (fault := schema.fault(inputs, num_outputs))):
            solver.reporter(name, frame.span(node), inputs).refuse(*fault)
            return (FAILED,) * num_outputs
        if relation is None:
            return self._without_relation(frame, node, key, call, inputs)
        if key[1] in RUNTIME_DOMAINS and (results := self._with_newer_operands(frame, node, call, inputs)):
            return results

        results = solver.apply(relation, inputs, attrs, num_outputs, frame.name(node), key)
        if direct is not None and kinds is not None and isinstance(relation, Relation) and len(direct) < _MOST_DIRECT:
            direct[kinds] = relation.prepared(inputs)
        if has_subgraph:
            if name == "onnx.Loop":
                num_carried = len(inputs) - 2
                results = (*results[:num_carried], *map(self._stacked, results[num_carried:]))
            solver.scope.memo.pop(key, None)  # the key leaves out what the subgraphs capture
        elif key not in solver.scope.memo:
            return self._unmemoised(frame, node, call, key, results)
        return results

    def _with_newer_operands(
        self, frame: Frame, node: NodeProto, call: Call, inputs: Sequence[Type | None]
    ) -> tuple[Type, ...] | None:
        """The outputs of a node that has more operands than its relation knows; `None` for any other node."""
        if not isinstance(call.relation, Relation):
            return None
        num_inputs, num_outputs = call.relation.within_arity(len(inputs), len(node.output))
        if (num_inputs, num_outputs) == (len(inputs), len(node.output)):
            return None
        solver, newer = self._solver, node.output[num_outputs:]
        if any(node.input[num_inputs:]) or any(newer):
            solver.reporter(call.name, frame.span(node), inputs).gap("it has operands that relsolve doesn't know")
        frame.undescribed.update(newer)
        known = solver.apply(call.relation, inputs[:num_inputs], call.attributes, num_outputs, frame.name(node))
        return (*known, *[Unknown() for _ in newer])

    def _stacked(self, stack: Type) -> Type:
        """With no iteration, onnxruntime has 0 for each dim of a stack that the file doesn't fix."""
        stack = self._solver.resolve(stack)
        if not isinstance(stack, TensorType) or not isinstance(stack.shape, tuple) or not stack.shape:
            return stack
        trips, *dims = stack.shape
        reporter = self._solver.reporter()
        if all(isinstance(dim, int) for dim in dims) or reporter.proves(trips >= 1):
            return stack
        if self._inference.presuming:
            self._inference.presumes_iterations = True
            return stack
        dims = [dim if isinstance(dim, int) else reporter.simplify(if_else(trips >= 1, dim, 0)) for dim in dims]
        return TensorType(stack.dtype, (trips, *dims))

    def _stored_tensor(self, frame: Frame, node: NodeProto, key: tuple[Any, ...]) -> tuple[Type, ...] | None:
        """A third of an exporter's nodes are Constants that hold a tensor, and need none of the other checks."""
        attributes = node.attribute
        if key[1] or key[3:] != (1,) or len(attributes) != 1 or "" not in frame.opsets:
            return None
        value = attributes[0]
        if value.type != AttributeProto.TENSOR or value.name != "value":
            return None
        results = (self._inference.constants.dense(value.t),)
        self._solver.remember(key, results)
        return results

    def _unmemoised(
        self, frame: Frame, node: NodeProto, call: Call, key: tuple[Any, ...], results: tuple[Type, ...]
    ) -> tuple[Type, ...]:
        solver = self._solver
        if any(type(result) is Unknown for result in results):
            # The relation waits for a rank, but the dtype can go on.
            for position, result in enumerate(results):
                dtype = call.schema and call.schema.output_dtype(position, solver.unknowns.resolve(key[4:]))
                if dtype and type(result) is Unknown:
                    solver.unify(result, TensorType(dtype, None))
            return solver.unknowns.resolve(results)  # type: ignore[no-any-return]
        if call.schema and any(result.flags & HAS_OPAQUE for result in results):
            # One operator on the very same data gives one size.
            return frame.data_dependent.setdefault((*key[:4], *node.input, *solver.unknowns.resolve(key[4:])), results)
        return results

    def _without_relation(
        self, frame: Frame, node: NodeProto, key: tuple[Any, ...], call: Call, inputs: tuple[Type | None, ...]
    ) -> tuple[Type, ...]:
        schema = call.schema
        if schema and call.name == "onnx.Constant":
            return (_literal(call.attributes),)
        version = frame.opsets.get(standard(node.domain), 0)
        if schema and (body := functions.schema_body(schema, version, node, inputs)):
            return functions.call(frame, node, body, inputs, schema)
        return self._inference.unknown_operator(frame, node, call.name, inputs)

    def _call(self, frame: Frame, node: NodeProto, key: tuple[Any, ...]) -> Call:
        op_type, domain = str(key[0]), standard(str(key[1]))
        name = f"{domain or 'onnx'}.{op_type}"
        version = frame.opsets.get(domain)
        if version is None and implied_version(domain) and self._solver.reporter().tolerates():
            version = implied_version(domain)
        if version is None:
            missing = Fault("missing-opset", f"the model imports the domain {domain or 'ai.onnx'!r}", "")
            return Call(name, None, None, {}, missing, False)
        if is_too_new(domain, version):
            return Call(name, None, None, {}, None, False)
        schema = find_schema(domain, op_type, version)
        if schema and not key[2] and (bare := schema.bare_calls.get(version)):
            return self._calls.setdefault(key, bare)
        is_standard = domain in ("", "ai.onnx.ml")
        relation = find_relation(name)
        if relation and is_standard and not schema and functions.is_newer_operator(domain, op_type):
            relation = None
        attributes: dict[str, Any] = {"opset": version, **schema.defaults} if schema else {"opset": version}
        fault = self._read_attributes(frame, node, schema, attributes) if key[2] else None
        for required in schema.required if schema else ():
            if required not in attributes:
                fault = fault or Fault("bad-attribute", f"attribute `{required}` is given", "")
        if name == "onnx.Constant" and len(attributes) != 2:
            fault = fault or Fault("bad-attribute", "it has exactly one value", "")
        has_subgraph = Subgraph in map(type, attributes.values())
        taken = relation.taken(attributes) if isinstance(relation, Relation) else attributes
        is_plain = isinstance(relation, Relation) and not (fault or has_subgraph) and relation.fit(taken)
        call = Call(name, schema, relation, taken, fault, has_subgraph, schema.direct if schema and is_plain else None)
        if not has_subgraph:
            self._calls[key] = call
        if schema and relation and not key[2]:
            schema.bare_calls[version] = call
        return call

    def _read_attributes(
        self, frame: Frame, node: NodeProto, schema: Schema | None, attributes: dict[str, Any]
    ) -> Fault | None:
        for attribute in node.attribute[:]:
            name, kind = attribute.name, attribute.type
            expected = schema.attribute_types.get(name) if schema else kind
            if type(name) is not str or (schema and expected is None and schema.ignores(name)):
                continue
            if expected is None:
                return Fault("bad-attribute", f"it has no attribute `{name}` at opset {attributes['opset']}", "")
            if kind != expected or not kind or attribute.ref_attr_name:
                wanted = AttributeProto.AttributeType.Name(expected).lower() if expected else "given a type"
                return Fault("bad-attribute", f"attribute `{name}` is {wanted}", "")
            attributes[name] = plain_value(attribute) if kind in _PLAIN else self._compound(frame, attribute)
        return None

    def _compound(self, frame: Frame, attribute: AttributeProto) -> Any:
        """Relations see a tensor or a type as its `Type`, and a graph as a `Subgraph`."""
        match attribute.type:
            case AttributeProto.TENSOR:
                return self._inference.constants.dense(attribute.t)
            case AttributeProto.SPARSE_TENSOR:
                return self._inference.constants.sparse(attribute.sparse_tensor)
            case AttributeProto.GRAPH:
                return Subgraph(frame, attribute.g)
            case AttributeProto.TYPE_PROTO:
                return self._inference.trusted_type(attribute.tp)
        return plain_value(attribute)


def _kinds(inputs: Sequence[Any]) -> tuple[Any, ...] | None:
    """The dtypes of inputs that are known tensors or left out; `None` if any is something else."""
    kinds: list[Any] = []
    for given in inputs:
        if type(given) is TensorType and not given.flags & HAS_UNKNOWN:
            kinds.append(given.dtype)
        elif given is None:
            kinds.append(None)
        else:
            return None
    return tuple(kinds)


def _literal(attributes: Attributes) -> Type:
    """The value of a Constant node, in whichever of its attributes."""
    name, value = next(item for item in attributes.items() if item[0] != "opset")
    if isinstance(value, Type):
        return value
    dtype = _LITERALS[name.removeprefix("value_").removesuffix("s")]
    values = value if isinstance(value, tuple) else (value,)
    followed = dtype is not DType.STRING and len(values) <= MOST_INTEGERS
    return TensorType(dtype, (len(value),) if isinstance(value, tuple) else (), values if followed else None)
