"""Random everyday array code: one statement on operands of any rank and dtype, held against NumPy at small sizes."""

import itertools
import random
import warnings

import numpy as np

from relsolve import evaluate, ir
from tests.oracles.programs.agreement import has_type
from tests.oracles.programs.interpreter import FAILURES, Interpreter

DIMS = ("n", "n", "m", "m", "1", "2", "3", "3")
DTYPES = ("float32", "float32", "float32", "float64", "float16", "int32", "int64", "uint8", "bool", "complex64")
OF_ONE_MATRIX = ("inv", "cholesky", "det", "slogdet", "eigh", "eigvalsh", "svdvals", "matrix_rank")
SIZES = list(itertools.product(range(4), repeat=2))


class Statement:
    """`main` has a parameter for each operand that the statement asks for."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.params = {}

    def pick(self, *options):
        option = self.random.choice(options)
        return option() if callable(option) else option

    def some(self, write, least, most):
        return [write() for _ in range(self.random.randint(least, most))]

    def operand(self, least=0, most=3, dtype=None, shape=None):
        name = f"a{len(self.params)}"
        shape = self.some(lambda: self.pick(*DIMS), least, most) if shape is None else shape
        self.params[name] = dtype or self.pick(*DTYPES), shape
        return name

    def integer(self):
        return self.pick("0", "0", "1", "1", "2", "-1", "-2", "n", "m - 1")

    def item(self):
        return self.pick(
            *[self.integer] * 2, ":", ":", "1:", "::2", "None", "...", "True", "n > 1", "[]",
            "[True, False]", "[[0], [1]]",
            lambda: f"[{self.integer()}, {self.integer()}]", lambda: f"({self.integer()},)", "tensor.arange(n)",
            *[lambda: self.operand(0, 2, self.pick("int64", "int32", "bool", "bool"))] * 3,
        )  # fmt: skip

    def index(self):
        return ", ".join(self.some(self.item, 1, 3))

    def reading(self):
        return f"y = {self.operand(1, 4, 'float32')}[{self.index()}]"

    def writing(self):
        value = self.pick("0", "1.5", "300", "[1, 2]", "[[1]]", *[lambda: self.operand(0, 2, "float32")] * 4)
        return f"y = {self.operand(1, 3)}; y[{self.index()}] = {value}"

    def testing(self):
        def side():
            return self.pick("n", "m - 1", *[lambda: self.operand(0, 2, "int64")] * 2)

        a, b = side(), side()
        sequences = ("[n, 1]", "(n, 1)", "[*(m, 1)]", "(*[m], 1)", "([n, 1] if m > 1 else (n, 1))")
        first, second = self.pick(*sequences), self.pick(*sequences[:-1])
        return "y = " + self.pick(
            f"not {a}", f"0 < {a} < {b}", f"max({a}, {b})", f"min({a}, 0)", f"{a} in (0, {b})", f"{a} is None",
            f"1 if {a} and not {b} else 2", "n or m - 1", "n and m", f"{first} == {second}", f"{second} + [m]",
        )  # fmt: skip

    def cutting(self):
        x, axis = self.operand(1), self.pick(0, -1, 1)
        amount = lambda: self.pick("0", "1", "2", "n", "m - 1")  # noqa: E731
        pair = lambda: f"({amount()}, {amount()})"  # noqa: E731
        return "y = " + self.pick(
            f"tensor.split({x}, {self.pick(0, 1, 2, 3)}, axis={axis})",
            f"tensor.split({x}, [{', '.join(self.some(self.integer, 0, 3))}], axis={axis})",
            f"tensor.pad({x}, {self.pick(amount, pair, lambda: '[' + ', '.join(self.some(pair, 1, 3)) + ']')}, "
            f"mode='{self.pick('constant', 'edge', 'reflect', 'wrap', 'mean')}')",
        )

    def solving(self):
        x, other = self.operand(2), lambda: self.operand(1)
        return "y = tensor.linalg." + self.pick(
            *[f"{name}({x})" for name in OF_ONE_MATRIX],
            f"qr({x}, mode='{self.pick('reduced', 'complete')}')", f"svd({x}, full_matrices={self.pick(True, False)})",
            f"diagonal({x}, offset={self.integer()})", f"trace({x})", f"matrix_power({x}, {self.pick(0, 2, -1)})",
            *[f"matrix_norm({x}, keepdims={self.pick(True, False)}, "
              f"ord={self.pick(repr('fro'), repr('nuc'), 1, -1, 2, -2, 3, 'tensor.inf', '-tensor.inf')})"] * 3,
            *[f"vector_norm({x}, axis={self.pick(None, 0, (0, -1))}, "
              f"ord={self.pick(0, 1, -1, 'tensor.inf', '-tensor.inf')})"] * 2,
            lambda: f"pinv({self.operand(2, 3, 'float32')})",
            *[lambda: f"solve({x}, {other()})"] * 2, lambda: f"outer({self.operand(1, 1)}, {other()})",
            *[lambda: f"cross({self.operand(1, 2, 'int32')}, {other()}, axis={self.pick(-1, -1, 0, -2)})"] * 2,
        )  # fmt: skip

    def transforming(self):
        x, length = self.operand(), lambda: self.pick("1", "4", "n", "m + 1")
        axes = self.pick("None", "(0,)", "(-1, 0)")
        lengths = "None" if axes == "None" else self.pick("None", lambda: f"[{', '.join(self.some(length, 1, 2))}]")
        return "y = tensor.fft." + self.pick(
            *[f"{name}({x}, n={self.pick(None, length)}, axis={self.pick(0, -1)})"
              for name in ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]],
            *[f"{name}({self.operand(2)}, s={lengths}, axes={axes})" for name in ["fftn", "rfftn", "irfftn"]],
            f"fftshift({x})", f"fftfreq({length()})", f"rfftfreq({length()}, d=0.5)",
        )  # fmt: skip

    def program(self):
        line = self.pick(
            *[self.reading] * 3, *[self.writing] * 2, self.testing, self.cutting, *[self.solving] * 2, self.transforming
        )
        params = [f"{name}: {dtype}[{', '.join(shape) or '()'}]" for name, (dtype, shape) in self.params.items()]
        return f"def main({', '.join(['n: int', 'm: int', *params])}):\n    {line}\n    return y\n"

    def arguments(self, sizes):
        """Data on which it runs if any do: indices of 0, masks that pick all, and matrices that are the identity."""
        for dtype, dims in self.params.values():
            shape = [sizes.get(dim) if dim in sizes else int(dim) for dim in dims]
            if dtype == "bool" or len(shape) < 2:
                yield np.full(shape, dtype == "bool", dtype)
            else:
                yield np.broadcast_to(np.eye(*shape[-2:]) * (dtype not in ("int64", "int32")), shape).astype(dtype)


def disagreements(seed, tally):
    """Each false error, excluded size, false type, and failure under a complete contract."""
    statement = Statement(seed)
    module = ir.parse(text := statement.program())
    result = ir.infer(module)
    contract, stated = result.contracts["main"], result.types["main"].result
    tally["statements " + ("ill typed" if not result.ok else "complete" if contract.complete else "with a gap")] += 1
    for n, m in SIZES:
        sizes = {"n": n, "m": m}
        admitted = result.ok and all(evaluate(each.condition, sizes) for each in contract.requires)
        try:
            with warnings.catch_warnings(action="ignore"):
                value = Interpreter(module).globals["main"](n, m, *statement.arguments(sizes))
        except (*FAILURES, OverflowError) as failure:
            if admitted and contract.complete:
                yield f"fails under a complete contract: {sizes} {failure!r}\n{text}"
                return
        else:
            if not admitted or not has_type(value, stated, sizes):
                fault = (
                    f"{stated} is a false type" if admitted else f"shut out: {result.diagnostics or contract.requires}"
                )
                yield f"{sizes} {fault}\n{text}"
                return
