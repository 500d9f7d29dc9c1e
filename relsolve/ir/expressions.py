"""The types of expressions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from relsolve.dims import Cond, Condition, Expr, negate
from relsolve.dims.expr import Atom
from relsolve.ir import nodes, primitives
from relsolve.ir.annotations import AnnotationChecker
from relsolve.ir.environment import Flow
from relsolve.ir.generics.calls import call, is_open_function, late_call
from relsolve.ir.generics.instances import GenericFuncType, instantiate
from relsolve.ir.generics.names import Renaming, free_names
from relsolve.ir.generics.subtyping import blurred, fit, is_number, number_as_tensor
from relsolve.ir.nodes import Expression, Node
from relsolve.ir.operations import Operation
from relsolve.prover.ladder import Ladder
from relsolve.solver.control.branches import branch
from relsolve.solver.relation import find_relation, relation_names
from relsolve.types import (
    FAILED,
    DType,
    FuncType,
    RefType,
    Span,
    TensorType,
    TupleType,
    Type,
    TypeCall,
    TypeRelation,
    Unknown,
)
from relsolve.types.base import UNSOLVED
from relsolve.types.compound import TypeParam
from relsolve.types.constraints import NO_ATTRIBUTES, RelationFunction
from relsolve.types.dtypes import SPELLINGS
from relsolve.types.static import DimType, LiteralType, SliceType, type_of_value

_BOOL = TensorType(DType.BOOL, ())


class ExpressionChecker(AnnotationChecker):
    """Adds each expression's relations to the solver, and records its type."""

    def __init__(self, module: nodes.Module, ladder: Ladder | str | None = None) -> None:
        super().__init__(module, ladder)
        self.operations: dict[tuple[str, ...], Operation] = {}
        self._rules: dict[type, Callable[[Any], Type]] = {
            nodes.Var: self._variable,
            nodes.Constant: self._constant,
            nodes.Op: self._operator,
            nodes.Infix: self._infix,
            nodes.Call: self._call,
            nodes.Tuple: lambda node: TupleType([self.expression(field) for field in node.fields]),
            nodes.Index: lambda node: self._primitive(primitives.INDEX, node, node.value, node.index),
            nodes.Slice: lambda node: SliceType(*map(self.expression, (node.start, node.stop, node.step))),
            nodes.Member: self._member,
            nodes.IfElse: self.choice,
            nodes.Lambda: self.closure,
            nodes.Constructor: lambda node: self.constructor(node.type_name, node.name, node.span),
            nodes.NewRef: self._new_ref,
            nodes.Load: lambda node: self._primitive(primitives.LOAD, node, node.cell),
            nodes.Store: lambda node: self._primitive(primitives.STORE, node, node.cell, node.value),
            nodes.MatchCast: lambda node: self.cast(node, self.expression(node.value)),
        }

    def closure(self, node: nodes.Lambda) -> Type:
        """The type of a lambda."""
        raise NotImplementedError

    def either(
        self, test: Condition | None, then: Callable[[], Flow], otherwise: Callable[[], Flow], span: Span, loose: bool
    ) -> Flow:
        """Check two sides, of which `test` picks one, and join them."""
        raise NotImplementedError

    def expression(self, node: Expression) -> Type:
        """The type of `node`."""
        found = self.unit.types[node] = self._rules[type(node)](node)
        return found

    def bounded(self, node: Expression) -> Type:
        """The type of an annotated value. The sides of a choice may then differ in any way that the bound allows."""
        if type(node) is not nodes.IfElse:
            return self.expression(node)
        found = self.unit.types[node] = self.choice(node, loose=True)
        return found

    def apply(self, relation: RelationFunction, given: Sequence[Type], span: Span) -> Type:
        """The one result of a relation."""
        key = (relation, *given)
        solver = self.solver
        return (solver.recall(key) or solver.apply(relation, given, NO_ATTRIBUTES, 1, span, key))[0]

    def _primitive(self, relation: RelationFunction, node: Node, *operands: Expression) -> Type:
        return self.apply(relation, [self.expression(each) for each in operands], node.span)

    def _variable(self, node: nodes.Var) -> Type:
        binding = self.env.variables.get(node.name) or self.env.variable(node.name) or self.env.dim(node.name)
        if binding is None:
            if node.name in SPELLINGS:
                return LiteralType(SPELLINGS[node.name])
            return self.unknown("unknown-name", "variable", node.name, self.visible_names(), node.span)
        self.reads[node] = binding
        if binding.problem:
            return self.error("type-mismatch", f"`{node.name}` {binding.problem}", node.span)
        found = binding.type if binding.frame is self.frame else self.read(binding)
        return self.solver.unknowns.resolve(found) if found.flags & UNSOLVED else found

    def _constant(self, node: nodes.Constant) -> Type:
        found = self.value(node.value, node)
        if node.dtype is None or found is FAILED:
            return found
        if not is_number(found):
            return TensorType(node.dtype, ())
        scalar = number_as_tensor(self.solver.reporter(), found, node.dtype)
        return scalar if scalar.dtype is node.dtype else TensorType(node.dtype, ())

    def value(self, value: Any, node: Node) -> Type:
        """The type of a Python value, in which a symbol is the dim of that name."""
        if type(value) in (tuple, list):
            return TupleType([self.value(each, node) for each in value])
        if isinstance(value, slice):
            return SliceType(*[self.value(each, node) for each in (value.start, value.stop, value.step)])
        if isinstance(value, (Expr, Cond)):
            dims = {name: self.named_dim(name.args[0]) for name in sorted(value.symbols)}
            for name, dim in dims.items():
                if dim is None:
                    return self.unknown("unknown-name", "dim", name.args[0], [], node.span)
            if any(not isinstance(dim, Expr) or dim.atom != name for name, dim in dims.items()):
                value = Renaming(dims)(value)
            if isinstance(value, (bool, Cond)):
                return primitives.boolean(value)
        return type_of_value(value)

    def _operator(self, node: nodes.Op) -> Type:
        return self.operator(node, [self.expression(each) for each in (*node.args, *node.attrs.values())])

    def operator(self, node: nodes.Op, given: list[Type]) -> Type:
        """The type of an operator's result, from the types of its arguments and then its attributes."""
        key = (node.name, *node.attrs)
        operation = self.operations.get(key)
        if operation is None:
            relation = find_relation(node.name)
            if relation is None:
                return self._unknown_operator(node)
            operation = self.operations[key] = Operation(node.name, relation, key[1:])
        memoised = self.solver.recall((operation, *given))
        if memoised:
            return memoised[0]
        if GenericFuncType in map(type, given):
            reporter = self.solver.reporter(node.name, node.span)
            given = [instantiate(reporter, each) if isinstance(each, FuncType) else each for each in given]
        return self.apply(operation, given, node.span)

    def _unknown_operator(self, node: nodes.Op) -> Type:
        dialect, _, name = node.name.rpartition(".")
        if not dialect:
            return self.unknown("unknown-operator", "function", name, self.visible_names(), node.span)
        options = relation_names(dialect)
        if not options and self.env.variable(dialect):
            message = f"a value has no methods: write `tensor.{name}({dialect}, ...)`"
            return self.error("unknown-operator", message, node.span)
        return self.unknown("unknown-operator", "operator", node.name, options, node.span)

    def _infix(self, node: nodes.Infix) -> Type:
        first = self.expression(node.args[0])
        test = primitives.static_condition(first) if node.symbol in ("and", "or") else None
        if isinstance(test, Cond):  # the right side runs only if the left doesn't settle it
            with branch(self.solver, test if node.symbol == "and" else negate(test)):
                others = [self.expression(each) for each in node.args[1:]]
        elif test is (node.symbol == "or"):
            return first
        else:
            others = [self.expression(each) for each in node.args[1:]]
        return self.apply(primitives.infix(node.symbol, len(node.args)), (first, *others), node.span)

    def _member(self, node: nodes.Member) -> Type:
        if node.name not in primitives.MEMBERS:
            return self.unknown("unknown-name", "member", node.name, primitives.MEMBERS, node.span)
        return self._primitive(primitives.member(node.name), node, node.value)

    def _new_ref(self, node: nodes.NewRef) -> Type:
        if node.value is None:
            return RefType(Unknown())
        return RefType(blurred(self.solver.reporter("ref", node.span), self.expression(node.value)))

    def test(self, node: Expression) -> Condition | None:
        """The condition on dims that a test stands for; `None` if data decide."""
        given = self.solver.unknowns.resolve(self.expression(node))
        if isinstance(given, DimType):
            return given.dim != 0
        fit(self.solver.reporter("if", node.span, (given,)), given, _BOOL, "its test is a bool scalar")
        self.solver.propagate()
        return primitives.static_condition(given)

    def choice(self, node: nodes.IfElse, loose: bool = False) -> Type:
        """The type of `a if test else b`."""
        check = self.bounded if loose else self.expression
        then, otherwise = (lambda: Flow(check(node.then), False)), (lambda: Flow(check(node.otherwise), False))
        return self.either(self.test(node.test), then, otherwise, node.span, loose).result or FAILED

    def constructor(self, type_name: str, name: str, span: Span) -> Type:
        """A constructor, as a function that is generic in its type's parameters and in its fields' dims."""
        datatype = self.datatypes.get(type_name)
        if datatype is None:
            return self.unknown("unknown-name", "type", type_name, list(self.datatypes), span)
        if name not in datatype.constructors:
            options = [f"{type_name}.{each}" for each in datatype.constructors]
            return self.unknown("unknown-name", "constructor", f"{type_name}.{name}", options, span)
        params = [TypeParam(each) for each in datatype.params]
        fields = TupleType(datatype.constructors[name])
        names = [each for each in free_names(fields) if isinstance(each, Atom) and each.kind != "hole"]
        constants = {
            each: dim
            for each in names
            if not self.env.dim(each.args[0])
            if isinstance(dim := self.named_dim(each.args[0]), int)
        }
        fields = Renaming(constants)(fields)
        return GenericFuncType(fields.fields, TypeCall(type_name, params), free_names((*params, fields)))

    def _call(self, node: nodes.Call) -> Type:
        callee = self.expression(node.callee)
        binding = self.reads.get(node.callee)
        function = binding.source if binding and isinstance(binding.source, (nodes.Function, nodes.Lambda)) else None
        arguments = self._in_order(node, self.solver.unknowns.find(callee), function)
        given = [self.expression(each) for each in (*node.args, *node.keywords.values())]
        if arguments is None:
            return FAILED
        if node.keywords:
            given = [self.unit.types[each] for each in arguments]
        name = node.callee.name if isinstance(node.callee, (nodes.Var, nodes.Constructor)) else "call"
        if binding and isinstance(binding.source, nodes.Param) and is_open_function(binding.source.annotation):
            return self._call_within_bound(node, binding.source, callee, given)
        applied = call(self.solver.reporter(name, node.span, given), callee, given)
        self.solver.propagate()
        self.unit.type_arguments[node] = applied.type_arguments
        self.unit.unproved_arguments[node] = {}
        for position, argument in enumerate(arguments):
            if position in applied.unproved:
                self.unit.unproved_arguments[node][argument] = applied.unproved[position]
        if applied.unmet and function:
            self.unit.unmet[node] = (function, applied.unmet)
        return applied.result

    def _call_within_bound(self, node: nodes.Call, param: nodes.Param, callee: Type, given: Sequence[Type]) -> Type:
        """A call of a parameter such as `f: Fn[[Tensor], Tensor]`. Each call has its own types within that bound."""
        bound = self.bound(node, param.annotation or FAILED, FAILED)
        result = call(self.solver.reporter(param.name, node.span, given), bound, given).result
        self.solver.add(TypeRelation(late_call, (callee, *given, result), len(given) + 1, span=node.span))
        self.solver.propagate()
        return self.solver.unknowns.resolve(result)  # type: ignore[no-any-return]

    def _in_order(
        self, node: nodes.Call, callee: Type, function: nodes.Function | nodes.Lambda | None
    ) -> Sequence[Expression] | None:
        """The arguments by position; `None` after an error."""
        rest = [param.name for param in function.params[len(node.args) :]] if function else []
        count = len(node.args) + len(node.keywords)
        if not isinstance(callee, (FuncType, Unknown)) and callee is not FAILED:
            self.error("type-mismatch", f"`{node.callee}` is called, but it is a {callee}", node.span)
        elif isinstance(callee, FuncType) and (wanted := len(callee.params)) != count:
            message = f"`{node.callee}` takes {wanted} argument{'s' * (wanted != 1)}, but it is given {count}"
            self.error("bad-arity", message, node.span)
        elif (stray := next((name for name in node.keywords if name not in rest), None)) is not None:
            self.error("bad-arity", f"`{node.callee}` has no parameter `{stray}` left to give", node.span)
        else:
            return [*node.args, *[node.keywords[name] for name in rest if name in node.keywords]]
        return None
