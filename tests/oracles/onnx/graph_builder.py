"""Building a graph while running it at one set of sizes, so that most operands can be chosen to fit."""

import itertools
from contextlib import contextmanager

import numpy as np
from onnx import TensorProto, ValueInfoProto, defs, helper, numpy_helper

from tests.oracles.onnx.runtime import Failed, NoVerdict, run_node

_NARROW = (TensorProto.INT32, TensorProto.INT16, TensorProto.INT8, TensorProto.UINT8, TensorProto.UINT32)
_FACTORS = (0.5, 0.25, 1.5, 2.0, 3.0, 0.75, 0.7, 1 / 3, 0.1, -0.5)
DATA = "data"  # an input, int64[1]


class Builder:
    """`tensors` names the float32 values in scope, and `integers` the computed ones of type int64[1]."""

    def __init__(self, rng, opset, values):
        self.rng, self.opset, self.values = rng, opset, dict(values)
        self.nodes, self.initializers, self.integers = [], [], []
        self.tensors = [name for name in values if name != DATA]
        self.depth = 0
        self._numbers = itertools.count()

    def chance(self, probability):
        return self.rng.random() < probability

    def one_of(self, *options):
        return self.rng.choice(options)

    def maybe(self, **attributes):
        """Each attribute, or not."""
        return {name: value for name, value in attributes.items() if self.chance(0.5)}

    def since(self, opset, **attributes):
        """Some of the attributes, if the opset has them."""
        return self.maybe(**attributes) if self.opset >= opset else {}

    def name(self, value=None):
        name = f"v{next(self._numbers)}"
        self.values[name] = value
        return name

    def node(self, op_type, *inputs, outputs=None, **attributes):
        """Add a node and run it. Give its output, or with `outputs` a list of that many."""
        if not defs.has(op_type, self.opset):
            raise NoVerdict("not in this opset")
        names = [self.name() for _ in range(outputs or 1)]
        given = {name: value for name, value in attributes.items() if not isinstance(value, list) or value}
        self.nodes.append(helper.make_node(op_type, inputs, names, **given))
        self.values.update(zip(names, run_node(self.nodes[-1], self.opset, self.values), strict=True))
        return names if outputs else names[0]

    def moved(self, op_type, x, opset, name, listed, **attributes):
        """A node whose list was an attribute until it became an input at `opset`."""
        if self.opset < opset:
            return self.node(op_type, x, **{name: listed}, **attributes)
        return self.node(op_type, x, self.constant(listed), **attributes)

    def constant(self, value, dtype=np.int64):
        array = np.array(value, dtype)
        if self.opset >= 9 and self.chance(0.3):
            return self.node("Constant", value=numpy_helper.from_array(array))
        name = self.name(array)
        self.initializers.append(numpy_helper.from_array(array, name))
        return name

    def tensor(self, least_rank=0, most_rank=5):
        """A float32 value and its shape; recent ones are likelier."""
        fitting = [name for name in self.tensors if least_rank <= self.values[name].ndim <= most_rank]
        if not fitting:
            raise NoVerdict("no such tensor")
        name = fitting[-1] if self.chance(0.5) else self.rng.choice(fitting)
        return name, self.values[name].shape

    def axis(self, rank):
        """Counted from either end, where the opset allows that."""
        return self.rng.randrange(-rank if self.opset >= 11 else 0, rank)

    def axes(self, rank, count=None):
        chosen = self.rng.sample(range(rank), self.rng.randint(1, rank) if count is None else count)
        return [axis - rank if self.opset >= 11 and self.chance(0.3) else axis for axis in chosen]

    def dim(self, x, axis):
        """One of a tensor's dims, as int64[1]."""
        axis %= self.values[x].ndim
        if self.opset >= 15 and self.chance(0.3):
            return self.node("Shape", x, start=axis, end=axis + 1)
        shape = self.node("Shape", x)
        if self.chance(0.7):
            return self.node("Gather", shape, self.constant([axis]))
        if self.opset < 10:
            return self.node("Slice", shape, starts=[axis], ends=[axis + 1])
        return self.node("Slice", shape, self.constant([axis]), self.constant([axis + 1]))

    def computed(self, depth=2):
        """An int64[1] that comes from dims, or now and then from data."""
        if self.integers and self.chance(0.25):
            return self.rng.choice(self.integers)
        if self.chance(0.02):
            return DATA
        if depth == 0 or self.chance(0.35):
            x, shape = self.tensor(1)
            return self.dim(x, self.axis(len(shape)))
        make = self.one_of(*[self._arithmetic] * 4, self._through_float, self._narrowed, self._chosen, self._folded)
        self.integers.append(make(self.computed(depth - 1), depth - 1))
        return self.integers[-1]

    def _operand(self, depth):
        return self.computed(depth) if self.chance(0.4) else self.constant([self.one_of(1, 2, 2, 3, 4, -1, -2, 0)])

    def _arithmetic(self, a, depth):
        op_type = self.one_of("Add", "Sub", "Mul", "Div", "Div", "Mod", "Min", "Max", "Neg", "Abs", "Sign", "Clip")
        if op_type in ("Min", "Max", "Clip") and self.opset < 12:
            op_type = "Sub"
        if op_type in ("Neg", "Abs", "Sign"):
            return self.node(op_type, a)
        if op_type == "Clip":
            return self.node(op_type, a, *[self.scalar(self._operand(0)) for _ in range(2)])
        operands = self.rng.sample([a, self._operand(depth)], 2) if self.chance(0.3) else [a, self._operand(depth)]
        return self.node(op_type, *operands, **(self.maybe(fmod=1) if op_type == "Mod" else {}))

    def _through_float(self, a, depth):
        code, dtype = self.one_of(*[(TensorProto.FLOAT, np.float32)] * 3, (TensorProto.DOUBLE, np.float64))
        x = self.node("Cast", a, to=code)
        for _ in range(self.rng.randint(1, 3)):
            op_type = self.one_of("Mul", "Mul", "Div", "Div", "Add", "Sub", "Floor", "Ceil", "Max", "Neg", "Round")
            if op_type in ("Floor", "Ceil", "Neg", "Round"):
                x = self.node(op_type, x)
            elif self.chance(0.2):
                x = self.node(op_type, x, self.node("Cast", self.computed(depth), to=code))
            else:
                x = self.node(op_type, x, self.constant([self.rng.choice(_FACTORS)], dtype))
        return self.node("Cast", x, to=TensorProto.INT64)

    def _narrowed(self, a, depth):
        if self.chance(0.4):
            a = self.node("Mul", a, self.constant([self.one_of(50, -30, 10_000)]))
        narrow = self.node("Cast", a, to=self.one_of(*_NARROW, TensorProto.BOOL, TensorProto.FLOAT16))
        wide = self.node("Cast", narrow, to=TensorProto.INT64)
        return self.node("Mod", wide, self.constant([7])) if self.opset >= 10 else self.node("Sign", wide)

    def _chosen(self, a, depth):
        return self.node("Where", self.condition(depth), a, self._operand(depth))

    def _folded(self, a, depth):
        vector = self.node("Concat", a, self._operand(depth), self._operand(0), axis=0)
        if self.chance(0.6):
            return self.node("Gather", self._shuffled(vector), self.integer(self.rng.randrange(-3, 3)))
        return self.node(self.one_of("ReduceSum", "ReduceProd", "ReduceMax", "ReduceMin"), vector)

    def _shuffled(self, vector):
        """Three integers on a detour through a matrix, as exporters arrange the amounts of a Pad."""
        matrix = self.node("Reshape", self.node("Tile", vector, self.constant([2])), self.constant([-1, 2]))
        for _ in range(self.rng.randint(0, 3)):
            axis = self.axis(2)
            match self.rng.randrange(7):
                case 0:
                    matrix = self.node("Transpose", matrix)
                case 1 if self.opset >= 10:
                    matrix = self.node("Slice", matrix, *[self.constant([each]) for each in (-1, -(2**63), axis, -1)])
                case 2:
                    matrix = self.node("Concat", matrix, self.node("Neg", matrix), axis=axis)
                case 3:
                    matrix = self.node("Gather", matrix, self.constant([1, 0, -1]), axis=axis)
                case 4:
                    matrix = self.node("Add", matrix, self.node("ReduceSum", matrix))
                case 5:
                    matrix = self.node("CumSum", matrix, self.constant(axis))
                case _:
                    matrix = self.node("Pow", matrix, self.constant(2))
        return self.node("Reshape", matrix, self.constant([-1]))

    def condition(self, depth=1):
        """A bool[1]."""
        operands = [self.computed(depth), self._operand(depth)]
        if self.opset < 11:
            operands = [self.node("Cast", each, to=TensorProto.INT32) for each in operands]
        comparisons = ["Equal"] + ["Less", "Greater"] * (self.opset >= 9) + ["LessOrEqual"] * (self.opset >= 12)
        test = self.node(self.rng.choice(comparisons), *operands)
        if self.chance(0.2):
            return self.node(self.one_of("And", "Or", "Xor"), test, self.condition(0))
        return self.node("Not", test) if self.chance(0.2) else test

    def integer(self, wanted):
        """An int64[1] that has this value at the sizes that the graph is built at."""
        if self.chance(0.45) or abs(wanted) > 1000:
            return self.constant([wanted])
        name = self.computed()
        difference = wanted - self.values[name].item()
        if abs(difference) > 1 << 20:
            raise NoVerdict("too large")
        return self.node("Add", name, self.constant([difference])) if difference else name

    def vector(self, wanted):
        """Integers, or the names of some, as one int64 vector."""
        if all(isinstance(each, int) for each in wanted) and (not wanted or self.chance(0.3)):
            return self.constant(wanted)
        return self.node("Concat", *[each if isinstance(each, str) else self.integer(each) for each in wanted], axis=0)

    def scalar(self, name):
        return self.moved("Squeeze", name, 13, "axes", [0])

    def filled(self, shape):
        """A float32 tensor that has this shape at the sizes that the graph is built at."""
        if self.opset < 9 or self.chance(0.2):
            return self.constant(np.ones([self.size(each) for each in shape]), np.float32)
        return self.node("ConstantOfShape", self.vector(list(shape)))

    def size(self, dim):
        return self.values[dim].item() if isinstance(dim, str) else dim

    def like(self, x):
        """Its dims: mostly as they are read from it, and else by coincidence."""
        return [self.dim(x, axis) if self.chance(0.6) else size for axis, size in enumerate(self.values[x].shape)]

    @contextmanager
    def subgraph(self, *inputs):
        """Give a graph, whose inputs have these values on the first pass; the nodes added meanwhile go into it."""
        names = [self.name(value) for value in inputs]
        graph = helper.make_graph([], "body", [_described(name, self.values[name]) for name in names], [])
        outer = self.nodes, self.initializers, self.tensors, self.integers
        self.nodes, self.initializers, self.tensors, self.integers = [], [], [*self.tensors], [*self.integers]
        self.depth += 1
        try:
            yield graph, names
            graph.node.extend(self.nodes)
            graph.initializer.extend(self.initializers)
        except Failed as error:
            raise NoVerdict("the body is unfinished") from error
        finally:
            self.nodes, self.initializers, self.tensors, self.integers = outer
            self.depth -= 1

    def give(self, graph, *names):
        """Make these the outputs of a subgraph."""
        for name in names:
            graph.output.append(_described(self.node("Identity", name), self.values[name]))


def add_step(g, steps, *, may_fail=False):
    """Add an operator with its operands, or nothing if it can't run; false if it stays though it failed."""
    lists = g.nodes, g.initializers, g.integers, g.tensors
    lengths = [len(each) for each in lists]
    try:
        result = g.rng.choice(steps)(g)
        if g.values[result].dtype != np.float32:
            result = g.node("Cast", result, to=TensorProto.FLOAT)
        if g.values[result].size > 3000 or g.values[result].ndim > 5:
            raise NoVerdict("too large")
        g.tensors.append(result)
    except (Failed, NoVerdict) as error:
        if may_fail and isinstance(error, Failed):
            return False
        for each, length in zip(lists, lengths, strict=True):
            del each[length:]
    return True


def _described(name, value):
    if isinstance(value, list):
        return helper.make_tensor_sequence_value_info(name, TensorProto.FLOAT, None)
    shape = () if value.dtype != np.float32 and not value.ndim else None
    return ValueInfoProto(
        name=name, type=helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(value.dtype), shape)
    )
