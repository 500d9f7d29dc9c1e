"""Simplifying a long dim or condition one case at a time, where a conditional is buried in it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from relsolve.dims import Cond, Condition, Dim, Expr, all_of, any_of, equal, if_else, negate
from relsolve.dims.conditions import Junction, Literal, dims_of, junction
from relsolve.dims.evaluation import Substitution
from relsolve.dims.expr import HAS_CHOICE, HAS_DIV, HAS_HOLE, HAS_OPAQUE, HAS_PARTIAL, IF, size_of
from relsolve.prover.algebra.facts import Facts
from relsolve.prover.algebra.splitting import choices

LONG = 6  # below this size, cases cost more than they save
_MOST_NESTED_TESTS = 4
_MOST_VALUES = 32


def dim_by_cases(facts: Facts, dim: Dim, depth: int = _MOST_NESTED_TESTS) -> Dim:
    """`dim`, which is simplified, with its test moved to the outside if that is shorter."""
    if isinstance(dim, int) or not depth or (test := _best_test(facts, dim)) is None:
        return dim
    picks = [dim_by_cases(case, case.dim(dim), depth - 1) for case in _cases(facts, test) if case is not None]
    joined = facts.dim(if_else(test, *picks)) if len(picks) == 2 else picks[0] if picks else dim
    return joined if size_of(joined) < dim.size else dim


def condition_by_cases(facts: Facts, condition: Cond) -> Condition:
    """`condition`, which is simplified, as what it says on each side of its test, if that is shorter or says more."""
    if _best_test(facts, condition) is None:
        return condition
    if (needed := _non_empty(facts, condition)) is True:
        return _by_sides(facts, condition, _MOST_NESTED_TESTS)
    case = facts.supposing(needed)
    return case is not None and needed & _by_sides(case, case.condition(condition), _MOST_NESTED_TESTS)


def _by_sides(facts: Facts, condition: Condition, depth: int) -> Condition:
    if isinstance(condition, bool) or not depth or (test := _best_test(facts, condition)) is None:
        return condition
    then, otherwise = (
        case is not None and _tried_out(case, _by_sides(case, case.condition(condition), depth - 1))
        for case in _cases(facts, test)
    )
    if then is True or otherwise is True:
        joined = test | otherwise if then is True else negate(test) | then
    else:
        joined = (test & then) | (negate(test) & otherwise)
    joined = facts.condition(joined)
    rules_out_a_side = then is False or otherwise is False
    return joined if rules_out_a_side or size_of(joined) < condition.size else condition


def _non_empty(facts: Facts, condition: Cond) -> Condition:
    """That each size is positive which can't be 0 under `condition`. Most conditionals are for empty tensors only."""
    sizes = [symbol for symbol in sorted(condition.symbols) if facts.bounds.plain(symbol.dim)[0] == 0]
    return all_of([size.dim >= 1 for size in sizes if Substitution({size: 0}.get)(condition) is False])


def _tried_out(case: Facts, condition: Condition) -> Condition:
    """Without each equation that holds at none of the few values that the case leaves to one of its sizes."""
    if isinstance(condition, Junction):
        # The other parts matter only where the first leaves the answer open.
        is_and, (first, *others) = condition.is_and, condition.parts
        open_case = case.supposing(first if is_and else negate(first))
        if open_case is None:
            return not is_and
        rest = _tried_out(open_case, open_case.condition(junction(is_and, others)))
        return junction(is_and, [_tried_out(case, first), rest])
    if isinstance(condition, Literal) and condition.value is not None and len(condition.symbols) > 1:
        for size in sorted(condition.symbols):
            low, high = case.bounds.plain(size.dim)
            if high - low < _MOST_VALUES:
                tries = (Substitution({size: value}.get)(condition) for value in range(int(low), int(high) + 1))
                return any(case.condition(each) is not False for each in tries) and condition
    return condition


def without_dead_cases(facts: Facts, condition: Junction) -> Condition:
    """A choice less each `a and b` that the facts rule out, though they may allow `a` and allow `b`."""
    if condition.is_and or condition.flags & (HAS_OPAQUE | HAS_HOLE) or not facts.clauses or facts.is_crowded:
        return condition
    return any_of([part for part in condition.parts if isinstance(part, Literal) or facts.supposing(part) is not None])


def _cases(facts: Facts, test: Cond) -> tuple[Facts | None, Facts | None]:
    return facts.supposing(test), facts.supposing(negate(test))


def _best_test(facts: Facts, item: Expr | Cond) -> Cond | None:
    """`batch == 0`, if a fact waits for it to be false, as `batch == 0 or height % 4 == 0` does; else the simplest."""
    if item.flags & (HAS_OPAQUE | HAS_HOLE) or not item.flags & (HAS_CHOICE | HAS_PARTIAL) or facts.is_crowded:
        return None
    awaited = {part for clause in facts.clauses for part in clause.parts}
    for size in sorted(item.symbols) if awaited else ():
        is_empty = equal(size.dim, 0)
        if isinstance(is_empty, Cond) and is_empty in awaited:
            return is_empty
    test = min(_tests(item), key=lambda test: test.size, default=None)
    return _unit_test(facts, item) if test is None and item.flags & HAS_PARTIAL and item.flags & HAS_DIV else test


def _unit_test(facts: Facts, item: Expr | Cond) -> Cond | None:
    """`n == 1`, for the size that most facts wait on so. Where dims broadcast, their quotient is plain in each case."""
    parts: Counter[Condition] = Counter([part for clause in facts.clauses for part in clause.parts])
    tests = [test for size in sorted(item.symbols) if isinstance(test := equal(size.dim, 1), Cond)]
    counts = {test: count for test in tests if (count := parts[test] + parts[negate(test)])}
    return max(counts, key=counts.__getitem__, default=None)


def _tests(item: Expr | Cond) -> Iterator[Cond]:
    for dim in dims_of(item):
        for choice in choices(dim):
            if choice.kind == IF:
                yield from _tests(choice.args[0])
                yield choice.args[0]
