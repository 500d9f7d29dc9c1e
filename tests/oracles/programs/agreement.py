"""Holding what relsolve says of a program against its runs."""

import itertools

import numpy as np

from relsolve import DimType, DType, TensorType, TupleType, evaluate, ir
from relsolve.dims.expr import HAS_HOLE, HAS_OPAQUE, flags_of
from tests.oracles.programs.interpreter import FAILURES, Interpreter, TooLong

SIZES = [*itertools.product((0, 1, 2), repeat=2), (3, 1), (3, 3), (1, 4), (4, 2), (6, 4), (5, 7)]


def runs(module):
    """For each size and flag at which `main(x, y, flag)` ends: the sizes, the run, and whether it returned."""
    for (n, m), flag in itertools.product(SIZES, (False, True)):
        run = Interpreter(module)
        x, y = np.arange(n, dtype="float32") // (1 + flag), np.arange(m, dtype="float32") + flag
        try:
            with np.errstate(all="ignore"):
                run.globals["main"](x, y, np.bool_(flag))
        except TooLong:
            continue
        except FAILURES:
            yield {"n": n, "m": m}, run, False
        else:
            yield {"n": n, "m": m}, run, True


def has_type(value, stated, sizes):
    """Only dims that are formulas of `sizes` are compared."""

    def is_size(dim, size):
        if flags_of(dim) & (HAS_OPAQUE | HAS_HOLE) or any(
            each.args[0] not in sizes for each in getattr(dim, "symbols", ())
        ):
            return True
        return evaluate(dim, sizes) == size

    if isinstance(stated, DimType):
        return type(value) is int and is_size(stated.dim, value)
    if isinstance(stated, TupleType):
        return len(value) == len(stated.fields) and all(map(has_type, value, stated.fields, itertools.repeat(sizes)))
    if not isinstance(stated, TensorType):
        return True
    if isinstance(stated.dtype, DType) and np.asarray(value).dtype.name != stated.dtype:
        return False
    return not stated.ranked or (np.ndim(value) == stated.rank and all(map(is_size, stated.shape, np.shape(value))))


def disagreements(result, outcomes, tally):
    """Each false error, excluded size, false type, and failure under a complete contract."""
    module, contract = result.module, result.contracts["main"]
    errors = [each for each in result.diagnostics if each.severity == "error"]
    kind = "ill typed" if errors else "complete" if contract.complete else "with a gap"
    tally.update({f"programs {kind}": 1, "programs that ran": any(returned for _, _, returned in outcomes)})
    main = module.functions[-1]
    in_main = set(ir.walk(main))
    stated = {node: result.type_of(node) for node in ir.walk(module) if isinstance(node, ir.Expression)}
    for sizes, run, returned in outcomes:
        tally["runs that returned" if returned else "runs that failed"] += 1
        admitted = all(evaluate(each.condition, sizes) for each in contract.requires)
        if not returned:
            if admitted and not errors and contract.complete:
                yield f"fails under a complete contract: {sizes}"
            continue
        # A helper that can never run is an error, even if this run doesn't call it.
        if any(not result.contracts[each.name].ok for each in module.functions if each in run.finished):
            yield f"false error: {sizes} {errors[0].span} {errors[0].message}"
        if errors:
            continue
        if not admitted:
            yield f"shut out: {sizes}"
        if not has_type(run.finished[main], result.types["main"].result, sizes):
            yield f"false type: {sizes} main gives {np.shape(run.finished[main])}, not {result.types['main'].result}"
        for node, values in run.seen.items():
            known = sizes if node in in_main else {}
            if not all(has_type(each, stated[node], known) for each in values[:3] + values[3:][-1:]):
                yield f"false type: {sizes} {node.span} `{node}` is not {stated[node]}"
