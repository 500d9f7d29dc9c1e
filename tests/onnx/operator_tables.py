"""Table-driven tests of single ONNX nodes, against onnxruntime.

A row is `OPERATOR: INPUTS -> OUTPUTS`, with the signature as in tests/relation_tables.py. The operator may name its
opset, as `LSTM 7`. An input with elements is a constant, and `_` is a size that depends on data.
"""

from functools import cached_property

import numpy as np
import onnxruntime
from onnx import TensorProto, ValueInfoProto, defs, helper, numpy_helper

import relsolve.onnx
from relsolve import DType, Expr, TensorType
from relsolve.dims.expr import HAS_HOLE, HAS_OPAQUE, flags_of
from relsolve.onnx.protos import CODES
from tests.oracles.onnx.differences import FORBIDDEN, REFUSED, TOLERATED, applying
from tests.relation_tables import agree, at_sizes, parse_operands

USUAL_SIZES = (2, 3, 5, 7, 4, 6, 8)
OPSETS = {"": 24, "ai.onnx.ml": 3}

onnxruntime.set_default_logger_severity(4)


def session(model, level=onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL, optimised=""):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level, options.optimized_model_filepath = level, str(optimised)
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=0)


def example(operand):
    """An array of this type. Numbers are below 1, so that each is a good index."""
    if operand.dtype is DType.STRING:
        return np.full(operand.shape, "a b", object)
    if operand.values is not None:
        return np.array(operand.values, operand.dtype.value).reshape(operand.shape)
    if operand.dtype.is_integer:
        return np.zeros(operand.shape, operand.dtype.value)
    return np.asarray(np.random.default_rng(0).integers(0, 2, operand.shape) / 4 + 0.5).astype(operand.dtype.value)


def type_of(array):
    return TensorType(DType.STRING if array.dtype == object else array.dtype.name, array.shape)


class Row:
    def __init__(self, text, domain=""):
        head, _, signature = text.partition(":")
        self.op_type, *opset = head.split()
        self.domain, self.opsets = domain, OPSETS | {domain: int(opset[0]) if opset else OPSETS.get(domain, 1)}
        left, _, right = signature.rpartition("->")
        (self.inputs, self.attributes), (self.outputs, _) = parse_operands(left), parse_operands(right)

    @cached_property
    def usual(self):
        """A size for each name."""
        dims = [
            dim for each in self.inputs if each for dim in each.shape + (each.values or ()) if isinstance(dim, Expr)
        ]
        names = sorted({symbol.args[0] for dim in dims for symbol in dim.symbols})
        return dict(zip(names, USUAL_SIZES, strict=False))

    def model(self, inputs, *, shaped=True):
        """Without `shaped`, every operand is an input of any shape, so that only the kernel judges it."""
        graph = helper.make_graph([], self.op_type, [], [])
        names = [f"x{position}" if each else "" for position, each in enumerate(inputs)]
        for name, each in zip(names, inputs, strict=True):
            if each and shaped and each.values is not None:
                _add_constant(graph, name, each)
            elif each:
                graph.input.append(_declared(name, each.dtype, each.shape if shaped else None))
        results = [f"y{position}" if each else "" for position, each in enumerate(self.outputs)]
        graph.node.append(helper.make_node(self.op_type, names, results, domain=self.domain, **self.attributes))
        if shaped:  # a dim such as `2*n` is a formula only where some input has the dim `n`
            graph.input.append(_declared("names", DType.BOOL, list(self.usual)))
        for name, each in zip(results, self.outputs, strict=True):
            if each and not shaped and not isinstance(each.dtype, DType):
                graph.output.append(_declared(name, DType.FLOAT32, None))
            elif each:
                graph.output.append(ValueInfoProto(name=name))
        imports = [helper.make_opsetid(*each) for each in self.opsets.items()]
        return helper.make_model(graph, opset_imports=imports, ir_version=10)

    def infer(self, inputs):
        result = relsolve.onnx.infer(self.model(inputs))
        return result, tuple(result.types[name] for name in result.outputs)

    @cached_property
    def _kernel(self):
        return session(self.model(self.inputs, shaped=False))

    def run(self, inputs):
        """The types of what onnxruntime gives; `None` if it refuses."""
        kernel, feed = self._kernel, {f"x{position}": example(each) for position, each in enumerate(inputs) if each}
        try:
            return tuple(map(type_of, kernel.run(None, feed)))
        except Exception:  # onnxruntime's exceptions share no other base
            return None

    def difference(self, table, inputs):
        """The entry of a table of differences that covers these inputs."""
        node = helper.make_node(self.op_type, [], [], domain=self.domain, **self.attributes)
        attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        return applying(table, node, self.opsets[self.domain], [each and example(each) for each in inputs], attributes)

    def sizes(self, *, empty=True):
        """The usual sizes, and then each name in turn at 0, at 1 and larger."""
        others = (0, 1, 12) if empty else (1, 12)
        return [self.usual] + [self.usual | {name: size} for name in self.usual for size in others]

    def misshapen(self):
        """The usual inputs, with one dim changed in each way."""
        inputs = at_sizes(self.inputs, self.usual)
        for position, each in enumerate(inputs):
            for axis, dim in enumerate(each.shape if each and each.values is None else ()):
                for other in sorted({1, dim - 1, dim + 1, 2 * dim} - {0, -1, dim}):
                    changed = TensorType(each.dtype, (*each.shape[:axis], other, *each.shape[axis + 1 :]))
                    yield (*inputs[:position], changed, *inputs[position + 1 :])


def _declared(name, dtype, shape):
    dims = shape and [dim if isinstance(dim, int) else str(dim) for dim in shape]
    return helper.make_tensor_value_info(name, CODES[dtype], dims)


def _add_constant(graph, name, operand):
    """Elements that are dims come from the shape of one more input."""
    if not any(isinstance(value, Expr) for value in operand.values):
        graph.initializer.append(numpy_helper.from_array(example(operand), name))
        return
    graph.input.append(_declared(f"{name}_sizes", DType.BOOL, operand.values))
    graph.node.append(helper.make_node("Shape" if operand.rank else "Size", [f"{name}_sizes"], [f"{name}_wide"]))
    graph.node.append(helper.make_node("Cast", [f"{name}_wide"], [name], to=CODES[operand.dtype]))


def check_types(row):
    """The outputs have the types that the row states."""
    result, found = row.infer(row.inputs)
    assert {each.code for each in result.diagnostics} <= {"pinned-dim"}, result.diagnostics
    for given, wanted in zip(found, filter(None, row.outputs), strict=True):
        assert given.dtype is wanted.dtype or not isinstance(wanted.dtype, DType), given
        assert given.rank == wanted.rank, given
        for dim, expected in zip(given.shape, wanted.shape, strict=True):
            if flags_of(expected) & HAS_HOLE:
                assert flags_of(dim) & HAS_OPAQUE, given
            else:
                conditions = [each.condition for each in result.contract.requires]
                assert relsolve.prove(dim == expected, assume=conditions).verdict == "proved", given
    return result, found


def check_against_runtime(row, *, aborts):
    """At many sizes, and with each dim wrong in turn, what runs is admitted with its shapes, and nothing else is.

    The exceptions are the documented differences. Any kernel may refuse empty operands, and one that `aborts` is given
    none.
    """
    general, stated = check_types(row)
    assert row.run(at_sizes(row.inputs, row.usual)), "the row doesn't run"
    for sizes in row.sizes(empty=not aborts):
        inputs = at_sizes(row.inputs, sizes)
        if any(each and min(each.shape, default=0) < 0 for each in inputs):
            continue
        admitted, actual = _compare(row, inputs)
        assert general.contract.holds(sizes) == admitted, (sizes, general.contract.requires)
        assert not (admitted and actual) or agree(at_sizes(stated, sizes), actual), (sizes, stated, actual)
    for inputs in row.misshapen():
        _compare(row, inputs)


def _compare(row, inputs):
    result, stated = row.infer(inputs)
    if reason := row.difference(FORBIDDEN, inputs):  # it isn't run, as the kernel may crash
        assert not result.ok, (inputs, "admitted, but it has", reason)
        return False, None
    if actual := row.run(inputs):
        assert result.ok, (inputs, "runs, but it is shut out", result.diagnostics)
        assert agree(stated, actual), (inputs, stated, actual)
        assert bool(result.portable_if) == bool(row.difference(TOLERATED, inputs)), (inputs, result.portable_if)
    elif not row.difference(REFUSED, inputs) and not any(each and 0 in each.shape for each in inputs):
        assert not result.ok, (inputs, "admitted, but it doesn't run")
    return result.ok, actual


def nonsense(row):
    """Models of the row in which one attribute, or one operand, makes no sense."""
    schema = defs.has(row.op_type, row.domain) and defs.get_schema(row.op_type, domain=row.domain)
    for inputs in (row.inputs, at_sizes(row.inputs, row.usual)):
        for position, each in enumerate(inputs):
            shape = each.shape if each else (2,)
            odd = [None, TensorType("float32", ()), TensorType("bool", (1,), (True,))]
            if each:
                odd += [TensorType(each.dtype, other) for other in ((), shape[1:], (*shape, 1), (0,) * len(shape))]
            if each and each.values:
                odd += [TensorType(each.dtype, shape, (value,) * len(each.values)) for value in (0, -1)]
            for operand in odd:
                yield row.model((*inputs[:position], operand, *inputs[position + 1 :]))
    values = [0, -1, 99, -(2**63), 1.5, "x", [0], [-1, 0], [1] * 7, ["x"], [0.5], TensorProto(data_type=1, dims=[0])]
    for name in dict.fromkeys([*row.attributes, *(schema.attributes if schema else ())]):
        for value in (None, *values):
            model = row.model(row.inputs)
            attributes = model.graph.node[-1].attribute
            kept = [each for each in attributes if each.name != name]
            del attributes[:]
            attributes.extend(kept if value is None else [*kept, helper.make_attribute(name, value)])
            yield model


def rows(table, domain=""):
    """One row a line; an indented line continues it."""
    return [Row(text, domain) for text in table.replace("\n    ", " ").strip().splitlines()]
