"""Random programs with calls, closures, branches and loops, against running them as Python on NumPy."""

import __future__

import itertools
import random

import numpy
import pytest

from relsolve import evaluate, ir
from relsolve.dims.expr import HAS_OPAQUE, flags_of

SIZES = list(itertools.product((0, 1, 2, 3), repeat=2))


class Writer:
    """Every variable is a vector."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = itertools.count()
        self.functions = []

    def dim(self, names):
        a, b = (f"{self.random.choice(names)}.shape[0]" for _ in range(2))
        return self.random.choice(
            [a, a, f"{a} + 1", f"2 * {a}", f"{a} + {b}", f"{a} // 2", f"{a} - 1", f"{a} * {b}", "2"]
        )

    def test(self, names):
        return self.random.choice(["flag", f"{self.dim(names)} > 1", f"{self.dim(names)} == {self.dim(names)}"])

    def value(self, names):
        a, b = self.random.choice(names), self.random.choice(names)
        options = [
            f"{a} + {b}",
            f"{a} * 2",
            f"tensor.concat(({a}, {b}))",
            f"{a}[1:]",
            f"{a}[:{self.dim(names)}]",
            f"{a} + {b}[0]",
            f"tensor.zeros(({self.dim(names)},))",
            f"tensor.reshape({a}, (2, -1))[0]",
            f"tensor.unique_values({a})",
            f"{a} if {self.test(names)} else {b}",
            f"({a}, {b})[1]",
            f"(lambda v: tensor.concat((v, {a})))({b})",
            *[f"{function}({a}, {b}, flag)" for function in self.functions * 2],
        ]
        return self.random.choice(options)

    def block(self, names, depth):
        lines = []
        for _ in range(self.random.randint(1, 3)):
            kind = self.random.random()
            target = self.random.choice(names)
            if kind < 0.7 or not depth:
                name = target if kind < 0.3 else f"v{next(self.numbers)}"
                lines.append(f"{name} = {self.value(names)}")
                names = [*names, name]
            elif kind < 0.8:
                lines += [f"if {self.test(names)}:", f"    return {self.value(names)}"]
            elif kind < 0.93:
                then, otherwise = (indented(self.block(names, depth - 1)[0]) for _ in range(2))
                lines += [f"if {self.test(names)}:", *then, "else:", *otherwise]
            else:
                lines += [f"for _ in range({self.dim(['x', 'y'])}):", f"    {target} = {self.value(names)}"]
        return lines, names

    def function(self, name, params):
        lines, names = self.block(["x", "y"], 2)
        text = [f"def {name}({params}, flag: bool):", *indented([*lines, f"return {self.value(names[-2:])}"])]
        self.functions.append(name)
        return text

    def program(self):
        headings = ["x: f64[m], y: f64[n]", "x: f64[_], y: f64[n]", "x, y"]
        helpers = [self.function(f"f{i}", self.random.choice(headings)) for i in range(self.random.randint(0, 2))]
        return "\n".join(itertools.chain(*helpers, self.function("main", "x: f64[n], y: f64[m]"))) + "\n"


class LoopWriter(Writer):
    """Most statements are loops, with a counter `k` that sizes may use."""

    def dim(self, names):
        return self.random.choice([super().dim(names), "k"])

    def block(self, names, depth):
        lines = ["k = 1"] if depth == 2 else []
        for _ in range(self.random.randint(1, 2)):
            if depth and self.random.random() < 0.4 * depth:
                body = indented(self.block(names, depth - 1)[0])
                bounds = self.random.choice(["{}", "1, {}", "0, {}, 2"]).format(self.random.choice(["2", "N", "M"]))
                lines += [f"for _ in range({bounds}):", *body]
            elif self.random.random() < 0.3:
                lines.append(f"k = {self.random.choice(['k + 1', 'k - 1', '2 * k', 'k + N', 'M'])}")
            else:
                lines.append(f"{self.random.choice(names)} = {self.value(names)}")
        return ["N, M = x.shape[0], y.shape[0]"] * (depth == 2) + lines, names


def indented(lines):
    return [f"    {line}" for line in lines]


class Shapes:
    """NumPy, but for an array so large that a run isn't worth it."""

    def __getattr__(self, name):
        def operator(*args):
            if numpy.size(args[0][0]) > 10_000 or (name == "zeros" and args[0][0] > 10_000):
                raise MemoryError
            return getattr(numpy, name)(*args)

        return operator if name in ("zeros", "concat") else getattr(numpy, name)


def runs(text):
    """The length of the result, or `None` for a failure, at each size and flag."""
    scope = {"tensor": Shapes()}
    exec(compile(text, "program", "exec", flags=__future__.annotations.compiler_flag), scope)
    for (n, m), flag in itertools.product(SIZES, (False, True)):
        try:
            yield {"n": n, "m": m}, len(scope["main"](numpy.arange(n) // 2.0, numpy.arange(m) + 0.0, flag))
        except (ValueError, IndexError):
            yield {"n": n, "m": m}, None
        except MemoryError:
            continue


def assert_agrees(result, outcomes):
    contract = result.contracts["main"]
    errors = [each for each in result.diagnostics if each.severity == "error"]
    for sizes, length in outcomes:
        admitted = all(evaluate(each.condition, sizes) for each in contract.requires)
        if length is None:
            assert errors or not admitted or contract.gaps, sizes
        elif not errors:
            assert admitted, sizes
            (dim,) = result.types["main"].result.shape
            assert flags_of(dim) & HAS_OPAQUE or evaluate(dim, sizes) == length, sizes
        else:  # a helper that can never run may not be called
            assert not all(each.span.line >= result.module.functions[-1].span.line for each in errors), sizes


@pytest.mark.parametrize("seed", range(30))
def test_loops_agree_with_numpy(seed):
    text = "\n".join(LoopWriter(seed).function("main", "x: f64[n], y: f64[m]")) + "\n"
    assert_agrees(ir.infer(ir.parse(text)), runs(text))


@pytest.mark.parametrize("seed", [*range(40), 68, 131, 281, 395, 1880])
def test_types_and_contracts_agree_with_numpy_before_and_after_each_pass(seed):
    text = Writer(seed).program()
    result, outcomes = ir.infer(ir.parse(text)), list(runs(text))
    assert_agrees(result, outcomes)
    if not result.ok:
        return
    for transform in (lambda checked: checked.typed, ir.insert_checks, ir.canonicalize_shapes):
        module = transform(result)
        again = ir.infer(ir.parse(str(module)))
        assert again.ok and again.module == module
        assert_agrees(again, [(sizes, length) for sizes, length in outcomes if length is not None])
        assert transform is not ir.canonicalize_shapes or transform(again) == module
