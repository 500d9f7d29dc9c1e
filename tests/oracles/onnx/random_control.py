"""Steps of a random graph that have subgraphs or sequences."""

import numpy as np
from onnx import TensorProto, helper

from tests.oracles.onnx.graph_builder import add_step
from tests.oracles.onnx.random_indices import INDEX_STEPS
from tests.oracles.onnx.random_steps import STEPS
from tests.oracles.onnx.runtime import NoVerdict


def _body_result(g):
    """The last of a few steps."""
    for _ in range(g.rng.randint(0, 2)):
        add_step(g, ALL_STEPS if g.depth < 2 else STEPS)
    return g.tensors[-1]


def branch(g):
    test, bodies = g.condition(), {}
    for side in ("then_branch", "else_branch"):
        with g.subgraph() as (bodies[side], _):
            g.give(bodies[side], _body_result(g), g.computed())
    result, integer = g.node("If", test, outputs=2, **bodies)
    g.integers.append(integer)
    return result


def _next_state(g, state):
    if not g.values[state].ndim or g.chance(0.3):
        return g.node("Relu", state)
    g.tensors.append(state)
    return g.node("Concat", state, g.one_of(state, g.tensors[-2]), axis=0) if g.chance(0.4) else _body_result(g)


def loop(g):
    x, counter = g.tensor()[0], g.integer(g.rng.randint(0, 3))
    trips = g.scalar(g.integer(g.rng.randint(0, 3)))
    going = g.scalar(g.condition()) if g.chance(0.2) else g.constant(True, bool)
    with g.subgraph(np.array(0), np.array(True), g.values[counter], g.values[x]) as (body, (index, test, count, state)):
        g.integers += [count, g.moved("Unsqueeze", index, 13, "axes", [0])][: g.rng.randint(0, 2)]
        g.tensors.append(x)
        test = g.scalar(g.condition()) if g.chance(0.3) else test
        count = g.node(g.one_of("Add", "Add", "Mul", "Sub"), count, g.integer(g.rng.randint(0, 2)))
        g.give(body, test, count, _next_state(g, state), *([_body_result(g)] if g.chance(0.5) else []))
    count, *results = g.node("Loop", trips, going, counter, x, outputs=len(body.output) - 1, body=body)
    g.integers.append(count)
    return g.rng.choice(results)


def while_loop(g):
    """It counts towards a limit, and grows a tensor on the way."""
    x, counter, limit = g.tensor(1)[0], g.integer(g.rng.randint(-1, 3)), g.integer(g.rng.randint(-1, 5))
    comparison, stride = g.one_of(("Less", 1), ("Less", 2), ("LessOrEqual", 3), ("Greater", -1), ("Greater", -2))
    trips = g.scalar(g.integer(g.rng.randint(0, 4))) if g.chance(0.3) else ""
    going = g.scalar(g.node(comparison, counter, limit)) if g.chance(0.7) else g.constant(True, bool)
    with g.subgraph(np.array(0), np.array(True), g.values[counter], g.values[x]) as (body, (_, test, old, state)):
        new = g.node("Add", old, g.constant([stride]))
        state = g.node("Concat", state, x, axis=0)
        again = g.scalar(g.node(comparison, g.one_of(new, new, old, g.dim(state, 0)) if stride > 0 else new, limit))
        if g.chance(0.3):
            again = g.node("And", again, g.one_of(test, g.scalar(g.condition())))
        g.give(body, again, new, state)
    count, state = g.node("Loop", trips, going, counter, x, outputs=2, body=body)
    g.integers.append(count)
    return state


def scan(g):
    first, (x, shape) = g.tensor()[0], g.tensor(1)
    axis = g.axis(len(shape))
    if g.opset < 9 or not shape[axis]:
        raise NoVerdict("no row to build the body on")
    with g.subgraph(g.values[first], np.asarray(g.values[x].take(0, axis))) as (body, (state, row)):
        state = _next_state(g, state) if g.chance(0.2) else state
        g.tensors.append(row)
        row = _body_result(g)
        g.give(body, state, row)
    for info in body.output:  # onnxruntime's Scan needs their ranks
        info.type.CopyFrom(helper.make_tensor_type_proto(TensorProto.FLOAT, [None] * g.values[info.name].ndim))
    axes = {"scan_input_axes": [axis]} | g.maybe(scan_output_axes=[g.axis(g.values[row].ndim + 1)])
    return g.rng.choice(g.node("Scan", first, x, outputs=2, body=body, num_scan_inputs=1, **axes))


def _items(g):
    x, shape = g.tensor(1)
    axis = g.axis(len(shape))
    match g.rng.randrange(5):
        case 0:
            return g.node("SequenceConstruct", x, *[g.one_of(x, g.tensor()[0]) for _ in range(g.rng.randint(0, 2))])
        case 1:
            return g.node("SplitToSequence", x, axis=axis, **g.maybe(keepdims=0))
        case 2:
            return g.node(
                "SplitToSequence", x, g.scalar(g.integer(g.rng.randint(1, 3))), axis=axis, **g.maybe(keepdims=0)
            )
        case 3:
            cut = g.rng.randint(0, shape[axis])
            return g.node("SplitToSequence", x, g.vector([cut, shape[axis] - cut]), axis=axis)
    empty, trips = g.node("SequenceEmpty", dtype=TensorProto.FLOAT), g.scalar(g.integer(g.rng.randint(1, 3)))
    with g.subgraph(np.array(0), np.array(True), []) as (body, (index, test, items)):
        g.integers.append(g.moved("Unsqueeze", index, 13, "axes", [0]))
        g.give(body, test)
        body.output.add(name=g.node("SequenceInsert", items, _body_result(g)), type=body.input[2].type)
    return g.node("Loop", trips, g.constant(True, bool), empty, body=body)


def _position(g, items):
    return g.scalar(g.integer(g.rng.randint(-len(g.values[items]), max(len(g.values[items]) - 1, 0))))


def sequence(g):
    items = _items(g)
    for _ in range(g.rng.randint(0, 2)):
        where = [_position(g, items)] if g.chance(0.5) else []
        added = [g.tensor()[0]] if g.chance(0.5) else []
        items = g.node("SequenceInsert" if added else "SequenceErase", items, *added, *where)
    g.integers.append(g.moved("Unsqueeze", g.node("SequenceLength", items), 13, "axes", [0]))
    if g.chance(0.5) or not g.values[items]:
        return g.node("SequenceAt", items, _position(g, items))
    stacks = g.one_of(0, 1)
    return g.node("ConcatFromSequence", items, axis=g.axis(max(g.values[items][0].ndim + stacks, 1)), new_axis=stacks)


ALL_STEPS = STEPS + [branch, loop, scan, sequence] * 2 + [while_loop] + INDEX_STEPS
