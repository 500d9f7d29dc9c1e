"""Random programs with unannotated helpers, function arguments, recursion, branches and loops."""

import itertools
import random
from typing import NamedTuple

HEADINGS = ["x, y"] * 4 + [
    "x: Tensor, y",
    "x: float32[..., d], y",
    "x: float32[...], y: float32[_]",
    "x: float32[m], y: float32[n]",
]


class Scope(NamedTuple):
    """The variables that hold arrays, integers, and functions from an array to an array."""

    arrays: tuple = ("x", "y")
    integers: tuple = ()
    functions: tuple = ()


def indented(lines):
    return [f"    {line}" for line in lines]


class Writer:
    """Every array is float32. One program in four has arrays that are not vectors."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = itertools.count()
        self.helpers = []  # each name, and what it takes besides `x`, `y` and `flag`
        self.ranks_vary = self.random.random() < 0.25

    def pick(self, *options):
        """One of the options. Those that are functions are written only if they are picked."""
        option = self.random.choice(options)
        return option() if callable(option) else option

    def integer(self, scope):
        a, b = (self.pick(*scope.integers * 2, *[f"len({each})" for each in scope.arrays]) for _ in range(2))
        small = str(self.random.randint(0, 3))
        return self.pick(
            a, a, a, small, small, f"{a} + 1", f"{a} - 1", f"2 * {a}", f"{a} // 2", f"{a} + {b}", f"{a} - {b}"
        )

    def test(self, scope):
        a, b, array = self.integer(scope), self.integer(scope), self.pick(*scope.arrays)
        on_rank = [f"{array}.ndim == 1", f"{array}.ndim > 1 and {array}.shape[1] > 1"] * self.ranks_vary
        guarded = f"len({array}) > 0 and {array}[0] > 0" if not self.ranks_vary else "flag"
        return self.pick(
            "flag",
            f"{a} > 1",
            f"{a} > 0",
            f"{a} == {b}",
            f"{a} < {b}",
            f"flag or {a} > 2",
            guarded,
            *on_rank,
            f"{a} > 0 and len(tensor.ones(({b} + 1,))) > 2",
            f"flag and not {array}[:1] > 1",
        )

    def function_value(self, scope):
        inner = scope._replace(arrays=("v", "v", self.pick(*scope.arrays)))
        return self.pick(
            *scope.functions,
            *[lambda: f"(lambda v: {self.array(inner, 0)})"] * 3,
            lambda: f"((lambda v: v[1:]) if {self.test(scope)} else (lambda v: {self.array(inner, 0)}))",
        )

    def call(self, helper, scope):
        name, extra = helper
        first = self.array(scope, 0) if self.random.random() < 0.4 else self.pick(*scope.arrays)
        last = {
            "": "",
            "f": lambda: f", {self.function_value(scope)}",
            "k": lambda: self.pick("", f", k={self.integer(scope)}", f", {self.integer(scope)}"),
        }
        return f"{name}({first}, {self.pick(*scope.arrays)}, flag{self.pick(last[extra])})"

    def array(self, scope, depth=1):
        a, b, k = self.pick(*scope.arrays), self.pick(*scope.arrays), self.integer(scope)
        simple = [
            *(f"{a} + {b}", f"{a} * 2", f"{a} / ({k} + 0.5)", f"{a} * ({k})", f"tensor.concat(({a}, {b}))"),
            *(f"{a}[1:]", f"{a}[1:]", f"{a}[::2]", f"{a}[:{k}]", f"{a} + {b}[{k}]", f"tensor.unique_values({a})"),
            *(f"tensor.ones(({k},), dtype=float32)", f"tensor.reshape({a}, (2, -1))[0]", a),
            *(f"{a}[[0, {k}]]", f"{a}[{a} > 1]", f"{a}[tensor.arange({k})]", f"tensor.pad({a}, (1, {k}))"),
            *(f"tensor.split({a}, 2)[1]", f"tensor.fft.irfft({a})", f"{a} * ({k} or 1)"),
            *[f"{a}[None]", f"tensor.reshape({a}, (-1,))", f"({a}[0] if {a}.ndim > 1 else {a})"] * self.ranks_vary,
            *[f"{each}({a})" for each in scope.functions * 4],
        ]
        if not depth:
            return self.pick(*simple)
        return self.pick(
            *simple,
            *[lambda: f"({self.array(scope, 0)} if {self.test(scope)} else {b})"] * 2,
            lambda: f"{self.function_value(scope)}({a})",
            *[lambda helper=helper: self.call(helper, scope) for helper in self.helpers] * 6,
        )

    def loop(self, scope, depth):
        counter, k = f"i{next(self.numbers)}", self.integer(scope)
        body = self.block(scope._replace(integers=(*scope.integers, counter, counter)), depth - 1, returns=False)[0]
        if self.random.random() < 0.25:
            start, test, step = self.pick(
                (0, f"< {k}", "+ 1"), (k, "> 0", "- 1"), (k, "> 1", "// 2"), (1, f"< {k}", "* 2")
            )
            return [
                f"{counter} = {start}",
                f"while {counter} {test}:",
                *indented([*body, f"{counter} = {counter} {step}"]),
            ]
        bounds = self.pick(k, k, k, f"1, {k}", f"0, {k}, 2", f"{k}, 0, -1", "20")
        return [f"for {counter} in range({bounds}):", *indented(body)]

    def block(self, scope, depth, returns=True):
        lines = []
        for _ in range(self.random.randint(1, 1 + min(depth, 1) * 2)):
            kind, name = self.random.random() * (1 if depth else 0.55), f"v{next(self.numbers)}"
            if kind < 0.04:
                place = self.pick(self.integer(scope), ":", "1:", f"[0, {self.integer(scope)}]")
                lines.append(f"{self.pick(*scope.arrays)}[{place}] = {self.pick('1', *scope.arrays)}")
            elif kind < 0.3:
                lines.append(f"{self.pick(*scope.arrays)} = {self.array(scope)}")
            elif kind < 0.42:
                lines.append(f"{name} = {self.array(scope)}")
                scope = scope._replace(arrays=(*scope.arrays, name))
            elif kind < 0.55:
                lines.append(f"k = {self.pick('k + 1', 'k - 1', 'k - 2', self.integer(scope))}")
            elif kind < 0.6:
                inner = scope._replace(arrays=(*scope.arrays, "w", "w"))
                lines += [f"def {name}(w):", f"    return {self.array(inner)}"]
                scope = scope._replace(functions=(*scope.functions, name))
            elif kind < 0.68 and returns:
                lines += [f"if {self.test(scope)}:", f"    return {self.array(scope)}"]
            elif kind < 0.8:
                then, otherwise = (indented(self.block(scope, depth - 1, returns)[0]) for _ in range(2))
                lines += [f"if {self.test(scope)}:", *then, *self.pick([], ["else:", *otherwise])]
            else:
                lines += self.loop(scope, depth)
        return lines, scope

    def recursive_step(self, helper, scope):
        """A base case, and then a call that mostly comes nearer to it."""
        name, extra = helper
        test, x, k = self.pick(
            ("len(x) <= 1", "x[::2]", "k"), ("len(x) == 0", "x[1:]", "k + 1"), ("len(x) <= 2", "x[1:]", "k - 1"),
            ("len(x) > 4", "tensor.concat((x, y))", "k"), (self.test(scope), self.array(scope, 0), self.integer(scope)),
            *[("k <= 0", self.array(scope, 0), "k - 1")] * 3 * (extra == "k"),
        )  # fmt: skip
        last = {"": "", "k": f", {k}", "f": f", {self.function_value(scope)}"}[extra]
        call = f"{name}({x}, {self.pick('y', 'y', 'x', self.array(scope, 0))}, flag{last})"
        return [f"if {test}:", f"    return {self.array(scope, 0)}", f"{self.pick('x', 'y')} = {call}"]

    def function(self, heading, extra, depth, recurs_to=None):
        scope = Scope(integers=("k",), functions=("f",) * (extra == "f"))
        lines = [] if extra == "k" else [f"k = {self.pick('1', '3', 'len(y)')}"]
        lines += self.recursive_step(recurs_to, scope) if recurs_to else []
        body, scope = self.block(scope, depth)
        last = self.call(self.helpers[-1], scope) if self.helpers and self.random.random() < 0.6 else self.array(scope)
        return [f"def {heading}:", *indented([*lines, *body, f"return {last}"])]

    def program(self):
        helpers = [(f"f{number}", self.pick("", "f", "k")) for number in range(self.random.randint(0, 3))]
        lines = []
        for name, extra in helpers:
            is_recursive = self.random.random() < 0.4
            recurs_to = self.pick((name, extra), (name, extra), *helpers) if is_recursive else None
            params = self.pick(*HEADINGS[: 6 if self.ranks_vary else None]) + self.pick(", flag", ", flag: bool")
            last = {"": "", "f": ", f", "k": ", k=2"}[extra]
            lines += self.function(f"{name}({params}{last})", extra, self.pick(0, 1, 1, 2), recurs_to)
            self.helpers.append((name, extra))
        lines += self.function("main(x: float32[n], y: float32[m], flag: bool)", "", self.pick(0, 1, 2))
        return "\n".join(lines) + "\n"
