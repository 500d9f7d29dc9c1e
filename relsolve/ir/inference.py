"""Inference for a whole program, with the options of every front end."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike

from relsolve.dims import Condition
from relsolve.frontend.checking import Assumptions, Shapes, check
from relsolve.ir.canonical import canonicalize_shapes
from relsolve.ir.modules import check_module
from relsolve.ir.nodes import Expression, Function, Module, Param, Return
from relsolve.ir.parsing import load
from relsolve.ir.passes import passes_named
from relsolve.ir.result import ProgramResult
from relsolve.prover.ladder import Ladder
from relsolve.types import Type, parse_type


def infer(
    program: Module | str | PathLike[str],
    assume: Assumptions = (),
    ladder: Ladder | str | None = None,
    *,
    dims: Mapping[str, int] | None = None,
    shapes: Shapes | None = None,
    strict: bool = False,
    passes: str | Iterable[str] = (),
) -> ProgramResult:
    """The types, contracts and diagnostics of a module, or of a `.rel` file. It never raises for a type error.

    An assumption holds in each function that nothing calls and whose parameters have all its dims. If only called
    functions have them, their callers must meet it.

    `passes`, of "checks", "canonical" and "casts", rewrite a well-typed program in turn, for the result.
    """
    module = program if isinstance(program, Module) else load(program)
    rewrites = passes_named(passes)

    def read(assumed: Sequence[Condition | str], _: object) -> ProgramResult:
        return check_module(module, assumed, ladder)

    result = check(read, assume, dims=dims, shapes=shapes, strict=strict)
    if not rewrites or not result.ok:
        return result
    for rewrite in rewrites:
        result = check_module(rewrite(result), result.contract.assumptions, ladder)
    if canonicalize_shapes in rewrites and result.ok:  # the inferred annotations bring compound dims of their own
        result.typed = canonicalize_shapes(check_module(result.typed, result.contract.assumptions, ladder))
    return result


def infer_expression(expression: Expression, **free: Type | str) -> ProgramResult:
    """Check an expression as the body of `main`, whose parameters are its free variables."""
    params = [Param(name, parse_type(each) if isinstance(each, str) else each) for name, each in free.items()]
    return infer(Module((Function("main", tuple(params), (Return(expression),)),)))
