"""Small programs that the tests of deployment share."""

import relsolve.onnx
from relsolve import Contract, parse_condition, parse_type
from tests.contracts.stated import contract
from tests.onnx.text_models import model

# `cache` is read only if `cached`, and then shares its width with `new`.
MERGED = """
(float[seq, width] new, float[past, width] cache, bool[1] cached) => (y)
<float[6] table = {1, 2, 3, 4, 5, 6}, int64 zero = {0}, int64 one = {1}> {
    y = If(cached) <
        then_branch = yes () => (a) {
            keys = Concat<axis = 0>(cache, new)
            shape = Shape(keys)
            n = Gather(shape, zero)
            at = Range(zero, n, one)
            [position] a = Gather(table, at)
        },
        else_branch = no () => (b) { axes = Constant<value_ints = [1]>() b = ReduceSum<keepdims = 0>(new, axes) }>
}"""


def inferred(graph, **options):
    return relsolve.onnx.infer(model(graph), **options)


def stated(inputs, *conditions, optional=(), provisos=()):
    """A contract on inputs whose types are given as text."""
    types = {name: parse_type(text) for name, text in inputs.items()}
    limits = list(map(parse_condition, provisos))
    return Contract(contract(*conditions).recorded, [], [], ok=True, inputs=types, optional=optional, provisos=limits)
