"""Text in the notation as another library's terms, operator by operator. Nothing here uses relsolve's normal form."""

import ast
import functools
import operator

import z3

_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


class Terms:
    """Walks the syntax tree. A subclass gives the library's constructors, and `facts` gathers what defines terms."""

    def __init__(self, signed=()):
        self.signed, self.names, self.facts = signed, {}, []

    def read(self, text):
        return self._term(ast.parse(text, mode="eval").body)

    def minimum(self, a, b):
        return self.choose(a <= b, a, b)

    def maximum(self, a, b):
        return self.choose(a >= b, a, b)

    def remainder(self, a, b):
        return a - b * self.quotient(a, b)

    def _term(self, node):
        match node:
            case ast.Constant(value=value):
                return self.constant(value)
            case ast.Name(id=name):
                if name not in self.names:
                    self.names[name] = self.variable(name)
                    self.facts += [] if name in self.signed else [self.names[name] >= 0]
                return self.names[name]
            case ast.BinOp(op=ast.Pow()):
                return functools.reduce(operator.mul, [self._term(node.left)] * node.right.value, self.constant(1))
            case ast.BinOp():
                apply = {**_OPERATORS, ast.FloorDiv: self.quotient, ast.Mod: self.remainder}[type(node.op)]
                return apply(self._term(node.left), self._term(node.right))
            case ast.UnaryOp():
                return (self.negate if isinstance(node.op, ast.Not) else operator.neg)(self._term(node.operand))
            case ast.BoolOp():
                join = self.both if isinstance(node.op, ast.And) else self.either
                return functools.reduce(join, map(self._term, node.values))
            case ast.IfExp():
                return self.choose(*map(self._term, (node.test, node.body, node.orelse)))
            case ast.Compare(ops=[ast.In() | ast.NotIn() as op], comparators=[options]):
                member = functools.reduce(self.either, [self._term(node.left) == self._term(x) for x in options.elts])
                return member if isinstance(op, ast.In) else self.negate(member)
            case ast.Compare():
                sides = [self._term(side) for side in (node.left, *node.comparators)]
                links = [_OPERATORS[type(op)](a, b) for op, a, b in zip(node.ops, sides, sides[1:], strict=False)]
                return functools.reduce(self.both, links)
        args = [self._term(arg) for arg in node.args]
        match node.func.id:
            case "abs":
                return self.maximum(args[0], -args[0])
            case "ceildiv":
                return -self.quotient(-args[0], args[1])
        return functools.reduce(
            getattr(self, {"min": "minimum", "max": "maximum"}.get(node.func.id, "broadcast")), args
        )


class Z3Terms(Terms):
    """Z3 terms, by its own `div`. `defined` gathers that divisors are not 0 and broadcasts legal, guarded or not."""

    both, either, negate, choose = map(staticmethod, (z3.And, z3.Or, z3.Not, z3.If))

    def __init__(self, signed=()):
        super().__init__(signed)
        self.context, self.defined = z3.Context(), []

    def constant(self, value):
        return (z3.BoolVal if isinstance(value, bool) else z3.IntVal)(value, self.context)

    def variable(self, name):
        return z3.Int(name, self.context)

    def quotient(self, a, b):
        if z3.is_int_value(b) and b.as_long() > 0:
            return a / b
        self.defined.append(b != 0)
        return z3.If(b > 0, a / b, -a / -b)  # Z3's rounds down only for a positive divisor

    def broadcast(self, a, b):
        self.defined.append(z3.Or(a == b, a == 1, b == 1))
        return z3.If(a == 1, b, a)

    def check(self, *conditions, kind=z3.SimpleSolver, **limits):
        solver = kind(ctx=self.context)
        solver.set(**limits)
        solver.add(*self.facts, *conditions)
        return solver.check()
