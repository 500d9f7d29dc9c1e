"""Building programs from Python."""

import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from relsolve import Builder, Constant, Index, InputError, Span, ir, minimum, parse_type, symbol
from tests.ir.programs import required, returned

n = symbol("n")


def test_values_are_typed_as_they_are_added_and_the_module_checks_alike():
    builder = Builder()
    with builder.function("halves", {"x": "f32[n]"}, requires=["n >= 2"]) as (x,):
        y = builder.op("tensor.reshape", x, (2, n // 2))
        assert str(builder.type_of(y)) == "float32[2, n//2]"
        builder.ret(builder.let(Index(y, Constant((slice(None), slice(1, None))))))
    with builder.function("main", {"x": "f32[k]", "scale": None}) as (x, scale):
        both = builder.op("tensor.concat", [x, builder.op("tensor.multiply", x, 0.5)], axis=0)
        builder.ret((builder.call("halves", both), scale))
    built = builder.finish()
    for result in (built, ir.infer(built.module), ir.infer(ir.parse(built.text))):
        assert (returned(result), required(result)) == ("(float32[2, k - 1], A)", ["k >= 1"])
    assert ir.parse(built.text) == built.typed
    assert "(2, s0)" in str(ir.canonicalize_shapes(built))


def test_constants_that_are_equal_in_python_stay_apart():
    builder = Builder()
    with builder.function("main", {"x": "bool[n]"}) as (x,):
        builder.ret(tuple(builder.op("tensor.add", x, number) for number in (1, 1.0, True)))
    assert returned(builder.finish()) == "(int64[n], float64[n], bool[n])"


def test_a_variable_that_is_bound_again_has_its_new_type():
    builder = Builder()
    with builder.function("main", {"x": "f32[n]"}) as (x,):
        builder.let(builder.op("tensor.stack", (x, x)), "x")
        builder.ret(builder.op("tensor.negative", x))
    assert returned(builder.finish()) == "float32[2, n]"


def test_an_error_names_its_value_and_misuse_is_refused():
    builder = Builder()
    with builder.function("main", {"x": "f32[2, 3]"}) as (x,):
        builder.ret(builder.op("tensor.negative", builder.op("tensor.matmul", x, x)))
    assert [each.node for each in builder.finish().diagnostics] == ["_0"]
    with pytest.raises(InputError, match="inside `with builder"):
        builder.op("tensor.negative", x)


def test_the_toy_front_end(capsys):
    path = Path(__file__).parents[2] / "docs" / "examples" / "toy_language.py"
    runpy.run_path(str(path), run_name="__main__")
    printed = capsys.readouterr().out
    assert "requires" in printed and "^^^" in printed and len(path.read_text().splitlines()) < 100


def alike(builder):
    """The result, whose module and whose text check as it did."""
    built = builder.finish()
    assert built.ok, built.diagnostics
    for again in (ir.infer(built.module), ir.infer(ir.parse(built.text))):
        assert (returned(again), required(again)) == (returned(built), required(built))
    return built


def test_names_may_be_any_text_and_errors_cite_the_span():
    builder = Builder()
    with builder.function("main", {"input.1": "f32[n]", "input_1": "f32[3]", "class": "int", "_1": None}) as params:
        x, other, size, _ = params
        builder.let(size, "0")
        y = builder.op("tensor.concat", (x, other), name="/fc/out:0")
        builder.ret((y, builder.op("tensor.negative", x), builder.op("tensor.negative", other)))
    assert str(alike(builder).types["main./fc/out:0"]) == "float32[n + 3]"
    with builder.function("broken", {"x": "f32[2, 3]"}) as (x,):
        builder.op("tensor.matmul", x, x, name="scores", span=Span(file="net.py", line=7, column=2))
    (error,) = builder.finish().diagnostics
    assert (error.span.name, str(error.span)) == ("scores", "net.py:7:2")


def test_numpy_values():
    builder = Builder()
    with builder.function("main", {"x": "f16[n, 6]"}) as (x,):
        y = builder.op("tensor.reshape", x, (n, np.int64(2), np.int32(3)))
        y = builder.op("tensor.sum", y, axis=np.int64(1), keepdims=np.False_, dtype=np.float16)
        y = builder.op("tensor.getitem", builder.op("tensor.matmul", y, np.ones((3, 50), "float16")), np.array([0, 4]))
        shaped = builder.op("tensor.reshape", y, np.array([-1, 4]))
        builder.ret(
            (y, shaped, builder.op("tensor.add", y, np.float32(1)), builder.op("tensor.full", 2, np.float32(1)))
        )
    built = alike(builder)
    assert returned(built) == "(float16[2, 50], float16[25, 4], float32[2, 50], float32[2])"
    assert required(built) == ["n >= 5"]


def test_the_dims_of_a_type_can_be_used_though_they_have_no_name():
    builder = Builder()
    with builder.function("main", {"x": "f32[n]"}) as (x,):
        unique = builder.op("tensor.unique_values", x)
        (count,) = builder.type_of(unique).shape
        longer = builder.op("tensor.ones", (count + n,))
        builder.ret(builder.op("tensor.add", longer, builder.op("tensor.concat", (unique, x))))
    assert alike(builder).contract.complete


def test_branches_and_loops():
    builder = Builder()
    with builder.function("main", {"x": "f32[n]", "y": "f32[m]"}) as (x, y):
        first = builder.if_else(n > 0, lambda: builder.op("tensor.getitem", x, 0), lambda: np.float32(0))

        def appended(index, grown):
            (length,) = builder.type_of(grown).shape
            row = builder.op("tensor.multiply", y, builder.op("tensor.getitem", x, index))
            return builder.op("tensor.concat", (builder.op("tensor.reshape", grown, (length,)), row))

        grown = builder.for_loop(n, appended, x, name="grown")
        halved = builder.while_loop(
            lambda value: builder.op("tensor.greater", builder.op("tensor.sum", value), 1),
            lambda value: builder.op("tensor.divide", value, 2),
            y,
        )
        builder.ret((first, grown, halved))
    built = alike(builder)
    assert (returned(built), required(built)) == ("(float32, float32[n*(m + 1)], float32[m])", [])


def leaked(builder, x):
    inner = []
    builder.if_else(n > 0, lambda: inner.append(builder.op("tensor.abs", x)) or x, lambda: x)
    builder.ret(inner[0])


MISUSES = {
    "not a value": lambda builder, x: builder.op("tensor.add", x, {}),
    "name of an operator": lambda builder, x: builder.op(x, x),
    "expected a name": lambda builder, x: builder.op("tensor.abs", x, name=3),
    "expected a Span": lambda builder, x: builder.op("tensor.abs", x, span=(1, 2)),
    "expected a type": lambda builder, x: builder.let(x, annotation=3),
    "expected a statement": lambda builder, x: builder.add(x),
    "expected a variable": lambda builder, x: builder.type_of("x"),
    "no dtype": lambda builder, x: builder.let(np.array([None])),
    "not in the shape": lambda builder, x: builder.op("tensor.ones", parse_type("f32[_]").shape),
    "Python function": lambda builder, x: builder.if_else(True, x, x),
    "not by `ret`": lambda builder, x: builder.if_else(n > 0, lambda: builder.ret(x), lambda: x),
    "has ended": leaked,
    "after the `with`": lambda builder, x: builder.finish(),
}


@pytest.mark.parametrize(("message", "misuse"), MISUSES.items(), ids=MISUSES)
def test_misuse_is_an_input_error_that_leaves_the_builder_usable(message, misuse):
    builder = Builder()
    with pytest.raises(InputError, match=message), builder.function("main", {"x": "f32[n]"}) as (old,):
        misuse(builder, old)
    with builder.function("main", {"x": "f32[n]"}) as (x,):
        with pytest.raises(InputError, match="another function"):
            builder.op("tensor.abs", old)
        builder.ret(x)
    assert returned(alike(builder)) == "float32[n]"


def built(build):
    builder = Builder()
    with builder.function("main", {"x": "f32[n, 6]"}) as (x,):
        builder.ret(build(builder, x))
    return builder.finish()


@pytest.mark.parametrize("name", ["n", "min", "float16", "math", "\N{LATIN SMALL LIGATURE FI}"])
def test_no_name_changes_the_meaning_of_the_text(name):
    def build(builder, x):
        first = builder.op("tensor.exp", x, name=name)
        builder.op("tensor.sum", x, name="fi")
        return first, builder.op("tensor.full", (minimum(symbol("n"), 3),), np.inf, dtype=np.float16)

    assert returned(ir.infer(ir.parse(built(build).text))) == "(float32[n, 6], float16[min(n, 3)])"


def test_the_dims_of_a_loop_can_be_used_inside_it():
    def by_index(builder, x):
        row = builder.op("tensor.zeros", 6, dtype=np.float32)
        return builder.for_loop(range(4), lambda i, _: builder.op("tensor.getitem", x, builder.type_of(i).dim + 1), row)

    def by_size(builder, x):
        halve = partial(builder.op, "tensor.getitem", index=(..., slice(None, None, 2)))
        return builder.while_loop(lambda v: builder.type_of(v).shape[1] > 1, halve, x)

    assert required(built(by_index)) == ["n >= 5"]
    assert returned(built(by_size)) == "float32[n, 1]"


def test_an_array_of_any_rank_can_be_an_attribute():
    assert returned(built(lambda b, x: b.op("tensor.pad", x, np.array([[1, 2], [0, 3]])))) == "float32[n + 3, 9]"


@pytest.mark.parametrize(
    "build",
    [
        lambda b, x: b.let(ir.Index(x, 0)),
        lambda b, x: b.let(ir.Infix("+++", (x, x))),
        lambda b, x: b.for_loop(3, lambda value: value, x),
    ],
)
def test_a_malformed_node_or_body_is_an_input_error(build):
    with pytest.raises(InputError):
        built(build)
