"""Making two types one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from relsolve.dims import Expr
from relsolve.solver.unknowns import variables
from relsolve.types import FAILED, Compound, FuncType, TensorType, TupleType, Unknown
from relsolve.types.base import HAS_UNKNOWN

if TYPE_CHECKING:
    from relsolve.solver.reporter import Reporter


def unify(reporter: Reporter, first: Any, second: Any, label: str) -> bool:
    """Bind unknowns and equate dims until the two types, dtypes or shapes are the same; false if they can't be."""
    solver = reporter.solver
    unknowns = solver.unknowns

    def mismatch(code: str, *, in_any_branch: bool = True) -> bool:
        detail = unknowns.resolve(first), " is not ", unknowns.resolve(second)
        return reporter.refuse(code, label, *detail, in_any_branch=in_any_branch)

    pending = [(first, second)]
    while pending:
        a, b = map(unknowns.find, pair := pending.pop())
        if a is b:
            continue
        if type(b) is Unknown and type(a) is not Unknown:
            a, b = b, a
        if type(b) is Unknown:
            solver.union(a, b, reporter)
        elif type(a) is Unknown:
            if isinstance(b, (TensorType, Compound)) and b.flags & HAS_UNKNOWN and a in variables(unknowns.resolve(b)):
                return reporter.refuse("infinite-type", label, unknowns.resolve(b), " would have to contain itself")
            solver.bind(a, b, reporter)
        elif a is FAILED or b is FAILED:
            solver.excused.update(variables(unknowns.resolve((a, b))))
        elif isinstance(a, (int, Expr)) and isinstance(b, (int, Expr)):
            if not reporter.assert_eq(a, b, label):
                return False
        elif isinstance(a, FuncType) and isinstance(b, FuncType) and (comparable := a.comparable or b.comparable):
            pending.append(comparable(reporter, a, b))
            # Whichever came first, an unknown ends as the less general of the two.
            for side, own, other in ((pair[0], a, b), (pair[1], b, a)):
                if type(side) is Unknown and own.generality > other.generality:
                    unknowns.narrow(side, other, reporter)
        elif type(a) is not type(b):
            return mismatch("type-mismatch")
        elif isinstance(a, TensorType):
            shapes = unknowns.find(a.shape), unknowns.find(b.shape)
            if type(shapes[0]) is type(shapes[1]) is tuple and len(shapes[0]) != len(shapes[1]):
                return mismatch("rank-mismatch", in_any_branch=not solver.gradual)
            pending += [shapes, (a.dtype, b.dtype)]
        elif isinstance(a, Compound) and (a.head == b.head or type(a) is TupleType):
            pending.append((a.parts, b.parts))
        elif type(a) is tuple and len(a) == len(b):
            pending += reversed(list(zip(a, b, strict=True)))
        else:
            return mismatch("dtype-mismatch" if isinstance(a, str) else "type-mismatch")
    return True
