"""For messages: which expressions an operator was given, and where a value that contradicts an annotation came from."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from relsolve.ir.environment import Binding
from relsolve.ir.generics.lattice import meet
from relsolve.ir.nodes import Call, Constant, Expression, Function, Index, Infix, MatchCast, Node, Op, Param, Tuple, Var
from relsolve.solver.relation import Relation, find_relation
from relsolve.types import Span, TupleType, Type

_LONGEST = 12


def shortened(links: list[str]) -> list[str]:
    """A chain, without its middle if it is long."""
    if len(links) > _LONGEST:
        links[_LONGEST // 2 : -_LONGEST // 2] = [f"{len(links) - _LONGEST} more"]
    return links


def operand_nodes(node: Expression, count: int) -> Sequence[Expression]:
    """The expressions that became the first of an operator's `count` inputs; none where that is in doubt."""
    match node:
        case Index():
            return node.value, node.index
        case Op(name=name, args=args) if isinstance(rule := find_relation(name), Relation):
            if not any(each.many for each in rule.inputs):
                return args[: len(rule.inputs)]
            spread = [part for each in args for part in (each.fields if isinstance(each, Tuple) else [each])]
            written = [each for each in spread if not isinstance(each, Constant)]
            return written if len(written) == count else ()
        case Infix(args=args) | Call(args=args) if len(args) == count:
            return args
    return ()


def trace(
    value: Expression,
    actual: Type,
    bound: Type,
    reads: Mapping[Node, Binding],
    returned: Mapping[Node, Sequence[Expression]],
) -> str:
    """The end of a message: the variables and functions that the offending part of the value passed through."""
    links = shortened(list(_links(value, _offending_field(actual, bound), reads, returned)))
    return "; it comes from " + ", from ".join(links) if links else ""


def _offending_field(actual: Type, bound: Type) -> list[int]:
    if isinstance(actual, TupleType) and isinstance(bound, TupleType) and len(actual.fields) == len(bound.fields):
        for position, pair in enumerate(zip(actual.fields, bound.fields, strict=True)):
            if meet(*pair) is None:
                return [position, *_offending_field(*pair)]
    return []


def _links(
    node: Node, path: list[int], reads: Mapping[Node, Binding], returned: Mapping[Node, Sequence[Expression]]
) -> Iterator[str]:
    """Follows the field at `path` for as long as it is passed on unchanged."""
    seen = set()
    while node not in seen:
        seen.add(node)
        match node:
            case Tuple(fields=fields) if path and -len(fields) <= path[0] < len(fields):
                node = fields[path.pop(0)]
            case Index(value=whole, index=Constant(value=int(position))):
                node, path = whole, [position, *path]
            case MatchCast(value=value):
                node = value
            case Var() if node in reads:
                binding = reads[node]
                yield _at(f"{'parameter ' * isinstance(binding.source, Param)}`{binding.name}`", binding.span)
                if not isinstance(binding.source, Node):
                    return
                node, path = binding.source, [*binding.path, *path]
            case Call(callee=callee) if callee in reads and isinstance(function := reads[callee].source, Function):
                yield _at(f"`{function.name}()`", function.span)
                if len(returned.get(function, ())) != 1:
                    return
                node = returned[function][0]
            case Op(name=name):
                yield _at(name, node.span)


def _at(text: str, span: Span) -> str:
    return f"{text} (line {span.line})" if span.line else text
