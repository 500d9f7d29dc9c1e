"""onnxruntime as an oracle, one node at a time, so each departure from the specification is reported at its node."""

from functools import lru_cache, partial

import numpy as np
import onnxruntime
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from relsolve.onnx.structure import names_read
from tests.oracles.onnx.differences import EMPTY_SCAN, NO_ITERATION, REFUSED, applying, illegality

MOST_ELEMENTS = 200_000
IR_VERSION = 10

onnxruntime.set_default_logger_severity(4)


class Failed(Exception):
    """A node is illegal on these inputs. `nodes` names it, and then each node whose body it stands in.

    `values` has what the outermost graph had computed by then.
    """

    nodes, values = (), None


class NoVerdict(Exception):
    """The run says nothing about the graph: the runtime is at fault, or the tensors are too large."""


def run_graph(graph, opset, given, portable=False):
    """The value of every name. A sequence is a list, and holds float32. With `portable`, the specification decides."""
    values = given | {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    for node in graph.node:
        try:
            values.update(zip(node.output, run_node(node, opset, values, portable), strict=True))
        except Failed as failure:
            failure.nodes += (node.name or node.output[0],)
            failure.values = values
            raise
    return values


def run_node(node, opset, values, portable=False):
    """The values of a node's outputs."""
    attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    if node.op_type == "Constant":
        return [numpy_helper.to_array(attributes["value"])]
    inputs = [values[name] if name else None for name in node.input]
    if reason := illegality(node, opset, inputs, attributes, portable=portable):
        raise Failed(f"{node.op_type} {node.output[0]}: {reason}")
    if reason := applying(REFUSED, node, opset, inputs, attributes):
        raise NoVerdict(reason)
    if node.op_type == "Cast" and _is_undefined_cast(inputs[0], attributes["to"]):
        raise NoVerdict("the specification leaves this cast undefined")
    if node.op_type in _REHEARSALS:
        _REHEARSALS[node.op_type](partial(_call, opset, values, portable), *inputs, **attributes)
    feed = {name: values[name] for name in names_read(node) if name}
    kinds = tuple([(name, None if isinstance(value, list) else value.dtype) for name, value in feed.items()])
    try:
        outputs = _session(node.SerializeToString(), opset, kinds).run(None, feed)
    except Exception as error:  # onnxruntime's exceptions share no other base
        if "NOT_IMPLEMENTED" in str(error):
            raise NoVerdict("no kernel") from None
        raise Failed(f"{node.op_type} {node.output[0]}: {str(error)[-220:].strip()}") from None
    if any(len(each) > 50 if isinstance(each, list) else _is_large(each) for each in outputs):
        raise NoVerdict("too large")
    return outputs


def _is_undefined_cast(array, to):
    return array.dtype.kind == "f" and helper.tensor_dtype_to_np_dtype(to).kind in "iu" and not np.isfinite(array).all()


def _is_large(array):
    return np.prod(np.maximum(array.shape, 1), dtype=float) > MOST_ELEMENTS


@lru_cache(maxsize=256)
def _session(serialised, opset, kinds):
    """The inputs have no shapes, so onnxruntime's own inference has nothing to refuse."""
    node = NodeProto.FromString(serialised)
    inputs = [
        helper.make_tensor_sequence_value_info(name, TensorProto.FLOAT, None)
        if dtype is None
        else helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), None)
        for name, dtype in kinds
    ]
    graph = helper.make_graph([node], "node", inputs, [ValueInfoProto(name=name) for name in node.output])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=IR_VERSION)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=0)


def _call(opset, outer, portable, graph, *inputs):
    given = outer | dict(zip([each.name for each in graph.input], inputs, strict=True))
    values = run_graph(graph, opset, given, portable)
    return [values[each.name] for each in graph.output]


# A body is first run node by node, to find the departures in it. The result still comes from onnxruntime.


def _rehearse_if(call, test, *, then_branch, else_branch):
    if test.size == 1:
        call(then_branch if test.item() else else_branch)


def _rehearse_loop(call, trips, going, *carried, body):
    going, count = np.array(True) if going is None else going, 0
    while going.item() and (trips is None or count < trips.item()):
        if count > 40:
            raise NoVerdict("too large")
        going, *carried = call(body, np.array(count), going, *carried)[: 1 + len(carried)]
        count += 1
    if not count and len(body.output) > 1 + len(carried):
        raise NoVerdict(NO_ITERATION)


def _rehearse_scan(call, *inputs, body, num_scan_inputs, scan_input_axes, **_):
    states, scanned = inputs[:-num_scan_inputs], inputs[-num_scan_inputs:]
    if not all(-each.ndim <= axis < each.ndim for each, axis in zip(scanned, scan_input_axes, strict=True)):
        raise Failed("Scan: an axis is out of range")
    rows = [np.moveaxis(each, axis, 0) for each, axis in zip(scanned, scan_input_axes, strict=True)]
    shapes = set()
    for row in zip(*rows, strict=False):
        results = call(body, *states, *map(np.asarray, row))
        if not all(each.size for each in results[len(states) :]):
            raise NoVerdict(EMPTY_SCAN)
        if [each.ndim for each in results] != [len(info.type.tensor_type.shape.dim) for info in body.output]:
            raise NoVerdict("the ranks that the body declares are false at these sizes")
        shapes.add(tuple([each.shape for each in results]))
        changes = any(old.shape != new.shape for old, new in zip(states, results, strict=False))
        if changes or len(shapes) > 1:  # onnxruntime may abort
            raise Failed("Scan: a shape changes from one iteration to the next")
        states = results[: len(states)]


_REHEARSALS = {"If": _rehearse_if, "Loop": _rehearse_loop, "Scan": _rehearse_scan}
