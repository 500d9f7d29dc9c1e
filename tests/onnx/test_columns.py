"""Reading nodes in bulk gives what reading them one by one does."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

import relsolve.onnx


def chain(*last):
    nodes = [helper.make_node("Relu", [f"x{i}"], [f"x{i + 1}"], domain="" if i % 2 else None) for i in range(300)]
    given = helper.make_tensor_value_info("x0", TensorProto.FLOAT, ["n", 4])
    graph = helper.make_graph([*nodes, *last], "g", [given], [helper.make_empty_tensor_value_info("y")])
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
    )


def weight(name, columns):
    return helper.make_node("Constant", [], [name], value=numpy_helper.from_array(np.ones((4, columns), np.float32)))


ENDINGS = {
    "a name like the separator": (
        [helper.make_node("Transpose", ["x300"], ["\0"]), helper.make_node("Neg", ["\0"], ["y"])],
        "[4, n]",
    ),
    "another domain": ([helper.make_node("QuickGelu", ["x300"], ["y"], domain="com.microsoft")], "[n, 4]"),
    "several attributes and outputs": (
        [helper.make_node("Split", ["x300"], ["a", "y"], axis=1, num_outputs=2)],
        "[n, 2]",
    ),
    "large nodes": (
        [weight("v", 2000), weight("w", 3000), helper.make_node("MatMul", ["x300", "w"], ["y"])],
        "[n, 3000]",
    ),
    "an attribute like the separator": (
        [
            helper.make_node("Constant", [], ["text"], value_string=b"\0\xff\xfe\xfd"),
            helper.make_node("Transpose", ["x300"], ["y"], perm=[1, 0]),
        ],
        "[4, n]",
    ),
    "no outputs, then two": (
        [helper.make_node("Neg", ["x300"], []), helper.make_node("Dropout", ["x300"], ["y", "mask"])],
        "[n, 4]",
    ),
    "a node without a type": ([helper.make_node("Neg", ["x300"], ["y"]), helper.make_node("", [], [])], "[n, 4]"),
}


@pytest.mark.parametrize(("nodes", "shape"), ENDINGS.values(), ids=ENDINGS)
def test_each_node_keeps_its_own_fields(nodes, shape):
    if not nodes[-1].op_type:
        nodes[-1].ClearField("op_type")
    assert str(relsolve.onnx.infer(chain(*nodes)).types["y"]) == f"float32{shape}"
