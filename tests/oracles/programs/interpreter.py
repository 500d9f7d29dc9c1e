"""Running a `.rel` module on NumPy. It shares the parser with relsolve, and nothing of the checker."""

import collections
import operator

import numpy as np

from relsolve import Cond, DimType, Expr, TensorType, evaluate
from relsolve.ir import nodes
from relsolve.types.open_tensor import OpenTensor
from tests.oracles.numpy_operators import numpy_operator

FAILURES = (ValueError, IndexError, ZeroDivisionError, AssertionError, TypeError)
MOST_STEPS, MOST_CALLS, MOST_ELEMENTS = 3000, 25, 2000

BINARY = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "//": operator.floordiv},
    **{"%": operator.mod, "**": operator.pow, "@": operator.matmul, "&": operator.and_, "|": operator.or_},
    **{"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **{"^": operator.xor, "<<": operator.lshift, ">>": operator.rshift},
    **{"min": min, "max": max, "is": operator.is_, "is not": operator.is_not, "ceildiv": lambda a, b: -(-a // b)},
}
UNARY = {"-": operator.neg, "+": operator.pos, "~": operator.invert, "not": operator.not_, "abs": abs, "len": len}
UNARY |= {"tuple": tuple, "list": list}


class TooLong(Exception):
    """The run may never end, or its values grow too large to be worth it."""


class Returned(Exception):
    pass


class Interpreter:
    """One run. `seen` gets the values of each expression, and `finished` what each function last returned."""

    def __init__(self, module):
        self.seen, self.finished = collections.defaultdict(list), {}
        self.steps = self.depth = 0
        self.globals = {}
        self.block((*module.constants, *module.functions), self.globals)

    def define(self, node, params, body, scope, own_name=None):
        """A nested function captures the values that its names have now."""
        defaults = {each.name: self.value(each.default, scope) for each in params if each.default}
        captured = {} if scope is self.globals else dict(scope)

        def function(*args, **keywords):
            given = defaults | dict(zip([each.name for each in params], args, strict=False)) | keywords
            inner = self.globals | captured | ({own_name: function} if own_name else {}) | given
            for each in params:
                self.check(each.annotation, given[each.name], inner)
            self.depth += 1
            if self.depth > MOST_CALLS:
                raise TooLong
            try:
                self.block(body, inner)
                result = ()
            except Returned as returned:
                (result,) = returned.args
            self.check(getattr(node, "returns", None), result, inner)
            self.depth -= 1
            self.finished[node] = result
            return result

        return function

    def check(self, annotation, value, scope):
        """An annotation is a check at run time, which binds the dims that are new in it."""
        pairs = []
        if isinstance(annotation, DimType):
            pairs = [(annotation.dim, value)]
        elif isinstance(annotation, OpenTensor):
            (_, first, last), shape = annotation.parts, np.shape(value)
            assert len(shape) >= len(first + last)
            pairs = [*zip(first, shape, strict=False), *zip(last[::-1], shape[::-1], strict=False)]
        elif isinstance(annotation, TensorType) and annotation.ranked:
            pairs = list(zip(annotation.shape, np.shape(value), strict=True))
        for dim, size in pairs:
            if isinstance(dim, Expr) and dim.name and str(dim) != "_":
                scope.setdefault(("dim", dim.name), size)
        for dim, size in pairs:
            assert str(dim) == "_" or self.constant(dim, scope) == size

    def constant(self, value, scope):
        if isinstance(value, (Expr, Cond)):
            names = [each.args[0] for each in value.symbols]
            return evaluate(value, {name: scope.get(("dim", name), scope.get(name)) for name in names})
        return type(value)(self.constant(each, scope) for each in value) if isinstance(value, (tuple, list)) else value

    def block(self, statements, scope):
        for node in statements:
            self.statement(node, scope)

    def iteration(self, body, scope):
        """The dims that it names are its own."""
        before = set(scope)
        self.block(body, scope)
        for name in [name for name in scope if isinstance(name, tuple) and name not in before]:
            del scope[name]

    def statement(self, node, scope):
        match node:
            case nodes.Let():
                self.check(node.annotation, value := self.value(node.value, scope), scope)
                self.assign(node.target, value, scope)
            case nodes.Return():
                raise Returned(self.value(node.value, scope))
            case nodes.Assert():
                assert self.value(node.test, scope)
            case nodes.If():
                self.block(node.then if self.value(node.test, scope) else node.otherwise, scope)
            case nodes.For():
                for index in range(*[self.value(each, scope) for each in node.bounds]):
                    scope[node.index] = index
                    self.iteration(node.body, scope)
            case nodes.While():
                while self.value(node.test, scope):
                    self.iteration(node.body, scope)
            case nodes.Function():
                scope[node.name] = self.define(node, node.params, node.body, scope, node.name)
            case _:
                raise NotImplementedError(node)

    def assign(self, target, value, scope):
        if isinstance(target, nodes.TuplePattern):
            for pair in zip(target.fields, value, strict=True):
                self.assign(*pair, scope)
        else:
            scope[getattr(target, "name", target)] = value

    def value(self, node, scope):
        self.steps += 1
        found = self.computed(node, scope)
        if self.steps > MOST_STEPS or (abs(found) if type(found) is int else getattr(found, "size", 0)) > MOST_ELEMENTS:
            raise TooLong
        self.seen[node].append(found)
        return found

    def computed(self, node, scope):
        def values(*expressions):
            return [self.value(each, scope) for each in expressions]

        def by_name(expressions):
            return {name: self.value(each, scope) for name, each in expressions.items()}

        match node:
            case nodes.Var(name=name):
                return scope[name] if name in scope else scope.get(("dim", name), name)
            case nodes.Constant():
                value = self.constant(node.value, scope)
                return np.dtype(node.dtype).type(value) if node.dtype else value
            case nodes.Op():
                return numpy_operator(node.name.removeprefix("tensor."))(
                    *self.operands(node, scope), **by_name(node.attrs)
                )
            case nodes.Infix(symbol="and" | "or", args=[left, right]):
                first = self.value(left, scope)
                return self.value(right, scope) if bool(first) is (node.symbol == "and") else first
            case nodes.Infix():
                return (UNARY if len(node.args) == 1 else BINARY)[node.symbol](*values(*node.args))
            case nodes.Call():
                return self.value(node.callee, scope)(*values(*node.args), **by_name(node.keywords))
            case nodes.Tuple():
                return (list if node.is_list else tuple)(values(*node.fields))
            case nodes.Index():
                return operator.getitem(*values(node.value, node.index))
            case nodes.Slice():
                return slice(*values(node.start, node.stop, node.step))
            case nodes.Member():
                return getattr(self.value(node.value, scope), node.name)
            case nodes.IfElse():
                return self.value(node.then if self.value(node.test, scope) else node.otherwise, scope)
            case nodes.Lambda():
                return self.define(node, node.params, (nodes.Return(node.body),), scope)
            case nodes.MatchCast():
                self.check(node.type, value := self.value(node.value, scope), scope)
                return value
        raise NotImplementedError(node)

    def operands(self, node, scope):
        given = [self.value(each, scope) for each in node.args]
        return given[0] if node.name in ("tensor.concat", "tensor.stack") and len(given) == 1 else given
