"""The functions of `onnx.shape_inference`, with their signatures."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path

from onnx import (
    IR_VERSION,
    AttributeProto,
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    OperatorSetIdProto,
    SparseTensorProto,
    TensorProto,
    TypeProto,
    defs,
    helper,
)
from onnx.shape_inference import InferenceError

from relsolve.dims import Dim, symbols_of
from relsolve.dims.expr import SIZE
from relsolve.frontend.collector import collector_paused
from relsolve.onnx import files
from relsolve.onnx.checking import first_reading, judge
from relsolve.onnx.functions import opsets_of, with_arguments
from relsolve.onnx.inference import Inference, Reading
from relsolve.onnx.protos import TypeEncoder
from relsolve.onnx.reading import with_true_labels
from relsolve.onnx.structure import names_read
from relsolve.onnx.writing import write_types
from relsolve.result.result import Result

_UNKNOWN_DIM = -1  # written as a dim with neither a size nor a name


def infer_shapes(
    model: ModelProto | bytes, check_type: bool = False, strict_mode: bool = False, data_prop: bool = False
) -> ModelProto:
    """A copy of the model with every type written in. Stands in for `onnx.shape_inference.infer_shapes`.

    Dtypes are always checked and values always followed. With `strict_mode`, an ill-typed model raises onnx's
    `InferenceError`; without, what follows an error is left as it was.
    """
    model = files.own_copy(model)
    _annotate(model, None, strict=strict_mode)
    return model


def infer_shapes_path(
    model_path: str | PathLike[str],
    output_path: str | PathLike[str] = "",
    check_type: bool = False,
    strict_mode: bool = False,
    data_prop: bool = False,
) -> None:
    """`infer_shapes` from file to file, or in place. External data are not loaded, so the model may be of any size."""
    for path in (model_path, output_path):
        if not isinstance(path, (str, PathLike)):
            raise TypeError(f"expected a path, not {type(path).__name__}")
    origin = Path(model_path)
    model = files.load(origin)
    _annotate(model, origin, strict=strict_mode)
    files.save(model, Path(output_path or origin), origin)


def _annotate(model: ModelProto, origin: Path | None, *, strict: bool) -> None:
    if strict:
        inference, result = judge(first_reading(model, origin, None))
        _raise_errors(result)
        write_types(inference)
    else:
        with collector_paused():
            write_types(inference := with_true_labels(Inference(model, origin, presuming=False)))
            inference.release()


def _raise_errors(result: Result) -> None:
    if not result.ok:
        raise InferenceError("\n".join([each.message for each in result.diagnostics if each.severity == "error"]))


def infer_node_outputs(
    schema: defs.OpSchema,
    node: NodeProto,
    input_types: Mapping[str, TypeProto],
    input_data: Mapping[str, TensorProto] | None = None,
    input_sparse_data: Mapping[str, SparseTensorProto] | None = None,
    opset_imports: Sequence[OperatorSetIdProto] | None = None,
    ir_version: int = IR_VERSION,
) -> dict[str, TypeProto]:
    """The type of each output of one node, by name. An ill-typed node raises onnx's `InferenceError`.

    `input_types` also holds the outer values that the node's subgraphs read.
    """
    graph = GraphProto(node=[node])
    for name in dict.fromkeys(filter(None, names_read(node))):
        if input_data and name in input_data:
            graph.initializer.append(input_data[name])
            graph.initializer[-1].name = name
        elif input_sparse_data and name in input_sparse_data:
            graph.sparse_initializer.append(input_sparse_data[name])
            graph.sparse_initializer[-1].values.name = name
        elif name in input_types or name in node.input:
            graph.input.add(name=name, type=input_types[name])
    opsets = opsets_of(opset_imports or ())
    if not defs.has(schema.name, opsets.get(schema.domain, 0), schema.domain) or (
        defs.get_schema(schema.name, opsets[schema.domain], schema.domain).since_version != schema.since_version
    ):
        opsets[schema.domain] = schema.since_version
    outputs = list(filter(None, node.output))
    return dict(zip(outputs, _types_in(graph, opsets, outputs, ir_version), strict=True))


def infer_function_output_types(
    function: FunctionProto, input_types: Sequence[TypeProto], attributes: Sequence[AttributeProto]
) -> list[TypeProto]:
    """The types of a function's outputs for one call. An empty `TypeProto` stands for an input that is left out."""
    if len(input_types) > len(function.input):
        raise InferenceError(f"{function.name} has {len(function.input)} inputs, not {len(input_types)}")
    given = {name: each for name, each in zip(function.input, input_types, strict=False) if each.WhichOneof("value")}
    arguments = {each.name: each for each in (*function.attribute_proto, *attributes)}
    graph = GraphProto(node=function.node, input=[helper.make_value_info(*each) for each in given.items()])
    _specialise(graph, arguments, set(function.input) - given.keys())
    return _types_in(graph, opsets_of(function.opset_import), function.output, IR_VERSION)


def _specialise(graph: GraphProto, arguments: Mapping[str, AttributeProto], left_out: set[str]) -> None:
    """Put one call's attributes into a function's body, and take out the inputs that it doesn't give."""
    for node in graph.node:
        node.CopyFrom(with_arguments(node, arguments))
        node.input[:] = ["" if name in left_out else name for name in node.input]
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _specialise(attribute.g, arguments, left_out)


def _types_in(graph: GraphProto, opsets: Mapping[str, int], names: Iterable[str], ir_version: int) -> list[TypeProto]:
    """Callers join the results of several calls, so a name that one call made up must not reach them."""
    imports = [helper.make_opsetid(*each) for each in opsets.items()]
    model = ModelProto(graph=graph, opset_import=imports, ir_version=ir_version)
    inference = Inference(model, reading=Reading(elements=frozenset()), presuming=False)
    inference, result = judge(inference)
    _raise_errors(result)
    unnamed = {name for _, name in inference.fed.unnamed}

    def stated(dim: Dim) -> Dim:
        simple = inference.solver.simplified(dim)
        made_up = [each for each in symbols_of(simple) if each.kind != SIZE or each.name in unnamed]
        return _UNKNOWN_DIM if made_up else simple

    encoder = TypeEncoder(stated)
    return [
        TypeProto.FromString(encoder.encode(inference.solver.unknowns.resolve(result.stated_types[name])))
        for name in names
    ]
